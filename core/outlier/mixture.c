/* Fits the mixture of one block by classification EM on the rows that are not outliers. */
#include "core/linalg/decomposition.h"
#include "core/outlier/cell_parts_internal.h"
#include "core/stats/distributions.h"
#include "core/stats/quantile.h"

#include <string.h>

constexpr size_t MAX_ITERATIONS = 4;

/* The variance added to every feature. A block with few rows for each variable gets more. */
constexpr double MIN_RIDGE = 0.002;

/* With this many values off its median, a tied feature gets its whole variance floor. */
constexpr double SPARSE_VALUE_COUNT = 10;

/* Rows beyond this relative gap between successive distances are a separate group. Distances vary
 * less in more dimensions, so it decreases from 8 variables. */
constexpr double MIN_RELATIVE_GAP = 0.4;

/* A row is trimmed if a residual or its distance exceeds TRIM_RATIO times its 0.95 quantile.
 * Trimming the tails harder makes the model worse at predicting cells. */
constexpr double TRIM_RATIO = 2;
constexpr double TRIM_PROBABILITY = 0.95;
constexpr double NORMAL_TRIM_QUANTILE = 1.96;
constexpr double MAX_TRIMMED_FRACTION = 0.1;

/* Variables that were grouped by their sample correlations predict the sample better than new rows.
 * This factor on a row's leverage makes the p-values of new normal rows uniform again. */
constexpr double SUBSET_LEVERAGE_FACTOR = 1.3;

/* A median residual is taken as 0 unless a sign test rejects that by this many standard errors. */
constexpr double MIN_SIGN_STATISTIC = 3;

typedef struct mixture_fit {
  const pp_block *block;
  size_t min_population_size;
  pp_matrix rows, imputed, centered; /* the last is workspace */
  pp_matrix statistics;              /* of each row, as if it had not been fitted */
  pp_matrix ridge;                   /* added to each covariance */
  uint8_t *labels;
  bool *is_inlier, *is_separate;
  bool has_changed; /* whether the last E step changed a label or imputed a value */

  /* For each label: the conditional covariances of the missing features, summed over its rows. */
  double *missing_covariances;
  double *scatters;
  double fitted_weights[PP_MAX_COMPONENTS];
  pp_block_residuals *residuals;
  double *workspace;
} mixture_fit;

/* Replaces the symmetric `matrix` by its inverse, using `factor` as workspace. */
static pp_status invert_matrix(pp_task *task, pp_matrix matrix, pp_matrix factor) {
  pp_copy_matrix(matrix, factor);
  if (!pp_factor_cholesky(factor))
    return pp_raise_data_error(task, PP_ERROR_SINGULAR_ROBUST_COVARIANCE);
  memset(matrix.data, 0, pp_count_elements(matrix) * sizeof(double));
  pp_add_to_diagonal(matrix, 1);
  pp_solve_cholesky(factor, matrix);
  return PP_OK;
}

/* Sets `mean` and `scatter` from the imputed inliers with `label`, and returns their count. */
static size_t compute_scatter(const mixture_fit *fit, size_t label, double *mean,
                              pp_matrix scatter) {
  pp_matrix centered = fit->centered;
  size_t d = centered.column_count;
  centered.row_count = 0;
  for (size_t i = 0; i < fit->rows.row_count; i++)
    if (fit->is_inlier[i] && fit->labels[i] == label)
      memcpy(pp_get_row(centered, centered.row_count++), pp_get_row(fit->imputed, i),
             d * sizeof(double));
  memset(mean, 0, d * sizeof(double));
  pp_add_rows(centered, nullptr, mean);
  pp_scale_matrix((pp_matrix){1, d, mean}, 1 / (double)centered.row_count);
  for (size_t i = 0; i < centered.row_count; i++)
    for (size_t j = 0; j < d; j++)
      pp_get_row(centered, i)[j] -= mean[j];
  pp_compute_gram_matrix(PP_TRANSPOSE_A, centered, scatter);
  return centered.row_count;
}

/* A level with fewer rows than a population is not a group of outliers. So the ridge gets variance
 * along the regression of all features on each indicator of its variable. */
