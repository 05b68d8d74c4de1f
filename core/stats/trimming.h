/* Iterative trimming: whitens all rows by the mean and covariance of the retained ones, and
 * selects the retained rows again by their distances. Iterating reveals outliers that more extreme
 * ones mask. */
#ifndef PP_STATS_TRIMMING_H
#define PP_STATS_TRIMMING_H

#include "core/linalg/matrix.h"

typedef struct pp_trimming {
  pp_matrix rows;
  double *weights;           /* 0 for a trimmed row */
  double consistency_factor; /* multiplies the covariance; 1 for no correction */
  pp_matrix regularizer;     /* then added to it, unless regularizer.data is nullptr */
  double min_variance; /* if positive, selects pp_compute_symmetric_whitener instead of Cholesky */

  /* Results, in memory that the caller allocates. */
  double total_weight, *mean; /* `mean` may be nullptr */
  pp_matrix factor;           /* the symmetric whitener, or the Cholesky factor of the covariance */
  pp_matrix whitened;         /* may alias `rows` */
  double *squared_distances;
} pp_trimming;

/* Updates the `weights`, or the `rows`, from the results. Sets `is_done` to end the iteration. */
typedef pp_status pp_trimming_rule(pp_task *task, void *context, size_t iteration,
                                   pp_trimming *trimming, bool *is_done);

/* Computes the results from the current weights. Returns PP_DEGENERATE_DATA if the Cholesky
 * factorization fails. */
pp_status pp_whiten_by_retained_rows(pp_task *task, pp_trimming *trimming);

/* Alternates pp_whiten_by_retained_rows and `apply_rule`, which is called last. */
pp_status pp_iterate_trimming(pp_task *task, pp_trimming *trimming, pp_trimming_rule *apply_rule,
                              void *context);

#endif
