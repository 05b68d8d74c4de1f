#include "core/data/reservoir.h"

#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/data/summary_internal.h"
#include "core/stats/quantile.h"

#include <math.h>
#include <string.h>

enum {
  /* Keeps jf2's eigenvalues within 1% of those of all the rows: the error falls as 1 / sqrt(m),
   * from 2 to 4% at 65,536. */
  DEFAULT_SAMPLE_SIZE = 1000000,
  MAX_VALUE_COUNT = 80000000,

  /* Rows are summarized in batches of about this size, which amortizes one decomposition. */
  BATCH_ROWS = 32768,
  BATCH_VALUES = 1 << 23,

  SLACK_DIVISOR = 8, /* stored rows may exceed the sample size by 1/8 between downsampling passes */
  EXTREME_ROW_DIVISOR =
      64, /* 1/64 of the sample is extreme rows, which costs under 1% of precision */
  MIN_ROWS_PER_CLASS = 200,
  RARE_CLASS_DIVISOR = 10, /* at most 1/10 of the sample is used to oversample rare classes */
};

size_t pp_get_default_sample_size(size_t column_count) {
  return pp_min(DEFAULT_SAMPLE_SIZE, MAX_VALUE_COUNT / pp_max(column_count, 1));
}

typedef struct reservoir_context {
  pp_task *task;
  pp_pool *pool;
  pp_reservoir *reservoir;
  pp_dataset *dataset;
} reservoir_context;

/* A categorical variable counts as the indicators that a fit will create. */
static size_t get_sample_size(const reservoir_context *context) {
  if (context->reservoir->sample_size)
    return context->reservoir->sample_size;
  const pp_dataset *dataset = context->dataset;
  size_t width = pp_count_stored_columns(dataset);
  for (size_t j = 0; j < dataset->column_count; j++)
    if (pp_is_categorical(dataset, j))
      width += pp_min(dataset->schema.columns[j].levels->names.count, PP_MAX_INDICATORS);
  return pp_get_default_sample_size(width);
}

static size_t get_batch_size(const pp_dataset *dataset) {
  return pp_min(BATCH_ROWS, BATCH_VALUES / pp_max(dataset->column_count, 1));
}

static pp_status grow_storage(const reservoir_context *context, size_t row_count) {
  pp_reservoir *reservoir = context->reservoir;
  if (row_count > PP_MAX_ROWS)
    return pp_raise_error(context->task, PP_TOO_BIG, PP_ERROR_TOO_MANY_ROWS);
  size_t old_capacity = reservoir->capacity;
  PP_TRY(pp_grow_dataset(context->pool, context->dataset, row_count, reservoir->has_weights,
                         &reservoir->capacity));
  if (reservoir->input_indices && reservoir->capacity > old_capacity)
    reservoir->input_indices = pp_resize_memory(context->pool, reservoir->input_indices,
                                                reservoir->capacity, sizeof(size_t));
  return pp_check_allocations(context->pool);
}

static pp_status initialize_summary(const reservoir_context *context) {
  pp_reservoir *reservoir = context->reservoir;
  pp_dataset *dataset = context->dataset;
  pp_summary *summary = PP_ALLOCATE(context->pool, pp_summary, 1);
  size_t *missing_counts = PP_ALLOCATE(context->pool, size_t, pp_count_stored_columns(dataset));
  reservoir->scales = PP_ALLOCATE(context->pool, pp_moments, dataset->column_count);
  reservoir->input_indices =
      pp_resize_memory(context->pool, nullptr, reservoir->capacity, sizeof(size_t));
  dataset->sampling_weights =
      pp_resize_memory(context->pool, nullptr, reservoir->capacity, sizeof(double));
  PP_TRY(pp_check_allocations(context->pool));
  *summary = (pp_summary){.missing_counts = missing_counts,
                          .moment_rows = {.column_count = dataset->column_count}};
  dataset->summary = summary;
  reservoir->has_unknown_moments =
      dataset->column_count > PP_MAX_COLUMNS || pp_has_categorical_variables(dataset);
  reservoir->priority_threshold = INFINITY;
  reservoir->random = pp_make_random_stream(reservoir->seed, PP_RESERVOIR_STREAM, 0);
  return PP_OK;
}

