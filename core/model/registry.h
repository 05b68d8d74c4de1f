/* The estimators, by their names in SQL and in stored states. */
#ifndef PP_MODEL_REGISTRY_H
#define PP_MODEL_REGISTRY_H

#include "core/estimator/estimator.h"

/* The estimators that functions select by themselves. */
extern const pp_estimator pp_lda_estimator, pp_clusters_estimator, pp_robust_estimator,
    pp_view_estimator;

/* Returns nullptr if `i` is out of range. Estimator 0 is the default, and internal estimators are
 * last. */
const pp_estimator *pp_get_estimator(size_t i);

/* Returns nullptr if no estimator is named `name`. */
const pp_estimator *pp_find_estimator(const char *name);

const char *pp_get_estimator_name(const pp_estimator *estimator);

#endif
