#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/inference/two_sample_internal.h"
#include "core/stats/covariance.h"
#include "core/stats/quantile.h"

#include <stdlib.h>
#include <string.h>

/* The joint row has at least this fraction of `alpha`, so that the permutations it needs do not
 * grow with the column count. */
constexpr double MIN_JOINT_ALPHA_FRACTION = 0.1;
constexpr double MAX_TOTAL_FREQUENCY = 0x1p52;
constexpr double MAX_GROUP_SIZE_RATIO = 1e12; /* of all groups to one */
constexpr double COST_PER_VALUE = 100;

typedef struct comparison_context {
  pp_compared_data data;
  pp_comparison *comparison;
  size_t default_group; /* is described first, if there are two groups */
} comparison_context;

/* Selects the rows with positive weight, and with a label if `needs_label`. Unlike a fit, a
 * comparison uses rows in which every value is missing. */
static pp_status select_rows(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                             bool needs_label, pp_selection *rows) {
  *rows = (pp_selection){dataset->row_count, nullptr};
  if (!dataset->weights && !needs_label)
    return PP_OK;
  *rows = (pp_selection){0, PP_ALLOCATE(pool, uint32_t, dataset->row_count)};
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < dataset->row_count; i++)
    if (pp_get_user_weight(dataset, i) > 0 &&
        (!needs_label || pp_get_value(&dataset->classes, i).type != PP_NULL))
      rows->indices[rows->count++] = (uint32_t)i;
  return pp_check_interrupt(task);
}

/* Sets `scale` to 1 if the weights count independent observations. Otherwise clears
 * comparison->has_p_values, and sets the `scale` that makes the mean weight 1. */
static pp_status find_weight_scale(pp_task *task, const pp_dataset *dataset, pp_selection rows,
                                   pp_comparison *comparison, double *scale) {
  *scale = 1;
  if (!dataset->weights || rows.count == 0)
    return PP_OK;
  double total = pp_sum_row_weights(&(pp_dataset){.weights = dataset->weights}, rows);
  if (total <= MAX_TOTAL_FREQUENCY && !dataset->sampling_weights &&
      !pp_has_fractional_weights(dataset))
    return PP_OK;
  comparison->has_p_values = false;
  *scale = (double)rows.count / total;
  return isnormal(*scale) ? PP_OK : pp_raise_input_error(task, PP_ERROR_WEIGHT_RANGE);
}

static pp_status add_group(pp_pool *pool, const pp_dataset *dataset, pp_compared_group group,
                           uint64_t seed, comparison_context *context) {
  size_t g = context->data.group_count++;
  context->comparison->group_sizes[g] = pp_sum_row_weights(dataset, group.rows);
  group.weights = dataset->weights;
  context->data.groups[g] = group;
  return pp_select_uniform_rows(pool, dataset, group.rows, pp_mix_bits(seed) + g,
                                &context->data.groups[g].rows);
}

static pp_status allocate_groups(pp_pool *pool, size_t group_count, comparison_context *context) {
  context->comparison->group_count = group_count;
  context->comparison->group_sizes = PP_ALLOCATE(pool, double, group_count);
  context->data.groups = PP_ALLOCATE(pool, pp_compared_group, group_count);
  return pp_check_allocations(pool);
}

/* The fraction of a column's level `alpha` that the contrast of `group` is tested at. The two
 * contrasts of two groups are one test. */
static double get_group_fraction(const pp_comparison *comparison, size_t group) {
  return comparison->group_count == 2
             ? 1
             : comparison->group_sizes[group] /
                   pp_sum_weights(comparison->group_sizes, comparison->group_count);
}

static pp_status compare_column(pp_task *task, void *data, size_t column_index, void *) {
  const comparison_context *context = data;
  const pp_comparison *comparison = context->comparison;
  const pp_compared_column *column = &context->data.columns[column_index];
  pp_difference *difference = column->difference;
  PP_SCOPED_POOL(scratch);
  pp_frequency_table table;
  PP_TRY(pp_tabulate_column(task, &scratch, &context->data, column, &table));
  double weighted_effect = 0, total_weight = 0, max_statistic = -1;
  difference->p_value = 1;
  for (size_t g = 0; g < comparison->group_count; g++) {
    PP_TRY(pp_check_interrupt(task));
    pp_contrast contrast = difference->contrasts[g] = pp_test_contrast(&table, g);
    double fraction = get_group_fraction(comparison, g),
           weight = comparison->group_count == 2 ? 1 : fraction * (1 - fraction),
           statistic = weight * contrast.effect * contrast.effect;
    weighted_effect += weight * contrast.effect;
    total_weight += weight;
    difference->p_value = fmin(difference->p_value, contrast.p_value / fraction);
    if (comparison->group_count == 2 ? g == context->default_group : statistic > max_statistic) {
      max_statistic = statistic;
      difference->leading_group = g;
    }
    if (!comparison->has_p_values)
      difference->contrasts[g].p_value = NAN;
  }
  difference->effect = weighted_effect / total_weight;
  difference->kind = difference->contrasts[difference->leading_group].kind;
  if (!comparison->has_p_values)
    difference->p_value = NAN;
  return PP_OK;
}

