/* The implementation of kernel.h, included by single_simd.c and double_simd.c.
 *
 * Queries are processed one panel at a time, one query per lane. The first pass computes the
 * panel's weights, which stay in cache, and the second multiplies them by the tile's offsets. Each
 * pass keeps a block of sums in registers, as in a blocked matrix product. */
#include "core/kernel/kernel.h"
#include "core/platform/power.h"

#include <string.h>

enum {
  PANEL_VECTORS = 2,
  PANEL_ROWS = PANEL_VECTORS * LANE_COUNT,
  ROW_BLOCK_SIZE = REGISTER_COUNT / 4,
  COORDINATE_BLOCK_SIZE = REGISTER_COUNT * 3 / 8,
};

_Static_assert(PP_TILE_PADDING % ROW_BLOCK_SIZE == 0 && PANEL_ROWS % ROW_BLOCK_SIZE == 0,
               "blocks of rows must fit tiles and panels");

#define FOR_EACH_VECTOR(v) FOR_EACH_UNROLLED (v, PANEL_VECTORS)
#define FOR_EACH_PANEL_LANE(i) _Pragma("GCC unroll 1") for (int i = 0; i < PANEL_ROWS; i++)

/* One value per query of a panel. */
typedef union panel {
  vector vectors[PANEL_VECTORS];
  real lanes[PANEL_ROWS];
} panel;

typedef struct tile_pair {
  size_t dimension;
  size_t first_query;
  size_t first_row, end_row; /* of the tile */
  const real *row_offsets, *row_terms;
  const double *center;
  panel *query_offsets; /* relative to the tile's center */
  panel query_terms, lane_indices, query_sums, exponent_sums;
  panel weights[PP_TILE_ROWS];
  vector row_sums[PP_TILE_ROWS]; /* not yet reduced across lanes */
} tile_pair;

static void load_query_panel(tile_pair *pair, const pp_queries *queries) {
  double squared_norms[PANEL_ROWS] = {};
  for (size_t k = 0; k < pair->dimension; k++) {
    const double *restrict t = queries->coordinates + k * PP_TILE_ROWS + pair->first_query;
    double center = pair->center[k];
    panel offsets;
    FOR_EACH_PANEL_LANE (i) {
      double offset = t[i] - center;
      squared_norms[i] += offset * offset;
      offsets.lanes[i] = (real)offset;
    }
    pair->query_offsets[k] = offsets;
  }
  const double *g = queries->log_weights + pair->first_query;
  FOR_EACH_PANEL_LANE (i)
    pair->query_terms.lanes[i] = (real)(g[i] - squared_norms[i] / 2);
  pair->query_sums = pair->exponent_sums = (panel){};
}

/* Computes the weights of a block of tile rows starting at `first_row`. With `is_upper_triangle`, a
 * query is paired only with rows of higher index. */
INLINE void compute_block_weights(tile_pair *pair, size_t first_row, bool is_upper_triangle,
                                  bool sums_exponents) {
  size_t d = pair->dimension;
  const real *offsets = pair->row_offsets + first_row * d;
  vector exponents[ROW_BLOCK_SIZE][PANEL_VECTORS];
  FOR_EACH_UNROLLED (j, ROW_BLOCK_SIZE)
    FOR_EACH_VECTOR (v)
      exponents[j][v] = pair->query_terms.vectors[v] + pair->row_terms[first_row + j];
  size_t k = 0;
  do {
    FOR_EACH_UNROLLED (j, ROW_BLOCK_SIZE)
      FOR_EACH_VECTOR (v)
        exponents[j][v] += pair->query_offsets[k].vectors[v] * offsets[j * d + k];
  } while (++k < d);
  panel sums = pair->query_sums;
  FOR_EACH_UNROLLED (j, ROW_BLOCK_SIZE) {
    vector row_sum = pair->row_sums[first_row + j];
    FOR_EACH_VECTOR (v) {
      vector weight = compute_vector_exp2(exponents[j][v]);
      if (is_upper_triangle)
        weight = MASK_LANES(
            pair->lane_indices.vectors[v] < (real)(int)(first_row + j - pair->first_row), weight);
      pair->weights[first_row + j].vectors[v] = weight;
      sums.vectors[v] += weight;
      if (sums_exponents)
        pair->exponent_sums.vectors[v] += weight * exponents[j][v];
      row_sum += weight;
    }
    pair->row_sums[first_row + j] = row_sum;
  }
  pair->query_sums = sums;
}

INLINE void compute_panel_weights(tile_pair *pair, bool is_upper_triangle, bool sums_exponents) {
  size_t row = pair->first_row, end_row = pair->end_row;
  for (; is_upper_triangle && row < end_row && row < pair->first_row + PANEL_ROWS;
       row += ROW_BLOCK_SIZE)
    compute_block_weights(pair, row, true, sums_exponents);
  for (; row < end_row; row += ROW_BLOCK_SIZE)
    compute_block_weights(pair, row, false, sums_exponents);
}

