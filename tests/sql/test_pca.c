/* pca against R's prcomp, and fobi against its definition. */
#include "tests/support/sql.h"

#define UNSCALED_SPEC "{\"index\": \"pca\", \"scale\": false}"

static const char EIGENVALUE_QUERY[] = "SELECT eigenvalue FROM pp_eigen('%s', '%s')";
static const char FIRST_AXIS_QUERY[] = "SELECT %s FROM pp_vectors('iris_fisher', '%s') WHERE k = 1";
static const char FIRST_ROW_QUERY[] =
    "SELECT p1, abs(p2), abs(p3), abs(p4) FROM pp_project('iris_fisher', '%s') WHERE id = 1";

SQL_TEST(correlation_pca_matches_prcomp) {
  number_list axis = NUMBERS(0.52106591467, -0.26934744251, 0.58041309580, 0.56485653578);
  assert_numbers(db, NUMBERS(2.918497816532, 0.914030471468, 0.146756875571, 0.020714836429), 1e-11,
                 EIGENVALUE_QUERY, "iris_fisher", "pca");
  assert_numbers(db, axis, 1e-10, FIRST_AXIS_QUERY, "standardized", "pca");
  assert_numbers(db, axis, 1e-10, FIRST_AXIS_QUERY, "eigenvector", "pca");
  assert_numbers(db, axis, 1e-10, FIRST_AXIS_QUERY, "correlation / sqrt(2.918497816532)", "pca");
  assert_numbers(db, NUMBERS(-2.257141175648, 0.478423832125, 0.127279623706, 0.024087508459),
                 1e-11, FIRST_ROW_QUERY, "pca");
}

SQL_TEST(covariance_pca_matches_prcomp) {
  number_list axis = NUMBERS(0.361386591785, -0.084522514065, 0.856670605950, 0.358289197152);
  assert_numbers(db, NUMBERS(4.228241706035, 0.242670747929, 0.078209500043, 0.023835092973), 1e-11,
                 EIGENVALUE_QUERY, "iris_fisher", UNSCALED_SPEC);
  assert_numbers(db, axis, 1e-11, FIRST_AXIS_QUERY, "coefficient", UNSCALED_SPEC);
  assert_numbers(db, axis, 1e-11, FIRST_AXIS_QUERY, "eigenvector", UNSCALED_SPEC);
  assert_numbers(db, NUMBERS(-2.684125625970, 0.319397246585, 0.027914827589, 0.002262437071),
                 1e-11, FIRST_ROW_QUERY, UNSCALED_SPEC);
}

SQL_TEST(pca_eigenvalue_equals_score_variance) {
  const char *const specs[] = {"pca", UNSCALED_SPEC};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
    const char *const eigen_query = "SELECT ln(%s) FROM pp_eigen('cars', '%s')";
    const char *expected = format_text(eigen_query, "eigenvalue", specs[i]);
    assert_queries_equal(db, 1e-10, expected,
                         format_text(eigen_query, "score_sd * score_sd", specs[i]));
    assert_queries_equal(
        db, 1e-10, expected,
        format_text("SELECT ln(sum(value * value) / 391) FROM pp_project('cars', '%s'), "
                    "json_each(scores) GROUP BY key",
                    specs[i]));
  }
}

SQL_TEST(pca_counts_duplicate_columns_and_ignores_constants) {
  execute_sql(db, "CREATE TABLE t(a, b, copy, constant); INSERT INTO t VALUES "
                  "(3, 1, 6, 7), (3, -1, 6, 7), (-3, 1, -6, 7), (-3, -1, -6, 7), (0, 0, 0, 7)");
  assert_numbers(db, NUMBERS(2, 1), 1e-13, EIGENVALUE_QUERY, "t", "pca");
  assert_numbers(db, NUMBERS(9 + 36, 1), 1e-13, EIGENVALUE_QUERY, "t", UNSCALED_SPEC);
  assert_numbers(db, NUMBERS(1 / sqrt(5), 0, 2 / sqrt(5), 0), 1e-13,
                 "SELECT coefficient FROM pp_vectors('t', '" UNSCALED_SPEC "') WHERE k = 1");
}

SQL_TEST(covariance_pca_is_scale_equivariant_within_double_range) {
  execute_sql(db,
              "CREATE TABLE unit(u); INSERT INTO unit VALUES (1);"
              "CREATE VIEW t AS SELECT mpg * u AS a, acceleration * u AS b FROM cars, unit;"
              "CREATE TABLE plain AS SELECT eigenvalue FROM pp_eigen('t', '" UNSCALED_SPEC "')");
  for (int exponent = -150; exponent <= 150; exponent += 300) {
    execute_sql(db, "UPDATE unit SET u = 1e%d", exponent);
    assert_queries_equal(db, 1e-11, "SELECT * FROM plain",
                         "SELECT eigenvalue / u / u FROM unit, pp_eigen('t', '" UNSCALED_SPEC "')");
    execute_sql(db, "UPDATE unit SET u = 1e%d", exponent * 4 / 3);
    assert_error(db, "range of a double...rescale", EIGENVALUE_QUERY, "t", UNSCALED_SPEC);
  }
}

/* The scores are whitened, and their fourth moment matrix is a diagonal matrix of the eigenvalues.
 */
SQL_TEST(fobi_equals_its_definition) {
  execute_sql(db, "CREATE TABLE y AS SELECT p.id, key + 1 AS k, value, distance "
                  "FROM pp_project('cars', 'fobi') p, json_each(scores);"
                  "CREATE TABLE moments AS SELECT a.k AS i, b.k AS j, "
                  "  sum(a.value * b.value) / 391 AS second, "
                  "  avg(a.value * b.value * a.distance * a.distance) / 8 AS fourth "
                  "FROM y a JOIN y b USING (id) GROUP BY i, j");
  assert_queries_equal(
      db, 1e-11, "SELECT second, fourth FROM moments ORDER BY i, j",
      "SELECT a.k = b.k, (a.k = b.k) * a.eigenvalue "
      "FROM pp_eigen('cars', 'fobi') a, pp_eigen('cars', 'fobi') b ORDER BY a.k, b.k");
}

/* An independent column of excess kurtosis e has the eigenvalue 1 + e / (d + 2). */
SQL_TEST(fobi_orders_light_and_heavy_tails_by_their_distance_from_normal) {
  generate_table(db, "t", 20000, 4,
                 "CASE j WHEN 1 THEN normal() WHEN 2 THEN uniform() WHEN 3 THEN uniform() < 0.5 "
                 "ELSE (uniform() < 2 / 9.0) * sign(normal()) END");
  assert_numbers(db, NUMBERS(1 - 2 / 6.0, 1 + 1.5 / 6, 1 - 1.2 / 6, 1), 0.04, EIGENVALUE_QUERY, "t",
                 "fobi");
  assert_rows(db, "x3\nx4\nx2\nx1",
              "SELECT variable FROM pp_vectors('t', 'fobi') WHERE correlation > 0.95 ORDER BY k");
}

SQL_TEST(fobi_detects_multivariate_outlier) {
  generate_table(db, "z", 500, 3, "normal()");
  execute_sql(
      db, "CREATE TABLE t AS SELECT x1, x1 + (x2 + 12 * (rowid = 28)) / 100 AS twin, x3 FROM z");
  assert_rows(db, "28", "SELECT id FROM pp_project('t', 'fobi') ORDER BY abs(p1) DESC LIMIT 1");
  assert_compare(query_number(db, "SELECT abs(p1) FROM pp_project('t', 'pca') WHERE id = 28"), <,
                 4);
}
