#include "core/data/row_sampling.h"

#include "core/base/parallel.h"
#include "core/stats/quantile.h"
#include "core/stats/sampling.h"

#include <math.h>
#include <string.h>

static inline uint64_t get_canonical_bits(double value) {
  value = isnan(value) ? NAN : value + 0.0; /* canonicalizes NaN and -0 */
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static bool is_same_row(const pp_dataset *dataset, size_t a, size_t b) {
  for (size_t j = 0; j < dataset->column_count; j++)
    if (get_canonical_bits(dataset->columns[j][a]) != get_canonical_bits(dataset->columns[j][b]))
      return false;
  return true;
}

static void hash_block(const pp_dataset *dataset, pp_selection selection, size_t first_row,
                       size_t row_count, uint64_t *hashes) {
  memset(hashes, 0, row_count * sizeof *hashes);
  for (size_t j = 0; j < dataset->column_count; j++)
    for (size_t i = 0; i < row_count; i++)
      hashes[i] = pp_mix_bits(
          hashes[i] +
          get_canonical_bits(dataset->columns[j][pp_get_selected_row(selection, first_row + i)]) +
          1);
}

uint64_t pp_hash_row(const pp_dataset *dataset, size_t row) {
  uint64_t hash;
  hash_block(dataset, (pp_selection){}, row, 1, &hash);
  return hash;
}

typedef struct hash_jobs {
  const pp_dataset *dataset;
  pp_selection selection;
  uint64_t *hashes;
} hash_jobs;

static void hash_job_block(const void *context, size_t first_row, size_t row_count, double *,
                           double *) {
  const hash_jobs *jobs = context;
  hash_block(jobs->dataset, jobs->selection, first_row, row_count, jobs->hashes + first_row);
}

static pp_status hash_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                           pp_selection selection, uint64_t **hashes) {
  *hashes = PP_ALLOCATE(pool, uint64_t, selection.count);
  PP_TRY(pp_check_allocations(pool));
  return pp_sum_rows(task,
                     &(pp_row_sum){.row_count = selection.count,
                                   .add_rows = hash_job_block,
                                   .context = &(hash_jobs){dataset, selection, *hashes},
                                   .row_cost = 30 * dataset->column_count},
                     nullptr);
}

/* Open addressing allows prefetching a block's buckets, which pp_hash_index's chains do not. */
typedef struct bucket {
  uint32_t hash;
  uint32_t entry; /* 1-based; 0 marks an empty bucket */
} bucket;

static size_t get_bucket_index(uint64_t hash, size_t bucket_count) {
  return (size_t)((hash >> 32) * bucket_count >> 32);
}

/* Leaves the hashes of the distinct rows at the front of `row_hashes`. */
static pp_status group_hashed_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                   pp_selection selection, uint64_t *row_hashes,
                                   pp_selection *distinct, uint32_t *group_ids) {
  size_t bucket_count = selection.count + selection.count / 2 + 1;
  PP_SCOPED_POOL(scratch);
  bucket *buckets = PP_ALLOCATE(&scratch, bucket, bucket_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_selection unique_rows = {0, PP_ALLOCATE(pool, uint32_t, selection.count)};
  PP_TRY(pp_check_allocations(pool));

  for (size_t first_row = 0; first_row < selection.count; first_row += PP_BLOCK_ROWS) {
    PP_TRY(pp_check_interrupt(task));
    size_t count = pp_min(PP_BLOCK_ROWS, selection.count - first_row);
    const uint64_t *hashes = row_hashes + first_row;
    for (size_t i = 0; i < count; i++)
      __builtin_prefetch(&buckets[get_bucket_index(hashes[i], bucket_count)]);
    for (size_t i = 0; i < count; i++) {
      size_t row = pp_get_selected_row(selection, first_row + i);
      bucket *probe = &buckets[get_bucket_index(hashes[i], bucket_count)];
      while (probe->entry && !(probe->hash == (uint32_t)hashes[i] &&
                               is_same_row(dataset, row, unique_rows.indices[probe->entry - 1])))
        probe = probe + 1 == buckets + bucket_count ? buckets : probe + 1;
      if (!probe->entry) {
        row_hashes[unique_rows.count] = hashes[i];
        unique_rows.indices[unique_rows.count++] = (uint32_t)row;
        *probe = (bucket){(uint32_t)hashes[i], (uint32_t)unique_rows.count};
      }
      group_ids[first_row + i] = probe->entry - 1;
    }
  }
  if (unique_rows.count == selection.count) {
    pp_free_memory(pool, unique_rows.indices);
    unique_rows = selection;
  }
  *distinct = unique_rows;
  return PP_OK;
}

pp_status pp_group_equal_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                              pp_selection selection, pp_selection *distinct, uint32_t *group_ids) {
  PP_SCOPED_POOL(scratch);
  uint64_t *hashes;
  PP_TRY(hash_rows(task, &scratch, dataset, selection, &hashes));
  return group_hashed_rows(task, pool, dataset, selection, hashes, distinct, group_ids);
}