/* The pool lives for the whole scan, so the replaced moments are freed immediately. */
static pp_status add_moments(const reservoir_context *context, const pp_dataset *source,
                             pp_selection selection) {
  pp_classes *classes = &context->reservoir->classes, previous_classes = *classes;
  pp_dataset *moments = &context->dataset->summary->moment_rows, previous_moments = *moments;
  if (selection.count == 0 || context->reservoir->has_unknown_moments)
    return PP_OK;
  PP_TRY(pp_summarize_moments(context->task, context->pool, &previous_moments, source, selection,
                              moments, classes));
  pp_free_dataset(context->pool, &previous_moments);
  pp_free_value_list(context->pool, &previous_classes.labels);
  pp_free_memory(context->pool, previous_classes.sizes);
  pp_free_memory(context->pool, previous_classes.log_priors);
  return PP_OK;
}

static void add_weighted_count(pp_weighted_count increment, pp_weighted_count *total) {
  total->row_count += increment.row_count;
  total->weight += increment.weight;
}

static pp_status summarize_batch(const reservoir_context *context, size_t first_row,
                                 size_t row_count) {
  pp_summary *summary = context->dataset->summary;
  PP_SCOPED_POOL(scratch);
  pp_dataset batch = pp_slice_dataset(&scratch, context->dataset, first_row, row_count);
  PP_TRY(pp_check_allocations(&scratch));
  batch.sampling_weights = nullptr;
  size_t total_missing_count = 0;
  for (size_t j = 0; j < pp_count_stored_columns(&batch); j++) {
    size_t missing_count = pp_count_missing_in_column(&batch, j);
    summary->missing_counts[j] += missing_count;
    total_missing_count += j < batch.column_count ? missing_count : 0;
  }
  pp_selection complete, imputable;
  PP_TRY(pp_select_complete_rows(context->task, &scratch, &batch, &complete));
  imputable = complete;
  if (total_missing_count > 0)
    PP_TRY(pp_select_usable_rows(context->task, &scratch, &batch, true, &imputable));
  add_weighted_count((pp_weighted_count){complete.count, pp_sum_row_weights(&batch, complete)},
                     &summary->complete);
  add_weighted_count((pp_weighted_count){imputable.count, pp_sum_row_weights(&batch, imputable)},
                     &summary->imputable);
  summary->has_fractional_weights |= pp_has_fractional_weights(&batch);
  for (size_t i = first_row; i < first_row + row_count; i++) {
    context->reservoir->input_indices[i] = summary->input_row_count++;
    context->dataset->sampling_weights[i] = 1;
  }
  return add_moments(context, &batch, complete);
}

/* The scale is used only to rank rows by deviation, so uncompensated sums over a strided subset
 * suffice. */
static void estimate_column_scale(const reservoir_context *context, size_t j) {
  const pp_dataset *dataset = context->dataset;
  size_t stride = pp_divide_round_up(dataset->row_count, BATCH_ROWS) | 1;
  double origin = NAN, weight = 0, sum = 0, deviation_sum = 0;
  for (size_t i = 0; i < dataset->row_count; i += stride)
    if (!isnan(dataset->columns[j][i])) {
      origin = weight > 0 ? origin : dataset->columns[j][i];
      weight += dataset->sampling_weights[i];
      sum += dataset->sampling_weights[i] * (dataset->columns[j][i] - origin);
    }
  double mean = weight > 0 ? origin + sum / weight : 0;
  for (size_t i = 0; i < dataset->row_count; i += stride)
    if (!isnan(dataset->columns[j][i]))
      deviation_sum += dataset->sampling_weights[i] * fabs(dataset->columns[j][i] - mean);
  double sd = weight > 0 && !pp_is_categorical(dataset, j) ? fmax(deviation_sum / weight, 1e-300)
                                                           : INFINITY;
  context->reservoir->scales[j] = (pp_moments){.mean = mean, .sd = sd};
}

/* Computes each row's maximum deviation over columns, in units of the column's mean absolute
 * deviation. */
static pp_status compute_max_deviations(const reservoir_context *context, size_t first_row,
                                        double *restrict max_deviations) {
  const pp_dataset *dataset = context->dataset;
  for (size_t j = 0; j < dataset->column_count; j++) {
    PP_TRY(pp_check_interrupt(context->task));
    const double *values = dataset->columns[j] + first_row;
    double mean = context->reservoir->scales[j].mean,
           inverse_scale = 1 / context->reservoir->scales[j].sd;
    for (size_t i = 0; i < dataset->row_count - first_row; i++) {
      double deviation = fabs(values[i] - mean) * inverse_scale;
      max_deviations[i] = isgreater(deviation, max_deviations[i]) ? deviation : max_deviations[i];
    }
  }
  return PP_OK;
}

