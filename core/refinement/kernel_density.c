/* A kernel density estimate that is shrunk to keep the scores' unit variance. */
#include "core/refinement/density_internal.h"

#include "core/base/parallel.h"
#include "core/kernel/tiles.h"
#include "core/projection/index.h"

#include <math.h>

/* The bandwidth starts at this multiple of the default, and is multiplied by BANDWIDTH_DECAY per
 * resolution step. These and the next three constants were tuned on the recovery study. */
constexpr double INITIAL_BANDWIDTH_FACTOR = 1.2;
constexpr double BANDWIDTH_DECAY = 0.65;
constexpr double MAX_INITIAL_BANDWIDTH = 0.8;

/* Mixture weight and degrees of freedom of a t distribution, which gives rows without neighbors a
 * positive density. */
constexpr double BACKGROUND_WEIGHT = 0.02;
constexpr double BACKGROUND_DF = 4;

/* In log likelihood. Without it, a subspace would too often outrank single directions that explain
 * as much. */
constexpr double PENALTY_PER_DIRECTION = 5;

/* After subtracting one weight from a single-precision sum, a remainder below this fraction of that
 * weight is rounding error. */
constexpr double CANCELLATION_TOLERANCE = 1e-3;

typedef struct kernel_estimate {
  const pp_search_rows *rows;
  pp_matrix scores;
  pp_density_estimate *density;
  double variance, shrinkage;
  double normalization;   /* converts a sum of weights to a density */
  double background_peak; /* the background's density at 0 */
  pp_tiling centers;
} kernel_estimate;

static pp_status build_kernel_centers(pp_task *task, pp_pool *pool, kernel_estimate *fit) {
  size_t m = fit->scores.column_count, row_count = fit->scores.row_count;
  double initial_bandwidth = fmin(
      MAX_INITIAL_BANDWIDTH, INITIAL_BANDWIDTH_FACTOR * pp_compute_optimal_bandwidth(row_count, m));
  double h = initial_bandwidth * pow(BANDWIDTH_DECAY, fit->density->resolution);
  pp_matrix centers = pp_create_matrix(pool, row_count, m);
  double *log_weights = PP_ALLOCATE(pool, double, row_count);
  /* The pair kernel is a convolution of two. */
  double *bandwidths = pp_create_equal_bandwidths(pool, m, h * M_SQRT1_2);
  PP_TRY(pp_check_allocations(pool));
  fit->variance = h * h;
  fit->shrinkage = sqrt(1 - h * h);
  pp_add_scaled_matrix(fit->scores, fit->shrinkage, centers);
  for (size_t i = 0; i < row_count; i++)
    log_weights[i] = log(fit->rows->weights[i]);
  return pp_build_tiling(task, pool, &(pp_pairs){centers, bandwidths, log_weights, true},
                         &fit->centers);
}

/* Sets the gradients of `row`, whose `query` has been summed over all centers, and returns its log
 * density. */
static double evaluate_row(const kernel_estimate *fit, const pp_queries *queries, size_t query,
                           size_t row) {
  size_t m = queries->dimension;
  const double *z = pp_get_row(fit->scores, row);
  double squared_norm = pp_compute_dot_product(z, z, m), shrinkage_complement = 1 - fit->shrinkage,
         weight_scale = exp(fit->centers.log_weight_scale);
  double self_weight = fit->rows->weights[row] * exp(-shrinkage_complement * shrinkage_complement *
                                                     squared_norm / (2 * fit->variance));
  double neighbor_weight = weight_scale * queries->weight_sums[query] - self_weight;
  double factor = neighbor_weight > CANCELLATION_TOLERANCE * self_weight ? fit->normalization : 0;
  double t_denominator = BACKGROUND_DF - 2 + squared_norm, power = (BACKGROUND_DF + (double)m) / 2;
  double background = fit->background_peak * pow(t_denominator / (BACKGROUND_DF - 2), -power);
  double total = factor * neighbor_weight + background;
  for (size_t k = 0; k < m; k++) {
    double centers =
        weight_scale * queries->first_moments[k * PP_TILE_ROWS + query] / fit->centers.scales[k] -
        self_weight * fit->shrinkage * z[k];
    double negative_gradient = factor * (neighbor_weight * z[k] - centers) / fit->variance +
                               background * 2 * power * z[k] / t_denominator;
    pp_get_row(fit->density->gradients, row)[k] = negative_gradient / total - z[k];
  }
  return log(total);
}

static pp_status evaluate_rows(pp_task *, void *context, size_t job, void *slot) {
  static const double zero_log_weights[PP_TILE_ROWS];
  const kernel_estimate *fit = context;
  size_t first_row = job * PP_TILE_ROWS,
         row_count = pp_min(PP_TILE_ROWS, fit->scores.row_count - first_row);
  double *likelihood = slot, tile_sums[PP_TILE_ROWS];
  pp_queries queries =
      pp_make_point_queries(&fit->centers, pp_slice_rows(fit->scores, first_row, row_count),
                            zero_log_weights, likelihood + 1);
  for (size_t tile = 0; tile < fit->centers.tile_count; tile++)
    pp_sum_tile(&queries, &fit->centers.tiles[tile], PP_ALL_PAIRS, tile_sums);
  *likelihood = 0;
  for (size_t i = 0; i < row_count; i++)
    *likelihood +=
        fit->rows->weights[first_row + i] * evaluate_row(fit, &queries, i, first_row + i);
  return PP_OK;
}

static bool add_likelihood(void *context, size_t, void *slot) {
  ((kernel_estimate *)context)->density->negentropy += *(double *)slot;
  return true;
}

pp_status pp_fit_kernel_density(pp_task *task, const pp_search_rows *rows, pp_matrix scores,
                                pp_density_estimate *density) {
  PP_SCOPED_POOL(scratch);
  kernel_estimate fit = {rows, scores, density};
  PP_TRY(build_kernel_centers(task, &scratch, &fit));
  double half = (double)scores.column_count / 2;
  fit.normalization = (1 - BACKGROUND_WEIGHT) * pow(2 * M_PI * fit.variance, -half);
  fit.background_peak = BACKGROUND_WEIGHT * tgamma(BACKGROUND_DF / 2 + half) /
                        tgamma(BACKGROUND_DF / 2) * pow((BACKGROUND_DF - 2) * M_PI, -half);
  density->negentropy =
      half * log(2 * M_PI * M_E) - 2 * half * PENALTY_PER_DIRECTION / (double)scores.row_count;
  return pp_run_jobs(
      task,
      &(pp_jobs){.stage = PP_STAGE_REFINING,
                 .job_count = pp_divide_round_up(scores.row_count, PP_TILE_ROWS),
                 .cost = 4 * (double)scores.row_count * (double)fit.centers.pairs.y.row_count,
                 .slot_size = (1 + pp_get_query_buffer_size(scores.column_count)) * sizeof(double),
                 .context = &fit,
                 .run = evaluate_rows,
                 .commit = add_likelihood});
}
