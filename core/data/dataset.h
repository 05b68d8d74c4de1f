/* Column-major numeric data sets, and selections of their rows. */
#ifndef PP_DATA_DATASET_H
#define PP_DATA_DATASET_H

#include "core/data/schema.h"

enum {
  PP_MAX_VARIABLES = 4096,
  PP_MAX_COLUMNS =
      1000, /* maximum dimension of a projection index; more variables require a lower rank */
  PP_MAX_ROWS = 2000000000,
};

typedef struct pp_dataset {
  size_t row_count, column_count; /* stored rows, and variables */
  pp_schema schema;   /* the variables, then any descriptive (categorical or date) columns */
  double **columns;   /* for each column of the schema; NaN marks a missing value */
  pp_value_list keys; /* empty if the rows have no keys */
  pp_value_list
      classes;     /* empty if there are no labels; a NULL label excludes its row from the fit */
  double *weights; /* user weights, >= 0; NULL means all 1, and 0 or NaN excludes a row */

  /* Both are NULL unless rows were discarded to bound the data set's size. */
  double *sampling_weights;   /* number of input rows that each stored row represents */
  struct pp_summary *summary; /* exact statistics of all input rows */
} pp_dataset;

typedef struct pp_weighted_count {
  size_t row_count;
  double weight;
} pp_weighted_count;

typedef struct pp_summary {
  size_t input_row_count;
  size_t *missing_counts;      /* for each stored column */
  pp_weighted_count complete;  /* rows with no missing value */
  pp_weighted_count imputable; /* complete rows, plus incomplete rows with at least one value */
  bool has_fractional_weights; /* whether any weight is not an integer */

  /* Synthetic rows with the total weight, class means and covariance of the complete rows. Empty if
   * those moments are unknown. */
  pp_dataset moment_rows;
} pp_summary;

/* Returns a data set with no rows, in which every column of `schema` is a variable. */
static inline pp_dataset pp_make_empty_dataset(pp_schema schema) {
  return (pp_dataset){.column_count = schema.column_count, .schema = schema};
}

/* Counts the variables and descriptive columns. A temporary numeric data set may have no schema. */
static inline size_t pp_count_stored_columns(const pp_dataset *dataset) {
  return pp_max(dataset->column_count, dataset->schema.column_count);
}

static inline bool pp_is_categorical(const pp_dataset *dataset, size_t column) {
  return dataset->schema.columns && dataset->schema.columns[column].type == PP_CATEGORICAL;
}

bool pp_has_categorical_variables(const pp_dataset *dataset);

/* Returns a view without the descriptive columns. */
static inline pp_dataset pp_get_variables(const pp_dataset *dataset) {
  pp_dataset variables = *dataset;
  variables.schema.column_count = pp_min(dataset->column_count, dataset->schema.column_count);
  return variables;
}

static inline size_t pp_count_input_rows(const pp_dataset *dataset) {
  return dataset->summary ? dataset->summary->input_row_count : dataset->row_count;
}

static inline bool pp_is_weighted(const pp_dataset *dataset) {
  return dataset->weights || dataset->sampling_weights;
}

static inline double pp_get_user_weight(const pp_dataset *dataset, size_t row) {
  return dataset->weights ? dataset->weights[row] : 1;
}

static inline double pp_get_sampling_weight(const pp_dataset *dataset, size_t row) {
  return dataset->sampling_weights ? dataset->sampling_weights[row] : 1;
}

static inline double pp_get_row_weight(const pp_dataset *dataset, size_t row) {
  return pp_get_user_weight(dataset, row) * pp_get_sampling_weight(dataset, row);
}

/* Returns the variance that sampling adds to the weight of `row` (Horvitz and Thompson 1952). */
static inline double pp_get_weight_variance(const pp_dataset *dataset, size_t row) {
  double weight = pp_get_row_weight(dataset, row);
  return weight * weight * (1 - 1 / pp_get_sampling_weight(dataset, row));
}

typedef struct pp_selection {
  size_t count;
  uint32_t *indices; /* NULL means 0, 1, 2, ... */
} pp_selection;

static inline size_t pp_get_selected_row(pp_selection selection, size_t i) {
  return selection.indices ? selection.indices[i] : i;
}

/* A block reads too short a range of each column to trigger the hardware prefetcher. */
static inline void pp_prefetch_column(const pp_dataset *dataset, size_t column, size_t first_row,
                                      size_t row_count) {
  for (size_t i = first_row; i < pp_min(first_row + row_count, dataset->row_count); i += 8)
    __builtin_prefetch(&dataset->columns[column][i]);
}

/* Selects the rows with positive weight, a label if `dataset` has labels, and no missing number.
 * With `allows_missing`, one non-missing variable suffices. A missing category is a level, unless
 * all of several variables are missing. */
pp_status pp_select_usable_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                bool allows_missing, pp_selection *usable);

static inline pp_status pp_select_complete_rows(pp_task *task, pp_pool *pool,
                                                const pp_dataset *dataset, pp_selection *complete) {
  return pp_select_usable_rows(task, pool, dataset, false, complete);
}

bool pp_is_row_complete(const pp_dataset *dataset, size_t row);

/* Counts the missing values of `column` over all input rows. */
size_t pp_count_missing_in_column(const pp_dataset *dataset, size_t column);

/* Returns whether any input row has a non-integer weight. */
bool pp_has_fractional_weights(const pp_dataset *dataset);

double pp_sum_row_weights(const pp_dataset *dataset, pp_selection selection);

/* Returns the weight of each selected row, or NULL if `dataset` is unweighted. Check `pool` for
 * allocation failure. */
double *pp_gather_row_weights(pp_pool *pool, const pp_dataset *dataset, pp_selection selection);

/* Copies the selected rows, without keys or summary. The copy shares the schema. */
pp_status pp_copy_selected_rows(pp_task *task, pp_pool *pool, const pp_dataset *source,
                                pp_selection selection, pp_dataset *copy);

/* Reserves capacity for `row_count` rows in total. `*capacity` must initially be 0. */
pp_status pp_grow_dataset(pp_pool *pool, pp_dataset *dataset, size_t row_count, bool has_weights,
                          size_t *capacity);

/* `destination` must have capacity for the selected rows. Weights and sampling weights absent from
 * `source` default to 1. */
pp_status pp_append_rows(pp_task *task, pp_pool *pool, const pp_dataset *source,
                         pp_selection selection, pp_dataset *destination);

/* From `first_row` on, retains only the rows in `retained`, which must be ascending. */
pp_status pp_retain_rows(pp_task *task, pp_dataset *dataset, size_t first_row,
                         pp_selection retained);

/* Returns a view of contiguous rows, without keys or summary. Check `pool` for allocation failure
 * before use. */
pp_dataset pp_slice_dataset(pp_pool *pool, const pp_dataset *dataset, size_t first_row,
                            size_t row_count);

/* Frees the memory allocated by pp_grow_dataset and pp_append_rows. */
void pp_free_dataset(pp_pool *pool, pp_dataset *dataset);

/* Retains only the `column_count` columns at `column_indices`, in that order. The first
 * `variable_count` become the variables. Fails if that would invalidate the summary. */
pp_status pp_retain_columns(pp_task *task, pp_pool *pool, const size_t *column_indices,
                            size_t column_count, size_t variable_count, bool should_keep_classes,
                            pp_dataset *dataset);

#endif
