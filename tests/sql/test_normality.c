/* Compares pp_normality with a direct NumPy implementation of chapter 6 of Hui (2008), and tests it
 * on known distributions. */
#include "tests/support/sql.h"

static void assert_normality_statistics(sqlite3 *db, const char *table, number_list expected) {
  sqlite3_stmt *row = prepare_statement(
      db, "SELECT *, trace, critical_trace, p_trace FROM pp_normality('%s')", table);
  assert_int_equal(sqlite3_step(row), SQLITE_ROW);
  for (size_t i = 0; i < expected.count; i++)
    assert_close(sqlite3_column_double(row, (int)i), expected.values[i], 1e-6);
  sqlite3_finalize(row);
}

SQL_TEST(normality_of_sample_tables_matches_numpy) {
  assert_normality_statistics(db, "iris",
                              NUMBERS(147, 124.250736, 330.335989, .30382285, 2.38250832e-33,
                                      2.53416544, 1.77241417, 1.03360012e-33));
  assert_normality_statistics(
      db, "states",
      NUMBERS(50, 63.2568038, 3247.65732, .108938366, 4.44218234e-12, 5.17821424, 9.11717296, 1));
  assert_normality_statistics(
      db, "cars",
      NUMBERS(391, 1370.49578, 3273.64289, .224463726, 0, 3.78102278, 3.45637302, 2.60005924e-16));
}

SQL_TEST(asymptotic_critical_value_matches_hui_table_7_4) {
  generate_table(db, "t", 500, 7, "normal()");
  assert_numbers(db, NUMBERS(4.9274), .05, "SELECT critical_trace FROM pp_normality('t')");
}

SQL_TEST(degrees_of_freedom_match_hui_table_6_3) {
  generate_table(db, "t", 500, 1, "normal()");
  assert_numbers(db, NUMBERS(4, 3.5, 3, 2.6, 2), .12,
                 "SELECT dof FROM json_each('[0.46, 0.533, 0.63, 0.755, 1]'), "
                 "pp_normality('t', json_object('h', value))");
}

SQL_TEST(normality_is_invariant_to_duplicates_and_linear_maps) {
  generate_table(db, "t", 80, 2, "normal()");
  execute_sql(db, "CREATE VIEW other AS SELECT x1 + x2 AS a, 5 - x2 AS b, x1 AS c FROM "
                  "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE rowid < 9)");
  assert_queries_equal(db, 1e-9, "SELECT * FROM pp_normality('t')",
                       "SELECT * FROM pp_normality('other')");
}

SQL_TEST(wide_short_and_sparse_tables_use_simulated_p_values) {
  static const char query[] = "SELECT p_value FROM pp_normality('%s', '{\"replicates\": 99%s}')";
  generate_table(db, "wide", 100, 20, "exp(normal())");
  assert_rows(db, "0.01", query, "wide", "");
  generate_table(db, "short", 40, 1, "normal() + 20 * (i % 2)");
  assert_rows(db, "0.01", query, "short", "");
  assert_rows(db, "0.01", query, "iris", ", \"h\": 0.15");
  generate_table(db, "noise", 100, 40, "normal()");
  assert_compare(query_number(db, query, "noise", ""), >, .01);
  assert_error(db, "at least 19", "SELECT * FROM pp_normality('wide', '{\"replicates\": 5}')");
}

SQL_TEST(large_table_is_randomly_partitioned_into_blocks) {
  generate_table(db, "t", 15000, 2, "normal()");
  execute_sql(db, "CREATE TABLE sorted AS SELECT * FROM t ORDER BY x1;"
                  "CREATE VIEW part AS SELECT * FROM t LIMIT 5000;"
                  "CREATE VIEW skewed AS SELECT x1, x2 + 0.1 * x2 * x2 AS x2 FROM t");
  assert_rows(db, "15000|1", "SELECT n, p_value > 1e-3 FROM pp_normality('sorted')");
  assert_rows(db, "1", "SELECT p_value < 1e-6 FROM pp_normality('skewed')");
  assert_queries_equal(db, 1e-9, "SELECT dof FROM pp_normality('t')",
                       "SELECT 3 * dof FROM pp_normality('part')");
}

SQL_TEST(normality_rejects_extreme_bandwidths) {
  generate_table(db, "t", 50, 20, "normal()");
  assert_error(db, "narrow...larger h", "SELECT * FROM pp_normality('t', '{\"h\": 0.001}')");
  assert_error(db, "wide...smaller h", "SELECT * FROM pp_normality('iris', '{\"h\": 1000}')");
}

SQL_TEST(normality_rejects_too_few_distinct_rows) {
  generate_table(db, "t", 6, 2, "j = i % 3");
  assert_error(db, "too few distinct rows: 3", "SELECT * FROM pp_normality('t')");
  assert_rows(db, "0",
              "SELECT count(*) FROM "
              "pp_normality((SELECT pp_state('jf2', x1, x2) FROM t))");
  assert_error(db, "needs rows", "SELECT * FROM pp_normality(pp_model('iris'))");
}

/* The expected standard error is from a direct NumPy implementation of (6.13), on the 147 distinct
 * rows. */
SQL_TEST(iris_distance_and_standard_error_match_numpy) {
  assert_numbers(db, NUMBERS(.845, .148), 5e-4,
                 "SELECT distance, distance_se FROM pp_normality('iris')");
}

/* The standard deviation of the distance over 30 tables has a relative error of 13%. */
SQL_TEST(distance_standard_error_matches_empirical_deviation) {
  generate_table(db, "t", 30 * 300, 2, "-ln(uniform())");
  assert_numbers(db, NUMBERS(1), .4,
                 "SELECT avg(distance_se) / sqrt(avg(distance * distance) - pow(avg(distance), 2)) "
                 "FROM (SELECT pp_state('jf2', x1, x2) AS state FROM t GROUP BY rowid %% 30), "
                 "pp_normality(state)");
}

/* Henze and Zirkler's bandwidth equals the default for these columns. */
SQL_TEST(setosa_statistic_matches_henze_zirkler) {
  execute_sql(db, "CREATE VIEW setosa AS SELECT * FROM iris_fisher LIMIT 50");
  assert_numbers(db, NUMBERS(.9488453, .0499536), 5e-8,
                 "SELECT bowman_foster, p_bowman_foster FROM pp_normality('setosa')");
}

SQL_TEST(a_long_wide_table_is_simulated_in_blocks) {
  static const char query[] = "SELECT p_value <= .002, p_bowman_foster <= .002 FROM "
                              "pp_normality('%s')";
  generate_table(db, "noise", 1100, 34, "normal()");
  assert_rows(db, "0|0", query, "noise");
  generate_table(db, "skewed", 1100, 34, "exp(normal())");
  assert_rows(db, "1|1", query, "skewed");
}

/* Only the simulation rejects a replicate count of 5. */
SQL_TEST(unselected_p_value_is_not_simulated) {
  static const char query[] = "SELECT %s > 0 FROM pp_normality('t', '{\"replicates\": 5}')";
  generate_table(db, "t", 100, 20, "exp(normal())");
  assert_rows(db, "1", query, "distance_se + bowman_foster");
  assert_error(db, "at least 19", query, "p_bowman_foster");
}
