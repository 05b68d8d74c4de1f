/* Every imputed value depends on every row through the imputer, so no rank-one update removes a
 * row from such a fit. Each fold refits the preparation too. */
#include "core/model/cross_validation.h"

#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/estimator/predict.h"

#include <math.h>

/* Leave-one-out costs about (rows * variables)^2, so a table with more cells uses folds. */
constexpr size_t MAX_LEAVE_ONE_OUT_CELLS = 4000;
constexpr size_t FOLD_COUNT = 10;

typedef struct validation {
  const pp_dataset *rows;
  const pp_fit *fit;
  pp_options options;
  pp_selection used;
  size_t *folds;         /* for each row in `used` */
  bool removes_one_copy; /* of a row with an integer weight, instead of its whole weight */
  size_t *predictions;
} validation;

static pp_status refit_without_fold(pp_task *task, pp_pool *pool, const validation *work,
                                    size_t fold, pp_fit *refit) {
  pp_dataset training = *work->rows;
  training.summary = nullptr;
  training.weights = PP_ALLOCATE(pool, double, training.row_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < work->used.count; i++) {
    size_t row = pp_get_selected_row(work->used, i);
    double weight = work->rows->weights ? work->rows->weights[row] : 1;
    training.weights[row] = work->folds[i] != fold   ? weight
                            : work->removes_one_copy ? weight - 1
                                                     : 0;
  }
  return pp_fit_dataset(task, pool, &training, &work->options, refit);
}

static pp_status predict_fold(pp_task *task, void *context, size_t fold,
                              [[maybe_unused]] void *slot) {
  const validation *work = context;
  const pp_classes *classes = &work->fit->classes;
  PP_SCOPED_POOL(scratch);
  pp_fit refit;
  pp_status status = refit_without_fold(task, &scratch, work, fold, &refit);
  if (status != PP_OK)
    return status == PP_DEGENERATE_DATA ? PP_OK : status;
  pp_prepared_row prepared = pp_create_prepared_row(&scratch, &refit.preparation);
  double *scores = PP_ALLOCATE(&scratch, double, refit.direction_count);
  PP_TRY(pp_check_allocations(&scratch));
  const pp_value_list *labels = &refit.classes.labels;
  for (size_t group = 0; group < labels->count; group++) {
    size_t original = pp_find_class_index(classes, pp_get_value(labels, group));
    refit.classes.log_priors[group] =
        original == SIZE_MAX ? -INFINITY : classes->log_priors[original];
  }
  for (size_t i = 0; i < work->used.count; i++) {
    size_t row = pp_get_selected_row(work->used, i);
    if (work->folds[i] != fold ||
        !pp_prepare_dataset_row(&refit.preparation, work->rows, row, &prepared))
      continue;
    PP_TRY(pp_check_interrupt(task));
    size_t group = pp_classify_row(&refit, &prepared, scores, nullptr);
    if (group != SIZE_MAX)
      work->predictions[row] = pp_find_class_index(classes, pp_get_value(labels, group));
  }
  return PP_OK;
}

pp_status pp_cross_validate(pp_task *task, pp_pool *pool, const pp_dataset *rows,
                            const pp_options *options, const pp_fit *fit, size_t **predictions) {
  *predictions = nullptr;
  if (!fit->preparation.imputer.moments || !fit->estimator->is_supervised ||
      !pp_has_directions(fit))
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  validation work = {.rows = rows, .fit = fit, .options = *options};
  work.options.priors = (pp_value_list){}; /* they may name a class that a fold removes */
  pp_selection complete;
  PP_TRY(pp_select_usable_rows(task, &scratch, rows, true, &work.used));
  PP_TRY(pp_select_complete_rows(task, &scratch, rows, &complete));
  size_t row_count = work.used.count, cell_count = row_count * rows->column_count;
  if (complete.count == row_count)
    return PP_OK;
  work.folds = PP_ALLOCATE(&scratch, size_t, row_count);
  *predictions = work.predictions = PP_ALLOCATE(pool, size_t, rows->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  bool is_leave_one_out =
      cell_count <= MAX_LEAVE_ONE_OUT_CELLS || row_count <= 5 * (size_t)FOLD_COUNT;
  work.removes_one_copy = is_leave_one_out && !pp_has_fractional_weights(rows);
  for (size_t i = 0; i < row_count; i++) { /* a hash makes the folds independent of row order */
    size_t row = pp_get_selected_row(work.used, i);
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    work.folds[i] = is_leave_one_out ? i : (size_t)(pp_hash_row(rows, row) % FOLD_COUNT);
    work.predictions[row] = SIZE_MAX;
  }
  size_t fold_count = is_leave_one_out ? row_count : FOLD_COUNT;
  return pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_REFITTING,
                                      .job_count = fold_count,
                                      .cost = 500 * (double)fold_count * (double)cell_count,
                                      .context = &work,
                                      .run = predict_fold});
}
