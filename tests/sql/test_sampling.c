/* Pair sampling on grids. A grid's density is a product over axes, so each exact eigenvalue depends
 * only on the values along one axis. */
#include "tests/support/sql.h"

#include <stdlib.h>

constexpr size_t MAX_AXES = 8;
constexpr size_t MAX_VALUES = 400;

typedef struct grid {
  size_t dimension, sizes[MAX_AXES];
  size_t duplicate_count; /* extra copies of the first value along the first axis */
} grid;

/* Returns value `i` along `axis`. The spacing is non-uniform, increasingly so for higher axes. */
static double compute_grid_value(const grid *table, size_t axis, size_t i) {
  if (axis == 0)
    i -= i < table->duplicate_count ? i : table->duplicate_count;
  double u = (double)i / (double)table->sizes[axis];
  return u + 0.4 * (double)axis * (u > 0.5) + u * u;
}

static double store_grid(sqlite3 *db, const grid *table) {
  const char *axes = "";
  double row_count = 1;
  for (size_t k = 0; k < table->dimension; k++) {
    execute_sql(db, "CREATE TABLE axis%zu(x%zu)", k, k);
    for (size_t i = 0; i < table->sizes[k]; i++)
      execute_sql(db, "INSERT INTO axis%zu VALUES (%.17g)", k, compute_grid_value(table, k, i));
    axes = format_text("%s%s axis%zu", axes, k ? "," : "", k);
    row_count *= (double)table->sizes[k];
  }
  execute_sql(db, "CREATE TABLE t AS SELECT * FROM %s", axes);
  return row_count;
}

static double compute_axis_eigenvalue(const grid *table, size_t axis, double row_count, double h) {
  size_t n = table->sizes[axis];
  double y[MAX_VALUES], mean = 0, variance = 0;
  for (size_t i = 0; i < n; i++)
    mean += (y[i] = compute_grid_value(table, axis, i)) / (double)n;
  for (size_t i = 0; i < n; i++)
    variance += pow(y[i] - mean, 2) / (double)n * row_count / (row_count - 1);
  double mass = 0, distance_sum = 0, midpoint_sum = 0, sum_of_squares = 0;
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double squared_distance = pow(y[i] - y[j], 2) / variance,
             w = exp(-squared_distance / (4 * h * h));
      double midpoint = (y[i] + y[j]) / 2 / sqrt(variance);
      mass += w, distance_sum += w * squared_distance, midpoint_sum += w * midpoint,
          sum_of_squares += w * midpoint * midpoint;
    }
  return (1 / (2 * h * h) - distance_sum / mass / (4 * pow(h, 4))) *
         (h * h / 2 + sum_of_squares / mass - pow(midpoint_sum / mass, 2));
}

