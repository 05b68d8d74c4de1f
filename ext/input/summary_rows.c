#include "ext/input/summary_rows_internal.h"

#include <string.h>

constexpr size_t MIN_DATA_ROWS = 5;

/* A row of means is reported if a data row would be as close to them with a lower probability. */
constexpr double MAX_P_VALUE = 2e-5;

/* A value in this fraction of the rows is no evidence, as with the zeros of a sparse table. */
constexpr double COMMON_FRACTION = 0.25;

void pp_record_boundary_values(const pp_scanner *scanner, pp_parsed_column *column) {
  size_t row_count = scanner->buffered_row_count,
         new_count = pp_min(row_count, PP_BOUNDARY_ROW_COUNT);
  double *bottom = column->boundary_values[PP_BOTTOM];
  memmove(bottom + new_count, bottom, (PP_BOUNDARY_ROW_COUNT - new_count) * sizeof *bottom);
  for (size_t i = 0; i < new_count; i++) {
    bottom[i] = column->values ? column->values[row_count - 1 - i] : NAN;
    if (scanner->scanned_row_count == row_count)
      column->boundary_values[PP_TOP][i] = column->values ? column->values[i] : NAN;
  }
}

/* The row at `offset` summarizes the data rows, which are all rows except those from `first_offset`
 * to `last_offset`. An offset is a distance from `end`. */
typedef struct hypothesis {
  const pp_scanner *scanner;
  const pp_parsed_column *const *variables;
  size_t variable_count;
  pp_table_end end;
  size_t offset, first_offset, last_offset;
} hypothesis;

/* Converts an offset to a row index, or the reverse. */
static size_t convert_offset(const hypothesis *test, size_t offset) {
  return test->end == PP_TOP ? offset : test->scanner->scanned_row_count - 1 - offset;
}

static size_t get_block_row_offset(const hypothesis *test, size_t i) {
  return convert_offset(test,
                        test->scanner->scanned_row_count - test->scanner->buffered_row_count + i);
}

static double get_tested_value(const hypothesis *test, const pp_parsed_column *column) {
  return column->boundary_values[test->end][test->offset];
}

typedef struct data_total {
  double sum, count;
} data_total;

static data_total sum_data_rows(const hypothesis *test, const pp_parsed_column *column) {
  data_total total = {column->statistics.sum, (double)column->statistics.number_count};
  for (size_t i = test->first_offset; i <= test->last_offset; i++)
    if (!isnan(column->boundary_values[test->end][i]))
      total.sum -= column->boundary_values[test->end][i], total.count--;
  return total;
}

/* Statistics of the data rows in the current block. */
typedef struct block_statistics {
  double count, near_count, min_value, max_value, sum_of_squares;
} block_statistics;

/* `near_count` counts the values within `tolerance` of `center`. `sum_of_squares` is about it. */
static block_statistics summarize_block(const hypothesis *test, const pp_parsed_column *column,
                                        double center, double tolerance) {
  block_statistics block = {.min_value = INFINITY, .max_value = -INFINITY};
  for (size_t i = 0; column->values && i < test->scanner->buffered_row_count; i++) {
    double value = column->values[i];
    size_t offset = get_block_row_offset(test, i);
    if (isnan(value) || (offset >= test->first_offset && offset <= test->last_offset))
      continue;
    block.count++;
    block.near_count += fabs(value - center) <= tolerance;
    block.min_value = value < block.min_value ? value : block.min_value;
    block.max_value = value > block.max_value ? value : block.max_value;
    block.sum_of_squares += (value - center) * (value - center);
  }
  return block;
}

/* Returns 0.75 units in the last decimal digit of `value`, since the data are rounded too. */
static double get_rounding_tolerance(double value) {
  double unit = 1;
  while (unit > 1e-9 * fabs(value) && fabs(remainder(value, unit)) > 1e-5 * unit)
    unit /= 10;
  return 0.75 * unit;
}

typedef bool statistic_predicate(const hypothesis *test, const pp_parsed_column *column,
                                 double value);

