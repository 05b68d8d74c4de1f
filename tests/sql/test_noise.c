/* Compares pp_test with the thesis (Hui 2008), and tests it on tables with known structure. */
#include "tests/support/sql.h"

static const char NOISE_FLAGS_QUERY[] = "SELECT group_concat(is_noise, '') FROM pp_test('t', '%s')";

/* Two clusters in the first column. Tests that expect noise use alpha = 0.01, so that they pass
 * with any seed. */
static const char TWO_CLUSTERS[] = "normal() + 8 * (j = 1) * (i % 2)";
#define LOW_ALPHA_OPTIONS "\"alpha\": 0.01, \"replicates\": 299"

/* The thesis also used 1,000 replicates, so each critical value has a Monte Carlo error of 1% to
 * 2%. */
SQL_TEST(critical_values_match_hui_table_7_11) {
  execute_sql(db, "CREATE TABLE tests AS SELECT *, p_lambda, critical_lambda, tail_sum, p_sum, "
                  "critical_sum FROM pp_test('cars')");
  assert_numbers(db, NUMBERS(.6180, .6046, .5658, .5280), .015,
                 "SELECT critical_lambda FROM tests WHERE k <= 4");
  assert_numbers(db, NUMBERS(3.3830, 2.7934, 2.1496, 1.5161), .05,
                 "SELECT critical_sum FROM tests WHERE k <= 4");
  assert_numbers(db, NUMBERS(3.7776, 2.4343, 1.8518, 1.3296, .8288, .3936), 1e-4,
                 "SELECT tail_sum FROM tests");
  assert_rows(db, "2|2",
              "SELECT min(k) FILTER (WHERE p_lambda > .05), "
              "min(k) FILTER (WHERE p_sum > .05) FROM tests");
  assert_rows(db, "0|999", "SELECT max(is_noise), min(replicates) FROM tests");
  assert_rows(db, "0.001|eigenvalue", "SELECT p_value, evidence FROM tests WHERE k = 1");
}

/* The thesis swaps the columns for 100 and 150 rows. */
SQL_TEST(critical_sums_match_hui_table_7_4) {
  static const struct {
    int n, d;
    double critical;
  } cases[] = {{50, 7, 6.4963}, {100, 4, 1.9006}, {150, 4, 1.7884}, {500, 7, 4.6306}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    const char *name = format_text("t%zu", i);
    generate_table(db, name, cases[i].n, cases[i].d, "normal()");
    assert_numbers(db, NUMBERS(cases[i].critical), 0.015 * cases[i].critical,
                   "SELECT critical_sum FROM pp_test('%s', '{\"replicates\": 999}') WHERE k = 1",
                   name);
  }
}

SQL_TEST(sequential_test_stops_at_first_noise_direction) {
  generate_table(db, "t", 120, 4, TWO_CLUSTERS);
  assert_rows(db, "1|0|1|1\n2|1|1|0\n3|1|0|0\n4|1|0|0",
              "SELECT k, is_noise, p_value IS NOT NULL, evidence IS NOT NULL "
              "FROM pp_test('t', '{\"alpha\": 0.01}')");
  assert_rows(db, "1", "SELECT replicates < 999 FROM pp_test('t') WHERE k = 2");
  assert_rows(db, "4|299|3",
              "SELECT count(p_value), min(replicates), sum(is_noise) "
              "FROM pp_test('t', '{" LOW_ALPHA_OPTIONS "}')");
}

SQL_TEST(p_values_are_consistent_with_critical_values) {
  assert_rows(db, "7|7",
              "SELECT sum((p_lambda <= .6) = (eigenvalue > critical_lambda)), "
              "sum((p_sum <= .6) = (tail_sum > critical_sum)) "
              "FROM pp_test('states', '{\"alpha\": 0.6, \"replicates\": 49}')");
}

SQL_TEST(skewness_is_detected_when_eigenvalue_test_misses_it) {
  generate_table(db, "t", 200, 8, "iif(j <= 2, -ln(uniform()), normal())");
  assert_rows(db, "0|1", "SELECT is_noise, p_lambda > .05 FROM pp_test('t') WHERE k = 1");
}

SQL_TEST(duplicate_rows_are_not_significant) {
  generate_table(db, "t", 100, 16, "normal()");
  execute_sql(db, "INSERT INTO t SELECT * FROM t LIMIT 5");
  assert_rows(db, "1", "SELECT is_noise FROM pp_test('t', '{" LOW_ALPHA_OPTIONS "}') WHERE k = 1");
}

/* Of 200 true null hypotheses at alpha = 0.25, 50 are rejected on average, with a standard
 * deviation of 6.1. */
SQL_TEST(false_positive_rate_equals_alpha) {
  generate_table(db, "t", 200 * 30, 2, "normal()");
  execute_sql(db, "CREATE TABLE fits AS SELECT pp_state(json_object('seed', rowid %% 200, 'alpha', "
                  "0.25, 'replicates', 19), x1, x2) AS state FROM t GROUP BY rowid %% 200");
  assert_numbers(db, NUMBERS(50), 19,
                 "SELECT sum(NOT is_noise) FROM fits, pp_test(state) WHERE k = 1");
}

SQL_TEST(noise_test_depends_on_seed_but_not_thread_count) {
  static const char query[] = "SELECT *, critical_lambda FROM pp_test('iris', '{\"%s\": %d}')";
  assert_queries_equal(db, 0, format_text(query, "threads", 1), format_text(query, "threads", 3));
  assert_string_not_equal(query_text(db, query, "seed", 0), query_text(db, query, "seed", 1));
}

