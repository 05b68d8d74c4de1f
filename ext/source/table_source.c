#include "ext/source/table_source_internal.h"

#include "ext/input/query.h"
#include "ext/input/table_layout.h"
#include "ext/input/validation.h"
#include "ext/source/plot_columns_internal.h"

constexpr int MAX_PASSES = 4;

/* A second pass over a table whose rows are not all in the dataset. */
typedef struct pp_row_stream {
  sqlite3_stmt *query;   /* cached */
  const char *condition; /* null for all rows */
  size_t validated_row_count;
  size_t row_count; /* ends the stream even if the table grows meanwhile; SIZE_MAX if unknown */
} pp_row_stream;

static pp_status set_table_changed_error(pp_call *call, const pp_source *source) {
  return pp_set_input_error(&call->task,
                            "%s changed while it was read, or its query was reset; store it as a "
                            "table, or set \"sample\": \"all\" to read it once",
                            pp_quote_value(pp_make_text(source->table_name)).text);
}

/* Sets `*is_complete` unless the table must be read again: a late row can show that earlier rows
 * were misparsed or wrongly sampled, and the inferred types can supply a key or a label. */
static pp_status read_pass(pp_call *call, pp_source *source, pp_plot_reader *plot_reader,
                           bool *needs_key, bool *is_complete) {
  pp_row_sink *sink = source->sink;
  PP_TRY(pp_add_plot_collectors(plot_reader, &sink->scanner));
  PP_TRY(pp_scan_table(call, sink->relation, &sink->scanner));
  PP_TRY(pp_record_block(call, sink));
  if (!pp_resolve_columns(sink))
    return PP_OK;
  PP_TRY(pp_validate_table(call, sink));
  if (*needs_key)
    PP_TRY(pp_infer_key(call, sink));
  bool has_new_key = *needs_key && sink->key_name;
  *needs_key = false;
  /* A sampled table has its plot columns read again anyway. */
  bool has_new_label = pp_select_default_label(plot_reader) && sink->phase != PP_SAMPLING;
  *is_complete =
      !has_new_key && !has_new_label && !pp_has_stale_columns(sink) && !sink->is_sample_stale;
  return PP_OK;
}

static pp_status read_rows(pp_call *call, pp_request request, pp_source *source,
                           pp_plot_reader *plot_reader) {
  bool needs_key = request.needs_keys && pp_needs_inferred_key(source->sink), is_complete = false;
  for (int pass = 0; pass < MAX_PASSES; pass++) {
    PP_TRY(read_pass(call, source, plot_reader, &needs_key, &is_complete));
    if (is_complete)
      return pp_finish_sink(call, source->sink);
    pp_restart_sink(source->sink);
  }
  return set_table_changed_error(call, source);
}

/* Reads the plot columns of the rows that the reservoir retained. */
static pp_status reread_plot_columns(pp_call *call, pp_source *source,
                                     pp_plot_reader *plot_reader) {
  pp_row_sink *sink = source->sink;
  pp_scanner scanner =
      pp_create_scanner(sink->pool, sink->header, 0, plot_reader->max_collector_count);
  PP_TRY(pp_check_allocations(sink->pool));
  PP_TRY(pp_add_plot_collectors(plot_reader, &scanner));
  if (scanner.collector_count == 0)
    return PP_OK;
  scanner.requested_rows = sink->reservoir.input_indices;
  scanner.requested_count = sink->dataset.row_count;
  PP_TRY(pp_scan_table(call, sink->relation, &scanner));
  return scanner.scanned_row_count == sink->scanner.scanned_row_count
             ? PP_OK
             : set_table_changed_error(call, source);
}

static const char *get_type_name(const pp_input_column *column) {
  if (column->has_type)
    return pp_get_column_type_name(column->type);
  switch (column->status) {
  case PP_COLUMN_KEY:
  case PP_COLUMN_PRIMARY_KEY:
    return pp_get_column_type_name(PP_IDENTIFIER);
  case PP_COLUMN_CLASS:
    return pp_get_column_type_name(PP_CATEGORICAL);
  case PP_COLUMN_WEIGHT:
  case PP_COLUMN_VECTOR:
    return pp_get_column_type_name(PP_NUMERIC);
  default:
    return nullptr;
  }
}

static pp_status list_unused_columns(pp_source *source) {
  const pp_row_sink *sink = source->sink;
  const pp_header *header = sink->header;
  source->unused_columns = PP_ALLOCATE(sink->pool, pp_unused_column, header->schema.column_count);
  PP_TRY(pp_check_allocations(sink->pool));
  for (size_t j = 0, variable_count = 0; j < header->schema.column_count; j++) {
    const pp_input_column *column = &header->columns[j];
    bool is_variable = column->status == PP_COLUMN_VARIABLE;
    if (!is_variable)
      source->unused_columns[source->unused_count++] =
          (pp_unused_column){column->name, pp_get_status_name(column->status),
                             get_type_name(column), column->error, variable_count};
    variable_count += j == header->roles.vector ? sink->elements.selected_count : is_variable;
  }
  return PP_OK;
}

static pp_status open_stream(pp_call *call, pp_source *source) {
  pp_row_sink *sink = source->sink;
  pp_row_stream *stream = source->stream = PP_ALLOCATE(sink->pool, pp_row_stream, 1);
  PP_TRY(pp_check_allocations(sink->pool));
  stream->validated_row_count = sink->scanner.scanned_row_count;
  stream->row_count = sink->phase == PP_TRUNCATED ? SIZE_MAX : stream->validated_row_count;
  if (sink->phase == PP_TRUNCATED && pp_is_write_transaction(call)) {
    PP_SCOPED_STATEMENT(query);
    PP_TRY(pp_prepare_sql(call, &query, "SELECT count(*) FROM %s", sink->relation->quoted_name));
    PP_TRY(pp_convert_result_code(call, sqlite3_step(query)));
    stream->row_count = (size_t)sqlite3_column_int64(query, 0);
  }
  return pp_begin_streaming(sink);
}

