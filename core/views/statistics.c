#include "core/views/statistics_internal.h"

#include "core/stats/distributions.h"
#include "core/stats/monte_carlo.h"
#include "core/views/density_internal.h"

#include <math.h>
#include <string.h>

/* A view's density is compared with the mean of REFERENCE_COUNT copula samples. */
constexpr size_t REFERENCE_COUNT = 8;
constexpr size_t DEFAULT_REPLICATE_COUNT = 20;

/* The replicate count supports no p-value below MIN_P_VALUE. The statistics are logarithms, whose
 * standard deviation is bounded below by MIN_SD. */
constexpr double MIN_P_VALUE = 1e-4;
constexpr double MIN_SD = 0.04;

constexpr double MIN_VARIANCE_INFLATION = 1.5;

/* More points change neither the overlap of two views nor the choice of a color column. */
constexpr size_t MAX_POINTS = 1500;

typedef struct view_test {
  const pp_view_sample *sample;
  const pp_plane_list *planes;
  pp_matrix dithers[PP_MAX_VIEWS]; /* dequantize both the observed and the simulated points */
  pp_matrix expected_grids[PP_MAX_VIEWS];
} view_test;

typedef struct density_workspace {
  pp_smoother smoother;
  pp_plane_density density;
  pp_matrix points, scores;
} density_workspace;

static pp_status create_workspace(pp_pool *pool, const pp_view_sample *sample,
                                  density_workspace *workspace) {
  size_t n = sample->scores.row_count;
  *workspace =
      (density_workspace){pp_create_smoother(pool, n), pp_create_plane_density(pool),
                          pp_create_matrix(pool, 2, n), pp_clone_matrix(pool, sample->scores)};
  return pp_check_allocations(pool);
}

/* Estimates the density of workspace->scores in a plane. */
static void estimate_dithered_density(const view_test *test, size_t plane_index,
                                      density_workspace *workspace) {
  pp_copy_matrix(test->dithers[plane_index], workspace->points);
  pp_multiply_matrices(PP_TRANSPOSE_B | PP_ACCUMULATE, test->planes->items[plane_index].directions,
                       workspace->scores, workspace->points);
  pp_estimate_plane_density(&workspace->smoother, workspace->points, &workspace->density);
}

/* Computes a logarithmic statistic for each plane from workspace->scores, which it overwrites. The
 * outlier plane, which is last, is found again. Any other has the distance of its density from the
 * copula's, capped at that from a normal density: in a direction of near-zero variance, the copula
 * shows only the sampling noise of the marginal quantiles. */
static pp_status compute_test_statistics(pp_task *task, const view_test *test,
                                         density_workspace *workspace, double *statistics) {
  for (size_t p = 0; p < test->planes->count; p++) {
    PP_TRY(pp_check_interrupt(task));
    if (test->planes->items[p].method == PP_METHOD_OUTLIERS) {
      PP_TRY(pp_find_outlier_plane(task, workspace->scores, test->sample->quantization_covariance,
                                   (pp_matrix){}, &statistics[p]));
    } else {
      estimate_dithered_density(test, p, workspace);
      pp_matrix grid = workspace->density.grid;
      statistics[p] = fmin(pp_compute_hellinger_distance(grid, test->expected_grids[p]),
                           pp_compute_hellinger_distance(grid, workspace->smoother.normal_density));
    }
    statistics[p] = log(fmax(statistics[p], 1e-6));
  }
  return PP_OK;
}

static pp_status simulate_replicate(pp_task *task, const void *context, pp_random *random,
                                    double *statistics) {
  const view_test *test = context;
  PP_SCOPED_POOL(scratch);
  density_workspace workspace;
  PP_TRY(create_workspace(&scratch, test->sample, &workspace));
  PP_TRY(pp_draw_null_scores(task, test->sample, random, workspace.scores));
  return compute_test_statistics(task, test, &workspace, statistics);
}

/* Returns the upper tail probability of `observed` under the Student t predictive distribution of
 * the replicates. A rank-based p-value would need hundreds of them. */
static double compute_predictive_p_value(pp_matrix replicates, size_t plane_index,
                                         double observed) {
  double mean = 0, sd = 0, n = (double)replicates.row_count;
  pp_compute_mean_and_sd(replicates, plane_index, &mean, &sd);
  if (!(observed > mean))
    return 1;
  double t = (observed - mean) / (fmax(sd, MIN_SD) * sqrt(1 + 1 / n));
  return pp_compute_f_survival(t * t, 1, n - 1) / 2;
}

/* The replicates are not searched. Instead, the observed log likelihood ratio, which is about 4 n
 * times the squared Hellinger distance, is reduced by the plane's `overfit`. */