static void add_rare_level_directions(const mixture_fit *fit, pp_matrix covariance,
                                      const double *means, const double *min_variances) {
  const pp_block *block = fit->block;
  double n = (double)fit->rows.row_count;
  for (size_t j = block->numeric_count; j < block->variable_count; j++) {
    size_t first = block->first_features[j], end = block->first_features[j + 1];
    bool has_rare_level = false;
    for (size_t f = first; f < end; f++)
      has_rare_level |= round(means[f] / PP_INDICATOR_VALUE * n) < (double)fit->min_population_size;
    for (size_t f = first; has_rare_level && f < end; f++) {
      const double *row = pp_get_row(covariance, f);
      for (size_t a = 0; a < block->feature_count; a++)
        pp_add_scaled_matrix(pp_slice_rows(covariance, f, 1),
                             min_variances[block->variables[j]] * row[a] / (row[f] * row[f]),
                             pp_slice_rows(fit->ridge, a, 1));
    }
  }
}

/* A few values off the median show little of a feature's tail, and the other variables fit them by
 * chance. So its variance gets a further floor, which does not shrink. */
static void add_sparse_feature_variances(const mixture_fit *fit, const double *min_variances) {
  for (size_t j = 0; j < fit->block->numeric_count; j++) {
    double nonzero_count = 0;
    for (size_t i = 0; i < fit->rows.row_count; i++)
      nonzero_count += pp_get_row(fit->imputed, i)[j] != 0;
    pp_get_row(fit->ridge, j)[j] +=
        min_variances[fit->block->variables[j]] *
        pow(SPARSE_VALUE_COUNT / fmax(nonzero_count, SPARSE_VALUE_COUNT / 2), 2);
  }
}

/* A tied feature may be constant within a component. Its variance floor keeps a rare value from
 * being an outlier, and shrinks as far as the other variables determine the feature. */
static pp_status compute_ridge(pp_task *task, const mixture_fit *fit, const double *min_variances) {
  const pp_block *block = fit->block;
  size_t d = block->feature_count;
  double n = (double)fit->rows.row_count, p = (double)block->variable_count;
  pp_matrix precision = {d, d, fit->scatters}, factor = {d, d, fit->scatters + d * d};
  double *variances = fit->workspace, *means = variances + d;
  double ridge = MIN_RIDGE + p / n / 2 * pow(p / (p + n / 10), 2);
  compute_scatter(fit, 0, means, precision);
  pp_scale_matrix(precision, 1 / n);
  pp_add_to_diagonal(precision, 1e-4 + 1e-13 * pp_compute_trace(precision));
  add_rare_level_directions(fit, precision, means, min_variances);
  for (size_t f = 0; f < d; f++)
    variances[f] = pp_get_row(precision, f)[f];
  PP_TRY(invert_matrix(task, precision, factor));
  for (size_t j = 0; j < block->variable_count; j++) {
    size_t first = block->first_features[j], size = block->first_features[j + 1] - first;
    pp_matrix conditional = {size, size, fit->scatters + 2 * d * d};
    for (size_t a = 0; a < size; a++)
      memcpy(pp_get_row(conditional, a), pp_get_row(precision, first + a) + first,
             size * sizeof(double));
    PP_TRY(invert_matrix(task, conditional, (pp_matrix){size, size, factor.data}));
    pp_scale_matrix(conditional, n / fmax(n - (double)d, 1));
    for (size_t a = 0; a < size; a++) {
      double unexplained = pp_get_row(conditional, a)[a] / variances[first + a];
      block->mixture[first + a] = fmax(1 - unexplained, 0);
      pp_scale_matrix(pp_slice_rows(conditional, a, 1),
                      1 / (variances[first + a] * fmax(unexplained, 1)));
    }
    /* For indicators the floor is a matrix, which adds no variance to a sum of levels that the
     * other variables determine: the cities of one country. */
    pp_matrix min_covariance = conditional;
    if (size > 1) {
      min_covariance.data = factor.data;
      pp_compute_gram_matrix(PP_TRANSPOSE_A, conditional, min_covariance);
    }
    for (size_t a = 0; a < size; a++)
      for (size_t b = 0; b < size; b++)
        pp_get_row(fit->ridge, first + a)[first + b] +=
            min_variances[block->variables[j]] * pp_get_row(min_covariance, a)[b];
  }
  add_sparse_feature_variances(fit, min_variances);
  pp_add_to_diagonal(fit->ridge, ridge);
  return PP_OK;
}

