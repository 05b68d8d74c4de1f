/* The inlier subset of a data set: the rows that remain after trimming distant rows. */
#ifndef PP_OUTLIER_INLIER_SUBSET_INTERNAL_H
#define PP_OUTLIER_INLIER_SUBSET_INTERNAL_H

#include "core/linalg/matrix.h"

typedef struct pp_inlier_subset {
  double *weights;     /* each row's weight, or 0 outside the subset */
  double total_weight; /* the sum of `weights` */
  double *mean;
  pp_matrix cholesky_factor; /* of the covariance, whose divisor is `total_weight` */
} pp_inlier_subset;

/* `regularizer` is added to every covariance to keep it positive definite. The order of the rows of
 * `y` must be independent of their values. */
pp_status pp_find_inlier_subset(pp_task *task, pp_pool *pool, pp_matrix y, const double *weights,
                                pp_matrix regularizer, pp_inlier_subset *inliers);

#endif
