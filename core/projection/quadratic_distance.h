/* The quadratic distance between whitened rows and the normal distribution (Hui 2008, chapter 6):
 * the components of their kernel density of Hermite order 3 and above, each weighted by its order.
 */
#ifndef PP_PROJECTION_QUADRATIC_DISTANCE_H
#define PP_PROJECTION_QUADRATIC_DISTANCE_H

#include "core/kernel/pairs.h"

/* Allocates and computes `sums` over the pairs i != j, with bandwidth `h` in every coordinate. */
pp_status pp_sum_distinct_pairs(pp_task *task, pp_pool *pool, pp_matrix y, double h,
                                bool uses_single_precision, pp_pair_sums *sums);

/* Returns the logarithm of the sparsity ((1 + h^2) / h^2)^(d/2), the reciprocal of the mean kernel
 * weight of two normal rows. */
double pp_compute_log_sparsity(size_t d, double h);

/* Adds `factor` times the part of D that is linear in `sums` to `distance`. */
void pp_add_pair_distance(const pp_pair_sums *sums, double h, double factor, pp_matrix distance);

/* Returns the trace of that part. */
double pp_compute_pair_distance_trace(pp_pair_traces sums, size_t d, double h);

/* Computes the matrix D of (6.3) divided by the sparsity, which can overflow a double. `sums` are
 * the pair sums of `y` at bandwidth `h`, including the terms i = j. */
pp_status pp_compute_quadratic_distance_matrix(pp_task *task, pp_matrix y, const pp_pair_sums *sums,
                                               double h, pp_matrix distance);

/* Computes the trace of that matrix. `sums` exclude the terms i = j. */
pp_status pp_compute_quadratic_distance_trace(pp_task *task, pp_matrix y, pp_pair_traces sums,
                                              double h, double *trace);

#endif
