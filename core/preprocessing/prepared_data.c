#include "core/preprocessing/prepared_data.h"

#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/preprocessing/whitening.h"

#include <math.h>

enum {
  /* Sample size for fitting the transforms and the imputer; gives correlations to within 0.015. */
  FITTING_SAMPLE_SIZE = 4096,
  /* Number of distinct imputations for equal incomplete rows. It bounds the copies of a row with a
     large weight. */
  IMPUTATION_STREAM_COUNT = 256,
  DEFAULT_ROWS_PER_RANK =
      4,                 /* with fewer rows per component, whitened rows form spurious clusters */
  DEFAULT_MAX_RANK = 50, /* the conventional rank before t-SNE and neighbor graphs */
};

typedef struct preparation_context {
  pp_task *task;
  pp_pool *pool;
  pp_prepared_data *prepared;
  pp_dataset *dataset; /* a copy-on-write view of the source */
  bool has_missing;    /* whether any usable row, including discarded ones, has a missing value */
  bool is_unchanged;   /* whether the values equal those of the source */
} preparation_context;

static pp_status rescale_weights(pp_pool *pool, size_t row_count, double factor, double threshold,
                                 double **weights) {
  *weights = pp_clone_memory(pool, *weights, row_count, sizeof **weights);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < row_count; i++)
    (*weights)[i] *= isgreater((*weights)[i], threshold) ? factor : 1;
  return PP_OK;
}

/* A sample's weights sum to `total_weight` only in expectation, so the rows with inclusion
 * probability below 1 are rescaled (a ratio estimator). */
static pp_status calibrate_sampling_weights(preparation_context *context, double total_weight) {
  pp_selection selection = context->prepared->source_rows;
  double certain_weight = 0, estimated_weight = 0;
  for (size_t i = 0; i < selection.count; i++) {
    size_t row = pp_get_selected_row(selection, i);
    *(context->dataset->sampling_weights[row] > 1 ? &estimated_weight : &certain_weight) +=
        pp_get_row_weight(context->dataset, row);
  }
  if (!(estimated_weight > 0 && total_weight > certain_weight))
    return PP_OK;
  return rescale_weights(context->pool, context->dataset->row_count,
                         (total_weight - certain_weight) / estimated_weight, 1,
                         &context->dataset->sampling_weights);
}

static pp_status select_fit_rows(preparation_context *context, const pp_dataset *source,
                                 bool should_impute) {
  pp_prepared_data *prepared = context->prepared;
  pp_dataset *dataset = context->dataset =
      pp_clone_memory(context->pool, source, 1, sizeof *source);
  PP_TRY(pp_check_allocations(context->pool));
  *dataset = pp_get_variables(source);
  prepared->source = source;
  PP_TRY(pp_select_usable_rows(context->task, context->pool, source, should_impute,
                               &prepared->source_rows));
  pp_selection selection = prepared->source_rows, complete = selection;
  prepared->rows = (pp_standardized_rows){dataset, selection, prepared->preparation.moments};
  context->is_unchanged = true;

  PP_SCOPED_POOL(scratch);
  if (should_impute)
    PP_TRY(pp_select_complete_rows(context->task, &scratch, source, &complete));
  context->has_missing = complete.count < selection.count;
  pp_weighted_count totals = {selection.count, pp_sum_row_weights(source, selection)};
  if (source->summary) {
    totals = should_impute ? source->summary->imputable : source->summary->complete;
    context->has_missing |= totals.row_count > source->summary->complete.row_count;
    PP_TRY(calibrate_sampling_weights(context, totals.weight));
  }
  prepared->excluded_row_count = pp_count_input_rows(source) - totals.row_count;
  if (!(totals.weight <= 0x1p53))
    return pp_raise_input_error(context->task, PP_ERROR_WEIGHT_OVERFLOW);
  prepared->observation_count = (size_t)round(totals.weight);
  if (!source->weights || totals.row_count == 0 || !pp_has_fractional_weights(source))
    return PP_OK;
  prepared->observation_count = totals.row_count;
  if (!isfinite((double)totals.row_count / totals.weight))
    return pp_raise_input_error(context->task, PP_ERROR_WEIGHT_UNDERFLOW);
  return rescale_weights(context->pool, dataset->row_count,
                         (double)totals.row_count / totals.weight, 0, &dataset->weights);
}

