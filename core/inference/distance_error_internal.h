/* The standard error of the quadratic distance from normality (Hui 2008, equation 6.13). */
#ifndef PP_INFERENCE_DISTANCE_ERROR_INTERNAL_H
#define PP_INFERENCE_DISTANCE_ERROR_INTERNAL_H

#include "core/linalg/matrix.h"

/* Computes the variance, over the first `row_count` whitened rows s, of the mean of trace K*(s, t)
 * over the other rows t. The distance is the mean of those means; its variance for n rows is 4 / n
 * times this `variance`. */
pp_status pp_compute_kernel_mean_variance(pp_task *task, pp_matrix y, size_t row_count, double h,
                                          double *variance);

#endif
