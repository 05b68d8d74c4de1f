/* qf against its defining integral, the thesis (Hui 2008, chapter 7) and NumPy. */
#include "tests/support/sql.h"

constexpr int MAX_ROWS = 40;

typedef struct kernel_estimate {
  size_t row_count, dimension;
  double bandwidth, points[MAX_ROWS][2];
} kernel_estimate;

/* The scores are whitened, so the integral is a diagonal matrix of the eigenvalues. */
static kernel_estimate build_kernel_estimate(sqlite3 *db, const char *spec, size_t d) {
  kernel_estimate f = {.dimension = d};
  f.bandwidth = query_number(db, "SELECT bandwidth FROM pp_eigen('t', '%s') WHERE k = 1", spec);
  sqlite3_stmt *statement = prepare_statement(db, "SELECT p1, p2 FROM pp_project('t', '%s')", spec);
  for (; f.row_count < MAX_ROWS && sqlite3_step(statement) == SQLITE_ROW; f.row_count++)
    for (size_t k = 0; k < d; k++)
      f.points[f.row_count][k] = sqlite3_column_double(statement, (int)k);
  sqlite3_finalize(statement);
  return f;
}

/* Adds weight * (x f + grad f)(x f + grad f)' / phi at x. */
static void add_integrand(const kernel_estimate *f, const double x[2], double weight,
                          double q[2][2]) {
  double h2 = f->bandwidth * f->bandwidth, d = (double)f->dimension, g[2] = {};
  for (size_t i = 0; i < f->row_count; i++) {
    double difference[2] = {x[0] - f->points[i][0], x[1] - f->points[i][1]};
    double kernel =
        exp(-(difference[0] * difference[0] + difference[1] * difference[1]) / (2 * h2));
    for (size_t k = 0; k < 2; k++)
      g[k] +=
          (x[k] - difference[k] / h2) * kernel / (pow(2 * M_PI * h2, d / 2) * (double)f->row_count);
  }
  double phi = exp(-(x[0] * x[0] + x[1] * x[1]) / 2) / pow(2 * M_PI, d / 2);
  for (size_t a = 0; a < 2; a++)
    for (size_t b = 0; b < 2; b++)
      q[a][b] += weight * g[a] * g[b] / phi;
}

/* For Gaussians, the trapezoid rule is exact up to rounding error. */
static void assert_equals_integral(sqlite3 *db, const char *spec, size_t d) {
  kernel_estimate f = build_kernel_estimate(db, spec, d);
  double step = f.bandwidth / 2, q[2][2] = {{0}};
  int x_step_count = (int)(20 / step), y_step_count = d == 2 ? x_step_count : 0;
  for (int i = -x_step_count; i <= x_step_count; i++)
    for (int j = -y_step_count; j <= y_step_count; j++)
      add_integrand(&f, (double[]){i * step, j * step}, pow(step, (double)d), q);
  for (size_t k = 0; k < d; k++)
    assert_close(
        query_number(db, "SELECT eigenvalue FROM pp_eigen('t', '%s') WHERE k = %zu", spec, k + 1),
        q[k][k], 1e-10);
  assert_near(q[0][1], 0, 1e-10 * q[0][0]);
}

static void assert_equals_integrals(sqlite3 *db, const char *values) {
  const char *const specs[] = {"qf", "{\"index\": \"qf\", \"h\": 0.4}",
                               "{\"index\": \"qf\", \"h\": 1}", "{\"index\": \"qf\", \"h\": 1.2}"};
  for (size_t d = 1; d <= 2; d++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", MAX_ROWS, (int)d, values);
    for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
      assert_equals_integral(db, specs[i], d);
  }
}

SQL_TEST(qf_equals_its_integral_in_one_and_two_dimensions) {
  assert_equals_integrals(db, "normal() + 3 * j * (i % 2)");
}

