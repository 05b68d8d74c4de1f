/* Exact sums over all pairs of rows, computed per pair of tiles. */
#include "core/kernel/pairs.h"

#include "core/base/parallel.h"
#include "core/kernel/tiles.h"

#include <math.h>

enum {
  MAX_TILE_PAIRS_PER_JOB = 256, /* 1 to 2 ms of computation */
  CUTOFF_MARGIN_BITS =
      6, /* bits by which the sums may fall below the estimate that set the cutoff */
};

/* Round-robin schedule: each tile is paired with itself and with the next half of the tiles in
 * cyclic order. The last tile may be too short to fill the query lanes, so it is excluded from the
 * ring and every other tile is paired with it. A job is one query tile and a range of steps. */
typedef struct pair_sum_context {
  pp_pairing pairing; /* with PP_WEIGHTS_ONLY, sums.half_cross_products has no elements */
  pp_tiling tiling;
  double cutoff_exponent; /* tile pairs whose weights are all below 2^cutoff_exponent are skipped */
  size_t step_count, steps_per_job;
  bool has_skipped_tiles;
  pp_tile_sums sums;
  double exponent_sum;
} pair_sum_context;

typedef struct job_result {
  size_t tile_pair_count;
  bool has_skipped_tiles;
  size_t tile_indices[MAX_TILE_PAIRS_PER_JOB];
  const double *query_sums;
  double exponent_sum;
  double
      values[]; /* the job's half_cross_products, the sums of each partner tile, then the queries */
} job_result;

double *pp_create_equal_bandwidths(pp_pool *pool, size_t d, double h) {
  double *bandwidths = PP_ALLOCATE(pool, double, d);
  for (size_t k = 0; bandwidths && k < d; k++)
    bandwidths[k] = h;
  return bandwidths;
}

static bool is_tile_pair_negligible(const pair_sum_context *summation, size_t a, size_t b) {
  const pp_tile_bounds *bounds = summation->tiling.bounds;
  return bounds &&
         pp_compute_max_exponent(&bounds[a], &bounds[b], summation->tiling.pairs.y.column_count) <
             summation->cutoff_exponent;
}

/* Returns the tile paired with `query_tile` at `step`, or SIZE_MAX if there is none. */
static size_t get_partner_tile(size_t ring_size, size_t query_tile, size_t step) {
  if (query_tile == ring_size)
    return step == 0 ? query_tile : SIZE_MAX;
  if (step > ring_size / 2)
    return ring_size;
  size_t tile = (query_tile + step) % ring_size;
  return 2 * step == ring_size && tile < query_tile
             ? SIZE_MAX
             : tile; /* opposite tiles would be paired twice */
}

static pp_status sum_tile_pairs(pp_task *task, void *context, size_t job_index, void *slot) {
  const pair_sum_context *summation = context;
  job_result *result = slot;
  size_t d = summation->sums.half_cross_products.row_count,
         tile_count = summation->tiling.tile_count, query_tile = job_index % tile_count;
  size_t first_step = job_index / tile_count * summation->steps_per_job;
  size_t end_step = pp_min(first_step + summation->steps_per_job, summation->step_count);
  double *tile_sums = result->values + d * d;
  pp_queries queries = {};
  result->tile_pair_count = 0;
  result->exponent_sum = 0;
  result->has_skipped_tiles = false;
  for (size_t step = first_step; step < end_step; step++) {
    size_t tile = get_partner_tile(tile_count - 1, query_tile, step);
    if (tile == SIZE_MAX)
      continue;
    if (is_tile_pair_negligible(summation, query_tile, tile)) {
      result->has_skipped_tiles = true;
      continue;
    }
    PP_TRY(pp_check_interrupt(task));
    if (result->tile_pair_count == 0)
      queries = pp_make_tile_queries(&summation->tiling, query_tile,
                                     tile_sums + summation->steps_per_job * PP_TILE_ROWS);
    result->exponent_sum +=
        pp_sum_tile(&queries, &summation->tiling.tiles[tile],
                    summation->pairing | (step == 0 ? PP_UPPER_TRIANGLE_PAIRS : PP_ALL_PAIRS),
                    tile_sums + result->tile_pair_count * PP_TILE_ROWS);
    result->tile_indices[result->tile_pair_count++] = tile;
  }
  result->query_sums = queries.weight_sums;
  if (result->tile_pair_count > 0 && d > 0)
    pp_multiply_queries(PP_NO_TRANSPOSE, &queries, (pp_matrix){d, d, result->values});
  return PP_OK;
}

static bool commit_tile_pairs(void *context, size_t job_index, void *slot) {
  pair_sum_context *summation = context;
  job_result *result = slot;
  size_t d = summation->sums.half_cross_products.row_count;
  summation->has_skipped_tiles |= result->has_skipped_tiles;
  summation->exponent_sum += result->exponent_sum;
  if (result->tile_pair_count > 0) {
    pp_add_scaled_matrix((pp_matrix){d, d, result->values}, 1, summation->sums.half_cross_products);
    pp_add_row_sums(&summation->sums, job_index % summation->tiling.tile_count, result->query_sums);
  }
  for (size_t i = 0; i < result->tile_pair_count; i++)
    pp_add_row_sums(&summation->sums, result->tile_indices[i],
                    result->values + d * d + i * PP_TILE_ROWS);
  return true;
}

