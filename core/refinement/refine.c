#include "core/refinement/refine.h"

#include "core/linalg/decomposition.h"
#include "core/refinement/anisotropic_internal.h"
#include "core/refinement/subspace_selection_internal.h"

#include <math.h>

/* The noise test does not repeat the "auto" bandwidth selection for its replicates. */
static bool has_explicit_bandwidth(const pp_problem *problem) {
  return problem->options->bandwidth > 0 || problem->has_auto_bandwidth;
}

/* Transforms `solution` from the coordinates of `basis` to whitened coordinates. */
static pp_status rotate_to_whitened_coordinates(pp_matrix basis, pp_solution *solution) {
  size_t d = basis.row_count;
  pp_theta *theta = &solution->theta;
  PP_SCOPED_POOL(scratch);
  pp_matrix product = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  const pp_matrix vectors[] = {
      {d, 1, theta->first_moment}, solution->directions, solution->eigenvectors};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(vectors); i++) {
    pp_matrix rotated = {d, vectors[i].column_count, product.data};
    pp_multiply_matrices(PP_NO_TRANSPOSE, basis, vectors[i], rotated);
    pp_copy_matrix(rotated, vectors[i]);
  }
  const pp_matrix matrices[] = {theta->information, theta->second_moment};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(matrices); i++) {
    pp_multiply_matrices(PP_NO_TRANSPOSE, basis, matrices[i], product);
    pp_multiply_matrices(PP_TRANSPOSE_B, product, basis, matrices[i]);
  }
  return PP_OK;
}

/* Computes the standardized Fisher matrix of the unrefined fit, whose eigenvectors are starting
 * points for the search. */
static pp_status compute_unrefined_fisher_matrix(pp_task *task, const pp_problem *problem,
                                                 pp_matrix fisher) {
  pp_problem unrefined_problem = *problem;
  unrefined_problem.index = &pp_jf2_index;
  unrefined_problem.options = &(pp_options){.seed = problem->options->seed};
  unrefined_problem.bandwidth = pp_compute_default_bandwidth(problem->row_count, fisher.row_count);
  unrefined_problem.is_approximate = true;
  PP_SCOPED_POOL(scratch);
  pp_solution solution;
  PP_TRY(pp_solve_problem(task, &scratch, &unrefined_problem, &solution));
  return pp_compute_matrix_power(solution.eigenvectors, solution.eigenvalues, 1, fisher);
}

/* Check `pool` for allocation failure before using the result. */
static pp_search_rows create_search_rows(pp_pool *pool, const pp_problem *problem) {
  double *weights = PP_ALLOCATE(pool, double, problem->observations.row_count);
  for (size_t i = 0; weights && i < problem->observations.row_count; i++)
    weights[i] = (problem->frequencies ? problem->frequencies[i] : 1) / (double)problem->row_count;
  return (pp_search_rows){problem->observations, weights};
}

/* Above PP_MAX_SEARCH_ROWS, there are enough close pairs at any "auto" bandwidth, so no alignment
 * is needed. */
static pp_status solve_unrefined(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                 pp_solution *solution) {
  PP_TRY(pp_solve_problem(task, pool, problem, solution));
  pp_matrix y = problem->observations;
  if (!problem->has_auto_bandwidth || y.row_count > PP_MAX_SEARCH_ROWS ||
      problem->bandwidth > pp_compute_default_bandwidth(y.row_count, y.column_count) / 2.5)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_search_rows rows = create_search_rows(&scratch, problem);
  PP_TRY(pp_check_allocations(&scratch));
  return pp_align_with_hyperplanes(task, &rows, problem->bandwidth, solution);
}

static pp_status search_subspace(pp_task *task, const pp_problem *problem,
                                 bool requires_significance, pp_matrix basis, size_t *fixed_count) {
  PP_SCOPED_POOL(scratch);
  pp_subspace_search search = {create_search_rows(&scratch, problem),
                               pp_create_matrix(&scratch, basis.row_count, basis.row_count),
                               problem->options->refined_direction_count, problem->options->seed,
                               requires_significance};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_unrefined_fisher_matrix(task, problem, search.fisher_matrix));
  return pp_select_subspace(task, &search, basis, fixed_count);
}

/* A few extreme outliers are less normal than any structure, and would dominate every direction.
 * Directions that are significant without them are therefore selected first. */
static pp_status search_without_outliers(pp_task *task, const pp_problem *problem, pp_matrix basis,
                                         size_t *fixed_count) {
  size_t d = basis.row_count;
  PP_SCOPED_POOL(scratch);
  pp_search_rows rows = create_search_rows(&scratch, problem), trimmed;
  pp_matrix whitener = pp_create_matrix(&scratch, d, d),
            inlier_basis = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_trim_rows(task, &scratch, &rows, &trimmed, whitener));
  size_t n = trimmed.whitened.row_count;
  if (n == problem->observations.row_count || n <= d + 1)
    return PP_OK;
  double *counts = problem->frequencies
                       ? pp_clone_memory(&scratch, trimmed.weights, n, sizeof(double))
                       : nullptr;
  PP_TRY(pp_check_allocations(&scratch));
  if (counts)
    pp_scale_matrix((pp_matrix){1, n, counts}, (double)n);
  pp_problem inlier_problem = {.index = problem->index,
                               .options = problem->options,
                               .row_count = n,
                               .observations = trimmed.whitened,
                               .frequencies = counts};
  PP_TRY(search_subspace(task, &inlier_problem, true, inlier_basis, fixed_count));
  if (*fixed_count == 0)
    return PP_OK;
  pp_multiply_matrices(PP_NO_TRANSPOSE, whitener, inlier_basis, basis);
  pp_orthonormalize_columns(basis);
  return pp_complete_basis(task, *fixed_count, basis);
}

static pp_status find_basis(pp_task *task, const pp_problem *problem, pp_matrix basis) {
  size_t requested_count = problem->options->refined_direction_count, fixed_count = 0;
  pp_add_to_diagonal(basis, 1);
  if (requested_count == basis.row_count)
    return PP_OK;
  PP_TRY(search_without_outliers(task, problem, basis, &fixed_count));
  return fixed_count < requested_count ? search_subspace(task, problem, false, basis, &fixed_count)
                                       : PP_OK;
}

pp_status pp_solve_with_refinement(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                   pp_solution *solution) {
  if (!problem->options->refined_direction_count)
    return solve_unrefined(task, pool, problem, solution);
  size_t d = problem->observations.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix basis = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(find_basis(task, problem, basis));
  pp_problem rotated_problem = *problem;
  rotated_problem.narrow_dimension_count = problem->options->refined_direction_count;
  if (!has_explicit_bandwidth(problem))
    rotated_problem.bandwidth =
        pp_compute_default_bandwidth(problem->row_count, rotated_problem.narrow_dimension_count);
  rotated_problem.observations = pp_create_matrix(&scratch, problem->observations.row_count, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_multiply_rows(task, problem->observations, basis, rotated_problem.observations));
  PP_TRY(pp_solve_problem(task, pool, &rotated_problem, solution));
  return rotate_to_whitened_coordinates(basis, solution);
}
