/* pp_project: the scores of each row, computed on access. */
#include "core/estimator/predict.h"
#include "core/model/cross_validation.h"
#include "ext/sqlite/conversion.h"
#include "ext/vtab/table_function.h"

#include <math.h>
#include <string.h>

enum {
  ID,
  P1,
  P2,
  P3,
  DISTANCE,
  P4,
  SCORES = P4 + 29,
  ROW_POSITION,
  PREDICTED,
  PREDICTED_CV,
  PROBABILITY,
  PROBABILITIES
};
constexpr int MAX_NUMBER_LENGTH = 32;

typedef struct projection_context {
  bool is_complete;
  pp_prepared_row prepared_row;
  double *scores;
  size_t *refit_predictions; /* from pp_cross_validate; may be NULL */
  double *probabilities;
  double weight_scale;     /* scales fractional weights as in the fit; 0 for frequency weights */
  pp_value_list json_keys; /* each class's label as a JSON string */
  char *json_buffer;
} projection_context;

static pp_status quote_labels(pp_call *call, pp_pool *pool, const pp_value_list *labels,
                              pp_value_list *keys) {
  PP_SCOPED_STATEMENT(statement);
  PP_TRY(pp_prepare_sql(call, &statement,
                        "SELECT json_quote(CASE WHEN ?1 >= x'' THEN hex(?1) ELSE ?1 || '' END)"));
  for (size_t class_index = 0; class_index < labels->count; class_index++) {
    pp_value key;
    sqlite3_reset(statement);
    PP_TRY(pp_bind_value(call, statement, 1, pp_get_value(labels, class_index)));
    PP_TRY(pp_convert_result_code(call, sqlite3_step(statement)));
    PP_TRY(pp_convert_value(sqlite3_column_value(statement, 0), &key));
    pp_append_value(pool, keys, key);
  }
  return pp_check_allocations(pool);
}

static pp_status compute_weight_scale(pp_call *call, const pp_state *state, double *scale) {
  pp_selection fitted_rows;
  if (!pp_has_fractional_weights(&state->dataset) || !pp_has_directions(&state->fit))
    return PP_OK;
  PP_TRY(pp_select_scorable_rows(&call->task, &call->pool, &state->fit, &state->dataset,
                                 &fitted_rows));
  *scale = (double)state->fit.row_count / pp_sum_row_weights(&state->dataset, fitted_rows);
  return PP_OK;
}

static pp_status fill_projection(pp_call *call, pp_result *result) {
  const pp_state *state = &result->source.state;
  const pp_fit *fit = &state->fit;
  pp_pool *pool = &result->pool;
  size_t class_count = fit->classes.labels.count;
  projection_context *context = result->user_data = PP_ALLOCATE(pool, projection_context, 1);
  PP_TRY(pp_check_allocations(pool));
  *context = (projection_context){.prepared_row = pp_create_prepared_row(pool, &fit->preparation),
                                  .scores = PP_ALLOCATE(pool, double, fit->direction_count),
                                  .probabilities = PP_ALLOCATE(pool, double, class_count)};
  if (pp_is_column_used(result, PROBABILITIES))
    PP_TRY(quote_labels(call, pool, &fit->classes.labels, &context->json_keys));
  if (pp_is_column_used(result, PREDICTED_CV) && !result->source.is_applied) {
    PP_TRY(compute_weight_scale(call, state, &context->weight_scale));
    PP_TRY(pp_cross_validate(&call->task, pool, &state->dataset, &result->source.spec.options, fit,
                             &context->refit_predictions));
  }
  context->json_buffer = PP_ALLOCATE(pool, char,
                                     (fit->direction_count + class_count + 1) * MAX_NUMBER_LENGTH +
                                         context->json_keys.heap_size);
  result->row_count = state->dataset.row_count;
  return PP_OK;
}

static void load_projection_row(pp_result *result, size_t row) {
  const pp_state *state = &result->source.state;
  projection_context *context = result->user_data;
  context->is_complete =
      pp_has_directions(&state->fit) &&
      pp_prepare_dataset_row(&state->fit.preparation, &state->dataset, row, &context->prepared_row);
}

/* Writes `values` to `json` as an array, or as an object if `keys` is not NULL. */
static pp_value format_json(char *json, const double *values, size_t value_count,
                            const pp_value_list *keys) {
  char *end = json;
  for (size_t i = 0; i < value_count; i++) {
    *end++ = (char)(i ? ',' : keys ? '{' : '[');
    if (keys) {
      pp_value key = pp_get_value(keys, i);
      end = (char *)memcpy(end, key.bytes, key.size) + key.size;
      *end++ = ':';
    }
    end += strlen(sqlite3_snprintf(MAX_NUMBER_LENGTH, end, isfinite(values[i]) ? "%!.17g" : "null",
                                   values[i]));
  }
  memcpy(end, keys ? "}" : "]", 2);
  return pp_make_text(json);
}

