#include "core/refinement/anisotropic_internal.h"

#include "core/linalg/decomposition.h"
#include "core/projection/squared_density.h"

#include <math.h>

/* Multiples of the default bandwidths, along the known directions and their complement. Tuned on
 * the recovery study. */
constexpr double NARROW_BANDWIDTH_FACTOR = 0.8;
constexpr double WIDE_BANDWIDTH_FACTOR = 1.2;

/* Hyperplanes retain most of their information when the tangent bandwidth doubles three times,
 * whereas a curve or a lattice does not. The cosine allows a rotation of 10 degrees, three times
 * the maximum observed on RANDU. */
constexpr int BANDWIDTH_DOUBLING_COUNT = 3;
constexpr double MIN_RETAINED_INFORMATION = 0.7;
constexpr double MIN_NORMAL_COSINE = 0.985;

/* Sums only the pairs i != j, since the pairs i = j would dominate the few close pairs. */
static pp_status sum_pairs(pp_task *task, const pp_search_rows *rows, pp_matrix basis,
                           const double *bandwidths, pp_pair_sums *sums) {
  size_t n = rows->whitened.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix rotated = pp_create_matrix(&scratch, n, basis.column_count);
  double *log_weights = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++)
    log_weights[i] = log(rows->weights[i]);
  PP_TRY(pp_multiply_rows(task, rows->whitened, basis, rotated));
  return pp_add_pairs(task, &(pp_pairs){rotated, bandwidths, log_weights, true}, sums);
}

pp_status pp_extend_subspace(pp_task *task, const pp_search_rows *rows, pp_matrix known_basis,
                             pp_matrix extended_basis) {
  size_t n = rows->whitened.row_count, d = known_basis.row_count, m = known_basis.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix basis = pp_create_matrix(&scratch, d, d);
  double *bandwidths = PP_ALLOCATE(&scratch, double, d);
  pp_pair_sums sums = pp_create_pair_sums(&scratch, d);
  pp_theta theta = pp_create_theta(&scratch, d);
  pp_solution solution = pp_create_solution(&scratch, d - m, d - m);
  PP_TRY(pp_check_allocations(&scratch));
  pp_set_columns(known_basis, 0, basis);
  PP_TRY(pp_complete_basis(task, m, basis));
  for (size_t k = 0; k < d; k++)
    bandwidths[k] = k < m ? NARROW_BANDWIDTH_FACTOR * pp_compute_optimal_bandwidth(n, m)
                          : WIDE_BANDWIDTH_FACTOR * pp_compute_default_bandwidth(n, d);
  PP_TRY(sum_pairs(task, rows, basis, bandwidths, &sums));
  if (sums.total_weight > 0) {
    pp_compute_theta(&sums, bandwidths, 1, &theta);
    pp_theta block = pp_extract_theta_block(&scratch, &theta, bandwidths, m, d - m);
    pp_matrix complement = pp_clone_columns(&scratch, basis, m, d - m);
    pp_matrix rotated = pp_create_matrix(&scratch, d, d - m);
    PP_TRY(pp_check_allocations(&scratch));
    PP_TRY(pp_solve_theta(task, &block, &solution));
    pp_multiply_matrices(PP_NO_TRANSPOSE, complement, solution.directions, rotated);
    pp_set_columns(rotated, m, basis);
  }
  pp_set_columns(basis, 0, extended_basis);
  pp_orthonormalize_columns(extended_basis);
  return PP_OK;
}

/* Sets `normal` to the leading direction for a kernel with `normal_bandwidth` along it, and
 * `information` to its eigenvalue, or 0 if no rows are neighbors. */
static pp_status update_normal_vector(pp_task *task, const pp_search_rows *rows,
                                      double normal_bandwidth, double tangent_bandwidth,
                                      pp_matrix normal, double *information) {
  size_t d = normal.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix basis = pp_create_matrix(&scratch, d, d), axes = pp_create_matrix(&scratch, d, d);
  double *bandwidths = pp_create_equal_bandwidths(&scratch, d, tangent_bandwidth);
  double *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  pp_pair_sums sums = pp_create_pair_sums(&scratch, d);
  pp_theta theta = pp_create_theta(&scratch, d);
  PP_TRY(pp_check_allocations(&scratch));
  bandwidths[0] = normal_bandwidth;
  pp_set_columns(normal, 0, basis);
  PP_TRY(pp_complete_basis(task, 1, basis));
  PP_TRY(sum_pairs(task, rows, basis, bandwidths, &sums));
  *information = 0;
  if (!(sums.total_weight > 0))
    return PP_OK;
  pp_compute_theta(&sums, bandwidths, 1, &theta);
  PP_TRY(pp_compute_eigenpairs(task, theta.information, eigenvalues, axes));
  *information = eigenvalues[0];
  pp_multiply_matrices(PP_NO_TRANSPOSE, basis, axes, theta.second_moment);
  pp_set_columns(theta.second_moment, 0, normal);
  pp_scale_matrix(normal, copysign(1, axes.data[0]));
  return PP_OK;
}

/* Applies to `vectors` the minimal rotation that maps the unit vector `a` to `b`. */
static void rotate_vectors(const double *a, const double *b, pp_matrix vectors) {
  double cosine = pp_compute_dot_product(a, b, vectors.row_count);
  for (size_t k = 0; k < vectors.column_count; k++) {
    double a_component = 0, sum_component = 0;
    for (size_t i = 0; i < vectors.row_count; i++) {
      a_component += a[i] * pp_get_row(vectors, i)[k];
      sum_component += (a[i] + b[i]) * pp_get_row(vectors, i)[k];
    }
    for (size_t i = 0; i < vectors.row_count; i++)
      pp_get_row(vectors, i)[k] +=
          2 * a_component * b[i] - sum_component / (1 + cosine) * (a[i] + b[i]);
  }
}

pp_status pp_align_with_hyperplanes(pp_task *task, const pp_search_rows *rows, double h,
                                    pp_solution *solution) {
  PP_SCOPED_POOL(scratch);
  pp_matrix leading_direction = pp_clone_columns(&scratch, solution->directions, 0, 1);
  pp_matrix normal = pp_create_matrix(&scratch, leading_direction.row_count, 1);
  PP_TRY(pp_check_allocations(&scratch));
  pp_orthonormalize_columns(leading_direction);
  pp_copy_matrix(leading_direction, normal);
  double isotropic_information = 0, anisotropic_information = 0;
  PP_TRY(update_normal_vector(task, rows, h, h, normal, &isotropic_information));
  for (int step = 1; step <= BANDWIDTH_DOUBLING_COUNT; step++)
    PP_TRY(update_normal_vector(task, rows, h, ldexp(h, step), normal, &anisotropic_information));
  if (anisotropic_information > MIN_RETAINED_INFORMATION * isotropic_information &&
      pp_compute_dot_product(leading_direction.data, normal.data, leading_direction.row_count) >
          MIN_NORMAL_COSINE) {
    rotate_vectors(leading_direction.data, normal.data, solution->directions);
    rotate_vectors(leading_direction.data, normal.data, solution->eigenvectors);
  }
  return PP_OK;
}
