#include "core/refinement/subspace_selection_internal.h"

#include "core/linalg/decomposition.h"

/* The evidence of two candidates is additive only if they are nearly orthogonal. This bound on the
 * sum of squared cosines was tuned on the recovery study. */
constexpr double MAX_OVERLAP = 0.2;

/* After this many rounds, each round accepts all its candidates, which bounds the run time. */
constexpr int MAX_INCREMENTAL_ROUNDS = 3;

/* A set of candidates with at most requested_count directions in total. */
typedef struct combination {
  size_t member_count, direction_count;
  const pp_subspace_candidate **members;
  double evidence;
} combination;

static void try_add_candidate(combination *selection, size_t requested_count,
                              const pp_subspace_candidate *candidate) {
  double overlap = 0;
  if (selection->direction_count + candidate->basis.column_count > requested_count)
    return;
  for (size_t i = 0; i < selection->member_count; i++)
    overlap += pp_compute_subspace_overlap(selection->members[i]->basis, candidate->basis);
  if (overlap > MAX_OVERLAP)
    return;
  selection->members[selection->member_count++] = candidate;
  selection->direction_count += candidate->basis.column_count;
  selection->evidence += candidate->evidence;
}

/* Selects the candidate at `first_index`, and then greedily adds the compatible candidates. */
static pp_status build_combination(pp_task *task, const pp_candidate_list *candidates,
                                   size_t first_index, size_t requested_count,
                                   combination *selection) {
  *selection = (combination){.members = selection->members};
  try_add_candidate(selection, requested_count, &candidates->items[first_index]);
  for (size_t i = 0; i < candidates->count; i++) {
    PP_TRY(pp_check_interrupt(task));
    try_add_candidate(selection, requested_count, &candidates->items[i]);
  }
  return PP_OK;
}

/* A single direction is tried first only if it is the best candidate, since it can be added to any
 * other combination. */
static pp_status build_best_combination(pp_task *task, const pp_candidate_list *candidates,
                                        size_t requested_count, combination *selection) {
  size_t best_first_index = 0;
  double best_evidence = 0;
  for (size_t first_index = 0; first_index < candidates->count; first_index++) {
    if (first_index > 0 && candidates->items[first_index].basis.column_count == 1)
      continue;
    PP_TRY(build_combination(task, candidates, first_index, requested_count, selection));
    if (first_index == 0 || selection->evidence > best_evidence) {
      best_first_index = first_index;
      best_evidence = selection->evidence;
    }
  }
  return build_combination(task, candidates, best_first_index, requested_count, selection);
}

/* Strong structure attracts every start and masks weaker structure. A significant first member is
 * therefore accepted alone, unless all members are significant and supply `requested_count`
 * directions. */
static size_t count_accepted_members(const combination *selection, size_t requested_count) {
  size_t significant_count = 0;
  while (significant_count < selection->member_count &&
         selection->members[significant_count]->is_significant)
    significant_count++;
  bool is_complete =
      significant_count == selection->member_count && selection->direction_count == requested_count;
  return significant_count == 0 || is_complete ? selection->member_count : 1;
}

/* Fills `basis`, with the `accepted_count` accepted directions first. */
static pp_status run_search_round(pp_task *task, const pp_subspace_search *search,
                                  bool is_last_round, pp_matrix basis, size_t *accepted_count,
                                  bool *is_significant) {
  size_t requested_count = search->requested_count;
  PP_SCOPED_POOL(scratch);
  pp_candidate_list candidates;
  combination selection = {
      .members = PP_ALLOCATE(&scratch, const pp_subspace_candidate *, requested_count)};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_generate_candidates(task, &scratch, search, &candidates));
  PP_TRY(build_best_combination(task, &candidates, requested_count, &selection));
  size_t member_count =
      is_last_round ? selection.member_count : count_accepted_members(&selection, requested_count);
  *accepted_count = 0;
  *is_significant = selection.members[0]->is_significant;
  for (size_t i = 0; i < member_count; i++) {
    pp_set_columns(selection.members[i]->basis, *accepted_count, basis);
    *accepted_count += selection.members[i]->basis.column_count;
  }
  pp_matrix span = pp_clone_columns(&scratch, basis, 0, *accepted_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_orthonormalize_columns(span);
  pp_set_columns(span, 0, basis);
  return pp_complete_basis(task, *accepted_count, basis);
}

/* Searches the columns of `basis` from *fixed_count on, and rotates them so that the accepted
 * directions come first. */
static pp_status search_complement(pp_task *task, const pp_subspace_search *search,
                                   bool is_last_round, pp_matrix basis, size_t *fixed_count,
                                   bool *is_significant) {
  size_t remaining_count = basis.column_count - *fixed_count, accepted_count = 0;
  PP_SCOPED_POOL(scratch);
  pp_matrix complement = pp_clone_columns(&scratch, basis, *fixed_count, remaining_count);
  pp_matrix rotation = pp_create_matrix(&scratch, remaining_count, remaining_count);
  pp_matrix rotated = pp_create_matrix(&scratch, basis.row_count, remaining_count);
  pp_subspace_search complement_search = {
      {pp_create_matrix(&scratch, search->rows.whitened.row_count, remaining_count),
       search->rows.weights},
      pp_create_matrix(&scratch, remaining_count, remaining_count),
      search->requested_count - *fixed_count,
      search->seed};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(
      pp_multiply_rows(task, search->rows.whitened, complement, complement_search.rows.whitened));
  PP_TRY(pp_compute_congruence(search->fisher_matrix, complement, complement_search.fisher_matrix));
  PP_TRY(run_search_round(task, &complement_search, is_last_round, rotation, &accepted_count,
                          is_significant));
  pp_multiply_matrices(PP_NO_TRANSPOSE, complement, rotation, rotated);
  pp_set_columns(rotated, *fixed_count, basis);
  *fixed_count += accepted_count;
  return PP_OK;
}

pp_status pp_select_subspace(pp_task *task, const pp_subspace_search *search, pp_matrix basis,
                             size_t *fixed_count) {
  for (int round = 1; *fixed_count < search->requested_count; round++) {
    bool is_last_round = round > MAX_INCREMENTAL_ROUNDS, is_significant = false;
    size_t previous_count = *fixed_count;
    PP_TRY(
        previous_count == 0
            ? run_search_round(task, search, is_last_round, basis, fixed_count, &is_significant)
            : search_complement(task, search, is_last_round, basis, fixed_count, &is_significant));
    if (search->requires_significance && !is_significant) {
      *fixed_count = previous_count;
      break;
    }
  }
  return PP_OK;
}
