/* The cell model of a vector. Its variables are principal coordinates and the length of the
 * remainder, which a rotation of the vector does not change. */
#include "core/linalg/decomposition.h"
#include "core/linalg/row_product.h"
#include "core/outlier/cell_parts_internal.h"
#include "core/outlier/robust_internal.h"

/* Principal axes fit their sample better than new rows, whose remainder is therefore longer. The
 * axis count limits that bias to MAX_REMAINDER_BIAS standard deviations of the squared length. With
 * MIN_ROWS_PER_AXIS rows for each, all axes are used if they fit in one block. */
constexpr double MAX_REMAINDER_BIAS = 0.25;
constexpr size_t MIN_ROWS_PER_AXIS = 10;

/* A smaller squared remainder of a scaled row is rounding error. */
constexpr double MIN_SQUARED_REMAINDER = 1e-8;

static size_t choose_axis_count(size_t row_count, size_t element_count, size_t rank) {
  if (rank <= PP_MAX_BLOCK_VARIABLES && row_count >= MIN_ROWS_PER_AXIS * rank)
    return rank;
  double n = (double)row_count, bias_per_axis = sqrt(2 / n) + sqrt((double)element_count / 2) / n;
  return pp_min(pp_max((size_t)(MAX_REMAINDER_BIAS / bias_per_axis), 1),
                pp_min(rank, PP_MAX_BLOCK_VARIABLES - 1));
}

size_t pp_count_vector_cells(const pp_robust_parameters *parameters) {
  pp_matrix axes = parameters->vector_axes;
  return axes.column_count + (axes.column_count < axes.row_count);
}

void pp_compute_vector_cells(const pp_robust_parameters *parameters, const double *standardized,
                             double *scaled, double *cell_values) {
  pp_matrix axes = parameters->vector_axes;
  pp_scale_robust_row(parameters, standardized, scaled);
  pp_multiply_row(scaled, axes, cell_values);
  if (axes.column_count < axes.row_count)
    cell_values[axes.column_count] = sqrt(
        fmax(pp_compute_squared_residual(scaled, axes.row_count, cell_values, axes.column_count),
             MIN_SQUARED_REMAINDER));
}

/* The leading axes of the robust covariance are the last eigenvectors of its inverse. */
static pp_status compute_vector_axes(pp_task *task, const pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  size_t rank = parameters->axes.column_count, count = parameters->vector_axes.column_count;
  pp_matrix precision = pp_create_matrix(&scratch, rank, rank),
            vectors = pp_create_matrix(&scratch, rank, rank);
  double *values = PP_ALLOCATE(&scratch, double, rank);
  PP_TRY(pp_check_allocations(&scratch));
  pp_compute_gram_matrix(PP_NO_TRANSPOSE, parameters->whitener, precision);
  PP_TRY(pp_compute_eigenpairs(task, precision, values, vectors));
  pp_matrix leading = pp_clone_columns(&scratch, vectors, rank - count, count);
  PP_TRY(pp_check_allocations(&scratch));
  return pp_multiply_rows(task, parameters->axes, leading, parameters->vector_axes);
}

/* Negates each axis, and its row of `values`, if its coordinates have negative skewness. */
static void orient_axes(pp_matrix axes, pp_matrix values) {
  for (size_t k = 0; k < axes.column_count; k++) {
    double *coordinates = pp_get_row(values, k), cube_sum = 0;
    for (size_t i = 0; i < values.column_count; i++)
      cube_sum += coordinates[i] * coordinates[i] * coordinates[i];
    pp_scale_column(axes, k, copysign(1, cube_sum));
    pp_scale_matrix(pp_slice_rows(values, k, 1), copysign(1, cube_sum));
  }
}

/* Sets `element_ranges` from the rows of `standardized` that cannot be outliers. */
static pp_status compute_element_ranges(pp_task *task, pp_matrix standardized, double *scaled,
                                        double *cell_values,
                                        const pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  pp_cell_scorer *scorer;
  PP_TRY(pp_create_cell_scorer(&scratch, &parameters->cells, &scorer));
  double *lows = pp_get_row(parameters->element_ranges, 0),
         *highs = pp_get_row(parameters->element_ranges, 1);
  for (size_t j = 0; j < standardized.column_count; j++)
    lows[j] = highs[j] = parameters->center.data[j];
  for (size_t i = 0; i < standardized.row_count; i++) {
    PP_TRY(pp_check_interrupt(task));
    const double *row = pp_get_row(standardized, i);
    pp_compute_vector_cells(parameters, row, scaled, cell_values);
    if (islessequal(pp_test_row(scorer, cell_values), PP_MIN_INLIER_P_VALUE))
      continue;
    for (size_t j = 0; j < standardized.column_count; j++) {
      lows[j] = row[j] < lows[j] ? row[j] : lows[j];
      highs[j] = row[j] > highs[j] ? row[j] : highs[j];
    }
  }
  return PP_OK;
}

