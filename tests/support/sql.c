#include "tests/support/sql.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cmocka's fail_msg, followed by abort so that the compiler knows that it does not return. */
#define FAIL_TEST(...)                                                                             \
  do {                                                                                             \
    fail_msg(__VA_ARGS__);                                                                         \
    abort();                                                                                       \
  } while (0)

/* Declares `name` as the string formatted from the enclosing function's `format` and variadic
 * arguments. */
#define DECLARE_FORMATTED_TEXT(name)                                                               \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  char *const name = retain_formatted_text(format, arguments);                                     \
  va_end(arguments)

/* Returned strings stay on this linked list, so tests need not free them and leak checkers find
 * them reachable. */
static struct retained_text {
  struct retained_text *next;
  char text[];
} *retained_texts;

static char *retain_text(const char *text) {
  size_t size = strlen(text) + 1;
  struct retained_text *retained = malloc(sizeof *retained + size);
  if (!retained)
    FAIL_TEST("out of memory");
  retained->next = __atomic_exchange_n(&retained_texts, retained, __ATOMIC_RELAXED);
  return memcpy(retained->text, text, size);
}

[[gnu::format(printf, 1, 0)]] static char *retain_formatted_text(const char *format,
                                                                 va_list arguments) {
  char *text = nullptr;
  if (vasprintf(&text, format, arguments) < 0)
    FAIL_TEST("out of memory");
  char *retained = retain_text(text);
  free(text);
  return retained;
}

char *format_text(const char *format, ...) {
  DECLARE_FORMATTED_TEXT(text);
  return text;
}

static char *read_stream(FILE *file, const char *name, int (*close_file)(FILE *)) {
  if (!file)
    FAIL_TEST("cannot read %s", name);
  sqlite3_str *text = sqlite3_str_new(nullptr);
  char buffer[4096];
  for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));)
    sqlite3_str_append(text, buffer, (int)size);
  char *retained = retain_text(sqlite3_str_length(text) ? sqlite3_str_value(text) : "");
  sqlite3_free(sqlite3_str_finish(text));
  assert_int_not_equal(close_file(file), -1);
  return retained;
}

char *read_text_file(const char *path) {
  return read_stream(fopen(path, "rb"), path, fclose);
}

char *capture_command_output(const char *command) {
#ifdef _WIN32
  skip(); /* the commands require a POSIX shell */
#endif
  return read_stream(popen(command, "r"), command, pclose);
}

static void expect_success(sqlite3 *db, int code, const char *sql) {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
    FAIL_TEST("%s\n  in: %.2000s", sqlite3_errmsg(db), sql);
}

const char *get_extension_path() {
  const char *path = getenv("PPFISHER_EXTENSION");
  return path ? path : "./ppfisher.so";
}

const char *get_shell_command() {
  const char *command = getenv("SQLITE_SHELL");
  return command ? command : "sqlite3";
}

sqlite3 *open_database(const char *path) {
  sqlite3 *db = nullptr;
  int code = sqlite3_open_v2(path, &db,
                             SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI, nullptr);
  expect_success(db, code, path);
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 1, nullptr);
  char *message = nullptr;
  if (sqlite3_load_extension(db, get_extension_path(), nullptr, &message) != SQLITE_OK)
    FAIL_TEST("cannot load the extension: %s", message);
  register_random_functions(db);
  return db;
}

sqlite3 *open_sample_database() {
  static const char *samples;
  if (!samples)
    samples = read_text_file("sql/data/samples.sql");
  sqlite3 *db = open_database(":memory:");
  expect_success(db, sqlite3_exec(db, samples, nullptr, nullptr, nullptr), samples);
  return db;
}

void close_database(sqlite3 *db) {
  if (sqlite3_close(db) != SQLITE_OK)
    FAIL_TEST("a statement is still open: %s", sqlite3_sql(sqlite3_next_stmt(db, nullptr)));
}

void execute_sql(sqlite3 *db, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  expect_success(db, sqlite3_exec(db, sql, nullptr, nullptr, nullptr), sql);
}

sqlite3_stmt *prepare_statement(sqlite3 *db, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  sqlite3_stmt *statement = nullptr;
  expect_success(db, sqlite3_prepare_v2(db, sql, -1, &statement, nullptr), sql);
  return statement;
}

static bool fetch_row(sqlite3_stmt *query) {
  int code = sqlite3_step(query);
  expect_success(sqlite3_db_handle(query), code, sqlite3_sql(query));
  return code == SQLITE_ROW;
}

