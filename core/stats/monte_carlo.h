/* Monte Carlo tests. Large values of a statistic are evidence against the null hypothesis. */
#ifndef PP_STATS_MONTE_CARLO_H
#define PP_STATS_MONTE_CARLO_H

#include "core/base/random.h"
#include "core/linalg/matrix.h"

constexpr int PP_MAX_COMBINED_STATISTICS = 3;

typedef struct pp_test_options {
  double alpha;
  size_t replicate_count; /* 0 selects a default, with early stopping */
  uint64_t seed;
} pp_test_options;

typedef struct pp_simulation {
  pp_progress_stage stage;
  pp_stream_id stream;
  uint32_t stream_index;          /* distinguishes simulations with the same `stream` */
  size_t row_count, column_count; /* the size of a replicate */
  size_t statistic_count;         /* statistics per replicate */
  size_t combined_count;          /* number of leading statistics that the test combines */
  const double *observed;         /* the data's statistics; NULL for pp_simulate_replicates */
  bool can_reject_early;          /* on a large table; gives a coarser p-value */

  /* Draws one replicate and computes its `statistics`. Runs in a worker thread. */
  pp_status (*draw_replicate)(pp_task *task, const void *context, pp_random *random,
                              double *statistics);
  const void *context;
} pp_simulation;

typedef struct pp_monte_carlo_result {
  pp_matrix statistics; /* a row for the data, then one for each replicate drawn */
  double p_value;
  size_t most_extreme_index; /* the combined statistic by which the data ranks highest */
} pp_monte_carlo_result;

/* Returns `max_count` for a small table, decreasing smoothly to `min_count` for a large one. */
size_t pp_compute_replicate_budget(size_t n, size_t d, size_t min_count, size_t max_count);

/* Computes `mean` and `sd` of the non-NaN values in `column`. `sd` is NaN if they are constant. */
void pp_compute_mean_and_sd(pp_matrix statistics, size_t column, double *mean, double *sd);

/* Sets `statistics` to one row per replicate, without running a test. */
pp_status pp_simulate_replicates(pp_task *task, pp_pool *pool, const pp_simulation *simulation,
                                 uint64_t seed, size_t replicate_count, pp_matrix *statistics);

/* Returns an input error if `options` has too few replicates for any of `combined_count` statistics
 * to reject. */
pp_status pp_check_replicates(pp_task *task, pp_test_options options, size_t combined_count);

/* Ranks the data and replicates by each statistic, and then by their sorted ranks. Unless the
 * "replicates" option is set, stops early once the data is clearly not extreme or, with
 * `can_reject_early`, clearly extreme. */
pp_status pp_run_monte_carlo_test(pp_task *task, pp_pool *pool, const pp_simulation *simulation,
                                  pp_test_options options, pp_monte_carlo_result *result);

/* Tests the statistic at `statistic_index` only. `critical_value` is NaN if there are too few
 * replicates. */
pp_status pp_test_single_statistic(pp_matrix statistics, size_t statistic_index, double alpha,
                                   double *p_value, double *critical_value);

#endif
