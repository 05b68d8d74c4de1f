/* pp_state(spec, x1, x2, ...): builds a state from the rows of a query. */
#include "ext/functions/aggregate_internal.h"
#include "ext/functions/argument_iterator_internal.h"
#include "ext/functions/functions.h"
#include "ext/input/argument_layout.h"
#include "ext/input/notation.h"
#include "ext/input/query.h"
#include "ext/input/row_sink.h"
#include "ext/input/validation.h"
#include "ext/sqlite/vector_parser.h"

typedef struct state_group {
  pp_aggregate_group base;
  pp_spec spec;
  size_t leading_null_count; /* rows with a NULL array before the value count was known */

  /* Set by the first row that determines the value count. */
  pp_header header; /* one column for each value */
  pp_row_sink sink;
  pp_parsed_column **parsed_columns; /* for each value; NULL unless it is parsed */
  double *elements;                  /* buffer for one vector */
} state_group;

typedef struct input_row {
  sqlite3_context *context;
  size_t argument_count;
  sqlite3_value **arguments;
  bool can_end_in_array;
} input_row;

/* A BLOB of at most 8 bytes may be a NumPy scalar, so it is a vector only if the spec sets
 * "vector". */
static pp_status find_vector(const state_group *group, const input_row *row, pp_value *vector) {
  *vector = pp_make_null();
  if (!row->can_end_in_array)
    return PP_OK;
  sqlite3_value *last_argument = row->arguments[row->argument_count - 1];
  bool is_blob =
      sqlite3_value_type(last_argument) == SQLITE_BLOB && sqlite3_value_bytes(last_argument) > 8;
  bool is_vector =
      group->spec.is_set[PP_OPTION_VECTOR] || is_blob || pp_is_json_array(last_argument);
  return is_vector ? pp_convert_value(last_argument, vector) : PP_OK;
}

/* Without the "vector" option, an array may contain text: a key, a class label, or numbers imported
 * as text. */
static bool is_vector_required(const state_group *group, pp_value vector) {
  return vector.type == PP_BYTES || group->spec.is_set[PP_OPTION_VECTOR];
}

static pp_status count_values(pp_call *call, const state_group *group, const input_row *row,
                              size_t *value_count) {
  pp_value vector;
  PP_TRY(find_vector(group, row, &vector));
  if (pp_read_vector(vector, nullptr, 0, value_count)) {
    *value_count += row->argument_count - 1;
    return PP_OK;
  }
  if (is_vector_required(group, vector))
    return pp_set_vector_error(call, vector, "the last value");
  PP_SCOPED_ARGUMENT_ITERATOR(iterator);
  PP_TRY(pp_open_argument_iterator(call, row->context, row->argument_count, row->arguments,
                                   row->can_end_in_array, &iterator));
  *value_count = 0;
  for (sqlite3_value *value;; ++*value_count) {
    PP_TRY(pp_read_next_argument(call, &iterator, &value));
    if (!value)
      return PP_OK;
  }
}

static pp_status open_sink(pp_call *call, state_group *group, const input_row *row) {
  pp_pool *pool = &group->base.pool;
  pp_header *header = &group->header;
  size_t value_count;
  PP_TRY(count_values(call, group, row, &value_count));
  PP_TRY(
      pp_build_argument_layout(call, pool, &group->spec, row->argument_count, value_count, header));
  group->sink = (pp_row_sink){
      .pool = pool, .spec = &group->spec, .header = header, .stores_descriptive_columns = true};
  group->parsed_columns = PP_ALLOCATE(pool, pp_parsed_column *, value_count);
  group->elements = PP_ALLOCATE(pool, double, value_count);
  PP_TRY(pp_open_sink(&group->sink, 0));
  for (size_t j = 0; j < group->sink.scanner.parsed_count; j++) {
    pp_parsed_column *column = &group->sink.scanner.parsed_columns[j];
    group->parsed_columns[column->descriptor - header->columns] = column;
  }
  return PP_OK;
}

static pp_status begin_row(pp_call *call, state_group *group) {
  pp_row_sink *sink = &group->sink;
  if (sink->scanner.buffered_row_count < sink->scanner.capacity)
    return PP_OK;
  pp_set_group_thread_count(call, &group->spec);
  if (sink->phase == PP_BUFFERING) {
    pp_dataset buffered = sink->block;
    buffered.row_count = sink->scanner.buffered_row_count;
    buffered.column_count = sink->candidate_count;
    PP_TRY(pp_check_accumulated_size(call, &group->spec, &buffered, 1));
  }
  return pp_begin_row(call, &sink->scanner);
}

