/* Equal rows arise from rounding, point masses or duplication. Every hypothesis test must
 * distinguish these causes. */
#include "tests/support/sql.h"

/* Tests that expect noise use alpha = 0.01, so that they pass with any seed. */
#define LOW_ALPHA_SPEC "'{\"alpha\": 0.01, \"replicates\": 299}'"
#define FEW_REPLICATES_SPEC "'{\"replicates\": 59}'"

static void regenerate_table(sqlite3 *db, int row_count, int column_count, const char *expression) {
  execute_sql(db, "DROP TABLE IF EXISTS t");
  generate_table(db, "t", row_count, column_count, expression);
}

static void assert_normality(sqlite3 *db, const char *source, int observation_count) {
  assert_rows(db, format_text("%d|1|1", observation_count),
              "SELECT n, p_value > 1e-3, p_bowman_foster > 1e-3 FROM pp_normality(%s)", source);
}

SQL_TEST(rounded_normal_data_passes_normality_test) {
  regenerate_table(db, 3000, 1, "round(normal(), 2)");
  assert_normality(db, "'t'", 3000);
  regenerate_table(db, 10000, 2, "round(normal(), 1)");
  assert_normality(db, "'t'", 10000);
  regenerate_table(db, 3000, 3, "1e9 + 0.1 * round(normal() + 0.3 * j)");
  assert_normality(db, "'t'", 3000);
}

SQL_TEST(irregularly_quantized_data_passes_normality_test) {
  static const char *const views[] = {
      "round(x1), round(x1 + 0.15 * x2)", /* the quantization step exceeds the contribution of x2 */
      "round(x1), x1 + 0.3 * x2",
      "round(x1), round(x2), round(x1) + round(x2)",
      "iif(rowid % 100, round(x1), x1), round(x2)",
      "ln(round(exp(2.5 + 0.4 * x1))), ln(round(exp(2.5 + 0.4 * x2)))",
  };
  regenerate_table(db, 3000, 2, "normal()");
  for (size_t i = 0; i < ARRAY_LENGTH(views); i++) {
    execute_sql(db, "CREATE VIEW v%zu AS SELECT %s FROM t", i, views[i]);
    assert_normality(db, format_text("'v%zu'", i), 3000);
  }
}

/* The quantization step grows tenfold at each power of ten, and stays non-uniform after a unit
 * conversion. */
SQL_TEST(rounding_to_significant_digits_is_detected) {
  static const struct {
    int rows, columns, digits;
    const char *value, *unit;
  } tables[] = {{6000, 1, 2, "10 + 3 * normal()", "1"},
                {6000, 1, 2, "8 + normal()", "1"}, /* only two distinct values are 10 or more */
                {6000, 2, 1, "normal()", "1"},
                {6000, 1, 4, "10 + 3 * normal()", "1"},
                {1000, 1, 3, "normal()", "1"},
                {400, 1, 3, "10 + 3 * normal()", "2.54"}};
  for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
    regenerate_table(db, tables[i].rows, tables[i].columns,
                     format_text("%s * format('%%.%de', %s)", tables[i].unit, tables[i].digits - 1,
                                 tables[i].value));
    assert_normality(db, "'t'", tables[i].rows);
  }
}

SQL_TEST(clusters_are_detected_despite_significant_digit_rounding) {
  regenerate_table(db, 1000, 2, "1 * format('%.1e', 8 + normal() + 4 * (i % 2))");
  assert_rows(db, "0", "SELECT is_noise FROM pp_test('t', " FEW_REPLICATES_SPEC ") WHERE k = 1");
  assert_rows(db, "1", "SELECT p_value < 1e-6 FROM pp_normality('t')");
}

/* Kurtosis must use all rows: that of the distinct rows alone is far too low. */
SQL_TEST(large_rounded_normal_table_is_noise) {
  regenerate_table(db, 20000, 3, "round(normal(), 1)");
  assert_rows(db, "1",
              "SELECT is_noise FROM pp_test('t', '{\"index\": \"fobi\", \"alpha\": 0.02}') "
              "WHERE k = 1");
}

SQL_TEST(leading_quantization_direction_is_noise) {
  regenerate_table(db, 600, 2, "round(1.2 * normal()) / 1.2");
  assert_rows(db, "1|1|NULL",
              "SELECT eigenvalue > 1, is_noise, critical_lambda FROM pp_test('t', '{\"h\": 0.15, "
              "\"alpha\": 0.01}') WHERE k = 1");
  assert_contains(query_text(db, "SELECT pp_plot('t', '{\"kind\": \"scree\", \"alpha\": 0.01}')"),
                  "cannot tell any direction from noise");
  assert_numbers(db, NUMBERS(0), 5, "SELECT max(abs(z)) FROM pp_bandwidth('t')");
}

SQL_TEST(structure_ranked_below_quantization_is_significant) {
  regenerate_table(db, 500, 3, "iif(j = 1, round(normal()), normal() + 4 * (j = 2) * (i % 2))");
  assert_rows(db, "x1\nx2",
              "SELECT variable FROM pp_vectors('t', '{\"h\": 0.2}') "
              "WHERE k <= 2 AND abs(correlation) > 0.9");
  assert_rows(db, "0\n0\n1", "SELECT is_noise FROM pp_test('t', '{\"h\": 0.2, \"alpha\": 0.01}')");
}

