/* The measurement resolution of each prepared variable, and whether it affects a test. */
#ifndef PP_SIMULATION_RESOLUTION_H
#define PP_SIMULATION_RESOLUTION_H

#include "core/preprocessing/prepared_data.h"
#include "core/stats/quantization.h"

typedef struct pp_resolution {
  pp_quantization quantization; /* of the raw values */
  double whitened_norm; /* displacement of a whitened row per standard deviation of the variable */
  double whitened_step; /* displacement per quantization step; 0 for a continuous variable */
  double whitened_bias; /* root sum of squares of the biases where the step size changes */
} pp_resolution;

/* Sets `displacements` to the change in a standardized row times `projection` per unit of each
 * variable. This equals `projection`, unless a column is an exact linear combination of earlier
 * ones. Such a column was not quantized independently: its displacement is 0, and it changes with
 * its components. */
pp_status pp_compute_displacements(pp_task *task, pp_pool *pool, const pp_preparation *preparation,
                                   pp_matrix projection, pp_matrix *displacements);

/* Sets `resolutions` to one entry per variable. `distinct` indexes source rows, and `counts` may be
 * nullptr. */
pp_status pp_estimate_resolutions(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                  pp_selection distinct, const double *counts,
                                  pp_resolution **resolutions);

/* Returns the quantization interval of the raw `value`, in standard deviations relative to its
 * prepared value. */
pp_interval pp_get_standardized_interval(const pp_preparation *preparation,
                                         const pp_resolution *resolutions, size_t variable,
                                         double value);

/* Returns whether quantization would make `n` normal rows measurably non-normal at bandwidth `h`.
 */
bool pp_is_quantization_detectable(const pp_resolution *resolution, size_t n, double h);

#endif
