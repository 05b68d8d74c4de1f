/* Code shared by jf2 and q0, which both depend only on the integrals (pp_theta) of the squared
 * kernel density. */
#ifndef PP_PROJECTION_SQUARED_DENSITY_H
#define PP_PROJECTION_SQUARED_DENSITY_H

#include "core/projection/index.h"

typedef struct pp_squared_index {
  /* Computes the eigendecomposition from `theta` at bandwidth `h`. */
  pp_status (*solve)(pp_task *task, const pp_theta *theta, double h, pp_solution *solution);

  /* With sampling, an eigenvalue below this fraction of the first is accurate only to 1% of that
   * fraction of the first. */
  double min_eigenvalue_fraction;
} pp_squared_index;

/* Sums or samples the pairs, and fills all of `solution`. If problem->narrow_dimension_count is not
 * 0, those coordinates and the rest are solved as separate blocks. */
pp_status pp_solve_squared_density(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                   const pp_squared_index *index, pp_solution *solution);

/* Returns `theta` for `dimension_count` coordinates from `first_dimension`, assuming that the other
 * coordinates are normal. Check `pool` for allocation failure before use. */
pp_theta pp_extract_theta_block(pp_pool *pool, const pp_theta *theta, const double *bandwidths,
                                size_t first_dimension, size_t dimension_count);

#endif
