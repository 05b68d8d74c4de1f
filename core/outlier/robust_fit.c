#include "core/linalg/decomposition.h"
#include "core/outlier/robust_internal.h"

#include "core/stats/quantile.h"

#include <math.h>

/* A column's scale is its standard deviation, capped at MAX_SD_INFLATION times the winsorized one.
 * WINSORIZING_LIMIT is in median absolute deviations: 6.7 standard deviations of a normal
 * distribution. */
constexpr double MAX_SD_INFLATION = 2;
constexpr double WINSORIZING_LIMIT = 10;

/* The minimum variance of scaled rows in any direction. */
constexpr double MIN_VARIANCE = 1e-8;

typedef struct column_scale {
  double median, sd;
  double min_relative_variance; /* the minimum inlier variance, as a fraction of sd^2 */
} column_scale;

/* A binary or zero-inflated column may be nearly constant among the inliers. Its minimum variance
 * puts the median nonzero deviation at two standard deviations instead of infinity. */
static column_scale estimate_column_scale(pp_matrix standardized, size_t j, const double *weights,
                                          pp_matrix buffers) {
  size_t n = standardized.row_count, deviation_count = 0;
  double *values = pp_get_row(buffers, 0), *deviation_weights = pp_get_row(buffers, 1),
         total_weight = 0, deviating_weight = 0, mean_square = 0;
  for (size_t i = 0; i < n; i++)
    values[i] = pp_get_row(standardized, i)[j];
  double median = pp_compute_weighted_quantile(values, weights, n, 0.5, pp_get_row(buffers, 2));
  for (size_t i = 0; i < n; i++) {
    total_weight += weights[i];
    if (values[i] != median) {
      values[deviation_count] = fabs(values[i] - median);
      deviating_weight += deviation_weights[deviation_count++] = weights[i];
    }
  }
  if (deviation_count == 0)
    return (column_scale){median, 1, 0};
  double median_deviation = pp_compute_weighted_quantile(values, deviation_weights, deviation_count,
                                                         0.5, pp_get_row(buffers, 2));
  for (size_t i = 0; i < deviation_count; i++)
    mean_square += deviation_weights[i] *
                   pow(fmin(values[i] / median_deviation, WINSORIZING_LIMIT), 2) / total_weight;
  double sd = fmax(fmin(1, MAX_SD_INFLATION * median_deviation * sqrt(mean_square)), 1e-100);
  return (column_scale){
      median, sd, deviating_weight <= total_weight / 2 ? pow(median_deviation / sd / 2, 2) : 0};
}

/* Sets `center` to the mean of the half of `rows` that is nearest to it, in two steps from 0.
 * Returns the common scale of the elements, capped by the median distance. */
static double estimate_vector_scale(pp_matrix rows, pp_matrix buffers, double *center) {
  size_t n = rows.row_count, d = rows.column_count;
  double *squared_distances = pp_get_row(buffers, 0), *weights = pp_get_row(buffers, 1);
  for (int step = 0;; step++) {
    for (size_t i = 0; i < n; i++) {
      squared_distances[i] = 0;
      for (size_t j = 0; j < d; j++)
        squared_distances[i] += pow(pp_get_row(rows, i)[j] - center[j], 2);
    }
    double median = pp_compute_weighted_quantile(squared_distances, nullptr, n, 0.5, weights),
           count = 0;
    if (step == 2) /* if most rows are equal, their distance is rounding error */
      return median > 1e-24 ? fmin(1, MAX_SD_INFLATION * sqrt(median / (double)d)) : 1;
    for (size_t i = 0; i < n; i++)
      count += weights[i] = squared_distances[i] <= median * (1 + 1e-9);
    pp_scale_matrix((pp_matrix){1, d, center}, 0);
    pp_add_rows(rows, weights, center);
    pp_scale_matrix((pp_matrix){1, d, center}, 1 / count);
  }
}

/* Scales `rows` in place about their medians, and sets `axes` and `regularizer`. */
static pp_status scale_rows(pp_task *task, pp_matrix rows, const double *weights, bool is_vector,
                            const pp_robust_parameters *parameters, pp_matrix regularizer) {
  PP_SCOPED_POOL(scratch);
  pp_matrix buffers = pp_create_matrix(&scratch, 3, rows.row_count), axes = parameters->axes;
  double *min_variances = PP_ALLOCATE(&scratch, double, rows.column_count);
  double *center = parameters->center.data, *scales = parameters->scales.data;
  PP_TRY(pp_check_allocations(&scratch));
  double vector_sd = is_vector ? estimate_vector_scale(rows, buffers, center) : 0;
  for (size_t j = 0; j < rows.column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    column_scale estimate = is_vector ? (column_scale){center[j], vector_sd, 0}
                                      : estimate_column_scale(rows, j, weights, buffers);
    center[j] = estimate.median;
    scales[j] = 1 / estimate.sd;
    min_variances[j] = estimate.min_relative_variance;
    pp_scale_matrix(pp_slice_rows(axes, j, 1), scales[j]);
  }
  for (size_t i = 0; i < rows.row_count; i++)
    for (size_t j = 0; j < rows.column_count; j++)
      pp_get_row(rows, i)[j] = (pp_get_row(rows, i)[j] - center[j]) * scales[j];
  if (axes.column_count < axes.row_count) {
    pp_orthonormalize_columns(axes);
  } else { /* identity axes confine an extreme value to its own column */
    pp_scale_matrix(axes, 0);
    pp_add_to_diagonal(axes, 1);
  }
  pp_add_to_diagonal(regularizer, MIN_VARIANCE);
  return pp_add_outer_products(task, axes, min_variances, regularizer);
}