typedef struct transform_context {
  const pp_transform *transforms;
  double *const *input_columns, **output_columns;
  size_t row_count;
} transform_context;

static pp_status transform_column(pp_task *task, void *context, size_t j, void *) {
  const transform_context *job = context;
  for (size_t i = 0; pp_is_transform_active(&job->transforms[j]) && i < job->row_count; i++) {
    if (i % (64 * (size_t)PP_BLOCK_ROWS) == 0)
      PP_TRY(pp_check_interrupt(task));
    job->output_columns[j][i] = pp_transform_value(&job->transforms[j], job->input_columns[j][i]);
  }
  return PP_OK;
}

/* A column that does not change is not copied. */
static pp_status transform_rows(pp_task *task, pp_pool *pool, const pp_transform *transforms,
                                pp_dataset *dataset, size_t *changed_column_count) {
  transform_context job = {
      transforms, dataset->columns,
      pp_clone_memory(pool, dataset->columns, dataset->column_count, sizeof(double *)),
      dataset->row_count};
  *changed_column_count = 0;
  for (size_t j = 0; j < dataset->column_count && !pool->has_failed; j++)
    if (pp_is_transform_active(&transforms[j])) {
      job.output_columns[j] = PP_ALLOCATE(pool, double, dataset->row_count);
      ++*changed_column_count;
    }
  PP_TRY(pp_check_allocations(pool));
  dataset->columns = job.output_columns;
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = PP_STAGE_PREPARING,
                                .job_count = dataset->column_count,
                                .cost = 100 * (double)(dataset->row_count * *changed_column_count),
                                .context = &job,
                                .run = transform_column});
}

/* The rows to impute. Duplicate c of a row uses random stream c, so an incomplete row with an
 * integer weight is split as if it had been repeated. */
typedef struct replication_plan {
  pp_selection source_rows;
  uint32_t *stream_indices;
  double *weights;
} replication_plan;

static size_t count_row_copies(const preparation_context *context, bool has_fractional_weights,
                               size_t row) {
  const pp_dataset *dataset = context->dataset;
  bool is_split = dataset->weights && !has_fractional_weights && !pp_is_row_complete(dataset, row);
  return is_split ? (size_t)fmin(dataset->weights[row], IMPUTATION_STREAM_COUNT) : 1;
}

static pp_status plan_replication(preparation_context *context, pp_pool *scratch,
                                  replication_plan *plan) {
  pp_selection selection = context->prepared->source_rows, distinct;
  bool has_fractional_weights = pp_has_fractional_weights(context->prepared->source);
  size_t row_count = 0;
  for (size_t i = 0; i < selection.count; i++)
    row_count +=
        count_row_copies(context, has_fractional_weights, pp_get_selected_row(selection, i));
  if (row_count > PP_MAX_ROWS)
    return PP_NO_MEMORY;
  *plan = (replication_plan){{0, PP_ALLOCATE(context->pool, uint32_t, row_count)},
                             PP_ALLOCATE(scratch, uint32_t, row_count)};
  plan->weights =
      context->dataset->weights ? PP_ALLOCATE(context->pool, double, row_count) : nullptr;
  uint32_t *group_ids = PP_ALLOCATE(scratch, uint32_t, selection.count);
  uint32_t *next_stream_indices = PP_ALLOCATE(scratch, uint32_t, selection.count);
  PP_TRY(pp_check_allocations(context->pool));
  PP_TRY(pp_check_allocations(scratch));
  PP_TRY(pp_group_equal_rows(context->task, scratch, context->dataset, selection, &distinct,
                             group_ids));
  for (size_t i = 0; i < selection.count; i++) {
    size_t row = pp_get_selected_row(selection, i),
           copy_count = count_row_copies(context, has_fractional_weights, row);
    double weight = pp_get_user_weight(context->dataset, row);
    for (size_t copy_index = 0; copy_index < copy_count; copy_index++) {
      size_t output_row = plan->source_rows.count++;
      plan->source_rows.indices[output_row] = (uint32_t)row;
      plan->stream_indices[output_row] =
          (uint32_t)(next_stream_indices[group_ids[i]] + copy_index) % IMPUTATION_STREAM_COUNT;
      if (plan->weights)
        plan->weights[output_row] =
            copy_count > 1 ? ceil((weight - (double)copy_index) / IMPUTATION_STREAM_COUNT) : weight;
    }
    next_stream_indices[group_ids[i]] +=
        has_fractional_weights ? 1 : (uint32_t)fmod(weight, IMPUTATION_STREAM_COUNT);
  }
  return PP_OK;
}

