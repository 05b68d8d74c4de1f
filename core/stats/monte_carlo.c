#include "core/stats/monte_carlo.h"

#include "core/base/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t DEFAULT_REPLICATES = 999;
constexpr size_t LARGE_TABLE_SIZE =
    2000; /* effective size from which a test uses the minimum replicate count */
constexpr size_t EXCEEDANCES_TO_STOP = 20; /* Besag and Clifford (1991) */

/* Early rejection requires the data to outrank 31 replicates, and to exceed their mean by this many
 * standard deviations. */
constexpr double EARLY_REJECTION_Z_SCORE = 10;
constexpr double EARLY_REJECTION_ALPHA_FRACTION = 2.0 / 3;

/* Keeps 3 / 0.05 from rounding up to 61, or 0.05 * 60 down to 2. */
constexpr double ROUNDING_TOLERANCE = 1e-9;

/* Returns the replicate count at which the `extreme_count` most extreme tables are a fraction
 * `alpha` of all. */
static double compute_required_replicates(size_t extreme_count, double alpha) {
  return ceil((double)extreme_count / alpha - ROUNDING_TOLERANCE) - 1;
}

/* The cost is quadratic in the row count `n`. The column count `d` adds an eigenanalysis per
 * replicate, and more directions to test. The coefficients are fitted to timings. */
static double compute_effective_size(size_t n, size_t d) {
  return (double)(n + 20 * d) * fmax(1, (double)d / 8);
}

size_t pp_compute_replicate_budget(size_t n, size_t d, size_t min_count, size_t max_count) {
  double multiplier = fmax(1, pow(LARGE_TABLE_SIZE / compute_effective_size(n, d), 2));
  return (size_t)fmin((double)min_count * multiplier, (double)max_count);
}

static size_t plan_replicate_count(pp_test_options options, const pp_simulation *simulation) {
  if (options.replicate_count > 0)
    return options.replicate_count;
  double required_count = compute_required_replicates((size_t)2 * PP_MAX_COMBINED_STATISTICS,
                                                      fmin(options.alpha, 0.05));
  return pp_compute_replicate_budget(simulation->row_count, simulation->column_count,
                                     (size_t)fmin(required_count, DEFAULT_REPLICATES),
                                     DEFAULT_REPLICATES);
}

pp_status pp_check_replicates(pp_task *task, pp_test_options options, size_t combined_count) {
  size_t planned_count = options.replicate_count > 0 ? options.replicate_count : DEFAULT_REPLICATES;
  double min_count = compute_required_replicates(combined_count, options.alpha);
  if ((double)planned_count >= min_count)
    return PP_OK;
  return pp_raise_input_error(task, PP_ERROR_TOO_FEW_REPLICATES, .counts = {planned_count},
                              .value = fmin(min_count, 1e18));
}

typedef struct ranked_value {
  double value;
  size_t replicate_index;
} ranked_value;

static int compare_values_descending(const void *a, const void *b) {
  double first = ((const ranked_value *)a)->value, second = ((const ranked_value *)b)->value;
  return (first < second) - (first > second);
}

static void sort_statistic(pp_matrix statistics, size_t statistic_index, ranked_value *sorted) {
  for (size_t replicate_index = 0; replicate_index < statistics.row_count; replicate_index++)
    sorted[replicate_index] =
        (ranked_value){pp_get_row(statistics, replicate_index)[statistic_index], replicate_index};
  qsort(sorted, statistics.row_count, sizeof *sorted, compare_values_descending);
}

/* The ranks of one replicate, in ascending order. A rank counts the tables that are at least as
 * extreme. */
typedef struct rank_vector {
  uint32_t ranks[PP_MAX_COMBINED_STATISTICS];
} rank_vector;

static void insert_rank(rank_vector *replicate, size_t rank_count, uint32_t rank) {
  for (; rank_count > 0 && replicate->ranks[rank_count - 1] > rank; rank_count--)
    replicate->ranks[rank_count] = replicate->ranks[rank_count - 1];
  replicate->ranks[rank_count] = rank;
}

