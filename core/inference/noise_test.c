#include "core/inference/noise_test.h"

#include "core/inference/noise_statistics_internal.h"
#include "core/stats/covariance.h"
#include "core/stats/monte_carlo.h"

#include <math.h>

/* With this many rows, and this many per matrix entry, the kurtosis statistic of normal columns
 * follows its asymptotic distribution. */
constexpr size_t ASYMPTOTIC_ROW_COUNT = 20000;
constexpr size_t ASYMPTOTIC_ROWS_PER_ENTRY = 20;

/* The tests of these leading directions never stop early on rejection. */
constexpr size_t PLOTTED_DIRECTION_COUNT = 2;

static const char *const STATISTIC_NAMES[] = {[PP_STATISTIC_EIGENVALUE] = "eigenvalue",
                                              [PP_STATISTIC_DISTANCE] = "distance",
                                              [PP_STATISTIC_KURTOSIS] = "kurtosis"};

static const pp_test_result UNTESTED_RESULT = {
    .is_noise = true, .p_value = NAN, .lambda = {NAN, NAN}, .tail_sum = {NAN, NAN}};

struct pp_noise_test {
  const pp_fit *fit;
  pp_prepared_data prepared;
  pp_null_hypothesis hypothesis;
  pp_bandwidth_grid grid;
  size_t combined_count;
  pp_simulation_sample scores;
  pp_matrix all_scores;    /* whitened, for every observation; empty unless `scores` is a sample */
  pp_test_result *results; /* per direction; replicate_count is 0 until it is tested */
};

static pp_status reject_unsupported_index(pp_task *task, const pp_estimator *estimator) {
  if (estimator->test_kind == PP_ROOT_TEST)
    return pp_raise_input_error(task, PP_ERROR_NOISE_TEST_OF_LDA);
  if (estimator->has_variance_eigenvalues)
    return pp_raise_input_error(task, PP_ERROR_NOISE_TEST_OF_PCA);
  return pp_raise_input_error(task, PP_ERROR_NOISE_TEST_UNSUPPORTED,
                              .name = pp_get_estimator_name(estimator));
}

/* Returns the smallest bandwidth that the statistics use, in standard deviations of the scores. */
static double compute_min_bandwidth(const pp_noise_test *test) {
  const pp_options *options = &test->hypothesis.options;
  size_t n = test->scores.row_count, d = test->fit->direction_count;
  double bandwidth = test->hypothesis.bandwidth;
  if (options->estimator->has_fixed_noise_scale)
    bandwidth /= fmax(1, test->fit->score_sd[0]);
  return fmin(bandwidth, pp_compute_default_bandwidth(n, options->refined_direction_count
                                                             ? options->refined_direction_count
                                                             : d));
}

/* Reusing a data-selected bandwidth would bias the test toward rejection. An unrefined fit repeats
 * the selection for each replicate, and a refined fit is tested at its default bandwidth. */
static pp_status score_sample(pp_task *task, pp_pool *pool, pp_noise_test *test) {
  pp_null_hypothesis *hypothesis = &test->hypothesis;
  const pp_options *options = &hypothesis->options;
  pp_matrix projection = test->fit->standardized_coefficients;
  if (options->uses_auto_bandwidth && !options->refined_direction_count) {
    hypothesis->bandwidth = test->fit->bandwidth;
    hypothesis->grid = &test->grid;
    return pp_calibrate_grid(task, pool, projection, options->seed, &test->scores, &test->grid);
  }
  hypothesis->bandwidth =
      pp_resolve_bandwidth(options, test->scores.row_count, projection.column_count);
  return pp_project_sample(task, pool, projection, compute_min_bandwidth(test), options->seed,
                           &test->scores);
}

/* A sample can omit the rare rows that cause heavy tails, so kurtosis is computed from all rows. */
static pp_status score_all_rows(pp_task *task, pp_pool *pool, pp_observations observations,
                                pp_noise_test *test) {
  observations.duplicate_counts = nullptr;
  pp_simulation_sample full_sample = {observations, observations.rows.count};
  PP_TRY(pp_project_sample(task, pool, test->fit->standardized_coefficients,
                           compute_min_bandwidth(test), test->hypothesis.options.seed,
                           &full_sample));
  test->all_scores = full_sample.scores;
  return pp_whiten_triangular(task, full_sample.scores);
}

