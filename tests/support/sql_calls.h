/* A small SQL call of every function and projection index, for tests of properties common to all of
 * them. */
#ifndef TESTS_SUPPORT_SQL_CALLS_H
#define TESTS_SUPPORT_SQL_CALLS_H

#include "tests/support/sql.h"

/* Null-terminated lists read from the files in tests/calls/. Each of INVALID_CALLS fails with an
 * error raised by the extension. */
constexpr int MAX_CALLS = 256;
extern const char *VALID_CALLS[], *INVALID_CALLS[];

/* Creates the input tables of the calls in the main database of `db`. Returns `db`. */
sqlite3 *create_call_tables(sqlite3 *db);

/* Calls that exercise the code paths for large tables: pair sampling and row sampling. */
extern const char *LARGE_CALLS[];
sqlite3 *create_large_tables(sqlite3 *db);

typedef struct call_result {
  int code;
  uint64_t digest; /* hash of all result values, or of the error message on failure */
} call_result;

/* Executes one statement, which may fail. Thread-safe. */
call_result execute_call(sqlite3 *db, const char *sql);

/* Returns the results of VALID_CALLS on a connection with default settings. */
const call_result *get_baseline_results();

static inline bool is_same_call_result(call_result a, call_result b) {
  return a.code == b.code && a.digest == b.digest;
}

#endif
