#include "core/linalg/matrix.h"

#include "core/base/parallel.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* This many rows hide the latency of an addition. */
constexpr size_t ROW_BLOCK_SIZE = 8;

pp_matrix pp_clone_matrix(pp_pool *pool, pp_matrix matrix) {
  matrix.data = pp_clone_memory(pool, matrix.data, pp_count_elements(matrix), sizeof(double));
  return matrix;
}

void pp_set_columns(pp_matrix source, size_t first_column, pp_matrix destination) {
  size_t column_count = pp_min(source.column_count, destination.column_count - first_column);
  for (size_t i = 0; i < destination.row_count; i++)
    memcpy(pp_get_row(destination, i) + first_column, pp_get_row(source, i),
           column_count * sizeof(double));
}

pp_matrix pp_clone_columns(pp_pool *pool, pp_matrix source, size_t first_column,
                           size_t column_count) {
  pp_matrix copy = pp_create_matrix(pool, source.row_count, column_count);
  source.data += first_column;
  if (copy.data)
    pp_set_columns(source, 0, copy);
  return copy;
}

void pp_copy_matrix(pp_matrix source, pp_matrix destination) {
  memcpy(destination.data, source.data, pp_count_elements(source) * sizeof(double));
}

void pp_scale_matrix(pp_matrix matrix, double factor) {
  for (size_t i = 0; i < pp_count_elements(matrix); i++)
    matrix.data[i] *= factor;
}

void pp_scale_column(pp_matrix matrix, size_t column, double factor) {
  for (size_t i = 0; i < matrix.row_count; i++)
    pp_get_row(matrix, i)[column] *= factor;
}

void pp_add_scaled_matrix(pp_matrix source, double factor, pp_matrix destination) {
  for (size_t i = 0; i < pp_count_elements(source); i++)
    destination.data[i] += factor * source.data[i];
}

void pp_add_to_diagonal(pp_matrix matrix, double increment) {
  for (size_t i = 0; i < matrix.row_count; i++)
    pp_get_row(matrix, i)[i] += increment;
}

double pp_compute_trace(pp_matrix matrix) {
  double sum = 0;
  for (size_t i = 0; i < matrix.row_count; i++)
    sum += pp_get_row(matrix, i)[i];
  return sum;
}

bool pp_is_all_finite(const double *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!isfinite(values[i]))
      return false;
  return true;
}

static enum CBLAS_TRANSPOSE get_transpose_flag(bool is_transposed) {
  return is_transposed ? CblasTrans : CblasNoTrans;
}

/* BLAS rejects a leading dimension of 0, even for an empty matrix. */
static int get_row_stride(pp_matrix matrix) {
  return (int)pp_max(1, matrix.column_count);
}

void pp_multiply_matrices(pp_product_flags flags, pp_matrix a, pp_matrix b, pp_matrix product) {
  bool is_a_transposed = flags & PP_TRANSPOSE_A;
  cblas_dgemm(CblasRowMajor, get_transpose_flag(is_a_transposed),
              get_transpose_flag(flags & PP_TRANSPOSE_B), (int)product.row_count,
              (int)product.column_count, (int)(is_a_transposed ? a.row_count : a.column_count), 1,
              a.data, get_row_stride(a), b.data, get_row_stride(b), flags & PP_ACCUMULATE ? 1 : 0,
              product.data, get_row_stride(product));
}

void pp_compute_gram_matrix(pp_product_flags flags, pp_matrix a, pp_matrix product) {
  bool is_a_transposed = flags & PP_TRANSPOSE_A;
  cblas_dsyrk(CblasRowMajor, CblasLower, get_transpose_flag(is_a_transposed),
              (int)product.row_count, (int)(is_a_transposed ? a.row_count : a.column_count), 1,
              a.data, get_row_stride(a), flags & PP_ACCUMULATE ? 1 : 0, product.data,
              get_row_stride(product));
  if (!(flags & PP_LOWER_ONLY))
    pp_mirror_lower_triangle(product);
}

void pp_mirror_lower_triangle(pp_matrix square) {
  for (size_t first_row = 0; first_row < square.row_count; first_row += ROW_BLOCK_SIZE) {
    size_t end_row = pp_min(square.row_count, first_row + ROW_BLOCK_SIZE);
    for (size_t j = 0; j < end_row; j++)
      for (size_t i = pp_max(first_row, j + 1); i < end_row; i++)
        pp_get_row(square, j)[i] = pp_get_row(square, i)[j];
  }
}

