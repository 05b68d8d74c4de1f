/* The F survival function is the incomplete beta function I_x(a, b) at a = df2 / 2, b = df1 / 2 and
 * x = a / (a + b f). The chi-square survival function is its limit as a grows, so one routine
 * computes both. */
#include "core/stats/distributions.h"

#include "core/platform/system.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Larger values of a or b give the same result in double precision. */
constexpr double MAX_SHAPE = 1e60;

/* Above this shape, the continued fraction converges slowly near the mean, and the normal
 * approximation is accurate. */
constexpr double MIN_NORMAL_APPROXIMATION_SHAPE = 1e12;

constexpr double LOG_SQRT_TWO_PI = 0.91893853320467274178;

/* Stirling's series, in odd powers of 1 / a. */
constexpr int STIRLING_TERM_COUNT = 6;
constexpr int MIN_STIRLING_ARGUMENT = 15;
constexpr int MAX_TERM_COUNT = 1000000;
static const double STIRLING_COEFFICIENTS[STIRLING_TERM_COUNT] = {
    1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360};

/* Returns log Gamma(a) minus Stirling's formula. */
static double compute_stirling_error(double a) {
  if (a < MIN_STIRLING_ARGUMENT) {
    return pp_compute_log_gamma(a) - (a - 0.5) * log(a) + a - LOG_SQRT_TWO_PI;
  }
  double sum = 0;
  for (int k = STIRLING_TERM_COUNT - 1; k >= 0; k--)
    sum = sum / (a * a) + STIRLING_COEFFICIENTS[k];
  return sum / a;
}

/* Returns excess - a log(1 + excess / a). For large |excess|, uses the caller's more accurate
 * `logarithm`. */
static double compute_deviance(double a, double excess, double logarithm) {
  if (fabs(excess) > a / 2)
    return excess - a * logarithm;
  double ratio = excess / (2 * a + excess), sum = 0;
  for (int odd = 37; odd >= 3; odd -= 2)
    sum = (sum + 1.0 / odd) * ratio * ratio;
  return ratio * (excess - 2 * a * sum);
}

/* Returns log Gamma(a + step) - log Gamma(a), accurate for arbitrarily small `step`. */
static double compute_log_gamma_difference(double a, double step) {
  double difference = 0;
  for (int k = 0; k < MIN_STIRLING_ARGUMENT; k++)
    difference -= log1p(step / (a + k));
  a += MIN_STIRLING_ARGUMENT;
  double log_ratio = log1p(step / a);
  for (int k = 0; k < STIRLING_TERM_COUNT; k++)
    difference += STIRLING_COEFFICIENTS[k] * pow(a, -2 * k - 1) * expm1((-2 * k - 1) * log_ratio);
  return difference + step * log(a + step) - compute_deviance(a, step, log_ratio) - log_ratio / 2;
}

static double compute_partial_denominator(double a, double b, double x, double excess, double m) {
  return m + m * (b - m) * x / (a + 2 * m - 1) +
         (a + m) / (a + 2 * m + 1) * (excess + 1 + m * (2 - x));
}

/* Returns x^a (1 - x)^b / (a B(a, b) I_x(a, b)), by the continued fraction of DiDonato and Morris
 * (1992). The caller supplies excess = a - (a + b) x, to avoid cancellation. */
static double evaluate_beta_fraction(double a, double b, double x, double excess) {
  /* Lentz's method, starting at the second term because the first may be zero. */
  double fraction = compute_partial_denominator(a, b, x, excess, 1), lentz_c = fraction,
         lentz_d = 0;
  for (int term = 2; term < MAX_TERM_COUNT; term++) {
    double m = term, span = a + 2 * m - 1;
    double numerator = (a + m - 1) * m * ((a + b + m - 1) * x / span) * ((b - m) * x / span);
    double denominator = compute_partial_denominator(a, b, x, excess, m);
    lentz_c = denominator + numerator / lentz_c;
    lentz_d = 1 / (denominator + numerator * lentz_d);
    fraction *= lentz_c * lentz_d;
    if (fabs(lentz_c * lentz_d - 1) <= DBL_EPSILON)
      break;
  }
  return (excess + 1 + (a + b) * x * ((b - 1) * x / (a + 1)) / fraction) / (a + 1);
}