pp_status pp_fit_vector_cells(pp_task *task, pp_pool *pool, pp_matrix standardized,
                              size_t table_row_count, pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  size_t n = standardized.row_count, element_count = standardized.column_count;
  parameters->vector_axes = pp_create_matrix(
      pool, element_count, choose_axis_count(n, element_count, parameters->axes.column_count));
  parameters->element_ranges = pp_create_matrix(pool, 2, element_count);
  size_t cell_count = pp_count_vector_cells(parameters);
  pp_cell_sample sample = {pp_create_matrix(&scratch, cell_count, n),
                           PP_ALLOCATE(&scratch, size_t, cell_count), (double)table_row_count};
  double *scaled = PP_ALLOCATE(&scratch, double, element_count),
         *cell_values = PP_ALLOCATE(&scratch, double, cell_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_vector_axes(task, parameters));
  for (size_t i = 0; i < n; i++) {
    PP_TRY(pp_check_interrupt(task));
    pp_compute_vector_cells(parameters, pp_get_row(standardized, i), scaled, cell_values);
    for (size_t k = 0; k < cell_count; k++)
      pp_get_row(sample.values, k)[i] = cell_values[k];
  }
  orient_axes(parameters->vector_axes, sample.values);
  PP_TRY(pp_fit_cell_model(task, pool, &sample, &parameters->cells));
  return compute_element_ranges(task, standardized, scaled, cell_values, parameters);
}

/* With axes A, whitener W and residual precision r, the precision is A W W' A' + r (I - A A'). */
void pp_compute_element_precisions(const pp_robust_parameters *parameters, double *workspace,
                                   double *precisions) {
  size_t rank = parameters->axes.column_count;
  for (size_t j = 0; j < parameters->axes.row_count; j++) {
    const double *loadings = pp_get_row(parameters->axes, j);
    pp_multiply_row(loadings, parameters->whitener, workspace);
    precisions[j] = pp_compute_dot_product(workspace, workspace, rank) +
                    parameters->calibration.residual_precision *
                        fmax(1 - pp_compute_dot_product(loadings, loadings, rank), 0);
  }
}

pp_cell_prediction pp_find_worst_element(const pp_fit *fit, const pp_prepared_row *row,
                                         const double *precisions) {
  const pp_robust_parameters *parameters = fit->parameters;
  size_t element_count = parameters->axes.row_count, rank = parameters->axes.column_count;
  pp_robust_row robust_row = pp_make_robust_row(row->workspace, element_count);
  pp_compute_squared_robust_distance(parameters, row->standardized, &robust_row);
  double residual_precision = parameters->calibration.residual_precision;
  for (size_t k = 0; k < rank; k++)
    robust_row.reduced[k] =
        pp_compute_dot_product(pp_get_row(parameters->whitener, k), robust_row.whitened, rank) -
        residual_precision * robust_row.reduced[k];
  size_t worst = 0;
  double max_residual = -1, prediction = 0;
  for (size_t j = 0; j < element_count; j++) {
    double gradient =
        pp_compute_dot_product(pp_get_row(parameters->axes, j), robust_row.reduced, rank) +
        residual_precision * robust_row.scaled[j];
    double residual = fabs(gradient) / sqrt(precisions[j]);
    if (!isnan(row->variables[j]) && isgreater(residual, max_residual)) {
      max_residual = residual;
      worst = j;
      prediction = robust_row.scaled[j] - gradient / precisions[j];
    }
  }
  prediction = parameters->center.data[worst] + prediction / parameters->scales.data[worst];
  prediction = fmin(fmax(prediction, pp_get_row(parameters->element_ranges, 0)[worst]),
                    pp_get_row(parameters->element_ranges, 1)[worst]);
  return (pp_cell_prediction){worst, pp_invert_scaling(&fit->preparation, worst, prediction)};
}
