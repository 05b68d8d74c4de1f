#include "core/preprocessing/preparation.h"

#include "core/linalg/row_product.h"
#include "core/preprocessing/whitening.h"

#include <math.h>
#include <string.h>

/* The root mean square distance of the fitted rows from the span is within the precision. A
 * distance above this multiple of the precision is not rounding error. */
constexpr double ROUNDING_TOLERANCE_FACTOR = 100;

pp_preparation pp_clone_preparation(pp_pool *pool, const pp_preparation *preparation) {
  pp_preparation copy = *preparation;
  pp_imputer *imputer = &copy.imputer;
  copy.encoder.features =
      pp_clone_memory(pool, copy.encoder.features, copy.encoder.feature_count, sizeof(pp_feature));
  copy.moments =
      pp_clone_memory(pool, copy.moments, copy.encoder.feature_count, sizeof *copy.moments);
  copy.scales = pp_clone_memory(pool, copy.scales, copy.encoder.feature_count, sizeof(double));
  copy.whitener = pp_clone_matrix(pool, copy.whitener);
  copy.transforms =
      pp_clone_memory(pool, copy.transforms, copy.encoder.feature_count, sizeof *copy.transforms);
  imputer->moments =
      pp_clone_memory(pool, imputer->moments, copy.encoder.feature_count, sizeof *imputer->moments);
  imputer->axes = pp_clone_matrix(pool, imputer->axes);
  imputer->variances =
      pp_clone_memory(pool, imputer->variances, imputer->axes.column_count, sizeof(double));
  return copy;
}

size_t pp_get_prepared_row_size(const pp_preparation *preparation) {
  return preparation->schema.column_count +
         (3 + PP_IMPUTATION_WORKSPACE_PER_COLUMN) * preparation->encoder.feature_count;
}

pp_prepared_row pp_make_prepared_row(const pp_preparation *preparation, double *memory) {
  size_t feature_count = preparation->encoder.feature_count;
  double *values = memory + preparation->schema.column_count;
  return (pp_prepared_row){memory, values, values + feature_count, values + 2 * feature_count,
                           values + 3 * feature_count};
}

pp_prepared_row pp_create_prepared_row(pp_pool *pool, const pp_preparation *preparation) {
  double *memory = PP_ALLOCATE(pool, double, pp_get_prepared_row_size(preparation));
  return memory ? pp_make_prepared_row(preparation, memory) : (pp_prepared_row){};
}

/* Returns false if every value of `row` is missing. */
static bool impute_prepared_row(const pp_preparation *preparation, const pp_prepared_row *row) {
  size_t feature_count = preparation->encoder.feature_count,
         missing_count = pp_count_missing_in_row(row->values, feature_count);
  memcpy(row->unimputed, row->values, feature_count * sizeof(double));
  if (missing_count > 0 && missing_count < feature_count)
    pp_impute_row(&preparation->imputer, row->values, row->workspace);
  return missing_count < feature_count;
}

bool pp_prepare_row(const pp_preparation *preparation, const pp_prepared_row *row) {
  size_t feature_count = preparation->encoder.feature_count;
  double *values = row->values;
  pp_encode_row(&preparation->encoder, preparation->moments, row->variables, values);
  size_t variable_count = preparation->schema.column_count;
  if (preparation->encoder.features && variable_count > 1 &&
      pp_count_missing_in_row(row->variables, variable_count) == variable_count)
    for (size_t j = 0; j < feature_count; j++) /* as in pp_select_usable_rows */
      values[j] = NAN;
  for (size_t j = 0; preparation->transforms && j < feature_count; j++)
    values[j] = pp_transform_value(&preparation->transforms[j], values[j]);
  bool is_imputed = preparation->imputer.moments && impute_prepared_row(preparation, row),
       has_missing = false;
  for (size_t j = 0; j < feature_count; j++) {
    has_missing |= isnan(values[j]) != 0;
    row->standardized[j] = pp_standardize_value(&preparation->moments[j], values[j]);
  }
  return is_imputed || !has_missing;
}