SQL_TEST(discrete_structure_is_significant) {
  static const struct {
    int columns;
    const char *value;
  } tables[] = {{8, "uniform() < 0.1 + 0.8 * (i % 2)"},
                {1, "round(normal() + 10 * (i % 2))"},
                {3, "max(1, min(5, round(0.7 * normal() + 2 + 2 * (i % 2))))"},
                {3, "normal() * (i % 10 = 0)"},
                {3, "round(normal(), 1) * (i % 10 = 0)"},
                {3, "normal() * (i % 20 > 0)"},
                {2, "j = i % 3"}};
  for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
    regenerate_table(db, 1000, tables[i].columns, tables[i].value);
    assert_rows(db, "0", "SELECT is_noise FROM pp_test('t', " FEW_REPLICATES_SPEC ") WHERE k = 1");
    assert_rows(db, "1|1|1",
                "SELECT n > 990, p_value < 1e-6, p_bowman_foster < 1e-6 FROM pp_normality('t')");
  }
}

SQL_TEST(duplicated_records_count_once) {
  regenerate_table(db, 300, 16, "round(normal(), 1)");
  execute_sql(db, "INSERT INTO t SELECT * FROM t LIMIT 5");
  assert_normality(db, "'t'", 300);
  assert_rows(db, "1", "SELECT is_noise FROM pp_test('t', " LOW_ALPHA_SPEC ") WHERE k = 1");
}

SQL_TEST(duplicated_rounded_table_counts_once) {
  regenerate_table(db, 1000, 2, "round(normal())");
  execute_sql(db, "INSERT INTO t SELECT * FROM t");
  assert_normality(db, "'t'", 1000);
}

/* About 100 of these rows (standard deviation 10) are random ties, which must be retained. */
SQL_TEST(duplicates_are_distinguished_from_random_ties) {
  regenerate_table(db, 3000, 3, "round(normal(), 1)");
  execute_sql(db, "INSERT INTO t SELECT * FROM t LIMIT 400");
  assert_numbers(db, NUMBERS(3000), 40, "SELECT n FROM pp_normality('t')");
}

SQL_TEST(integer_weights_equal_repeated_rows_in_inference) {
  static const char *const values[] = {"normal()", "round(normal())",
                                       "iif(i % 9 = j, NULL, round(2 * normal()))"};
  static const char *const queries[] = {
      "SELECT *, n, p_lambda, critical_sum FROM pp_test",
      "SELECT *, distance_se, p_bowman_foster FROM pp_normality",
      "SELECT bandwidth, asinh(eigenvalue), z, is_best FROM pp_bandwidth"};
#define COMMON_OPTIONS "\"replicates\": 59, \"missing\": \"impute\""
  for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
    regenerate_table(db, 70, 2, values[i]);
    execute_sql(db, "DROP TABLE IF EXISTS weighted; DROP TABLE IF EXISTS repeated;"
                    "CREATE TABLE weighted AS SELECT *, rowid %% 4 AS w FROM t;"
                    "CREATE TABLE repeated AS SELECT x1, x2 FROM weighted "
                    "CROSS JOIN json_each('[1, 2, 3]') WHERE value <= w");
    for (size_t j = 0; j < ARRAY_LENGTH(queries); j++)
      assert_queries_equal(
          db, 1e-10,
          format_text("%s('weighted', '{" COMMON_OPTIONS ", \"weight\": \"w\"}')", queries[j]),
          format_text("%s('repeated', '{" COMMON_OPTIONS "}')", queries[j]));
  }
}

SQL_TEST(large_weights_on_continuous_rows_count_as_duplicates) {
  regenerate_table(db, 200, 3, "iif(j = 3, 100 + i * i % 900, normal())");
  assert_normality(db, "'t', '{\"weight\": \"x3\"}'", 200);
  assert_rows(db, "1",
              "SELECT is_noise FROM pp_test('t', '{\"weight\": \"x3\", \"alpha\": 0.01}') "
              "WHERE k = 1");
}

SQL_TEST(frequency_table_equals_expanded_rows) {
  regenerate_table(db, 4000, 2, "round(2 * normal())");
  execute_sql(db, "CREATE TABLE counts AS SELECT x1, x2, count(*) AS w FROM t GROUP BY 1, 2");
  assert_normality(db, "'counts', '{\"weight\": \"w\"}'", 4000);
}

SQL_TEST(inference_rejects_fractional_weights) {
  static const char *const functions[] = {"pp_test", "pp_normality", "pp_bandwidth"};
  regenerate_table(db, 50, 3, "uniform()");
  for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
    assert_error(db, "fractions; round them", "SELECT * FROM %s('t', '{\"weight\": \"x3\"}')",
                 functions[i]);
}

#define BOUNDED_STATE "(SELECT pp_state('{\"sample\": 600, \"alpha\": 0.01}', x1, x2) FROM t)"

/* The retained extreme rows would indicate heavy tails if they were treated as part of the uniform
 * sample. */
SQL_TEST(bounded_state_inference_uses_uniform_sample) {
  regenerate_table(db, 30000, 2, "round(normal(), 1)");
  assert_rows(db, "1|30000|NULL",
              "SELECT is_noise, n, critical_lambda FROM pp_test(" BOUNDED_STATE ") WHERE k = 1");
  assert_rows(db, "1|1",
              "SELECT n BETWEEN 400 AND 600, p_value > 1e-3 FROM pp_normality(" BOUNDED_STATE ")");
  assert_numbers(db, NUMBERS(0), 5, "SELECT max(abs(z)) FROM pp_bandwidth(" BOUNDED_STATE ")");
  execute_sql(db, "UPDATE t SET x1 = 30 WHERE rowid = 777");
  assert_rows(db, "0", "SELECT is_noise FROM pp_test(" BOUNDED_STATE ") WHERE k = 1");
}

SQL_TEST(dequantization_is_independent_of_thread_count) {
  regenerate_table(db, 9000, 2, "round(normal())");
  assert_queries_equal(db, 0, "SELECT * FROM pp_normality('t', '{\"threads\": 1}')",
                       "SELECT * FROM pp_normality('t', '{\"threads\": 3}')");
}
