/* The trace of the kernel K* of the quadratic distance (Hui, chapter 6), for whitened rows in d
 * dimensions and bandwidth h. */
#ifndef PP_INFERENCE_TRACE_KERNEL_INTERNAL_H
#define PP_INFERENCE_TRACE_KERNEL_INTERNAL_H

#include <stddef.h>

/* Logarithms of the sum of the kernel's eigenvalues under the standard normal distribution, and of
 * the sum of their squares. The sums themselves overflow for large d. */
typedef struct pp_spectral_sums {
  double log_sum, log_sum_of_squares;
} pp_spectral_sums;

/* Returns trace K*(y, y) / exp(log_unit), where |y|^2 = squared_norm. */
double pp_compute_trace_kernel_diagonal(double squared_norm, size_t d, double h, double log_unit);

pp_spectral_sums pp_compute_trace_kernel_spectrum(size_t d, double h);

#endif