/* A total may be of unrounded terms. The last term of a doubling series is no total. */
static bool is_total(const hypothesis *test, const pp_parsed_column *column, double value) {
  if (!(fabs(sum_data_rows(test, column).sum - value) < 1e-3 * fabs(value)))
    return false;
  block_statistics block = summarize_block(test, column, value, 0);
  return fmax(-block.min_value, block.max_value) < 0.49 * fabs(value);
}

static bool is_mean(const hypothesis *test, const pp_parsed_column *column, double value) {
  data_total total = sum_data_rows(test, column);
  double error = fabs(total.sum / total.count - value);
  return error < 1 && error <= get_rounding_tolerance(value);
}

/* Accepts the sample and the population standard deviation. */
static bool is_sd(const hypothesis *test, const pp_parsed_column *column, double value) {
  data_total total = sum_data_rows(test, column);
  block_statistics block = summarize_block(test, column, total.sum / total.count, 0);
  return fmin(fabs(sqrt(block.sum_of_squares / (block.count - 1)) - value),
              fabs(sqrt(block.sum_of_squares / block.count) - value)) <=
         get_rounding_tolerance(value);
}

static bool is_minimum(const hypothesis *test, const pp_parsed_column *column, double value) {
  return summarize_block(test, column, value, 0).min_value == value;
}

static bool is_maximum(const hypothesis *test, const pp_parsed_column *column, double value) {
  return summarize_block(test, column, value, 0).max_value == value;
}

/* Counts the variables in which the row equals the statistic. Returns 0 if they are fewer than 2,
 * or fewer than `min_fraction` of the variables. */
static size_t count_matches(const hypothesis *test, statistic_predicate *is_statistic,
                            double min_fraction) {
  size_t match_count = 0;
  for (size_t j = 0; j < test->variable_count; j++) {
    double value = get_tested_value(test, test->variables[j]);
    match_count += !isnan(value) && is_statistic(test, test->variables[j], value);
    if ((double)(j + 1 - match_count) > (1 - min_fraction) * (double)test->variable_count)
      return 0;
  }
  return match_count >= 2 ? match_count : 0;
}

static bool has_mean_label(const hypothesis *test) {
  for (size_t j = 0; j < test->scanner->parsed_count; j++) {
    const pp_nonnumeric_values *labels = &test->scanner->parsed_columns[j].statistics.nonnumeric;
    if (labels->mean_label_count == 1 &&
        labels->last_mean_label_row == convert_offset(test, test->offset))
      return true;
  }
  return false;
}

/* Returns sqrt(1 - r^2), for the correlation r of two columns about the tested row. */
static double compute_residual_fraction(const hypothesis *test, const pp_parsed_column *a,
                                        const pp_parsed_column *b) {
  double xx = 0, xy = 0, yy = 0;
  for (size_t i = 0; a->values && b->values && i < test->scanner->buffered_row_count; i++) {
    double dx = a->values[i] - get_tested_value(test, a),
           dy = b->values[i] - get_tested_value(test, b);
    if (get_block_row_offset(test, i) > test->last_offset && !isnan(dx + dy))
      xx += dx * dx, xy += dx * dy, yy += dy * dy;
  }
  return sqrt(fmax(1 - xy * xy / (xx * yy), 0));
}

/* Returns the fraction of data rows that are as close to `mean`. The midrange is no evidence,
 * because a designed experiment has a center point there. */
static double compute_near_fraction(const hypothesis *test, const pp_parsed_column *column,
                                    double mean) {
  const pp_column_statistics *statistics = &column->statistics;
  double range = statistics->max_value - statistics->min_value,
         tolerance = get_rounding_tolerance(mean);
  if (4 * tolerance > COMMON_FRACTION * range ||
      fabs(statistics->min_value + range / 2 - mean) < 1e-9 * range)
    return 1;
  block_statistics block = summarize_block(test, column, mean, tolerance);
  return fmax(4 * tolerance / range, block.near_count / block.count);
}

/* Whether a data row would rarely be as close to the means. A column that is correlated with an
 * earlier one is discounted. */
