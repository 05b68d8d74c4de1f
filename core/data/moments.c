#include "core/data/moments.h"

#include "core/base/parallel.h"

#include <float.h>
#include <math.h>

constexpr size_t ACCUMULATOR_COUNT =
    8; /* independent accumulators, which the compiler can vectorize */

typedef struct moments_context {
  const pp_dataset *dataset;
  pp_selection selection;
  const double *weights; /* of the selected rows, or NULL */
  double total_weight;
  pp_moments *moments;
  double *max_magnitudes;
} moments_context;

typedef struct deviation_sums {
  long double sum, sum_of_squares;
  double max_magnitude;
} deviation_sums;

/* Returns a block's values, copied into `buffer` only if the selected rows are not contiguous. */
static const double *get_block_values(const double *column, pp_selection selection,
                                      size_t first_row, size_t row_count, double *buffer) {
  if (!selection.indices)
    return column + first_row;
  for (size_t i = 0; i < row_count; i++)
    buffer[i] = column[selection.indices[first_row + i]];
  return buffer;
}

typedef struct partial_sums {
  double sum[ACCUMULATOR_COUNT], sum_of_squares[ACCUMULATOR_COUNT],
      max_magnitude[ACCUMULATOR_COUNT];
} partial_sums;

/* Inlined at two call sites, so that the unweighted case has no weight overhead. */
__attribute__((always_inline)) static inline void
add_deviations(const double *values, const double *weights, size_t row_count, double scale,
               double center, partial_sums *accumulators) {
  for (size_t start = 0; start < row_count; start += ACCUMULATOR_COUNT)
    for (size_t k = 0; k < pp_min(ACCUMULATOR_COUNT, row_count - start); k++) {
      double deviation = scale * values[start + k] - center, magnitude = fabs(deviation);
      double weighted = weights ? weights[start + k] * deviation : deviation;
      accumulators->sum[k] += weighted;
      accumulators->sum_of_squares[k] += weighted * deviation;
      accumulators->max_magnitude[k] =
          magnitude > accumulators->max_magnitude[k] ? magnitude : accumulators->max_magnitude[k];
    }
}

/* Accumulates the deviations scale * value - center. */
static deviation_sums sum_deviations(const moments_context *job, const double *column, double scale,
                                     double center) {
  pp_selection selection = job->selection;
  deviation_sums total = {};
  for (size_t first_row = 0; first_row < selection.count; first_row += PP_BLOCK_ROWS) {
    size_t row_count = pp_min(PP_BLOCK_ROWS, selection.count - first_row);
    double buffer[PP_BLOCK_ROWS];
    partial_sums accumulators = {};
    const double *values = get_block_values(column, selection, first_row, row_count, buffer);
    if (job->weights)
      add_deviations(values, job->weights + first_row, row_count, scale, center, &accumulators);
    else
      add_deviations(values, nullptr, row_count, scale, center, &accumulators);
    for (size_t k = 1; k < ACCUMULATOR_COUNT; k++) {
      accumulators.sum[0] += accumulators.sum[k];
      accumulators.sum_of_squares[0] += accumulators.sum_of_squares[k];
      accumulators.max_magnitude[0] = accumulators.max_magnitude[k] > accumulators.max_magnitude[0]
                                          ? accumulators.max_magnitude[k]
                                          : accumulators.max_magnitude[0];
    }
    total.sum += accumulators.sum[0];
    total.sum_of_squares += accumulators.sum_of_squares[0];
    total.max_magnitude = fmax(total.max_magnitude, accumulators.max_magnitude[0]);
  }
  return total;
}

static pp_status compute_column_moments(pp_task *task, void *context, size_t j, void *) {
  const moments_context *job = context;
  const double *column = job->dataset->columns[j];
  double n = job->total_weight;
  deviation_sums raw_sums = sum_deviations(job, column, 1, 0);
  if (job->max_magnitudes)
    job->max_magnitudes[j] = raw_sums.max_magnitude;
  if (raw_sums.max_magnitude > 1e306 ||
      (raw_sums.max_magnitude > 0 && raw_sums.max_magnitude < 1e-304))
    return pp_raise_input_error(task, PP_ERROR_COLUMN_OVERFLOW,
                                .name = job->dataset->schema.columns[j].name);

  /* Dividing by a power of two is exact, and keeps the squares within range. */
  double scale = raw_sums.max_magnitude > 0 ? ldexp(1, ilogb(raw_sums.max_magnitude)) : 1;
  double mean = isfinite(raw_sums.sum)
                    ? (double)(raw_sums.sum / n) / scale
                    : (double)(sum_deviations(job, column, 1 / scale, 0).sum / n);
  deviation_sums centered_sums = sum_deviations(job, column, 1 / scale, mean);
  double remainder = (double)(centered_sums.sum / n);
  double sum_of_squares = (double)(centered_sums.sum_of_squares - centered_sums.sum * remainder);
  double sd = sum_of_squares > 0 && n > 1 ? sqrt(sum_of_squares / (n - 1)) * scale : 0;

  /* A column that varies only by rounding, as 0.3 and 0.1 + 0.2 do, is constant. */
  bool is_varying = sd > 10 * DBL_EPSILON * raw_sums.max_magnitude;
  if (is_varying && sd < DBL_MIN)
    return pp_raise_input_error(task, PP_ERROR_COLUMN_UNDERFLOW,
                                .name = job->dataset->schema.columns[j].name);
  double rounded_mean = mean + remainder;
  job->moments[j] = (pp_moments){rounded_mean * scale, (remainder - (rounded_mean - mean)) * scale,
                                 is_varying ? sd : 0};
  return PP_OK;
}