SQL_TEST(qf_equals_its_integral_with_duplicate_rows) {
  assert_equals_integrals(db, "round(3 * uniform()) + (i % 2)");
  assert_compare(query_number(db, "SELECT count(*) FROM (SELECT DISTINCT * FROM t)"), <, 26);
}

SQL_TEST(qf_matches_numpy) {
  const char *const query = "SELECT eigenvalue / %g FROM pp_eigen('%s', 'qf')";
  execute_sql(db, "CREATE VIEW rest AS SELECT * FROM iris WHERE rowid > 50");
  assert_numbers(db, NUMBERS(9.380762002, 6.55691323, 5.319878231, 3.842161275), 1e-9, query, 1.0,
                 "iris");
  assert_numbers(db, NUMBERS(8.428275656, 6.827163646, 5.663158888, 3.561820217), 1e-9, query, 1.0,
                 "rest");
  assert_numbers(
      db, NUMBERS(2.746760246, .1284093003, .1284093002, .1284093002, .1284093002, .1284093002),
      1e-9, query, 1e15, "cars");
  assert_numbers(db,
                 NUMBERS(51852.934275686, 4441.903570734, 4183.631478928, 2898.258426024,
                         2852.474478894, 2807.215955833, 2799.321968637),
                 1e-6, query, 1.0, "states");
}

/* Generates a unit normal component at each of `centers`. The points lie on a golden-angle spiral,
 * because the outermost rows of a random sample rotate the qf direction by several degrees. */
static void generate_mixture(sqlite3 *db, const char *centers) {
  execute_sql(db, "DROP TABLE IF EXISTS spiral; DROP TABLE IF EXISTS t");
  generate_table(db, "spiral", 1000, 2,
                 "sqrt(-2 * ln((i - 0.5) / 1000)) * cos(i * pi() * (3 - sqrt(5)) + j * pi() / 2)");
  execute_sql(db,
              "CREATE TABLE t AS SELECT x1 + column1 AS x1, x2 + column2 AS x2 "
              "FROM spiral, (VALUES %s)",
              centers);
}

/* Returns the absolute correlation of the scores of direction `k` with a x1 + b x2. */
static double compute_score_correlation(sqlite3 *db, int k, double a, double b) {
  return query_number(db,
                      "WITH pair AS (SELECT p%d AS p, %.17g * x1 + %.17g * x2 AS x "
                      "  FROM pp_project('t', 'qf') JOIN t ON t.rowid = id) "
                      "SELECT abs(avg(p * x)) / sqrt(avg(p * p) * (avg(x * x) - pow(avg(x), 2))) "
                      "FROM pair",
                      k, a, b);
}

SQL_TEST(qf_finds_mean_difference_of_hui_table_7_3) {
  const double y_offsets[] = {0, sqrt(3), 3, 3 * sqrt(3), 1000};
  for (size_t i = 0; i < ARRAY_LENGTH(y_offsets); i++) {
    generate_mixture(db, format_text("(0, 0), (3, %.17g)", y_offsets[i]));
    assert_near(compute_score_correlation(db, 1, 3, y_offsets[i]), 1, 1e-3);
  }
}

SQL_TEST(qf_separates_three_components_along_diagonals) {
  generate_mixture(db, "(5, 5), (-5, -5), (5, -5)");
  assert_near(compute_score_correlation(db, 1, 1, 1), 1, 1e-3);
  assert_near(compute_score_correlation(db, 2, 1, -1), 1, 1e-3);
}

