/* An integer weight w is equivalent to w copies of the row, in every index and function. */
#include "tests/support/sql.h"

/* Creates the table `weighted`, with weights w from 0 to 4 and one weight of 300, and the table
 * `repeated`, with w copies of each row. */
static void create_weighted_tables(sqlite3 *db, bool has_missing_values) {
  generate_table(db, "z", 90, 3, "normal() + 2 * (j = 1) * (i % 3)");
  execute_sql(
      db,
      "CREATE TABLE weighted AS SELECT x1, exp(x2) x2, iif(%d AND rowid %% 7 = 0, NULL, x3 + "
      "x1) x3,"
      " 'c' || (rowid %% 3) g, iif(rowid = 14, 300, rowid * rowid %% 11 %% 5) w FROM z;"
      "CREATE TABLE repeated AS WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c "
      "LIMIT 300)"
      " SELECT x1, x2, x3, g FROM weighted CROSS JOIN c WHERE i <= w",
      has_missing_values);
}

static void assert_equals_repeated_rows(sqlite3 *db, const char *select_clause,
                                        const char *options) {
  assert_queries_equal(
      db, 1e-10, format_text("%s('weighted', '{\"weight\": \"w\", %s}')", select_clause, options),
      format_text("%s('repeated', '{%s}')", select_clause, options));
}

static void assert_same_fit(sqlite3 *db, const char *options) {
  assert_equals_repeated_rows(db, "SELECT ln(eigenvalue), score_sd, n, bandwidth FROM pp_eigen",
                              options);
  assert_equals_repeated_rows(db, "SELECT coefficient, correlation FROM pp_vectors", options);
}

static const char *const OPTIONS[] = {
    "\"index\": \"jf2\"",  "\"estimator\": \"u\"",    "\"index\": \"q0\"",
    "\"index\": \"qf\"",   "\"index\": \"jf\"",       "\"index\": \"af\"",
    "\"index\": \"fobi\"", "\"index\": \"pca\"",      "\"index\": \"local\"",
    "\"class\": \"g\"",    "\"index\": \"robust\"",   "\"index\": \"clusters\"",
    "\"rank\": 2",         "\"transform\": \"auto\"",
};

SQL_TEST(integer_weights_equal_repeated_rows) {
  create_weighted_tables(db, false);
  for (size_t i = 0; i < ARRAY_LENGTH(OPTIONS); i++)
    assert_same_fit(db, OPTIONS[i]);
  assert_equals_repeated_rows(db, "SELECT skewness, kurtosis, entropy FROM pp_marginals",
                              "\"index\": \"pca\"");
  assert_equals_repeated_rows(db, "SELECT wilks, df2, p_unequal FROM pp_dimension",
                              "\"class\": \"g\"");
}

SQL_TEST(weights_equal_repeats_with_missing_values) {
  create_weighted_tables(db, true);
  assert_same_fit(db, "\"missing\": \"drop\"");
  assert_same_fit(db, "\"missing\": \"impute\", \"transform\": \"auto\"");
  assert_same_fit(db, "\"missing\": \"impute\", \"class\": \"g\"");
}

SQL_TEST(fractional_weights_are_scale_invariant) {
  create_weighted_tables(db, false);
  execute_sql(db, "CREATE VIEW shares AS SELECT x1, x2, x3, w / 1e6 w FROM weighted;"
                  "CREATE VIEW more AS SELECT x1, x2, x3, w * 7.3 w FROM weighted");
  assert_queries_equal(db, 1e-10, "SELECT * FROM pp_eigen('shares', '{\"weight\": \"w\"}')",
                       "SELECT * FROM pp_eigen('more', '{\"weight\": \"w\"}')");
  assert_queries_equal(
      db, 1e-10,
      "SELECT eigenvalue FROM pp_eigen('shares', '{\"weight\": \"w\", \"index\": \"pca\"}')",
      "SELECT eigenvalue FROM pp_eigen('repeated', 'pca')");
  assert_queries_equal(db, 0, "SELECT n FROM pp_eigen('shares', '{\"weight\": \"w\"}') LIMIT 1",
                       "SELECT count(*) FROM weighted WHERE w > 0");
  assert_error(db, "some weights are fractions",
               "SELECT * FROM pp_test('shares', '{\"weight\": \"w\"}')");
}

SQL_TEST(states_and_merges_preserve_weights) {
  create_weighted_tables(db, false);
  execute_sql(
      db, "CREATE TABLE parts AS SELECT pp_state('{\"columns\": [\"x1\", \"x2\", \"x3\", \"w\"],"
          " \"weight\": \"w\"}', x1, x2, x3, w) state FROM weighted WHERE rowid > 30 GROUP BY g;"
          "INSERT INTO parts SELECT pp_state(NULL, x1, x2, x3) FROM repeated"
          " WHERE x1 IN (SELECT x1 FROM weighted WHERE rowid <= 30)");
  for (const char *const *order = (const char *[]){"ASC", "DESC", nullptr}; *order; order++)
    assert_queries_equal(db, 1e-10,
                         format_text("SELECT * FROM pp_eigen((SELECT pp_merge(state) FROM"
                                     " (SELECT state FROM parts ORDER BY rowid %s)))",
                                     *order),
                         "SELECT * FROM pp_eigen('repeated')");
}

SQL_TEST(bounded_state_has_exact_weighted_moments) {
  generate_table(db, "z", 3000, 3, "iif(j = 3, 1e7 * (1 + i % 5), normal() * (1 + i % 5))");
  const char *options = "\"index\": \"pca\", \"weight\": \"x3\", \"scale\": false";
  assert_queries_equal(
      db, 1e-9,
      format_text("SELECT n, eigenvalue FROM pp_eigen(pp_fit('z', '{%s, \"sample\": 100}'))",
                  options),
      format_text("SELECT n, eigenvalue FROM pp_eigen('z', '{%s}')", options));
  assert_rows(db, "90000000000", "SELECT n FROM pp_eigen(pp_model('z', '{%s}')) LIMIT 1", options);
}
