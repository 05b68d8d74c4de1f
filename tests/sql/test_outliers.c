/* pp_outliers and the projection index "robust". */
#include "tests/support/sql_imports.h"

#include <math.h>

/* Columns of variance 2 with a common factor: each has a conditional mean of 4/5 times the mean of
 * the others, and a conditional standard deviation of 1.1. The factor is an approximately normal
 * function of the row index. */
#define CORRELATED_VALUE "normal() + (sin(i * i) + sin(2.1 * i * i) + sin(3.3 * i * i)) / sqrt(1.5)"

static const char *query_outlier_ids(sqlite3 *db, const char *table) {
  return query_text(db, "SELECT group_concat(id) FROM pp_outliers('%s') WHERE is_outlier", table);
}

static double count_outliers(sqlite3 *db, const char *table) {
  return query_number(db, "SELECT sum(is_outlier) FROM pp_outliers('%s')", table);
}

SQL_TEST(outlier_detection_resists_masking) {
  generate_table(db, "z", 30, 2, "normal() + 12 * (j = 1) * (i <= 4)");
  assert_compare(query_number(db, "SELECT max(distance) FROM pp_project('z')"), <, 3.1);
  assert_string_equal(query_outlier_ids(db, "z"), "1,2,3,4");
}

SQL_TEST(small_concentrated_group_is_flagged_and_scores_highest) {
  generate_table(db, "z", 145, 10, "iif(i <= 29, 2.8 + normal() / 10, normal())");
  assert_rows(db, "29", "SELECT sum(is_outlier) FROM pp_outliers('z') WHERE id <= 29");
  assert_compare(count_outliers(db, "z"), <=, 31);
  assert_rows(db, "29",
              "SELECT max(id) FROM (SELECT id FROM pp_outliers('z') ORDER BY score DESC LIMIT 29)");
}

SQL_TEST(population_needs_30_rows_and_5_percent_of_the_table) {
  const struct {
    int row_count, group_size, expected_count;
  } cases[] = {{200, 29, 29}, {200, 30, 0}, {1000, 49, 49}, {1000, 50, 0}, {20000, 1000, 0}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS z");
    generate_table(db, "z", cases[i].row_count, 4,
                   format_text("normal() + 10 * (j <= 2) * (i <= %d)", cases[i].group_size));
    assert_numbers(db, NUMBERS(cases[i].expected_count), 0,
                   "SELECT sum(is_outlier) FROM pp_outliers('z') WHERE id <= %d",
                   cases[i].group_size);
  }
}

/* Row 1 is 9 of its population's standard deviations out, but under 1 of the majority's. */
SQL_TEST(rows_are_tested_within_their_population) {
  generate_table(db, "z", 1000, 3,
                 "iif(i <= 100, 14 * (j = 1) + (normal() + 9 * (i = 1) * (j = 2)) / 10, normal())");
  assert_rows(db, "1|x2", "SELECT id, variable FROM pp_outliers('z') WHERE is_outlier");
  assert_compare(query_number(db, "SELECT min(distance) FROM pp_outliers('z') WHERE id <= 100"), >,
                 10);
}

SQL_TEST(row_between_two_populations_is_flagged_and_ranks_first) {
  generate_table(db, "z", 200, 2, "iif(i = 50, 10, normal() + 20 * (i % 2))");
  assert_string_equal(query_outlier_ids(db, "z"), "50");
  assert_rows(db, "50", "SELECT id FROM pp_outliers('z') ORDER BY score DESC LIMIT 1");
}

SQL_TEST(gap_isolates_values_in_skewed_and_discrete_columns) {
  generate_table(db, "z", 2000, 3, "iif(j = 2, 1 + i % 5, round(exp(7 + 1.5 * normal())))");
  execute_sql(db,
              "UPDATE z SET x1 = 1e8 WHERE rowid = 20; UPDATE z SET x2 = -10 WHERE rowid = 120");
  assert_rows(db, "20|x1\n120|x2",
              "SELECT id, variable FROM pp_outliers('z') WHERE is_outlier AND id IN (20, 120)");
}

SQL_TEST(isolated_outlier_ranks_above_distant_cluster) {
  generate_table(db, "z", 400, 6, "normal() + 200 * (j = 1) * (i <= 40) + 12 * (j = 2) * (i = 99)");
  assert_rows(db, "99", "SELECT id FROM pp_outliers('z') ORDER BY score DESC LIMIT 1");
}