static pp_status count_hashed_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                   pp_selection selection, uint64_t *hashes, pp_selection *distinct,
                                   double **counts) {
  PP_SCOPED_POOL(scratch);
  uint32_t *group_ids = PP_ALLOCATE(&scratch, uint32_t, selection.count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(group_hashed_rows(task, pool, dataset, selection, hashes, distinct, group_ids));
  bool has_counts = distinct->count < selection.count || pp_is_weighted(dataset);
  *counts = has_counts ? PP_ALLOCATE(pool, double, distinct->count) : nullptr;
  for (size_t i = 0; *counts && i < selection.count; i++)
    (*counts)[group_ids[i]] += pp_get_row_weight(dataset, pp_get_selected_row(selection, i));
  return pp_check_allocations(pool);
}

pp_status pp_find_distinct_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                pp_selection selection, pp_selection *distinct, double **counts) {
  PP_SCOPED_POOL(scratch);
  uint64_t *hashes;
  PP_TRY(hash_rows(task, &scratch, dataset, selection, &hashes));
  return count_hashed_rows(task, pool, dataset, selection, hashes, distinct, counts);
}

pp_status pp_select_uniform_rows(pp_pool *pool, const pp_dataset *dataset, pp_selection selection,
                                 uint64_t seed, pp_selection *uniform) {
  *uniform = selection;
  if (!dataset->sampling_weights)
    return PP_OK;
  *uniform = (pp_selection){0, PP_ALLOCATE(pool, uint32_t, selection.count)};
  PP_TRY(pp_check_allocations(pool));
  double max_sampling_weight = 0;
  for (size_t i = 0; i < selection.count; i++)
    max_sampling_weight =
        fmax(max_sampling_weight, dataset->sampling_weights[pp_get_selected_row(selection, i)]);
  pp_random random = pp_make_random_stream(seed, PP_UNIFORM_ROWS_STREAM, 0);
  for (size_t i = 0; i < selection.count; i++)
    if (pp_draw_uniform(&random) * max_sampling_weight <
        dataset->sampling_weights[pp_get_selected_row(selection, i)])
      uniform->indices[uniform->count++] = (uint32_t)pp_get_selected_row(selection, i);
  return PP_OK;
}