/* Compares ranks lexicographically. Best ranks often tie, and breaking ties by the other ranks
 * keeps the test from being conservative while treating data and replicates symmetrically. */
static bool is_at_least_as_extreme(const rank_vector *replicate, const rank_vector *observed,
                                   size_t combined_count) {
  for (size_t i = 0; i < combined_count; i++)
    if (replicate->ranks[i] != observed->ranks[i])
      return replicate->ranks[i] < observed->ranks[i];
  return true;
}

typedef struct monte_carlo_state {
  const pp_simulation *simulation;
  uint64_t seed;
  pp_monte_carlo_result result;
  double alpha;
  size_t next_stopping_check; /* replicate count of the next stopping check; 0 disables it */
  bool can_reject_early;
  ranked_value *sorted;
  rank_vector *rank_vectors;
} monte_carlo_state;

static void rank_replicates(monte_carlo_state *test, size_t statistic_index) {
  size_t table_count = test->result.statistics.row_count;
  sort_statistic(test->result.statistics, statistic_index, test->sorted);
  for (size_t sorted_index = table_count, rank = table_count; sorted_index-- > 0;) {
    if (test->sorted[sorted_index].value != test->sorted[rank - 1].value)
      rank = sorted_index + 1;
    rank_vector *replicate = &test->rank_vectors[test->sorted[sorted_index].replicate_index];
    if (test->sorted[sorted_index].replicate_index == 0 &&
        (statistic_index == 0 || rank < replicate->ranks[0]))
      test->result.most_extreme_index = statistic_index;
    insert_rank(replicate, statistic_index, (uint32_t)rank);
  }
}

/* Sets the p-value from the ranks, and returns the replicates at least as extreme as the data. */
static size_t count_exceedances(monte_carlo_state *test) {
  size_t table_count = test->result.statistics.row_count, count = 0;
  for (size_t replicate_index = 1; replicate_index < table_count; replicate_index++)
    count += is_at_least_as_extreme(&test->rank_vectors[replicate_index], &test->rank_vectors[0],
                                    test->simulation->combined_count);
  test->result.p_value = (double)(count + 1) / (double)table_count;
  return count;
}

static pp_status draw_replicate(pp_task *task, void *context, size_t job, void *slot) {
  const monte_carlo_state *test = context;
  const pp_simulation *simulation = test->simulation;
  pp_random random = pp_make_random_stream(test->seed, simulation->stream,
                                           (uint64_t)simulation->stream_index << 32 | job);
  return simulation->draw_replicate(task, simulation->context, &random, slot);
}

/* Welford's recurrence. */
void pp_compute_mean_and_sd(pp_matrix statistics, size_t column, double *mean, double *sd) {
  double count = 0, sum_of_squares = 0;
  *mean = 0;
  for (size_t i = 0; i < statistics.row_count; i++) {
    double value = pp_get_row(statistics, i)[column], delta = value - *mean;
    if (isnan(value))
      continue;
    *mean += delta / ++count;
    sum_of_squares += delta * (value - *mean);
  }
  *sd = sum_of_squares > 0 ? sqrt(sum_of_squares / (count - 1)) : NAN;
}

static bool is_clearly_extreme(const monte_carlo_state *test) {
  pp_matrix statistics = test->result.statistics;
  size_t statistic_index = test->result.most_extreme_index;
  double mean, sd;
  pp_compute_mean_and_sd(pp_slice_rows(statistics, 1, statistics.row_count - 1), statistic_index,
                         &mean, &sd);
  return test->result.p_value <= EARLY_REJECTION_ALPHA_FRACTION * test->alpha &&
         statistics.data[statistic_index] > mean + EARLY_REJECTION_Z_SCORE * sd;
}

/* Stopping to accept cannot increase the size of the test, and stopping to reject occurs only where
 * more replicates would also reject. */
