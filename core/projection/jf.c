/* Standardized Fisher information of the kernel density (Hui 2008, chapter 3). */
#include "core/projection/index.h"

#include <math.h>

/* This index is not a mean over pairs, so the bandwidth must match the sample size: at the
 * bandwidth for all n rows, variance would dominate the estimate. For a simple random sample of m
 * rows, `frequency_variances` sums to n^2 / m - n. */
static size_t compute_effective_sample_size(const pp_problem *problem) {
  double n = (double)problem->row_count, total = n;
  for (size_t i = 0; i < problem->observations.row_count; i++)
    total += problem->frequency_variances[i];
  return pp_max(2, (size_t)(n * n / total));
}

static pp_status solve_jf(pp_task *task, pp_pool *pool, const pp_problem *problem,
                          pp_solution *solution) {
  pp_problem adjusted_problem = *problem;
  if (problem->frequency_variances && problem->options->bandwidth == 0)
    solution->bandwidth = adjusted_problem.bandwidth = pp_compute_default_bandwidth(
        compute_effective_sample_size(problem), problem->observations.column_count);
  double variance =
      1 - 1 / (double)problem->row_count + adjusted_problem.bandwidth * adjusted_problem.bandwidth;
  PP_TRY(pp_solve_fisher_information(task, pool, &adjusted_problem, nullptr, variance,
                                     pp_jf_estimator.noise_eigenvalue, solution));
  pp_scale_matrix(solution->directions, 1 / sqrt(variance));
  return PP_OK;
}

static const pp_index INDEX = {.input = PP_DISTINCT_ROWS, .solve = solve_jf};

const pp_estimator pp_jf_estimator = {.option_flags = PP_HAS_BANDWIDTH,
                                      .test_kind = PP_NOISE_TEST,
                                      .noise_eigenvalue = 1,
                                      .compute_default_bandwidth = pp_compute_default_bandwidth,
                                      .sums_over_pairs = true,
                                      .fit = pp_fit_projection,
                                      .index = &INDEX,
                                      .uses_seed = pp_has_sampled_pairs};
