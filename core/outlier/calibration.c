/* Fits t distributions to the upper quantiles of a block's residuals and distances. */
#include "core/outlier/cell_parts_internal.h"
#include "core/stats/distributions.h"
#include "core/stats/quantile.h"

/* A row that deviates in every variable has a larger residual variance, as under a multivariate t
 * with ROW_SCALE_DF degrees of freedom. The limit keeps two incorrect cells from masking each
 * other. */
constexpr double ROW_SCALE_DF = 16;
constexpr double MAX_ROW_VARIANCE = 4;

/* Scales are matched at TAIL_PROBABILITY, and the shape between it and BODY_PROBABILITY. */
constexpr double BODY_PROBABILITY = 0.8;
constexpr double TAIL_PROBABILITY = 0.97;

/* Standard normal quantiles at those probabilities: of the absolute value, and one-sided. */
constexpr double ABSOLUTE_BODY = 1.2815516;
constexpr double ABSOLUTE_TAIL = 2.1700904;
constexpr double SIGNED_BODY = 0.8416212;
constexpr double SIGNED_TAIL = 1.8807936;

/* With fewer than MIN_DF degrees of freedom, next to nothing would be an outlier. The body of the
 * distribution is weaker evidence than its tail, so it has a higher limit. */
constexpr double MIN_DF = 4;
constexpr double MIN_BODY_DF = 8;
constexpr double MAX_DF = 200;

/* The rows beyond the quantile that determines the residuals' degrees of freedom. */
constexpr double MIN_TAIL_ROW_COUNT = 3;

void pp_compute_block_statistics(const pp_block *block, const pp_block_residuals *residuals,
                                 double fitted_weight, double *statistics) {
  double p = (double)block->variable_count;
  double remainder = fmax(1 - fitted_weight * (1 + residuals->distance), 0.05); /* 1 - leverage */
  double inflation = (double)block->feature_count / (double)pp_max(residuals->observed_count, 1);
  double distance = inflation * residuals->distance / remainder;
  double unit = p / fmax(block->calibration->median_distance, 0.3 * p);
  for (size_t j = 0; j < block->variable_count; j++) {
    double square = residuals->squared_residuals[j];
    double other = inflation * residuals->other_distances[j] + distance * (1 - remainder);
    double variance = (ROW_SCALE_DF + unit * (other > 0 ? other : 0)) / (ROW_SCALE_DF + p);
    variance = variance < MAX_ROW_VARIANCE ? variance : MAX_ROW_VARIANCE;
    statistics[j] = sqrt(square / (variance * remainder * (remainder + fitted_weight * square)));
  }
  statistics[block->variable_count] = cbrt(distance);
}

double pp_compute_column_quantile(pp_matrix matrix, size_t column, double probability,
                                  double *workspace) {
  size_t count = 0;
  for (size_t i = 0; i < matrix.row_count; i++) {
    workspace[count] = pp_get_row(matrix, i)[column];
    count += !isnan(workspace[count]);
  }
  return count > 0 ? pp_compute_quantile(workspace, count, probability) : 0;
}

/* The inverse of pp_convert_t_to_normal. */
static double convert_normal_to_t(double z, double df) {
  return sqrt(df * expm1(z * z / (df - 0.5)));
}

/* Returns the degrees of freedom at which the t quantiles that correspond to the normal quantiles
 * `high` and `low` have the given `ratio`. Callers reduce a sample's ratio by about its standard
 * error, so that noise is not taken for a heavy tail. */
static double solve_df(double high, double low, double ratio, double min_df) {
  double max_df = MAX_DF;
  for (int iteration = 0; iteration < 24; iteration++) {
    double df = sqrt(min_df * max_df);
    bool is_too_heavy = convert_normal_to_t(high, df) > ratio * convert_normal_to_t(low, df);
    *(is_too_heavy ? &min_df : &max_df) = df;
  }
  return min_df;
}