static pp_status sum_tiles(pp_task *task, pp_pool *pool, pair_sum_context *summation) {
  size_t n = summation->tiling.pairs.y.row_count, d = summation->tiling.pairs.y.column_count;
  summation->step_count = (summation->tiling.tile_count - 1) / 2 + 2;
  size_t jobs_per_tile = pp_divide_round_up(summation->step_count, MAX_TILE_PAIRS_PER_JOB);
  summation->steps_per_job = pp_divide_round_up(summation->step_count, jobs_per_tile);
  summation->sums = (pp_tile_sums){
      PP_ALLOCATE(pool, double, summation->tiling.tile_count *PP_TILE_ROWS),
      summation->pairing & PP_WEIGHTS_ONLY ? (pp_matrix){} : pp_create_matrix(pool, d, d)};
  PP_TRY(pp_check_allocations(pool));
  size_t value_count = pp_count_elements(summation->sums.half_cross_products) +
                       summation->steps_per_job * PP_TILE_ROWS + pp_get_query_buffer_size(d);
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = PP_STAGE_FITTING,
                                .job_count = jobs_per_tile * summation->tiling.tile_count,
                                .cost = (double)n * (double)n * (double)(d + 6),
                                .slot_size = sizeof(job_result) + value_count * sizeof(double),
                                .context = summation,
                                .run = sum_tile_pairs,
                                .commit = commit_tile_pairs});
}

/* The cutoff depends on the result. It is set by assuming that each row's weights sum to 1, or to
 * their share of `existing_weight`. If the result is much smaller, it is recomputed in double
 * precision. `pool` must be empty. */
static pp_status sum_pairs(pp_task *task, pp_pool *pool, const pp_pairs *pairs,
                           double existing_weight, pair_sum_context *summation) {
  PP_TRY(pp_build_tiling(task, pool, pairs, &summation->tiling));
  double n = (double)pairs->y.row_count;
  double existing_sum =
      existing_weight > 0 ? exp(log(existing_weight) - 2 * summation->tiling.log_weight_scale) : 0;
  double negligible_exponent = pp_get_negligible_exponent(pairs->is_single_precision);
  summation->cutoff_exponent =
      negligible_exponent + (existing_sum > 0 ? log2(existing_sum / n) : 0);
  PP_TRY(sum_tiles(task, pool, summation));

  double log_mean_row_sum = log2(
      (existing_sum + pp_sum_padded_values(summation->sums.weight_sums, pairs->y.row_count)) / n);
  double dropped_exponent = summation->has_skipped_tiles ? summation->cutoff_exponent : -INFINITY;
  if (pairs->is_single_precision)
    dropped_exponent = fmax(dropped_exponent, PP_MIN_SINGLE_EXPONENT);
  if (!(dropped_exponent > log_mean_row_sum + negligible_exponent + CUTOFF_MARGIN_BITS))
    return PP_OK;
  pp_free_pool(pool);
  pp_pairs double_pairs = *pairs;
  double_pairs.is_single_precision = false;
  *summation = (pair_sum_context){
      .pairing = summation->pairing,
      .cutoff_exponent = fmax(log_mean_row_sum + negligible_exponent, PP_MIN_DOUBLE_EXPONENT)};
  PP_TRY(pp_build_tiling(task, pool, &double_pairs, &summation->tiling));
  return sum_tiles(task, pool, summation);
}

pp_status pp_add_pairs(pp_task *task, const pp_pairs *pairs, pp_pair_sums *sums) {
  if (pairs->y.row_count < 2)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pair_sum_context summation = {PP_ALL_PAIRS};
  PP_TRY(sum_pairs(task, &scratch, pairs, sums->total_weight, &summation));
  return pp_add_tile_sums(task, &summation.tiling, &summation.sums, sums);
}

/* The trace of A - B is half the sum of w_ij |y_i - y_j|^2, and log2 w_ij is proportional to that
 * squared distance. */
pp_status pp_compute_pair_traces(pp_task *task, pp_matrix y, double h, bool is_single_precision,
                                 pp_pair_traces *traces) {
  PP_SCOPED_POOL(scratch);
  PP_SCOPED_POOL(tile_pool);
  pp_pairs pairs = {y, pp_create_equal_bandwidths(&scratch, y.column_count, h), nullptr,
                    is_single_precision};
  PP_TRY(pp_check_allocations(&scratch));
  pair_sum_context summation = {PP_WEIGHTS_ONLY};
  PP_TRY(sum_pairs(task, &tile_pool, &pairs, 0, &summation));
  *traces = (pp_pair_traces){};
  for (size_t i = 0; i < y.row_count; i++) {
    const double *row = pp_get_row(y, pp_get_key_row(summation.tiling.order[i]));
    traces->total_weight += summation.sums.weight_sums[i];
    traces->second_moment +=
        summation.sums.weight_sums[i] * pp_compute_dot_product(row, row, y.column_count);
  }
  traces->cross_moment =
      traces->second_moment + 2 * summation.exponent_sum / pow(pp_compute_kernel_scale(h), 2);
  return PP_OK;
}
