#include "core/data/dataset.h"

#include "core/base/parallel.h"

#include <math.h>
#include <string.h>

constexpr size_t INITIAL_CAPACITY = 64;

bool pp_has_categorical_variables(const pp_dataset *dataset) {
  for (size_t j = 0; j < dataset->column_count; j++)
    if (pp_is_categorical(dataset, j))
      return true;
  return false;
}

/* Writes the usable row indices of a block to `indices`, and returns their count. */
static size_t find_usable_rows_in_block(const pp_dataset *dataset, bool allows_missing,
                                        size_t first_row, size_t row_count, uint32_t *indices) {
  /* NaN times 0 is NaN, and these loops vectorise. */
  double nan_flags[PP_BLOCK_ROWS] = {}, has_value[PP_BLOCK_ROWS] = {};
  size_t required_count = 0;
  for (size_t j = 0; j < dataset->column_count && !allows_missing; j++)
    if (!pp_is_categorical(dataset, j)) {
      required_count++;
      for (size_t i = 0; i < row_count; i++)
        nan_flags[i] += 0 * dataset->columns[j][first_row + i];
    }
  bool needs_value =
      required_count == 0 &&
      (dataset->column_count > 1 || (allows_missing && !pp_has_categorical_variables(dataset)));
  for (size_t j = 0; j < dataset->column_count && needs_value; j++)
    for (size_t i = 0; i < row_count; i++)
      has_value[i] = isnan(dataset->columns[j][first_row + i]) ? has_value[i] : 1;
  size_t usable_count = 0;
  for (size_t row = first_row; row < first_row + row_count; row++)
    if ((needs_value ? has_value[row - first_row] == 1 : nan_flags[row - first_row] == 0) &&
        isgreater(pp_get_user_weight(dataset, row), 0) &&
        (!dataset->classes.count || dataset->classes.types[row] != PP_NULL))
      indices[usable_count++] = (uint32_t)row;
  return usable_count;
}

pp_status pp_select_usable_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                bool allows_missing, pp_selection *usable) {
  *usable = (pp_selection){0, PP_ALLOCATE(pool, uint32_t, dataset->row_count)};
  PP_TRY(pp_check_allocations(pool));
  for (size_t first_row = 0; first_row < dataset->row_count; first_row += PP_BLOCK_ROWS) {
    PP_TRY(pp_check_interrupt(task));
    usable->count += find_usable_rows_in_block(
        dataset, allows_missing, first_row, pp_min(PP_BLOCK_ROWS, dataset->row_count - first_row),
        usable->indices + usable->count);
  }
  if (usable->count == dataset->row_count) {
    pp_free_memory(pool, usable->indices);
    usable->indices = nullptr;
  }
  return PP_OK;
}

bool pp_is_row_complete(const pp_dataset *dataset, size_t row) {
  uint32_t row_index;
  return find_usable_rows_in_block(dataset, false, row, 1, &row_index) == 1;
}

size_t pp_count_missing_in_column(const pp_dataset *dataset, size_t column) {
  if (dataset->summary)
    return dataset->summary->missing_counts[column];
  size_t missing_count = 0;
  for (size_t i = 0; i < dataset->row_count; i++)
    missing_count += isnan(dataset->columns[column][i]) != 0;
  return missing_count;
}

bool pp_has_fractional_weights(const pp_dataset *dataset) {
  if (dataset->summary)
    return dataset->summary->has_fractional_weights;
  for (size_t i = 0; dataset->weights && i < dataset->row_count; i++)
    if (isgreater(dataset->weights[i], floor(dataset->weights[i])))
      return true;
  return false;
}

double pp_sum_row_weights(const pp_dataset *dataset, pp_selection selection) {
  if (!pp_is_weighted(dataset))
    return (double)selection.count;
  long double total = 0;
  for (size_t i = 0; i < selection.count; i++)
    total += pp_get_row_weight(dataset, pp_get_selected_row(selection, i));
  return (double)total;
}

double *pp_gather_row_weights(pp_pool *pool, const pp_dataset *dataset, pp_selection selection) {
  double *weights = pp_is_weighted(dataset) ? PP_ALLOCATE(pool, double, selection.count) : nullptr;
  for (size_t i = 0; weights && i < selection.count; i++)
    weights[i] = pp_get_row_weight(dataset, pp_get_selected_row(selection, i));
  return weights;
}

static void resize_array(pp_pool *pool, double **values, size_t capacity) {
  double *resized =
      pool->has_failed ? nullptr : pp_resize_memory(pool, *values, capacity, sizeof **values);
  *values = resized ? resized : *values;
}

