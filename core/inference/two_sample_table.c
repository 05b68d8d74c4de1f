/* Reduces a column to its frequency table. */
#include "core/inference/two_sample_internal.h"
#include "core/stats/quantile.h"

/* While row count times group count is at most this, each distinct value has its own bin. */
constexpr double MAX_EXACT_CELLS = 200'000;
constexpr size_t SAMPLED_BOUNDARY_COUNT = 2048;
constexpr size_t SEARCH_BATCH_SIZE = 16; /* independent searches overlap their load latencies */
constexpr size_t ROWS_PER_POLL = 16384;
constexpr double MIN_LEVEL_COUNT = 5; /* rarer levels are pooled */

static double get_weight(const pp_compared_group *group, size_t row) {
  return group->weights ? group->weights[row] * group->weight_scale : 1;
}

/* Returns ascending inclusive upper bounds of the bins. The last is infinite. */
static double *find_boundaries(pp_pool *pool, const pp_compared_data *data,
                               const pp_compared_column *column, size_t *boundary_count) {
  size_t row_count = 0, value_count = 0;
  for (size_t g = 0; g < data->group_count; g++)
    row_count += data->groups[g].rows.count;
  bool is_exact = (double)row_count * (double)data->group_count <= MAX_EXACT_CELLS;
  size_t stride = is_exact ? 1 : pp_max(1, pp_divide_round_up(row_count, SAMPLED_BOUNDARY_COUNT));
  double *boundaries = PP_ALLOCATE(pool, double, row_count / stride + data->group_count + 1);
  if (!boundaries)
    return nullptr;
  for (size_t g = 0; g < data->group_count; g++) {
    const pp_compared_group *group = &data->groups[g];
    for (size_t first = 0; first < group->rows.count; first += stride) {
      /* A pseudorandom offset keeps a periodic column from aliasing with the stride. */
      size_t i = first + pp_mix_bits(first) % pp_min(stride, group->rows.count - first);
      double value = column->values[group->source_index][pp_get_selected_row(group->rows, i)];
      if (!isnan(value))
        boundaries[value_count++] = value;
    }
  }
  pp_sort_by_value(boundaries, value_count, sizeof *boundaries);
  size_t count = 0;
  for (size_t i = 0, end = 0; i < value_count; i = end) {
    double value = boundaries[i];
    while (end < value_count && boundaries[end] == value)
      end++;
    /* A frequent value gets a bin that unsampled smaller values do not share. */
    if (!is_exact && end - i > 1)
      boundaries[count++] = nextafter(value, -INFINITY);
    boundaries[count++] = value;
  }
  boundaries[count] = INFINITY;
  *boundary_count = count + 1;
  return boundaries;
}

/* Branchless binary searches for the first boundary that is not below each value. */
static void find_bins(const double *boundaries, size_t boundary_count, const double *values,
                      size_t *bins) {
  for (size_t length = boundary_count; length > 1; length -= length / 2)
    for (size_t k = 0, half = length / 2; k < SEARCH_BATCH_SIZE; k++)
      bins[k] += half * (size_t)isless(boundaries[bins[k] + half - 1], values[k]);
}

static pp_status tabulate_numbers(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                                  const pp_compared_column *column, pp_frequency_table *table) {
  const double *boundaries = find_boundaries(pool, data, column, &table->bin_count);
  size_t bin_count = table->bin_count;
  table->counts = pp_create_matrix(pool, data->group_count, bin_count + 1);
  double *maxima = table->bin_maxima = PP_ALLOCATE(pool, double, bin_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t bin = 0; bin < bin_count; bin++)
    maxima[bin] = -INFINITY;
  for (size_t g = 0; g < data->group_count; g++) {
    const pp_compared_group group = data->groups[g];
    const double *source = column->values[group.source_index];
    double *counts = pp_get_row(table->counts, g);
    for (size_t first = 0; first < group.rows.count; first += SEARCH_BATCH_SIZE) {
      if (first % ROWS_PER_POLL == 0)
        PP_TRY(pp_check_interrupt(task));
      size_t count = pp_min(SEARCH_BATCH_SIZE, group.rows.count - first);
      size_t bins[SEARCH_BATCH_SIZE] = {};
      double values[SEARCH_BATCH_SIZE] = {};
      for (size_t k = 0; k < count; k++)
        values[k] = source[pp_get_selected_row(group.rows, first + k)];
      find_bins(boundaries, bin_count, values, bins);
      for (size_t k = 0; k < count; k++) {
        double weight = get_weight(&group, pp_get_selected_row(group.rows, first + k));
        if (isnan(values[k])) {
          counts[bin_count] += weight;
          continue;
        }
        counts[bins[k]] += weight;
        maxima[bins[k]] = values[k] > maxima[bins[k]] ? values[k] : maxima[bins[k]];
      }
    }
  }
  return PP_OK;
}

/* The last bin holds the pooled levels. */
static pp_status tabulate_levels(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                                 const pp_compared_column *column, pp_frequency_table *table) {
  size_t level_count = column->column.levels->names.count;
  table->bin_count = level_count + 1;
  table->counts = pp_create_matrix(pool, data->group_count, table->bin_count + 1);
  table->bin_levels = PP_ALLOCATE(pool, pp_value, table->bin_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t g = 0; g < data->group_count; g++) {
    const pp_compared_group *group = &data->groups[g];
    double *counts = pp_get_row(table->counts, g);
    for (size_t i = 0; i < group->rows.count; i++) {
      if (i % ROWS_PER_POLL == 0)
        PP_TRY(pp_check_interrupt(task));
      size_t row = pp_get_selected_row(group->rows, i);
      double level = pp_get_compared_value(column, group->source_index, row);
      counts[isnan(level) ? table->bin_count : (size_t)level] += get_weight(group, row);
    }
  }
  size_t pooled_count = 0;
  pp_value last_pooled_level = pp_make_null();
  for (size_t level = 0; level < level_count; level++) {
    table->bin_levels[level] = pp_get_level_name(column->column.levels, (double)level);
    double total = 0;
    for (size_t g = 0; g < data->group_count; g++)
      total += pp_get_row(table->counts, g)[level];
    if (total == 0 || (total >= MIN_LEVEL_COUNT && table->bin_levels[level].type != PP_NULL))
      continue;
    pooled_count++;
    last_pooled_level = table->bin_levels[level];
    for (size_t g = 0; g < data->group_count; g++) {
      double *counts = pp_get_row(table->counts, g);
      counts[level_count] += counts[level];
      counts[level] = 0;
    }
  }
  if (pooled_count == 1)
    table->bin_levels[level_count] = last_pooled_level;
  return PP_OK;
}

pp_status pp_tabulate_column(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                             const pp_compared_column *column, pp_frequency_table *table) {
  *table = (pp_frequency_table){};
  PP_TRY(column->column.type == PP_CATEGORICAL ? tabulate_levels(task, pool, data, column, table)
                                               : tabulate_numbers(task, pool, data, column, table));
  table->totals = PP_ALLOCATE(pool, double, table->bin_count + 1);
  PP_TRY(pp_check_allocations(pool));
  pp_add_rows(table->counts, nullptr, table->totals);
  return PP_OK;
}
