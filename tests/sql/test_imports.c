/* Realistic CSV imports. Each gives the same result as the clean table, or an error with the cause
 * and a repair hint. */
#include "tests/support/sql_imports.h"

#include <string.h>

/* How to export the cars table: a prefix, a header, a SQL expression for each line, a line
 * separator and the shell's import mode. */
typedef struct csv_layout {
  const char *prefix, *header, *line_expression, *line_separator, *mode;
} csv_layout;

#define HEADER "name,mpg,cylinders,displacement,horsepower,weight,acceleration,origin"
#define LINE                                                                                       \
  "format('\"%w\",%s,%s,%s,%s,%s,%s,%s', name, mpg, cylinders, displacement, horsepower, weight, " \
  "acceleration, origin)"

static void import_cars(sqlite3 *db, csv_layout file) {
  const char *line_separator = file.line_separator ? file.line_separator : "\n";
  const char *rows = query_text(db, "SELECT group_concat(%s, '%s') FROM cars",
                                file.line_expression ? file.line_expression : LINE, line_separator);
  import_with_shell(db,
                    format_text("%s%s%s%s%s", file.prefix ? file.prefix : "",
                                file.header ? file.header : HEADER, line_separator, rows,
                                line_separator),
                    file.mode ? file.mode : "'.mode csv'");
}

static void assert_matches_cars(sqlite3 *db, const char *table) {
  const char *const query =
      "SELECT k, lower(variable), standardized, coefficient FROM pp_vectors('%s')";
  assert_queries_equal(db, 1e-11, format_text(query, "cars"), format_text(query, table));
}

static void repair_table(sqlite3 *db, const char *error_pattern) {
  assert_error(db, error_pattern, "SELECT * FROM pp_eigen('t')");
  apply_repair_hint(db);
}

