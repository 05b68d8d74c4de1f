/* jf against its defining integral and NumPy, and af on mixtures (Hui 2008, section 8.4). */
#include "tests/support/sql.h"

constexpr int ROW_COUNT = 40;

typedef struct kernel_estimate {
  size_t dimension;
  double bandwidth, points[ROW_COUNT][2];
} kernel_estimate;

/* Adds weight * grad f grad f' / f at x. */
static void add_integrand(const kernel_estimate *f, const double x[2], double weight,
                          double information[2][2]) {
  double h2 = f->bandwidth * f->bandwidth, density = 0, g[2] = {};
  for (size_t i = 0; i < ROW_COUNT; i++) {
    double difference[2] = {x[0] - f->points[i][0], x[1] - f->points[i][1]};
    double kernel =
        exp(-(difference[0] * difference[0] + difference[1] * difference[1]) / (2 * h2)) /
        (pow(2 * M_PI * h2, (double)f->dimension / 2) * ROW_COUNT);
    density += kernel;
    for (size_t k = 0; k < 2; k++)
      g[k] -= difference[k] / h2 * kernel;
  }
  for (size_t a = 0; a < 2 && density > 0; a++)
    for (size_t b = 0; b < 2; b++)
      information[a][b] += weight * g[a] * g[b] / density;
}

/* Integrates the Fisher information matrix of the scores of table t, each multiplied by `scale`. */
static void integrate_information(sqlite3 *db, const char *spec, double scale, kernel_estimate *f,
                                  double information[2][2]) {
  sqlite3_stmt *statement = prepare_statement(db, "SELECT p1, p2 FROM pp_project('t', '%s')", spec);
  for (size_t i = 0; i < ROW_COUNT && sqlite3_step(statement) == SQLITE_ROW; i++)
    for (size_t k = 0; k < f->dimension; k++)
      f->points[i][k] = scale * sqlite3_column_double(statement, (int)k);
  sqlite3_finalize(statement);
  double step = f->bandwidth / 4;
  int x_step_count = (int)(14 / step), y_step_count = f->dimension == 2 ? x_step_count : 0;
  for (int i = -x_step_count; i <= x_step_count; i++)
    for (int j = -y_step_count; j <= y_step_count; j++)
      add_integrand(f, (double[]){i * step, j * step}, pow(step, (double)f->dimension),
                    information);
}

static void assert_eigenvalue(sqlite3 *db, const char *spec, size_t k, double expected) {
  const char *from_clause = format_text("FROM pp_eigen('t', '%s') WHERE k = %zu", spec, k + 1);
  double std_error = query_number(db, "SELECT std_error %s", from_clause);
  assert_compare(std_error, >, 0);
  assert_compare(std_error, <, 0.01 * fmax(1, expected));
  assert_near(query_number(db, "SELECT eigenvalue %s", from_clause), expected, 4 * std_error);
}

static void assert_equals_integrals(sqlite3 *db, const char *values) {
  const char *const specs[] = {"jf", "{\"index\": \"jf\", \"h\": 0.2}",
                               "{\"index\": \"jf\", \"h\": 0.9, \"exact\": true}"};
  for (size_t d = 1; d <= 2; d++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", ROW_COUNT, (int)d, values);
    for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
      kernel_estimate f = {
          d, query_number(db, "SELECT max(bandwidth) FROM pp_eigen('t', '%s')", specs[i])};
      double variance = (ROW_COUNT - 1.0) / ROW_COUNT + f.bandwidth * f.bandwidth,
             information[2][2] = {{0}};
      integrate_information(db, specs[i], sqrt(variance), &f, information);
      for (size_t k = 0; k < d; k++)
        assert_eigenvalue(db, specs[i], k, variance * information[k][k]);
      assert_near(information[0][1], 0, 0.01 * information[0][0]);
    }
  }
}

SQL_TEST(jf_equals_its_integral_in_one_and_two_dimensions) {
  assert_equals_integrals(db, "normal() + 3 * j * (i % 2)");
}

SQL_TEST(jf_equals_its_integral_when_rows_repeat) {
  assert_equals_integrals(db, "round(3 * uniform()) + (i % 2)");
}

