/* pp_score, pp_distance and pp_classify: a model applied to one row. */
#include "core/estimator/predict.h"
#include "core/model/registry.h"
#include "core/outlier/scorer.h"
#include "ext/functions/argument_iterator_internal.h"
#include "ext/functions/functions.h"
#include "ext/functions/statement_cache_internal.h"
#include "ext/input/notation.h"
#include "ext/input/typed_values.h"
#include "ext/sqlite/vector_parser.h"

#include <math.h>
#include <string.h>

typedef struct row_function {
  const char *name, *usage;
  int first_value_index;

  /* Called after the row is preprocessed in model->prepared_row. */
  pp_status (*compute_result)(pp_call *call, pp_model *model, sqlite3_value **arguments,
                              pp_value *result);
} row_function;

/* Zeros and missing values are valid in any unit. */
static pp_status check_unit(pp_call *call, const pp_model *model, size_t j, pp_value unit) {
  if (!islessgreater(model->prepared_row.variables[j], 0))
    return PP_OK;
  const pp_column *column = &model->fit.preparation.schema.columns[j];
  return pp_check_unit(call, column->name, unit, column->notation.unit);
}

/* As in a table, numeric text is the level of its number, and 'NA' is missing unless it is a level.
 */
static pp_status read_level(const pp_levels *levels, sqlite3_value *value, double *cell) {
  pp_value name;
  PP_TRY(pp_convert_value(value, &name));
  *cell = pp_find_level(levels, name);
  if (name.type != PP_TEXT || !isgreaterequal(*cell, (double)levels->names.count))
    return PP_OK;
  double number;
  pp_value text = pp_trim_value(name);
  bool is_zero_padded = text.size > 1 && text.bytes[0] == '0' && text.bytes[1] != '.';
  if (!is_zero_padded && pp_read_number(value, &number) <= PP_PARSED_MISSING)
    *cell = pp_find_level(levels, pp_make_real(number));
  return PP_OK;
}

static pp_status read_date(pp_call *call, const char *name, sqlite3_value *value, double *seconds) {
  double number;
  pp_parse_result parse_result = pp_read_number(value, &number);
  bool is_missing =
      parse_result == PP_PARSED_MISSING || (parse_result == PP_PARSED_NUMBER && number == 0);
  *seconds = is_missing ? NAN : pp_read_date(value);
  if (is_missing || !isnan(*seconds))
    return PP_OK;
  pp_value text;
  PP_TRY(pp_convert_value(value, &text));
  return pp_set_input_error(&call->task,
                            "\"%.80s\" is %s, which is not a date; write it as '2024-12-31'", name,
                            pp_quote_value(text).text);
}

static pp_status read_value(pp_call *call, const pp_model *model, size_t j, sqlite3_value *value) {
  const pp_column *column = &model->fit.preparation.schema.columns[j];
  const char *name = column->name;
  pp_notation notation = column->notation;
  double *number = &model->prepared_row.variables[j];
  if (column->type == PP_CATEGORICAL)
    return read_level(column->levels, value, number);
  if (column->type == PP_DATE)
    return read_date(call, name, value, number);
  if (!model->has_notations)
    return pp_read_variable(call, value, name, number);
  pp_value unit = pp_make_null();
  pp_parse_result parse_result =
      pp_read_with_separators(value, notation.decimal_separators, number, &unit);
  pp_parsed_number numeral;
  if (strcmp(notation.unit, "K") == 0 && sqlite3_value_type(value) == SQLITE_TEXT &&
      pp_read_formatted_number(value, &numeral) == PP_PARSED_NUMBER && numeral.has_k_suffix)
    *number /= 1000; /* kelvin, as in the fitted column */
  return parse_result <= PP_PARSED_MISSING ? check_unit(call, model, j, unit)
                                           : pp_set_number_error(call, value, parse_result, name);
}

/* Reads separate arguments, or a JSON array whose elements are not all plain numbers. */
static pp_status read_values(pp_call *call, sqlite3_context *context, const pp_model *model,
                             size_t argument_count, sqlite3_value **arguments,
                             size_t *value_count) {
  size_t column_count = model->fit.preparation.schema.column_count;
  PP_SCOPED_ARGUMENT_ITERATOR(iterator);
  PP_TRY(pp_open_argument_iterator(call, context, argument_count, arguments, argument_count == 1,
                                   &iterator));
  for (size_t j = 0;; j++) {
    sqlite3_value *value;
    PP_TRY(pp_read_next_argument(call, &iterator, &value));
    *value_count = j;
    if (!value)
      return PP_OK;
    if (j < column_count)
      PP_TRY(read_value(call, model, j, value));
  }
}

