#include "core/cluster/gaussian_mixture_internal.h"

#include "core/linalg/decomposition.h"

#include <math.h>
#include <string.h>

constexpr size_t MAX_STEP_COUNT = 25;

/* Of the likelihood gain; far below its sampling error. */
constexpr double CONVERGENCE_TOLERANCE = 3e-4;

/* Lower log odds, relative to the most probable cluster's, are treated as probability 0. */
constexpr double MIN_LOG_ODDS = -12;

pp_clustering pp_create_clustering(pp_pool *pool, const pp_neighbor_graph *graph,
                                   size_t cluster_count) {
  size_t d = graph->points.column_count;
  return (pp_clustering){.means = pp_create_matrix(pool, cluster_count, d),
                         .within = pp_create_matrix(pool, d, d),
                         .labels = PP_ALLOCATE(pool, uint8_t, graph->points.row_count)};
}

typedef struct em_workspace {
  const pp_neighbor_graph *graph;
  pp_matrix memberships;  /* a row for each point, which sums to its weight */
  pp_matrix factor;       /* the Cholesky factor of the covariance within clusters */
  pp_matrix coefficients; /* each mean times the inverse of that covariance */
  double total_log_determinant;
} em_workspace;

static pp_status run_maximization_step(pp_task *task, const em_workspace *workspace,
                                       pp_clustering *mixture) {
  const pp_neighbor_graph *graph = workspace->graph;
  size_t count = mixture->means.row_count, d = mixture->means.column_count;
  for (size_t c = 0; c < count; c++)
    mixture->proportions[c] = 1e-12; /* keeps an empty cluster finite */
  pp_add_rows(workspace->memberships, nullptr, mixture->proportions);
  pp_multiply_matrices(PP_TRANSPOSE_A, workspace->memberships, graph->points, mixture->means);
  pp_compute_regularized_covariance(graph, mixture->within);
  mixture->likelihood_gain = 0;
  for (size_t c = 0; c < count; c++) {
    pp_matrix mean = pp_slice_rows(mixture->means, c, 1);
    pp_scale_matrix(mean, 1 / mixture->proportions[c]);
    double proportion = mixture->proportions[c] /= (double)graph->points.row_count;
    mixture->likelihood_gain += proportion * log(proportion);
    for (size_t k = 0; k < d; k++)
      pp_add_scaled_matrix(mean, -proportion * mean.data[k], pp_slice_rows(mixture->within, k, 1));
  }
  pp_copy_matrix(mixture->within, workspace->factor);
  if (!pp_factor_cholesky(workspace->factor))
    return pp_raise_data_error(task, PP_ERROR_SINGULAR_CLUSTERS);
  mixture->likelihood_gain +=
      (workspace->total_log_determinant - pp_compute_log_determinant(workspace->factor)) / 2;
  pp_copy_matrix(mixture->means, workspace->coefficients);
  pp_solve_cholesky(workspace->factor, workspace->coefficients);

  /* The variance of the log odds within clusters, and the part of it that is due to ties. */
  double variance = 0, tie_variance = 0;
  for (size_t c = 0; c < count; c++) {
    const double *coefficients = pp_get_row(workspace->coefficients, c);
    variance += mixture->proportions[c] *
                pp_compute_dot_product(coefficients, pp_get_row(mixture->means, c), d);
    for (size_t k = 0; k < d; k++)
      tie_variance += mixture->proportions[c] * coefficients[k] *
                      pp_compute_dot_product(coefficients, pp_get_row(graph->tie_covariance, k), d);
  }
  mixture->precision_factor =
      count > 1 && variance > tie_variance ? variance / (variance - tie_variance) : 1;
  return PP_OK;
}

/* Returns the smallest assigned fraction. */
static double run_expectation_step(const em_workspace *workspace, pp_clustering *mixture) {
  pp_matrix points = workspace->graph->points, means = mixture->means;
  double intercepts[PP_MAX_CLUSTERS], min_fraction = 1;
  pp_scale_matrix(workspace->coefficients, mixture->precision_factor);
  for (size_t c = 0; c < means.row_count; c++) {
    mixture->assigned_fractions[c] = 0;
    intercepts[c] = log(mixture->proportions[c]) -
                    pp_compute_dot_product(pp_get_row(workspace->coefficients, c),
                                           pp_get_row(means, c), means.column_count) /
                        2;
  }
  pp_multiply_matrices(PP_TRANSPOSE_B, points, workspace->coefficients, workspace->memberships);
  for (size_t i = 0; i < points.row_count; i++) {
    double *row = pp_get_row(workspace->memberships, i), weight = workspace->graph->weights[i];
    size_t best = 0;
    for (size_t c = 0; c < means.row_count; c++) {
      row[c] += intercepts[c];
      best = row[c] > row[best] + 1e-9 ? c : best;
    }
    double max_log_odds = row[best], sum = 0;
    for (size_t c = 0; c < means.row_count; c++)
      sum += row[c] = row[c] - max_log_odds < MIN_LOG_ODDS ? 0 : exp(row[c] - max_log_odds);
    for (size_t c = 0; c < means.row_count; c++)
      row[c] *= weight / sum;
    mixture->labels[i] = (uint8_t)best;
    mixture->assigned_fractions[best] += weight / (double)points.row_count;
  }
  for (size_t c = 0; c < means.row_count; c++)
    min_fraction = fmin(min_fraction, mixture->assigned_fractions[c]);
  return min_fraction;
}