pp_status pp_grow_dataset(pp_pool *pool, pp_dataset *dataset, size_t row_count, bool has_weights,
                          size_t *capacity) {
  if (row_count <= *capacity && dataset->columns)
    return PP_OK;
  *capacity = pp_max(pp_max(row_count, INITIAL_CAPACITY), 2 * *capacity);
  if (!dataset->columns)
    dataset->columns = PP_ALLOCATE(pool, double *, pp_count_stored_columns(dataset));
  for (size_t j = 0; j < pp_count_stored_columns(dataset) && !pool->has_failed; j++)
    resize_array(pool, &dataset->columns[j], *capacity);
  if (has_weights)
    resize_array(pool, &dataset->weights, *capacity);
  if (dataset->sampling_weights)
    resize_array(pool, &dataset->sampling_weights, *capacity);
  return pp_check_allocations(pool);
}

/* A NULL `source` means all 1. The arrays may overlap if no value moves to a higher index. */
static void gather_values(const double *source, pp_selection selection, double *destination) {
  if (destination && source && !selection.indices)
    memcpy(destination, source, selection.count * sizeof *destination);
  else
    for (size_t i = 0; destination && i < selection.count; i++)
      destination[i] = source ? source[selection.indices[i]] : 1;
}

/* If only one of the two lists has labels, the other's rows get NULL labels. */
static void append_labels(pp_pool *pool, const pp_value_list *source_labels, pp_selection selection,
                          size_t existing_row_count, pp_value_list *labels) {
  if (labels->count + source_labels->count == 0)
    return;
  while (labels->count < existing_row_count && !pool->has_failed)
    pp_append_value(pool, labels, pp_make_null());
  for (size_t i = 0; i < selection.count && !pool->has_failed; i++)
    pp_append_value(pool, labels, pp_get_value(source_labels, pp_get_selected_row(selection, i)));
}

static double *offset_array(double *values, size_t first_row) {
  return values ? values + first_row : nullptr;
}

static pp_status gather_numbers(pp_task *task, const pp_dataset *source, pp_selection selection,
                                pp_dataset *destination, size_t first_row) {
  for (size_t j = 0; j < pp_count_stored_columns(destination) && selection.count > 0; j++) {
    PP_TRY(pp_check_interrupt(task));
    gather_values(source->columns[j], selection, destination->columns[j] + first_row);
  }
  gather_values(source->weights, selection, offset_array(destination->weights, first_row));
  gather_values(source->sampling_weights, selection,
                offset_array(destination->sampling_weights, first_row));
  destination->row_count = first_row + selection.count;
  return PP_OK;
}

pp_status pp_append_rows(pp_task *task, pp_pool *pool, const pp_dataset *source,
                         pp_selection selection, pp_dataset *destination) {
  append_labels(pool, &source->keys, selection, destination->row_count, &destination->keys);
  append_labels(pool, &source->classes, selection, destination->row_count, &destination->classes);
  PP_TRY(pp_check_allocations(pool));
  return gather_numbers(task, source, selection, destination, destination->row_count);
}

pp_status pp_retain_rows(pp_task *task, pp_dataset *dataset, size_t first_row,
                         pp_selection retained) {
  pp_retain_values(&dataset->keys, first_row, retained.indices, retained.count);
  pp_retain_values(&dataset->classes, first_row, retained.indices, retained.count);
  return gather_numbers(task, dataset, retained, dataset, first_row);
}

pp_status pp_copy_selected_rows(pp_task *task, pp_pool *pool, const pp_dataset *source,
                                pp_selection selection, pp_dataset *copy) {
  size_t capacity = 0;
  pp_dataset without_keys = *source;
  without_keys.keys = (pp_value_list){};
  *copy = (pp_dataset){.column_count = source->column_count, .schema = source->schema};
  copy->sampling_weights = without_keys.sampling_weights ? PP_ALLOCATE(pool, double, 1) : nullptr;
  PP_TRY(pp_grow_dataset(pool, copy, selection.count, without_keys.weights, &capacity));
  return pp_append_rows(task, pool, &without_keys, selection, copy);
}

pp_dataset pp_slice_dataset(pp_pool *pool, const pp_dataset *dataset, size_t first_row,
                            size_t row_count) {
  pp_dataset view = {.row_count = row_count,
                     .column_count = dataset->column_count,
                     .schema = dataset->schema,
                     .columns = PP_ALLOCATE(pool, double *, pp_count_stored_columns(dataset)),
                     .weights = offset_array(dataset->weights, first_row),
                     .sampling_weights = offset_array(dataset->sampling_weights, first_row)};
  for (size_t j = 0; view.columns && j < pp_count_stored_columns(dataset); j++)
    view.columns[j] = dataset->columns[j] + first_row;
  if (dataset->classes.count)
    view.classes = (pp_value_list){.count = row_count,
                                   .types = dataset->classes.types + first_row,
                                   .payloads = dataset->classes.payloads + first_row,
                                   .heap = dataset->classes.heap};
  return view;
}

