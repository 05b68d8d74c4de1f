#include "core/inference/noise_statistics_internal.h"

#include "core/inference/noise_test.h"
#include "core/linalg/decomposition.h"
#include "core/projection/quadratic_distance.h"

#include "core/refinement/refine.h"
#include "core/stats/covariance.h"

#include <math.h>

double pp_compute_eigenvalue_statistic(const pp_estimator *estimator, double eigenvalue) {
  return estimator->is_two_sided ? fabs(eigenvalue - estimator->noise_eigenvalue) : eigenvalue;
}

static pp_status rotate_to_principal_axes(pp_task *task, pp_pool *pool, pp_problem *problem) {
  size_t d = problem->observations.column_count;
  pp_matrix covariance = pp_create_matrix(pool, d, d), axes = pp_create_matrix(pool, d, d);
  double *variances = PP_ALLOCATE(pool, double, d);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_compute_covariance(task, problem->observations, nullptr, PP_UNBIASED, nullptr,
                               problem->observations, covariance));
  PP_TRY(pp_compute_eigenpairs(task, covariance, variances, axes));
  problem->variances = variances;
  return pp_multiply_rows(task, problem->observations, axes, problem->observations);
}

/* Refinement may start from the coordinate axes, which for the observed data are already its
 * solution; a random rotation removes that bias. */
static pp_status apply_random_rotation(pp_task *task, pp_pool *pool, pp_matrix y,
                                       pp_random *random) {
  pp_matrix rotation = pp_create_matrix(pool, y.column_count, y.column_count);
  PP_TRY(pp_check_allocations(pool));
  pp_draw_normals(random, rotation.data, pp_count_elements(rotation));
  pp_orthonormalize_columns(rotation);
  return pp_multiply_rows(task, y, rotation, y);
}

/* Sets `excess` to the mean of |z|^2 y y' minus its expectation for normal z, where z is y from
 * `first_column` on. */
static pp_status compute_excess_fourth_moments(pp_task *task, pp_matrix y, size_t first_column,
                                               pp_matrix excess) {
  PP_TRY(pp_add_fourth_moments(task, y, first_column, excess));
  pp_scale_matrix(excess, 1 / (double)y.row_count);
  pp_add_to_diagonal(excess, -(double)(y.column_count - first_column + 2));
  return PP_OK;
}

pp_status pp_compute_trailing_kurtosis(pp_task *task, pp_matrix y, size_t first_column,
                                       double *statistic) {
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix excess = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_excess_fourth_moments(task, y, first_column, excess));
  *statistic = 0;
  for (size_t j = first_column; j < d; j++)
    *statistic += pp_compute_dot_product(pp_get_row(excess, j) + first_column,
                                         pp_get_row(excess, j) + first_column, d - first_column);
  *statistic *= (double)y.row_count;
  return PP_OK;
}

/* An unrefined jf2 or q0 fit at a fixed bandwidth has already computed the pair sums. */
static pp_status compute_distance_matrix(pp_task *task, pp_pool *pool,
                                         const pp_null_hypothesis *hypothesis,
                                         const pp_problem *problem, const pp_solution *solution,
                                         pp_matrix distance) {
  const pp_options *options = problem->options;
  pp_matrix y = problem->observations;
  bool has_pair_sums = solution->pair_sums.second_moments.row_count > 0 &&
                       !options->refined_direction_count && !hypothesis->grid;
  double h = has_pair_sums ? problem->bandwidth
                           : pp_compute_default_bandwidth(y.row_count, y.column_count);
  pp_pair_sums sums = solution->pair_sums;
  if (!has_pair_sums)
    PP_TRY(pp_sum_distinct_pairs(task, pool, y, h, pp_can_use_single_precision(problem), &sums));
  if (!has_pair_sums || options->uses_u_estimator)
    PP_TRY(pp_add_self_pairs(task, y, nullptr, &sums));
  return pp_compute_quadratic_distance_matrix(task, y, &sums, h, distance);
}

/* The statistics use the noise block of each matrix in orthonormalized scores. Since y is whitened,
 * orthonormalizing the directions suffices. */