/* Returns the inclusion probability of `row` relative to that of an ordinary row. */
static double compute_oversampling_factor(const reservoir_context *context, size_t row,
                                          double max_deviation) {
  const pp_classes *classes = &context->reservoir->classes;
  if (max_deviation > context->reservoir->extreme_threshold)
    return INFINITY;
  size_t class_index =
      classes->labels.count
          ? pp_find_class_index(classes, pp_get_value(&context->dataset->classes, row))
          : SIZE_MAX;
  if (class_index == SIZE_MAX)
    return 1;
  double class_fraction = fmin((double)MIN_ROWS_PER_CLASS / (double)get_sample_size(context),
                               1 / (RARE_CLASS_DIVISOR * (double)classes->labels.count));
  return fmax(1, class_fraction * context->dataset->summary->complete.weight /
                     classes->sizes[class_index]);
}

/* Sets `value` to the element of 0-based `rank` in sorted order. */
static pp_status find_order_statistic(const double *values, size_t value_count, size_t rank,
                                      double *value) {
  PP_SCOPED_POOL(scratch);
  double *copy = pp_clone_memory(&scratch, values, value_count, sizeof *values);
  PP_TRY(pp_check_allocations(&scratch));
  *value = pp_select_value(copy, value_count, rank);
  return PP_OK;
}

/* From `first_row` on, retains the rows whose priority is below the threshold. If `is_full`, the
 * threshold is first lowered so that at most the sample size is retained. */
static pp_status downsample_rows(const reservoir_context *context, size_t first_row, bool is_full) {
  pp_reservoir *reservoir = context->reservoir;
  pp_dataset *dataset = context->dataset;
  size_t row_count = dataset->row_count - first_row, sample_size = get_sample_size(context);
  PP_SCOPED_POOL(scratch);
  double *oversampling_factors = PP_ALLOCATE(&scratch, double, row_count),
         *priorities = PP_ALLOCATE(&scratch, double, row_count);
  pp_selection retained = {0, PP_ALLOCATE(&scratch, uint32_t, row_count)};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0;
       is_full && j < dataset->column_count && pp_check_interrupt(context->task) == PP_OK; j++)
    estimate_column_scale(context, j);
  PP_TRY(compute_max_deviations(context, first_row, oversampling_factors));
  if (is_full)
    PP_TRY(find_order_statistic(oversampling_factors, row_count,
                                row_count - 1 - sample_size / EXTREME_ROW_DIVISOR,
                                &reservoir->extreme_threshold));

  /* Row hashes are mixed into the seed, so that shards with the same seed do not retain the same
   * row indices. */
  reservoir->random = pp_make_random_stream(
      reservoir->random.state[0] ^ pp_hash_row(dataset, dataset->row_count - 1),
      PP_RESERVOIR_STREAM, pp_hash_row(dataset, first_row + row_count / 2));
  for (size_t i = 0; i < row_count; i++) {
    if (i % BATCH_ROWS == 0)
      PP_TRY(pp_check_interrupt(context->task));
    oversampling_factors[i] =
        compute_oversampling_factor(context, first_row + i, oversampling_factors[i]);
    priorities[i] = pp_draw_uniform(&reservoir->random) /
                    (dataset->sampling_weights[first_row + i] * oversampling_factors[i]);
  }
  if (is_full)
    PP_TRY(
        find_order_statistic(priorities, row_count, sample_size, &reservoir->priority_threshold));
  for (size_t i = 0, row = first_row; i < row_count; i++, row++)
    if (priorities[i] < reservoir->priority_threshold) {
      double min_sampling_weight = 1 / (reservoir->priority_threshold * oversampling_factors[i]);
      dataset->sampling_weights[row] = min_sampling_weight > dataset->sampling_weights[row]
                                           ? min_sampling_weight
                                           : dataset->sampling_weights[row];
      reservoir->input_indices[first_row + retained.count] = reservoir->input_indices[row];
      retained.indices[retained.count++] = (uint32_t)row;
    }
  return pp_retain_rows(context->task, dataset, first_row, retained);
}

/* Downsamples the pending rows, then all rows if more than `max_row_count` remain. */
static pp_status sample_pending_rows(const reservoir_context *context, size_t max_row_count) {
  pp_reservoir *reservoir = context->reservoir;
  if (isfinite(reservoir->priority_threshold) &&
      context->dataset->row_count > reservoir->summarized_row_count)
    PP_TRY(downsample_rows(context, reservoir->summarized_row_count, false));
  if (context->dataset->row_count > max_row_count)
    PP_TRY(downsample_rows(context, 0, true));
  reservoir->summarized_row_count = context->dataset->row_count;
  return PP_OK;
}

