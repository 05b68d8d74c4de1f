#include "core/projection/local.h"

#include "core/base/random.h"
#include "core/data/row_sampling.h"
#include "core/linalg/decomposition.h"
#include "core/projection/index.h"

#include <math.h>

/* As the row count grows, neighbor differences become isotropic. The scatter of a larger data set
 * is therefore averaged over samples of SAMPLE_ROWS rows. */
constexpr size_t SAMPLE_ROWS = 2000;
constexpr size_t MAX_SAMPLES = 16;

size_t pp_choose_local_neighbor_count(size_t row_count) {
  return pp_min(pp_min(pp_max((size_t)sqrt((double)row_count), 5), 30), row_count - 1);
}

pp_status pp_solve_scatter_ratio(pp_task *task, const double *variances, pp_matrix within,
                                 double ridge, double *eigenvalues, pp_matrix directions) {
  pp_add_to_diagonal(within, ridge);
  PP_SCOPED_POOL(scratch);
  pp_matrix total = pp_create_matrix(&scratch, within.row_count, within.row_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < total.row_count; k++)
    pp_get_row(total, k)[k] = variances[k];
  return pp_compute_generalized_eigenpairs(task, total, within, eigenvalues, directions);
}

pp_status pp_find_local_directions(pp_task *task, pp_matrix y, const double *variances,
                                   pp_matrix quantization_covariance, double ridge,
                                   pp_matrix search_space, pp_neighbors neighbors,
                                   double *eigenvalues, pp_matrix directions) {
  PP_SCOPED_POOL(scratch);
  pp_matrix within = pp_create_matrix(&scratch, y.column_count, y.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_compute_neighbor_scatter(task, y, search_space, neighbors, within));
  pp_add_scaled_matrix(quantization_covariance, 1, within);
  return pp_solve_scatter_ratio(task, variances, within, ridge, eigenvalues, directions);
}

/* Averages the scatters of the neighbors among the standardized rows and among the whitened rows.
 * With the first alone, a normal direction of large variance can outrank a separation of groups. */
static pp_status add_sample_scatter(pp_task *task, const pp_problem *problem, size_t sample_index,
                                    pp_matrix sum) {
  PP_SCOPED_POOL(scratch);
  pp_standardized_rows sample = problem->source->rows;
  pp_matrix y;
  PP_TRY(pp_sample_rows(&scratch, sample.dataset, problem->source->rows.selection, SAMPLE_ROWS,
                        pp_mix_bits(problem->options->seed) + sample_index, &sample.selection));
  PP_TRY(
      pp_project_standardized_rows(task, &scratch, &sample, problem->source->basis.projection, &y));
  if (y.row_count < 2)
    return pp_raise_data_error(task, PP_ERROR_TOO_FEW_NEIGHBORS);
  pp_neighbors neighbors =
      pp_create_neighbors(&scratch, y.row_count, pp_choose_local_neighbor_count(y.row_count));
  pp_matrix scatter = pp_create_matrix(&scratch, y.column_count, y.column_count);
  pp_matrix whitened = pp_clone_matrix(&scratch, y);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < y.column_count; k++)
    pp_scale_column(whitened, k, 1 / sqrt(problem->variances[k] + PP_LOCAL_RIDGE));
  for (int is_whitened = 0; is_whitened <= 1; is_whitened++) {
    PP_TRY(pp_compute_neighbor_scatter(task, y, is_whitened ? whitened : y, neighbors, scatter));
    pp_add_scaled_matrix(scatter, 0.5, sum);
  }
  return PP_OK;
}

static pp_status solve_local(pp_task *task, pp_pool *pool, const pp_problem *problem,
                             pp_solution *solution) {
  size_t n = problem->row_count, d = problem->observations.column_count;
  size_t sample_count = pp_min(pp_divide_round_up(n, SAMPLE_ROWS), MAX_SAMPLES);
  pp_matrix within = pp_create_matrix(pool, d, d);
  PP_TRY(pp_check_allocations(pool));
  for (size_t sample_index = 0; sample_index < sample_count; sample_index++)
    PP_TRY(add_sample_scatter(task, problem, sample_index, within));

  /* The scatter has the divisor n, and the variances n - 1. */
  pp_scale_matrix(within, (double)n / ((double)(n - 1) * (double)sample_count));
  PP_TRY(pp_solve_scatter_ratio(task, problem->variances, within, PP_LOCAL_RIDGE,
                                solution->eigenvalues, solution->directions));
  for (size_t k = 0; k < d; k++) {
    double norm = 0;
    for (size_t i = 0; i < d; i++)
      norm = hypot(norm, pp_get_row(solution->directions, i)[k]);
    for (size_t i = 0; i < d; i++)
      pp_get_row(solution->eigenvectors, i)[k] = pp_get_row(solution->directions, i)[k] / norm;
  }
  return PP_OK;
}

static const pp_index INDEX = {
    .coordinates = PP_PRINCIPAL_COORDINATES, .input = PP_NO_ROWS, .solve = solve_local};

const pp_estimator pp_local_estimator = {
    .preparation = {.uses_auto_rank = true, .max_rank = PP_MAX_COLUMNS},
    .noise_eigenvalue = NAN,
    .fit = pp_fit_projection,
    .index = &INDEX,
    .uses_seed = pp_always_uses_seed};