pp_status pp_create_noise_test(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                               const pp_options *options, const pp_fit *fit,
                               pp_noise_test **created_test) {
  if (options->estimator->test_kind != PP_NOISE_TEST)
    return reject_unsupported_index(task, options->estimator);
  bool is_whitened = !options->estimator->has_fixed_noise_scale;
  pp_noise_test *test = *created_test = PP_ALLOCATE(pool, pp_noise_test, 1);
  pp_test_result *results = PP_ALLOCATE(pool, pp_test_result, fit->direction_count);
  PP_TRY(pp_check_allocations(pool));
  *test = (pp_noise_test){.fit = fit, .hypothesis.options = *options, .results = results};
  test->hypothesis.options.refined_direction_count =
      pp_min(options->refined_direction_count, fit->direction_count);
  test->combined_count = is_whitened ? PP_MAX_COMBINED_STATISTICS : 1;
  PP_TRY(pp_check_replicates(task, pp_get_test_options(options), test->combined_count));

  PP_TRY(pp_apply_preparation(task, pool, dataset, &fit->preparation, &test->prepared));
  if (test->prepared.observation_count != fit->row_count ||
      fit->row_count <= fit->direction_count + 1)
    return pp_raise_input_error(task, PP_ERROR_ROWS_DIFFER_FROM_FIT);
  pp_observations observations;
  PP_TRY(pp_find_observations(task, pool, &test->prepared, options->seed, &observations));
  PP_TRY(pp_select_sample(pool, &observations, options->is_exact, options->seed, &test->scores));
  PP_TRY(score_sample(task, pool, test));
  /* A refined fit, or one in principal axes, rotates the scores, so signal directions cannot be
   * tracked. */
  test->hypothesis.can_be_reordered =
      test->scores.is_dequantized && is_whitened && !options->refined_direction_count;
  if (is_whitened && observations.rows.count > test->scores.row_count)
    return score_all_rows(task, pool, observations, test);
  return PP_OK;
}

static pp_status draw_trailing_kurtosis(pp_task *task, const pp_noise_test *test, pp_random *random,
                                        double *statistic) {
  size_t d = test->all_scores.column_count - test->hypothesis.signal_count;
  size_t n = pp_min(test->all_scores.row_count,
                    pp_max(ASYMPTOTIC_ROW_COUNT, ASYMPTOTIC_ROWS_PER_ENTRY * d * d));
  PP_SCOPED_POOL(scratch);
  pp_matrix y = pp_create_matrix(&scratch, n, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_fill_with_noise(task, &(pp_simulation_sample){}, 0, random, y));
  PP_TRY(pp_whiten_triangular(task, y));
  return pp_compute_trailing_kurtosis(task, y, 0, statistic);
}

/* Computes `statistics` after replacing all but the first `signal_count` score columns with normal
 * noise. */
static pp_status compute_statistics(pp_task *task, const pp_noise_test *test, size_t signal_count,
                                    pp_random *random, double *statistics) {
  PP_SCOPED_POOL(scratch);
  pp_matrix y =
      pp_create_matrix(&scratch, test->scores.scores.row_count, test->scores.scores.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_fill_with_noise(task, &test->scores, signal_count, random, y));
  return pp_compute_noise_statistics(task, &test->hypothesis, y, random, statistics);
}

static pp_status compute_replicate_statistics(pp_task *task, const void *context, pp_random *random,
                                              double *statistics) {
  const pp_noise_test *test = context;
  PP_TRY(compute_statistics(task, test, test->hypothesis.signal_count, random, statistics));
  if (test->all_scores.row_count == 0)
    return PP_OK;
  return draw_trailing_kurtosis(task, test, random, &statistics[PP_STATISTIC_KURTOSIS]);
}

