/* Dequantization: redraws each rounded value within its interval from a conditional normal
 * distribution.
 *
 * Rows that were normal before rounding are normal again afterwards, so a test needs no rounded
 * replicates and keeps its null distribution. No value leaves its interval, so structure in the
 * rounded rows is preserved. */
#ifndef PP_SIMULATION_DEQUANTIZATION_INTERNAL_H
#define PP_SIMULATION_DEQUANTIZATION_INTERNAL_H

#include "core/linalg/matrix.h"

#include <stdint.h>

/* Bounds on the offset of a value: lower <= 0 <= upper. Either may be infinite. */
typedef struct pp_offset_bounds {
  float lower, upper;
} pp_offset_bounds;

typedef struct pp_quantized_rows {
  pp_matrix scores;
  pp_matrix displacements; /* change in a row of `scores` per unit of each quantized variable */
  pp_offset_bounds *offset_bounds; /* for each row and quantized variable */
  double max_step;                 /* in standard deviations conditional on the other variables */
} pp_quantized_rows;

/* Modifies `rows->scores` and `rows->offset_bounds`. */
pp_status pp_dequantize_rows(pp_task *task, const pp_quantized_rows *rows, uint64_t seed);

#endif