static bool is_number(sqlite3_stmt *query, int column) {
  int type = sqlite3_column_type(query, column);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* Formats the value of `column` for a failure message, with full precision for numbers. */
static const char *format_value(sqlite3_stmt *query, int column) {
  if (is_number(query, column))
    return format_text("%.17g", sqlite3_column_double(query, column));
  const char *text = (const char *)sqlite3_column_text(query, column);
  return text ? format_text("'%s'", text) : "NULL";
}

double query_number(sqlite3 *db, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  sqlite3_stmt *query = prepare_statement(db, "%s", sql);
  if (!fetch_row(query))
    FAIL_TEST("no rows\n  in: %s", sql);
  if (!is_number(query, 0))
    FAIL_TEST("%s is not a number\n  in: %s", format_value(query, 0), sql);
  double number = sqlite3_column_double(query, 0);
  if (sqlite3_column_count(query) > 1 || fetch_row(query))
    FAIL_TEST("more than one value\n  in: %s", sql);
  sqlite3_finalize(query);
  return number;
}

static int append_row(void *rows, int column_count, char **values, char **) {
  for (int j = 0; j < column_count; j++)
    sqlite3_str_appendf(rows, "%c%s", j ? '|' : '\n', values[j] ? values[j] : "NULL");
  return SQLITE_OK;
}

const char *query_text(sqlite3 *db, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  sqlite3_str *rows = sqlite3_str_new(nullptr);
  expect_success(db, sqlite3_exec(db, sql, append_row, rows, nullptr), sql);
  const char *text = retain_text(sqlite3_str_length(rows) ? sqlite3_str_value(rows) + 1 : "");
  sqlite3_free(sqlite3_str_finish(rows));
  return text;
}

static bool is_within_tolerance(sqlite3_stmt *query, int column, double expected,
                                double tolerance) {
  if (isnan(expected))
    return sqlite3_column_type(query, column) == SQLITE_NULL;
  if (!is_number(query, column))
    return false;
  double actual = sqlite3_column_double(query, column);
  return actual == expected || fabs(actual - expected) <= tolerance;
}

void assert_numbers(sqlite3 *db, number_list expected, double tolerance, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  sqlite3_stmt *query = prepare_statement(db, "%s", sql);
  size_t value_count = 0;
  while (fetch_row(query))
    for (int j = 0; j < sqlite3_column_count(query); j++, value_count++)
      if (value_count < expected.count &&
          !is_within_tolerance(query, j, expected.values[value_count], tolerance))
        FAIL_TEST("value %zu is %s, not %.15g within %g\n  in: %s", value_count + 1,
                  format_value(query, j), expected.values[value_count], tolerance, sql);
  if (value_count != expected.count)
    FAIL_TEST("%zu values, not %zu\n  in: %s", value_count, expected.count, sql);
  sqlite3_finalize(query);
}

void assert_rows(sqlite3 *db, const char *expected, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  const char *rows = query_text(db, "%s", sql);
  if (strcmp(rows, expected) != 0)
    FAIL_TEST("%s\ngave\n%s\nand not\n%s", sql, rows, expected);
}

static bool has_pattern(const char *text, const char *pattern) {
  for (const char *wildcard; (wildcard = strstr(pattern, "..."));
       pattern = wildcard + strlen("...")) {
    size_t size = (size_t)(wildcard - pattern);
    text = strstr(text, format_text("%.*s", (int)size, pattern));
    if (!text)
      return false;
    text += size;
  }
  return strstr(text, pattern);
}

void assert_contains(const char *text, const char *pattern) {
  if (!has_pattern(text, pattern))
    FAIL_TEST("\"%s\" is not in: %s", pattern, text);
}

int assert_error(sqlite3 *db, const char *pattern, const char *format, ...) {
  DECLARE_FORMATTED_TEXT(sql);
  int code = sqlite3_exec(db, sql, nullptr, nullptr, nullptr);
  if (code == SQLITE_OK || !has_pattern(sqlite3_errmsg(db), pattern))
    FAIL_TEST("expected \"%s\", got \"%s\"\n  in: %s", pattern, sqlite3_errmsg(db), sql);
  return code;
}

static bool is_equal_value(sqlite3_stmt *query, sqlite3_stmt *other, int column, double tolerance) {
  if (is_number(other, column))
    return is_within_tolerance(query, column, sqlite3_column_double(other, column), tolerance);
  int size = sqlite3_column_bytes(other, column);
  return sqlite3_column_type(query, column) == sqlite3_column_type(other, column) &&
         sqlite3_column_bytes(query, column) == size &&
         (size == 0 || memcmp(sqlite3_column_blob(query, column),
                              sqlite3_column_blob(other, column), size) == 0);
}

void assert_queries_equal(sqlite3 *db, double tolerance, const char *query,
                          const char *other_query) {
  sqlite3_stmt *statement = prepare_statement(db, "%s", query),
               *other_statement = prepare_statement(db, "%s", other_query);
  const char *sql_context = format_text("\n  in: %s\n and: %s", query, other_query);
  if (sqlite3_column_count(statement) != sqlite3_column_count(other_statement))
    FAIL_TEST("the numbers of columns differ%s", sql_context);
  int row_count = 0;
  bool has_row;
  while ((has_row = fetch_row(statement)) && fetch_row(other_statement)) {
    row_count++;
    for (int j = 0; j < sqlite3_column_count(statement); j++)
      if (!is_equal_value(statement, other_statement, j, tolerance))
        FAIL_TEST("row %d, %s: %s and %s differ by more than %g%s", row_count,
                  sqlite3_column_name(statement, j), format_value(statement, j),
                  format_value(other_statement, j), tolerance, sql_context);
  }
  if (has_row || row_count == 0 || fetch_row(other_statement))
    FAIL_TEST("a query ends after %d rows%s", row_count, sql_context);
  sqlite3_finalize(statement);
  sqlite3_finalize(other_statement);
}
