/* Compares sampling_error with formulas for normal data. tests/studies/sampling_error.py compares
 * it with the variation over repeated samples. */
#include "tests/support/sql.h"

/* A jackknife estimate from 60 groups has a relative standard error of 9%. */
constexpr double THREE_SIGMA_TOLERANCE = 0.27;

static const char *format_error_query(const char *source) {
  return format_text("SELECT sampling_error FROM pp_eigen(%s) UNION ALL "
                     "SELECT sampling_error FROM pp_vectors(%s)",
                     source, source);
}

/* Anderson (1963): an eigenvalue v has the standard error v sqrt(2 / n), and its direction rotates
 * by sqrt(v w / n) / (v - w) toward that of eigenvalue w. The error of a loading is that angle
 * times the column's standard deviation. */
SQL_TEST(pca_errors_match_anderson_formulas) {
  generate_table(db, "t", 4000, 2, "normal() * (5 - 2 * j)");
  const char *source = "('t', '{\"index\": \"pca\", \"scale\": false}')";
  const char *const eigen_query = "SELECT sampling_error FROM pp_eigen%s WHERE k = %d";
  assert_close(query_number(db, eigen_query, source, 1), 9 * sqrt(2 / 4000.0),
               THREE_SIGMA_TOLERANCE);
  assert_close(query_number(db, eigen_query, source, 2), sqrt(2 / 4000.0), THREE_SIGMA_TOLERANCE);
  assert_close(
      query_number(db, "SELECT sampling_error FROM pp_vectors%s WHERE k = 2 LIMIT 1", source),
      3 * sqrt(9 / 4000.0) / 8, THREE_SIGMA_TOLERANCE);
}

/* Hwang's limit for normal errors is sqrt((4 f + 2 f^2) / n), with the class sizes fixed. */
SQL_TEST(lda_eigenvalue_error_matches_hwang_formula) {
  generate_table(db, "t", 4000, 3,
                 "iif(j = 1, i % 10 = 0, normal() + 10 * (j = 2) * (i % 10 = 0))");
  assert_close(query_number(db, "SELECT sampling_error FROM pp_eigen('t', '{\"class\": \"x1\"}')"),
               sqrt((4 * 9 + 2 * 81) / 4000.0), THREE_SIGMA_TOLERANCE);
}

SQL_TEST(errors_of_large_weighted_table_are_estimated_from_sample) {
  generate_table(db, "t", 3000, 101, "iif(j = 1, 1e6, normal() * iif(j = 2, 3, 1))");
  assert_close(query_number(db, "SELECT sampling_error FROM pp_eigen('t', '{\"index\": \"pca\", "
                                "\"scale\": false, \"weight\": \"x1\"}') LIMIT 1"),
               9 * sqrt(2 / 3e9), 0.48); /* 20 groups */
}

SQL_TEST(loading_errors_require_separated_eigenvalue) {
  generate_table(db, "t", 600, 4, "normal() + 8 * (j = 1) * (i % 2)");
  const char *const indices[] = {"jf2", "q0"};
  for (size_t i = 0; i < ARRAY_LENGTH(indices); i++) {
    assert_rows(db, "4\n0\n0\n0",
                "SELECT count(sampling_error) FROM pp_vectors('t', '%s') GROUP BY k", indices[i]);
    assert_rows(db, "x1",
                "SELECT variable FROM pp_vectors('t', '%s') "
                "WHERE abs(standardized) > 4 * sampling_error",
                indices[i]);
    assert_rows(db, "4", "SELECT count(sampling_error) FROM pp_eigen('t', '%s')", indices[i]);
  }
}

SQL_TEST(errors_are_independent_of_source_and_thread_count) {
  const char *expected = format_error_query("'cars', '{\"threads\": 1}'");
  assert_queries_equal(db, 0, format_error_query("pp_fit('cars')"), expected);
  assert_queries_equal(db, 0, format_error_query("'cars', '{\"threads\": 3}'"), expected);
}

SQL_TEST(errors_with_integer_weights_equal_repeated_rows) {
  execute_sql(db,
              "CREATE TABLE w AS SELECT sepal_length, petal_width, rowid %% 4 AS count FROM iris;"
              "CREATE TABLE r AS SELECT sepal_length, petal_width "
              "FROM w CROSS JOIN (VALUES (1), (2), (3)) WHERE column1 <= count");
  assert_queries_equal(db, 1e-10, format_error_query("'w', '{\"weight\": \"count\"}'"),
                       format_error_query("'r'"));
}

SQL_TEST(errors_are_available_for_all_preprocessing_options) {
  const char *const options[] = {"\"missing\": \"impute\"", "\"transform\": \"auto\"",
                                 "\"rank\": 3", "\"weight\": \"acceleration\""};
  for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
    assert_rows(db, "1",
                "SELECT min(ifnull(sampling_error BETWEEN 1e-4 AND 0.1, 0)) "
                "FROM pp_vectors('cars', '{\"index\": \"pca\", %s}') "
                "WHERE k = 1",
                options[i]);
}

SQL_TEST(errors_are_null_when_refitting_is_unsupported) {
  generate_table(db, "three", 3, 2, "iif(j = 1, i % 2, normal())");
  const char *const sources[] = {"pp_model('iris')", "'iris', 'qf'", "'iris', '{\"refine\": 1}'",
                                 "'three', '{\"class\": \"x1\"}'", "(SELECT pp_mixture(1, 0, 1))"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_rows(db, "0", "SELECT count(sampling_error) FROM (%s)", format_error_query(sources[i]));
}

SQL_TEST(excluded_rows_are_counted) {
  const char *const query = "SELECT DISTINCT n, rows_left_out FROM pp_eigen(%s)";
  assert_rows(db, "392|14", query, "'cars'");
  assert_rows(db, "392|14", query, "pp_model('cars')");
  assert_rows(db, "406|0", query, "'cars', '{\"missing\": \"impute\"}'");
  assert_rows(db, "NULL|NULL", query, "(SELECT pp_mixture(1, 0, 1))");
}
