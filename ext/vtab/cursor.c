/* The cursors of the table module. */
#include "ext/sqlite/cache_lifetime.h"
#include "ext/sqlite/conversion.h"
#include "ext/vtab/result_cache_internal.h"

#include <stdlib.h>

enum { JSON_SUBTYPE = 'J' };

typedef struct pp_cursor {
  sqlite3_vtab_cursor base;
  pp_cached_result *cached_result;
  int plan_flags;
  const char *plan_text;
  uint64_t used_columns;
  uint64_t plan_id; /* serial number of the cursor's first plan */
  size_t row;
  const pp_hash_index *hash_index; /* of the current seek; NULL in a full scan */
} pp_cursor;

static const pp_virtual_table *get_virtual_table(const pp_cursor *cursor) {
  return (const pp_virtual_table *)cursor->base.pVtab;
}

static void clear_cached_result(pp_cursor *cursor) {
  pp_free_cached_result(cursor->cached_result);
  cursor->cached_result = nullptr;
}

static void begin_cursor_call(pp_call *call, const pp_cursor *cursor) {
  pp_begin_call(call, get_virtual_table(cursor)->connection,
                get_virtual_table(cursor)->function->name);
}

/* On failure, clears the cached result and sets the virtual table's error message. */
static int end_cursor_call(pp_call *call, pp_cursor *cursor, pp_status status) {
  if (status != PP_OK)
    clear_cached_result(cursor);
  sqlite3_free(cursor->base.pVtab->zErrMsg);
  return pp_end_call(call, status, &cursor->base.pVtab->zErrMsg);
}

int pp_open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **base) {
  pp_cursor *cursor = sqlite3_malloc(sizeof *cursor);
  if (!cursor)
    return SQLITE_NOMEM;
  *cursor = (pp_cursor){.base.pVtab = table};
  ((pp_virtual_table *)table)->connection->newest_cursor = &cursor->base;
  *base = &cursor->base;
  return SQLITE_OK;
}

/* Transferring the cached result avoids a refit, and prevents an UPDATE from reading its own
 * changes. If next_cursor has a different plan_id, it discards the result in xFilter. */
int pp_close_cursor(sqlite3_vtab_cursor *base) {
  pp_cursor *cursor = (pp_cursor *)base;
  pp_cursor *next_cursor =
      (pp_cursor *)pp_take_next_cursor(get_virtual_table(cursor)->connection, base);
  if (next_cursor)
    next_cursor->cached_result = cursor->cached_result;
  else
    clear_cached_result(cursor);
  sqlite3_free(cursor);
  return SQLITE_OK;
}

static pp_status convert_arguments(pp_call *call, pp_filter_request *request) {
  if (request->plan_flags & PP_PLAN_MISSING_ARGUMENT)
    return pp_set_input_error(
        &call->task,
        "an argument has no value in this query; give it in the parentheses, join "
        "the table that supplies it before the function, and in a RIGHT JOIN "
        "write (SELECT * FROM %s(...))",
        call->function_name);
  if (request->plan_flags % PP_PLAN_SEEK != (1 << request->argument_count) - 1)
    return pp_set_input_error(&call->task, "give the arguments in order: %s(source, spec)",
                              call->function_name);
  for (int i = 0; i < request->argument_count; i++)
    PP_TRY(pp_convert_value(request->sql_values[i], &request->arguments[i]));
  return PP_OK;
}

static pp_status start_scan(pp_call *call, pp_cursor *cursor, pp_filter_request *request) {
  PP_TRY(convert_arguments(call, request));
  if (!pp_is_cache_hit(cursor->cached_result, request) ||
      cursor->cached_result->plan_id != cursor->plan_id) {
    clear_cached_result(cursor);
    PP_TRY(
        pp_create_cached_result(call, get_virtual_table(cursor), request, &cursor->cached_result));
    cursor->cached_result->plan_id = cursor->plan_id;
  }
  pp_cached_result *cached = cursor->cached_result;
  cursor->plan_flags = request->plan_flags;
  cursor->row = 0;
  cursor->hash_index = nullptr;

  /* For a single seek, a scan is faster than building a hash index. */
  bool is_seek = request->plan_flags & PP_PLAN_SEEK,
       is_repeated_seek = is_seek && cached->has_previous_seek;
  cached->has_previous_seek |= is_seek;

  /* A hash index needs every row. A writing statement must read all rows before it changes any. */
  if (cached->is_streaming)
    PP_TRY(pp_load_first_block(call, cached,
                               is_repeated_seek || (is_seek && pp_is_write_transaction(call))));
  if (!is_repeated_seek)
    return PP_OK;
  pp_value key;
  PP_TRY(pp_convert_value(request->sql_values[request->argument_count], &key));
  return pp_seek_row(call, cached, request->plan_flags, key, &cursor->row, &cursor->hash_index);
}

