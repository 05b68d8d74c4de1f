/* The medians, levels, stability and rules of pp_profiles. */
#include "tests/support/sql.h"

#include <string.h>

#define BY_KIND "{\"class\": \"kind\"}"

static size_t count_occurrences(const char *text, const char *pattern) {
  size_t count = 0;
  for (; (text = strstr(text, pattern)); text++)
    count++;
  return count;
}

/* Pastes each rule into a WHERE clause on the table t. `group` and `weight` are expressions for a
 * row of t. Returns the smallest precision or recall. */
static double assert_exact_rules(sqlite3 *db, const char *spec, const char *group,
                                 const char *weight) {
  sqlite3_stmt *rules =
      prepare_statement(db,
                        "SELECT DISTINCT quote(cluster), rule, rule_precision, rule_recall FROM "
                        "pp_profiles('t', '%s')",
                        spec);
  double min_fraction = 1;
  int rule_count = 0, code;
  for (; (code = sqlite3_step(rules)) == SQLITE_ROW; rule_count++) {
    const char *label = (const char *)sqlite3_column_text(rules, 0),
               *rule = (const char *)sqlite3_column_text(rules, 1);
    double precision = sqlite3_column_double(rules, 2), recall = sqlite3_column_double(rules, 3);
    assert_non_null(rule);
    assert_compare(count_occurrences(rule, " AND "), <=, 2);
    const char *member_weight = format_text("total(iif(%s IS %s, %s, 0))", group, label, weight);
    assert_numbers(db, NUMBERS(precision, recall), 1e-12,
                   "SELECT %s / total(%s), %s / (SELECT %s FROM t) FROM t WHERE %s", member_weight,
                   weight, member_weight, member_weight, rule);
    min_fraction = fmin(min_fraction, fmin(precision, recall));
  }
  assert_int_equal(code, SQLITE_DONE);
  sqlite3_finalize(rules);
  assert_compare(rule_count, >=, 2);
  return min_fraction;
}

/* Creates the table t of 600 rows with the column `definition`, whose values are `expression` in
 * i, a noise column, and the class `kind`, which is 'in' where `condition` holds. */
static void create_labeled_table(sqlite3 *db, const char *definition, const char *expression,
                                 const char *condition) {
  execute_sql(db,
              "DROP TABLE IF EXISTS t; CREATE TABLE t(%s, noise, kind);"
              "WITH RECURSIVE s(j) AS (SELECT 0 UNION ALL SELECT j + 1 FROM s WHERE j < 599) "
              "INSERT INTO t SELECT %s, normal(), iif(%s, 'in', 'out') FROM (SELECT j * 7 %% 300 "
              "AS i FROM s)",
              definition, expression, condition);
}

typedef struct rule_case {
  const char *definition, *expression, *condition, *expected_rule;
} rule_case;

static void assert_expected_rules(sqlite3 *db, const rule_case *cases, size_t case_count) {
  for (const rule_case *example = cases; example < cases + case_count; example++) {
    create_labeled_table(db, example->definition, example->expression, example->condition);
    assert_rows(db, format_text("%s|1.0|1.0", example->expected_rule),
                "SELECT DISTINCT rule, rule_precision, rule_recall FROM pp_profiles('t', '" BY_KIND
                "') WHERE cluster = 'in'");
    assert_exact_rules(db, BY_KIND, "kind", "1");
  }
}

