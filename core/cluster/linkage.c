#include "core/cluster/linkage_internal.h"

#include "core/stats/quantile.h"

#include <math.h>
#include <stdlib.h>

typedef struct edge {
  struct edge *next;
  double weight;
  uint32_t target;
} edge;

typedef struct cluster {
  edge *first_edge;
  edge *incoming_edge; /* workspace of find_most_similar */
  double degree, weight;
} cluster;

typedef struct linkage {
  pp_dendrogram *dendrogram;
  size_t merge_count;
  cluster *clusters;
  pp_matrix centroids;
} linkage;

static uint32_t find_root(const uint32_t *parents, uint32_t row) {
  while (parents[row] != row)
    row = parents[row];
  return row;
}

/* Returns the adjacent cluster most similar to `source`, or `source` if there is none. A tie goes
 * to `preferred`. Also removes internal edges and combines parallel ones. */
static uint32_t find_most_similar(const linkage *state, uint32_t source, uint32_t preferred,
                                  double *similarity) {
  cluster *clusters = state->clusters;
  for (edge **link = &clusters[source].first_edge; *link;) {
    edge *current = *link;
    current->target = find_root(state->dendrogram->parents, current->target);
    edge **parallel = &clusters[current->target].incoming_edge;
    if (current->target != source && !*parallel) {
      *parallel = current;
      link = &current->next;
      continue;
    }
    if (*parallel)
      (*parallel)->weight += current->weight;
    *link = current->next;
  }
  uint32_t best = source;
  *similarity = 0;
  for (const edge *current = clusters[source].first_edge; current; current = current->next) {
    cluster *target = &clusters[current->target];
    target->incoming_edge = nullptr;

    /* The two directions of an edge are summed in different orders, so a tie is approximate. */
    double candidate = current->weight / (target->degree * clusters[source].degree) *
                       (current->target == preferred ? 1 + 1e-9 : 1);
    if (candidate > *similarity * (1 + 1e-12)) {
      *similarity = candidate;
      best = current->target;
    }
  }
  return best;
}

/* Returns the row that identifies the merged cluster. */
static uint32_t merge_clusters(linkage *state, uint32_t a, uint32_t b, double similarity) {
  bool is_b_heavier = state->clusters[b].weight > state->clusters[a].weight * (1 + 1e-12);
  uint32_t parent_row = is_b_heavier ? b : a, child_row = is_b_heavier ? a : b;
  cluster *parent = &state->clusters[parent_row], *child = &state->clusters[child_row];
  state->dendrogram->parents[child_row] = parent_row;
  state->dendrogram->merges[state->merge_count++] =
      (pp_merge_step){similarity, child->weight / (double)state->dendrogram->row_count, child_row};
  edge **end = &child->first_edge;
  while (*end)
    end = &(*end)->next;
  *end = parent->first_edge;
  parent->first_edge = child->first_edge;
  parent->degree += child->degree;
  parent->weight += child->weight;
  pp_matrix centroid = pp_slice_rows(state->centroids, parent_row, 1);
  pp_scale_matrix(centroid, 1 - child->weight / parent->weight);
  pp_add_scaled_matrix(pp_slice_rows(state->centroids, child_row, 1),
                       child->weight / parent->weight, centroid);
  return parent_row;
}

/* The nearest-neighbor chain algorithm, until the component of `first_row` is one cluster. */
static pp_status merge_component(pp_task *task, linkage *state, uint32_t first_row,
                                 uint32_t *chain) {
  size_t length = 0;
  for (chain[length++] = first_row;;) {
    PP_TRY(pp_check_interrupt(task));
    double similarity;
    uint32_t last = chain[length - 1], previous = chain[length - 1 - (length > 1)],
             nearest = find_most_similar(state, last, previous, &similarity);
    if (nearest == last || length == state->dendrogram->row_count + 1)
      return PP_OK;
    if (nearest != previous) {
      chain[length++] = nearest;
      continue;
    }
    uint32_t merged = merge_clusters(state, previous, last, similarity);
    length -= 2;
    if (length == 0)
      chain[length++] = merged;
  }
}

static double compute_ward_cost(const linkage *state, uint32_t a, uint32_t b) {
  double sum = 0;
  for (size_t k = 0; k < state->centroids.column_count; k++)
    sum += pow(pp_get_row(state->centroids, a)[k] - pp_get_row(state->centroids, b)[k], 2);
  return sum / (1 / state->clusters[a].weight + 1 / state->clusters[b].weight);
}

