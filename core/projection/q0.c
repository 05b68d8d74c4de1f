/* The quadratic index with a constant weight, which Hui (2008, section 8.2) leaves as future work.
 *
 * With v = 1 + h^2, the kernel density f of normal rows makes g = grad f + x f / v vanish. The
 * matrix is (v / 2) (4 pi v)^(d/2) times the integral of g g'. */
#include "core/projection/squared_density.h"

#include <math.h>

/* Noise eigenvalues tend to 0, while their errors grow with the largest eigenvalue. Empirically,
 * this fraction requires at most about twice as many draws as jf2. */
constexpr double MIN_EIGENVALUE_FRACTION = 1.0 / 6;

static pp_status solve_theta(pp_task *task, const pp_theta *theta, double h,
                             pp_solution *solution) {
  size_t d = theta->second_moment.row_count;
  double v = 1 + h * h, mass = exp(theta->log_mass + (double)d / 2 * log(4 * M_PI * v));
  PP_SCOPED_POOL(scratch);
  pp_matrix matrix = pp_clone_matrix(&scratch, theta->information);
  PP_TRY(pp_check_allocations(&scratch));
  pp_scale_matrix(matrix, v);
  pp_add_scaled_matrix(theta->second_moment, 1 / v, matrix);
  pp_add_to_diagonal(matrix, -1);
  PP_TRY(pp_solve_symmetric_matrix(task, matrix, solution));
  pp_scale_matrix((pp_matrix){1, d, solution->eigenvalues}, mass / 2);
  if (!isfinite(solution->eigenvalues[0] * (double)d))
    return pp_raise_data_error(task, PP_ERROR_Q0_OVERFLOW, .counts = {d});
  return PP_OK;
}

static pp_status solve_q0(pp_task *task, pp_pool *pool, const pp_problem *problem,
                          pp_solution *solution) {
  return pp_solve_squared_density(
      task, pool, problem, &(pp_squared_index){solve_theta, MIN_EIGENVALUE_FRACTION}, solution);
}

const pp_index pp_q0_index = {.input = PP_DISTINCT_ROWS, .solve = solve_q0};
