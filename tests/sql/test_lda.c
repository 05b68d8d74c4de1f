/* Compares lda and Hwang's tests with Fisher (1936), R's MASS::lda, NumPy and explicit refits. */
#include "tests/support/sql.h"

#define LDA(options) "'{\"index\": \"lda\", " options "}'"
#define IRIS "('iris_fisher', " LDA("\"class\": \"species\"") ")"
#define CARS "('cars', " LDA("\"class\": \"origin\"") ")"
#define TABLE_T_ARGUMENTS "('t', " LDA("\"class\": \"g\"") ")"

SQL_TEST(lda_matches_fisher_iris_results) {
  assert_numbers(db, NUMBERS(32.191929198, 0.285391043), 1e-9,
                 "SELECT eigenvalue FROM pp_eigen" IRIS);
  assert_numbers(db,
                 NUMBERS(-0.82937764227, -1.53447306770, 2.20121165556, 2.81046030884,
                         0.024102148877, 2.164521234658, -0.931921210029, 2.839187852983),
                 1e-10, "SELECT coefficient FROM pp_vectors" IRIS);
  assert_numbers(db, NUMBERS(-8.06179978300, 0.30042062138, NAN), 1e-10,
                 "SELECT p1, p2, p3 FROM pp_project" IRIS " WHERE id = 1");
  assert_rows(db, "71|virginica|virginica\n84|virginica|virginica\n134|versicolor|versicolor",
              "SELECT id, predicted, predicted_cv FROM pp_project" IRIS
              " JOIN iris_fisher f ON f.rowid = id "
              "WHERE predicted IS NOT species OR predicted_cv IS NOT species");
}

static void assert_dimension_statistics(sqlite3 *db, const char *source, int k,
                                        number_list expected) {
  const char *const columns[] = {
      "eigenvalue",         "wilks",   "f", "df1", "df2", "p_value", "likelihood_ratio",
      "p_likelihood_ratio", "bartlett"};
  for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
    assert_close(
        query_number(db, "SELECT %s FROM pp_dimension%s WHERE k = %d", columns[i], source, k),
        expected.values[i], 2e-8);
}

SQL_TEST(dimension_tests_match_scipy) {
  assert_dimension_statistics(db, IRIS, 1,
                              NUMBERS(32.191929198, 0.0234386307, 199.145344, 8, 288,
                                      1.36500583e-112, 551.745351, 5.47930381e-114, 546.115296));
  assert_dimension_statistics(db, IRIS, 2,
                              NUMBERS(0.285391043, 0.777973369, 13.7939004, 3, 145, 5.79446492e-08,
                                      36.9062589, 4.81637728e-08, 36.5296644));
  assert_dimension_statistics(db, CARS, 1,
                              NUMBERS(1.009008554, 0.476302964, 28.7338589, 12, 768, 3.02969305e-54,
                                      288.521747, 1.2024564e-54, 286.667494));
  assert_dimension_statistics(db, CARS, 2,
                              NUMBERS(0.045044853, 0.956896728, 3.46845365, 5, 385, 0.0044455512,
                                      17.1392644, 0.00424311262, 17.0291149));
}

/* With one variable, Rao's F equals the ANOVA F. With two classes as well, it equals t^2. */
SQL_TEST(univariate_lda_equals_anova_and_t_test) {
  execute_sql(db, "CREATE TABLE t AS SELECT sepal_width, species AS g FROM iris_fisher");
  double between_sum_of_squares = 11.3449333333, within_sum_of_squares = 16.962;
  assert_numbers(
      db,
      NUMBERS(between_sum_of_squares / 2 / (within_sum_of_squares / 147), 2, 147,
              sqrt(between_sum_of_squares / (between_sum_of_squares + within_sum_of_squares))),
      1e-9, "SELECT f, df1, df2, canonical_correlation FROM pp_dimension" TABLE_T_ARGUMENTS);
  assert_numbers(db, NUMBERS(1),
                 1e-12, /* the chi-square survival function with two degrees of freedom */
                 "SELECT p_bartlett / exp(-bartlett / 2) FROM pp_dimension" TABLE_T_ARGUMENTS);
  execute_sql(db, "DELETE FROM t WHERE g = 'setosa'");
  assert_numbers(db, NUMBERS(3.2057607502, 1, 98, 0.0018191004239), 1e-10,
                 "SELECT sqrt(f), df1, df2, p_value FROM pp_dimension" TABLE_T_ARGUMENTS);
}

