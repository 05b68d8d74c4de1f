/* log f(z) as a short series, fitted to binned scores by Poisson regression (Lindsey's method).
 * A few terms follow heavy tails or a slight skew, where a kernel estimate would be mostly noise.
 */
#include "core/linalg/decomposition.h"
#include "core/refinement/density_internal.h"

#include <math.h>
#include <string.h>

/* The sizes and scales here were tuned on the recovery study. */
constexpr int NODE_COUNT = 64;
constexpr int MAX_TERMS = 17;
constexpr int MAX_NEWTON_STEPS = 12;
constexpr int MAX_STEP_HALVINGS = 12;

static const size_t TERMS_AT_RESOLUTION[] = {3, 5, 7, 11, MAX_TERMS};

/* In log likelihood. The penalty is three times Akaike's, since the direction is also fitted. */
constexpr double PENALTY_PER_TERM = 3;
constexpr double CONVERGENCE_TOLERANCE = 0.1;

/* In score units: where the quadratic term becomes linear, and the bound on inliers. */
constexpr double PSEUDO_HUBER_SCALE = 2.5;
constexpr double INLIER_THRESHOLD = 4;

/* Keeps the coefficients finite where the scores take few values. */
constexpr double RIDGE = 1e-7;

/* Nodes are equally spaced in compress_score(z): dense near 0, and sparse toward outliers. */
typedef struct score_grid {
  double start, inverse_step;
  double binning_variance; /* the variance that binning adds to the inlier scores */
  double scores[NODE_COUNT], log_widths[NODE_COUNT], weights[NODE_COUNT];
  double terms[MAX_TERMS][NODE_COUNT];
} score_grid;

typedef struct series {
  size_t term_count;
  double coefficients[MAX_TERMS];
  double log_density[NODE_COUNT], masses[NODE_COUNT];
  double log_likelihood;
} series;

static double compress_score(double z) {
  return z / (2 + fabs(z));
}

static double compute_grid_coordinate(const score_grid *nodes, double z) {
  return (compress_score(z) - nodes->start) * nodes->inverse_step;
}

/* The terms are a constant, a pseudo-Huber function, z, and Chebyshev polynomials in z / sqrt(4 +
 * z^2), with the even T2 first. */
static void set_terms(score_grid *nodes, size_t node) {
  double z = nodes->scores[node], x = z / sqrt(4 + z * z);
  double terms[MAX_TERMS] = {
      1, PSEUDO_HUBER_SCALE * (hypot(PSEUDO_HUBER_SCALE, z) - PSEUDO_HUBER_SCALE), 2 * x * x - 1, z,
      x};
  double previous = x, current = terms[2];
  for (size_t m = 5; m < MAX_TERMS; m++) {
    terms[m] = 2 * x * current - previous;
    previous = current;
    current = terms[m];
  }
  for (size_t m = 0; m < MAX_TERMS; m++)
    nodes->terms[m][node] = terms[m];
}

static void build_grid(const double *z, const double *weights, size_t count, score_grid *nodes) {
  double minimum = 0, maximum = 0;
  for (size_t i = 0; i < count; i++) {
    minimum = z[i] < minimum ? z[i] : minimum;
    maximum = z[i] > maximum ? z[i] : maximum;
  }
  nodes->start = compress_score(minimum - 1);
  nodes->inverse_step = (NODE_COUNT - 1) / (compress_score(maximum + 1) - nodes->start);
  for (size_t node = 0; node < NODE_COUNT; node++) {
    double compressed = nodes->start + (double)node / nodes->inverse_step,
           complement = 1 - fabs(compressed);
    nodes->scores[node] = 2 * compressed / complement;
    nodes->log_widths[node] = log(2 / (complement * complement * nodes->inverse_step));
    set_terms(nodes, node);
  }
  for (size_t i = 0; i < count; i++) {
    double coordinate = compute_grid_coordinate(nodes, z[i]);
    int lower_node = (int)coordinate;
    double upper_weight = weights[i] * (coordinate - lower_node),
           lower_weight = weights[i] - upper_weight;
    const double *endpoints = nodes->scores + lower_node;
    nodes->weights[lower_node] += lower_weight;
    nodes->weights[lower_node + 1] += upper_weight;
    if (fabs(z[i]) < INLIER_THRESHOLD)
      nodes->binning_variance += lower_weight * endpoints[0] * endpoints[0] +
                                 upper_weight * endpoints[1] * endpoints[1] -
                                 weights[i] * z[i] * z[i];
  }
}

