/* The inner loop of ecf.c: the mean of a sinusoid over the rows, and its gradient. */
#ifndef PP_REFINEMENT_ECF_SIMD_INTERNAL_H
#define PP_REFINEMENT_ECF_SIMD_INTERNAL_H

#include "core/platform/processor.h"

#include <stddef.h>

enum { PP_ECF_LANES = 32, PP_ECF_PADDING = 4 };

/* `row_count` and `column_count` are multiples of PP_ECF_PADDING. */
typedef struct pp_ecf_rows {
  size_t row_count, column_count;
  const float *data, *weights;
} pp_ecf_rows;

/* One value per ascent. */
typedef float pp_lane_values[PP_ECF_LANES];

/* Lane w has the sinusoid sin(2 pi (phases[w] + sum_k frequencies[k][w] y_k)). */
typedef struct pp_sinusoids {
  pp_lane_values phases;
  pp_lane_values means; /* of the sine */
  pp_lane_values *frequencies;
  pp_lane_values *gradients; /* means of y_k times the cosine */
} pp_sinusoids;

/* Sets `sinusoids->means` and `sinusoids->gradients`. */
typedef void pp_sinusoid_kernel(const pp_ecf_rows *rows, pp_sinusoids *sinusoids);

PP_DECLARE_VARIANTS(pp_sinusoid_kernel, pp_sum_sinusoids);

#endif
