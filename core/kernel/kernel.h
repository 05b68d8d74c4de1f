/* The pair kernel: every row of one tile against every row of another.
 *
 * Rows are scaled to points t, so that a weight is w_ij = 2^(g_i + g_j - |t_i - t_j|^2 / 2). */
#ifndef PP_KERNEL_KERNEL_H
#define PP_KERNEL_KERNEL_H

#include "core/base/pool.h"
#include "core/platform/processor.h"

constexpr int PP_TILE_ROWS = 128; /* the weights of one panel of queries then fit in the L1 cache */
constexpr int PP_TILE_PADDING = 8; /* a tile is padded to a multiple of this row count */
constexpr size_t PP_MAX_VECTOR_BYTES = 64;

static inline size_t pp_pad_row_count(size_t row_count) {
  return pp_divide_round_up(row_count, PP_TILE_PADDING) * PP_TILE_PADDING;
}

/* Also reads the padding after `count` values. Independent partial sums allow vectorization. */
static inline double pp_sum_padded_values(const double *values, size_t count) {
  double partial_sums[PP_TILE_PADDING] = {}, sum = 0;
  for (size_t first_index = 0; first_index < count; first_index += PP_TILE_PADDING)
    for (size_t i = 0; i < PP_TILE_PADDING; i++)
      partial_sums[i] += values[first_index + i];
  for (size_t i = 0; i < PP_TILE_PADDING; i++)
    sum += partial_sums[i];
  return sum;
}

/* The log weight g of a padding row. */
#define PP_PADDING_LOG_WEIGHT (-1e30)

/* Rows stored relative to their centroid, which minimizes cancellation in dot products. */
typedef struct pp_tile {
  size_t row_count;
  bool is_single_precision; /* whether `offsets` and `exponent_terms` are floats rather than doubles
                             */
  void *offsets;            /* t - center, row-major */
  void *exponent_terms;     /* g - |t - center|^2 / 2 */
  double *center;
} pp_tile;

/* The points at which sums are evaluated, with coordinates t and log weights g. They are paired
 * with each tile in turn. Each matrix stores PP_TILE_ROWS contiguous values per coordinate. */
typedef struct pp_queries {
  size_t query_count, dimension;
  double *coordinates, *log_weights;
  double *weight_sums;   /* sum_j w_ij */
  double *first_moments; /* sum_j w_ij t_j */
  void *workspace;       /* two aligned vectors for each coordinate */
} pp_queries;

typedef enum pp_pairing : unsigned {
  PP_ALL_PAIRS = 0,
  PP_UPPER_TRIANGLE_PAIRS = 1, /* the queries are the tile's rows: only i < j */
  PP_WEIGHTS_ONLY = 2,         /* first_moments are not updated */
} pp_pairing;

/* Adds to the weight_sums and first_moments of `queries`, and sets tile_sums[j] = sum_i w_ij for
 * all j < PP_TILE_ROWS. With PP_WEIGHTS_ONLY, returns the sum of w_ij log2 w_ij. */
typedef double pp_kernel(const pp_queries *queries, const pp_tile *tile, pp_pairing pairing,
                         double *tile_sums);

PP_DECLARE_VARIANTS(pp_kernel, pp_sum_tile_single);
PP_DECLARE_VARIANTS(pp_kernel, pp_sum_tile_double);

/* Runs the kernel variant for this processor and the precision of `tile`. */
static inline double pp_sum_tile(const pp_queries *queries, const pp_tile *tile, pp_pairing pairing,
                                 double *tile_sums) {
  pp_kernel *kernel = tile->is_single_precision ? PP_BEST_VARIANT(pp_sum_tile_single)
                                                : PP_BEST_VARIANT(pp_sum_tile_double);
  return kernel(queries, tile, pairing, tile_sums);
}

#endif
