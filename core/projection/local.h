/* The total scatter relative to the scatter between nearest neighbors. Neighbor differences are
 * small along a direction that separates groups or follows a curve, and as large as any other
 * differences along a noise direction. This is discriminant analysis with each neighborhood as a
 * class. */
#ifndef PP_PROJECTION_LOCAL_H
#define PP_PROJECTION_LOCAL_H

#include "core/stats/neighbors.h"

/* The ridge added to the neighbor scatter of standardized rows, so that a direction of near-zero
 * variance cannot rank first. Results on real data sets are similar from 0.003 to 0.1. */
#define PP_LOCAL_RIDGE 0.03

/* Returns the number of neighbors per row for `row_count` rows. */
size_t pp_choose_local_neighbor_count(size_t row_count);

/* Computes the descending `eigenvalues` of diag(variances) relative to the neighbor scatter of `y`
 * plus `quantization_covariance` plus `ridge`. Neighbors always agree on a binary column, which
 * `quantization_covariance` corrects. Also sets `neighbors`, found in `search_space`. */
pp_status pp_find_local_directions(pp_task *task, pp_matrix y, const double *variances,
                                   pp_matrix quantization_covariance, double ridge,
                                   pp_matrix search_space, pp_neighbors neighbors,
                                   double *eigenvalues, pp_matrix directions);

/* Solves the generalized eigenproblem of diag(`variances`) relative to `within` + `ridge` I, and
 * overwrites `within`. Each column of `directions` has unit norm in that sum. */
pp_status pp_solve_scatter_ratio(pp_task *task, const double *variances, pp_matrix within,
                                 double ridge, double *eigenvalues, pp_matrix directions);

#endif
