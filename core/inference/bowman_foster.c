#include "core/inference/bowman_foster_internal.h"

#include "core/projection/quadratic_distance.h"
#include "core/stats/distributions.h"

#include <math.h>

double pp_compute_henze_zirkler_bandwidth(size_t n, size_t d) {
  return pow(4 / ((double)(2 * d + 1) * (double)n), 1 / (double)(d + 4));
}

pp_status pp_compute_bowman_foster_excess(pp_task *task, pp_matrix y, double h,
                                          bool uses_single_precision, double *excess) {
  double n = (double)y.row_count, half_d = (double)y.column_count / 2, u = 1 + 2 * h * h;
  double variance_ratio = (n - 1) / n; /* Bowman and Foster's variances have the divisor n */
  pp_pair_traces sums;
  PP_TRY(pp_compute_pair_traces(task, y, h * sqrt(variance_ratio), uses_single_precision, &sums));
  *excess = sums.total_weight / n + n * exp(-pp_compute_log_sparsity(y.column_count, h));
  for (size_t i = 0; i < y.row_count; i++) {
    double squared_norm =
        pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count) / variance_ratio;
    *excess -= 2 * exp(half_d * log1p(-1 / u) - squared_norm / (2 * u));
  }
  return PP_OK;
}

double pp_compute_bowman_foster_p_value(double excess, size_t dimension, double h,
                                        size_t block_count) {
  double d = (double)dimension, e = d * (d + 2), t = 1 / (2 * h * h), t2 = t * t;
  double a = 1 + 2 * t, a2 = a * a, w = (1 + t) * (1 + 3 * t);
  double mean_deficit = pow(a, -d / 2) * (1 + d * t / a + e * t2 / (2 * a2)),
         mean = 1 - mean_deficit;
  double variance = 2 * pow(1 + 4 * t, -d / 2) +
                    2 * pow(a, -d) * (1 + 2 * d * t2 / a2 + 3 * e * t2 * t2 / (4 * a2 * a2)) -
                    4 * pow(w, -d / 2) * (1 + 3 * d * t2 / (2 * w) + e * t2 * t2 / (2 * w * w));
  double log_variance = log1p(variance / (double)block_count / (mean * mean));
  return pp_compute_normal_survival((log1p(excess) - log1p(-mean_deficit) + log_variance / 2) /
                                    sqrt(log_variance));
}
