/* The sample of the joint test, and the rank scores that equalize its marginal distributions. */
#include "core/data/row_sampling.h"
#include "core/inference/two_sample_internal.h"
#include "core/stats/sampling.h"

#include <stdlib.h>

constexpr size_t MAX_SAMPLE_ROWS = 4000;

/* Ranks cannot equalize the distributions of a column in which one value has more of the rows: a
 * change in its frequency also changes the rank correlations. */
constexpr double MAX_ALIGNED_TIED_FRACTION = 0.4;

typedef struct sampled_row {
  uint32_t group, row;
} sampled_row;

typedef struct sort_entry {
  double key, tie_breaker;
  uint32_t row;
} sort_entry;

static int compare_entries(const void *a, const void *b) {
  const sort_entry *first = a, *second = b;
  if (first->key != second->key)
    return first->key < second->key ? -1 : 1;
  if (first->tie_breaker != second->tie_breaker)
    return first->tie_breaker < second->tie_breaker ? -1 : 1;
  return (first->row > second->row) - (first->row < second->row);
}

/* Sets the keys of the missing values to infinity. Levels, among them the missing value, are
 * ordered by their frequency in all groups. */
static pp_status set_sort_keys(const pp_rank_sample *sample, size_t j, sort_entry *entries) {
  const double *values = pp_get_row(sample->values, j);
  const pp_column *column = &sample->columns[j]->column;
  if (column->type != PP_CATEGORICAL) {
    for (size_t i = 0; i < sample->row_count; i++)
      entries[i].key = isnan(values[i]) ? INFINITY : values[i];
    return PP_OK;
  }
  size_t level_count = column->levels->names.count;
  PP_SCOPED_POOL(scratch);
  size_t *counts = PP_ALLOCATE(&scratch, size_t, level_count + 1);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < sample->row_count; i++)
    counts[isnan(values[i]) ? level_count : (size_t)values[i]]++;
  for (size_t i = 0; i < sample->row_count; i++) {
    size_t level = isnan(values[i]) ? level_count : (size_t)values[i];
    entries[i].key = (double)(counts[level] * (level_count + 1) + level);
  }
  return PP_OK;
}

/* Marks random values as missing until all groups have the same fraction of missing values, which
 * attenuate a dependence. */
static void equalize_missing_values(const pp_rank_sample *sample, pp_random *random,
                                    sort_entry *entries) {
  size_t remaining[PP_MAX_COMPARED_CLASSES] = {}, required[PP_MAX_COMPARED_CLASSES] = {};
  for (size_t i = 0; i < sample->row_count; i++)
    remaining[sample->group_ids[i]] += isfinite(entries[i].key) != 0;
  double min_fraction = 1;
  for (size_t g = 0; g < sample->group_count; g++)
    if (sample->group_sizes[g])
      min_fraction = fmin(min_fraction, (double)remaining[g] / (double)sample->group_sizes[g]);
  for (size_t g = 0; g < sample->group_count; g++)
    required[g] = (size_t)round(min_fraction * (double)sample->group_sizes[g]);
  for (size_t i = 0; i < sample->row_count; i++) {
    size_t g = sample->group_ids[i];
    if (!isfinite(entries[i].key))
      continue;
    if (pp_draw_index(random, remaining[g]--) < required[g])
      required[g]--;
    else
      entries[i].key = INFINITY;
  }
}

static double compute_max_tied_fraction(const sort_entry *sorted, size_t count) {
  size_t max_length = 0, finite_count = 0;
  for (size_t start = 0; finite_count < count && isfinite(sorted[finite_count].key);
       finite_count++) {
    start = sorted[finite_count].key == sorted[start].key ? start : finite_count;
    max_length = pp_max(max_length, finite_count + 1 - start);
  }
  return (double)max_length / (double)pp_max(finite_count, 1);
}

/* Orders the rows by their quantile in their own group if `is_aligned`, and otherwise in all
 * groups. Ties are broken at random, and a missing number has a random quantile. `is_comparable` is
 * false if the alignment fails. */
static pp_status order_column(const pp_rank_sample *sample, size_t j, bool is_aligned,
                              pp_random random, sort_entry *entries, bool *is_comparable) {
  size_t n = sample->row_count;
  for (size_t i = 0; i < n; i++)
    entries[i] = (sort_entry){.tie_breaker = pp_draw_uniform(&random), .row = (uint32_t)i};
  PP_TRY(set_sort_keys(sample, j, entries));
  if (is_aligned)
    equalize_missing_values(sample, &random, entries);
  qsort(entries, n, sizeof *entries, compare_entries);
  *is_comparable =
      !is_aligned || compute_max_tied_fraction(entries, n) <= MAX_ALIGNED_TIED_FRACTION;
  double counts[PP_MAX_COMPARED_CLASSES] = {}, ranks[PP_MAX_COMPARED_CLASSES] = {};
  for (size_t i = 0; i < n && isfinite(entries[i].key); i++)
    counts[is_aligned ? sample->group_ids[entries[i].row] : 0]++;
  for (size_t i = 0; i < n; i++) {
    size_t stratum = is_aligned ? sample->group_ids[entries[i].row] : 0;
    entries[i].key = isfinite(entries[i].key) ? (ranks[stratum]++ + 0.5) / counts[stratum]
                                              : entries[i].tie_breaker;
    entries[i].tie_breaker = 0;
  }
  qsort(entries, n, sizeof *entries, compare_entries);
  for (size_t i = 0; i < n; i++)
    sample->orders[j * n + i] = entries[i].row;
  return PP_OK;
}