static pp_value format_all_scores(projection_context *context, const pp_fit *fit) {
  for (size_t k = 0; k < fit->direction_count; k++)
    context->scores[k] = pp_compute_score(fit, context->prepared_row.standardized, k);
  return format_json(context->json_buffer, context->scores, fit->direction_count, nullptr);
}

static size_t classify_leave_one_out(projection_context *context, const pp_fit *fit,
                                     const pp_dataset *dataset, size_t row) {
  size_t class_index = pp_find_class_index(&fit->classes, pp_get_value(&dataset->classes, row));
  double weight = pp_get_user_weight(dataset, row);
  if (class_index == SIZE_MAX || !(weight > 0)) /* the row was excluded from the fit */
    return pp_classify_row(fit, &context->prepared_row, context->scores, nullptr);
  if (context->refit_predictions)
    return context->refit_predictions[row];
  return pp_classify_leave_one_out(fit, &context->prepared_row, class_index,
                                   context->weight_scale > 0 ? weight * context->weight_scale : 1,
                                   context->scores);
}

static pp_value get_classification_value(projection_context *context, const pp_source *source,
                                         size_t row, int column) {
  const pp_fit *fit = &source->state.fit;
  const pp_value_list *labels = &fit->classes.labels;
  if (column != PREDICTED && !fit->estimator->is_supervised)
    return pp_make_null();
  if (column == PREDICTED_CV)
    return source->is_applied
               ? pp_make_null()
               : pp_get_value(labels,
                              classify_leave_one_out(context, fit, &source->state.dataset, row));
  size_t predicted_class = pp_classify_row(fit, &context->prepared_row, context->scores,
                                           column == PREDICTED ? nullptr : context->probabilities);
  if (column == PREDICTED || predicted_class == SIZE_MAX)
    return pp_get_value(labels, predicted_class);
  return column == PROBABILITY ? pp_make_real(context->probabilities[predicted_class])
                               : format_json(context->json_buffer, context->probabilities,
                                             labels->count, &context->json_keys);
}

static pp_value get_projection_value(pp_result *result, size_t row, int column) {
  const pp_state *state = &result->source.state;
  if (column == ID)
    return pp_get_value(&state->dataset.keys, row);
  if (column == ROW_POSITION)
    return pp_make_count(result->first_row + row + 1);
  projection_context *context = result->user_data;
  if (!context->is_complete)
    return pp_make_null();
  if (column == DISTANCE)
    return pp_make_real(pp_compute_row_distance(&state->fit, &context->prepared_row));
  if (column == SCORES)
    return format_all_scores(context, &state->fit);
  if (column >= PREDICTED)
    return get_classification_value(context, &result->source, row, column);
  size_t k = (size_t)(column < DISTANCE ? column - P1 : column - P4 + 3);
  return k < state->fit.direction_count
             ? pp_make_real(pp_compute_score(&state->fit, context->prepared_row.standardized, k))
             : pp_make_null();
}

#define SCORE_COLUMN(k) "p" #k " REAL HIDDEN, "

const pp_table_function pp_project_table = {
    .name = "pp_project",
    .visible_columns = "id, p1 REAL, p2 REAL, p3 REAL, distance REAL",
    .hidden_columns = SCORE_COLUMN(4) SCORE_COLUMN(5) SCORE_COLUMN(6) SCORE_COLUMN(7) SCORE_COLUMN(
        8) SCORE_COLUMN(9) SCORE_COLUMN(10) SCORE_COLUMN(11) SCORE_COLUMN(12) SCORE_COLUMN(13)
        SCORE_COLUMN(14) SCORE_COLUMN(15) SCORE_COLUMN(16) SCORE_COLUMN(17) SCORE_COLUMN(
            18) SCORE_COLUMN(19) SCORE_COLUMN(20) SCORE_COLUMN(21) SCORE_COLUMN(22) SCORE_COLUMN(23)
            SCORE_COLUMN(24) SCORE_COLUMN(25) SCORE_COLUMN(26) SCORE_COLUMN(27) SCORE_COLUMN(28)
                SCORE_COLUMN(29) SCORE_COLUMN(30) SCORE_COLUMN(31) SCORE_COLUMN(
                    32) "scores TEXT HIDDEN, row_position INTEGER HIDDEN, predicted HIDDEN, "
                        "predicted_cv HIDDEN, probability REAL HIDDEN, probabilities TEXT HIDDEN",
    .request = {.fit = PP_REQUIRED, .rows = PP_REQUIRED, .accepts_model = true},
    .fill_result = fill_projection,
    .get_value = get_projection_value,
    .load_row = load_projection_row,
    .json_columns = PP_COLUMN_BIT(SCORES) | PP_COLUMN_BIT(PROBABILITIES),
    .is_keyed = true,
    .secondary_key_column = ROW_POSITION};
