/* Sorting, and order statistics in linear time, all from one partition. No value may be NaN. */
#ifndef PP_STATS_QUANTILE_H
#define PP_STATS_QUANTILE_H

#include "core/base/pool.h"

#include <stdint.h>
#include <string.h>

/* A single-precision value in the high 32 bits and a row index in the low 32 bits. Keys are ordered
 * by value, then by row index. */
typedef uint64_t pp_row_key;

static inline pp_row_key pp_make_row_key(double value, uint32_t row) {
  float rounded = (float)value;
  uint32_t bits = 0;
  memcpy(&bits, &rounded, sizeof bits);
  bits ^= bits >> 31 ? UINT32_MAX : 1U << 31; /* unsigned order now matches floating-point order */
  return (pp_row_key)bits << 32 | row;
}

static inline uint32_t pp_get_key_row(pp_row_key key) {
  return (uint32_t)key;
}

/* Sort items whose first member is a 64-bit key, or a double, in ascending order. They are not
 * stable, and are faster than qsort. `item_size` must be a multiple of 8. */
void pp_sort_by_key(void *items, size_t count, size_t item_size);
void pp_sort_by_value(void *items, size_t count, size_t item_size);
pp_status pp_sort_by_value_interruptibly(pp_task *task, void *items, size_t count,
                                         size_t item_size);

/* Moves the `requested_count` smallest keys to the front, unordered, followed by the next smallest.
 * Keys may be any 64-bit integers. Checks for interrupts unless `task` is NULL. */
pp_status pp_select_smallest_keys(pp_task *task, pp_row_key *keys, size_t count,
                                  size_t requested_count);

/* Partitions `values` around the element of 0-based `rank` in sorted order, and returns that
 * element. */
double pp_select_value(double *values, size_t count, size_t rank);

/* Returns the smallest value whose empirical CDF is at least `probability`, or its midpoint with
 * the next value if the CDF equals `probability` (type 2 of Hyndman and Fan 1996). A probability of
 * 0.5 gives the median. Requires count > 0, and reorders `values`. */
double pp_compute_quantile(double *values, size_t count, double probability);

/* pp_compute_quantile with positive frequency `weights`; NULL means all 1. `workspace` must have
 * capacity for `count` doubles. */
double pp_compute_weighted_quantile(const double *values, const double *weights, size_t count,
                                    double probability, double *workspace);

#endif