static size_t get_max_buffered_rows(const reservoir_context *context) {
  size_t sample_size = pp_min(get_sample_size(context), PP_MAX_ROWS);
  return sample_size + sample_size / SLACK_DIVISOR;
}

static pp_status flush_pending_rows(const reservoir_context *context, size_t max_row_count) {
  pp_dataset *dataset = context->dataset;
  if (!dataset->summary)
    PP_TRY(initialize_summary(context));
  for (size_t first_row = context->reservoir->summarized_row_count; first_row < dataset->row_count;
       first_row += get_batch_size(dataset))
    PP_TRY(summarize_batch(context, first_row,
                           pp_min(get_batch_size(dataset), dataset->row_count - first_row)));
  return sample_pending_rows(context, max_row_count);
}

pp_status pp_reserve_capacity(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                              pp_dataset *dataset, size_t additional_row_count) {
  reservoir_context context = {task, pool, reservoir, dataset};
  size_t pending_row_count = dataset->row_count - reservoir->summarized_row_count;
  if ((pending_row_count >= BATCH_ROWS ||
       pending_row_count * dataset->column_count >= BATCH_VALUES) &&
      (dataset->summary || dataset->row_count > get_sample_size(&context)))
    PP_TRY(flush_pending_rows(&context, get_max_buffered_rows(&context)));
  return dataset->row_count + additional_row_count > reservoir->capacity
             ? grow_storage(&context, dataset->row_count + additional_row_count)
             : PP_OK;
}

static pp_status add_summary(const reservoir_context *context, const pp_summary *source) {
  pp_summary *summary = context->dataset->summary;
  summary->input_row_count += source->input_row_count;
  for (size_t j = 0; j < pp_count_stored_columns(context->dataset); j++)
    summary->missing_counts[j] += source->missing_counts[j];
  add_weighted_count(source->complete, &summary->complete);
  add_weighted_count(source->imputable, &summary->imputable);
  summary->has_fractional_weights |= source->has_fractional_weights;
  if (summary->input_row_count > (size_t)1 << 53)
    return pp_raise_input_error(context->task, PP_ERROR_TOO_MANY_MERGED_ROWS);
  context->reservoir->has_unknown_moments |=
      source->complete.row_count > 0 && source->moment_rows.row_count == 0;
  return add_moments(context, &source->moment_rows,
                     (pp_selection){source->moment_rows.row_count, nullptr});
}

static pp_status initialize_weights(const reservoir_context *context) {
  pp_dataset *dataset = context->dataset;
  dataset->weights =
      pp_resize_memory(context->pool, nullptr, context->reservoir->capacity, sizeof(double));
  for (size_t i = 0; dataset->weights && i < dataset->row_count; i++)
    dataset->weights[i] = 1;
  context->reservoir->has_weights = true;
  return pp_check_allocations(context->pool);
}

pp_status pp_merge_dataset(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                           pp_dataset *dataset, const pp_dataset *source) {
  reservoir_context context = {task, pool, reservoir, dataset};
  PP_TRY(pp_reserve_capacity(task, pool, reservoir, dataset, pp_max(source->row_count, 1)));
  if (source->weights && !reservoir->has_weights)
    PP_TRY(initialize_weights(&context));
  if (source->summary)
    PP_TRY(flush_pending_rows(&context, get_max_buffered_rows(&context)));
  PP_TRY(pp_append_rows(task, pool, source, (pp_selection){source->row_count, nullptr}, dataset));
  if (!source->summary)
    return PP_OK;
  for (size_t i = 0; i < source->row_count; i++)
    reservoir->input_indices[reservoir->summarized_row_count + i] =
        dataset->summary->input_row_count + i;
  PP_TRY(add_summary(&context, source->summary));
  return sample_pending_rows(&context, get_max_buffered_rows(&context));
}

pp_status pp_finish_reservoir(pp_task *task, pp_pool *pool, pp_reservoir *reservoir,
                              pp_dataset *dataset) {
  reservoir_context context = {task, pool, reservoir, dataset};
  if (!dataset->summary && dataset->row_count <= get_sample_size(&context))
    return PP_OK;
  PP_TRY(flush_pending_rows(&context, get_sample_size(&context)));
  if (reservoir->has_unknown_moments)
    dataset->summary->moment_rows.row_count = 0;
  return PP_OK;
}
