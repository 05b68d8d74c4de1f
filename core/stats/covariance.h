/* Mean, covariance and whitening of the rows of a matrix whose columns have similar scales. */
#ifndef PP_STATS_COVARIANCE_H
#define PP_STATS_COVARIANCE_H

#include "core/linalg/matrix.h"

typedef enum pp_covariance_divisor {
  PP_MAXIMUM_LIKELIHOOD, /* the total weight */
  PP_UNBIASED,           /* the total weight minus 1 */
} pp_covariance_divisor;

/* Returns the sum of `weights`, or `count` if they are nullptr. */
double pp_sum_weights(const double *weights, size_t count);

/* Overwrites `covariance` and, unless it is nullptr, `mean`. nullptr `weights` are all 1.
 * `centered` receives y - mean, and may alias `y`. If centered.data is nullptr, raw moments are
 * used instead, which is accurate only if the mean is small relative to the standard deviations. */
pp_status pp_compute_covariance(pp_task *task, pp_matrix y, const double *weights,
                                pp_covariance_divisor divisor, double *mean, pp_matrix centered,
                                pp_matrix covariance);

/* whitener = covariance^(-1/2), with every eigenvalue raised to at least `min_variance`. Also sets
 * `inverse` unless inverse.data is nullptr. `whitener` may alias `covariance`. */
pp_status pp_compute_symmetric_whitener(pp_task *task, pp_matrix covariance, double min_variance,
                                        pp_matrix whitener, pp_matrix inverse);

/* Whitens `y` by a triangular transform, so no column depends on a later one. A linearly dependent
 * column becomes zero. Faster than pp_fit_whitening, but requires columns of similar scale. */
pp_status pp_whiten_triangular(pp_task *task, pp_matrix y);

#endif
