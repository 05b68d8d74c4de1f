/* Resolution of source table names, and assignment of column roles. */
#include "tests/support/sql.h"

static void assert_matches_iris(sqlite3 *db, const char *arguments) {
  assert_queries_equal(db, 1e-12, "SELECT eigenvalue, n FROM pp_eigen('iris')",
                       format_text("SELECT eigenvalue, n FROM pp_eigen(%s)", arguments));
}

SQL_TEST(all_table_kinds_are_valid_sources) {
  execute_sql(db,
              "CREATE VIEW seen AS SELECT * FROM iris;"
              "CREATE TEMP TABLE passing AS SELECT * FROM iris;"
              "ATTACH ':memory:' AS aux; CREATE TABLE aux.cars AS SELECT * FROM iris;"
              "CREATE TABLE keyed(code TEXT PRIMARY KEY, a, b, c, d, e) WITHOUT ROWID;"
              "INSERT INTO keyed SELECT 1000 - rowid, * FROM iris;"
              "CREATE TABLE derived(a, b, c, half, d AS (2 * half));"
              "INSERT INTO derived SELECT sepal_length, sepal_width, petal_length, petal_width / 2 "
              "FROM iris");
  const char *const sources[] = {"'seen'",
                                 "'passing'",
                                 "'temp.passing'",
                                 "'aux.cars'",
                                 "'AUX.Cars'",
                                 "'keyed'",
                                 "'derived', '{\"exclude\": [\"half\"]}'"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_matches_iris(db, sources[i]);
}

SQL_TEST(all_legal_identifiers_are_accepted) {
  const char *const names[] = {
      "a.b",  "main.x", "sp ace", "qu\"ote",           "it's", "select", "",
      "%s%n", "Größe",  "t",      "x; DROP TABLE iris"};
  for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
    char *sql = sqlite3_mprintf(
        "CREATE TABLE \"%w\" AS SELECT sepal_length AS \"%w\", sepal_width AS pp_source, "
        "petal_length AS \"order\", petal_width AS rowid FROM iris",
        names[i], names[i]);
    char *literal = sqlite3_mprintf("%Q", names[i]);
    execute_sql(db, "%s", sql);
    assert_matches_iris(db, literal);
    assert_rows(db, names[i], "SELECT variable FROM pp_vectors(%s) LIMIT 1", literal);
    assert_rows(db, "150", "SELECT max(id) FROM pp_project(%s)", literal);
    sqlite3_free(sql);
    sqlite3_free(literal);
  }
}

SQL_TEST(source_is_never_evaluated_as_sql) {
  assert_error(db, "no such table or view: 'irises'", "SELECT * FROM pp_eigen('irises')");
  assert_error(db, "no such table or view: 'aux.iris'", "SELECT * FROM pp_eigen('aux.iris')");
  assert_error(db, "no such table or view: 'main.no'", "SELECT * FROM pp_eigen('main.no')");
  assert_error(db, "no such table...pp_state", "SELECT * FROM pp_eigen('SELECT * FROM iris')");
  assert_error(db, "CTE to pp_state", "WITH c AS (SELECT * FROM iris) SELECT * FROM pp_eigen('c')");
  assert_error(db, "the source is 3.5", "SELECT * FROM pp_eigen(3.5)");
  assert_error(db, "zero byte", "SELECT * FROM pp_eigen('iris' || char(0) || 'x')");
  assert_rows(db, "0", "SELECT count(*) FROM pp_eigen(NULL)");
  execute_sql(db, "CREATE VIEW broken AS SELECT * FROM gone");
  assert_error(db, "no such table: main.gone", "SELECT * FROM pp_eigen('broken')");
}

SQL_TEST(an_index_does_not_change_the_order_of_rows) {
  execute_sql(db, "CREATE INDEX covering ON iris(petal_width, petal_length);"
                  "CREATE TABLE w(k INTEGER PRIMARY KEY, a, b, c, d, e) WITHOUT ROWID;"
                  "INSERT INTO w SELECT rowid, * FROM iris; CREATE INDEX narrow ON w(d, c)");
  const char *const query =
      "SELECT sum(id <> row_position) FROM pp_project('%s', '{\"columns\": %s}')";
  assert_rows(db, "0", query, "iris", "[\"petal_width\", \"petal_length\"]");
  assert_rows(db, "0", query, "w", "[\"d\", \"c\"]");
}

