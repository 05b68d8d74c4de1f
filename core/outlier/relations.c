/* Linear relations among the numeric variables of a block that hold up to rounding, such as a total
 * and its parts. The ridge and the tail transforms of the mixture hide small violations of them. */
#include "core/linalg/decomposition.h"
#include "core/outlier/cell_parts_internal.h"
#include "core/stats/quantile.h"
#include "core/stats/trimming.h"

#include <string.h>

/* A direction is a relation if the variance of the scaled values along it is below MAX_VARIANCE,
 * among the RETAINED_FRACTION of the rows that have the smallest distances. */
constexpr double MAX_VARIANCE = 1e-4;
constexpr double RETAINED_FRACTION = 0.9;
constexpr size_t TRIMMING_STEP_COUNT = 3;
constexpr size_t MAX_FITTED_ROWS = 512;
constexpr size_t MIN_DEGREES_OF_FREEDOM = 30;

/* A violation is a deviation beyond a gap of GAP_RATIO. A relation has violations in at most
 * MAX_VIOLATION_FRACTION of the sample. */
constexpr double GAP_RATIO = 4;
constexpr double MAX_VIOLATION_FRACTION = 0.01;

/* The rounding error of single precision, for values up to 100 scales from 0. */
constexpr double MIN_DEVIATION = 1e-5;

static pp_relation *get_relation(const pp_cell_model *model, const pp_block *block, size_t index) {
  return (pp_relation *)pp_get_row(model->relations, block->variables[index]);
}

static double scale_value(const pp_marginal *marginal, double value) {
  return (value - marginal->median) / marginal->scale;
}

/* Sets `residuals` to the projection of the centered `scaled` values, which it modifies, onto the
 * relations. Returns its norm relative to the terms, or 0 if a variable of a relation is NaN. */
static double compute_deviation(const pp_cell_model *model, const pp_block *block, double *scaled,
                                double *residuals) {
  size_t p = block->numeric_count;
  double squared_terms = 0;
  for (size_t j = 0; j < p; j++) {
    const pp_relation *relation = get_relation(model, block, j);
    if (isnan(scaled[j]) && relation->projection[j] > pow(relation->max_deviation, 2))
      return 0;
    scaled[j] = isnan(scaled[j]) ? 0 : scaled[j] - relation->center;
    squared_terms += relation->projection[j] * scaled[j] * scaled[j];
  }
  for (size_t j = 0; j < p; j++)
    residuals[j] = pp_compute_dot_product(get_relation(model, block, j)->projection, scaled, p);
  return sqrt(pp_compute_dot_product(residuals, residuals, p) / fmax(squared_terms, 1));
}

pp_violation pp_test_relations(const pp_cell_model *model, const pp_block *block,
                               const double *values, const double *features,
                               const double *statistics) {
  pp_violation violation = {};
  if (model->relations.row_count == 0 || !(get_relation(model, block, 0)->max_deviation > 0))
    return violation;
  const pp_marginal *marginals = pp_get_marginals(model);
  double scaled[PP_MAX_BLOCK_VARIABLES], residuals[PP_MAX_BLOCK_VARIABLES], max_priority = 0;
  for (size_t j = 0; j < block->numeric_count; j++)
    scaled[j] = isnan(features[j])
                    ? NAN
                    : scale_value(&marginals[block->variables[j]], values[block->variables[j]]);
  double max_deviation = get_relation(model, block, 0)->max_deviation,
         ratio = compute_deviation(model, block, scaled, residuals) / max_deviation;
  /* Each variable of a single relation explains all of its violation, so `statistics` break ties.
   */
  for (size_t j = 0; isgreater(ratio, GAP_RATIO) && j < block->numeric_count; j++) {
    const pp_marginal *marginal = &marginals[block->variables[j]];
    double weight = get_relation(model, block, j)->projection[j];
    if (isnan(features[j]) || weight < MAX_VARIANCE)
      continue;
    double priority = residuals[j] * residuals[j] / weight * (1 + statistics[j] / 100);
    if (priority > max_priority) {
      max_priority = priority;
      double expected = values[block->variables[j]] - marginal->scale * residuals[j] / weight;
      violation =
          (pp_violation){ratio, j, fmin(fmax(expected, marginal->min_value), marginal->max_value)};
    }
  }
  return violation;
}

