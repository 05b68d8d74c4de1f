/* The null distribution of the test of roots when each class has its own covariance S_g, and Box's
 * M.
 *
 * If k roots are nonzero, Bartlett's statistic is a quadratic form in the class means, with mean
 * sum R_gg trace S_g and variance 2 sum R_gh^2 trace(S_g S_h). Here S_g covers the canonical
 * directions after the first k, and R projects out the grand mean and the means of the k nonzero
 * roots. */
#include "core/linalg/decomposition.h"
#include "core/projection/lda.h"

#include "core/stats/distributions.h"

#include <math.h>

/* These limit the comparison to about 200 MB and 1 second. */
constexpr double MAX_ELEMENTS = 1 << 24;
constexpr double MAX_MULTIPLICATIONS = 2e10;
constexpr size_t MAX_CLASSES = 1000;

/* A class covariance is numerically singular if its conditional standard deviation in some
 * direction is below this fraction of the pooled one. */
constexpr double MIN_RELATIVE_SD = 1e-6;

bool pp_can_compare_covariances(size_t class_count, size_t d) {
  double element_count = (double)class_count * (double)d * (double)d;
  return class_count <= MAX_CLASSES && element_count <= MAX_ELEMENTS &&
         element_count * (double)class_count <= MAX_MULTIPLICATIONS;
}

/* Returns the offset of row `i` in a row-major packed upper triangle of dimension `d`. */
static size_t get_packed_row_offset(size_t d, size_t i) {
  return i * (2 * d + 1 - i) / 2;
}

/* Packs `covariance` into column `group`, scaled so that the dot product of two columns is the
 * trace of the product of their matrices. */
static void pack_covariance(pp_matrix covariance, size_t group, pp_matrix packed_covariances) {
  for (size_t i = 0, packed_index = 0; i < covariance.row_count; i++)
    for (size_t j = i; j < covariance.row_count; j++)
      pp_get_row(packed_covariances, packed_index++)[group] =
          pp_get_row(covariance, i)[j] * (j > i ? sqrt(2) : 1);
}

/* Returns NaN if `covariance` is singular. Overwrites `covariance`. */
static double compute_log_determinant(pp_matrix covariance) {
  bool is_nonsingular = pp_factor_cholesky(covariance);
  for (size_t i = 0; i < covariance.row_count; i++)
    is_nonsingular &= pp_get_row(covariance, i)[i] > MIN_RELATIVE_SD;
  return is_nonsingular ? pp_compute_log_determinant(covariance) : NAN;
}

/* Transforms the covariances to canonical coordinates. A class of one row gets the pooled
 * covariance, the identity. */
static pp_status compute_canonical_covariances(pp_task *task, const pp_class_covariances *classes,
                                               pp_matrix basis, pp_matrix packed_covariances) {
  for (size_t group = 0; group < classes->covariances.row_count; group++) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix covariance = {basis.row_count, basis.row_count,
                            pp_get_row(classes->covariances, group)};
    double effective_size = classes->effective_sizes[group];
    PP_TRY(pp_compute_congruence(covariance, basis, covariance));
    pp_scale_matrix(covariance, effective_size > 1.5 ? effective_size / (effective_size - 1) : 0);
    pp_add_to_diagonal(covariance, effective_size > 1.5 ? 0 : 1);
    pack_covariance(covariance, group, packed_covariances);
  }
  return PP_OK;
}

/* Box (1949), by his chi-square approximation. NaN if some covariance is singular. */
static pp_status run_box_test(pp_task *task, const pp_class_covariances *classes, pp_matrix pooled,
                              double *p_value) {
  double d = (double)pooled.row_count,
         between_degrees_of_freedom = (double)classes->covariances.row_count - 1;
  double statistic = 0, total = 0, reciprocal_sum = 0;
  for (size_t group = 0; group < classes->covariances.row_count; group++) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix covariance = {pooled.row_count, pooled.row_count,
                            pp_get_row(classes->covariances, group)};
    double degrees_of_freedom = classes->effective_sizes[group] - 1;
    pp_add_scaled_matrix(covariance, degrees_of_freedom, pooled);
    statistic -= degrees_of_freedom > d - 0.5
                     ? degrees_of_freedom * compute_log_determinant(covariance)
                     : NAN;
    total += degrees_of_freedom;
    reciprocal_sum += 1 / degrees_of_freedom;
  }
  pp_scale_matrix(pooled, 1 / total);
  statistic += total * compute_log_determinant(pooled);
  statistic *= 1 - (reciprocal_sum - 1 / total) * (2 * d * d + 3 * d - 1) /
                       (6 * (d + 1) * between_degrees_of_freedom);
  *p_value =
      statistic < 0
          ? 1
          : pp_compute_chi_square_survival(statistic, between_degrees_of_freedom * d * (d + 1) / 2);
  return PP_OK;
}

