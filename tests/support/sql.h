/* Tests through a real connection.
 *
 *   SQL_TEST(iris_has_four_directions) {
 *     assert_rows(db, "1|150\n2|150", "SELECT k, n FROM pp_eigen('iris') LIMIT 2");
 *     assert_numbers(db, NUMBERS(1.2366, .4766, .4260, .4006), 5e-5,
 *                    "SELECT eigenvalue FROM pp_eigen('%s')", "iris");
 *     assert_error(db, "no such table...irises", "SELECT * FROM pp_eigen('irises')");
 *   }
 *
 * SQL is a format for C's printf, so its own % is written %%. Anything unexpected fails the test
 * and prints the SQL. Programs run from the top of the project. */
#ifndef TESTS_SUPPORT_SQL_H
#define TESTS_SUPPORT_SQL_H

#include "tests/support/check.h"

#include <sqlite3.h>

#define PRINTF_FORMAT(position) [[gnu::format(printf, position, (position) + 1)]]

/* A test whose `db` comes from sql_open. */
#define SQL_TEST(name)                                                                             \
  static void name##_body(sqlite3 *db);                                                            \
  TEST(name) {                                                                                     \
    sqlite3 *db = open_sample_database();                                                          \
    name##_body(db);                                                                               \
    close_database(db);                                                                            \
  }                                                                                                \
  static void name##_body(sqlite3 *db)

/* Returns the path of the extension under test: $PPFISHER_EXTENSION, by default ./ppfisher.so. */
const char *get_extension_path();

/* Returns the command for the sqlite3 shell: $SQLITE_SHELL, by default sqlite3. */
const char *get_shell_command();

/* Registers the SQL functions normal(), uniform() and seed(n). The initial seed is 0. */
void register_random_functions(sqlite3 *db);

/* Opens the database at `path`, registers the random functions and loads the extension. */
sqlite3 *open_database(const char *path);

/* Calls open_database for an in-memory database, and creates the tables cars, iris, iris_fisher and
 * states. */
sqlite3 *open_sample_database();

/* Closes `db`. Fails if any statement is not finalized, including the extension's. */
void close_database(sqlite3 *db);

/* Executes any number of statements. */
PRINTF_FORMAT(2) void execute_sql(sqlite3 *db, const char *format, ...);

/* The caller must finalize the returned statement. */
PRINTF_FORMAT(2) sqlite3_stmt *prepare_statement(sqlite3 *db, const char *format, ...);

/* Returns the query's single value, which must be numeric. */
PRINTF_FORMAT(2) double query_number(sqlite3 *db, const char *format, ...);

/* Returns the rows of any number of statements, with "|" between columns, a newline between rows
 * and "NULL" for NULL. Every string returned by this module stays valid until the program exits. */
PRINTF_FORMAT(2) const char *query_text(sqlite3 *db, const char *format, ...);

PRINTF_FORMAT(1) char *format_text(const char *format, ...);
char *read_text_file(const char *path);

/* Returns the standard output of `command`, ignoring its exit status. Skips the test on Windows. */
char *capture_command_output(const char *command);

/* Creates the table `name` with the columns x1, x2, ... Each value comes from `expression`, such as
 * "normal()" or "normal() + 4 * (j = 1) * (i % 2)", in which the row index i and the column index j
 * are 1-based. */
void generate_table(sqlite3 *db, const char *name, int row_count, int column_count,
                    const char *expression);

typedef struct number_list {
  const double *values;
  size_t count;
} number_list;

#define NUMBERS(...)                                                                               \
  ((number_list){(const double[]){__VA_ARGS__}, ARRAY_LENGTH(((const double[]){__VA_ARGS__}))})

/* Asserts that the result's values, in row-major order, equal `expected` within the absolute
 * `tolerance`. NAN matches NULL. */
PRINTF_FORMAT(4)
void assert_numbers(sqlite3 *db, number_list expected, double tolerance, const char *format, ...);

/* Asserts that the result, formatted as by query_text, equals `expected`. */
PRINTF_FORMAT(3) void assert_rows(sqlite3 *db, const char *expected, const char *format, ...);

/* Asserts that the SQL fails with a message that contains `pattern`, in which "..." is a wildcard.
 * Returns SQLite's result code. */
PRINTF_FORMAT(3) int assert_error(sqlite3 *db, const char *pattern, const char *format, ...);

/* Asserts that `text` contains `pattern`, in which "..." is a wildcard. */
void assert_contains(const char *text, const char *pattern);

/* Asserts that two queries return equal, non-empty results. Numbers may differ by the absolute
 * `tolerance`. */
void assert_queries_equal(sqlite3 *db, double tolerance, const char *query,
                          const char *other_query);

#endif
