#include "core/simulation/resolution.h"

#include "core/data/row_sampling.h"
#include "core/linalg/decomposition.h"
#include "core/stats/sampling.h"

#include <math.h>

/* Quantization is detected from at most MAX_SORTED_VALUES values in total, but at least
 * MIN_SORTED_ROWS rows. */
constexpr size_t MAX_SORTED_VALUES = 1 << 18;
constexpr size_t MIN_SORTED_ROWS = 4096;

/* n times the quadratic distance has a standard deviation of at least 1 under normality. */
constexpr double DETECTABLE_DISTANCE = 0.1;

/* A column is linearly dependent on earlier ones if its residual variance fraction is below this.
 */
constexpr double MIN_RESIDUAL_VARIANCE = 1e-9;

/* Replaces the rows of `frame` by the dual frame, m (m'm)^-1. Returns false if they are rank
 * deficient. */
static bool compute_dual_frame(pp_matrix frame, pp_matrix gram) {
  pp_compute_gram_matrix(PP_TRANSPOSE_A, frame, gram);
  if (!pp_factor_cholesky(gram))
    return false;
  pp_solve_cholesky(gram, frame);
  return true;
}

/* Gram-Schmidt, with `basis` as its workspace. */
static pp_status clear_dependent_rows(pp_task *task, pp_matrix frame, pp_matrix basis) {
  for (size_t j = 0, rank = 0; j < frame.row_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    pp_matrix row = pp_slice_rows(frame, j, 1), residual = pp_slice_rows(basis, rank, 1);
    double variance = 0;
    if (rank < basis.row_count) {
      pp_copy_matrix(row, residual);
      for (size_t k = 0; k < rank; k++)
        pp_add_scaled_matrix(
            pp_slice_rows(basis, k, 1),
            -pp_compute_dot_product(pp_get_row(basis, k), residual.data, residual.column_count),
            residual);
      variance = pp_compute_dot_product(residual.data, residual.data, residual.column_count);
    }
    bool is_independent = variance > MIN_RESIDUAL_VARIANCE;
    pp_scale_matrix(is_independent ? residual : row, is_independent ? 1 / sqrt(variance) : 0);
    rank += is_independent;
  }
  return PP_OK;
}

/* The dual of the whitener holds the variables' loadings on the whitened coordinates, and the dual
 * of the independent rows among those holds their displacements. */
