#include "core/data/principal_components.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/linalg/decomposition.h"

#include <math.h>

/* Forming cross products loses precision in proportion to the condition number. */
constexpr double MAX_CORRELATION_CONDITION = 1e5;

/* A variance below this fraction of the largest is rounding error of the cross products. */
constexpr double MIN_RELATIVE_VARIANCE = 1e-13;

/* Subspace iteration uses the oversampling of Halko, Martinsson and Tropp (2011) and scikit-learn's
 * iteration count. It stops early if no variance has a relative change above CONVERGENCE_TOLERANCE.
 */
constexpr size_t OVERSAMPLING = 10;
constexpr int MAX_ITERATIONS = 8;
constexpr double CONVERGENCE_TOLERANCE = 1e-12;

typedef struct pca_solver {
  const pp_standardized_rows *source; /* has no constant column */
  double degrees_of_freedom;
  size_t requested_count;
  pp_pca_spectrum spectrum; /* may have more than `requested_count` components */
} pca_solver;

static pp_status allocate_spectrum(pp_pool *pool, pca_solver *solver, size_t component_count) {
  solver->spectrum = (pp_pca_spectrum){
      PP_ALLOCATE(pool, double, component_count),
      pp_create_matrix(pool, solver->source->dataset->column_count, component_count)};
  return pp_check_allocations(pool);
}

static void add_cross_products(const void *context, size_t first_row, size_t row_count,
                               double *workspace, double *sum) {
  const pp_standardized_rows *source = context;
  size_t m = source->dataset->column_count;
  pp_standardize_weighted_block(source, first_row, row_count, workspace, row_count);
  pp_compute_gram_matrix(PP_ACCUMULATE | PP_LOWER_ONLY, (pp_matrix){m, row_count, workspace},
                         (pp_matrix){m, m, sum});
}

static pp_status decompose_correlation_matrix(pp_task *task, pp_pool *pool, pca_solver *solver) {
  size_t m = solver->source->dataset->column_count, n = solver->source->selection.count;
  pp_matrix correlation = pp_create_matrix(pool, m, m);
  PP_TRY(allocate_spectrum(pool, solver, m));
  double *sigma = solver->spectrum.sigma;
  PP_TRY(pp_sum_rows(task, &(pp_row_sum){n, m, m * m, add_cross_products, solver->source},
                     correlation.data));
  pp_mirror_lower_triangle(correlation);
  pp_scale_matrix(correlation, 1 / solver->degrees_of_freedom);
  PP_TRY(pp_compute_eigenpairs(task, correlation, sigma, solver->spectrum.vectors));
  if (sigma[solver->requested_count - 1] * MAX_CORRELATION_CONDITION >= sigma[0]) {
    for (size_t k = 0; k < solver->requested_count; k++)
      sigma[k] = sqrt(sigma[k]);
    return PP_OK;
  }
  pp_scale_matrix(correlation, 0);
  PP_TRY(pp_update_qr_factor(task, solver->source, correlation));
  pp_scale_matrix(correlation, 1 / sqrt(solver->degrees_of_freedom));
  return pp_compute_svd(task, correlation, sigma, solver->spectrum.vectors);
}

/* Direct SVD, for row count <= column count. */
static pp_status decompose_data_matrix(pp_task *task, pp_pool *pool, pca_solver *solver) {
  size_t n = solver->source->selection.count;
  pp_matrix transposed = pp_create_matrix(pool, solver->source->dataset->column_count, n);
  PP_TRY(allocate_spectrum(pool, solver, n));
  pp_standardize_weighted_block(solver->source, 0, n, transposed.data, n);
  pp_scale_matrix(transposed, 1 / sqrt(solver->degrees_of_freedom));
  return pp_compute_svd(task, transposed, solver->spectrum.sigma, solver->spectrum.vectors);
}

static void add_covariance_product(const void *context, size_t first_row, size_t row_count,
                                   double *workspace, double *sum) {
  const pca_solver *solver = context;
  pp_matrix basis = solver->spectrum.vectors, block = {basis.row_count, row_count, workspace};
  pp_matrix scores = {row_count, basis.column_count, workspace + pp_count_elements(block)};
  pp_standardize_weighted_block(solver->source, first_row, row_count, workspace, row_count);
  pp_multiply_matrices(PP_TRANSPOSE_A, block, basis, scores);
  pp_multiply_matrices(PP_ACCUMULATE, block, scores,
                       (pp_matrix){basis.row_count, basis.column_count, sum});
}

/* Subspace iteration, whose cost is linear in the column count. The final Rayleigh-Ritz step makes
 * the components uncorrelated even without convergence. */
