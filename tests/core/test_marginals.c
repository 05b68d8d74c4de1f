#include "core/base/random.h"
#include "core/inference/marginals.h"
#include "tests/support/check.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_SCORE_COUNT = 200000;
static double scores[MAX_SCORE_COUNT];

typedef enum distribution {
  NORMAL,
  SKEWED,
  CAUCHY,
  OUTLIERS,
  THREE_VALUES,
  NEARLY_CONSTANT,
  DISTRIBUTION_COUNT
} distribution;

static void generate_scores(distribution kind, size_t count) {
  pp_random random = pp_make_random_stream(1, PP_ROW_SAMPLE_STREAM, count);
  pp_draw_normals(&random, scores, count);
  for (size_t i = 0; i < count; i++) {
    double uniform = pp_draw_uniform(&random), normal = scores[i];
    const double choices[DISTRIBUTION_COUNT] = {
        [NORMAL] = normal,
        [SKEWED] = -log(uniform),
        [CAUCHY] = tan(M_PI * uniform),
        [OUTLIERS] = normal + (i % 25 == 0 ? 1e9 : 0) - (i == 1 ? 1e12 : 0),
        [THREE_VALUES] = (double)(i % 4 % 3),
        [NEARLY_CONSTANT] = i == 1,
    };
    scores[i] = choices[kind];
  }
}

static pp_marginal_statistics compute_indices(size_t count) {
  pp_task task = {};
  pp_marginal_statistics indices;
  assert_int_equal(pp_compute_marginal_indices(&task, scores, count, &indices), PP_OK);
  return indices;
}

static double compute_moment(const double *values, size_t count, double center, int power) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += pow(values[i] - center, power);
  return sum / (double)count;
}

static double compute_standard_deviation(const double *values, size_t count) {
  return sqrt(compute_moment(values, count, compute_moment(values, count, 0, 1), 2));
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The integral of a squared Gaussian kernel density estimate is a sum over pairs. Sorts `scores` in
 * place. */
static double compute_reference_friedman_tukey(size_t count, double h) {
  qsort(scores, count, sizeof *scores, compare_doubles);
  double scale = compute_standard_deviation(scores + count / 20, count - count / 20 * 2), sum = 0;
  double bandwidth = h * (scale > 0 ? scale : compute_standard_deviation(scores, count));
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < i; j++) {
      double distance = (scores[i] - scores[j]) / bandwidth;
      sum += distance < 12 ? 2 * exp(-distance * distance / 4) : 0;
    }
  }
  return (sum / (double)count + 1) / ((double)count * h * sqrt(4 * M_PI));
}

static double compute_reference_legendre(size_t count) {
  /* Coefficients of x^j, x^(j - 2) and so on, in P_j for j = 1..6. */
  static const double polynomials[6][4] = {{1},
                                           {1.5, -0.5},
                                           {2.5, -1.5},
                                           {4.375, -3.75, 0.375},
                                           {7.875, -8.75, 1.875},
                                           {14.4375, -19.6875, 6.5625, -0.3125}};
  double index = 0;
  for (int j = 1; j <= 6; j++) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
      for (int k = 0; 2 * k <= j; k++)
        sum += polynomials[j - 1][k] * pow(erf(scores[i] / M_SQRT2), j - 2 * k);
    index += (2 * j + 1) * pow(sum / (double)count, 2) / 2;
  }
  return index;
}

/* Evaluates the definitions without binning. Standardizes and sorts `scores` in place. */
static pp_marginal_statistics compute_reference_indices(size_t count) {
  double n = (double)count, h = pow(4 / (3 * n), 0.2), step = h / 8;
  pp_marginal_statistics reference = {.friedman_tukey = compute_reference_friedman_tukey(count, h),
                                      .fisher = -1,
                                      .entropy = log(2 * M_PI * M_E * (1 + h * h)) / 2};
  double mean = compute_moment(scores, count, 0, 1), sd = compute_standard_deviation(scores, count);
  for (size_t i = 0; i < count; i++)
    scores[i] = (scores[i] - mean) / sd;
  reference.skewness = compute_moment(scores, count, 0, 3);
  reference.kurtosis = compute_moment(scores, count, 0, 4) - 3;
  reference.legendre = compute_reference_legendre(count);
  for (int node = -64; node * step < scores[count - 1] - scores[0] + 8 * h; node++) {
    double density = 0, slope = 0;
    for (size_t i = 0; i < count; i++) {
      double u = (scores[0] + node * step - scores[i]) / h;
      double kernel = fabs(u) < 8 ? exp(-u * u / 2) / (n * h * sqrt(2 * M_PI)) : 0;
      density += kernel;
      slope -= kernel * u / h;
    }
    if (density > 0) {
      reference.fisher += step * (1 + h * h) * slope * slope / density;
      reference.entropy += step * density * log(density);
    }
  }
  return reference;
}

static void assert_indices_close(pp_marginal_statistics actual, pp_marginal_statistics expected,
                                 double relative_tolerance) {
  assert_near(actual.skewness, expected.skewness, 1e-9 * (1 + fabs(expected.skewness)));
  assert_close(actual.kurtosis, expected.kurtosis, 1e-9);
  assert_close(actual.fisher, expected.fisher, relative_tolerance);
  assert_close(actual.entropy, expected.entropy, relative_tolerance);
  assert_close(actual.legendre, expected.legendre, relative_tolerance);
  assert_close(actual.friedman_tukey, expected.friedman_tukey, relative_tolerance);
}