pp_status pp_compute_displacements(pp_task *task, pp_pool *pool, const pp_preparation *preparation,
                                   pp_matrix projection, pp_matrix *displacements) {
  size_t rank = preparation->whitener.column_count;
  *displacements = projection;
  if (pp_count_varying_columns(preparation->moments, preparation->encoder.feature_count) <= rank ||
      preparation->is_truncated)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_matrix frame = pp_clone_matrix(&scratch, preparation->whitener);
  pp_matrix gram = pp_create_matrix(&scratch, rank, rank);
  pp_matrix whitened_projection = pp_create_matrix(&scratch, rank, projection.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  if (!compute_dual_frame(frame, gram))
    return PP_OK;
  pp_multiply_matrices(PP_TRANSPOSE_A, frame, projection, whitened_projection);
  PP_TRY(clear_dependent_rows(task, frame, gram));
  if (!compute_dual_frame(frame, gram))
    return PP_OK;
  *displacements = pp_create_matrix(pool, projection.row_count, projection.column_count);
  PP_TRY(pp_check_allocations(pool));
  return pp_multiply_rows(task, frame, whitened_projection, *displacements);
}

static pp_interval standardize_interval(const pp_preparation *preparation, size_t variable,
                                        double value, pp_interval interval) {
  const pp_transform *transform =
      preparation->transforms ? &preparation->transforms[variable] : &(pp_transform){};
  double center = pp_transform_value(transform, value), sd = preparation->moments[variable].sd;
  return (pp_interval){(pp_transform_value(transform, interval.lower) - center) / sd,
                       (pp_transform_value(transform, interval.upper) - center) / sd};
}

pp_interval pp_get_standardized_interval(const pp_preparation *preparation,
                                         const pp_resolution *resolutions, size_t variable,
                                         double value) {
  return standardize_interval(
      preparation, variable, value,
      pp_get_quantization_interval(&resolutions[variable].quantization, value));
}

/* `whitened_step` is the mean interval width over tied pairs. Where the step size changes, a value
 * is off the center of its interval, so quantization is biased; these biases are summed in squares.
 */
static void compute_step_and_bias(const pp_preparation *preparation, size_t variable,
                                  pp_resolution *resolution) {
  double row_count = 0, pair_count = 0, width_sum = 0, squared_offset_sum = 0;
  for (size_t i = 0; i < resolution->quantization.level_count; i++) {
    const pp_quantization_level *level = &resolution->quantization.levels[i];
    pp_interval interval =
        standardize_interval(preparation, variable, level->value, level->interval);
    row_count += level->count;
    pair_count += level->count * level->count;
    width_sum += level->count * level->count * (interval.upper - interval.lower);
    squared_offset_sum += pow(level->count * (interval.upper + interval.lower) / 2, 2);
  }
  if (pair_count > 0 && isfinite(width_sum)) {
    resolution->whitened_step = resolution->whitened_norm * width_sum / pair_count;
    resolution->whitened_bias = resolution->whitened_norm * sqrt(squared_offset_sum) / row_count;
  }
}

/* Groups equal values first, since sorting is slow. Quantization has no effect if no value is
 * repeated. */
static pp_status detect_column_quantization(pp_task *task, pp_pool *pool, double *column,
                                            pp_selection rows, const double *counts,
                                            pp_quantization *quantization) {
  PP_SCOPED_POOL(scratch);
  uint32_t *group_indices = PP_ALLOCATE(&scratch, uint32_t, rows.count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_selection distinct;
  PP_TRY(pp_group_equal_rows(task, &scratch, &(pp_dataset){.column_count = 1, .columns = &column},
                             rows, &distinct, group_indices));
  if (distinct.count == rows.count && !counts)
    return PP_OK;
  pp_quantization_level *levels = PP_ALLOCATE(&scratch, pp_quantization_level, distinct.count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < rows.count; i++)
    levels[group_indices[i]].count += counts ? counts[i] : 1;
  size_t count = 0;
  for (size_t i = 0; i < distinct.count; i++) {
    levels[count] =
        (pp_quantization_level){column[pp_get_selected_row(distinct, i)], levels[i].count};
    count += !isnan(levels[count].value);
  }
  return pp_detect_quantization(pool, levels, count, quantization);
}

pp_status pp_estimate_resolutions(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                  pp_selection distinct, const double *counts,
                                  pp_resolution **resolutions) {
  const pp_preparation *preparation = &prepared->preparation;
  size_t count =
      pp_min(distinct.count,
             pp_max(MIN_SORTED_ROWS, MAX_SORTED_VALUES / preparation->encoder.feature_count));
  PP_SCOPED_POOL(scratch);
  pp_selection rows = {count, PP_ALLOCATE(&scratch, uint32_t, count)};
  double *row_counts = counts ? PP_ALLOCATE(&scratch, double, count) : nullptr;
  PP_TRY(pp_check_allocations(&scratch));
  rows.count =
      pp_draw_systematic_sample(nullptr, nullptr, distinct.count,
                                (double)distinct.count / (double)count, rows.indices, count);
  for (size_t i = 0; i < rows.count; i++) {
    size_t source_index = rows.indices[i];
    rows.indices[i] = (uint32_t)pp_get_selected_row(distinct, source_index);
    if (counts)
      row_counts[i] = counts[source_index];
  }
  pp_matrix displacements;
  PP_TRY(
      pp_compute_displacements(task, &scratch, preparation, preparation->whitener, &displacements));
  *resolutions = PP_ALLOCATE(pool, pp_resolution, preparation->encoder.feature_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < preparation->encoder.feature_count; j++) {
    pp_resolution *resolution = &(*resolutions)[j];
    PP_TRY(detect_column_quantization(task, pool, prepared->encoded->columns[j], rows, row_counts,
                                      &resolution->quantization));
    resolution->whitened_norm = sqrt(pp_compute_dot_product(
        pp_get_row(displacements, j), pp_get_row(displacements, j), displacements.column_count));
    compute_step_and_bias(preparation, j, resolution);
  }
  return PP_OK;
}

/* Quantized rows lie on parallel hyperplanes, whose spacing for this variable is at most
 * `whitened_step`. The kernel attenuates that periodic component, and the distance weights it by
 * its squared frequency. A bias is a dipole, which the kernel only smooths: it adds 3 / (8 sqrt(pi)
 * h^5) times its square, divided by the normal density. */
bool pp_is_quantization_detectable(const pp_resolution *resolution, size_t n, double h) {
  if (!resolution->quantization.is_smooth || resolution->whitened_step == 0)
    return false;
  double squared_frequency = pow(2 * M_PI / resolution->whitened_step, 2);
  double periodic_term = 2 * fmax(squared_frequency, 1) * exp(-h * h * squared_frequency);
  double bias_term = 3 * M_SQRT2 / 8 * pow(resolution->whitened_bias, 2) / pow(h, 5);
  return (double)n * (periodic_term + bias_term) > DETECTABLE_DISTANCE;
}