static void parse_plan_text(pp_cursor *cursor, const char *plan_text) {
  char *remainder;
  uint64_t plan_id = strtoull(plan_text, &remainder, 16),
           used_mask = strtoull(remainder, nullptr, 16);
  uint64_t hidden_mask = PP_COLUMN_MASK_FROM(get_virtual_table(cursor)->visible_column_count);
  cursor->plan_text = plan_text;
  cursor->used_columns =
      (used_mask & ~hidden_mask) | (used_mask >> PP_ARGUMENT_COLUMN_COUNT & hidden_mask);
  cursor->plan_id = cursor->plan_id ? cursor->plan_id : plan_id;
}

int pp_filter_cursor(sqlite3_vtab_cursor *base, int plan_flags, const char *plan_text,
                     int value_count, sqlite3_value **values) {
  pp_cursor *cursor = (pp_cursor *)base;
  get_virtual_table(cursor)->connection->newest_cursor = nullptr;
  if (plan_text != cursor->plan_text)
    parse_plan_text(cursor, plan_text);
  pp_filter_request request = {.plan_flags = plan_flags,
                               .argument_count =
                                   plan_flags & PP_PLAN_SEEK ? value_count - 1 : value_count,
                               .used_columns = cursor->used_columns,
                               .sql_values = values};
  pp_call call;
  begin_cursor_call(&call, cursor);
  return end_cursor_call(&call, cursor, start_scan(&call, cursor, &request));
}

int pp_advance_cursor(sqlite3_vtab_cursor *base) {
  pp_cursor *cursor = (pp_cursor *)base;
  cursor->row =
      cursor->hash_index ? pp_get_next_candidate(cursor->hash_index, cursor->row) : cursor->row + 1;
  if (!cursor->cached_result->is_streaming || cursor->row < cursor->cached_result->result.row_count)
    return SQLITE_OK;
  cursor->row = 0;
  pp_call call;
  begin_cursor_call(&call, cursor);
  return end_cursor_call(&call, cursor, pp_load_next_block(&call, cursor->cached_result));
}

int pp_is_cursor_at_end(sqlite3_vtab_cursor *base) {
  const pp_cursor *cursor = (const pp_cursor *)base;
  return !cursor->cached_result || cursor->row >= cursor->cached_result->result.row_count;
}

static pp_status return_lazy_value(pp_call *call, const pp_cursor *cursor, sqlite3_context *context,
                                   int column) {
  pp_result *result = &cursor->cached_result->result;
  pp_value value = pp_make_null();
  PP_TRY(pp_resolve_options(call, &result->source.spec)); /* sets the thread count of this call */
  PP_TRY(get_virtual_table(cursor)->function->compute_lazy_value(call, result, cursor->row, column,
                                                                 &value));
  PP_TRY(pp_check_allocations(&result->pool));
  pp_set_result_value(context, value);
  return PP_OK;
}

/* If SQLite rechecks a NULL argument despite `omit`, it rejects every row. */
static pp_status return_argument(pp_call *call, const pp_cursor *cursor, sqlite3_context *context,
                                 int argument_index) {
  pp_value value = cursor->cached_result->arguments[argument_index];
  if (value.type == PP_NULL && cursor->plan_flags & PP_PLAN_MANY_CONSTRAINTS)
    return pp_set_input_error(&call->task,
                              "a query with this many conditions cannot read a NULL argument; "
                              "pass '{}' for the default spec");
  pp_set_result_value(context, value);
  return PP_OK;
}

int pp_get_cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  pp_cursor *cursor = (pp_cursor *)base;
  int argument_index = column - get_virtual_table(cursor)->visible_column_count;
  bool is_argument = argument_index >= 0 && argument_index < PP_ARGUMENT_COLUMN_COUNT;
  column -= argument_index < 0 ? 0 : PP_ARGUMENT_COLUMN_COUNT;
  if (!is_argument &&
      !(get_virtual_table(cursor)->function->lazy_columns & PP_COLUMN_BIT(column))) {
    pp_set_result_value(context, pp_get_cached_value(cursor->cached_result, cursor->row, column));
    if (get_virtual_table(cursor)->function->json_columns & PP_COLUMN_BIT(column))
      sqlite3_result_subtype(context, JSON_SUBTYPE);
    return SQLITE_OK;
  }
  pp_call call;
  begin_cursor_call(&call, cursor);
  return end_cursor_call(&call, cursor,
                         is_argument ? return_argument(&call, cursor, context, argument_index)
                                     : return_lazy_value(&call, cursor, context, column));
}

/* SQLite identifies rows by rowid across the branches of an OR, and in a RIGHT JOIN. */
int pp_get_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  const pp_cursor *cursor = (const pp_cursor *)base;
  uint64_t id = (cursor->cached_result->argument_hash >> 2) +
                cursor->cached_result->result.first_row + cursor->row;
  *rowid = (sqlite3_int64)id;
  return SQLITE_OK;
}
