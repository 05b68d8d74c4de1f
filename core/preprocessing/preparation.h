/* The preprocessing applied to a row before a projection index: encode, transform, impute,
 * standardize, whiten. It is fitted once (prepared_data.h), stored with the fit, and can be applied
 * to any row.
 */
#ifndef PP_PREPROCESSING_PREPARATION_H
#define PP_PREPROCESSING_PREPARATION_H

#include "core/preprocessing/encoder.h"
#include "core/preprocessing/imputation.h"
#include "core/preprocessing/transform.h"

typedef struct pp_preparation {
  pp_schema schema; /* of the variables */
  pp_encoder encoder;
  pp_transform *transforms; /* one per feature; NULL if transforms were not requested */
  pp_imputer imputer;

  /* Of the features as transformed and imputed. With `scales`, sd is not the feature's own but its
   * divisor: sqrt(1/2) for an indicator, and one value for all elements of a vector. */
  pp_moments *moments;
  double *scales; /* the standard deviations of the standardized features; NULL means all 1 */

  pp_matrix whitener; /* feature_count x rank; whitened rows = standardized rows * whitener */
  bool is_truncated;  /* whether the `rank` option dropped nonzero components */

  /* Unless `is_truncated`, the relative rounding error by which a row may deviate from the
   * whitener's span. */
  double precision;
} pp_preparation;

/* Returns an unfitted preparation for the variables of `dataset`. */
static inline pp_preparation pp_make_preparation(const pp_dataset *dataset) {
  return (pp_preparation){.schema = {dataset->column_count, dataset->schema.columns},
                          .encoder = {dataset->column_count}};
}

static inline double pp_get_feature_scale(const pp_preparation *preparation, size_t feature) {
  return preparation->scales ? preparation->scales[feature] : 1;
}

/* Returns the user's column from which `feature` is derived. */
static inline const pp_column *pp_get_feature_column(const pp_preparation *preparation,
                                                     size_t feature) {
  return &preparation->schema.columns[pp_get_feature_variable(&preparation->encoder, feature)];
}

/* Returns a deep copy that shares only the schema. Check `pool` for allocation failure before
 * use. */
pp_preparation pp_clone_preparation(pp_pool *pool, const pp_preparation *preparation);

/* Buffers for preprocessing one row. */
typedef struct pp_prepared_row {
  double *variables;    /* the input: a raw value for each variable */
  double *values;       /* the features, transformed and imputed */
  double *standardized; /* `values` after standardization */
  double *unimputed;    /* transformed values before imputation; set only if there is an imputer */
  double *workspace; /* PP_IMPUTATION_WORKSPACE_PER_COLUMN doubles per feature; free for other use
                        between calls */
} pp_prepared_row;

/* `memory` must have pp_get_prepared_row_size doubles. */
pp_prepared_row pp_make_prepared_row(const pp_preparation *preparation, double *memory);
size_t pp_get_prepared_row_size(const pp_preparation *preparation);

/* Check `pool` for allocation failure before use. */
pp_prepared_row pp_create_prepared_row(pp_pool *pool, const pp_preparation *preparation);

/* Returns false if `row` has a missing value that cannot be imputed; row->standardized then
 * contains NaN. */
bool pp_prepare_row(const pp_preparation *preparation, const pp_prepared_row *row);

/* Loads row `row_index` of `dataset` into `row`, then calls pp_prepare_row. */
bool pp_prepare_dataset_row(const pp_preparation *preparation, const pp_dataset *dataset,
                            size_t row_index, const pp_prepared_row *row);

/* The squared Mahalanobis distance of a prepared row from the mean, within the whitener's span. */
double pp_compute_squared_mahalanobis(const pp_preparation *preparation,
                                      const pp_prepared_row *row);

/* Returns whether `row` satisfies, up to rounding error, the constant columns and exact linear
 * dependencies of the fitted rows. */
bool pp_is_in_span(const pp_preparation *preparation, const pp_prepared_row *row);

/* Converts `standardized_value` to the original units of `feature`. */
double pp_invert_scaling(const pp_preparation *preparation, size_t feature,
                         double standardized_value);

#endif