/* The outlier's self-pair term exceeds all other terms by hundreds of orders of magnitude. */
SQL_TEST(extreme_outlier_dominates_first_qf_direction) {
  constexpr int ROW_COUNT = 1000;
  generate_table(db, "t", ROW_COUNT, 3, "normal() + 1e6 * (i = 17) * (j = 2)");
  double h2 = pow(query_number(db, "SELECT max(bandwidth) FROM pp_eigen('t', 'qf')"), 2),
         c = 2 - h2;
  double r2 = pow(query_number(db, "SELECT distance FROM pp_project('t', 'qf') WHERE id = 17"), 2);
  double mass = exp(r2 / c) / (pow(h2 * c, 1.5) * ROW_COUNT * ROW_COUNT),
         orthogonal_term = pow(1 - 1 / h2, 2) * h2 / c;
  assert_compare(mass, >, 1e200);
  assert_numbers(db, NUMBERS(r2 / (c * c) + orthogonal_term, orthogonal_term, orthogonal_term),
                 1e-7, "SELECT eigenvalue / %.17g FROM pp_eigen('t', 'qf')", mass);
  assert_numbers(db, NUMBERS(sqrt(r2), 0, 0), 1e-9,
                 "SELECT abs(p1), p2, p3 FROM pp_project('t', 'qf') WHERE id = 17");
}

SQL_TEST(qf_overflow_reports_outlier_row) {
  generate_table(db, "t", 2000, 3, "normal() + 1e6 * (i = 17) * (j = 2)");
  execute_sql(db, "UPDATE t SET x1 = NULL WHERE rowid = 3;"
                  "UPDATE t SET (x1, x2, x3) = (0, 0, 0) WHERE rowid IN (5, 6, 7)");
  assert_error(db, "row 17 (see its \"x2\")...exceeds a double...fobi",
               "SELECT * FROM pp_eigen('t', 'qf')");
  assert_rows(db, "0", "SELECT count(*) FROM pp_eigen((SELECT pp_state('qf', x1, x2, x3) FROM t))");
}

SQL_TEST(qf_overflow_on_normal_data_reports_dimension_or_bandwidth) {
  generate_table(db, "wide", 900, 720, "normal()");
  assert_error(db, "among 720 columns...even for normal rows...\"rank\"",
               "SELECT * FROM pp_eigen('wide', 'qf')");
  generate_table(db, "t", 300, 120, "normal()");
  const char *const query = "SELECT * FROM pp_eigen('t', '{\"index\": \"qf\", \"h\": %g}')";
  assert_error(db, "h = 1.4,...even for normal rows...nearer 1", query, 1.4);
  assert_error(db, "h = 0.001,...even for normal rows...nearer 1", query, 0.001);
}

SQL_TEST(qf_overflow_reports_outlier_count) {
  generate_table(db, "t", 2000, 3, "normal() + 1e6 * (i = j)");
  assert_error(db, "and 2 more lie so far out", "SELECT * FROM pp_eigen('t', 'qf')");
}

/* Increases the natural logarithm of the eigenvalue in steps of 1, across the overflow threshold of
 * a double. */
SQL_TEST(qf_near_overflow_is_finite_or_an_error) {
  generate_table(db, "t", 200, 2, "normal() + 1e6 * (i = 17) * (j = 2)");
  int finite_count = 0, error_count = 0;
  for (int exponent = 695; exponent < 725; exponent++) {
    sqlite3_stmt *query =
        prepare_statement(db,
                          "SELECT sum(eigenvalue), sum(share), count(eigenvalue) FROM "
                          "pp_eigen('t', '{\"index\": \"qf\", \"h\": %.9f}')",
                          sqrt(2 - 198.0 / exponent));
    if (sqlite3_step(query) == SQLITE_ROW) {
      assert_true(isfinite(sqlite3_column_double(query, 0)));
      assert_near(sqlite3_column_double(query, 1), 1, 1e-12);
      assert_int_equal(sqlite3_column_int(query, 2), 2);
      finite_count++;
    } else {
      assert_contains(sqlite3_errmsg(db), "row 17");
      error_count++;
    }
    sqlite3_finalize(query);
  }
  assert_compare(finite_count, >, 0);
  assert_compare(error_count, >, 0);
}

SQL_TEST(qf_rejects_bandwidth_with_divergent_integral) {
  assert_error(db, "square root of 2...smaller h",
               "SELECT * FROM pp_eigen('iris', '{\"index\": \"qf\", \"h\": 1.42}')");
}
