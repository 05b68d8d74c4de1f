/* Seeded random streams: xoshiro256++ (Blackman and Vigna), with ziggurat normals. */
#ifndef PP_BASE_RANDOM_H
#define PP_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct pp_random {
  uint64_t state[4];
} pp_random;

/* One identifier for each consumer of random numbers. Append new ones: the value is part of the
 * seed. */
typedef enum pp_stream_id : uint8_t {
  PP_RESERVOIR_STREAM,
  PP_UNIFORM_ROWS_STREAM,
  PP_ROW_SAMPLE_STREAM,
  PP_PRINCIPAL_COMPONENTS_STREAM,
  PP_IMPUTATION_STREAM,
  PP_DEQUANTIZATION_STREAM,
  PP_BLOCK_SHUFFLE_STREAM,
  PP_PAIR_SAMPLING_STREAM,
  PP_DENSITY_SAMPLING_STREAM,
  PP_BANDWIDTH_STREAM,
  PP_REFINEMENT_SAMPLE_STREAM,
  PP_ECF_STREAM,
  PP_CLUSTER_STREAM,
  PP_VIEW_SAMPLE_STREAM,
  PP_VIEW_REFERENCE_STREAM,
  PP_VIEW_TEST_STREAM,
  PP_JACKKNIFE_STREAM,
  PP_OBSERVED_STATISTIC_STREAM,
  PP_NOISE_TEST_STREAM,
  PP_NORMALITY_TEST_STREAM,
  PP_COMPARISON_SAMPLE_STREAM,
  PP_COMPARISON_TEST_STREAM,
  PP_MIGRATION_STREAM,
} pp_stream_id;

/* Streams that differ in `seed`, `stream` or `stream_index` are independent. */
pp_random pp_make_random_stream(uint64_t seed, pp_stream_id stream, uint64_t stream_index);

/* Returns a uniform variate in (0, 1). */
double pp_draw_uniform(pp_random *random);

/* Returns a uniform integer in [0, limit). */
size_t pp_draw_index(pp_random *random, size_t limit);

void pp_draw_normals(pp_random *random, double *values, size_t count);

/* SplitMix64's finaliser: every input bit affects every output bit. */
static inline uint64_t pp_mix_bits(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

#endif
