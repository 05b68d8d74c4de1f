#include "core/kernel/sampler.h"

#include "core/base/array.h"
#include "core/base/parallel.h"
#include "core/kernel/spatial_order.h"
#include "core/kernel/thinning_internal.h"

#include <math.h>
#include <string.h>

/* In low dimensions, a sample stratified along a k-d tree has much lower error than a simple random
 * sample. Empirically, the gain stops justifying the tree at about this bandwidth and this leaf
 * size. */
constexpr double MAX_SPATIAL_SORT_BANDWIDTH = 0.3;
constexpr size_t LEAF_ROWS = 8;

/* Fraction of draws allocated to rows far from the center, since one pair of them can change an
 * eigenvalue. */
constexpr double TAIL_SAMPLE_FRACTION = 0.15;

/* Rows need not be normal, so the importance of central rows in high dimensions is capped at e to
 * this power. */
constexpr double MAX_CENTRAL_LOG_IMPORTANCE = 3;

typedef struct importance_context {
  const pp_pair_sampler *sampler;
  const double *slopes;
  float *tail_importance;
} importance_context;

/* For normal rows, Neyman allocation is proportional to the square root of a row's neighbor count.
 */
static void compute_block_importance(const void *context, size_t first_row, size_t row_count,
                                     double *, double *totals) {
  const importance_context *job = context;
  const pp_pair_sampler *sampler = job->sampler;
  const pp_pairs *pairs = &sampler->pairs;
  for (size_t i = first_row; i < first_row + row_count; i++) {
    size_t row = sampler->order[i];
    const double *y = pp_get_row(pairs->y, row);
    double exponent = 0, squared_norm = 0, frequency = sampler->counts ? sampler->counts[row] : 1;
    for (size_t k = 0; k < pairs->y.column_count; k++) {
      exponent += job->slopes[k] * (1 - y[k] * y[k]);
      squared_norm += y[k] * y[k];
    }
    exponent = exponent < MAX_CENTRAL_LOG_IMPORTANCE ? exponent : MAX_CENTRAL_LOG_IMPORTANCE;
    totals[0] += sampler->importance[i] = (float)frequency * expf((float)exponent);
    totals[1] += job->tail_importance[i] = (float)(frequency * (1 + squared_norm));
    if (sampler->variation_coefficients)
      sampler->variation_coefficients[i] = (float)(sqrt(sampler->count_variances[row]) / frequency);
  }
}

static pp_status compute_row_importance(pp_task *task, pp_pair_sampler *sampler) {
  size_t n = sampler->pairs.y.row_count, d = sampler->pairs.y.column_count;
  PP_SCOPED_POOL(scratch);
  double *slopes = PP_ALLOCATE(&scratch, double, d), totals[2] = {};
  importance_context job = {sampler, slopes, PP_ALLOCATE(&scratch, float, n)};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < d; k++)
    slopes[k] = 0.25 / (1 + pow(sampler->pairs.bandwidths[k], 2));
  PP_TRY(pp_sum_rows(task, &(pp_row_sum){n, d, 2, compute_block_importance, &job}, totals));
  double central_scale = totals[0] > 0 ? (1 - TAIL_SAMPLE_FRACTION) * (double)n / totals[0] : 0;
  double tail_scale = TAIL_SAMPLE_FRACTION * (double)n / totals[1];
  for (size_t i = 0; i < n; i++)
    sampler->importance[i] =
        (float)(central_scale * sampler->importance[i] + tail_scale * job.tail_importance[i]);
  return PP_OK;
}

static pp_status order_rows(pp_task *task, pp_pair_sampler *sampler) {
  const pp_pairs *pairs = &sampler->pairs;
  uint32_t *order = sampler->order;
  size_t n = pairs->y.row_count;
  for (uint32_t i = 0; i < n; i++)
    order[i] = i;
  sampler->is_ordered = pp_get_min_bandwidth(pairs) < MAX_SPATIAL_SORT_BANDWIDTH;
  if (!sampler->is_ordered)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_row_key *keys = PP_ALLOCATE(&scratch, pp_row_key, n);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_sort_rows_spatially(task, pairs, LEAF_ROWS, keys));
  for (size_t i = 0; i < n; i++)
    order[i] = pp_get_key_row(keys[i]);
  return PP_OK;
}

pp_status pp_initialize_pair_sampler(pp_task *task, pp_pool *pool, pp_pair_sampler *sampler) {
  size_t n = sampler->pairs.y.row_count;
  sampler->order = PP_ALLOCATE(pool, uint32_t, n);
  sampler->importance = PP_ALLOCATE(pool, float, n);
  sampler->variation_coefficients =
      sampler->count_variances ? PP_ALLOCATE(pool, float, n) : nullptr;
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(order_rows(task, sampler));
  return compute_row_importance(task, sampler);
}

double pp_count_pairs_per_draw(const pp_pair_sampler *sampler, double rate) {
  double row_count = (double)sampler->pairs.y.row_count;
  return fmin(row_count * row_count, row_count * rate * fmax(rate, 1) * PP_LEAF_PAIRS_PER_ROW);
}