/* A component has more rows than a row has neighbors, so `count` is small. */
static void merge_components(linkage *state, uint32_t *roots, size_t count) {
  for (; count > 1; count--) {
    size_t best_a = 0, best_b = 1;
    double min_cost = INFINITY;
    for (size_t b = 1; b < count; b++)
      for (size_t a = 0; a < b; a++) {
        double cost = compute_ward_cost(state, roots[a], roots[b]);
        if (cost < min_cost * (1 - 1e-9))
          min_cost = cost, best_a = a, best_b = b;
      }
    roots[best_a] = merge_clusters(state, roots[best_a], roots[best_b], -min_cost);
    roots[best_b] = roots[count - 1];
  }
}

static void add_edge(cluster *source, size_t target, double weight, edge *storage) {
  *storage = (edge){source->first_edge, weight, (uint32_t)target};
  source->first_edge = storage;
  source->degree += weight;
}

static int compare_merges(const void *a, const void *b) {
  const pp_merge_step *first = a, *second = b;
  if (first->similarity != second->similarity)
    return first->similarity < second->similarity ? -1 : 1;
  return (first->child > second->child) - (first->child < second->child);
}

pp_status pp_build_dendrogram(pp_task *task, pp_pool *pool, const pp_neighbor_graph *graph,
                              pp_dendrogram *dendrogram) {
  PP_SCOPED_POOL(scratch);
  pp_neighbors neighbors = graph->neighbors;
  size_t n = graph->points.row_count, edge_count = n * neighbors.neighbor_count;
  *dendrogram =
      (pp_dendrogram){n, PP_ALLOCATE(pool, uint32_t, n), PP_ALLOCATE(pool, pp_merge_step, n)};
  linkage state = {dendrogram, 0, PP_ALLOCATE(&scratch, cluster, n),
                   pp_clone_matrix(&scratch, graph->points)};
  edge *edges = PP_ALLOCATE(&scratch, edge, 2 * edge_count);
  uint32_t *chain = PP_ALLOCATE(&scratch, uint32_t, n + 1);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t e = 0; e < edge_count; e++) {
    size_t i = e / neighbors.neighbor_count, j = neighbors.indices[e];
    add_edge(&state.clusters[i], j, neighbors.edge_weights[e], &edges[e]);
    add_edge(&state.clusters[j], i, neighbors.edge_weights[e], &edges[edge_count + e]);
  }
  for (uint32_t i = 0; i < n; i++) {
    dendrogram->parents[i] = i;
    state.clusters[i].weight = graph->weights[i];
  }
  for (uint32_t i = 0; i < n; i++)
    if (dendrogram->parents[i] == i)
      PP_TRY(merge_component(task, &state, i, chain));
  size_t root_count = 0;
  for (uint32_t i = 0; i < n; i++)
    if (dendrogram->parents[i] == i)
      chain[root_count++] = i;
  merge_components(&state, chain, root_count);
  qsort(dendrogram->merges, n - 1, sizeof *dendrogram->merges, compare_merges);
  return PP_OK;
}

pp_status pp_cut_dendrogram(const pp_dendrogram *dendrogram, size_t cluster_count,
                            double min_fraction, uint8_t *labels) {
  PP_SCOPED_POOL(scratch);
  size_t n = dendrogram->row_count;
  uint32_t *parents = pp_clone_memory(&scratch, dendrogram->parents, n, sizeof *parents);
  double *fractions = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t m = 0; m + 1 < n; m++)
    fractions[m] = dendrogram->merges[m].fraction;
  if (cluster_count > 1)
    min_fraction = fmin(min_fraction, pp_select_value(fractions, n - 1, n - cluster_count));
  labels[find_root(parents, 0)] = 0;
  uint8_t label = 1;
  for (const pp_merge_step *merge = dendrogram->merges; label < cluster_count; merge++)
    if (merge->fraction >= min_fraction) {
      parents[merge->child] = merge->child;
      labels[merge->child] = label++;
    }
  for (uint32_t i = 0; i < n; i++)
    labels[i] = labels[find_root(parents, i)];
  return PP_OK;
}