static pp_status run_subspace_iteration(pp_task *task, pp_pool *pool, pca_solver *solver) {
  size_t m = solver->source->dataset->column_count,
         component_count = pp_min(solver->requested_count + OVERSAMPLING, m);
  pp_matrix covariance_product = pp_create_matrix(pool, m, component_count),
            projected_covariance = pp_create_matrix(pool, component_count, component_count);
  pp_matrix rotation = pp_create_matrix(pool, component_count, component_count);
  double *variances = PP_ALLOCATE(pool, double, component_count);
  PP_TRY(allocate_spectrum(pool, solver, component_count));
  pp_matrix basis = solver->spectrum.vectors;
  pp_random random = pp_make_random_stream(0, PP_PRINCIPAL_COMPONENTS_STREAM, 0);
  pp_draw_normals(&random, covariance_product.data, pp_count_elements(covariance_product));
  pp_row_sum row_sum = {solver->source->selection.count, m + component_count, m * component_count,
                        add_covariance_product, solver};
  bool has_converged = false;
  for (int iteration = 0; iteration < MAX_ITERATIONS && !has_converged; iteration++) {
    pp_copy_matrix(covariance_product, basis);
    pp_orthonormalize_columns(basis);
    pp_scale_matrix(covariance_product, 0);
    PP_TRY(pp_sum_rows(task, &row_sum, covariance_product.data));
    pp_multiply_matrices(PP_TRANSPOSE_A, basis, covariance_product, projected_covariance);
    PP_TRY(pp_compute_eigenpairs(task, projected_covariance, variances, rotation));
    has_converged = true;
    for (size_t k = 0; k < solver->requested_count; k++) {
      bool is_above_rounding = variances[k] > MIN_RELATIVE_VARIANCE * variances[0];
      double sigma = is_above_rounding ? sqrt(variances[k] / solver->degrees_of_freedom) : 0;
      has_converged &= fabs(sigma - solver->spectrum.sigma[k]) <= CONVERGENCE_TOLERANCE * sigma;
      solver->spectrum.sigma[k] = sigma;
    }
  }
  return pp_multiply_rows(task, basis, rotation, basis);
}

static pp_status find_components(pp_task *task, pp_pool *pool, pca_solver *solver) {
  size_t m = solver->source->dataset->column_count, n = solver->source->selection.count;
  bool is_large =
      m > PP_MAX_COLUMNS && n > MAX_ITERATIONS * (solver->requested_count + OVERSAMPLING);
  if (!is_large && n <= pp_min(m, PP_MAX_COLUMNS))
    return decompose_data_matrix(task, pool, solver);
  return (m > PP_MAX_COLUMNS ? run_subspace_iteration : decompose_correlation_matrix)(task, pool,
                                                                                      solver);
}

pp_status pp_compute_pca_spectrum(pp_task *task, pp_pool *pool, const pp_standardized_rows *source,
                                  size_t requested_count, pp_pca_spectrum *spectrum) {
  const pp_dataset *dataset = source->dataset;
  PP_SCOPED_POOL(scratch);
  pp_moments *moments = PP_ALLOCATE(&scratch, pp_moments, dataset->column_count);
  pp_dataset varying_dataset = *dataset;
  varying_dataset.columns = PP_ALLOCATE(&scratch, double *, dataset->column_count);
  PP_TRY(pp_check_allocations(&scratch));
  varying_dataset.column_count = 0;
  for (size_t j = 0; j < dataset->column_count; j++)
    if (source->moments[j].sd > 0) {
      moments[varying_dataset.column_count] = source->moments[j];
      varying_dataset.columns[varying_dataset.column_count++] = dataset->columns[j];
    }
  requested_count =
      pp_min(requested_count, pp_min(varying_dataset.column_count, source->selection.count));
  *spectrum = (pp_pca_spectrum){PP_ALLOCATE(pool, double, requested_count),
                                pp_create_matrix(pool, dataset->column_count, requested_count)};
  PP_TRY(pp_check_allocations(pool));
  if (requested_count == 0)
    return PP_OK;
  pca_solver solver = {&(pp_standardized_rows){&varying_dataset, source->selection, moments},
                       pp_sum_row_weights(dataset, source->selection) - 1, requested_count};
  PP_TRY(find_components(task, &scratch, &solver));
  pp_copy_matrix((pp_matrix){1, requested_count, solver.spectrum.sigma},
                 (pp_matrix){1, requested_count, spectrum->sigma});
  for (size_t j = 0, varying_index = 0; j < dataset->column_count; j++)
    if (source->moments[j].sd > 0)
      pp_copy_matrix(
          (pp_matrix){1, requested_count, pp_get_row(solver.spectrum.vectors, varying_index++)},
          pp_slice_rows(spectrum->vectors, j, 1));
  return PP_OK;
}
