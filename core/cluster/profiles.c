#include "core/cluster/profiles.h"

#include "core/base/parallel.h"
#include "core/estimator/predict.h"
#include "core/stats/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct running_moments {
  double weight, mean, sum_of_squares;
} running_moments;

struct pp_profiler {
  pp_pool *pool;
  const pp_fit *fit;
  pp_schema schema;
  size_t *offsets; /* of each column's first entry in a group's moments, then the entry count */
  double *scales;  /* values are divided by these powers of two, so that squares stay finite */
  pp_value_list labels;
  double *group_weights;
  running_moments *moments; /* by group, then by column and level; a level has only a weight */
  size_t row_count;
  bool has_fractional_weights;
};

/* The update of Chan, Golub and LeVeque (1979), which loses no precision to a large mean. */
static void merge_moments(running_moments *total, running_moments part) {
  double deviation = part.mean - total->mean;
  total->weight += part.weight;
  total->mean += deviation * (part.weight / total->weight);
  total->sum_of_squares +=
      part.sum_of_squares + part.weight * deviation * (part.mean - total->mean);
}

static double compute_scale(const double *values, size_t count) {
  double max_magnitude = 0;
  for (size_t i = 0; i < count; i++)
    max_magnitude = isgreater(fabs(values[i]), max_magnitude) ? fabs(values[i]) : max_magnitude;
  return isnormal(max_magnitude) ? ldexp(1, ilogb(max_magnitude)) : 1;
}

static size_t count_entries(const pp_profiler *profiler) {
  return profiler->offsets[profiler->schema.column_count];
}

pp_status pp_create_profiler(pp_pool *pool, const pp_fit *fit, const pp_dataset *sample,
                             pp_profiler **profiler) {
  size_t column_count = sample->schema.column_count;
  pp_profiler created = {.pool = pool,
                         .fit = fit,
                         .schema = sample->schema,
                         .offsets = PP_ALLOCATE(pool, size_t, column_count + 1),
                         .scales = PP_ALLOCATE(pool, double, column_count),
                         .labels = fit ? fit->classes.labels : (pp_value_list){}};
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < column_count; j++) {
    bool is_categorical = pp_is_categorical(sample, j);
    created.offsets[j + 1] =
        created.offsets[j] + (is_categorical ? pp_count_levels(&sample->schema.columns[j]) : 1);
    created.scales[j] = is_categorical ? 1 : compute_scale(sample->columns[j], sample->row_count);
  }
  created.group_weights = PP_ALLOCATE(pool, double, created.labels.count);
  created.moments =
      PP_ALLOCATE(pool, running_moments, created.labels.count * count_entries(&created));
  *profiler = pp_clone_memory(pool, &created, 1, sizeof created);
  return pp_check_allocations(pool);
}

/* Moves each group's sums to its index among `labels`, which has new classes too. */
static pp_status reindex_groups(pp_profiler *profiler, const pp_value_list *labels,
                                const uint32_t *new_indices) {
  size_t entry_count = count_entries(profiler);
  double *weights = PP_ALLOCATE(profiler->pool, double, labels->count);
  running_moments *moments =
      PP_ALLOCATE(profiler->pool, running_moments, labels->count * entry_count);
  PP_TRY(pp_check_allocations(profiler->pool));
  for (size_t group = 0; group < profiler->labels.count; group++) {
    weights[new_indices[group]] = profiler->group_weights[group];
    memcpy(&moments[new_indices[group] * entry_count], &profiler->moments[group * entry_count],
           entry_count * sizeof *moments);
  }
  pp_free_memory(profiler->pool, profiler->group_weights);
  pp_free_memory(profiler->pool, profiler->moments);
  pp_free_value_list(profiler->pool, &profiler->labels);
  profiler->group_weights = weights;
  profiler->moments = moments;
  pp_append_values(profiler->pool, &profiler->labels, labels);
  return pp_check_allocations(profiler->pool);
}

static pp_status assign_classes(pp_task *task, pp_pool *scratch, pp_profiler *profiler,
                                const pp_dataset *dataset, pp_selection *selection,
                                uint32_t *groups) {
  pp_dataset labeled = {};
  pp_append_values(scratch, &labeled.classes, &profiler->labels);
  size_t known_count = profiler->labels.count;
  *selection = (pp_selection){0, PP_ALLOCATE(scratch, uint32_t, dataset->row_count)};
  uint32_t *indices = PP_ALLOCATE(scratch, uint32_t, known_count + dataset->row_count);
  PP_TRY(pp_check_allocations(scratch));
  for (size_t i = 0; i < dataset->row_count; i++) {
    pp_value label = pp_get_value(&dataset->classes, i);
    if (label.type != PP_NULL && pp_get_row_weight(dataset, i) > 0) {
      pp_append_value(scratch, &labeled.classes, label);
      selection->indices[selection->count++] = (uint32_t)i;
    }
  }
  PP_TRY(pp_check_allocations(scratch));
  labeled.row_count = labeled.classes.count;
  pp_classes classes;
  PP_TRY(pp_find_classes(task, scratch, &labeled, (pp_selection){labeled.row_count}, &classes,
                         indices));
  memcpy(groups, indices + known_count, selection->count * sizeof *groups);
  return reindex_groups(profiler, &classes.labels, indices);
}

