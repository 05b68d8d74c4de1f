/* The p-value, score and attribution of one row under a cell model. */
#include "core/outlier/cell_parts_internal.h"
#include "core/stats/distributions.h"
#include "core/stats/neighbors.h"
#include "core/stats/quantile.h"

#include <string.h>

/* The Bonferroni weight of the blocks' distances. The cells share the rest. */
constexpr double DISTANCE_WEIGHT = 0.2;

/* A value at r times max_deviation has the p-value r^-GAP_EXPONENT / sample_row_count. */
constexpr double GAP_EXPONENT = 12;

/* Limits r for a violated relation, so that a small discrepancy ranks below a large error. */
constexpr double MAX_VIOLATION_RATIO = 5;

/* The model was fitted to the rows that it tests, so the procedure runs at this share of alpha. */
constexpr double ALPHA_FRACTION = 0.5;

/* An out-of-range value with this scaled residual takes precedence in the attribution. */
constexpr double MIN_ATTRIBUTED_RESIDUAL = 4;

constexpr size_t MAX_LANDMARK_SOURCE_ROWS = 512;
constexpr size_t ROWS_PER_LANDMARK = 3;

struct pp_cell_scorer {
  const pp_cell_model *model;
  const pp_marginal *marginals;
  pp_block *blocks;
  size_t feature_count;
  float *landmarks;
  double *features, *workspace;

  /* The most recently tested row. */
  const double *values;
  double cell_log_p_value;
  const pp_block *worst_block;
  size_t worst_index;     /* in worst_block, of the variable with the smallest p-value */
  pp_violation violation; /* if that p-value is a relation's */
};

static void convert_landmarks(pp_cell_scorer *scorer) {
  for (size_t i = 0; i < pp_count_elements(scorer->model->landmarks); i++)
    scorer->landmarks[i] = (float)fmax(fmin(scorer->model->landmarks.data[i], 1e30), -1e30);
}

pp_status pp_create_cell_scorer(pp_pool *pool, const pp_cell_model *model,
                                pp_cell_scorer **result) {
  pp_cell_scorer *scorer = *result = PP_ALLOCATE(pool, pp_cell_scorer, 1);
  pp_block *blocks = PP_ALLOCATE(pool, pp_block, model->blocks.row_count);
  PP_TRY(pp_check_allocations(pool));
  *scorer = (pp_cell_scorer){model, pp_get_marginals(model), blocks};
  size_t max_feature_count = 0;
  for (size_t b = 0, offset = 0; b < model->blocks.row_count; b++) {
    pp_list_block_variables(model, b, &blocks[b]);
    blocks[b].mixture = model->mixtures.data + offset;
    offset += pp_count_mixture_parameters(blocks[b].feature_count,
                                          (size_t)blocks[b].calibration->component_count);
    scorer->feature_count += blocks[b].feature_count;
    max_feature_count = pp_max(max_feature_count, blocks[b].feature_count);
  }
  scorer->landmarks = PP_ALLOCATE(pool, float, scorer->feature_count *PP_LANDMARK_COUNT);
  scorer->features = PP_ALLOCATE(pool, double, scorer->feature_count);
  scorer->workspace = PP_ALLOCATE(pool, double, pp_count_residual_workspace(max_feature_count));
  PP_TRY(pp_check_allocations(pool));
  convert_landmarks(scorer);
  return PP_OK;
}

static void encode_block(const pp_cell_scorer *scorer, const pp_block *block) {
  for (size_t j = 0; j < block->variable_count; j++)
    pp_encode_cell(&scorer->marginals[block->variables[j]], scorer->model->thresholds.min_gap_ratio,
                   scorer->values[block->variables[j]],
                   scorer->features + block->first_features[j]);
}

/* Evaluates the encoded `block`. The residuals in `statistics` are divided by their scales. */
static void evaluate_block(const pp_cell_scorer *scorer, const pp_block *block,
                           pp_block_residuals *residuals, double *statistics) {
  PP_BEST_VARIANT(pp_compute_block_residuals)(block, scorer->features, scorer->workspace, residuals,
                                              nullptr);
  pp_compute_block_statistics(block, residuals, 0, statistics);
  for (size_t j = 0; j < block->variable_count; j++)
    statistics[j] /= scorer->marginals[block->variables[j]].residual_scale;
}

