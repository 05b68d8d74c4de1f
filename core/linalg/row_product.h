/* Products of a matrix with one vector, without the call overhead of BLAS. */
#ifndef PP_LINALG_ROW_PRODUCT_H
#define PP_LINALG_ROW_PRODUCT_H

#include "core/linalg/matrix.h"
#include "core/platform/processor.h"

#include <stdint.h>

/* The matrix operand is the rows of `matrix` at the first `row_count` of `indices`, or its first
 * `row_count` rows if `indices` is NULL. */
typedef void pp_vector_multiplier(pp_matrix matrix, const uint32_t *indices, size_t row_count,
                                  const double *operand, double *restrict product);

/* product = operand * matrix */
PP_DECLARE_VARIANTS(pp_vector_multiplier, pp_multiply_left);

/* product = matrix * operand */
PP_DECLARE_VARIANTS(pp_vector_multiplier, pp_multiply_right);

/* product = row * matrix */
static inline void pp_multiply_row(const double *row, pp_matrix matrix, double *restrict product) {
  PP_BEST_VARIANT(pp_multiply_left)(matrix, nullptr, matrix.row_count, row, product);
}

#endif