static pp_status add_missing_row(pp_call *call, state_group *group) {
  pp_row_sink *sink = &group->sink;
  PP_TRY(begin_row(call, group));
  if (group->header.roles.key != PP_NO_COLUMN)
    pp_append_value(sink->pool, &sink->block.keys, pp_make_null());
  if (group->header.roles.class != PP_NO_COLUMN)
    pp_append_value(sink->pool, &sink->block.classes, pp_make_null());
  for (size_t j = 0; j < sink->scanner.parsed_count; j++)
    pp_store_number(&sink->scanner, &sink->scanner.parsed_columns[j], NAN);
  return pp_end_row(&sink->scanner);
}

/* The current row has shown that the K of the earlier rows meant thousands. */
static pp_status rescale_k_suffixes(pp_call *call, const pp_row_sink *sink,
                                    pp_parsed_column *column) {
  pp_column_statistics *statistics = &column->statistics;
  if (sink->phase != PP_BUFFERING ||
      statistics->units.kelvin_count + statistics->zero_count + 1 != statistics->number_count)
    return pp_report_diagnostic(
        call, nullptr, (pp_diagnostic){PP_LATE_THOUSANDS_SUFFIX, column->descriptor->name});
  for (size_t i = 0; column->values && i < sink->scanner.buffered_row_count; i++)
    column->values[i] *= 1000;
  statistics->units = (pp_unit_statistics){.k_suffix = PP_K_THOUSANDS,
                                           .value_counts.max_distinct_count = PP_MAX_UNITS};
  return PP_OK;
}

/* Unless the spec provides for categories or dates, text is an error in the row that has it. */
static bool can_have_text(const state_group *group, const pp_parsed_column *column) {
  return column != group->sink.weight &&
         (column->descriptor->is_named || column->descriptor->is_type_fixed ||
          group->spec.is_set[PP_OPTION_CATEGORICAL] ||
          group->spec.options.preparation.categorical_policy != PP_CATEGORICAL_FALSE);
}

static inline pp_status add_value(pp_call *call, state_group *group, size_t value_index,
                                  sqlite3_value *value) {
  pp_row_sink *sink = &group->sink;
  if (value_index == group->header.roles.key)
    PP_TRY(pp_collect_key(sink->pool, &sink->block.keys, value));
  if (value_index == group->header.roles.class)
    PP_TRY(pp_collect_label(sink->pool, &sink->block.classes, value));
  pp_parsed_column *column = value_index < group->header.schema.column_count
                                 ? group->parsed_columns[value_index]
                                 : nullptr;
  if (!column)
    return PP_OK;
  double number = pp_parse_field(&sink->scanner, column, value);
  if (column->statistics.units.kelvin_count > 0 && column->statistics.nonnumeric.count == 0 &&
      !pp_resolve_k_suffix(&column->statistics))
    PP_TRY(rescale_k_suffixes(call, sink, column));
  if (column == sink->weight && number < 0)
    return pp_set_input_error(&call->task, "the weight is negative; pass NULL to omit the row");
  return column->statistics.nonnumeric.count && !can_have_text(group, column)
             ? pp_read_variable(call, value, column->descriptor->name, &number)
             : PP_OK;
}

/* Sets `*vector_length` to 0 if the last argument must be read element by element. */
static pp_status add_vector(pp_call *call, state_group *group, const input_row *row,
                            size_t *vector_length) {
  pp_roles roles = group->header.roles;
  pp_value vector;
  PP_TRY(find_vector(group, row, &vector));
  size_t offset = row->argument_count - 1, value_count = group->header.schema.column_count,
         capacity = value_count - pp_min(offset, value_count);
  bool contains_role = pp_max(pp_max(roles.key + 1, roles.class + 1), roles.weight + 1) > offset;
  if (group->spec.is_set[PP_OPTION_VECTOR] && vector.type == PP_NULL) {
    for (*vector_length = 0; *vector_length < capacity; ++*vector_length)
      group->elements[*vector_length] = NAN;
  } else if (contains_role || !pp_read_vector(vector, group->elements, capacity, vector_length)) {
    *vector_length = 0;
    return is_vector_required(group, vector) ? pp_set_vector_error(call, vector, "the last value")
                                             : PP_OK;
  }
  for (size_t i = 0; i < pp_min(*vector_length, capacity); i++)
    if (group->parsed_columns[offset + i])
      pp_store_number(&group->sink.scanner, group->parsed_columns[offset + i], group->elements[i]);
  return PP_OK;
}

