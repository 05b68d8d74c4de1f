/* A single block is ranked among normal replicates. Several blocks would need as many normal blocks
 * per replicate, so a permutation test is used instead: they are pooled with NORMAL_BLOCK_COUNT
 * normal blocks, and ranked among random subsets of that pool. */
#include "core/simulation/block_test.h"

#include "core/simulation/sample.h"
#include "core/stats/covariance.h"
#include "core/stats/sampling.h"

/* Even two blocks can then be chosen in 1,830 ways. */
constexpr size_t NORMAL_BLOCK_COUNT = 59;

static pp_status compute_block_statistic(pp_task *task, const pp_block_partition *blocks,
                                         size_t block_index, double *statistic) {
  PP_SCOPED_POOL(scratch);
  pp_matrix y = pp_clone_matrix(
      &scratch, pp_get_row_block(blocks->whitened_rows, block_index, blocks->block_count));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_whiten_triangular(task, y));
  return blocks->compute_statistic(task, y, blocks->bandwidth, blocks->uses_single_precision,
                                   statistic);
}

pp_status pp_compute_block_mean(pp_task *task, const pp_block_partition *blocks, double *mean) {
  *mean = 0;
  for (size_t block_index = 0; block_index < blocks->block_count; block_index++) {
    double statistic;
    PP_TRY(compute_block_statistic(task, blocks, block_index, &statistic));
    *mean += statistic / (double)blocks->block_count;
  }
  return PP_OK;
}

static pp_status draw_normal_block(pp_task *task, const void *context, pp_random *random,
                                   double *statistic) {
  const pp_block_partition *blocks = context;
  PP_SCOPED_POOL(scratch);
  pp_matrix y = pp_create_matrix(&scratch, blocks->whitened_rows.row_count / blocks->block_count,
                                 blocks->whitened_rows.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_fill_with_noise(task, &(pp_simulation_sample){}, 0, random, y));
  PP_TRY(pp_whiten_triangular(task, y));
  return blocks->compute_statistic(task, y, blocks->bandwidth, blocks->uses_single_precision,
                                   statistic);
}

/* The sum over the selected blocks equals a constant minus the sum over `excluded_indices`. */
static double compute_negated_sum(pp_matrix pooled, const uint64_t *excluded_indices) {
  double sum = 0;
  for (size_t i = 0; i < NORMAL_BLOCK_COUNT; i++)
    sum -= pooled.data[excluded_indices[i]];
  return sum;
}

static pp_status draw_block_permutation(pp_task *task, const void *context, pp_random *random,
                                        double *sum) {
  const pp_matrix *pooled = context;
  uint64_t excluded_indices[NORMAL_BLOCK_COUNT];
  PP_TRY(pp_draw_subset(random, pooled->column_count, excluded_indices, NORMAL_BLOCK_COUNT));
  *sum = compute_negated_sum(*pooled, excluded_indices);
  return pp_check_interrupt(task);
}

/* Fills `pooled` with the statistics of the normal blocks, followed by those of the data. */
static pp_status pool_block_statistics(pp_task *task, const pp_block_partition *blocks,
                                       const pp_simulation *null_simulation, uint64_t seed,
                                       pp_matrix pooled) {
  PP_SCOPED_POOL(scratch);
  pp_matrix null_statistics;
  PP_TRY(pp_simulate_replicates(task, &scratch, null_simulation, seed, NORMAL_BLOCK_COUNT,
                                &null_statistics));
  pp_copy_matrix(null_statistics, (pp_matrix){NORMAL_BLOCK_COUNT, 1, pooled.data});
  for (size_t block_index = 0; block_index < blocks->block_count; block_index++)
    PP_TRY(compute_block_statistic(task, blocks, block_index,
                                   &pooled.data[NORMAL_BLOCK_COUNT + block_index]));
  return PP_OK;
}

pp_status pp_test_blocks(pp_task *task, const pp_block_partition *partition,
                         pp_test_options options, double *p_value) {
  pp_block_partition blocks = *partition;
  blocks.whitened_rows.row_count -=
      blocks.whitened_rows.row_count %
      blocks.block_count; /* only blocks of equal size are exchangeable */
  PP_TRY(pp_check_replicates(task, options, 1));
  double observed = 0;
  pp_simulation simulation = {.stage = PP_STAGE_TESTING,
                              .stream = PP_NORMALITY_TEST_STREAM,
                              .row_count = blocks.whitened_rows.row_count / blocks.block_count,
                              .column_count = blocks.whitened_rows.column_count,
                              .statistic_count = 1,
                              .combined_count = 1,
                              .draw_replicate = draw_normal_block,
                              .context = &blocks};
  PP_SCOPED_POOL(scratch);
  pp_matrix pooled = pp_create_matrix(&scratch, 1, NORMAL_BLOCK_COUNT + blocks.block_count);
  PP_TRY(pp_check_allocations(&scratch));
  if (blocks.block_count == 1) {
    PP_TRY(compute_block_statistic(task, &blocks, 0, &observed));
  } else {
    PP_TRY(pool_block_statistics(task, &blocks, &simulation, options.seed, pooled));
    for (size_t i = 0; i < NORMAL_BLOCK_COUNT; i++)
      observed -= pooled.data[i];
    simulation.stream_index = 1;
    simulation.row_count = simulation.column_count = 1;
    simulation.draw_replicate = draw_block_permutation;
    simulation.context = &pooled;
  }
  simulation.observed = &observed;
  pp_monte_carlo_result outcome;
  PP_TRY(pp_run_monte_carlo_test(task, &scratch, &simulation, options, &outcome));
  *p_value = outcome.p_value;
  return PP_OK;
}
