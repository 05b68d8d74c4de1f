/* The covariance of all rows relative to that of the inlier subset. The outliers lie along its
 * leading directions, and cannot mask its distances. A cell model, stored beside it, tests rows. */
#include "core/outlier/robust_internal.h"

#include "core/data/row_sampling.h"
#include "core/estimator/fit.h"

#include <math.h>

/* MAX_SAMPLE_ROWS gives distances accurate to 1%. MAX_SAMPLE_VALUES bounds the memory for data sets
 * with many columns. */
constexpr size_t MAX_SAMPLE_ROWS = 8192;
constexpr size_t MIN_SAMPLE_ROWS = 1024;
constexpr size_t MAX_SAMPLE_VALUES = 1 << 22;

/* Rescales `weights` so that their sum is between `row_count` and `max_row_count`: the sample size
 * bounds the precision, however many rows the sample represents. */
static void rescale_sample_weights(double *weights, size_t row_count, size_t max_row_count) {
  double total_weight = 0;
  pp_add_rows((pp_matrix){row_count, 1, weights}, nullptr, &total_weight);
  pp_scale_matrix((pp_matrix){row_count, 1, weights},
                  fmin(fmax(total_weight, (double)row_count), (double)max_row_count) /
                      total_weight);
}

static pp_status fit_columns(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                             size_t max_row_count, uint64_t seed,
                             pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  pp_matrix standardized;
  double *weights;
  PP_TRY(pp_sample_standardized_rows(task, &scratch, &prepared->rows, max_row_count, seed,
                                     &standardized, &weights));
  rescale_sample_weights(weights, standardized.row_count, max_row_count);
  PP_TRY(pp_fit_robust_covariance(task, pool, standardized, weights, prepared->loadings, false,
                                  parameters));
  return pp_fit_cells_to_sample(task, pool, prepared, &parameters->cells);
}

static pp_status fit_vector(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                            size_t max_row_count, uint64_t seed, pp_robust_parameters *parameters) {
  PP_SCOPED_POOL(scratch);
  pp_matrix standardized;
  PP_TRY(pp_sample_vectors(task, &scratch, prepared, max_row_count, seed, &standardized));
  double *weights = PP_ALLOCATE(&scratch, double, standardized.row_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < standardized.row_count; i++)
    weights[i] = 1;
  PP_TRY(pp_fit_robust_covariance(task, pool, standardized, weights, prepared->loadings, true,
                                  parameters));
  return pp_fit_vector_cells(task, pool, standardized, prepared->observation_count, parameters);
}

static pp_status fit_robust(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                            const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_robust_parameters *parameters = fit->parameters;
  pp_matrix loadings = prepared->loadings;
  size_t column_count = loadings.row_count, rank = loadings.column_count;
  size_t max_row_count = pp_max(pp_min(MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES / column_count),
                                pp_max(MIN_SAMPLE_ROWS, 4 * rank));
  bool is_vector = options->preparation.has_common_scale && !prepared->preparation.encoder.features;
  PP_TRY((is_vector ? fit_vector : fit_columns)(task, pool, prepared, max_row_count, options->seed,
                                                parameters));

  pp_matrix scaled = pp_clone_matrix(&scratch, loadings),
            reduced = pp_create_matrix(&scratch, rank, rank);
  pp_matrix whitened = pp_create_matrix(&scratch, rank, rank),
            relative_covariance = pp_create_matrix(&scratch, rank, rank);
  pp_solution solution = pp_create_solution(&scratch, rank, rank);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < column_count; j++)
    pp_scale_matrix(pp_slice_rows(scaled, j, 1), parameters->scales.data[j]);
  pp_multiply_matrices(PP_TRANSPOSE_A, scaled, parameters->axes, reduced);
  pp_multiply_matrices(PP_NO_TRANSPOSE, reduced, parameters->whitener, whitened);
  pp_compute_gram_matrix(PP_NO_TRANSPOSE, whitened, relative_covariance);
  PP_TRY(pp_solve_symmetric_matrix(task, relative_covariance, &solution));
  pp_basis basis = pp_get_whitened_basis(prepared);
  return pp_build_fit(pool, &basis, &solution, fit);
}