static void assert_few_outliers(sqlite3 *db, const char *table, const char *description) {
  double fraction = query_number(db, "SELECT avg(is_outlier) FROM pp_outliers('%s')", table);
  if (fraction > 0.01)
    fail_msg("%s: a fraction of %g is flagged", description, fraction);
}

SQL_TEST(clean_tables_have_few_false_positives) {
  const char *distributions[] = {
      "normal()",
      "exp(normal())",
      "exp(2 * normal())",
      "normal() + 20 * (j = 1) * (i % 10 < 3)",
      "normal() + 8 * (i % 2)",
      "normal() + 10 * (j = 1) * (i % 20 < 3) + 10 * (j = 2) * (i % 20 = 19)",
      "iif(j = 1, i % 20 = 0, normal())",
      "uniform() < 0.02 * j * j",
      "floor(-ln(uniform()) * j / 2)",
      "exp(normal()) * (uniform() < 0.5)",
      "exp(normal()) * (uniform() < 0.1)",
      "min(normal() + sin(i * i), 0.5)",
      "max(1, min(5, round(4 + normal() + sin(i * i))))",
      "normal() / sqrt((pow(sin(i * i), 2) + pow(sin(2.1 * i * i), 2) + 0.1))"};
  for (size_t i = 0; i < ARRAY_LENGTH(distributions); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS z");
    generate_table(db, "z", 1000, 4, distributions[i]);
    assert_few_outliers(db, "z", distributions[i]);
  }
}

SQL_TEST(short_table_of_mostly_zeros_has_no_false_positives) {
  generate_table(db, "z", 50, 60, "max(normal() + 1.4 * sin(i * i) - 1.8, 0)");
  assert_rows(db, "0", "SELECT sum(is_outlier) FROM pp_outliers('z')");
  execute_sql(db, "UPDATE z SET x5 = 100 WHERE rowid = 9");
  assert_rows(db, "9|x5", "SELECT id, variable FROM pp_outliers('z') WHERE is_outlier");
}

SQL_TEST(derived_columns_cause_few_false_positives) {
  const char *queries[] = {("round(exp(3 + 0.6 * x1), 2) price, 1 + rowid % 5 qty, round(exp(3 + "
                            "0.6 * x1), 2) * (1 + rowid % 5) total"),
                           "exp(x1) a, exp(x2) b, exp(x3) c, exp(x1) + exp(x2) + exp(x3) total",
                           "x1, x1 * x1 + x2 / 10 curve"};
  generate_table(db, "z", 1000, 3, "normal()");
  for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT %s FROM z", queries[i]);
    assert_few_outliers(db, "t", queries[i]);
  }
}

/* The limits are three binomial standard errors above the nominal level. */
SQL_TEST(p_values_of_new_normal_rows_are_valid_in_narrow_and_wide_tables) {
  const int column_counts[] = {3, 150};
  for (size_t i = 0; i < ARRAY_LENGTH(column_counts); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS z; DROP TABLE IF EXISTS fitted");
    generate_table(db, "fitted", 100, column_counts[i], CORRELATED_VALUE);
    generate_table(db, "z", 1000, column_counts[i], CORRELATED_VALUE);
    for (int percent = 1; percent <= 5; percent += 4) {
      double level = percent / 100.0;
      assert_compare(query_number(db,
                                  "SELECT avg(p_value <= %d / 100.0) FROM pp_outliers('z', "
                                  "pp_model('fitted', 'robust'))",
                                  percent),
                     <=, level + 3 * sqrt(level / 1000));
    }
    assert_compare(
        query_number(
            db, "SELECT avg(p_value <= 0.5) FROM pp_outliers('z', pp_model('fitted', 'robust'))"),
        >, 0.1);
  }
}

/* No row of the uniform data is trimmed. For two columns, the consistency factor for normal rows
 * trimmed at 0.005 is 0.995 / (0.995 + 0.005 log 0.005). */
SQL_TEST(robust_distance_is_the_ordinary_distance_on_clean_data) {
  generate_table(db, "z", 100, 2, "uniform()");
  assert_queries_equal(db, 1e-6, "SELECT distance FROM pp_outliers('z')",
                       "SELECT distance * sqrt(100 / 99.0 * (1 + 0.005 * ln(0.005) / 0.995)) "
                       "FROM pp_project('z', 'pca')");
}

