#include "core/model/mixture.h"

#include "core/linalg/decomposition.h"
#include "core/preprocessing/whitening.h"
#include "core/refinement/refine.h"

#include <float.h>
#include <math.h>

/* Allows for the rounding error of a covariance that was computed, or printed to 15 digits. */
constexpr double SYMMETRY_TOLERANCE = 1e-12;

/* Above this condition number the smallest eigenvalues have fewer than six significant digits. */
constexpr double MAX_CONDITION_NUMBER = 1e10;

/* result_ij = covariance_ij / (sd_i sd_j) */
static void standardize_covariance(pp_matrix covariance, const pp_moments *moments,
                                   pp_matrix result) {
  for (size_t i = 0; i < result.row_count; i++)
    for (size_t j = 0; j < result.row_count; j++)
      pp_get_row(result, i)[j] = pp_get_row(covariance, i)[j] / moments[i].sd / moments[j].sd;
}

static pp_status check_correlations(pp_task *task, pp_matrix correlation, double *eigenvalues) {
  size_t d = correlation.row_count;
  bool is_bounded = true;
  for (size_t i = 0; i < d; i++)
    for (size_t j = 0; j < i; j++) {
      if (fabs(pp_get_row(correlation, i)[j] - pp_get_row(correlation, j)[i]) > SYMMETRY_TOLERANCE)
        return pp_raise_input_error(task, PP_ERROR_ASYMMETRIC_COVARIANCE,
                                    .counts = {j + 1, i + 1, i + 1, j + 1});
      is_bounded &= fabs(pp_get_row(correlation, i)[j]) < 1;
    }
  if (is_bounded)
    PP_TRY(pp_compute_eigenpairs(task, correlation, eigenvalues, (pp_matrix){}));
  if (is_bounded && eigenvalues[d - 1] > 10 * DBL_EPSILON * eigenvalues[0])
    return PP_OK;
  return pp_raise_input_error(task, PP_ERROR_INDEFINITE_COVARIANCE);
}

pp_status pp_check_component(pp_task *task, const pp_component *component) {
  if (component->weight < 0)
    return pp_raise_input_error(task, PP_ERROR_NEGATIVE_WEIGHT);
  size_t d = component->covariance.row_count;
  PP_SCOPED_POOL(scratch);
  pp_moments *moments = PP_ALLOCATE(&scratch, pp_moments, d);
  double *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  pp_matrix correlation = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < d; j++) {
    double variance = pp_get_row(component->covariance, j)[j];
    if (variance < DBL_MIN)
      return pp_raise_input_error(task, PP_ERROR_NONPOSITIVE_VARIANCE, .counts = {j + 1, j + 1});
    moments[j].sd = sqrt(variance);
  }
  standardize_covariance(component->covariance, moments, correlation);
  return check_correlations(task, correlation, eigenvalues);
}

typedef struct normal_mixture {
  size_t component_count, dimension_count;
  pp_component *components;
} normal_mixture;

/* Copies the components of positive weight, with the weights normalized to sum to 1. */
static pp_status normalize_weights(pp_task *task, pp_pool *pool, const pp_component *components,
                                   size_t component_count, normal_mixture *distribution) {
  *distribution = (normal_mixture){0, components->covariance.row_count,
                                   PP_ALLOCATE(pool, pp_component, component_count)};
  PP_TRY(pp_check_allocations(pool));
  double max_weight = 0, total = 0;
  for (size_t k = 0; k < component_count; k++)
    max_weight = fmax(max_weight, components[k].weight);
  if (max_weight == 0)
    return pp_raise_input_error(task, PP_ERROR_ZERO_WEIGHTS);
  for (size_t k = 0; k < component_count; k++)
    total += components[k].weight / max_weight;
  for (size_t k = 0; k < component_count; k++) {
    double proportion = components[k].weight / max_weight / total;
    if (proportion > 0)
      distribution->components[distribution->component_count++] = (pp_component){
          proportion,
          pp_clone_memory(pool, components[k].mean, distribution->dimension_count, sizeof(double)),
          pp_clone_matrix(pool, components[k].covariance), components[k].row_number};
  }
  return pp_check_allocations(pool);
}