/* Sets `rows` to the scaled numeric values of the sample's rows that have no missing or isolated
 * one. A variable that is mostly tied or missing is in no relation: it gets zeros, and 1 on the
 * diagonal of `regularizer`. */
static void collect_rows(const pp_cell_sample *sample, const pp_cell_model *model,
                         const pp_block *block, pp_matrix regularizer, pp_matrix *rows) {
  size_t n = rows->row_count, p = rows->column_count, count = 0;
  for (size_t j = 0; j < p; j++) {
    const pp_marginal *marginal = &pp_get_marginals(model)[block->variables[j]];
    const double *values = pp_get_row(sample->values, block->variables[j]);
    double limit = model->thresholds.min_gap_ratio * marginal->max_deviation;
    size_t varying_count = 0;
    for (size_t i = 0; i < n; i++)
      varying_count += islessgreater(values[i], marginal->median);
    pp_get_row(regularizer, j)[j] = 2 * varying_count < n ? 1 : pow(MIN_DEVIATION, 2);
    for (size_t i = 0; 2 * varying_count >= n && i < n; i++)
      pp_get_row(*rows, i)[j] = islessequal(fabs(values[i] - marginal->median), limit)
                                    ? scale_value(marginal, values[i])
                                    : NAN;
  }
  for (size_t i = 0; i < n; i++)
    if (isless(pp_compute_dot_product(pp_get_row(*rows, i), pp_get_row(*rows, i), p), 1e100))
      memmove(pp_get_row(*rows, count++), pp_get_row(*rows, i), p * sizeof(double));
  rows->row_count = count;
}

static pp_status retain_nearest_rows(pp_task *, void *workspace, size_t iteration,
                                     pp_trimming *trimming, bool *is_done) {
  size_t n = trimming->rows.row_count;
  double limit = pp_compute_weighted_quantile(trimming->squared_distances, nullptr, n,
                                              RETAINED_FRACTION, workspace);
  for (size_t i = 0; i < n; i++)
    trimming->weights[i] = trimming->squared_distances[i] <= limit * (1 + 1e-6);
  *is_done = iteration == TRIMMING_STEP_COUNT;
  return PP_OK;
}

/* Sets `mean`, and `directions` to orthonormal columns that span the relations of `rows`. */
static pp_status find_relations(pp_task *task, pp_pool *pool, pp_matrix rows, pp_matrix regularizer,
                                double *mean, pp_matrix *directions) {
  PP_SCOPED_POOL(scratch);
  size_t n = pp_min(rows.row_count, MAX_FITTED_ROWS), p = rows.column_count, rank = 0;
  pp_trimming trimming = {.rows = pp_create_matrix(&scratch, n, p),
                          .weights = PP_ALLOCATE(&scratch, double, n),
                          .consistency_factor = 1,
                          .regularizer = regularizer,
                          .mean = mean,
                          .factor = pp_create_matrix(&scratch, p, p),
                          .whitened = pp_create_matrix(&scratch, n, p),
                          .squared_distances = PP_ALLOCATE(&scratch, double, n)};
  pp_matrix covariance = pp_create_matrix(&scratch, p, p),
            vectors = pp_create_matrix(&scratch, p, p);
  double *workspace = PP_ALLOCATE(&scratch, double, n), variances[PP_MAX_BLOCK_VARIABLES];
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++) {
    pp_copy_matrix(pp_slice_rows(rows, i * rows.row_count / n, 1),
                   pp_slice_rows(trimming.rows, i, 1));
    trimming.weights[i] = 1;
  }
  PP_TRY(pp_iterate_trimming(task, &trimming, retain_nearest_rows, workspace));
  pp_compute_gram_matrix(PP_NO_TRANSPOSE, trimming.factor, covariance);
  PP_TRY(pp_compute_eigenpairs(task, covariance, variances, vectors));
  while (rank < p && variances[rank] >= MAX_VARIANCE)
    rank++;
  if (rank < p)
    *directions = pp_clone_columns(pool, vectors, rank, p - rank);
  return pp_check_allocations(pool);
}

