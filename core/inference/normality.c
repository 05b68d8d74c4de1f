/* A large table is split at random into blocks, and only pairs within a block are summed. The block
 * statistics are independent and identically distributed, so their sum has the same distribution
 * family with the degrees of freedom added. */
#include "core/inference/normality.h"

#include "core/inference/bowman_foster_internal.h"
#include "core/inference/distance_error_internal.h"
#include "core/inference/trace_kernel_internal.h"
#include "core/projection/quadratic_distance.h"
#include "core/refinement/refine.h"
#include "core/simulation/block_test.h"
#include "core/simulation/sample.h"
#include "core/stats/covariance.h"
#include "core/stats/distributions.h"
#include "core/stats/sampling.h"

#include <math.h>

/* Bound on the rounding error relative to the summed terms, with a safety factor of 100. */
constexpr double ROUNDING_TOLERANCE = 1e-13;

/* Below the default bandwidth, the chi-square approximation needs this total weight of pairs i !=
 * j. */
constexpr double MIN_ASYMPTOTIC_PAIR_WEIGHT = 100;

/* With fewer rows, or fewer than d^2, the asymptotic test rejects too often: 9% at a nominal 5% for
 * 12 rows and 3 columns. */
constexpr size_t MIN_ASYMPTOTIC_ROW_COUNT = 50;

/* A simulation repeats the computation about 100 times, so it uses smaller blocks. Each block is
 * whitened separately, which requires ROWS_PER_COLUMN rows per column. */
constexpr size_t SIMULATION_BLOCK_SIZE = 1000;
constexpr size_t ROWS_PER_COLUMN = 2;

typedef struct block_design {
  size_t row_count, column_count, block_count;
  double requested_bandwidth; /* 0 selects the default */
} block_design;

/* The quadratic-distance test or the Bowman-Foster test. */
typedef struct test_method {
  pp_block_statistic *compute_statistic;
  double (*compute_default_bandwidth)(size_t n, size_t d);
} test_method;

static double get_bandwidth(const block_design *plan, const test_method *test) {
  return plan->requested_bandwidth > 0
             ? plan->requested_bandwidth
             : test->compute_default_bandwidth(plan->row_count / plan->block_count,
                                               plan->column_count);
}

static pp_status add_information_trace(pp_task *task, pp_pool *pool, const pp_pair_sums *sums,
                                       double h, double *trace) {
  size_t d = sums->second_moments.row_count;
  pp_theta theta = pp_create_theta(pool, d);
  pp_solution solution = pp_create_solution(pool, d, d);
  double *bandwidths = pp_create_equal_bandwidths(pool, d, h);
  PP_TRY(pp_check_allocations(pool));
  pp_compute_theta(sums, bandwidths, 1, &theta);
  PP_TRY(pp_solve_theta(task, &theta, &solution));
  for (size_t k = 0; k < d; k++)
    *trace += solution.eigenvalues[k];
  return PP_OK;
}

static pp_status compute_statistic(pp_task *task, pp_matrix y, double h, pp_pair_traces sums,
                                   double *statistic) {
  size_t d = y.column_count;
  double distance;
  PP_TRY(pp_compute_quadratic_distance_trace(task, y, sums, h, &distance));
  double n = (double)y.row_count, log_unit = pp_compute_log_sparsity(d, h),
         pair_sum = n * n * distance;
  for (size_t i = 0; i < y.row_count; i++)
    pair_sum -= pp_compute_trace_kernel_diagonal(
        pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), d), d, h, log_unit);
  *statistic = exp(log_unit) * pair_sum / (n - 1);
  return PP_OK;
}

/* Adds the statistic and the information trace of the block `y` to `result`. */
static pp_status add_block_results(pp_task *task, pp_matrix y, double h,
                                   pp_normality_result *result) {
  PP_SCOPED_POOL(scratch);
  pp_pair_sums sums;
  double statistic;
  PP_TRY(pp_sum_distinct_pairs(task, &scratch, y, h, false, &sums));
  PP_TRY(
      compute_statistic(task, y, h,
                        (pp_pair_traces){sums.total_weight, pp_compute_trace(sums.second_moments),
                                         pp_compute_trace(sums.cross_moments)},
                        &statistic));
  result->statistic += statistic;
  PP_TRY(pp_add_self_pairs(task, y, nullptr, &sums));
  return add_information_trace(task, &scratch, &sums, h, &result->trace);
}

static pp_status compute_quadratic_distance(pp_task *task, pp_matrix y, double h,
                                            bool uses_single_precision, double *statistic) {
  pp_pair_traces sums;
  PP_TRY(pp_compute_pair_traces(task, y, h, uses_single_precision, &sums));
  return compute_statistic(task, y, h, sums, statistic);
}

