#include "ext/sqlite/cache_lifetime.h"

/* Both rows of the query use both caches, so each cache should be created exactly once. */
static const char PROBE_QUERY[] =
    "SELECT count(pp_model(column1)), count((SELECT 1 FROM pp_eigen(NULL) "
    "WHERE k = column1)) FROM (VALUES (NULL), (NULL))";
constexpr size_t EXPECTED_CACHE_COUNT = 2;

pp_status pp_check_cache_lifetimes(pp_call *call) {
  pp_connection *connection = call->connection;
  if (connection->has_checked_lifetimes || !pp_is_write_transaction(call))
    return PP_OK;
  uint64_t initial_cache_count = connection->created_cache_count;
  PP_SCOPED_STATEMENT(probe);
  int code = sqlite3_prepare_v2(call->db, PROBE_QUERY, -1, &probe, nullptr);
  if (code == SQLITE_OK)
    code = sqlite3_step(probe);
  if (code != SQLITE_ERROR && code != SQLITE_AUTH) /* an authorizer may deny PROBE_QUERY */
    PP_TRY(pp_convert_result_code(call, code));
  connection->has_checked_lifetimes =
      connection->created_cache_count - initial_cache_count <= EXPECTED_CACHE_COUNT;
  if (connection->has_checked_lifetimes)
    return PP_OK;
  return pp_set_input_error(
      &call->task,
      "SQLite %s would fit the table again while it is being changed; upgrade "
      "ppfisher, or pass a state or a model that was made beforehand",
      sqlite3_libversion());
}

/* Auxiliary data with a negative key is shared by the whole statement, like the cache of SQLite's
 * JSON functions. */
constexpr int AUXDATA_KEY = -0x70706669;

void *pp_get_statement_data(const pp_call *call, sqlite3_context *context) {
  return call->cleanup_data ? call->cleanup_data : sqlite3_get_auxdata(context, AUXDATA_KEY);
}

void pp_set_statement_data(pp_call *call, sqlite3_context *context, void *data,
                           void (*release)(void *)) {
  call->connection->created_cache_count++;
  call->cleanup = release;
  call->cleanup_data = data;
  sqlite3_set_auxdata(context, AUXDATA_KEY, data, release);
}

sqlite3_vtab_cursor *pp_take_next_cursor(pp_connection *connection,
                                         const sqlite3_vtab_cursor *closing) {
  sqlite3_vtab_cursor *next_cursor = connection->newest_cursor;
  connection->newest_cursor = nullptr;
  return next_cursor && next_cursor != closing && next_cursor->pVtab == closing->pVtab ? next_cursor
                                                                                       : nullptr;
}
