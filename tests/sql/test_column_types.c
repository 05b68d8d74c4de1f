/* Type inference: each rule, the option `types`, and the use of categories and dates. */
#include "tests/support/sql_imports.h"

#include <string.h>

static void create_table(sqlite3 *db, const char *name, const char *expression) {
  execute_sql(db,
              "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT mpg, weight, %s AS \"%s\" "
              "FROM (SELECT rowid AS i, * FROM cars)",
              expression, name);
}

static const char *describe_last_column(sqlite3 *db, const char *spec) {
  return query_text(db,
                    "SELECT type, reason FROM pp_columns('t', '%s') "
                    "WHERE variable NOT IN ('mpg', 'weight')",
                    spec);
}

/* With "categorical": true, the reason of a categorical column is NULL unless it is a code. */
SQL_TEST(each_rule_gives_its_type) {
  static const char *const CASES[][3] = {
      {"x", "NULL", "text|no values"},
      {"x", "x'0102'", "text|blob"},
      {"x", "date('2020-01-01', (i % 9) || ' days')", "date|date"},
      {"x", "datetime(1e9 + i * 9999, 'unixepoch')", "date|date"},
      {"x", "(1 + i % 28) || ' Mar 2024'", "date|date"},
      {"start_time", "time(200 * i, 'unixepoch')", "date|date"},
      {"finish_time", "'1:' || (10 + i % 50) || ':05'", "numeric|NULL"},
      {"created_at", "1700000000 + i * i", "date|date"},
      {"eventTime", "1700000000000 + i * i", "date|date"},
      {"order_date", "20240101 + i % 28", "date|date"},
      {"OrderDate", "45000 + i * i % 300", "date|date"},
      {"date", "45000.25 + i", "date|date"},
      {"year", "1990 + i % 30", "date|date"},
      {"year", "iif(i = 9, 199500, 1990 + i % 30)", "numeric|NULL"},
      {"reaction_time", "1900 + i % 200", "numeric|NULL"},
      {"income_per_year", "1900 + i % 200", "numeric|NULL"},
      {"revenue", "1700000000 + i * i", "numeric|NULL"},
      {"x", "'+1202555' || (1000 + i * i % 900)", "identifier|identifier"},
      {"x", "'(202) 555-' || (1000 + i % 90)", "identifier|identifier"},
      {"x", "'192.168.100.' || (100 + i % 90)", "identifier|identifier"},
      {"phone", "2025550000 + i * i", "identifier|identifier"},
      {"x", "i + 7", "identifier|row counter"},
      {"x", "format('%05d', 9000 + 1777 * (i % 50))", "categorical|categorical"},
      {"x", "iif(i = 9, '07', i * i % 150)", "numeric|NULL"},
      {"customer_id", "i * i", "identifier|identifier"},
      {"store_id", "2200 + i % 13", "categorical|categorical"},
      {"customer_id", "'C' || i", "identifier|text"},
      {"x", "iif(i % 4, i % 4, 'Crew')", "categorical|NULL"},
      {"product_code", "'P' || (i % 5)", "categorical|text"},
      {"x", "'city ' || (i % 203)", "categorical|text"},
      {"x", "iif(i % 3, 'yes', 'no')", "categorical|NULL"},
      {"x", "iif(i % 3, 'Gas', 'None')", "categorical|NULL"},
      {"x", "name", "text|text"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
    create_table(db, CASES[i][0], CASES[i][1]);
    const char *actual = describe_last_column(db, "{\"categorical\": true}");
    if (strcmp(actual, CASES[i][2]) != 0)
      fail_msg("%s AS %s is %s, not %s", CASES[i][1], CASES[i][0], actual, CASES[i][2]);
  }
}

SQL_TEST(declarations_give_foreign_keys_and_dates) {
  execute_sql(db, "CREATE TABLE t(mpg, weight, track REFERENCES tracks, sold DATETIME);"
                  "INSERT INTO t SELECT mpg, weight, rowid * rowid, 1e9 + rowid * rowid FROM cars");
  assert_string_equal(describe_last_column(db, "{\"categorical\": true}"),
                      "categorical|categorical\ndate|date");
}

SQL_TEST(foreign_keys_equal_those_of_the_pragma) {
  execute_sql(
      db,
      "ATTACH ':memory:' AS aux; CREATE TABLE aux.\"t(\"(a DECIMAL(5, 2) DEFAULT 'REFERENCES', -- "
      "x REFERENCES p\n"
      "\"b\"\",\" INT /* , */ references p(a), [c d], e CHECK (e IN (a, 'x') OR 1), `f`, "
      "\"foreign\","
      " CONSTRAINT e FOREIGN KEY ([c d], \"F\") REFERENCES p(a, e));"
      "ALTER TABLE \"t(\" ADD g REFERENCES p; PRAGMA foreign_keys = OFF;"
      "INSERT INTO \"t(\" SELECT x, x, x, x, x, x, x FROM (SELECT rowid * rowid AS x FROM cars)");
  assert_queries_equal(
      db, 0, "SELECT \"from\" FROM pragma_foreign_key_list('t(') ORDER BY 1",
      "SELECT variable FROM pp_columns('t(') WHERE type = 'categorical' ORDER BY 1");
}

SQL_TEST(types_option_overrides_inference) {
  create_table(db, "zip", "iif(i > 400, 999, i % 30)");
  assert_string_equal(describe_last_column(db, "{\"types\": {\"ZIP\": \"numeric\"}}"),
                      "numeric|NULL");
  create_table(db, "x", "iif(i > 400, 999, i % 30)");
  assert_error(db, "code for a missing value...types", "SELECT * FROM pp_eigen('t')");
  assert_contains(query_text(db, "SELECT used, note FROM pp_columns('t', 'robust')"),
                  "\n1|999 in 6 rows may be a code");
  assert_rows(db, "3", "SELECT count(*) FROM pp_eigen('t', '{\"types\": {\"x\": \"numeric\"}}')");
  assert_string_equal(describe_last_column(db, "{\"types\": {\"x\": \"categorical\"}}"),
                      "categorical|categorical");
  assert_error(db, "\"types\" names no column \"y\"",
               "SELECT * FROM pp_eigen('t', '{\"types\": {\"y\": \"text\"}}')");
  assert_error(db, "cannot change \"mpg\"",
               "SELECT * FROM pp_eigen(pp_fit('cars'), '{\"types\": {\"mpg\": \"date\"}}')");
}

SQL_TEST(auto_uses_categories_if_they_are_half_of_the_columns) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT mpg, weight, origin, cylinders || 'x' AS kind FROM cars");
  const char *const query = "SELECT group_concat(variable) FROM pp_columns(%s, '%s') WHERE used";
  const char *const sources[] = {"'t'", "pp_fit('t')"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
    assert_rows(db, "mpg,weight,origin,kind", query, sources[i], "robust");
    assert_rows(db, "mpg,weight", query, sources[i], "pca");
    assert_rows(db, "mpg,weight", query, sources[i],
                "{\"index\": \"robust\", \"exclude\": \"kind\"}");
    assert_rows(db, "mpg,weight", query, sources[i],
                "{\"index\": \"robust\", \"categorical\": false}");
    assert_rows(db, "kind,mpg", query, sources[i],
                "{\"index\": \"pca\", \"columns\": [\"kind\", \"mpg\"]}");
  }
}