SQL_TEST(excluded_columns_report_reason) {
  execute_sql(db,
              "CREATE TABLE t(code INTEGER PRIMARY KEY, line, a, b, day, clock, photo, c, empty, d,"
              "               species, tag, noise, version);"
              "INSERT INTO t SELECT rowid * rowid, rowid + 10, sepal_length, sepal_width,"
              "  date('2020-01-01', rowid || ' days'), '12:' || (10 + rowid %% 40), x'00ff',"
              "  petal_length, iif(rowid %% 2, 'NA', NULL), petal_width, species, 2 * rowid,"
              "  uniform(), '1.2.' || rowid FROM iris");
  const char *arguments = "'t', '{\"key\": \"tag\", \"exclude\": [\"noise\"]}'";
  assert_matches_iris(db, arguments);
  assert_rows(db,
              "code|0|primary key|0|150\nline|0|row counter|0|150\na|1|NULL|0|35\nb|1|NULL|0|23\n"
              "day|0|date|0|150\nclock|0|date|0|40\nphoto|0|blob|0|1\nc|1|NULL|0|43\n"
              "empty|0|no values|150|0\nd|1|NULL|0|22\nspecies|0|text|0|3\ntag|0|key|0|150\n"
              "noise|0|excluded|0|150\nversion|0|text|0|150",
              "SELECT variable, used, reason, missing, distinct_values FROM pp_columns(%s)",
              arguments);
  assert_rows(db, "line\ncode\nb",
              "SELECT variable FROM pp_vectors('t', '{\"columns\": [\"LINE\", \"code\", \"b\"]}') "
              "WHERE k = 1");
  assert_rows(db, "not in columns",
              "SELECT reason FROM pp_columns('t', '{\"columns\": \"b\"}') WHERE variable = 'a'");
}

SQL_TEST(pp_columns_reports_statistics_of_fitted_rows) {
  assert_queries_equal(
      db, 1e-10,
      "SELECT missing, distinct_values, mean, sd FROM pp_columns('cars') "
      "WHERE variable = 'mpg'",
      "SELECT (SELECT sum(mpg ISNULL) FROM cars), (SELECT count(DISTINCT mpg) FROM cars), "
      "avg(mpg), sqrt((sum(mpg * mpg) - 392 * pow(avg(mpg), 2)) / 391) "
      "FROM cars WHERE mpg + horsepower NOTNULL");
  assert_rows(db, "cylinders",
              "SELECT variable FROM pp_columns('cars') WHERE note LIKE 'only 5%%'");
  assert_rows(db, "0", "SELECT count(note) FROM pp_columns('iris')");
}

SQL_TEST(notes_report_missing_values_outliers_and_identifiers) {
  execute_sql(db, "CREATE VIEW v AS SELECT weight, iif(rowid %% 3, NULL, mpg) AS rare,"
                  " iif(rowid = 300, 99999, horsepower) AS slip, rowid * rowid AS customer,"
                  " iif(rowid = 301, 99999, acceleration) AS unused_slip FROM cars");
  assert_contains(query_text(db, "SELECT variable, note FROM pp_columns('v')"),
                  "weight|NULL\nrare|missing in most rows...\nslip|row 300 alone..."
                  "\ncustomer|whole numbers that only rise...\nunused_slip|NULL");
}

SQL_TEST(row_key_defaults_to_primary_key_or_rowid) {
  execute_sql(db,
              "CREATE TABLE named(state TEXT PRIMARY KEY, a, b);"
              "INSERT INTO named SELECT state, income, frost FROM states;"
              "CREATE TABLE paired(i, j, a, b, PRIMARY KEY (i, j));"
              "INSERT INTO paired SELECT rowid %% 7, rowid / 7, income, frost FROM states;"
              "CREATE VIEW some AS SELECT rowid, income, frost FROM states WHERE rowid %% 2 = 0;"
              "CREATE VIEW bare AS SELECT income, frost FROM states");
  const char *const first_row_query = "SELECT id, p3 FROM pp_project(%s) LIMIT 1";
  assert_rows(db, "Alabama|NULL", first_row_query, "'named'");
  assert_rows(db, "1|NULL", first_row_query, "'named', '{\"key\": \"rowid\"}'");
  assert_rows(db, "1|NULL", first_row_query, "'paired'");
  assert_rows(db, "2|NULL", first_row_query, "'some'");
  assert_rows(db, "NULL|NULL", first_row_query, "'bare'");
  assert_error(db, "no key...\"key\"",
               "SELECT * FROM pp_project('bare') JOIN states s ON s.rowid = id");
}

