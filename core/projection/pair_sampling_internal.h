/* Estimates the pair sums from a sample of the pairs, drawn until the eigenvalues are accurate to
 * 1%. */
#ifndef PP_PROJECTION_PAIR_SAMPLING_INTERNAL_H
#define PP_PROJECTION_PAIR_SAMPLING_INTERNAL_H

#include "core/projection/index.h"
#include "core/projection/sequential_estimation_internal.h"

typedef struct pp_sampled_index {
  const pp_problem *problem;
  pp_pairs pairs;
  double min_eigenvalue_fraction; /* as in pp_estimand */
  pp_status (*solve)(pp_task *task, const void *context, const pp_pair_sums *sums,
                     double *eigenvalues);
  const void *context;
} pp_sampled_index;

/* Adds the terms between different rows to `sums`, which holds the exactly known terms. If the rows
 * are a sample, also adds the terms between duplicates of one row. If summing all pairs is cheaper,
 * adds nothing and leaves estimate->is_precise false; that never happens for a sample. */
pp_status pp_sample_pairs(pp_task *task, pp_pool *pool, const pp_sampled_index *index,
                          pp_pair_sums *sums, pp_estimate *estimate);

#endif
