#include "core/kernel/thinning_internal.h"

#include "core/kernel/tiles.h"

#include <math.h>

/* A split is estimated from this many rows, which locates it within about 1/6 of a standard
 * deviation. */
constexpr size_t PROBE_COUNT = 32;

/* With skewed data, each split may separate only a few rows. Beyond this depth, sets are halved at
 * random instead. */
constexpr int MAX_SPLIT_DEPTH = 64;

/* Minimum mean absolute deviation of a split axis, in bandwidths. Below it, most rows are near any
 * split. */
constexpr double MIN_SPLIT_SCALE = 1;

/* In low dimensions, the samples are so well stratified that thinning would dominate the error, and
 * few rows are near a split. A row is then not thinned until its pair weights have fallen by the
 * threshold factor. All three constants were chosen empirically, to minimize variance for a given
 * run time. */
constexpr size_t MAX_LOW_DIMENSION = 5;
static const float LOW_DIMENSION_THINNING_THRESHOLD = 10;

constexpr size_t BATCH_SIZE = 128;

typedef struct thinning_context {
  pp_task *task;
  const pp_pairs *pairs;
  pp_random *random;
  float thinning_threshold;
  bool
      *is_crossed; /* per coordinate: whether the two sets are on opposite sides of a split in it */
  pp_member_sums sums;
} thinning_context;

typedef struct split_plane {
  size_t axis;
  double threshold, scale;
} split_plane;

/* Splits at the mean of the coordinate with the largest scale. Unlike the median, the mean does not
 * coincide with a point mass of tied values. */
static split_plane choose_split_plane(const thinning_context *context, pp_member_list a,
                                      pp_member_list b) {
  const double *probes[PROBE_COUNT];
  for (size_t i = 0; i < PROBE_COUNT; i++) {
    pp_member_list sample = i % 2 ? a : b;
    probes[i] = pp_get_row(context->pairs->y, sample.items[i * sample.count / PROBE_COUNT].row);
  }
  split_plane best = {};
  for (size_t k = 0; k < context->pairs->y.column_count; k++) {
    if (context->is_crossed[k])
      continue;
    split_plane candidate = {k};
    for (size_t i = 0; i < PROBE_COUNT; i++)
      candidate.threshold += probes[i][k] / PROBE_COUNT;
    for (size_t i = 0; i < PROBE_COUNT; i++)
      candidate.scale += fabs(probes[i][k] - candidate.threshold);
    candidate.scale /= PROBE_COUNT * context->pairs->bandwidths[k];
    best = candidate.scale > best.scale ? candidate : best;
  }
  return best;
}

/* The retention probabilities of a batch of members, and their weights and margins after thinning.
 */
typedef struct thinned_batch {
  float probabilities[BATCH_SIZE], weights[BATCH_SIZE], margins[BATCH_SIZE];
} thinned_batch;

static void thin_members(const pp_sample_member *members, const float *factors, size_t count,
                         thinned_batch *batch) {
  for (size_t i = 0; i < count; i++) {
    float margin = members[i].thinning_margin / factors[i];
    batch->probabilities[i] = margin < 1 ? margin : 1;
    batch->margins[i] = margin > 1 ? margin : 1;
    batch->weights[i] = members[i].weight;
  }
  for (size_t i = 0; i < count; i++)
    batch->weights[i] /= batch->probabilities[i];
}

static inline void append_if_sampled(const thinned_batch *batch, size_t i, uint32_t row,
                                     pp_systematic_sampler *sampler, pp_member_list *sample) {
  sample->items[sample->count] = (pp_sample_member){row, batch->weights[i], batch->margins[i]};
  sample->count += pp_advance_systematic_sampler(sampler, batch->probabilities[i]);
}

/* At distance t from a split, a row's weight with any row on the other side is below exp(-t^2 /
 * 4h^2). The thinning factor is slightly below the inverse of that bound, so no reweighted pair
 * exceeds the maximum pair weight. */
static void compute_thinning_factors(const float *distances, size_t count, float thinning_threshold,
                                     float *restrict factors) {
  for (size_t i = 0; i < count; i++) {
    float x = distances[i] * distances[i];
    factors[i] = (1 + x * (1 + x * (0.5F + x * (1.0F / 6)))) / thinning_threshold;
  }
  for (size_t i = 0; i < count; i++)
    factors[i] = factors[i] > 1 ? factors[i] : 1;
}

/* `subsets` receives the rows below `plane`, the rows above it, and thinned copies of both. */
static void split_members(thinning_context *context, pp_member_list sample, split_plane plane,
                          pp_member_list subsets[4]) {
  pp_matrix y = context->pairs->y;
  double scale = 1 / (2 * context->pairs->bandwidths[plane.axis]);
  pp_systematic_sampler samplers[2] = {pp_make_systematic_sampler(context->random),
                                       pp_make_systematic_sampler(context->random)};
  for (size_t first_index = 0; first_index < sample.count; first_index += BATCH_SIZE) {
    const pp_sample_member *members = sample.items + first_index;
    size_t count = pp_min(BATCH_SIZE, sample.count - first_index);
    float distances[BATCH_SIZE], factors[BATCH_SIZE];
    thinned_batch batch;
    for (size_t i = 0; i < count; i++)
      distances[i] = (float)((pp_get_row(y, members[i].row)[plane.axis] - plane.threshold) * scale);
    compute_thinning_factors(distances, count, context->thinning_threshold, factors);
    thin_members(members, factors, count, &batch);
    for (size_t i = 0; i < count; i++) {
      size_t side = distances[i] > 0;
      subsets[side].items[subsets[side].count++] = members[i];
      append_if_sampled(&batch, i, members[i].row, &samplers[side], &subsets[2 + side]);
    }
  }
}

