/* A preprocessed data set: the input of every fit, test and analysis. */
#ifndef PP_PREPROCESSING_PREPARED_DATA_H
#define PP_PREPROCESSING_PREPARED_DATA_H

#include "core/preprocessing/preparation.h"

typedef enum pp_missing_policy {
  PP_DROP_AT_MOST_HALF, /* dropping more than half of the rows is an error */
  PP_DROP,
  PP_IMPUTE,
} pp_missing_policy;

/* Whether categorical columns are variables. It is applied when the data set is built. */
typedef enum pp_categorical_policy {
  PP_CATEGORICAL_FALSE,
  PP_CATEGORICAL_TRUE,
  PP_CATEGORICAL_AUTO, /* true if at least half of the usable columns are categorical */
} pp_categorical_policy;

/* Zero-initialized options request whitening only. */
typedef struct pp_preparation_options {
  pp_missing_policy missing_policy;
  pp_categorical_policy categorical_policy;
  bool uses_transforms, should_keep_extreme_values;
  size_t rank; /* principal components to keep; 0 means all, unless `uses_auto_rank` is set */
  bool uses_auto_rank; /* keep one component per `rows_per_rank` rows, up to `max_rank` */
  bool is_unscaled;    /* use the components of the covariance matrix, not the correlation matrix */
  bool has_common_scale; /* the numeric variables are the elements of a vector */
  size_t rows_per_rank, max_rank;
} pp_preparation_options;

typedef struct pp_prepared_data {
  pp_preparation preparation;
  const pp_dataset *source;
  const pp_dataset *encoded; /* the rows of `source` as features, before any transform */

  /* Number of observations in the fit, including rows discarded by sampling. An integer weight
   * counts as that many rows; fractional weights are rescaled to mean 1. */
  size_t observation_count;
  size_t excluded_row_count; /* input rows excluded from the fit */

  /* The stored rows after transformation and imputation. Their weights sum to `observation_count`.
   */
  pp_standardized_rows rows;
  pp_selection
      source_rows; /* source row of each row; a weighted incomplete row may occur several times */

  /* Rows with the exact per-class moments. Equal to `rows`, unless those are a sample. */
  pp_standardized_rows exact_moment_rows;

  /* As in pp_whitening. Only pp_prepare_dataset sets them. */
  pp_matrix axes, loadings;
} pp_prepared_data;

/* Returns the source row for `row_index` in prepared->rows.dataset. */
static inline size_t pp_get_source_row(const pp_prepared_data *prepared, size_t row_index) {
  return prepared->rows.selection.indices ? row_index
                                          : pp_get_selected_row(prepared->source_rows, row_index);
}

/* Fits the preparation to `source` and applies it. Accepts any row count. */
pp_status pp_prepare_dataset(pp_task *task, pp_pool *pool, const pp_dataset *source,
                             const pp_preparation_options *options, pp_prepared_data *prepared);

/* Applies a previously fitted `preparation` to `source`, which may contain other rows. */
pp_status pp_apply_preparation(pp_task *task, pp_pool *pool, const pp_dataset *source,
                               const pp_preparation *preparation, pp_prepared_data *prepared);

/* Returns PP_DEGENERATE_DATA, with the cause and a repair hint, if there are too few rows or no
 * variance. `allows_simplex` accepts rank + 1 distinct rows, which only principal components can
 * use. */
pp_status pp_check_prepared_data(pp_task *task, const pp_prepared_data *prepared,
                                 const pp_preparation_options *options, bool allows_simplex);

/* pp_prepare_dataset, then pp_check_prepared_data. */
pp_status pp_prepare_and_check_dataset(pp_task *task, pp_pool *pool, const pp_dataset *source,
                                       const pp_preparation_options *options,
                                       pp_prepared_data *prepared);

#endif
