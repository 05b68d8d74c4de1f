#include "core/preprocessing/whitening.h"

#include "core/data/principal_components.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A summary accumulates rounding error with each batch; this is the square root of the batch count
 * for 3e8 rows. */
constexpr double SUMMARY_ROUNDING_FACTOR = 100;

/* A float32 column is constant if its standard deviation is within this many rounding errors,
 * which is the error that a sum of about 1,000 terms accumulates. */
constexpr double ROUNDINGS_OF_A_CONSTANT = 4;

pp_status pp_build_whitening(pp_pool *pool, pp_matrix vectors, const double *sigma,
                             pp_whitening *whitening) {
  size_t m = vectors.row_count, rank = whitening->rank = vectors.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix rotation = pp_create_matrix(&scratch, rank, rank),
            scaled = pp_create_matrix(&scratch, m, rank);
  PP_TRY(pp_check_allocations(&scratch));
  whitening->map = pp_create_matrix(pool, m, rank);
  whitening->axes = pp_create_matrix(pool, m, rank);
  whitening->loadings = pp_create_matrix(pool, m, rank);
  PP_TRY(pp_check_allocations(pool));

  /* At full rank, rotate from the principal axes back to the original coordinates. */
  size_t varying_count = pp_count_varying_columns(whitening->moments, m);
  if (rank < varying_count)
    pp_add_to_diagonal(rotation, 1);
  for (size_t j = 0, row = 0; rank == varying_count && j < m; j++)
    if (whitening->moments[j].sd > 0)
      memcpy(pp_get_row(rotation, row++), pp_get_row(vectors, j), rank * sizeof(double));

  pp_matrix outputs_by_exponent[] = {whitening->map, whitening->axes, whitening->loadings};
  for (int exponent = -1; exponent <= 1; exponent++) {
    pp_copy_matrix(vectors, scaled);
    for (size_t k = 0; k < rank; k++)
      pp_scale_column(scaled, k, pow(sigma[k], exponent));
    pp_multiply_matrices(PP_TRANSPOSE_B, scaled, rotation, outputs_by_exponent[exponent + 1]);
  }
  return PP_OK;
}

/* Returns whether column `j` was stored in single precision: every value is representable as a
 * float, and some non-integer uses the lowest mantissa bits. Integers and halves are also
 * representable, but are exact. */
static bool is_single_precision(const pp_dataset *dataset, size_t j) {
  constexpr size_t MAX_INSPECTED_ROWS = 1000;
  constexpr int LOW_MANTISSA_MASK = 0xf;
  bool is_rounded = false;
  for (size_t i = 0; i < pp_min(dataset->row_count, MAX_INSPECTED_ROWS); i++) {
    double value = dataset->columns[j][i];
    if (isnan(value))
      continue;
    float float_value = fabs(value) < FLT_MAX ? (float)value : 0;
    if (fabs(value - float_value) > 1e-14 * fabs(value)) /* text may preserve only 15 digits */
      return false;
    uint32_t bits;
    memcpy(&bits, &float_value, sizeof bits);
    is_rounded |= bits & LOW_MANTISSA_MASK && float_value != floorf(float_value);
  }
  return is_rounded;
}

/* Returns whether the standard deviation of component `k` exceeds the rounding error of its
 * columns. */
static bool is_above_rounding_error(const pp_pca_spectrum *spectrum, size_t k,
                                    const double *rounding_errors) {
  double sum_of_squares = 0;
  for (size_t j = 0; j < spectrum->vectors.row_count; j++)
    sum_of_squares += pow(pp_get_row(spectrum->vectors, j)[k] * rounding_errors[j], 2);
  return spectrum->sigma[k] > PP_DOUBLE_ROUNDING_ERROR * spectrum->sigma[0] + sqrt(sum_of_squares);
}

/* Sets `errors` to each column's absolute rounding error, and sd to 0 where it is only rounding:
 * standardised, such a column would mix into every component. Returns the whitening's precision. */
static double find_rounding_errors(const pp_whitening_options *plan, const double *max_magnitudes,
                                   pp_moments *moments, double *errors) {
  double double_error =
      PP_DOUBLE_ROUNDING_ERROR * (plan->raw_dataset->summary ? SUMMARY_ROUNDING_FACTOR : 1);
  double precision = fmax(double_error, plan->min_sd);
  for (size_t j = 0; j < plan->raw_dataset->column_count; j++)
    if (moments[j].sd > 0) {
      bool is_float32 = is_single_precision(plan->raw_dataset, j);
      double relative_error = is_float32 ? FLT_EPSILON : double_error;
      precision = fmax(precision, relative_error);
      errors[j] = relative_error * max_magnitudes[j];
      if (moments[j].sd <= errors[j] * (is_float32 ? ROUNDINGS_OF_A_CONSTANT : 1))
        moments[j].sd = 0;
      errors[j] = fmin(errors[j], moments[j].sd / ROUNDINGS_OF_A_CONSTANT);
    }
  return precision;
}

