/* The permutation test of equal dependence. Every replicate is ranked within its groups again, so
 * the marginal distributions are as equal in the replicates as in the data. */
#include "core/inference/two_sample_internal.h"
#include "core/projection/quadratic_distance.h"
#include "core/stats/sampling.h"

constexpr size_t MAX_KERNEL_ROWS = 1000;
constexpr double CORRELATION_SHRINKAGE = 0.9; /* bounds Fisher's transformation */

/* The default replicates cannot resolve a smaller level. */
constexpr double MIN_DEFAULT_ALPHA = 0.002;
constexpr double MAX_REPLICATES = 20'000;

enum { CORRELATION_STATISTIC, DISTANCE_STATISTIC, STATISTIC_COUNT };

/* `statistic` is the largest between-group sum of squares of a transformed rank correlation. */
static pp_status compare_correlations(const pp_rank_sample *sample, const pp_rank_scores *scores,
                                      double *statistic, pp_pair_index *pair) {
  size_t d = sample->column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix transformed = pp_create_matrix(&scratch, sample->group_count, d * d);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t g = 0; g < sample->group_count; g++)
    if (sample->group_sizes[g])
      pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_LOWER_ONLY, pp_get_group_scores(scores, g),
                             (pp_matrix){d, d, pp_get_row(transformed, g)});
  *statistic = -1;
  for (size_t j = 0; j < d; j++)
    for (size_t k = 0; k < j; k++) {
      double mean = 0, sum_of_squares = 0, max_term = -1;
      size_t leading_group = 0;
      for (size_t g = 0; g < sample->group_count; g++) {
        double size = (double)sample->group_sizes[g], *z = pp_get_row(transformed, g) + j * d + k;
        *z = atanh(CORRELATION_SHRINKAGE * *z / fmax(size, 1));
        mean += *z * size / (double)sample->row_count;
      }
      for (size_t g = 0; g < sample->group_count; g++) {
        double deviation = pp_get_row(transformed, g)[j * d + k] - mean,
               term = (double)sample->group_sizes[g] * deviation * deviation;
        sum_of_squares += term;
        if (sample->group_sizes[g] && term > max_term) {
          max_term = term;
          leading_group = g;
        }
      }
      if (sum_of_squares > *statistic) {
        *statistic = sum_of_squares;
        *pair = (pp_pair_index){{k, j}, leading_group};
      }
    }
  return PP_OK;
}

/* Adds the quadratic distance between each group's kernel density and the pooled one, weighted by
 * the group's size, to `trace` and, unless it is empty, to the matrix `distance`. The terms i = j
 * are omitted. */
static pp_status add_quadratic_distance(pp_task *task, const pp_rank_sample *sample,
                                        const uint32_t *group_ids, double *trace,
                                        pp_matrix distance) {
  PP_SCOPED_POOL(scratch);
  pp_rank_scores scores;
  PP_TRY(pp_compute_rank_scores(&scratch, sample, group_ids, MAX_KERNEL_ROWS / sample->group_count,
                                &scores));

  /* A pair at the root mean square distance has weight exp(-4), in any dimension. */
  double h = sqrt((double)sample->column_count / 8);
  for (size_t g = 0; g <= sample->group_count; g++) {
    bool is_pooled = g == sample->group_count;
    pp_matrix y = is_pooled ? scores.scores : pp_get_group_scores(&scores, g);
    if (y.row_count == 0)
      continue;
    double factor = (is_pooled ? -1 : 1) / (double)y.row_count;
    pp_pair_traces traces;
    PP_TRY(pp_compute_pair_traces(task, y, h, true, &traces));
    *trace += factor * pp_compute_pair_distance_trace(traces, y.column_count, h);
    if (!distance.data)
      continue;
    pp_pair_sums sums;
    PP_TRY(pp_sum_distinct_pairs(task, &scratch, y, h, true, &sums));
    pp_add_pair_distance(&sums, h, factor, distance);
  }
  return PP_OK;
}

/* Also sets the scores and pair of `result`, and its distance if that is allocated. Its sample is
 * an input. */