static int compare_descending(const void *a, const void *b) {
  return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* Returns the largest std_error. */
static double check_grid(sqlite3 *db, grid table, const char *spec) {
  double row_count = store_grid(db, &table), expected[MAX_AXES];
  execute_sql(db, "CREATE TABLE fit AS SELECT * FROM pp_eigen('t', '%s')", spec);
  double h = query_number(db, "SELECT bandwidth FROM fit WHERE k = 1");
  for (size_t k = 0; k < table.dimension; k++)
    expected[k] = compute_axis_eigenvalue(&table, k, row_count, h);
  qsort(expected, table.dimension, sizeof *expected, compare_descending);
  for (size_t k = 0; k < table.dimension; k++) {
    double actual = query_number(db, "SELECT eigenvalue FROM fit WHERE k = %zu", k + 1);
    double std_error = query_number(db, "SELECT std_error FROM fit WHERE k = %zu", k + 1);
    assert_close(actual, expected[k], 0.01);
    assert_near(actual, expected[k], 4 * std_error + 1e-5 * expected[k]);
  }
  return query_number(db, "SELECT max(std_error) FROM fit");
}

SQL_TEST(low_dimensional_estimates_are_within_standard_errors) {
  assert_compare(check_grid(db, (grid){2, {331, 317}}, "jf2"), >, 0);
  assert_queries_equal(db, 0, "SELECT * FROM fit",
                       "SELECT * FROM pp_eigen('t', '{\"threads\": 3}')");
}

SQL_TEST(high_dimensional_estimates_are_within_standard_errors) {
  assert_compare(check_grid(db, (grid){7, {7, 6, 5, 5, 5, 5, 4}}, "jf2"), >, 0);
}

SQL_TEST(pair_sampling_preserves_weight_of_duplicates) {
  assert_compare(check_grid(db, (grid){3, {60, 47, 45}, 11}, "jf2"), >, 0);
}

SQL_TEST(few_distinct_rows_need_no_sampling) {
  assert_compare(check_grid(db, (grid){2, {390, 300}, 380}, "jf2"), ==, 0);
}

SQL_TEST(small_bandwidth_estimates_are_within_standard_errors) {
  assert_compare(check_grid(db, (grid){2, {331, 317}}, "{\"h\": 0.008}"), >, 0);
}

/* Sampling cannot distinguish few neighbors from none, so all pairs are summed. */
SQL_TEST(rounding_error_does_not_count_as_neighbor_weight) {
  store_grid(db, &(grid){3, {48, 47, 45}});
  assert_error(db, "no row has a neighbour",
               "SELECT * FROM pp_eigen('t', '{\"h\": 0.002, \"estimator\": \"u\"}')");
}

SQL_TEST(exact_and_small_fits_have_no_std_error) {
  generate_table(db, "t", 100001, 2, "round(5 * normal())");
  assert_rows(db, "2|0|0",
              "SELECT (SELECT count(std_error) FROM pp_eigen('t')),"
              "       (SELECT count(std_error) FROM pp_eigen('t', '{\"exact\": true}')),"
              "       (SELECT count(std_error) FROM pp_eigen('cars'))");
}

/* A 10% sample has errors of several percent. */
SQL_TEST(std_error_includes_row_sampling) {
  constexpr int SEED_COUNT = 12;
  generate_table(db, "t", 6000, 2, "iif(i % 4 = 0, 0, normal() + 4 * (j = 1) * (i > 3000))");
  static const char *const indices[] = {"jf2", "q0"};
  for (size_t i = 0; i < ARRAY_LENGTH(indices); i++) {
    double exact = query_number(db, "SELECT max(eigenvalue) FROM pp_eigen('t', '%s')", indices[i]);
    double sum_of_squares = 0;
    for (int seed = 0; seed < SEED_COUNT; seed++)
      sum_of_squares +=
          query_number(db,
                       "SELECT pow((eigenvalue - %.17g) / std_error, 2) FROM pp_eigen('t', "
                       "'{\"index\": \"%s\", \"sample\": 600, \"seed\": %d}') WHERE k = 1",
                       exact, indices[i], seed);
    assert_near(log2(sum_of_squares / SEED_COUNT) / 2, 0, 1.5);
  }
}

/* The same seed draws the same points, and "exact" skips only negligible tiles. */
SQL_TEST(jf_subsampling_of_distant_tiles_has_small_error) {
  generate_table(db, "t", 6000, 3, "normal() + 4 * (j = 1) * (i % 2)");
  assert_queries_equal(
      db, 2e-3, "SELECT ln(eigenvalue) FROM pp_eigen('t', 'jf')",
      "SELECT ln(eigenvalue) FROM pp_eigen('t', '{\"index\": \"jf\", \"exact\": true}')");
}

/* The thesis's bandwidth for two columns is n^(-1/6). */
SQL_TEST(sampled_jf_bandwidth_uses_sample_size) {
  generate_table(db, "t", 10000, 2, "uniform()");
  assert_numbers(
      db, NUMBERS(pow(500, -1.0 / 6)), 0.01,
      "SELECT max(bandwidth) FROM pp_eigen('t', '{\"index\": \"jf\", \"sample\": 500}')");
}
