#include "tests/support/sql_calls.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#define LDA "'{\"index\": \"lda\", \"class\": \"kind\"}'"

const char *VALID_CALLS[MAX_CALLS + 1], *LARGE_CALLS[MAX_CALLS + 1], *INVALID_CALLS[MAX_CALLS + 1];

static void add_call(const char **list, const char *call) {
  size_t call_count = 0;
  while (list[call_count])
    call_count++;
  assert_compare(call_count, <, MAX_CALLS);
  list[call_count] = call;
}

static void read_calls(const char *file_name) {
  const char **list = VALID_CALLS;
  for (char *text = read_text_file(format_text("tests/calls/%s", file_name)), *end; *text;
       text = end + 1) {
    bool is_call = *text != '\n' && strncmp(text, "--", 2) != 0;
    end = is_call ? strstr(text, ";\n") : strchr(text, '\n');
    if (!end)
      abort();
    *end = 0;
    if (is_call)
      add_call(list, text);
    else if (strcmp(text, "-- large") == 0 || strcmp(text, "-- bad") == 0)
      list = text[3] == 'l' ? LARGE_CALLS : INVALID_CALLS;
  }
}

/* If PPFISHER_CALLS names a file, only that file's calls are read. */
[[gnu::constructor]] static void read_call_files() {
  const char *selected_file = getenv("PPFISHER_CALLS");
  DIR *directory = opendir("tests/calls");
  if (!directory)
    abort();
  for (const struct dirent *file; (file = readdir(directory));)
    if (strstr(file->d_name, ".sql") &&
        (!selected_file || strcmp(selected_file, file->d_name) == 0))
      read_calls(file->d_name);
  closedir(directory);
  sqlite3_shutdown(); /* read_text_file initialized SQLite, and a test may need to configure it
                         first */
}

sqlite3 *create_call_tables(sqlite3 *db) {
  execute_sql(
      db,
      "CREATE TABLE t(name TEXT PRIMARY KEY, kind, a, b, c);"
      "INSERT INTO t VALUES ('ant', 'x', 3, 0.5, 9), ('bee', 'x', 1, 2.25, 4),"
      " ('cat', 'x', 4, 1.5, 7), ('dog', 'x', 1.5, 7, 1), ('eel', 'x', 5, 3.5, 8),"
      " ('fox', 'y', 9, 2, 2), ('gnu', 'y', 2, 8.5, 6), ('hen', 'y', 6, 6, 0),"
      " ('ibex', 'y', 6, 6, 0), ('jay', 'y', 8, 9.5, 3), ('kea', 'y', 7, NULL, 5);"
      "CREATE TABLE imported(name TEXT, a TEXT, \" b\" TEXT, c TEXT);"
      "INSERT INTO imported SELECT name, a, ifnull(b, 'NA'), c FROM t;"
      "CREATE VIEW collinear AS SELECT a, b, a + b AS sum, 1 AS one FROM t;"
      "CREATE VIEW priced AS SELECT a, iif(a = 9, 'ask', '$1,' || c) AS price FROM t;"
      "CREATE VIEW dated AS SELECT kind, '$' || c AS price, iif(a > 4, 'High', 'low') AS grade, "
      "date('2020-01-01', (4 * (kind = 'y') + c / 3) || ' months') AS day FROM t;"
      "CREATE VIEW typed AS SELECT 7 * rowid AS item_id, a, b, kind, name, date(2460000.5 + "
      "rowid) AS day, '12/' || (8 + rowid) || '/2024' AS due, format('%%03d', rowid %% 3) AS "
      "zip, a || iif(rowid %% 2, ' kg', ' lb') AS mass FROM t;"
      "CREATE TABLE child(parent REFERENCES t, a); INSERT INTO child SELECT kind, a FROM t;"
      "CREATE TEMP VIEW scores AS SELECT p1, p2 FROM pp_project('t', 'pca');"
      "CREATE TABLE crossed AS SELECT t.kind, t.a + u.c x, t.b * u.a y FROM t, t u;"
      "CREATE TABLE shard AS SELECT pp_state('{\"index\": \"pca\", \"sample\": 100}', x, y) "
      "state FROM crossed;"
      "CREATE TABLE fits AS SELECT pp_fit('t', " LDA ") state, pp_model('t', " LDA ") model");
  return db;
}

sqlite3 *create_large_tables(sqlite3 *db) {
  generate_table(db, "large", 100100, 2, "normal() + 3 * (j = 1) * (i % 2)");
  execute_sql(db, "CREATE VIEW medium AS SELECT * FROM large LIMIT 8300");
  return db;
}

static void hash_bytes(uint64_t *digest, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    *digest = (*digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U + 1;
}

static void hash_row(uint64_t *digest, sqlite3_stmt *row) {
  for (int j = 0; j < sqlite3_column_count(row); j++) {
    int type = sqlite3_column_type(row, j);
    hash_bytes(digest, &type, sizeof type);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
      hash_bytes(digest, &(double){sqlite3_column_double(row, j)}, sizeof(double));
    } else {
      size_t size = (size_t)sqlite3_column_bytes(row, j); /* converts text to UTF-8 */
      hash_bytes(digest, sqlite3_column_blob(row, j), size);
    }
  }
}

call_result execute_call(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = nullptr;
  call_result result = {sqlite3_prepare_v2(db, sql, -1, &statement, nullptr)};
  while (statement && (result.code = sqlite3_step(statement)) == SQLITE_ROW)
    hash_row(&result.digest, statement);
  if (result.code != SQLITE_DONE) {
    const char *message = sqlite3_errmsg(db);
    if (strcmp(message, sqlite3_errstr(SQLITE_ERROR)) ==
        0) /* SQLite failed to copy the extension's message */
      result.code = SQLITE_NOMEM;
    result.digest = 0;
    hash_bytes(&result.digest, message, strlen(message));
  }
  sqlite3_finalize(statement);
  return result;
}

const call_result *get_baseline_results() {
  static call_result baseline[MAX_CALLS];
  if (baseline[0].code)
    return baseline;
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  for (size_t i = 0; VALID_CALLS[i]; i++) {
    baseline[i] = execute_call(db, VALID_CALLS[i]);
    assert_int_equal(baseline[i].code, SQLITE_DONE);
  }
  close_database(db);
  return baseline;
}
