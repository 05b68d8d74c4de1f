/* A frequency table of distinct values. To initialize it, zero it and set max_distinct_count. */
#ifndef PP_INPUT_VALUE_COUNTS_H
#define PP_INPUT_VALUE_COUNTS_H

#include "core/data/dataset.h"
#include "core/data/dictionary.h"

typedef struct pp_value_counts {
  size_t max_distinct_count;
  bool has_overflowed; /* max_distinct_count was exceeded */
  pp_dictionary dictionary;
  size_t *counts; /* for each value of `dictionary` */
} pp_value_counts;

static inline size_t pp_get_distinct_count(const pp_value_counts *counts) {
  return counts->dictionary.values.count;
}

/* Values are indexed in order of first appearance. */
static inline pp_value pp_get_distinct_value(const pp_value_counts *counts, size_t index) {
  return pp_get_value(&counts->dictionary.values, index);
}

/* Increments the count of `value` and returns its index, or SIZE_MAX if the table is full. An
 * allocation failure is recorded in `pool`. */
size_t pp_count_value(pp_pool *pool, pp_value_counts *counts, pp_value value);

/* Increments the count of `value` and returns its index. Returns SIZE_MAX, without inserting, if
 * `value` is absent. */
size_t pp_count_existing_value(pp_value_counts *counts, pp_value value);

/* Counts the `numbers` that are not NaN, and stops when max_distinct_count is exceeded. */
pp_status pp_count_numbers(pp_task *task, pp_pool *pool, pp_value_counts *counts,
                           const double *numbers, size_t count);

/* Counts the selected values that are not NULL, and stops when max_distinct_count is exceeded. */
pp_status pp_count_selected_values(pp_task *task, pp_pool *pool, pp_value_counts *counts,
                                   const pp_value_list *values, pp_selection selection);

/* Converts an integral `number` to an integer, NaN to NULL, and any other to a real. */
pp_value pp_make_numeric_value(double number);

#endif