SQL_TEST(flags_follow_benjamini_and_hochberg_at_half_of_alpha) {
  generate_table(db, "z", 600, 3, "normal() + (j = 1 + i % 3) * (i <= 15) * (4 + i / 3.0)");
  for (int percent = 1; percent <= 20; percent += 19)
    assert_queries_equal(
        db, 0,
        format_text("SELECT id FROM pp_outliers('z', '{\"alpha\": %d.0e-2}') WHERE is_outlier",
                    percent),
        format_text("WITH ranked AS (SELECT id, p_value p, rank() OVER (ORDER BY p_value) k "
                    "FROM pp_outliers('z')) SELECT id FROM ranked WHERE k <= (SELECT max(k) "
                    "FROM ranked WHERE p <= %d / 200.0 * k / 600) ORDER BY id",
                    percent));
}

SQL_TEST(corrupted_value_is_reported_with_expected_value) {
  generate_table(db, "z", 2000, 5, CORRELATED_VALUE);
  execute_sql(db, "UPDATE z SET x1 = 2, x2 = 2, x3 = -5, x4 = 2, x5 = 2 WHERE rowid = 7;"
                  "UPDATE z SET x1 = 2, x2 = 90, x3 = 2, x4 = 30, x5 = 2 WHERE rowid = 8");
  assert_rows(db, "x3|-5.0|1\nx2|90.0|1",
              "SELECT variable, value, is_outlier FROM pp_outliers('z') WHERE id IN (7, 8)");
  assert_numbers(db, NUMBERS(1.6, 1.5), 0.15,
                 "SELECT expected FROM pp_outliers('z') WHERE id IN (7, 8)");
  execute_sql(db, "CREATE TABLE skewed AS SELECT exp(x1) a, exp(x3) b, exp(x5) c FROM z");
  assert_numbers(db, NUMBERS(4.0 / 3), 0.15,
                 "SELECT ln(expected) FROM pp_outliers('skewed') WHERE id = 7 AND variable = 'b'");
}

/* The three zeros agree with each other, so the valid weight has the largest residual. */
SQL_TEST(consistent_incorrect_values_are_not_attributed_to_a_valid_one) {
  generate_table(db, "z", 3000, 4, "6 + 2 * sin(i * i) + normal() / 20");
  execute_sql(db, "CREATE TABLE t AS SELECT pow(x1, 3) / 250 weight, x2 x, x3 y, x4 z FROM z;"
                  "UPDATE t SET x = 0, y = 0, z = 0 WHERE rowid = 5");
  assert_rows(db, "1|0.0", "SELECT is_outlier, value FROM pp_outliers('t') WHERE id = 5");
  assert_numbers(db, NUMBERS(6 + 2 * sin(25)), 0.3,
                 "SELECT expected FROM pp_outliers('t') WHERE id = 5");
}

SQL_TEST(missing_predictor_does_not_copy_an_incorrect_value) {
  generate_table(db, "z", 2000, 2, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT 10 + 3 * x1 speed, iif(rowid %% 5 = 0, 15 + 4 * x1 + "
                  "x2, NULL) gust, normal() other FROM z;"
                  "UPDATE t SET speed = 1048 WHERE rowid = 1");
  assert_rows(db, "1|speed", "SELECT id, variable FROM pp_outliers('t') WHERE is_outlier");
  assert_numbers(db, NUMBERS(10), 1.5, "SELECT expected FROM pp_outliers('t') WHERE id = 1");
}

SQL_TEST(expected_value_is_within_the_range_of_unflagged_rows) {
  generate_table(
      db, "z", 500, 3,
      "exp(2 * sin(i * i) + normal() / 5) * iif(i <= 12 AND j = 1 + i % 3, pow(-3, i), 1)");
  execute_sql(db, "CREATE TABLE o AS SELECT * FROM pp_outliers('z')");
  for (int j = 1; j <= 3; j++)
    assert_rows(
        db, "1",
        "SELECT min(expected BETWEEN low AND high) FROM o, (SELECT min(x%d) low, max(x%d) high "
        "FROM z JOIN o ON id = z.rowid WHERE NOT is_outlier) WHERE variable = 'x%d'",
        j, j, j);
}

SQL_TEST(p_values_are_independent_of_column_order_and_units) {
  const int shapes[][2] = {{300, 4}, {9000, 4}, {200, 40}};
  for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS z; DROP TABLE IF EXISTS t");
    generate_table(db, "z", shapes[i][0], shapes[i][1],
                   "iif(uniform() < .02, NULL, exp(normal() / 2 + sin(i * i) + 4 * (i % 97 = j)))");
    const char *columns = "x1 * 1e-7 x1";
    for (int j = 2; j <= shapes[i][1]; j++)
      columns = format_text("%d * x%d + 32.5 x%d, %s", 3 * j, j, j, columns);
    execute_sql(db, "CREATE TABLE t AS SELECT %s FROM z", columns);
    assert_compare(count_outliers(db, "z"), >, 0);
    assert_queries_equal(db, 1e-6, "SELECT p_value, is_outlier, variable FROM pp_outliers('z')",
                         "SELECT p_value, is_outlier, variable FROM pp_outliers('t')");
  }
}

