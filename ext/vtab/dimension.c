/* pp_dimension: tests of the number of nonzero lda eigenvalues. */
#include "core/inference/dimension.h"
#include "ext/vtab/table_function.h"

#include <math.h>

enum { IS_NOISE = 4, EIGENVALUE_LOW = 13, EIGENVALUE_HIGH, COLUMN_COUNT = EIGENVALUE_HIGH + 3 };

static pp_status fill_dimension(pp_call *call, pp_result *result) {
  pp_state *state = &result->source.state;
  const pp_fit *fit = &state->fit;
  const pp_options *options = &result->source.spec.options;
  if (fit->estimator->test_kind != PP_ROOT_TEST)
    return pp_set_input_error(
        &call->task,
        "tests the roots of lda, and this fit is %s; use pp_test, or a spec like "
        "'{\"index\": \"lda\", \"class\": \"species\"}'",
        pp_get_index_display_name(options->estimator));
  if (fit->parameter_version == 0 &&
      state->has_rows) /* format 1 did not store the class covariances */
    PP_TRY(pp_fit_state(call, &result->pool, &result->source.spec, state));
  PP_TRY(pp_check_roots_testable(&call->task, fit));
  double p_equal_covariance = pp_test_equal_covariance(fit);
  bool is_noise = false;
  for (size_t k = 0; k < fit->direction_count; k++) {
    pp_dimension_test test = pp_test_dimension(fit, k);
    double eigenvalue = fit->eigenvalues[k];
    is_noise |= pp_is_noise_root(test, options->alpha);
    PP_ADD_ROW(result, pp_make_count(k + 1), pp_make_real(eigenvalue),
               pp_make_real(sqrt(eigenvalue / (1 + eigenvalue))), pp_make_real(test.p_value),
               pp_make_integer(is_noise), pp_make_real(test.wilks_lambda),
               pp_make_real(test.f_statistic), pp_make_integer((int64_t)test.df1),
               pp_make_real(test.df2), pp_make_real(test.likelihood_ratio),
               pp_make_real(test.p_likelihood_ratio), pp_make_real(test.bartlett_statistic),
               pp_make_real(test.p_bartlett), pp_make_null(), pp_make_null(),
               pp_make_real(test.p_unequal_covariance), pp_make_real(p_equal_covariance));
  }
  return PP_OK;
}

static pp_status compute_confidence_limit(pp_call *call, pp_result *result, size_t row, int column,
                                          pp_value *value) {
  const pp_state *state = &result->source.state;
  if (!state->has_rows || pp_get_value(&result->values, row * COLUMN_COUNT + IS_NOISE).integer)
    return PP_OK;
  if (!result->user_data) {
    result->user_data = PP_ALLOCATE(&result->pool, pp_root_interval, state->fit.direction_count);
    PP_TRY(pp_check_allocations(&result->pool));
    PP_TRY(pp_find_root_intervals(&call->task, &state->dataset, &state->fit,
                                  result->source.spec.options.alpha, result->user_data));
  }
  const pp_root_interval *intervals = result->user_data;
  *value = pp_make_real(column == EIGENVALUE_LOW ? intervals[row].lower : intervals[row].upper);
  return PP_OK;
}

const pp_table_function pp_dimension_table = {
    .name = "pp_dimension",
    .visible_columns =
        "k INTEGER, eigenvalue REAL, canonical_correlation REAL, p_value REAL, "
        "is_noise INTEGER, wilks REAL, f REAL, df1 INTEGER, df2 REAL, "
        "likelihood_ratio REAL, p_likelihood_ratio REAL, bartlett REAL, p_bartlett REAL",
    .hidden_columns =
        "eigenvalue_low REAL HIDDEN, eigenvalue_high REAL HIDDEN, p_unequal REAL HIDDEN, "
        "p_equal_covariance REAL HIDDEN",
    .request = {.fit = PP_REQUIRED,
                .rows = PP_OPTIONAL,
                .estimator = &pp_lda_estimator,
                .index_policy = PP_INDEX_DEFAULT},
    .fill_result = fill_dimension,
    .lazy_columns = PP_COLUMN_BIT(EIGENVALUE_LOW) | PP_COLUMN_BIT(EIGENVALUE_HIGH),
    .compute_lazy_value = compute_confidence_limit};
