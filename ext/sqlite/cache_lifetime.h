/* Two caches rely on undocumented SQLite behavior to live as long as a statement: the cache of
 * pp_model, and the result that a closing cursor transfers to the next cursor. If they expired
 * earlier, a read-only statement would be slower, and a writing statement could fit a partially
 * updated table. */
#ifndef PP_SQLITE_CACHE_LIFETIME_H
#define PP_SQLITE_CACHE_LIFETIME_H

#include "ext/sqlite/call.h"

/* Call before reading a table into either cache. In a write transaction, tests both behaviors once
 * per connection, and returns an error if either is absent. */
pp_status pp_check_cache_lifetimes(pp_call *call);

/* Data shared by the function calls of one statement. `release` is called twice: when the statement
 * ends or declines to retain `data`, and when `call` ends. */
void *pp_get_statement_data(const pp_call *call, sqlite3_context *context);
void pp_set_statement_data(pp_call *call, sqlite3_context *context, void *data,
                           void (*release)(void *));

/* In SQLite 3.40 a correlated subquery opens a new cursor for each row, just before it closes the
 * old one. Returns that successor of `closing`, or null. pp_connection.newest_cursor must be kept
 * current. */
sqlite3_vtab_cursor *pp_take_next_cursor(pp_connection *connection,
                                         const sqlite3_vtab_cursor *closing);

#endif