/* Creates table t, with the rows of z as vector v, and as vector w rotated in each pair of
 * elements.
 */
static void create_vector_table(sqlite3 *db, int element_count) {
  const char *elements = "", *rotated = "";
  for (int j = 1; j < element_count; j += 2) {
    elements = format_text("%s, x%d, x%d", elements, j, j + 1);
    rotated = format_text(", 0.6 * x%d + 0.8 * x%d, 0.6 * x%d - 0.8 * x%d%s", j, j + 1, j + 1, j,
                          rotated);
  }
  execute_sql(db,
              "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT json_array(%s) v, json_array(%s) w "
              "FROM z; DROP TABLE z",
              elements + 1, rotated + 1);
}

SQL_TEST(rotating_a_vector_changes_no_outlier_score) {
  const int shapes[][2] = {{400, 4}, {9000, 4}, {400, 30}, {120, 80}};
  for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
    generate_table(db, "z", shapes[i][0], shapes[i][1],
                   "(exp(normal() / 3) + 3 * (j = 1) * (i % 2)) / sqrt(j) + 9 * (i = 7) * (j = 3)");
    create_vector_table(db, shapes[i][1]);
    assert_queries_equal(
        db, 1e-6,
        "SELECT score, distance, p_value, is_outlier FROM pp_outliers('t', '{\"vector\": \"v\"}')",
        "SELECT score, distance, p_value, is_outlier FROM pp_outliers('t', '{\"vector\": \"w\"}')");
    assert_rows(db, "1|1|1",
                "SELECT is_outlier, value > 9, expected BETWEEN 0.2 AND 1.6 FROM pp_outliers('t', "
                "'{\"vector\": \"v\"}') WHERE id = 7");
  }
}

/* The limit is three binomial standard errors above the nominal level. */
SQL_TEST(p_values_of_new_normal_vectors_are_valid) {
  const int element_counts[] = {4, 20, 100};
  for (size_t i = 0; i < ARRAY_LENGTH(element_counts); i++) {
    generate_table(db, "z", 1200, element_counts[i], CORRELATED_VALUE);
    create_vector_table(db, element_counts[i]);
    execute_sql(db,
                "DROP TABLE IF EXISTS fitted; CREATE TABLE fitted AS SELECT v FROM t LIMIT 200");
    assert_compare(
        query_number(db, "SELECT avg(p_value <= 0.05) FROM pp_outliers('t', pp_model('fitted', "
                         "'{\"index\": \"robust\", \"vector\": \"v\"}')) WHERE id > 200"),
        <=, 0.05 + 3 * sqrt(0.05 / 1000));
  }
}

SQL_TEST(outliers_are_detected_with_collinear_columns) {
  generate_table(db, "z", 300, 3, "normal() + 9 * (i = 5) * (j = 2)");
  execute_sql(db, "CREATE TABLE sums AS SELECT *, x1 + x3 total, 2 * x2 twice FROM z;"
                  "CREATE TABLE kept AS SELECT pp_model('sums', 'robust') model;"
                  "UPDATE sums SET total = total + 0.1 WHERE rowid = 9");
  assert_rows(db, "5,9",
              "SELECT group_concat(id) FROM kept, pp_outliers('sums', model) WHERE is_outlier");
  assert_rows(db, "1|1",
              "SELECT variable IN ('x2', 'twice'), abs(expected) < 2.5 "
              "FROM kept, pp_outliers('sums', model) WHERE id = 5");
}

/* Each amount is rounded to cents by itself, so a correct total can be off by one cent. */
SQL_TEST(incorrect_total_is_flagged_and_rounding_error_is_not) {
  generate_table(db, "z", 1000, 3, "exp(3 + normal() / 2)");
  execute_sql(
      db,
      "CREATE TABLE t AS SELECT round(x1, 2) a, round(x2, 2) b, round(x1 + x2, 2) total, x3 FROM z;"
      "UPDATE t SET total = total + 0.5 WHERE rowid IN (9, 500)");
  assert_rows(db, "9,500",
              "SELECT group_concat(id) FROM pp_outliers('t') WHERE is_outlier AND abs(abs(value - "
              "expected) - 0.5) < 0.02");
  assert_few_outliers(db, "t", "rounded totals");
}