static bool commit_replicate(void *context, size_t job, void *slot) {
  monte_carlo_state *test = context;
  pp_matrix *statistics = &test->result.statistics;
  memcpy(pp_get_row(*statistics, statistics->row_count++), slot,
         statistics->column_count * sizeof(double));
  if (job + 1 != test->next_stopping_check)
    return true;
  test->next_stopping_check += test->next_stopping_check / 4;
  for (size_t statistic_index = 0; statistic_index < test->simulation->combined_count;
       statistic_index++)
    rank_replicates(test, statistic_index);
  if (count_exceedances(test) >= EXCEEDANCES_TO_STOP && test->result.p_value > 2 * test->alpha)
    return false;
  return !(test->can_reject_early && is_clearly_extreme(test));
}

static pp_status draw_replicates(pp_task *task, pp_pool *pool, monte_carlo_state *test,
                                 size_t replicate_count) {
  const pp_simulation *simulation = test->simulation;
  pp_matrix *statistics = &test->result.statistics;
  *statistics = pp_create_matrix(pool, replicate_count + 1, simulation->statistic_count);
  PP_TRY(pp_check_allocations(pool));
  statistics->row_count = 0;
  if (simulation->observed)
    memcpy(pp_get_row(*statistics, statistics->row_count++), simulation->observed,
           simulation->statistic_count * sizeof(double));
  double n = (double)simulation->row_count, d = (double)simulation->column_count;
  double cost = (n + 100) * (n + 100) * (d + 5) * (double)replicate_count;
  return pp_run_jobs(task, &(pp_jobs){simulation->stage, replicate_count, cost,
                                      simulation->statistic_count * sizeof(double), test,
                                      draw_replicate, commit_replicate});
}

pp_status pp_simulate_replicates(pp_task *task, pp_pool *pool, const pp_simulation *simulation,
                                 uint64_t seed, size_t replicate_count, pp_matrix *statistics) {
  monte_carlo_state test = {.simulation = simulation, .seed = seed};
  PP_TRY(draw_replicates(task, pool, &test, replicate_count));
  *statistics = test.result.statistics;
  return PP_OK;
}

pp_status pp_run_monte_carlo_test(pp_task *task, pp_pool *pool, const pp_simulation *simulation,
                                  pp_test_options options, pp_monte_carlo_result *result) {
  size_t replicate_count = plan_replicate_count(options, simulation);
  PP_SCOPED_POOL(scratch);
  monte_carlo_state test = {.simulation = simulation,
                            .seed = options.seed,
                            .alpha = options.alpha,
                            .sorted = PP_ALLOCATE(&scratch, ranked_value, replicate_count + 1),
                            .rank_vectors =
                                PP_ALLOCATE(&scratch, rank_vector, replicate_count + 1)};
  PP_TRY(pp_check_allocations(&scratch));
  /* A tenth of the replicates suffices for approximate critical values. */
  if (options.replicate_count == 0)
    test.next_stopping_check = pp_max(replicate_count / 10, EXCEEDANCES_TO_STOP);
  test.can_reject_early =
      simulation->can_reject_early &&
      compute_effective_size(simulation->row_count, simulation->column_count) >= LARGE_TABLE_SIZE;
  PP_TRY(draw_replicates(task, pool, &test, replicate_count));
  for (size_t statistic_index = 0; statistic_index < simulation->combined_count;
       statistic_index++) {
    PP_TRY(pp_check_interrupt(task));
    rank_replicates(&test, statistic_index);
  }
  count_exceedances(&test);
  *result = test.result;
  return PP_OK;
}

pp_status pp_test_single_statistic(pp_matrix statistics, size_t statistic_index, double alpha,
                                   double *p_value, double *critical_value) {
  size_t table_count = statistics.row_count, rank = 1;
  PP_SCOPED_POOL(scratch);
  ranked_value *sorted = PP_ALLOCATE(&scratch, ranked_value, table_count);
  PP_TRY(pp_check_allocations(&scratch));
  sort_statistic(pp_slice_rows(statistics, 1, table_count - 1), statistic_index, sorted);
  while (rank < table_count && sorted[rank - 1].value >= statistics.data[statistic_index])
    rank++;
  *p_value = (double)rank / (double)table_count;
  size_t rejected_count =
      pp_min((size_t)(alpha * (double)table_count + ROUNDING_TOLERANCE), table_count - 1);
  *critical_value = rejected_count > 0 ? sorted[rejected_count - 1].value : NAN;
  return PP_OK;
}
