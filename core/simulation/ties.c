#include "core/simulation/ties_internal.h"

#include "core/base/parallel.h"
#include "core/linalg/decomposition.h"

#include <math.h>

constexpr size_t MIN_POINT_MASS = 10; /* rows */
constexpr int MAX_DUPLICATION_FACTOR =
    4; /* a larger common factor of the counts is taken as intentional */
constexpr size_t MIN_GROUPS_FOR_FACTOR = 10; /* 10 counts are all even with probability 0.001 */

/* A group is a point mass if it holds this fraction of the rows. */
constexpr double POINT_MASS_FRACTION = 0.1;

/* Above this expected number of ties per distinct row, excess ties indicate non-normality, such as
 * two clusters of binary answers, rather than duplicate records. */
constexpr double COARSE_GRID_TIE_RATE = 0.25;

/* Returns the number of times the whole table was duplicated: a common factor of all counts. */
static double find_duplication_factor(const pp_tie_groups *ties) {
  for (int factor = MAX_DUPLICATION_FACTOR; factor > 1 && ties->rows.count >= MIN_GROUPS_FOR_FACTOR;
       factor--) {
    size_t i = 0;
    while (i < ties->rows.count && fmod(ties->counts[i], factor) == 0)
      i++;
    if (i == ties->rows.count)
      return factor;
  }
  return 1;
}

/* A group is also a point mass if it exceeds the sampling error of n rows, sqrt(n), with rows
 * counted in units of the geometric mean group size. Large weights alone therefore create no point
 * mass. */
static double compute_point_mass_threshold(const double *counts, size_t group_count, double total) {
  double mean_log_count = 0;
  for (size_t i = 0; i < group_count; i++)
    mean_log_count += counts[i] > 1 ? log(counts[i]) / (double)group_count : 0;
  return fmax(MIN_POINT_MASS, fmin(POINT_MASS_FRACTION * total, sqrt(total * exp(mean_log_count))));
}

/* Computes the log volume of a quantization cell in whitened coordinates. A continuous variable
 * contributes an edge of length 1. */
static pp_status compute_log_cell_volume(pp_task *task, const pp_tie_groups *ties,
                                         double *log_volume) {
  const pp_preparation *preparation = &ties->prepared->preparation;
  PP_SCOPED_POOL(scratch);
  pp_matrix displacements;
  PP_TRY(
      pp_compute_displacements(task, &scratch, preparation, preparation->whitener, &displacements));
  pp_matrix edges = pp_clone_matrix(&scratch, displacements);
  pp_matrix gram =
      pp_create_matrix(&scratch, displacements.column_count, displacements.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < edges.row_count; j++) {
    const pp_resolution *resolution = &ties->resolutions[j];
    if (resolution->whitened_norm > 0)
      pp_scale_matrix(pp_slice_rows(edges, j, 1),
                      (resolution->whitened_step > 0 ? resolution->whitened_step : 1) /
                          resolution->whitened_norm);
  }
  pp_compute_gram_matrix(PP_TRANSPOSE_A, edges, gram);
  *log_volume = pp_factor_cholesky(gram) ? pp_compute_log_determinant(gram) / 2 : -INFINITY;
  return PP_OK;
}

/* Returns the log ratio of a row's cell volume to the mean cell volume. A continuous value has
 * width 0, and a missing value has width sqrt(2 pi). */
static double compute_log_volume_ratio(const pp_tie_groups *ties, size_t group_index) {
  const pp_preparation *preparation = &ties->prepared->preparation;
  const pp_dataset *source = ties->prepared->encoded;
  size_t row = pp_get_source_row(ties->prepared, pp_get_selected_row(ties->rows, group_index));
  double sum = 0;
  for (size_t j = 0; j < source->column_count; j++) {
    const pp_resolution *resolution = &ties->resolutions[j];
    if (resolution->whitened_norm == 0)
      continue;
    double value = source->columns[j][row], width = sqrt(2 * M_PI);
    if (!isnan(value)) {
      if (resolution->whitened_step == 0)
        return -INFINITY;
      pp_interval interval = pp_get_standardized_interval(preparation, ties->resolutions, j, value);
      width = resolution->whitened_norm * (interval.upper - interval.lower);
    }
    sum += log(width / (resolution->whitened_step > 0 ? resolution->whitened_step : 1));
  }
  return sum;
}