SQL_TEST(rules_parse_numbers_as_they_are_stored) {
  static const rule_case CASES[] = {
      {"x", "i", "i < 100", "x < 100"},
      {"x", "i - 150.5", "i > 150", "x >= 0"},
      {"x", "i / 1000.0", "i >= 120", "x >= 0.12"},
      {"x", "i", "i >= 100 AND i < 250", "x >= 100 AND x < 250"},
      {"x", "iif(i < 100, 3 + i / 100.0, 17.3 + i / 100.0)", "i < 100", "x < 10"},
      {"\"order\"", "i", "i < 100", "\"order\" < 100"},
      {"\"it's \"\"x\"\"\"", "i", "i < 100", "\"it's \"\"x\"\"\" < 100"},
      {"\" x \"", "i", "i < 100", "\" x \" < 100"},
      {"x TEXT", "i", "i < 100", "CAST(x AS REAL) < 100"},
      {"x REAL", "iif(i > 290, 'NA', i)", "i < 100", "CAST(nullif(x, 'NA') AS REAL) < 100"},
      {"x TEXT", "iif(i > 290, iif(i % 2, 'NA', ''), i)", "i < 100",
       "CAST(iif(x GLOB '*[0-9]*', x, NULL) AS REAL) < 100"},
      {"x TEXT", "printf('$%,d.50', 20 * i)", "i < 100",
       "CAST(replace(replace(x, '$', ''), ',', '') AS REAL) < 2000"},
      {"x TEXT", "replace(printf('%,d', 20 * i), ',', '.') || ',50 €'", "i < 100",
       "CAST(replace(replace(x, '.', ''), ',', '.') AS REAL) < 2000"},
      {"x TEXT", "iif(i < 100, printf('(%d)', 100 - i), i)", "i < 50",
       "CAST(replace(x, '(', '-') AS REAL) < -50"},
      {"x TEXT", "(i / 4.0) || '%'", "i < 100", "CAST(x AS REAL) / 100 < 0.25"},
      {"x TEXT", "iif(i < 2, 'True', 'False')", "i < 2", "lower(trim(x)) = 'true'"},
      {"x TEXT", "i || ' kg'", "i < 100", "CAST(x AS REAL) < 100"},
      {"x TEXT", "iif(i < 150, '$' || (i + 1) || 'k', '$' || i || 'M')", "i >= 200",
       "CAST(replace(replace(replace(x, '$', ''), 'k', 'e3'), 'M', 'e6') AS REAL) >= 200000000"}};
  assert_expected_rules(db, CASES, ARRAY_LENGTH(CASES));
}

SQL_TEST(rules_match_levels_as_they_are_stored) {
#define LEVEL(first) "CASE i / 60 WHEN 0 THEN " first " ELSE 'level ' || (i / 30) END"
  static const rule_case CASES[] = {
      {"x", LEVEL("'monthly'"), "i < 60", "x = 'monthly'"},
      {"x", LEVEL("'monthly'"), "i >= 60", "x <> 'monthly'"},
      {"x", LEVEL("'monthly'"), "i < 90", "x IN ('level 2', 'monthly')"},
      {"x", LEVEL("'monthly'"), "i >= 90", "x NOT IN ('level 2', 'monthly')"},
      {"\"a\"\"b\"", LEVEL("'it''s \"%s\"'"), "i < 60", "\"a\"\"b\" = 'it''s \"%s\"'"},
      {"x", LEVEL("iif(i % 2, 'Monthly', ' monthly ')"), "i < 60", "lower(trim(x)) = 'monthly'"},
      {"x", LEVEL("iif(i % 2, 'Été', 'été')"), "i < 60", "x IN ('Été', 'été')"},
      {"x", LEVEL("NULL"), "i < 60", "x IS NULL"},
      {"x", LEVEL("NULL"), "i >= 60", "x IS NOT NULL"},
      {"x", LEVEL("iif(i % 2, 'NA', '')"), "i < 60", "x IN ('', 'NA')"},
      {"x", LEVEL("iif(i % 2, 'NA', NULL)"), "i < 60", "coalesce(x, 'NA') = 'NA'"},
      {"x", LEVEL("NULL"), "i / 30 <> 2", "x IS NOT 'level 2'"},
      {"x", LEVEL("NULL"), "i / 60 <> 1", "(x IN ('level 2', 'level 3')) IS NOT 1"},
      {"x",
       "CASE i / 60 WHEN 0 THEN 'NA' WHEN 1 THEN '' WHEN 2 THEN 'US' WHEN 3 THEN 'GB' ELSE 'FR' "
       "END",
       "i < 60", "x = 'NA'"},
      {"store_id", "1 + i / 60", "i / 60 = 2", "store_id = 3"}};
  assert_expected_rules(db, CASES, ARRAY_LENGTH(CASES));
}

