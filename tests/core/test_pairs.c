#include "core/base/random.h"
#include "core/kernel/pairs.h"
#include "core/platform/processor.h"
#include "tests/support/check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr double DOUBLE_TOLERANCE = 1e-12;
constexpr double SINGLE_TOLERANCE = 5e-6;

static pp_pairs generate_normal_pairs(pp_pool *pool, size_t n, size_t d, double h) {
  pp_matrix y = pp_create_matrix(pool, n, d);
  pp_random random = pp_make_random_stream(n, PP_ROW_SAMPLE_STREAM, d);
  pp_draw_normals(&random, y.data, n * d);
  double *bandwidths = PP_ALLOCATE(pool, double, d);
  for (size_t k = 0; k < d; k++)
    bandwidths[k] = h * (1 + 0.25 * (double)(k % 3));
  return (pp_pairs){y, bandwidths};
}

static double compute_reference_weight(const pp_pairs *pairs, size_t i, size_t j) {
  double exponent = pairs->log_weights ? pairs->log_weights[i] + pairs->log_weights[j] : 0;
  for (size_t k = 0; k < pairs->y.column_count; k++) {
    double distance =
        (pp_get_row(pairs->y, i)[k] - pp_get_row(pairs->y, j)[k]) / (2 * pairs->bandwidths[k]);
    exponent -= distance * distance;
  }
  return exponent < -700 ? 0 : exp(exponent);
}

static pp_pair_sums compute_reference_sums(pp_pool *pool, const pp_pairs *pairs) {
  size_t n = pairs->y.row_count, d = pairs->y.column_count;
  pp_pair_sums sums = pp_create_pair_sums(pool, d);
  for (size_t i = 0; i < n; i++) {
    const double *y = pp_get_row(pairs->y, i);
    double r = 0, *u = PP_ALLOCATE(pool, double, d);
    for (size_t j = 0; j < i; j++) {
      double w = compute_reference_weight(pairs, i, j);
      r += w;
      for (size_t k = 0; k < d; k++)
        u[k] += w * pp_get_row(pairs->y, j)[k];
    }
    for (size_t k = 0; k < d; k++)
      for (size_t l = 0; l < d; l++)
        pp_get_row(sums.cross_moments, k)[l] += y[k] * u[l] + u[k] * y[l];
    for (size_t j = i + 1; j < n; j++)
      r += compute_reference_weight(pairs, i, j);
    sums.total_weight += r;
    for (size_t k = 0; k < d; k++) {
      sums.first_moments[k] += r * y[k];
      for (size_t l = 0; l < d; l++)
        pp_get_row(sums.second_moments, k)[l] += r * y[k] * y[l];
    }
  }
  return sums;
}

static pp_pair_sums compute_kernel_sums(pp_pool *pool, const pp_pairs *pairs, int thread_count) {
  pp_pair_sums sums = pp_create_pair_sums(pool, pairs->y.column_count);
  assert_int_equal(pp_add_pairs(&(pp_task){.thread_count = thread_count}, pairs, &sums), PP_OK);
  return sums;
}

static void assert_sums_near(pp_pair_sums actual, pp_pair_sums expected,
                             double relative_tolerance) {
  size_t d = expected.second_moments.row_count;
  double tolerance = relative_tolerance * (expected.total_weight +
                                           pp_compute_trace(expected.second_moments) / (double)d);
  assert_close(actual.total_weight, expected.total_weight, relative_tolerance);
  for (size_t k = 0; k < d; k++)
    assert_near(actual.first_moments[k], expected.first_moments[k], tolerance);
  for (size_t i = 0; i < d * d; i++) {
    assert_near(actual.second_moments.data[i], expected.second_moments.data[i], tolerance);
    assert_near(actual.cross_moments.data[i], expected.cross_moments.data[i], tolerance);
  }
}

static void check_both_precisions(pp_pairs pairs, double tolerance_factor) {
  PP_SCOPED_POOL(pool);
  pp_pair_sums expected = compute_reference_sums(&pool, &pairs);
  assert_sums_near(compute_kernel_sums(&pool, &pairs, 1), expected,
                   tolerance_factor * DOUBLE_TOLERANCE);
  pairs.is_single_precision = true;
  assert_sums_near(compute_kernel_sums(&pool, &pairs, 1), expected, SINGLE_TOLERANCE);
}

TEST(pair_sums_match_reference_at_boundary_sizes) {
  static const size_t row_counts[] = {1, 2, 3, 7, 9, 31, 33, 127, 128, 129, 257, 385};
  PP_SCOPED_POOL(pool);
  for (size_t i = 0; i < ARRAY_LENGTH(row_counts); i++)
    check_both_precisions(generate_normal_pairs(&pool, row_counts[i], 1 + i % 5, 0.5), 1);
  for (size_t d = 1; d <= 26; d++)
    check_both_precisions(generate_normal_pairs(&pool, 45, d, 0.8), 1);
  check_both_precisions(generate_normal_pairs(&pool, 131, 101, 2), 1);
}

