/* The option `refine`. tests/studies/recovery.py measures it on many tables. */
#include "tests/support/sql.h"

#define REFINE_SPEC "'{\"refine\": 2}'"

/* A signal defines the columns x1, x2, ... from the normal variates a, b, c and a Rayleigh radius
 * r. */
static const char SPIRAL[] = "r * cos(4 * r) + 0.05 * a AS x1, r * sin(4 * r) + 0.05 * b AS x2";
static const char RING[] = "a / sqrt(a * a + b * b) + 0.1 * normal() AS x1, "
                           "b / sqrt(a * a + b * b) + 0.1 * normal() AS x2";

/* Creates the table `shape`, with `signal_dimension` signal columns followed by normal noise
 * columns, and the table t, which mixes them by adding the sum of all columns to each. */
static void generate_mixed_table(sqlite3 *db, const char *signal_sql, int signal_dimension,
                                 int row_count, int column_count) {
  execute_sql(db, "DROP TABLE IF EXISTS draws; DROP TABLE IF EXISTS shape; DROP TABLE IF EXISTS t");
  generate_table(db, "draws", row_count, 4, "iif(j < 4, normal(), sqrt(-2 * ln(uniform())))");
  const char *select_list = signal_sql, *sum = "0", *mixed = "";
  for (int j = 1; j <= column_count; j++) {
    select_list =
        j > signal_dimension ? format_text("%s, normal() AS x%d", select_list, j) : select_list;
    sum = format_text("%s + x%d", sum, j);
  }
  for (int j = 1; j <= column_count; j++)
    mixed = format_text("%s%sx%d + %s AS x%d", mixed, j > 1 ? ", " : "", j, sum, j);
  execute_sql(db,
              "CREATE TABLE shape AS SELECT %s FROM "
              "(SELECT rowid AS i, x1 AS a, x2 AS b, x3 AS c, x4 AS r FROM draws);"
              "CREATE TABLE t AS SELECT %s FROM shape",
              select_list, mixed);
}

static double compute_squared_correlation(sqlite3 *db, int column, int direction) {
  return query_number(
      db,
      "SELECT pow(avg(x * p) - avg(x) * avg(p), 2) / (avg(x * x) - avg(x) * avg(x)) "
      "/ (avg(p * p) - avg(p) * avg(p)) FROM (SELECT x%d AS x, p%d AS p "
      "FROM shape JOIN found ON id = shape.rowid)",
      column, direction);
}

/* Approximates the mean squared canonical correlation, since the columns within each set are nearly
 * uncorrelated. */
static double measure_recovery(sqlite3 *db, int signal_dimension, const char *spec) {
  execute_sql(db,
              "DROP TABLE IF EXISTS found;"
              "CREATE TABLE found AS SELECT id, p1, p2, p3, p4 FROM pp_project('t', %s)",
              spec);
  double sum = 0;
  for (int i = 0; i < signal_dimension * signal_dimension; i++)
    sum += compute_squared_correlation(db, 1 + i / signal_dimension, 1 + i % signal_dimension);
  return sum / signal_dimension;
}

static const char *format_eigenvalue_query(const char *source, const char *spec) {
  return format_text("SELECT k, eigenvalue, bandwidth FROM pp_eigen(%s, %s)", source, spec);
}

SQL_TEST(refinement_recovers_spiral_missed_by_unrefined_fit) {
  for (int column_count = 13; column_count <= 16;
       column_count++) { /* every remainder of the kernel's padding */
    generate_mixed_table(db, SPIRAL, 2, 800, column_count);
    assert_compare(measure_recovery(db, 2, REFINE_SPEC), >, 0.95);
  }
  assert_compare(measure_recovery(db, 2, "'jf2'"), <, 0.7);
}

