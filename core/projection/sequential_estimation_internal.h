/* Sequential Monte Carlo estimation of eigenvalues that depend on a mean, until a tolerance is met.
 */
#ifndef PP_PROJECTION_SEQUENTIAL_ESTIMATION_INTERNAL_H
#define PP_PROJECTION_SEQUENTIAL_ESTIMATION_INTERNAL_H

#include "core/base/pool.h"
#include "core/base/random.h"

constexpr int PP_MIN_DRAWS = 16;

typedef struct pp_estimand {
  pp_progress_stage stage;
  pp_stream_id stream;
  uint64_t seed;
  size_t value_count, eigenvalue_count; /* per draw; per solution */
  double cost;                          /* multiply-adds in a draw */
  double max_draw_count;

  /* `tolerance` is the maximum error relative to max(eigenvalue, `min_scale`,
   * `min_eigenvalue_fraction` * first eigenvalue). Standard errors also end below 1%. If
   * `tolerance` is infinite, PP_MIN_DRAWS draws are taken and errors are not estimated. */
  double tolerance, min_scale, min_eigenvalue_fraction;

  /* For a mean over pairs of rows that are themselves a sample. In draw i, one row of each pair is
   * from random group i mod PP_MIN_DRAWS. The errors then include row sampling, and drawing stops
   * once its own contribution to them is small. */
  bool has_row_groups;

  /* Adds an independent draw to `values`. Runs in a worker thread. */
  pp_status (*add_draw)(pp_task *task, const void *context, size_t draw_index, pp_random *random,
                        double *values);

  /* Computes `eigenvalues` from `mean`. PP_DEGENERATE_DATA is treated as an infinite error. */
  pp_status (*compute_eigenvalues)(pp_task *task, const void *context, double *mean,
                                   double *eigenvalues);
  const void *context;
} pp_estimand;

typedef struct pp_estimate {
  double *mean;
  double *eigenvalues; /* bias-corrected; unset if errors are not estimated */
  double *std_errors;
  double error_ratio; /* the largest ratio of an error bound to its tolerance */
  bool is_precise;    /* false if the tolerance needs more than `max_draw_count` draws */
} pp_estimate;

pp_status pp_estimate_eigenvalues(pp_task *task, pp_pool *pool, const pp_estimand *estimand,
                                  pp_estimate *estimate);

#endif
