#include "core/inference/dimension.h"

#include "core/base/parallel.h"
#include "core/estimator/predict.h"
#include "core/projection/lda.h"
#include "core/stats/distributions.h"

#include <math.h>

/* Satterthwaite's approximation: a multiple of a chi-square with the same mean and variance. */
static double compute_unequal_covariance_p_value(const pp_fit *fit, size_t signal_count,
                                                 double bartlett) {
  pp_matrix moments = pp_get_lda_parameters(fit)->null_moments;
  if (moments.row_count == 0)
    return NAN;
  double mean = pp_get_row(moments, signal_count)[0],
         scale = pp_get_row(moments, signal_count)[1] / mean;
  return bartlett > 0 ? pp_compute_chi_square_survival(bartlett / scale, mean / scale) : 1;
}

pp_dimension_test pp_test_dimension(const pp_fit *fit, size_t signal_count) {
  double n = (double)fit->row_count, m = (double)fit->preparation.whitener.column_count;
  double class_count = (double)fit->classes.labels.count, log_ratio = 0;
  for (size_t k = signal_count; k < fit->direction_count; k++)
    log_ratio += log1p(fit->eigenvalues[k]);

  double a = m - (double)signal_count, b = class_count - 1 - (double)signal_count;
  double power = a * a + b * b > 5 ? sqrt((a * a * b * b - 4) / (a * a + b * b - 5)) : 1;
  double multiplier = n - 1 - (m + class_count) / 2;
  pp_dimension_test test = {.wilks_lambda = exp(-log_ratio),
                            .df1 = a * b,
                            .df2 = multiplier * power - a * b / 2 + 1,
                            .likelihood_ratio = (n - class_count) * log_ratio,
                            .bartlett_statistic = multiplier * log_ratio};
  test.f_statistic = expm1(log_ratio / power) * test.df2 / test.df1;
  test.p_value = pp_compute_f_survival(test.f_statistic, test.df1, test.df2);
  test.p_likelihood_ratio = pp_compute_chi_square_survival(test.likelihood_ratio, test.df1);
  test.p_bartlett = pp_compute_chi_square_survival(test.bartlett_statistic, test.df1);
  test.p_unequal_covariance =
      compute_unequal_covariance_p_value(fit, signal_count, test.bartlett_statistic);
  return test;
}

pp_status pp_check_roots_testable(pp_task *task, const pp_fit *fit) {
  if (!pp_has_directions(fit) || !pp_get_lda_parameters(fit)->has_fractional_weights)
    return PP_OK;
  return pp_raise_input_error(task, PP_ERROR_FRACTIONAL_CLASS_WEIGHTS);
}

double pp_test_equal_covariance(const pp_fit *fit) {
  return pp_has_directions(fit) ? pp_get_lda_parameters(fit)->box_p_value : NAN;
}

/* Bounds the leverage correction, which diverges for the only row that varies in some direction. */
constexpr double MAX_LEVERAGE = 0.5;

/* Weighted sums over the rows. */
typedef struct influence_sums {
  double within_class_df;
  pp_matrix values; /* for each row and root, the influence with its leverage correction */
  size_t *groups;   /* each row's class, or SIZE_MAX if it is alone in it or has none */
  double *row_weights;
  double *class_weights; /* for each class */
  pp_matrix sums;        /* of `values`, for each class and root */
  pp_matrix couplings;   /* squared influences on entry (k, j) of B - root k * W; the last column
                          * pools the directions j in which the class means do not differ */
  double *diagonal_bias; /* for each root, from the second-order terms in entry (k, k) */
} influence_sums;

static void add_influence(const pp_fit *fit, const pp_prepared_row *row, size_t index,
                          double *residuals, const influence_sums *totals) {
  size_t class_index = totals->groups[index], count = fit->direction_count;
  const double *means = pp_get_row(fit->classes.means, class_index);
  double weight = totals->row_weights[index], size = fit->classes.sizes[class_index];
  double null_square = pp_compute_squared_mahalanobis(&fit->preparation, row);
  for (size_t k = 0; k < count; k++) {
    double score = pp_compute_score(fit, row->standardized, k);
    null_square -= pow(score / fit->score_sd[k], 2);
    residuals[k] = score - means[k];
  }
  null_square = fmax(0, null_square) * totals->within_class_df / ((double)fit->row_count - 1);
  double leverage = (null_square + pp_compute_dot_product(residuals, residuals, count)) /
                    totals->within_class_df * size / (size - 1);
  totals->class_weights[class_index] += weight;
  for (size_t k = 0; k < count; k++) {
    double root = fit->eigenvalues[k], residual = residuals[k], excess = residual * residual - 1;
    double influence =
        (2 * means[k] * residual - root * excess) / (1 - fmin(leverage, MAX_LEVERAGE));
    pp_get_row(totals->values, index)[k] = influence;
    pp_get_row(totals->sums, class_index)[k] += weight * influence;
    totals->diagonal_bias[k] += weight * (root * excess * excess - 2 * means[k] * pow(residual, 3));
    double slope = means[k] - root * residual, *couplings = pp_get_row(totals->couplings, k);
    for (size_t j = 0; j < count; j++)
      couplings[j] += weight * pow(slope * residuals[j] + means[j] * residual, 2);
    couplings[count] += weight * slope * slope * null_square;
  }
}