SQL_TEST(refinement_recovers_other_signals) {
  const char *const signals[] = {
      RING,
      "a + 0.1 * b AS x1, a * sign(c) + 0.1 * normal() AS x2",
      "a AS x1, sin(3 * a) + 0.15 * b AS x2",
      "r * r AS x1, -ln(uniform()) AS x2",
      "uniform() AS x1, uniform() AS x2",
      "a / b AS x1, c / normal() AS x2",
      "sign(a) AS x1, sign(b) AS x2",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
    generate_mixed_table(db, signals[i], 2, 800, 12);
    assert_compare(measure_recovery(db, 2, REFINE_SPEC), >, 0.95);
  }
}

SQL_TEST(refinement_supports_one_direction) {
  generate_mixed_table(db, "a + 6 * (i % 50 = 0) AS x1", 1, 800, 10);
  assert_compare(measure_recovery(db, 1, "'{\"refine\": 1}'"), >, 0.9);
}

SQL_TEST(refinement_recovers_helix_in_three_directions) {
  generate_mixed_table(db, "a AS x1, cos(3 * a) + 0.1 * b AS x2, sin(3 * a) + 0.1 * c AS x3", 3,
                       800, 12);
  assert_compare(measure_recovery(db, 3, "'{\"refine\": 3}'"), >, 0.95);
}

SQL_TEST(refinement_recovers_two_independent_signals) {
  const char *spiral = "r * cos(4 * r) + 0.05 * c AS x3, r * sin(4 * r) + 0.05 * normal() AS x4";
  generate_mixed_table(db, format_text("%s, %s", RING, spiral), 4, 800, 12);
  assert_compare(measure_recovery(db, 4, "'{\"refine\": 4}'"), >, 0.95);
}

SQL_TEST(refining_all_directions_equals_unrefined_fit) {
  const char *const specs[] = {"'{\"refine\": 4}'", "'{\"refine\": 1000}'"};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_queries_equal(db, 1e-9, "SELECT * FROM pp_vectors('iris')",
                         format_text("SELECT * FROM pp_vectors('iris', %s)", specs[i]));
}

/* The thesis's bandwidth for two columns is n^(-1/6). */
SQL_TEST(refined_eigenvalues_match_signal_and_are_one_quarter_for_noise) {
  generate_mixed_table(db, RING, 2, 800, 8);
  assert_numbers(db, NUMBERS(pow(800, -1.0 / 6)), 1e-12,
                 "SELECT DISTINCT bandwidth FROM pp_eigen('t', " REFINE_SPEC ")");
  assert_numbers(db, NUMBERS(1, 1), 0.05,
                 "SELECT a.eigenvalue / b.eigenvalue FROM pp_eigen('t', " REFINE_SPEC ") a JOIN "
                 "pp_eigen('shape', '{\"columns\": [\"x1\", \"x2\"]}') b USING (k)");
  assert_rows(db, "1|1",
              "SELECT min(eigenvalue) >= 0.25, max(eigenvalue) < 0.255 "
              "FROM pp_eigen('t', " REFINE_SPEC ") WHERE k > 2");
}

SQL_TEST(bandwidth_and_estimator_apply_to_final_pass) {
  generate_mixed_table(db, RING, 2, 400, 6);
  const char *options = "\"h\": 0.2, \"estimator\": \"u\"";
  assert_numbers(db, NUMBERS(0.2, 1, 0.2, 1), 0.1,
                 "SELECT a.bandwidth, a.eigenvalue / b.eigenvalue "
                 "FROM pp_eigen('t', '{\"refine\": 2, %s}') a JOIN "
                 "pp_eigen('shape', '{\"columns\": [\"x1\", \"x2\"], %s}') b USING (k)",
                 options, options);
  assert_queries_equal(
      db, 0, "SELECT bandwidth FROM pp_bandwidth('t') WHERE is_best",
      "SELECT DISTINCT bandwidth FROM pp_eigen('t', '{\"refine\": 2, \"h\": \"auto\"}')");
}

SQL_TEST(refinement_is_approximately_affine_invariant) {
  generate_mixed_table(db, "a AS x1", 1, 200, 6);
  assert_queries_equal(db, 1e-3, format_eigenvalue_query("'t'", REFINE_SPEC),
                       format_eigenvalue_query("'shape'", REFINE_SPEC));
}

