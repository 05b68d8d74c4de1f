#include "core/stats/covariance.h"

#include "core/linalg/decomposition.h"
#include "core/linalg/row_product.h"

#include <math.h>
#include <string.h>

/* A variance below this fraction of the maximum is rounding error. */
constexpr double MIN_VARIANCE = 1e-13;

double pp_sum_weights(const double *weights, size_t count) {
  if (!weights)
    return (double)count;
  double sum = 0;
  pp_add_rows((pp_matrix){count, 1, (double *)weights}, nullptr, &sum);
  return sum;
}

pp_status pp_compute_covariance(pp_task *task, pp_matrix y, const double *weights,
                                pp_covariance_divisor divisor, double *mean, pp_matrix centered,
                                pp_matrix covariance) {
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix center = {1, d, mean ? mean : PP_ALLOCATE(&scratch, double, d)};
  PP_TRY(pp_check_allocations(&scratch));
  double total_weight = pp_sum_weights(weights, y.row_count);
  memset(center.data, 0, d * sizeof(double));
  pp_add_rows(y, weights, center.data);
  pp_scale_matrix(center, 1 / total_weight);
  PP_TRY(pp_check_interrupt(task));
  if (centered.data) {
    for (size_t i = 0; i < y.row_count; i++)
      for (size_t k = 0; k < d; k++)
        pp_get_row(centered, i)[k] = pp_get_row(y, i)[k] - center.data[k];
    y.data = centered.data;
    memset(covariance.data, 0, d * d * sizeof(double));
  } else {
    pp_compute_gram_matrix(PP_TRANSPOSE_A, center, covariance);
    pp_scale_matrix(covariance, -total_weight);
  }
  PP_TRY(pp_add_outer_products(task, y, weights, covariance));
  pp_scale_matrix(covariance, 1 / (divisor == PP_UNBIASED ? total_weight - 1 : total_weight));
  return PP_OK;
}

pp_status pp_compute_symmetric_whitener(pp_task *task, pp_matrix covariance, double min_variance,
                                        pp_matrix whitener, pp_matrix inverse) {
  size_t d = covariance.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix axes = pp_create_matrix(&scratch, d, d);
  double *variances = PP_ALLOCATE(&scratch, double, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_compute_eigenpairs(task, covariance, variances, axes));
  for (size_t k = 0; k < d; k++)
    variances[k] = fmax(variances[k], min_variance);
  PP_TRY(pp_compute_matrix_power(axes, variances, -0.5, whitener));
  return inverse.data ? pp_compute_matrix_power(axes, variances, 0.5, inverse) : PP_OK;
}

/* Gram-Schmidt in the inner product of `covariance`: row k of `whitener` combines columns 0..k.
 * `products` is workspace for one row. */
static pp_status compute_triangular_whitener(pp_task *task, pp_matrix covariance,
                                             pp_matrix whitener, double *products) {
  double max_variance = 0;
  for (size_t k = 0; k < covariance.row_count; k++)
    max_variance = fmax(max_variance, pp_get_row(covariance, k)[k]);
  for (size_t k = 0; k < covariance.row_count; k++) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix coefficients = {1, k + 1, pp_get_row(whitener, k)};
    PP_BEST_VARIANT(pp_multiply_right)(whitener, nullptr, k, pp_get_row(covariance, k), products);
    pp_multiply_row(products, pp_slice_rows(whitener, 0, k), coefficients.data);
    coefficients.data[k] = -1;
    double variance = pp_get_row(covariance, k)[k] - pp_compute_dot_product(products, products, k);
    pp_scale_matrix(coefficients, variance > MIN_VARIANCE * max_variance ? -1 / sqrt(variance) : 0);
  }
  return PP_OK;
}

pp_status pp_whiten_triangular(pp_task *task, pp_matrix y) {
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix covariance = pp_create_matrix(&scratch, d, d),
            whitener = pp_create_matrix(&scratch, d, d);
  pp_matrix projection = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_compute_covariance(task, y, nullptr, PP_UNBIASED, nullptr, y, covariance));
  PP_TRY(compute_triangular_whitener(task, covariance, whitener, pp_get_row(projection, 0)));
  for (size_t j = 0; j < d; j++)
    for (size_t k = j; k < d; k++)
      pp_get_row(projection, j)[k] = pp_get_row(whitener, k)[j];
  return pp_multiply_rows(task, y, projection, y);
}
