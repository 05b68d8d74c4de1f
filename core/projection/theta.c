/* Computes the standardized Fisher information of the squared density from pair sums. */
#include "core/linalg/decomposition.h"
#include "core/projection/index.h"

#include <math.h>

pp_theta pp_create_theta(pp_pool *pool, size_t d) {
  return (pp_theta){.information = pp_create_matrix(pool, d, d),
                    .second_moment = pp_create_matrix(pool, d, d),
                    .first_moment = PP_ALLOCATE(pool, double, d)};
}

void pp_compute_theta(const pp_pair_sums *sums, const double *bandwidths, double pair_count,
                      pp_theta *theta) {
  size_t d = sums->second_moments.row_count;
  theta->log_mass = log(sums->total_weight / pair_count);
  for (size_t i = 0; i < d; i++) {
    double h2 = bandwidths[i] * bandwidths[i];
    for (size_t j = 0; j < d; j++) {
      double a = pp_get_row(sums->second_moments, i)[j] / sums->total_weight,
             b = pp_get_row(sums->cross_moments, i)[j] / sums->total_weight;
      pp_get_row(theta->information, i)[j] = (b - a) / (2 * h2 * bandwidths[j] * bandwidths[j]);
      pp_get_row(theta->second_moment, i)[j] = (a + b) / 2;
    }
    pp_get_row(theta->information, i)[i] += 1 / (2 * h2);
    pp_get_row(theta->second_moment, i)[i] += h2 / 2;
    theta->first_moment[i] = sums->first_moments[i] / sums->total_weight;
    theta->log_mass -= log(4 * M_PI * h2) / 2;
  }
}

pp_status pp_solve_theta(pp_task *task, const pp_theta *theta, pp_solution *solution) {
  size_t d = theta->second_moment.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix covariance = pp_clone_matrix(&scratch, theta->second_moment);
  pp_matrix axes = pp_create_matrix(&scratch, d, d),
            covariance_power = pp_create_matrix(&scratch, d, d);
  pp_matrix standardized = pp_create_matrix(&scratch, d, d);
  double *variances = PP_ALLOCATE(&scratch, double, d);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < d; j++)
      pp_get_row(covariance, i)[j] -= theta->first_moment[i] * theta->first_moment[j];
  PP_TRY(pp_compute_eigenpairs(task, covariance, variances, axes));
  if (!(variances[d - 1] > 0))
    return pp_raise_data_error(task, PP_ERROR_SINGULAR_DENSITY);

  PP_TRY(pp_compute_matrix_power(axes, variances, 0.5, covariance_power));
  PP_TRY(pp_compute_congruence(theta->information, covariance_power, standardized));
  PP_TRY(pp_compute_eigenpairs(task, standardized, solution->eigenvalues, solution->eigenvectors));
  PP_TRY(pp_compute_matrix_power(axes, variances, -0.5, covariance_power));
  pp_multiply_matrices(PP_NO_TRANSPOSE, covariance_power, solution->eigenvectors,
                       solution->directions);
  return PP_OK;
}
