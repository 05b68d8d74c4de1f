#include "core/projection/squared_density.h"

#include "core/linalg/matrix.h"
#include "core/projection/pair_sampling_internal.h"

#include <math.h>
#include <string.h>

/* Up to MAX_UNSAMPLED_ROWS, summing all pairs takes at most a few seconds. Above
 * MAX_APPROXIMATE_UNSAMPLED_ROWS, sampling is faster. */
constexpr int MAX_UNSAMPLED_ROWS = 100000;
constexpr int MAX_APPROXIMATE_UNSAMPLED_ROWS = 40000;

/* The information is a difference of terms in 1 / h^2. Below this bandwidth, single-precision
 * weights give it fewer than five significant digits. */
constexpr double MIN_SINGLE_PRECISION_BANDWIDTH = 0.1;

/* Below this total weight, the kernel's smallest weights are a non-negligible part of the sums. */
constexpr double MIN_KERNEL_MASS = 1e-6;

/* The bandwidth of the coordinates after `narrow_dimension_count`. Each normal coordinate then
 * reduces a row's neighbor count by only 5%. */
constexpr double WIDE_BANDWIDTH = 3;

typedef struct solver_context {
  const pp_problem *problem;
  const pp_squared_index *index;
  const double *bandwidths;
} solver_context;

static pp_matrix copy_diagonal_block(pp_pool *pool, pp_matrix matrix, size_t first_dimension,
                                     size_t dimension_count) {
  return pp_clone_columns(pool, pp_slice_rows(matrix, first_dimension, dimension_count),
                          first_dimension, dimension_count);
}

pp_theta pp_extract_theta_block(pp_pool *pool, const pp_theta *theta, const double *bandwidths,
                                size_t first_dimension, size_t dimension_count) {
  pp_theta block = {
      theta->log_mass,
      copy_diagonal_block(pool, theta->information, first_dimension, dimension_count),
      copy_diagonal_block(pool, theta->second_moment, first_dimension, dimension_count),
      theta->first_moment + first_dimension};
  for (size_t k = 0; k < theta->second_moment.row_count; k++)
    if (k < first_dimension || k >= first_dimension + dimension_count)
      block.log_mass += log(4 * M_PI * (1 + bandwidths[k] * bandwidths[k])) / 2;
  return block;
}

static pp_status solve_block(pp_task *task, const solver_context *solver, size_t first_dimension,
                             size_t dimension_count, pp_solution *solution) {
  PP_SCOPED_POOL(scratch);
  pp_theta block = pp_extract_theta_block(&scratch, &solution->theta, solver->bandwidths,
                                          first_dimension, dimension_count);
  pp_solution block_solution = pp_create_solution(&scratch, dimension_count, dimension_count);
  PP_TRY(pp_check_allocations(&scratch));
  block_solution.eigenvalues = solution->eigenvalues + first_dimension;
  PP_TRY(solver->index->solve(task, &block, solver->bandwidths[first_dimension], &block_solution));
  pp_set_columns(block_solution.directions, first_dimension,
                 pp_slice_rows(solution->directions, first_dimension, dimension_count));
  pp_set_columns(block_solution.eigenvectors, first_dimension,
                 pp_slice_rows(solution->eigenvectors, first_dimension, dimension_count));
  return PP_OK;
}

/* The two blocks are solved separately: a joint solution would rotate away from heavy-tailed
 * directions, which squaring the density attenuates. */
static pp_status solve_pair_sums(pp_task *task, const solver_context *solver,
                                 pp_solution *solution) {
  const pp_problem *problem = solver->problem;
  size_t d = problem->observations.column_count, narrow_count = problem->narrow_dimension_count;
  double n = (double)problem->row_count;
  if (!(solution->pair_sums.total_weight >= MIN_KERNEL_MASS))
    return pp_raise_data_error(task, PP_ERROR_NO_PAIRS);
  pp_compute_theta(&solution->pair_sums, solver->bandwidths,
                   n * (n - problem->options->uses_u_estimator), &solution->theta);
  if (narrow_count == 0 || narrow_count == d)
    return solver->index->solve(task, &solution->theta, solver->bandwidths[0], solution);
  PP_TRY(solve_block(task, solver, 0, narrow_count, solution));
  return solve_block(task, solver, narrow_count, d - narrow_count, solution);
}

