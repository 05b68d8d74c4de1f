/* The inner loops of scoring a row. With precision matrix P and y = x - mean, the gradient is
 * g = P y, and feature j is g_j / P_jj from its conditional mean, with variance 1 / P_jj. */
#include "core/linalg/row_product.h"
#include "core/outlier/cell_parts_internal.h"

#include <stddef.h>
#include <string.h>

/* The degrees of freedom of each component. The residuals of the components are averaged as tail
 * probabilities (1 + r^2 / COMPONENT_DF)^(-COMPONENT_DF / 2). */
constexpr double COMPONENT_DF = 8;

constexpr double MIN_PRECISION = 1e-9;

/* One row under one component. */
typedef struct conditional_fit {
  double *gradient,
      *precisions; /* g and the diagonal of P, with the missing features integrated out */
  /* Row a is the row of P for missing feature a, after Cholesky elimination of the earlier ones.
   * One more row holds the eliminated gradient of the missing features. */
  double *factor;
  double distance, log_weight;
} conditional_fit;

static void compute_conditional(pp_component component, const double *features,
                                const double *missing, size_t missing_count,
                                conditional_fit *result) {
  size_t d = component.precision.row_count;
  double *gradient = result->gradient, *precisions = result->precisions;
  double distance = 0, pivot_product = 1;
  for (size_t j = 0; j < d; j++) /* `precisions` holds y until the diagonal replaces it */
    precisions[j] = isnan(features[j]) ? 0 : features[j] - component.mean[j];
  PP_VARIANT(pp_multiply_left)(component.precision, nullptr, d, precisions, gradient);
  for (size_t j = 0; j < d; j++) {
    distance += gradient[j] * precisions[j];
    precisions[j] = component.precision.data[j * d + j];
  }
  result->log_weight = *component.log_weight;
  for (size_t a = 0; a < missing_count; a++) {
    size_t m = (size_t)missing[a];
    double *restrict row = result->factor + a * d;
    memcpy(row, pp_get_row(component.precision, m), d * sizeof(double));
    for (size_t b = 0; b < a; b++) {
      const double *earlier = result->factor + b * d, coefficient = earlier[m];
      for (size_t j = 0; j < d; j++)
        row[j] -= coefficient * earlier[j];
    }
    double pivot = sqrt(row[m] > MIN_PRECISION ? row[m] : MIN_PRECISION), inverse = 1 / pivot;
    double step = gradient[m] * inverse;
    for (size_t j = 0; j < d; j++) {
      row[j] *= inverse;
      gradient[j] -= step * row[j];
      precisions[j] -= row[j] * row[j];
    }

    row[m] = pivot;
    result->factor[missing_count * d + a] = step;
    distance -= step * step;
    pivot_product *= pivot;
    if (a % 16 == 15 || a + 1 == missing_count) {
      result->log_weight -= log(pivot_product);
      pivot_product = 1;
    }
  }
  for (size_t j = 0; j < d; j++)
    precisions[j] = precisions[j] > MIN_PRECISION ? precisions[j] : MIN_PRECISION;
  result->distance = distance > 0 ? distance : 0;
}

/* Replaces `vector` by the solution of L' x = vector, where L L' is P among the missing features.
 */
static void solve_missing(const conditional_fit *conditional, size_t d, const double *missing,
                          size_t missing_count, double *vector) {
  for (size_t a = missing_count; a-- > 0;) {
    const double *row = conditional->factor + a * d;
    for (size_t b = a + 1; b < missing_count; b++)
      vector[a] -= row[(size_t)missing[b]] * vector[b];
    vector[a] /= row[(size_t)missing[a]];
  }
}