/* Keeps the labels that are populations, or else the largest, and numbers them from 0. The rows of
 * other labels cease to be inliers. Returns the number kept. */
static size_t select_components(const mixture_fit *fit) {
  size_t counts[PP_MAX_COMPONENTS] = {}, inlier_counts[PP_MAX_COMPONENTS] = {};
  size_t new_labels[PP_MAX_COMPONENTS], largest = 0, count = 0;
  size_t size = fit->block->feature_count * fit->block->feature_count;
  for (size_t i = 0; i < fit->rows.row_count; i++) {
    counts[fit->labels[i]]++;
    inlier_counts[fit->labels[i]] += fit->is_inlier[i];
  }
  for (size_t k = 0; k < PP_MAX_COMPONENTS; k++)
    largest = inlier_counts[k] > inlier_counts[largest] ? k : largest;
  for (size_t k = 0; k < PP_MAX_COMPONENTS; k++) {
    bool is_kept = k == largest || (counts[k] >= fit->min_population_size &&
                                    2 * inlier_counts[k] >= fit->min_population_size);
    new_labels[k] = is_kept ? count++ : SIZE_MAX;
    if (is_kept)
      memmove(fit->missing_covariances + new_labels[k] * size, fit->missing_covariances + k * size,
              size * sizeof(double));
  }
  for (size_t i = 0; i < fit->rows.row_count; i++) {
    size_t label = new_labels[fit->labels[i]];
    fit->is_inlier[i] &= label != SIZE_MAX;
    fit->labels[i] = label != SIZE_MAX ? (uint8_t)label : 0;
  }
  return count;
}

/* The M step. Each covariance is shrunk to the pooled one by a row for each feature, without
 * inflating a compact component. */
static pp_status update_components(pp_task *task, mixture_fit *fit) {
  size_t d = fit->block->feature_count, component_count = select_components(fit);
  pp_matrix pooled = {d, d, fit->scatters}, factor = {d, d, fit->scatters + d * d};
  double counts[PP_MAX_COMPONENTS], total = 0, prior_count = component_count > 1 ? (double)d : 0;
  fit->block->calibration->component_count = (double)component_count;
  pp_scale_matrix(pooled, 0);
  for (size_t k = 0; k < component_count; k++) {
    pp_component component = pp_get_component(fit->block, k);
    total += counts[k] = (double)compute_scatter(fit, k, component.mean, component.precision);
    pp_add_scaled_matrix((pp_matrix){d, d, fit->missing_covariances + k * d * d}, 1,
                         component.precision);
    pp_add_scaled_matrix(component.precision, 1, pooled);
  }
  for (size_t k = 0; k < component_count; k++) {
    pp_component component = pp_get_component(fit->block, k);
    double relative_size = pp_compute_trace(component.precision) / counts[k] * total /
                           (pp_compute_trace(pooled) + 1e-100);
    pp_add_scaled_matrix(pooled, fmin(relative_size, 1) * prior_count / total, component.precision);
    pp_scale_matrix(component.precision, 1 / (counts[k] + prior_count));
    pp_add_to_diagonal(component.precision, 1e-13 * pp_compute_trace(component.precision));
    pp_add_scaled_matrix(fit->ridge, 1, component.precision);
    PP_TRY(invert_matrix(task, component.precision, factor));
    *component.log_weight = log(counts[k]) - pp_compute_log_determinant(factor) / 2;
    fit->fitted_weights[k] = (fit->block->is_subset ? SUBSET_LEVERAGE_FACTOR : 1) *
                             (1 + prior_count / total) / (counts[k] + prior_count);
  }
  return PP_OK;
}

