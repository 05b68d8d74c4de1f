#include "core/data/summary_internal.h"

#include "core/data/principal_components.h"

#include <math.h>

typedef struct grouped_rows {
  pp_dataset dataset;
  uint32_t *group_ids;
  size_t group_count;
  double total_weight, *group_weights; /* in terms of the original weights */
  pp_matrix means;                     /* a row for each variable */
} grouped_rows;

static pp_status concatenate_rows(pp_task *task, pp_pool *pool, const pp_dataset *previous_summary,
                                  const pp_dataset *dataset, pp_selection selection,
                                  pp_dataset *combined) {
  *combined = (pp_dataset){.column_count = dataset->column_count,
                           .schema = pp_get_variables(dataset).schema};
  size_t capacity = 0;
  PP_TRY(pp_grow_dataset(pool, combined, previous_summary->row_count + selection.count, true,
                         &capacity));
  PP_TRY(pp_append_rows(task, pool, previous_summary,
                        (pp_selection){previous_summary->row_count, nullptr}, combined));
  pp_dataset without_keys = *dataset;
  without_keys.keys = (pp_value_list){};
  return pp_append_rows(task, pool, &without_keys, selection, combined);
}

/* Values are shifted by the first value, which preserves precision with a large offset and keeps a
 * constant column exact. */
static void subtract_group_means(const grouped_rows *grouped, size_t j) {
  double *values = grouped->dataset.columns[j], *means = pp_get_row(grouped->means, j),
         origin = values[0];
  for (size_t i = 0; i < grouped->dataset.row_count; i++)
    values[i] -= origin;
  if (grouped->group_count == 1)
    means[0] = pp_compute_dot_product(grouped->dataset.weights, values, grouped->dataset.row_count);
  for (size_t i = 0; grouped->group_count > 1 && i < grouped->dataset.row_count; i++)
    means[grouped->group_ids[i]] += grouped->dataset.weights[i] * values[i];
  for (size_t group = 0; group < grouped->group_count; group++)
    means[group] /= grouped->group_weights[group];
  for (size_t i = 0; i < grouped->dataset.row_count; i++)
    values[i] -= means[grouped->group_ids[i]];
  for (size_t group = 0; group < grouped->group_count; group++)
    means[group] += origin;
}

/* Half of the largest class's weight is assigned to one pair of rows along each principal axis. */
static pp_status create_synthetic_rows(pp_pool *pool, const grouped_rows *grouped,
                                       const pp_classes *classes, const pp_moments *moments,
                                       const pp_pca_spectrum *within_class_spectrum,
                                       pp_dataset *synthetic) {
  size_t group_count = grouped->group_count,
         axis_count = within_class_spectrum->vectors.column_count, largest_group = 0, capacity = 0;
  for (size_t group = 0; group < group_count; group++)
    largest_group = grouped->group_weights[group] > grouped->group_weights[largest_group]
                        ? group
                        : largest_group;
  *synthetic = (pp_dataset){.column_count = grouped->dataset.column_count,
                            .schema = grouped->dataset.schema};
  PP_TRY(pp_grow_dataset(pool, synthetic, group_count + 2 * axis_count, true, &capacity));
  synthetic->row_count = group_count + 2 * axis_count;
  double axis_row_weight =
      grouped->group_weights[largest_group] / (4 * (double)pp_max(axis_count, 1));
  double axis_scale = sqrt((1 - 1 / (double)grouped->dataset.row_count) * grouped->total_weight /
                           (2 * axis_row_weight));
  for (size_t i = 0; i < synthetic->row_count; i++) {
    size_t group = i < group_count ? i : largest_group, k = (i - group_count) / 2;
    synthetic->weights[i] =
        i >= group_count ? axis_row_weight
                         : grouped->group_weights[i] / (i == largest_group && axis_count ? 2 : 1);
    if (classes->labels.count)
      pp_append_value(pool, &synthetic->classes, pp_get_value(&classes->labels, group));
    for (size_t j = 0; j < synthetic->column_count; j++) {
      double offset = i < group_count
                          ? 0
                          : within_class_spectrum->sigma[k] *
                                pp_get_row(within_class_spectrum->vectors, j)[k] * axis_scale;
      synthetic->columns[j][i] =
          pp_get_row(grouped->means, j)[group] + (i % 2 ? offset : -offset) * moments[j].sd;
    }
  }
  return pp_check_allocations(pool);
}

pp_status pp_summarize_moments(pp_task *task, pp_pool *pool, const pp_dataset *previous_summary,
                               const pp_dataset *dataset, pp_selection selection,
                               pp_dataset *summary_rows, pp_classes *classes) {
  PP_SCOPED_POOL(scratch);
  grouped_rows grouped = {.group_count = 1, .group_weights = &grouped.total_weight};
  PP_TRY(concatenate_rows(task, &scratch, previous_summary, dataset, selection, &grouped.dataset));
  pp_selection all_rows = {grouped.dataset.row_count, nullptr};
  grouped.total_weight = pp_sum_row_weights(&grouped.dataset, all_rows);
  if (!isnormal(grouped.total_weight / (double)all_rows.count))
    return pp_raise_input_error(task, PP_ERROR_WEIGHT_RANGE);
  grouped.group_ids = PP_ALLOCATE(&scratch, uint32_t, all_rows.count);
  PP_TRY(pp_check_allocations(&scratch));
  *classes = (pp_classes){};
  if (grouped.dataset.classes.count) {
    PP_TRY(pp_find_classes(task, pool, &grouped.dataset, all_rows, classes, grouped.group_ids));
    grouped.group_count = classes->labels.count;
    grouped.group_weights = classes->sizes;
  }
  grouped.means = pp_create_matrix(&scratch, dataset->column_count, grouped.group_count);
  pp_moments *moments = PP_ALLOCATE(&scratch, pp_moments, dataset->column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < dataset->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    subtract_group_means(&grouped, j);
  }

  /* Normalizing the weights to mean 1 keeps the variance defined even if their total is below 1. */
  pp_scale_matrix((pp_matrix){1, all_rows.count, grouped.dataset.weights},
                  (double)all_rows.count / grouped.total_weight);
  pp_pca_spectrum within_class_spectrum;
  PP_TRY(pp_compute_column_moments(task, &grouped.dataset, all_rows, moments, nullptr));
  PP_TRY(pp_compute_pca_spectrum(task, &scratch,
                                 &(pp_standardized_rows){&grouped.dataset, all_rows, moments},
                                 SIZE_MAX, &within_class_spectrum));
  return create_synthetic_rows(pool, &grouped, classes, moments, &within_class_spectrum,
                               summary_rows);
}
