/* Matrix decompositions, with the guarantees of matrix.h. */
#ifndef PP_LINALG_DECOMPOSITION_H
#define PP_LINALG_DECOMPOSITION_H

#include "core/linalg/matrix.h"

/* Computes eigenvalues in descending order and, unless vectors.data is NULL, eigenvectors as
 * columns. */
pp_status pp_compute_eigenpairs(pp_task *task, pp_matrix symmetric, double *values,
                                pp_matrix vectors);

/* Like pp_compute_eigenpairs, for symmetric v = lambda metric v. `metric` must be positive
 * definite. Each vector has v' metric v = 1. */
pp_status pp_compute_generalized_eigenpairs(pp_task *task, pp_matrix symmetric, pp_matrix metric,
                                            double *values, pp_matrix vectors);

/* result = vectors diag(values^exponent) vectors' */
pp_status pp_compute_matrix_power(pp_matrix vectors, const double *values, double exponent,
                                  pp_matrix result);

/* Computes descending singular values and left singular vectors. Requires row_count >=
 * column_count. */
pp_status pp_compute_svd(pp_task *task, pp_matrix matrix, double *values, pp_matrix vectors);

/* Replaces the symmetric `matrix`, of which only the lower triangle is read, by the lower
 * triangular L with L L' = matrix. Returns false, with undefined contents, if `matrix` is not
 * positive definite. */
bool pp_factor_cholesky(pp_matrix matrix);

/* Replaces each row y of `rows` by the x with L x = y. |x| is then y's Mahalanobis length. */
void pp_solve_lower_triangular(pp_matrix lower, pp_matrix rows);

/* Replaces each row y of `rows` by the x with L L' x = y. */
void pp_solve_cholesky(pp_matrix lower, pp_matrix rows);

/* log det(L L') */
double pp_compute_log_determinant(pp_matrix lower);

/* Replaces the columns, in order, by orthonormal ones with the same nested spans. */
void pp_orthonormalize_columns(pp_matrix matrix);

/* Keeps the first `fixed_count` columns of the square `basis`, which are orthonormal, and fills the
 * others with their orthogonal complement. */
pp_status pp_complete_basis(pp_task *task, size_t fixed_count, pp_matrix basis);

/* Converts the `info` code of a LAPACK `routine` to a status. */
pp_status pp_check_lapack_info(pp_task *task, const char *routine, int info);

#endif
