/* Inference for lda: posteriors, within-class coefficients, confidence intervals and covariance
 * tests. The expected values are from R's MASS::lda, and from the formulas in NumPy. */
#include "tests/support/sql.h"

#include <stdio.h>

#define IRIS "('iris_fisher', '{\"class\": \"species\"}')"
#define CARS "('cars', '{\"class\": \"origin\"}')"
#define ALL_TESTS                                                                                  \
  "eigenvalue, p_value, is_noise, p_unequal, p_equal_covariance, eigenvalue_low, eigenvalue_high"

SQL_TEST(posteriors_match_r_mass) {
  const char *const query =
      "SELECT probability, probabilities ->> 'setosa' * 1e28, "
      "probabilities ->> 'versicolor', probabilities ->> 'virginica' "
      "FROM pp_project('iris_fisher', '{\"class\": \"species\"%s}') WHERE id = 71";
  assert_numbers(db, NUMBERS(0.746771775262, 7.40811758162, 0.253228224738, 0.746771775262), 1e-10,
                 query, "");
  assert_numbers(db, NUMBERS(0.703587814257, 5.88093015123, 0.703587814257, 0.296412185743), 1e-10,
                 query, ", \"prior\": {\"setosa\": 0.2, \"versicolor\": 0.7, \"virginica\": 0.1}");
  assert_rows(db, "0|0", "SELECT count(probability), count(probabilities) FROM pp_project('iris')");
  assert_rows(db, "406|392|392",
              "SELECT count(*), count(probability), count(probabilities) FROM pp_project" CARS);
}

/* Marginalizing a normal distribution gives the distribution of the other columns. The two fits
 * differ only in that the imputer divides by n - 1, and lda by n minus the class count. */
SQL_TEST(posterior_marginalizes_missing_values) {
  static const struct {
    const char *values, *known;
  } cases[] = {{"x1, NULL AS x2, x3, x4", "\"x1\", \"x3\", \"x4\""},
               {"NULL AS x1, x2, NULL AS x3, x4", "\"x2\", \"x4\""},
               {"NULL AS x1, NULL AS x2, NULL AS x3, x4", "\"x4\""}};
  generate_table(db, "z", 3000, 5,
                 "iif(j = 5, i % 5 / 2, j * normal() + 6 * (i % 5 / 2 = j % 3) * (j < 4))");
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    execute_sql(db, "CREATE TABLE holed%zu AS SELECT %s FROM z", i, cases[i].values);
    assert_queries_equal(
        db, 0.003,
        format_text("SELECT probability, probabilities ->> '$.0' FROM pp_project('holed%zu', "
                    "pp_model('z', '{\"class\": \"x5\", \"missing\": \"impute\"}'))",
                    i),
        format_text("SELECT probability, probabilities ->> '$.0' FROM pp_project('z', "
                    "'{\"class\": \"x5\", \"columns\": [%s]}')",
                    cases[i].known));
  }
}

/* The classes are small, so leaving a row out often changes its prediction, and one class is
 * separated in the missing columns. The two fits differ only through the imputer's estimates, for
 * rows on a decision boundary. */
SQL_TEST(leave_one_out_marginalizes_missing_values) {
  constexpr int TABLE_COUNT = 30;
  constexpr int ROW_COUNT = 60;
  double changed_count = 0, mismatch_count = 0;
  for (int table = 0; table < TABLE_COUNT; table++) {
    execute_sql(db, "DROP TABLE IF EXISTS z");
    generate_table(db, "z", ROW_COUNT, 6,
                   "iif(j = 6, i % 3, normal() + iif(j < 4, i % 3 = j % 3, 4 * (i % 3 = 0)))");
    execute_sql(db, "UPDATE z SET x4 = NULL, x5 = NULL WHERE rowid %% 2");
    const char *const count_query =
        "SELECT sum(known.predicted_cv IS NOT %s) "
        "FROM pp_project('z', '{\"class\": \"x6\", \"missing\": \"impute\"}') holed JOIN "
        "pp_project('z', '{\"class\": \"x6\", \"exclude\": [\"x4\", \"x5\"]}') known USING (id) "
        "WHERE id %% 2";
    changed_count += query_number(db, count_query, "known.predicted");
    mismatch_count += query_number(db, count_query, "holed.predicted_cv");
  }
  assert_compare(changed_count, >, 0);
  assert_compare(mismatch_count, <=, changed_count / 10);
}

