#include "core/kernel/spatial_order.h"

#include "core/base/random.h"

#include <math.h>

/* PROBE_COUNT random pairs estimate the scale of a coordinate to about 5%. */
constexpr size_t PROBE_COUNT = 256;
constexpr int MAX_TREE_DEPTH = 32;
constexpr size_t ROWS_PER_POLL = 1 << 16;

/* Relative standard deviation of a normal variable on one side of its median: sqrt(1 - 2 / pi). */
constexpr double HALF_NORMAL_SD_RATIO = 0.6;

static pp_status choose_split_axes(pp_matrix y, const double *bandwidths,
                                   size_t split_axes[MAX_TREE_DEPTH]) {
  PP_SCOPED_POOL(scratch);
  double *scales = PP_ALLOCATE(&scratch, double, y.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < PROBE_COUNT; i++) {
    const double *row_a = pp_get_row(y, pp_mix_bits(2 * i) % y.row_count),
                 *row_b = pp_get_row(y, pp_mix_bits(2 * i + 1) % y.row_count);
    for (size_t k = 0; k < y.column_count; k++)
      scales[k] += fabs(row_a[k] - row_b[k]) / bandwidths[k];
  }
  for (size_t depth = 0; depth < MAX_TREE_DEPTH; depth++) {
    size_t widest_axis = 0;
    for (size_t k = 1; k < y.column_count; k++)
      widest_axis = scales[k] > scales[widest_axis] ? k : widest_axis;
    split_axes[depth] = widest_axis;
    scales[widest_axis] *= HALF_NORMAL_SD_RATIO;
  }
  return PP_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the rows */
static pp_status split_node(pp_task *task, pp_matrix y, const size_t *split_axes, size_t leaf_size,
                            pp_row_key *keys, size_t row_count) {
  if (row_count <= leaf_size)
    return PP_OK;
  for (size_t i = 0; i < row_count; i++) {
    if (i % ROWS_PER_POLL == 0)
      PP_TRY(pp_check_interrupt(task));
    keys[i] = pp_make_row_key(pp_get_row(y, pp_get_key_row(keys[i]))[*split_axes],
                              pp_get_key_row(keys[i]));
  }
  size_t left_count = pp_divide_round_up(row_count, pp_max(leaf_size, 1)) / 2 * leaf_size;
  PP_TRY(pp_select_smallest_keys(task, keys, row_count, left_count));
  PP_TRY(split_node(task, y, split_axes + 1, leaf_size, keys, left_count));
  return split_node(task, y, split_axes + 1, leaf_size, keys + left_count, row_count - left_count);
}

pp_status pp_sort_rows_spatially(pp_task *task, const pp_pairs *pairs, size_t leaf_size,
                                 pp_row_key *keys) {
  size_t split_axes[MAX_TREE_DEPTH];
  PP_TRY(choose_split_axes(pairs->y, pairs->bandwidths, split_axes));
  for (size_t i = 0; i < pairs->y.row_count; i++)
    keys[i] = i;
  return split_node(task, pairs->y, split_axes, leaf_size, keys, pairs->y.row_count);
}
