#include "core/estimator/fit.h"
#include "core/linalg/decomposition.h"

#include <math.h>

/* Magnitudes within this tolerance are tied and the first is used, so that rounding error cannot
 * change the sign. */
constexpr double TIE_TOLERANCE = 1e-9;

pp_status pp_find_principal_basis(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                  pp_column_scaler *get_column_scale, const pp_options *options,
                                  pp_basis *basis) {
  basis->prepared = prepared;
  size_t column_count = prepared->loadings.row_count, rank = prepared->loadings.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix scaled_loadings = pp_clone_matrix(&scratch, prepared->loadings);
  double *column_scales = PP_ALLOCATE(&scratch, double, column_count),
         *variances = PP_ALLOCATE(pool, double, rank);
  basis->axes = pp_create_matrix(pool, column_count, rank);
  basis->projection = pp_create_matrix(pool, column_count, rank);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < column_count; j++) {
    double sd = prepared->preparation.moments[j].sd;
    if (sd > 0)
      column_scales[j] = get_column_scale ? get_column_scale(options, sd) : 1;
    pp_scale_matrix(pp_slice_rows(scaled_loadings, j, 1), column_scales[j]);
  }
  PP_TRY(pp_compute_svd(task, scaled_loadings, variances, basis->axes));
  for (size_t k = 0; k < rank; k++)
    variances[k] *= variances[k];
  if (!isnormal(variances[0] * (double)rank))
    return pp_raise_input_error(task, PP_ERROR_VARIANCE_RANGE);
  for (size_t j = 0; j < column_count; j++)
    pp_add_scaled_matrix(pp_slice_rows(basis->axes, j, 1), column_scales[j],
                         pp_slice_rows(basis->projection, j, 1));
  basis->variances = variances;
  return PP_OK;
}

pp_solution pp_create_solution(pp_pool *pool, size_t d, size_t direction_count) {
  return (pp_solution){.direction_count = direction_count,
                       .eigenvalues = PP_ALLOCATE(pool, double, direction_count),
                       .directions = pp_create_matrix(pool, d, direction_count),
                       .eigenvectors = pp_create_matrix(pool, d, direction_count),
                       .bandwidth = NAN};
}

pp_status pp_solve_symmetric_matrix(pp_task *task, pp_matrix symmetric, pp_solution *solution) {
  PP_TRY(pp_compute_eigenpairs(task, symmetric, solution->eigenvalues, solution->eigenvectors));
  pp_copy_matrix(solution->eigenvectors, solution->directions);
  return PP_OK;
}

static bool has_negative_dominant_coefficient(pp_matrix standardized, size_t k) {
  double dominant = 0;
  for (size_t j = 0; j < standardized.row_count; j++)
    if (fabs(pp_get_row(standardized, j)[k]) > fabs(dominant) * (1 + TIE_TOLERANCE))
      dominant = pp_get_row(standardized, j)[k];
  return dominant < 0;
}

static pp_status compute_correlations(pp_matrix loadings, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_matrix whitened = pp_create_matrix(&scratch, loadings.column_count, fit->direction_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_multiply_matrices(PP_TRANSPOSE_A, loadings, fit->standardized_coefficients, whitened);
  for (size_t k = 0; k < fit->direction_count; k++) {
    for (size_t i = 0; i < whitened.row_count; i++)
      fit->score_sd[k] = hypot(fit->score_sd[k], pp_get_row(whitened, i)[k]);
    pp_scale_column(whitened, k, fit->score_sd[k] > 0 ? 1 / fit->score_sd[k] : 0);
  }
  pp_multiply_matrices(PP_NO_TRANSPOSE, loadings, whitened, fit->correlation);
  for (size_t j = 0; fit->preparation.scales && j < loadings.row_count; j++)
    if (isnormal(fit->preparation.scales[j]))
      pp_scale_matrix(pp_slice_rows(fit->correlation, j, 1), 1 / fit->preparation.scales[j]);
  for (size_t i = 0; i < pp_count_elements(fit->correlation); i++)
    fit->correlation.data[i] = fmax(-1, fmin(1, fit->correlation.data[i]));
  return PP_OK;
}

pp_status pp_build_fit(pp_pool *pool, const pp_basis *basis, const pp_solution *solution,
                       pp_fit *fit) {
  const pp_prepared_data *prepared = basis->prepared;
  const pp_theta *theta = &solution->theta;
  size_t column_count = prepared->preparation.encoder.feature_count,
         direction_count = fit->direction_count = solution->direction_count;
  fit->kind = PP_FIT_FITTED;
  fit->preparation = pp_clone_preparation(pool, &prepared->preparation);
  fit->row_count = prepared->observation_count;
  fit->excluded_row_count = prepared->excluded_row_count;
  fit->bandwidth = solution->bandwidth;
  fit->eigenvalues = pp_clone_memory(pool, solution->eigenvalues, direction_count, sizeof(double));
  fit->std_errors = pp_clone_memory(pool, solution->std_errors, direction_count, sizeof(double));
  fit->theta = (pp_theta){
      theta->log_mass, pp_clone_matrix(pool, theta->information),
      pp_clone_matrix(pool, theta->second_moment),
      pp_clone_memory(pool, theta->first_moment, theta->second_moment.row_count, sizeof(double))};
  fit->standardized_coefficients = pp_create_matrix(pool, column_count, direction_count);
  fit->eigenvectors = pp_create_matrix(pool, column_count, direction_count);
  fit->correlation = pp_create_matrix(pool, column_count, direction_count);
  fit->score_sd = PP_ALLOCATE(pool, double, direction_count);
  PP_TRY(pp_check_allocations(pool));

  pp_multiply_matrices(PP_NO_TRANSPOSE, basis->projection, solution->directions,
                       fit->standardized_coefficients);
  pp_multiply_matrices(PP_NO_TRANSPOSE, basis->axes, solution->eigenvectors, fit->eigenvectors);
  for (size_t k = 0; k < direction_count; k++)
    if (has_negative_dominant_coefficient(fit->standardized_coefficients, k)) {
      pp_scale_column(fit->standardized_coefficients, k, -1);
      pp_scale_column(fit->eigenvectors, k, -1);
      pp_scale_column(fit->classes.means, k, -1);
    }
  return compute_correlations(prepared->loadings, fit);
}
