/* Rotation of a few directions to maximize the non-normality of their scores. */
#ifndef PP_REFINEMENT_LIKELIHOOD_INTERNAL_H
#define PP_REFINEMENT_LIKELIHOOD_INTERNAL_H

#include "core/refinement/density_internal.h"

/* Directions that are evaluated jointly. */
typedef struct pp_subspace_candidate {
  pp_matrix basis; /* orthonormal */
  double evidence; /* log evidence per row: negentropy minus a search penalty */
  int resolution;
  bool is_significant; /* the evidence is more than twice the null evidence */
} pp_subspace_candidate;

/* Returns the approximate evidence per direction that a search finds in normal rows. */
double pp_compute_null_evidence(const pp_search_rows *rows);

/* Optimizes `candidate` for at most `max_steps` steps, and sets its evidence. */
pp_status pp_maximize_likelihood(pp_task *task, const pp_search_rows *rows, int max_steps,
                                 pp_subspace_candidate *candidate);

#endif
