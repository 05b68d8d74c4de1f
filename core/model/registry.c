#include "core/model/registry.h"

#include "core/projection/index.h"
#include "core/refinement/refine.h"

#include <math.h>
#include <string.h>

static bool is_valid_view(const pp_fit *fit) {
  return fit->direction_count <= 2;
}

/* pp_find_views produces these fits. Their eigenvalues are those of jf2 within the view's subspace.
 */
const pp_estimator pp_view_estimator = {.option_flags = PP_HAS_CLUSTERS, /* for pp_report */
                                        .preparation = {.missing_policy = PP_IMPUTE,
                                                        .categorical_policy = PP_CATEGORICAL_AUTO,
                                                        .uses_transforms = true,
                                                        .uses_auto_rank = true},
                                        .is_internal = true,
                                        .noise_eigenvalue = NAN,
                                        .is_valid = is_valid_view};

static const struct {
  const char *name;
  const pp_estimator *estimator;
} REGISTRY[] = {
    {"jf2", &pp_jf2_estimator},       {"q0", &pp_q0_estimator},
    {"qf", &pp_qf_estimator},         {"jf", &pp_jf_estimator},
    {"af", &pp_af_estimator},         {"fobi", &pp_fobi_estimator},
    {"local", &pp_local_estimator},   {"pca", &pp_pca_estimator},
    {"lda", &pp_lda_estimator},       {"clusters", &pp_clusters_estimator},
    {"robust", &pp_robust_estimator}, {"view", &pp_view_estimator},
};

const pp_estimator *pp_get_estimator(size_t i) {
  return i < PP_ARRAY_LENGTH(REGISTRY) ? REGISTRY[i].estimator : nullptr;
}

const pp_estimator *pp_find_estimator(const char *name) {
  size_t i = 0;
  while (i < PP_ARRAY_LENGTH(REGISTRY) && strcmp(name, REGISTRY[i].name) != 0)
    i++;
  return pp_get_estimator(i);
}

const char *pp_get_estimator_name(const pp_estimator *estimator) {
  for (size_t i = 0; i < PP_ARRAY_LENGTH(REGISTRY); i++)
    if (REGISTRY[i].estimator == estimator)
      return REGISTRY[i].name;
  return "";
}
