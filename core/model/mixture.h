/* The exact fit of a normal mixture, by jf2 (Hui 2008, section 4.2) or qf. */
#ifndef PP_MODEL_MIXTURE_H
#define PP_MODEL_MIXTURE_H

#include "core/model/fit.h"
#include "core/projection/index.h"

typedef struct pp_component {
  double weight; /* only the ratios of the weights matter */
  double *mean;
  pp_matrix covariance;
  size_t row_number; /* one-based, for error messages */
} pp_component;

/* Rejects a negative weight, and a covariance that is not symmetric positive definite. All values
 * must be finite. */
pp_status pp_check_component(pp_task *task, const pp_component *component);

/* `components` must have passed pp_check_component and have equal dimensions. The variables of
 * `fit` have no names. */
pp_status pp_fit_mixture(pp_task *task, pp_pool *pool, const pp_component *components,
                         size_t component_count, const pp_estimator *estimator, pp_fit *fit);

/* Solves one index for the `components` of a whitened mixture, whose weights sum to 1. */
typedef pp_status pp_mixture_solver(pp_task *task, pp_pool *pool, const pp_component *components,
                                    size_t component_count, pp_solution *solution);
pp_mixture_solver pp_solve_mixture_jf2, pp_solve_mixture_qf;

static inline pp_status pp_set_narrow_component_error(pp_task *task) {
  return pp_raise_input_error(task, PP_ERROR_SINGULAR_COMPONENT);
}

#endif
