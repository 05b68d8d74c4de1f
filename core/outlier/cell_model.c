/* Fits and validates a cell model. */
#include "core/base/parallel.h"
#include "core/outlier/cell_parts_internal.h"

#include <string.h>

/* A separate group is a population if it has this many rows and this fraction of the table. In a
 * sample, the lower fraction allows for sampling error. */
constexpr size_t MIN_POPULATION_SIZE = 30;
constexpr double MIN_POPULATION_FRACTION = 0.05;
constexpr double MIN_SAMPLED_POPULATION_FRACTION = 0.04;

constexpr size_t MARGINAL_LENGTH = sizeof(pp_marginal) / sizeof(double);
constexpr size_t CALIBRATION_LENGTH = sizeof(pp_block_calibration) / sizeof(double);

typedef struct block_jobs {
  const pp_cell_model *model;
  pp_matrix features; /* feature count by row count, in variable order */
  size_t *first_features;
  double *min_variances;
  size_t min_population_size;
  pp_block *blocks;
} block_jobs;

static pp_status encode_sample(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                               block_jobs *jobs) {
  size_t n = sample->values.column_count, feature_count = 0;
  for (size_t j = 0; j < sample->values.row_count; j++) {
    jobs->first_features[j] = feature_count;
    feature_count += pp_max(sample->level_counts[j], 1);
  }
  jobs->features = pp_create_matrix(pool, feature_count, n);
  double *cell = PP_ALLOCATE(pool, double, feature_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < sample->values.row_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t i = 0; i < n; i++) {
      size_t count =
          pp_encode_cell(&pp_get_marginals(jobs->model)[j], jobs->model->thresholds.min_gap_ratio,
                         pp_get_row(sample->values, j)[i], cell);
      for (size_t f = 0; f < count; f++)
        pp_get_row(jobs->features, jobs->first_features[j] + f)[i] = cell[f];
    }
  }
  return PP_OK;
}

static pp_status run_block_job(pp_task *task, void *context, size_t block_index, void *) {
  PP_SCOPED_POOL(scratch);
  const block_jobs *jobs = context;
  const pp_block *block = &jobs->blocks[block_index];
  pp_matrix rows = pp_create_matrix(&scratch, jobs->features.column_count, block->feature_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < block->variable_count; j++)
    for (size_t f = block->first_features[j]; f < block->first_features[j + 1]; f++) {
      size_t source = jobs->first_features[block->variables[j]] + f - block->first_features[j];
      for (size_t i = 0; i < rows.row_count; i++)
        pp_get_row(rows, i)[f] = pp_get_row(jobs->features, source)[i];
    }
  return pp_fit_block(task, rows, jobs->min_variances, jobs->min_population_size, block,
                      pp_get_marginals(jobs->model));
}

static size_t count_block_parameters(const pp_block *block) {
  return pp_count_mixture_parameters(block->feature_count,
                                     (size_t)block->calibration->component_count);
}

static pp_status fit_blocks(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                            block_jobs *jobs, pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  size_t block_count = model->blocks.row_count, parameter_count = 0;
  pp_block *blocks = jobs->blocks = PP_ALLOCATE(&scratch, pp_block, block_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t b = 0; b < block_count; b++) {
    pp_list_block_variables(model, b, &blocks[b]);
    blocks[b].mixture = PP_ALLOCATE(
        &scratch, double, pp_count_mixture_parameters(blocks[b].feature_count, PP_MAX_COMPONENTS));
  }
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_FITTING,
                                      .job_count = block_count,
                                      .cost = 1000 * (double)pp_count_elements(jobs->features),
                                      .context = jobs,
                                      .run = run_block_job}));
  for (size_t b = 0; b < block_count; b++) {
    PP_TRY(pp_fit_relations(task, pool, sample, &blocks[b], model));
    parameter_count += count_block_parameters(&blocks[b]);
  }
  model->mixtures = pp_create_matrix(pool, 1, parameter_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t b = 0, offset = 0; b < block_count; offset += count_block_parameters(&blocks[b++]))
    memcpy(model->mixtures.data + offset, blocks[b].mixture,
           count_block_parameters(&blocks[b]) * sizeof(double));
  return PP_OK;
}

pp_status pp_fit_cell_model(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                            pp_cell_model *model) {
  PP_SCOPED_POOL(scratch);
  size_t variable_count = sample->values.row_count, block_count;
  double n = (double)sample->values.column_count;
  double fraction =
      sample->table_row_count > n ? MIN_SAMPLED_POPULATION_FRACTION : MIN_POPULATION_FRACTION;
  *model = (pp_cell_model){.marginals = pp_create_matrix(pool, variable_count, MARGINAL_LENGTH),
                           .thresholds = {n, sample->table_row_count}};
  block_jobs jobs = {.model = model,
                     .first_features = PP_ALLOCATE(&scratch, size_t, variable_count),
                     .min_variances = PP_ALLOCATE(&scratch, double, variable_count),
                     .min_population_size =
                         pp_max(MIN_POPULATION_SIZE, (size_t)ceil(fraction * n - 1e-9))};
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_fit_marginals(task, sample, jobs.min_population_size, pp_get_marginals(model),
                          &model->thresholds.min_gap_ratio, jobs.min_variances));
  PP_TRY(encode_sample(task, &scratch, sample, &jobs));
  PP_TRY(pp_partition_variables(task, jobs.features, pp_get_marginals(model), variable_count,
                                &block_count));
  model->blocks = pp_create_matrix(pool, block_count, CALIBRATION_LENGTH);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(fit_blocks(task, pool, sample, &jobs, model));
  return pp_summarize_sample(task, pool, sample, model);
}

size_t pp_get_level_count(const pp_cell_model *model, size_t variable) {
  return (size_t)pp_get_marginals(model)[variable].level_count;
}

static bool is_count(double number, double min_count, double max_count) {
  return number >= min_count && number <= max_count && number == floor(number);
}

bool pp_is_cell_model_valid(const pp_cell_model *model, size_t variable_count) {
  if (model->marginals.row_count != variable_count ||
      model->marginals.column_count != MARGINAL_LENGTH ||
      model->blocks.column_count != CALIBRATION_LENGTH ||
      model->blocks.row_count > variable_count || isnan(model->thresholds.sample_row_count))
    return false;
  if (model->relations.row_count > 0 && (model->relations.row_count != variable_count ||
                                         model->relations.column_count != PP_RELATION_LENGTH))
    return false;
  for (size_t j = 0; j < variable_count; j++)
    if (!is_count(pp_get_marginals(model)[j].level_count, 0, UINT16_MAX))
      return false;
  size_t listed_count = 0, feature_count = 0, parameter_count = 0;
  for (size_t b = 0; b < model->blocks.row_count; b++) {
    pp_block block;
    if (!pp_list_block_variables(model, b, &block) ||
        !is_count(block.calibration->component_count, 1, PP_MAX_COMPONENTS))
      return false;
    listed_count += block.variable_count;
    feature_count += block.feature_count;
    parameter_count += count_block_parameters(&block);
  }
  return listed_count == variable_count && pp_count_elements(model->mixtures) == parameter_count &&
         model->landmarks.row_count == feature_count &&
         model->landmarks.column_count == PP_LANDMARK_COUNT;
}
