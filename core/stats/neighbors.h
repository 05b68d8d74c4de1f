/* Exact nearest neighbors by blocked matrix products, in O(row_count^2 * column_count) time. */
#ifndef PP_STATS_NEIGHBORS_H
#define PP_STATS_NEIGHBORS_H

#include "core/linalg/matrix.h"

#include <stdint.h>

typedef struct pp_neighbors {
  size_t neighbor_count; /* per row; less than the row count */
  uint32_t
      *indices; /* row i's neighbors start at i * neighbor_count, nearest first, and exclude i */

  /* Optional, together. The search divides each row's weight among its edges, in proportion to the
   * neighbor's weight and to a factor that decreases linearly with its rank. */
  const double *row_weights; /* their mean is 1 */
  double *edge_weights;      /* one for each of `indices` */
} pp_neighbors;

/* Check `pool` for allocation failure before use. */
static inline pp_neighbors pp_create_neighbors(pp_pool *pool, size_t row_count,
                                               size_t neighbor_count) {
  return (pp_neighbors){neighbor_count, PP_ALLOCATE(pool, uint32_t, row_count *neighbor_count)};
}

/* Uses Euclidean distance between the rows of `y`, which should be approximately centered.
 * Distances equal in single precision are ties, broken by the lower row index. */
pp_status pp_find_neighbors(pp_task *task, pp_matrix y, pp_neighbors neighbors);

/* Finds `neighbors` among the rows of `search_space`, and sets `scatter` to half the mean of
 * (y_i - y_j)(y_i - y_j)' over each row i and its neighbors j, with any edge weights. For random
 * neighbors, that would be the covariance. */
pp_status pp_compute_neighbor_scatter(pp_task *task, pp_matrix y, pp_matrix search_space,
                                      pp_neighbors neighbors, pp_matrix scatter);

#endif