static double get_joint_fraction(size_t column_count) {
  return fmax(MIN_JOINT_ALPHA_FRACTION, 1 / (double)(column_count + 1));
}

static pp_status compare_dependence(pp_task *task, pp_pool *pool, const comparison_context *context,
                                    pp_test_options options) {
  pp_comparison *comparison = context->comparison;
  size_t column_count = context->data.column_count;
  pp_difference *joint = &comparison->differences[comparison->difference_count++];
  *joint = (pp_difference){.kind = PP_DIFFERENCE_JOINT,
                           .effect = NAN,
                           .p_value = NAN,
                           .leading_group = context->default_group};
  if (!comparison->has_p_values || column_count < 2)
    return PP_OK;
  pp_joint_result *result = PP_ALLOCATE(pool, pp_joint_result, 1);
  PP_TRY(pp_check_allocations(pool));

  /* Only a column that is certain to be reported is aligned. The permutation test is therefore
   * exact whenever it decides whether anything is reported. */
  double joint_fraction = get_joint_fraction(column_count);
  PP_TRY(pp_draw_rank_sample(task, pool, &context->data,
                             options.alpha * (1 - joint_fraction) / (double)column_count,
                             options.seed, &result->sample));
  if (result->sample.column_count < 2)
    return PP_OK;
  comparison->joint_result = result;
  comparison->is_joint_truncated = result->sample.is_truncated;
  options.alpha *= joint_fraction;
  PP_TRY(pp_test_dependence(task, pool, options, result, joint));
  return pp_describe_dependence(task, result, joint, &comparison->joint_pair);
}

/* The fraction of `alpha` that `difference` has. The fractions of the tested rows sum to 1. */
static double get_row_fraction(const comparison_context *context, const pp_difference *difference) {
  size_t column_count = context->data.column_count;
  double joint_fraction = context->comparison->joint_result ? get_joint_fraction(column_count) : 0;
  return difference->name ? (1 - joint_fraction) / (double)column_count : joint_fraction;
}

/* The step-up rule of Benjamini and Hochberg, with weights (Genovese, Roeder and Wasserman 2006).
 */
static pp_status flag_discoveries(const comparison_context *context, double alpha) {
  pp_comparison *comparison = context->comparison;
  PP_SCOPED_POOL(scratch);
  double *ratios = PP_ALLOCATE(&scratch, double, comparison->difference_count);
  PP_TRY(pp_check_allocations(&scratch));
  size_t count = 0;
  for (size_t i = 0; i < comparison->difference_count; i++) {
    const pp_difference *difference = &comparison->differences[i];
    if (difference->p_value <= alpha)
      ratios[count++] = difference->p_value / get_row_fraction(context, difference);
  }
  pp_sort_by_value(ratios, count, sizeof *ratios);
  while (count > 0 && ratios[count - 1] > alpha * (double)count)
    count--;
  for (size_t i = 0; i < comparison->difference_count; i++) {
    pp_difference *difference = &comparison->differences[i];
    if (!(difference->p_value <= alpha))
      continue;
    double fraction = get_row_fraction(context, difference), cutoff = alpha * (double)count;
    difference->is_different = count > 0 && difference->p_value / fraction <= cutoff;
    for (size_t g = 0;
         difference->is_different && difference->contrasts && g < comparison->group_count; g++)
      difference->contrasts[g].is_different =
          difference->contrasts[g].p_value / get_group_fraction(comparison, g) / fraction <= cutoff;
  }
  return PP_OK;
}

/* Orders by descending effect, with NaN last, and then by name, with the joint row last. */
static int compare_differences(const void *a, const void *b) {
  const pp_difference *first = a, *second = b;
  double effect_difference = fmax(first->effect, -1) - fmax(second->effect, -1);
  if (effect_difference != 0)
    return effect_difference > 0 ? -1 : 1;
  return first->name && second->name ? strcmp(first->name, second->name)
                                     : !first->name - !second->name;
}

