/* Fits an estimator to a data set. */
#ifndef PP_MODEL_FIT_H
#define PP_MODEL_FIT_H

#include "core/estimator/fit.h"
#include "core/model/registry.h"

/* Too few rows or a deficient rank give PP_DEGENERATE_DATA, an error message, and a fit of kind
 * PP_FIT_FAILED. `fit` references the schema of `dataset`. */
pp_status pp_fit_dataset(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                         const pp_options *options, pp_fit *fit);

/* Fits options->estimator to `prepared`, which must have passed pp_check_prepared_data. */
pp_status pp_fit_prepared(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                          const pp_options *options, pp_fit *fit);

/* Returns the denominator of the eigenvalue proportions: their sum, including any principal
 * components that were truncated. */
double pp_sum_eigenvalues(const pp_fit *fit, const pp_options *options);

#endif