/* Returns the multiplier of a row's count in `group`. Its mean over groups is 1, and the variance
 * of that mean is the count's. A row with a large sampling weight is concentrated in one group, and
 * a row with inclusion probability 1 has the same count in all groups. */
static float compute_group_multiplier(const pp_pair_sampler *sampler, size_t order_index,
                                      size_t group) {
  bool is_member = pp_mix_bits(sampler->order[order_index]) % PP_ROW_GROUP_COUNT == group;
  return 1 +
         sampler->variation_coefficients[order_index] * (float)(PP_ROW_GROUP_COUNT * is_member - 1);
}

/* Draws a stratified sample of indices into sampler->order, with one stratum per expected member.
 * Unless `group` is SIZE_MAX, rows are reweighted for that group. */
static pp_status draw_stratified_sample(pp_task *task, pp_pool *pool,
                                        const pp_pair_sampler *sampler, float rate, size_t group,
                                        pp_random *random, pp_member_list *sample) {
  size_t n = sampler->pairs.y.row_count, capacity = 0;
  size_t expected_count = (size_t)(fminf(rate, 1) * (float)n) + PP_BLOCK_ROWS;
  pp_systematic_sampler systematic_sampler = pp_make_systematic_sampler(random),
                        stratum_progress = 0;
  pp_member_list members = {};
  for (size_t first_row = 0; first_row < n; first_row += PP_BLOCK_ROWS) {
    PP_TRY(pp_check_interrupt(task));
    PP_TRY(PP_RESERVE(pool, members.items, capacity,
                      pp_max(members.count, expected_count) + PP_BLOCK_ROWS));
    for (size_t i = first_row; i < pp_min(first_row + PP_BLOCK_ROWS, n); i++) {
      float multiplier = group == SIZE_MAX ? 1 : compute_group_multiplier(sampler, i, group);
      float margin = rate * multiplier * sampler->importance[i],
            probability = margin < 1 ? margin : 1;
      if (pp_advance_systematic_sampler(&systematic_sampler, probability))
        members.items[members.count++] =
            (pp_sample_member){(uint32_t)i, multiplier / probability, margin > 1 ? margin : 1};
      if (pp_advance_systematic_sampler(&stratum_progress, probability))
        systematic_sampler = pp_make_systematic_sampler(random), stratum_progress = 0;
    }
  }
  *sample = members;
  return PP_OK;
}

/* Writes the union of the rows of `a` and `b` to `row_indices`, renumbers the members as indices
 * into it, and returns its size. */
static uint32_t merge_member_rows(const uint32_t *order, pp_member_list a, pp_member_list b,
                                  uint32_t *row_indices) {
  uint32_t row_count = 0;
  for (size_t i = 0, j = 0; i < a.count || j < b.count; row_count++) {
    uint32_t row_a = i < a.count ? a.items[i].row : UINT32_MAX;
    uint32_t row_b = j < b.count ? b.items[j].row : UINT32_MAX;
    row_indices[row_count] = order[pp_min(row_a, row_b)];
    if (row_a <= row_b)
      a.items[i++].row = row_count;
    if (row_b <= row_a)
      b.items[j++].row = row_count;
  }
  return row_count;
}

pp_status pp_add_sampled_pairs(pp_task *task, const pp_pair_sampler *sampler, double rate,
                               size_t group, pp_random *random, pp_pair_sums *sums) {
  const pp_pairs *all_pairs = &sampler->pairs;
  size_t d = all_pairs->y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_member_list a, b;
  PP_TRY(draw_stratified_sample(task, &scratch, sampler, (float)rate,
                                sampler->variation_coefficients ? group : SIZE_MAX, random, &a));
  PP_TRY(draw_stratified_sample(task, &scratch, sampler, (float)rate, SIZE_MAX, random, &b));
  uint32_t *row_indices = PP_ALLOCATE(&scratch, uint32_t, a.count + b.count);
  PP_TRY(pp_check_allocations(&scratch));
  size_t row_count = merge_member_rows(sampler->order, a, b, row_indices);
  double *log_weights = sampler->counts ? PP_ALLOCATE(&scratch, double, row_count) : nullptr;
  double *self_weights = PP_ALLOCATE(&scratch, double, row_count);
  pp_pairs sampled_pairs = {pp_create_matrix(&scratch, row_count, d), all_pairs->bandwidths,
                            log_weights, all_pairs->is_single_precision};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < row_count; i++) {
    memcpy(pp_get_row(sampled_pairs.y, i), pp_get_row(all_pairs->y, row_indices[i]),
           d * sizeof(double));
    if (log_weights)
      log_weights[i] = log(sampler->counts[row_indices[i]]);
  }
  for (size_t i = 0; log_weights && sampler->count_variances && i < a.count; i++) {
    size_t row = a.items[i].row;
    double frequency = sampler->counts[row_indices[row]];
    self_weights[row] = a.items[i].weight *
                        (frequency * (frequency - 1) - sampler->count_variances[row_indices[row]]);
  }
  PP_TRY(pp_add_thinned_pairs(task, &sampled_pairs, a, b, random, self_weights, sums));
  return pp_add_self_pairs(task, sampled_pairs.y, self_weights, sums);
}
