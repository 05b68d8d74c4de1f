/* Dense row-major matrices over BLAS and LAPACK. A function without a `task` parameter runs on the
 * calling thread. All functions are safe in worker threads at any matrix size, and are bitwise
 * deterministic. */
#ifndef PP_LINALG_MATRIX_H
#define PP_LINALG_MATRIX_H

#include "core/base/pool.h"

typedef struct pp_matrix {
  size_t row_count, column_count;
  double *data;
} pp_matrix;

static inline double *pp_get_row(pp_matrix matrix, size_t row) {
  return matrix.data + row * matrix.column_count;
}

static inline size_t pp_count_elements(pp_matrix matrix) {
  return matrix.row_count * matrix.column_count;
}

static inline pp_matrix pp_slice_rows(pp_matrix matrix, size_t first_row, size_t row_count) {
  return (pp_matrix){row_count, matrix.column_count, pp_get_row(matrix, first_row)};
}

/* Returns a zero matrix. Check `pool` for allocation failure before use. */
static inline pp_matrix pp_create_matrix(pp_pool *pool, size_t row_count, size_t column_count) {
  return (pp_matrix){row_count, column_count,
                     pp_allocate_memory(pool, row_count, column_count * sizeof(double))};
}

static inline double pp_compute_dot_product(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

/* Returns a copy of `matrix` owned by `pool`. Check `pool` for allocation failure before use. */
pp_matrix pp_clone_matrix(pp_pool *pool, pp_matrix matrix);

/* Copies as many columns of `source` as fit into `destination`, starting at its `first_column`. */
void pp_set_columns(pp_matrix source, size_t first_column, pp_matrix destination);

/* Returns a copy of `column_count` columns starting at `first_column`. Check `pool` for allocation
 * failure before use. */
pp_matrix pp_clone_columns(pp_pool *pool, pp_matrix source, size_t first_column,
                           size_t column_count);

void pp_copy_matrix(pp_matrix source, pp_matrix destination);
void pp_scale_matrix(pp_matrix matrix, double factor);
void pp_scale_column(pp_matrix matrix, size_t column, double factor);
void pp_add_scaled_matrix(pp_matrix source, double factor, pp_matrix destination);
void pp_add_to_diagonal(pp_matrix matrix, double increment);
double pp_compute_trace(pp_matrix matrix);
bool pp_is_all_finite(const double *values, size_t count);

typedef enum pp_product_flags : unsigned {
  PP_NO_TRANSPOSE = 0,
  PP_TRANSPOSE_A = 1,
  PP_TRANSPOSE_B = 2,
  PP_ACCUMULATE = 4,
  PP_LOWER_ONLY = 8
} pp_product_flags;

/* product = a b, modified by `flags`. */
void pp_multiply_matrices(pp_product_flags flags, pp_matrix a, pp_matrix b, pp_matrix product);

/* product = a a', or a' a with PP_TRANSPOSE_A, in half the time of pp_multiply_matrices. With
 * PP_ACCUMULATE it is a symmetric rank-k update. With PP_LOWER_ONLY the caller must fill the upper
 * triangle with pp_mirror_lower_triangle. */
void pp_compute_gram_matrix(pp_product_flags flags, pp_matrix a, pp_matrix product);

/* Copies the lower triangle over the upper. */
void pp_mirror_lower_triangle(pp_matrix square);

/* product = y map, parallelized over the rows of `y`. If `map` is square, `product` may alias `y`.
 */
pp_status pp_multiply_rows(pp_task *task, pp_matrix y, pp_matrix map, pp_matrix product);

/* result = basis' symmetric basis */
pp_status pp_compute_congruence(pp_matrix symmetric, pp_matrix basis, pp_matrix result);

/* Adds the sum of weight_i y_i over the rows y_i to `sum`. NULL weights are all 1. */
void pp_add_rows(pp_matrix y, const double *weights, double *restrict sum);

/* Adds the sum of weight_i y_i y_i' over the rows y_i to the symmetric `sum`. NULL weights are
 * all 1. */
pp_status pp_add_outer_products(pp_task *task, pp_matrix y, const double *weights, pp_matrix sum);

/* Adds the sum of |z_i|^2 y_i y_i' to the symmetric `sum`, where z_i is row y_i from `first_column`
 * on. */
pp_status pp_add_fourth_moments(pp_task *task, pp_matrix y, size_t first_column, pp_matrix sum);

/* The sum of the squared cosines between two orthonormal bases. */
double pp_compute_subspace_overlap(pp_matrix a, pp_matrix b);

#endif
