/* pp_state, pp_fit and pp_merge. */
#include "tests/support/sql.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAR_VALUES "mpg, cylinders, displacement, horsepower, weight, acceleration"
#define IRIS_VALUES "sepal_length, sepal_width, petal_length, petal_width"
#define LDA "'{\"index\": \"lda\", \"class\": \"species\"}'"

static _Atomic int started_thread_count;

/* Interposes on the C library's pthread_create to count the threads that the extension starts. */
__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*start_routine)(void *),
                                                          void *data);

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                   void *(*start_routine)(void *), void *data) {
  __typeof__(pthread_create) *next = (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, __func__);
  started_thread_count++;
  return next(thread, attributes, start_routine, data);
}

static const char *format_summary_query(const char *source) {
  return format_text("SELECT k, eigenvalue, n, bandwidth, standardized, correlation "
                     "FROM pp_eigen(%s) JOIN pp_vectors(%s) USING (k)",
                     source, source);
}

static void assert_same_fit(sqlite3 *db, double tolerance, const char *query, const char *source) {
  assert_queries_equal(db, tolerance, format_summary_query(format_text("(%s)", query)),
                       format_summary_query(source));
}

SQL_TEST(state_fit_equals_table_fit) {
  static const char *const SPECS[] = {"NULL", "'qf'", "'pca'", "'fobi'",
                                      "'{\"h\": 0.7, \"estimator\": \"u\"}'"};
  for (size_t i = 0; i < ARRAY_LENGTH(SPECS); i++) {
    const char *table_arguments = format_text("'cars', %s", SPECS[i]);
    assert_same_fit(db, 0, format_text("SELECT pp_state(%s, " CAR_VALUES ") FROM cars", SPECS[i]),
                    table_arguments);
    assert_same_fit(db, 0, format_text("SELECT pp_fit(%s)", table_arguments), table_arguments);
    assert_same_fit(db, 0, format_text("SELECT pp_model(%s)", table_arguments), table_arguments);
    assert_same_fit(db, 0, format_text("SELECT pp_fit(pp_fit('cars'), %s)", SPECS[i]),
                    table_arguments);
  }
  assert_queries_equal(db, 0, "SELECT * FROM pp_project(pp_fit('cars'))",
                       "SELECT * FROM pp_project('cars')");
  assert_queries_equal(db, 0, "SELECT * FROM pp_sums(pp_model('cars'))",
                       "SELECT * FROM pp_sums('cars')");
}

SQL_TEST(state_arguments_are_parsed_like_table_values) {
  assert_same_fit(db, 0,
                  "SELECT pp_state('jf2', ifnull(' ' || mpg, 'NA'), cylinders || '', displacement, "
                  "ifnull(horsepower, '?'), weight, acceleration) FROM cars",
                  "'cars'");
  assert_error(db, "pp_state: row 3...\"x2\" is 'heavy'",
               "SELECT pp_state('jf2', mpg, iif(rowid = 3, 'heavy', weight)) FROM cars");
  assert_error(db, "row 1...\"x1\"...finite", "SELECT pp_state('jf2', 9e999, 1)");
}

SQL_TEST(state_accepts_values_as_json_array) {
  assert_same_fit(db, 0, "SELECT pp_state('jf2', json_array(" CAR_VALUES ")) FROM cars", "'cars'");
  assert_rows(db, "406|396|2",
              "SELECT count(*), count(p1), min(row_position) FILTER (WHERE p1) - 1 "
              "FROM pp_project((SELECT pp_state('pca', iif(rowid IN (1, 2) OR rowid > 398, NULL, "
              "json_array(weight, acceleration))) FROM cars))");
  assert_error(db, "row 2: it has 3 values...have 2",
               "SELECT pp_state('jf2', column1) FROM (VALUES ('[1, 2]'), ('[1, 2, 3]'))");
  assert_error(db, "'[1, 2' is not a JSON array", "SELECT pp_state('jf2', '[1, 2')");
  assert_error(db, "\"x2\" is '[2]'", "SELECT pp_state('jf2', '[1, [2]]')");
  assert_error(db, "no value is left", "SELECT pp_state('jf2', '[]')");
  assert_error(db, "no value is left", "SELECT pp_state('lda', '[]')");
  assert_rows(db, "1.5\n2.0",
              "SELECT mean FROM pp_columns((SELECT pp_state('jf2', '[\"1.5\", 2]')))");
  assert_rows(
      db, "NULL|NULL\n7|NULL",
      "SELECT id, p1 FROM pp_project((SELECT pp_merge(s) FROM (SELECT pp_state("
      "'{\"index\": \"lda\", \"key\": \"x1\"}', column1) AS s FROM (VALUES (NULL), "
      "('[\"a\", 7, null]'), ('[\"a\", 1, 1]'), ('[\"a\", 2, 2]'), ('[\"b\", 3, 5]'))))) LIMIT 2");
}