static pp_moments compute_marginal_moments(const normal_mixture *distribution, size_t j) {
  pp_moments moments = {};
  for (size_t k = 0; k < distribution->component_count; k++)
    moments.mean += distribution->components[k].weight * distribution->components[k].mean[j];
  for (size_t k = 0; k < distribution->component_count; k++)
    moments.mean_correction +=
        distribution->components[k].weight * (distribution->components[k].mean[j] - moments.mean);
  for (size_t k = 0; k < distribution->component_count; k++) {
    const pp_component *component = &distribution->components[k];
    double rms_deviation = hypot(sqrt(pp_get_row(component->covariance, j)[j]),
                                 component->mean[j] - moments.mean - moments.mean_correction);
    moments.sd = hypot(moments.sd, sqrt(component->weight) * rms_deviation);
  }
  return moments;
}

/* Transforms the components to coordinates in which the mixture has mean 0 and identity covariance.
 */
static pp_status whiten_mixture(pp_task *task, pp_pool *pool, normal_mixture *distribution,
                                pp_whitening *whitening) {
  size_t d = distribution->dimension_count;
  pp_moments *moments = whitening->moments = PP_ALLOCATE(pool, pp_moments, d);
  pp_matrix total_covariance = pp_create_matrix(pool, d, d), axes = pp_create_matrix(pool, d, d);
  pp_matrix standardized = pp_create_matrix(pool, 1, d);
  double *sigma = PP_ALLOCATE(pool, double, d);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < d; j++)
    moments[j] = compute_marginal_moments(distribution, j);
  for (pp_component *component = distribution->components;
       component < distribution->components + distribution->component_count; component++) {
    for (size_t j = 0; j < d; j++)
      component->mean[j] = pp_standardize_value(&moments[j], component->mean[j]);
    standardize_covariance(component->covariance, moments, component->covariance);
    pp_add_scaled_matrix(component->covariance, component->weight, total_covariance);
    PP_TRY(pp_add_outer_products(task, (pp_matrix){1, d, component->mean}, &component->weight,
                                 total_covariance));
  }
  PP_TRY(pp_compute_eigenpairs(task, total_covariance, sigma, axes));
  if (!(sigma[d - 1] * MAX_CONDITION_NUMBER > sigma[0]))
    return pp_raise_input_error(task, PP_ERROR_SINGULAR_MIXTURE);
  for (size_t k = 0; k < d; k++)
    sigma[k] = sqrt(sigma[k]);
  PP_TRY(pp_build_whitening(pool, axes, sigma, whitening));

  for (pp_component *component = distribution->components;
       component < distribution->components + distribution->component_count; component++) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix mean = {1, d, component->mean};
    pp_copy_matrix(mean, standardized);
    pp_multiply_matrices(PP_NO_TRANSPOSE, standardized, whitening->map, mean);
    PP_TRY(pp_compute_congruence(component->covariance, whitening->map, component->covariance));
  }
  return PP_OK;
}

static const struct {
  const pp_estimator *estimator;
  pp_mixture_solver *solve;
} SOLVERS[] = {{&pp_jf2_estimator, pp_solve_mixture_jf2}, {&pp_qf_estimator, pp_solve_mixture_qf}};

pp_status pp_fit_mixture(pp_task *task, pp_pool *pool, const pp_component *components,
                         size_t component_count, const pp_estimator *estimator, pp_fit *fit) {
  size_t solver_index = 0;
  while (solver_index < PP_ARRAY_LENGTH(SOLVERS) && SOLVERS[solver_index].estimator != estimator)
    solver_index++;
  if (solver_index == PP_ARRAY_LENGTH(SOLVERS))
    return pp_raise_input_error(task, PP_ERROR_MIXTURE_INDEX,
                                .name = pp_get_estimator_name(estimator));
  PP_SCOPED_POOL(scratch);
  normal_mixture distribution;
  PP_TRY(normalize_weights(task, &scratch, components, component_count, &distribution));
  pp_whitening whitening = {};
  PP_TRY(whiten_mixture(task, &scratch, &distribution, &whitening));
  pp_prepared_data prepared = {.preparation = {.encoder = {distribution.dimension_count},
                                               .moments = whitening.moments,
                                               .whitener = whitening.map,
                                               .precision = PP_DOUBLE_ROUNDING_ERROR},
                               .excluded_row_count = SIZE_MAX,
                               .axes = whitening.axes,
                               .loadings = whitening.loadings};
  pp_basis basis = pp_get_whitened_basis(&prepared);
  pp_solution solution =
      pp_create_solution(&scratch, distribution.dimension_count, distribution.dimension_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(SOLVERS[solver_index].solve(task, &scratch, distribution.components,
                                     distribution.component_count, &solution));
  *fit = (pp_fit){.estimator = estimator};
  PP_TRY(pp_build_fit(pool, &basis, &solution, fit));
  fit->kind = PP_FIT_MIXTURE;
  return PP_OK;
}
