/* Applies a fit to rows. Each row must first be processed by pp_prepare_row. NaN inputs give NaN.
 */
#ifndef PP_ESTIMATOR_PREDICT_H
#define PP_ESTIMATOR_PREDICT_H

#include "core/estimator/fit.h"

/* `direction` is zero-based. */
double pp_compute_score(const pp_fit *fit, const double *standardized, size_t direction);

/* Returns the estimator's distance of `row`. By default that is the Mahalanobis distance from the
 * fit's mean, or infinity if `row` is outside the span of the training rows. */
double pp_compute_row_distance(const pp_fit *fit, const pp_prepared_row *row);

/* Selects the rows of `dataset` that `fit` can score, by the same rule as in fitting. */
static inline pp_status pp_select_scorable_rows(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                                const pp_dataset *dataset,
                                                pp_selection *usable_rows) {
  return pp_select_usable_rows(task, pool, dataset, fit->preparation.imputer.moments, usable_rows);
}

/* Writes the result for `row` to element `index` of `results`. `scores` is workspace for
 * fit->direction_count values. */
typedef void pp_row_predictor(const pp_fit *fit, const pp_prepared_row *row, double *scores,
                              size_t index, void *results);

/* Prepares each row of `selection` and passes it to `predict_row`, in parallel. */
pp_status pp_predict_rows(pp_task *task, const pp_fit *fit, const pp_dataset *dataset,
                          pp_selection selection, pp_row_predictor *predict_row, void *results);

/* Sets `scores` to one row per row of `selection` and one column per direction, as pp_compute_score
 * computes them. */
pp_status pp_score_rows(pp_task *task, pp_pool *pool, const pp_fit *fit, const pp_dataset *dataset,
                        pp_selection selection, pp_matrix *scores);

/* Returns the index of the most probable class, or SIZE_MAX. Imputed values are marginalized out.
 * `scores` receives fit->direction_count scores, and `probabilities`, unless nullptr, the posterior
 * probability of each class. Neither may overlap row->workspace. */
size_t pp_classify_row(const pp_fit *fit, const pp_prepared_row *row, double *scores,
                       double *probabilities);

/* Sets `selection` to the rows of `dataset` that pp_classify_row assigns to a class, and the
 * leading elements of `class_indices` (dataset->row_count elements) to their classes. */
pp_status pp_classify_rows(pp_task *task, pp_pool *pool, const pp_fit *fit,
                           const pp_dataset *dataset, pp_selection *selection,
                           uint32_t *class_indices);

/* Like pp_classify_row, for a training row of an lda fit with class `true_class` and `weight`, as
 * if the fit had excluded that row but kept its priors. The fit must have imputed no value. */
size_t pp_classify_leave_one_out(const pp_fit *fit, const pp_prepared_row *row, size_t true_class,
                                 double weight, double *scores);

/* Returns the pooled within-class standard deviation of a standardized variable. NaN if the index
 * is not lda, or if the `rank` option truncated the variables. */
double pp_compute_within_class_sd(const pp_fit *fit, size_t variable);

/* Returns the pooled within-class covariance of `variable` with the score on `direction`. */
double pp_compute_within_class_covariance(const pp_fit *fit, size_t variable, size_t direction);

#endif
