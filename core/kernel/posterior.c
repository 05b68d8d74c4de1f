#include "core/kernel/posterior.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* In single precision, Russian roulette sampling is applied to tiles whose row weights are all
 * below a fraction of the weight of the point's generating row. That row is itself a draw from the
 * posterior, so about the same fraction of the posterior is affected, and the bias is proportional
 * to its square. For the covariance the fraction is in units of h^2, since the information is a
 * difference of terms in 1 / h^2. The normalizer only sets the relative weights of points, so it
 * can be approximate. Both values were chosen empirically. */
constexpr double COVARIANCE_THINNING_FRACTION = 0.25;
constexpr double NORMALIZER_THINNING_FRACTION = 0.25;

pp_status pp_build_kernel_density(pp_task *task, pp_pool *pool, pp_matrix y, const double *counts,
                                  double max_sd, double bandwidth, bool is_single_precision,
                                  pp_kernel_density *density) {
  *density = (pp_kernel_density){.counts = counts, .bandwidth = bandwidth};
  double *bandwidths = pp_create_equal_bandwidths(pool, y.column_count, bandwidth * M_SQRT1_2);
  double *log_counts = counts ? PP_ALLOCATE(pool, double, y.row_count) : nullptr;
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < y.row_count; i++) {
    density->total_count += counts ? counts[i] : 1;
    if (counts)
      log_counts[i] = log(counts[i]);
  }
  return pp_build_tiling(task, pool,
                         &(pp_pairs){y, bandwidths, log_counts, is_single_precision, max_sd},
                         &density->tiling);
}

/* Systematic sampling of the rows, with a random start. */
typedef struct systematic_sample {
  size_t index;
  double step, remaining_weight; /* remaining_weight is the distance from the start of row `index`
                                    to the next draw */
} systematic_sample;

static size_t draw_next_row(const pp_kernel_density *density, systematic_sample *sampler) {
  for (;; sampler->index++) {
    size_t row = pp_get_key_row(density->tiling.order[sampler->index]);
    double row_weight = density->counts ? density->counts[row] : 1;
    if (sampler->remaining_weight < row_weight ||
        sampler->index + 1 == density->tiling.pairs.y.row_count) {
      sampler->remaining_weight += sampler->step;
      return row;
    }
    sampler->remaining_weight -= row_weight;
  }
}

typedef struct point_sample {
  pp_matrix locations, first_moments; /* a row for each point */
  double *weight_sums, *log_weights;
  float *scaled_coordinates; /* kernel coordinates, coordinate-major */
  float *peak_exponents;     /* log2 of each point's weight at zero distance from the row of maximum
                                weight */
  float *exponents; /* for one tile: upper bound on log2 of a row's weight, minus the cutoff */
  float *exponential_variates; /* -log2 of uniform numbers, two for each point */
  uint32_t *nearby_indices;
  pp_matrix block; /* workspace for a tile of points or rows */
  double *query_memory;
} point_sample;

static point_sample create_point_sample(pp_pool *pool, size_t point_count, size_t d) {
  return (point_sample){pp_create_matrix(pool, point_count, d),
                        pp_create_matrix(pool, point_count, d),
                        PP_ALLOCATE(pool, double, point_count),
                        PP_ALLOCATE(pool, double, point_count),
                        PP_ALLOCATE(pool, float, point_count *d),
                        PP_ALLOCATE(pool, float, point_count),
                        PP_ALLOCATE(pool, float, point_count),
                        PP_ALLOCATE(pool, float, 2 * point_count),
                        PP_ALLOCATE(pool, uint32_t, point_count),
                        pp_create_matrix(pool, PP_TILE_ROWS, d),
                        PP_ALLOCATE(pool, double, pp_get_query_buffer_size(d))};
}

/* Each point's weights are scaled so that one copy of its generating row has weight 1, which
 * prevents overflow and underflow. */
