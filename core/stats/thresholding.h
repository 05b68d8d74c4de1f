/* Minimum-error thresholding (Kittler and Illingworth 1986): divides sorted values into normal
 * classes with a common variance. */
#ifndef PP_STATS_THRESHOLDING_H
#define PP_STATS_THRESHOLDING_H

#include <stddef.h>

/* Sets gains[0] and gains[1] to the log likelihood ratio per value of two and of three classes to
 * one. The second threshold is chosen given the first. The gains are about 0 for a uniform
 * distribution, and -INFINITY if no division has `min_class_size` values in each class. `sorted`
 * must not be constant, and `min_class_size` must be positive. */
void pp_compute_split_gains(const double *sorted, size_t count, size_t min_class_size,
                            double gains[static 2]);

#endif
