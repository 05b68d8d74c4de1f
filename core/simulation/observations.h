/* The independent observations among prepared rows, which are the input of a test. They are
 * unweighted: a row of weight w is w equal rows, and ties_internal.h determines how many
 * observations those are. */
#ifndef PP_SIMULATION_OBSERVATIONS_H
#define PP_SIMULATION_OBSERVATIONS_H

#include "core/simulation/resolution.h"

/* Weights are expanded to repeated rows only up to this row count. */
constexpr size_t PP_MAX_EXPANDED_ROWS = 1000000;

typedef struct pp_observations {
  const pp_prepared_data *prepared;
  const pp_resolution *resolutions;
  pp_selection rows;        /* indices of prepared rows; tied observations repeat an index */
  double *duplicate_counts; /* occurrences of each observation; nullptr means 1 */
  bool is_whole_table;      /* with duplicates, they cover all prepared rows */
} pp_observations;

/* Returns an input error for non-integer weights, and PP_DEGENERATE_DATA if there are too few
 * observations. */
pp_status pp_find_observations(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                               uint64_t seed, pp_observations *observations);

/* Sets `y` to the standardized observations times `projection`. */
pp_status pp_project_observations(pp_task *task, pp_pool *pool, const pp_observations *observations,
                                  pp_matrix projection, pp_matrix *y);

/* Dequantizes `y` (dequantization_internal.h) in the variables whose quantization is detectable at
 * bandwidth `h`, and sets `is_changed` if there are any. */
pp_status pp_dequantize_observations(pp_task *task, const pp_observations *observations,
                                     pp_matrix projection, double h, uint64_t seed, pp_matrix y,
                                     bool *is_changed);

#endif
