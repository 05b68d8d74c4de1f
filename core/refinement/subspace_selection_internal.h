/* Selection of the subspace in which the rows are least normal. */
#ifndef PP_REFINEMENT_SUBSPACE_SELECTION_INTERNAL_H
#define PP_REFINEMENT_SUBSPACE_SELECTION_INTERNAL_H

#include "core/refinement/candidates_internal.h"

/* Rotates the square orthonormal `basis` so that its leading columns span that subspace.
 * `fixed_count` is the number of columns already selected, and is updated. */
pp_status pp_select_subspace(pp_task *task, const pp_subspace_search *search, pp_matrix basis,
                             size_t *fixed_count);

#endif
