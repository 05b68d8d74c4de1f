/* Sums over sampled pairs are unbiased estimates of the sums over all pairs. */
#include "core/kernel/sampler.h"
#include "tests/support/check.h"

constexpr size_t ROW_COUNT = 3000;
constexpr int DRAW_COUNT = 48;
constexpr int STATISTIC_COUNT = 4;

static void summarize_pair_sums(const pp_pair_sums *sums, double statistics[STATISTIC_COUNT]) {
  statistics[0] = sums->total_weight;
  statistics[1] = sums->first_moments[0];
  statistics[2] = pp_compute_trace(sums->second_moments);
  statistics[3] = pp_compute_trace(sums->second_moments) - pp_compute_trace(sums->cross_moments);
}

/* Every hundredth row has the weight `large_weight`, and half of the values in the first column are
 * 0. */
static void check_unbiasedness(size_t d, double h, double large_weight, double rate) {
  PP_SCOPED_POOL(pool);
  pp_task task = {.thread_count = 1};
  pp_random random = pp_make_random_stream(d, PP_ROW_SAMPLE_STREAM, 0);
  pp_matrix y = pp_create_matrix(&pool, ROW_COUNT, d);
  double *counts = PP_ALLOCATE(&pool, double, ROW_COUNT),
         *log_counts = PP_ALLOCATE(&pool, double, ROW_COUNT);
  pp_pairs pairs = {y, pp_create_equal_bandwidths(&pool, d, h), nullptr, true};
  pp_pair_sums exact_sums = pp_create_pair_sums(&pool, d);
  assert_false(pool.has_failed);
  pp_draw_normals(&random, y.data, pp_count_elements(y));
  for (size_t i = 0; i < ROW_COUNT; i++) {
    pp_get_row(y, i)[0] *= (double)(i % 2);
    counts[i] = i % 100 ? 1 : large_weight;
    log_counts[i] = log(counts[i]);
  }
  pp_pair_sampler sampler = {pairs, counts};
  assert_int_equal(pp_initialize_pair_sampler(&task, &pool, &sampler), PP_OK);
  pairs.log_weights = log_counts;
  assert_int_equal(pp_add_pairs(&task, &pairs, &exact_sums), PP_OK);

  double exact[STATISTIC_COUNT], sampled[STATISTIC_COUNT], errors[STATISTIC_COUNT] = {},
                                                           squared_errors[STATISTIC_COUNT] = {};
  summarize_pair_sums(&exact_sums, exact);
  for (int draw = 0; draw < DRAW_COUNT; draw++) {
    pp_pair_sums sums = pp_create_pair_sums(&pool, d);
    assert_false(pool.has_failed);
    assert_int_equal(pp_add_sampled_pairs(&task, &sampler, rate, 0, &random, &sums), PP_OK);
    summarize_pair_sums(&sums, sampled);
    for (size_t i = 0; i < STATISTIC_COUNT; i++) {
      errors[i] += (sampled[i] - exact[i]) / DRAW_COUNT;
      squared_errors[i] += pow(sampled[i] - exact[i], 2) / DRAW_COUNT;
    }
  }
  for (size_t i = 0; i < STATISTIC_COUNT; i++)
    assert_near(errors[i], 0, 4 * sqrt(squared_errors[i] / DRAW_COUNT));
  assert_near(errors[0], 0, 0.02 * exact[0]);
}

TEST(sampled_sums_are_unbiased_with_spatial_splits) {
  check_unbiasedness(2, 0.1, 1, 0.5);
  check_unbiasedness(6, 0.35, 1, 0.7);
}

TEST(sampled_sums_are_unbiased_with_row_bisection) {
  check_unbiasedness(12, 2, 1, 0.5);
}

TEST(sampled_sums_are_unbiased_with_large_weights) {
  check_unbiasedness(6, 0.35, 20, 0.7);
  check_unbiasedness(12, 2, 20, 0.5);
}