static pp_status compute_observed_statistics(pp_task *task, const pp_noise_test *test,
                                             double *statistics) {
  pp_random random =
      pp_make_random_stream(test->hypothesis.options.seed, PP_OBSERVED_STATISTIC_STREAM, 0);
  PP_TRY(compute_statistics(task, test, test->scores.scores.column_count, &random, statistics));
  if (test->all_scores.row_count == 0)
    return PP_OK;
  return pp_compute_trailing_kurtosis(task, test->all_scores, test->hypothesis.signal_count,
                                      &statistics[PP_STATISTIC_KURTOSIS]);
}

/* Critical values are reported only if they are comparable with the eigenvalues of the fit. */
static pp_status add_single_statistic_tests(const pp_noise_test *test, pp_matrix statistics,
                                            pp_test_result *result) {
  const pp_options *options = &test->hypothesis.options;
  pp_single_statistic_result *lambda = &result->lambda, *sum = &result->tail_sum;
  PP_TRY(pp_test_single_statistic(statistics, PP_STATISTIC_EIGENVALUE, options->alpha,
                                  &lambda->p_value, &lambda->critical_value));
  PP_TRY(pp_test_single_statistic(statistics, PP_STATISTIC_TAIL_SUM, options->alpha, &sum->p_value,
                                  &sum->critical_value));
  if (options->estimator->is_two_sided) {
    double noise_level = options->estimator->noise_eigenvalue,
           eigenvalue = test->fit->eigenvalues[test->hypothesis.signal_count];
    lambda->critical_value =
        noise_level + copysign(lambda->critical_value, eigenvalue - noise_level);
  }
  if (options->uses_auto_bandwidth || !test->scores.observations.is_whole_table ||
      test->scores.is_dequantized)
    lambda->critical_value = sum->critical_value = NAN;
  if (test->hypothesis.grid)
    sum->p_value = NAN;
  return PP_OK;
}

static pp_status test_direction(pp_task *task, pp_noise_test *test, size_t direction) {
  if (test->results[direction].replicate_count > 0)
    return PP_OK;
  const pp_options *options = &test->hypothesis.options;
  test->hypothesis.signal_count = direction;
  double observed[PP_NOISE_STATISTIC_COUNT];
  PP_TRY(compute_observed_statistics(task, test, observed));
  pp_simulation simulation = {.stage = PP_STAGE_TESTING,
                              .stream = PP_NOISE_TEST_STREAM,
                              .stream_index = (uint32_t)direction,
                              .row_count = test->scores.scores.row_count,
                              .column_count = test->scores.scores.column_count,
                              .statistic_count = PP_NOISE_STATISTIC_COUNT,
                              .combined_count = test->combined_count,
                              .observed = observed,
                              .can_reject_early = direction >= PLOTTED_DIRECTION_COUNT,
                              .draw_replicate = compute_replicate_statistics,
                              .context = test};
  PP_SCOPED_POOL(scratch);
  pp_monte_carlo_result outcome;
  PP_TRY(
      pp_run_monte_carlo_test(task, &scratch, &simulation, pp_get_test_options(options), &outcome));
  bool is_rejected = outcome.p_value <= options->alpha;
  pp_test_result result = {.is_noise = !is_rejected,
                           .replicate_count = outcome.statistics.row_count - 1,
                           .p_value = outcome.p_value,
                           .rejecting_statistic =
                               is_rejected ? STATISTIC_NAMES[outcome.most_extreme_index] : nullptr};
  PP_TRY(add_single_statistic_tests(test, outcome.statistics, &result));
  test->results[direction] = result;
  return PP_OK;
}

pp_status pp_get_test_result(pp_task *task, pp_noise_test *test, size_t direction,
                             bool is_statistics_only, pp_test_result *result) {
  bool should_test_all = test->hypothesis.options.replicate_count > 0, has_found_noise = false;
  for (size_t k = 0; k < direction && !has_found_noise && !(should_test_all && is_statistics_only);
       k++) {
    PP_TRY(test_direction(task, test, k));
    has_found_noise = test->results[k].is_noise;
  }
  *result = UNTESTED_RESULT;
  if (has_found_noise && !should_test_all)
    return PP_OK;
  PP_TRY(test_direction(task, test, direction));
  *result = test->results[direction];
  result->is_noise |= has_found_noise;
  return PP_OK;
}
