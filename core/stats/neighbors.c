#include "core/stats/neighbors.h"

#include "core/base/parallel.h"
#include "core/stats/quantile.h"

#include <math.h>

/* The distances from this many rows to a few thousand others fit in the L2 cache. */
constexpr int QUERY_BLOCK_ROWS = 32;

/* With two extra columns, the dot product of a query and a target is their squared distance. */
typedef struct neighbor_search {
  pp_matrix queries; /* -2 y, 1, |y|^2 */
  pp_matrix targets; /* y, |y|^2, 1, transposed */
  pp_neighbors neighbors;
} neighbor_search;

/* Returns an upper bound on the distance of the `neighbor_count`-th nearest row. Rows are assigned
 * round-robin to about 2 * neighbor_count groups, each represented by its minimum. About 1.4 *
 * neighbor_count rows are within the bound. */
static double compute_distance_bound(const double *restrict distances, size_t row_count,
                                     size_t neighbor_count, double *restrict group_minima) {
  size_t group_count = 2 * neighbor_count + 2;
  if (row_count < 2 * group_count)
    return INFINITY;
  memcpy(group_minima, distances, group_count * sizeof *group_minima);
  for (size_t first_row = group_count; first_row + group_count <= row_count;
       first_row += group_count)
    for (size_t g = 0; g < group_count; g++)
      group_minima[g] =
          distances[first_row + g] < group_minima[g] ? distances[first_row + g] : group_minima[g];
  double bound = pp_select_value(group_minima, group_count, neighbor_count - 1);
  return bound + 0x1p-22 * fabs(bound); /* includes single-precision ties */
}

/* Sorts the distinct `keys` by counting, which needs no branch, and weights the edges. */
static void store_neighbors(const pp_row_key *keys, size_t row, pp_neighbors neighbors) {
  size_t count = neighbors.neighbor_count;
  uint32_t *indices = neighbors.indices + row * count;
  for (size_t c = 0; c < count; c++) {
    size_t rank = 0;
    for (size_t other = 0; other < count; other++)
      rank += keys[other] < keys[c];
    indices[rank] = pp_get_key_row(keys[c]);
  }
  if (!neighbors.edge_weights)
    return;
  double *weights = neighbors.edge_weights + row * count, sum = 0;
  for (size_t c = 0; c < count; c++)
    sum += weights[c] = (double)(count - c) * neighbors.row_weights[indices[c]];
  pp_scale_matrix((pp_matrix){1, count, weights}, neighbors.row_weights[row] / sum);
}

static pp_status search_block(pp_task *task, void *context, size_t job_index, void *slot) {
  const neighbor_search *search = context;
  size_t row_count = search->queries.row_count, neighbor_count = search->neighbors.neighbor_count,
         first_row = job_index * QUERY_BLOCK_ROWS;
  pp_matrix block = {pp_min(QUERY_BLOCK_ROWS, row_count - first_row), row_count, slot};
  pp_row_key *keys = (pp_row_key *)pp_get_row(block, QUERY_BLOCK_ROWS);
  uint32_t *candidates = (uint32_t *)pp_get_row(block, QUERY_BLOCK_ROWS + 1);
  double *group_minima = pp_get_row(block, QUERY_BLOCK_ROWS + 2);
  pp_multiply_matrices(PP_NO_TRANSPOSE, pp_slice_rows(search->queries, first_row, block.row_count),
                       search->targets, block);
  for (size_t i = 0; i < block.row_count; i++) {
    double *distances = pp_get_row(block, i);
    distances[first_row + i] = INFINITY;
    double bound = compute_distance_bound(distances, row_count, neighbor_count, group_minima);
    size_t candidate_count = 0;
    for (uint32_t j = 0; j < row_count; j++) {
      candidates[candidate_count] = j;
      candidate_count += distances[j] <= bound;
    }
    for (size_t c = 0; c < candidate_count; c++)
      keys[c] = pp_make_row_key(distances[candidates[c]], candidates[c]);
    if (candidate_count > neighbor_count)
      PP_TRY(pp_select_smallest_keys(task, keys, candidate_count, neighbor_count));
    store_neighbors(keys, first_row + i, search->neighbors);
  }
  return PP_OK;
}

pp_status pp_find_neighbors(pp_task *task, pp_matrix y, pp_neighbors neighbors) {
  size_t n = y.row_count, d = y.column_count;
  PP_SCOPED_POOL(scratch);
  neighbor_search search = {pp_create_matrix(&scratch, n, d + 2),
                            pp_create_matrix(&scratch, d + 2, n), neighbors};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++) {
    const double *row = pp_get_row(y, i);
    double *query = pp_get_row(search.queries, i);
    for (size_t k = 0; k < d; k++) {
      query[k] = -2 * row[k];
      pp_get_row(search.targets, k)[i] = row[k];
    }
    query[d + 1] = pp_get_row(search.targets, d)[i] = pp_compute_dot_product(row, row, d);
    query[d] = pp_get_row(search.targets, d + 1)[i] = 1;
  }
  return pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_FINDING_NEIGHBORS,
                                      .job_count = pp_divide_round_up(n, QUERY_BLOCK_ROWS),
                                      .cost = (double)n * (double)n * (double)(d + 20),
                                      .slot_size = (QUERY_BLOCK_ROWS + 3) * n * sizeof(double),
                                      .context = &search,
                                      .run = search_block});
}

pp_status pp_compute_neighbor_scatter(pp_task *task, pp_matrix y, pp_matrix search_space,
                                      pp_neighbors neighbors, pp_matrix scatter) {
  PP_TRY(pp_find_neighbors(task, search_space, neighbors));
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix laplacian_product = pp_create_matrix(&scratch, y.row_count, d);
  PP_TRY(pp_check_allocations(&scratch));

  /* The scatter is y' L y, with L the graph's Laplacian, so a pair costs d and not d^2. */
  for (size_t i = 0; i < y.row_count; i++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t c = 0; c < neighbors.neighbor_count; c++) {
      size_t edge = i * neighbors.neighbor_count + c, j = neighbors.indices[edge];
      double weight = neighbors.edge_weights ? neighbors.edge_weights[edge]
                                             : 1 / (double)neighbors.neighbor_count;
      const double *row_i = pp_get_row(y, i), *row_j = pp_get_row(y, j);
      double *restrict product_i = pp_get_row(laplacian_product, i);
      double *restrict product_j = pp_get_row(laplacian_product, j);
      for (size_t k = 0; k < d; k++) {
        double difference = weight * (row_i[k] - row_j[k]);
        product_i[k] += difference;
        product_j[k] -= difference;
      }
    }
  }
  pp_multiply_matrices(PP_TRANSPOSE_A, y, laplacian_product, scatter);
  pp_scale_matrix(scatter, 0.5 / (double)y.row_count);
  return PP_OK;
}
