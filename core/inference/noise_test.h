/* The sequential white-noise test (Hui 2008, section 7.2.4). For each direction, the hypothesis is
 * that it and all later ones are normal, and independent of the earlier ones. */
#ifndef PP_INFERENCE_NOISE_TEST_H
#define PP_INFERENCE_NOISE_TEST_H

#include "core/model/fit.h"

/* The result of one of Hui's single-statistic tests. `critical_value` is at level alpha. */
typedef struct pp_single_statistic_result {
  double p_value, critical_value;
} pp_single_statistic_result;

/* A number that was not computed is NaN. */
typedef struct pp_test_result {
  bool is_noise;
  size_t replicate_count; /* 0 if the direction was not tested */
  double p_value;
  const char *rejecting_statistic; /* name of the statistic that rejected, or nullptr */
  pp_single_statistic_result lambda, tail_sum;
} pp_test_result;

/* Tests each direction on first request, and caches the result. */
typedef struct pp_noise_test pp_noise_test;

/* `fit` is the fit of `dataset` with `options`, and both must outlive the test. Returns an input
 * error for an index without a noise test, too few replicates for alpha, or non-integer weights. */
pp_status pp_create_noise_test(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                               const pp_options *options, const pp_fit *fit,
                               pp_noise_test **created_test);

/* Gets the result for the zero-based `direction`. All directions after the first noise direction
 * are noise, and are tested only if the "replicates" option is set. In that case the statistics do
 * not depend on earlier directions, and `is_statistics_only` skips those and leaves `is_noise`
 * unspecified. */
pp_status pp_get_test_result(pp_task *task, pp_noise_test *test, size_t direction,
                             bool is_statistics_only, pp_test_result *result);

/* Converts `eigenvalue` to a test statistic: its distance from the noise level for a two-sided
 * index such as fobi, and otherwise itself. */
double pp_compute_eigenvalue_statistic(const pp_estimator *estimator, double eigenvalue);

#endif
