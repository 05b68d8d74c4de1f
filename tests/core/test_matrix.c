/* Compares the matrix operations with naive reference loops. */
#include "core/base/parallel.h"
#include "core/linalg/decomposition.h"
#include "core/platform/blas.h"
#include "tests/support/check.h"

static const size_t ORDERS[] = {1, 3, 17, 70, 210};

static pp_matrix create_test_matrix(pp_pool *pool, size_t row_count, size_t column_count) {
  pp_matrix matrix = pp_create_matrix(pool, row_count, column_count);
  for (size_t i = 0; i < pp_count_elements(matrix); i++)
    matrix.data[i] = sin((double)((i + 1) * (i + 1)));
  return matrix;
}

static pp_matrix sum_outer_products(pp_pool *pool, pp_matrix y, const double *weights) {
  pp_matrix sum = pp_create_matrix(pool, y.column_count, y.column_count);
  for (size_t i = 0; i < y.row_count; i++)
    for (size_t k = 0; k < y.column_count; k++)
      for (size_t l = 0; l < y.column_count; l++)
        pp_get_row(sum, k)[l] +=
            (weights ? weights[i] : 1) * pp_get_row(y, i)[k] * pp_get_row(y, i)[l];
  return sum;
}

static void assert_matrices_near(pp_matrix actual, pp_matrix expected, double tolerance) {
  for (size_t i = 0; i < pp_count_elements(expected); i++)
    assert_near(actual.data[i], expected.data[i], tolerance);
}

TEST(gram_matrices_are_sums_of_outer_products) {
  for (size_t i = 0; i < ARRAY_LENGTH(ORDERS); i++) {
    PP_SCOPED_POOL(pool);
    size_t d = ORDERS[i];
    pp_matrix y = create_test_matrix(&pool, 50, d), gram = create_test_matrix(&pool, d, d);
    pp_matrix expected = sum_outer_products(&pool, y, nullptr);
    pp_compute_gram_matrix(PP_TRANSPOSE_A, y, gram);
    assert_matrices_near(gram, expected, 1e-12);
    pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE, y, gram);
    pp_scale_matrix(expected, 2);
    assert_matrices_near(gram, expected, 1e-12);
    pp_matrix row_gram = pp_create_matrix(&pool, y.row_count, y.row_count);
    pp_compute_gram_matrix(PP_NO_TRANSPOSE, y, row_gram);
    assert_near(pp_get_row(row_gram, 2)[41],
                pp_compute_dot_product(pp_get_row(y, 2), pp_get_row(y, 41), d), 1e-12);
  }
}

TEST(empty_matrix_product_is_zero) {
  PP_SCOPED_POOL(pool);
  pp_matrix empty = pp_create_matrix(&pool, 3, 0), zero = pp_create_matrix(&pool, 3, 3);
  pp_matrix product = create_test_matrix(&pool, 3, 3), gram = create_test_matrix(&pool, 3, 3);
  pp_multiply_matrices(PP_TRANSPOSE_B, empty, empty, product);
  pp_compute_gram_matrix(PP_NO_TRANSPOSE, empty, gram);
  assert_matrices_near(product, zero, 0);
  assert_matrices_near(gram, zero, 0);
}

TEST(outer_products_accept_negative_weights) {
  for (size_t i = 0; i < ARRAY_LENGTH(ORDERS); i++) {
    PP_SCOPED_POOL(pool);
    size_t d = ORDERS[i], n = 2 * PP_BLOCK_ROWS + 9;
    pp_matrix y = create_test_matrix(&pool, n, d), sum = pp_create_matrix(&pool, d, d);
    double *weights = create_test_matrix(&pool, n, 1).data;
    for (size_t row = 0; row < PP_BLOCK_ROWS; row++)
      weights[row] = fabs(weights[row]);
    assert_int_equal(pp_add_outer_products(&(pp_task){}, y, weights, sum), PP_OK);
    assert_matrices_near(sum, sum_outer_products(&pool, y, weights), 1e-11);
  }
}

TEST(cholesky_gives_solution_and_determinant) {
  for (size_t i = 0; i < ARRAY_LENGTH(ORDERS); i++) {
    PP_SCOPED_POOL(pool);
    size_t d = ORDERS[i];
    pp_matrix matrix = sum_outer_products(&pool, create_test_matrix(&pool, 2 * d, d), nullptr);
    pp_matrix lower = pp_clone_matrix(&pool, matrix), reconstructed = pp_create_matrix(&pool, d, d);
    assert_true(pp_factor_cholesky(lower));
    pp_compute_gram_matrix(PP_NO_TRANSPOSE, lower, reconstructed);
    assert_matrices_near(reconstructed, matrix, 1e-11);

    pp_matrix y = create_test_matrix(&pool, 2, d), x = pp_clone_matrix(&pool, y);
    pp_matrix forward_solution = pp_clone_matrix(&pool, y);
    pp_solve_cholesky(lower, x);
    pp_solve_lower_triangular(lower, forward_solution);
    double *values = PP_ALLOCATE(&pool, double, d), log_product = 0;
    assert_int_equal(pp_compute_eigenpairs(&(pp_task){}, matrix, values, (pp_matrix){}), PP_OK);
    for (size_t k = 0; k < d; k++) {
      assert_near(pp_compute_dot_product(pp_get_row(matrix, k), pp_get_row(x, 1), d),
                  pp_get_row(y, 1)[k], 1e-11);
      assert_near(pp_compute_dot_product(pp_get_row(lower, k), pp_get_row(forward_solution, 1), d),
                  pp_get_row(y, 1)[k], 1e-11);
      log_product += log(values[k]);
    }
    assert_near(pp_compute_log_determinant(lower), log_product, 1e-9);
  }
}

