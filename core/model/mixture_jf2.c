/* jf2 of a normal mixture (Hui 2008, section 4.2). */
#include "core/linalg/decomposition.h"
#include "core/model/mixture.h"

#include <float.h>
#include <math.h>

/* sum += factor (matrix + scale vector vector') */
static void add_rank_one_update(pp_matrix matrix, double scale, const double *vector, double factor,
                                pp_matrix sum) {
  for (size_t i = 0; i < sum.row_count; i++)
    for (size_t j = 0; j < sum.row_count; j++)
      pp_get_row(sum, i)[j] += factor * (pp_get_row(matrix, i)[j] + scale * vector[i] * vector[j]);
}

/* The product of two components' densities is a multiple of a normal density. */
typedef struct density_product {
  double log_mass;
  pp_matrix precision;       /* (S_k + S_l)^-1 */
  double *scaled_difference; /* precision (m_k - m_l) */
  double *center;            /* m_k - S_k scaled_difference */
  pp_matrix covariance;      /* S_k precision S_l */
  pp_matrix workspace;
  double *variances, *difference;
} density_product;

static pp_status multiply_densities(pp_task *task, const pp_component *k, const pp_component *l,
                                    density_product *result) {
  size_t d = k->covariance.row_count;
  double *variances = result->variances, *difference = result->difference;
  pp_copy_matrix(k->covariance, result->precision);
  pp_add_scaled_matrix(l->covariance, 1, result->precision);
  PP_TRY(pp_compute_eigenpairs(task, result->precision, variances, result->workspace));
  if (!(variances[d - 1] >= DBL_MIN))
    return pp_set_narrow_component_error(task);
  PP_TRY(pp_compute_matrix_power(result->workspace, variances, -1, result->precision));
  pp_multiply_matrices(PP_NO_TRANSPOSE, k->covariance, result->precision, result->workspace);
  pp_multiply_matrices(PP_NO_TRANSPOSE, result->workspace, l->covariance, result->covariance);

  result->log_mass = log(k->weight) + log(l->weight);
  for (size_t i = 0; i < d; i++)
    difference[i] = k->mean[i] - l->mean[i];
  for (size_t i = 0; i < d; i++) {
    result->scaled_difference[i] =
        pp_compute_dot_product(pp_get_row(result->precision, i), difference, d);
    result->center[i] =
        k->mean[i] - pp_compute_dot_product(pp_get_row(result->workspace, i), difference, d);
    result->log_mass -=
        (log(2 * M_PI * variances[i]) + difference[i] * result->scaled_difference[i]) / 2;
  }
  return PP_OK;
}

/* `theta` is a running weighted mean, with masses stored as logarithms to avoid overflow. Its
 * second moment is central, to avoid cancellation for a narrow component. */
static void add_product(density_product *term, pp_theta *theta) {
  double max_log_mass = fmax(theta->log_mass, term->log_mass);
  double previous_mass = exp(theta->log_mass - max_log_mass),
         term_mass = exp(term->log_mass - max_log_mass);
  if (term_mass == 0)
    return;
  double previous_fraction = previous_mass / (previous_mass + term_mass),
         term_fraction = term_mass / (previous_mass + term_mass);
  theta->log_mass = max_log_mass + log(previous_mass + term_mass);
  for (size_t i = 0; i < theta->second_moment.row_count; i++) {
    term->center[i] -= theta->first_moment[i];
    theta->first_moment[i] += term_fraction * term->center[i];
  }
  pp_scale_matrix(theta->information, previous_fraction);
  pp_scale_matrix(theta->second_moment, previous_fraction);
  add_rank_one_update(term->precision, -1, term->scaled_difference, term_fraction,
                      theta->information);
  add_rank_one_update(term->covariance, previous_fraction, term->center, term_fraction,
                      theta->second_moment);
}

/* Propositions 3 to 6. The pairs (k, l) and (l, k) give the same term. */
static pp_status sum_products(pp_task *task, pp_pool *pool, const pp_component *components,
                              size_t component_count, pp_theta *theta) {
  size_t d = components->covariance.row_count;
  density_product term = {.precision = pp_create_matrix(pool, d, d),
                          .scaled_difference = PP_ALLOCATE(pool, double, d),
                          .center = PP_ALLOCATE(pool, double, d),
                          .covariance = pp_create_matrix(pool, d, d),
                          .workspace = pp_create_matrix(pool, d, d),
                          .variances = PP_ALLOCATE(pool, double, d),
                          .difference = PP_ALLOCATE(pool, double, d)};
  *theta = pp_create_theta(pool, d);
  PP_TRY(pp_check_allocations(pool));
  theta->log_mass = -INFINITY;
  for (size_t k = 0; k < component_count; k++)
    for (size_t l = 0; l <= k; l++) {
      PP_TRY(multiply_densities(task, &components[k], &components[l], &term));
      term.log_mass += l < k ? M_LN2 : 0;
      add_product(&term, theta);
    }
  return PP_OK;
}

pp_status pp_solve_mixture_jf2(pp_task *task, pp_pool *pool, const pp_component *components,
                               size_t component_count, pp_solution *solution) {
  pp_theta *theta = &solution->theta;
  double *origin = PP_ALLOCATE(pool, double, solution->direction_count);
  PP_TRY(sum_products(task, pool, components, component_count, theta));
  pp_theta centered_theta = {theta->log_mass, theta->information, theta->second_moment, origin};
  pp_status status = pp_solve_theta(task, &centered_theta, solution);
  PP_TRY(status == PP_DEGENERATE_DATA ? pp_set_narrow_component_error(task) : status);
  pp_matrix first_moment = {1, solution->direction_count, theta->first_moment};
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, first_moment, first_moment,
                       theta->second_moment);
  return PP_OK;
}
