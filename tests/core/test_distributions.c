#include "core/stats/distributions.h"
#include "tests/support/check.h"

constexpr double RELATIVE_TOLERANCE = 1e-12;

/* Reference values from SciPy 1.10. */
TEST(normal_survival_matches_scipy) {
  assert_close(pp_compute_normal_survival(-1), 0.8413447460685429, RELATIVE_TOLERANCE);
  assert_close(pp_compute_normal_survival(1.96), 0.024997895148220435, RELATIVE_TOLERANCE);
  assert_close(pp_compute_normal_survival(10), 7.61985302416047e-24, RELATIVE_TOLERANCE);
  assert_close(pp_compute_normal_survival(37), 5.7255712225239266e-300, RELATIVE_TOLERANCE);
}

/* The chi-square and F reference values integrate the density with mpmath to at least 60 digits. */
TEST(chi_square_survival_matches_mpmath) {
  static const struct {
    double x, dof, tail;
  } cases[] = {
      {1e-05, 1e-09, 5.814430973613007e-9},
      {3, 1e-09, 5.000979123665795e-11},
      {0.5, 0.3, 0.156049167096862},
      {1370, 1, 6.942937364643268e-300},
      {5, 7.5, 0.7113277425675108},
      {40, 7.5, 2.027291693428666e-6},
      {3500, 3247.65732, 0.001100537018607819},
      {1.05e6, 1e6, 2.185638417489726e-265},
      {3.000001e12, 3e12, 0.3415456159073981},
      {1.00000000000005e+30, 1e+30, 1.078674675102172e-273},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_close(pp_compute_chi_square_survival(cases[i].x, cases[i].dof), cases[i].tail,
                 RELATIVE_TOLERANCE);
}

TEST(f_survival_matches_mpmath) {
  static const struct {
    double f, df1, df2, tail;
  } cases[] = {
      {199.145344, 8, 288, 1.365005449576788e-112},
      {3.46845365, 5, 385, 0.004445551194088422},
      {0.4, 2.5, 17.3, 0.7201984540520679},
      {0.1, 1e-09, 3, 1.175537872088353e-8},
      {2, 0.3, 0.2, 0.5451635962034605},
      {1e+300, 7, 1, 7.699829016645346e-151},
      {1.2, 1, 2e9, 0.2733216784242109},
      {450, 3, 2e9, 2.083299910633339e-292},
      {1.0000005, 3e12, 1e13, 0.2956040320211989},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_close(pp_compute_f_survival(cases[i].f, cases[i].df1, cases[i].df2), cases[i].tail,
                 RELATIVE_TOLERANCE);
}

TEST(survival_functions_match_closed_forms) {
  for (int power = -40; power <= 20; power++) {
    double x = pow(M_SQRT2, power);
    assert_close(pp_compute_chi_square_survival(x, 1), erfc(sqrt(x / 2)), RELATIVE_TOLERANCE);
    assert_close(pp_compute_chi_square_survival(x, 4), exp(-x / 2) * (1 + x / 2),
                 RELATIVE_TOLERANCE);
    assert_close(pp_compute_f_survival(x, 1, 1), atan(1 / sqrt(x)) * M_2_PI, RELATIVE_TOLERANCE);
    assert_close(pp_compute_f_survival(x / 2, 2, 2e9), exp(-1e9 * log1p(x / 2e9)),
                 RELATIVE_TOLERANCE);
    assert_close(pp_compute_f_survival(x, 2e9, 2), -expm1(-1e9 * log1p(1e-9 / x)),
                 RELATIVE_TOLERANCE);
  }
}

/* As dof tends to 0, the survival function divided by dof / 2 tends to the exponential integral
 * E1(x / 2). */
TEST(tiny_degrees_of_freedom_give_the_exponential_integral) {
  assert_close(pp_compute_chi_square_survival(1, 2e-20), 0.5597735947761608e-20,
               RELATIVE_TOLERANCE);
  assert_close(pp_compute_chi_square_survival(1, 2e-250), 0.5597735947761608e-250,
               RELATIVE_TOLERANCE);
  assert_close(pp_compute_chi_square_survival(4, 2e-250), 0.04890051070806112e-250,
               RELATIVE_TOLERANCE);
}

TEST(equal_degrees_of_freedom_have_median_one) {
  for (int power = -20; power <= 100; power++)
    assert_close(pp_compute_f_survival(1, pow(10, power), pow(10, power)), 0.5, RELATIVE_TOLERANCE);
}

TEST(critical_values_match_scipy) {
  assert_close(pp_compute_chi_square_critical_value(0.05, 1), 3.8414588206941285,
               RELATIVE_TOLERANCE);
  assert_close(pp_compute_chi_square_critical_value(0.99, 0.3), 5.848367240403207e-14,
               RELATIVE_TOLERANCE);
  assert_close(pp_compute_chi_square_critical_value(0.01, 3247.65732), 3438.0818768149375,
               RELATIVE_TOLERANCE);
  assert_close(pp_compute_chi_square_critical_value(1e-300, 7.5), 1414.6734920960475,
               RELATIVE_TOLERANCE);
}

TEST(huge_degrees_of_freedom_have_normal_critical_values) {
  assert_close(pp_compute_chi_square_critical_value(0.05, 1e30), 1e30 + 1.6448536 * sqrt(2e30),
               3e-16);
  assert_close(pp_compute_chi_square_critical_value(0.05, 1e300), 1e300, 3e-16);
}

TEST(domain_boundaries_give_exact_values) {
  assert_compare(pp_compute_chi_square_survival(0, 3), ==, 1);
  assert_compare(pp_compute_chi_square_survival(-INFINITY, 3), ==, 1);
  assert_compare(pp_compute_chi_square_survival(1e308, 3), ==, 0);
  assert_compare(pp_compute_chi_square_survival(INFINITY, 3), ==, 0);
  assert_compare(pp_compute_f_survival(-1, 3, 4), ==, 1);
  assert_compare(pp_compute_f_survival(INFINITY, 3, 4), ==, 0);
  assert_compare(pp_compute_chi_square_critical_value(1, 3), ==, 0);
  assert_compare(pp_compute_chi_square_critical_value(0, 3), ==, INFINITY);
}

TEST(invalid_arguments_give_nan) {
  const double results[] = {
      pp_compute_normal_survival(NAN),
      pp_compute_chi_square_survival(NAN, 1),
      pp_compute_chi_square_survival(0, NAN),
      pp_compute_chi_square_survival(1, 0),
      pp_compute_f_survival(NAN, 1, 1),
      pp_compute_f_survival(1, NAN, 1),
      pp_compute_f_survival(1, 1, NAN),
      pp_compute_f_survival(1, 1, -1),
      pp_compute_chi_square_critical_value(2, 1),
      pp_compute_chi_square_critical_value(NAN, 1),
      pp_compute_chi_square_critical_value(0, NAN),
  };
  for (size_t i = 0; i < ARRAY_LENGTH(results); i++)
    assert_true(isnan(results[i]));
}
