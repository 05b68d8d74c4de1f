#include "core/base/random.h"

#include <math.h>
#include <pthread.h>

constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15U;

/* Ziggurat constants of Marsaglia and Tsang (2000): the start of the tail, and the area of each of
 * 256 layers. */
constexpr int LAYER_COUNT = 256;
constexpr double TAIL_START = 3.6541528853610088;
constexpr double LAYER_AREA = 0.00492867323399;

static double layer_width[LAYER_COUNT + 1], layer_height[LAYER_COUNT + 1];
static pthread_once_t layers_once = PTHREAD_ONCE_INIT;

static double evaluate_gaussian(double x) {
  return exp(-x * x / 2);
}

static void build_layers() {
  layer_width[0] = LAYER_AREA / evaluate_gaussian(TAIL_START);
  layer_width[1] = TAIL_START;
  for (int i = 2; i < LAYER_COUNT; i++)
    layer_width[i] =
        sqrt(-2 * log(LAYER_AREA / layer_width[i - 1] + evaluate_gaussian(layer_width[i - 1])));
  for (int i = 0; i <= LAYER_COUNT; i++)
    layer_height[i] = evaluate_gaussian(layer_width[i]);
}

/* A salt is mixed into the key byte by byte, least significant first. Changing one changes every
 * result that its stream produces. A stream without an entry is salted with its identifier. */
constexpr size_t SALT_WORD_COUNT = 3;
static const uint64_t SALTS[][SALT_WORD_COUNT] = {
    [PP_RESERVOIR_STREAM] = {0x696f767265736572, 0x72},
    [PP_UNIFORM_ROWS_STREAM] = {0x206d726f66696e75, 0x73776f72},
    [PP_ROW_SAMPLE_STREAM] = {0x73776f72},
    [PP_PRINCIPAL_COMPONENTS_STREAM] = {0x6e656e6f706d6f63, 0x7374},
    [PP_IMPUTATION_STREAM] = {0x73656c6f68},
    [PP_DEQUANTIZATION_STREAM] = {0x69646e756f726e75, 0x676e},
    [PP_BLOCK_SHUFFLE_STREAM] = {0x736b636f6c62},
    [PP_PAIR_SAMPLING_STREAM] = {0x676e696c706d6173, 0x737269617020},
    [PP_DENSITY_SAMPLING_STREAM] = {0x20676e6977617264, 0x656874206d6f7266, 0x797469736e656420},
    [PP_BANDWIDTH_STREAM] = {0x676e69736f6f6863, 0x6820},
    [PP_REFINEMENT_SAMPLE_STREAM] = {0x656d656e69666572, 0x6c706d617320746e, 0x65},
    [PP_ECF_STREAM] = {0x7365766177},
    [PP_CLUSTER_STREAM] = {0x7372657473756c63},
    [PP_VIEW_SAMPLE_STREAM] = {0x6d61732077656976, 0x656c70},
    [PP_VIEW_REFERENCE_STREAM] = {0x6665722077656976, 0x65636e657265},
    [PP_VIEW_TEST_STREAM] = {0x20676e6974736574, 0x7377656976},
    [PP_JACKKNIFE_STREAM] = {0x66696e6b6b63616a, 0x65},
    [PP_OBSERVED_STATISTIC_STREAM] = {0x646576726573626f},
    [PP_NOISE_TEST_STREAM] = {0x676e6974736574},
    [PP_NORMALITY_TEST_STREAM] = {0x20676e6974736574, 0x74696c616d726f6e, 0x79},
};

static uint64_t mix_salt(uint64_t key, pp_stream_id stream) {
  if (stream >= sizeof SALTS / sizeof *SALTS)
    return pp_mix_bits(key + stream);
  for (size_t i = 0; i < SALT_WORD_COUNT; i++)
    for (uint64_t word = SALTS[stream][i]; word > 0; word >>= 8)
      key = pp_mix_bits(key + (word & 0xff));
  return key;
}

pp_random pp_make_random_stream(uint64_t seed, pp_stream_id stream, uint64_t stream_index) {
  pthread_once(&layers_once, build_layers);
  uint64_t key = pp_mix_bits(mix_salt(pp_mix_bits(seed + GOLDEN_RATIO), stream) + stream_index);
  pp_random random;
  for (int i = 0; i < 4; i++)
    random.state[i] = pp_mix_bits(key += GOLDEN_RATIO);
  return random;
}

static uint64_t rotate_left(uint64_t bits, int bit_count) {
  return (bits << bit_count) | (bits >> (64 - bit_count));
}

static inline uint64_t generate_bits(pp_random *random) {
  uint64_t *s = random->state;
  uint64_t result = rotate_left(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
  s[2] ^= s[0];
  s[3] ^= s[1];
  s[1] ^= s[2];
  s[0] ^= s[3];
  s[2] ^= shifted;
  s[3] = rotate_left(s[3], 45);
  return result;
}

static inline double generate_uniform(pp_random *random) {
  return ((double)(generate_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double pp_draw_uniform(pp_random *random) {
  return generate_uniform(random);
}

size_t pp_draw_index(pp_random *random, size_t limit) {
  return (size_t)(generate_uniform(random) * (double)limit);
}

static inline double generate_normal(pp_random *random) {
  for (;;) {
    uint64_t bits = generate_bits(random);
    size_t layer = bits % LAYER_COUNT;
    double x = (double)((int64_t)bits >> 11) * 0x1p-52 * layer_width[layer];
    if (__builtin_expect(fabs(x) < layer_width[layer + 1], 1))
      return x;
    if (layer == 0) {
      double tail_offset;
      do
        tail_offset = -log(generate_uniform(random)) / TAIL_START;
      while (-2 * log(generate_uniform(random)) < tail_offset * tail_offset);
      return copysign(TAIL_START + tail_offset, x);
    }
    double height_difference = layer_height[layer + 1] - layer_height[layer];
    if (layer_height[layer] + generate_uniform(random) * height_difference < evaluate_gaussian(x))
      return x;
  }
}

void pp_draw_normals(pp_random *random, double *values, size_t count) {
  pp_random local_random = *random;
  for (size_t i = 0; i < count; i++)
    values[i] = generate_normal(&local_random);
  *random = local_random;
}
