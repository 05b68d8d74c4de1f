/* Checks that the prepared rows suffice for a fit, and reports a repair hint if they do not. */
#include "core/data/row_sampling.h"
#include "core/preprocessing/prepared_data.h"

enum {
  MIN_ROW_COUNT = 3,
  MIN_ROWS_PER_GROUP =
      10, /* this many repeats per distinct row indicate groups, not chance duplicates */
};

typedef struct incomplete_column {
  const char *name;
  size_t missing_count;
} incomplete_column;

static incomplete_column find_most_incomplete_column(const pp_dataset *source) {
  incomplete_column most_incomplete = {source->schema.columns[0].name, 0};
  for (size_t j = 0; j < source->column_count; j++) {
    size_t missing_count = pp_is_categorical(source, j) ? 0 : pp_count_missing_in_column(source, j);
    if (missing_count > most_incomplete.missing_count)
      most_incomplete = (incomplete_column){source->schema.columns[j].name, missing_count};
  }
  return most_incomplete;
}

/* Stops counting soon after `required_count` distinct rows. */
static pp_status count_distinct_rows(pp_task *task, const pp_standardized_rows *standardized,
                                     size_t required_count, size_t *count) {
  pp_selection prefix = {0, standardized->selection.indices}, distinct = {};
  while (distinct.count < required_count && prefix.count < standardized->selection.count) {
    PP_SCOPED_POOL(scratch);
    prefix.count = pp_min(standardized->selection.count, pp_max(required_count, 16 * prefix.count));
    double *counts;
    PP_TRY(
        pp_find_distinct_rows(task, &scratch, standardized->dataset, prefix, &distinct, &counts));
  }
  *count = distinct.count;
  return PP_OK;
}

static pp_status report_too_few_rows(pp_task *task, const pp_prepared_data *prepared,
                                     size_t distinct_count) {
  const pp_dataset *source = prepared->source;
  size_t n = prepared->observation_count, rank = prepared->preparation.whitener.column_count;
  /* If the row count limits the rank, the required count is based on the column count instead. */
  size_t required_count = pp_max(
      (rank + 1 < distinct_count ? rank : prepared->encoded->column_count) + 2, MIN_ROW_COUNT);
  size_t suggested_rank = distinct_count > MIN_ROW_COUNT ? distinct_count / 4 : 0;
  incomplete_column most_incomplete = find_most_incomplete_column(source);
  if (most_incomplete.missing_count > 0 && prepared->excluded_row_count > 0)
    return pp_raise_data_error(task, PP_ERROR_TOO_FEW_COMPLETE_ROWS,
                               .counts = {distinct_count, pp_count_input_rows(source),
                                          source->column_count, required_count,
                                          most_incomplete.missing_count},
                               .name = most_incomplete.name, .suggested_rank = suggested_rank);
  return pp_raise_data_error(task,
                             distinct_count < n      ? PP_ERROR_TOO_FEW_DISTINCT_ROWS
                             : source->classes.count ? PP_ERROR_TOO_FEW_LABELED_ROWS
                                                     : PP_ERROR_TOO_FEW_ROWS,
                             .counts = {distinct_count, source->column_count, required_count},
                             .suggested_rank = suggested_rank);
}

/* Rows without a class or a weight are not counted, since no option would include them. */
static pp_status check_dropped_rows(pp_task *task, const pp_prepared_data *prepared) {
  const pp_dataset *source = prepared->source;
  if (2 * prepared->excluded_row_count <= pp_count_input_rows(source) && !source->weights &&
      !source->classes.count)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_selection imputable = {};
  if (!source->summary)
    PP_TRY(pp_select_usable_rows(task, &scratch, source, true, &imputable));
  size_t imputable_count = source->summary ? source->summary->imputable.row_count : imputable.count;
  size_t complete_count = pp_count_input_rows(source) - prepared->excluded_row_count;
  if (2 * complete_count >= imputable_count)
    return PP_OK;
  incomplete_column most_incomplete = find_most_incomplete_column(source);
  return pp_raise_data_error(
      task, PP_ERROR_MOSTLY_INCOMPLETE_ROWS,
      .counts = {complete_count, imputable_count, most_incomplete.missing_count},
      .name = most_incomplete.name);
}

pp_status pp_check_prepared_data(pp_task *task, const pp_prepared_data *prepared,
                                 const pp_preparation_options *options, bool allows_simplex) {
  const pp_preparation *preparation = &prepared->preparation;
  size_t n = prepared->observation_count, rank = preparation->whitener.column_count, distinct_count;
  size_t varying_count =
      pp_count_varying_columns(preparation->moments, preparation->encoder.feature_count);
  if (rank == 0 && varying_count > 0 && preparation->encoder.feature_count > PP_MAX_COLUMNS)
    return pp_raise_data_error(task, PP_ERROR_TOO_MANY_VARIABLES,
                               .counts = {preparation->encoder.feature_count});

  /* Whitening maps any rank + 1 distinct points to a regular simplex, regardless of duplicates. */
  PP_TRY(count_distinct_rows(task, &prepared->rows, rank + 2, &distinct_count));
  bool has_repeated_groups =
      n >= MIN_ROWS_PER_GROUP * distinct_count &&
      pp_min(varying_count, prepared->source->column_count) <= distinct_count;
  bool is_simplex = distinct_count <= rank + 1 && !has_repeated_groups &&
                    (rank > 1 || varying_count > distinct_count || n == distinct_count);
  if (distinct_count == 0 || (is_simplex && (!allows_simplex || n < MIN_ROW_COUNT)))
    return report_too_few_rows(task, prepared, distinct_count);
  if (rank == 0)
    return pp_raise_data_error(task, PP_ERROR_CONSTANT_COLUMNS, .counts = {n});
  return options->missing_policy == PP_DROP_AT_MOST_HALF ? check_dropped_rows(task, prepared)
                                                         : PP_OK;
}

pp_status pp_prepare_and_check_dataset(pp_task *task, pp_pool *pool, const pp_dataset *source,
                                       const pp_preparation_options *options,
                                       pp_prepared_data *prepared) {
  PP_TRY(pp_prepare_dataset(task, pool, source, options, prepared));
  return pp_check_prepared_data(task, prepared, options, false);
}
