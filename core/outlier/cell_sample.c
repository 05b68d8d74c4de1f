/* The rows to which a cell model is fitted: a sample of a table, or a simulation of an older model.
 */
#include "core/outlier/robust_internal.h"
#include "core/stats/quantile.h"
#include "core/stats/sampling.h"

#include <math.h>
#include <stdlib.h>

/* MAX_SAMPLE_VALUES bounds the time and memory for a table with many variables. */
constexpr size_t MAX_SAMPLE_ROWS = 4096;
constexpr size_t MIN_SAMPLE_ROWS = 1024;
constexpr size_t MAX_SAMPLE_VALUES = 1 << 18;

typedef struct keyed_row {
  double key;
  uint32_t row;
} keyed_row;

size_t pp_count_cell_levels(const pp_preparation *preparation, size_t variable) {
  bool is_categorical = preparation->schema.columns[variable].type == PP_CATEGORICAL;
  return is_categorical ? pp_get_variable_features(&preparation->encoder, variable).count : 0;
}

double pp_convert_to_cell_value(const pp_preparation *preparation, size_t variable, double value) {
  if (preparation->schema.columns[variable].type != PP_CATEGORICAL)
    return value;
  pp_feature_range range = pp_get_variable_features(&preparation->encoder, variable);
  size_t indicator = pp_find_indicator(&preparation->encoder, range, value);
  return indicator != SIZE_MAX ? (double)(indicator - range.first) : NAN;
}

double pp_convert_from_cell_value(const pp_preparation *preparation, size_t variable,
                                  double value) {
  if (preparation->schema.columns[variable].type != PP_CATEGORICAL || isnan(value))
    return value;
  size_t first = pp_get_variable_features(&preparation->encoder, variable).first;
  pp_feature feature = pp_get_feature(&preparation->encoder, first + (size_t)value);
  return feature.kind == PP_LEVEL_FEATURE ? (double)feature.level : NAN;
}

/* Adds the standardized `values` to the keys. They are divided by their magnitude first, so that no
 * sum overflows. */
static void add_to_keys(double *values, size_t count, keyed_row *rows) {
  double magnitude = 0, sum = 0, observed_count = 0, deviation_sum = 0;
  for (size_t i = 0; i < count; i++)
    magnitude = isgreater(fabs(values[i]), magnitude) ? fabs(values[i]) : magnitude;
  if (magnitude == 0)
    return;
  for (size_t i = 0; i < count; i++) {
    values[i] /= magnitude;
    sum += isnan(values[i]) ? 0 : values[i];
    observed_count += !isnan(values[i]);
  }
  double mean = sum / observed_count;
  for (size_t i = 0; i < count; i++) {
    values[i] = isnan(values[i]) ? 0 : values[i] - mean;
    deviation_sum += fabs(values[i]);
  }
  double scale = deviation_sum > 0 ? observed_count / deviation_sum : 0;
  for (size_t i = 0; i < count; i++)
    rows[i].key += scale * values[i];
}

/* Draws a systematic sample of at most `*count` of the `row_count` rows along their keys. */
static pp_status sample_along_keys(pp_task *task, const pp_dataset *dataset, keyed_row *rows,
                                   size_t row_count, uint32_t *indices, size_t *count) {
  PP_SCOPED_POOL(scratch);
  double *weights = PP_ALLOCATE(&scratch, double, row_count), total_weight = 0;
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_sort_by_value_interruptibly(task, rows, row_count, sizeof *rows));
  for (size_t i = 0; i < row_count; i++)
    total_weight += weights[i] = pp_get_row_weight(dataset, rows[i].row);
  *count = pp_draw_systematic_sample(nullptr, weights, row_count, total_weight / (double)*count,
                                     indices, *count);
  for (size_t i = 0; i < *count; i++)
    indices[i] = rows[indices[i]].row;
  return PP_OK;
}

/* Draws a systematic sample along the sum of the standardized values, which depends on neither the
 * order of the rows or columns nor their units. */
static pp_status draw_sample(pp_task *task, const pp_prepared_data *prepared, pp_selection usable,
                             uint32_t *indices, size_t *count) {
  PP_SCOPED_POOL(scratch);
  const pp_dataset *dataset = prepared->source;
  size_t n = usable.count;
  keyed_row *rows = PP_ALLOCATE(&scratch, keyed_row, n);
  double *values = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++)
    rows[i].row = (uint32_t)pp_get_selected_row(usable, i);
  for (size_t j = 0; j < dataset->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t i = 0; i < n; i++)
      values[i] =
          pp_convert_to_cell_value(&prepared->preparation, j, dataset->columns[j][rows[i].row]);
    add_to_keys(values, n, rows);
  }
  return sample_along_keys(task, dataset, rows, n, indices, count);
}

/* The stored rows of a bounded data set are not repeated to represent the discarded ones. */
static size_t count_available_rows(const pp_prepared_data *prepared, size_t stored_count) {
  return prepared->source->sampling_weights ? pp_min(stored_count, prepared->observation_count)
                                            : prepared->observation_count;
}

