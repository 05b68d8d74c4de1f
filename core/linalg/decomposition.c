/* Only the LAPACKE _work interfaces are used: the others
 * allocate memory, and print a message if allocation fails. */
#include "core/linalg/decomposition.h"

#include "core/platform/blas.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

pp_status pp_check_lapack_info(pp_task *task, const char *routine, int info) {
  if (info == 0)
    return PP_OK;
  return pp_raise_input_error(task, PP_ERROR_LAPACK, .name = routine, .value = info);
}

/* Below this order a decomposition takes under 5 ms. */
constexpr size_t MIN_INTERRUPTIBLE_ORDER = 200;

/* LAPACK is column-major, so it operates on the transpose of each matrix. */
typedef struct lapack_call {
  pp_task *task;
  pp_matrix matrix; /* overwritten */
  double *metric;   /* dsygvd only; overwritten */
  int fixed_count;  /* dgeqrf only: the number of columns to factor */
  double *values, *left_vectors, *right_vectors, *workspace;
  int workspace_size, *integer_workspace, integer_workspace_size, info;
  char job;
} lapack_call;

static void run_dsyevd(void *context) {
  lapack_call *call = context;
  int n = (int)call->matrix.row_count;
  call->info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, call->job, 'L', n, call->matrix.data, n,
                                   call->values, call->workspace, call->workspace_size,
                                   call->integer_workspace, call->integer_workspace_size);
}

static void run_dsygvd(void *context) {
  lapack_call *call = context;
  int n = (int)call->matrix.row_count;
  call->info = LAPACKE_dsygvd_work(
      LAPACK_COL_MAJOR, 1, call->job, 'L', n, call->matrix.data, n, call->metric, n, call->values,
      call->workspace, call->workspace_size, call->integer_workspace, call->integer_workspace_size);
}

/* Replaces the matrix by the square Q of the QR decomposition of its first columns. */
static void run_dgeqrf_and_dorgqr(void *context) {
  lapack_call *call = context;
  int n = (int)call->matrix.row_count;
  call->info = LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, n, call->fixed_count, call->matrix.data, n,
                                   call->values, call->workspace, call->workspace_size);
  if (call->info == 0)
    call->info = LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, n, n, call->fixed_count, call->matrix.data,
                                     n, call->values, call->workspace, call->workspace_size);
}

static void run_dgesdd(void *context) {
  lapack_call *call = context;
  int m = (int)call->matrix.column_count, n = (int)call->matrix.row_count;
  call->info = LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, call->job, m, n, call->matrix.data, m,
                                   call->values, call->left_vectors, m, call->right_vectors, m,
                                   call->workspace, call->workspace_size, call->integer_workspace);
}

static bool is_interrupted(void *context) {
  return pp_check_interrupt(((lapack_call *)context)->task) != PP_OK;
}

static pp_status run_decomposition(lapack_call *call, const char *routine,
                                   void (*run_routine)(void *)) {
  PP_SCOPED_POOL(scratch);
  call->workspace = PP_ALLOCATE(&scratch, double, (size_t)call->workspace_size);
  call->integer_workspace = PP_ALLOCATE(&scratch, int, (size_t)call->integer_workspace_size);
  PP_TRY(pp_check_allocations(&scratch));
  if (call->matrix.column_count < MIN_INTERRUPTIBLE_ORDER) {
    run_routine(call);
  } else {
    pp_run_interruptible_call(run_routine, is_interrupted, call);
    PP_TRY(pp_check_interrupt(call->task));
  }
  return pp_check_lapack_info(call->task, routine, call->info);
}

static pp_status require_finite(pp_task *task, pp_matrix matrix) {
  if (pp_is_all_finite(matrix.data, pp_count_elements(matrix)))
    return pp_check_interrupt(task);
  return pp_raise_input_error(task, PP_ERROR_SUM_OVERFLOW);
}