static const test_method QUADRATIC_DISTANCE = {compute_quadratic_distance,
                                               pp_compute_default_bandwidth};
static const test_method BOWMAN_FOSTER = {pp_compute_bowman_foster_excess,
                                          pp_compute_henze_zirkler_bandwidth};

static bool is_asymptotic_test_valid(const block_design *plan, double h) {
  size_t block_size = plan->row_count / pp_max(plan->block_count, 1);
  double log_pair_weight = log((double)plan->row_count * (double)block_size) -
                           pp_compute_log_sparsity(plan->column_count, h);
  bool is_sparse = h < pp_compute_default_bandwidth(block_size, plan->column_count) &&
                   log_pair_weight < log(MIN_ASYMPTOTIC_PAIR_WEIGHT);
  return block_size >= pp_max(plan->column_count * plan->column_count, MIN_ASYMPTOTIC_ROW_COUNT) &&
         !is_sparse;
}

/* A user-specified bandwidth may be small, and then needs large blocks to have enough neighbors. */
static pp_status simulate_p_value(pp_task *task, block_design plan, const test_method *test,
                                  pp_matrix y, const pp_options *options, double *p_value) {
  bool is_wide = plan.row_count / plan.block_count < plan.column_count * plan.column_count;
  if (!options->is_exact && (plan.requested_bandwidth == 0 || is_wide))
    plan.block_count = pp_max(1, pp_min(pp_divide_round_up(plan.row_count, SIMULATION_BLOCK_SIZE),
                                        plan.row_count / (ROWS_PER_COLUMN * plan.column_count)));
  bool uses_single_precision = !options->is_exact && plan.requested_bandwidth == 0;
  pp_block_partition blocks = {y, plan.block_count, test->compute_statistic,
                               get_bandwidth(&plan, test), uses_single_precision};
  return pp_test_blocks(task, &blocks, pp_get_test_options(options), p_value);
}

/* The statistic is a difference that suffers cancellation: from the terms i = j at small `h`, and
 * from the low-order terms at large `h`. */
static pp_status fit_null_distribution(pp_task *task, const block_design *plan, double h,
                                       pp_normality_result *result) {
  pp_spectral_sums sums = pp_compute_trace_kernel_spectrum(plan->column_count, h);
  double log_threshold = sums.log_sum_of_squares / 2 - log(ROUNDING_TOLERANCE);
  bool is_narrow = !(sums.log_sum < log_threshold);
  double low_order_sum = (double)(plan->row_count * plan->column_count) / (1 + h * h);
  if (is_narrow || !(log(low_order_sum) < log_threshold))
    return pp_raise_input_error(task, is_narrow ? PP_ERROR_STATISTIC_UNDERFLOW
                                                : PP_ERROR_STATISTIC_CANCELLATION);
  result->degrees_of_freedom =
      (double)plan->block_count * exp(2 * sums.log_sum - sums.log_sum_of_squares);
  result->scale = exp(sums.log_sum_of_squares - sums.log_sum);
  return PP_OK;
}

static pp_status test_distance(pp_task *task, const block_design *plan, pp_matrix y,
                               const pp_options *options, pp_normality_outputs request_flags,
                               pp_normality_result *result) {
  double h = get_bandwidth(plan, &QUADRATIC_DISTANCE);
  PP_TRY(fit_null_distribution(task, plan, h, result));
  for (size_t block = 0; block < plan->block_count; block++)
    PP_TRY(add_block_results(task, pp_get_row_block(y, block, plan->block_count), h, result));
  result->distance = result->statistic / (double)plan->row_count;

  double noise_trace = (double)plan->column_count * pp_jf2_estimator.noise_eigenvalue,
         unit = result->scale / (double)plan->row_count;
  result->trace /= (double)plan->block_count;
  result->critical_trace = noise_trace + unit * pp_compute_chi_square_critical_value(
                                                    options->alpha, result->degrees_of_freedom);
  result->p_trace = pp_compute_chi_square_survival((result->trace - noise_trace) / unit,
                                                   result->degrees_of_freedom);
  if (!(request_flags & PP_REQUEST_P_VALUE))
    return PP_OK;
  if (!is_asymptotic_test_valid(plan, h))
    return simulate_p_value(task, *plan, &QUADRATIC_DISTANCE, y, options, &result->p_value);
  result->p_value = pp_compute_chi_square_survival(
      result->statistic / result->scale + result->degrees_of_freedom, result->degrees_of_freedom);
  return PP_OK;
}