TEST(cholesky_rejects_non_positive_definite_matrices) {
  assert_false(pp_factor_cholesky((pp_matrix){2, 2, (double[]){1, 2, 2, 1}}));
  assert_false(pp_factor_cholesky((pp_matrix){2, 2, (double[]){1, 1, 1, 1}}));
  assert_false(pp_factor_cholesky((pp_matrix){2, 2, (double[]){1, NAN, NAN, 1}}));
}

static pp_status decompose_copy(pp_task *task, void *context, size_t job, void *) {
  const pp_matrix *matrices = context;
  PP_SCOPED_POOL(pool);
  return pp_compute_eigenpairs(task, matrices[0], PP_ALLOCATE(&pool, double, matrices[0].row_count),
                               matrices[job + 1]);
}

TEST(parallel_eigendecomposition_is_bit_identical) {
  constexpr size_t MATRIX_ORDER = 210;
  constexpr int JOB_COUNT = 7;
  PP_SCOPED_POOL(pool);
  pp_matrix y = create_test_matrix(&pool, 300, MATRIX_ORDER),
            matrix = sum_outer_products(&pool, y, nullptr);
  pp_matrix serial_result = pp_create_matrix(&pool, MATRIX_ORDER, MATRIX_ORDER),
            matrices[JOB_COUNT + 1] = {matrix};
  for (size_t job = 1; job <= JOB_COUNT; job++)
    matrices[job] = pp_create_matrix(&pool, MATRIX_ORDER, MATRIX_ORDER);
  assert_int_equal(pp_compute_eigenpairs(&(pp_task){}, matrix, y.data, serial_result), PP_OK);
  pp_jobs jobs = {.job_count = JOB_COUNT, .cost = 1e9, .context = matrices, .run = decompose_copy};
  assert_int_equal(pp_run_jobs(&(pp_task){.thread_count = 4}, &jobs), PP_OK);
  for (size_t job = 1; job <= JOB_COUNT; job++)
    assert_matrices_near(matrices[job], serial_result, 0);
}

#ifdef __ELF__
typedef struct product_context {
  pp_matrix factor, product;
  int product_count;
} product_context;

static void compute_ten_products(void *context) {
  for (product_context *progress = context; progress->product_count < 10; progress->product_count++)
    pp_compute_gram_matrix(PP_NO_TRANSPOSE, progress->factor, progress->product);
}

static bool has_three_products(void *context) {
  return ((product_context *)context)->product_count == 3;
}

TEST(computation_is_interruptible_between_blas_calls) {
  PP_SCOPED_POOL(pool);
  product_context progress = {create_test_matrix(&pool, 9, 9), pp_create_matrix(&pool, 9, 9), 0};
  pp_run_interruptible_call(compute_ten_products, has_three_products, &progress);
  assert_int_equal(progress.product_count, 3);
  compute_ten_products(&progress);
  assert_int_equal(progress.product_count, 10);
}
#endif

TEST(generalized_eigenvectors_diagonalize_both_matrices) {
  for (size_t i = 0; i < ARRAY_LENGTH(ORDERS); i++) {
    PP_SCOPED_POOL(pool);
    size_t d = ORDERS[i];
    pp_matrix symmetric = sum_outer_products(&pool, create_test_matrix(&pool, d, d), nullptr),
              metric = sum_outer_products(&pool, create_test_matrix(&pool, 3 * d, d), nullptr);
    pp_matrix vectors = pp_create_matrix(&pool, d, d), product = pp_create_matrix(&pool, d, d),
              expected = pp_create_matrix(&pool, d, d);
    double *values = PP_ALLOCATE(&pool, double, d);
    assert_int_equal(
        pp_compute_generalized_eigenpairs(&(pp_task){}, symmetric, metric, values, vectors), PP_OK);
    assert_int_equal(pp_compute_congruence(metric, vectors, product), PP_OK);
    pp_add_to_diagonal(expected, 1);
    assert_matrices_near(product, expected, 1e-11);
    for (size_t k = 0; k < d; k++) {
      pp_get_row(expected, k)[k] = values[k];
      assert_compare(values[k], <=, values[k - (k > 0)]);
    }
    assert_int_equal(pp_compute_congruence(symmetric, vectors, product), PP_OK);
    assert_matrices_near(product, expected, 1e-11);
  }
}

TEST(completed_basis_is_orthonormal_and_keeps_fixed_columns) {
  for (size_t i = 0; i < ARRAY_LENGTH(ORDERS); i++) {
    PP_SCOPED_POOL(pool);
    size_t d = ORDERS[i], fixed_count = d / 2;
    pp_matrix fixed = create_test_matrix(&pool, d, fixed_count),
              basis = create_test_matrix(&pool, d, d), identity = pp_create_matrix(&pool, d, d);
    pp_orthonormalize_columns(fixed);
    pp_set_columns(fixed, 0, basis);
    assert_int_equal(pp_complete_basis(&(pp_task){}, fixed_count, basis), PP_OK);
    pp_add_to_diagonal(identity, 1);
    assert_matrices_near(sum_outer_products(&pool, basis, nullptr), identity, 1e-12);
    assert_matrices_near(pp_clone_columns(&pool, basis, 0, fixed_count), fixed, 0);
  }
}