/* Returns the log of the upper tail probability of `t`, which stays finite far in the tail. */
static double compute_log_tail(double t, double df) {
  double z = pp_convert_t_to_normal(t, df);
  return z < 30 ? log(pp_compute_normal_survival(z)) : -z * z / 2 - log(2.5066283 * z);
}

static double compute_gap_log_p_value(const pp_cell_model *model, double ratio) {
  return -GAP_EXPONENT * log(fmin(ratio, 1e300)) - log(model->thresholds.sample_row_count);
}

static void record_cell(pp_cell_scorer *scorer, const pp_block *block, size_t index,
                        double log_p_value, pp_violation violation) {
  if (!scorer->worst_block || log_p_value < scorer->cell_log_p_value) {
    scorer->cell_log_p_value = log_p_value;
    scorer->worst_block = block;
    scorer->worst_index = index;
    scorer->violation = violation;
  }
}

double pp_test_row(pp_cell_scorer *scorer, const double *values) {
  const pp_cell_model *model = scorer->model;
  double distance_log_p_value = 0;
  scorer->values = values;
  scorer->worst_block = nullptr;
  for (const pp_block *block = scorer->blocks; block < scorer->blocks + model->blocks.row_count;
       block++) {
    const pp_block_calibration *calibration = block->calibration;
    pp_block_residuals residuals;
    double statistics[PP_MAX_BLOCK_VARIABLES + 1];
    size_t worst = SIZE_MAX;
    encode_block(scorer, block);
    evaluate_block(scorer, block, &residuals, statistics);
    for (size_t j = 0; j < block->variable_count; j++) {
      size_t variable = block->variables[j];
      if (!isnan(scorer->features[block->first_features[j]]))
        worst = worst == SIZE_MAX || statistics[j] > statistics[worst] ? j : worst;
      else if (!isnan(values[variable]))
        record_cell(
            scorer, block, j,
            compute_gap_log_p_value(
                model, pp_compute_gap_ratio(&scorer->marginals[variable], values[variable])),
            (pp_violation){});
    }
    if (worst == SIZE_MAX)
      continue;
    record_cell(scorer, block, worst,
                log(2) + compute_log_tail(statistics[worst], calibration->residual_df),
                (pp_violation){});
    pp_violation violation = pp_test_relations(model, block, values, scorer->features, statistics);
    if (violation.ratio > 0)
      record_cell(scorer, block, violation.index,
                  compute_gap_log_p_value(model, fmin(violation.ratio, MAX_VIOLATION_RATIO)),
                  violation);
    double t = (statistics[block->variable_count] - calibration->distance_center) /
               calibration->distance_scale;
    distance_log_p_value =
        fmin(distance_log_p_value, compute_log_tail(t, calibration->distance_df));
  }
  if (!scorer->worst_block)
    return NAN;
  /* Sidak's form of the Bonferroni bound keeps large p-values distinct. */
  double cell_exponent = (double)model->marginals.row_count / (1 - DISTANCE_WEIGHT);
  double distance_exponent = (double)model->blocks.row_count / DISTANCE_WEIGHT;
  return -expm1(fmax(cell_exponent * log1p(-fmin(exp(scorer->cell_log_p_value), 1)),
                     distance_exponent * log1p(-exp(distance_log_p_value))));
}

/* Writes the features of `values` without the tail transform. A missing value is at the median. */
static void scale_row(const pp_cell_scorer *scorer, const double *values, double *features) {
  for (size_t j = 0; j < scorer->model->marginals.row_count; j++) {
    const pp_marginal *marginal = &scorer->marginals[j];
    if (marginal->level_count > 0) {
      features += pp_encode_cell(marginal, 0, isnan(values[j]) ? -1 : values[j], features);
    } else {
      double scaled = isnan(values[j]) ? 0 : (values[j] - marginal->median) / marginal->scale;
      *features++ = fabs(scaled) < 1e15 ? scaled : copysign(1e15, scaled);
    }
  }
}

