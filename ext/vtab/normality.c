/* pp_normality: tests whether the rows are a sample from one multivariate normal distribution. */
#include "core/inference/normality.h"
#include "ext/vtab/table_function.h"

enum { P_VALUE = 4, DISTANCE_SE = 9, BOWMAN_FOSTER, P_BOWMAN_FOSTER };

static pp_status fill_normality(pp_call *call, pp_result *result) {
  const pp_source *source = &result->source;
  pp_normality_outputs requested_statistics =
      (pp_is_column_used(result, P_VALUE) ? PP_REQUEST_P_VALUE : 0) |
      (pp_is_column_used(result, DISTANCE_SE) ? PP_REQUEST_DISTANCE_ERROR : 0) |
      (pp_is_column_used(result, BOWMAN_FOSTER) ? PP_REQUEST_BOWMAN_FOSTER : 0) |
      (pp_is_column_used(result, P_BOWMAN_FOSTER) ? PP_REQUEST_P_BOWMAN_FOSTER : 0);
  pp_normality_result test;
  pp_status status = pp_test_normality(&call->task, &source->state.dataset, &source->spec.options,
                                       requested_statistics, &test);
  if (status != PP_OK)
    return pp_ignore_small_group_error(source, status);
  PP_ADD_ROW(result, pp_make_count(test.observation_count), pp_make_real(test.statistic),
             pp_make_real(test.degrees_of_freedom), pp_make_real(test.scale),
             pp_make_real(test.p_value), pp_make_real(test.trace),
             pp_make_real(test.critical_trace), pp_make_real(test.p_trace),
             pp_make_real(test.distance), pp_make_real(test.distance_error),
             pp_make_real(test.bowman_foster), pp_make_real(test.p_bowman_foster));
  return PP_OK;
}

const pp_table_function pp_normality_table = {
    .name = "pp_normality",
    .visible_columns = "n INTEGER, statistic REAL, dof REAL, scale REAL, p_value REAL",
    .hidden_columns = "trace REAL HIDDEN, critical_trace REAL HIDDEN, p_trace REAL HIDDEN, "
                      "distance REAL HIDDEN, distance_se REAL HIDDEN, bowman_foster REAL HIDDEN, "
                      "p_bowman_foster REAL HIDDEN",
    .request = {.rows = PP_REQUIRED},
    .fill_result = fill_normality};
