/* The location, scale and tail transform of each variable, and the values that a gap isolates. */
#include "core/outlier/cell_parts_internal.h"
#include "core/stats/quantile.h"

/* A gap is a ratio of successive deviations from the median. Heavy tails have many gaps of the
 * lower ratio, so it applies only if it isolates at most MAX_NARROW_GAP_FRACTION more rows. */
constexpr double GAP_RATIOS[] = {2.5, 4};
constexpr double MAX_NARROW_GAP_FRACTION = 0.005;

/* Chance gaps are more frequent with fewer rows for each variable, or fewer nonzero deviations
 * below the gap, so the ratio is then raised. The first applies only to the higher ratio, and the
 * two do not compound. */
constexpr double MIN_ROWS_PER_VARIABLE = 8;
constexpr double MAX_GAP_INFLATION = 3;
constexpr double MIN_DEVIATION_COUNT = 12;

/* The tail ratio is the 0.95 quantile of the deviations over their median: 2.9 for a normal
 * variable. The transform is linear within TAIL_COMPRESSION / (ratio - NORMAL_TAIL_RATIO) scales.
 */
constexpr double NORMAL_TAIL_RATIO = 3;
constexpr double TAIL_COMPRESSION = 6;
constexpr double MAX_LINEAR_RANGE = 1000;

/* The variance floor of a feature whose values are all tied, in squared typical deviations. */
constexpr double TIED_VARIANCE = 0.25;

constexpr size_t TIE_SAMPLE_SIZE = 128;

/* Keeps the deviations of finite values finite. */
constexpr double MAX_DEVIATION = 1e300;

static double compute_deviation(const pp_marginal *marginal, double value) {
  double deviation = fabs(value - marginal->median);
  return isgreater(deviation, MAX_DEVIATION) ? MAX_DEVIATION : deviation;
}

static size_t collect_nonzero_deviations(const pp_marginal *marginal, const double *values,
                                         size_t count, double limit, double *deviations) {
  size_t deviation_count = 0;
  for (size_t i = 0; i < count; i++) {
    deviations[deviation_count] = compute_deviation(marginal, values[i]);
    deviation_count +=
        isgreater(deviations[deviation_count], 0) & islessequal(deviations[deviation_count], limit);
  }
  return deviation_count;
}

/* Sets the median, and limits[g] to the deviation below the first gap of gap_ratios[g]. */
static void find_gaps(const double *values, size_t row_count, size_t min_population_size,
                      const double *gap_ratios, double *workspace, pp_marginal *marginal,
                      double *limits) {
  size_t count = 0;
  for (size_t i = 0; i < row_count; i++)
    if (!isnan(values[i]))
      workspace[count++] = values[i];
  marginal->median = count > 0 ? pp_compute_quantile(workspace, count, 0.5) : 0;
  size_t max_isolated_count = pp_min(min_population_size - 1, count / 4);
  count = collect_nonzero_deviations(marginal, values, row_count, INFINITY, workspace);
  if (count == 0)
    return;
  size_t first = count - 1 - pp_min(max_isolated_count, (count - 1) / 2);
  double smallest = pp_select_value(workspace, count, first), largest = smallest;
  for (size_t i = first; i < count; i++)
    largest = workspace[i] > largest ? workspace[i] : largest;
  limits[0] = limits[1] = largest;
  if (largest <= gap_ratios[0] * smallest)
    return;
  pp_sort_by_value(workspace + first, count - first, sizeof(double));
  for (size_t g = 0; g < PP_ARRAY_LENGTH(GAP_RATIOS); g++)
    for (size_t i = count - 1; i > first; i--)
      if (workspace[i] > gap_ratios[g] * workspace[i - 1] &&
          workspace[i] > pow(GAP_RATIOS[g], MIN_DEVIATION_COUNT / (double)i) * workspace[i - 1])
        limits[g] = workspace[i - 1];
}

/* Returns the probability that two of `values` are equal. */
static double estimate_tie_probability(const double *values, size_t count) {
  double sample[TIE_SAMPLE_SIZE];
  size_t size = pp_min(count, TIE_SAMPLE_SIZE), tie_count = 0;
  for (size_t i = 0; i < size; i++)
    sample[i] = values[i * count / size];
  for (size_t i = 0; i < size; i++)
    for (size_t k = 0; k < i; k++)
      tie_count += sample[i] == sample[k];
  return 2 * (double)tie_count / (double)(size * size);
}

static double transform_value(const pp_marginal *marginal, double deviation) {
  double ratio = fmin(fabs(deviation) / marginal->scale / marginal->linear_range, 1e100);
  return copysign(marginal->linear_range * log(ratio + sqrt(ratio * ratio + 1)), deviation);
}

/* Sets the scale and the linear range from the values within max_deviation. Returns the variance
 * floor. */