static pp_status sum_influences(pp_task *task, pp_pool *pool, const pp_dataset *source,
                                const pp_fit *fit, influence_sums *totals) {
  PP_SCOPED_POOL(scratch);
  pp_prepared_data prepared;
  PP_TRY(pp_apply_preparation(task, &scratch, source, &fit->preparation, &prepared));
  const pp_dataset *dataset = prepared.rows.dataset;
  size_t row_count = prepared.rows.selection.count, class_count = fit->classes.labels.count;
  *totals = (influence_sums){
      .within_class_df = (double)fit->row_count - (double)class_count,
      .values = pp_create_matrix(pool, row_count, fit->direction_count),
      .groups = PP_ALLOCATE(pool, size_t, row_count),
      .row_weights = PP_ALLOCATE(pool, double, row_count),
      .class_weights = PP_ALLOCATE(pool, double, class_count),
      .sums = pp_create_matrix(pool, class_count, fit->direction_count),
      .couplings = pp_create_matrix(pool, fit->direction_count, fit->direction_count + 1),
      .diagonal_bias = PP_ALLOCATE(pool, double, fit->direction_count)};
  pp_prepared_row row = pp_create_prepared_row(&scratch, &fit->preparation);
  double *residuals = PP_ALLOCATE(&scratch, double, fit->direction_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < row_count; i++) {
    PP_TRY(pp_check_interrupt(task));
    size_t row_index = pp_get_selected_row(prepared.rows.selection, i);
    size_t class_index =
        pp_find_class_index(&fit->classes, pp_get_value(&dataset->classes, row_index));
    totals->groups[i] =
        class_index != SIZE_MAX && fit->classes.sizes[class_index] > 1.5 ? class_index : SIZE_MAX;
    if (totals->groups[i] == SIZE_MAX)
      continue;
    totals->row_weights[i] = pp_get_row_weight(dataset, row_index);
    pp_standardize_block(&prepared.rows, i, 1, row.standardized, 1);
    add_influence(fit, &row, i, residuals, totals);
  }
  return PP_OK;
}

/* How far an off-diagonal entry of this `variance` moves an eigenvalue that lies `gap` above
 * another. It is variance / gap to second order, and stays finite for tied eigenvalues. */
static double compute_repulsion(double gap, double variance) {
  return copysign(sqrt(gap * gap + 4 * variance) - fabs(gap), gap) / 2;
}

/* The bias of root k to order 1 / n, by perturbation of the eigenproblem. */
static double estimate_bias(const pp_fit *fit, const influence_sums *totals, size_t k) {
  const double *couplings = pp_get_row(totals->couplings, k);
  double root = fit->eigenvalues[k],
         scale = 1 / (totals->within_class_df * totals->within_class_df);
  double bias = ((double)fit->classes.labels.count - 1) / totals->within_class_df +
                totals->diagonal_bias[k] * scale;
  for (size_t j = 0; j < fit->direction_count; j++)
    if (j != k)
      bias += compute_repulsion(root - fit->eigenvalues[j], couplings[j] * scale);
  double null_count = (double)fit->preparation.whitener.column_count - (double)fit->direction_count;
  if (null_count > 0)
    bias +=
        null_count * compute_repulsion(root, couplings[fit->direction_count] * scale / null_count);
  return bias;
}

/* The t whose two-sided tail is `alpha`, by bisection of log(t). */
static double find_student_critical(double alpha, double df) {
  double low = -40, high = 300;
  for (int step = 0; step < 64; step++) {
    double middle = (low + high) / 2;
    *(pp_compute_f_survival(exp(2 * middle), 1, df) > alpha ? &low : &high) = middle;
  }
  return exp(high);
}

/* Class sizes count as fixed, so each influence is centred within its class. Their kurtosis gives
 * Satterthwaite's degrees of freedom. The distribution is nearest to normal for log(1 + root). */
static pp_root_interval compute_root_interval(const pp_fit *fit, const influence_sums *totals,
                                              size_t k, double alpha) {
  double squares = 0, fourth_powers = 0, root = fit->eigenvalues[k];
  for (size_t i = 0; i < totals->values.row_count; i++) {
    size_t class_index = totals->groups[i];
    if (class_index == SIZE_MAX)
      continue;
    double size = fit->classes.sizes[class_index];
    double centred = pp_get_row(totals->values, i)[k] -
                     pp_get_row(totals->sums, class_index)[k] / totals->class_weights[class_index];
    double square = centred * centred * size / (size - 1);
    squares += totals->row_weights[i] * square;
    fourth_powers += totals->row_weights[i] * square * square;
  }
  double relative_variance = fourth_powers / (squares * squares) - 1 / (double)fit->row_count;
  double df = 2 / fmax(relative_variance, 2 / totals->within_class_df);
  double standard_error = sqrt(squares) / totals->within_class_df / (1 + root);
  double centre = log1p(root) - estimate_bias(fit, totals, k) / (1 + root) +
                  standard_error * standard_error / 2;
  double half_width = find_student_critical(alpha, df) * standard_error;
  return (pp_root_interval){fmax(0, expm1(centre - half_width)),
                            fmax(0, expm1(centre + half_width))};
}

/* Hwang's limit distribution, with the variance taken from the rows and small-sample corrections.
 */
pp_status pp_find_root_intervals(pp_task *task, const pp_dataset *dataset, const pp_fit *fit,
                                 double alpha, pp_root_interval *intervals) {
  PP_SCOPED_POOL(scratch);
  influence_sums totals = {};
  PP_TRY(sum_influences(task, &scratch, dataset, fit, &totals));
  for (size_t k = 0; k < fit->direction_count; k++) {
    PP_TRY(pp_check_interrupt(task));
    intervals[k] = compute_root_interval(fit, &totals, k, alpha);
  }
  return PP_OK;
}