/* Shifts the center, `scaled` and `reduced` from the medians to the inlier mean. */
static pp_status center_on_inliers(const pp_inlier_subset *inliers, pp_matrix scaled,
                                   pp_matrix reduced, const pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  pp_matrix mean = pp_create_matrix(&scratch, 1, scaled.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_add_rows(scaled, inliers->weights, mean.data);
  pp_scale_matrix(mean, 1 / inliers->total_weight);
  for (size_t j = 0; j < scaled.column_count; j++)
    parameters->center.data[j] += mean.data[j] / parameters->scales.data[j];
  for (size_t i = 0; i < scaled.row_count; i++) {
    pp_add_scaled_matrix(mean, -1, pp_slice_rows(scaled, i, 1));
    pp_add_scaled_matrix((pp_matrix){1, reduced.column_count, inliers->mean}, -1,
                         pp_slice_rows(reduced, i, 1));
  }
  return PP_OK;
}

/* Models the squared residuals as a scaled chi-square (Box 1954), matched at the median and the
 * upper quartile of their cube roots (Wilson and Hilferty 1931). The degrees of freedom are halved,
 * which widens the tail by more than the error of those estimates. */
static pp_status fit_residuals(pp_matrix scaled, pp_matrix reduced, const double *weights,
                               pp_robust_calibration *calibration) {
  PP_SCOPED_POOL(scratch);
  size_t n = scaled.row_count, column_count = scaled.column_count, rank = reduced.column_count;
  double *cube_roots = PP_ALLOCATE(&scratch, double, n),
         *workspace = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++)
    cube_roots[i] = cbrt(pp_compute_squared_residual(pp_get_row(scaled, i), column_count,
                                                     pp_get_row(reduced, i), rank));
  double median = pp_compute_weighted_quantile(cube_roots, weights, n, 0.5, workspace);
  double coefficient_of_variation =
      (pp_compute_weighted_quantile(cube_roots, weights, n, 0.75, workspace) / median - 1) / 0.6745;
  calibration->residual_precision = 1 / MIN_VARIANCE;
  if (pow(median, 3) < MIN_VARIANCE)
    return PP_OK; /* the columns are exactly collinear, so any residual indicates an outlier */
  double degrees_of_freedom =
      fmax(1, fmin(2 / (9 * coefficient_of_variation * coefficient_of_variation),
                   (double)(column_count - rank)) /
                  2);
  calibration->residual_df = degrees_of_freedom;
  calibration->residual_precision =
      degrees_of_freedom * pow((1 - 2 / (9 * degrees_of_freedom)) / median, 3);
  return PP_OK;
}

pp_status pp_fit_robust_covariance(pp_task *task, pp_pool *pool, pp_matrix standardized,
                                   const double *weights, pp_matrix loadings, bool is_vector,
                                   pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  size_t n = standardized.row_count, column_count = standardized.column_count,
         rank = loadings.column_count;
  parameters->center = pp_create_matrix(pool, 1, column_count);
  parameters->scales = pp_create_matrix(pool, 1, column_count);
  parameters->axes = pp_clone_matrix(pool, loadings);
  parameters->whitener = pp_create_matrix(pool, rank, rank);
  parameters->calibration = (pp_robust_calibration){};
  pp_matrix scaled = pp_clone_matrix(&scratch, standardized);
  pp_matrix reduced = pp_create_matrix(&scratch, n, rank),
            regularizer = pp_create_matrix(&scratch, rank, rank);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(scale_rows(task, scaled, weights, is_vector, parameters, regularizer));
  if (rank < column_count)
    PP_TRY(pp_multiply_rows(task, scaled, parameters->axes, reduced));
  else
    pp_copy_matrix(scaled, reduced);
  pp_inlier_subset inliers;
  PP_TRY(pp_find_inlier_subset(task, &scratch, reduced, weights, regularizer, &inliers));
  PP_TRY(center_on_inliers(&inliers, scaled, reduced, parameters));
  pp_add_to_diagonal(parameters->whitener, 1);
  pp_solve_lower_triangular(inliers.cholesky_factor, parameters->whitener);
  if (rank < column_count)
    PP_TRY(fit_residuals(scaled, reduced, weights, &parameters->calibration));
  return PP_OK;
}
