#include "core/refinement/ecf_simd_internal.h"

#define PP_SINGLE
#include "core/base/pool.h"
#include "core/platform/vector.h"

#include <string.h>

enum { BLOCK_SIZE = PP_ECF_PADDING, VECTOR_COUNT = 2, CHUNK_ROW_COUNT = 64 };

typedef float unaligned_vector __attribute__((vector_size(PP_VECTOR_BYTES), aligned(4), may_alias));

#define FOR_EACH_BLOCK_ENTRY(j, v)                                                                 \
  FOR_EACH_UNROLLED (j, BLOCK_SIZE)                                                                \
    FOR_EACH_UNROLLED (v, VECTOR_COUNT)

/* Approximates sin(2 pi cycles) by two parabolic arcs, with 99.8% of the power at that frequency.
 */
INLINE vector approximate_sine(vector cycles) {
  vector fraction = cycles - ((cycles + ROUNDING_BIAS) - ROUNDING_BIAS);
  vector magnitude = (vector)((vector_bits)fraction & 0x7FFFFFFF);
  return fraction * (7.7516F - 15.5032F * magnitude);
}

INLINE void evaluate_block(const pp_ecf_rows *rows, size_t first_row, pp_sinusoids *sinusoids,
                           size_t lane, vector (*cosines)[VECTOR_COUNT]) {
  const float *y = rows->data + first_row * rows->column_count;
  vector cycles[BLOCK_SIZE][VECTOR_COUNT], means[VECTOR_COUNT] = {};
  FOR_EACH_BLOCK_ENTRY(j, v) cycles[j][v] = ((unaligned_vector *)(sinusoids->phases + lane))[v];
  for (size_t k = 0; k < rows->column_count; k++) {
    const unaligned_vector *frequencies = (unaligned_vector *)(sinusoids->frequencies[k] + lane);
    FOR_EACH_BLOCK_ENTRY(j, v) cycles[j][v] += frequencies[v] * y[j * rows->column_count + k];
  }
  FOR_EACH_BLOCK_ENTRY(j, v) {
    means[v] += rows->weights[first_row + j] * approximate_sine(cycles[j][v]);
    cosines[j][v] = rows->weights[first_row + j] * approximate_sine(cycles[j][v] + 0.25F);
  }
  for (size_t v = 0; v < VECTOR_COUNT; v++)
    ((unaligned_vector *)(sinusoids->means + lane))[v] += means[v];
}

static void accumulate_chunk(const pp_ecf_rows *rows, size_t first_row, pp_sinusoids *sinusoids,
                             size_t lane) {
  size_t row_count = pp_min(CHUNK_ROW_COUNT, rows->row_count - first_row);
  vector cosines[CHUNK_ROW_COUNT][VECTOR_COUNT];
  for (size_t i = 0; i < row_count; i += BLOCK_SIZE)
    evaluate_block(rows, first_row + i, sinusoids, lane, cosines + i);
  for (size_t k = 0; k < rows->column_count; k += BLOCK_SIZE) {
    const float *y = rows->data + first_row * rows->column_count + k;
    vector gradients[BLOCK_SIZE][VECTOR_COUNT] = {};
    for (size_t i = 0; i < row_count; i++)
      FOR_EACH_BLOCK_ENTRY(j, v) gradients[j][v] += cosines[i][v] * y[i * rows->column_count + j];
    FOR_EACH_BLOCK_ENTRY(j, v)((unaligned_vector *)(sinusoids->gradients[k + j] + lane))[v] +=
        gradients[j][v];
  }
}

void PP_VARIANT(pp_sum_sinusoids)(const pp_ecf_rows *rows, pp_sinusoids *sinusoids) {
  memset(sinusoids->means, 0, sizeof(pp_lane_values));
  memset(sinusoids->gradients, 0, rows->column_count * sizeof(pp_lane_values));
  for (size_t first_row = 0; first_row < rows->row_count; first_row += CHUNK_ROW_COUNT)
    for (size_t lane = 0; lane < PP_ECF_LANES; lane += (size_t)VECTOR_COUNT * LANE_COUNT)
      accumulate_chunk(rows, first_row, sinusoids, lane);
}
