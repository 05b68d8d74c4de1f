/* Tests the dendrogram and EM on graphs that are built by hand. */
#include "core/base/random.h"
#include "core/cluster/gaussian_mixture_internal.h"
#include "core/cluster/linkage_internal.h"
#include "tests/support/check.h"

/* Returns a graph of standard normal points with unit weights, and no edges yet. */
static pp_neighbor_graph create_graph(pp_pool *pool, size_t row_count, size_t neighbor_count) {
  pp_neighbor_graph graph = {.points = pp_create_matrix(pool, row_count, 1),
                             .weights = PP_ALLOCATE(pool, double, row_count),
                             .variances = PP_ALLOCATE(pool, double, 1),
                             .tie_covariance = pp_create_matrix(pool, 1, 1),
                             .neighbors = pp_create_neighbors(pool, row_count, neighbor_count)};
  graph.neighbors.edge_weights = PP_ALLOCATE(pool, double, row_count *neighbor_count);
  pp_random random = pp_make_random_stream(1, PP_CLUSTER_STREAM, 0);
  pp_draw_normals(&random, graph.points.data, row_count);
  for (size_t i = 0; i < row_count; i++)
    graph.weights[i] = 1;
  return graph;
}

/* A ring of 30 rows, whose weakest edges follow rows 9 and 29, and next those after 11 and 19. */
TEST(dendrogram_cuts_the_weakest_edges_that_leave_large_clusters) {
  PP_SCOPED_POOL(pool);
  pp_task task = {.thread_count = 1};
  pp_neighbor_graph graph = create_graph(&pool, 30, 1);
  for (uint32_t i = 0; i < 30; i++) {
    graph.neighbors.indices[i] = (i + 1) % 30;
    graph.neighbors.edge_weights[i] = i == 9 || i == 29 ? 1e-8
                                      : i == 11         ? 1e-6
                                      : i == 19         ? 1e-3
                                                        : 1;
  }
  pp_dendrogram dendrogram;
  assert_int_equal(pp_build_dendrogram(&task, &pool, &graph, &dendrogram), PP_OK);
  uint8_t labels[30];
  assert_int_equal(pp_cut_dendrogram(&dendrogram, 3, 0, labels), PP_OK);
  for (size_t i = 0; i < 29; i++)
    assert_int_equal(labels[i] != labels[i + 1], i == 9 || i == 11);
  assert_int_equal(pp_cut_dendrogram(&dendrogram, 3, 0.2, labels), PP_OK);
  size_t sizes[3] = {};
  for (size_t i = 0; i < 30; i++)
    sizes[labels[i]]++;
  assert_true(labels[12] != labels[20] && labels[0] != labels[12] && labels[0] != labels[20]);
  assert_compare(pp_min(sizes[0], pp_min(sizes[1], sizes[2])), >=, 8);
}

/* Shifts 1 in 4 points by `distance`, and centers them. Returns the mixture that EM reaches from
 * the labels that a cut at `initial_cut` gives. */
static pp_clustering fit_two_groups(pp_pool *pool, pp_neighbor_graph *graph, double distance,
                                    double initial_cut) {
  pp_task task = {.thread_count = 1};
  size_t n = graph->points.row_count;
  double *x = graph->points.data, mean = 0;
  for (size_t i = 0; i < n; i++)
    mean += (x[i] += distance * (i % 4 == 0)) / (double)n;
  pp_clustering mixture = pp_create_clustering(pool, graph, 2);
  for (size_t i = 0; i < n; i++) {
    mixture.labels[i] = x[i] > initial_cut;
    graph->variances[0] += pow(x[i] -= mean, 2) / (double)n;
  }
  assert_int_equal(pp_fit_clustering(&task, graph, 0.01, &mixture), PP_OK);
  return mixture;
}

TEST(em_recovers_the_parameters_of_a_mixture) {
  PP_SCOPED_POOL(pool);
  pp_neighbor_graph graph = create_graph(&pool, 20000, 1);
  pp_clustering mixture = fit_two_groups(&pool, &graph, 4, 0.5);
  assert_near(mixture.proportions[1], 0.25, 0.01);
  assert_near(mixture.means.data[1] - mixture.means.data[0], 4, 0.05);
  assert_near(mixture.within.data[0], 1, 0.04);
  assert_near(mixture.likelihood_gain, log(1 + 3) / 2 + 0.25 * log(0.25) + 0.75 * log(0.75), 0.02);
  assert_int_equal(pp_merge_overlapping_clusters(&graph, 0, &mixture), PP_OK);
  assert_int_equal(mixture.means.row_count, 2);
}

TEST(tie_variance_leaves_the_scale_of_the_log_odds_unchanged) {
  PP_SCOPED_POOL(pool);
  pp_neighbor_graph graph = create_graph(&pool, 20000, 1);
  graph.tie_covariance.data[0] = 3;
  pp_clustering mixture = fit_two_groups(&pool, &graph, 4, 2);
  assert_near(mixture.within.data[0] / mixture.precision_factor, 1, 0.04);
}

TEST(halves_of_a_normal_distribution_are_merged) {
  PP_SCOPED_POOL(pool);
  pp_neighbor_graph graph = create_graph(&pool, 2000, 1);
  pp_clustering mixture = fit_two_groups(&pool, &graph, 0, 0);
  assert_int_equal(pp_merge_overlapping_clusters(&graph, 0, &mixture), PP_OK);
  assert_int_equal(mixture.means.row_count, 1);
}