static pp_status compute_statistics(pp_task *task, pp_pool *pool, const uint32_t *group_ids,
                                    pp_joint_result *result, double *statistics) {
  const pp_rank_sample *sample = &result->sample;
  PP_TRY(pp_compute_rank_scores(pool, sample, group_ids, SIZE_MAX, &result->scores));
  PP_TRY(compare_correlations(sample, &result->scores, &statistics[CORRELATION_STATISTIC],
                              &result->pair));
  statistics[DISTANCE_STATISTIC] = 0;
  return add_quadratic_distance(task, sample, group_ids, &statistics[DISTANCE_STATISTIC],
                                result->distance);
}

static pp_status draw_permutation(pp_task *task, const void *context, pp_random *random,
                                  double *statistics) {
  pp_joint_result replicate = {.sample = *(const pp_rank_sample *)context};
  size_t n = replicate.sample.row_count;
  PP_SCOPED_POOL(scratch);
  uint32_t *group_ids = pp_clone_memory(&scratch, replicate.sample.group_ids, n, sizeof *group_ids);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_shuffle_array(task, *random, group_ids, n, sizeof *group_ids));
  return compute_statistics(task, &scratch, group_ids, &replicate, statistics);
}

/* Returns the difference in the fraction of rows that lie on the same side of both medians of the
 * pair, as implied by its correlations (Sheppard's formula). */
static double compute_concordance_difference(const pp_joint_result *result) {
  const pp_pair_index *pair = &result->pair;
  const size_t *offsets = result->scores.group_offsets;
  double sums[2] = {}, counts[2] = {};
  for (size_t i = 0; i < result->sample.row_count; i++) {
    const double *scores = pp_get_row(result->scores.scores, i);
    bool is_in_group = i >= offsets[pair->group] && i < offsets[pair->group + 1];
    sums[is_in_group] += scores[pair->columns[0]] * scores[pair->columns[1]];
    counts[is_in_group]++;
  }
  double angles[2];
  for (size_t side = 0; side < 2; side++)
    angles[side] = asin(fmax(-1, fmin(1, sums[side] / counts[side])));
  return fabs(angles[0] - angles[1]) / acos(-1);
}

pp_status pp_test_dependence(pp_task *task, pp_pool *pool, pp_test_options options,
                             pp_joint_result *result, pp_difference *joint) {
  const pp_rank_sample *sample = &result->sample;
  double observed[STATISTIC_COUNT];
  result->distance = pp_create_matrix(pool, sample->column_count, sample->column_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(compute_statistics(task, pool, sample->group_ids, result, observed));
  pp_simulation simulation = {.stage = PP_STAGE_TESTING,
                              .stream = PP_COMPARISON_TEST_STREAM,
                              .row_count = sample->row_count,
                              .column_count = sample->column_count,
                              .statistic_count = STATISTIC_COUNT,
                              .combined_count = STATISTIC_COUNT,
                              .observed = observed,
                              .can_reject_early = true,
                              .draw_replicate = draw_permutation,
                              .context = sample};
  PP_SCOPED_POOL(scratch);
  pp_monte_carlo_result test;
  PP_TRY(pp_run_monte_carlo_test(task, &scratch, &simulation, options, &test));
  if (!options.replicate_count && options.alpha < MIN_DEFAULT_ALPHA &&
      test.p_value <= 2 * MIN_DEFAULT_ALPHA) {
    options.replicate_count = (size_t)fmin(ceil(STATISTIC_COUNT / options.alpha), MAX_REPLICATES);
    PP_TRY(pp_run_monte_carlo_test(task, &scratch, &simulation, options, &test));
  }
  joint->p_value = test.p_value;

  /* Both statistics may outrank every replicate, so they are compared as z-scores. */
  double z_scores[STATISTIC_COUNT], means[STATISTIC_COUNT];
  for (size_t k = 0; k < STATISTIC_COUNT; k++) {
    double sd;
    pp_compute_mean_and_sd(pp_slice_rows(test.statistics, 1, test.statistics.row_count - 1), k,
                           &means[k], &sd);
    z_scores[k] = (observed[k] - means[k]) / sd;
  }
  result->is_pair_dominant = !(z_scores[DISTANCE_STATISTIC] > z_scores[CORRELATION_STATISTIC]);

  /* The pair is the most extreme of many, so the part that chance explains is subtracted. */
  double chance_ratio = means[CORRELATION_STATISTIC] / observed[CORRELATION_STATISTIC];
  joint->effect = compute_concordance_difference(result) * sqrt(fmax(0, 1 - chance_ratio));
  return PP_OK;
}
