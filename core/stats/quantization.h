/* Detects whether a column's values are quantized, and the interval that each value represents. */
#ifndef PP_STATS_QUANTIZATION_H
#define PP_STATS_QUANTIZATION_H

#include "core/linalg/matrix.h"

typedef struct pp_interval {
  double lower, upper;
} pp_interval;

typedef struct pp_quantization_level {
  double value, count;
  pp_interval interval; /* the values that round to `value` */
} pp_quantization_level;

/* A zero-initialized value describes a continuous column. */
typedef struct pp_quantization {
  size_t level_count;
  pp_quantization_level *levels; /* in ascending order */

  /* Adjacent levels have similar counts, as when a smooth distribution is rounded. False for binary
   * variables, category codes and zero-inflated columns. */
  bool is_smooth;
} pp_quantization;

/* `levels` gives values and their counts, in any order and with repeats. It is overwritten. */
pp_status pp_detect_quantization(pp_pool *pool, pp_quantization_level *levels, size_t level_count,
                                 pp_quantization *quantization);

/* Returns the interval of any `value`. `quantization` must have at least one level. */
pp_interval pp_get_quantization_interval(const pp_quantization *quantization, double value);

/* Sets steps[i] to the gap between row i's value and the nearest other one if the value is tied,
 * and otherwise to 0. Unlike pp_detect_quantization, requires no grid. `sorted` has ascending
 * values in column 0, and optionally frequency weights in column 1. Values within `tolerance` are
 * tied. */
void pp_estimate_tie_steps(pp_matrix sorted, double tolerance, double *steps);

#endif
