#include "core/simulation/observations.h"

#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/simulation/dequantization_internal.h"
#include "core/simulation/ties_internal.h"
#include "core/stats/distributions.h"

#include <math.h>

/* Probability that a normal table contains a row beyond the outlier threshold. */
constexpr double OUTLIER_SIGNIFICANCE_LEVEL = 1e-4;

/* If the data set is a weighted sample, draws a uniform sample from it. That could omit an extreme
 * outlier, so the farthest row is included if its p-value for the full row count is below
 * OUTLIER_SIGNIFICANCE_LEVEL. */
static pp_status select_uniform_rows(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                     uint64_t seed, pp_selection *selection) {
  pp_dataset dataset = *prepared->rows.dataset;
  pp_selection retained = *selection = prepared->rows.selection;
  if (!dataset.sampling_weights)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  dataset.sampling_weights =
      pp_clone_memory(&scratch, dataset.sampling_weights, dataset.row_count, sizeof(double));
  pp_prepared_row row = pp_create_prepared_row(&scratch, &prepared->preparation);
  PP_TRY(pp_check_allocations(&scratch));
  double max_sampling_weight = 0, max_squared_distance = 0;
  size_t farthest_index = 0;
  for (size_t i = 0; i < retained.count; i++) {
    size_t row_index = pp_get_selected_row(retained, i);
    max_sampling_weight = fmax(max_sampling_weight, dataset.sampling_weights[row_index]);
    if (dataset.sampling_weights[row_index] > 1)
      continue;
    PP_TRY(pp_check_interrupt(task));
    pp_prepare_dataset_row(&prepared->preparation, prepared->source,
                           pp_get_selected_row(prepared->source_rows, i), &row);
    double squared_distance = pp_compute_squared_mahalanobis(&prepared->preparation, &row);
    if (squared_distance > max_squared_distance)
      max_squared_distance = squared_distance, farthest_index = row_index;
  }
  double rank = (double)prepared->preparation.whitener.column_count;
  if ((double)prepared->observation_count *
          pp_compute_chi_square_survival(max_squared_distance, rank) <
      OUTLIER_SIGNIFICANCE_LEVEL)
    dataset.sampling_weights[farthest_index] = max_sampling_weight;
  return pp_select_uniform_rows(pool, &dataset, retained, seed, selection);
}

/* Compares raw rows, since equal rows may have different imputed values. `ties->counts` stays
 * nullptr if there are no duplicates and no weights. */
static pp_status find_ties(pp_task *task, pp_pool *pool, pp_selection selection,
                           pp_tie_groups *ties) {
  const pp_prepared_data *prepared = ties->prepared;
  const double *weights = prepared->rows.dataset->weights;
  PP_SCOPED_POOL(scratch);
  pp_selection origins = {selection.count, PP_ALLOCATE(&scratch, uint32_t, selection.count)},
               distinct;
  uint32_t *group_indices = PP_ALLOCATE(&scratch, uint32_t, selection.count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < selection.count; i++)
    origins.indices[i] = (uint32_t)pp_get_source_row(prepared, pp_get_selected_row(selection, i));
  PP_TRY(pp_group_equal_rows(task, &scratch, prepared->source, origins, &distinct, group_indices));
  ties->rows = selection;
  if (distinct.count < selection.count || weights) {
    double *counts = PP_ALLOCATE(pool, double, distinct.count);
    ties->counts = counts;
    ties->rows = (pp_selection){distinct.count, PP_ALLOCATE(pool, uint32_t, distinct.count)};
    PP_TRY(pp_check_allocations(pool));
    for (size_t i = selection.count; i-- > 0;) {
      ties->rows.indices[group_indices[i]] = (uint32_t)pp_get_selected_row(selection, i);
      counts[group_indices[i]] += weights ? ceil(weights[pp_get_selected_row(selection, i)]) : 1;
    }
  }
  pp_resolution *resolutions = nullptr;
  PP_TRY(pp_estimate_resolutions(task, pool, prepared, distinct, ties->counts, &resolutions));
  ties->resolutions = resolutions;
  return PP_OK;
}

/* Divides the rows of each tie group evenly among its observations. */
static pp_status expand_observations(pp_pool *pool, const pp_tie_groups *ties,
                                     const double *observation_counts, size_t count,
                                     bool has_duplicates, pp_observations *observations) {
  observations->rows = (pp_selection){0, PP_ALLOCATE(pool, uint32_t, count)};
  observations->duplicate_counts = has_duplicates ? PP_ALLOCATE(pool, double, count) : nullptr;
  PP_TRY(pp_check_allocations(pool));
  for (size_t group_index = 0; group_index < ties->rows.count; group_index++)
    for (size_t i = 0; i < (size_t)observation_counts[group_index]; i++) {
      if (has_duplicates)
        observations->duplicate_counts[observations->rows.count] =
            ceil((ties->counts[group_index] - (double)i) / observation_counts[group_index]);
      observations->rows.indices[observations->rows.count++] = ties->rows.indices[group_index];
    }
  return PP_OK;
}

static pp_status resolve_ties(pp_task *task, pp_pool *pool, const pp_tie_groups *ties,
                              size_t max_count, uint64_t seed, pp_observations *observations) {
  PP_SCOPED_POOL(scratch);
  double *observation_counts = PP_ALLOCATE(&scratch, double, ties->rows.count), count = 0,
         row_count = 0;
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_count_observations(task, ties, observation_counts));
  for (size_t group_index = 0; group_index < ties->rows.count; group_index++) {
    count += observation_counts[group_index];
    row_count += ties->counts[group_index];
  }
  if (count <= (double)max_count)
    return expand_observations(pool, ties, observation_counts, (size_t)count, count < row_count,
                               observations);
  observations->is_whole_table = false;
  PP_TRY(pp_sample_rows(pool, &(pp_dataset){.weights = observation_counts},
                        (pp_selection){ties->rows.count}, max_count, seed, &observations->rows));
  for (size_t i = 0; i < observations->rows.count; i++)
    observations->rows.indices[i] = ties->rows.indices[observations->rows.indices[i]];
  return PP_OK;
}

