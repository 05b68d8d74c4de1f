#include "core/inference/marginals.h"

#include "core/linalg/matrix.h"
#include "core/stats/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int NODES_PER_BANDWIDTH = 4; /* grid nodes per bandwidth */
constexpr int KERNEL_RADIUS =
    6 * NODES_PER_BANDWIDTH;      /* nodes from a kernel's center to its last tap */
constexpr int LEGENDRE_ORDER = 6; /* Friedman advises 4 to 8 */
constexpr size_t MIN_BINNED_SCORE_COUNT =
    4096;                           /* from this many scores, the grid resolves those polynomials */
constexpr size_t TRIM_DIVISOR = 20; /* 1/20 of the scores is trimmed at each end */
constexpr size_t OUTLIER_THRESHOLD = 64;          /* trimmed standard deviations */
constexpr int INTERRUPT_CHECK_INTERVAL = 1 << 16; /* scores */

/* The affine map from scores to standardized scores, factored to avoid overflow and cancellation.
 */
typedef struct standardization {
  double scale, origin, mean, inverse_sd;
  double minimum, maximum; /* as standardized scores */
  double skewness, kurtosis;
} standardization;

static inline double standardize_score(const standardization *scaling, double score) {
  return (score * scaling->scale - scaling->origin - scaling->mean) * scaling->inverse_sd;
}

/* Returns false if all `scores` are equal. A non-finite score makes `result->mean` non-finite. */
static bool fit_standardization(const double *scores, size_t count, standardization *result) {
  double minimum = scores[0], maximum = scores[0];
  for (size_t i = 1; i < count; i++) {
    minimum = scores[i] < minimum ? scores[i] : minimum;
    maximum = scores[i] > maximum ? scores[i] : maximum;
  }
  int exponent = 0;
  (void)frexp(fmax(-minimum, maximum), &exponent);
  standardization scaling = {.scale = ldexp(1, exponent < -1000 ? 1000 : -exponent),
                             .inverse_sd = 1};
  scaling.origin = scores[0] * scaling.scale;

  double n = (double)count, sum = 0, sum_of_squares = 0, sum_of_cubes = 0, sum_of_fourth_powers = 0;
  for (size_t i = 0; i < count; i++)
    sum += scores[i] * scaling.scale - scaling.origin;
  scaling.mean = sum / n;
  for (size_t i = 0; i < count; i++) {
    double deviation = standardize_score(&scaling, scores[i]), square = deviation * deviation;
    sum_of_squares += square;
    sum_of_cubes += square * deviation;
    sum_of_fourth_powers += square * square;
  }
  scaling.inverse_sd = sqrt(n / sum_of_squares);
  scaling.skewness = sum_of_cubes / sum_of_squares * scaling.inverse_sd;
  scaling.kurtosis = n * sum_of_fourth_powers / (sum_of_squares * sum_of_squares) - 3;
  scaling.minimum = standardize_score(&scaling, minimum);
  scaling.maximum = standardize_score(&scaling, maximum);
  *result = scaling;
  return minimum < maximum;
}

/* A kernel density estimate at the nodes origin + i * step. Each array holds fractions of the
 * scores per node. */
typedef struct density_grid {
  size_t node_count;
  double origin, step;
  double *weights, *densities, *slopes; /* slopes are also per node */
} density_grid;

/* Bins each score over three nodes with a quadratic B-spline. This preserves its mean and adds a
 * constant variance of 1/4, which smooth_grid subtracts. */
static pp_status bin_scores(pp_task *task, const double *scores, size_t count,
                            standardization scaling, const density_grid *grid) {
  double inverse_step = 1 / grid->step, start = 0.5 - grid->origin * inverse_step;
  double half_weight = 0.5 / (double)count, *weight = grid->weights;
  for (size_t i = 0; i < count; i++) {
    if (i % INTERRUPT_CHECK_INTERVAL == INTERRUPT_CHECK_INTERVAL - 1)
      PP_TRY(pp_check_interrupt(task));
    double position = standardize_score(&scaling, scores[i]) * inverse_step + start;
    ptrdiff_t node = (ptrdiff_t)position;
    double right = position - (double)node, left = 1 - right;
    weight[node - 1] += half_weight * left * left;
    weight[node] += half_weight * (1 + 2 * left * right);
    weight[node + 1] += half_weight * right * right;
  }
  return PP_OK;
}