static pp_status compute_eigenvalues(pp_task *task, const void *context, const pp_pair_sums *sums,
                                     double *eigenvalues) {
  PP_SCOPED_POOL(scratch);
  pp_solution solution =
      pp_create_solution(&scratch, sums->second_moments.row_count, sums->second_moments.row_count);
  solution.theta = pp_create_theta(&scratch, sums->second_moments.row_count);
  PP_TRY(pp_check_allocations(&scratch));
  solution.pair_sums = *sums;
  solution.eigenvalues = eigenvalues;
  return solve_pair_sums(task, context, &solution);
}

/* A row of frequency c forms c^2 self-pairs, of which c have i = j. For a sample only the i = j
 * terms are known exactly, because the full data set is whitened. */
static pp_status add_known_pairs(pp_task *task, const pp_problem *problem, pp_pair_sums *sums) {
  bool has_self_pairs = !problem->options->uses_u_estimator;
  if (problem->frequency_variances) {
    double n = (double)problem->row_count;
    sums->total_weight = has_self_pairs * n;
    pp_add_to_diagonal(sums->second_moments, has_self_pairs * (n - 1));
    pp_add_to_diagonal(sums->cross_moments, has_self_pairs * (n - 1));
    return PP_OK;
  }
  PP_SCOPED_POOL(scratch);
  double *weights = problem->frequencies
                        ? PP_ALLOCATE(&scratch, double, problem->observations.row_count)
                        : nullptr;
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; weights && i < problem->observations.row_count; i++)
    weights[i] = problem->frequencies[i] * (problem->frequencies[i] - !has_self_pairs);
  return weights || has_self_pairs ? pp_add_self_pairs(task, problem->observations, weights, sums)
                                   : PP_OK;
}

static pp_status add_all_pairs(pp_task *task, const pp_problem *problem, pp_pairs pairs,
                               pp_pair_sums *sums) {
  PP_SCOPED_POOL(scratch);
  double *log_frequencies =
      problem->frequencies ? PP_ALLOCATE(&scratch, double, pairs.y.row_count) : nullptr;
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; log_frequencies && i < pairs.y.row_count; i++)
    log_frequencies[i] = log(problem->frequencies[i]);
  pairs.log_weights = log_frequencies;
  pairs.is_single_precision &=
      problem->is_approximate || problem->bandwidth >= MIN_SINGLE_PRECISION_BANDWIDTH;
  return pp_add_pairs(task, &pairs, sums);
}

pp_status pp_solve_squared_density(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                   const pp_squared_index *index, pp_solution *solution) {
  pp_matrix y = problem->observations;
  size_t max_unsampled_rows =
      problem->is_approximate ? MAX_APPROXIMATE_UNSAMPLED_ROWS : MAX_UNSAMPLED_ROWS;
  bool can_sample = problem->frequency_variances ||
                    (problem->row_count > max_unsampled_rows && !problem->options->is_exact);
  solution->pair_sums = pp_create_pair_sums(pool, y.column_count);
  solution->theta = pp_create_theta(pool, y.column_count);
  solution->std_errors = can_sample ? PP_ALLOCATE(pool, double, y.column_count) : nullptr;
  PP_TRY(pp_check_allocations(pool));
  PP_SCOPED_POOL(scratch);
  double *bandwidths = pp_create_equal_bandwidths(&scratch, y.column_count, problem->bandwidth);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = problem->narrow_dimension_count; k > 0 && k < y.column_count; k++)
    bandwidths[k] = fmax(problem->bandwidth, WIDE_BANDWIDTH);
  solver_context solver = {problem, index, bandwidths};
  pp_pairs pairs = {y, bandwidths, nullptr, pp_can_use_single_precision(problem)};
  PP_TRY(add_known_pairs(task, problem, &solution->pair_sums));

  pp_estimate estimate = {};
  if (can_sample && (problem->frequency_variances || y.row_count > max_unsampled_rows))
    PP_TRY(pp_sample_pairs(task, &scratch,
                           &(pp_sampled_index){problem, pairs, index->min_eigenvalue_fraction,
                                               compute_eigenvalues, &solver},
                           &solution->pair_sums, &estimate));
  if (!estimate.is_precise)
    PP_TRY(add_all_pairs(task, problem, pairs, &solution->pair_sums));
  PP_TRY(solve_pair_sums(task, &solver, solution));
  if (estimate.is_precise) {
    memcpy(solution->eigenvalues, estimate.eigenvalues, y.column_count * sizeof(double));
    memcpy(solution->std_errors, estimate.std_errors, y.column_count * sizeof(double));
  }
  return PP_OK;
}