static void draw_points(const pp_kernel_density *density, pp_random *random, point_sample *sample) {
  const pp_tiling *tiling = &density->tiling;
  pp_matrix x = sample->locations;
  double step = density->total_count / (double)x.row_count;
  systematic_sample sampler = {0, step, step * pp_draw_uniform(random)};
  pp_draw_normals(random, x.data, pp_count_elements(x));
  for (size_t i = 0; i < 2 * x.row_count; i++)
    sample->exponential_variates[i] = -log2f((float)pp_draw_uniform(random));
  for (size_t i = 0; i < x.row_count; i++) {
    size_t row = draw_next_row(density, &sampler);
    double *point = pp_get_row(x, i);
    sample->log_weights[i] = pp_compute_dot_product(point, point, x.column_count) / 2 +
                             tiling->log_weight_scale -
                             (density->counts ? fmin(0, tiling->pairs.log_weights[row]) : 0);
    sample->peak_exponents[i] = (float)(M_LOG2E * sample->log_weights[i]);
    for (size_t k = 0; k < x.column_count; k++) {
      point[k] = pp_get_row(tiling->pairs.y, row)[k] + density->bandwidth * point[k];
      sample->scaled_coordinates[k * x.row_count + i] = (float)(point[k] * tiling->scales[k]);
    }
  }
}

/* Selects the points that may give a row of `tile` more than 2^cutoff times their generating row's
 * weight, and each other point with probability 2^exponent. Returns the number selected. */
static size_t select_nearby_points(const pp_tiling *tiling, size_t tile, double cutoff,
                                   pp_random *random, point_sample *sample) {
  size_t point_count = sample->locations.row_count, nearby_count = 0;
  const pp_tile_bounds *bounds = tiling->bounds ? &tiling->bounds[tile] : nullptr;
  float *restrict exponents = sample->exponents;
  float base_exponent = bounds ? (float)(bounds->max_log_weight - cutoff) : FLT_MAX / 2;
  for (size_t i = 0; i < point_count; i++)
    exponents[i] = sample->peak_exponents[i] + base_exponent;
  for (size_t k = 0; bounds && k < sample->locations.column_count; k++) {
    const float *restrict coordinates = sample->scaled_coordinates + k * point_count;
    float box_center = (float)(bounds->high[k] + bounds->low[k]) / 2;
    float radius = (float)(bounds->high[k] - bounds->low[k]) / 2;
    radius += 4 * FLT_EPSILON * (fabsf(box_center) + radius);
    for (size_t i = 0; i < point_count; i++) {
      float box_distance = fabsf(coordinates[i] - box_center) - radius,
            twice_distance = box_distance + fabsf(box_distance);
      exponents[i] -= twice_distance * twice_distance / 8;
    }
  }
  const float *exponential_variates =
      sample->exponential_variates + pp_draw_index(random, point_count);
  for (uint32_t i = 0; i < point_count; i++) {
    sample->nearby_indices[nearby_count] = i;
    nearby_count += exponents[i] + exponential_variates[i] >= 0;
  }
  return nearby_count;
}

/* Adds to the selected points' weight_sums and, with PP_ALL_PAIRS, their first_moments. Adds their
 * total weight for each row of `tile` to `row_sums`. */
static void sum_nearby_points(const pp_tiling *tiling, size_t tile, double cutoff,
                              pp_pairing pairing, pp_random *random, point_sample *sample,
                              double *row_sums) {
  size_t nearby_count = select_nearby_points(tiling, tile, cutoff, random, sample),
         d = sample->locations.column_count;
  for (size_t first_index = 0; first_index < nearby_count; first_index += PP_TILE_ROWS) {
    const uint32_t *nearby_indices = sample->nearby_indices + first_index;
    pp_matrix x = pp_slice_rows(sample->block, 0, pp_min(PP_TILE_ROWS, nearby_count - first_index));
    double log_weights[PP_TILE_ROWS], sums[PP_TILE_ROWS];
    for (size_t i = 0; i < x.row_count; i++) {
      float exponent = sample->exponents[nearby_indices[i]];
      log_weights[i] =
          sample->log_weights[nearby_indices[i]] - M_LN2 * (exponent - fabsf(exponent)) / 2;
      for (size_t k = 0; k < d; k++)
        pp_get_row(x, i)[k] = pp_get_row(sample->locations, nearby_indices[i])[k];
    }
    pp_queries queries = pp_make_point_queries(tiling, x, log_weights, sample->query_memory);
    pp_sum_tile(&queries, &tiling->tiles[tile], pairing, sums);
    for (size_t i = 0; i < x.row_count; i++) {
      sample->weight_sums[nearby_indices[i]] += queries.weight_sums[i];
      for (size_t k = 0; pairing == PP_ALL_PAIRS && k < d; k++)
        pp_get_row(sample->first_moments, nearby_indices[i])[k] +=
            queries.first_moments[k * PP_TILE_ROWS + i];
    }
    for (size_t j = 0; j < PP_TILE_ROWS; j++)
      row_sums[j] += sums[j];
  }
}

