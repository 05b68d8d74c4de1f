/* Hierarchical clustering of the neighbor graph. */
#ifndef PP_CLUSTER_LINKAGE_INTERNAL_H
#define PP_CLUSTER_LINKAGE_INTERNAL_H

#include "core/graph/neighbor_graph.h"

/* A cluster is identified by one of its rows. A merge keeps the row of the heavier cluster. */
typedef struct pp_merge_step {
  double similarity;
  double fraction; /* the lighter cluster's fraction of the total weight */
  uint32_t child;  /* the row of the lighter cluster */
} pp_merge_step;

typedef struct pp_dendrogram {
  size_t row_count;
  uint32_t *parents; /* the row into whose cluster each row's was merged; the root's own index */
  pp_merge_step *merges; /* row_count - 1, by ascending similarity */
} pp_dendrogram;

/* The similarity of two clusters is the weight of the edges between them over the product of their
 * degrees (Bonald, Charpentier, Galland and Hollocou 2018). Connected components are then merged by
 * Ward's criterion. */
pp_status pp_build_dendrogram(pp_task *task, pp_pool *pool, const pp_neighbor_graph *graph,
                              pp_dendrogram *dendrogram);

/* Undoes the last `cluster_count` - 1 merges of clusters that both have `min_fraction` of the
 * weight. If there are too few such merges, `min_fraction` is lowered. */
pp_status pp_cut_dendrogram(const pp_dendrogram *dendrogram, size_t cluster_count,
                            double min_fraction, uint8_t *labels);

#endif
