/* The rectangular form of the kernel. A point x is drawn from the kernel density estimate, and each
 * row y is weighted by its posterior probability of having generated x. */
#ifndef PP_KERNEL_POSTERIOR_H
#define PP_KERNEL_POSTERIOR_H

#include "core/base/random.h"
#include "core/kernel/tiles.h"

typedef struct pp_kernel_density {
  pp_tiling tiling;
  const double *counts; /* frequency weight of each row; NULL means all 1 */
  double total_count, bandwidth;
} pp_kernel_density;

/* `max_sd` is as in pp_pairs. */
pp_status pp_build_kernel_density(pp_task *task, pp_pool *pool, pp_matrix y, const double *counts,
                                  double max_sd, double bandwidth, bool is_single_precision,
                                  pp_kernel_density *density);

/* Sets `covariance` to the mean of Cov(y | x) over `point_count` random points x. */
pp_status pp_estimate_posterior_covariance(pp_task *task, const pp_kernel_density *density,
                                           size_t point_count, pp_random *random,
                                           pp_matrix covariance);

#endif