static pp_status impute_dataset(preparation_context *context) {
  pp_prepared_data *prepared = context->prepared;
  PP_SCOPED_POOL(scratch);
  replication_plan plan;
  PP_TRY(plan_replication(context, &scratch, &plan));
  pp_dataset incomplete = *context->dataset;
  incomplete.weights = nullptr;
  PP_TRY(pp_copy_selected_rows(context->task, context->pool, &incomplete, plan.source_rows,
                               context->dataset));
  context->dataset->weights = plan.weights;
  prepared->source_rows = plan.source_rows;
  prepared->rows.selection = (pp_selection){plan.source_rows.count, nullptr};
  return pp_draw_missing_values(context->task, &prepared->preparation.imputer, context->dataset,
                                plan.stream_indices, context->dataset->columns);
}

/* The summary's moments are those of the complete input rows before any transform. */
static pp_status select_exact_moment_rows(preparation_context *context) {
  pp_prepared_data *prepared = context->prepared;
  const pp_summary *summary = prepared->source->summary;
  prepared->exact_moment_rows = prepared->rows;
  if (!summary || summary->moment_rows.row_count == 0 || !context->is_unchanged ||
      prepared->preparation.encoder.features)
    return PP_OK;
  pp_dataset *moments = pp_clone_memory(context->pool, &summary->moment_rows, 1, sizeof *moments);
  PP_TRY(pp_check_allocations(context->pool));
  prepared->exact_moment_rows.dataset = moments;
  prepared->exact_moment_rows.selection = (pp_selection){moments->row_count, nullptr};
  return rescale_weights(context->pool, moments->row_count,
                         (double)prepared->observation_count / summary->complete.weight, 0,
                         &moments->weights);
}

static pp_status encode_rows(preparation_context *context) {
  const pp_preparation *preparation = &context->prepared->preparation;
  PP_TRY(pp_encode_dataset(context->task, context->pool, &preparation->encoder,
                           preparation->moments, context->dataset));
  context->prepared->encoded =
      pp_clone_memory(context->pool, context->dataset, 1, sizeof(pp_dataset));
  return pp_check_allocations(context->pool);
}

static pp_status transform_and_impute_rows(preparation_context *context) {
  const pp_transform *transforms = context->prepared->preparation.transforms;
  size_t changed_column_count = 0;
  if (transforms)
    PP_TRY(transform_rows(context->task, context->pool, transforms, context->dataset,
                          &changed_column_count));
  if (context->has_missing)
    PP_TRY(impute_dataset(context));
  context->is_unchanged = changed_column_count == 0 && !context->has_missing;
  return select_exact_moment_rows(context);
}

pp_status pp_apply_preparation(pp_task *task, pp_pool *pool, const pp_dataset *source,
                               const pp_preparation *preparation, pp_prepared_data *prepared) {
  *prepared = (pp_prepared_data){.preparation = *preparation};
  preparation_context context = {task, pool, prepared};
  PP_TRY(select_fit_rows(&context, source, preparation->imputer.moments));
  PP_TRY(encode_rows(&context));
  return transform_and_impute_rows(&context);
}

