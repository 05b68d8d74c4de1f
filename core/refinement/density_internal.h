/* Density estimates for the scores on a few directions. They measure non-normality of any form, and
 * give its gradient with respect to the directions. */
#ifndef PP_REFINEMENT_DENSITY_INTERNAL_H
#define PP_REFINEMENT_DENSITY_INTERNAL_H

#include "core/refinement/subsample_internal.h"

typedef struct pp_density_estimate {
  double negentropy; /* log likelihood per row, minus the normal's and an overfitting penalty */
  int resolution;    /* 0 is the smoothest */

  /* For each row: the negative gradient of the log density, minus that of a normal density. */
  pp_matrix gradients;
} pp_density_estimate;

/* Fills in the negentropy and the gradients. */
typedef pp_status pp_density_fitter(pp_task *task, const pp_search_rows *rows, pp_matrix scores,
                                    pp_density_estimate *density);

constexpr int PP_FULL_RESOLUTION = 8;

/* For one direction: an exponential family. Lowers `resolution` to maximize the penalized
 * likelihood. */
pp_density_fitter pp_fit_series_density;

/* For several directions: a leave-one-out kernel density estimate. */
pp_density_fitter pp_fit_kernel_density;

#endif