/* Adds to `sum` `sign` times the projector onto a score's class `means`, each multiplied by the
 * square root of its class size. Those vectors are orthogonal for different scores. If `means` is
 * nullptr, every mean is 1. */
static void add_projection(const double *sizes, const double *means, size_t stride, double sign,
                           double *basis_vector, pp_matrix sum) {
  for (size_t group = 0; group < sum.row_count; group++)
    basis_vector[group] = sqrt(sizes[group]) * (means ? means[group * stride] : 1);
  double squared_norm = pp_compute_dot_product(basis_vector, basis_vector, sum.row_count);
  for (size_t group = 0; group < sum.row_count && squared_norm > 0; group++)
    pp_add_scaled_matrix((pp_matrix){1, sum.row_count, basis_vector},
                         sign * basis_vector[group] / squared_norm, pp_slice_rows(sum, group, 1));
}

/* Iterates from the last root to the first, so that each trace is a cumulative sum. */
static pp_status compute_null_moments(pp_task *task, pp_matrix packed_covariances, size_t d,
                                      const double *sizes, pp_matrix means, pp_matrix moments) {
  size_t class_count = packed_covariances.column_count, direction_count = means.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix residual_projector = pp_create_matrix(&scratch, class_count, class_count);
  pp_matrix products = pp_create_matrix(&scratch, class_count, class_count);
  double *traces = PP_ALLOCATE(&scratch, double, class_count),
         *basis_vector = PP_ALLOCATE(&scratch, double, class_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_add_to_diagonal(residual_projector, 1);
  add_projection(sizes, nullptr, 0, -1, basis_vector, residual_projector);
  for (size_t k = 0; k < direction_count; k++)
    add_projection(sizes, &means.data[k], direction_count, -1, basis_vector, residual_projector);
  for (size_t k = d; k-- > 0;) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix row = pp_slice_rows(packed_covariances, get_packed_row_offset(d, k), d - k);
    pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE, row, products);
    pp_add_rows(pp_slice_rows(row, 0, 1), nullptr, traces);
    if (k >= direction_count)
      continue;
    add_projection(sizes, &means.data[k], direction_count, 1, basis_vector, residual_projector);
    for (size_t group = 0; group < class_count; group++)
      pp_get_row(moments, k)[0] += pp_get_row(residual_projector, group)[group] * traces[group];
    for (size_t i = 0; i < pp_count_elements(residual_projector); i++)
      pp_get_row(moments, k)[1] +=
          residual_projector.data[i] * residual_projector.data[i] * products.data[i];
  }
  return PP_OK;
}

pp_status pp_compare_covariances(pp_task *task, pp_pool *pool, const pp_class_covariances *classes,
                                 pp_matrix basis, pp_fit *fit) {
  size_t d = basis.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix packed_covariances =
      pp_create_matrix(&scratch, get_packed_row_offset(d, d), classes->covariances.row_count);
  pp_matrix pooled = pp_create_matrix(&scratch, d, d);
  pp_lda_parameters *parameters = fit->parameters;
  parameters->null_moments = pp_create_matrix(pool, fit->classes.means.column_count, 2);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(compute_canonical_covariances(task, classes, basis, packed_covariances));
  PP_TRY(compute_null_moments(task, packed_covariances, d, classes->sizes, fit->classes.means,
                              parameters->null_moments));
  return run_box_test(task, classes, pooled, &parameters->box_p_value);
}