static void smooth_grid(const density_grid *grid) {
  double variance = NODES_PER_BANDWIDTH * NODES_PER_BANDWIDTH - 0.25, taps[2 * KERNEL_RADIUS + 1],
         slope_taps[2 * KERNEL_RADIUS + 1];
  for (int i = 0; i <= KERNEL_RADIUS; i++) {
    taps[KERNEL_RADIUS + i] = taps[KERNEL_RADIUS - i] =
        exp(-i * i / (2 * variance)) / sqrt(2 * M_PI * variance);
    slope_taps[KERNEL_RADIUS - i] = i / variance * taps[KERNEL_RADIUS + i];
    slope_taps[KERNEL_RADIUS + i] = -slope_taps[KERNEL_RADIUS - i];
  }
  for (size_t node = KERNEL_RADIUS; node + KERNEL_RADIUS < grid->node_count; node++) {
    double weight = grid->weights[node];
    if (weight == 0)
      continue;
    for (size_t i = 0; i < PP_ARRAY_LENGTH(taps); i++) {
      grid->densities[node - KERNEL_RADIUS + i] += weight * taps[i];
      grid->slopes[node - KERNEL_RADIUS + i] += weight * slope_taps[i];
    }
  }
}

/* Standardized scores span at most sqrt(2n), so a grid with a fixed step covers every outlier. */
static pp_status estimate_density(pp_task *task, pp_pool *pool, const double *scores, size_t count,
                                  standardization scaling, double bandwidth, density_grid *grid) {
  size_t margin = KERNEL_RADIUS + 3;
  grid->step = bandwidth / NODES_PER_BANDWIDTH;
  grid->node_count = (size_t)((scaling.maximum - scaling.minimum) / grid->step) + 2 * margin + 2;

  /* The grid is centered, so negating the scores mirrors it. */
  grid->origin =
      (scaling.minimum + scaling.maximum - (double)(grid->node_count - 1) * grid->step) / 2;
  grid->weights = PP_ALLOCATE(pool, double, grid->node_count);
  grid->densities = PP_ALLOCATE(pool, double, grid->node_count);
  grid->slopes = PP_ALLOCATE(pool, double, grid->node_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(bin_scores(task, scores, count, scaling, grid));
  smooth_grid(grid);
  return PP_OK;
}

static void compute_information_indices(const density_grid *grid, double variance,
                                        pp_marginal_statistics *indices) {
  double fisher = 0, entropy = 0, square_step = grid->step * grid->step;
  for (size_t i = 0; i < grid->node_count; i++) {
    if (grid->densities[i] > 0) {
      fisher += grid->slopes[i] * grid->slopes[i] / grid->densities[i];
      entropy += grid->densities[i] * log(grid->densities[i]);
    }
  }
  indices->fisher = fmax(0, variance * fisher / square_step - 1);
  indices->entropy = fmax(0, entropy + log(2 * M_PI * M_E * variance / square_step) / 2);
}

static void add_legendre_polynomials(double z, double weight, double means[LEGENDRE_ORDER]) {
  double uniform = erf(z * M_SQRT1_2), previous = 1, current = uniform;
  for (int j = 1; j <= LEGENDRE_ORDER; j++) {
    means[j - 1] += weight * current;
    double next = uniform * current + j / (j + 1.0) * (uniform * current - previous);
    previous = current;
    current = next;
  }
}

static double compute_legendre_index(const double *scores, size_t count, standardization scaling,
                                     const density_grid *grid) {
  double means[LEGENDRE_ORDER] = {}, index = 0;
  if (count < MIN_BINNED_SCORE_COUNT) {
    for (size_t i = 0; i < count; i++)
      add_legendre_polynomials(standardize_score(&scaling, scores[i]), 1 / (double)count, means);
  } else {
    for (size_t i = 1; i + 1 < grid->node_count; i++) {
      /* The second difference removes the variance added by binning. */
      const double *weight = grid->weights + i;
      double corrected_weight = weight[0] - (weight[-1] - 2 * weight[0] + weight[1]) / 8;
      if (corrected_weight != 0)
        add_legendre_polynomials(grid->origin + (double)i * grid->step, corrected_weight, means);
    }
  }
  for (int j = 1; j <= LEGENDRE_ORDER; j++)
    index += (j + 0.5) * means[j - 1] * means[j - 1];
  return index;
}

static inline void swap_values(double *a, double *b) {
  double temporary = *a;
  *a = *b;
  *b = temporary;
}

static int compare_magnitudes(const void *a, const void *b) {
  double first = fabs(*(const double *)a), second = fabs(*(const double *)b);
  return (first > second) - (first < second);
}

/* Standardizes `values` in place and returns the identity standardization with their range. A
 * trimmed scale does not bound outliers, so gaps between them that exceed the kernel support are
 * reduced to `max_gap`. */
static standardization compress_outlier_gaps(double *values, size_t count, standardization scaling,
                                             double max_gap) {
  size_t outlier_count = 0;
  double minimum = 0, maximum = 0;
  for (size_t i = 0; i < count; i++) {
    double z = values[i] = standardize_score(&scaling, values[i]);
    if (fabs(z) > OUTLIER_THRESHOLD) {
      swap_values(&values[outlier_count++], &values[i]);
    } else {
      minimum = z < minimum ? z : minimum;
      maximum = z > maximum ? z : maximum;
    }
  }
  qsort(values, outlier_count, sizeof *values, compare_magnitudes);
  double original_magnitudes[2] = {-minimum, maximum},
         compressed_magnitudes[2] = {-minimum, maximum};
  for (size_t i = 0; i < outlier_count; i++) {
    bool is_positive = values[i] > 0;
    if (fabs(values[i]) > original_magnitudes[is_positive])
      compressed_magnitudes[is_positive] +=
          fmin(fabs(values[i]) - original_magnitudes[is_positive], max_gap);
    original_magnitudes[is_positive] = fabs(values[i]);
    values[i] = copysign(compressed_magnitudes[is_positive], values[i]);
  }
  return (standardization){.scale = 1,
                           .inverse_sd = 1,
                           .minimum = -compressed_magnitudes[0],
                           .maximum = compressed_magnitudes[1]};
}

static pp_status compute_friedman_tukey_index(pp_task *task, const double *scores, size_t count,
                                              standardization untrimmed, double bandwidth,
                                              double *index) {
  PP_SCOPED_POOL(scratch);
  double *values = PP_ALLOCATE(&scratch, double, count);
  PP_TRY(pp_check_allocations(&scratch));
  memcpy(values, scores, count * sizeof *values);

  size_t trimmed_count = count / TRIM_DIVISOR, retained_count = count - 2 * trimmed_count;
  (void)pp_select_value(values, count, trimmed_count);
  (void)pp_select_value(values + trimmed_count, count - trimmed_count, retained_count - 1);
  PP_TRY(pp_check_interrupt(task));
  standardization scaling;
  if (!fit_standardization(values + trimmed_count, retained_count, &scaling))
    scaling = untrimmed;
  scaling = compress_outlier_gaps(values, count, scaling,
                                  2 * bandwidth * KERNEL_RADIUS / NODES_PER_BANDWIDTH);

  density_grid grid;
  PP_TRY(estimate_density(task, &scratch, values, count, scaling, bandwidth, &grid));
  *index = pp_compute_dot_product(grid.densities, grid.densities, grid.node_count) / grid.step;
  return PP_OK;
}

pp_status pp_compute_marginal_indices(pp_task *task, const double *scores, size_t count,
                                      pp_marginal_statistics *indices) {
  if (count < 3)
    return pp_raise_data_error(task, PP_ERROR_TOO_FEW_SCORES, .counts = {count});
  standardization scaling;
  bool is_nonconstant = fit_standardization(scores, count, &scaling);
  if (!isfinite(scaling.mean))
    return pp_raise_input_error(task, PP_ERROR_NONFINITE_SCORE);
  if (!is_nonconstant)
    return pp_raise_data_error(task, PP_ERROR_CONSTANT_SCORES);

  PP_SCOPED_POOL(scratch);
  double bandwidth = pow(4 / (3 * (double)count), 0.2);
  density_grid grid;
  PP_TRY(estimate_density(task, &scratch, scores, count, scaling, bandwidth, &grid));
  indices->skewness = scaling.skewness;
  indices->kurtosis = scaling.kurtosis;
  compute_information_indices(&grid, 1 + bandwidth * bandwidth, indices);
  indices->legendre = compute_legendre_index(scores, count, scaling, &grid);
  return compute_friedman_tukey_index(task, scores, count, scaling, bandwidth,
                                      &indices->friedman_tukey);
}
