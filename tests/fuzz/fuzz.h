/* Helpers shared by the fuzz targets. The extension is linked statically. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#define SQLITE_CORE /* the targets call SQLite directly */
#include <sqlite3ext.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int sqlite3_ppfisher_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0                                                                           \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

static inline sqlite3 *open_fuzz_database(const char *schema_sql) {
  sqlite3 *db = nullptr;
  sqlite3_auto_extension((void (*)(void))sqlite3_ppfisher_init);
  REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
  REQUIRE(sqlite3_exec(db, schema_sql, nullptr, nullptr, nullptr) == SQLITE_OK);
  return db;
}

/* Requires that the error comes from the extension and that its message is printable. Line breaks
 * and tabs are allowed, because a repair hint must quote a column name verbatim. */
static inline void check_error_message(sqlite3 *db, int code) {
  const char *message = sqlite3_errmsg(db);
  REQUIRE(code == SQLITE_ERROR && strncmp(message, "pp_", 3) == 0);
  for (; *message; message++)
    REQUIRE((unsigned char)*message >= ' ' || *message == '\n' || *message == '\t' ||
            (*message == '\r' && message[1] == '\n'));
}

/* Progress handler that bounds the run time, because a valid option may request a long computation.
 */
static inline int is_budget_exhausted(void *remaining_call_count) {
  return --*(int *)remaining_call_count < 0;
}

/* Executes `sql` with `data` bound as the text ?1, and returns whether it completed. */
static inline bool execute_with_text(sqlite3 *db, const char *sql, const uint8_t *data,
                                     size_t size) {
  sqlite3_stmt *statement = nullptr;
  REQUIRE(sqlite3_prepare_v2(db, sql, -1, &statement, nullptr) == SQLITE_OK);
  sqlite3_bind_text(statement, 1, size ? (const char *)data : "", (int)size, SQLITE_TRANSIENT);
  int code = SQLITE_ROW, remaining_call_count = 10;
  sqlite3_progress_handler(db, 1000, is_budget_exhausted, &remaining_call_count);
  while (code == SQLITE_ROW)
    code = sqlite3_step(statement);
  sqlite3_progress_handler(db, 0, nullptr, nullptr);
  if (code != SQLITE_DONE && remaining_call_count >= 0)
    check_error_message(db, code);
  sqlite3_finalize(statement);
  REQUIRE(!sqlite3_next_stmt(db, nullptr));
  return code == SQLITE_DONE;
}

#endif