static void impute_features(pp_component component, const conditional_fit *conditional,
                            const double *missing, size_t missing_count, double *vector,
                            double *features, double *covariance) {
  size_t d = component.precision.row_count;
  memcpy(vector, conditional->factor + missing_count * d, missing_count * sizeof(double));
  solve_missing(conditional, d, missing, missing_count, vector);
  for (size_t a = 0; a < missing_count; a++)
    features[(size_t)missing[a]] = component.mean[(size_t)missing[a]] - vector[a];
  for (size_t count = 1; count <= missing_count; count++) {
    memset(vector, 0, count * sizeof(double));
    vector[count - 1] = 1;
    solve_missing(conditional, d, missing, count, vector);
    for (size_t a = 0; a < count; a++)
      for (size_t b = 0; b < count; b++)
        covariance[(size_t)missing[a] * d + (size_t)missing[b]] += vector[a] * vector[b];
  }
}

/* Multiplies values[j] by bases[j] to the power `exponent`, and overwrites `bases`. */
static inline void multiply_by_powers(double *restrict values, double *restrict bases, size_t count,
                                      size_t exponent) {
  for (; exponent > 0; exponent /= 2)
    for (size_t j = 0; j < count; j++) {
      values[j] *= exponent % 2 ? bases[j] : 1;
      bases[j] *= bases[j];
    }
}

/* Averages the residual of each numeric variable over the components, weighted by their posterior
 * probabilities without that variable. An incorrect value then cannot choose its own component. */
static void mix_numeric_residuals(const conditional_fit *conditionals, size_t component_count,
                                  size_t count, const double *features,
                                  pp_block_residuals *residuals) {
  typedef double variable_array[PP_MAX_BLOCK_VARIABLES];
  variable_array errors[PP_MAX_COMPONENTS], others[PP_MAX_COMPONENTS];
  variable_array min_other, total = {}, tail = {}, other = {}, error = {};
  double max_log_weight = -INFINITY;
  for (size_t k = 0; k < component_count; k++) {
    const conditional_fit *conditional = &conditionals[k];
    max_log_weight =
        conditional->log_weight > max_log_weight ? conditional->log_weight : max_log_weight;
    for (size_t j = 0; j < count; j++) {
      errors[k][j] = conditional->gradient[j] / conditional->precisions[j];
      double remainder = conditional->distance - errors[k][j] * conditional->gradient[j];
      others[k][j] = remainder > 0 ? remainder : 0;
      min_other[j] = k == 0 || others[k][j] < min_other[j] ? others[k][j] : min_other[j];
    }
  }
  for (size_t k = 0; k < component_count; k++) {
    const conditional_fit *conditional = &conditionals[k];
    variable_array base, weight;
    double prior = exp(conditional->log_weight - max_log_weight);
    for (size_t j = 0; j < count; j++) {
      base[j] = (COMPONENT_DF + min_other[j]) / (COMPONENT_DF + others[k][j]);
      weight[j] = prior / sqrt(conditional->precisions[j]);
    }
    multiply_by_powers(weight, base, count, ((size_t)COMPONENT_DF + residuals->observed_count) / 2);
    for (size_t j = 0; j < count; j++) {
      double root = COMPONENT_DF / (COMPONENT_DF + errors[k][j] * conditional->gradient[j]);
      weight[j] += 1e-200;
      total[j] += weight[j];
      tail[j] += weight[j] * (root * root) * (root * root);
      other[j] += weight[j] * others[k][j];
      error[j] += weight[j] * errors[k][j];
    }
  }
  for (size_t j = 0; j < count; j++) {
    double square = COMPONENT_DF * (sqrt(sqrt(total[j] / tail[j])) - 1);
    residuals->squared_residuals[j] = square > 0 && !isnan(features[j]) ? square : 0;
    residuals->other_distances[j] = other[j] / total[j];
    residuals->expected[j] = features[j] - error[j] / total[j];
  }
}

/* The squared residual of a level is the decrease in distance from the best other level, times the
 * fraction of the level's variance that the other variables explain. A level that is only rare has
 * none. */
