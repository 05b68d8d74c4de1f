/* Classification of rows, and within-class statistics of variables. */

#include "core/estimator/predict.h"

#include <math.h>

/* Removing a row may reduce the within-class variance to 0 in some direction. */
constexpr double MIN_REMAINING_VARIANCE = 1e-10;

/* Classes within this tolerance are tied and the first is selected, independently of rounding
 * error. */
constexpr double TIE_TOLERANCE = 1e-9;

/* Returns the squared distance to class `a` minus that to class `b`, in a form that avoids
 * cancellation for a distant row. */
static double compute_distance_difference(const pp_fit *fit, const double *scores, size_t a,
                                          size_t b) {
  const double *mean_a = pp_get_row(fit->classes.means, a),
               *mean_b = pp_get_row(fit->classes.means, b);
  double sum = 0;
  for (size_t k = 0; k < fit->direction_count; k++)
    sum += (mean_b[k] - mean_a[k]) * (2 * scores[k] - mean_a[k] - mean_b[k]);
  return sum;
}

static bool is_imputed(const pp_fit *fit, const pp_prepared_row *row) {
  return fit->preparation.imputer.moments &&
         pp_count_missing_in_row(row->unimputed, fit->preparation.encoder.feature_count) > 0;
}

/* Returns the amount to subtract from an imputed row's squared distance to `means` to get the
 * distance of its observed values. */
static double compute_missing_correction(const pp_fit *fit, const pp_prepared_row *row,
                                         const double *scores, const double *means) {
  pp_class_conditional conditional = {fit->preparation.moments, fit->standardized_coefficients,
                                      fit->score_sd};
  return pp_compute_missing_value_correction(&fit->preparation.imputer, row->unimputed,
                                             &conditional, scores, means, row->workspace);
}

/* Replaces `corrections`, the result of compute_missing_correction for each class, with the
 * posterior probabilities. */
static void compute_posteriors(const pp_fit *fit, const double *scores, size_t best_class,
                               double *corrections) {
  const double *log_priors = fit->classes.log_priors;
  size_t class_count = fit->classes.means.row_count;
  double total = 0, best_correction = corrections[best_class];
  for (size_t group = 0; group < class_count; group++) {
    double log_odds = (compute_distance_difference(fit, scores, best_class, group) +
                       (corrections[group] - best_correction)) /
                          2 +
                      log_priors[group] - log_priors[best_class];
    total += corrections[group] = exp(fmin(log_odds, 0)); /* positive only by rounding error */
  }
  pp_scale_matrix((pp_matrix){1, class_count, corrections}, 1 / total);
}

size_t pp_classify_row(const pp_fit *fit, const pp_prepared_row *row, double *scores,
                       double *probabilities) {
  for (size_t k = 0; k < fit->direction_count; k++)
    scores[k] = pp_compute_score(fit, row->standardized, k);
  if (fit->classes.means.row_count == 0 || !pp_is_all_finite(scores, fit->direction_count))
    return SIZE_MAX;
  bool has_missing_values = is_imputed(fit, row);
  const double *log_priors = fit->classes.log_priors;
  size_t best_class = 0;
  double best_correction = 0;
  for (size_t group = 0; group < fit->classes.means.row_count; group++) {
    double correction =
        has_missing_values
            ? compute_missing_correction(fit, row, scores, pp_get_row(fit->classes.means, group))
            : 0;
    if (probabilities)
      probabilities[group] = correction;
    if (group == 0 || compute_distance_difference(fit, scores, best_class, group) +
                              (correction - best_correction) +
                              2 * (log_priors[group] - log_priors[best_class]) >
                          TIE_TOLERANCE)
      best_class = group, best_correction = correction;
  }
  if (probabilities)
    compute_posteriors(fit, scores, best_class, probabilities);
  return best_class;
}

/* (scores - mean of class a) . (scores - mean of class b) */
static double compute_deviation_product(const pp_fit *fit, const double *scores, size_t a,
                                        size_t b) {
  const double *mean_a = pp_get_row(fit->classes.means, a),
               *mean_b = pp_get_row(fit->classes.means, b);
  double sum = 0;
  for (size_t k = 0; k < fit->direction_count; k++)
    sum += (scores[k] - mean_a[k]) * (scores[k] - mean_b[k]);
  return sum;
}

typedef struct class_prediction {
  size_t class_index;
  double cost;
} class_prediction;

static void update_best_prediction(const pp_fit *fit, size_t group, double squared_distance,
                                   class_prediction *best_prediction) {
  double cost = squared_distance - 2 * fit->classes.log_priors[group];
  if (cost < best_prediction->cost - TIE_TOLERANCE)
    *best_prediction = (class_prediction){group, cost};
}