SQL_TEST(sequential_test_stops_at_first_non_rejection) {
  const char *const query =
      "SELECT is_noise FROM pp_dimension('%s', '{\"class\": \"%s\", \"alpha\": %g}')";
  assert_rows(db, "0\n0", query, "cars", "origin", 0.011);
  assert_rows(db, "0\n1", query, "cars", "origin", 0.004);

  /* Two equal eigenvalues: the test of the second alone is more significant than the joint test. */
  execute_sql(db, "CREATE TABLE t AS SELECT g.column1 || g.column2 AS g, "
                  "  0.5 * g.column1 + e.column1 AS x, 0.5 * g.column2 + e.column2 AS y "
                  "FROM (VALUES (0, 0), (0, 1), (1, 0), (1, 1)) g, "
                  "  (VALUES (1, 1), (1, -1), (-1, 1), (-1, -1)) e");
  assert_numbers(db, NUMBERS(1 / 16.0, 1 / 16.0), 1e-14,
                 "SELECT eigenvalue FROM pp_dimension" TABLE_T_ARGUMENTS);
  assert_rows(db, "0\n1", "SELECT p_value < 0.9 FROM pp_dimension" TABLE_T_ARGUMENTS);
  assert_rows(db, "1\n1", query, "t", "g", 0.9);
}

SQL_TEST(cars_lda_matches_r_mass_for_both_priors) {
  assert_numbers(db,
                 NUMBERS(-6.183656693e-02, -2.719974075e-01, 2.384430493e-02, -3.161972327e-02,
                         -8.441320233e-05, -1.576437639e-02),
                 1e-10, "SELECT coefficient FROM pp_vectors" CARS " WHERE k = 1");
  const char *const confusion =
      "SELECT sum(origin = 'Europe'), sum(origin = 'Japan'), sum(origin = 'USA') "
      "FROM pp_project('cars', " LDA(
          "\"class\": \"origin\", \"prior\": \"%s\"") ") "
                                                      "JOIN cars ON cars.rowid = id WHERE p1 "
                                                      "NOTNULL GROUP BY %s";
  assert_rows(db, "28|20|10\n28|58|25\n12|1|210", confusion, "proportional", "predicted");
  assert_rows(db, "24|21|10\n32|57|28\n12|1|207", confusion, "proportional", "predicted_cv");
  assert_rows(db, "42|23|47\n25|56|28\n1|0|170", confusion, "equal", "predicted");
  assert_rows(db, "39|25|47\n27|54|28\n2|0|170", confusion, "equal", "predicted_cv");
}

/* Generates table t with the class g = `label`, an expression of the row number i. */
static void generate_classes(sqlite3 *db, int row_count, int column_count, const char *label) {
  execute_sql(db, "DROP TABLE IF EXISTS t");
  generate_table(db, "t", row_count, column_count,
                 format_text("normal() + ((%s + j) %% 3 = 0)", label));
  execute_sql(db, "ALTER TABLE t ADD g; UPDATE t SET g = (SELECT %s FROM (SELECT t.rowid AS i))",
              label);
}

/* A row whose label is NULL is scored by a fit of the other rows, and equal priors stay equal.
 * Returns the number of rows whose cross-validated prediction differs from the in-sample one. */
static int assert_leave_one_out_equals_refits(sqlite3 *db, int row_count) {
  const char *const query = "SELECT %s FROM pp_project('t', " LDA(
      "\"class\": \"g\", \"prior\": \"equal\"") ") "
                                                "WHERE id = %d";
  int changed_count = 0;
  for (int row = 1; row <= row_count; row++) {
    const char *cv_prediction = query_text(db, query, "predicted_cv", row);
    changed_count += (int)query_number(db, query, "predicted IS NOT predicted_cv", row);
    execute_sql(db, "BEGIN; UPDATE t SET g = NULL WHERE rowid = %d", row);
    assert_rows(db, cv_prediction, query, "predicted", row);
    execute_sql(db, "ROLLBACK");
  }
  return changed_count;
}

SQL_TEST(leave_one_out_equals_refitting) {
  const struct {
    int rows, columns;
    const char *label;
  } designs[] = {{40, 6, "i % 2"},                         /* more variables than eigenvalues */
                 {40, 2, "i % 7"},                         /* more classes than variables */
                 {12, 8, "i % 3"},                         /* one surplus degree of freedom */
                 {40, 4, "(i > 1) + (i > 3) + (i > 12)"}}; /* classes of one row and of two */
  for (size_t i = 0; i < ARRAY_LENGTH(designs); i++) {
    generate_classes(db, designs[i].rows, designs[i].columns, designs[i].label);
    assert_compare(assert_leave_one_out_equals_refits(db, designs[i].rows), >, 0);
  }
  execute_sql(db, "ALTER TABLE t ADD total AS (x1 + x2); UPDATE t SET x3 = 5000 WHERE rowid = 20");
  assert_leave_one_out_equals_refits(db, 40);
}

