/* Class labels for lda: all value types, whitespace padding, missing labels and large class counts.
 */
#include "tests/support/sql.h"

#define SPEC "'{\"index\": \"lda\", \"class\": \"g\"}'"

/* Creates table t from Fisher's iris with g = `label`, an expression in which s is the 0-based
 * species index. */
static void label_iris(sqlite3 *db, const char *label) {
  execute_sql(db,
              "DROP TABLE IF EXISTS t; CREATE TABLE t(a, b, c, d, g);"
              "INSERT INTO t SELECT sepal_length, sepal_width, petal_length, petal_width, %s "
              "FROM (SELECT *, rowid AS i, (rowid - 1) / 50 AS s FROM iris_fisher)",
              label);
}

/* `expected_labels` lists the predicted labels of the three species. */
static void assert_species_predicted(sqlite3 *db, const char *label, const char *expected_labels) {
  label_iris(db, label);
  assert_numbers(db, NUMBERS(32.191929198, 0.285391043), 1e-9,
                 "SELECT eigenvalue FROM pp_eigen('t', " SPEC ")");
  assert_rows(db, expected_labels,
              "SELECT quote(predicted_cv) FROM pp_project('t', " SPEC ") WHERE id IN (1, 51, 101)");
  assert_rows(db, "0", "SELECT sum(predicted IS NOT predicted_cv) FROM pp_project('t', " SPEC ")");
  assert_rows(db, expected_labels,
              "SELECT quote(pp_classify(pp_model('t', " SPEC "), a, b, c, d)) FROM t "
              "WHERE rowid IN (1, 51, 101)");
}

SQL_TEST(predictions_preserve_label_type) {
  assert_species_predicted(db, "1 - s", "1\n0\n-1");
  assert_species_predicted(db, "s / 4.0", "0.0\n0.25\n0.5");
  assert_species_predicted(db, "CAST(10 - s AS TEXT)", "'10'\n'9'\n'8'");
  assert_species_predicted(db, "zeroblob(s)", "X''\nX'00'\nX'0000'");
  assert_species_predicted(db, "CASE s WHEN 0 THEN 'é' WHEN 1 THEN x'41' ELSE 2.5 END",
                           "'é'\nX'41'\n2.5");
}

SQL_TEST(equivalent_labels_form_one_class) {
  assert_species_predicted(db, "iif(i % 2, ' ' || species || char(9, 13), species)",
                           "'setosa'\n'versicolor'\n'virginica'");
  assert_species_predicted(db, "' ' || species", "' setosa'\n' versicolor'\n' virginica'");
  assert_species_predicted(db,
                           "CASE i % 5 WHEN 1 THEN (s - 1) || '.0' WHEN 2 THEN ' ' || (s - 1) "
                           "WHEN 3 THEN s - 1 WHEN 4 THEN s - 1.0 ELSE CAST(s - 1 AS TEXT) END",
                           "-1\n0\n1");
}

SQL_TEST(similar_labels_remain_distinct_classes) {
  assert_species_predicted(db, "substr('007', s + 1)", "'007'\n'07'\n'7'");
  assert_species_predicted(db, "substr('1.100', 1, 3 + s)", "'1.1'\n'1.10'\n'1.100'");
  assert_species_predicted(db, "CASE s WHEN 0 THEN 'a' WHEN 1 THEN 'A' ELSE '-' END",
                           "'a'\n'A'\n'-'");
  assert_species_predicted(db, "9223372036854775805 + s",
                           "9223372036854775805\n9223372036854775806\n9223372036854775807");
  assert_species_predicted(db, "'9999999999999999999' || s",
                           "'99999999999999999990'\n'99999999999999999991'\n"
                           "'99999999999999999992'");
}

SQL_TEST(unlabeled_rows_are_scored_but_not_fitted) {
  label_iris(db, "CASE i % 12 WHEN 0 THEN NULL WHEN 1 THEN '' WHEN 2 THEN ' na ' ELSE species END");
  execute_sql(db, "CREATE VIEW known AS SELECT * FROM t WHERE rowid %% 12 > 2");
  assert_queries_equal(db, 1e-12, "SELECT * FROM pp_eigen('t', " SPEC ")",
                       "SELECT * FROM pp_eigen('known', " SPEC ")");
  const char *const applied = "SELECT p1, p2, distance, predicted FROM "
                              "pp_project('t', pp_model('known', " SPEC ")) WHERE id % 12 <= 2";
  assert_queries_equal(db, 1e-12, applied,
                       "SELECT p1, p2, distance, predicted_cv FROM pp_project('t', " SPEC ") "
                       "WHERE id % 12 <= 2");
  assert_rows(db, "150|150", "SELECT count(p2), count(predicted) FROM pp_project('t', " SPEC ")");
  execute_sql(db, "UPDATE t SET g = NULL");
  assert_error(db, "class", "SELECT * FROM pp_eigen('t', " SPEC ")");
}

SQL_TEST(class_without_complete_rows_is_excluded) {
  label_iris(db, "species");
  execute_sql(db, "INSERT INTO t VALUES (5, NULL, 1, 1, 'hybrid')");
  assert_rows(db, "8\n3", "SELECT df1 FROM pp_dimension('t', " SPEC ")");
  assert_rows(db, "NULL|NULL|NULL",
              "SELECT p1, predicted, predicted_cv FROM pp_project('t', " SPEC ") WHERE id = 151");
}

SQL_TEST(lda_supports_a_thousand_classes) {
  generate_table(db, "t", 3000, 2, "normal() + 30 * iif(j = 1, i % 1000 / 40, i % 40)");
  execute_sql(db, "ALTER TABLE t ADD g; UPDATE t SET g = 'cell ' || (rowid %% 1000)");
  assert_rows(db, "1998\n998", "SELECT df1 FROM pp_dimension('t', " SPEC ")");
  assert_rows(db, "3000|3000",
              "SELECT sum(predicted = g), sum(predicted_cv = g) FROM pp_project('t', " SPEC ") "
              "JOIN t ON t.rowid = id");
}
