/* Bowman and Foster's test of normality (Hui 2008, section 6.4): the integrated squared difference
 * between the kernel density estimate and a normal density, on the scale of Henze and Zirkler
 * (1990). */
#ifndef PP_INFERENCE_BOWMAN_FOSTER_INTERNAL_H
#define PP_INFERENCE_BOWMAN_FOSTER_INTERNAL_H

#include "core/linalg/matrix.h"

double pp_compute_henze_zirkler_bandwidth(size_t n, size_t d);

/* Sets `excess` to the statistic of the whitened rows `y` minus 1, the contribution of the pairs i
 * = j. With many columns, including that 1 would cancel every significant digit of the remainder.
 */
pp_status pp_compute_bowman_foster_excess(pp_task *task, pp_matrix y, double h,
                                          bool uses_single_precision, double *excess);

/* Returns the lognormal p-value for the mean `excess` of `block_count` independent blocks of rows.
 */
double pp_compute_bowman_foster_p_value(double excess, size_t dimension, double h,
                                        size_t block_count);

#endif
