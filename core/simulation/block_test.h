/* Tests whose cost is quadratic in the row count, computed on blocks of rows. */
#ifndef PP_SIMULATION_BLOCK_TEST_H
#define PP_SIMULATION_BLOCK_TEST_H

#include "core/stats/monte_carlo.h"

/* Computes a rotation-invariant `statistic` of the whitened rows `y`. */
typedef pp_status pp_block_statistic(pp_task *task, pp_matrix y, double h,
                                     bool uses_single_precision, double *statistic);

typedef struct pp_block_partition {
  pp_matrix whitened_rows; /* in random order, if there is more than one block */
  size_t block_count;
  pp_block_statistic *compute_statistic;
  double bandwidth;
  bool uses_single_precision;
} pp_block_partition;

static inline pp_matrix pp_get_row_block(pp_matrix y, size_t block_index, size_t block_count) {
  size_t first_row = block_index * y.row_count / block_count;
  return pp_slice_rows(y, first_row, (block_index + 1) * y.row_count / block_count - first_row);
}

/* Whitens a copy of each block separately, and sets `mean` to the mean of their statistics. */
pp_status pp_compute_block_mean(pp_task *task, const pp_block_partition *blocks, double *mean);

/* Tests whether the mean block statistic is larger than under normality. Whitening maps every
 * normal distribution to the standard one, so `p_value` is exact. */
pp_status pp_test_blocks(pp_task *task, const pp_block_partition *partition,
                         pp_test_options options, double *p_value);

#endif
