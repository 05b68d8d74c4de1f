/* Candidate generation: single directions and small subspaces, from several starting points. */
#ifndef PP_REFINEMENT_CANDIDATES_INTERNAL_H
#define PP_REFINEMENT_CANDIDATES_INTERNAL_H

#include "core/refinement/likelihood_internal.h"

typedef struct pp_subspace_search {
  pp_search_rows rows;
  pp_matrix fisher_matrix; /* of the unrefined fit */
  size_t requested_count;  /* directions; less than the column count */
  uint64_t seed;
  bool requires_significance; /* if true, fewer directions may be selected */
} pp_subspace_search;

typedef struct pp_candidate_list {
  size_t count, capacity;
  pp_subspace_candidate *items; /* optimized, by descending evidence per direction */
} pp_candidate_list;

/* No candidate has more than `search->requested_count` directions. */
pp_status pp_generate_candidates(pp_task *task, pp_pool *pool, const pp_subspace_search *search,
                                 pp_candidate_list *candidates);

#endif
