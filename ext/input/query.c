#include "ext/input/query.h"

/* Names are qualified, because SQLite reads an unknown "name" as a string. */
static pp_status format_query(pp_call *call, const pp_relation *relation, const pp_scanner *scanner,
                              const char *prefix, const char *suffix, const char **sql) {
  sqlite3_str *text = sqlite3_str_new(call->db);
  sqlite3_str_appendf(text, "SELECT %s", prefix);
  for (size_t j = 0; j < scanner->field_count; j++)
    sqlite3_str_appendf(text, "%st.\"%w\"", j ? ", " : "", scanner->fields[j]);
  sqlite3_str_appendf(text, "%s%s FROM %s AS t NOT INDEXED", scanner->field_count ? "" : "NULL",
                      suffix, relation->quoted_name);
  int code = sqlite3_str_errcode(text);
  *sql = pp_format_string(&call->pool, "%z", sqlite3_str_finish(text));
  if (code == SQLITE_TOOBIG)
    return pp_set_error(&call->task, PP_TOO_BIG, "the column names exceed SQLite's length limit");
  return code == SQLITE_OK ? pp_check_allocations(&call->pool) : PP_NO_MEMORY;
}

pp_status pp_build_scan_query(pp_call *call, const pp_relation *relation, const pp_scanner *scanner,
                              const char **sql) {
  size_t column_count = relation->header.schema.column_count,
         column_limit = (size_t)sqlite3_limit(call->db, SQLITE_LIMIT_COLUMN, -1);
  if (scanner->field_count > column_limit)
    return pp_set_input_error(
        &call->task,
        "%s has %zu columns, which with its rowid exceed SQLite's limit of %zu in a "
        "query; name one in \"exclude\" or \"key\", or select a subset in \"columns\"",
        pp_quote_value(pp_make_text(relation->name)).text, column_count, column_limit);
  /* Without a rowid, NOT INDEXED does not prevent a covering index from changing the row order. */
  bool needs_all_columns = relation->is_table && !relation->rowid_alias &&
                           scanner->field_count + column_count < column_limit;
  return format_query(call, relation, scanner, "", needs_all_columns ? ", t.*" : "", sql);
}

pp_status pp_scan_rows(pp_call *call, pp_scanner *scanner, sqlite3_stmt *query,
                       size_t max_row_count) {
  PP_SCOPED_POOL(scratch);
  sqlite3_value **fields = PP_ALLOCATE(&scratch, sqlite3_value *, scanner->field_count);
  PP_TRY(pp_check_allocations(&scratch));
  call->task.stage = PP_STAGE_READING;
  scanner->rows_until_poll = 0;
  int code = SQLITE_ROW;
  while (!scanner->is_finished && scanner->buffered_row_count < max_row_count &&
         (code = sqlite3_step(query)) == SQLITE_ROW) {
    for (size_t j = 0; j < scanner->field_count; j++)
      fields[j] = sqlite3_column_value(query, (int)j);
    PP_TRY(pp_append_fields(call, scanner, fields));
  }
  scanner->is_finished |= code != SQLITE_ROW;
  pp_flush_vectors(scanner);
  return pp_convert_result_code(call, code);
}

static const char POINTER_TYPE[] = "pp_scanner";

typedef struct push_scan {
  pp_call *call;
  pp_scanner *scanner;
  pp_status status;
  bool has_started;
} push_scan;

bool pp_forward_scan_row(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  push_scan *scan =
      argument_count > 0 ? sqlite3_value_pointer(arguments[0], POINTER_TYPE) : nullptr;
  if (!scan)
    return false;
  scan->has_started = true;
  scan->status = pp_append_fields(scan->call, scan->scanner, arguments + 1);
  if (scan->status != PP_OK || scan->scanner->is_finished)
    sqlite3_result_error_code(context, SQLITE_ERROR); /* the only way to end the query */
  return true;
}

/* Function arguments are much faster to read than result columns, each of which takes the
 * connection's mutex. So the rows are passed to pp_state, whose spec is a pointer value that SQL
 * cannot forge. `*is_done` is false if the host has denied or replaced that function. */
static pp_status run_push_scan(pp_call *call, const pp_relation *relation, pp_scanner *scanner,
                               bool *is_done) {
  const char *sql;
  push_scan scan = {call, scanner};
  call->task.stage = PP_STAGE_READING;
  PP_TRY(format_query(call, relation, scanner, "pp_state(?, ", ")", &sql));
  PP_SCOPED_STATEMENT(query);
  int code = sqlite3_prepare_v2(call->db, sql, -1, &query, nullptr);
  if (code == SQLITE_OK) {
    sqlite3_bind_pointer(query, 1, &scan, POINTER_TYPE, nullptr);
    code = sqlite3_step(query);
  }
  *is_done =
      scan.has_started || (code != SQLITE_ERROR && code != SQLITE_AUTH && code != SQLITE_ROW);
  PP_TRY(scan.status);
  pp_flush_vectors(scanner);
  return *is_done && !scanner->is_finished ? pp_convert_result_code(call, code) : PP_OK;
}

pp_status pp_scan_table(pp_call *call, const pp_relation *relation, pp_scanner *scanner) {
  bool is_done = false;
  if (relation->rowid_alias &&
      scanner->field_count < (size_t)sqlite3_limit(call->db, SQLITE_LIMIT_FUNCTION_ARG, -1))
    PP_TRY(run_push_scan(call, relation, scanner, &is_done));
  if (is_done)
    return PP_OK;
  const char *sql;
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_build_scan_query(call, relation, scanner, &sql));
  PP_TRY(pp_prepare_sql(call, &query, "%s", sql));
  return pp_scan_rows(call, scanner, query, SIZE_MAX);
}