pp_status pp_add_profile_rows(pp_task *task, pp_profiler *profiler, const pp_dataset *dataset) {
  PP_SCOPED_POOL(scratch);
  uint32_t *groups = PP_ALLOCATE(&scratch, uint32_t, dataset->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_selection selection;
  PP_TRY(profiler->fit
             ? pp_classify_rows(task, &scratch, profiler->fit, dataset, &selection, groups)
             : assign_classes(task, &scratch, profiler, dataset, &selection, groups));
  profiler->row_count += selection.count;
  profiler->has_fractional_weights |= pp_has_fractional_weights(dataset);
  for (size_t i = 0; i < selection.count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    size_t row = pp_get_selected_row(selection, i);
    double weight = pp_get_row_weight(dataset, row);
    running_moments *moments = &profiler->moments[groups[i] * count_entries(profiler)];
    profiler->group_weights[groups[i]] += weight;
    for (size_t j = 0; j < profiler->schema.column_count; j++) {
      double value = dataset->columns[j][row];
      size_t offset = profiler->offsets[j];
      if (isnan(value))
        continue;
      if (profiler->schema.columns[j].type != PP_CATEGORICAL)
        merge_moments(&moments[offset], (running_moments){weight, value / profiler->scales[j]});
      else if (offset + (size_t)value < profiler->offsets[j + 1]) /* the table may have changed */
        moments[offset + (size_t)value].weight += weight;
    }
  }
  return PP_OK;
}

static double get_mean(running_moments moments) {
  return moments.weight > 0 ? moments.mean : NAN;
}

/* `unit_weight` is the weight that counts as one row. */
static double get_sd(running_moments moments, double unit_weight) {
  return moments.weight > unit_weight
             ? sqrt(moments.sum_of_squares / (moments.weight - unit_weight))
             : NAN;
}

/* The key is rounded, so that the order of ties is independent of the row order. */
static double compute_sort_key(const pp_profile *profile) {
  return isnan(profile->standardized_difference)
             ? -1
             : round(1e9 * fabs(profile->standardized_difference));
}

static int compare_profiles(const void *a, const void *b) {
  const pp_profile *first = a, *second = b;
  if (compute_sort_key(first) != compute_sort_key(second))
    return compute_sort_key(first) > compute_sort_key(second) ? -1 : 1;
  if (first->group_index != second->group_index)
    return first->group_index < second->group_index ? -1 : 1;
  if (first->variable_index != second->variable_index)
    return first->variable_index < second->variable_index ? -1 : 1;
  if (first->level.type == PP_NULL)
    return 0;
  /* Of two complementary levels, the one that is more frequent in the group comes first. */
  if ((first->mean > first->overall_mean) != (second->mean > second->overall_mean))
    return first->mean > first->overall_mean ? -1 : 1;
  return pp_compare_values(first->level, second->level);
}

/* Converts the weights of the levels of one column in one group to moments of their indicators. */
static void compute_indicator_moments(running_moments *levels, size_t level_count) {
  double total_weight = 0;
  for (size_t level = 0; level < level_count; level++)
    total_weight += levels[level].weight;
  for (size_t level = 0; level < level_count && total_weight > 0; level++) {
    double fraction = levels[level].weight / total_weight;
    levels[level] =
        (running_moments){total_weight, fraction, total_weight * fraction * (1 - fraction)};
  }
}

/* Appends a profile for each group, unless `entry` is a level that is absent or has no name. */
static void append_profiles(const pp_profiler *profiler, size_t column, size_t entry,
                            double unit_weight, pp_profiles *profiles) {
  const running_moments *moments = &profiler->moments[entry];
  running_moments overall = {};
  for (size_t group = 0; group < profiler->labels.count; group++)
    if (moments[group * count_entries(profiler)].weight > 0)
      merge_moments(&overall, moments[group * count_entries(profiler)]);
  pp_value level = pp_make_null();
  if (profiler->schema.columns[column].type == PP_CATEGORICAL) {
    level = pp_get_value(&profiler->schema.columns[column].levels->names,
                         entry - profiler->offsets[column]);
    if (level.type == PP_NULL || overall.mean == 0)
      return;
  }
  double scale = profiler->scales[column], overall_sd = get_sd(overall, unit_weight);
  for (size_t group = 0; group < profiler->labels.count; group++) {
    running_moments group_moments = moments[group * count_entries(profiler)];
    profiles->items[profiles->count++] = (pp_profile){
        .group_index = group,
        .variable_index = column,
        .level = level,
        .row_count = profiler->group_weights[group],
        .mean = scale * get_mean(group_moments),
        .sd = scale * get_sd(group_moments, unit_weight),
        .overall_mean = scale * get_mean(overall),
        .standardized_difference =
            overall_sd > 0 ? (get_mean(group_moments) - overall.mean) / overall_sd : NAN};
  }
}

pp_status pp_finish_profiles(pp_task *task, pp_profiler *profiler, pp_profiles *profiles) {
  size_t group_count = profiler->labels.count, entry_count = count_entries(profiler);
  *profiles = (pp_profiles){profiler->labels, profiler->group_weights, 0,
                            PP_ALLOCATE(profiler->pool, pp_profile, group_count * entry_count)};
  PP_TRY(pp_check_allocations(profiler->pool));
  double total_weight = 0;
  for (size_t group = 0; group < group_count; group++)
    total_weight += profiler->group_weights[group];
  double unit_weight =
      profiler->has_fractional_weights ? total_weight / (double)profiler->row_count : 1;
  for (size_t j = 0; j < profiler->schema.column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    size_t offset = profiler->offsets[j], end = profiler->offsets[j + 1];
    if (profiler->schema.columns[j].type == PP_CATEGORICAL)
      for (size_t group = 0; group < group_count; group++)
        compute_indicator_moments(&profiler->moments[group * entry_count + offset], end - offset);
    for (size_t entry = offset; entry < end; entry++)
      append_profiles(profiler, j, entry, unit_weight, profiles);
  }
  qsort(profiles->items, profiles->count, sizeof *profiles->items, compare_profiles);
  return PP_OK;
}

pp_status pp_assign_groups(pp_task *task, pp_pool *pool, const pp_fit *fit,
                           const pp_value_list *labels, const pp_dataset *dataset,
                           uint32_t **groups) {
  *groups = PP_ALLOCATE(pool, uint32_t, dataset->row_count);
  PP_TRY(pp_check_allocations(pool));
  const pp_classes classes = {.labels = *labels};
  for (size_t i = 0; i < dataset->row_count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    pp_value label = fit ? pp_make_null() : pp_get_value(&dataset->classes, i);
    size_t group = label.type == PP_NULL ? SIZE_MAX : pp_find_class_index(&classes, label);
    (*groups)[i] = (uint32_t)pp_min(group, labels->count);
  }
  if (!fit)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  uint32_t *clusters = PP_ALLOCATE(&scratch, uint32_t, dataset->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_selection selection;
  PP_TRY(pp_classify_rows(task, &scratch, fit, dataset, &selection, clusters));
  for (size_t i = 0; i < selection.count; i++)
    (*groups)[pp_get_selected_row(selection, i)] = clusters[i];
  return PP_OK;
}

pp_status pp_compute_group_medians(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                   const pp_value_list *labels, const pp_dataset *dataset,
                                   pp_matrix *medians) {
  PP_SCOPED_POOL(scratch);
  uint32_t *groups, *order = PP_ALLOCATE(&scratch, uint32_t, dataset->row_count);
  PP_TRY(pp_assign_groups(task, &scratch, fit, labels, dataset, &groups));
  const size_t *end_offsets =
      pp_sort_rows_by_class(&scratch, groups, dataset->row_count, labels->count + 1, order);
  double *values = PP_ALLOCATE(&scratch, double, dataset->row_count),
         *weights = PP_ALLOCATE(&scratch, double, dataset->row_count),
         *workspace = PP_ALLOCATE(&scratch, double, dataset->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  *medians = pp_create_matrix(pool, labels->count, dataset->schema.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < medians->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t group = 0, i = 0; group < labels->count; group++) {
      size_t count = 0;
      for (; i < end_offsets[group] && !pp_is_categorical(dataset, j); i++) {
        values[count] = dataset->columns[j][order[i]];
        weights[count] = pp_get_row_weight(dataset, order[i]);
        count += !isnan(values[count]) && weights[count] > 0;
      }
      pp_get_row(*medians, group)[j] =
          count ? pp_compute_weighted_quantile(values, pp_is_weighted(dataset) ? weights : nullptr,
                                               count, 0.5, workspace)
                : NAN;
    }
  }
  return PP_OK;
}