SQL_TEST(json_array_can_exceed_sqlite_argument_limit) {
  generate_table(db, "long", 4097, 1, "normal()");
  execute_sql(db, "CREATE TABLE wide AS SELECT json_group_array(normal()) AS x FROM long a, long b "
                  "WHERE a.rowid <= 140 AND b.rowid <= 130 GROUP BY a.rowid");
  assert_numbers(db, NUMBERS(130, 130), 1e-9, /* the trace of a correlation matrix */
                 "SELECT count(*), sum(eigenvalue) "
                 "FROM pp_eigen((SELECT pp_state('pca', x) FROM wide))");
  assert_error(db, "4097 variables...limit is 4,096",
               "SELECT pp_state('pca', (SELECT json_group_array(x1) FROM long))");
}

SQL_TEST(columns_key_and_exclude_options_apply_to_arguments) {
  const char *spec = "'{\"columns\": [\"weight\", \"name\", \"origin\", \"mpg\"], "
                     "\"key\": \"NAME\", \"exclude\": [\"origin\"]}'";
  execute_sql(db,
              "CREATE TABLE fit AS SELECT pp_state(%s, weight, name, origin, mpg) AS s FROM cars",
              spec);
  assert_rows(db, "weight\nmpg", "SELECT variable FROM fit, pp_vectors(s, %s) WHERE k = 1", spec);
  assert_queries_equal(db, 0, "SELECT p.* FROM fit, pp_project(s) p",
                       "SELECT * FROM pp_project('cars', "
                       "'{\"columns\": [\"weight\", \"mpg\"], \"key\": \"name\"}')");
  assert_rows(db, "x1\nx3",
              "SELECT variable FROM pp_columns((SELECT pp_state('{\"key\": \"x2\"}', 1, 'a', 3)))");
  assert_error(db, "1 names for 2 values", "SELECT pp_state('{\"columns\": [\"a\"]}', 1, 2)");
  assert_error(db, "\"key\" names no column \"id\"...name the values",
               "SELECT pp_state('{\"key\": \"id\"}', 1, 2)");
  assert_error(db, "\"exclude\" names no column \"y\"",
               "SELECT pp_state('{\"exclude\": [\"y\"]}', 1, 2)");
}

SQL_TEST(class_defaults_to_first_value) {
  static const char *const ARGUMENTS[] = {
      "'lda', species, " IRIS_VALUES,
      LDA ", species, " IRIS_VALUES,
      "'lda', species, json_array(" IRIS_VALUES ")",
      "'lda', json_array(species, " IRIS_VALUES ")",
      "json_object('index', 'lda', 'columns', json_array('a', 'b', 'c', 'd')), "
      "species, " IRIS_VALUES,
      "json_object('index', 'lda', 'columns', json_array('s', 'a', 'b', 'c', 'd')), "
      "species, " IRIS_VALUES,
      "json_object('index', 'lda', 'columns', json_array('a', 'b', 'c', 'd', 's'), 'class', "
      "'s'), " IRIS_VALUES ", species",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(ARGUMENTS); i++)
    assert_same_fit(db, 0, format_text("SELECT pp_state(%s) FROM iris", ARGUMENTS[i]),
                    "'iris', " LDA);
  assert_contains(
      query_text(db, "SELECT pp_plot(pp_state(%s), '{\"color\": \"s\"}') FROM iris", ARGUMENTS[5]),
      "setosa");
  assert_error(db, "no value is left", "SELECT pp_state('lda', species) FROM iris");
}

SQL_TEST(invalid_state_calls_report_correct_usage) {
  assert_error(db, "too few arguments...(spec, x1", "SELECT pp_state('jf2') FROM cars");
  assert_error(db, "spec comes before the values", "SELECT pp_state(mpg, weight) FROM cars");
  assert_error(db, "changes from 'jf2' to 'pca'",
               "SELECT pp_state(iif(rowid < 9, 'jf2', 'pca'), mpg, weight) FROM cars");
  assert_error(db, "jf3", "SELECT pp_state('jf3', mpg, weight) FROM cars");
  assert_error(db, "pp_fit...a model has none", "SELECT pp_fit(pp_model('cars'))");
  assert_rows(db, "NULL|NULL", "SELECT pp_fit(NULL), pp_model(NULL)");
}