/* The constant keeps the result positive for a frequent row. */
static double compute_isolation(const pp_cell_scorer *scorer, const double *features) {
  return 0.01 +
         PP_BEST_VARIANT(pp_compute_isolation)(scorer->landmarks, features, scorer->feature_count);
}

/* The first term runs from 0 to 2, and ranks the rows that are unusual as a whole: the isolation
 * detects a row between groups, and the distance one that violates the correlations. The second
 * term is 0 unless a cell is significant. */
double pp_compute_row_score(pp_cell_scorer *scorer, double relative_distance) {
  scale_row(scorer, scorer->values, scorer->features);
  double outlyingness = compute_isolation(scorer, scorer->features) /
                        scorer->model->thresholds.median_isolation * sqrt(relative_distance);
  double evidence = log(PP_MIN_INLIER_P_VALUE / (double)scorer->model->marginals.row_count) -
                    scorer->cell_log_p_value;
  return 2 / (1 + 1 / outlyingness) + fmax(evidence, 0) / 2;
}

static bool is_out_of_range(const pp_cell_scorer *scorer, size_t variable) {
  const pp_marginal *marginal = &scorer->marginals[variable];
  return marginal->level_count == 0 && (isless(scorer->values[variable], marginal->min_value) ||
                                        isgreater(scorer->values[variable], marginal->max_value));
}

/* Returns the scaled residual of variable `index` of `block` given only the values that are in
 * range, and sets `prediction` to that variable. */
static double predict_cell(const pp_cell_scorer *scorer, const pp_block *block, size_t index,
                           pp_cell_prediction *prediction) {
  pp_block_residuals residuals;
  double statistics[PP_MAX_BLOCK_VARIABLES + 1];
  encode_block(scorer, block);
  for (size_t j = 0; j < block->numeric_count; j++)
    if (j != index && is_out_of_range(scorer, block->variables[j]))
      scorer->features[j] = NAN;
  bool is_numeric = index < block->numeric_count,
       is_isolated = is_numeric && isnan(scorer->features[index]);
  if (is_isolated)
    scorer->features[index] = 0; /* a prediction does not depend on the variable's own value */
  evaluate_block(scorer, block, &residuals, statistics);
  size_t variable = block->variables[index];
  *prediction = (pp_cell_prediction){
      variable, is_numeric ? pp_decode_feature(&scorer->marginals[variable],
                                               residuals.expected[index] +
                                                   scorer->marginals[variable].median_residual)
                           : residuals.expected[index]};
  return is_isolated ? INFINITY : statistics[index];
}

/* Several incorrect values can agree with each other, and give a correct one the largest residual.
 * So the values that are out of range are tested first, each given those in range. */
pp_cell_prediction pp_find_worst_cell(pp_cell_scorer *scorer) {
  const pp_block *block = scorer->worst_block;
  pp_cell_prediction best, candidate;
  double max_residual = predict_cell(scorer, block, scorer->worst_index, &best);
  if (scorer->violation.ratio > 0)
    best.expected_value = scorer->violation.expected_value;
  if (!is_out_of_range(scorer, best.variable))
    max_residual = 0;
  for (size_t j = 0; j < block->numeric_count && isfinite(max_residual); j++) {
    if (j == scorer->worst_index || !is_out_of_range(scorer, block->variables[j]))
      continue;
    double residual = predict_cell(scorer, block, j, &candidate);
    if (residual > fmax(max_residual, MIN_ATTRIBUTED_RESIDUAL)) {
      max_residual = residual;
      best = candidate;
    }
  }
  return best;
}

static void get_sample_row(const pp_cell_sample *sample, size_t row, double *values) {
  for (size_t j = 0; j < sample->values.row_count; j++)
    values[j] = pp_get_row(sample->values, j)[row];
}

/* Each landmark is the mean of an inlier and its nearest neighbors, so a model holds no input row.
 */
