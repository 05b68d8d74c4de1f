#include "core/linalg/row_product.h"

#include "core/platform/vector.h"

#include <string.h>

/* Rows are processed this many at a time, to share loads and to hide the latency of additions. */
enum { ROW_BLOCK_SIZE = 4 };

INLINE const double *get_indexed_row(pp_matrix matrix, const uint32_t *indices, size_t i) {
  return pp_get_row(matrix, indices ? indices[i] : i);
}

void PP_VARIANT(pp_multiply_left)(pp_matrix matrix, const uint32_t *indices, size_t row_count,
                                  const double *operand, double *restrict product) {
  size_t d = matrix.column_count, i = 0;
  memset(product, 0, d * sizeof(double));
  for (; i + ROW_BLOCK_SIZE <= row_count; i += ROW_BLOCK_SIZE) {
    const double *rows[ROW_BLOCK_SIZE], *y = operand + i;
    FOR_EACH_UNROLLED (a, ROW_BLOCK_SIZE)
      rows[a] = get_indexed_row(matrix, indices, i + a);
    for (size_t j = 0; j < d; j++)
      product[j] += y[0] * rows[0][j] + y[1] * rows[1][j] + (y[2] * rows[2][j] + y[3] * rows[3][j]);
  }
  for (; i < row_count; i++)
    for (size_t j = 0; j < d; j++)
      product[j] += operand[i] * get_indexed_row(matrix, indices, i)[j];
}

INLINE vector load_vector(const double *values) {
  vector result;
  memcpy(&result, values, sizeof result);
  return result;
}

/* The last block repeats the last row. */
void PP_VARIANT(pp_multiply_right)(pp_matrix matrix, const uint32_t *indices, size_t row_count,
                                   const double *operand, double *restrict product) {
  size_t d = matrix.column_count, vector_end = d - d % LANE_COUNT;
  for (size_t i = 0; i < row_count; i += ROW_BLOCK_SIZE) {
    const double *rows[ROW_BLOCK_SIZE];
    vector sums[ROW_BLOCK_SIZE] = {};
    FOR_EACH_UNROLLED (a, ROW_BLOCK_SIZE)
      rows[a] = get_indexed_row(matrix, indices, pp_min(i + a, row_count - 1));
    for (size_t j = 0; j < vector_end; j += LANE_COUNT)
      FOR_EACH_UNROLLED (a, ROW_BLOCK_SIZE)
        sums[a] += load_vector(rows[a] + j) * load_vector(operand + j);
    FOR_EACH_UNROLLED (a, ROW_BLOCK_SIZE) {
      double sum =
          pp_compute_dot_product(rows[a] + vector_end, operand + vector_end, d - vector_end);
      FOR_EACH_UNROLLED (lane, LANE_COUNT)
        sum += sums[a][lane];
      product[pp_min(i + a, row_count - 1)] = sum;
    }
  }
}
