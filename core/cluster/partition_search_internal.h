/* The partition of a sample into clusters, and the choice of their number. */
#ifndef PP_CLUSTER_PARTITION_SEARCH_INTERNAL_H
#define PP_CLUSTER_PARTITION_SEARCH_INTERNAL_H

#include "core/cluster/gaussian_mixture_internal.h"

/* A `requested_count` of 0 selects the count automatically; any other
 * must not exceed the number of rows. */
pp_status pp_search_clusters(pp_task *task, pp_pool *pool, const pp_neighbor_graph *graph,
                             size_t requested_count, pp_clustering *mixture);

#endif
