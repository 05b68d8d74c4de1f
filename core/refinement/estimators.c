/* The estimators jf2 and q0, which support bandwidth selection and refinement. */
#include "core/projection/bandwidth.h"
#include "core/refinement/refine.h"

static pp_status fit_refinable_projection(pp_task *task, pp_pool *pool,
                                          const pp_prepared_data *prepared,
                                          const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_problem problem;
  PP_TRY(pp_build_problem(task, &scratch, prepared, options, &problem));
  if (options->uses_auto_bandwidth) {
    pp_bandwidth_grid grid;
    pp_bandwidth_scan scan;
    PP_TRY(pp_scan_bandwidths(task, prepared, problem.options, &grid, &scan));
    problem.bandwidth = grid.bandwidths[scan.best_index];
    problem.has_auto_bandwidth = true;
  }
  pp_solution solution;
  PP_TRY(pp_solve_with_refinement(task, &scratch, &problem, &solution));
  return pp_build_fit(pool, &problem.source->basis, &solution, fit);
}

static bool uses_seed(const pp_fit *fit, const pp_options *options) {
  return pp_has_sampled_pairs(fit, options) || options->refined_direction_count ||
         options->uses_auto_bandwidth;
}

const pp_estimator pp_jf2_estimator = {.option_flags = PP_HAS_BANDWIDTH | PP_HAS_AUTO_BANDWIDTH |
                                                       PP_HAS_ESTIMATOR | PP_HAS_REFINE,
                                       .compute_default_bandwidth = pp_compute_default_bandwidth,
                                       .sums_over_pairs = true,
                                       .has_sampling_errors = true,
                                       .test_kind = PP_NOISE_TEST,
                                       .noise_eigenvalue = 0.25,
                                       .fit = fit_refinable_projection,
                                       .index = &pp_jf2_index,
                                       .uses_seed = uses_seed};

const pp_estimator pp_q0_estimator = {.option_flags = PP_HAS_BANDWIDTH | PP_HAS_AUTO_BANDWIDTH |
                                                      PP_HAS_ESTIMATOR | PP_HAS_REFINE,
                                      .compute_default_bandwidth = pp_compute_default_bandwidth,
                                      .sums_over_pairs = true,
                                      .has_sampling_errors = true,
                                      .test_kind = PP_NOISE_TEST,
                                      .noise_eigenvalue = 0,
                                      .fit = fit_refinable_projection,
                                      .index = &pp_q0_index,
                                      .uses_seed = uses_seed};