/* A group must not vanish in the rounding error of the pooled weights. */
static pp_status check_group_weights(pp_task *task, const pp_compared_data *data) {
  double total = 0, minimum = INFINITY;
  for (size_t g = 0; g < data->group_count; g++) {
    const pp_compared_group *group = &data->groups[g];
    double weight = group->weight_scale *
                    pp_sum_row_weights(&(pp_dataset){.weights = group->weights}, group->rows);
    total += weight;
    minimum = fmin(minimum, weight);
  }
  return total <= minimum * MAX_GROUP_SIZE_RATIO
             ? PP_OK
             : pp_raise_input_error(task, PP_ERROR_WEIGHT_RANGE);
}

static pp_status compare_groups(pp_task *task, pp_pool *pool, const pp_dataset *const datasets[2],
                                const pp_options *options, comparison_context *context) {
  PP_TRY(check_group_weights(task, &context->data));
  PP_TRY(pp_match_compared_columns(task, pool, datasets, &context->data, context->comparison));
  size_t column_count = context->data.column_count;
  double value_count =
      (double)(datasets[0]->row_count + datasets[1]->row_count) * (double)column_count;
  PP_TRY(pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_TESTING,
                                      .job_count = column_count,
                                      .cost = COST_PER_VALUE * value_count,
                                      .context = context,
                                      .run = compare_column}));
  PP_TRY(compare_dependence(task, pool, context, pp_get_test_options(options)));
  PP_TRY(flag_discoveries(context, options->alpha));
  qsort(context->comparison->differences, context->comparison->difference_count,
        sizeof(pp_difference), compare_differences);
  return PP_OK;
}

pp_status pp_compare_datasets(pp_task *task, pp_pool *pool, const pp_dataset *first,
                              const pp_dataset *second, const pp_options *options,
                              pp_comparison *comparison) {
  *comparison = (pp_comparison){.has_p_values = true};
  comparison_context context = {.comparison = comparison};
  const pp_dataset *datasets[] = {first, second};
  PP_TRY(allocate_groups(pool, 2, &context));
  for (size_t s = 0; s < 2; s++) {
    pp_compared_group group = {.source_index = s};
    PP_TRY(select_rows(task, pool, datasets[s], false, &group.rows));
    if (group.rows.count == 0)
      return pp_raise_data_error(task, PP_ERROR_NO_ROWS_TO_COMPARE, .counts = {s + 1});
    PP_TRY(find_weight_scale(task, datasets[s], group.rows, comparison, &group.weight_scale));
    PP_TRY(add_group(pool, datasets[s], group, options->seed, &context));
  }
  return compare_groups(task, pool, datasets, options, &context);
}

pp_status pp_compare_classes(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                             const pp_options *options, pp_comparison *comparison) {
  *comparison = (pp_comparison){.has_p_values = true};
  comparison_context context = {.comparison = comparison};
  pp_selection rows;
  PP_TRY(select_rows(task, pool, dataset, true, &rows));
  uint32_t *class_ids = PP_ALLOCATE(pool, uint32_t, rows.count),
           *order = PP_ALLOCATE(pool, uint32_t, rows.count);
  PP_TRY(pp_check_allocations(pool));
  pp_classes classes = {};
  if (rows.count > 0)
    PP_TRY(pp_find_classes(task, pool, dataset, rows, &classes, class_ids));
  size_t class_count = classes.labels.count;
  if (class_count < 2 || class_count > PP_MAX_COMPARED_CLASSES)
    return pp_raise_error(task, class_count < 2 ? PP_DEGENERATE_DATA : PP_INVALID,
                          PP_ERROR_COMPARED_CLASS_COUNT,
                          .counts = {class_count, PP_MAX_COMPARED_CLASSES});
  comparison->labels = classes.labels;
  const size_t *ends = pp_sort_rows_by_class(pool, class_ids, rows.count, class_count, order);
  PP_TRY(allocate_groups(pool, class_count, &context));
  for (size_t i = 0; i < rows.count; i++)
    order[i] = rows.indices[order[i]];
  pp_compared_group group = {};
  PP_TRY(find_weight_scale(task, dataset, rows, comparison, &group.weight_scale));
  for (size_t g = 0, first = 0; g < class_count; first = ends[g++]) {
    group.rows = (pp_selection){ends[g] - first, order + first};
    PP_TRY(add_group(pool, dataset, group, options->seed, &context));
  }
  context.default_group = comparison->group_sizes[1] < comparison->group_sizes[0];
  return compare_groups(task, pool, (const pp_dataset *[]){dataset, dataset}, options, &context);
}