static void calibrate_distance(pp_matrix statistics, double max_df, double *workspace,
                               pp_block_calibration *calibration) {
  size_t p = statistics.column_count - 1;
  double center = pp_compute_column_quantile(statistics, p, 0.5, workspace);
  double body = pp_compute_column_quantile(statistics, p, BODY_PROBABILITY, workspace) - center;
  double tail = pp_compute_column_quantile(statistics, p, TAIL_PROBABILITY, workspace) - center;
  double ratio = tail / fmax(body, 1e-9) * exp(-1.5 / sqrt((double)statistics.row_count));
  double df = fmin(solve_df(SIGNED_TAIL, SIGNED_BODY, ratio, MIN_DF), max_df);
  calibration->distance_center = center;
  calibration->distance_df = df;
  /* The floor is the scale for a normal distribution (Wilson and Hilferty 1931). */
  calibration->distance_scale =
      fmax(tail / convert_normal_to_t(SIGNED_TAIL, df),
           sqrt(2 / (9 * (double)p)) * fmax(center, 0.8 * cbrt((double)p)));
}

/* The variables have their own scales but share the degrees of freedom, which are estimated from
 * the largest residual of each row. That bounds the fraction of rows with a small p-value. */
pp_status pp_calibrate_block(pp_matrix statistics, const pp_block *block, pp_marginal *marginals) {
  PP_SCOPED_POOL(scratch);
  size_t n = statistics.row_count, p = block->variable_count, count = 0;
  double *residuals = PP_ALLOCATE(&scratch, double, n *p),
         *maxima = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  double quantiles[PP_MAX_BLOCK_VARIABLES], max_df = fmax((double)n - (double)p, 3);
  calibrate_distance(statistics, max_df, residuals, block->calibration);
  /* A variable's own tail quantile is noisy, so it is at least that of a normal distribution with
   * the block's typical scale. That scale exceeds 1 if there are few rows for each variable. */
  double body_sum = 0;
  for (size_t j = 0; j < p; j++) {
    quantiles[j] = pp_compute_column_quantile(statistics, j, TAIL_PROBABILITY, residuals);
    body_sum += pp_compute_column_quantile(statistics, j, BODY_PROBABILITY, residuals);
  }
  for (size_t j = 0; j < p; j++)
    quantiles[j] =
        fmax(quantiles[j], ABSOLUTE_TAIL * fmax(body_sum / (double)p / ABSOLUTE_BODY, 1));
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < p; j++)
      if (!isnan(pp_get_row(statistics, i)[j])) {
        residuals[count] = pp_get_row(statistics, i)[j] / quantiles[j];
        maxima[i] = residuals[count] > maxima[i] ? residuals[count] : maxima[i];
        count++;
      }
  double df = max_df, row_fraction = fmax(1 - TAIL_PROBABILITY, MIN_TAIL_ROW_COUNT / (double)n);
  if (count > 0) {
    double tail = pp_compute_quantile(residuals, count, TAIL_PROBABILITY);
    double ratio = tail / fmax(pp_compute_quantile(residuals, count, BODY_PROBABILITY), 1e-9);
    df = fmin(df, solve_df(ABSOLUTE_TAIL, ABSOLUTE_BODY, ratio * exp(-1 / sqrt((double)count)),
                           MIN_BODY_DF));
  }
  if (1.5 * row_fraction < (1 - TAIL_PROBABILITY) * (double)p && row_fraction < 1) {
    double z = sqrt(pp_compute_chi_square_critical_value(row_fraction / (double)p, 1));
    double ratio = pp_compute_quantile(maxima, n, 1 - row_fraction) *
                   exp(-0.1 / sqrt(row_fraction * (double)n));
    df = fmin(df, solve_df(z, ABSOLUTE_TAIL, ratio, MIN_DF));
  }
  block->calibration->residual_df = df;
  for (size_t j = 0; j < p; j++)
    marginals[block->variables[j]].residual_scale =
        quantiles[j] / convert_normal_to_t(ABSOLUTE_TAIL, df);
  return PP_OK;
}