/* The expected times are from SQLite's date functions. */
SQL_TEST(every_date_notation_gives_the_same_mean) {
  static const char *const NOTATIONS[] = {
      "date(d)",
      "strftime('%Y/%m/%d', d)",
      "strftime('%Y-%m-%dT02:00:00.000+02:00', d)",
      "strftime('%d/%m/%Y', d)",
      "strftime('%m/%d/%Y 12:00 AM', d)",
      "strftime('%d.%m.%Y', d)",
      ("substr('JanFebMarAprMayJunJulAugSepOctNovDec', 3 * strftime('%m', d) - 2, 3) || strftime(' "
       "%d, %Y', d)"),
      "unixepoch(d)",
      "1000 * unixepoch(d)",
      "strftime('%Y%m%d', d)",
      "julianday(d)",
      "CAST(julianday(d) - julianday('1899-12-30') AS INTEGER)"};
  for (size_t i = 0; i < ARRAY_LENGTH(NOTATIONS); i++) {
    execute_sql(
        db,
        "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT mpg, weight, 'all' AS g, %s AS date FROM "
        "(SELECT date('2023-12-01', (rowid * rowid %% 200) || ' days') AS d, * FROM cars)",
        NOTATIONS[i]);
    assert_queries_equal(
        db, 1e-3, "SELECT avg(unixepoch('2023-12-01', (rowid * rowid % 200) || ' days')) FROM cars",
        "SELECT mean FROM pp_profiles('t', '{\"class\": \"g\"}') WHERE variable = 'date'");
  }
}

