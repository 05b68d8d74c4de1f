/* Per-connection state of the extension. It is the user data of every SQL function. */
#ifndef PP_SQLITE_CONNECTION_H
#define PP_SQLITE_CONNECTION_H

#include "core/base/pool.h"
#include "ext/sqlite.h"

#include <stdint.h>

typedef struct pp_connection {
  sqlite3 *db;
  int reference_count;
  int read_depth; /* nesting depth of table reads */
  double seconds_since_long_poll;
  bool was_last_call_interrupted;

  uint64_t plan_count;
  sqlite3_vtab_cursor *newest_cursor; /* opened, and not yet filtered */

  uint64_t created_cache_count; /* caches created by statements and cursors */
  bool has_checked_lifetimes;

  pp_pool spec_pool; /* owns spec_cache, the most recently parsed spec */
  struct pp_spec_cache *spec_cache;
} pp_connection;

/* Returns a connection state with reference_count 1, or NULL if allocation fails. */
pp_connection *pp_create_connection(sqlite3 *db);

/* Decrements reference_count and frees `connection` at 0. Each registered function or module holds
 * one reference. */
void pp_release_connection(void *connection);

#endif
