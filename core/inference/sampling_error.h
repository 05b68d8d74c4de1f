/* Standard errors of a fit's eigenvalues and loadings over new samples of the same size. */
#ifndef PP_INFERENCE_SAMPLING_ERROR_H
#define PP_INFERENCE_SAMPLING_ERROR_H

#include "core/model/fit.h"

/* Standard errors; NaN if unknown. */
typedef struct pp_sampling_errors {
  double *eigenvalues;
  pp_matrix standardized_loadings; /* NaN for a direction whose eigenvalue is not separated */
} pp_sampling_errors;

/* `dataset` holds the training rows, or is nullptr if they are unavailable. In that case, and for
 * an index without sampling errors, all errors are NaN. The cost is 20 to 60 fits of a bounded
 * sample. */
pp_status pp_estimate_sampling_errors(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                      const pp_options *options, const pp_fit *fit,
                                      pp_sampling_errors *errors);

#endif
