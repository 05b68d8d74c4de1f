#include "core/estimator/predict.h"

#include "core/base/parallel.h"

#include <math.h>

/* A job of rows takes at most some milliseconds, even if every row is imputed. */
constexpr size_t VALUES_PER_JOB = 1 << 13;
constexpr double COST_PER_VALUE = 200;

static double multiply_by_column(const double *standardized, pp_matrix matrix, size_t column) {
  double sum = 0;
  for (size_t j = 0; j < matrix.row_count; j++)
    sum += standardized[j] * pp_get_row(matrix, j)[column];
  return sum;
}

double pp_compute_score(const pp_fit *fit, const double *standardized, size_t direction) {
  return multiply_by_column(standardized, fit->standardized_coefficients, direction);
}

double pp_compute_row_distance(const pp_fit *fit, const pp_prepared_row *row) {
  if (fit->estimator->predict_distance)
    return fit->estimator->predict_distance(fit, row);
  double distance = sqrt(pp_compute_squared_mahalanobis(&fit->preparation, row));
  return isnan(distance) || pp_is_in_span(&fit->preparation, row) ? distance : INFINITY;
}

typedef struct row_jobs {
  const pp_fit *fit;
  const pp_dataset *dataset;
  pp_selection selection;
  pp_row_predictor *predict_row;
  void *results;
  size_t rows_per_job;
} row_jobs;

static pp_status predict_block(pp_task *, void *context, size_t job_index, void *scores) {
  const row_jobs *jobs = context;
  const pp_preparation *preparation = &jobs->fit->preparation;
  pp_prepared_row row =
      pp_make_prepared_row(preparation, (double *)scores + jobs->fit->direction_count);
  for (size_t i = job_index * jobs->rows_per_job;
       i < pp_min(jobs->selection.count, (job_index + 1) * jobs->rows_per_job); i++) {
    pp_prepare_dataset_row(preparation, jobs->dataset, pp_get_selected_row(jobs->selection, i),
                           &row);
    jobs->predict_row(jobs->fit, &row, scores, i, jobs->results);
  }
  return PP_OK;
}

pp_status pp_predict_rows(pp_task *task, const pp_fit *fit, const pp_dataset *dataset,
                          pp_selection selection, pp_row_predictor *predict_row, void *results) {
  size_t feature_count = pp_max(fit->preparation.encoder.feature_count, 1);
  row_jobs jobs = {fit,         dataset, selection,
                   predict_row, results, pp_divide_round_up(VALUES_PER_JOB, feature_count)};
  return pp_run_jobs(
      task,
      &(pp_jobs){.job_count = pp_divide_round_up(selection.count, jobs.rows_per_job),
                 .cost = COST_PER_VALUE * (double)(selection.count * feature_count),
                 .slot_size = (fit->direction_count + pp_get_prepared_row_size(&fit->preparation)) *
                              sizeof(double),
                 .context = &jobs,
                 .run = predict_block});
}

static void store_scores(const pp_fit *fit, const pp_prepared_row *row, double *, size_t index,
                         void *scores) {
  for (size_t k = 0; k < fit->direction_count; k++)
    ((double *)scores)[index * fit->direction_count + k] =
        pp_compute_score(fit, row->standardized, k);
}

pp_status pp_score_rows(pp_task *task, pp_pool *pool, const pp_fit *fit, const pp_dataset *dataset,
                        pp_selection selection, pp_matrix *scores) {
  const pp_preparation *preparation = &fit->preparation;
  if (!preparation->encoder.features && !preparation->transforms && !preparation->imputer.moments)
    return pp_project_standardized_rows(
        task, pool, &(pp_standardized_rows){dataset, selection, preparation->moments},
        fit->standardized_coefficients, scores);
  *scores = pp_create_matrix(pool, selection.count, fit->direction_count);
  PP_TRY(pp_check_allocations(pool));
  return pp_predict_rows(task, fit, dataset, selection, store_scores, scores->data);
}
