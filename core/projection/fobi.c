/* Fourth-order blind identification: the matrix of fourth moments, which is I for normal rows. */
#include "core/linalg/decomposition.h"
#include "core/projection/index.h"

#include <math.h>

static pp_status solve_fobi(pp_task *task, pp_pool *, const pp_problem *problem,
                            pp_solution *solution) {
  pp_matrix y = problem->observations;
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  double *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  double *weights = problem->frequencies ? PP_ALLOCATE(&scratch, double, y.row_count) : nullptr;
  pp_matrix moments = pp_create_matrix(&scratch, d, d),
            eigenvectors = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; weights && i < y.row_count; i++)
    weights[i] =
        problem->frequencies[i] * pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), d);
  PP_TRY(weights ? pp_add_outer_products(task, y, weights, moments)
                 : pp_add_fourth_moments(task, y, 0, moments));
  pp_scale_matrix(moments, 1 / ((double)problem->row_count * (double)(d + 2)));
  PP_TRY(pp_compute_eigenpairs(task, moments, eigenvalues, eigenvectors));

  /* Sorts by distance from 1: the farthest remaining eigenvalue is the largest or the smallest. */
  for (size_t k = 0, largest_index = 0, smallest_index = d - 1; k < d; k++) {
    size_t next_index =
        fabs(eigenvalues[largest_index] - 1) >= fabs(eigenvalues[smallest_index] - 1)
            ? largest_index++
            : smallest_index--;
    solution->eigenvalues[k] = eigenvalues[next_index];
    for (size_t i = 0; i < d; i++)
      pp_get_row(solution->eigenvectors, i)[k] = pp_get_row(eigenvectors, i)[next_index];
  }
  pp_copy_matrix(solution->eigenvectors, solution->directions);
  return PP_OK;
}

static const pp_index INDEX = {.solve = solve_fobi};

const pp_estimator pp_fobi_estimator = {.test_kind = PP_NOISE_TEST,
                                        .has_sampling_errors = true,
                                        .noise_eigenvalue = 1,
                                        .is_two_sided = true,
                                        .fit = pp_fit_projection,
                                        .index = &INDEX};
