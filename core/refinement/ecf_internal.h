/* A search for peaks of the empirical characteristic function.
 *
 * Fine structure appears in that function far from the origin, as peaks too narrow for an isotropic
 * kernel to detect in high dimensions. From each of hundreds of starts, gradient ascent on a
 * frequency t maximizes the mean of sin(t'y + phase) minus its expectation under normality. The
 * step size is large enough to escape local maxima caused by noise. At a low frequency the ascent
 * is FastICA's iteration (Hyvarinen 1999), and tends to the power method on the third or fourth
 * moments. */
#ifndef PP_REFINEMENT_ECF_INTERNAL_H
#define PP_REFINEMENT_ECF_INTERNAL_H

#include "core/refinement/subsample_internal.h"

/* Sets `peaks` to at most `max_count` distinct unit directions, by descending peak height. The
 * starts are drawn in the coordinates of `basis`, which is square and orthonormal. */
pp_status pp_find_ecf_peaks(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                            pp_matrix basis, uint64_t seed, size_t max_count, pp_matrix *peaks);

#endif