static void compute_level_residual(const pp_block *block, const conditional_fit *conditional,
                                   size_t variable, const double *features,
                                   pp_block_residuals *residuals) {
  pp_matrix precision = pp_get_component(block, residuals->component).precision;
  size_t first = block->first_features[variable], end = block->first_features[variable + 1];
  size_t observed = first, best;
  while (observed < end && !isgreater(features[observed], 0))
    observed++;
  double max_decrease = 0;
  best = observed;
  for (size_t f = first; observed < end && f < end; f++) {
    double curvature = pp_get_row(precision, observed)[observed] + pp_get_row(precision, f)[f] -
                       2 * pp_get_row(precision, observed)[f];
    double decrease =
        PP_INDICATOR_VALUE * (2 * (conditional->gradient[observed] - conditional->gradient[f]) -
                              PP_INDICATOR_VALUE * curvature);
    if (decrease > max_decrease) {
      max_decrease = decrease;
      best = f;
    }
  }
  residuals->squared_residuals[variable] =
      observed < end ? max_decrease * block->mixture[observed] : 0;
  residuals->other_distances[variable] = conditional->distance - max_decrease;
  residuals->expected[variable] = observed < end ? (double)(best - first) : NAN;
}

void PP_VARIANT(pp_compute_block_residuals)(const pp_block *block, double *features,
                                            double *workspace, pp_block_residuals *residuals,
                                            double *missing_covariances) {
  size_t d = block->feature_count, missing_count = 0;
  size_t component_count = (size_t)block->calibration->component_count;
  double *missing = workspace, *vector = workspace + d, max_likelihood = -INFINITY;
  for (size_t j = 0; j < d; j++)
    if (isnan(features[j]))
      missing[missing_count++] = (double)j;
  residuals->observed_count = d - missing_count;
  residuals->component = 0;
  conditional_fit conditionals[PP_MAX_COMPONENTS];
  if (component_count == 0)
    __builtin_unreachable();
  for (size_t k = 0; k < component_count; k++) {
    double *start = workspace + (2 + k * (missing_count + 3)) * d;
    conditionals[k] = (conditional_fit){start, start + d, start + 2 * d};
    compute_conditional(pp_get_component(block, k), features, missing, missing_count,
                        &conditionals[k]);
    double likelihood =
        component_count == 1
            ? 0
            : conditionals[k].log_weight - (COMPONENT_DF + (double)residuals->observed_count) / 2 *
                                               log(COMPONENT_DF + conditionals[k].distance);
    if (likelihood > max_likelihood) {
      max_likelihood = likelihood;
      residuals->component = k;
    }
  }
  const conditional_fit *best = &conditionals[residuals->component];
  residuals->distance = best->distance;
  mix_numeric_residuals(conditionals, component_count, block->numeric_count, features, residuals);
  for (size_t j = block->numeric_count; j < block->variable_count; j++)
    compute_level_residual(block, best, j, features, residuals);
  if (missing_covariances)
    impute_features(pp_get_component(block, residuals->component), best, missing, missing_count,
                    vector, features, missing_covariances + residuals->component * d * d);
}

/* Landmark l is in set l % SET_COUNT. Sets of 8 ranked labeled anomalies better than sets of 4
 * or 16. */
enum { SET_COUNT = 32, BLOCK_SIZE = 64 };

double PP_VARIANT(pp_compute_isolation)(const float *landmarks, const double *row,
                                        size_t feature_count) {
  float min_distances[SET_COUNT], total = 0;
  for (size_t set = 0; set < SET_COUNT; set++)
    min_distances[set] = INFINITY;
  for (size_t block_start = 0; block_start < PP_LANDMARK_COUNT; block_start += BLOCK_SIZE) {
    float distances[BLOCK_SIZE] = {};
    for (size_t j = 0; j < feature_count; j++) {
      float value = (float)row[j];
      for (size_t l = 0; l < BLOCK_SIZE; l++)
        distances[l] += fabsf(landmarks[j * PP_LANDMARK_COUNT + block_start + l] - value);
    }
    for (size_t l = 0; l < BLOCK_SIZE; l += SET_COUNT)
      for (size_t set = 0; set < SET_COUNT; set++)
        min_distances[set] =
            distances[l + set] < min_distances[set] ? distances[l + set] : min_distances[set];
  }
  for (size_t set = 0; set < SET_COUNT; set++)
    total += min_distances[set];
  return total / SET_COUNT;
}