static pp_status fit_transforms_and_imputer(preparation_context *context,
                                            const pp_preparation_options *options) {
  pp_preparation *preparation = &context->prepared->preparation;
  pp_selection selection = context->prepared->source_rows, sample_rows;
  PP_SCOPED_POOL(scratch);
  pp_dataset sample;
  double *weights;
  PP_TRY(pp_draw_priority_sample(context->task, &scratch, context->dataset, selection,
                                 FITTING_SAMPLE_SIZE, 0, &sample_rows, &weights));
  pp_dataset unweighted = {context->dataset->row_count, context->dataset->column_count,
                           context->dataset->schema, context->dataset->columns};
  PP_TRY(pp_copy_selected_rows(context->task, &scratch, &unweighted, sample_rows, &sample));
  sample.weights = weights;
  if (options->uses_transforms) {
    size_t changed_column_count;
    preparation->transforms = PP_ALLOCATE(context->pool, pp_transform, sample.column_count);
    PP_TRY(pp_check_allocations(context->pool));
    PP_TRY(pp_fit_transforms(context->task, context->dataset, selection, &sample,
                             preparation->transforms));
    PP_TRY(transform_rows(context->task, &scratch, preparation->transforms, &sample,
                          &changed_column_count));
    /* The imputer is always fitted to winsorized values, since one extreme value would distort
     * every imputation. */
    for (size_t j = 0; options->should_keep_extreme_values && j < sample.column_count; j++)
      pp_relax_clipping(context->dataset, j, &preparation->transforms[j]);
  }
  if (options->missing_policy != PP_IMPUTE)
    return PP_OK;
  return pp_fit_imputer(context->task, context->pool, &sample, &preparation->imputer);
}

static size_t choose_max_rank(const pp_preparation_options *options, size_t n) {
  if (!options->uses_auto_rank)
    return options->rank ? options->rank : SIZE_MAX;
  size_t rows_per_rank = options->rows_per_rank ? options->rows_per_rank : DEFAULT_ROWS_PER_RANK;
  return pp_min(pp_max(2, n / rows_per_rank),
                options->max_rank ? options->max_rank : DEFAULT_MAX_RANK);
}

pp_status pp_prepare_dataset(pp_task *task, pp_pool *pool, const pp_dataset *source,
                             const pp_preparation_options *options, pp_prepared_data *prepared) {
  *prepared = (pp_prepared_data){.preparation = pp_make_preparation(source)};
  preparation_context context = {task, pool, prepared};
  PP_TRY(select_fit_rows(&context, source, options->missing_policy == PP_IMPUTE));
  PP_TRY(pp_fit_encoder(task, pool, context.dataset, prepared->source_rows,
                        &prepared->preparation.encoder));
  PP_TRY(encode_rows(&context));
  size_t rank = choose_max_rank(options, prepared->observation_count);
  if (pp_min(pp_min(rank, context.dataset->column_count),
             pp_max(prepared->source_rows.count, 1) - 1) > PP_MAX_COLUMNS)
    rank = 0; /* pp_check_prepared_data reports the error */
  if (prepared->source_rows.count > 0 &&
      (options->uses_transforms || options->missing_policy == PP_IMPUTE))
    PP_TRY(fit_transforms_and_imputer(&context, options));
  PP_TRY(transform_and_impute_rows(&context));

  pp_whitening_options plan = {rank, options->is_unscaled,
                               context.has_missing ? 3 * sqrt(PP_MIN_RESIDUAL_VARIANCE) : 0,
                               prepared->encoded, options->has_common_scale};
  pp_whitening whitening;
  PP_TRY(pp_fit_whitening(task, pool, prepared->exact_moment_rows.dataset,
                          prepared->exact_moment_rows.selection, &plan, &whitening));
  prepared->rows.moments = prepared->exact_moment_rows.moments = whitening.moments;
  prepared->preparation.moments = whitening.moments;
  prepared->preparation.scales = whitening.scales;
  prepared->preparation.whitener = whitening.map;
  prepared->preparation.is_truncated = whitening.is_truncated;
  prepared->preparation.precision = whitening.precision;
  prepared->axes = whitening.axes;
  prepared->loadings = whitening.loadings;
  return PP_OK;
}
