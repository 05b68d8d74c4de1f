/* Converts per-row weight sums to the matrices of pp_pair_sums. */
#include "core/kernel/tiles.h"

#include <math.h>

void pp_multiply_queries(pp_product_flags flags, const pp_queries *queries,
                         pp_matrix half_cross_products) {
  pp_multiply_matrices(
      flags | PP_TRANSPOSE_B, (pp_matrix){queries->dimension, PP_TILE_ROWS, queries->coordinates},
      (pp_matrix){queries->dimension, PP_TILE_ROWS, queries->first_moments}, half_cross_products);
}

static void add_totals(pp_matrix y, const double *weight_sums, pp_pair_sums *sums) {
  double total_weight = 0;
  for (size_t i = 0; i < y.row_count; i++)
    total_weight += weight_sums ? weight_sums[i] : 1;
  sums->total_weight += total_weight;
  pp_add_rows(y, weight_sums, sums->first_moments);
}

pp_status pp_add_row_totals(pp_task *task, const pp_pairs *pairs, const double *weight_sums,
                            pp_matrix half_cross_products, pp_pair_sums *sums) {
  for (size_t k = 0; k < half_cross_products.row_count; k++)
    for (size_t l = 0; l < half_cross_products.row_count; l++)
      pp_get_row(sums->cross_moments, k)[l] +=
          (pp_get_row(half_cross_products, k)[l] + pp_get_row(half_cross_products, l)[k]) /
          (pp_compute_kernel_scale(pairs->bandwidths[k]) *
           pp_compute_kernel_scale(pairs->bandwidths[l]));
  add_totals(pairs->y, weight_sums, sums);
  return pp_add_outer_products(task, pairs->y, weight_sums, sums->second_moments);
}

pp_status pp_add_tile_sums(pp_task *task, const pp_tiling *tiling, const pp_tile_sums *tile_sums,
                           pp_pair_sums *sums) {
  size_t n = tiling->pairs.y.row_count;
  PP_SCOPED_POOL(scratch);
  double *weight_sums = PP_ALLOCATE(&scratch, double, n),
         weight_scale = exp(2 * tiling->log_weight_scale);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++)
    weight_sums[pp_get_key_row(tiling->order[i])] = weight_scale * tile_sums->weight_sums[i];
  pp_scale_matrix(tile_sums->half_cross_products, weight_scale);
  return pp_add_row_totals(task, &tiling->pairs, weight_sums, tile_sums->half_cross_products, sums);
}

pp_status pp_add_self_pairs(pp_task *task, pp_matrix y, const double *weights, pp_pair_sums *sums) {
  PP_SCOPED_POOL(scratch);
  pp_matrix outer_products = pp_create_matrix(&scratch, y.column_count, y.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_add_outer_products(task, y, weights, outer_products));
  pp_add_scaled_matrix(outer_products, 1, sums->second_moments);
  pp_add_scaled_matrix(outer_products, 1, sums->cross_moments);
  add_totals(y, weights, sums);
  return PP_OK;
}

pp_pair_sums pp_create_pair_sums(pp_pool *pool, size_t d) {
  return (pp_pair_sums){0, PP_ALLOCATE(pool, double, d), pp_create_matrix(pool, d, d),
                        pp_create_matrix(pool, d, d)};
}
