/* The quadratic index of a normal mixture, against the standard normal (Hui 2008, chapter 5).
 *
 * With precisions P and means mu, the product of two components over the standard normal is a
 * multiple of the normal density with covariance S = (P_k + P_l - I)^-1 and some mean m. The pair
 * adds that multiple of (I - P_k) S (I - P_l) + g_k g_l', where g_k = m - P_k (m - mu_k). */
#include "core/linalg/decomposition.h"
#include "core/model/mixture.h"

#include <float.h>
#include <math.h>

/* The integral diverges at a variance of 2, and within 1e-9 of that rounding error dominates the
 * result. */
constexpr double MAX_COMPONENT_VARIANCE = 2 - 1e-9;

typedef struct inverted_component {
  const double *mean;
  pp_matrix excess_precision; /* P - I */
  double log_factor;          /* log(weight * sqrt(det P)) */
} inverted_component;

static pp_status invert_component(pp_task *task, pp_pool *pool, const pp_component *component,
                                  inverted_component *result) {
  size_t d = component->covariance.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix axes = pp_create_matrix(&scratch, d, d);
  double *variances = PP_ALLOCATE(&scratch, double, d);
  *result =
      (inverted_component){component->mean, pp_create_matrix(pool, d, d), log(component->weight)};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_compute_eigenpairs(task, component->covariance, variances, axes));
  if (variances[0] >= MAX_COMPONENT_VARIANCE)
    return pp_raise_input_error(task, PP_ERROR_MIXTURE_QF_INFINITE,
                                .counts = {component->row_number});
  if (!(variances[d - 1] >= DBL_MIN))
    return pp_set_narrow_component_error(task);
  for (size_t i = 0; i < d; i++)
    result->log_factor -= log(variances[i]) / 2;
  PP_TRY(pp_compute_matrix_power(axes, variances, -1, result->excess_precision));
  pp_add_to_diagonal(result->excess_precision, -1);
  return PP_OK;
}

/* The workspace for one pair of components. */
typedef struct pair_workspace {
  pp_matrix cholesky_factor, solution, term; /* d by d; cholesky_factor is that of S^-1 */
  pp_matrix offset, gradient_k, gradient_l;  /* one row each */
} pair_workspace;

/* Sets g = mu - (P - I) offset, for the offset m - mu, and returns offset' P offset. */
static double compute_gradient(const inverted_component *component, const double *offset,
                               pp_matrix g) {
  double quadratic_form = 0;
  for (size_t i = 0; i < g.column_count; i++) {
    double excess_product =
        pp_compute_dot_product(pp_get_row(component->excess_precision, i), offset, g.column_count);
    g.data[i] = component->mean[i] - excess_product;
    quadratic_form += offset[i] * (excess_product + offset[i]);
  }
  return quadratic_form;
}

/* m is computed as an offset from a component mean, which preserves precision for narrow
 * components. */
static pp_status add_component_pair(pp_task *task, const inverted_component *k,
                                    const inverted_component *l, double multiplicity,
                                    const pair_workspace *workspace, pp_matrix sum) {
  size_t d = sum.row_count;
  double *offset = workspace->offset.data, *mean_difference = workspace->gradient_l.data;
  pp_copy_matrix(k->excess_precision, workspace->cholesky_factor);
  pp_add_scaled_matrix(l->excess_precision, 1, workspace->cholesky_factor);
  pp_add_to_diagonal(workspace->cholesky_factor, 1);
  if (!pp_factor_cholesky(workspace->cholesky_factor))
    return pp_set_narrow_component_error(task);
  for (size_t i = 0; i < d; i++)
    mean_difference[i] = l->mean[i] - k->mean[i];
  for (size_t i = 0; i < d; i++)
    offset[i] =
        pp_compute_dot_product(pp_get_row(l->excess_precision, i), mean_difference, d) + l->mean[i];
  pp_solve_cholesky(workspace->cholesky_factor, workspace->offset);
  double exponent = pp_compute_log_determinant(workspace->cholesky_factor) +
                    compute_gradient(k, offset, workspace->gradient_k);
  for (size_t i = 0; i < d; i++) {
    exponent -= pow(k->mean[i] + offset[i], 2);
    offset[i] -= mean_difference[i];
  }
  exponent += compute_gradient(l, offset, workspace->gradient_l);

  pp_copy_matrix(k->excess_precision, workspace->solution);
  pp_solve_cholesky(workspace->cholesky_factor, workspace->solution);
  pp_multiply_matrices(PP_NO_TRANSPOSE, workspace->solution, l->excess_precision, workspace->term);
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, workspace->gradient_k, workspace->gradient_l,
                       workspace->term);
  double half_weight = multiplicity / 2 * exp(k->log_factor + l->log_factor - exponent / 2);
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < d; j++)
      pp_get_row(sum, i)[j] +=
          half_weight * (pp_get_row(workspace->term, i)[j] + pp_get_row(workspace->term, j)[i]);
  return PP_OK;
}

pp_status pp_solve_mixture_qf(pp_task *task, pp_pool *pool, const pp_component *components,
                              size_t component_count, pp_solution *solution) {
  size_t d = solution->direction_count;
  inverted_component *inverses = PP_ALLOCATE(pool, inverted_component, component_count);
  pp_matrix sum = pp_create_matrix(pool, d, d);
  pair_workspace workspace = {pp_create_matrix(pool, d, d), pp_create_matrix(pool, d, d),
                              pp_create_matrix(pool, d, d), pp_create_matrix(pool, 1, d),
                              pp_create_matrix(pool, 1, d), pp_create_matrix(pool, 1, d)};
  PP_TRY(pp_check_allocations(pool));
  for (size_t k = 0; k < component_count; k++) {
    PP_TRY(invert_component(task, pool, &components[k], &inverses[k]));
    for (size_t l = 0; l <= k; l++) {
      PP_TRY(pp_check_interrupt(task));
      PP_TRY(add_component_pair(task, &inverses[k], &inverses[l], l < k ? 2 : 1, &workspace, sum));
    }
  }
  if (!pp_is_all_finite(sum.data, d * d) || isinf(pp_compute_trace(sum)))
    return pp_raise_input_error(task, PP_ERROR_MIXTURE_QF_OVERFLOW);
  PP_TRY(pp_solve_symmetric_matrix(task, sum, solution));
  for (size_t k = 0; k < d; k++) /* negative values are rounding error */
    solution->eigenvalues[k] = fmax(0, solution->eigenvalues[k]);
  return PP_OK;
}