pp_status pp_compute_congruence(pp_matrix symmetric, pp_matrix basis, pp_matrix result) {
  PP_SCOPED_POOL(scratch);
  pp_matrix partial_product = pp_create_matrix(&scratch, basis.row_count, basis.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_multiply_matrices(PP_NO_TRANSPOSE, symmetric, basis, partial_product);
  pp_multiply_matrices(PP_TRANSPOSE_A, basis, partial_product, result);
  return PP_OK;
}

/* Adds ROW_BLOCK_SIZE rows per pass, since each addition to `sum` depends on the previous one. */
void pp_add_rows(pp_matrix y, const double *weights, double *restrict sum) {
  static const double ONES[ROW_BLOCK_SIZE] = {1, 1, 1, 1, 1, 1, 1, 1};
  size_t first_row = 0;
  for (; first_row + ROW_BLOCK_SIZE <= y.row_count; first_row += ROW_BLOCK_SIZE) {
    const double *rows = pp_get_row(y, first_row), *factors = weights ? weights + first_row : ONES;
    for (size_t k = 0; k < y.column_count; k++) {
      double partial_sum = 0;
      for (size_t i = 0; i < ROW_BLOCK_SIZE; i++)
        partial_sum += factors[i] * rows[i * y.column_count + k];
      sum[k] += partial_sum;
    }
  }
  for (; first_row < y.row_count; first_row++)
    pp_add_scaled_matrix(pp_slice_rows(y, first_row, 1), weights ? weights[first_row] : 1,
                         (pp_matrix){1, y.column_count, sum});
}

double pp_compute_subspace_overlap(pp_matrix a, pp_matrix b) {
  double sum = 0;
  for (size_t k = 0; k < a.column_count; k++)
    for (size_t l = 0; l < b.column_count; l++) {
      double cosine = 0;
      for (size_t i = 0; i < a.row_count; i++)
        cosine += pp_get_row(a, i)[k] * pp_get_row(b, i)[l];
      sum += cosine * cosine;
    }
  return sum;
}

/* With fewer columns, computing only one triangle saves less than the square roots of the weights
 * cost. */
constexpr size_t MIN_COLUMNS_FOR_GRAM_UPDATE = 16;

typedef struct weighted_rows {
  pp_matrix y;
  const double *weights;
} weighted_rows;

static void apply_row_weights(pp_matrix y, const double *weights, double *restrict weighted) {
  for (size_t i = 0; i < y.row_count; i++)
    for (size_t k = 0; k < y.column_count; k++)
      *weighted++ = weights[i] * pp_get_row(y, i)[k];
}

static bool compute_square_roots(const double *weights, size_t row_count,
                                 double *restrict square_roots) {
  for (size_t i = 0; i < row_count; i++) {
    if (weights[i] < 0)
      return false;
    square_roots[i] = sqrt(weights[i]);
  }
  return true;
}

/* Updates the lower triangle of `sum`; the upper triangle is unspecified. */
static void add_outer_products(const void *context, size_t first_row, size_t row_count,
                               double *workspace, double *sum) {
  const weighted_rows *rows = context;
  size_t d = rows->y.column_count;
  pp_matrix block = pp_slice_rows(rows->y, first_row, row_count),
            weighted = {row_count, d, workspace};
  pp_matrix total = {d, d, sum};
  double square_roots[PP_BLOCK_ROWS];
  if (!rows->weights) {
    pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE | PP_LOWER_ONLY, block, total);
  } else if (d >= MIN_COLUMNS_FOR_GRAM_UPDATE &&
             compute_square_roots(rows->weights + first_row, row_count, square_roots)) {
    apply_row_weights(block, square_roots, workspace);
    pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE | PP_LOWER_ONLY, weighted, total);
  } else {
    apply_row_weights(block, rows->weights + first_row, workspace);
    pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, weighted, block, total);
  }
}

static pp_status add_symmetric_sum(pp_task *task, pp_matrix y, pp_row_adder *add_rows,
                                   const void *context, pp_matrix sum) {
  PP_TRY(pp_sum_rows(
      task, &(pp_row_sum){y.row_count, y.column_count, pp_count_elements(sum), add_rows, context},
      sum.data));
  pp_mirror_lower_triangle(sum);
  return PP_OK;
}

pp_status pp_add_outer_products(pp_task *task, pp_matrix y, const double *weights, pp_matrix sum) {
  return add_symmetric_sum(task, y, add_outer_products, &(weighted_rows){y, weights}, sum);
}

typedef struct trailing_columns {
  pp_matrix y;
  size_t first_column;
} trailing_columns;

static void add_fourth_moments(const void *context, size_t first_row, size_t row_count,
                               double *workspace, double *sum) {
  const trailing_columns *columns = context;
  pp_matrix block = pp_slice_rows(columns->y, first_row, row_count);
  double squared_norms[PP_BLOCK_ROWS];
  for (size_t i = 0; i < row_count; i++) {
    const double *z = pp_get_row(block, i) + columns->first_column;
    squared_norms[i] = pp_compute_dot_product(z, z, block.column_count - columns->first_column);
  }
  add_outer_products(&(weighted_rows){block, squared_norms}, 0, row_count, workspace, sum);
}

pp_status pp_add_fourth_moments(pp_task *task, pp_matrix y, size_t first_column, pp_matrix sum) {
  return add_symmetric_sum(task, y, add_fourth_moments, &(trailing_columns){y, first_column}, sum);
}

typedef struct row_product {
  pp_matrix y, map, product;
} row_product;

static void multiply_block(const void *context, size_t first_row, size_t row_count,
                           double *workspace, double *) {
  const row_product *operands = context;
  pp_matrix block = pp_slice_rows(operands->y, first_row, row_count);
  if (operands->y.data == operands->product.data)
    block.data = memcpy(workspace, block.data, pp_count_elements(block) * sizeof(double));
  pp_multiply_matrices(PP_NO_TRANSPOSE, block, operands->map,
                       pp_slice_rows(operands->product, first_row, row_count));
}

pp_status pp_multiply_rows(pp_task *task, pp_matrix y, pp_matrix map, pp_matrix product) {
  row_product operands = {y, map, product};
  return pp_sum_rows(task,
                     &(pp_row_sum){.row_count = y.row_count,
                                   .workspace_per_row = map.column_count,
                                   .add_rows = multiply_block,
                                   .context = &operands,
                                   .row_cost = pp_count_elements(map)},
                     nullptr);
}
