/* Builds the pp_problem that an index solves from prepared rows. */
#include "core/data/row_sampling.h"
#include "core/projection/index.h"

/* A row of weight w that represents u rows has self-pair weight w^2 u, not (w u)^2. */
static pp_status deduplicate_sample(pp_task *task, pp_pool *pool, pp_standardized_rows *source,
                                    pp_problem *problem) {
  const pp_dataset *dataset = source->dataset;
  pp_selection selection = source->selection, *distinct = &source->selection;
  PP_SCOPED_POOL(scratch);
  uint32_t *duplicate_ids = PP_ALLOCATE(&scratch, uint32_t, selection.count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_group_equal_rows(task, pool, dataset, selection, distinct, duplicate_ids));
  double *frequencies = PP_ALLOCATE(pool, double, distinct->count);
  double *variances = PP_ALLOCATE(pool, double, distinct->count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < selection.count; i++) {
    size_t row = pp_get_selected_row(selection, i);
    variances[duplicate_ids[i]] += pp_get_weight_variance(dataset, row);
    frequencies[duplicate_ids[i]] += pp_get_row_weight(dataset, row);
  }
  problem->frequencies = frequencies;
  problem->frequency_variances = variances;
  return PP_OK;
}

static pp_status compute_row_frequencies(pp_task *task, pp_pool *pool, pp_standardized_rows *source,
                                         pp_problem *problem) {
  double *frequencies = nullptr;
  if (problem->index->input != PP_DISTINCT_ROWS)
    frequencies = pp_gather_row_weights(pool, source->dataset, source->selection);
  else if (source->dataset->sampling_weights)
    return deduplicate_sample(task, pool, source, problem);
  else
    PP_TRY(pp_find_distinct_rows(task, pool, source->dataset, source->selection, &source->selection,
                                 &frequencies));
  problem->frequencies = frequencies;
  return pp_check_allocations(pool);
}

pp_status pp_build_problem(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                           const pp_options *options, pp_problem *problem) {
  const pp_index *index = options->estimator->index;
  size_t d = prepared->preparation.whitener.column_count;
  pp_options *options_copy = pp_clone_memory(pool, options, 1, sizeof *options);
  pp_problem_source *source = PP_ALLOCATE(pool, pp_problem_source, 1);
  PP_TRY(pp_check_allocations(pool));
  options_copy->refined_direction_count = pp_min(options->refined_direction_count, d);
  *source = (pp_problem_source){pp_get_whitened_basis(prepared), prepared->rows};
  if (index->coordinates == PP_PRINCIPAL_COORDINATES)
    PP_TRY(pp_find_principal_basis(task, pool, prepared, index->get_column_scale, options,
                                   &source->basis));
  *problem =
      (pp_problem){.index = index,
                   .options = options_copy,
                   .row_count = prepared->observation_count,
                   .observations = {0, d, nullptr},
                   .variances = source->basis.variances,
                   .bandwidth = pp_resolve_bandwidth(options, prepared->observation_count, d),
                   .source = source};
  if (index->input == PP_NO_ROWS)
    return PP_OK;
  PP_TRY(compute_row_frequencies(task, pool, &source->rows, problem));
  return pp_project_standardized_rows(task, pool, &source->rows, source->basis.projection,
                                      &problem->observations);
}

pp_status pp_fit_projection(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                            const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_problem problem;
  PP_TRY(pp_build_problem(task, &scratch, prepared, options, &problem));
  pp_solution solution;
  PP_TRY(pp_solve_problem(task, &scratch, &problem, &solution));
  return pp_build_fit(pool, &problem.source->basis, &solution, fit);
}
