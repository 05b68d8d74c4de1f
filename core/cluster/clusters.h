/* Clusters of the neighbor graph, as a fit that assigns any row. */
#ifndef PP_CLUSTER_CLUSTERS_H
#define PP_CLUSTER_CLUSTERS_H

#include "core/estimator/fit.h"
#include "core/graph/neighbor_graph.h"

/* Like the fit function of pp_clusters_estimator, given the default `graph` of `prepared`. `fit`
 * has only its estimator. A `requested_count` of 0 selects the number of clusters. */
pp_status pp_fit_graph_clusters(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                const pp_neighbor_graph *graph, size_t requested_count,
                                pp_fit *fit);

/* Sets, for each cluster of `fit`, the mean Jaccard index with its best match among the clusters of
 * subsamples of `dataset` (Hennig 2007). Each subsample is clustered anew, into the same number of
 * clusters. The result is NaN if `dataset` has too few rows, or none in that cluster. */
pp_status pp_compute_cluster_stability(pp_task *task, const pp_fit *fit, const pp_dataset *dataset,
                                       double *stabilities);

#endif
