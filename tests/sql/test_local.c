/* The projection index "local". The expected values are from its formula in NumPy, over all pairs.
 */
#include "tests/support/sql.h"

SQL_TEST(local_matches_reference_formula) {
  assert_numbers(db, NUMBERS(24.712482, 4.906380, 3.180409, 2.005650, 1.160890, 0.812969), 1e-6,
                 "SELECT eigenvalue FROM pp_eigen('cars', 'local')");
  assert_numbers(db, NUMBERS(5.938611, 3.170182, 2.365592), 1e-6,
                 "SELECT eigenvalue FROM pp_eigen('states', 'local') LIMIT 3");
}

SQL_TEST(local_score_variance_equals_eigenvalue) {
  assert_queries_equal(db, 1e-9, "SELECT eigenvalue FROM pp_eigen('states', 'local') LIMIT 1",
                       "SELECT sum(p1 * p1) / 49 FROM pp_project('states', 'local')");
}

static const char *find_dominant_variable(sqlite3 *db, const char *index) {
  return query_text(db,
                    "SELECT variable FROM pp_vectors('t', '%s') WHERE k = 1 "
                    "ORDER BY abs(correlation) DESC LIMIT 1",
                    index);
}

SQL_TEST(local_ranks_clusters_above_variance) {
  generate_table(db, "e", 400, 6, "normal()");
  execute_sql(db,
              "CREATE TABLE t AS SELECT x1 + x2 AS a, x1 + x3 AS b, x1 + x4 AS c, x1 + x5 AS d, "
              "8 * (rowid %% 2) + x6 AS split FROM e");
  assert_string_equal(find_dominant_variable(db, "local"), "split");
  assert_string_not_equal(find_dominant_variable(db, "pca"), "split");
}

SQL_TEST(local_retains_one_component_per_four_rows) {
  generate_table(db, "t", 24, 60, "normal()");
  assert_rows(db, "6", "SELECT count(*) FROM pp_eigen('t', 'local')");
}

SQL_TEST(local_integer_weights_equal_repeated_rows) {
  generate_table(db, "t", 120, 3, "normal()");
  execute_sql(db,
              "CREATE TABLE weighed AS SELECT *, 1 + (x1 > 0) AS w FROM t;"
              "CREATE TABLE repeated AS SELECT * FROM t UNION ALL SELECT * FROM t WHERE x1 > 0");
  assert_queries_equal(db, 1e-9, "SELECT eigenvalue FROM pp_eigen('repeated', 'local')",
                       "SELECT eigenvalue FROM pp_eigen('weighed', "
                       "'{\"index\": \"local\", \"weight\": \"w\"}')");
}

SQL_TEST(local_finds_clusters_in_sampled_table) {
  generate_table(db, "t", 4100, 4, "normal() + 8 * (j = 2) * (i % 2)");
  assert_rows(
      db, "x2",
      "SELECT variable FROM pp_vectors('t', 'local') WHERE k = 1 AND abs(correlation) > 0.99");
}
