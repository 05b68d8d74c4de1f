/* pp_columns: the role and statistics of each column. It runs no fit, so it succeeds where a fit
 * fails. */
#include "ext/source/column_counts.h"
#include "ext/vtab/table_function.h"

#include <float.h>
#include <math.h>

enum { MISSING = 3, DISTINCT_VALUES };

typedef struct column_report {
  pp_result *result;
  const char **notes;
  size_t *distinct_counts;
  pp_column_counts *unused_counts;
  const char *table_error; /* reported in the first row that has no error of its own */
} column_report;

/* Runs the preprocessing that the notes need. Overflow or underflow of the moments is recorded in
 * table_error. */
static pp_status compute_column_moments(pp_call *call, column_report *report) {
  pp_source *source = &report->result->source;
  pp_pool *pool = &report->result->pool;
  const pp_dataset *dataset = &source->state.dataset;
  pp_prepared_data prepared = {};
  pp_status status = dataset->column_count && dataset->row_count
                         ? pp_prepare_dataset(&call->task, pool, dataset,
                                              &source->spec.options.preparation, &prepared)
                         : PP_OK;
  if (status == PP_INVALID || status == PP_DEGENERATE_DATA) {
    report->table_error = pp_format_string(pool, "%s", call->task.message);
    prepared = (pp_prepared_data){};
  } else {
    PP_TRY(status);
  }
  if (!prepared.preparation.schema.columns)
    prepared.preparation = pp_make_preparation(dataset);
  source->state.fit = (pp_fit){.estimator = source->spec.options.estimator,
                               .preparation = prepared.preparation,
                               .row_count = prepared.observation_count,
                               .excluded_row_count = prepared.excluded_row_count};
  return pp_check_allocations(pool);
}

static pp_value make_nullable_count(size_t count) {
  return count == SIZE_MAX ? pp_make_null() : pp_make_count(count);
}

static pp_value consume_table_error(column_report *report, const char *default_note) {
  const char *note = report->table_error ? report->table_error : default_note;
  report->table_error = nullptr;
  return pp_make_text(note);
}

/* Returns the transform of feature `j` as a formula in x, or NULL for the identity. */
static const char *format_transform(pp_pool *pool, const pp_preparation *preprocessing, size_t j) {
  if (!preprocessing->transforms || !pp_is_transform_active(&preprocessing->transforms[j]))
    return nullptr;
  const pp_transform *transform = &preprocessing->transforms[j];
  double origin = transform->anchor - transform->log_scale;
  const char *formula =
      transform->log_scale == 0  ? "x"
      : transform->log_scale < 0 ? pp_format_string(pool, "-log(%.6g - x)", origin)
      : origin == 0
          ? "log(x)"
          : pp_format_string(pool, "log(x %s %.6g)", origin < 0 ? "+" : "-", fabs(origin));
  if (!(transform->clip_softness > 0))
    return formula;
  double low = pp_invert_transform(transform, transform->lower_limit);
  double high = pp_invert_transform(transform, transform->upper_limit);
  bool has_low = transform->lower_limit > -DBL_MAX && isfinite(low);
  bool has_high = transform->upper_limit < DBL_MAX && isfinite(high);
  if (has_low && has_high)
    return pp_format_string(pool, "%s, pulled in where x is outside %.4g to %.4g", formula, low,
                            high);
  if (!has_low && !has_high)
    return formula;
  return pp_format_string(pool, "%s, pulled in where x is %s %.4g", formula,
                          has_low ? "below" : "above", has_low ? low : high);
}

static void append_variable_row(column_report *report, size_t j) {
  pp_result *result = report->result;
  const pp_state *state = &result->source.state;
  const pp_fit *fit = &state->fit;
  const pp_preparation *preprocessing = &fit->preparation;
  const pp_column *column = &preprocessing->schema.columns[j];
  size_t feature = pp_find_numeric_feature(preprocessing, j);
  size_t row_count = feature == PP_NO_COLUMN       ? 0
                     : fit->kind == PP_FIT_MIXTURE ? SIZE_MAX
                                                   : fit->row_count;
  PP_ADD_ROW(result, pp_make_text(column->name), pp_make_integer(1), pp_make_null(),
             state->has_rows ? pp_make_count(pp_count_missing_in_column(&state->dataset, j))
                             : pp_make_null(),
             state->has_rows && report->distinct_counts
                 ? make_nullable_count(report->distinct_counts[j])
                 : pp_make_null(),
             pp_make_real(row_count > 0 ? preprocessing->moments[feature].mean : NAN),
             pp_make_real(row_count > 1 ? preprocessing->moments[feature].sd *
                                              pp_get_feature_scale(preprocessing, feature)
                                        : NAN),
             consume_table_error(report, report->notes[j]),
             pp_make_text(pp_get_column_type_name(column->type)),
             pp_make_text(feature == PP_NO_COLUMN
                              ? nullptr
                              : format_transform(&result->pool, preprocessing, feature)));
}

static void append_unused_column_row(column_report *report, size_t i) {
  const pp_source *source = &report->result->source;
  const pp_unused_column *unused = &source->unused_columns[i];
  pp_column_counts counts =
      report->unused_counts ? report->unused_counts[i] : (pp_column_counts){SIZE_MAX, SIZE_MAX};
  pp_value note = unused->diagnostic                        ? pp_make_text(unused->diagnostic)
                  : source->state.dataset.column_count == 0 ? consume_table_error(report, nullptr)
                                                            : pp_make_null();
  PP_ADD_ROW(report->result, pp_make_text(unused->name), pp_make_integer(0),
             pp_make_text(unused->reason), make_nullable_count(counts.missing_count),
             make_nullable_count(counts.distinct_count), pp_make_null(), pp_make_null(), note,
             pp_make_text(unused->type_name), pp_make_null());
}

static pp_status fill_columns(pp_call *call, pp_result *result) {
  pp_source *source = &result->source;
  column_report report = {result, .table_error = source->diagnostic};
  if (source->table_name || pp_is_fit_deferred(&source->state))
    PP_TRY(compute_column_moments(call, &report));
  PP_TRY(pp_build_column_notes(call, &result->pool, source, &report.notes,
                               pp_is_column_used(result, DISTINCT_VALUES) ? &report.distinct_counts
                                                                          : nullptr));
  if (source->table_name && source->unused_count > 0 &&
      (pp_is_column_used(result, MISSING) || pp_is_column_used(result, DISTINCT_VALUES)))
    PP_TRY(pp_count_unused_column_values(call, &result->pool, source, &report.unused_counts));
  size_t column_count = source->state.fit.preparation.schema.column_count;
  for (size_t j = 0, unused_index = 0; j <= column_count; j++) {
    while (unused_index < source->unused_count &&
           pp_min(source->unused_columns[unused_index].preceding_variable_count, column_count) == j)
      append_unused_column_row(&report, unused_index++);
    if (j < column_count)
      append_variable_row(&report, j);
  }
  return PP_OK;
}

const pp_table_function pp_columns_table = {
    .name = "pp_columns",
    .visible_columns = "variable TEXT, used INTEGER, reason TEXT, missing INTEGER, "
                       "distinct_values INTEGER, mean REAL, sd REAL, note TEXT, type TEXT",
    .hidden_columns = "transform TEXT HIDDEN",
    .request = {.rows = PP_OPTIONAL, .tolerates_errors = true},
    .fill_result = fill_columns};
