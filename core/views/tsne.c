#include "core/views/tsne_internal.h"

/* Gradient descent with momentum. The rows are scaled so that one learning rate suits every data
 * set. On labeled data, 10 steps perform nearly as well as 100. */
constexpr int STEP_COUNT = 20;
constexpr double LEARNING_RATE = 0.8;
constexpr double MOMENTUM = 0.7;

/* Attraction is slightly stronger than in t-SNE, which makes clusters more compact. From 2 they
 * collapse. */
constexpr double EXAGGERATION = 1.5;

/* Large enough that its repulsion is negligible, while q^2 remains a normal float. */
static const float PADDING_COORDINATE = 1e8F;

typedef struct tsne_embedding {
  pp_matrix points, forces; /* a row for each axis */
  size_t padded_count;
  float *x_coordinates, *y_coordinates;
} tsne_embedding;

/* Sets embedding->forces to the repulsion between all pairs of points. */
static void compute_repulsive_forces(const tsne_embedding *embedding) {
  size_t n = embedding->points.column_count;
  pp_repulsion_function *compute_repulsion = PP_BEST_VARIANT(pp_compute_repulsion);
  for (size_t i = 0; i < embedding->padded_count; i++) {
    embedding->x_coordinates[i] =
        i < n ? (float)pp_get_row(embedding->points, 0)[i] : PADDING_COORDINATE;
    embedding->y_coordinates[i] =
        i < n ? (float)pp_get_row(embedding->points, 1)[i] : PADDING_COORDINATE;
  }
  double normalizer = 1e-3; /* stays positive if all sums round to 0 */
  for (size_t i = 0; i < n; i++) {
    float sums[3];
    compute_repulsion(embedding->x_coordinates[i], embedding->y_coordinates[i],
                      embedding->x_coordinates, embedding->y_coordinates, embedding->padded_count,
                      sums);
    pp_get_row(embedding->forces, 0)[i] = sums[0];
    pp_get_row(embedding->forces, 1)[i] = sums[1];
    normalizer += sums[2] - 1;
  }
  pp_scale_matrix(embedding->forces, 4 / normalizer);
}

/* Adds the attraction between neighbors to embedding->forces. */
static void add_attractive_forces(const tsne_embedding *embedding, pp_neighbors neighbors,
                                  size_t graph_count) {
  size_t n = embedding->points.column_count;
  const double *x = pp_get_row(embedding->points, 0), *y = pp_get_row(embedding->points, 1);
  double *restrict force_x = pp_get_row(embedding->forces, 0);
  double *restrict force_y = pp_get_row(embedding->forces, 1);
  double weight = EXAGGERATION / (double)(graph_count * n * neighbors.neighbor_count);
  for (size_t list_index = 0; list_index < graph_count * n; list_index++) {
    size_t i = list_index % n;
    double attraction_x = 0, attraction_y = 0;
    for (size_t c = 0; c < neighbors.neighbor_count; c++) {
      size_t j = neighbors.indices[list_index * neighbors.neighbor_count + c];
      double dx = x[i] - x[j], dy = y[i] - y[j], q = 2 * weight / (1 + dx * dx + dy * dy);
      attraction_x += q * dx, attraction_y += q * dy;
      force_x[j] += q * dx, force_y[j] += q * dy;
    }
    force_x[i] -= attraction_x, force_y[i] -= attraction_y;
  }
}

pp_status pp_minimize_tsne_cost(pp_task *task, pp_matrix y, pp_neighbors neighbors,
                                size_t graph_count, pp_matrix plane) {
  size_t n = y.row_count, padded_count = pp_divide_round_up(n, PP_POINT_PADDING) * PP_POINT_PADDING;
  PP_SCOPED_POOL(scratch);
  tsne_embedding embedding = {pp_create_matrix(&scratch, 2, n), pp_create_matrix(&scratch, 2, n),
                              padded_count, PP_ALLOCATE(&scratch, float, padded_count),
                              PP_ALLOCATE(&scratch, float, padded_count)};
  pp_matrix velocity = pp_create_matrix(&scratch, 2, y.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (int step = 0; step < STEP_COUNT; step++) {
    PP_TRY(pp_check_interrupt(task));
    pp_multiply_matrices(PP_TRANSPOSE_B, plane, y, embedding.points);
    compute_repulsive_forces(&embedding);
    add_attractive_forces(&embedding, neighbors, graph_count);
    pp_scale_matrix(velocity, MOMENTUM);
    pp_multiply_matrices(PP_ACCUMULATE, embedding.forces, y, velocity);
    pp_add_scaled_matrix(velocity, LEARNING_RATE, plane);
  }
  return PP_OK;
}