static pp_status test_planes(pp_task *task, const view_test *test, const pp_options *options,
                             density_workspace *workspace, pp_view_statistics *statistics) {
  size_t n = workspace->scores.row_count, plane_count = test->planes->count;
  double observed[PP_MAX_VIEWS];
  PP_TRY(compute_test_statistics(task, test, workspace, observed));
  pp_simulation simulation = {.stage = PP_STAGE_TESTING,
                              .stream = PP_VIEW_TEST_STREAM,
                              .row_count = n,
                              .column_count = workspace->scores.column_count,
                              .statistic_count = plane_count,
                              .draw_replicate = simulate_replicate,
                              .context = test};
  PP_SCOPED_POOL(scratch);
  pp_matrix replicates;
  PP_TRY(pp_simulate_replicates(
      task, &scratch, &simulation, options->seed,
      options->replicate_count ? options->replicate_count : DEFAULT_REPLICATE_COUNT, &replicates));
  for (size_t p = 0; p < plane_count; p++) {
    double squared_statistic =
        exp(2 * observed[p]) - test->planes->items[p].overfit / (4 * (double)n);
    double p_value =
        compute_predictive_p_value(replicates, p, log(fmax(squared_statistic, 1e-12)) / 2);

    /* Weighted Bonferroni correction: the first plane gets half of the significance level. */
    double factor = plane_count == 1 ? 1 : p == 0 ? 2 : 2 * (double)(plane_count - 1);
    if (test->planes->items[p].method == PP_METHOD_OUTLIERS)
      factor *= 5; /* the kurtosis has a heavier tail than Student's t */
    statistics[p].p_value = fmin(1, fmax(MIN_P_VALUE, factor * p_value));
  }
  return PP_OK;
}

/* Sets test->dithers and test->expected_grids. */
static pp_status draw_reference(pp_task *task, pp_pool *pool, uint64_t seed, view_test *test) {
  const pp_view_sample *sample = test->sample;
  pp_random random = pp_make_random_stream(seed, PP_VIEW_REFERENCE_STREAM, 0);
  density_workspace workspace;
  for (size_t p = 0; p < test->planes->count; p++) {
    test->dithers[p] = pp_create_matrix(pool, 2, sample->scores.row_count);
    test->expected_grids[p] = pp_create_plane_density(pool).grid;
  }
  PP_TRY(create_workspace(pool, sample, &workspace));
  PP_TRY(pp_draw_dither(task, &sample->copula, &random, sample->axes, workspace.scores));
  for (size_t p = 0; p < test->planes->count; p++)
    pp_multiply_matrices(PP_TRANSPOSE_B, test->planes->items[p].directions, workspace.scores,
                         test->dithers[p]);
  for (size_t r = 0; r < REFERENCE_COUNT; r++) {
    PP_TRY(pp_draw_null_scores(task, sample, &random, workspace.scores));
    for (size_t p = 0; p < test->planes->count; p++) {
      estimate_dithered_density(test, p, &workspace);
      pp_add_scaled_matrix(workspace.density.grid, 1.0 / REFERENCE_COUNT, test->expected_grids[p]);
    }
  }
  return PP_OK;
}

static pp_status compute_plane_statistics(pp_pool *pool, const view_test *test, size_t plane_index,
                                          density_workspace *workspace,
                                          pp_view_statistics *statistics) {
  const pp_smoother *smoother = &workspace->smoother;
  pp_plane_density *density = &workspace->density;
  estimate_dithered_density(test, plane_index, workspace);
  *statistics = (pp_view_statistics){
      .points = pp_create_matrix(pool, pp_min(smoother->row_count, MAX_POINTS), 2),
      .dithered_information = pp_compute_plane_information(smoother, density->grid),
      .unexplained_ratio =
          pp_compute_hellinger_distance(density->grid, test->expected_grids[plane_index]) /
          pp_compute_hellinger_distance(density->grid, smoother->normal_density),
      .outlier_count = density->outlier_count,
      .variance_inflation = density->variance_inflation,
      .bandwidth = smoother->bandwidth};
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_count_modes(smoother, density->grid, &statistics->mode_count));

  pp_multiply_matrices(PP_TRANSPOSE_B, test->planes->items[plane_index].directions,
                       workspace->scores, workspace->points);
  pp_estimate_plane_density(smoother, workspace->points, density);
  statistics->information = pp_compute_plane_information(smoother, density->grid);
  for (size_t i = 0; i < pp_count_elements(statistics->points); i++)
    statistics->points.data[i] = pp_get_row(workspace->points, i % 2)[i / 2];
  pp_compute_axis_information(density->grid, statistics->axis_information);
  memcpy(statistics->whitener, density->whitener, sizeof statistics->whitener);
  return PP_OK;
}

pp_status pp_evaluate_planes(pp_task *task, pp_pool *pool, const pp_view_sample *sample,
                             const pp_options *options, pp_plane_list *planes,
                             pp_view_statistics *statistics) {
  PP_SCOPED_POOL(scratch);
  view_test test = {sample, planes};
  density_workspace workspace;
  PP_TRY(draw_reference(task, &scratch, options->seed, &test));
  PP_TRY(create_workspace(&scratch, sample, &workspace));
  for (size_t p = 0; p < planes->count; p++)
    PP_TRY(compute_plane_statistics(pool, &test, p, &workspace, &statistics[p]));
  const pp_view_statistics *outliers = &statistics[planes->count - 1];
  if (outliers->outlier_count == 0 || outliers->variance_inflation < MIN_VARIANCE_INFLATION)
    planes->count--;
  return test_planes(task, &test, options, &workspace, statistics);
}
