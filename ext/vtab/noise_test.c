/* pp_test: tests each direction against noise. A direction's test runs when a query reads its
 * result. */
#include "core/inference/noise_test.h"
#include "ext/vtab/table_function.h"

enum {
  K,
  EIGENVALUE,
  P_VALUE,
  IS_NOISE,
  EVIDENCE,
  REPLICATES,
  P_LAMBDA,
  CRITICAL_LAMBDA,
  TAIL_SUM,
  P_SUM,
  CRITICAL_SUM,
  N,
  COLUMN_COUNT
};

static pp_status fill_test(pp_call *call, pp_result *result) {
  const pp_state *state = &result->source.state;
  pp_noise_test *test = nullptr;
  pp_status status = pp_create_noise_test(&call->task, &result->pool, &state->dataset,
                                          &result->source.spec.options, &state->fit, &test);
  if (status != PP_OK)
    return pp_ignore_small_group_error(&result->source, status);
  result->user_data = test;
  for (size_t k = 0; k < state->fit.direction_count; k++) {
    double tail_sum = 0;
    for (size_t j = k; j < state->fit.direction_count; j++)
      tail_sum += pp_compute_eigenvalue_statistic(state->fit.estimator, state->fit.eigenvalues[j]);
    pp_value values[COLUMN_COUNT] = {[K] = pp_make_count(k + 1),
                                     [EIGENVALUE] = pp_make_real(state->fit.eigenvalues[k]),
                                     [TAIL_SUM] = pp_make_real(tail_sum),
                                     [N] = pp_make_count(state->fit.row_count)};
    pp_append_result_row(result, values, COLUMN_COUNT);
  }
  return PP_OK;
}

static pp_status compute_test_value(pp_call *call, pp_result *result, size_t row, int column,
                                    pp_value *value) {
  pp_test_result test_result;
  PP_TRY(pp_get_test_result(&call->task, result->user_data, row, column != IS_NOISE, &test_result));
  const pp_value values[COLUMN_COUNT] = {
      [P_VALUE] = pp_make_real(test_result.p_value),
      [IS_NOISE] = pp_make_integer(test_result.is_noise),
      [EVIDENCE] = pp_make_text(test_result.rejecting_statistic),
      [REPLICATES] = pp_make_count(test_result.replicate_count),
      [P_LAMBDA] = pp_make_real(test_result.lambda.p_value),
      [CRITICAL_LAMBDA] = pp_make_real(test_result.lambda.critical_value),
      [P_SUM] = pp_make_real(test_result.tail_sum.p_value),
      [CRITICAL_SUM] = pp_make_real(test_result.tail_sum.critical_value)};
  *value = values[column];
  return PP_OK;
}

const pp_table_function pp_test_table = {
    .name = "pp_test",
    .visible_columns = "k INTEGER, eigenvalue REAL, p_value REAL, is_noise INTEGER, evidence TEXT, "
                       "replicates INTEGER",
    .hidden_columns = "p_lambda REAL HIDDEN, critical_lambda REAL HIDDEN, tail_sum REAL HIDDEN, "
                      "p_sum REAL HIDDEN, critical_sum REAL HIDDEN, n INTEGER HIDDEN",
    .request = {.fit = PP_REQUIRED, .rows = PP_REQUIRED},
    .fill_result = fill_test,
    .lazy_columns = PP_COLUMN_MASK_FROM(P_VALUE) & ~(PP_COLUMN_BIT(TAIL_SUM) | PP_COLUMN_BIT(N)),
    .compute_lazy_value = compute_test_value};