SQL_TEST(rules_parse_dates_and_durations_as_they_are_stored) {
#define DAY "'2020-11-22', (i - 60) || ' days'" /* 2021-01-01 for i = 100 */
  static const rule_case CASES[] = {
      {"x", "date(" DAY ")", "i < 100", "date(x) < '2021-01-01'"},
      {"x", "date(" DAY ")", "i >= 159", "date(x) >= '2021-03-01'"},
      {"x", "date(" DAY ")", "i >= 173", "date(x) >= '2021-03-15'"},
      {"x", "iif(i = 0, 'NA', datetime(" DAY ", '9 hours'))", "i >= 100",
       "date(x) >= '2021-01-01'"},
      {"x", "strftime('%Y/%m/%d', " DAY ")", "i < 100",
       "date(replace(trim(x), '/', '-')) < '2021-01-01'"},
      {"x", "strftime('%Y-%m', " DAY ")", "i < 100", "date(x || '-01') < '2021-01-01'"},
      {"time", "unixepoch(" DAY ")", "i < 100", "date(time, 'unixepoch') < '2021-01-01'"},
      {"time", "1000 * unixepoch(" DAY ")", "i < 100",
       "date(nullif(time, 0) / 1000, 'unixepoch') < '2021-01-01'"},
      {"date", "44197 + i - 100", "i < 100", "date(nullif(date, 0) + 2415018.5) < '2021-01-01'"},
      {"date INTEGER", "strftime('%Y%m%d', " DAY ")", "i < 100", "date < 20210101"},
      {"time", "iif(i > 280, 0, unixepoch(" DAY "))", "i < 100",
       "date(nullif(time, 0), 'unixepoch') < '2021-01-01'"},
      {"year", "1990 + i / 20", "i < 100", "year < 1995"},
      {"year TEXT", "iif(i = 299, '', 1990 + i / 20)", "i < 100",
       "CAST(nullif(year, '') AS REAL) < 1995"},
      {"x", "printf('%d:%02d:00', i / 60, i % 60)", "i < 100",
       "unixepoch(substr('00:00:00', 1, 8 - length(x)) || x) % 86400 < 6000"}};
  assert_expected_rules(db, CASES, ARRAY_LENGTH(CASES));
}

SQL_TEST(rules_omit_a_column_that_sql_cannot_parse) {
  create_labeled_table(db, "x", "iif(i % 2, i || ' thousand', i || ' million')", "i % 2");
  assert_rows(db, "0", "SELECT max(instr(rule, 'x')) FROM pp_profiles('t', '" BY_KIND "')");
  assert_exact_rules(db, BY_KIND, "kind", "1");
}

SQL_TEST(level_fractions_equal_group_by_beyond_the_sample) {
  generate_table(db, "z", 3000, 3, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT *, 1 + (x1 > 0) AS kind, CASE WHEN rowid = 2999 THEN "
                  "'late' WHEN x2 > 1 THEN NULL WHEN x1 + x2 > 0 THEN 'high' ELSE 'low' END AS "
                  "grade FROM z");
  const char *specs[] = {BY_KIND, "{\"class\": \"kind\", \"sample\": 200}"};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_queries_equal(
        db, 1e-12,
        "SELECT kind, level, avg(grade = level), (SELECT avg(grade = level) FROM t), NULL FROM t, "
        "(SELECT DISTINCT grade AS level FROM t WHERE grade IS NOT NULL) GROUP BY 1, 2",
        format_text("SELECT cluster, level, mean, overall_mean, median FROM pp_profiles('t', '%s') "
                    "WHERE variable = 'grade' ORDER BY 1, 2",
                    specs[i]));
}

SQL_TEST(level_profiles_equal_those_of_indicator_columns) {
  execute_sql(db, "CREATE TABLE t AS SELECT mpg, weight, origin, origin = 'USA' AS is_american, "
                  "cylinders > 4 AS kind FROM cars");
  assert_queries_equal(
      db, 1e-12,
      "SELECT cluster, n, mean, sd, overall_mean, difference FROM pp_profiles('t', "
      "'" BY_KIND "') WHERE level = 'USA' ORDER BY 1",
      "SELECT cluster, n, mean, sd, overall_mean, difference FROM pp_profiles('t', "
      "'" BY_KIND "') WHERE variable = 'is_american' ORDER BY 1");
}

SQL_TEST(median_of_dates_is_iso_text) {
  execute_sql(db,
              "CREATE TABLE t(x, day, kind); INSERT INTO t VALUES (1, '1969-07-20', 'a'), "
              "(2, '1960-01-01', 'a'), (4, '2024-02-29', 'a'), (3, '2020-01-01 10:00:00', 'b'), "
              "(7, '2020-01-01 11:00:00', 'b'), (5, NULL, 'b'), (9, NULL, 'c')");
  assert_rows(db, "a|1969-07-20\nb|2020-01-01 10:30:00\nc|NULL",
              "SELECT cluster, median FROM pp_profiles('t', '" BY_KIND "') WHERE variable = 'day' "
              "ORDER BY 1");
}

SQL_TEST(stability_is_high_for_separated_groups) {
  generate_table(db, "t", 600, 5, "normal() + 8 * (j = 1 + i % 3)");
  assert_compare(query_number(db, "SELECT min(stability) FROM pp_profiles('t')"), >, 0.85);
  assert_compare(
      query_number(db, "SELECT min(stability) FROM pp_profiles(pp_fit('t', 'clusters'))"), >, 0.85);
}

SQL_TEST(stability_is_low_for_clusters_forced_on_a_normal_sample) {
  generate_table(db, "t", 600, 5, "normal()");
  assert_compare(
      query_number(db, "SELECT max(stability) FROM pp_profiles('t', '{\"clusters\": 4}')"), <, 0.6);
}