/* The E step, which also sets the statistics. */
static pp_status assign_rows(pp_task *task, mixture_fit *fit) {
  const pp_block *block = fit->block;
  size_t n = fit->rows.row_count, d = block->feature_count, p = block->variable_count;
  memset(fit->missing_covariances, 0, PP_MAX_COMPONENTS * d * d * sizeof(double));
  pp_copy_matrix(fit->rows, fit->imputed);
  fit->has_changed = false;
  for (size_t i = 0; i < n; i++) {
    if (i % 64 == 0)
      PP_TRY(pp_check_interrupt(task));
    PP_BEST_VARIANT(pp_compute_block_residuals)(block, pp_get_row(fit->imputed, i), fit->workspace,
                                                &fit->residuals[i], fit->missing_covariances);
  }
  double *distances = fit->workspace;
  for (size_t i = 0; i < n; i++)
    distances[i] = fit->residuals[i].distance * (double)d /
                   (double)pp_max(fit->residuals[i].observed_count, 1);
  block->calibration->median_distance = pp_compute_quantile(distances, n, 0.5);
  for (size_t i = 0; i < n; i++) {
    size_t label = fit->residuals[i].component;
    bool is_fitted = fit->is_inlier[i] && fit->labels[i] == label;
    double *statistics = pp_get_row(fit->statistics, i);
    pp_compute_block_statistics(block, &fit->residuals[i],
                                is_fitted ? fit->fitted_weights[label] : 0, statistics);
    fit->has_changed |= fit->labels[i] != label || fit->residuals[i].observed_count < d;
    fit->labels[i] = (uint8_t)label;
    for (size_t j = 0; j < p; j++)
      if (isnan(pp_get_row(fit->rows, i)[block->first_features[j]]))
        statistics[j] = NAN;
  }
  return PP_OK;
}

/* Marks the rows beyond the first gap among the largest quarter of the distances. A gap starts
 * no nearer than the edge of a normal distribution, since tied rows have distances near 0. */
static void mark_separate_rows(const mixture_fit *fit) {
  size_t n = fit->rows.row_count, p = fit->block->variable_count, last = n - 1 - n / 4;
  double *sorted = fit->workspace,
         ratio = pow(1 + MIN_RELATIVE_GAP * fmin(sqrt(8 / (double)p), 1), 2.0 / 3);
  double normal_limit = cbrt(pp_compute_chi_square_critical_value(0.01, (double)p));
  for (size_t i = 0; i < n; i++)
    sorted[i] = pp_get_row(fit->statistics, i)[p];
  pp_select_value(sorted, n, last);
  pp_sort_by_value(sorted + last, n - last, sizeof(double));
  while (last + 1 < n && sorted[last + 1] <= ratio * fmax(sorted[last], normal_limit))
    last++;
  for (size_t i = 0; i < n; i++)
    fit->is_separate[i] = pp_get_row(fit->statistics, i)[p] > sorted[last];
}

/* Removes the separate rows from the statistics, and returns those of the others. */
static pp_matrix drop_separate_rows(const mixture_fit *fit) {
  pp_matrix kept = {0, fit->statistics.column_count, fit->statistics.data};
  for (size_t i = 0; i < fit->rows.row_count; i++)
    if (!fit->is_separate[i])
      memmove(pp_get_row(kept, kept.row_count++), pp_get_row(fit->statistics, i),
              kept.column_count * sizeof(double));
  return kept;
}

/* Returns whether any row's status changed. */
static bool trim_rows(const mixture_fit *fit, pp_matrix statistics) {
  size_t n = statistics.row_count, p = fit->block->variable_count;
  double *excesses = fit->workspace, *workspace = fit->workspace + n;
  memset(excesses, 0, n * sizeof(double));
  for (size_t j = 0; j <= p; j++) {
    double quantile = pp_compute_column_quantile(statistics, j, TRIM_PROBABILITY, workspace);
    double limit = j < p ? TRIM_RATIO * fmax(quantile, NORMAL_TRIM_QUANTILE)
                         : pow(TRIM_RATIO, 2.0 / 3) * quantile + 1e-100;
    for (size_t i = 0; i < n; i++)
      if (isgreater(pp_get_row(statistics, i)[j], limit * excesses[i]))
        excesses[i] = pp_get_row(statistics, i)[j] / limit;
  }
  double limit = fmax(
      pp_compute_weighted_quantile(excesses, nullptr, n, 1 - MAX_TRIMMED_FRACTION, workspace), 1);
  bool has_changed = false;
  for (size_t i = 0, kept = 0; i < fit->rows.row_count; i++) {
    bool is_inlier = !fit->is_separate[i] && excesses[kept++] <= limit * (1 + 1e-9);
    has_changed |= is_inlier != fit->is_inlier[i];
    fit->is_inlier[i] = is_inlier;
  }
  return has_changed;
}