/* Reads the member of a JSON object at which `iterator` is. A JSON boolean is 1 or 0, unless the
 * levels have it only as text. */
static pp_status read_member(pp_call *call, const pp_model *model, size_t j,
                             const pp_argument_iterator *iterator, sqlite3_value *value) {
  PP_TRY(read_value(call, model, j, value));
  const pp_levels *levels = model->fit.preparation.schema.columns[j].levels;
  double *cell = &model->prepared_row.variables[j];
  if (!levels || !isgreaterequal(*cell, (double)levels->names.count))
    return PP_OK;
  pp_value json_type;
  PP_TRY(
      pp_convert_value(sqlite3_column_value(iterator->json_each, PP_JSON_TYPE_COLUMN), &json_type));
  if (pp_is_in_token_list(json_type, (const char *[]){"true", "false", nullptr}))
    *cell = pp_find_level(levels, json_type);
  return PP_OK;
}

/* Members that are not variables of the model are ignored. */
static pp_status read_object(pp_call *call, sqlite3_context *context, const pp_model *model,
                             pp_value json) {
  const pp_schema *schema = &model->fit.preparation.schema;
  double *variables = model->prepared_row.variables;
  for (size_t j = 0; j < schema->column_count; j++)
    variables[j] = INFINITY; /* marks a variable as not yet read */
  PP_SCOPED_ARGUMENT_ITERATOR(iterator);
  PP_TRY(pp_open_json_array(call, context, json, &iterator));
  for (size_t j = 0;; j++) {
    sqlite3_value *value;
    PP_TRY(pp_read_next_argument(call, &iterator, &value));
    if (!value)
      break;
    pp_value key;
    PP_TRY(pp_convert_value(sqlite3_column_value(iterator.json_each, PP_JSON_KEY_COLUMN), &key));
    if (j >= schema->column_count ||
        pp_compare_values(key, pp_make_text(schema->columns[j].name)) != 0)
      j = pp_find_schema_column(schema, key.bytes);
    if (j == PP_NO_COLUMN)
      continue;
    if (!isinf(variables[j]))
      return pp_set_input_error(&call->task,
                                "the JSON object repeats \"%.80s\"; give each column once",
                                schema->columns[j].name);
    PP_TRY(read_member(call, model, j, &iterator, value));
  }
  for (size_t j = 0; j < schema->column_count; j++)
    if (isinf(variables[j]))
      return pp_set_input_error(&call->task,
                                "the JSON object lacks \"%.80s\", a variable of the model; add it, "
                                "as null if it is missing",
                                schema->columns[j].name);
  return PP_OK;
}

static pp_status read_row(pp_call *call, sqlite3_context *context, const pp_model *model,
                          size_t argument_count, sqlite3_value **arguments) {
  const pp_column *columns = model->fit.preparation.schema.columns;
  size_t column_count = model->fit.preparation.schema.column_count, value_count = 0;
  pp_value single_argument = pp_make_count(0);
  if (argument_count == 1)
    PP_TRY(pp_convert_value(arguments[0], &single_argument));
  if (single_argument.type == PP_NULL) { /* a NULL array: every value is missing */
    for (size_t j = 0; j < column_count; j++)
      model->prepared_row.variables[j] = NAN;
    return PP_OK;
  }
  pp_value text = pp_trim_value(single_argument);
  if (text.type == PP_TEXT && text.size > 0 && text.bytes[0] == '{')
    return read_object(call, context, model, single_argument);
  bool is_vector =
      single_argument.type >= PP_TEXT && model->is_numeric &&
      pp_read_vector(single_argument, model->prepared_row.variables, column_count, &value_count);
  for (size_t j = 0; is_vector && model->has_notations && j < pp_min(value_count, column_count);
       j++)
    PP_TRY(check_unit(call, model, j, pp_make_null()));
  if (!is_vector)
    PP_TRY(single_argument.type == PP_BYTES && model->is_numeric
               ? pp_set_vector_error(call, single_argument, "the row")
               : read_values(call, context, model, argument_count, arguments, &value_count));
  if (value_count == column_count)
    return PP_OK;
  return pp_set_input_error(
      &call->task,
      "the model has %zu variables, from \"%.80s\" to \"%.80s\", but %zu values were "
      "given; pp_columns(model) lists them in order",
      column_count, columns[0].name, columns[column_count - 1].name, value_count);
}

/* SQLite retains the auxiliary data of a constant argument, which avoids comparing the bytes of a
 * large model. For a non-constant argument, setting it wastes an allocation, so it is set only
 * every LOOKUPS_PER_AUXDATA_UPDATE lookups. */