pp_status pp_find_observations(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                               uint64_t seed, pp_observations *observations) {
  if (pp_has_fractional_weights(prepared->source))
    return pp_raise_input_error(task, PP_ERROR_FRACTIONAL_WEIGHTS);
  pp_selection retained;
  PP_TRY(select_uniform_rows(task, pool, prepared, seed, &retained));
  pp_tie_groups ties = {.prepared = prepared};
  PP_TRY(find_ties(task, pool, retained, &ties));
  *observations = (pp_observations){prepared, ties.resolutions, ties.rows,
                                    .is_whole_table = !prepared->source->sampling_weights};
  if (ties.counts)
    PP_TRY(resolve_ties(task, pool, &ties, pp_max(retained.count, PP_MAX_EXPANDED_ROWS), seed,
                        observations));
  if (observations->rows.count > prepared->preparation.whitener.column_count + 1)
    return PP_OK;
  return pp_raise_data_error(task,
                             prepared->source->sampling_weights
                                 ? PP_ERROR_TOO_FEW_SAMPLED_OBSERVATIONS
                                 : PP_ERROR_TOO_FEW_OBSERVATIONS,
                             .counts = {prepared->observation_count, ties.rows.count});
}

pp_status pp_project_observations(pp_task *task, pp_pool *pool, const pp_observations *observations,
                                  pp_matrix projection, pp_matrix *y) {
  pp_standardized_rows standardized_rows = observations->prepared->rows;
  standardized_rows.selection = observations->rows;
  return pp_project_standardized_rows(task, pool, &standardized_rows, projection, y);
}

static double get_raw_value(const pp_observations *observations, size_t i, size_t variable) {
  const pp_prepared_data *prepared = observations->prepared;
  return prepared->source
      ->columns[variable][pp_get_source_row(prepared, pp_get_selected_row(observations->rows, i))];
}

/* Tied observations share one row, and therefore its imputed values. */
static bool has_missing_values(const pp_observations *observations, size_t variable,
                               bool is_tied_only) {
  pp_selection rows = observations->rows;
  if (!observations->prepared->preparation.imputer.moments)
    return false;
  for (size_t i = is_tied_only; i < rows.count; i++)
    if ((!is_tied_only || pp_get_selected_row(rows, i) == pp_get_selected_row(rows, i - 1)) &&
        isnan(get_raw_value(observations, i, variable)))
      return true;
  return false;
}

/* A missing value has the interval (-infinity, infinity). */
static void set_offset_bounds(const pp_observations *observations, size_t variable,
                              bool is_quantized, pp_offset_bounds *offset_bounds, size_t stride) {
  for (size_t i = 0; i < observations->rows.count; i++) {
    double value = get_raw_value(observations, i, variable);
    pp_interval interval = {};
    if (isnan(value))
      interval = (pp_interval){-INFINITY, INFINITY};
    else if (is_quantized)
      interval = pp_get_standardized_interval(&observations->prepared->preparation,
                                              observations->resolutions, variable, value);
    offset_bounds[i * stride] =
        (pp_offset_bounds){(float)fmin(interval.lower, 0), (float)fmax(interval.upper, 0)};
  }
}

pp_status pp_dequantize_observations(pp_task *task, const pp_observations *observations,
                                     pp_matrix projection, double h, uint64_t seed, pp_matrix y,
                                     bool *is_changed) {
  const pp_resolution *resolutions = observations->resolutions;
  PP_SCOPED_POOL(scratch);
  pp_matrix displacements;
  PP_TRY(pp_compute_displacements(task, &scratch, &observations->prepared->preparation, projection,
                                  &displacements));
  pp_quantized_rows rows = {
      y, pp_create_matrix(&scratch, projection.row_count, projection.column_count)};
  size_t *variable_indices = PP_ALLOCATE(&scratch, size_t, projection.row_count), count = 0;
  PP_TRY(pp_check_allocations(&scratch));
  *is_changed = false;
  for (size_t j = 0; j < projection.row_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    bool is_detectable = pp_is_quantization_detectable(&resolutions[j], y.row_count, h);
    if (!is_detectable &&
        !(resolutions[j].whitened_norm > 0 && has_missing_values(observations, j, false)))
      continue;
    *is_changed |= is_detectable || has_missing_values(observations, j, true);
    rows.max_step = fmax(rows.max_step, is_detectable ? resolutions[j].whitened_step : 0);
    pp_copy_matrix(pp_slice_rows(displacements, j, 1), pp_slice_rows(rows.displacements, count, 1));
    variable_indices[count++] = j;
  }
  if (!*is_changed)
    return PP_OK;
  rows.displacements.row_count = count;
  rows.offset_bounds = pp_allocate_memory(&scratch, y.row_count, count * sizeof(pp_offset_bounds));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t k = 0; k < count; k++) {
    PP_TRY(pp_check_interrupt(task));
    bool is_detectable =
        pp_is_quantization_detectable(&resolutions[variable_indices[k]], y.row_count, h);
    set_offset_bounds(observations, variable_indices[k], is_detectable, rows.offset_bounds + k,
                      count);
  }
  return pp_dequantize_rows(task, &rows, seed);
}