void pp_free_dataset(pp_pool *pool, pp_dataset *dataset) {
  for (size_t j = 0; dataset->columns && j < pp_count_stored_columns(dataset); j++)
    pp_free_memory(pool, dataset->columns[j]);
  pp_free_memory(pool, dataset->columns);
  pp_free_memory(pool, dataset->weights);
  pp_free_memory(pool, dataset->sampling_weights);
  pp_free_value_list(pool, &dataset->keys);
  pp_free_value_list(pool, &dataset->classes);
}

static void select_columns(pp_pool *pool, const size_t *column_indices, size_t column_count,
                           size_t variable_count, pp_dataset *dataset) {
  pp_dataset original = *dataset;
  dataset->column_count = variable_count;
  dataset->schema = (pp_schema){column_count, PP_ALLOCATE(pool, pp_column, column_count)};
  dataset->columns = original.columns ? PP_ALLOCATE(pool, double *, column_count) : nullptr;
  for (size_t j = 0; j < column_count && !pool->has_failed; j++) {
    dataset->schema.columns[j] = original.schema.columns[column_indices[j]];
    if (original.columns)
      dataset->columns[j] = original.columns[column_indices[j]];
  }
}

/* Returns whether `original` and `selected` have the same complete and imputable rows. */
static bool is_summary_preserved(const pp_dataset *original, const pp_dataset *selected,
                                 const size_t *column_indices) {
  const pp_summary *summary = original->summary;
  size_t excluded_missing_count = 0, min_missing_count = SIZE_MAX, retained_count = 0;
  for (size_t j = 0; j < original->column_count; j++)
    excluded_missing_count += pp_is_categorical(original, j) ? 0 : summary->missing_counts[j];
  for (size_t j = 0; j < selected->column_count; j++) {
    size_t missing_count = summary->missing_counts[column_indices[j]];
    bool was_variable = column_indices[j] < original->column_count;
    if (!pp_is_categorical(selected, j) && !was_variable && missing_count > 0)
      return false;
    excluded_missing_count -= pp_is_categorical(selected, j) ? 0 : missing_count;
    min_missing_count = pp_min(min_missing_count, missing_count);
    retained_count += was_variable;
  }
  bool has_same_variables =
      retained_count == original->column_count && retained_count == selected->column_count;
  bool were_all_imputable = summary->imputable.row_count == summary->input_row_count;
  return excluded_missing_count == 0 &&
         (has_same_variables ||
          (retained_count < selected->column_count
               ? were_all_imputable &&
                     (min_missing_count == 0 || retained_count == original->column_count)
               : min_missing_count == 0)) &&
         (were_all_imputable || selected->classes.count == original->classes.count);
}

pp_status pp_retain_columns(pp_task *task, pp_pool *pool, const size_t *column_indices,
                            size_t column_count, size_t variable_count, bool should_keep_classes,
                            pp_dataset *dataset) {
  pp_dataset original = *dataset;
  select_columns(pool, column_indices, column_count, variable_count, dataset);
  if (!should_keep_classes)
    dataset->classes = (pp_value_list){};
  if (!original.summary)
    return pp_check_allocations(pool);
  pp_summary *summary = dataset->summary =
      pp_clone_memory(pool, original.summary, 1, sizeof *original.summary);
  size_t *missing_counts = PP_ALLOCATE(pool, size_t, column_count);
  PP_TRY(pp_check_allocations(pool));
  if (!is_summary_preserved(&original, dataset, column_indices))
    return pp_raise_input_error(task, PP_ERROR_SUMMARY_MISMATCH);
  for (size_t j = 0; j < column_count; j++) {
    missing_counts[j] = summary->missing_counts[column_indices[j]];
    if (j < variable_count && column_indices[j] >= original.column_count)
      summary->moment_rows = (pp_dataset){}; /* descriptive columns have no moments */
  }
  summary->missing_counts = missing_counts;
  summary->moment_rows.schema = original.schema;
  select_columns(pool, column_indices, variable_count, variable_count, &summary->moment_rows);
  if (!should_keep_classes)
    summary->moment_rows.classes = (pp_value_list){};
  return pp_check_allocations(pool);
}
