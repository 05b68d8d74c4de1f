/* Sampling and shuffling of row indices and arrays. core/data/row_sampling.h samples data sets. */
#ifndef PP_STATS_SAMPLING_H
#define PP_STATS_SAMPLING_H

#include "core/base/pool.h"
#include "core/base/random.h"

/* Uniform sampling: writes `count` distinct integers in [0, limit) to `indices`, in ascending
 * order. */
pp_status pp_draw_subset(pp_random *random, size_t limit, uint64_t *indices, size_t count);

/* Systematic sampling: selects one of `row_count` rows in each `interval` of cumulative weight, at
 * a random offset, or at its midpoint if `random` is nullptr. nullptr `weights` are all 1. Writes
 * at most `max_count` ascending `indices`, with repeats, and returns their count. */
size_t pp_draw_systematic_sample(pp_random *random, const double *weights, size_t row_count,
                                 double interval, uint32_t *indices, size_t max_count);

/* Permutes `count` elements of `element_size` bytes uniformly at random. */
pp_status pp_shuffle_array(pp_task *task, pp_random random, void *array, size_t count,
                           size_t element_size);

#endif
