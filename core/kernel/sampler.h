/* Unbiased estimates of the sums of pp_add_pairs, each from the pairs between two samples. */
#ifndef PP_KERNEL_SAMPLER_H
#define PP_KERNEL_SAMPLER_H

#include "core/base/random.h"
#include "core/kernel/pairs.h"

constexpr int PP_ROW_GROUP_COUNT = 16;

typedef struct pp_pair_sampler {
  pp_pairs pairs;       /* whitened rows, without log weights */
  const double *counts; /* frequency weights; NULL means all 1 */

  /* Non-NULL if the rows are a sample, as in pp_problem. The estimates then include the pairs among
   * the copies of one row. */
  const double *count_variances;

  /* The sampling plan: the row order, then per-row values in that order. */
  bool is_ordered; /* whether `order` is a spatial ordering */
  uint32_t *order;
  float *importance;             /* with a mean of 1 */
  float *variation_coefficients; /* with count_variances: the standard deviation of a count divided
                                    by the count */
} pp_pair_sampler;

pp_status pp_initialize_pair_sampler(pp_task *task, pp_pool *pool, pp_pair_sampler *sampler);

/* Returns the minimum number of pairs that one estimate at `rate` evaluates. */
double pp_count_pairs_per_draw(const pp_pair_sampler *sampler, double rate);

/* Adds one estimate, from samples of about `rate` times the row count. A rate above 1 reduces
 * thinning. With count_variances, the first sample is from `group`, one of PP_ROW_GROUP_COUNT
 * random groups of rows. */
pp_status pp_add_sampled_pairs(pp_task *task, const pp_pair_sampler *sampler, double rate,
                               size_t group, pp_random *random, pp_pair_sums *sums);

#endif