bool pp_prepare_dataset_row(const pp_preparation *preparation, const pp_dataset *dataset,
                            size_t row_index, const pp_prepared_row *row) {
  for (size_t j = 0; j < preparation->schema.column_count; j++)
    row->variables[j] = dataset->columns[j][row_index];
  return pp_prepare_row(preparation, row);
}

/* Writes the whitened row to the start of row->workspace. */
static double *whiten_row(pp_matrix whitener, const pp_prepared_row *row) {
  pp_multiply_row(row->standardized, whitener, row->workspace);
  return row->workspace;
}

double pp_compute_squared_mahalanobis(const pp_preparation *preparation,
                                      const pp_prepared_row *row) {
  const double *whitened = whiten_row(preparation->whitener, row);
  return pp_compute_dot_product(whitened, whitened, preparation->whitener.column_count);
}

/* Below full rank the whitener's columns are orthogonal, so their projections can be subtracted
 * independently. */
static double compute_distance_to_span(pp_matrix whitener, const pp_prepared_row *row) {
  double *coefficients = whiten_row(whitener, row),
         *squared_norms = coefficients + whitener.column_count, squared_distance = 0;
  memset(squared_norms, 0, whitener.column_count * sizeof *squared_norms);
  for (size_t j = 0; j < whitener.row_count; j++)
    for (size_t k = 0; k < whitener.column_count; k++)
      squared_norms[k] += pp_get_row(whitener, j)[k] * pp_get_row(whitener, j)[k];
  for (size_t k = 0; k < whitener.column_count; k++)
    coefficients[k] /= squared_norms[k];
  double *projection = squared_norms;
  PP_BEST_VARIANT(pp_multiply_right)(whitener, nullptr, whitener.row_count, coefficients,
                                     projection);
  for (size_t j = 0; j < whitener.row_count; j++)
    squared_distance += pow(row->standardized[j] - projection[j], 2);
  return sqrt(squared_distance);
}

/* How far a value may be from the `mean` of a constant column. Only a float32 with a fractional
 * part is taken as rounded, so a larger constant has double precision. */
static double get_constant_tolerance(const pp_preparation *preparation, double mean) {
  double precision =
      preparation->is_truncated ? FLT_EPSILON : fmin(preparation->precision, FLT_EPSILON);
  double relative_error = fabs(mean) < 1 / FLT_EPSILON ? precision : 0;
  return ROUNDING_TOLERANCE_FACTOR * fmax(relative_error, PP_DOUBLE_ROUNDING_ERROR) * fabs(mean);
}

bool pp_is_in_span(const pp_preparation *preparation, const pp_prepared_row *row) {
  size_t varying_count = 0;
  for (size_t j = 0; j < preparation->encoder.feature_count; j++) {
    pp_moments moments = preparation->moments[j];
    varying_count += moments.sd > 0;
    if (moments.sd == 0 && isgreater(fabs(row->values[j] - moments.mean),
                                     get_constant_tolerance(preparation, moments.mean)))
      return false;
  }
  if (varying_count == preparation->whitener.column_count || preparation->is_truncated)
    return true;
  double rounding_error = 0;
  for (size_t j = 0; j < preparation->encoder.feature_count; j++) {
    pp_moments moments = preparation->moments[j];
    if (moments.sd >
        0) /* imputation error is relative to the standard deviation, not to the value */
      rounding_error +=
          fmin(preparation->precision, FLT_EPSILON) * fabs(moments.mean) / moments.sd +
          preparation->precision * (1 + fabs(row->standardized[j]));
  }
  return !isgreater(compute_distance_to_span(preparation->whitener, row),
                    ROUNDING_TOLERANCE_FACTOR * rounding_error);
}

double pp_invert_scaling(const pp_preparation *preparation, size_t feature,
                         double standardized_value) {
  pp_moments moments = preparation->moments[feature];
  double value = moments.mean + (moments.mean_correction + moments.sd * standardized_value);
  return preparation->transforms ? pp_invert_transform(&preparation->transforms[feature], value)
                                 : value;
}
