/* pp_mixture(weight, mean, covariance [, spec]): builds the model of a Gaussian mixture, with one
 * component per row. */
#include "core/model/mixture.h"
#include "ext/functions/aggregate_internal.h"
#include "ext/functions/argument_iterator_internal.h"
#include "ext/functions/functions.h"
#include "ext/input/header.h"
#include "ext/source/state_blob.h"

typedef struct mixture_group {
  pp_aggregate_group group;
  size_t component_count, capacity;
  pp_component *components;
  pp_spec spec;
} mixture_group;

static pp_status read_finite_number(pp_call *call, sqlite3_value *value, const char *argument_name,
                                    double *number) {
  pp_parse_result parse_result = pp_read_number(value, number);
  if (parse_result == PP_PARSED_NUMBER)
    return PP_OK;
  pp_value converted_value;
  PP_TRY(parse_result == PP_PARSE_NO_MEMORY ? PP_NO_MEMORY
                                            : pp_convert_value(value, &converted_value));
  return pp_set_input_error(&call->task, "the %s holds %s, where a finite number is needed",
                            argument_name, pp_quote_value(converted_value).text);
}

typedef struct number_list {
  const char *argument_name;
  double *data;
  size_t capacity;
  size_t count;                 /* may exceed capacity */
  pp_value_list *nested_arrays; /* receives nested arrays; NULL if they are not allowed */
} number_list;

static pp_status read_number_list(pp_call *call, pp_argument_iterator *iterator,
                                  number_list *list) {
  for (sqlite3_value *value;;) {
    PP_TRY(pp_read_next_argument(call, iterator, &value));
    if (!value)
      return pp_check_allocations(&call->pool);
    if (list->nested_arrays && pp_is_json_array(value)) {
      pp_value json;
      PP_TRY(pp_convert_value(value, &json));
      pp_append_value(&call->pool, list->nested_arrays, json);
    } else if (list->count++ < list->capacity) {
      PP_TRY(read_finite_number(call, value, list->argument_name, &list->data[list->count - 1]));
    }
  }
}

static pp_status read_argument(pp_call *call, sqlite3_context *context, sqlite3_value *argument,
                               number_list *list) {
  PP_SCOPED_ARGUMENT_ITERATOR(iterator);
  PP_TRY(pp_open_argument_iterator(call, context, 1, &argument, true, &iterator));
  return read_number_list(call, &iterator, list);
}

/* `json` is an array of rows, or a flat array of all d * d entries. */
static pp_status read_covariance(pp_call *call, sqlite3_context *context, sqlite3_value *json,
                                 pp_matrix covariance) {
  size_t d = covariance.row_count;
  pp_value_list rows = {};
  number_list flat_list = {"covariance", covariance.data, d * d, .nested_arrays = &rows};
  PP_TRY(read_argument(call, context, json, &flat_list));
  bool is_square = rows.count ? rows.count == d && flat_list.count == 0 : flat_list.count == d * d;
  for (size_t i = 0; i < rows.count && is_square; i++) {
    number_list row = {flat_list.argument_name, pp_get_row(covariance, i), d};
    PP_SCOPED_ARGUMENT_ITERATOR(iterator);
    PP_TRY(pp_open_json_array(call, context, pp_get_value(&rows, i), &iterator));
    PP_TRY(read_number_list(call, &iterator, &row));
    is_square = row.count == d;
  }
  if (is_square)
    return PP_OK;
  return pp_set_input_error(
      &call->task,
      "the mean has %zu values, so the covariance must be a JSON array of %zu arrays "
      "of %zu numbers",
      d, d, d);
}

