#include "core/views/views.h"

#include "core/linalg/decomposition.h"
#include "core/views/ranking_internal.h"

#include <math.h>

/* Builds the fit whose scores are the principal scores times `directions`. */
static pp_status make_fit(pp_pool *pool, const pp_basis *basis, pp_matrix directions,
                          const pp_view_statistics *statistics, pp_fit *fit) {
  size_t rank = basis->projection.column_count, direction_count = directions.column_count;
  double eigenvalues[] = {statistics->axis_information[0], statistics->axis_information[1]};
  pp_solution solution = {.direction_count = direction_count,
                          .eigenvalues = eigenvalues,
                          .directions = pp_create_matrix(pool, rank, direction_count),
                          .eigenvectors = pp_create_matrix(pool, rank, direction_count),
                          .bandwidth = statistics->bandwidth};
  PP_TRY(pp_check_allocations(pool));
  pp_copy_matrix(directions, pp_slice_rows(solution.directions, 0, directions.row_count));
  pp_copy_matrix(solution.directions, solution.eigenvectors);
  for (size_t k = 0; k < rank; k++)
    pp_scale_matrix(pp_slice_rows(solution.eigenvectors, k, 1), sqrt(basis->variances[k]));
  pp_orthonormalize_columns(solution.eigenvectors);
  fit->estimator = &pp_view_estimator;
  return pp_build_fit(pool, basis, &solution, fit);
}

static pp_status make_view(pp_pool *pool, const pp_basis *basis, const pp_view_sample *sample,
                           pp_matrix plane, const pp_view_statistics *statistics, pp_view *view) {
  pp_matrix whitened = pp_create_matrix(pool, plane.column_count, 2),
            directions = pp_create_matrix(pool, plane.column_count, 2);
  pp_matrix whitener = {2, 2, pp_clone_memory(pool, statistics->whitener, 4, sizeof(double))};
  view->scores = pp_clone_matrix(pool, statistics->points);
  view->p_value = pp_has_fractional_weights(basis->prepared->source) ? NAN : statistics->p_value;
  PP_TRY(pp_check_allocations(pool));
  pp_multiply_matrices(PP_TRANSPOSE_A, plane, whitener, whitened);
  pp_multiply_matrices(PP_NO_TRANSPOSE, sample->rotation, whitened, directions);
  return make_fit(pool, basis, directions, statistics, &view->fit);
}

/* Builds the only view of rank-1 data, which has no structure beyond one marginal distribution. */
static pp_status build_line_view(pp_pool *pool, const pp_basis *basis, pp_views *views) {
  const pp_view_statistics normal_statistics = {.axis_information = {0.25}, .bandwidth = NAN};
  pp_view line_view = {.kind = PP_VIEW_VARIANCE, .p_value = 1};
  pp_matrix direction = {1, 1, &(double){1 / sqrt(basis->variances[0])}};
  PP_TRY(make_fit(pool, basis, direction, &normal_statistics, &line_view.fit));
  views->items[views->count++] = line_view;
  return pp_check_allocations(pool);
}

/* Sets `scores` to the sample's rows in the learned coordinates of `graph`. Leaves them without
 * data if the sample has only two components, since no plane is then searched. */
static pp_status compute_graph_scores(pp_task *task, pp_pool *pool,
                                      const pp_prepared_data *prepared,
                                      const pp_neighbor_graph *graph, const pp_view_sample *sample,
                                      pp_matrix *scores) {
  *scores = (pp_matrix){};
  if (sample->scores.column_count == 2)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_neighbor_graph learned_graph;
  if (!graph) {
    pp_feature_sample features;
    PP_TRY(pp_sample_features(task, &scratch, prepared, &features));
    PP_TRY(pp_learn_neighbor_graph(task, &scratch, &features, PP_DEFAULT_GRAPH_OPTIONS,
                                   &learned_graph));
    graph = &learned_graph;
  }
  pp_matrix projection =
      pp_create_matrix(&scratch, graph->axes.row_count, graph->metric.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_multiply_matrices(PP_NO_TRANSPOSE, graph->axes, graph->metric, projection);
  return pp_project_standardized_rows(task, pool, &sample->rows, projection, scores);
}

static pp_status build_plane_views(pp_task *task, pp_pool *pool, const pp_basis *basis,
                                   const pp_neighbor_graph *graph, const pp_options *options,
                                   pp_views *views) {
  PP_SCOPED_POOL(scratch);
  pp_view_sample sample;
  PP_TRY(pp_draw_view_sample(task, &scratch, basis, options, &sample));
  pp_matrix graph_scores;
  PP_TRY(compute_graph_scores(task, &scratch, basis->prepared, graph, &sample, &graph_scores));
  pp_plane_list planes;
  pp_view_statistics statistics[PP_MAX_VIEWS];
  PP_TRY(pp_search_planes(task, &scratch, &sample, graph_scores, options->seed, &planes));
  PP_TRY(pp_evaluate_planes(task, &scratch, &sample, options, &planes, statistics));
  pp_view_candidate candidates[PP_MAX_VIEWS];
  for (size_t p = 0; p < planes.count; p++) {
    candidates[p] = (pp_view_candidate){.method = planes.items[p].method,
                                        .statistics = &statistics[p],
                                        .is_significant = statistics[p].p_value <= options->alpha};
    PP_TRY(make_view(pool, basis, &sample, planes.items[p].directions, &statistics[p],
                     &candidates[p].view));
  }
  pp_rank_views(&sample, candidates, planes.count, views);

  size_t row_count = views->items[0].scores.row_count;
  views->sample_rows = (pp_selection){row_count, PP_ALLOCATE(pool, uint32_t, row_count)};
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < row_count; i++)
    views->sample_rows.indices[i] =
        (uint32_t)pp_get_source_row(basis->prepared, sample.rows.selection.indices[i]);
  return PP_OK;
}

pp_status pp_find_views(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                        const pp_neighbor_graph *graph, const pp_options *options,
                        pp_views *views) {
  *views = (pp_views){};
  if (options->replicate_count > 0 && options->replicate_count < PP_MIN_VIEW_REPLICATES)
    return pp_raise_input_error(task, PP_ERROR_TOO_FEW_VIEW_REPLICATES,
                                .counts = {PP_MIN_VIEW_REPLICATES});
  PP_SCOPED_POOL(scratch);
  pp_basis basis;
  PP_TRY(pp_find_principal_basis(task, &scratch, prepared, nullptr, options, &basis));
  return basis.projection.column_count == 1
             ? build_line_view(pool, &basis, views)
             : build_plane_views(task, pool, &basis, graph, options, views);
}