/* An empty `metric` is the identity. */
pp_status pp_compute_generalized_eigenpairs(pp_task *task, pp_matrix symmetric, pp_matrix metric,
                                            double *values, pp_matrix vectors) {
  size_t d = symmetric.row_count;
  PP_TRY(require_finite(task, metric));
  PP_TRY(require_finite(task, symmetric));
  PP_SCOPED_POOL(scratch);
  double *ascending_values = PP_ALLOCATE(&scratch, double, d);
  pp_matrix eigenvectors = pp_clone_matrix(&scratch, symmetric);
  metric = pp_clone_matrix(&scratch, metric);
  PP_TRY(pp_check_allocations(&scratch));
  lapack_call call = {.task = task,
                      .matrix = eigenvectors,
                      .metric = metric.data,
                      .values = ascending_values,
                      .job = vectors.data ? 'V' : 'N',
                      .workspace_size = (int)(1 + 64 * d + (vectors.data ? 2 * d * d : 0)),
                      .integer_workspace_size = (int)(3 + 5 * d)};
  PP_TRY(metric.data ? run_decomposition(&call, "dsygvd", run_dsygvd)
                     : run_decomposition(&call, "dsyevd", run_dsyevd));
  for (size_t k = 0; k < d; k++) {
    values[k] = ascending_values[d - 1 - k];
    for (size_t i = 0; vectors.data && i < d; i++)
      pp_get_row(vectors, i)[k] = pp_get_row(eigenvectors, d - 1 - k)[i];
  }
  return PP_OK;
}

pp_status pp_compute_eigenpairs(pp_task *task, pp_matrix symmetric, double *values,
                                pp_matrix vectors) {
  return pp_compute_generalized_eigenpairs(task, symmetric, (pp_matrix){}, values, vectors);
}

/* The left singular vectors of `matrix` are the right singular vectors of its transpose. */
pp_status pp_compute_svd(pp_task *task, pp_matrix matrix, double *values, pp_matrix vectors) {
  PP_TRY(require_finite(task, matrix));
  size_t m = matrix.column_count;
  PP_SCOPED_POOL(scratch);
  lapack_call call = {.task = task,
                      .matrix = pp_clone_matrix(&scratch, matrix),
                      .left_vectors = pp_create_matrix(&scratch, m, m).data,
                      .right_vectors = vectors.data,
                      .job = 'S',
                      .workspace_size = (int)(4 * m * m + 71 * m + 64 * matrix.row_count),
                      .integer_workspace_size = (int)(8 * m)};
  call.values = values;
  PP_TRY(pp_check_allocations(&scratch));
  return run_decomposition(&call, "dgesdd", run_dgesdd);
}

bool pp_factor_cholesky(pp_matrix matrix) {
  int n = (int)matrix.row_count;
  bool is_definite = n == 0 || LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, matrix.data, n) == 0;
  for (size_t i = 0; i < matrix.row_count; i++)
    memset(pp_get_row(matrix, i) + i + 1, 0, (matrix.row_count - i - 1) * sizeof(double));
  return is_definite && isfinite(pp_compute_trace(matrix)); /* OpenBLAS does not reject NaN */
}

static void solve_triangular(pp_matrix lower, bool is_transposed, pp_matrix rows) {
  int stride = (int)pp_max(1, lower.column_count); /* BLAS rejects a leading dimension of 0 */
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, is_transposed ? CblasTrans : CblasNoTrans,
              CblasNonUnit, (int)rows.row_count, (int)rows.column_count, 1, lower.data, stride,
              rows.data, stride);
}

void pp_solve_lower_triangular(pp_matrix lower, pp_matrix rows) {
  solve_triangular(lower, true, rows);
}

void pp_solve_cholesky(pp_matrix lower, pp_matrix rows) {
  solve_triangular(lower, true, rows);
  solve_triangular(lower, false, rows);
}

