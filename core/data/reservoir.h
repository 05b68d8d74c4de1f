/* Bounds the row count of a data set while any number of rows are appended.
 *
 * Up to the sample size, every row is stored. Beyond it, the reservoir stores a summary of all
 * rows, the most extreme rows, and a priority sample (Duffield, Lund and Thorup 2007) of the
 * others, which is uniform except that rare classes are oversampled. A stored row needs only its
 * inclusion probability, so data sets of any sizes and seeds can be merged. */
#ifndef PP_DATA_RESERVOIR_H
#define PP_DATA_RESERVOIR_H

#include "core/base/random.h"
#include "core/data/classes.h"
#include "core/data/moments.h"

/* Set the first four fields and zero the rest. Always pass the same pool with a reservoir and its
 * data set. */
typedef struct pp_reservoir {
  size_t sample_size; /* maximum final row count; 0 means pp_get_default_sample_size */
  uint64_t seed;
  bool has_weights;
  size_t capacity; /* initial capacity of the data set's arrays, if they are preallocated */

  /* After rows are discarded, the 0-based input index of each stored row. */
  size_t *input_indices;

  size_t summarized_row_count; /* stored rows already included in the summary */
  bool has_unknown_moments;
  double priority_threshold,
      extreme_threshold; /* A row is retained if its priority < `priority_threshold`, or its maximum
                            scaled deviation > `extreme_threshold`. */
  pp_moments *scales;
  pp_random random;
  pp_classes classes;
} pp_reservoir;

/* Returns 1,000,000 rows, or fewer if they would exceed 640 MB, so that a state fits in a BLOB. */
size_t pp_get_default_sample_size(size_t column_count);

/* Reserves `additional_row_count` rows at dataset->row_count, which the caller writes and then adds
 * to row_count. May first discard earlier rows. column_count and schema must be set. */
pp_status pp_reserve_capacity(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                              pp_dataset *dataset, size_t additional_row_count);

/* Appends `source`, which has the same columns and level indices, and may itself be downsampled. */
pp_status pp_merge_dataset(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                           pp_dataset *dataset, const pp_dataset *source);

/* Must be called before `dataset` is used. */
pp_status pp_finish_reservoir(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                              pp_dataset *dataset);

#endif
