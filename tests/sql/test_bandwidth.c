/* pp_bandwidth, and "h": "auto". */
#include "tests/support/sql.h"

#define AUTO_BANDWIDTH_SPEC "'{\"h\": \"auto\", \"estimator\": \"u\"}'"

/* RANDU multiplies by 65539 modulo 2^31, so 9x - 6y + z is a multiple of 2^31. */
static void create_randu_table(sqlite3 *db) {
  execute_sql(db, "CREATE TABLE randu AS WITH RECURSIVE draws(i, x) AS (SELECT 1, 65539 UNION ALL "
                  "SELECT i + 1, x * 65539 %% 2147483648 FROM draws WHERE i < 1200) "
                  "SELECT x, y, z FROM (SELECT i, x, lead(x) OVER w AS y, lead(x, 2) OVER w AS z "
                  "FROM draws WINDOW w AS (ORDER BY i)) WHERE i %% 3 = 1");
}

static double compute_plane_normal_angle(sqlite3 *db, const char *spec) {
  double cosine =
      query_number(db,
                   "SELECT sum(coefficient * CASE variable WHEN 'x' THEN 9 WHEN 'y' THEN "
                   "-6 ELSE 1 END) / sqrt(118 * sum(coefficient * coefficient)) "
                   "FROM pp_vectors('randu', %s) WHERE k = 1",
                   spec);
  return acos(fabs(cosine)) * 180 / M_PI;
}

SQL_TEST(auto_bandwidth_detects_randu_planes) {
  create_randu_table(db);
  assert_compare(compute_plane_normal_angle(db, AUTO_BANDWIDTH_SPEC), <, 1);
  assert_compare(compute_plane_normal_angle(db, "'jf2'"), >, 10);
}

SQL_TEST(uniform_data_has_no_peak_at_small_bandwidths) {
  generate_table(db, "t", 400, 3, "uniform()");
  assert_rows(db, "1|1",
              "SELECT min(bandwidth) FILTER (WHERE is_best) > 0.3, "
              "max(z) FILTER (WHERE bandwidth < 0.15) < 10 FROM pp_bandwidth('t')");
}

SQL_TEST(auto_bandwidth_equals_best_grid_value) {
  assert_queries_equal(
      db, 1e-4, "SELECT bandwidth, eigenvalue FROM pp_bandwidth('iris') WHERE is_best",
      "SELECT bandwidth, eigenvalue FROM pp_eigen('iris', " AUTO_BANDWIDTH_SPEC ") WHERE k = 1");
}

SQL_TEST(bandwidth_grid_descends_from_twice_the_default) {
  assert_numbers(db, NUMBERS(1.016265, .718608, .508133, .359304), 1e-6,
                 "SELECT bandwidth FROM pp_bandwidth('iris') LIMIT 4");
}

SQL_TEST(skewed_data_selects_larger_bandwidth) {
  generate_table(db, "t", 300, 8, "iif(j <= 2, -ln(uniform()), normal())");
  assert_rows(db, "1",
              "SELECT b.bandwidth > e.bandwidth FROM pp_bandwidth('t') b, "
              "pp_eigen('t') e WHERE is_best AND k = 1");
}

SQL_TEST(normal_data_has_small_z_scores) {
  generate_table(db, "t", 200, 4, "normal()");
  assert_numbers(db, NUMBERS(0), 5, "SELECT max(abs(z)) FROM pp_bandwidth('t')");
}

SQL_TEST(lattice_gives_null_at_smallest_bandwidth) {
  generate_table(db, "t", 225, 2, "iif(j = 1, i % 15, (i - 1) / 15)");
  assert_rows(db, "NULL|NULL|0",
              "SELECT eigenvalue, z, is_best FROM pp_bandwidth('t') ORDER BY bandwidth LIMIT 1");
}

SQL_TEST(bandwidth_scan_is_independent_of_thread_count) {
  assert_queries_equal(db, 0, "SELECT * FROM pp_bandwidth('iris', '{\"threads\": 1}')",
                       "SELECT * FROM pp_bandwidth('iris', '{\"threads\": 3}')");
}

SQL_TEST(bandwidth_scan_rejects_unsupported_sources) {
  assert_error(db, "jf2 or q0, not of qf", "SELECT * FROM pp_bandwidth('iris', 'qf')");
  generate_table(db, "t", 3, 3, "normal()");
  assert_error(db, "too few rows", "SELECT * FROM pp_bandwidth('t')");
  assert_rows(db, "0",
              "SELECT count(*) FROM pp_bandwidth((SELECT pp_state('jf2', x1, x2) FROM t))");
}