static pp_status find_model(pp_call *call, sqlite3_context *context, sqlite3_value *argument,
                            pp_model **model) {
  constexpr size_t LOOKUPS_PER_AUXDATA_UPDATE = 64;
  *model = sqlite3_get_auxdata(context, 0);
  if (*model)
    return PP_OK;
  pp_value blob;
  PP_TRY(pp_convert_value(argument, &blob));
  if (blob.type != PP_BYTES)
    return pp_set_input_error(&call->task,
                              "the first argument is %s, not a model; make one with pp_model",
                              pp_quote_value(blob).text);
  pp_statement_cache *cache = pp_get_statement_cache(call, context);
  PP_TRY(cache ? pp_get_decoded_model(call, &cache->decoded_models, blob, model) : PP_NO_MEMORY);
  if (++(*model)->lookup_count % LOOKUPS_PER_AUXDATA_UPDATE == 0)
    sqlite3_set_auxdata(context, 0, pp_retain_model(*model), pp_release_model);
  return PP_OK;
}

static pp_status apply_model(pp_call *call, const row_function *function, sqlite3_context *context,
                             int argument_count, sqlite3_value **arguments) {
  int first_value_index = function->first_value_index;
  if (argument_count <= first_value_index)
    return pp_set_input_error(&call->task, "too few arguments; it takes %s", function->usage);
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
    return PP_OK;
  pp_model *model;
  PP_TRY(find_model(call, context, arguments[0], &model));
  PP_TRY(read_row(call, context, model, argument_count - first_value_index,
                  arguments + first_value_index));
  if (pp_has_directions(&model->fit))
    pp_prepare_row(&model->fit.preparation, &model->prepared_row);
  pp_value result = pp_make_null();
  PP_TRY(function->compute_result(call, model, arguments, &result));
  pp_set_result_value(context, result);
  return PP_OK;
}

static void execute_row_function(const row_function *function, sqlite3_context *context,
                                 int argument_count, sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, function->name);
  pp_end_function_call(&call, context,
                       apply_model(&call, function, context, argument_count, arguments));
}

static pp_status compute_score(pp_call *call, pp_model *model, sqlite3_value **arguments,
                               pp_value *result) {
  double k;
  PP_TRY(pp_read_variable(call, arguments[1], "k", &k));
  if (k > floor(k))
    return pp_set_input_error(&call->task, "k, the second argument, must be a whole number from 1");
  if (k >= 1 && k <= (double)model->fit.direction_count)
    *result = pp_make_real(
        pp_compute_score(&model->fit, model->prepared_row.standardized, (size_t)k - 1));
  return PP_OK;
}

static pp_status compute_distance(pp_call *, pp_model *model, sqlite3_value **, pp_value *result) {
  if (pp_has_directions(&model->fit))
    *result = pp_make_real(pp_compute_row_distance(&model->fit, &model->prepared_row));
  return PP_OK;
}

static pp_status flag_outlier(pp_call *call, pp_model *model, pp_value *result) {
  if (!pp_has_directions(&model->fit))
    return PP_OK;
  pp_outlier_scorer *scorer = model->outlier_scorer;
  if (!scorer)
    PP_TRY(pp_create_outlier_scorer(&call->task, &model->pool, &model->fit, model->alpha, &scorer));
  model->outlier_scorer = scorer;
  pp_outlier_test test = pp_test_outlier(scorer, model->prepared_row.variables);
  if (!isnan(test.p_value))
    *result = pp_make_integer(test.is_outlier);
  return PP_OK;
}

static pp_status predict_class(pp_call *call, pp_model *model, sqlite3_value **, pp_value *result) {
  const pp_fit *fit = &model->fit;
  if (fit->estimator == &pp_robust_estimator)
    return flag_outlier(call, model, result);
  if (!fit->estimator->has_groups)
    return pp_set_input_error(&call->task,
                              "this model has no classes; fit one with the index \"lda\"");
  *result = pp_get_value(&fit->classes.labels,
                         pp_classify_row(fit, &model->prepared_row, model->scores, nullptr));
  return PP_OK;
}

void pp_execute_score(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  static const row_function function = {"pp_score", "(model, k, x1, x2, ...)", 2, compute_score};
  execute_row_function(&function, context, argument_count, arguments);
}

void pp_execute_distance(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  static const row_function function = {"pp_distance", "(model, x1, x2, ...)", 1, compute_distance};
  execute_row_function(&function, context, argument_count, arguments);
}

void pp_execute_classify(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  static const row_function function = {"pp_classify", "(model, x1, x2, ...)", 1, predict_class};
  execute_row_function(&function, context, argument_count, arguments);
}
