#include "core/projection/bandwidth.h"

#include "core/projection/quadratic_distance.h"
#include "core/stats/covariance.h"
#include "core/stats/monte_carlo.h"

#include <math.h>

/* The grid starts at twice the default, and halves in two steps. */
constexpr size_t DEFAULT_BANDWIDTH_INDEX = 2;
constexpr size_t STEPS_PER_OCTAVE = 2;

/* These counts of normal replicates estimate z to within 11% and 7%. */
constexpr size_t MIN_REPLICATE_COUNT = 40;
constexpr size_t MAX_REPLICATE_COUNT = 100;

/* A z-score that does not occur under normality, even if few neighbors skew its distribution. */
constexpr double SIGNIFICANT_Z_SCORE = 10;

/* Minimum total weight of the pairs i != j: expected under normality, and observed. */
constexpr double MIN_EXPECTED_PAIR_WEIGHT = 10;
constexpr double MIN_PAIR_WEIGHT = 1;

static pp_status compute_u_eigenvalue(pp_task *task, pp_matrix y, double h, size_t direction,
                                      double *eigenvalue) {
  PP_SCOPED_POOL(scratch);
  pp_options options = {.uses_u_estimator = true};
  pp_problem problem = {.index = &pp_jf2_index,
                        .options = &options,
                        .row_count = y.row_count,
                        .observations = y,
                        .bandwidth = h,
                        .is_approximate = true};
  pp_solution solution;
  pp_status status = pp_solve_problem(task, &scratch, &problem, &solution);
  bool has_neighbors = status == PP_OK && solution.pair_sums.total_weight >= MIN_PAIR_WEIGHT;
  *eigenvalue = has_neighbors ? solution.eigenvalues[direction] : NAN;
  return status == PP_DEGENERATE_DATA ? PP_OK : status;
}

static pp_status compute_u_eigenvalues(pp_task *task, const pp_bandwidth_grid *grid, pp_matrix y,
                                       size_t direction, double *eigenvalues) {
  for (size_t i = 0; i < grid->count; i++)
    PP_TRY(compute_u_eigenvalue(task, y, grid->bandwidths[i], direction, &eigenvalues[i]));
  return PP_OK;
}

static pp_bandwidth_grid make_geometric_grid(size_t n, size_t d) {
  pp_bandwidth_grid grid = {};
  double log_pair_count = log((double)n * ((double)n - 1));
  for (; grid.count < PP_MAX_BANDWIDTHS; grid.count++) {
    double h = pp_compute_default_bandwidth(n, d) *
               exp2((DEFAULT_BANDWIDTH_INDEX - (double)grid.count) / STEPS_PER_OCTAVE);
    if (grid.count > DEFAULT_BANDWIDTH_INDEX &&
        log_pair_count - pp_compute_log_sparsity(d, h) < log(MIN_EXPECTED_PAIR_WEIGHT))
      break;
    grid.bandwidths[grid.count] = h;
  }
  return grid;
}

typedef struct calibration_context {
  const pp_simulation_sample *sample;
  const pp_bandwidth_grid *grid;
} calibration_context;

static pp_status simulate_null_eigenvalues(pp_task *task, const void *context, pp_random *random,
                                           double *eigenvalues) {
  const calibration_context *calibration = context;
  PP_SCOPED_POOL(scratch);
  pp_matrix y = pp_create_matrix(&scratch, calibration->sample->scores.row_count,
                                 calibration->sample->scores.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_fill_with_noise(task, calibration->sample, 0, random, y));
  PP_TRY(pp_whiten_triangular(task, y));
  return compute_u_eigenvalues(task, calibration->grid, y, 0, eigenvalues);
}

