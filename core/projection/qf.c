/* The quadratic index (Hui 2008, chapter 5).
 *
 * With c = 2 - h^2, its weight exp(-|y_i - y_j|^2 / 4h^2 + |y_i + y_j|^2 / 4c) is a Gaussian in
 * y_i - y_j of bandwidth (1/h^2 + 1/c)^(-1/2), times exp(|y|^2 / 2c) for each of the two rows. */
#include "core/projection/index.h"

#include <float.h>
#include <math.h>

/* Computes `sums` divided by exp(2 * *max_log_weight), the self-pair weight of row *max_weight_row.
 */
static pp_status sum_weighted_pairs(pp_task *task, const pp_problem *problem, pp_pair_sums *sums,
                                    double *max_log_weight, size_t *max_weight_row) {
  pp_matrix y = problem->observations;
  double h2 = problem->bandwidth * problem->bandwidth, c = 2 - h2;
  PP_SCOPED_POOL(scratch);
  double *weights = PP_ALLOCATE(&scratch, double, y.row_count);
  double *bandwidths = pp_create_equal_bandwidths(&scratch, y.column_count, sqrt(h2 * c / 2));
  PP_TRY(pp_check_allocations(&scratch));
  *max_weight_row = 0;
  for (size_t i = 0; i < y.row_count; i++) {
    weights[i] =
        pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count) / (2 * c) +
        (problem->frequencies ? log(problem->frequencies[i]) : 0);
    if (weights[i] > weights[*max_weight_row])
      *max_weight_row = i;
  }
  *max_log_weight = weights[*max_weight_row];
  for (size_t i = 0; i < y.row_count; i++)
    weights[i] -= *max_log_weight;
  PP_TRY(pp_add_pairs(
      task, &(pp_pairs){y, bandwidths, weights, pp_can_use_single_precision(problem)}, sums));
  for (size_t i = 0; i < y.row_count; i++) {
    weights[i] = exp(2 * weights[i]);
    if (problem->frequencies && problem->frequency_variances)
      weights[i] *= 1 - problem->frequency_variances[i] / pow(problem->frequencies[i], 2);
  }
  return pp_add_self_pairs(task, y, weights, sums);
}

/* Returns whether the self-pair term of a row with `squared_norm` is within exp(margin) of DBL_MAX.
 * The margin allows for the polynomial factors. */
static bool is_overflowing(const pp_problem *problem, double h, double squared_norm) {
  double c = 2 - h * h, d = (double)problem->observations.column_count, margin = 20;
  return squared_norm / c - d / 2 * log(h * h * c) - 2 * log((double)problem->row_count) >
         log(DBL_MAX) - margin;
}

static pp_status report_extreme_row(pp_task *task, const pp_problem *problem, size_t extreme_row) {
  const pp_standardized_rows *source = &problem->source->rows;
  pp_matrix y = problem->observations;
  size_t row = pp_get_selected_row(source->selection, extreme_row), extreme_column = 0,
         other_row_count = 0;
  for (size_t j = 1; j < source->dataset->column_count; j++)
    if (fabs(pp_standardize_value(&source->moments[j], source->dataset->columns[j][row])) >
        fabs(pp_standardize_value(&source->moments[extreme_column],
                                  source->dataset->columns[extreme_column][row])))
      extreme_column = j;
  for (size_t i = 0; i < y.row_count; i++)
    other_row_count +=
        i != extreme_row &&
        is_overflowing(problem, problem->bandwidth,
                       pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count));
  row = pp_get_source_row(problem->source->basis.prepared, row) + 1;
  if (other_row_count > 0)
    return pp_raise_data_error(task, PP_ERROR_QF_EXTREME_ROWS, .counts = {row, other_row_count},
                               .name = source->dataset->schema.columns[extreme_column].name);
  return pp_raise_data_error(task, PP_ERROR_QF_EXTREME_ROW, .counts = {row},
                             .name = source->dataset->schema.columns[extreme_column].name);
}

/* Reports a specific row only if the most extreme of n normal rows would not overflow too.
 * `max_squared_norm` approximates the squared norm of that row (Laurent and Massart 2000). */
static pp_status report_overflow(pp_task *task, const pp_problem *problem, size_t max_weight_row) {
  size_t d = problem->observations.column_count;
  double log_n = log((double)problem->row_count);
  double max_squared_norm = (double)d + 2 * sqrt((double)d * log_n) + 2 * log_n;
  if (!is_overflowing(problem, problem->bandwidth, max_squared_norm))
    return report_extreme_row(task, problem, max_weight_row);
  if (!is_overflowing(problem, pp_compute_optimal_bandwidth(problem->row_count, d),
                      max_squared_norm))
    return pp_raise_data_error(task, PP_ERROR_QF_BANDWIDTH_OVERFLOW, .value = problem->bandwidth);
  return pp_raise_data_error(task, PP_ERROR_QF_RANK_OVERFLOW, .counts = {d});
}

static pp_status solve_qf(pp_task *task, pp_pool *pool, const pp_problem *problem,
                          pp_solution *solution) {
  size_t d = problem->observations.column_count;
  double h2 = problem->bandwidth * problem->bandwidth, c = 2 - h2, max_log_weight = 0;
  if (!(c > 0))
    return pp_raise_input_error(task, PP_ERROR_QF_BANDWIDTH_RANGE);
  size_t max_weight_row = 0;
  pp_pair_sums sums = pp_create_pair_sums(pool, d);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(sum_weighted_pairs(task, problem, &sums, &max_log_weight, &max_weight_row));

  /* The multiple of the identity is added after the decomposition, where it cannot reduce the
   * precision of the eigenvectors. */
  double alpha = (1 - 1 / h2) / c, beta = alpha + 1 / h2;
  pp_scale_matrix(sums.second_moments, 2 * alpha * beta);
  pp_add_scaled_matrix(sums.cross_moments, alpha * alpha + beta * beta, sums.second_moments);
  PP_TRY(pp_solve_symmetric_matrix(task, sums.second_moments, solution));
  double shift = sums.total_weight * alpha * alpha * h2 * c;
  double log_factor =
      2 * max_log_weight - (double)d / 2 * log(h2 * c) - 2 * log((double)problem->row_count);
  for (size_t k = 0; k < d; k++) {
    double scaled = solution->eigenvalues[k] + shift;
    solution->eigenvalues[k] = scaled > 0 ? exp(log(scaled) + log_factor) : 0;
  }
  if (isinf(solution->eigenvalues[0] * (double)d))
    return problem->source ? report_overflow(task, problem, max_weight_row) : PP_TOO_BIG;
  return PP_OK;
}

static const pp_index INDEX = {.input = PP_DISTINCT_ROWS, .solve = solve_qf};

const pp_estimator pp_qf_estimator = {.option_flags = PP_HAS_BANDWIDTH,
                                      .test_kind = PP_NOISE_TEST,
                                      .noise_eigenvalue = NAN,
                                      .compute_default_bandwidth = pp_compute_optimal_bandwidth,
                                      .sums_over_pairs = true,
                                      .fit = pp_fit_projection,
                                      .index = &INDEX};
