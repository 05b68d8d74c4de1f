/* The statistics of each plane, and its test against the Gaussian copula of the variables. */
#ifndef PP_VIEWS_STATISTICS_INTERNAL_H
#define PP_VIEWS_STATISTICS_INTERNAL_H

#include "core/views/search_internal.h"

/* The minimum needed for a mean, a standard deviation and a tail probability. */
constexpr int PP_MIN_VIEW_REPLICATES = 3;

typedef struct pp_view_statistics {
  pp_matrix points; /* the first rows of the sample, projected and whitened */

  /* Values of pp_compute_plane_information. */
  double information;          /* of the unmodified view */
  double dithered_information; /* after dequantization */

  double unexplained_ratio; /* Hellinger distance from the copula / distance from a normal */
  size_t mode_count;
  size_t outlier_count;
  double variance_inflation;
  double p_value; /* adjusted for the search and for multiple testing */

  double whitener[4];         /* as in pp_plane_density */
  double axis_information[2]; /* from pp_compute_axis_information */
  double bandwidth;
} pp_view_statistics;

/* Fills one element of `statistics` per plane. First removes the outlier plane from `planes`,
 * unless it has outliers that add much of its variance. */
pp_status pp_evaluate_planes(pp_task *task, pp_pool *pool, const pp_view_sample *sample,
                             const pp_options *options, pp_plane_list *planes,
                             pp_view_statistics *statistics);

#endif