static pp_status read_component(pp_call *call, sqlite3_context *context, mixture_group *mixture,
                                sqlite3_value **arguments, pp_component *component) {
  pp_pool *pool = &mixture->group.pool;
  double mean_buffer[PP_MAX_COLUMNS];
  number_list mean = {"mean", mean_buffer, PP_MAX_COLUMNS};
  PP_TRY(read_argument(call, context, arguments[1], &mean));
  size_t d = mean.count;
  if (d == 0 || d > PP_MAX_COLUMNS)
    return pp_set_input_error(&call->task,
                              "the mean has %zu values; give a JSON array of 1 to %d numbers", d,
                              PP_MAX_COLUMNS);
  *component = (pp_component){0, pp_clone_memory(pool, mean_buffer, d, sizeof *mean_buffer),
                              pp_create_matrix(pool, d, d), mixture->component_count};
  PP_TRY(pp_check_allocations(pool));
  if (d != mixture->components[0].covariance.row_count)
    return pp_set_input_error(&call->task, "the mean has %zu values, but that of row 1 has %zu", d,
                              mixture->components[0].covariance.row_count);
  PP_TRY(read_finite_number(call, arguments[0], "weight", &component->weight));
  PP_TRY(read_covariance(call, context, arguments[2], component->covariance));
  return pp_check_component(&call->task, component);
}

static pp_status check_options(pp_call *call, const pp_spec *spec, size_t column_count) {
  pp_spec default_spec = {};
  PP_TRY(pp_add_option(call, &call->pool, &default_spec, PP_OPTION_INDEX,
                       pp_make_text(pp_get_estimator_name(spec->options.estimator))));
  PP_TRY(pp_resolve_options(call, &default_spec));
  const char *option_name = pp_find_differing_fit_option(&default_spec, spec);
  if (option_name)
    return pp_set_input_error(&call->task,
                              "option \"%s\" is for rows, and a mixture has none; leave it out",
                              option_name);
  size_t name_count = spec->values[PP_OPTION_COLUMNS].count;
  if (name_count && name_count != column_count)
    return pp_set_input_error(&call->task,
                              "\"columns\" has %zu names for %zu variables; give one for each",
                              name_count, column_count);
  return PP_OK;
}

static pp_status add_component(pp_call *call, sqlite3_context *context, void *group,
                               size_t argument_count, sqlite3_value **arguments) {
  if (argument_count != 3 && argument_count != 4)
    return pp_set_input_error(&call->task, "takes (weight, mean, covariance) and an optional spec");
  mixture_group *mixture = group;
  PP_TRY(pp_read_group_spec(call, &mixture->group, argument_count == 4 ? arguments[3] : nullptr,
                            &mixture->spec));
  if (mixture->component_count == mixture->capacity) {
    mixture->capacity = 2 * mixture->capacity + 8;
    mixture->components = pp_resize_memory(&mixture->group.pool, mixture->components,
                                           mixture->capacity, sizeof(pp_component));
    PP_TRY(pp_check_allocations(&mixture->group.pool));
  }
  pp_component *component = &mixture->components[mixture->component_count++];
  return pp_prefix_row_number(call, read_component(call, context, mixture, arguments, component),
                              mixture->component_count);
}

static pp_status finish_mixture(pp_call *call, sqlite3_context *context, void *group) {
  const mixture_group *mixture = group;
  pp_state model = {};
  pp_fit *fit = &model.fit;
  const pp_value_list *names = &mixture->spec.values[PP_OPTION_COLUMNS];
  size_t column_count = mixture->components->covariance.row_count;
  PP_TRY(check_options(call, &mixture->spec, column_count));
  PP_TRY(pp_fit_mixture(&call->task, &call->pool, mixture->components, mixture->component_count,
                        mixture->spec.options.estimator, fit));
  PP_TRY(pp_serialize_spec(&call->pool, &mixture->spec, &model.settings));
  fit->preparation.schema = pp_create_element_schema(&call->pool, column_count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (size_t j = 0; j < names->count; j++)
    fit->preparation.schema.columns[j].name = pp_get_value(names, j).bytes;
  return pp_set_result_state(call, context, &model);
}

static const pp_aggregate aggregate = {"pp_mixture", sizeof(mixture_group), add_component,
                                       finish_mixture};

void pp_step_mixture(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_step_aggregate(&aggregate, context, argument_count, arguments);
}

void pp_finalize_mixture(sqlite3_context *context) {
  pp_finish_aggregate(&aggregate, context);
}