SQL_TEST(af_equals_its_integral) {
  const char *const spec = "{\"index\": \"af\", \"noise\": 20, \"h\": 0.8}";
  generate_table(db, "t", ROW_COUNT, 2, "20 * (normal() + 2 * j * (i % 2))");
  kernel_estimate f = {2, 0.8};
  double information[2][2] = {{0}}, tau = 1.64;
  integrate_information(db, spec, 1, &f, information);
  for (size_t k = 0; k < 2; k++) {
    double variance = 0;
    for (size_t i = 0; i < ROW_COUNT; i++)
      variance += f.points[i][k] * f.points[i][k] / ROW_COUNT;
    assert_eigenvalue(db, spec, k, variance + 0.64 - 2 * tau + tau * tau * information[k][k]);
  }
}

/* The NumPy reference values are Monte Carlo estimates with an error of about 1%. */
SQL_TEST(jf_matches_numpy) {
  const char *const query = "SELECT eigenvalue FROM pp_eigen('%s', 'jf')";
  assert_numbers(db, NUMBERS(2.94, 2.00, 1.77, 1.64), 0.03, query, "iris");
  assert_numbers(db, NUMBERS(3.59, 2.75, 2.55, 2.35, 2.10, 2.01), 0.03, query, "cars");
  assert_numbers(db, NUMBERS(2.74, 2.52, 2.50, 2.40, 2.30, 2.21, 2.07), 0.03, query, "states");
}

/* Each well-separated cluster is a normal density of variance h^2. Most tiles are skipped. */
SQL_TEST(jf_of_tight_clusters_equals_kernel_information) {
  generate_table(db, "t", 3000, 1, "i % 7 + 1e-6 * normal()");
  assert_numbers(db, NUMBERS((2999.0 / 3000 + 0.0025) / 0.0025), 1e-2,
                 "SELECT eigenvalue FROM pp_eigen('t', '{\"index\": \"jf\", \"h\": 0.05}')");
}

SQL_TEST(jf_is_accurate_in_high_dimensions) {
  generate_table(db, "t", 200, 150, "normal()");
  assert_numbers(db, NUMBERS(4.98, 4.98), 1e-2,
                 "SELECT min(eigenvalue), max(eigenvalue) "
                 "FROM pp_eigen('t', '{\"index\": \"jf\", \"h\": 0.5}')");
}

SQL_TEST(jf_draws_depend_on_seed_but_not_thread_count) {
  const char *const query =
      "SELECT eigenvalue, std_error FROM pp_eigen('cars', '{\"index\": \"jf\", %s}')";
  assert_queries_equal(db, 0, format_text(query, "\"threads\": 1"),
                       format_text(query, "\"threads\": 3"));
  assert_string_not_equal(query_text(db, query, "\"seed\": 0"),
                          query_text(db, query, "\"seed\": 1"));
}

SQL_TEST(jf_and_af_support_merging_and_scoring) {
  for (const char *const *index = (const char *[]){"jf", "af", nullptr}; *index; index++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", 90, 2, "normal() + 4 * (i % 2)");
    const char *merged = format_text("(SELECT pp_merge(s) FROM (SELECT pp_state('%s', x1, x2) AS s "
                                     "FROM t GROUP BY rowid / 40))",
                                     *index);
    assert_queries_equal(db, 1e-12, format_text("SELECT * FROM pp_eigen(pp_model(%s))", merged),
                         format_text("SELECT * FROM pp_eigen('t', '%s')", *index));
    assert_queries_equal(
        db, 1e-12, format_text("SELECT pp_score(pp_model('t', '%s'), 1, x1, x2) FROM t", *index),
        format_text("SELECT p1 FROM pp_project('t', '%s')", *index));
  }
}

static void assert_direction_count(sqlite3 *db, double expected, const char *means) {
  execute_sql(db, "DROP TABLE IF EXISTS t");
  generate_table(db, "t", 300, 4, format_text("normal() + %s", means));
  assert_numbers(db, NUMBERS(expected), 0,
                 "SELECT sum(NOT is_noise) "
                 "FROM pp_test('t', '{\"index\": \"af\", \"alpha\": 0.01, \"replicates\": 99}')");
}

SQL_TEST(af_detects_rank_of_component_means) {
  assert_direction_count(db, 0, "5");
  assert_direction_count(db, 1, "2 * (i % 2)");
  assert_direction_count(db, 2, "4 * (j = i % 3)");
  assert_direction_count(db, 1, "2 * (i % 3)");
}

SQL_TEST(af_rejects_too_small_noise_option) {
  assert_error(db, "too narrow...\"noise\"",
               "SELECT * FROM pp_eigen('cars', '{\"index\": \"af\", \"noise\": 1e-6}')");
}
