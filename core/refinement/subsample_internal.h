/* The rows used by a subspace search. */
#ifndef PP_REFINEMENT_SUBSAMPLE_INTERNAL_H
#define PP_REFINEMENT_SUBSAMPLE_INTERNAL_H

#include "core/linalg/matrix.h"

#include <stdint.h>

/* Distinct whitened rows. */
typedef struct pp_search_rows {
  pp_matrix whitened;
  const double *weights; /* sum to 1 */
} pp_search_rows;

/* A pass over all the pairs of this many rows takes a few hundredths of a second. */
constexpr size_t PP_MAX_SEARCH_ROWS = 8192;

/* A re-whitened sample that is small enough for the steps that visit every pair. */
typedef struct pp_search_sample {
  pp_search_rows rows;
  pp_matrix whitener; /* maps directions from sample to full-data coordinates */
  pp_matrix inverse_whitener;
} pp_search_sample;

/* Sets `sample` to `rows` if there are at most PP_MAX_SEARCH_ROWS, and otherwise to a random
 * sample. */
pp_status pp_draw_search_sample(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                                uint64_t seed, pp_search_sample *sample);

/* Sets `trimmed` to `rows` without extreme outliers, re-whitened, or to `rows` if there are none.
 * `whitener` must be zero on entry, and is set only in the first case. */
pp_status pp_trim_rows(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                       pp_search_rows *trimmed, pp_matrix whitener);

#endif