/* A sample of the rows estimates the standard error to within a few percent. */
static pp_status estimate_distance_error(pp_task *task, const block_design *plan, pp_matrix y,
                                         bool is_exact, double *error) {
  double variance;
  PP_TRY(pp_compute_kernel_mean_variance(task, pp_get_row_block(y, 0, plan->block_count),
                                         is_exact ? plan->row_count
                                                  : pp_min(plan->row_count, PP_SAMPLE_ROWS),
                                         get_bandwidth(plan, &QUADRATIC_DISTANCE), &variance));
  *error = 2 * sqrt(variance / (double)plan->row_count);
  return PP_OK;
}

static pp_status test_bowman_foster(pp_task *task, const block_design *plan, pp_matrix y,
                                    const pp_options *options, pp_normality_outputs request_flags,
                                    pp_normality_result *result) {
  double h = get_bandwidth(plan, &BOWMAN_FOSTER), excess;
  bool is_asymptotic = is_asymptotic_test_valid(plan, h);
  if (request_flags & PP_REQUEST_P_BOWMAN_FOSTER && !is_asymptotic)
    PP_TRY(simulate_p_value(task, *plan, &BOWMAN_FOSTER, y, options, &result->p_bowman_foster));
  if (!(request_flags & PP_REQUEST_BOWMAN_FOSTER) && !is_asymptotic)
    return PP_OK;
  PP_TRY(pp_compute_block_mean(
      task, &(pp_block_partition){y, plan->block_count, BOWMAN_FOSTER.compute_statistic, h},
      &excess));
  result->bowman_foster = 1 + excess;
  if (is_asymptotic)
    result->p_bowman_foster =
        pp_compute_bowman_foster_p_value(excess, plan->column_count, h, plan->block_count);
  return PP_OK;
}

/* Sets `y` to the whitened observations in random order, independent of which test is requested. */
static pp_status whiten_observations(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                     const pp_options *options, block_design *plan, pp_matrix *y) {
  PP_SCOPED_POOL(scratch);
  pp_prepared_data prepared;
  pp_observations observations;
  PP_TRY(pp_prepare_and_check_dataset(task, &scratch, dataset, &options->preparation, &prepared));
  PP_TRY(pp_find_observations(task, &scratch, &prepared, options->seed, &observations));
  pp_matrix whitener = prepared.preparation.whitener;
  size_t n = observations.rows.count;
  *plan = (block_design){
      n, whitener.column_count, options->is_exact ? 1 : pp_max(1, n / PP_SAMPLE_ROWS),
      options->estimator->option_flags & PP_HAS_AUTO_BANDWIDTH ? options->bandwidth : 0};
  double min_bandwidth =
      fmin(get_bandwidth(plan, &BOWMAN_FOSTER),
           pp_compute_henze_zirkler_bandwidth(n / plan->block_count, plan->column_count));
  bool is_dequantized;
  PP_TRY(pp_project_observations(task, pool, &observations, whitener, y));
  PP_TRY(pp_dequantize_observations(task, &observations, whitener, min_bandwidth, options->seed, *y,
                                    &is_dequantized));
  PP_TRY(pp_whiten_triangular(task, *y));
  if (n <= SIMULATION_BLOCK_SIZE)
    return PP_OK;
  return pp_shuffle_array(task, pp_make_random_stream(options->seed, PP_BLOCK_SHUFFLE_STREAM, 0),
                          y->data, y->row_count, y->column_count * sizeof(double));
}

pp_status pp_test_normality(pp_task *task, const pp_dataset *dataset, const pp_options *options,
                            pp_normality_outputs request_flags, pp_normality_result *result) {
  PP_SCOPED_POOL(scratch);
  block_design plan;
  pp_matrix y;
  PP_TRY(whiten_observations(task, &scratch, dataset, options, &plan, &y));
  *result = (pp_normality_result){.observation_count = plan.row_count,
                                  .p_value = NAN,
                                  .distance_error = NAN,
                                  .bowman_foster = NAN,
                                  .p_bowman_foster = NAN};
  PP_TRY(test_distance(task, &plan, y, options, request_flags, result));
  if (request_flags & PP_REQUEST_DISTANCE_ERROR)
    PP_TRY(estimate_distance_error(task, &plan, y, options->is_exact, &result->distance_error));
  if (request_flags & (PP_REQUEST_BOWMAN_FOSTER | PP_REQUEST_P_BOWMAN_FOSTER))
    PP_TRY(test_bowman_foster(task, &plan, y, options, request_flags, result));
  return PP_OK;
}
