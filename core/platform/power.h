/* compute_vector_exp2(x) is 2^x in each lane, or 0 below 2^MIN_EXPONENT. Its relative error is
 * about 2e-7 for floats and 7e-16 for doubles. */
#ifndef PP_PLATFORM_POWER_H
#define PP_PLATFORM_POWER_H

#include "core/platform/vector.h"

INLINE vector evaluate_vector_polynomial(const real *coefficients, size_t degree, vector x) {
  vector sum = coefficients[degree] * x + coefficients[degree - 1];
  FOR_EACH_UNROLLED (k, degree - 1)
    sum = sum * x + coefficients[degree - 2 - k];
  return sum;
}

#if PP_VECTOR_BYTES == 64
#include <immintrin.h>

/* AVX-512 can look up 2^(i / EXP2_TABLE_SIZE) in two registers, so a low-degree polynomial
 * suffices. */
enum { EXP2_TABLE_SIZE = 2 * LANE_COUNT, EXP2_DEGREE = sizeof(real) == sizeof(float) ? 2 : 6 };

/* 2^(i / 32) */
static const double EXP2_TABLE[32] = {1.0,
                                      1.0218971486541166,
                                      1.0442737824274138,
                                      1.0671404006768237,
                                      1.0905077326652577,
                                      1.1143867425958924,
                                      1.1387886347566916,
                                      1.1637248587775775,
                                      1.189207115002721,
                                      1.215247359980469,
                                      1.241857812073484,
                                      1.2690509571917332,
                                      1.2968395546510096,
                                      1.3252366431597413,
                                      1.3542555469368927,
                                      1.383909881963832,
                                      1.4142135623730951,
                                      1.4451808069770467,
                                      1.4768261459394993,
                                      1.5091644275934228,
                                      1.5422108254079407,
                                      1.5759808451078865,
                                      1.6104903319492543,
                                      1.645755478153965,
                                      1.681792830507429,
                                      1.718619298122478,
                                      1.7562521603732995,
                                      1.7947090750031072,
                                      1.8340080864093424,
                                      1.8741676341103,
                                      1.9152065613971474,
                                      1.9571441241754002};

/* Taylor coefficients: (log 2)^k / k! */
static const real EXP2_COEFFICIENTS[] = {1,
                                         (real)0.6931471805599453,
                                         (real)0.2402265069591007,
                                         (real)0.055504108664821576,
                                         (real)0.009618129107628477,
                                         (real)0.0013333558146428441,
                                         (real)0.00015403530393381606};

#ifdef PP_SINGLE
#define INTRINSIC(name, suffix) _mm512_##name##_ps##suffix
#else
#define INTRINSIC(name, suffix) _mm512_##name##_pd##suffix
#endif

INLINE vector compute_vector_exp2(vector x) {
  vector table_low = {}, table_high = {}, min_exponent = (vector){} + (real)MIN_EXPONENT;
  FOR_EACH_UNROLLED (i, LANE_COUNT) {
    table_low[i] = (real)EXP2_TABLE[i * 32 / EXP2_TABLE_SIZE];
    table_high[i] = (real)EXP2_TABLE[i * 32 / EXP2_TABLE_SIZE + 16];
  }
  vector table_indices = x + ROUNDING_BIAS / EXP2_TABLE_SIZE,
         rounded = table_indices - ROUNDING_BIAS / EXP2_TABLE_SIZE;
  vector power = INTRINSIC(permutex2var, )(table_low, (__m512i)table_indices, table_high) *
                 evaluate_vector_polynomial(EXP2_COEFFICIENTS, EXP2_DEGREE, x - rounded);
  return INTRINSIC(maskz_scalef, )(INTRINSIC(cmp, _mask)(x, min_exponent, _CMP_GT_OQ), power,
                                   rounded);
}

#else

/* For 2^f on [-1/2, 1/2], from interpolating (2^f - 1) / f at Chebyshev's points. */
#ifdef PP_SINGLE
static const real EXP2_COEFFICIENTS[] = {
    1, 0.693147181F, 0.240223490F, 0.0555038101F, 0.00966636852F, 0.00133813025F};
#else
static const real EXP2_COEFFICIENTS[] = {1,
                                         0.6931471805599462,
                                         0.24022650695910075,
                                         0.05550410866465167,
                                         0.009618129107618665,
                                         0.0013333558200794592,
                                         0.00015403530424776529,
                                         1.5252672924850737e-05,
                                         1.3215451633221434e-06,
                                         1.0205905413765595e-07,
                                         7.070977866508139e-09};
#endif

INLINE vector compute_vector_exp2(vector x) {
  vector biased_integer = x + ROUNDING_BIAS;
  vector power = evaluate_vector_polynomial(
      EXP2_COEFFICIENTS, sizeof EXP2_COEFFICIENTS / sizeof *EXP2_COEFFICIENTS - 1,
      x - (biased_integer - ROUNDING_BIAS));
  return MASK_LANES(x > (real)MIN_EXPONENT,
                    (vector_bits)power + ((vector_bits)biased_integer << FRACTION_BITS));
}

#endif

#endif
