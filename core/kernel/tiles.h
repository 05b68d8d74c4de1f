/* Partitions rows into tiles for the kernel. */
#ifndef PP_KERNEL_TILES_H
#define PP_KERNEL_TILES_H

#include "core/kernel/kernel.h"
#include "core/kernel/pairs.h"
#include "core/kernel/spatial_order.h"

#include <math.h>

/* The bounding box and maximum log weight of a set of points. */
typedef struct pp_tile_bounds {
  double *low, *high;
  double max_log_weight;
} pp_tile_bounds;

typedef struct pp_tiling {
  pp_pairs pairs;
  double *scales;          /* t = y scales */
  double log_weight_scale; /* subtracted from every log weight, so that g <= 0 */
  pp_row_key *order;       /* the rows of y, in tile order */
  size_t tile_count;
  pp_tile *tiles;
  pp_tile_bounds
      *bounds; /* one for each tile; NULL if tiles overlap too much for any to be skipped */
} pp_tiling;

/* Returns the factor that converts a coordinate y to the kernel coordinate t. */
static inline double pp_compute_kernel_scale(double bandwidth) {
  return sqrt(M_LOG2E / 2) / bandwidth;
}

/* A tile whose offsets are too large for single precision is stored in double precision. */
pp_status pp_build_tiling(pp_task *task, pp_pool *pool, const pp_pairs *pairs, pp_tiling *tiling);

/* Sums over pairs, in the tiling's row order, coordinates and weight scale. */
typedef struct pp_tile_sums {
  double *weight_sums;           /* for each row, padded to whole tiles */
  pp_matrix half_cross_products; /* sum w_ij t_i t_j' with each pair in one order */
} pp_tile_sums;

static inline void pp_add_row_sums(pp_tile_sums *sums, size_t tile,
                                   const double *restrict weight_sums) {
  for (size_t i = 0; i < PP_TILE_ROWS; i++)
    sums->weight_sums[tile * PP_TILE_ROWS + i] += weight_sums[i];
}

/* Sets `half_cross_products` to the queries' coordinates times their transposed first moments, or
 * adds that product with PP_ACCUMULATE. */
void pp_multiply_queries(pp_product_flags flags, const pp_queries *queries,
                         pp_matrix half_cross_products);

/* Adds the moments computed from the per-row `weight_sums` and `half_cross_products` to `sums`. */
pp_status pp_add_row_totals(pp_task *task, const pp_pairs *pairs, const double *weight_sums,
                            pp_matrix half_cross_products, pp_pair_sums *sums);

/* Calls pp_add_row_totals with `tile_sums`, which is overwritten. */
pp_status pp_add_tile_sums(pp_task *task, const pp_tiling *tiling, const pp_tile_sums *tile_sums,
                           pp_pair_sums *sums);

/* Returns the number of doubles in a query buffer. The buffer must be zeroed or previously used,
 * and may have any alignment. */
size_t pp_get_query_buffer_size(size_t d);

/* Returns the rows of `tile` as queries with zero sums. */
pp_queries pp_make_tile_queries(const pp_tiling *tiling, size_t tile, double *memory);

/* Returns at most PP_TILE_ROWS `points`, in the coordinates of y, as queries with zero sums. */
pp_queries pp_make_point_queries(const pp_tiling *tiling, pp_matrix points,
                                 const double *log_weights, double *memory);

/* Returns an upper bound on log2 of the weight of any pair from `a` and `b`. */
double pp_compute_max_exponent(const pp_tile_bounds *a, const pp_tile_bounds *b, size_t d);

/* Pairs whose weight relative to a row's weight sum is below 2 to this power may be skipped. */
static inline double pp_get_negligible_exponent(bool is_single_precision) {
  return is_single_precision ? -30 : -62;
}

#endif
