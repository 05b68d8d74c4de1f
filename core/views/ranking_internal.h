/* Classifies and ranks the candidate views. */
#ifndef PP_VIEWS_RANKING_INTERNAL_H
#define PP_VIEWS_RANKING_INTERNAL_H

#include "core/views/statistics_internal.h"

typedef struct pp_view_candidate {
  pp_view view; /* with its fit, scores and p-value */
  const pp_view_statistics *statistics;
  pp_view_method method;
  bool is_significant;
} pp_view_candidate;

/* Completes the views of `candidates`, which are in the order of pp_plane_list, and appends the
 * distinct ones to `views`. */
void pp_rank_views(const pp_view_sample *sample, pp_view_candidate *candidates,
                   size_t candidate_count, pp_views *views);

#endif
