/* Principal component analysis. In principal coordinates the directions are the identity matrix. */
#include "core/projection/index.h"

#include <math.h>

static double get_pca_column_scale(const pp_options *options, double sd) {
  return options->should_scale ? 1 : sd;
}

static pp_status solve_pca(pp_task *, pp_pool *, const pp_problem *problem, pp_solution *solution) {
  for (size_t k = 0; k < solution->direction_count; k++)
    solution->eigenvalues[k] = problem->variances[k];
  pp_add_to_diagonal(solution->directions, 1);
  pp_add_to_diagonal(solution->eigenvectors, 1);
  return PP_OK;
}

static const pp_index INDEX = {.get_column_scale = get_pca_column_scale,
                               .coordinates = PP_PRINCIPAL_COORDINATES,
                               .input = PP_NO_ROWS,
                               .solve = solve_pca};

const pp_estimator pp_pca_estimator = {.option_flags = PP_HAS_SCALE,
                                       .can_fit_wide_data = true,
                                       .has_variance_eigenvalues = true,
                                       .has_sampling_errors = true,
                                       .noise_eigenvalue = NAN,
                                       .fit = pp_fit_projection,
                                       .index = &INDEX};