SQL_TEST(fill_value_does_not_mask_outliers_or_distort_imputation) {
  const char *fill_values[] = {"-9999", "1e12", "9.97e36", "-1e300"};
  for (size_t i = 0; i < ARRAY_LENGTH(fill_values); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS z; SELECT seed(0)");
    generate_table(db, "z", 300, 5, CORRELATED_VALUE);
    execute_sql(db,
                "UPDATE z SET x2 = %s WHERE rowid = 1; UPDATE z SET x2 = x2 + 10 WHERE rowid = 2;"
                "UPDATE z SET x2 = NULL WHERE rowid > 270",
                fill_values[i]);
    assert_string_equal(query_outlier_ids(db, "z"), "1,2");
    assert_rows(db, "0", "SELECT sum(variable = 'x2') FROM pp_outliers('z') WHERE id > 270");
  }
}

SQL_TEST(outliers_are_independent_of_row_order_and_thread_count) {
  generate_table(db, "z", 9000, 3, "iif(uniform() < .02, NULL, exp(normal() + 7 * (i % 50 = j)))");
  execute_sql(db, "CREATE TABLE mixed AS SELECT rowid AS k, * FROM z ORDER BY sin(1000 * rowid)");
  assert_queries_equal(
      db, 1e-6, "SELECT * FROM pp_outliers('z', '{\"threads\": 1}')",
      "SELECT * FROM pp_outliers('mixed', '{\"key\": \"k\", \"threads\": 3}') ORDER BY id");
}

SQL_TEST(stored_model_reproduces_outlier_scores) {
  execute_sql(db, "CREATE TABLE kept AS SELECT pp_model('cars', 'robust') model");
  assert_queries_equal(db, 0, "SELECT * FROM pp_outliers('cars')",
                       "SELECT o.* FROM kept, pp_outliers('cars', model) o");
  assert_queries_equal(
      db, 0, "SELECT distance FROM pp_outliers('cars')",
      "SELECT pp_distance(model, mpg, cylinders, displacement, horsepower, weight, "
      "acceleration) FROM kept, cars");
}

SQL_TEST(stored_trigger_flags_one_row_as_the_table_function_does) {
  generate_table(db, "z", 1000, 3, CORRELATED_VALUE " + (i % 100 = j) * i / 50.0");
  execute_sql(db, "CREATE TABLE kept AS SELECT pp_model('z', 'robust') model;"
                  "CREATE TABLE arrivals(x1, x2, x3); CREATE TABLE flags(is_outlier);"
                  "CREATE TRIGGER flag AFTER INSERT ON arrivals BEGIN INSERT INTO flags "
                  "SELECT pp_classify(model, NEW.x1, NEW.x2, NEW.x3) FROM kept; END;"
                  "PRAGMA trusted_schema = OFF; INSERT INTO arrivals SELECT * FROM z");
  assert_compare(count_outliers(db, "z"), >, 10);
  assert_queries_equal(db, 0, "SELECT * FROM flags", "SELECT is_outlier FROM pp_outliers('z')");
  assert_rows(db, "NULL", "SELECT pp_classify(model, NULL, NULL, NULL) FROM kept");
}

SQL_TEST(sampled_fit_scores_every_row_for_outliers) {
  generate_table(db, "z", 20000, 3, "normal() + 10 * (j = 1) * (i % 5000 = 0)");
  assert_rows(db, "20000|5000,10000,15000,20000",
              "SELECT count(score), group_concat(iif(is_outlier, id, NULL)) "
              "FROM pp_outliers('z', '{\"sample\": 2000}')");
}

/* The group is 30 standard deviations out, and ordinary rows are at about sqrt(66). */
SQL_TEST(group_does_not_mask_its_distance_in_a_wide_table) {
  generate_table(db, "z", 3100, 66, "normal() + 15 * (j <= 4) * (i % 10 = 0)");
  assert_rows(db, "0", "SELECT sum((distance > 20) != (id %% 10 = 0)) FROM pp_outliers('z')");
}