/* The conditional mean of a skewed feature is above most of its values. Adding the median residual
 * makes a prediction as often too high as too low. */
static void set_median_residuals(const mixture_fit *fit, pp_marginal *marginals) {
  size_t n = fit->rows.row_count;
  pp_matrix errors = {n, 1, fit->workspace};
  for (size_t j = 0; j < fit->block->numeric_count; j++) {
    double sign_sum = 0;
    for (size_t i = 0; i < n; i++) {
      errors.data[i] = pp_get_row(fit->rows, i)[j] - fit->residuals[i].expected[j];
      sign_sum += isgreater(errors.data[i], 1e-9) - isless(errors.data[i], -1e-9);
    }
    if (fabs(sign_sum) > MIN_SIGN_STATISTIC * sqrt((double)n))
      marginals[fit->block->variables[j]].median_residual =
          pp_compute_column_quantile(errors, 0, 0.5, fit->workspace + n);
  }
}

pp_status pp_fit_block(pp_task *task, pp_matrix rows, const double *min_variances,
                       size_t min_population_size, const pp_block *block, pp_marginal *marginals) {
  PP_SCOPED_POOL(scratch);
  size_t n = rows.row_count, d = rows.column_count;
  mixture_fit fit = {
      .block = block,
      .min_population_size = min_population_size,
      .rows = rows,
      .imputed = pp_clone_matrix(&scratch, rows),
      .centered = pp_create_matrix(&scratch, n, d),
      .statistics = pp_create_matrix(&scratch, n, block->variable_count + 1),
      .ridge = pp_create_matrix(&scratch, d, d),
      .labels = PP_ALLOCATE(&scratch, uint8_t, n),
      .is_inlier = PP_ALLOCATE(&scratch, bool, n),
      .is_separate = PP_ALLOCATE(&scratch, bool, n),
      .missing_covariances = PP_ALLOCATE(&scratch, double, PP_MAX_COMPONENTS * d * d),
      .scatters = PP_ALLOCATE(&scratch, double, 3 * d * d),
      .residuals = PP_ALLOCATE(&scratch, pp_block_residuals, n),
      .workspace = PP_ALLOCATE(&scratch, double, pp_max(2 * n, pp_count_residual_workspace(d)))};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n * d; i++)
    fit.imputed.data[i] = isnan(rows.data[i]) ? 0 : rows.data[i];
  memset(fit.is_inlier, true, n);
  PP_TRY(compute_ridge(task, &fit, min_variances));
  PP_TRY(pp_find_populations(task, fit.imputed, fit.ridge, min_population_size, fit.labels,
                             fit.is_inlier));
  for (size_t i = 0; i < n; i++) /* a missing feature starts at the median, with unit variance */
    for (size_t f = 0; f < d; f++)
      fit.missing_covariances[(fit.labels[i] * d + f) * d + f] +=
          isnan(pp_get_row(rows, i)[f]) != 0;
  for (size_t iteration = 1;; iteration++) {
    PP_TRY(update_components(task, &fit));
    PP_TRY(assign_rows(task, &fit));
    mark_separate_rows(&fit);
    pp_matrix statistics = drop_separate_rows(&fit);
    if (iteration == MAX_ITERATIONS || !(trim_rows(&fit, statistics) || fit.has_changed)) {
      set_median_residuals(&fit, marginals);
      return pp_calibrate_block(statistics, block, marginals);
    }
  }
}