/* Leaves the real components at the front. */
static pp_status drop_null_components(pp_pool *pool, const pp_whitening_options *plan,
                                      const pp_moments *scaling, const double *errors,
                                      pp_pca_spectrum *spectrum) {
  pp_matrix all_vectors = spectrum->vectors;
  double *rounding_errors = PP_ALLOCATE(pool, double, all_vectors.row_count);
  size_t *kept_indices = PP_ALLOCATE(pool, size_t, all_vectors.column_count), rank = 0;
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < all_vectors.row_count; j++)
    if (scaling[j].sd > 0)
      rounding_errors[j] = errors[j] / scaling[j].sd + plan->min_sd;
  for (size_t k = 0; k < all_vectors.column_count; k++)
    if (is_above_rounding_error(spectrum, k, rounding_errors))
      kept_indices[rank++] = k;
  spectrum->vectors = pp_create_matrix(pool, all_vectors.row_count, rank);
  PP_TRY(pp_check_allocations(pool));
  for (size_t k = 0; k < rank; k++) {
    spectrum->sigma[k] = spectrum->sigma[kept_indices[k]];
    for (size_t j = 0; j < all_vectors.row_count; j++)
      pp_get_row(spectrum->vectors, j)[k] = pp_get_row(all_vectors, j)[kept_indices[k]];
  }
  return PP_OK;
}

/* Gives every varying column the same scale, which preserves their relative variances. */
static void apply_common_scale(pp_moments *scaling, size_t column_count) {
  double max_sd = 0;
  for (size_t j = 0; j < column_count; j++)
    max_sd = fmax(max_sd, scaling[j].sd);
  for (size_t j = 0; j < column_count; j++)
    scaling[j].sd = scaling[j].sd > 0 ? max_sd : 0;
}

static bool is_indicator(const pp_dataset *dataset, size_t column) {
  return dataset->schema.columns && dataset->schema.columns[column].is_indicator;
}

/* Replaces the sd of indicators and vector elements by their divisor. Two levels are then 2 apart,
 * like the values of a standardized, balanced 0/1 column, and the elements have mean variance 1. */
static pp_status set_divisors(pp_pool *pool, const pp_whitening_options *plan,
                              pp_whitening *whitening) {
  const pp_dataset *dataset = plan->raw_dataset;
  pp_moments *moments = whitening->moments;
  double norm = 0, element_count = 0;
  bool has_divisors = plan->has_common_scale;
  for (size_t j = 0; j < dataset->column_count; j++) {
    has_divisors |= is_indicator(dataset, j);
    norm = is_indicator(dataset, j)
               ? norm
               : hypot(norm, moments[j].sd / sqrt((double)dataset->column_count));
    element_count += !is_indicator(dataset, j);
  }
  whitening->scales = has_divisors ? PP_ALLOCATE(pool, double, dataset->column_count) : nullptr;
  for (size_t j = 0; whitening->scales && j < dataset->column_count; j++)
    if (moments[j].sd > 0) {
      double divisor =
          is_indicator(dataset, j) ? M_SQRT1_2
          : plan->has_common_scale
              ? fmax(norm * sqrt((double)dataset->column_count / element_count), DBL_MIN)
              : moments[j].sd;
      whitening->scales[j] = moments[j].sd / divisor;
      moments[j].sd = divisor;
    }
  return pp_check_allocations(pool);
}

pp_status pp_fit_whitening(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                           pp_selection selection, const pp_whitening_options *plan,
                           pp_whitening *whitening) {
  size_t column_count = dataset->column_count;
  *whitening = (pp_whitening){.moments = PP_ALLOCATE(pool, pp_moments, column_count)};
  PP_TRY(pp_check_allocations(pool));
  PP_SCOPED_POOL(scratch);
  double *max_magnitudes = PP_ALLOCATE(&scratch, double, column_count),
         *errors = PP_ALLOCATE(&scratch, double, column_count);
  pp_moments *moments = whitening->moments,
             *scaling = PP_ALLOCATE(&scratch, pp_moments, column_count);
  PP_TRY(pp_check_allocations(&scratch));
  if (selection.count > 0)
    PP_TRY(pp_compute_column_moments(task, dataset, selection, moments, max_magnitudes));
  whitening->precision = find_rounding_errors(plan, max_magnitudes, moments, errors);

  PP_TRY(set_divisors(pool, plan, whitening));
  memcpy(scaling, moments, column_count * sizeof *scaling);
  size_t max_rank =
      pp_min(pp_count_varying_columns(moments, column_count), pp_max(selection.count, 1) - 1);
  bool is_truncated = plan->max_rank < max_rank, is_unscaled = is_truncated && plan->is_unscaled;
  if (is_unscaled)
    apply_common_scale(scaling, column_count);
  pp_pca_spectrum spectrum;
  PP_TRY(pp_compute_pca_spectrum(task, &scratch,
                                 &(pp_standardized_rows){dataset, selection, scaling},
                                 pp_min(plan->max_rank, max_rank), &spectrum));
  PP_TRY(drop_null_components(&scratch, plan, scaling, errors, &spectrum));
  PP_TRY(pp_build_whitening(pool, spectrum.vectors, spectrum.sigma, whitening));
  whitening->is_truncated = is_truncated;
  for (size_t j = 0; is_unscaled && j < column_count; j++)
    if (moments[j].sd > 0) {
      pp_scale_matrix(pp_slice_rows(whitening->map, j, 1), moments[j].sd / scaling[j].sd);
      pp_scale_matrix(pp_slice_rows(whitening->loadings, j, 1), scaling[j].sd / moments[j].sd);
    }
  return PP_OK;
}
