/* A spatial ordering of rows, in which nearby rows have nearby indices. */
#ifndef PP_KERNEL_SPATIAL_ORDER_H
#define PP_KERNEL_SPATIAL_ORDER_H

#include "core/kernel/pairs.h"
#include "core/stats/quantile.h"

/* Writes one key per row to `keys`, in the leaf order of a k-d tree. Only the last leaf may have
 * fewer than `leaf_size` rows. Each tree level splits on one coordinate, so leaves on both sides of
 * a split are aligned, and few of them are adjacent. */
pp_status pp_sort_rows_spatially(pp_task *task, const pp_pairs *pairs, size_t leaf_size,
                                 pp_row_key *keys);

#endif