/* Sherman and Morrison's formula takes the row out of the within sums of squares. */
size_t pp_classify_leave_one_out(const pp_fit *fit, const pp_prepared_row *row, size_t true_class,
                                 double weight, double *scores) {
  size_t class_count = fit->classes.means.row_count;
  double degrees_of_freedom = (double)fit->row_count - (double)class_count,
         class_size = fit->classes.sizes[true_class];

  /* Orthogonal to the discriminant directions the class means are equal, and the within-class
   * scatter equals the total. */
  double residual_distance = pp_compute_squared_mahalanobis(&fit->preparation, row);
  for (size_t k = 0; k < fit->direction_count; k++) {
    scores[k] = pp_compute_score(fit, row->standardized, k);
    residual_distance -= pow(scores[k] / fit->score_sd[k], 2);
  }
  residual_distance *= degrees_of_freedom / ((double)fit->row_count - 1);

  /* Removing the only row of a class removes the class, and does not change the within-class
   * scatter. */
  bool is_singleton = class_size < weight * (1 + TIE_TOLERANCE);
  double deviation_scale = is_singleton ? 0 : class_size / (class_size - weight),
         downdate_factor = weight * deviation_scale / degrees_of_freedom;
  double n = (double)fit->row_count, rescaling = (n - weight) / (n - 1); /* to a mean weight of 1 */
  double covariance_scale =
      rescaling * (is_singleton ? 1 : (degrees_of_freedom - 1) / degrees_of_freedom);
  double true_class_distance =
      compute_deviation_product(fit, scores, true_class, true_class) + residual_distance;
  double remaining_variance = 1 - downdate_factor * true_class_distance;
  class_prediction best_prediction = {SIZE_MAX, INFINITY};
  for (size_t group = 0; group < class_count && remaining_variance > MIN_REMAINING_VARIANCE;
       group++) {
    double class_distance =
        compute_deviation_product(fit, scores, group, group) + residual_distance;
    double cross_term =
        compute_deviation_product(fit, scores, group, true_class) + residual_distance;
    if (group != true_class)
      update_best_prediction(
          fit, group,
          covariance_scale *
              (class_distance + downdate_factor * cross_term * cross_term / remaining_variance),
          &best_prediction);
    else if (!is_singleton)
      update_best_prediction(fit, group,
                             covariance_scale * deviation_scale * deviation_scale *
                                 true_class_distance / remaining_variance,
                             &best_prediction);
  }
  return best_prediction.class_index;
}

/* A score has within-class variance 1, so its total sum of squares is 1 + eigenvalue times the
 * within-class one. */
double pp_compute_within_class_sd(const pp_fit *fit, size_t variable) {
  if (!fit->estimator->is_supervised || fit->preparation.is_truncated)
    return NAN;
  double within_fraction = 1, n = (double)fit->row_count;
  for (size_t k = 0; k < fit->direction_count; k++)
    within_fraction -= pow(pp_get_row(fit->correlation, variable)[k], 2) * fit->eigenvalues[k] /
                       (1 + fit->eigenvalues[k]);
  return sqrt(within_fraction * (n - 1) / (n - (double)fit->classes.labels.count));
}

double pp_compute_within_class_covariance(const pp_fit *fit, size_t variable, size_t direction) {
  return pp_get_row(fit->correlation, variable)[direction] / fit->score_sd[direction];
}

static void store_class(const pp_fit *fit, const pp_prepared_row *row, double *scores, size_t index,
                        void *class_indices) {
  ((uint32_t *)class_indices)[index] = (uint32_t)pp_classify_row(fit, row, scores, nullptr);
}

pp_status pp_classify_rows(pp_task *task, pp_pool *pool, const pp_fit *fit,
                           const pp_dataset *dataset, pp_selection *selection,
                           uint32_t *class_indices) {
  *selection = (pp_selection){0, PP_ALLOCATE(pool, uint32_t, dataset->row_count)};
  PP_TRY(pp_check_allocations(pool));
  pp_selection usable;
  PP_TRY(pp_select_scorable_rows(task, pool, fit, dataset, &usable));
  PP_TRY(pp_predict_rows(task, fit, dataset, usable, store_class, class_indices));
  for (size_t i = 0; i < usable.count; i++)
    if (class_indices[i] != UINT32_MAX) {
      class_indices[selection->count] = class_indices[i];
      selection->indices[selection->count++] = (uint32_t)pp_get_selected_row(usable, i);
    }
  return PP_OK;
}