/* Replaces query_offsets in `count` coordinates by the weighted sums of the tile's offsets. */
INLINE void sum_offsets_block(tile_pair *pair, size_t first_coordinate, size_t count) {
  vector sums[COORDINATE_BLOCK_SIZE][PANEL_VECTORS];
  FOR_EACH_UNROLLED (k, count)
    FOR_EACH_VECTOR (v)
      sums[k][v] = (vector){};
  for (size_t j = pair->first_row; j < pair->end_row; j++) {
    const real *offsets = pair->row_offsets + j * pair->dimension + first_coordinate;
    FOR_EACH_UNROLLED (k, count)
      FOR_EACH_VECTOR (v)
        sums[k][v] += pair->weights[j].vectors[v] * offsets[k];
  }
  FOR_EACH_UNROLLED (k, count)
    FOR_EACH_VECTOR (v)
      pair->query_offsets[first_coordinate + k].vectors[v] = sums[k][v];
}

/* Blocks have nearly equal sizes, since a small block is limited by addition latency. */
static void sum_offsets(tile_pair *pair) {
  size_t block_count = (pair->dimension + COORDINATE_BLOCK_SIZE - 1) / COORDINATE_BLOCK_SIZE;
  for (size_t first_coordinate = 0; block_count > 0; block_count--) {
    size_t count = (pair->dimension - first_coordinate) / block_count;
    FOR_EACH_UNROLLED (constant_index, COORDINATE_BLOCK_SIZE)
      if (count == constant_index + 1)
        sum_offsets_block(pair, first_coordinate, constant_index + 1);
    first_coordinate += count;
  }
}

static void add_first_moments(const tile_pair *pair, const double *restrict sums, double *u) {
  for (size_t k = 0; k < pair->dimension; k++) {
    double *restrict moment_row = u + k * PP_TILE_ROWS + pair->first_query;
    const real *restrict offsets = pair->query_offsets[k].lanes;
    double center = pair->center[k];
    FOR_EACH_PANEL_LANE (i)
      moment_row[i] += sums[i] * center + offsets[i];
  }
}

INLINE void add_adjacent_pairs(const real *restrict source, size_t count,
                               real *restrict destination) {
  for (size_t i = 0; i < count; i++)
    destination[i] = source[2 * i] + source[2 * i + 1];
}

/* Far from the origin, A - B suffers cancellation unless the tile sums and the query sums have
 * exactly the same total. */
static void finish_tile_sums(tile_pair *pair, double queries_total, double *restrict tile_sums) {
  size_t count = pair->end_row;
  real *source = (real *)pair->row_sums, *destination = (real *)pair->weights;
  for (size_t lane_count = LANE_COUNT / 2; lane_count > 0; lane_count /= 2) {
    add_adjacent_pairs(source, count * lane_count, destination);
    real *previous_source = source;
    source = destination;
    destination = previous_source;
  }
  for (size_t j = 0; j < count; j++)
    tile_sums[j] = source[j];
  double rounded_total = pp_sum_padded_values(tile_sums, count);
  double correction_factor = rounded_total > 0 ? queries_total / rounded_total : 0;
  for (size_t j = 0; j < count; j++)
    tile_sums[j] *= correction_factor;
  memset(tile_sums + count, 0, (PP_TILE_ROWS - count) * sizeof *tile_sums);
}

double PP_VARIANT(KERNEL_NAME)(const pp_queries *queries, const pp_tile *tile, pp_pairing pairing,
                               double *tile_sums) {
  tile_pair pair; /* uninitialized: too large to zero on each call */
  pair.dimension = queries->dimension;
  pair.end_row = pp_pad_row_count(tile->row_count);
  pair.row_offsets = tile->offsets;
  pair.row_terms = tile->exponent_terms;
  pair.center = tile->center;
  pair.query_offsets = queries->workspace;
  FOR_EACH_PANEL_LANE (i)
    pair.lane_indices.lanes[i] = (real)i;
  memset(pair.row_sums, 0, pair.end_row * sizeof(vector));

  double sums[PP_TILE_ROWS] = {}, exponent_sum = 0;
  bool is_upper_triangle = pairing & PP_UPPER_TRIANGLE_PAIRS;
  for (size_t first = 0; first < queries->query_count; first += PANEL_ROWS) {
    pair.first_query = first;
    pair.first_row = is_upper_triangle ? first : 0;
    load_query_panel(&pair, queries);
    if (pairing & PP_WEIGHTS_ONLY) {
      compute_panel_weights(&pair, is_upper_triangle, true);
      FOR_EACH_PANEL_LANE (i)
        exponent_sum += pair.exponent_sums.lanes[i];
    } else {
      compute_panel_weights(&pair, is_upper_triangle, false);
    }
    FOR_EACH_PANEL_LANE (i)
      sums[first + i] = pair.query_sums.lanes[i];
    if (!(pairing & PP_WEIGHTS_ONLY)) {
      sum_offsets(&pair);
      add_first_moments(&pair, sums + first, queries->first_moments);
    }
  }
  for (size_t i = 0; i < PP_TILE_ROWS; i++)
    queries->weight_sums[i] += sums[i];
  finish_tile_sums(&pair, pp_sum_padded_values(sums, PP_TILE_ROWS), tile_sums);
  return exponent_sum;
}
