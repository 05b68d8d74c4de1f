/* Row deduplication, and sampling in which a row of weight w counts as w equal rows. */
#ifndef PP_DATA_ROW_SAMPLING_H
#define PP_DATA_ROW_SAMPLING_H

#include "core/data/dataset.h"
#include "core/data/moments.h"

/* Hashes the numeric values of `row` only. Missing values in the same columns hash equally. */
uint64_t pp_hash_row(const pp_dataset *dataset, size_t row);

/* `distinct` receives the first row of each group of equal rows. `group_ids` receives, for each row
 * of `selection`, the index of its group in `distinct`. */
pp_status pp_group_equal_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                              pp_selection selection, pp_selection *distinct, uint32_t *group_ids);

/* Computes `distinct` as pp_group_equal_rows does. `counts` receives the weight of each group, or
 * NULL if all are 1. */
pp_status pp_find_distinct_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                pp_selection selection, pp_selection *distinct, double **counts);

/* If rows were discarded, selects the subset of `selection` that is a uniform sample of the input
 * rows. This removes the oversampling of extreme rows and rare classes. */
pp_status pp_select_uniform_rows(pp_pool *pool, const pp_dataset *dataset, pp_selection selection,
                                 uint64_t seed, pp_selection *uniform);

/* Draws a simple random sample of at most `max_row_count` of the rows that `selection` represents,
 * in row order. A row of weight w may be drawn up to w times, so the sample is unweighted. */
pp_status pp_sample_rows(pp_pool *pool, const pp_dataset *dataset, pp_selection selection,
                         size_t max_row_count, uint64_t seed, pp_selection *sample);

/* Draws at most `max_row_count` distinct rows, with `weights` that make them represent all of
 * `selection`. The sample and its order are independent of the input row order. */
pp_status pp_draw_priority_sample(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                  pp_selection selection, size_t max_row_count, uint64_t seed,
                                  pp_selection *sample, double **weights);

/* Standardizes the at most `max_row_count` rows that pp_draw_priority_sample selects, and returns
 * their `weights`. Their order is independent of the input order. */
pp_status pp_sample_standardized_rows(pp_task *task, pp_pool *pool,
                                      const pp_standardized_rows *source, size_t max_row_count,
                                      uint64_t seed, pp_matrix *standardized, double **weights);

#endif
