/* jf2 or q0 with a small bandwidth along a few directions and a large one along the rest.
 *
 * An isotropic bandwidth loses efficiency to the noise directions. Refinement searches for the
 * subspace that gets the small bandwidth: it generates candidates (candidates_internal.h),
 * maximizes the likelihood of each (likelihood_internal.h), and selects the best
 * (subspace_selection_internal.h). */
#ifndef PP_REFINEMENT_REFINE_H
#define PP_REFINEMENT_REFINE_H

#include "core/projection/index.h"

extern const pp_estimator pp_jf2_estimator, pp_q0_estimator;

/* Like pp_solve_problem, with refinement if the "refine" option is set. That many leading
 * directions are then the eigenanalysis within the selected subspace, and the others that of its
 * complement. The bandwidth and estimator options apply to this final pass. */
pp_status pp_solve_with_refinement(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                   pp_solution *solution);

#endif