static pp_status add_row(pp_call *call, state_group *group, const input_row *row) {
  size_t vector_length = 0, value_index = 0;
  PP_TRY(begin_row(call, group));
  if (row->can_end_in_array)
    PP_TRY(add_vector(call, group, row, &vector_length));
  PP_SCOPED_ARGUMENT_ITERATOR(iterator);
  PP_TRY(pp_open_argument_iterator(call, row->context, row->argument_count - (vector_length > 0),
                                   row->arguments, row->can_end_in_array && vector_length == 0,
                                   &iterator));
  for (sqlite3_value *value;; value_index++) {
    PP_TRY(pp_read_next_argument(call, &iterator, &value));
    if (!value)
      break;
    PP_TRY(add_value(call, group, value_index, value));
  }
  if (value_index + vector_length != group->header.schema.column_count)
    return pp_set_input_error(&call->task,
                              "it has %zu values, but the rows before it have %zu; write null in a "
                              "JSON array for a missing value",
                              value_index + vector_length, group->header.schema.column_count);
  return pp_end_row(&group->sink.scanner);
}

static pp_status add_arguments(pp_call *call, sqlite3_context *context, void *data,
                               size_t argument_count, sqlite3_value **arguments) {
  state_group *group = data;
  if (argument_count < 2)
    return pp_set_input_error(&call->task, "too few arguments; it takes (spec, x1, x2, ...)");
  int type = sqlite3_value_type(arguments[0]);
  if (group->base.spec_text.count == 0 && type != SQLITE_TEXT && type != SQLITE_NULL)
    return pp_set_input_error(&call->task,
                              "the spec comes before the values, as in pp_state('jf2', x, y)");
  PP_TRY(pp_read_group_spec(call, &group->base, arguments[0], &group->spec));
  bool has_class = group->spec.options.estimator->is_supervised,
       has_vector = group->spec.is_set[PP_OPTION_VECTOR], is_open = group->parsed_columns;
  input_row row = {context, argument_count - 1, arguments + 1,
                   has_vector || argument_count - 1 <= 1 + (size_t)has_class};

  /* NULL may represent an array of any length. */
  if (row.can_end_in_array && row.argument_count != group->header.schema.column_count &&
      !(has_vector && is_open) &&
      sqlite3_value_type(arguments[argument_count - 1]) == SQLITE_NULL) {
    group->leading_null_count += !is_open;
    return is_open ? add_missing_row(call, group) : PP_OK;
  }
  if (!is_open) {
    PP_TRY(open_sink(call, group, &row));
    for (size_t i = 0; i < group->leading_null_count; i++)
      PP_TRY(add_missing_row(call, group));
  }
  size_t row_number = group->sink.scanner.scanned_row_count + 1;
  return pp_prefix_row_number(call, add_row(call, group, &row), row_number);
}

/* Unlike the rows of a table, the arguments cannot be parsed again. */
static pp_diagnostic diagnose_late_changes(const pp_row_sink *sink) {
  for (size_t j = 0; j < sink->scanner.parsed_count; j++) {
    const pp_parsed_column *column = &sink->scanner.parsed_columns[j];
    const pp_separator_statistics *separators = &column->statistics.separators;
    if (column->is_misparsed && column->descriptor->type == PP_NUMERIC)
      return (pp_diagnostic){PP_LATE_DECIMAL_COMMA, column->descriptor->name,
                             separators->examples[!separators->ambiguous_counts[PP_DECIMAL_POINT]]};
  }
  return (pp_diagnostic){pp_has_stale_columns(sink) ? PP_LATE_TYPE_CHANGE : PP_VALID};
}

static pp_status finish_state(pp_call *call, sqlite3_context *context, void *data) {
  state_group *group = data;
  pp_row_sink *sink = &group->sink;
  if (!group->parsed_columns)
    return PP_OK;
  PP_TRY(pp_resolve_options(call, &group->spec));
  PP_TRY(pp_record_block(call, sink));
  pp_resolve_columns(sink);
  PP_TRY(pp_validate_values(call, sink));
  PP_TRY(pp_report_diagnostic(call, nullptr, diagnose_late_changes(sink)));
  if (sink->is_sample_stale)
    PP_TRY(pp_nullify_na_class(call, &sink->dataset));
  PP_TRY(pp_finish_sink(call, sink));
  if (sink->dataset.column_count == 0)
    return pp_set_input_error(&call->task,
                              "no value is a variable; pass numbers, or set \"categorical\": true");
  return pp_return_group_state(call, context, &group->spec, &sink->dataset, sink->class_na_flags);
}

static const pp_aggregate aggregate = {"pp_state", sizeof(state_group), add_arguments,
                                       finish_state};

void pp_step_state(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  if (!pp_forward_scan_row(context, argument_count, arguments))
    pp_step_aggregate(&aggregate, context, argument_count, arguments);
}

void pp_finalize_state(sqlite3_context *context) {
  pp_finish_aggregate(&aggregate, context);
}
