/* A nearest-neighbor graph in a learned metric. The `local` index gives the directions in which
 * neighbors are closest, and the neighbors are then found again among its scores, where noise has
 * less weight. No random numbers are used. */
#ifndef PP_GRAPH_NEIGHBOR_GRAPH_H
#define PP_GRAPH_NEIGHBOR_GRAPH_H

#include "core/graph/feature_sample.h"
#include "core/stats/neighbors.h"

/* Added to the variance in every direction, so that an exact linear relation is not taken for
 * structure. At 0.003 it hides the groups of Campbell and Mahon's crabs. */
constexpr double PP_GRAPH_RIDGE = 3e-4;

typedef struct pp_graph_options {
  size_t search_count; /* neighbor searches; at least 1 */

  /* The first search multiplies the rows by their covariance to the power of minus this: 0 for
   * standardized rows, and 0.5 for whitened ones. */
  double whitening_exponent;
  size_t max_rank; /* 0 keeps all axes of the sample */
} pp_graph_options;

/* Full whitening loses groups in wide tables, and none loses groups that differ only in shape. */
constexpr pp_graph_options PP_DEFAULT_GRAPH_OPTIONS = {3, 0.35};

typedef struct pp_neighbor_graph {
  pp_feature_sample sample; /* shares the memory of the caller's */
  pp_matrix points;         /* the sample in its principal coordinates: features * axes - center */
  pp_matrix axes;           /* orthonormal columns, with a row for each feature */
  pp_matrix center;         /* one row */
  double *weights;          /* of the points; their mean is 1 */
  double *variances;        /* of the columns of `points`, descending */
  pp_matrix tie_covariance; /* the tie variances of the features, on `axes` */
  pp_neighbors neighbors;   /* with edge weights */

  /* The descending ratios of total to local variance, and the matrix that maps `points` to the
   * learned coordinates, with a column for each ratio. */
  double *eigenvalues;
  pp_matrix metric;
} pp_neighbor_graph;

/* `sample` must have at least two rows. */
pp_status pp_learn_neighbor_graph(pp_task *task, pp_pool *pool, const pp_feature_sample *sample,
                                  pp_graph_options options, pp_neighbor_graph *graph);

/* Learns the graph of the sample of `prepared`, with the default options. */
pp_status pp_learn_default_graph(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                 pp_neighbor_graph *graph);

/* Sets `covariance` to that of the points, plus the tie covariance and the ridge. */
void pp_compute_regularized_covariance(const pp_neighbor_graph *graph, pp_matrix covariance);

#endif