/* The key is the logarithm of the mean square of the standardized elements. */
pp_status pp_sample_vectors(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                            size_t max_row_count, uint64_t seed, pp_matrix *standardized) {
  PP_SCOPED_POOL(scratch);
  const pp_dataset *dataset = prepared->rows.dataset;
  const pp_moments *moments = prepared->rows.moments;
  size_t n = prepared->rows.selection.count, d = dataset->column_count,
         count = pp_min(count_available_rows(prepared, n), max_row_count);
  keyed_row *rows = PP_ALLOCATE(&scratch, keyed_row, n);
  uint32_t *indices = PP_ALLOCATE(&scratch, uint32_t, count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++)
    rows[i].row = (uint32_t)pp_get_selected_row(prepared->rows.selection, i);
  for (size_t j = 0; j < d; j++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t i = 0; i < n; i++)
      rows[i].key += pow(pp_standardize_value(&moments[j], dataset->columns[j][rows[i].row]), 2);
  }
  for (size_t i = 0; i < n; i++)
    rows[i].key = log(rows[i].key / (double)d + 1e-100);
  PP_TRY(sample_along_keys(task, dataset, rows, n, indices, &count));
  for (size_t i = 1; i < count; i++) {
    size_t other = pp_mix_bits(pp_mix_bits(seed + 1) + i) % (i + 1);
    uint32_t row = indices[i];
    indices[i] = indices[other];
    indices[other] = row;
  }
  *standardized = pp_create_matrix(pool, count, d);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < d; j++)
    for (size_t i = 0; i < count; i++)
      pp_get_row(*standardized, i)[j] =
          pp_standardize_value(&moments[j], dataset->columns[j][indices[i]]);
  return PP_OK;
}

static size_t limit_sample_size(size_t row_count, size_t variable_count) {
  return pp_min(row_count, pp_min(pp_max(MAX_SAMPLE_VALUES / variable_count, MIN_SAMPLE_ROWS),
                                  MAX_SAMPLE_ROWS));
}

pp_status pp_fit_cells_to_sample(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                 pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  const pp_preparation *preparation = &prepared->preparation;
  const pp_dataset *dataset = prepared->source;
  pp_selection usable;
  PP_TRY(pp_select_usable_rows(task, &scratch, dataset, preparation->imputer.moments, &usable));
  size_t count =
      limit_sample_size(count_available_rows(prepared, usable.count), dataset->column_count);
  uint32_t *indices = PP_ALLOCATE(&scratch, uint32_t, count);
  size_t *level_counts = PP_ALLOCATE(&scratch, size_t, dataset->column_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(draw_sample(task, prepared, usable, indices, &count));
  pp_cell_sample sample = {pp_create_matrix(&scratch, dataset->column_count, count), level_counts,
                           (double)prepared->observation_count};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < dataset->column_count; j++) {
    level_counts[j] = pp_count_cell_levels(preparation, j);
    for (size_t i = 0; i < count; i++)
      pp_get_row(sample.values, j)[i] =
          pp_convert_to_cell_value(preparation, j, dataset->columns[j][indices[i]]);
  }
  return pp_fit_cell_model(task, pool, &sample, model);
}

/* Draws a scaled row from the multivariate t distribution of version 1 `parameters`. `reduced` is
 * workspace for one double for each axis. */
static void simulate_row(const pp_robust_parameters *parameters, pp_random *random, double *reduced,
                         double *scaled) {
  const pp_robust_calibration *calibration = &parameters->calibration;
  size_t column_count = parameters->axes.row_count, rank = parameters->axes.column_count;
  double z, df = fmax(calibration->version1_tail_df, 4);
  pp_draw_normals(random, &z, 1);
  pp_draw_normals(random, reduced, rank);
  pp_draw_normals(random, scaled, column_count);
  for (size_t k = 0; k < rank; k++) { /* the whitener is upper triangular */
    for (size_t j = 0; j < k; j++)
      reduced[k] -= reduced[j] * pp_get_row(parameters->whitener, j)[k];
    reduced[k] /= pp_get_row(parameters->whitener, k)[k];
  }
  double residual_sd = rank < column_count
                           ? sqrt(calibration->residual_df / calibration->residual_precision /
                                  (double)(column_count - rank))
                           : 0;
  /* A chi-square over its degrees of freedom, by Wilson and Hilferty (1931). */
  double chi_square = pow(fmax(1 - 2 / (9 * df) + z * sqrt(2 / (9 * df)), 0.1), 3);
  double factor = sqrt(calibration->version1_distance_scale /
                       ((double)rank + calibration->residual_df) / chi_square);
  for (size_t j = 0; j < column_count; j++)
    scaled[j] = (residual_sd * scaled[j] +
                 pp_compute_dot_product(pp_get_row(parameters->axes, j), reduced, rank)) *
                factor;
}

pp_status pp_migrate_cell_model(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  const pp_robust_parameters *parameters = fit->parameters;
  size_t column_count = parameters->axes.row_count;
  pp_cell_sample sample = {pp_create_matrix(&scratch, column_count, MIN_SAMPLE_ROWS),
                           PP_ALLOCATE(&scratch, size_t, column_count),
                           (double)pp_max(fit->row_count, 1)};
  double *scaled = PP_ALLOCATE(&scratch, double, column_count);
  double *reduced = PP_ALLOCATE(&scratch, double, parameters->axes.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_random random = pp_make_random_stream(0, PP_MIGRATION_STREAM, 0);
  for (size_t i = 0; i < MIN_SAMPLE_ROWS; i++) {
    PP_TRY(pp_check_interrupt(task));
    simulate_row(parameters, &random, reduced, scaled);
    for (size_t j = 0; j < column_count; j++) {
      double value =
          pp_invert_scaling(&fit->preparation, j,
                            parameters->center.data[j] + scaled[j] / parameters->scales.data[j]);
      pp_get_row(sample.values, j)[i] = isfinite(value) ? value : NAN;
    }
  }
  return pp_fit_cell_model(task, pool, &sample, model);
}