/* Computes the probability of each group's cell under the normal distribution. */
static pp_status compute_cell_probabilities(pp_task *task, const pp_tie_groups *ties,
                                            double *probabilities) {
  pp_standardized_rows standardized_rows = ties->prepared->rows;
  standardized_rows.selection = ties->rows;
  PP_SCOPED_POOL(scratch);
  pp_matrix y = {};
  double log_volume = 0;
  for (size_t i = 0; i < ties->rows.count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    double log_volume_ratio = compute_log_volume_ratio(ties, i);
    if (isinf(log_volume_ratio))
      continue;
    if (!y.data) {
      PP_TRY(pp_project_standardized_rows(task, &scratch, &standardized_rows,
                                          ties->prepared->preparation.whitener, &y));
      PP_TRY(compute_log_cell_volume(task, ties, &log_volume));
    }
    double squared_norm =
        pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count);
    probabilities[i] = fmin(1, exp(log_volume + log_volume_ratio -
                                   (squared_norm + (double)y.column_count * log(2 * M_PI)) / 2));
  }
  return PP_OK;
}

/* Returns the expected number of rows after the first in a nonempty cell with Poisson mean `mean`.
 */
static double compute_expected_ties(double mean) {
  return mean > 1e-6 ? mean / -expm1(-mean) - 1 : mean / 2;
}

/* The margins allow for the error of the normal approximation in a cell, and for Poisson noise. A
 * single tie is a duplicate unless `expected` is at least 0.5. */
static bool has_excess_ties(double observed, double expected) {
  return observed > fmin(2 * expected, 1.1 * expected + 2.5 * sqrt(expected));
}

/* Removing every tie would deplete the center, where most random ties occur. Each group therefore
 * keeps the expected fraction of its ties, and fractional remainders carry over to the next group.
 */
static void remove_duplicates(size_t group_count, const double *probabilities, double record_count,
                              double point_mass_threshold, double duplicate_rate, double *counts) {
  double remainder = 0;
  for (size_t i = 0; i < group_count; i++) {
    if (counts[i] >= point_mass_threshold)
      continue;
    double expected_ties = compute_expected_ties(record_count * probabilities[i]);
    remainder += (counts[i] - 1) * expected_ties / (expected_ties + duplicate_rate);
    counts[i] = 1 + fmin(floor(remainder), counts[i] - 1);
    remainder -= counts[i] - 1;
  }
}

pp_status pp_count_observations(pp_task *task, const pp_tie_groups *ties, double *observations) {
  size_t group_count = ties->rows.count;
  PP_SCOPED_POOL(scratch);
  double *probabilities = PP_ALLOCATE(&scratch, double, group_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_cell_probabilities(task, ties, probabilities));
  double factor = find_duplication_factor(ties), total = 0, observed = 0, expected = 0,
         tie_rate = 0;
  for (size_t i = 0; i < group_count; i++)
    total += observations[i] = ties->counts[i] / factor;
  double point_mass_threshold = compute_point_mass_threshold(observations, group_count, total);
  for (size_t i = 0; i < group_count; i++) {
    tie_rate += compute_expected_ties((double)group_count * probabilities[i]) / (double)group_count;
    if (observations[i] < point_mass_threshold) {
      observed += observations[i] - 1;
      expected += compute_expected_ties(total * probabilities[i]);
    }
  }
  if (has_excess_ties(observed, expected) && tie_rate < COARSE_GRID_TIE_RATE)
    remove_duplicates(group_count, probabilities, (double)group_count * (1 + tie_rate),
                      point_mass_threshold, (observed - expected) / (double)group_count,
                      observations);
  return PP_OK;
}
