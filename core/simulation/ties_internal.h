/* Classification of equal rows. A test must distinguish three causes:
 *
 * - quantization, which produces ties by chance: each row is an observation;
 * - a point mass, such as rows of zeros: each row is an observation, and the mass is structure;
 * - duplicate records: all duplicates are one observation. */
#ifndef PP_SIMULATION_TIES_INTERNAL_H
#define PP_SIMULATION_TIES_INTERNAL_H

#include "core/simulation/resolution.h"

/* The groups of equal rows among prepared rows. */
typedef struct pp_tie_groups {
  const pp_prepared_data *prepared;
  const pp_resolution *resolutions;
  pp_selection rows;    /* index of one prepared row per group */
  const double *counts; /* integer row count of each group */
} pp_tie_groups;

/* Sets `observations` to the number of observations in each group, from 1 to its row count. */
pp_status pp_count_observations(pp_task *task, const pp_tie_groups *ties, double *observations);

#endif
