#include "ext/input/scanner.h"

#include "ext/sqlite/vector_parser.h"

constexpr size_t VALUES_PER_POLL = 16384;

/* Vectors are transposed in batches that fill whole cache lines of their elements' columns. */
constexpr size_t MAX_PENDING_VECTORS = 32;

pp_scanner pp_create_scanner(pp_pool *pool, const pp_header *header, size_t max_parsed_count,
                             size_t max_collector_count) {
  return (pp_scanner){
      .pool = pool,
      .fields = PP_ALLOCATE(pool, const char *, header->schema.column_count + 1),
      .parsed_columns = pp_resize_memory(pool, nullptr, max_parsed_count, sizeof(pp_parsed_column)),
      .collectors = PP_ALLOCATE(pool, pp_collector, max_collector_count)};
}

static size_t add_field(pp_scanner *scanner, const char *name) {
  size_t index = 0;
  while (index < scanner->field_count && scanner->fields[index] != name)
    index++;
  if (index == scanner->field_count)
    scanner->fields[scanner->field_count++] = name;
  return index;
}

void pp_add_collector(pp_scanner *scanner, const char *name, pp_collect_function *collect_value,
                      void *target) {
  scanner->collectors[scanner->collector_count++] =
      (pp_collector){add_field(scanner, name), collect_value, target};
}

pp_parsed_column *pp_add_parsed_column(pp_scanner *scanner, pp_input_column *descriptor) {
  pp_parsed_column *column = &scanner->parsed_columns[scanner->parsed_count++];
  *column = (pp_parsed_column){.descriptor = descriptor,
                               .field_index = add_field(scanner, descriptor->sql_name),
                               .is_required = descriptor->is_named};
  column->statistics.texts.stores_all =
      descriptor->is_type_fixed && descriptor->type == PP_CATEGORICAL;
  pp_reset_statistics(&column->statistics);
  return column;
}

pp_status pp_add_vector_column(pp_scanner *scanner, pp_input_column *descriptor,
                               size_t element_count, bool tolerates_errors) {
  scanner->vector = (pp_vector_column){
      .descriptor = descriptor,
      .field_index = add_field(scanner, descriptor->sql_name),
      .element_count = element_count,
      .tolerates_errors = tolerates_errors,
      .elements = PP_ALLOCATE(scanner->pool, double *, element_count),
      .pending_rows = PP_ALLOCATE(scanner->pool, double, MAX_PENDING_VECTORS *element_count)};
  return pp_check_allocations(scanner->pool);
}

static void resize_values(pp_scanner *scanner, double **values) {
  double *resized = pp_resize_memory(scanner->pool, *values, scanner->capacity, sizeof(double));
  *values = resized ? resized : *values;
}

pp_status pp_resize_block(pp_scanner *scanner, size_t capacity) {
  scanner->capacity = capacity;
  for (size_t j = 0; j < scanner->parsed_count; j++) {
    pp_parsed_column *column = &scanner->parsed_columns[j];
    if (column->values)
      resize_values(scanner, &column->values);
    pp_text_code *codes =
        column->codes ? pp_resize_memory(scanner->pool, column->codes, capacity, sizeof *codes)
                      : nullptr;
    column->codes = codes ? codes : column->codes;
  }
  for (size_t j = 0; j < scanner->vector.element_count; j++)
    resize_values(scanner, &scanner->vector.elements[j]);
  return pp_check_allocations(scanner->pool);
}

void pp_restart_scanner(pp_scanner *scanner) {
  scanner->scanned_row_count = scanner->buffered_row_count = scanner->vector.pending_count = 0;
  scanner->is_finished = false;
  for (size_t j = 0; j < scanner->parsed_count; j++)
    pp_reset_statistics(&scanner->parsed_columns[j].statistics);
}

double *pp_get_block_values(pp_scanner *scanner, pp_parsed_column *column) {
  if (column->values)
    return column->values;
  resize_values(scanner, &column->values);
  for (size_t i = 0; column->values && i < scanner->buffered_row_count; i++)
    column->values[i] = NAN;
  return column->values;
}

void pp_store_text_code(pp_scanner *scanner, pp_parsed_column *column) {
  pp_text_values *texts = &column->statistics.texts;
  if (texts->code == PP_DATE_CODE)
    pp_store_number(scanner, column, texts->unix_time);
  if (!column->codes)
    column->codes = PP_ALLOCATE(scanner->pool, pp_text_code, scanner->capacity);
  if (column->codes)
    column->codes[scanner->buffered_row_count] = texts->code;
  texts->code = PP_NO_CODE;
}

