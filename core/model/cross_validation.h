/* Cross-validation of lda by refitting, for fits that have no exact leave-one-out update. */
#ifndef PP_MODEL_CROSS_VALIDATION_H
#define PP_MODEL_CROSS_VALIDATION_H

#include "core/model/fit.h"

/* If `fit` imputed any value, sets `predictions` to each row's class index in `fit` under a refit
 * without that row and with the same priors, or SIZE_MAX where the refit fails. Entries of rows
 * that `fit` did not use are unspecified. Otherwise sets it to NULL: pp_classify_leave_one_out
 * applies.
 */
pp_status pp_cross_validate(pp_task *task, pp_pool *pool, const pp_dataset *rows,
                            const pp_options *options, const pp_fit *fit, size_t **predictions);

#endif
