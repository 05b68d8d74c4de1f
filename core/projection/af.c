/* The covariance of x + tau grad log f(x) (Hui 2008, section 8.4). In a mixture whose components
 * have standard deviation `noise_sd`, its rank is the dimension of the span of the component means.
 */
#include "core/projection/index.h"

static double scale_by_noise_sd(const pp_options *options, double sd) {
  return sd / options->noise_sd;
}

static double get_unit_bandwidth(size_t, size_t) {
  return 1;
}

static pp_status solve_af(pp_task *task, pp_pool *pool, const pp_problem *problem,
                          pp_solution *solution) {
  double h2 = problem->bandwidth * problem->bandwidth, tau = 1 + h2;
  double *offsets = PP_ALLOCATE(pool, double, problem->observations.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t k = 0; k < problem->observations.column_count; k++)
    offsets[k] = problem->variances[k] * (1 - 1 / (double)problem->row_count) + h2 - 2 * tau;
  return pp_solve_fisher_information(task, pool, problem, offsets, tau * tau, tau, solution);
}

static const pp_index INDEX = {.coordinates = PP_PRINCIPAL_COORDINATES,
                               .get_column_scale = scale_by_noise_sd,
                               .input = PP_DISTINCT_ROWS,
                               .solve = solve_af};

const pp_estimator pp_af_estimator = {.option_flags = PP_HAS_BANDWIDTH | PP_HAS_NOISE,
                                      .preparation.is_unscaled = true,
                                      .test_kind = PP_NOISE_TEST,
                                      .noise_eigenvalue = 0,
                                      .compute_default_bandwidth = get_unit_bandwidth,
                                      .sums_over_pairs = true,
                                      .fit = pp_fit_projection,
                                      .index = &INDEX,
                                      .has_fixed_noise_scale = true,
                                      .uses_seed = pp_has_sampled_pairs};