static pp_status compute_shape_statistics(pp_task *task, pp_pool *pool,
                                          const pp_null_hypothesis *hypothesis,
                                          const pp_problem *problem, pp_solution *solution,
                                          double *statistics) {
  size_t d = problem->observations.column_count, noise_count = d - hypothesis->signal_count;
  pp_matrix basis = pp_create_matrix(pool, d, noise_count),
            block = pp_create_matrix(pool, noise_count, noise_count);
  pp_matrix distance = pp_create_matrix(pool, d, d), excess = pp_create_matrix(pool, d, d);
  double *eigenvalues = PP_ALLOCATE(pool, double, noise_count);
  PP_TRY(pp_check_allocations(pool));
  pp_orthonormalize_columns(solution->directions);
  for (size_t j = 0; j < d; j++)
    pp_copy_matrix(
        (pp_matrix){1, noise_count, pp_get_row(solution->directions, j) + hypothesis->signal_count},
        pp_slice_rows(basis, j, 1));

  PP_TRY(compute_distance_matrix(task, pool, hypothesis, problem, solution, distance));
  PP_TRY(pp_compute_congruence(distance, basis, block));
  PP_TRY(pp_compute_eigenpairs(task, block, eigenvalues, (pp_matrix){}));
  statistics[PP_STATISTIC_DISTANCE] = eigenvalues[0];

  PP_TRY(compute_excess_fourth_moments(task, problem->observations, 0, excess));
  PP_TRY(pp_compute_congruence(excess, basis, block));
  statistics[PP_STATISTIC_KURTOSIS] =
      pp_compute_dot_product(block.data, block.data, pp_count_elements(block));
  return PP_OK;
}

/* Coarse quantization can dominate the fit of rounded rows and move real structure into the
 * hypothesized noise directions. After dequantization that structure ranks first, but is still
 * evidence against the null hypothesis. */
static size_t find_first_noise_direction(const pp_null_hypothesis *hypothesis,
                                         pp_matrix eigenvectors) {
  for (size_t k = 0; hypothesis->can_be_reordered && k < hypothesis->signal_count; k++) {
    double signal_fraction = 0;
    for (size_t j = 0; j < hypothesis->signal_count; j++)
      signal_fraction += pow(pp_get_row(eigenvectors, j)[k], 2);
    if (signal_fraction < 0.5)
      return k;
  }
  return hypothesis->signal_count;
}

static pp_status compute_eigenvalue_statistics(pp_task *task, const pp_null_hypothesis *hypothesis,
                                               pp_matrix y, const pp_solution *solution,
                                               double *statistics) {
  const pp_estimator *estimator = hypothesis->options.estimator;
  size_t first_noise_index = find_first_noise_direction(hypothesis, solution->eigenvectors);
  statistics[PP_STATISTIC_EIGENVALUE] =
      pp_compute_eigenvalue_statistic(estimator, solution->eigenvalues[first_noise_index]);
  for (size_t k = hypothesis->signal_count; k < solution->direction_count; k++)
    statistics[PP_STATISTIC_TAIL_SUM] +=
        pp_compute_eigenvalue_statistic(estimator, solution->eigenvalues[k]);
  if (hypothesis->grid) {
    pp_bandwidth_scan scan;
    PP_TRY(pp_scan_grid(task, hypothesis->grid, y, first_noise_index, &scan));
    statistics[PP_STATISTIC_EIGENVALUE] = fmax(scan.z_scores[scan.best_index], -INFINITY);
  }
  return PP_OK;
}

static void fill_statistics(double *statistics, double value) {
  for (size_t i = 0; i < PP_NOISE_STATISTIC_COUNT; i++)
    statistics[i] = value;
}

pp_status pp_compute_noise_statistics(pp_task *task, const pp_null_hypothesis *hypothesis,
                                      pp_matrix y, pp_random *random,
                                      double statistics[PP_NOISE_STATISTIC_COUNT]) {
  const pp_options *options = &hypothesis->options;
  bool is_whitened = !options->estimator->has_fixed_noise_scale;
  PP_SCOPED_POOL(scratch);
  pp_problem problem = {.index = options->estimator->index,
                        .options = options,
                        .row_count = y.row_count,
                        .observations = y,
                        .bandwidth = hypothesis->bandwidth,
                        .is_approximate = true};
  PP_TRY(is_whitened ? pp_whiten_triangular(task, y)
                     : rotate_to_principal_axes(task, &scratch, &problem));
  if (options->refined_direction_count)
    PP_TRY(apply_random_rotation(task, &scratch, y, random));

  /* The statistics are +infinity if the eigenvalue overflows, and -infinity if no row has
   * neighbors. */
  pp_solution solution;
  pp_status status = pp_solve_with_refinement(task, &scratch, &problem, &solution);
  if (status == PP_TOO_BIG || status == PP_DEGENERATE_DATA) {
    fill_statistics(statistics, status == PP_TOO_BIG ? INFINITY : -INFINITY);
    return PP_OK;
  }
  PP_TRY(status);
  fill_statistics(statistics, 0);
  PP_TRY(compute_eigenvalue_statistics(task, hypothesis, y, &solution, statistics));
  return is_whitened
             ? compute_shape_statistics(task, &scratch, hypothesis, &problem, &solution, statistics)
             : PP_OK;
}