static pp_status draw_rows(pp_task *task, const pp_compared_data *data, uint64_t seed,
                           pp_rank_sample *sample, sampled_row *rows) {
  PP_SCOPED_POOL(scratch);
  for (size_t g = 0; g < data->group_count; g++) {
    const pp_compared_group *group = &data->groups[g];
    pp_selection selection;
    PP_TRY(pp_check_interrupt(task));
    PP_TRY(pp_sample_rows(&scratch, &(pp_dataset){.weights = group->weights}, group->rows,
                          MAX_SAMPLE_ROWS / data->group_count, pp_mix_bits(seed) + g, &selection));
    sample->group_sizes[g] = selection.count < PP_MIN_JOINT_ROWS ? 0 : selection.count;
    for (size_t i = 0; i < sample->group_sizes[g]; i++)
      rows[sample->row_count++] =
          (sampled_row){(uint32_t)g, (uint32_t)pp_get_selected_row(selection, i)};
  }
  return pp_shuffle_array(task, pp_make_random_stream(seed, PP_COMPARISON_SAMPLE_STREAM, 0), rows,
                          sample->row_count, sizeof *rows);
}

/* Copies the sampled values of `column`, and returns whether they vary. */
static bool gather_values(const pp_compared_data *data, const pp_compared_column *column,
                          const sampled_row *rows, size_t row_count, double *values) {
  double minimum = INFINITY, maximum = -INFINITY;
  for (size_t i = 0; i < row_count; i++) {
    values[i] =
        pp_get_compared_value(column, data->groups[rows[i].group].source_index, rows[i].row);
    double key = isnan(values[i]) && column->column.type == PP_CATEGORICAL ? -1 : values[i];
    minimum = fmin(minimum, key);
    maximum = fmax(maximum, key);
  }
  return minimum < maximum;
}

pp_status pp_draw_rank_sample(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                              double alignment_p_value, uint64_t seed, pp_rank_sample *sample) {
  *sample = (pp_rank_sample){.group_count = data->group_count,
                             .group_sizes = PP_ALLOCATE(pool, size_t, data->group_count)};
  PP_SCOPED_POOL(scratch);
  sampled_row *rows = PP_ALLOCATE(&scratch, sampled_row, MAX_SAMPLE_ROWS);
  sort_entry *entries = PP_ALLOCATE(&scratch, sort_entry, MAX_SAMPLE_ROWS);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(draw_rows(task, data, seed, sample, rows));
  size_t n = sample->row_count, capacity = pp_min(data->column_count, PP_MAX_JOINT_COLUMNS + 1);
  if (n == 0 || sample->group_sizes[rows[0].group] == n)
    return PP_OK;
  sample->columns = PP_ALLOCATE(pool, const pp_compared_column *, capacity);
  sample->values = pp_create_matrix(pool, capacity, n);
  sample->orders = PP_ALLOCATE(pool, uint32_t, capacity *n);
  sample->group_ids = PP_ALLOCATE(pool, uint32_t, n);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < n; i++)
    sample->group_ids[i] = rows[i].group;
  for (size_t k = 0; k < data->column_count; k++) {
    PP_TRY(pp_check_interrupt(task));
    const pp_compared_column *column = &data->columns[k];
    size_t j = sample->column_count;
    if (!gather_values(data, column, rows, n, pp_get_row(sample->values, j)))
      continue;
    sample->is_truncated = j == PP_MAX_JOINT_COLUMNS;
    if (sample->is_truncated)
      break;
    sample->columns[j] = column;
    bool is_comparable;
    PP_TRY(order_column(sample, j, column->difference->p_value <= alignment_p_value,
                        pp_make_random_stream(seed, PP_COMPARISON_SAMPLE_STREAM, j + 1), entries,
                        &is_comparable));
    sample->column_count += is_comparable;
  }
  return PP_OK;
}

pp_status pp_compute_rank_scores(pp_pool *pool, const pp_rank_sample *sample,
                                 const uint32_t *group_ids, size_t max_group_size,
                                 pp_rank_scores *result) {
  size_t n = sample->row_count, d = sample->column_count;
  size_t *offsets = result->group_offsets = PP_ALLOCATE(pool, size_t, sample->group_count + 1);
  uint32_t *score_rows = result->score_rows = PP_ALLOCATE(pool, uint32_t, n);
  PP_TRY(pp_check_allocations(pool));
  size_t next_rows[PP_MAX_COMPARED_CLASSES] = {};
  double steps[PP_MAX_COMPARED_CLASSES] = {}, ranks[PP_MAX_COMPARED_CLASSES] = {};
  for (size_t g = 0; g < sample->group_count; g++) {
    size_t size = pp_min(sample->group_sizes[g], max_group_size);
    next_rows[g] = offsets[g];
    offsets[g + 1] = offsets[g] + size;
    steps[g] = size ? sqrt(12 / (double)(size * size - 1)) : 0;
  }
  result->scores = pp_create_matrix(pool, offsets[sample->group_count], d);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < n; i++) {
    size_t g = group_ids[i];
    score_rows[i] = next_rows[g] < offsets[g + 1] ? (uint32_t)next_rows[g]++ : UINT32_MAX;
  }
  for (size_t j = 0; j < d; j++) {
    for (size_t g = 0; g < sample->group_count; g++)
      ranks[g] = (1 - (double)(offsets[g + 1] - offsets[g])) / 2;
    for (size_t i = 0; i < n; i++) {
      uint32_t row = sample->orders[j * n + i], g = group_ids[row];
      if (score_rows[row] != UINT32_MAX)
        result->scores.data[score_rows[row] * d + j] = steps[g] * ranks[g]++;
    }
  }
  return PP_OK;
}
