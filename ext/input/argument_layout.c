#include "ext/input/argument_layout.h"

/* The class is the first value and the vector the last, unless `columns` says otherwise. */
static pp_status create_named_header(pp_call *call, pp_pool *pool, const pp_spec *spec,
                                     size_t value_count, pp_header *header) {
  const pp_value_list *names = &spec->values[PP_OPTION_COLUMNS];
  size_t offset = spec->options.estimator->is_supervised && names->count != value_count;
  if (spec->is_set[PP_OPTION_COLUMNS] && names->count + offset != value_count)
    return pp_set_input_error(
        &call->task, "\"columns\" has %zu names for %zu values; give one name for each value",
        names->count, value_count);
  pp_schema schema = pp_create_element_schema(pool, value_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = value_count; j-- > 0;)
    schema.columns[j].name = j < offset     ? pp_get_option_text(spec, PP_OPTION_CLASS)
                             : names->count ? pp_get_value(names, j - offset).bytes
                                            : schema.columns[j - offset].name;
  if (names->count == 0 && spec->is_set[PP_OPTION_VECTOR])
    schema.columns[value_count - 1].name = pp_get_option_text(spec, PP_OPTION_VECTOR);
  PP_TRY(pp_create_header(pool, schema, header));
  header->error_hint = "; name the values with \"columns\"";
  return PP_OK;
}

static pp_status assign_argument_roles(pp_call *call, pp_pool *pool, pp_spec *spec,
                                       pp_header *header) {
  pp_roles *roles = &header->roles;
  PP_TRY(pp_assign_roles(call, spec, header));
  if (roles->class == PP_NO_COLUMN && header->schema.column_count > 0 &&
      spec->options.estimator->is_supervised) {
    roles->class = 0;
    header->columns[0].status = PP_COLUMN_CLASS;
    if (header->columns[0].name) /* so that `color` can name it */
      PP_TRY(
          pp_add_option(call, pool, spec, PP_OPTION_CLASS, pp_make_text(header->columns[0].name)));
  }
  if (roles->vector != PP_NO_COLUMN && roles->vector != header->schema.column_count - 1)
    return pp_set_input_error(&call->task,
                              "the vector must be the last value; pass it after the others");
  return PP_OK;
}

/* Selects among the elements of the vector, which replace the last column of `header`. */
static pp_status expand_vector(pp_call *call, pp_pool *pool, const pp_spec *spec,
                               size_t value_count, pp_header *header) {
  size_t offset = header->schema.column_count - 1;
  for (size_t j = 0; j < offset; j++)
    if (header->columns[j].status == PP_COLUMN_VARIABLE &&
        !pp_is_matched_by_option(spec, PP_OPTION_EXCLUDE, header->columns[j].name))
      return pp_set_input_error(
          &call->task,
          "value %zu is unused, since the vector's elements are the "
          "variables; name it with \"columns\", and make it the key, class or weight",
          j + 1);
  pp_header elements;
  PP_TRY(pp_create_header(pool, pp_create_element_schema(pool, value_count - offset), &elements));
  elements.parent = header;
  PP_TRY(pp_select_columns(call, spec, false, &elements));
  pp_input_column *columns = PP_ALLOCATE(pool, pp_input_column, value_count);
  pp_schema schema = {value_count, PP_ALLOCATE(pool, pp_column, value_count)};
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < value_count; j++) {
    columns[j] = j < offset ? header->columns[j] : elements.columns[j - offset];
    schema.columns[j] = pp_make_numeric_column(columns[j].name);
  }
  for (size_t j = 0; j < elements.selected_count; j++)
    elements.selected_indices[j] += offset;
  *header = (pp_header){schema, columns, header->roles, elements.selected_count,
                        elements.selected_indices};
  return PP_OK;
}

pp_status pp_build_argument_layout(pp_call *call, pp_pool *pool, pp_spec *spec,
                                   size_t argument_count, size_t value_count, pp_header *header) {
  bool has_vector = spec->is_set[PP_OPTION_VECTOR];
  PP_TRY(create_named_header(call, pool, spec, has_vector ? argument_count : value_count, header));
  PP_TRY(assign_argument_roles(call, pool, spec, header));
  PP_TRY(has_vector ? expand_vector(call, pool, spec, value_count, header)
                    : pp_select_columns(call, spec, false, header));
  if (header->selected_count == 0)
    return pp_set_input_error(
        &call->task,
        "no value is left to fit; pass numbers besides any class, key and excluded values");
  if (header->selected_count > PP_MAX_VARIABLES)
    return pp_set_error(&call->task, PP_TOO_BIG,
                        "there are %zu variables, and the limit is 4,096; pass fewer",
                        header->selected_count);
  for (size_t j = 0; j < header->selected_count; j++)
    header->columns[header->selected_indices[j]].is_named =
        spec->is_set[PP_OPTION_COLUMNS] && !spec->is_set[PP_OPTION_CATEGORICAL];
  PP_TRY(pp_apply_declared_types(call, spec, header));
  return pp_check_variable_count(call, &spec->options, header->selected_count);
}