double pp_compute_log_determinant(pp_matrix lower) {
  double sum = 0;
  for (size_t i = 0; i < lower.row_count; i++)
    sum += log(pp_get_row(lower, i)[i]);
  return 2 * sum;
}

pp_status pp_compute_matrix_power(pp_matrix vectors, const double *values, double exponent,
                                  pp_matrix result) {
  PP_SCOPED_POOL(scratch);
  pp_matrix scaled = pp_create_matrix(&scratch, vectors.row_count, vectors.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_copy_matrix(vectors, scaled);
  for (size_t k = 0; k < vectors.column_count; k++)
    pp_scale_column(scaled, k, pow(values[k], exponent));
  pp_multiply_matrices(PP_TRANSPOSE_B, scaled, vectors, result);
  return PP_OK;
}

/* This many columns fit in the L1 cache. */
constexpr size_t COLUMN_BLOCK_SIZE = 64;

/* Subtracts the projection onto unit column `k` from `column_count` columns starting at
 * `first_column`. Accesses memory in row order. */
static void project_out_column(pp_matrix matrix, size_t k, size_t first_column,
                               size_t column_count) {
  double dot_products[COLUMN_BLOCK_SIZE];
  memset(dot_products, 0, column_count * sizeof *dot_products);
  for (size_t i = 0; i < matrix.row_count; i++)
    for (size_t j = 0; j < column_count; j++)
      dot_products[j] += pp_get_row(matrix, i)[k] * pp_get_row(matrix, i)[first_column + j];
  for (size_t i = 0; i < matrix.row_count; i++) {
    double *row = pp_get_row(matrix, i), pivot_value = row[k];
    for (size_t j = 0; j < column_count; j++)
      row[first_column + j] -= dot_products[j] * pivot_value;
  }
}

static void normalize_column(pp_matrix matrix, size_t k) {
  double sum_of_squares = 0;
  for (size_t i = 0; i < matrix.row_count; i++)
    sum_of_squares += pp_get_row(matrix, i)[k] * pp_get_row(matrix, i)[k];
  pp_scale_column(matrix, k, sum_of_squares > 0 ? 1 / sqrt(sum_of_squares) : 0);
}

/* Modified Gram-Schmidt. LAPACK's QR takes 3 to 4 times as long at typical small column counts, and
 * is slower up to 128 columns. */
void pp_orthonormalize_columns(pp_matrix matrix) {
  for (size_t first_column = 0; first_column < matrix.column_count;
       first_column += COLUMN_BLOCK_SIZE) {
    size_t end_column = pp_min(matrix.column_count, first_column + COLUMN_BLOCK_SIZE);
    for (size_t k = 0; k < first_column; k++)
      project_out_column(matrix, k, first_column, end_column - first_column);
    for (size_t k = first_column; k < end_column; k++) {
      normalize_column(matrix, k);
      project_out_column(matrix, k, k + 1, end_column - k - 1);
    }
  }
}

pp_status pp_complete_basis(pp_task *task, size_t fixed_count, pp_matrix basis) {
  size_t d = basis.row_count;
  PP_SCOPED_POOL(scratch);
  lapack_call call = {.task = task,
                      .matrix = pp_create_matrix(&scratch, d, d),
                      .fixed_count = (int)fixed_count,
                      .values = PP_ALLOCATE(&scratch, double, d),
                      .workspace_size = (int)(64 * d)};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < fixed_count; k++)
    for (size_t i = 0; i < d; i++)
      pp_get_row(call.matrix, k)[i] = pp_get_row(basis, i)[k];
  PP_TRY(require_finite(task, call.matrix));
  PP_TRY(run_decomposition(&call, "dgeqrf or dorgqr", run_dgeqrf_and_dorgqr));
  for (size_t k = fixed_count; k < d; k++)
    for (size_t i = 0; i < d; i++)
      pp_get_row(basis, i)[k] = pp_get_row(call.matrix, k)[i];
  return PP_OK;
}