pp_status pp_sample_rows(pp_pool *pool, const pp_dataset *dataset, pp_selection selection,
                         size_t max_row_count, uint64_t seed, pp_selection *sample) {
  PP_TRY(pp_select_uniform_rows(pool, dataset, selection, seed, &selection));
  *sample = selection;
  if (selection.count <= max_row_count && !dataset->weights)
    return PP_OK;
  dataset = &(pp_dataset){.weights = dataset->weights};
  size_t total_weight = (size_t)round(pp_sum_row_weights(dataset, selection)),
         count = pp_min(max_row_count, total_weight);
  *sample = (pp_selection){count, PP_ALLOCATE(pool, uint32_t, count)};
  PP_TRY(pp_check_allocations(pool));
  PP_SCOPED_POOL(scratch);
  uint64_t *weight_offsets = PP_ALLOCATE(&scratch, uint64_t, count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_random random = pp_make_random_stream(seed, PP_ROW_SAMPLE_STREAM, 0);
  PP_TRY(pp_draw_subset(&random, total_weight, weight_offsets, count));
  double cumulative_weight = 0;
  for (size_t i = 0, next_index = 0; i < count; i++) {
    while (cumulative_weight < (double)weight_offsets[i] + 0.5 && next_index < selection.count)
      cumulative_weight += pp_get_row_weight(dataset, pp_get_selected_row(selection, next_index++));
    sample->indices[i] = (uint32_t)pp_get_selected_row(selection, next_index - 1);
  }
  return PP_OK;
}

/* Positive doubles are ordered as their bit patterns. */
static uint64_t compute_priority(uint64_t hash, uint64_t salt, double weight) {
  return get_canonical_bits(((double)(pp_mix_bits(hash ^ salt) >> 12) + 0.5) * 0x1p-52 / weight);
}

typedef struct ranked_row {
  uint64_t priority;
  uint32_t group_id;
} ranked_row;

/* Priority sampling (Duffield, Lund and Thorup 2007), with a row's hash as its random number. */
pp_status pp_draw_priority_sample(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                  pp_selection selection, size_t max_row_count, uint64_t seed,
                                  pp_selection *sample, double **weights) {
  PP_SCOPED_POOL(scratch);
  pp_selection distinct;
  double *counts = nullptr;
  uint64_t *priorities, salt = pp_mix_bits(seed + 1);
  PP_TRY(hash_rows(task, &scratch, dataset, selection, &priorities));
  PP_TRY(count_hashed_rows(task, &scratch, dataset, selection, priorities, &distinct, &counts));
  ranked_row *retained = PP_ALLOCATE(&scratch, ranked_row, pp_min(max_row_count, distinct.count));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < distinct.count; i++)
    priorities[i] = compute_priority(priorities[i], salt, counts ? counts[i] : 1);
  double threshold = INFINITY;
  if (distinct.count > max_row_count) {
    uint64_t *partitioned =
        pp_clone_memory(&scratch, priorities, distinct.count, sizeof *priorities);
    PP_TRY(pp_check_allocations(&scratch));
    PP_TRY(pp_select_smallest_keys(task, partitioned, distinct.count, max_row_count));
    memcpy(&threshold, &partitioned[max_row_count], sizeof threshold);
  }
  size_t count = 0;
  for (size_t i = 0; i < distinct.count; i++)
    if (priorities[i] < get_canonical_bits(threshold))
      retained[count++] = (ranked_row){priorities[i], (uint32_t)i};
  pp_sort_by_key(retained, count, sizeof *retained);

  *sample = (pp_selection){count, PP_ALLOCATE(pool, uint32_t, count)};
  *weights = PP_ALLOCATE(pool, double, count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < count; i++) {
    sample->indices[i] = (uint32_t)pp_get_selected_row(distinct, retained[i].group_id);
    (*weights)[i] = fmax(counts ? counts[retained[i].group_id] : 1, 1 / threshold);
  }
  return PP_OK;
}

pp_status pp_sample_standardized_rows(pp_task *task, pp_pool *pool,
                                      const pp_standardized_rows *source, size_t max_row_count,
                                      uint64_t seed, pp_matrix *standardized, double **weights) {
  pp_selection sample;
  PP_TRY(pp_draw_priority_sample(task, pool, source->dataset, source->selection, max_row_count,
                                 seed, &sample, weights));
  *standardized = pp_create_matrix(pool, sample.count, source->dataset->column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < standardized->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t i = 0; i < sample.count; i++)
      pp_get_row(*standardized, i)[j] = pp_standardize_value(
          &source->moments[j], source->dataset->columns[j][pp_get_selected_row(sample, i)]);
  }
  return PP_OK;
}