SQL_TEST(group_by_succeeds_with_degenerate_groups) {
  execute_sql(
      db, "CREATE TABLE t AS SELECT 'good' AS g, weight AS x, acceleration AS y FROM cars "
          "UNION ALL SELECT 'constant', 1, 2 FROM iris "
          "UNION ALL VALUES ('one', 1, 2), ('two', 1, 2), ('two', 3, 5), ('incomplete', 1, NULL);"
          "CREATE TABLE fits AS SELECT g, pp_state('jf2', x, y) AS s FROM t GROUP BY g");
  assert_rows(db, "constant|blob|0\ngood|blob|2\nincomplete|null|0\none|blob|0\ntwo|blob|0",
              "SELECT g, typeof(s), (SELECT count(*) FROM pp_eigen(s)) FROM fits");
  assert_same_fit(db, 1e-10, "SELECT pp_merge(s) FROM fits", "'t'");
  assert_rows(db, "NULL|NULL",
              "SELECT pp_state('jf2', x, y), pp_merge(pp_fit('cars')) FROM t WHERE g = 'none'");
  assert_rows(db, "NULL|NULL", "SELECT pp_state('jf2', NULL), pp_merge(NULL) FROM t");
  assert_error(db, "pp_fit: too few rows",
               "CREATE VIEW two AS SELECT * FROM t WHERE g = 'two'; SELECT pp_fit('two')");
}

SQL_TEST(small_groups_start_no_threads) {
  generate_table(db, "t", 10000, 4, "normal()");
  started_thread_count = 0;
  execute_sql(db,
              "SELECT pp_state('{\"threads\": 2}', x1, x2, x3, x4) FROM t GROUP BY rowid %% 200");
  assert_int_equal(started_thread_count, 0);
}

static void interrupt_at_zero(sqlite3_context *context, int, sqlite3_value **arguments) {
  if (sqlite3_value_int(arguments[0]) == 0)
    sqlite3_interrupt(sqlite3_context_db_handle(context));
  sqlite3_result_int(context, 1);
}

/* A fit of these rows would start a thread. */
SQL_TEST(aborted_statement_and_large_state_skip_fit) {
  generate_table(db, "t", 100000, 10, "i * j * j % 1009");
  sqlite3_create_function(db, "stop_at_zero", 1, SQLITE_UTF8, nullptr, interrupt_at_zero, nullptr,
                          nullptr);
  const char *query = "SELECT length(pp_state('{\"index\": \"fobi\", \"threads\": 2}', "
                      "x1, x2, x3, x4, x5, x6, x7, x8, x9, ";
  started_thread_count = 0;
  assert_error(db, "interrupt", "%s x10)) FROM t WHERE stop_at_zero(rowid - 99990)", query);
  assert_error(db, "row 99990", "%s iif(rowid = 99990, 'oops', x10))) FROM t", query);
  execute_sql(db, "%s x10)) FROM t", query);
  assert_int_equal(started_thread_count, 0);
  execute_sql(db,
              "SELECT pp_model(pp_state('{\"index\": \"fobi\", \"threads\": 2}', x1, x2, x3, x4, "
              "x5)) FROM t");
  assert_compare(started_thread_count, >, 0);
}

SQL_TEST(blob_limit_error_suggests_alternatives) {
  execute_sql(db, "CREATE TABLE fits AS SELECT pp_state('jf2', " CAR_VALUES ") AS s FROM cars "
                  "GROUP BY rowid %% 4");
  int size = (int)query_number(db, "SELECT length(pp_fit('cars'))");
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, size);
  assert_rows(db, "blob", "SELECT typeof(pp_fit('cars'))");
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, size - 1);
  assert_error(db, "BLOB limit", "SELECT pp_fit('cars')");

  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 10000);
  const char *hint_pattern = "BLOB limit of 10000...name of a table or view...pp_model";
  assert_int_equal(assert_error(db, hint_pattern, "SELECT pp_fit('cars')"), SQLITE_TOOBIG);
  assert_error(db, hint_pattern, "SELECT pp_merge(s) FROM fits");
  assert_error(db,
               hint_pattern, /* never terminates unless the limit is checked during accumulation */
               "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) "
               "SELECT pp_state('jf2', i, i) FROM r");
  assert_rows(db, "blob", "SELECT typeof(pp_model('cars'))");
}

/* The child must not call cmocka, because a failure would longjmp into the child's copy of the test
 * runner. */
