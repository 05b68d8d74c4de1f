/* Compares q0 with its defining integral. tests/studies/recovery.py measures its subspace recovery.
 */
#include "tests/support/sql.h"

constexpr int ROW_COUNT = 30;

/* Adds weight * g g' at x, where g = grad f + x f / v for the kernel density f of the rows y. */
static void add_integrand(const double *y, double h, const double x[2], double weight,
                          double q[2][2]) {
  double h2 = h * h, g[2] = {};
  for (size_t i = 0; i < ROW_COUNT; i++) {
    double difference[2] = {x[0] - y[2 * i], x[1] - y[2 * i + 1]};
    double kernel =
        exp(-(difference[0] * difference[0] + difference[1] * difference[1]) / (2 * h2)) /
        (2 * M_PI * h2 * ROW_COUNT);
    for (size_t k = 0; k < 2; k++)
      g[k] += (x[k] / (1 + h2) - difference[k] / h2) * kernel;
  }
  for (size_t a = 0; a < 2; a++)
    for (size_t b = 0; b < 2; b++)
      q[a][b] += weight * g[a] * g[b];
}

/* The scores are whitened, so the integral is a diagonal matrix of the eigenvalues. For Gaussians,
 * the trapezoid rule is exact up to rounding error. */
static void assert_equals_integral(sqlite3 *db, double h) {
  const char *spec = format_text("{\"index\": \"q0\", \"h\": %g}", h);
  double y[2 * ROW_COUNT] = {}, q[2][2] = {{0}}, v = 1 + h * h, step = h / 2;
  for (int i = 0; i < 2 * ROW_COUNT; i++)
    y[i] = query_number(db, "SELECT p%d FROM pp_project('t', '%s') WHERE id = %d", 1 + i % 2, spec,
                        1 + i / 2);
  int step_count = (int)((6 + 6 * h) / step);
  for (int i = -step_count; i <= step_count; i++)
    for (int j = -step_count; j <= step_count; j++)
      add_integrand(y, h, (double[]){i * step, j * step}, step * step * 2 * M_PI * v * v, q);
  assert_numbers(db, NUMBERS(q[0][0], q[1][1]), 1e-10, "SELECT eigenvalue FROM pp_eigen('t', '%s')",
                 spec);
  assert_near(q[0][1], 0, 1e-10);
}

SQL_TEST(q0_equals_its_integral) {
  generate_table(db, "t", ROW_COUNT, 2, "-ln(uniform()) + j * (i % 2)");
  assert_equals_integral(db, 0.3);
  assert_equals_integral(db, 1.5);
}

SQL_TEST(q0_equals_its_integral_with_duplicate_rows) {
  generate_table(db, "t", ROW_COUNT, 2, "round(2 * uniform()) + (i % 2)");
  assert_equals_integral(db, 0.5);
}

SQL_TEST(q0_u_estimator_is_near_zero_for_noise) {
  generate_table(db, "t", 3000, 3, "normal()");
  assert_numbers(
      db, NUMBERS(0, 0, 0), 0.01,
      "SELECT eigenvalue FROM pp_eigen('t', '{\"index\": \"q0\", \"estimator\": \"u\"}')");
}

static const char CROSS_TABLE_SQL[] =
    "CREATE TABLE t AS SELECT x1 + x3 AS x1, x1 * sign(x2) + 0.1 * x7 + x4 AS x2, x3, x4, x5, x6 "
    "FROM draws";

SQL_TEST(refined_q0_matches_eigenvalues_of_signal_subspace) {
  generate_table(db, "draws", 800, 7, "normal()");
  execute_sql(db, "%s; CREATE TABLE shape AS SELECT x1 - x3 AS a, x2 - x4 AS b FROM t",
              CROSS_TABLE_SQL);
  assert_numbers(db, NUMBERS(1, 1), 0.05,
                 "SELECT a.eigenvalue / b.eigenvalue FROM pp_eigen('shape', 'q0') b JOIN "
                 "pp_eigen('t', '{\"index\": \"q0\", \"refine\": 2}') a USING (k)");
  assert_numbers(db, NUMBERS(0, 0, 0, 0), 0.01,
                 "SELECT eigenvalue FROM pp_eigen('t', '{\"index\": \"q0\", \"refine\": 2}') "
                 "WHERE k > 2");
}

SQL_TEST(q0_test_separates_signal_from_noise) {
  generate_table(db, "draws", 400, 7, "normal()");
  execute_sql(db, "%s", CROSS_TABLE_SQL);
  assert_rows(
      db, "1|1\n3|0",
      "SELECT k, p_value <= 0.05 FROM pp_test('t', '{\"index\": \"q0\", \"replicates\": 59}') "
      "WHERE k IN (1, 3)");
}

SQL_TEST(q0_model_preserves_fit) {
  assert_queries_equal(db, 0, "SELECT * FROM pp_vectors('iris', 'q0')",
                       "SELECT * FROM pp_vectors(pp_model('iris', 'q0'))");
}

SQL_TEST(q0_eigenvalue_overflow_is_rejected) {
  generate_table(db, "t", 150, 120, "normal()");
  assert_error(db, "120 columns...exceed a double...larger h",
               "SELECT * FROM pp_eigen('t', '{\"index\": \"q0\", \"h\": 0.001}')");
}
