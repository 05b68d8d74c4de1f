/* The statistics of the white-noise test, computed identically for the data and for each replicate.
 */
#ifndef PP_INFERENCE_NOISE_STATISTICS_INTERNAL_H
#define PP_INFERENCE_NOISE_STATISTICS_INTERNAL_H

#include "core/projection/bandwidth.h"

enum {
  PP_STATISTIC_EIGENVALUE,
  PP_STATISTIC_DISTANCE,
  PP_STATISTIC_KURTOSIS,
  PP_STATISTIC_TAIL_SUM,
  PP_NOISE_STATISTIC_COUNT
};

typedef struct pp_null_hypothesis {
  pp_options options;
  double bandwidth;
  const pp_bandwidth_grid
      *grid;           /* if set, the bandwidth is selected from this grid for each replicate */
  size_t signal_count; /* number of directions before the hypothesized noise directions */

  /* The scores were dequantized, so refitting them may change the order of the directions. */
  bool can_be_reordered;
} pp_null_hypothesis;

/* Refits the rows `y`, overwriting them, and computes `statistics` for the hypothesized noise
 * directions. */
pp_status pp_compute_noise_statistics(pp_task *task, const pp_null_hypothesis *hypothesis,
                                      pp_matrix y, pp_random *random,
                                      double statistics[PP_NOISE_STATISTIC_COUNT]);

/* Computes the kurtosis statistic of the whitened columns from `first_column` on, multiplied by the
 * row count. For normal columns its distribution converges as the row count grows. */
pp_status pp_compute_trailing_kurtosis(pp_task *task, pp_matrix y, size_t first_column,
                                       double *statistic);

#endif
