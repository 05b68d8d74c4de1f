/* pp_outliers: the outlier score of each row, computed on access. */
#include "core/outlier/scorer.h"
#include "ext/vtab/table_function.h"

#include <math.h>

enum { ID, SCORE, DISTANCE, P_VALUE, IS_OUTLIER, VARIABLE, VALUE, EXPECTED };

typedef struct outlier_context {
  pp_outlier_scorer *scorer; /* NULL for a model that has no directions */
  pp_outlier_test test;      /* of the loaded row */
  bool has_attribution;
  pp_attribution attribution;
} outlier_context;

static pp_status fill_outliers(pp_call *call, pp_result *result) {
  const pp_state *state = &result->source.state;
  outlier_context *context = result->user_data = PP_ALLOCATE(&result->pool, outlier_context, 1);
  PP_TRY(pp_check_allocations(&result->pool));
  result->row_count = state->dataset.row_count;
  if (!pp_has_directions(&state->fit))
    return PP_OK;
  return pp_create_outlier_scorer(&call->task, &result->pool, &state->fit,
                                  result->source.spec.options.alpha, &context->scorer);
}

static void score_outlier_row(pp_result *result, size_t row) {
  outlier_context *context = result->user_data;
  context->has_attribution = false;
  context->test = context->scorer
                      ? pp_test_dataset_outlier(context->scorer, &result->source.state.dataset, row)
                      : (pp_outlier_test){NAN};
}

static pp_value get_attribution_value(outlier_context *context, const pp_state *state, int column) {
  if (!context->has_attribution)
    context->attribution = pp_compute_attribution(context->scorer);
  context->has_attribution = true;
  size_t index = context->attribution.variable_index;
  if (column == VARIABLE)
    return pp_make_text(state->fit.preparation.schema.columns[index].name);
  const pp_column *variable = &state->dataset.schema.columns[index];
  double cell = column == VALUE ? context->attribution.value : context->attribution.expected_value;
  return variable->type == PP_CATEGORICAL ? pp_get_level_name(variable->levels, cell)
                                          : pp_make_real(cell);
}

static pp_value get_outlier_value(pp_result *result, size_t row, int column) {
  const pp_state *state = &result->source.state;
  if (column == ID)
    return pp_get_value(&state->dataset.keys, row);
  outlier_context *context = result->user_data;
  if (isnan(context->test.p_value))
    return pp_make_null();
  switch (column) {
  case SCORE:
    return pp_make_real(pp_compute_outlier_score(context->scorer));
  case DISTANCE:
    return pp_make_real(pp_compute_outlier_distance(context->scorer));
  case P_VALUE:
    return pp_make_real(context->test.p_value);
  case IS_OUTLIER:
    return pp_make_integer(context->test.is_outlier);
  default:
    return get_attribution_value(context, state, column);
  }
}

const pp_table_function pp_outliers_table = {
    .name = "pp_outliers",
    .visible_columns =
        "id, score REAL, distance REAL, p_value REAL, is_outlier INTEGER, variable TEXT, "
        "value, expected",
    .request = {.fit = PP_REQUIRED,
                .rows = PP_REQUIRED,
                .accepts_model = true,
                .estimator = &pp_robust_estimator,
                .needs_summary = true},
    .fill_result = fill_outliers,
    .load_row = score_outlier_row,
    .get_value = get_outlier_value,
    .is_keyed = true};