SQL_TEST(refinement_weights_duplicate_rows_by_frequency) {
  generate_mixed_table(db, SPIRAL, 2, 500, 8);
  execute_sql(db, "CREATE VIEW thrice AS SELECT t.* FROM t, (VALUES (1), (2), (3))");
  const char *spec = "'{\"refine\": 2, \"h\": 0.3}'";
  assert_queries_equal(db, 1e-2, format_eigenvalue_query("'t'", spec),
                       format_eigenvalue_query("'thrice'", spec));

  execute_sql(db, "INSERT INTO t SELECT t.* FROM t, (VALUES (1), (2), (3)) WHERE t.rowid %% 5 = 0");
  assert_compare(measure_recovery(db, 2, REFINE_SPEC), >, 0.95);
}

SQL_TEST(refinement_recovers_signal_from_sampled_table) {
  generate_mixed_table(db, SPIRAL, 2, 9000, 5);
  assert_compare(measure_recovery(db, 2, REFINE_SPEC), >, 0.99);
}

SQL_TEST(refinement_finds_single_outlier_in_large_table) {
  generate_mixed_table(db, "a + 30 * (i = 1) AS x1", 1, 20000, 3);
  assert_compare(measure_recovery(db, 1, "'{\"refine\": 1}'"), >, 0.95);
}

SQL_TEST(refinement_is_robust_to_extreme_outliers) {
  generate_mixed_table(db, SPIRAL, 2, 800, 10);
  execute_sql(
      db,
      "INSERT INTO t SELECT x1, x2 + 1e5 * (rowid = 1), x3 + 300 * (rowid %% 2), x4, x5, x6, "
      "x7 + 90 * (rowid > 4), x8, x9 + 200 * (rowid = 2), x10 + 99 * (rowid = 4) FROM t LIMIT 8");
  assert_compare(measure_recovery(db, 2, REFINE_SPEC), >, 0.95);
}

SQL_TEST(refinement_is_finite_on_small_and_degenerate_tables) {
  const char *const values[] = {"normal()", "(i = j) + (i = j + 1)", "round(normal())",
                                "exp(5 * normal())", "(i >> (j - 1)) & 1"};
  for (int trial = 0; trial < 60; trial++) {
    int column_count = 1 + trial % 7, row_count = column_count + 2 + trial * trial / 40;
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", row_count, column_count, values[trial % ARRAY_LENGTH(values)]);
    assert_rows(db, "1|1",
                "SELECT min(eigenvalue > 0.25 - 1e-9 AND score_sd > 0), "
                "count(eigenvalue * score_sd) = (SELECT count(*) FROM pp_eigen('t')) "
                "FROM pp_eigen('t', '{\"refine\": %d}')",
                1 + trial % 4);
  }
}

SQL_TEST(refinement_is_independent_of_thread_count) {
  generate_mixed_table(db, "a AS x1", 1, 1500, 12);
  assert_queries_equal(db, 0, "SELECT * FROM pp_vectors('t', '{\"refine\": 3, \"threads\": 1}')",
                       "SELECT * FROM pp_vectors('t', '{\"refine\": 3, \"threads\": 3}')");
  static const char test_query[] =
      "SELECT p_value, critical_lambda FROM pp_test('iris', "
      "'{\"refine\": 2, \"replicates\": 59, \"threads\": %d}') WHERE k = 3";
  assert_queries_equal(db, 0, format_text(test_query, 1), format_text(test_query, 3));
}