void pp_flush_vectors(pp_scanner *scanner) {
  pp_vector_column *vector = &scanner->vector;
  size_t first_row = scanner->buffered_row_count - vector->pending_count;
  for (size_t j = 0; j < vector->element_count; j++)
    for (size_t i = 0; i < vector->pending_count; i++)
      vector->elements[j][first_row + i] = vector->pending_rows[i * vector->element_count + j];
  vector->pending_count = 0;
}

pp_status pp_read_column_vector(pp_call *call, const char *name, sqlite3_value *value,
                                double *numbers, size_t capacity, size_t *element_count) {
  pp_value vector;
  PP_TRY(pp_convert_label(value, &vector));
  *element_count = 0;
  bool is_missing = vector.type == PP_NULL || (vector.type == PP_BYTES && vector.size == 0);
  return is_missing || pp_read_vector(vector, numbers, capacity, element_count)
             ? PP_OK
             : pp_set_vector_error(call, vector, name);
}

static pp_status append_vector(pp_call *call, pp_scanner *scanner, sqlite3_value *value) {
  pp_vector_column *vector = &scanner->vector;
  if (vector->pending_count == MAX_PENDING_VECTORS)
    pp_flush_vectors(scanner);
  double *numbers = vector->pending_rows + vector->pending_count++ * vector->element_count;
  const char *name = vector->descriptor->sql_name;
  size_t length = 0, row_number = scanner->scanned_row_count + 1;
  pp_status status =
      pp_read_column_vector(call, name, value, numbers, vector->element_count, &length);
  if (status == PP_INVALID)
    pp_append_message(call, " (row %lld)", (long long)row_number);
  if (status == PP_OK && length != 0 && length != vector->element_count)
    status =
        pp_set_input_error(&call->task,
                           "column \"%.80s\", row %zu, contains a vector of %zu numbers, where "
                           "%zu are expected; fit a view of the rows that have one length",
                           name, row_number, length, vector->element_count);
  for (size_t j = 0; (status != PP_OK || length == 0) && j < vector->element_count; j++)
    numbers[j] = NAN;
  if (status != PP_INVALID || !vector->tolerates_errors)
    return status;
  if (!vector->descriptor->error)
    vector->descriptor->error = pp_format_string(scanner->pool, "%s", call->task.message);
  return PP_OK;
}

pp_status pp_begin_row(pp_call *call, pp_scanner *scanner) {
  if (scanner->buffered_row_count < scanner->capacity)
    return PP_OK;
  pp_flush_vectors(scanner);
  return scanner->handle_full_block ? scanner->handle_full_block(call, scanner->context)
                                    : pp_resize_block(scanner, pp_max(1, 2 * scanner->capacity));
}

pp_status pp_append_fields(pp_call *call, pp_scanner *scanner, sqlite3_value **fields) {
  if (scanner->rows_until_poll-- == 0) {
    scanner->rows_until_poll =
        VALUES_PER_POLL / (scanner->field_count + scanner->vector.element_count + 16);
    PP_TRY(pp_check_interrupt(&call->task));
    if (scanner->scanned_row_count >= PP_MAX_ROWS)
      return pp_set_error(&call->task, PP_TOO_BIG,
                          "the limit is 2,000,000,000 rows; fit a view of a subset");
  }
  if (scanner->requested_rows &&
      (scanner->buffered_row_count == scanner->requested_count ||
       scanner->requested_rows[scanner->buffered_row_count] != scanner->scanned_row_count)) {
    scanner->scanned_row_count++;
    return PP_OK;
  }
  PP_TRY(pp_begin_row(call, scanner));
  if (scanner->is_finished)
    return PP_OK;
  for (pp_parsed_column *column = scanner->parsed_columns, *end = column + scanner->parsed_count;
       column < end; column++)
    pp_parse_field(scanner, column, fields[column->field_index]);
  if (scanner->vector.descriptor)
    PP_TRY(append_vector(call, scanner, fields[scanner->vector.field_index]));
  for (size_t j = 0; j < scanner->collector_count; j++) {
    const pp_collector *collector = &scanner->collectors[j];
    PP_TRY(
        collector->collect_value(scanner->pool, collector->target, fields[collector->field_index]));
  }
  return pp_end_row(scanner);
}
