/* Gaussian mixtures with a shared covariance, fitted to the points of a neighbor graph. */
#ifndef PP_CLUSTER_GAUSSIAN_MIXTURE_INTERNAL_H
#define PP_CLUSTER_GAUSSIAN_MIXTURE_INTERNAL_H

#include "core/graph/neighbor_graph.h"

constexpr size_t PP_MAX_CLUSTERS = 100;

typedef struct pp_clustering {
  pp_matrix means;  /* a row for each cluster */
  pp_matrix within; /* the shared covariance, with the tie covariance and the ridge */

  /* Multiplies the inverse of `within`. The tie covariance keeps a discrete feature from deciding
   * the boundaries, and this factor undoes its effect on the scale of the log odds. */
  double precision_factor;

  /* The classification log likelihood per row, minus that of one normal distribution. It is 0 for
   * any cut of a uniform distribution, and -0.19 for the halves of a normal one. */
  double likelihood_gain;
  double proportions[PP_MAX_CLUSTERS];
  double assigned_fractions[PP_MAX_CLUSTERS]; /* of the weight, by `labels` */
  uint8_t *labels;                            /* each point's most probable cluster */
} pp_clustering;

/* Check `pool` for allocation failure before use. */
pp_clustering pp_create_clustering(pp_pool *pool, const pp_neighbor_graph *graph,
                                   size_t cluster_count);

/* Runs EM from mixture->labels. Stops before a step that would assign
 * less than `min_fraction` of the weight to a cluster. */
pp_status pp_fit_clustering(pp_task *task, const pp_neighbor_graph *graph, double min_fraction,
                            pp_clustering *mixture);

/* Merges pairs of clusters while that lowers the likelihood gain by less than `max_loss`. Only the
 * labels and the number of means are then valid, until pp_fit_clustering is called. */
pp_status pp_merge_overlapping_clusters(const pp_neighbor_graph *graph, double max_loss,
                                        pp_clustering *mixture);

#endif
