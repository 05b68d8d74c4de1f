#include "core/projection/index.h"

#include <math.h>

constexpr size_t MAX_DOUBLE_PRECISION_ROWS = 5000;

double pp_compute_optimal_bandwidth(size_t n, size_t d) {
  return pow(4 / ((double)(d + 2) * (double)n), 1 / (double)(d + 4));
}

double pp_compute_default_bandwidth(size_t n, size_t d) {
  double variance_ratio = pow(0.5 / ((double)n - 1), 2 / (double)d);
  return fmax(pp_compute_optimal_bandwidth(n, d), sqrt(variance_ratio / (1 - variance_ratio)));
}

double pp_resolve_bandwidth(const pp_options *options, size_t n, size_t d) {
  if (!(options->estimator->option_flags & PP_HAS_BANDWIDTH))
    return NAN;
  return options->bandwidth > 0 ? options->bandwidth
                                : options->estimator->compute_default_bandwidth(n, d);
}

bool pp_can_use_single_precision(const pp_problem *problem) {
  return !problem->options->is_exact &&
         (problem->is_approximate || problem->row_count > MAX_DOUBLE_PRECISION_ROWS);
}

pp_status pp_solve_problem(pp_task *task, pp_pool *pool, const pp_problem *problem,
                           pp_solution *solution) {
  size_t d = problem->observations.column_count;
  *solution = pp_create_solution(pool, d, d);
  PP_TRY(pp_check_allocations(pool));
  solution->bandwidth = problem->bandwidth;
  return problem->index->solve(task, pool, problem, solution);
}

bool pp_has_sampled_pairs(const pp_fit *fit, const pp_options *) {
  return fit->std_errors;
}
