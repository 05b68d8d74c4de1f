/* The context of one call from SQLite: its task, its memory pool, and error reporting. */
#ifndef PP_SQLITE_CALL_H
#define PP_SQLITE_CALL_H

#include "core/data/value.h"
#include "ext/sqlite/connection.h"
#include "ext/text/error_messages.h"
#include "ext/text/strings.h"

typedef struct pp_call {
  pp_task task;
  pp_pool pool; /* freed when the call ends */
  pp_connection *connection;
  sqlite3 *db;
  const char *function_name; /* prefix of each error message */
  int sqlite_code;           /* result code of a failure inside SQLite */

  void (*cleanup)(void *data); /* optional; called with cleanup_data when the call ends */
  void *cleanup_data;

  sqlite3_stmt *poll_statement;
  bool is_polling_disabled, is_progress_visible;
  double start_time, last_poll_time;
} pp_call;

/* Initializes `call`, whose address must not change afterwards. */
void pp_begin_call(pp_call *call, pp_connection *connection, const char *function_name);

/* Releases the resources of `call` and returns the SQLite result code for `status`. Sets `*message`
 * to a string from sqlite3_malloc, or to NULL. */
int pp_end_call(pp_call *call, pp_status status, char **message);

/* Begin and end a call of a scalar or aggregate function. A `status` other than PP_OK is set as the
 * error of `context`. */
void pp_begin_function_call(pp_call *call, sqlite3_context *context, const char *function_name);
void pp_end_function_call(pp_call *call, sqlite3_context *context, pp_status status);

/* Converts the SQLite result `code` to a status, and copies the connection's error message.
 * SQLITE_ROW and SQLITE_DONE map to PP_OK. */
pp_status pp_convert_result_code(pp_call *call, int code);

static inline bool pp_is_write_transaction(const pp_call *call) {
  return sqlite3_txn_state(call->db, nullptr) == SQLITE_TXN_WRITE;
}

/* Declares a statement that is finalized at the end of its scope. */
#define PP_SCOPED_STATEMENT(name)                                                                  \
  [[gnu::cleanup(pp_finalize_statement)]] sqlite3_stmt *name = nullptr
void pp_finalize_statement(sqlite3_stmt **statement);

/* Prepares the SQL that sqlite3_mprintf produces from `format`. */
pp_status pp_prepare_sql(pp_call *call, sqlite3_stmt **statement, const char *format, ...);

/* Binds `value` without copying: its bytes must remain valid until `statement` is reset. */
pp_status pp_bind_value(pp_call *call, sqlite3_stmt *statement, int parameter_index,
                        pp_value value);

/* Prepares a statement that outlives the call. The host may finalize it, which sets
 * `*cached_statement` to NULL, so that pointer's address must be stable. `sql` is a SELECT whose
 * parameters start at ?2. */
pp_status pp_prepare_cached_statement(pp_call *call, sqlite3_stmt **cached_statement,
                                      const char *sql);

/* Steps a json_each or json_tree query in the C numeric locale. Some SQLite builds parse JSON
 * numbers in the host's locale, and would read 0.5 as 0. */
int pp_step_json_query(sqlite3_stmt *query);

/* Appends to the error message of `call`, with SQLite's printf. */
#define pp_append_message(call, ...) pp_append_task_message(&(call)->task, __VA_ARGS__)

#endif
