#include "core/kernel/tiles.h"

#include <math.h>
#include <string.h>

/* The error of an exponent is about epsilon |t - center|^2. These limits keep it near 1e-4 in
 * single precision, where the errors of many pairs average out, and below 1 in double. */
constexpr double MAX_SINGLE_SQUARED_OFFSET = 2048;
constexpr double MAX_DOUBLE_SQUARED_OFFSET = 1e15;

/* Spatial sorting is worthwhile when whitened rows span many bandwidths and many tiles. Both limits
 * were chosen empirically. */
constexpr double MAX_SPATIAL_SORT_BANDWIDTH = 0.25;
constexpr size_t MIN_SPATIAL_SORT_ROWS = 1024;

constexpr size_t DOUBLES_PER_VECTOR = PP_MAX_VECTOR_BYTES / sizeof(double);

size_t pp_get_query_buffer_size(size_t d) {
  return 2 * (d + 1) * PP_TILE_ROWS + (2 * d + 1) * DOUBLES_PER_VECTOR;
}

static pp_queries make_empty_queries(size_t d, size_t expected_count, double *memory) {
  size_t padding_count = -(uintptr_t)memory % PP_MAX_VECTOR_BYTES / sizeof(double);
  double *g = memory + padding_count;
  double *r = g + PP_TILE_ROWS, *u = r + PP_TILE_ROWS, *t = u + d * PP_TILE_ROWS;
  for (size_t i = 0; i < PP_TILE_ROWS; i++)
    g[i] = PP_PADDING_LOG_WEIGHT;
  memset(r, 0, (1 + d + (expected_count < PP_TILE_ROWS ? d : 0)) * PP_TILE_ROWS * sizeof(double));
  return (pp_queries){.dimension = d,
                      .coordinates = t,
                      .log_weights = g,
                      .weight_sums = r,
                      .first_moments = u,
                      .workspace = t + d * PP_TILE_ROWS};
}

static void add_query(pp_queries *queries, const double *y, const double *scales, double g) {
  size_t i = queries->query_count++;
  queries->log_weights[i] = g;
  for (size_t k = 0; k < queries->dimension; k++)
    queries->coordinates[k * PP_TILE_ROWS + i] = y[k] * scales[k];
}

static double get_log2_weight(const pp_tiling *tiling, size_t row) {
  const double *log_weights = tiling->pairs.log_weights;
  return log_weights ? M_LOG2E * (log_weights[row] - tiling->log_weight_scale) : 0;
}

pp_queries pp_make_tile_queries(const pp_tiling *tiling, size_t tile, double *memory) {
  pp_matrix y = tiling->pairs.y;
  pp_queries queries = make_empty_queries(y.column_count, tiling->tiles[tile].row_count, memory);
  for (size_t i = 0; i < tiling->tiles[tile].row_count; i++) {
    size_t row = pp_get_key_row(tiling->order[tile * PP_TILE_ROWS + i]);
    add_query(&queries, pp_get_row(y, row), tiling->scales, get_log2_weight(tiling, row));
  }
  return queries;
}

pp_queries pp_make_point_queries(const pp_tiling *tiling, pp_matrix points,
                                 const double *log_weights, double *memory) {
  pp_queries queries = make_empty_queries(points.column_count, points.row_count, memory);
  for (size_t i = 0; i < points.row_count; i++)
    add_query(&queries, pp_get_row(points, i), tiling->scales, M_LOG2E * log_weights[i]);
  return queries;
}

static double find_signed_maximum(const double *values, size_t count, double sign) {
  double maximum = -INFINITY;
  for (size_t i = 0; i < count; i++)
    maximum = sign * values[i] > maximum ? sign * values[i] : maximum;
  return maximum;
}

double pp_get_min_bandwidth(const pp_pairs *pairs) {
  return -find_signed_maximum(pairs->bandwidths, pairs->y.column_count, -1);
}

static void compute_query_bounds(const pp_queries *queries, pp_tile_bounds *bounds) {
  bounds->max_log_weight = find_signed_maximum(queries->log_weights, queries->query_count, 1);
  for (size_t k = 0; k < queries->dimension; k++) {
    bounds->low[k] =
        -find_signed_maximum(queries->coordinates + k * PP_TILE_ROWS, queries->query_count, -1);
    bounds->high[k] =
        find_signed_maximum(queries->coordinates + k * PP_TILE_ROWS, queries->query_count, 1);
  }
}

double pp_compute_max_exponent(const pp_tile_bounds *a, const pp_tile_bounds *b, size_t d) {
  double squared_norm = 0;
  for (size_t k = 0; k < d; k++) {
    double above = a->low[k] - b->high[k], below = b->low[k] - a->high[k];
    double gap = above > below ? above : below;
    squared_norm += gap > 0 ? gap * gap : 0;
  }
  return a->max_log_weight + b->max_log_weight - squared_norm / 2;
}

/* Copies the rows of `tile` to `rows` as offsets from their centroid, and sets `terms`. Returns the
 * maximum squared offset. */