SQL_TEST(ambiguous_dates_are_not_guessed) {
  create_table(db, "x", "(1 + i % 12) || '/' || (1 + i % 11) || '/2024'");
  assert_contains(query_text(db, "SELECT type, note FROM pp_columns('t')"),
                  "date|...'2/2/2024'...day or the month");
  assert_error(db, "not an ISO date",
               "SELECT * FROM pp_eigen('t', '{\"columns\": [\"mpg\", \"x\"]}')");
}

SQL_TEST(misspelled_level_has_a_note) {
  const char *const query = "SELECT note FROM pp_columns('t') WHERE variable = 'x'";
  create_table(db, "x", "iif(i = 9, 'Japan.', origin)");
  assert_contains(query_text(db, "%s", query), "'Japan.' in 1 row may be a misspelling of 'Japan'");
  create_table(db, "x", "iif(i = 9, 'JAPAN ', origin)");
  assert_rows(db, "NULL", "%s", query);
}

SQL_TEST(durations_are_seconds) {
  create_table(db, "x", "iif(i % 2, '1:01:05', '2:03.5')");
  assert_rows(db, "1894.25", "SELECT mean FROM pp_columns('t', '{\"columns\": \"x\"}') WHERE used");
  create_table(db, "x", "iif(i % 9, '1:01:05', 75)");
  assert_error(db, "'1:01:05'...plain numbers", "SELECT * FROM pp_eigen('t')");
}

SQL_TEST(exploring_function_omits_unreadable_column) {
  const char *const expressions[] = {"weight || iif(i % 7, ' lb', ' kg')",
                                     "iif(i % 3, weight, 'unknown')"};
  for (size_t i = 0; i < ARRAY_LENGTH(expressions); i++) {
    create_table(db, "x", expressions[i]);
    assert_string_equal(describe_last_column(db, "robust"), "numeric|fault");
    assert_queries_equal(db, 0, "SELECT score FROM pp_outliers('t', '{\"exclude\": \"x\"}')",
                         "SELECT score FROM pp_outliers('t')");
    assert_error(db, "column \"x\"", "SELECT * FROM pp_eigen('t')");
    assert_error(db, "column \"x\"",
                 "SELECT * FROM pp_outliers('t', '{\"columns\": [\"mpg\", \"x\"]}')");
  }
}

SQL_TEST(first_unique_identifier_is_default_key_of_view) {
  execute_sql(db, "CREATE VIEW v AS SELECT max(rowid, 2) * 3 AS batch_id, 'C' || rowid AS car_id, "
                  "mpg, weight FROM cars");
  assert_rows(db, "C1", "SELECT id FROM pp_project('v') LIMIT 1");
  assert_rows(db, "C1", "SELECT id FROM pp_project('v', pp_model('v')) LIMIT 1");
  assert_rows(db, "NULL", "SELECT id FROM pp_project('v', '{\"exclude\": \"car_id\"}') LIMIT 1");
}