SQL_TEST(leave_one_out_is_null_when_covariance_becomes_singular) {
  generate_classes(db, 30, 2, "i % 3");
  execute_sql(db, "UPDATE t SET x2 = (rowid = 9)");
  assert_rows(db, "9|1",
              "SELECT id, predicted NOTNULL FROM pp_project" TABLE_T_ARGUMENTS
              " WHERE predicted_cv ISNULL");
  generate_classes(db, 8, 5, "i % 3");
  assert_rows(db, "8|0",
              "SELECT count(predicted), count(predicted_cv) FROM pp_project" TABLE_T_ARGUMENTS);
}

SQL_TEST(scores_have_unit_variance_within_classes) {
  generate_classes(db, 700, 70, "i % 4");
  assert_numbers(db, NUMBERS(1, 1, 0), 1e-11,
                 "WITH r AS (SELECT p1 - avg(p1) OVER class AS a, p3 - avg(p3) OVER class AS b "
                 "  FROM pp_project" TABLE_T_ARGUMENTS
                 " JOIN t ON t.rowid = id WINDOW class AS (PARTITION BY g)) "
                 "SELECT sum(a * a) / 696, sum(b * b) / 696, sum(a * b) / 696 FROM r");
}

/* Each class is the four corners of a square centered on its mean, so the eigenvalues are the
 * variances of the means. */
SQL_TEST(distant_class_preserves_precision_of_small_eigenvalues) {
  execute_sql(db, "CREATE TABLE t AS WITH square AS (SELECT g.column1 AS g, "
                  "  g.column2 + e.column1 AS a, g.column3 + e.column2 AS b "
                  "  FROM (VALUES (1, 2e6, 0), (2, -1e6, 0.03125), (3, -1e6, -0.03125)) g, "
                  "  (VALUES (1, 1), (1, -1), (-1, 1), (-1, -1)) e) "
                  "SELECT g, a + 3 * b AS x, b AS y FROM square");
  assert_close(query_number(db, "SELECT max(eigenvalue) FROM pp_eigen" TABLE_T_ARGUMENTS), 2e12,
               1e-8);
  assert_close(query_number(db, "SELECT min(eigenvalue) FROM pp_eigen" TABLE_T_ARGUMENTS),
               2 / 3072.0, 1e-10);
  assert_rows(db, "4", "SELECT count(*) FROM pp_project" TABLE_T_ARGUMENTS " WHERE predicted = 1");
}

SQL_TEST(equal_means_give_zero_eigenvalues_and_prior_predictions) {
  execute_sql(db, "CREATE TABLE t AS SELECT sepal_length, petal_width, column1 AS g "
                  "FROM iris_fisher, (VALUES ('a'), ('b'), ('b'), ('c'))");
  assert_rows(db, "0.0|0.0|1.0|0.0|1.0|1.0|1.0|1\n0.0|0.0|1.0|0.0|1.0|1.0|1.0|1",
              "SELECT eigenvalue, canonical_correlation, wilks, f, p_value, p_likelihood_ratio, "
              "p_bartlett, is_noise FROM pp_dimension" TABLE_T_ARGUMENTS);
  assert_rows(db, "NULL\nNULL", "SELECT share FROM pp_eigen" TABLE_T_ARGUMENTS);
  assert_rows(db, "b|600",
              "SELECT predicted, count(p2) FROM pp_project" TABLE_T_ARGUMENTS " GROUP BY 1");
}

SQL_TEST(tied_classes_predict_first_label_in_any_row_order) {
  execute_sql(db, "CREATE TABLE t AS SELECT sepal_length, petal_width, column1 AS g "
                  "FROM iris_fisher, (VALUES ('c'), ('a'), ('b')) ORDER BY uniform()");
  assert_rows(db, "a", "SELECT DISTINCT predicted FROM pp_project" TABLE_T_ARGUMENTS);
}

SQL_TEST(extreme_row_is_assigned_to_nearest_class) {
  assert_rows(db, "setosa\nvirginica\nvirginica",
              "SELECT pp_classify(pp_model" IRIS ", 6, 3, column1, 1) "
              "FROM (VALUES (-1e30), (1e30), (1e200))");
}