#define IMPUTED "('t', '{\"class\": \"x1\", \"missing\": \"impute\", \"prior\": \"equal\"}')"

SQL_TEST(predicted_cv_with_imputation_equals_refits) {
  generate_table(db, "t", 45, 10,
                 "iif(j = 1, i % 3, iif(uniform() < 0.25, NULL, normal() + (i % 3 = j % 3)))");
  execute_sql(db, "CREATE TABLE cv AS SELECT id, predicted_cv FROM pp_project" IMPUTED);
  for (int row = 1; row <= 45; row++)
    assert_rows(db, query_text(db, "SELECT predicted_cv FROM cv WHERE id = %d", row),
                "BEGIN; UPDATE t SET x1 = NULL WHERE rowid = %d;"
                "SELECT predicted FROM pp_project" IMPUTED " WHERE id = %d; ROLLBACK",
                row, row);
}

/* The classes are independent of the variables: accuracy is 0.5, with a standard error near 0.04.
 */
SQL_TEST(predicted_cv_by_folds_has_chance_accuracy_on_noise) {
  generate_table(db, "t", 200, 41, "iif(j = 1, i % 2, iif(uniform() < 0.25, NULL, normal()))");
  assert_numbers(db, NUMBERS(1, 0.5), 0.12,
                 "SELECT count(predicted_cv) = 200, avg(predicted_cv = x1) FROM pp_project" IMPUTED
                 " JOIN t ON t.rowid = id");
}

SQL_TEST(extreme_row_has_posterior_one) {
  execute_sql(db, "CREATE TABLE far AS SELECT 6 AS sepal_length, 3 AS sepal_width, "
                  "1e200 AS petal_length, 1 AS petal_width");
  assert_rows(db, "1.0|{\"setosa\":0.0,\"versicolor\":0.0,\"virginica\":1.0}",
              "SELECT probability, probabilities FROM pp_project('far', pp_model" IRIS ")");
}

SQL_TEST(labels_of_any_type_are_valid_json_keys) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT petal_length, column1 AS g FROM iris, (VALUES (7), (0.5), "
              "('a\"\\' || char(10) || 'é'), (x'00ff'))");
  assert_rows(db, "0.5\n7\na\"\\\né\n00FF",
              "SELECT key FROM pp_project('t', '{\"class\": \"g\"}') p, json_each(probabilities) "
              "WHERE p.id = 1 AND abs(value - 0.25) < 1e-12");
}

SQL_TEST(within_class_coefficients_and_correlations_match_reference) {
  assert_numbers(
      db,
      NUMBERS(-0.426954848571, 0.222595941524, -0.521241675800, -0.119011514885, 0.947257248678,
              0.706065381085, 0.575160771921, 0.633177926162, 0.0124075316232, 0.310811723076,
              0.7352613085277, 0.863680922376, -0.4010378189515, 0.167701384283, 0.5810398645416,
              0.737242058780),
      1e-10, "SELECT within_standardized, within_correlation FROM pp_vectors(pp_model" IRIS ")");
  assert_rows(db, "0|0",
              "SELECT count(within_standardized), count(within_correlation) "
              "FROM pp_vectors('iris', 'pca')");
  assert_rows(db, "0.0|NULL",
              "SELECT within_standardized, within_correlation FROM pp_vectors((SELECT "
              "pp_state('lda', species, 7, petal_length) FROM iris)) WHERE variable = 'x1'");
}

SQL_TEST(intervals_and_covariance_tests_match_reference_formulas) {
  assert_numbers(db, NUMBERS(23.649727148778, 40.968630444805, 0.082362732341, 0.467198804521),
                 1e-9, "SELECT eigenvalue_low, eigenvalue_high FROM pp_dimension" IRIS);
  assert_numbers(db, NUMBERS(0.757431330258, 1.226178728344, 0, 0.077891504520), 1e-9,
                 "SELECT eigenvalue_low, eigenvalue_high FROM pp_dimension(pp_fit" CARS ")");
  assert_numbers(db,
                 NUMBERS(log(3.202261541606e-95), log(3.352034178317e-20), log(1.124384515631e-7),
                         log(3.352034178317e-20)),
                 1e-8, "SELECT ln(p_unequal), ln(p_equal_covariance) FROM pp_dimension" IRIS);
  assert_numbers(db,
                 NUMBERS(log(7.775696620418e-46), log(2.372812799382e-104), log(0.010051890173),
                         log(2.372812799382e-104)),
                 1e-8, "SELECT ln(p_unequal), ln(p_equal_covariance) FROM pp_dimension" CARS);
}