static pp_status open_sink(pp_call *call, pp_request request, pp_source *source,
                           pp_plot_reader *plot_reader) {
  PP_TRY(pp_build_table_layout(call, &source->spec, request.needs_keys, source->sink));
  PP_TRY(pp_open_plot_reader(call, request, source, plot_reader));
  return pp_open_sink(source->sink, plot_reader->max_collector_count);
}

pp_status pp_read_table(pp_call *call, pp_pool *pool, pp_request request, pp_source *source) {
  pp_relation *relation = PP_ALLOCATE(pool, pp_relation, 1);
  pp_row_sink *sink = source->sink = PP_ALLOCATE(pool, pp_row_sink, 1);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_find_relation(call, pool, source->table_name, relation));
  *sink = (pp_row_sink){
      .pool = pool,
      .spec = &source->spec,
      .relation = relation,
      .header = &relation->header,
      .model_schema = source->is_applied ? &source->state.fit.preparation.schema : nullptr,
      .truncates_keys = request.needs_plot_columns,
      .tolerates_errors = request.tolerates_errors,
      .is_exploring = pp_is_exploring(request, &source->spec),
      .stores_descriptive_columns = request.rows != PP_UNUSED && !source->is_applied,
      .needs_first_block_only = source->is_applied && request.stream == PP_REQUIRED &&
                                !request.needs_summary &&
                                source->spec.options.max_sample_rows != SIZE_MAX};
  pp_plot_reader plot_reader;
  pp_status status = open_sink(call, request, source, &plot_reader);
  if (status == PP_INVALID && !call->sqlite_code && !source->spec.is_set[PP_OPTION_VECTOR])
    return pp_report_import_error(call, relation);
  PP_TRY(status);
  PP_TRY(read_rows(call, request, source, &plot_reader));
  source->state.has_rows = true;
  source->state.dataset = sink->dataset;
  source->diagnostic = sink->error;
  if (sink->phase == PP_SAMPLING || sink->reservoir.input_indices)
    PP_TRY(reread_plot_columns(call, source, &plot_reader));
  PP_TRY(pp_finish_plot_columns(&plot_reader));
  PP_TRY(list_unused_columns(source));
  bool is_partial = sink->phase == PP_TRUNCATED || sink->dataset.summary;
  return is_partial && request.stream != PP_UNUSED ? open_stream(call, source) : PP_OK;
}

pp_status pp_filter_source(pp_pool *pool, const pp_source *source, const char *condition,
                           pp_source *filtered) {
  const pp_row_stream stream = {
      .condition = condition, .validated_row_count = SIZE_MAX, .row_count = SIZE_MAX};
  *filtered = *source;
  filtered->stream = pp_clone_memory(pool, &stream, 1, sizeof stream);
  pp_row_sink *sink = filtered->sink = pp_clone_memory(pool, source->sink, 1, sizeof *sink);
  PP_TRY(pp_check_allocations(pool));
  sink->pool = pool;
  sink->block.keys = sink->block.classes = (pp_value_list){};
  return pp_begin_streaming(sink);
}

void pp_rewind_stream(pp_source *source) {
  if (!source->stream)
    return;
  pp_finalize_statement(&source->stream->query);
  pp_restart_scanner(&source->sink->scanner);
}

static pp_status scan_block(pp_call *call, pp_source *source, size_t max_row_count) {
  pp_row_stream *stream = source->stream;
  pp_scanner *scanner = &source->sink->scanner;
  if (scanner->scanned_row_count == 0) {
    const char *sql;
    pp_finalize_statement(&stream->query);
    PP_TRY(pp_build_scan_query(call, source->sink->relation, scanner, &sql));
    if (stream->condition)
      sql = pp_format_string(&call->pool, "%s WHERE %s", sql, stream->condition);
    PP_TRY(pp_check_allocations(&call->pool));
    PP_TRY(pp_prepare_cached_statement(call, &stream->query, sql));
  } else if (!stream->query || !sqlite3_stmt_busy(stream->query)) {
    return set_table_changed_error(call, source);
  }
  PP_TRY(pp_scan_rows(call, scanner, stream->query,
                      pp_min(max_row_count, stream->row_count - scanner->scanned_row_count)));
  if (scanner->is_finished && stream->row_count != SIZE_MAX)
    return set_table_changed_error(call, source);
  scanner->is_finished |= scanner->scanned_row_count == stream->row_count;
  if (scanner->is_finished)
    pp_finalize_statement(&stream->query);
  if (scanner->scanned_row_count < stream->validated_row_count)
    return PP_OK;
  if (!pp_resolve_columns(source->sink))
    return pp_set_input_error(&call->task,
                              "by row %zu, %s has changed its decimal separator; use one "
                              "notation, or set \"sample\": \"all\" to read all rows first",
                              scanner->scanned_row_count,
                              pp_quote_value(pp_make_text(source->table_name)).text);
  return pp_validate_values(call, source->sink);
}

pp_status pp_read_block(pp_call *call, pp_source *source, size_t max_row_count, pp_dataset *block) {
  pp_clear_block(source->sink);
  if (!source->sink->scanner.is_finished)
    PP_TRY(scan_block(call, source, max_row_count));
  PP_TRY(pp_update_block(source->sink));
  *block = source->sink->block;
  return PP_OK;
}