SQL_TEST(states_merges_and_models_preserve_refined_fit) {
  generate_mixed_table(db, SPIRAL, 2, 300, 4);
  const char *const sources[] = {
      "(SELECT pp_state(" REFINE_SPEC ", x1, x2, x3, x4) FROM t)",
      "pp_fit('t', " REFINE_SPEC ")",
      "pp_fit(pp_fit('t'), " REFINE_SPEC ")",
      "pp_model('t', " REFINE_SPEC ")",
      "(SELECT pp_merge(state) FROM (SELECT pp_state(" REFINE_SPEC ", x1, x2, x3, x4) AS state "
      "FROM t GROUP BY rowid > 100))",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
    assert_queries_equal(db, 0, format_eigenvalue_query("'t'", REFINE_SPEC),
                         format_eigenvalue_query(sources[i], "'{}'"));
    assert_queries_equal(db, 1e-12, "SELECT p1, p2, p3 FROM pp_project('t', " REFINE_SPEC ")",
                         format_text("SELECT p1, p2, p3 FROM pp_project('t', %s)", sources[i]));
  }
  assert_queries_equal(db, 1e-12, "SELECT p2 FROM pp_project('t', " REFINE_SPEC ")",
                       "WITH m(model) AS MATERIALIZED (SELECT pp_model('t', " REFINE_SPEC ")) "
                       "SELECT pp_score(model, 2, x1, x2, x3, x4) FROM m, t");
  assert_queries_equal(db, 0, format_eigenvalue_query("'t'", "'{}'"),
                       format_eigenvalue_query(sources[1], "'{\"refine\": 0}'"));
}

SQL_TEST(plots_indicate_refined_fit) {
  const char *const kinds[] = {"scatter", "histogram", "pairs", "scree", "loadings"};
  for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
    assert_contains(
        query_text(
            db, "SELECT pp_plot('iris', '{\"refine\": 2, \"replicates\": 59, \"kind\": \"%s\"}')",
            kinds[i]),
        "refined jf2");
}

SQL_TEST(refined_test_separates_signal_from_noise) {
  generate_mixed_table(db, SPIRAL, 2, 300, 7);
  assert_rows(db, "1|1\n2|1\n3|0",
              "SELECT k, p_value <= 0.05 FROM pp_test('t', '{\"refine\": 2, \"replicates\": 59}') "
              "WHERE k IN (1, 2, 3)");
}

/* The search inflates the first eigenvalue of noise, so it must inflate the critical value equally.
 */
SQL_TEST(refined_test_accounts_for_selection_bias) {
  double sum = 0;
  for (int table = 0; table < 12; table++) {
    generate_mixed_table(db, "a AS x1", 1, 60, 4);
    sum +=
        query_number(db, "SELECT p_lambda FROM pp_test('t', '{\"refine\": 1, \"replicates\": 59}') "
                         "WHERE k = 1");
  }
  assert_compare(fabs(sum - 6), <,
                 3); /* the sum of 12 uniform variates has mean 6 and standard deviation 1 */
}

/* In each triple, 9x - 6y + z is a multiple of 2^31. */
SQL_TEST(small_auto_bandwidth_recovers_randu_plane_normal) {
  for (int seed = 3; seed <= 11; seed += 4) {
    execute_sql(
        db,
        "DROP TABLE IF EXISTS t; CREATE TABLE t AS WITH RECURSIVE draws(i, x) AS (SELECT 0, %d "
        "UNION ALL SELECT i + 1, x * 65539 %% 2147483648 FROM draws WHERE i < 1200) "
        "SELECT x, y, z FROM (SELECT i, x, lead(x) OVER w AS y, lead(x, 2) OVER w AS z "
        "FROM draws WINDOW w AS (ORDER BY i)) WHERE i %% 3 = 1",
        seed);
    assert_numbers(db, NUMBERS(9, -6, 1), 0.03,
                   "SELECT 9 * coefficient / max(coefficient) OVER () "
                   "FROM pp_vectors('t', '{\"h\": \"auto\", \"estimator\": \"u\"}') WHERE k = 1");
  }
}

SQL_TEST(refinement_rejects_unsupported_indices) {
  assert_error(db, "refine...jf2",
               "SELECT * FROM pp_eigen('iris', '{\"index\": \"qf\", \"refine\": 2}')");
}