SQL_TEST(rows_with_missing_values_are_excluded) {
  execute_sql(db, "CREATE TABLE t AS SELECT * FROM iris;"
                  "INSERT INTO t SELECT 5, column1, 3, 1, 'x' FROM (VALUES (NULL), (''), ('  '), "
                  "('NA'), ('n/a'), (' nan '), ('Null'), ('?'), ('.'))");
  assert_matches_iris(db, "'t'");
  assert_rows(db, "159|150|150|150",
              "SELECT count(id), count(p1), count(distance), count(scores) FROM pp_project('t')");
}

SQL_TEST(too_small_or_constant_tables_are_rejected) {
  execute_sql(
      db,
      "CREATE VIEW few AS SELECT * FROM states LIMIT 8;"
      "CREATE VIEW enough AS SELECT * FROM states LIMIT 9;"
      "CREATE VIEW none AS SELECT * FROM states LIMIT 0;"
      "CREATE VIEW incomplete AS SELECT income, iif(rowid < 3, frost, NULL) AS rare FROM states;"
      "CREATE VIEW flat AS SELECT 5 AS five FROM states;"
      "CREATE VIEW words AS SELECT state, rowid AS line FROM states");
  assert_error(db, "too few rows: 8, and 7 columns need 9", "SELECT * FROM pp_eigen('few')");
  assert_rows(db, "7", "SELECT count(*) FROM pp_eigen('enough')");
  assert_error(db, "'none' has no rows", "SELECT * FROM pp_eigen('none')");
  assert_error(db, "2 of 50...\"rare\" has the most missing values (48)",
               "SELECT * FROM pp_eigen('incomplete')");
  assert_rows(db, "0\n48", "SELECT missing FROM pp_columns('incomplete')");
  assert_error(db, "every column is constant", "SELECT * FROM pp_eigen('flat')");
  assert_error(db, "no numeric column...\"state\" (text), \"line\" (row counter)",
               "SELECT * FROM pp_eigen('words')");
  execute_sql(db, "CREATE VIEW blank AS SELECT income, NULL AS void FROM states");
  assert_error(db, "0 of 50...\"void\"",
               "SELECT * FROM pp_eigen('blank', '{\"columns\": [\"income\", \"void\"]}')");
}

SQL_TEST(names_in_a_spec_must_be_columns) {
  const char *const options[] = {"columns", "exclude", "key"};
  for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
    assert_error(db,
                 format_text("\"%s\" names no column \"mgp\"...\"mpg\", \"cylinders\"", options[i]),
                 "SELECT * FROM pp_eigen('cars', '{\"%s\": \"mgp\"}')", options[i]);
  assert_error(db, "\"name\", row 1, contains 'chevrolet...types",
               "SELECT * FROM pp_eigen('cars', '{\"columns\": [\"mpg\", \"name\"]}')");
  assert_error(db, "needs the option \"class\"...\"origin\"",
               "SELECT * FROM pp_eigen('cars', 'lda')");
  generate_table(db, "wide", 3, 300, "normal()");
  assert_error(db, "\"x1\", \"x2\"... more", "SELECT * FROM pp_eigen('wide', '{\"key\": \"y\"}')");
}

SQL_TEST(error_messages_sanitize_control_characters) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT income AS \"a\033[2Jb\" FROM states;"
              "INSERT INTO t VALUES (char(27) || ']0;x' || char(7, 155) || CAST(x'ff' AS TEXT))");
  assert_error(db, "\"a\uFFFD[2Jb\", row 51, contains '\uFFFD]0;x\uFFFD\uFFFD\uFFFD'",
               "SELECT * FROM pp_eigen('t')");
}