SQL_TEST(stability_is_null_for_classes) {
  assert_rows(db, "NULL",
              "SELECT DISTINCT stability FROM pp_profiles('cars', '{\"class\": \"origin\"}')");
}

SQL_TEST(rules_of_clusters_are_exact) {
  execute_sql(db, "CREATE TABLE t AS SELECT * FROM cars;"
                  "CREATE TABLE labels AS SELECT id, cluster FROM pp_clusters('t')");
  assert_exact_rules(db, "{}", "(SELECT cluster FROM labels WHERE id = t.rowid)", "1");
}

SQL_TEST(rules_are_exact_with_weights_and_unlabeled_rows_beyond_the_sample) {
  generate_table(db, "z", 3000, 3, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT *, iif(rowid %% 50, rowid %% 4 / 2.0, NULL) AS w, "
                  "iif(rowid %% 9, 1 + (x1 + normal() > 0) + (x2 > 1), NULL) AS kind FROM z");
  assert_exact_rules(db, "{\"class\": \"kind\", \"weight\": \"w\"}", "kind", "w");
  assert_exact_rules(db, "{\"class\": \"kind\", \"weight\": \"w\", \"sample\": 200}", "kind", "w");
}

SQL_TEST(rules_have_three_terms_where_needed) {
  generate_table(db, "z", 4000, 6, "uniform()");
  execute_sql(db,
              "CREATE TABLE t AS SELECT *, x2 < 0.6 AND x4 >= 0.3 AND x5 < 0.75 AS kind FROM z");
  assert_rows(db, "x2 < 0.6 AND x4 >= 0.3 AND x5 < 0.75",
              "SELECT DISTINCT rule FROM pp_profiles('t', '" BY_KIND "') WHERE cluster = 1");
}

SQL_TEST(rules_omit_hidden_columns) {
  create_labeled_table(db, "secret", "i", "i < 100");
  const char *specs[] = {"\"exclude\": \"secret\"", "\"columns\": \"noise\""};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_rows(db, "2|0",
                "SELECT count(rule), sum(instr(rule || variable, 'secret')) FROM pp_profiles('t', "
                "'{\"class\": \"kind\", %s}')",
                specs[i]);
}

SQL_TEST(rule_of_a_single_cluster_selects_every_row) {
  assert_rows(db, "1|1.0|1.0",
              "SELECT DISTINCT rule, rule_precision, rule_recall FROM pp_profiles('iris', "
              "'{\"clusters\": 1}')");
}

SQL_TEST(states_and_vector_elements_have_no_rule) {
  assert_rows(db, "NULL|NULL|NULL",
              "SELECT DISTINCT rule, rule_precision, rule_recall FROM "
              "pp_profiles(pp_fit('iris', 'clusters'))");
  create_labeled_table(db, "v", "json_array(i, normal())", "i < 100");
  execute_sql(db, "ALTER TABLE t RENAME noise TO x1");
  assert_rows(
      db, "NULL",
      "SELECT DISTINCT rule FROM pp_profiles('t', '{\"class\": \"kind\", \"vector\": \"v\"}')");
}

static int count_table_scans(unsigned, void *scan_count, void *statement, void *) {
  const char *sql = sqlite3_sql(statement);
  *(int *)scan_count += sql && strstr(sql, "FROM \"cars\"");
  return 0;
}

SQL_TEST(rules_scan_the_table_only_if_they_are_read) {
  int scan_count = 0;
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, count_table_scans, &scan_count);
  query_text(db, "SELECT * FROM pp_profiles('cars', '{\"class\": \"origin\"}')");
  assert_int_equal(scan_count, 1);
  query_text(db, "SELECT rule FROM pp_profiles('cars', '{\"class\": \"origin\"}')");
  assert_compare(scan_count, >=, 2 + 3);
  sqlite3_trace_v2(db, 0, nullptr, nullptr);
}

SQL_TEST(medians_equal_the_middle_values) {
  assert_queries_equal(
      db, 1e-12,
      "SELECT cluster, median FROM pp_profiles('cars', '{\"class\": \"origin\"}') "
      "WHERE variable = 'mpg' ORDER BY 1",
      "SELECT origin, avg(mpg) FROM (SELECT origin, mpg, row_number() OVER (PARTITION BY origin "
      "ORDER BY mpg) AS position, count(*) OVER (PARTITION BY origin) AS n FROM cars WHERE mpg IS "
      "NOT NULL) WHERE position IN ((n + 1) / 2, n / 2 + 1) GROUP BY 1");
}