static bool has_shape(pp_matrix matrix, size_t row_count, size_t column_count) {
  return matrix.row_count == row_count && matrix.column_count == column_count;
}

static bool is_valid_cell_model(const pp_robust_parameters *parameters,
                                const pp_preparation *preparation) {
  const pp_cell_model *model = &parameters->cells;
  size_t variable_count = preparation->schema.column_count;
  if (pp_has_vector_cells(parameters)) {
    if (preparation->encoder.features || parameters->vector_axes.row_count != variable_count ||
        parameters->vector_axes.column_count > variable_count ||
        !has_shape(parameters->element_ranges, 2, variable_count))
      return false;
    variable_count = pp_count_vector_cells(parameters);
  }
  bool is_valid = pp_is_cell_model_valid(model, variable_count);
  for (size_t j = 0; is_valid && j < variable_count; j++)
    is_valid = pp_get_level_count(model, j) == pp_count_cell_levels(preparation, j);
  return is_valid;
}

static bool is_valid_robust(const pp_fit *fit) {
  const pp_robust_parameters *parameters = fit->parameters;
  const pp_robust_calibration *calibration = &parameters->calibration;
  size_t column_count = fit->preparation.encoder.feature_count,
         rank = fit->preparation.whitener.column_count;
  return fit->direction_count == rank && has_shape(parameters->center, 1, column_count) &&
         has_shape(parameters->scales, 1, column_count) &&
         has_shape(parameters->axes, column_count, rank) &&
         has_shape(parameters->whitener, rank, rank) && calibration->residual_df >= 0 &&
         calibration->residual_precision >= 0 &&
         (fit->parameter_version < 2 ? !fit->preparation.encoder.features
                                     : is_valid_cell_model(parameters, &fit->preparation));
}

static double predict_robust_distance(const pp_fit *fit, const pp_prepared_row *row) {
  pp_robust_row robust_row =
      pp_make_robust_row(row->workspace, fit->preparation.encoder.feature_count);
  return sqrt(pp_compute_squared_robust_distance(fit->parameters, row->standardized, &robust_row));
}

static const pp_parameter_field FIELDS[] = {
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, center), .first_version = 1},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, scales), .first_version = 1},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, axes), .first_version = 1},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, whitener), .first_version = 1},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, version1_landmarks), .first_version = 1},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, version1_moments), .first_version = 1},
    {PP_DOUBLES_FIELD, offsetof(pp_robust_parameters, calibration), .first_version = 1,
     .count = sizeof(pp_robust_calibration) / sizeof(double)},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.marginals), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.blocks), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.mixtures), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.landmarks), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.p_values), .first_version = 2},
    {PP_DOUBLES_FIELD, offsetof(pp_robust_parameters, cells.thresholds), .first_version = 2,
     .count = sizeof(pp_cell_thresholds) / sizeof(double)},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, vector_axes), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, element_ranges), .first_version = 2},
    {PP_MATRIX_FIELD, offsetof(pp_robust_parameters, cells.relations), .first_version = 2}};

/* Outliers appear in low-variance directions, so the rank is the largest that 75% of the rows can
 * estimate. */
const pp_estimator pp_robust_estimator = {
    .preparation = {.missing_policy = PP_IMPUTE,
                    .categorical_policy = PP_CATEGORICAL_AUTO,
                    .uses_transforms = true,
                    .should_keep_extreme_values = true,
                    .uses_auto_rank = true,
                    .rows_per_rank = 3,
                    .max_rank = 200},
    .is_iterative = true,
    .noise_eigenvalue = 1,
    .fit = fit_robust,
    .parameters = {.version = 2, sizeof(pp_robust_parameters), PP_ARRAY_LENGTH(FIELDS), FIELDS},
    .uses_seed = pp_always_uses_seed,
    .is_valid = is_valid_robust,
    .predict_distance = predict_robust_distance};