static bool is_significant(const hypothesis *test) {
  constexpr size_t MAX_COMPARED_COLUMNS = 16;
  constexpr size_t MIN_MATCHES_PER_MISMATCH = 3;
  const pp_parsed_column *matches[MAX_COMPARED_COLUMNS];
  size_t match_count = 0, mismatch_count = 0;
  double p_value = 1;
  for (size_t j = 0; j < test->variable_count; j++) {
    const pp_parsed_column *column = test->variables[j];
    double value = get_tested_value(test, column), residual_fraction = 1;
    bool is_match = is_mean(test, column, value);
    double near_fraction = is_match ? compute_near_fraction(test, column, value) : 1;
    mismatch_count += !is_match;
    if (near_fraction >= COMMON_FRACTION || match_count++ >= MAX_COMPARED_COLUMNS)
      continue;
    for (size_t k = 0; k + 1 < match_count; k++)
      residual_fraction =
          fmin(residual_fraction, compute_residual_fraction(test, column, matches[k]));
    matches[match_count - 1] = column;
    p_value *= fmin(near_fraction / residual_fraction, 1);
  }
  return p_value < MAX_P_VALUE && match_count >= MIN_MATCHES_PER_MISMATCH * mismatch_count;
}

/* Returns the 1-based number of another row near the summary row that equals the statistic, or 0.
 */
static size_t find_statistic_row(hypothesis test, statistic_predicate *is_statistic) {
  size_t summary_offset = test.offset;
  test.first_offset = 0;
  for (test.last_offset = summary_offset;
       test.last_offset < PP_BOUNDARY_ROW_COUNT &&
       test.last_offset + MIN_DATA_ROWS < test.scanner->scanned_row_count;
       test.last_offset++)
    for (test.offset = 0; test.offset <= test.last_offset; test.offset++)
      if (test.offset != summary_offset && count_matches(&test, is_statistic, 0.75))
        return convert_offset(&test, test.offset) + 1;
  return 0;
}

static pp_diagnostic test_hypothesis(const hypothesis *test) {
  pp_diagnostic diagnostic = {PP_TOTALS_ROW, .example.row = convert_offset(test, test->offset),
                              .count = count_matches(test, is_total, 0.5)};
  if (diagnostic.count == 0) {
    bool is_labeled = has_mean_label(test);
    diagnostic.code = PP_MEANS_ROW;
    diagnostic.count = count_matches(test, is_mean, is_labeled ? 0.5 : 0.75);
    if (diagnostic.count == 0 || !(is_labeled || is_significant(test)))
      return (pp_diagnostic){};
  }
  diagnostic.statistic_row_numbers[PP_ROW_SD] = find_statistic_row(*test, is_sd);
  diagnostic.statistic_row_numbers[PP_ROW_MIN] = find_statistic_row(*test, is_minimum);
  diagnostic.statistic_row_numbers[PP_ROW_MAX] = find_statistic_row(*test, is_maximum);
  return diagnostic;
}

/* A row summarizes all other rows, or the rows outside a run of summary rows. */
static pp_diagnostic diagnose_row(hypothesis test, bool allows_missing) {
  for (size_t j = 0; !allows_missing && j < test.variable_count; j++)
    if (isnan(get_tested_value(&test, test.variables[j])))
      return (pp_diagnostic){};
  test.first_offset = test.last_offset = test.offset;
  pp_diagnostic diagnostic = test_hypothesis(&test);
  test.first_offset = 0;
  for (test.last_offset = pp_max(test.offset, 1);
       diagnostic.code == PP_VALID && test.last_offset < PP_BOUNDARY_ROW_COUNT &&
       test.last_offset + MIN_DATA_ROWS < test.scanner->scanned_row_count;
       test.last_offset++)
    diagnostic = test_hypothesis(&test);
  return diagnostic;
}

pp_diagnostic pp_diagnose_summary_rows(const pp_scanner *scanner,
                                       const pp_parsed_column *const *variables,
                                       size_t variable_count, bool allows_missing) {
  pp_diagnostic diagnostic = {};
  for (size_t i = 0; diagnostic.code == PP_VALID && i < 2 * PP_BOUNDARY_ROW_COUNT &&
                     scanner->scanned_row_count > MIN_DATA_ROWS;
       i++)
    diagnostic = diagnose_row((hypothesis){scanner, variables, variable_count,
                                           i < PP_BOUNDARY_ROW_COUNT ? PP_BOTTOM : PP_TOP,
                                           i % PP_BOUNDARY_ROW_COUNT},
                              allows_missing);
  return diagnostic;
}
