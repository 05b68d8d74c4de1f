/* Notes on variables that may dominate a fit. */
#include "core/data/row_sampling.h"
#include "ext/input/column_names.h"
#include "ext/input/row_sink.h"
#include "ext/source/source.h"

#include <math.h>

constexpr size_t MAX_DISCRETE_VALUES = 10;
constexpr size_t MIN_ROWS_PER_DISCRETE_VALUE = 4;
constexpr size_t MIN_PATTERN_ROWS = 20;

/* The variance inflation factor at which the other variables explain 99% of the variance. */
constexpr double MAX_INFLATION_FACTOR = 100;

static const char EXACT_COLLINEARITY[] =
    "exactly a weighted sum of other columns, so it adds no direction";
static const char NEAR_COLLINEARITY[] =
    "nearly a weighted sum of other columns, so its rounding can pass for structure";

bool pp_is_collinearity_note(const char *note) {
  return note == EXACT_COLLINEARITY || note == NEAR_COLLINEARITY;
}

size_t pp_find_numeric_feature(const pp_preparation *preparation, size_t variable) {
  return preparation->schema.columns[variable].type == PP_CATEGORICAL
             ? PP_NO_COLUMN
             : pp_get_variable_features(&preparation->encoder, variable).first;
}

/* Sets `*count` to SIZE_MAX above MAX_DISCRETE_VALUES. */
static pp_status count_discrete_values(pp_task *task, const pp_dataset *dataset, size_t variable,
                                       size_t *count) {
  PP_SCOPED_POOL(scratch);
  pp_value_counts counts = {.max_distinct_count = MAX_DISCRETE_VALUES};
  PP_TRY(pp_count_numbers(task, &scratch, &counts, dataset->columns[variable], dataset->row_count));
  *count = counts.has_overflowed ? SIZE_MAX : counts.dictionary.values.count;
  return PP_OK;
}

static pp_status count_distinct_values(pp_task *task, const pp_dataset *dataset, size_t variable,
                                       size_t *count) {
  pp_dataset column = {.column_count = 1, .columns = &dataset->columns[variable]};
  PP_SCOPED_POOL(scratch);
  pp_selection distinct;
  double *counts;
  PP_TRY(pp_find_distinct_rows(task, &scratch, &column, (pp_selection){dataset->row_count},
                               &distinct, &counts));
  *count = distinct.count - (pp_count_missing_in_column(dataset, variable) > 0);
  return PP_OK;
}

/* A whitener truncated by `rank` gives no information on collinearity. */
static bool is_truncated(const pp_preparation *preparation) {
  return preparation->is_truncated || preparation->whitener.column_count == 0;
}

/* Below full rank the whitener's columns are orthogonal, and a variable outside their span is an
 * exact combination of others. */
static pp_status add_exact_collinearity_notes(const pp_fit *fit, const char **notes) {
  pp_matrix whitener = fit->preparation.whitener;
  if (is_truncated(&fit->preparation) ||
      whitener.column_count >=
          pp_count_varying_columns(fit->preparation.moments, whitener.row_count))
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_matrix axes = pp_clone_matrix(&scratch, whitener);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < axes.column_count; k++) {
    double length = 0;
    for (size_t j = 0; j < axes.row_count; j++)
      length = hypot(length, pp_get_row(axes, j)[k]);
    pp_scale_column(axes, k, 1 / length);
  }
  for (size_t j = 0; j < axes.row_count; j++) {
    size_t variable = pp_get_feature_variable(&fit->preparation.encoder, j);
    const double *axis = pp_get_row(axes, j);
    if (!notes[variable] && fit->preparation.schema.columns[variable].type != PP_CATEGORICAL &&
        pp_compute_dot_product(axis, axis, axes.column_count) < 1 - 1e-6)
      notes[variable] = EXACT_COLLINEARITY;
  }
  return PP_OK;
}

static bool is_increasing_integers(const double *column, size_t row_count) {
  for (size_t i = 1; i < row_count; i++)
    if (!(column[i] > column[i - 1]) || column[i] != floor(column[i]))
      return false;
  return true;
}

/* Returns the 1-based row that contributes most of the variable's variance, or 0. */
static size_t find_dominant_row(const pp_state *state, size_t variable, size_t feature) {
  const pp_dataset *dataset = &state->dataset;
  pp_moments moments = state->fit.preparation.moments[feature];
  double threshold = moments.sd * sqrt(0.5 * (double)state->fit.row_count);
  for (size_t i = 0; i < dataset->row_count; i++)
    if (fabs(dataset->columns[variable][i] - moments.mean) > threshold &&
        pp_is_row_complete(dataset, i))
      return i + 1;
  return 0;
}

