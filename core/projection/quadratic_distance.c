#include "core/projection/quadratic_distance.h"

#include <math.h>

pp_status pp_sum_distinct_pairs(pp_task *task, pp_pool *pool, pp_matrix y, double h,
                                bool uses_single_precision, pp_pair_sums *sums) {
  double *bandwidths = pp_create_equal_bandwidths(pool, y.column_count, h);
  *sums = pp_create_pair_sums(pool, y.column_count);
  PP_TRY(pp_check_allocations(pool));
  return pp_add_pairs(
      task,
      &(pp_pairs){.y = y, .bandwidths = bandwidths, .is_single_precision = uses_single_precision},
      sums);
}

double pp_compute_log_sparsity(size_t d, double h) {
  return (double)d / 2 * log1p(1 / (h * h));
}

/* Stacks the density's components c and C of orders one and two. The low-order terms c c' + C^2
 * are the cross products of `components`. */
static pp_status compute_low_order_components(pp_task *task, pp_pool *pool, pp_matrix y, double h,
                                              pp_matrix *components) {
  size_t n = y.row_count, d = y.column_count;
  double v = 1 + h * h, u = 1 + 2 * h * h, total_weight = 0;
  double log_normalizer =
      (double)d / 2 * log(2 * v / u) - log((double)n) - pp_compute_log_sparsity(d, h) / 2;
  pp_matrix weights = pp_create_matrix(pool, 1, n);
  *components = pp_create_matrix(pool, 1 + d, d);
  PP_TRY(pp_check_allocations(pool));
  pp_matrix first_order = pp_slice_rows(*components, 0, 1),
            second_order = pp_slice_rows(*components, 1, d);
  for (size_t i = 0; i < n; i++) {
    weights.data[i] = exp(log_normalizer -
                          pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), d) / (2 * u));
    total_weight += weights.data[i];
  }
  pp_multiply_matrices(PP_NO_TRANSPOSE, weights, y, first_order);
  pp_scale_matrix(first_order, sqrt(2 * v) / u);
  PP_TRY(pp_add_outer_products(task, y, weights.data, second_order));
  pp_scale_matrix(second_order, 2 * v / (u * u));
  pp_add_to_diagonal(second_order, -total_weight / u);
  return PP_OK;
}

/* The pairs contribute (K2 / v + v K1 - s I) / 2, here grouped by the fields of `sums`. */
void pp_add_pair_distance(const pp_pair_sums *sums, double h, double factor, pp_matrix distance) {
  double h2 = h * h, v = 1 + h2, normalizer = factor / 4;
  pp_add_scaled_matrix(sums->second_moments, normalizer * (1 / v - v / (h2 * h2)), distance);
  pp_add_scaled_matrix(sums->cross_moments, normalizer * (1 / v + v / (h2 * h2)), distance);
  pp_add_to_diagonal(distance, normalizer * sums->total_weight / (h2 * v));
}

pp_status pp_compute_quadratic_distance_matrix(pp_task *task, pp_matrix y, const pp_pair_sums *sums,
                                               double h, pp_matrix distance) {
  PP_SCOPED_POOL(scratch);
  pp_matrix components;
  PP_TRY(compute_low_order_components(task, &scratch, y, h, &components));
  pp_compute_gram_matrix(PP_TRANSPOSE_A, components, distance);
  pp_scale_matrix(distance, -1);
  pp_add_pair_distance(sums, h, 1 / ((double)y.row_count * (double)y.row_count), distance);
  return PP_OK;
}

/* D is linear in the sums, so its mean diagonal element is D for their mean diagonal elements. */
double pp_compute_pair_distance_trace(pp_pair_traces sums, size_t d, double h) {
  double second_moment = sums.second_moment / (double)d,
         cross_moment = sums.cross_moment / (double)d, trace = 0;
  pp_add_pair_distance(
      &(pp_pair_sums){sums.total_weight, nullptr, {1, 1, &second_moment}, {1, 1, &cross_moment}}, h,
      (double)d, (pp_matrix){1, 1, &trace});
  return trace;
}

pp_status pp_compute_quadratic_distance_trace(pp_task *task, pp_matrix y, pp_pair_traces sums,
                                              double h, double *trace) {
  PP_SCOPED_POOL(scratch);
  pp_matrix components;
  PP_TRY(compute_low_order_components(task, &scratch, y, h, &components));
  double n = (double)y.row_count,
         self_moment = pp_compute_dot_product(y.data, y.data, pp_count_elements(y));
  sums = (pp_pair_traces){sums.total_weight + n, sums.second_moment + self_moment,
                          sums.cross_moment + self_moment};
  *trace = pp_compute_pair_distance_trace(sums, y.column_count, h) / (n * n) -
           pp_compute_dot_product(components.data, components.data, pp_count_elements(components));
  return PP_OK;
}
