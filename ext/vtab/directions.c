/* pp_eigen, pp_vectors and pp_sums: the contents of a fit as rows. */
#include "core/estimator/predict.h"
#include "core/inference/sampling_error.h"
#include "ext/text/description.h"
#include "ext/vtab/table_function.h"

#include <math.h>

constexpr int EIGENVALUE_ERROR_COLUMN = 8;
constexpr int LOADING_ERROR_COLUMN = 7;

/* Computes the sampling errors once, and stores them in result->user_data. */
static pp_status cache_sampling_errors(pp_call *call, pp_result *result) {
  const pp_state *state = &result->source.state;
  if (result->user_data)
    return PP_OK;
  result->user_data = PP_ALLOCATE(&result->pool, pp_sampling_errors, 1);
  PP_TRY(pp_check_allocations(&result->pool));
  return pp_estimate_sampling_errors(&call->task, &result->pool,
                                     state->has_rows ? &state->dataset : nullptr,
                                     &result->source.spec.options, &state->fit, result->user_data);
}

static pp_status compute_eigenvalue_error(pp_call *call, pp_result *result, size_t row, int,
                                          pp_value *value) {
  PP_TRY(cache_sampling_errors(call, result));
  *value = pp_make_real(((const pp_sampling_errors *)result->user_data)->eigenvalues[row]);
  return PP_OK;
}

static pp_status fill_eigenvalues(pp_call *, pp_result *result) {
  const pp_fit *fit = &result->source.state.fit;
  double total = pp_sum_eigenvalues(fit, &result->source.spec.options), cumulative_sum = 0;
  for (size_t k = 0; k < fit->direction_count; k++) {
    double eigenvalue = fit->eigenvalues[k];
    cumulative_sum += eigenvalue;
    PP_ADD_ROW(result, pp_make_count(k + 1), pp_make_real(eigenvalue),
               pp_make_real(eigenvalue / total), pp_make_real(cumulative_sum / total),
               pp_make_real(fit->score_sd[k]),
               fit->kind == PP_FIT_MIXTURE ? pp_make_null() : pp_make_count(fit->row_count),
               pp_make_real(fit->bandwidth),
               pp_make_real(fit->std_errors ? fit->std_errors[k] : NAN), pp_make_null(),
               fit->excluded_row_count == SIZE_MAX ? pp_make_null()
                                                   : pp_make_count(fit->excluded_row_count));
  }
  return PP_OK;
}

const pp_table_function pp_eigen_table = {
    .name = "pp_eigen",
    .visible_columns = "k INTEGER, eigenvalue REAL, share REAL, cumulative REAL, score_sd REAL, "
                       "n INTEGER, bandwidth REAL, std_error REAL",
    .hidden_columns = "sampling_error REAL HIDDEN, rows_left_out INTEGER HIDDEN",
    .request = {.fit = PP_REQUIRED},
    .fill_result = fill_eigenvalues,
    .lazy_columns = PP_COLUMN_BIT(EIGENVALUE_ERROR_COLUMN),
    .compute_lazy_value = compute_eigenvalue_error};

static pp_status compute_loading_error(pp_call *call, pp_result *result, size_t row, int,
                                       pp_value *value) {
  PP_TRY(cache_sampling_errors(call, result));
  pp_matrix errors = ((const pp_sampling_errors *)result->user_data)->standardized_loadings;
  *value = pp_make_real(pp_get_row(errors, row % errors.row_count)[row / errors.row_count]);
  return PP_OK;
}

static pp_status fill_vectors(pp_call *call, pp_result *result) {
  const pp_fit *fit = &result->source.state.fit;
  double *within_sd = PP_ALLOCATE(&call->pool, double, fit->preparation.encoder.feature_count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (size_t j = 0; j < fit->preparation.encoder.feature_count; j++)
    within_sd[j] = pp_compute_within_class_sd(fit, j);
  for (size_t k = 0; k < fit->direction_count; k++) {
    PP_TRY(pp_check_interrupt(&call->task));
    for (size_t j = 0; j < fit->preparation.encoder.feature_count; j++) {
      double sd = fit->preparation.moments[j].sd,
             coefficient = pp_get_row(fit->standardized_coefficients, j)[k] + 0.0;
      double standardized = coefficient * pp_get_feature_scale(&fit->preparation, j);
      PP_ADD_ROW(result, pp_make_count(k + 1),
                 pp_make_text(pp_get_feature_column(&fit->preparation, j)->name),
                 pp_make_real(sd > 0 ? coefficient / sd : 0), pp_make_real(standardized),
                 pp_make_real(sd > 0 ? pp_get_row(fit->correlation, j)[k] : NAN),
                 pp_make_real(sd > 0 ? pp_get_row(fit->eigenvectors, j)[k] : 0),
                 pp_get_feature_level(&fit->preparation, j), pp_make_null(),
                 pp_make_real(standardized * within_sd[j]),
                 pp_make_real(sd > 0 ? pp_compute_within_class_covariance(fit, j, k) / within_sd[j]
                                     : NAN));
    }
  }
  return PP_OK;
}

const pp_table_function pp_vectors_table = {
    .name = "pp_vectors",
    .visible_columns =
        "k INTEGER, variable TEXT, coefficient REAL, standardized REAL, correlation REAL, "
        "eigenvector REAL, level",
    .hidden_columns = "sampling_error REAL HIDDEN, within_standardized REAL HIDDEN, "
                      "within_correlation REAL HIDDEN",
    .request = {.fit = PP_REQUIRED},
    .fill_result = fill_vectors,
    .lazy_columns = PP_COLUMN_BIT(LOADING_ERROR_COLUMN),
    .compute_lazy_value = compute_loading_error};

static void append_matrix_rows(pp_result *result, const char *term_name, pp_matrix matrix,
                               double mass) {
  for (size_t i = 0; i < matrix.row_count; i++)
    for (size_t j = 0; j < matrix.column_count; j++)
      PP_ADD_ROW(result, pp_make_text(term_name), pp_make_count(i + 1), pp_make_count(j + 1),
                 pp_make_real(mass * pp_get_row(matrix, i)[j]));
}

static pp_status fill_sums(pp_call *call, pp_result *result) {
  const pp_theta *theta = &result->source.state.fit.theta;
  if (theta->information.row_count == 0)
    return pp_set_input_error(&call->task,
                              "only jf2 and q0 have these sums, and this fit is %s; use pp_vectors",
                              pp_get_index_display_name(result->source.spec.options.estimator));
  double mass = exp(theta->log_mass);
  PP_ADD_ROW(result, pp_make_text("theta0"), pp_make_null(), pp_make_null(), pp_make_real(mass));
  append_matrix_rows(result, "theta1", theta->information, mass);
  append_matrix_rows(result, "theta2", theta->second_moment, mass);
  for (size_t i = 0; i < theta->second_moment.row_count; i++)
    PP_ADD_ROW(result, pp_make_text("theta3"), pp_make_count(i + 1), pp_make_null(),
               pp_make_real(mass * theta->first_moment[i]));
  return PP_OK;
}

const pp_table_function pp_sums_table = {.name = "pp_sums",
                                         .visible_columns =
                                             "piece TEXT, i INTEGER, j INTEGER, value REAL",
                                         .request = {.fit = PP_REQUIRED},
                                         .fill_result = fill_sums};
