/* Expand the Gaussian bumps at s and t in Hermite functions, and let g_k(s, t) be the inner product
 * of their parts of order k. Then trace K*(s, t) is the sum of k g_k over k >= 3. With
 * r = 1 / (1 + 2h^2), Mehler's formula gives G(z), the sum of g_k z^k, and Gaussian integrals give
 * its means over independent standard normal s and t:
 *
 *   G(z) at s = t = y   (1 + r)^d (1 - r^2 z^2)^(-d/2) exp(r |y|^2 ((1 + r) z / (1 + r z) - 1))
 *   its mean            A ((1 - r z) (1 - p z))^(-d/2)
 *   mean of G(z) G(w)   A^2 ((1 - c z w)^2 - c^2 (z + w)^2)^(-d/2)
 *
 * where p = r / (1 + 2r), c = r p and A = (1 + c)^(d/2). Each result is a derivative at 1, less
 * orders one and two. At large h those are nearly everything, so the rest is summed instead. */
#include "core/inference/trace_kernel_internal.h"

#include <math.h>

/* If the low orders exceed this fraction of the total, the series converge within SERIES_LENGTH
 * terms. */
constexpr double CANCELLATION_THRESHOLD = 0.99;
constexpr int SERIES_LENGTH = 24;

/* The sum of k g_k / g_0 over k >= 3, where z G'(z) / G(z) is the sum of slopes[k] z^k. */
static double sum_high_orders(const double slopes[SERIES_LENGTH]) {
  double g[SERIES_LENGTH] = {1}, sum = 0;
  for (int k = 1; k < SERIES_LENGTH; k++) {
    double weighted = 0;
    for (int j = 1; j <= k; j++)
      weighted += slopes[j] * g[k - j];
    g[k] = weighted / k;
    if (k >= 3)
      sum += weighted;
  }
  return sum;
}

/* Returns the sum of k g_k / g_0 over k <= 2. */
static double sum_low_orders(double first_slope, double second_slope) {
  return first_slope * (1 + first_slope) + second_slope;
}

double pp_compute_trace_kernel_diagonal(double squared_norm, size_t d, double h, double log_unit) {
  double dimension = (double)d, h2 = h * h, r = 1 / (1 + 2 * h2);
  double shift = r * (1 + r) * squared_norm;
  double log_first = dimension * log1p(r) - r * squared_norm;
  double log_total =
      dimension / 2 * log1p(1 / h2) + log((squared_norm + dimension / (2 * h2)) / (2 + 2 * h2));
  double low_order_fraction =
      sum_low_orders(shift, r * (dimension * r - 2 * shift)) * exp(log_first - log_total);
  if (!(low_order_fraction > CANCELLATION_THRESHOLD))
    return exp(log_total + log1p(-low_order_fraction) - log_unit);

  double slopes[SERIES_LENGTH] = {}, power = 1;
  for (int k = 1; k < SERIES_LENGTH; k++) {
    slopes[k] = power * (k % 2 ? k * shift : dimension * r - k * shift);
    power *= r;
  }
  return exp(log_first + log(sum_high_orders(slopes)) - log_unit);
}

/* Returns the logarithm of the eigenvalues' sum divided by A. `one_minus_r` is passed separately,
 * since 1 - r cancels at small h. */
static double compute_log_eigenvalue_sum(double half_d, double r, double one_minus_r) {
  double p = r / (1 + 2 * r), slopes[SERIES_LENGTH] = {};
  for (int k = 1; k < SERIES_LENGTH; k++)
    slopes[k] = half_d * (pow(r, k) + pow(p, k));
  double log_total =
      log(half_d * (r / one_minus_r + p / (1 - p))) - half_d * log(one_minus_r * (1 - p));
  double low_order_fraction = sum_low_orders(slopes[1], slopes[2]) * exp(-log_total);
  return low_order_fraction > CANCELLATION_THRESHOLD ? log(sum_high_orders(slopes))
                                                     : log_total + log1p(-low_order_fraction);
}

/* The sum over k, l >= 3 of k l times the coefficient of z^k w^l in the mean of G(z) G(w) / A^2.
 * That is a series in (c (z + w))^(2j) (c z w)^n whose terms are all positive. */
static double sum_high_order_pairs(double half_d, double c) {
  double sum = 0, outer = 1;
  for (int j = 0; j < SERIES_LENGTH; j++) {
    double inner = outer;
    for (int n = 0; n < SERIES_LENGTH; n++) {
      double term = inner;
      for (int i = 0; i <= 2 * j; i++) {
        int k = n + i, l = n + 2 * j - i;
        if (k >= 3 && l >= 3)
          sum += term * k * l;
        term *= (2.0 * j - i) / (i + 1);
      }
      inner *= c * (2 * (half_d + j) + n) / (n + 1);
    }
    outer *= c * c * (half_d + j) / (j + 1);
  }
  return sum;
}

/* The logarithm of the sum of the eigenvalues' squares over A^2. */
static double compute_log_sum_of_squares(double half_d, double r, double one_minus_r) {
  double d = 2 * half_d, c = r * r / (1 + 2 * r), rising_factorial = half_d * (half_d + 1);
  double minus = one_minus_r * (1 + 3 * r) / (1 + 2 * r), plus = 1 + c; /* minus = 1 - 3c */
  double log_total =
      log(4 * rising_factorial * c * c / (minus * minus) + half_d * c * (1 / minus + 1 / plus)) -
      half_d * log(minus * plus);

  /* The terms with k <= 2, and those with both k and l <= 2. */
  double t = 2 * c / (1 - c);
  double single_low_order_sum = half_d * c * exp(-half_d * log1p(-c * c)) *
                                ((1 + (half_d + 1) * t * (3 + (half_d + 2) * t)) / (1 - c) +
                                 (1 + half_d * t - rising_factorial * t * t) / plus);
  double double_low_order_sum =
      d * c * plus +
      c * c * (2 * d * (d + 1) + 4 * d * (d + 2) * c + 12 * rising_factorial * c * c);

  double low_order_fraction = (2 * single_low_order_sum - double_low_order_sum) * exp(-log_total);
  return low_order_fraction > CANCELLATION_THRESHOLD ? log(sum_high_order_pairs(half_d, c))
                                                     : log_total + log1p(-low_order_fraction);
}

pp_spectral_sums pp_compute_trace_kernel_spectrum(size_t d, double h) {
  double half_d = (double)d / 2, r = 1 / (1 + 2 * h * h), one_minus_r = 2 * h * h * r;
  double log_a = half_d * log1p(r * r / (1 + 2 * r));
  return (pp_spectral_sums){log_a + compute_log_eigenvalue_sum(half_d, r, one_minus_r),
                            2 * log_a + compute_log_sum_of_squares(half_d, r, one_minus_r)};
}