TEST(pair_traces_match_reference) {
  PP_SCOPED_POOL(pool);
  for (size_t trial = 0; trial < 12; trial++) {
    size_t n = (size_t[]){2, 131, 1100}[trial % 3], d = trial < 6 ? 2 : 19;
    double h = d == 2 && n > 2 ? 0.1 : 1.5; /* the smaller bandwidth skips tiles */
    pp_pairs pairs = generate_normal_pairs(&pool, n, d, h);
    pairs.bandwidths = pp_create_equal_bandwidths(&pool, d, h);
    pp_pair_sums expected = compute_reference_sums(&pool, &pairs);
    pp_pair_traces actual;
    assert_int_equal(pp_compute_pair_traces(&(pp_task){}, pairs.y, h, trial % 2, &actual), PP_OK);
    double tolerance = trial % 2 ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE,
           scale = pp_compute_trace(expected.second_moments);
    assert_close(actual.total_weight, expected.total_weight, tolerance);
    assert_close(actual.second_moment, scale, tolerance);
    assert_near(actual.cross_moment, pp_compute_trace(expected.cross_moments), tolerance * scale);
  }
}

TEST(skipping_distant_tiles_preserves_pair_sums) {
  PP_SCOPED_POOL(pool);
  check_both_precisions(generate_normal_pairs(&pool, 1100, 1, 0.02), 1);
  check_both_precisions(generate_normal_pairs(&pool, 1283, 2, 0.06), 1);
}

TEST(pair_sums_accept_extreme_row_weights) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 1030, 2, 0.2);
  double *log_weights = PP_ALLOCATE(&pool, double, pairs.y.row_count);
  for (size_t i = 0; i < pairs.y.row_count; i++)
    log_weights[i] =
        20 * pp_compute_dot_product(pp_get_row(pairs.y, i), pp_get_row(pairs.y, i), 2) - 100;
  pairs.log_weights = log_weights;
  check_both_precisions(pairs, 1);
}

/* The sums exclude the terms i = j, so they consist only of tiny weights. */
TEST(tiny_pair_weights_retain_precision) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 60, 30, 0.22);
  assert_compare(compute_reference_sums(&pool, &pairs).total_weight, <, 1e-25);
  check_both_precisions(pairs, 1);
}

TEST(close_pair_of_outliers_retains_weight) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 300, 3, 0.3);
  pp_get_row(pairs.y, 5)[0] = pp_get_row(pairs.y, 290)[0] = 300;
  check_both_precisions(pairs, 100);
}

TEST(too_small_bandwidth_is_rejected) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 20, 2, 1e-12);
  pp_pair_sums sums = pp_create_pair_sums(&pool, 2);
  pp_task task = {};
  assert_int_equal(pp_add_pairs(&task, &pairs, &sums), PP_INVALID);
  assert_int_equal(task.error_code, PP_ERROR_BANDWIDTH_TOO_SMALL);
}

TEST(pair_sums_are_independent_of_thread_count) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 2500, 3, 0.2);
  pairs.is_single_precision = true;
  assert_sums_near(compute_kernel_sums(&pool, &pairs, 5), compute_kernel_sums(&pool, &pairs, 1), 0);
}

/* Evenly spaced rows have closed-form sums, so ROW_COUNT can be large enough to need several jobs
 * per tile. */
TEST(large_lattice_matches_closed_form_sum) {
  constexpr int ROW_COUNT = 70001;
  PP_SCOPED_POOL(pool);
  pp_matrix y = pp_create_matrix(&pool, ROW_COUNT, 1);
  for (size_t i = 0; i < ROW_COUNT; i++)
    y.data[i * 7919 % ROW_COUNT] = (double)i / ROW_COUNT;
  double h = 5.0 / ROW_COUNT, expected = 0;
  for (int distance = 1; distance < 100; distance++)
    expected += 2.0 * (ROW_COUNT - distance) * exp(-distance * distance / 100.0);
  assert_close(compute_kernel_sums(&pool, &(pp_pairs){y, &h}, 1).total_weight, expected, 1e-11);
}

TEST(self_pairs_add_weighted_squares) {
  PP_SCOPED_POOL(pool);
  pp_matrix y = {2, 2, (double[]){1, 2, 3, -1}};
  pp_pair_sums sums = pp_create_pair_sums(&pool, 2);
  assert_int_equal(pp_add_self_pairs(&(pp_task){}, y, (double[]){2, 5}, &sums), PP_OK);
  assert_int_equal(pp_add_self_pairs(&(pp_task){}, y, nullptr, &sums), PP_OK);
  pp_matrix squares = {2, 2, (double[]){57, -12, -12, 18}};
  assert_sums_near(sums, (pp_pair_sums){9, (double[]){21, 0}, squares, squares}, 0);
}

TEST(canceled_task_interrupts_pair_sums) {
  PP_SCOPED_POOL(pool);
  pp_pairs pairs = generate_normal_pairs(&pool, 2000, 2, 0.1);
  pp_pair_sums sums = pp_create_pair_sums(&pool, 2);
  assert_int_equal(pp_add_pairs(&(pp_task){.is_interrupted = true}, &pairs, &sums), PP_INTERRUPTED);
}

static int run_kernel_tests(const char *kernel) {
  setenv("PPFISHER_KERNEL", kernel, 1);
  if (strcmp(pp_get_instruction_set_name(), kernel) != 0) {
    print_message("This machine has no %s kernel.\n", kernel);
    return strcmp(kernel, "portable") == 0;
  }
  print_message("The %s kernel:\n", kernel);
  return run_registered_tests();
}

/* The kernel is selected once per process, so each kernel is tested in a child process. */
TEST_MAIN() {
  static const char *const kernels[] = {"avx512", "avx2", "portable"};
  int has_failed = 0;
  for (size_t i = 0; i < ARRAY_LENGTH(kernels); i++) {
    pid_t child = fork();
    if (child == 0)
      return run_kernel_tests(kernels[i]);
    int status = 0;
    has_failed |= child < 0 || waitpid(child, &status, 0) != child || status != 0;
  }
  return has_failed;
}