pp_status pp_compute_column_moments(pp_task *task, const pp_dataset *dataset,
                                    pp_selection selection, pp_moments *moments,
                                    double *max_magnitudes) {
  PP_SCOPED_POOL(scratch);
  moments_context job = {dataset,
                         selection,
                         pp_gather_row_weights(&scratch, dataset, selection),
                         pp_sum_row_weights(dataset, selection),
                         moments,
                         nullptr};
  PP_TRY(pp_check_allocations(&scratch));
  job.max_magnitudes = max_magnitudes;
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = PP_STAGE_PREPARING,
                                .job_count = dataset->column_count,
                                .cost = 20 * (double)(selection.count * dataset->column_count),
                                .context = &job,
                                .run = compute_column_moments});
}

size_t pp_count_varying_columns(const pp_moments *moments, size_t column_count) {
  size_t varying_count = 0;
  for (size_t j = 0; j < column_count; j++)
    varying_count += moments[j].sd > 0;
  return varying_count;
}

void pp_standardize_block(const pp_standardized_rows *source, size_t first_row, size_t row_count,
                          double *block, size_t stride) {
  for (size_t j = 0; j < source->dataset->column_count; j++, block += stride) {
    pp_moments moments = source->moments[j];
    double inverse_sd = moments.sd > 0 ? 1 / moments.sd : 0;
    const double *values = get_block_values(source->dataset->columns[j], source->selection,
                                            first_row, row_count, block);
    pp_prefetch_column(source->dataset, j,
                       pp_get_selected_row(source->selection, first_row + row_count - 1) + 1,
                       row_count);
    for (size_t i = 0; i < row_count; i++)
      block[i] = (values[i] - moments.mean - moments.mean_correction) * inverse_sd;
  }
}

void pp_standardize_weighted_block(const pp_standardized_rows *source, size_t first_row,
                                   size_t row_count, double *block, size_t stride) {
  pp_standardize_block(source, first_row, row_count, block, stride);
  for (size_t start = 0; pp_is_weighted(source->dataset) && start < row_count;
       start += PP_BLOCK_ROWS) {
    double sqrt_weights[PP_BLOCK_ROWS];
    size_t block_row_count = pp_min(PP_BLOCK_ROWS, row_count - start);
    for (size_t i = 0; i < block_row_count; i++)
      sqrt_weights[i] = sqrt(pp_get_row_weight(
          source->dataset, pp_get_selected_row(source->selection, first_row + start + i)));
    for (size_t j = 0; j < source->dataset->column_count; j++)
      for (size_t i = 0; i < block_row_count; i++)
        block[j * stride + start + i] *= sqrt_weights[i];
  }
}

typedef struct projection_context {
  const pp_standardized_rows *source;
  pp_matrix map, result;
} projection_context;

static void project_block(const void *context, size_t first_row, size_t row_count,
                          double *workspace, double *) {
  const projection_context *job = context;
  pp_standardize_block(job->source, first_row, row_count, workspace, row_count);
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE,
                       (pp_matrix){job->map.row_count, row_count, workspace}, job->map,
                       pp_slice_rows(job->result, first_row, row_count));
}

pp_status pp_project_standardized_rows(pp_task *task, pp_pool *pool,
                                       const pp_standardized_rows *source, pp_matrix map,
                                       pp_matrix *result) {
  *result = pp_create_matrix(pool, source->selection.count, map.column_count);
  PP_TRY(pp_check_allocations(pool));
  projection_context job = {source, map, *result};
  return pp_sum_rows(task, &(pp_row_sum){result->row_count, map.row_count, 0, project_block, &job},
                     nullptr);
}
