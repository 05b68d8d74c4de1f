#include "core/inference/trace_kernel_internal.h"
#include "core/stats/distributions.h"
#include "tests/support/check.h"

typedef struct spectrum_case {
  size_t dimension;
  double bandwidth, sum, sum_of_squares;
} spectrum_case;

static double compute_degrees_of_freedom(pp_spectral_sums sums) {
  return exp(2 * sums.log_sum - sums.log_sum_of_squares);
}

/* Gauss-Laguerre and Gauss-Jacobi quadrature of the kernel and its square, with SciPy. */
TEST(spectrum_matches_quadrature) {
  static const spectrum_case cases[] = {
      {1, 0.05, 2005.58267, 106350.409},  {1, 0.35, 5.47302756, 5.72096561},
      {1, 0.63, 0.69365839, 0.158278826}, {1, 1, 0.103441255, 0.00519200411},
      {1, 2, 0.003648425, 1.0153879e-05}, {4, 0.5, 110.667469, 35.2545543},
      {7, 0.5, 2317.89154, 468.120632},   {20, 1, 7612.71392, 54.3592389},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    pp_spectral_sums sums =
        pp_compute_trace_kernel_spectrum(cases[i].dimension, cases[i].bandwidth);
    assert_close(exp(sums.log_sum), cases[i].sum, 1e-7);
    assert_close(exp(sums.log_sum_of_squares), cases[i].sum_of_squares, 1e-7);
  }
}

/* Logarithms, from differentiating the generating functions numerically in mpmath at 110 digits. */
TEST(spectrum_avoids_overflow_and_cancellation) {
  static const spectrum_case cases[] = {
      {1, 0.001, 19.3369729681268, 31.13193309327459},
      {1000, 0.001, 6927.092751457712, 6598.472084298915},
      {1000, 0.7, 562.5821354479051, 309.9605294612854},
      {1000, 30, -2.262311342059531, -23.8477390894947},
      {1000, 1000, -23.49269288255647, -65.92022398272904},
      {1, 1000, -42.4273632602356, -84.85472785380315},
      {3, 5, -8.411540745017435, -19.20277860826208},
      {2, 10, -13.43149533458755, -28.26578769227515},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    pp_spectral_sums sums =
        pp_compute_trace_kernel_spectrum(cases[i].dimension, cases[i].bandwidth);
    assert_near(sums.log_sum, cases[i].sum, 1e-10);
    assert_near(sums.log_sum_of_squares, cases[i].sum_of_squares, 1e-10);
  }
}

/* For large h only the third moments remain, with equal weights: Mardia's skewness test. */
TEST(large_bandwidth_degrees_of_freedom_equal_third_moment_count) {
  for (size_t d = 1; d <= 1000; d *= 10) {
    size_t moment_count = d * (d + 1) * (d + 2) / 6;
    assert_close(compute_degrees_of_freedom(pp_compute_trace_kernel_spectrum(d, 1e6)),
                 (double)moment_count, 1e-8);
  }
}

/* Reference values from the kernel's formula in mpmath at 110 digits. Each is passed as the log
 * scale, so the expected result is 1. */
TEST(diagonal_matches_mpmath) {
  static const struct {
    double square_length;
    size_t d;
    double h, logarithm;
  } cases[] = {
      {2, 1, 0.5, 0.4307145865824446},        {9, 4, 0.5, 5.124660965061066},
      {0, 3, 2, -6.436140574864457},          {0, 1, 1000, -57.62916734598828},
      {5, 3, 30, -19.26804715841863},         {900, 1000, 1000, -23.81469647493062},
      {1000, 1000, 0.001, 6927.092751457712}, {1e+06, 2, 0.3, 15.53032009710558},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_close(pp_compute_trace_kernel_diagonal(cases[i].square_length, cases[i].d, cases[i].h,
                                                  cases[i].logarithm),
                 1, 1e-10);
}

TEST(diagonal_mean_equals_eigenvalue_sum) {
  const double step = 0.05;
  for (int power = -10; power <= 10; power++) {
    double h = ldexp(1, power), log_sum = pp_compute_trace_kernel_spectrum(3, h).log_sum, mean = 0;
    for (int i = 1; i < 240; i++) {
      double square = i * step * i * step, density = sqrt(M_2_PI) * square * exp(-square / 2);
      mean += step * density * pp_compute_trace_kernel_diagonal(square, 3, h, log_sum);
    }
    assert_close(mean, 1, 1e-10);
  }
}

/* Hui simulated the values of Tables 6.2 and 7.4, so the tolerance is 1%. */
TEST(spectrum_matches_hui_table_6_2) {
  static const spectrum_case cases[] = {{1, 0.05, 2005.582, 214565.9 / 2},
                                        {1, 0.35, 5.4768, 11.4889 / 2},
                                        {1, 0.63, 0.6925, 0.3148 / 2}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    pp_spectral_sums sums =
        pp_compute_trace_kernel_spectrum(cases[i].dimension, cases[i].bandwidth);
    assert_near(sums.log_sum, log(cases[i].sum), 0.01);
    assert_near(sums.log_sum_of_squares, log(cases[i].sum_of_squares), 0.01);
  }
}

TEST(critical_values_match_hui_table_7_4) {
  static const double cases[][3] = {
      {50, 7, 9.1469}, {100, 4, 1.9072}, {150, 4, 1.7825}, {392, 6, 3.4430}, {500, 7, 4.9274}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    double n = cases[i][0], d = cases[i][1], h = pow(4 / ((d + 2) * n), 1 / (d + 4));
    pp_spectral_sums sums = pp_compute_trace_kernel_spectrum((size_t)d, h);
    double critical = pp_compute_chi_square_critical_value(0.05, compute_degrees_of_freedom(sums));
    assert_close(d / 4 + exp(sums.log_sum_of_squares - sums.log_sum) * critical / n, cases[i][2],
                 0.01);
  }
}

/* The tolerance is half a unit in the last printed digit. */
TEST(degrees_of_freedom_match_hui_table_6_3) {
  static const double cases[][3] = {
      {0.46, 4, 0.5}, {0.533, 3.5, 0.05}, {0.63, 3, 0.5}, {0.755, 2.6, 0.05}, {1, 2, 0.5}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_near(compute_degrees_of_freedom(pp_compute_trace_kernel_spectrum(1, cases[i][0])),
                cases[i][1], cases[i][2]);
}