#define MIXED_SPEC "'{\"index\": \"pca\", \"categorical\": true}'"

SQL_TEST(levels_are_equal_for_table_aggregate_and_applied_model) {
  const char *const expressions[] = {
      "iif(i % 2, upper(origin) || ' ', origin)", "iif(i % 4, i % 4, 'Crew')",
      "CASE i % 4 WHEN 0 THEN 'NA' WHEN 1 THEN 'EU' WHEN 2 THEN 'AS' END",
      "iif(i % 2, '1 week', '1 month')"};
  for (size_t i = 0; i < ARRAY_LENGTH(expressions); i++) {
    create_table(db, "x", expressions[i]);
    const char *const expected = "SELECT p1, p2 FROM pp_project('t', " MIXED_SPEC ")";
    assert_rows(db,
                i == 0 || i == 2 ? "3"
                : i == 1         ? "4"
                                 : "2",
                "SELECT distinct_values FROM pp_columns('t', " MIXED_SPEC
                ") WHERE type = 'categorical'");
    assert_queries_equal(db, 1e-9, expected,
                         "SELECT p1, p2 FROM pp_project((SELECT pp_state(" MIXED_SPEC
                         ", mpg, weight, x) FROM t))");
    assert_queries_equal(db, 1e-9, expected,
                         "SELECT p1, p2 FROM pp_project('t', pp_model('t', " MIXED_SPEC "))");
    assert_queries_equal(db, 1e-9, expected,
                         "SELECT pp_score(m, 1, mpg, weight, x), pp_score(m, 2, mpg, weight, x) "
                         "FROM (SELECT pp_model('t', " MIXED_SPEC ") AS m), t");
  }
}

/* With the 60 padding columns, the first block ends before row 17,000. */
SQL_TEST(level_first_seen_after_first_block_is_counted) {
  const char *padding = "";
  for (int j = 0; j < 60; j++)
    padding = format_text("%s, 1 AS k%d", padding, j);
  generate_table(db, "raw", 20000, 1, "normal()");
  execute_sql(db,
              "CREATE VIEW t AS SELECT x1, 'all' AS g, iif(rowid > 19000, 'late', 'early') AS x, "
              "'user ' || rowid AS name%s FROM raw",
              padding);
  assert_numbers(db, NUMBERS(0.05), 1e-12,
                 "SELECT mean FROM pp_profiles('t', '{\"class\": \"g\", \"sample\": 500}') WHERE "
                 "level = 'late'");
}

SQL_TEST(import_errors_name_their_cause) {
  const char *const rows = "a,x\nb,y\na,y\nb,x\na,x\nb,y\na,x\nb,x\n";
  static const char *const CASES[][2] = {
      {"sep=;\nkind;sex\n", "sep= line...--skip 1....separator \";\""},
      {"sep=,\nkind,sex\n", "sep= line....separator \",\""},
      {"# exported, 2024\nkind,sex\n", "header...start with #...--skip"},
      {"Survey\nkind,sex\n", "'kind'...title...--skip"}};
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
    import_with_shell(db, format_text("%s%s", CASES[i][0], rows), "'.mode csv'");
    assert_error(db, CASES[i][1], "SELECT * FROM pp_outliers('t')");
  }
  import_with_shell(db, format_text("kind,sex\n%s", rows), "'.mode csv'");
  assert_error(db, "\"categorical\": true", "SELECT * FROM pp_eigen('t')");
  assert_null(strstr(sqlite3_errmsg(db), "separator"));
  import_with_shell(db, "a,b\nkg,cm\n1,5\n3,4\n7,9\n2,2\n", "'.mode csv'");
  assert_error(db, "row of units", "SELECT * FROM pp_eigen('t')");
}