static const char *format_value_note(pp_pool *pool, const pp_state *state, size_t variable,
                                     size_t feature, size_t distinct_count) {
  const double *column = state->dataset.columns[variable];
  size_t row_count = state->dataset.row_count;
  const pp_preparation *preparation = &state->fit.preparation;
  size_t input_row_count = pp_count_input_rows(&state->dataset);
  if (2 * pp_count_missing_in_column(&state->dataset, variable) > input_row_count)
    return state->fit.excluded_row_count > input_row_count / 2
               ? "missing in most rows, which are then left out of the fit"
               : "missing in most rows, where it is imputed";
  if (distinct_count > 1 &&
      distinct_count <= pp_min(MAX_DISCRETE_VALUES, row_count / MIN_ROWS_PER_DISCRETE_VALUE))
    return pp_format_string(pool, "only %d distinct values, which can pass for clusters",
                            (int)distinct_count);
  if (state->fit.row_count < MIN_PATTERN_ROWS)
    return nullptr;
  bool is_untransformed =
      !preparation->transforms || !pp_is_transform_active(&preparation->transforms[feature]);
  size_t row = is_untransformed ? find_dominant_row(state, variable, feature) : 0;
  if (row && state->dataset.summary)
    return "one row alone holds most of its variance";
  if (row)
    return pp_format_string(pool, "row %lld alone holds most of its variance", (long long)row);
  if (pp_is_identifier_name(preparation->schema.columns[variable].name))
    return "named like an identifier, so its values may only be labels";
  return is_increasing_integers(column, row_count)
             ? "whole numbers that only rise, like an identifier or a time"
             : nullptr;
}

static const char *format_note(pp_pool *pool, const pp_state *state, size_t variable,
                               size_t distinct_count) {
  const pp_fit *fit = &state->fit;
  size_t feature = pp_find_numeric_feature(&fit->preparation, variable);
  if (feature == PP_NO_COLUMN)
    return nullptr;
  if (fit->row_count > 1 && fit->preparation.moments[feature].sd == 0)
    return "constant";
  const char *note = state->dataset.row_count
                         ? format_value_note(pool, state, variable, feature, distinct_count)
                         : nullptr;
  if (note || is_truncated(&fit->preparation) ||
      fit->row_count <= fit->preparation.whitener.column_count + 1)
    return note;
  const double *weights = pp_get_row(fit->preparation.whitener, feature);
  if (pp_compute_dot_product(weights, weights, fit->preparation.whitener.column_count) >
      MAX_INFLATION_FACTOR)
    return NEAR_COLLINEARITY;
  return nullptr;
}

static const char *format_input_note(pp_pool *pool, const pp_row_sink *sink, size_t variable) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
    if (!pp_is_variable(column) || variable-- != 0)
      continue;
    const char *note = column->descriptor->error;
    if (!pp_is_numeric_variable(column) || nonnumeric->count == 0)
      return note;
    return pp_format_string(pool, "words such as %s are read as missing%s%s",
                            pp_quote_value(nonnumeric->first_example.value).text, note ? "; " : "",
                            note);
  }
  return nullptr;
}

pp_status pp_build_column_notes(pp_call *call, pp_pool *pool, const pp_source *source,
                                const char ***notes, size_t **distinct_counts) {
  const pp_state *state = &source->state;
  size_t variable_count = state->fit.preparation.schema.column_count;
  *notes = PP_ALLOCATE(pool, const char *, variable_count);
  if (distinct_counts)
    *distinct_counts = PP_ALLOCATE(pool, size_t, variable_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < variable_count; j++) {
    PP_TRY(pp_check_interrupt(&call->task));
    size_t distinct_count = 0;
    bool is_count_exact = distinct_counts && !state->dataset.summary;
    if (state->dataset.row_count)
      PP_TRY((is_count_exact ? count_distinct_values : count_discrete_values)(
          &call->task, &state->dataset, j, &distinct_count));
    const char *note = source->sink ? format_input_note(pool, source->sink, j) : nullptr;
    (*notes)[j] = note ? note : format_note(pool, state, j, distinct_count);
    if (distinct_counts)
      (*distinct_counts)[j] = is_count_exact ? distinct_count : SIZE_MAX;
  }
  PP_TRY(pp_check_allocations(pool));
  bool has_spare_rows = state->fit.row_count > state->fit.preparation.whitener.column_count + 1;
  return has_spare_rows ? add_exact_collinearity_notes(&state->fit, *notes) : PP_OK;
}