TEST(marginal_indices_match_reference_formulas) {
  static const size_t counts[] = {3, 50, 4100};
  for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
    for (distribution kind = NORMAL; kind < DISTRIBUTION_COUNT; kind++) {
      generate_scores(kind, counts[i]);
      pp_marginal_statistics indices = compute_indices(counts[i]);
      assert_indices_close(indices, compute_reference_indices(counts[i]), 5e-3);
    }
  }
}

TEST(marginal_indices_are_affine_invariant) {
  static const double affine_maps[][2] = {{-1, 0}, {1e300, 0}, {1e-310, 0}, {-3, 1e15}, {1, -7}};
  constexpr size_t ROW_COUNT = 500;
  for (size_t m = 0; m < ARRAY_LENGTH(affine_maps); m++) {
    generate_scores(CAUCHY, ROW_COUNT);
    for (size_t i = 0; i < ROW_COUNT; i++)
      scores[i] = round(4 * scores[i]); /* integers stay exact after the offset */
    pp_marginal_statistics expected = compute_indices(ROW_COUNT);
    expected.skewness *= copysign(1, affine_maps[m][0]);
    for (size_t i = 0; i < ROW_COUNT; i++)
      scores[i] = affine_maps[m][0] * scores[i] + affine_maps[m][1];
    assert_indices_close(compute_indices(ROW_COUNT), expected, 1e-9);
  }
}

/* The tolerance is four standard errors for the cumulants, and a few times the bias for the other
 * indices. */
TEST(normal_scores_give_theoretical_indices) {
  generate_scores(NORMAL, MAX_SCORE_COUNT);
  pp_marginal_statistics indices = compute_indices(MAX_SCORE_COUNT);
  assert_near(indices.skewness, 0, 4 * sqrt(6.0 / MAX_SCORE_COUNT));
  assert_near(indices.kurtosis, 0, 4 * sqrt(24.0 / MAX_SCORE_COUNT));
  assert_near(indices.fisher, 0, 0.02);
  assert_near(indices.entropy, 0, 3e-4);
  assert_near(indices.legendre, 0, 1e-4);
  double trim_quantile = 1.6448536,
         trimmed_sd =
             sqrt(1 - trim_quantile * sqrt(M_2_PI) * exp(-trim_quantile * trim_quantile / 2) / 0.9);
  assert_close(indices.friedman_tukey, trimmed_sd / sqrt(4 * M_PI), 0.01);
}

/* Each of two non-overlapping kernels is a normal density of variance h^2. */
TEST(binary_scores_match_disjoint_kernel_formulas) {
  for (size_t i = 0; i < MAX_SCORE_COUNT; i++)
    scores[i] = (double)(i % 2);
  double h = pow(4.0 / (3 * MAX_SCORE_COUNT), 0.2);
  pp_marginal_statistics indices = compute_indices(MAX_SCORE_COUNT);
  assert_close(indices.kurtosis, -2, 1e-9);
  assert_close(indices.fisher, 1 / (h * h), 1e-4);
  assert_close(indices.entropy, log1p(1 / (h * h)) / 2 - M_LN2, 1e-4);
  assert_close(indices.friedman_tukey, 1 / (2 * h * sqrt(4 * M_PI)), 1e-4);
}

TEST(extreme_outlier_does_not_overflow_indices) {
  generate_scores(NORMAL, 100);
  scores[0] = 1e15;
  pp_marginal_statistics expected = compute_indices(100);
  for (size_t i = 0; i < 100; i++)
    scores[i] = i ? scores[i] * 1e-200 : 1.7e308;
  assert_indices_close(compute_indices(100), expected, 1e-9);
}

static void assert_rejected(const double *values, size_t count, pp_status status,
                            pp_error_code expected_code) {
  pp_task task = {};
  pp_marginal_statistics indices;
  assert_int_equal(pp_compute_marginal_indices(&task, values, count, &indices), status);
  assert_int_equal(task.error_code, expected_code);
}

TEST(invalid_scores_are_rejected) {
  assert_rejected((double[]){1, 2}, 2, PP_DEGENERATE_DATA, PP_ERROR_TOO_FEW_SCORES);
  assert_rejected((double[]){0.1, 0.1, 0.1}, 3, PP_DEGENERATE_DATA, PP_ERROR_CONSTANT_SCORES);
  assert_rejected((double[]){1, NAN, 2}, 3, PP_INVALID, PP_ERROR_NONFINITE_SCORE);
  assert_rejected((double[]){NAN, 1, 2}, 3, PP_INVALID, PP_ERROR_NONFINITE_SCORE);
  assert_rejected((double[]){1, 2, -INFINITY}, 3, PP_INVALID, PP_ERROR_NONFINITE_SCORE);
}

TEST(canceled_task_interrupts_marginal_indices) {
  generate_scores(NORMAL, MAX_SCORE_COUNT);
  pp_task root = {.is_interrupted = true}, worker = {.root = &root, .is_worker_thread = true};
  pp_marginal_statistics indices;
  assert_int_equal(pp_compute_marginal_indices(&worker, scores, MAX_SCORE_COUNT, &indices),
                   PP_INTERRUPTED);
}