SQL_TEST(equivalent_csv_layouts_give_equal_fits) {
  const csv_layout files[] = {
      {0},
      {.line_separator = "\r\n"},
      {.prefix = "\xef\xbb\xbf"},
      {.header = "NAME,MPG,Cylinders,DISPLACEMENT,HorsePower,WEIGHT,ACCELERATION,ORIGIN"},
      {.header = "name, mpg , cylinders, displacement, horsepower, weight, acceleration, origin",
       .line_expression = "replace(" LINE ", ',', ', ' || char(9)) || ' '"},
      {.line_expression = LINE " || iif(rowid % 50, '', char(10))"},
      {.line_expression = LINE " || iif(rowid % 50, '', char(10) || ',,,,,,,')"},
      {.line_expression = "replace(" LINE ", ',,', ',NA,')"},
      {.header = HEADER ",", .line_expression = LINE " || ','"},
      {.header = "\"\"," HEADER, .line_expression = "(rowid - 1) || ',' || " LINE},
      {.header = "name;mpg;cylinders;displacement;horsepower;weight;acceleration;origin",
       .line_expression = "replace(" LINE ", ',', ';')",
       .mode = "'.mode csv' '.separator \";\"'"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
    import_cars(db, files[i]);
    assert_matches_cars(db, "t");
    assert_rows(db, "392",
                "SELECT n FROM pp_eigen('t', '{\"columns\": [\"mpg\", \"horsepower\"]}') "
                "WHERE k = 1");
  }
}

SQL_TEST(wrong_separator_is_reported) {
  const char *semicolons = "mpg;weight;acceleration";
  import_cars(db, (csv_layout){.header = semicolons,
                               .line_expression = "format('%s;%s;%s', mpg, weight, acceleration)"});
  assert_error(db, "wrong separator....separator \";\"", "SELECT * FROM pp_eigen('t')");
  /* Split at commas, this file imports as one integer column. */
  import_cars(db,
              (csv_layout){.header = semicolons,
                           .line_expression =
                               "replace(format('%s;%s;%s', acceleration, weight, mpg), '.', ',')"});
  assert_error(db, "wrong separator", "SELECT * FROM pp_eigen('t')");
  import_cars(db,
              (csv_layout){.header = "mpg\tweight", .line_expression = "mpg || char(9) || weight"});
  assert_error(db, ".separator \"\\t\"", "SELECT * FROM pp_eigen('t')");
  import_cars(
      db,
      (csv_layout){.header = "mpg,weight", .line_expression = "mpg || ',' || weight", .mode = ""});
  assert_error(db, ".mode csv", "SELECT * FROM pp_eigen('t')");
}

SQL_TEST(title_row_is_reported) {
  const csv_layout files[] = {
      {.prefix = "Cars of the 1970s\n"},
      {.prefix = "Cars of the 1970s,,,,,,,\n"},
      {.prefix = "Cars of the 1970s,,,,,,,\n,,,,,,,\n"},
      {.prefix = "Cars,,,,,,,\nSource,StatLib,,,,,,\n"},
      {.prefix = "Cars\n", .header = "weight,mpg", .line_expression = "weight || ',' || mpg"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
    import_cars(db, files[i]);
    assert_error(db, "title...--skip", "SELECT * FROM pp_eigen('t')");
    assert_error(db, "title...--skip", "SELECT * FROM pp_eigen('t', '{\"class\": \"origin\"}')");
  }
}

SQL_TEST(carriage_return_line_endings_are_reported) {
  csv_layout file = {
      .header = "mpg,weight", .line_expression = "mpg || ',' || weight", .line_separator = "\r"};
  import_cars(db, file);
  assert_error(db, "carriage return...tr '\\r' '\\n'", "SELECT * FROM pp_eigen('t')");
  assert_error(db, "carriage return", "SELECT * FROM pp_eigen('t', '{\"columns\": \"weight\"}')");
}

SQL_TEST(rows_of_units_and_repeated_headers_are_omitted_by_the_offered_view) {
  const csv_layout files[] = {
      {.header = HEADER "\n,mi/gal,,cu in,hp,lb,s,"},
      {.line_expression = LINE " || iif(rowid % 100, '', char(10) || '" HEADER "')"}};
  for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
    import_cars(db, files[i]);
    repair_table(db, "not data, fit this view");
    assert_matches_cars(db, "t");
  }
}

#define TOTALS                                                                                     \
  "SELECT 'Total', round(sum(mpg)), sum(cylinders), sum(displacement), sum(horsepower), "          \
  "sum(weight), avg(acceleration), '' FROM cars"

SQL_TEST(totals_row_is_reported) {
  execute_sql(db, "CREATE TABLE t AS SELECT * FROM cars; INSERT INTO t " TOTALS ";"
                  "INSERT INTO t(name) VALUES ('Source: StatLib');"
                  "CREATE VIEW first AS " TOTALS " UNION ALL SELECT * FROM cars");
  assert_error(db, "row 407 contains the totals...5 columns", "SELECT * FROM pp_eigen('t')");
  assert_error(db, "row 1 contains the totals", "SELECT * FROM pp_eigen('first')");
  assert_error(db, "row 407 contains the totals",
               "SELECT * FROM pp_eigen('t', '{\"columns\": [\"mpg\", \"weight\"]}')");
  assert_rows(db, "399",
              "SELECT DISTINCT n FROM pp_eigen((SELECT pp_state('pca', mpg, weight) FROM t))");
  generate_table(db, "doubling", 30, 2, "j * (1 << i) + uniform()");
  assert_rows(db, "30", "SELECT DISTINCT n FROM pp_eigen('doubling')");
}

/* The ambiguous value 3.504 is parsed with the decimal separator of the table's other columns. */
SQL_TEST(german_number_format_is_parsed) {
  import_cars(
      db,
      (csv_layout){
          .header = "name;mpg;cylinders;displacement;horsepower;weight;acceleration",
          .line_expression =
              "replace(replace(replace(format('x;%s;%s;%s;%s;%,d;%s', mpg, cylinders, "
              "displacement, horsepower, weight, acceleration), ',', '_'), '.', ','), '_', '.')",
          .mode = "'.mode csv' '.separator \";\"'"});
  assert_matches_cars(db, "t");
  assert_queries_equal(db, 1e-10, "SELECT p1 FROM pp_project('cars')",
                       "SELECT p1 FROM pp_project('t', pp_model('cars'))");
  assert_error(db, "\"x2\"...'3.504'...comma", "SELECT pp_state('pca', mpg, weight) FROM t");
}

static void rewrite_weights(sqlite3 *db, const char *expression) {
  execute_sql(
      db,
      "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT name, mpg, cylinders, displacement, "
      "horsepower, %s AS weight, acceleration FROM cars",
      expression);
}

/* Each case is an expression that formats the weight, and an expression for its numeric value. */
SQL_TEST(consistent_number_format_is_parsed_by_all_functions) {
  const char *const cases[][2] = {
      {"format('%,d.00', weight)", "weight"},
      {"format('%,d', weight - 2000)", "weight - 2000"},
      {"format('%,d', -1000 * weight)", "-1000 * weight"},
      {"replace(format('%,d', 1000 * weight), ',', '.')", "1000 * weight"},
      {"replace(format('%,d', weight), ',', '.') || ',00'", "weight"},
      {"weight || ',5'", "weight + 0.5"},
      {"replace(format('%,d', weight), ',', ' ')", "weight"},
      {"replace(format('%,d', weight), ',', char(8239)) || ',25 €'", "weight + 0.25"},
      {"'CHF ' || replace(format('%,d', weight), ',', char(39))", "weight"},
      {"format('%d,%02d,000', weight / 100, weight % 100)", "1000 * weight"},
      {"'$' || format('%,d', weight)", "weight"},
      {"iif(rowid = 300, '$' || weight, weight)", "weight"},
      {"iif(rowid % 2, '$(' || weight || ')', iif(rowid % 4, '-$' || weight, ' $ - '))",
       "-weight * (rowid % 4 > 0)"},
      {"iif(rowid % 2, weight || '-', '−' || weight)", "-weight"},
      {"iif(rowid % 2, '£' || weight || 'k', '£' || (weight / 1e3) || ' million')",
       "1000 * weight"},
      {"iif(rowid % 9, weight || '%', 0)", "weight / 100.0 * (rowid % 9 > 0)"},
      {"weight || iif(rowid % 2, 'lb', ' lbs')", "weight"},
      {"weight || ' widgets'", "weight"},
      {"weight || char(160)", "weight"},
      {"'=\"' || weight || '\"'", "weight"},
      {"(weight / 1000) || format(',%03dE+03', weight % 1000)", "weight"},
      {"iif(weight > 3000, 'TRUE', 'false')", "weight > 3000"},
      {"iif(weight > 3000, iif(rowid % 2, 'True', 1), 0)", "weight > 3000"},
      {"CASE rowid % 40 WHEN 0 THEN '-' WHEN 1 THEN '#N/A' WHEN 2 THEN '#DIV/0!' ELSE weight END",
       "iif(rowid % 40 > 2, weight, NULL)"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    rewrite_weights(db, cases[i][0]);
    execute_sql(
        db, "DROP VIEW IF EXISTS clean; CREATE VIEW clean AS SELECT mpg, %s AS weight FROM cars",
        cases[i][1]);
    const char *expected = "SELECT p1 FROM pp_project('clean', 'pca')";
    assert_queries_equal(
        db, 1e-9, expected,
        "SELECT p1 FROM pp_project('t', '{\"index\": \"pca\", \"columns\": [\"mpg\", "
        "\"weight\"]}')");
    assert_queries_equal(db, 1e-9, expected,
                         "SELECT p1 FROM pp_project('t', pp_model('clean', 'pca'))");
    assert_queries_equal(db, 1e-9, expected,
                         "SELECT p1 FROM pp_project((SELECT pp_state('pca', mpg, weight) FROM t))");
    if (i != 1) /* without its column, '1,504' is ambiguous */
      assert_queries_equal(db, 1e-9, expected,
                           "SELECT pp_score(pp_model('clean', 'pca'), 1, mpg, weight) FROM t");
    assert_rows(db, "1", "SELECT used FROM pp_columns('t') WHERE variable = 'weight'");
  }
}

SQL_TEST(ambiguous_number_format_is_rejected) {
  rewrite_weights(db, "format('%,d', weight)");
  assert_error(db, "'3,504'...ambiguous", "SELECT pp_state('pca', mpg, weight) FROM t");
  assert_error(db, "'3,504'...ambiguous", "SELECT * FROM pp_project('t', pp_model('cars'))");
  assert_error(db, "'3,504'...thousands or decimals",
               "SELECT pp_distance(pp_model('cars'), 1, 2, 3, 4, weight, 6) FROM t");
  repair_table(db, "\"weight\", row 1, contains '3,504'...thousands...decimal comma");
  assert_matches_cars(db, "t");
  rewrite_weights(db, "replace(format('%,d', abs(weight - 2000)), ',', '.')");
  repair_table(db, "'1.504'...thousands...decimal point");
  assert_rows(db, "1504", "SELECT weight FROM t LIMIT 1");
  rewrite_weights(db, "weight || iif(rowid % 7, ' lb', ' kg')");
  assert_error(db, "row 7, contains '4354 kg'...'3504 lb'...one unit",
               "SELECT * FROM pp_eigen('t')");
  execute_sql(db, "CREATE TABLE typed(a, b INTEGER); INSERT INTO typed SELECT mpg, iif(rowid %% 2, "
                  "'1.500', '1.500.000') FROM cars");
  assert_error(db, "1.500 into 1.5...TEXT", "SELECT * FROM pp_eigen('typed')");
}

SQL_TEST(categories_and_codes_with_digits_are_classified_as_text) {
  const char *const columns[] = {"iif(cylinders > 5, '6+', cylinders)",
                                 "cylinders || iif(rowid % 2, ' weeks', ' months')",
                                 "cylinders || substr('ABC', 1 + rowid % 3, 1)",
                                 "iif(rowid % 9, 0, substr('ab', 1 + rowid % 2, 1))",
                                 "iif(rowid % 3, 'True', iif(rowid % 2, 'False', 'Unknown'))",
                                 "iif(rowid % 2, '<=50K', '>50K')",
                                 "(1 + rowid % 12) || iif(rowid % 2, ' AM', ' PM')",
                                 "rowid || ' ' || substr('JanFebMarAprMay', 1 + rowid % 5 * 3, 3)"};
  for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
    execute_sql(db, "DROP VIEW IF EXISTS t; CREATE VIEW t AS SELECT mpg, %s AS kind FROM cars",
                columns[i]);
    assert_rows(db, "text", "SELECT reason FROM pp_columns('t') WHERE variable = 'kind'");
    assert_rows(db, i + 1 < ARRAY_LENGTH(columns) ? "categorical" : "text",
                "SELECT type FROM pp_columns('t') WHERE variable = 'kind'");
  }
}

SQL_TEST(non_numeric_value_is_reported) {
  const char *const invalid_values[] = {"'heavy'",
                                        "9e999",
                                        "'-1e999'",
                                        "'Inf'",
                                        "x'01'",
                                        "'0x10'",
                                        "'12abc'",
                                        "'2020-01-01'",
                                        "'a' || char(10) || 'b'",
                                        "format('%.100c', 'x')"};
  for (size_t i = 0; i < ARRAY_LENGTH(invalid_values); i++) {
    execute_sql(db,
                "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT * FROM cars;"
                "INSERT INTO t VALUES ('odd', 20, 4, 100, 90, %s, 15, 'USA')",
                invalid_values[i]);
    if (strstr("'0x10' '12abc' '2020-01-01'", invalid_values[i])) {
      assert_error(db, "\"weight\", row 407...convert such values", "SELECT pp_fit('t')");
      continue;
    }
    repair_table(db, "\"weight\", row 407");
    assert_matches_cars(db, "t");
  }
}

SQL_TEST(unknown_missing_marker_is_reported_at_any_frequency) {
  rewrite_weights(db, "iif(rowid % 10, 'n.k.', weight)");
  repair_table(db, "\"weight\", row 1, contains 'n.k.'");
  assert_rows(db, "366", "SELECT missing FROM pp_columns('t') WHERE variable = 'weight'");
}

SQL_TEST(mostly_text_column_is_classified_as_text) {
  execute_sql(
      db, "CREATE TABLE t AS SELECT * FROM cars; UPDATE t SET name = 500 + rowid WHERE rowid < 9");
  assert_matches_cars(db, "t");
}

SQL_TEST(repair_hint_for_view_gives_select_expression) {
  execute_sql(db, "CREATE VIEW v AS SELECT mpg, iif(rowid = 5, 'free', weight) AS price FROM cars");
  assert_error(db, "CREATE TEMP VIEW...iif(\"price\" IN ('free'), NULL, \"price\") AS \"price\"",
               "SELECT * FROM pp_eigen('v')");
}

SQL_TEST(outlier_detection_treats_rare_text_as_missing_and_single_sentinel_as_outlier) {
  rewrite_weights(db, "CASE rowid WHEN 5 THEN 'unknown' WHEN 9 THEN -99999 ELSE weight END");
  assert_rows(db, "9|weight",
              "SELECT id, variable FROM pp_outliers('t') ORDER BY score DESC LIMIT 1");
  assert_rows(db, "406", "SELECT count(score) FROM pp_outliers('t', pp_model('t', 'robust'))");
  assert_contains(query_text(db, "SELECT note FROM pp_columns('t', 'robust')"),
                  "'unknown' are read as missing");
}

SQL_TEST(pp_columns_succeeds_on_invalid_tables) {
  const char *const cases[][2] = {
      {"SELECT 1 AS a, 2 AS b LIMIT 0", "no rows"},
      {"SELECT name AS a, origin AS b FROM cars", "no numeric column"},
      {"SELECT 1e307 * sin(rowid) AS a, mpg AS b FROM cars", "rescale"},
      {"SELECT 9e999 AS a, x'00' AS b UNION ALL VALUES (1, 2), (3, 4)", "finite"}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    execute_sql(db, "DROP VIEW IF EXISTS v; CREATE VIEW v AS %s", cases[i][0]);
    assert_contains(query_text(db, "SELECT *, transform FROM pp_columns('v')"),
                    format_text("a|...%s...\nb|", cases[i][1]));
  }
}

SQL_TEST(explicit_column_of_infinities_is_rejected) {
  rewrite_weights(db, "9e999");
  assert_error(db, "9e999...not a numeric column",
               "SELECT * FROM pp_eigen('t', '{\"weight\": \"weight\"}')");
}

SQL_TEST(pp_columns_reports_transforms) {
  generate_table(db, "t", 500, 3,
                 "CASE j WHEN 1 THEN normal() WHEN 2 THEN exp(normal()) ELSE -exp(normal()) END");
  assert_contains(
      query_text(db, "SELECT transform FROM pp_columns('t', '{\"transform\": \"auto\"}')"),
      "NULL\nlog(x...\n-log(");
  assert_rows(db, "0", "SELECT count(transform) FROM pp_columns('t')");
}

SQL_TEST(a_one_sided_transform_prints_one_limit) {
  generate_table(db, "t", 500, 2, "iif(i = 7, 900 * (3 - 2 * j), normal())");
  assert_contains(
      query_text(db, "SELECT transform FROM pp_columns('t', '{\"transform\": \"auto\"}')"),
      "where x is above...\n...where x is below");
}