SQL_TEST(single_direction_lookup_equals_full_scan) {
  execute_sql(db, "CREATE TABLE ranks(k); INSERT INTO ranks VALUES (0), (1), (3), (9)");
  static const char query[] = "SELECT t.k, p_value, p_sum FROM ranks CROSS JOIN "
                              "pp_test('iris', '{\"replicates\": 99}') t ON %st.k = ranks.k";
  assert_queries_equal(db, 0, format_text(query, ""), format_text(query, "+"));
}

SQL_TEST(all_fit_options_find_one_significant_direction) {
  static const char *const options[] = {
      "\"index\": \"jf\"",    "\"index\": \"fobi\"", "\"index\": \"af\"",
      "\"index\": \"qf\"",    "\"h\": 0.8",          "\"h\": \"auto\"",
      "\"estimator\": \"u\"", "\"refine\": 1",       "\"refine\": 1, \"h\": \"auto\""};
  generate_table(db, "t", 100, 2, TWO_CLUSTERS);
  for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
    assert_rows(db, "01", NOISE_FLAGS_QUERY,
                format_text("{%s, " LOW_ALPHA_OPTIONS "}", options[i]));
}

SQL_TEST(fobi_uses_lower_tail_for_eigenvalue_below_one) {
  generate_table(db, "t", 300, 2, TWO_CLUSTERS);
  assert_rows(db, "1|1",
              "SELECT eigenvalue < critical_lambda, critical_lambda < 1 "
              "FROM pp_test('t', 'fobi') WHERE k = 1");
}

SQL_TEST(af_detects_rank_of_component_means) {
  static const char *const means[][2] = {{"0", "111"},
                                         {"5 * (j = 1) * (i % 2)", "011"},
                                         {"5 * (j = i % 3)", "001"},
                                         {"5 * (j <= 2) * (i % 3)", "011"}};
  for (size_t i = 0; i < ARRAY_LENGTH(means); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", 120, 3, format_text("10 * (normal() + %s)", means[i][0]));
    assert_rows(db, means[i][1], NOISE_FLAGS_QUERY,
                "{\"index\": \"af\", \"noise\": 10, \"alpha\": 0.01, \"replicates\": 99}");
  }
}

SQL_TEST(noise_test_supports_tables_too_wide_for_workers) {
  generate_table(db, "t", 90, 65, "normal() * iif(i <= 9, 5, 1)");
  assert_rows(db, "0|29",
              "SELECT is_noise, replicates FROM "
              "pp_test('t', '{\"alpha\": 0.1, \"replicates\": 29}') WHERE k = 1");
}

/* The sample contains 5% of the rows, so it is unlikely to contain the outlier. */
SQL_TEST(single_outlier_in_large_table_is_significant) {
  generate_table(db, "t", 100000, 2, "iif(i = 777 AND j = 1, 30, normal())");
  assert_rows(db, "0|kurtosis|NULL",
              "SELECT is_noise, evidence, critical_lambda FROM pp_test('t', "
              "'{\"index\": \"fobi\", \"alpha\": 0.2, \"replicates\": 14}') WHERE k = 1");
}

SQL_TEST(large_table_uses_fewer_replicates) {
  generate_table(db, "medium", 980, 1, TWO_CLUSTERS);
  assert_rows(db, "0|476", "SELECT is_noise, replicates FROM pp_test('medium')");
  generate_table(db, "t", 2500, 1, TWO_CLUSTERS);
  assert_rows(db, "0|119", "SELECT is_noise, replicates FROM pp_test('t')");
}

SQL_TEST(replicate_without_neighbors_ranks_last) {
  generate_table(db, "t", 40, 4, "sin(i / 2 * j * j) + 1e-4 * normal()");
  assert_rows(db, "0",
              "SELECT is_noise FROM pp_test('t', '{\"estimator\": \"u\", \"h\": 0.01}') "
              "WHERE k = 1");
}

SQL_TEST(too_few_replicates_error_reports_minimum) {
  static const char query[] = "SELECT count(*) FROM pp_test('iris', '%s')";
  assert_error(db, "58 replicates are too few...at least 59", query, "{\"replicates\": 58}");
  assert_rows(db, "4", query, "{\"replicates\": 59}");
  assert_error(db, "999 replicates are too few...at least 2999", query, "{\"alpha\": 0.001}");
  assert_error(db, "at least 19", query, "{\"index\": \"af\", \"replicates\": 18}");
}

SQL_TEST(noise_test_rejects_unsupported_sources) {
  assert_error(db, "pca...jf2 or fobi", "SELECT * FROM pp_test('iris', 'pca')");
  assert_error(db, "pp_dimension",
               "SELECT * FROM pp_test('iris', '{\"index\": \"lda\", \"class\": \"species\"}')");
  assert_error(db, "needs rows", "SELECT * FROM pp_test(pp_model('iris'))");
}

SQL_TEST(noise_test_of_state_equals_table) {
  assert_queries_equal(db, 0, "SELECT * FROM pp_test('iris')",
                       "SELECT * FROM pp_test(pp_fit('iris'))");
}

SQL_TEST(noise_test_reports_fitted_row_count) {
  assert_rows(db, "392", "SELECT DISTINCT n FROM pp_test('cars')");
}

SQL_TEST(noise_test_supports_q0) {
  generate_table(db, "t", 100, 3, TWO_CLUSTERS);
  assert_rows(db, "011", NOISE_FLAGS_QUERY, "{\"index\": \"q0\", " LOW_ALPHA_OPTIONS "}");
  assert_rows(
      db, "1|1",
      "SELECT eigenvalue > critical_lambda, p_lambda < .01 FROM pp_test('t', 'q0') LIMIT 1");
}

SQL_TEST(decisive_results_stop_simulation_early) {
  generate_table(db, "t", 300, 24, "exp(normal())");
  assert_rows(db, "0|119\n0|119\n0|31", "SELECT is_noise, replicates FROM pp_test('t') LIMIT 3");
}