static double center_tile_rows(const pp_tiling *tiling, size_t tile, pp_matrix rows,
                               double *terms) {
  size_t d = rows.column_count;
  const pp_row_key *order = tiling->order + tile * PP_TILE_ROWS;
  double *restrict center = tiling->tiles[tile].center, max_squared_offset = 0;
  for (size_t i = 0; i < rows.row_count; i++) {
    const double *y = pp_get_row(tiling->pairs.y, pp_get_key_row(order[i]));
    double *restrict t = pp_get_row(rows, i);
    for (size_t k = 0; k < d; k++)
      center[k] += t[k] = y[k] * tiling->scales[k];
  }
  pp_scale_matrix((pp_matrix){1, d, center}, 1 / (double)rows.row_count);
  for (size_t i = 0; i < rows.row_count; i++) {
    double *t = pp_get_row(rows, i), squared_norm = 0;
    for (size_t k = 0; k < d; k++) {
      t[k] -= center[k];
      squared_norm += t[k] * t[k];
    }
    terms[i] = get_log2_weight(tiling, pp_get_key_row(order[i])) - squared_norm / 2;
    max_squared_offset = squared_norm > max_squared_offset ? squared_norm : max_squared_offset;
  }
  return max_squared_offset;
}

static void store_values(bool is_single_precision, const double *values, size_t count,
                         void *destination) {
  if (!is_single_precision)
    memcpy(destination, values, count * sizeof(double));
  for (size_t i = 0; is_single_precision && i < count; i++)
    ((float *)destination)[i] = (float)values[i];
}

static pp_status pack_tile(pp_task *task, pp_pool *pool, const pp_tiling *tiling, size_t tile_index,
                           double *workspace) {
  pp_tile *tile = &tiling->tiles[tile_index];
  size_t d = tiling->pairs.y.column_count, padded_count = pp_pad_row_count(tile->row_count);
  double terms[PP_TILE_ROWS] = {};
  double max_squared_offset =
      center_tile_rows(tiling, tile_index, (pp_matrix){tile->row_count, d, workspace}, terms);
  if (!(max_squared_offset <= MAX_DOUBLE_SQUARED_OFFSET))
    return pp_raise_input_error(task, PP_ERROR_BANDWIDTH_TOO_SMALL);
  for (size_t i = tile->row_count; i < padded_count; i++)
    terms[i] = PP_PADDING_LOG_WEIGHT;

  tile->is_single_precision =
      tiling->pairs.is_single_precision && max_squared_offset <= MAX_SINGLE_SQUARED_OFFSET;
  size_t column_bytes = padded_count * (tile->is_single_precision ? sizeof(float) : sizeof(double));
  char *memory = pp_allocate_memory(pool, d + 1, column_bytes);
  PP_TRY(pp_check_allocations(pool));
  store_values(tile->is_single_precision, terms, padded_count, tile->exponent_terms = memory);
  store_values(tile->is_single_precision, workspace, tile->row_count * d,
               tile->offsets = memory + column_bytes);
  return PP_OK;
}

static pp_status order_tile_rows(pp_task *task, pp_pool *pool, pp_tiling *tiling) {
  pp_matrix y = tiling->pairs.y;
  for (size_t i = 0; i < y.row_count; i++)
    tiling->order[i] = i;
  double max_sd = tiling->pairs.max_sd > 0 ? tiling->pairs.max_sd : 1;
  if (y.row_count < MIN_SPATIAL_SORT_ROWS ||
      pp_get_min_bandwidth(&tiling->pairs) >= MAX_SPATIAL_SORT_BANDWIDTH * max_sd)
    return PP_OK;
  tiling->bounds = PP_ALLOCATE(pool, pp_tile_bounds, tiling->tile_count);
  pp_matrix corners = pp_create_matrix(pool, 2 * tiling->tile_count, y.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < tiling->tile_count; i++)
    tiling->bounds[i] =
        (pp_tile_bounds){pp_get_row(corners, 2 * i), pp_get_row(corners, 2 * i + 1)};
  return pp_sort_rows_spatially(task, &tiling->pairs, PP_TILE_ROWS, tiling->order);
}

pp_status pp_build_tiling(pp_task *task, pp_pool *pool, const pp_pairs *pairs, pp_tiling *tiling) {
  size_t n = pairs->y.row_count, d = pairs->y.column_count,
         tile_count = pp_divide_round_up(n, PP_TILE_ROWS);
  *tiling = (pp_tiling){.pairs = *pairs,
                        .scales = PP_ALLOCATE(pool, double, d),
                        .log_weight_scale =
                            pairs->log_weights ? find_signed_maximum(pairs->log_weights, n, 1) : 0,
                        .order = PP_ALLOCATE(pool, pp_row_key, n),
                        .tile_count = tile_count,
                        .tiles = PP_ALLOCATE(pool, pp_tile, tile_count)};
  pp_matrix centers = pp_create_matrix(pool, tile_count, d);
  double *memory = pp_resize_memory(pool, nullptr, pp_get_query_buffer_size(d), sizeof(double));
  PP_TRY(pp_check_allocations(pool));
  for (size_t k = 0; k < d; k++)
    tiling->scales[k] = pp_compute_kernel_scale(pairs->bandwidths[k]);
  PP_TRY(order_tile_rows(task, pool, tiling));

  for (size_t i = 0; i < tile_count; i++) {
    PP_TRY(pp_check_interrupt(task));
    tiling->tiles[i] = (pp_tile){.row_count = pp_min(PP_TILE_ROWS, n - i * PP_TILE_ROWS),
                                 .center = pp_get_row(centers, i)};
    PP_TRY(pack_tile(task, pool, tiling, i, memory));
    if (tiling->bounds) {
      pp_queries queries = pp_make_tile_queries(tiling, i, memory);
      compute_query_bounds(&queries, &tiling->bounds[i]);
    }
  }
  pp_free_memory(pool, memory);
  return PP_OK;
}
