/* Class means, and the sums of squares and products about them. */
#include "core/projection/lda.h"

#include "core/base/parallel.h"
#include "core/data/classes.h"

#include <math.h>

static double get_frequency(const pp_lda_problem *problem, size_t row) {
  return problem->frequencies ? problem->frequencies[row] : 1;
}

static pp_status compute_class_means(pp_task *task, const pp_grouped_rows *rows) {
  const pp_lda_problem *problem = rows->problem;
  for (size_t i = 0; i < problem->observations.row_count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    uint32_t group = problem->group_ids[i];
    rows->class_sizes[group] += get_frequency(problem, i);
    pp_add_scaled_matrix(pp_slice_rows(problem->observations, i, 1), get_frequency(problem, i),
                         pp_slice_rows(rows->means, group, 1));
  }
  for (size_t group = 0; group < rows->means.row_count; group++)
    pp_scale_matrix(pp_slice_rows(rows->means, group, 1),
                    rows->class_sizes[group] > 0 ? 1 / rows->class_sizes[group] : 0);
  return PP_OK;
}

pp_matrix pp_compute_class_residuals(const pp_grouped_rows *rows, size_t first_row,
                                     size_t row_count, double *workspace) {
  const pp_lda_problem *problem = rows->problem;
  pp_matrix residuals = {row_count, rows->means.column_count, workspace};
  for (size_t i = 0; i < row_count; i++) {
    size_t row = pp_get_selected_row(rows->selection, first_row + i);
    const double *y = pp_get_row(problem->observations, row),
                 *mean = pp_get_row(rows->means, problem->group_ids[row]);
    double sqrt_frequency = problem->frequencies ? sqrt(problem->frequencies[row]) : 1;
    for (size_t k = 0; k < residuals.column_count; k++)
      pp_get_row(residuals, i)[k] = sqrt_frequency * (y[k] - mean[k]);
  }
  return residuals;
}

static void add_within_scatter(const void *context, size_t first_row, size_t row_count,
                               double *workspace, double *sum) {
  pp_matrix residuals = pp_compute_class_residuals(context, first_row, row_count, workspace);
  size_t d = residuals.column_count;
  pp_compute_gram_matrix(PP_TRANSPOSE_A | PP_ACCUMULATE, residuals, (pp_matrix){d, d, sum});
}

static pp_status compute_scatters(pp_task *task, pp_grouped_rows rows) {
  pp_matrix scatters = rows.scatters;
  const uint32_t *group_ids = rows.problem->group_ids;
  size_t row_count = rows.selection.count, d = rows.means.column_count;
  if (scatters.row_count == 1)
    return pp_sum_rows(task, &(pp_row_sum){row_count, d, d * d, add_within_scatter, &rows},
                       scatters.data);
  PP_SCOPED_POOL(scratch);
  uint32_t *order = PP_ALLOCATE(&scratch, uint32_t, row_count);
  PP_TRY(pp_check_allocations(&scratch));
  size_t *end_indices =
      pp_sort_rows_by_class(&scratch, group_ids, row_count, scatters.row_count, order);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t group = 0, start_index = 0; group < scatters.row_count;
       start_index = end_indices[group++]) {
    rows.selection = (pp_selection){end_indices[group] - start_index, order + start_index};
    PP_TRY(pp_sum_rows(task,
                       &(pp_row_sum){rows.selection.count, d, d * d, add_within_scatter, &rows},
                       pp_get_row(scatters, group)));
  }
  return PP_OK;
}

pp_status pp_group_rows(pp_task *task, pp_pool *pool, const pp_lda_problem *problem,
                        bool is_by_class, pp_grouped_rows *rows) {
  size_t d = problem->observations.column_count, class_count = problem->group_count;
  *rows =
      (pp_grouped_rows){.problem = problem,
                        .selection = {problem->observations.row_count},
                        .class_sizes = PP_ALLOCATE(pool, double, class_count),
                        .means = pp_create_matrix(pool, class_count, d),
                        .scatters = pp_create_matrix(pool, is_by_class ? class_count : 1, d * d)};
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(compute_class_means(task, rows));
  return compute_scatters(task, *rows);
}

pp_status pp_group_sampled_rows(pp_task *task, pp_pool *pool, const pp_lda_problem *problem,
                                pp_grouped_rows *rows, double *effective_sizes) {
  const pp_standardized_rows *source = &problem->prepared->rows;
  const pp_dataset *dataset = source->dataset;
  pp_lda_problem *sample = pp_clone_memory(pool, problem, 1, sizeof *problem);
  uint32_t *group_ids =
      PP_ALLOCATE(pool, uint32_t, pp_max(source->selection.count, problem->observations.row_count));
  double *variances = PP_ALLOCATE(pool, double, problem->group_count);
  const double *frequencies = pp_gather_row_weights(pool, dataset, source->selection);
  PP_TRY(pp_check_allocations(pool));
  pp_classes classes;
  PP_TRY(pp_find_classes(task, pool, problem->prepared->exact_moment_rows.dataset,
                         problem->prepared->exact_moment_rows.selection, &classes, group_ids));
  for (size_t i = 0; i < source->selection.count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    size_t row = pp_get_selected_row(source->selection, i);
    size_t group = pp_find_class_index(&classes, pp_get_value(&dataset->classes, row));
    if (group == SIZE_MAX)
      return pp_raise_input_error(task, PP_ERROR_BLOB_CLASSES);
    group_ids[i] = (uint32_t)group;
    variances[group] += frequencies[i] + pp_get_weight_variance(dataset, row);
  }
  sample->group_ids = group_ids;
  sample->frequencies = frequencies;
  PP_TRY(pp_project_standardized_rows(task, pool, source, problem->prepared->preparation.whitener,
                                      &sample->observations));
  PP_TRY(pp_group_rows(task, pool, sample, true, rows));
  for (size_t group = 0; group < problem->group_count; group++) /* Kish's formula */
    effective_sizes[group] =
        variances[group] > 0 ? pow(rows->class_sizes[group], 2) / variances[group] : 0;
  return PP_OK;
}