/* Returns 1 - I_y(b, a) by its power series, for b < 1, where I_y can be too close to 1 to
 * subtract. */
static double compute_small_shape_survival(double a, double b, double log_y) {
  double y = exp(log_y), ay = exp(log(a) + log_y), term = 1, sum = 0;
  for (int n = 1; fabs(term) > DBL_EPSILON * fabs(sum); n++) {
    term *= y - ay / n;
    sum += term / (b + n);
  }
  double log_leading_term =
      b * log_y + compute_log_gamma_difference(a, b) - compute_log_gamma_difference(1, b);
  return -expm1(log_leading_term) - exp(log_leading_term) * b * sum;
}

/* `f_minus_one` is a separate parameter because f - 1 loses precision at large degrees of freedom.
 */
static double compute_ratio_survival(double f, double f_minus_one, double df1, double df2) {
  if (isnan(f) || !(df1 > 0 && df2 > 0))
    return NAN;
  if (f <= 0 || isinf(f))
    return f <= 0 ? 1 : 0;

  double a = fmin(df2 / 2, MAX_SHAPE), b = fmin(df1 / 2, MAX_SHAPE), total = a + b;
  double normalizer = a / total + b / total * f, x = a / total / normalizer,
         y = b / total * f / normalizer;
  double harmonic = fmin(a, b) * (fmax(a, b) / total), excess = harmonic / normalizer * f_minus_one;
  double log_ratio = isnormal(f / normalizer) ? log(f / normalizer) : log(f) - log(normalizer);
  double total_deviance =
      compute_deviance(a, -excess, -log(normalizer)) + compute_deviance(b, excess, log_ratio);

  if (harmonic > MIN_NORMAL_APPROXIMATION_SHAPE && total_deviance < 0.5) {
    double skewness = 2 * (a - b) / total / sqrt(harmonic);
    return pp_compute_normal_survival(copysign(sqrt(2 * total_deviance), excess) + skewness / 6);
  }

  /* x^a y^b / B(a, b), in a form whose large terms have already cancelled (Loader, 2000). */
  double log_prefactor = log(harmonic) / 2 - LOG_SQRT_TWO_PI - total_deviance +
                         compute_stirling_error(total) - compute_stirling_error(a) -
                         compute_stirling_error(b);
  if (excess > x - y)
    return fmin(1, exp(log_prefactor - log(a * evaluate_beta_fraction(a, b, x, excess))));
  if (b < 1)
    return fmin(1, compute_small_shape_survival(a, b, log(b) - log(total) + log_ratio));
  return 1 - exp(log_prefactor - log(b * evaluate_beta_fraction(b, a, y, -excess)));
}

double pp_compute_normal_survival(double z) {
  return erfc(z * M_SQRT1_2) / 2;
}

double pp_compute_chi_square_survival(double x, double degrees_of_freedom) {
  return compute_ratio_survival(x / degrees_of_freedom,
                                (x - degrees_of_freedom) / degrees_of_freedom, degrees_of_freedom,
                                INFINITY);
}

double pp_compute_f_survival(double f, double df1, double df2) {
  return compute_ratio_survival(f, f - 1, df1, df2);
}

static double convert_bits_to_double(uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

double pp_compute_chi_square_critical_value(double alpha, double degrees_of_freedom) {
  if (!(alpha >= 0 && alpha <= 1 && degrees_of_freedom > 0))
    return NAN;
  if (alpha == 0 || alpha == 1)
    return alpha == 0 ? INFINITY : 0;

  /* Positive doubles are ordered as their bit patterns, so 63 bisection steps cover 0 to infinity.
   */
  uint64_t low_bits = 0, high_bits = UINT64_C(0x7ff) << 52;
  while (high_bits - low_bits > 1) {
    uint64_t middle_bits = low_bits + (high_bits - low_bits) / 2;
    *(pp_compute_chi_square_survival(convert_bits_to_double(middle_bits), degrees_of_freedom) >
              alpha
          ? &low_bits
          : &high_bits) = middle_bits;
  }
  return convert_bits_to_double(high_bits);
}