/* The root is (60 / 58) * 1^2, and 1,000 tables give the coverage a standard error of 0.007. */
SQL_TEST(intervals_cover_the_root_of_small_skewed_tables) {
  generate_table(db, "t", 60000, 4, "-ln(1 - uniform()) + 2 * (j = 1) * (i % 2)");
  assert_numbers(
      db, NUMBERS(0.95), 0.025,
      "WITH fits AS MATERIALIZED (SELECT pp_state('lda', rowid %% 2, x1, x2, x3, x4) AS state "
      "FROM t GROUP BY (rowid - 1) / 60) "
      "SELECT avg(60.0 / 58 BETWEEN eigenvalue_low AND eigenvalue_high) FROM fits, "
      "pp_dimension(state)");
}

/* For the second eigenvalue of cars, Rao's F gives p = 0.0044 and p_unequal is 0.0101. */
SQL_TEST(significance_requires_both_tests_for_every_source) {
  const char *const sources[] = {"'cars'", "pp_fit" CARS, "pp_model" CARS};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
    const char *query = format_text("SELECT is_noise, eigenvalue_low NOTNULL FROM pp_dimension(%s, "
                                    "'{\"class\": \"origin\", \"alpha\": ",
                                    sources[i]);
    int has_rows = i < 2;
    assert_rows(db, format_text("0|%d\n0|%d", has_rows, has_rows), "%s 0.011}')", query);
    assert_rows(db, format_text("0|%d\n1|0", has_rows), "%s 0.009}')", query);
  }
}

static const char *read_fixture_literal(const char *name) {
  FILE *file = fopen(format_text("tests/fixtures/format1/%s", name), "rb");
  assert_non_null(file);
  const char *hex_digits = "";
  for (int byte; (byte = fgetc(file)) != EOF;)
    hex_digits = format_text("%s%02x", hex_digits, byte);
  assert_int_equal(fclose(file), 0);
  return format_text("x'%s'", hex_digits);
}

SQL_TEST(format_1_state_has_both_tests_and_model_only_rao) {
  const char *state = read_fixture_literal("lda.state");
  assert_queries_equal(
      db, 1e-9, format_text("SELECT p_unequal NOTNULL, ln(p_unequal) FROM pp_dimension(%s)", state),
      format_text("SELECT 1, ln(p_unequal) FROM pp_dimension((SELECT pp_merge(%s)))", state));
  assert_rows(db, "0|NULL\n0|NULL", "SELECT is_noise, p_unequal FROM pp_dimension(%s)",
              read_fixture_literal("iris_lda.model"));
}

/* Rao's F alone finds a second direction in over a third of these tables. */
SQL_TEST(small_high_variance_classes_preserve_test_size) {
  execute_sql(db, "CREATE TABLE design AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
                  "FROM r WHERE i < 400) SELECT i, column1 AS g, column2 AS size, column3 AS sd "
                  "FROM r, (VALUES (0, 14, 2.2), (1, 25, 1.6), (2, 60, 1), (3, 120, 1));"
                  "CREATE TABLE tests AS WITH fits AS MATERIALIZED (SELECT pp_state('lda', g, "
                  "2 * g + sd * normal(), sd * normal(), sd * normal(), sd * normal()) AS state "
                  "FROM design JOIN iris ON iris.rowid <= size GROUP BY i) "
                  "SELECT k, p_value, is_noise FROM fits, pp_dimension(state)");
  assert_rows(db, "0", "SELECT sum(is_noise) FROM tests WHERE k = 1");
  assert_in_range(query_number(db, "SELECT sum(p_value <= 0.05) FROM tests WHERE k = 2"), 80, 400);
  assert_in_range(query_number(db, "SELECT sum(NOT is_noise) FROM tests WHERE k = 2"), 7, 33);
}

SQL_TEST(box_test_requires_full_rank_class_covariances) {
  const char *const changes[] = {"DELETE FROM t WHERE rowid <= 46",
                                 "DELETE FROM t WHERE rowid < 50",
                                 "UPDATE t SET petal_width = 0.2 WHERE rowid <= 50"};
  for (size_t i = 0; i < ARRAY_LENGTH(changes); i++)
    assert_rows(db, "2|0",
                "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT * FROM iris; %s;"
                "SELECT count(p_unequal), count(p_equal_covariance) "
                "FROM pp_dimension('t', '{\"class\": \"species\"}')",
                changes[i]);
}