static pp_status compute_landmarks(pp_task *task, const pp_cell_sample *sample,
                                   pp_cell_scorer *scorer, const size_t *inliers,
                                   size_t inlier_count, pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  size_t count = pp_min(inlier_count, MAX_LANDMARK_SOURCE_ROWS);
  pp_matrix rows = pp_create_matrix(&scratch, count, scorer->feature_count);
  pp_neighbors neighbors = pp_create_neighbors(&scratch, count, ROWS_PER_LANDMARK - 1);
  double *values = PP_ALLOCATE(&scratch, double, pp_max(sample->values.row_count, count));
  PP_TRY(pp_check_allocations(&scratch));
  model->thresholds.median_isolation = 1;
  if (count < ROWS_PER_LANDMARK)
    return PP_OK; /* every landmark stays at the medians */
  for (size_t i = 0; i < count; i++) {
    get_sample_row(sample, inliers[(2 * i + 1) * inlier_count / (2 * count)], values);
    scale_row(scorer, values, pp_get_row(rows, i));
  }
  PP_TRY(pp_find_neighbors(task, rows, neighbors));
  for (size_t l = 0; l < PP_LANDMARK_COUNT; l++) {
    size_t origin = (2 * l + 1) * count / (2 * PP_LANDMARK_COUNT);
    for (size_t k = 0; k < ROWS_PER_LANDMARK; k++) {
      size_t row = k < neighbors.neighbor_count
                       ? neighbors.indices[origin * neighbors.neighbor_count + k]
                       : origin;
      for (size_t f = 0; f < rows.column_count; f++)
        pp_get_row(model->landmarks, f)[l] += pp_get_row(rows, row)[f] / ROWS_PER_LANDMARK;
    }
  }
  convert_landmarks(scorer);
  size_t measured_count = pp_min(count, 64);
  for (size_t i = 0; i < measured_count; i++)
    values[i] =
        compute_isolation(scorer, pp_get_row(rows, (2 * i + 1) * count / (2 * measured_count)));
  model->thresholds.median_isolation = pp_compute_quantile(values, measured_count, 0.5);
  return PP_OK;
}

/* The step-up rule of Benjamini and Hochberg (1995). Each discovery in a sample after the first
 * represents its share of the table. */
double pp_compute_max_p_value(const pp_cell_model *model, double alpha) {
  double level = ALPHA_FRACTION * alpha,
         first_threshold = level / model->thresholds.table_row_count;
  for (size_t i = pp_count_elements(model->p_values); i-- > 0;) {
    double threshold = first_threshold + level * (double)i / model->thresholds.sample_row_count;
    if (model->p_values.data[i] <= threshold)
      return fmin(threshold, PP_MIN_INLIER_P_VALUE);
  }
  return fmin(first_threshold, PP_MIN_INLIER_P_VALUE);
}

pp_status pp_summarize_sample(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                              pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  size_t variable_count = sample->values.row_count, n = sample->values.column_count,
         inlier_count = 0;
  pp_cell_scorer *scorer;
  PP_TRY(pp_create_cell_scorer(&scratch, model, &scorer));
  model->landmarks = pp_create_matrix(pool, scorer->feature_count, PP_LANDMARK_COUNT);
  double *values = PP_ALLOCATE(&scratch, double, variable_count),
         *p_values = PP_ALLOCATE(&scratch, double, n);
  size_t *inliers = PP_ALLOCATE(&scratch, size_t, n);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++) {
    if (i % 16 == 0)
      PP_TRY(pp_check_interrupt(task));
    get_sample_row(sample, i, values);
    double p_value = pp_test_row(scorer, values);
    if (islessequal(p_value, PP_MIN_INLIER_P_VALUE))
      p_values[i - inlier_count] = p_value;
    else
      inliers[inlier_count++] = i;
  }
  for (size_t j = 0; j < variable_count; j++) {
    pp_marginal *marginal = &pp_get_marginals(model)[j];
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < inlier_count; i++) {
      double value = pp_get_row(sample->values, j)[inliers[i]];
      low = isless(value, low) ? value : low;
      high = isgreater(value, high) ? value : high;
    }
    marginal->min_value = low <= high ? low : marginal->median;
    marginal->max_value = low <= high ? high : marginal->median;
  }
  pp_sort_by_value(p_values, n - inlier_count, sizeof(double));
  model->p_values = pp_clone_matrix(pool, (pp_matrix){1, n - inlier_count, p_values});
  PP_TRY(pp_check_allocations(pool));
  return compute_landmarks(task, sample, scorer, inliers, inlier_count, model);
}