static void copy_clustering(const pp_clustering *source, size_t row_count,
                            pp_clustering *destination) {
  pp_clustering storage = *destination;
  *destination = *source;
  pp_copy_matrix(source->means, destination->means = storage.means);
  pp_copy_matrix(source->within, destination->within = storage.within);
  memcpy(destination->labels = storage.labels, source->labels, row_count);
}

pp_status pp_fit_clustering(pp_task *task, const pp_neighbor_graph *graph, double min_fraction,
                            pp_clustering *mixture) {
  PP_SCOPED_POOL(scratch);
  size_t n = graph->points.row_count, count = mixture->means.row_count;
  pp_clustering next = pp_create_clustering(&scratch, graph, count);
  em_workspace workspace = {graph, pp_create_matrix(&scratch, n, count),
                            pp_clone_matrix(&scratch, mixture->within),
                            pp_clone_matrix(&scratch, mixture->means)};
  PP_TRY(pp_check_allocations(&scratch));
  pp_compute_regularized_covariance(graph, workspace.factor);
  if (!pp_factor_cholesky(workspace.factor))
    return pp_raise_data_error(task, PP_ERROR_SINGULAR_CLUSTERS);
  workspace.total_log_determinant = pp_compute_log_determinant(workspace.factor);
  for (size_t i = 0; i < n; i++)
    pp_get_row(workspace.memberships, i)[mixture->labels[i]] = graph->weights[i];
  bool is_done = false;
  for (size_t step = 0; step < MAX_STEP_COUNT && !is_done; step++) {
    PP_TRY(pp_check_interrupt(task));
    PP_TRY(run_maximization_step(task, &workspace, &next));
    bool has_small_cluster = run_expectation_step(&workspace, &next) < min_fraction;
    is_done =
        has_small_cluster ||
        (step > 0 && fabs(next.likelihood_gain - mixture->likelihood_gain) < CONVERGENCE_TOLERANCE);
    if (step == 0 || !has_small_cluster)
      copy_clustering(&next, n, mixture);
  }
  return PP_OK;
}

/* `whitened` has the means, in coordinates in which the covariance within clusters is the identity.
 */
static double compute_merge_loss(const double *proportions, pp_matrix whitened, size_t a,
                                 size_t b) {
  double sum = proportions[a] + proportions[b], squared_distance = 0;
  for (size_t k = 0; k < whitened.column_count; k++)
    squared_distance += pow(pp_get_row(whitened, a)[k] - pp_get_row(whitened, b)[k], 2);
  return log1p(proportions[a] * proportions[b] / sum * squared_distance) / 2 +
         proportions[a] * log(proportions[a] / sum) + proportions[b] * log(proportions[b] / sum);
}

/* Merges cluster `b` into `a`, and renumbers the last cluster as `b`. */
static void merge_pair(size_t row_count, size_t a, size_t b, pp_clustering *mixture) {
  double *proportions = mixture->proportions,
         fraction = proportions[b] / (proportions[a] + proportions[b]);
  size_t last = --mixture->means.row_count;
  pp_matrix mean = pp_slice_rows(mixture->means, a, 1),
            difference = pp_slice_rows(mixture->means, b, 1);
  pp_add_scaled_matrix(mean, -1, difference);
  pp_add_scaled_matrix(difference, fraction, mean);
  pp_scale_matrix(difference, sqrt(proportions[a] * fraction));
  pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE, difference, mixture->within);
  proportions[a] += proportions[b];
  proportions[b] = proportions[last];
  memmove(difference.data, pp_get_row(mixture->means, last),
          difference.column_count * sizeof(double));
  for (uint8_t *label = mixture->labels; label < mixture->labels + row_count; label++)
    *label = (uint8_t)(*label == b ? a : *label == last ? b : *label);
}

pp_status pp_merge_overlapping_clusters(const pp_neighbor_graph *graph, double max_loss,
                                        pp_clustering *mixture) {
  for (;;) {
    PP_SCOPED_POOL(scratch);
    pp_matrix factor = pp_clone_matrix(&scratch, mixture->within),
              whitened = pp_clone_matrix(&scratch, mixture->means);
    PP_TRY(pp_check_allocations(&scratch));
    if (!pp_factor_cholesky(factor))
      return PP_OK;
    pp_solve_lower_triangular(factor, whitened);
    size_t best_a = 0, best_b = 0;
    double min_loss = max_loss;
    for (size_t b = 1; b < whitened.row_count; b++)
      for (size_t a = 0; a < b; a++) {
        double loss = compute_merge_loss(mixture->proportions, whitened, a, b);
        if (loss < min_loss - 1e-9)
          min_loss = loss, best_a = a, best_b = b;
      }
    if (best_b == 0)
      return PP_OK;
    merge_pair(graph->points.row_count, best_a, best_b, mixture);
  }
}