SQL_TEST(only_rao_test_runs_above_a_thousand_classes) {
  generate_table(db, "t", 4004, 2, "iif(j = 1, i % 1001, normal() + i % 1001 % 5)");
  assert_rows(db, "0|NULL|NULL",
              "SELECT is_noise, p_unequal, p_equal_covariance "
              "FROM pp_dimension('t', '{\"class\": \"x1\"}')");
}

#define WEIGHTED "('w', '{\"class\": \"species\", \"weight\": \"count\"}')"
#define REPEATED "('r', '{\"class\": \"species\", \"key\": \"flower\"}')"

SQL_TEST(lda_integer_weights_equal_repeated_rows) {
  execute_sql(db,
              "CREATE TABLE w AS SELECT sepal_length, sepal_width, species, rowid %% 4 AS count "
              "FROM iris;"
              "CREATE TABLE r AS SELECT w.rowid AS flower, sepal_length, sepal_width, species "
              "FROM w JOIN (VALUES (1), (2), (3)) ON column1 <= count");
  const char *const queries[][2] = {
      {"SELECT " ALL_TESTS ", ln(p_unequal), ln(p_equal_covariance) FROM pp_dimension", ""},
      {"SELECT coefficient, within_standardized, within_correlation FROM pp_vectors", ""},
      {"SELECT DISTINCT id, p1, probability, predicted_cv FROM pp_project",
       "WHERE id % 4 ORDER BY 1"}};
  for (size_t i = 0; i < ARRAY_LENGTH(queries); i++)
    assert_queries_equal(db, 1e-10, format_text("%s" WEIGHTED "%s", queries[i][0], queries[i][1]),
                         format_text("%s" REPEATED "%s", queries[i][0], queries[i][1]));
  assert_rows(db, "1",
              "SELECT min(predicted = predicted_cv) FROM pp_project" WEIGHTED " WHERE id %% 4 = 0");
}

SQL_TEST(fractional_weights_allow_leave_one_out_but_not_tests) {
  execute_sql(db,
              "CREATE TABLE w AS SELECT sepal_width, normal() AS a, normal() AS b, normal() AS c, "
              "species, exp(normal()) AS count FROM iris WHERE rowid %% 3 = 0");
  const char *fit = "pp_project('w', '{\"class\": \"species\", \"weight\": \"count\", "
                    "\"prior\": \"equal\"}')";
  for (int row = 1; row <= 50; row++) {
    const char *cv_prediction =
        query_text(db, "SELECT predicted_cv FROM %s WHERE id = %d", fit, row);
    assert_rows(db, cv_prediction,
                "BEGIN; UPDATE w SET count = 0 WHERE rowid = %d;"
                "SELECT predicted FROM %s WHERE id = %d; ROLLBACK",
                row, fit, row);
  }
  assert_compare(query_number(db, "SELECT sum(predicted <> predicted_cv) FROM %s", fit), >, 0);
  assert_error(db, "not whole numbers...\"weight\"",
               "SELECT * FROM pp_dimension(pp_model" WEIGHTED ")");
}

/* Box's test can use only the retained rows, and must use their count instead of the total row
 * count. */
SQL_TEST(bounded_state_has_exact_eigenvalues_and_valid_tests) {
  generate_table(db, "t", 30000, 3, "iif(j = 1, i % 3, normal() + (j = 2) * (i % 3))");
  execute_sql(db,
              "CREATE TABLE s AS SELECT pp_state(json_object('index', 'lda', 'sample', column1), "
              "x1, x2, x3) AS state FROM t, (VALUES (2000), ('all')) GROUP BY column1");
  const char *from_clause = "FROM s, pp_dimension(state) WHERE s.rowid";
  assert_queries_equal(db, 1e-10,
                       format_text("SELECT eigenvalue, p_value, is_noise %s = 1", from_clause),
                       format_text("SELECT eigenvalue, p_value, is_noise %s = 2", from_clause));
  assert_queries_equal(db, 0.02, format_text("SELECT p_unequal %s = 1", from_clause),
                       format_text("SELECT p_unequal %s = 2", from_clause));
  assert_queries_equal(db, 0.003,
                       format_text("SELECT eigenvalue_low, eigenvalue_high %s = 1", from_clause),
                       format_text("SELECT eigenvalue_low, eigenvalue_high %s = 2", from_clause));
  assert_compare(query_number(db, "SELECT min(p_equal_covariance) %s = 1", from_clause), >, 0.01);
}
