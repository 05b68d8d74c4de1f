/* Bandwidth selection. The leading eigenvalue grows without bound as h decreases, so the U
 * estimator's eigenvalue is compared with those of simulated normal tables on a geometric grid. */
#ifndef PP_PROJECTION_BANDWIDTH_H
#define PP_PROJECTION_BANDWIDTH_H

#include "core/projection/index.h"
#include "core/simulation/sample.h"

constexpr size_t PP_MAX_BANDWIDTHS = 12;

/* The bandwidths in descending order, with the mean and standard deviation of the eigenvalue under
 * normality. */
typedef struct pp_bandwidth_grid {
  size_t count;
  double bandwidths[PP_MAX_BANDWIDTHS], null_means[PP_MAX_BANDWIDTHS], null_sds[PP_MAX_BANDWIDTHS];
} pp_bandwidth_grid;

/* The eigenvalue and z-score are NaN at a bandwidth where the rows have too few neighbors. */
typedef struct pp_bandwidth_scan {
  double eigenvalues[PP_MAX_BANDWIDTHS], z_scores[PP_MAX_BANDWIDTHS];
  size_t best_index;
} pp_bandwidth_scan;

/* Projects a selected `sample` (pp_project_sample) for the smallest bandwidth and simulates the
 * null moments. `grid` depends only on the sample size and on which rows are duplicates. */
pp_status pp_calibrate_grid(pp_task *task, pp_pool *pool, pp_matrix projection, uint64_t seed,
                            pp_simulation_sample *sample, pp_bandwidth_grid *grid);

/* Evaluates the eigenvalue of the zero-based `direction` of the whitened rows `y` at each
 * bandwidth. */
pp_status pp_scan_grid(pp_task *task, const pp_bandwidth_grid *grid, pp_matrix y, size_t direction,
                       pp_bandwidth_scan *scan);

/* Calibrates and scans a grid for the leading direction of `prepared`. The eigenvalues are those of
 * the original rows, as in a fit, even if the z-scores use dequantized rows. */
pp_status pp_scan_bandwidths(pp_task *task, const pp_prepared_data *prepared,
                             const pp_options *options, pp_bandwidth_grid *grid,
                             pp_bandwidth_scan *scan);

#endif
