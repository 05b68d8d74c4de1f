#include "core/kernel/sample_pairs_internal.h"

#include "core/kernel/tiles.h"

#include <math.h>

pp_member_sums pp_create_member_sums(pp_pool *pool, pp_matrix y, double *self_weights) {
  return (pp_member_sums){PP_ALLOCATE(pool, double, y.row_count),
                          self_weights,
                          pp_create_matrix(pool, y.column_count, y.column_count),
                          PP_ALLOCATE(pool, float, y.row_count),
                          PP_ALLOCATE(pool, double, pp_get_query_buffer_size(y.column_count)),
                          pp_create_matrix(pool, y.column_count, y.column_count)};
}

/* Copies the rows of `members` to `y`, sets `log_weights`, and returns their maximum. */
static double gather_members(const pp_pairs *pairs, pp_member_list members, pp_matrix y,
                             double *log_weights) {
  for (size_t i = 0; i < members.count; i++) {
    const double *restrict source = pp_get_row(pairs->y, members.items[i].row);
    double *restrict destination = pp_get_row(y, i);
    for (size_t k = 0; k < y.column_count; k++)
      destination[k] = source[k];
  }
  double max_log_weight = -INFINITY;
  for (size_t i = 0; i < members.count; i++) {
    log_weights[i] = logf(members.items[i].weight) +
                     (pairs->log_weights ? pairs->log_weights[members.items[i].row] : 0);
    max_log_weight = log_weights[i] > max_log_weight ? log_weights[i] : max_log_weight;
  }
  return max_log_weight;
}

/* `queried` has at most PP_TILE_ROWS members. `y` and `log_weights` are workspace. */
static void add_query_pairs(const pp_pairs *pairs, const pp_tiling *tiling, pp_member_list tiled,
                            pp_member_list queried, double multiplier, pp_matrix y,
                            double *log_weights, pp_member_sums *sums) {
  y.row_count = queried.count;
  double log_weight_scale = gather_members(pairs, queried, y, log_weights);
  for (size_t i = 0; i < queried.count; i++) {
    pp_sample_member member = queried.items[i];
    if (sums->tile_weights[member.row] > 0)
      sums->self_weights[member.row] -=
          2 * multiplier * exp(2 * log_weights[i]) * sums->tile_weights[member.row] / member.weight;
    log_weights[i] -= log_weight_scale;
  }
  double weight_scale = multiplier * exp(log_weight_scale + tiling->log_weight_scale);
  pp_queries queries = pp_make_point_queries(tiling, y, log_weights, sums->query_memory);
  for (size_t tile = 0; tile < tiling->tile_count; tile++) {
    const pp_row_key *order = tiling->order + tile * PP_TILE_ROWS;
    double tile_sums[PP_TILE_ROWS];
    pp_sum_tile(&queries, &tiling->tiles[tile], PP_ALL_PAIRS, tile_sums);
    for (size_t j = 0; j < tiling->tiles[tile].row_count; j++)
      sums->weight_sums[tiled.items[pp_get_key_row(order[j])].row] += weight_scale * tile_sums[j];
  }
  for (size_t i = 0; i < queried.count; i++)
    sums->weight_sums[queried.items[i].row] += weight_scale * queries.weight_sums[i];
  pp_multiply_queries(PP_NO_TRANSPOSE, &queries, sums->product);
  pp_add_scaled_matrix(sums->product, weight_scale, sums->half_cross_products);
}

/* The smaller set is tiled, since tiles need less padding than queries. */
pp_status pp_add_member_pairs(pp_task *task, const pp_pairs *pairs, pp_member_list a,
                              pp_member_list b, double multiplier, pp_member_sums *sums) {
  pp_member_list tiled = a.count < b.count ? a : b, larger_set = a.count < b.count ? b : a;
  size_t d = pairs->y.column_count, capacity = pp_max(tiled.count, PP_TILE_ROWS);
  PP_SCOPED_POOL(scratch);
  double *log_weights = pp_resize_memory(&scratch, nullptr, capacity * (d + 1), sizeof(double));
  PP_TRY(pp_check_allocations(&scratch));
  pp_pairs gathered = {{tiled.count, d, log_weights + capacity},
                       pairs->bandwidths,
                       log_weights,
                       pairs->is_single_precision};
  gather_members(pairs, tiled, gathered.y, log_weights);
  pp_tiling tiling;
  PP_TRY(pp_build_tiling(task, &scratch, &gathered, &tiling));
  for (size_t j = 0; j < tiled.count; j++)
    sums->tile_weights[tiled.items[j].row] = tiled.items[j].weight;
  for (size_t first_index = 0; first_index < larger_set.count; first_index += PP_TILE_ROWS) {
    PP_TRY(pp_check_interrupt(task));
    pp_member_list queried = {pp_min(PP_TILE_ROWS, larger_set.count - first_index),
                              larger_set.items + first_index};
    add_query_pairs(pairs, &tiling, tiled, queried, multiplier, gathered.y, log_weights, sums);
  }
  for (size_t j = 0; j < tiled.count; j++)
    sums->tile_weights[tiled.items[j].row] = 0;
  return PP_OK;
}
