/* Sums over pairs of rows with Gaussian weights (Hui 2008, section 4.4). */
#ifndef PP_KERNEL_PAIRS_H
#define PP_KERNEL_PAIRS_H

#include "core/linalg/matrix.h"

/* w_ij = exp(g_i + g_j - sum_k (y_ik - y_jk)^2 / 4 h_k^2) */
typedef struct pp_pairs {
  pp_matrix y;
  const double *bandwidths;  /* h, one for each coordinate */
  const double *log_weights; /* g, one for each row; NULL is all zero */
  bool is_single_precision;  /* whether single-precision weights suffice */
  double max_sd;             /* maximum standard deviation of a coordinate; 0 for whitened rows */
} pp_pairs;

double pp_get_min_bandwidth(const pp_pairs *pairs);

/* Returns `d` bandwidths equal to `h`. Check `pool` for allocation failure before use. */
double *pp_create_equal_bandwidths(pp_pool *pool, size_t d, double h);

/* With r_i = sum_j w_ij: total_weight = sum r_i, first_moments = sum r_i y_i, second_moments A =
 * sum r_i y_i y_i', and cross_moments B = sum w_ij y_i y_j'. */
typedef struct pp_pair_sums {
  double total_weight;
  double *first_moments;
  pp_matrix second_moments, cross_moments;
} pp_pair_sums;

/* Returns zeroed sums. Check `pool` for allocation failure before use. */
pp_pair_sums pp_create_pair_sums(pp_pool *pool, size_t d);

/* Adds the terms i != j, in both orders. Pairs whose weight is negligible relative to `sums` are
 * skipped, so adding the terms i = j first saves time. */
pp_status pp_add_pairs(pp_task *task, const pp_pairs *pairs, pp_pair_sums *sums);

/* Adds the terms i = j with w_ii = weights[i]. NULL weights are all 1. */
pp_status pp_add_self_pairs(pp_task *task, pp_matrix y, const double *weights, pp_pair_sums *sums);

/* The total weight of pp_pair_sums, and the traces of A and B. */
typedef struct pp_pair_traces {
  double total_weight, second_moment, cross_moment;
} pp_pair_traces;

/* Sums the terms i != j at the bandwidth `h`, with about half the arithmetic of pp_add_pairs. */
pp_status pp_compute_pair_traces(pp_task *task, pp_matrix y, double h, bool is_single_precision,
                                 pp_pair_traces *traces);

#endif