static void store_shard_in_child_process(const char *path, const char *row_filter) {
  const char *sql = format_text(
      "%s; CREATE TABLE shard AS SELECT pp_state('{\"key\": \"x1\"}', rowid, " IRIS_VALUES ") AS s "
      "FROM iris WHERE %s",
      read_text_file("sql/data/samples.sql"), row_filter);
  pid_t child = fork();
  if (child == 0) {
    sqlite3 *db;
    _exit(sqlite3_open(path, &db) || sqlite3_enable_load_extension(db, 1) ||
          sqlite3_load_extension(db, get_extension_path(), "sqlite3_ppfisher_init", nullptr) ||
          sqlite3_exec(db, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr) ||
          sqlite3_exec(db, sql, nullptr, nullptr, nullptr) || sqlite3_close(db));
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

SQL_TEST(states_from_other_processes_merge_into_full_fit) {
  static const char *const SHARDS[] = {"rowid > 90", "rowid = 1", "rowid BETWEEN 2 AND 90"};
  execute_sql(db, "CREATE TABLE shards (s)");
  for (size_t i = 0; i < ARRAY_LENGTH(SHARDS); i++) {
    char path[] = "/tmp/ppfisher-shard-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    store_shard_in_child_process(path, SHARDS[i]);
    execute_sql(db,
                "ATTACH '%s' AS other; INSERT INTO shards SELECT s FROM other.shard; DETACH other",
                path);
    assert_int_equal(unlink(path), 0);
  }
  assert_same_fit(db, 1e-10, "SELECT pp_merge(s) FROM shards", "'iris'");
  assert_queries_equal(db, 1e-9,
                       "SELECT * FROM pp_project((SELECT pp_merge(s) FROM shards)) ORDER BY id",
                       "SELECT * FROM pp_project('iris')");
}

SQL_TEST(shards_of_one_row_or_one_class_merge) {
  assert_same_fit(db, 0,
                  "SELECT pp_merge(s) FROM "
                  "(SELECT pp_state('jf2', " CAR_VALUES ") AS s FROM cars GROUP BY rowid)",
                  "'cars'");
  assert_same_fit(db, 0,
                  "SELECT pp_merge(s) FROM (SELECT pp_state('lda', species, " IRIS_VALUES ") AS s "
                  "FROM iris GROUP BY species)",
                  "'iris', " LDA);
}

SQL_TEST(merge_matches_columns_by_name_and_preserves_keys) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT weight, acceleration FROM cars;"
              "CREATE TABLE parts AS SELECT pp_state('{\"columns\": [\"a\", \"b\"]}', weight, "
              "acceleration) AS s FROM t WHERE rowid <= 100 "
              "UNION ALL SELECT pp_state('{\"columns\": [\"B\", \"id\", \"A\"], \"key\": \"id\"}', "
              "acceleration, rowid, weight) FROM t WHERE rowid BETWEEN 101 AND 300 "
              "UNION ALL SELECT pp_state('{\"columns\": [\"a\", \"b\"], \"seed\": 4}', weight, "
              "acceleration) FROM t WHERE rowid > 300");
  assert_queries_equal(db, 0, "SELECT id, p1 FROM pp_project((SELECT pp_merge(s) FROM parts))",
                       "SELECT iif(id BETWEEN 101 AND 300, id, NULL), p1 FROM pp_project('t')");
}

static void assert_merge_rejected(sqlite3 *db, const char *error_pattern, const char *a,
                                  const char *b) {
  assert_error(db, error_pattern, "SELECT pp_merge(column1) FROM (VALUES (%s), (%s))", a, b);
  assert_error(db, error_pattern, "SELECT pp_merge(column1) FROM (VALUES (%s), (%s))", b, a);
}

SQL_TEST(incompatible_merge_reports_difference) {
  const char *cars = "pp_fit('cars')";
  assert_merge_rejected(db, "different columns...'weight'", cars,
                        "pp_fit('cars', '{\"exclude\": [\"weight\"]}')");
  assert_merge_rejected(db, "differ in the option \"index\"", cars, "pp_fit('cars', 'pca')");
  assert_merge_rejected(db, "differ in the option \"h\"", cars, "pp_fit('cars', '{\"h\": 1}')");
  assert_merge_rejected(db, "a model has no rows to merge", cars, "pp_model('cars')");
  assert_merge_rejected(db, "'cars' is not a state", cars, "'cars'");
  assert_rows(db, "784", /* the workaround that the error message suggests */
              "SELECT max(n) FROM pp_eigen((SELECT pp_merge(pp_fit(column1, 'pca')) "
              "FROM (VALUES (pp_fit('cars')), (pp_fit('cars', 'fobi')))))");
}