static void evaluate_series(const score_grid *nodes, series *fit) {
  memset(fit->log_density, 0, sizeof fit->log_density);
  for (size_t m = 0; m < fit->term_count; m++)
    for (size_t node = 0; node < NODE_COUNT; node++)
      fit->log_density[node] += fit->coefficients[m] * nodes->terms[m][node];
  fit->log_likelihood =
      1 - RIDGE * pp_compute_dot_product(fit->coefficients, fit->coefficients, fit->term_count) / 2;
  for (size_t node = 0; node < NODE_COUNT; node++) {
    fit->masses[node] = exp(fit->log_density[node] + nodes->log_widths[node]);
    fit->log_likelihood += nodes->weights[node] * fit->log_density[node] - fit->masses[node];
  }
}

static bool compute_newton_step(score_grid *nodes, const series *fit, double *step) {
  double weighted[MAX_TERMS][NODE_COUNT], residuals[NODE_COUNT], curvature[MAX_TERMS * MAX_TERMS];
  size_t count = fit->term_count;
  for (size_t node = 0; node < NODE_COUNT; node++)
    residuals[node] = nodes->weights[node] - fit->masses[node];
  for (size_t m = 0; m < count; m++) {
    step[m] = pp_compute_dot_product(nodes->terms[m], residuals, NODE_COUNT) -
              RIDGE * fit->coefficients[m];
    for (size_t node = 0; node < NODE_COUNT; node++)
      weighted[m][node] = fit->masses[node] * nodes->terms[m][node];
  }
  pp_matrix hessian = {count, count, curvature};
  pp_multiply_matrices(PP_TRANSPOSE_B, (pp_matrix){count, NODE_COUNT, (double *)weighted},
                       (pp_matrix){count, NODE_COUNT, (double *)nodes->terms}, hessian);
  pp_add_to_diagonal(hessian, RIDGE);
  if (!pp_factor_cholesky(hessian))
    return false;
  pp_solve_cholesky(hessian, (pp_matrix){1, count, step});
  return true;
}

/* Takes one Newton step with step halving. Returns the gain in log likelihood. */
static double take_newton_step(score_grid *nodes, series *fit) {
  double step[MAX_TERMS];
  if (!compute_newton_step(nodes, fit, step))
    return 0;
  for (int halving = 0; halving < MAX_STEP_HALVINGS; halving++) {
    series trial = *fit;
    for (size_t m = 0; m < fit->term_count; m++)
      trial.coefficients[m] += ldexp(step[m], -halving);
    evaluate_series(nodes, &trial);
    double gain = trial.log_likelihood - fit->log_likelihood;
    if (gain >= 0) {
      *fit = trial;
      return gain;
    }
  }
  return 0;
}

pp_status pp_fit_series_density(pp_task *task, const pp_search_rows *rows, pp_matrix scores,
                                pp_density_estimate *density) {
  size_t n = scores.row_count, resolution_count = pp_min((size_t)density->resolution + 1,
                                                         PP_ARRAY_LENGTH(TERMS_AT_RESOLUTION));
  score_grid nodes = {};
  build_grid(scores.data, rows->weights, n, &nodes);
  series fit = {.term_count = 2, .coefficients = {-log(2 * M_PI) / 2, -1}};
  evaluate_series(&nodes, &fit);
  series best = fit;
  density->negentropy = -INFINITY;
  for (size_t resolution = 0; resolution < resolution_count; resolution++) {
    fit.term_count = TERMS_AT_RESOLUTION[resolution];
    for (int step = 0; step < MAX_NEWTON_STEPS &&
                       take_newton_step(&nodes, &fit) > CONVERGENCE_TOLERANCE / (double)n;)
      step++;
    double penalty = PENALTY_PER_TERM * (double)(fit.term_count - 2) / (double)n;
    double negentropy =
        fit.log_likelihood + (log(2 * M_PI * M_E) + nodes.binning_variance) / 2 - penalty;
    if (negentropy > density->negentropy) {
      *density = (pp_density_estimate){negentropy, (int)resolution, density->gradients};
      best = fit;
    }
  }
  double slopes[NODE_COUNT - 1];
  for (size_t node = 0; node + 1 < NODE_COUNT; node++)
    slopes[node] = (best.log_density[node + 1] - best.log_density[node]) /
                   (nodes.scores[node + 1] - nodes.scores[node]);
  for (size_t i = 0; i < n; i++)
    density->gradients.data[i] =
        -slopes[(int)compute_grid_coordinate(&nodes, scores.data[i])] - scores.data[i];
  return pp_check_interrupt(task);
}