/* Returns the smallest nonzero difference in `column` of `rows`, or 0 if it is constant. */
static double find_resolution(pp_matrix rows, size_t column, double *workspace) {
  double resolution = 0;
  for (size_t i = 0; i < rows.row_count; i++)
    workspace[i] = pp_get_row(rows, i)[column];
  pp_sort_by_value(workspace, rows.row_count, sizeof(double));
  for (size_t i = 1; i < rows.row_count; i++) {
    double difference = workspace[i] - workspace[i - 1];
    if (difference > 1e-12 && (resolution == 0 || difference < resolution))
      resolution = difference;
  }
  return resolution;
}

/* Returns the largest deviation below the first gap, or the error of rounding each value to its
 * variable's resolution if that is larger. Modifies `rows`. */
static double find_max_deviation(const pp_cell_model *model, const pp_block *block, pp_matrix rows,
                                 double *workspace) {
  size_t n = rows.row_count, first = n - 1 - (size_t)ceil(MAX_VIOLATION_FRACTION * (double)n);
  double rounding_error = 0, residuals[PP_MAX_BLOCK_VARIABLES];
  for (size_t j = 0; j < rows.column_count; j++)
    rounding_error += sqrt(get_relation(model, block, j)->projection[j]) *
                      find_resolution(rows, j, workspace) / 2;
  for (size_t i = 0; i < n; i++)
    workspace[i] = compute_deviation(model, block, pp_get_row(rows, i), residuals);
  pp_sort_by_value(workspace, n, sizeof(double));
  double max_deviation = fmax(fmax(rounding_error, MIN_DEVIATION), workspace[first]);
  for (size_t i = first + 1; i < n && workspace[i] <= GAP_RATIO * max_deviation; i++)
    max_deviation = fmax(max_deviation, workspace[i]);
  return max_deviation;
}

pp_status pp_fit_relations(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                           const pp_block *block, pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  size_t n = sample->values.column_count, p = block->numeric_count;
  if (p < 2)
    return PP_OK;
  pp_matrix rows = pp_create_matrix(&scratch, n, p), regularizer = pp_create_matrix(&scratch, p, p),
            directions = {};
  double *workspace = PP_ALLOCATE(&scratch, double, n), mean[PP_MAX_BLOCK_VARIABLES];
  PP_TRY(pp_check_allocations(&scratch));
  collect_rows(sample, model, block, regularizer, &rows);
  if (rows.row_count >= p + MIN_DEGREES_OF_FREEDOM)
    PP_TRY(find_relations(task, &scratch, rows, regularizer, mean, &directions));
  if (directions.column_count == 0)
    return PP_OK;
  if (model->relations.row_count == 0)
    model->relations = pp_create_matrix(pool, sample->values.row_count, PP_RELATION_LENGTH);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < p; j++) {
    pp_relation *relation = get_relation(model, block, j);
    relation->center = mean[j];
    for (size_t k = 0; k < p; k++)
      relation->projection[k] = pp_compute_dot_product(
          pp_get_row(directions, j), pp_get_row(directions, k), directions.column_count);
  }
  double max_deviation = find_max_deviation(model, block, rows, workspace);
  for (size_t j = 0; j < p; j++)
    get_relation(model, block, j)->max_deviation = max_deviation;
  return PP_OK;
}
