#include "tests/support/sql_imports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h> /* _WIN32 provides the functions used here */

void import_with_shell(sqlite3 *db, const char *text, const char *mode) {
  char csv_path[] = "/tmp/ppfisher-csv-XXXXXX", database_path[] = "/tmp/ppfisher-db-XXXXXX";
  capture_command_output("true"); /* skips the test if there is no POSIX shell */
  FILE *csv_file = fdopen(mkstemp(csv_path), "w");
  assert_non_null(csv_file);
  assert_int_equal(close(mkstemp(database_path)), 0);
  assert_compare(fputs(text, csv_file), >=, 0);
  assert_int_equal(fclose(csv_file), 0);
  capture_command_output(format_text("%s %s %s '.import %s t' >/dev/null 2>&1", get_shell_command(),
                                     database_path, mode, csv_path));
  execute_sql(
      db,
      "DROP TABLE IF EXISTS t; ATTACH '%s' AS file; CREATE TABLE main.t AS SELECT * FROM file.t;"
      "DETACH file",
      database_path);
  assert_int_equal(unlink(csv_path) + unlink(database_path), 0);
}

void apply_repair_hint(sqlite3 *db) {
  const char *message = format_text("%s", sqlite3_errmsg(db));
  const char *hint = strstr(message, "CREATE TEMP VIEW cleaned AS");
  assert_null(strstr(message, "UPDATE "));
  assert_null(strstr(message, "DELETE "));
  sqlite3_stmt *statement = nullptr;
  if (!hint || sqlite3_prepare_v2(db, hint, -1, &statement, nullptr) != SQLITE_OK)
    fail_msg("no valid CREATE TEMP VIEW in: %s", message);
  assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
  sqlite3_finalize(statement);
  execute_sql(db, "CREATE TABLE copy AS SELECT * FROM cleaned; DROP VIEW cleaned; DROP TABLE t;"
                  "ALTER TABLE copy RENAME TO t");
  if (query_number(db, "SELECT count(*) FROM pragma_table_info('t') WHERE name = 'rowid'") > 0)
    execute_sql(db, "ALTER TABLE t DROP COLUMN rowid");
}
