/* The search for candidate planes. */
#ifndef PP_VIEWS_SEARCH_INTERNAL_H
#define PP_VIEWS_SEARCH_INTERNAL_H

#include "core/views/sample_internal.h"
#include "core/views/views.h"

typedef enum pp_view_method {
  PP_METHOD_GRAPH,      /* a local minimum of the t-SNE cost on the neighbor graph */
  PP_METHOD_REFINEMENT, /* fine-scale structure in a direction of any variance */
  PP_METHOD_COLUMN,     /* a variable whose values have a gap */
  PP_METHOD_PCA,        /* the first two principal components */
  PP_METHOD_OUTLIERS,   /* the largest fourth moments */
} pp_view_method;

typedef struct pp_plane {
  pp_view_method method;
  pp_matrix directions; /* two rows, in the coordinates of pp_view_sample.scores */
  double overfit;       /* the log likelihood that the search can gain on rows without structure */
} pp_plane;

/* In the order of pp_view_method. */
typedef struct pp_plane_list {
  size_t count;
  pp_plane items[PP_MAX_VIEWS];
} pp_plane_list;

/* `graph_scores` are the sample's rows in the learned coordinates of the neighbor graph. They are
 * read only if the sample has more than two components. */
pp_status pp_search_planes(pp_task *task, pp_pool *pool, const pp_view_sample *sample,
                           pp_matrix graph_scores, uint64_t seed, pp_plane_list *planes);

/* Finds the plane with the largest fourth moments of the whitened `scores`, and sets `kurtosis` to
 * the sum of its two eigenvalues. `scores` is overwritten, and `directions` may have no data. */
pp_status pp_find_outlier_plane(pp_task *task, pp_matrix scores, pp_matrix quantization_covariance,
                                pp_matrix directions, double *kurtosis);

#endif
