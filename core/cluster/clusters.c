/* Clusters a sample, then computes the discriminant directions. The result is an lda fit with the
 * clusters as classes, so it assigns rows in the same way. */
#include "core/cluster/clusters.h"

#include "core/cluster/partition_search_internal.h"
#include "core/estimator/predict.h"
#include "core/linalg/decomposition.h"

#include <math.h>

/* The weight of the principal components in the directions that separate no clusters. */
constexpr double FILLER_WEIGHT = 1e-7;

/* Sets the directions of `solution`, with unit variance within clusters. There are at least two, so
 * that the fit can be plotted: those beyond the cluster count minus 1 have an eigenvalue of 0, and
 * follow the leading principal components. */
static pp_status compute_discriminant_directions(pp_task *task, const pp_neighbor_graph *graph,
                                                 const pp_clustering *mixture,
                                                 pp_solution *solution) {
  PP_SCOPED_POOL(scratch);
  size_t d = graph->points.column_count;
  pp_matrix between = pp_create_matrix(&scratch, d, d), vectors = pp_create_matrix(&scratch, d, d);
  double *roots = PP_ALLOCATE(&scratch, double, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_add_outer_products(task, mixture->means, mixture->proportions, between));
  for (size_t k = 0; k < d; k++)
    pp_get_row(between, k)[k] += FILLER_WEIGHT * pow(graph->variances[k], 2) / graph->variances[0];
  PP_TRY(pp_compute_generalized_eigenpairs(task, between, mixture->within, roots, vectors));
  pp_set_columns(vectors, 0, solution->directions);
  pp_set_columns(vectors, 0, solution->eigenvectors);
  pp_scale_matrix(solution->directions, sqrt(mixture->precision_factor));
  for (size_t k = 0; k < solution->direction_count; k++) {
    if (k + 1 < mixture->means.row_count)
      solution->eigenvalues[k] = fmax(roots[k], 0) * mixture->precision_factor;
    double norm = 0;
    for (size_t i = 0; i < d; i++)
      norm = hypot(norm, pp_get_row(vectors, i)[k]);
    pp_scale_column(solution->eigenvectors, k, 1 / norm);
  }
  return PP_OK;
}

static pp_status count_members(pp_task *task, const pp_dataset *dataset, const pp_fit *fit,
                               double *member_weights) {
  PP_SCOPED_POOL(scratch);
  uint32_t *clusters = PP_ALLOCATE(&scratch, uint32_t, dataset->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_selection rows;
  PP_TRY(pp_classify_rows(task, &scratch, fit, dataset, &rows, clusters));
  for (size_t i = 0; i < rows.count; i++)
    member_weights[clusters[i]] += pp_get_row_weight(dataset, pp_get_selected_row(rows, i));
  return PP_OK;
}

static void set_cluster_size(pp_fit *fit, size_t cluster, double size) {
  fit->classes.sizes[cluster] = size;
  fit->classes.log_priors[cluster] = log(size / (double)fit->row_count);
}

/* Labels the clusters of `fit` from 1, in descending order of the weight of the `dataset` rows that
 * pp_classify_row assigns to them. */
static pp_status assign_labels(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                               const double *sizes, pp_fit *fit) {
  size_t cluster_count = fit->classes.means.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix means = pp_clone_matrix(&scratch, fit->classes.means);
  double *member_weights = PP_ALLOCATE(&scratch, double, cluster_count);
  fit->classes.sizes = PP_ALLOCATE(pool, double, cluster_count);
  fit->classes.log_priors = PP_ALLOCATE(pool, double, cluster_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  for (size_t cluster = 0; cluster < cluster_count; cluster++)
    set_cluster_size(fit, cluster, sizes[cluster]);
  if (cluster_count > 1)
    PP_TRY(count_members(task, dataset, fit, member_weights));
  for (size_t rank = 0; rank < cluster_count; rank++) {
    size_t largest_cluster = 0;
    for (size_t cluster = 1; cluster < cluster_count; cluster++)
      largest_cluster = member_weights[cluster] > member_weights[largest_cluster] * (1 + 1e-12)
                            ? cluster
                            : largest_cluster;
    member_weights[largest_cluster] = -1;
    set_cluster_size(fit, rank, sizes[largest_cluster]);
    pp_copy_matrix(pp_slice_rows(means, largest_cluster, 1),
                   pp_slice_rows(fit->classes.means, rank, 1));
    pp_append_value(pool, &fit->classes.labels, pp_make_count(rank + 1));
  }
  return pp_check_allocations(pool);
}

static pp_status build_fit(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                           const pp_neighbor_graph *graph, pp_clustering *mixture, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  size_t d = graph->points.column_count, cluster_count = mixture->means.row_count,
         direction_count = pp_min(d, pp_max(2, cluster_count - 1));
  fit->classes.means = pp_create_matrix(pool, cluster_count, direction_count);
  pp_solution solution = pp_create_solution(&scratch, d, direction_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_discriminant_directions(task, graph, mixture, &solution));
  double sizes[PP_MAX_CLUSTERS] = {};
  for (size_t c = 0; c < cluster_count; c++) {
    pp_add_scaled_matrix(graph->center, 1, pp_slice_rows(mixture->means, c, 1));
    sizes[c] = mixture->proportions[c] * (double)prepared->observation_count;
  }
  pp_multiply_matrices(PP_NO_TRANSPOSE, mixture->means, solution.directions, fit->classes.means);
  PP_TRY(pp_build_fit(pool, &(pp_basis){prepared, graph->axes, graph->axes}, &solution, fit));
  return assign_labels(task, pool, prepared->source, sizes, fit);
}

pp_status pp_fit_graph_clusters(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                const pp_neighbor_graph *graph, size_t requested_count,
                                pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  if (requested_count > graph->points.row_count)
    return pp_raise_data_error(task, PP_ERROR_TOO_MANY_CLUSTERS,
                               .counts = {requested_count, graph->points.row_count});
  pp_clustering mixture;
  PP_TRY(pp_search_clusters(task, &scratch, graph, requested_count, &mixture));
  return build_fit(task, pool, prepared, graph, &mixture, fit);
}

static pp_status fit_clusters(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                              const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);

  pp_neighbor_graph graph;

  PP_TRY(pp_learn_default_graph(task, &scratch, prepared, &graph));
  return pp_fit_graph_clusters(task, pool, prepared, &graph, options->cluster_count, fit);
}

static bool is_valid_clustering(const pp_fit *fit) {
  return fit->classes.labels.count <= PP_MAX_CLUSTERS;
}

const pp_estimator pp_clusters_estimator = {
    .option_flags = PP_HAS_CLUSTERS,
    .preparation = {.missing_policy = PP_IMPUTE,
                    .categorical_policy = PP_CATEGORICAL_AUTO,
                    .uses_transforms = true,
                    .uses_auto_rank = true},
    .has_groups = true,
    .is_iterative = true,
    .noise_eigenvalue = NAN,
    .fit = fit_clusters,
    .is_valid = is_valid_clustering};