/* Adds the sum of weight_j t_j t_j' over the tile's rows. */
static void add_second_moments(const pp_tile *tile, const double *weights, pp_matrix rows,
                               pp_matrix second_moments) {
  size_t d = rows.column_count;
  rows.row_count = 0;
  for (size_t j = 0; j < tile->row_count; j++)
    if (weights[j] > 0) {
      double *scaled = pp_get_row(rows, rows.row_count++), sqrt_weight = sqrt(weights[j]);
      for (size_t k = 0; k < d; k++)
        scaled[k] = sqrt_weight * (tile->center[k] + (tile->is_single_precision
                                                          ? ((float *)tile->offsets)[j * d + k]
                                                          : ((double *)tile->offsets)[j * d + k]));
    }
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, rows, rows, second_moments);
}

/* The first pass normalizes each point's weights to sum to about 1, and the second computes the
 * moments. */
pp_status pp_estimate_posterior_covariance(pp_task *task, const pp_kernel_density *density,
                                           size_t point_count, pp_random *random,
                                           pp_matrix covariance) {
  const pp_tiling *tiling = &density->tiling;
  double squared_bandwidth = density->bandwidth * density->bandwidth, total_weight = 0;
  double normalizer_cutoff = pp_get_negligible_exponent(false),
         covariance_cutoff = normalizer_cutoff;
  if (tiling->pairs.is_single_precision)
    normalizer_cutoff = log2(NORMALIZER_THINNING_FRACTION),
    covariance_cutoff = log2(COVARIANCE_THINNING_FRACTION * fmin(squared_bandwidth, 1));
  PP_SCOPED_POOL(scratch);
  point_sample sample = create_point_sample(&scratch, point_count, covariance.row_count);
  PP_TRY(pp_check_allocations(&scratch));
  draw_points(density, random, &sample);
  for (size_t tile = 0; tile < tiling->tile_count; tile++) {
    PP_TRY(pp_check_interrupt(task));
    sum_nearby_points(tiling, tile, normalizer_cutoff, PP_WEIGHTS_ONLY, random, &sample,
                      (double[PP_TILE_ROWS]){});
  }
  for (size_t i = 0; i < point_count; i++) {
    sample.log_weights[i] -= log(sample.weight_sums[i]);
    sample.weight_sums[i] = 0;
  }
  memset(covariance.data, 0, pp_count_elements(covariance) * sizeof(double));
  for (size_t tile = 0; tile < tiling->tile_count; tile++) {
    PP_TRY(pp_check_interrupt(task));
    double row_sums[PP_TILE_ROWS] = {};
    sum_nearby_points(tiling, tile, covariance_cutoff, PP_ALL_PAIRS, random, &sample, row_sums);
    add_second_moments(&tiling->tiles[tile], row_sums, sample.block, covariance);
  }
  for (size_t i = 0; i < point_count; i++) {
    total_weight += sample.weight_sums[i];
    pp_scale_matrix(pp_slice_rows(sample.first_moments, i, 1), 1 / sqrt(sample.weight_sums[i]));
  }
  pp_scale_matrix(covariance, -1);
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, sample.first_moments, sample.first_moments,
                       covariance);
  pp_scale_matrix(covariance, -1 / (total_weight * tiling->scales[0] * tiling->scales[0]));
  return PP_OK;
}