SQL_TEST(duplicated_class_gives_zero_eigenvalue) {
  execute_sql(
      db, "CREATE TABLE t AS SELECT sepal_length, petal_width, species AS g FROM iris_fisher "
          "WHERE species <> 'setosa';"
          "INSERT INTO t SELECT sepal_length, petal_width, 'twin' FROM t WHERE g = 'virginica'");
  assert_rows(db, "0|0\n1|1",
              "SELECT eigenvalue = 0, is_noise FROM pp_dimension" TABLE_T_ARGUMENTS);

  /* The duplicate classes tie, and the first label is chosen. A left-out row is nearer to the class
   * that contains its duplicate. */
  assert_rows(db, "twin\nversicolor",
              "SELECT DISTINCT predicted FROM pp_project" TABLE_T_ARGUMENTS " ORDER BY 1");
  assert_rows(db, "0",
              "SELECT count(*) FROM pp_project" TABLE_T_ARGUMENTS " JOIN t ON t.rowid = id "
              "WHERE g <> 'versicolor' AND predicted_cv = g");
}

SQL_TEST(collinear_and_constant_variables_do_not_change_lda) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT sepal_length, sepal_width, petal_length, petal_width, "
              "sepal_length + petal_length AS total, 7 AS seven, species AS g FROM iris_fisher");
  assert_queries_equal(db, 1e-9, "SELECT * FROM pp_dimension" TABLE_T_ARGUMENTS,
                       "SELECT * FROM pp_dimension" IRIS);
  assert_queries_equal(
      db, 1e-9,
      "SELECT abs(p1), abs(p2), predicted, predicted_cv FROM pp_project" TABLE_T_ARGUMENTS,
      "SELECT abs(p1), abs(p2), predicted, predicted_cv FROM pp_project" IRIS);
}

SQL_TEST(variable_constant_within_classes_is_reported) {
  generate_classes(db, 3000, 3, "i % 3");
  execute_sql(db, "UPDATE t SET x2 = 1e9 + g / 10.0");
  assert_error(db, "column \"x2\" is constant within every class...exclude",
               "SELECT * FROM pp_eigen" TABLE_T_ARGUMENTS);
  execute_sql(db, "UPDATE t SET x2 = x1 / 3 - x3 / 7 + g");
  assert_error(db, "column \"x2\", in a combination with others, is constant within every class",
               "SELECT * FROM pp_dimension" TABLE_T_ARGUMENTS);
  execute_sql(db, "UPDATE t SET x2 = iif(g = 0, normal(), g)");
  assert_rows(db, "2", "SELECT count(*) FROM pp_eigen" TABLE_T_ARGUMENTS);
}

SQL_TEST(insufficient_classes_or_rows_are_reported_with_counts) {
  const struct {
    int rows, columns;
    const char *label, *words;
  } designs[] = {
      {20, 2, "5", "all 20 rows used are in one class"},
      {2, 1, "i", "too few rows with a class: 2...need 3"},
      {20, 2, "i", "20 rows in 20 classes leave 0 degrees of freedom for 2 variables"},
      {10, 8, "i % 3", "10 rows in 3 classes leave 7 degrees of freedom for 8 variables"},
      {10, 30, "i % 2", "too few rows with a class: 10, and 30 columns need 32"}};
  for (size_t i = 0; i < ARRAY_LENGTH(designs); i++) {
    generate_classes(db, designs[i].rows, designs[i].columns, designs[i].label);
    assert_error(db, designs[i].words, "SELECT * FROM pp_eigen" TABLE_T_ARGUMENTS);
    assert_rows(db, "0",
                "SELECT count(*) FROM pp_dimension((SELECT pp_state('lda', g, x1) FROM t "
                "WHERE rowid < 3))");
  }
}

SQL_TEST(lda_fits_three_rows) {
  execute_sql(db, "CREATE TABLE t(x, g); INSERT INTO t VALUES (0, 'a'), (2, 'a'), (7, 'b')");
  assert_numbers(db, NUMBERS(24 / 2.0, 12, 1, 1, 1 - 2 / M_PI * atan(sqrt(12))), 1e-12,
                 "SELECT eigenvalue, f, df1, df2, p_value FROM pp_dimension" TABLE_T_ARGUMENTS);
  assert_rows(db, "a|NULL\na|NULL\nb|a",
              "SELECT predicted, predicted_cv FROM pp_project" TABLE_T_ARGUMENTS);
}

SQL_TEST(class_outputs_require_lda) {
  assert_error(db, "roots of lda, and this fit is pca",
               "SELECT * FROM pp_dimension('iris', 'pca')");
  assert_error(db, "needs the option \"class\"...species", "SELECT * FROM pp_dimension('iris')");
  assert_rows(db, "0|0",
              "SELECT count(predicted), count(predicted_cv) FROM pp_project('iris', 'pca')");
}