SQL_TEST(first_robust_direction_separates_outliers) {
  generate_table(db, "z", 400, 4, "normal() + 15 * (j = 3) * (i <= 20)");
  assert_rows(db, "x3",
              "SELECT variable FROM pp_vectors('z', 'robust') WHERE k = 1 AND correlation > 0.95");
  /* The variance is 1 + 15^2 * 0.05 * 0.95. */
  assert_numbers(db, NUMBERS(11.7, 1), 1.5,
                 "SELECT eigenvalue FROM pp_eigen('z', 'robust') WHERE k <= 2");
}

SQL_TEST(outlier_detection_accepts_small_wide_and_incomplete_tables) {
  generate_table(db, "small", 10, 2, "normal()");
  execute_sql(db, "INSERT INTO small VALUES (NULL, 1), (NULL, NULL)");
  assert_rows(db, "11|x2\n12|NULL", "SELECT id, variable FROM pp_outliers('small') WHERE id > 10");
  generate_table(db, "wide", 40, 300, "normal() * iif(i = 9, 3, 1)");
  assert_string_equal(query_outlier_ids(db, "wide"), "9");
  assert_error(db, "needs the index \"robust\"...jf2",
               "SELECT * FROM pp_outliers('iris', pp_model('iris'))");
}

static void import_fixture(sqlite3 *db, const char *name) {
  execute_sql(db, "DROP TABLE IF EXISTS t");
  import_with_shell(db, read_text_file(format_text("tests/fixtures/inputs/%s.csv", name)),
                    "'.mode csv'");
}

SQL_TEST(fixtures_flag_their_planted_rows_only) {
  import_fixture(db, "gross_errors");
  assert_rows(db, "20|amount\n120|rating",
              "SELECT id, variable FROM pp_outliers('t') WHERE is_outlier");
  import_fixture(db, "between_clusters");
  assert_string_equal(query_outlier_ids(db, "t"), "50");
  assert_rows(db, "50", "SELECT id FROM pp_outliers('t') ORDER BY score DESC LIMIT 1");
  import_fixture(db, "wrong_category");
  assert_rows(db, "50|1",
              "SELECT id, (variable, value) IN (VALUES ('city', 'Porto'), ('country', 'Italy')) "
              "FROM pp_outliers('t') WHERE is_outlier");
  import_fixture(db, "yes_no_as_01");
  assert_compare(
      query_number(db,
                   "SELECT sum(is_outlier) FROM pp_outliers('t', '{\"exclude\": [\"segment\"]}')"),
      <=, 1);
  execute_sql(db, "DROP TABLE t; %s", read_text_file("tests/fixtures/inputs/invoice.sql"));
  assert_few_outliers(db, "t", "invoice");
}

/* Each city is in one country and one zone, so only the country of row 7 can be incorrect. The last
 * city has 12 rows, which are too few for a population. */
SQL_TEST(incorrect_level_is_named_and_rare_level_is_not_flagged) {
  generate_table(db, "z", 600, 1, "iif(i % 50 = 0, 8, floor(8 * uniform()))");
  execute_sql(
      db,
      "UPDATE z SET x1 = 2 WHERE rowid = 7;"
      "CREATE TABLE t AS SELECT char(97 + x1) || 'ville' city, char(65 + x1 / 2) || 'land' country,"
      " char(65 + x1 / 2) || 'zone' zone, normal() amount FROM z;"
      "UPDATE t SET country = 'Aland' WHERE rowid = 7;"
      "CREATE TABLE kept AS SELECT pp_model('t', 'robust') model");
  assert_rows(db, "7|country|Aland|Bland",
              "SELECT id, variable, value, expected FROM pp_outliers('t') WHERE is_outlier");
  assert_queries_equal(db, 0, "SELECT * FROM pp_outliers('t')",
                       "SELECT o.* FROM kept, pp_outliers('t', model) o");
  assert_rows(db, "0|1|0",
              "SELECT pp_classify(model, 'cville', 'Bland', 'Bzone', 0), pp_classify(model, "
              "'cville', 'Aland', 'Bzone', 0),"
              " pp_classify(model, 'new city', 'Bland', 'Bzone', 0) FROM kept");
}

SQL_TEST(table_of_only_levels_is_scored) {
  generate_table(db, "z", 500, 5,
                 "iif(uniform() < 0.03, NULL, char(97 + floor(3 * pow(uniform(), j))) || 'x')");
  assert_rows(db, "500|500", "SELECT count(score), count(p_value) FROM pp_outliers('z')");
  assert_few_outliers(db, "z", "independent levels");
}
