#include "core/graph/neighbor_graph.h"

#include "core/linalg/decomposition.h"
#include "core/projection/local.h"
#include "core/stats/covariance.h"

#include <math.h>

/* Sets the weights, points, axes, center and variances of `graph`. */
static pp_status compute_principal_points(pp_task *task, pp_pool *pool,
                                          const pp_feature_sample *sample, size_t max_rank,
                                          pp_neighbor_graph *graph) {
  PP_SCOPED_POOL(scratch);
  size_t n = sample->features.row_count, feature_count = sample->features.column_count,
         d = sample->axes.data ? sample->axes.column_count : feature_count,
         rank = max_rank ? pp_min(max_rank, d) : d;
  *graph = (pp_neighbor_graph){.sample = *sample,
                               .points = pp_create_matrix(pool, n, rank),
                               .axes = pp_create_matrix(pool, feature_count, rank),
                               .center = pp_create_matrix(pool, 1, rank),
                               .weights = pp_clone_memory(pool, sample->weights, n, sizeof(double)),
                               .variances = PP_ALLOCATE(pool, double, d)};
  pp_matrix centered = pp_create_matrix(&scratch, n, d), mean = pp_create_matrix(&scratch, 1, d),
            covariance = pp_create_matrix(&scratch, d, d),
            eigenvectors = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  pp_scale_matrix((pp_matrix){n, 1, graph->weights},
                  (double)n / pp_sum_weights(sample->weights, n));
  if (sample->axes.data)
    PP_TRY(pp_multiply_rows(task, sample->features, sample->axes, centered));
  PP_TRY(pp_compute_covariance(task, sample->axes.data ? centered : sample->features,
                               graph->weights, PP_MAXIMUM_LIKELIHOOD, mean.data, centered,
                               covariance));
  PP_TRY(pp_compute_eigenpairs(task, covariance, graph->variances, eigenvectors));
  pp_matrix rotation = pp_clone_columns(&scratch, eigenvectors, 0, rank);
  PP_TRY(pp_check_allocations(&scratch));
  pp_multiply_matrices(PP_NO_TRANSPOSE, mean, rotation, graph->center);
  if (sample->axes.data)
    PP_TRY(pp_multiply_rows(task, sample->axes, rotation, graph->axes));
  else
    pp_copy_matrix(rotation, graph->axes);
  return pp_multiply_rows(task, centered, rotation, graph->points);
}

void pp_compute_regularized_covariance(const pp_neighbor_graph *graph, pp_matrix covariance) {
  pp_copy_matrix(graph->tie_covariance, covariance);
  for (size_t k = 0; k < covariance.row_count; k++)
    pp_get_row(covariance, k)[k] += graph->variances[k] + PP_GRAPH_RIDGE;
}

/* Sets the tie covariance, and the metric of the first search: partial whitening, then the
 * features' initial scales. */
static pp_status initialize_metric(pp_task *task, const pp_feature_summary *summaries,
                                   double whitening_exponent, const pp_neighbor_graph *graph) {
  PP_SCOPED_POOL(scratch);
  size_t d = graph->axes.column_count;
  pp_matrix tie_axes = pp_clone_matrix(&scratch, graph->axes),
            scaled_axes = pp_clone_matrix(&scratch, graph->axes),
            whitener = pp_create_matrix(&scratch, d, d), factor = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < graph->axes.row_count; j++) {
    pp_scale_matrix(pp_slice_rows(tie_axes, j, 1), sqrt(summaries[j].tie_variance));
    pp_scale_matrix(pp_slice_rows(scaled_axes, j, 1), summaries[j].initial_scale);
  }
  PP_TRY(pp_add_outer_products(task, tie_axes, nullptr, graph->tie_covariance));
  pp_compute_regularized_covariance(graph, whitener);
  PP_TRY(pp_compute_eigenpairs(task, whitener, graph->eigenvalues, graph->metric));
  PP_TRY(pp_compute_matrix_power(graph->metric, graph->eigenvalues, -whitening_exponent, whitener));
  PP_TRY(pp_add_outer_products(task, scaled_axes, nullptr, factor));
  PP_TRY(pp_compute_eigenpairs(task, factor, graph->eigenvalues, graph->metric));
  PP_TRY(pp_compute_matrix_power(graph->metric, graph->eigenvalues, 0.5, factor));
  pp_multiply_matrices(PP_NO_TRANSPOSE, whitener, factor, graph->metric);
  return PP_OK;
}

pp_status pp_learn_neighbor_graph(pp_task *task, pp_pool *pool, const pp_feature_sample *sample,
                                  pp_graph_options options, pp_neighbor_graph *graph) {
  PP_TRY(compute_principal_points(task, pool, sample, options.max_rank, graph));
  PP_SCOPED_POOL(scratch);
  size_t n = graph->points.row_count, d = graph->points.column_count;
  graph->tie_covariance = pp_create_matrix(pool, d, d);
  graph->metric = pp_create_matrix(pool, d, d);
  graph->eigenvalues = PP_ALLOCATE(pool, double, d);
  graph->neighbors = pp_create_neighbors(pool, n, pp_choose_local_neighbor_count(n));
  graph->neighbors.row_weights = graph->weights;
  graph->neighbors.edge_weights = PP_ALLOCATE(pool, double, n * graph->neighbors.neighbor_count);
  pp_matrix coordinates = pp_create_matrix(&scratch, n, d);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  /* An embedding has its own metric, and whitening would amplify its minor components. */
  PP_TRY(initialize_metric(task, sample->summaries,
                           sample->is_vector ? 0 : options.whitening_exponent, graph));
  for (size_t search = 0; search < options.search_count; search++) {
    PP_TRY(pp_multiply_rows(task, graph->points, graph->metric, coordinates));
    PP_TRY(pp_find_local_directions(task, graph->points, graph->variances, graph->tie_covariance,
                                    PP_GRAPH_RIDGE, coordinates, graph->neighbors,
                                    graph->eigenvalues, graph->metric));

    /* Shrinks the directions in which neighbors are hardly closer than other rows. */
    for (size_t k = 0; k < d; k++)
      pp_scale_column(graph->metric, k, pow(1.001 - 1 / fmax(graph->eigenvalues[k], 1), 0.25));
  }
  return PP_OK;
}

pp_status pp_learn_default_graph(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                 pp_neighbor_graph *graph) {
  pp_feature_sample sample;
  PP_TRY(pp_sample_features(task, pool, prepared, &sample));
  return pp_learn_neighbor_graph(task, pool, &sample, PP_DEFAULT_GRAPH_OPTIONS, graph);
}