static double fit_transform(const double *values, size_t row_count, double *workspace,
                            pp_marginal *marginal) {
  marginal->scale = marginal->linear_range = 1;
  size_t count =
      collect_nonzero_deviations(marginal, values, row_count, marginal->max_deviation, workspace);
  if (count == 0)
    return 0;
  double typical = pp_compute_quantile(workspace, count, 0.5);
  double excess = pp_compute_quantile(workspace, count, 0.95) / typical - NORMAL_TAIL_RATIO;
  marginal->linear_range =
      fmax(TAIL_COMPRESSION / fmax(excess, TAIL_COMPRESSION / MAX_LINEAR_RANGE), 1);
  count = 0;
  for (size_t i = 0; i < row_count; i++)
    if (islessequal(compute_deviation(marginal, values[i]), marginal->max_deviation))
      workspace[count++] = values[i];
  double tie_probability = estimate_tie_probability(workspace, count);
  double high = pp_compute_quantile(workspace, count, 0.975);
  marginal->scale = fmax(high / 4 - pp_compute_quantile(workspace, count, 0.025) / 4, typical / 2);
  if (marginal->scale == 0) /* by underflow */
    marginal->scale = typical;
  return TIED_VARIANCE * tie_probability * pow(transform_value(marginal, typical), 2);
}

pp_status pp_fit_marginals(pp_task *task, const pp_cell_sample *sample, size_t min_population_size,
                           pp_marginal *marginals, double *min_gap_ratio, double *min_variances) {
  PP_SCOPED_POOL(scratch);
  size_t variable_count = sample->values.row_count, n = sample->values.column_count;
  double inflation = fmin(sqrt(fmax(MIN_ROWS_PER_VARIABLE * (double)variable_count / (double)n, 1)),
                          MAX_GAP_INFLATION);
  double gap_ratios[] = {GAP_RATIOS[0], inflation * GAP_RATIOS[1]};
  pp_matrix limits = pp_create_matrix(&scratch, variable_count, PP_ARRAY_LENGTH(GAP_RATIOS));
  double *workspace = PP_ALLOCATE(&scratch, double, n);
  uint8_t *gap_counts =
      PP_ALLOCATE(&scratch, uint8_t, n); /* the most limits that a value exceeds */
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < variable_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    marginals[j].level_count = (double)sample->level_counts[j];
    if (sample->level_counts[j] > 0)
      continue;
    const double *values = pp_get_row(sample->values, j);
    double *limit = pp_get_row(limits, j);
    find_gaps(values, n, min_population_size, gap_ratios, workspace, &marginals[j], limit);
    for (size_t i = 0; i < n; i++) {
      double deviation = compute_deviation(&marginals[j], values[i]);
      if (isgreater(deviation, limit[0]))
        gap_counts[i] = (uint8_t)pp_max(gap_counts[i], deviation > limit[1] ? 2 : 1);
    }
  }
  size_t narrow_gap_count = 0;
  for (size_t i = 0; i < n; i++)
    narrow_gap_count += gap_counts[i] == 1;
  size_t g = (double)narrow_gap_count > MAX_NARROW_GAP_FRACTION * (double)n;
  *min_gap_ratio = gap_ratios[g];
  for (size_t j = 0; j < variable_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    marginals[j].max_deviation = pp_get_row(limits, j)[g];
    min_variances[j] = sample->level_counts[j] > 0 ? TIED_VARIANCE
                                                   : fit_transform(pp_get_row(sample->values, j), n,
                                                                   workspace, &marginals[j]);
  }
  return PP_OK;
}

double pp_compute_gap_ratio(const pp_marginal *marginal, double value) {
  double deviation = compute_deviation(marginal, value);
  if (marginal->level_count > 0 || !isgreater(deviation, 0))
    return 0;
  return marginal->max_deviation > 0 ? deviation / marginal->max_deviation : INFINITY;
}

size_t pp_encode_cell(const pp_marginal *marginal, double min_gap_ratio, double value,
                      double *features) {
  size_t level_count = (size_t)marginal->level_count;
  for (size_t level = 0; level < level_count; level++)
    features[level] = isnan(value) ? NAN : value == (double)level ? PP_INDICATOR_VALUE : 0;
  if (level_count > 0)
    return level_count;
  bool is_missing = isnan(value) || pp_compute_gap_ratio(marginal, value) > min_gap_ratio;
  *features = is_missing ? NAN : transform_value(marginal, value - marginal->median);
  return 1;
}

double pp_decode_feature(const pp_marginal *marginal, double feature) {
  double deviation =
      marginal->scale * marginal->linear_range * sinh(feature / marginal->linear_range);
  return fmin(fmax(marginal->median + deviation, marginal->min_value), marginal->max_value);
}