pp_status pp_calibrate_grid(pp_task *task, pp_pool *pool, pp_matrix projection, uint64_t seed,
                            pp_simulation_sample *sample, pp_bandwidth_grid *grid) {
  *grid = make_geometric_grid(sample->row_count, projection.column_count);
  PP_TRY(
      pp_project_sample(task, pool, projection, grid->bandwidths[grid->count - 1], seed, sample));
  PP_SCOPED_POOL(scratch);
  pp_simulation simulation = {.stage = PP_STAGE_FITTING,
                              .stream = PP_BANDWIDTH_STREAM,
                              .row_count = sample->scores.row_count,
                              .column_count = sample->scores.column_count,
                              .statistic_count = grid->count,
                              .draw_replicate = simulate_null_eigenvalues,
                              .context = &(calibration_context){sample, grid}};
  size_t replicate_count = pp_compute_replicate_budget(
      simulation.row_count, simulation.column_count, MIN_REPLICATE_COUNT, MAX_REPLICATE_COUNT);
  pp_matrix eigenvalues;
  PP_TRY(pp_simulate_replicates(task, &scratch, &simulation, seed, replicate_count, &eigenvalues));
  for (size_t i = 0; i < grid->count; i++)
    pp_compute_mean_and_sd(eigenvalues, i, &grid->null_means[i], &grid->null_sds[i]);
  return PP_OK;
}

/* Returns the index of the largest `z`, unless a significant local maximum follows at a smaller
 * bandwidth: a wide kernel detects only coarse structure, and would mask finer structure. */
static size_t find_best_index(const double *z, size_t count) {
  size_t best_index = DEFAULT_BANDWIDTH_INDEX;
  double local_maximum = -INFINITY, local_minimum = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    if (z[i] > local_maximum || (z[i] > SIGNIFICANT_Z_SCORE && z[i] > 2 * local_minimum)) {
      best_index = i;
      local_maximum = local_minimum = z[i];
    }
    local_minimum = fmin(local_minimum, z[i]);
  }
  return best_index;
}

pp_status pp_scan_grid(pp_task *task, const pp_bandwidth_grid *grid, pp_matrix y, size_t direction,
                       pp_bandwidth_scan *scan) {
  PP_TRY(compute_u_eigenvalues(task, grid, y, direction, scan->eigenvalues));
  for (size_t i = 0; i < grid->count; i++)
    scan->z_scores[i] = (scan->eigenvalues[i] - grid->null_means[i]) / grid->null_sds[i];
  scan->best_index = find_best_index(scan->z_scores, grid->count);
  return PP_OK;
}

/* A bandwidth at which the quantized rows have no neighbors cannot be selected for their fit. */
static pp_status restore_eigenvalues(pp_task *task, pp_matrix whitener,
                                     const pp_bandwidth_grid *grid, pp_simulation_sample sample,
                                     pp_bandwidth_scan *scan) {
  PP_SCOPED_POOL(scratch);
  PP_TRY(pp_project_sample(task, &scratch, whitener, 0, 0, &sample));
  PP_TRY(pp_whiten_triangular(task, sample.scores));
  PP_TRY(compute_u_eigenvalues(task, grid, sample.scores, 0, scan->eigenvalues));
  for (size_t i = 0; i < grid->count; i++)
    if (isnan(scan->eigenvalues[i]))
      scan->z_scores[i] = NAN;
  scan->best_index = find_best_index(scan->z_scores, grid->count);
  return PP_OK;
}

pp_status pp_scan_bandwidths(pp_task *task, const pp_prepared_data *prepared,
                             const pp_options *options, pp_bandwidth_grid *grid,
                             pp_bandwidth_scan *scan) {
  pp_matrix whitener = prepared->preparation.whitener;
  PP_SCOPED_POOL(scratch);
  pp_observations observations;
  pp_simulation_sample sample;
  PP_TRY(pp_find_observations(task, &scratch, prepared, options->seed, &observations));
  PP_TRY(pp_select_sample(&scratch, &observations, options->is_exact, options->seed, &sample));
  PP_TRY(pp_calibrate_grid(task, &scratch, whitener, options->seed, &sample, grid));
  PP_TRY(pp_whiten_triangular(task, sample.scores));
  PP_TRY(pp_scan_grid(task, grid, sample.scores, 0, scan));
  return sample.is_dequantized ? restore_eigenvalues(task, whitener, grid, sample, scan) : PP_OK;
}