/* Partitions `sample` into two halves, each thinned by a factor of 2. Each adjacent pair is
 * assigned independently; otherwise all pairs at a given index distance would be retained or
 * dropped together. */
static void halve_members(thinning_context *context, pp_member_list sample,
                          pp_member_list halves[2]) {
  pp_member_list first_half = halves[0], second_half = halves[1];
  float factors[BATCH_SIZE];
  for (size_t i = 0; i < BATCH_SIZE; i++)
    factors[i] = 2;
  for (size_t first_index = 0; first_index < sample.count; first_index += BATCH_SIZE) {
    const pp_sample_member *members = sample.items + first_index;
    size_t count = pp_min(BATCH_SIZE, sample.count - first_index);
    uint64_t seed = (uint64_t)pp_make_systematic_sampler(context->random) * BATCH_SIZE;
    thinned_batch batch;
    thin_members(members, factors, count, &batch);
    for (size_t start = 0; start < count; start += 2) {
      pp_systematic_sampler sampler =
          (pp_systematic_sampler)pp_mix_bits(seed + start) % PP_SAMPLER_PERIOD;
      pp_systematic_sampler antithetic_sampler = sampler ^ PP_SAMPLER_PERIOD / 2;
      for (size_t i = start; i < pp_min(start + 2, count); i++) {
        append_if_sampled(&batch, i, members[i].row, &sampler, &first_half);
        append_if_sampled(&batch, i, members[i].row, &antithetic_sampler, &second_half);
      }
    }
  }
  halves[0] = first_half, halves[1] = second_half;
}

/* Allocates four empty sets, each with capacity sample.count. Check `pool` for allocation failure
 * before use. */
static void allocate_subsets(pp_pool *pool, pp_member_list sample, pp_member_list subsets[4]) {
  pp_sample_member *memory = pp_resize_memory(pool, nullptr, 4 * sample.count, sizeof *memory);
  for (size_t i = 0; i < 4; i++)
    subsets[i] = (pp_member_list){0, memory ? memory + i * sample.count : nullptr};
}

/* NOLINTNEXTLINE(misc-no-recursion): splits end at MAX_SPLIT_DEPTH, and halving at the leaves */
static pp_status sum_cross_pairs(thinning_context *context, pp_member_list a, pp_member_list b,
                                 double multiplier, int depth) {
  if (a.count == 0 || b.count == 0)
    return PP_OK;
  if ((double)a.count * (double)b.count <= PP_LEAF_PAIRS_PER_ROW * (double)(a.count + b.count))
    return pp_add_member_pairs(context->task, context->pairs, a, b, multiplier, &context->sums);
  PP_TRY(pp_check_interrupt(context->task));
  PP_SCOPED_POOL(scratch);
  pp_member_list a_subsets[4], b_subsets[4];
  allocate_subsets(&scratch, a, a_subsets);
  allocate_subsets(&scratch, b, b_subsets);
  PP_TRY(pp_check_allocations(&scratch));
  split_plane plane = choose_split_plane(context, a, b);
  if (plane.scale > MIN_SPLIT_SCALE && depth < MAX_SPLIT_DEPTH) {
    split_members(context, a, plane, a_subsets);
    split_members(context, b, plane, b_subsets);
    context->is_crossed[plane.axis] = true;
    PP_TRY(sum_cross_pairs(context, a_subsets[2], b_subsets[3], multiplier, depth + 1));
    PP_TRY(sum_cross_pairs(context, a_subsets[3], b_subsets[2], multiplier, depth + 1));
    context->is_crossed[plane.axis] = false;
  } else {
    halve_members(context, a, a_subsets);
    halve_members(context, b, b_subsets);
    multiplier /= 2;
  }
  PP_TRY(sum_cross_pairs(context, a_subsets[0], b_subsets[0], multiplier, depth + 1));
  return sum_cross_pairs(context, a_subsets[1], b_subsets[1], multiplier, depth + 1);
}

pp_status pp_add_thinned_pairs(pp_task *task, const pp_pairs *pairs, pp_member_list a,
                               pp_member_list b, pp_random *random, double *self_weights,
                               pp_pair_sums *sums) {
  size_t d = pairs->y.column_count, narrow_axis_count = 0;
  double min_bandwidth = pp_get_min_bandwidth(pairs);
  for (size_t k = 0; k < d; k++)
    narrow_axis_count += pairs->bandwidths[k] == min_bandwidth;
  PP_SCOPED_POOL(scratch);
  thinning_context context = {
      task,
      pairs,
      random,
      narrow_axis_count <= MAX_LOW_DIMENSION ? LOW_DIMENSION_THINNING_THRESHOLD : 1,
      PP_ALLOCATE(&scratch, bool, d),
      pp_create_member_sums(&scratch, pairs->y, self_weights)};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(sum_cross_pairs(&context, a, b, 0.5, 0));
  return pp_add_row_totals(task, pairs, context.sums.weight_sums, context.sums.half_cross_products,
                           sums);
}
