/* The step size need not be constant: it varies for logarithms of counts and for numbers with three
 * significant digits. Intervals are therefore derived from the gaps between levels, and are no
 * narrower than the last significant digit. An interval that is too wide only smooths the data, and
 * causes no false positive. */
#include "core/stats/quantization.h"

#include "core/stats/quantile.h"

#include <float.h>
#include <math.h>

/* Values within this relative tolerance differ only by floating-point error: 0.1 + 0.2 and 0.3. */
constexpr double EQUALITY_TOLERANCE = 1e-14;

/* A gap that skips a level is twice the step, and the gaps of log 1, log 2, log 3 have a ratio
 * of 1.71. */
constexpr double SIMILAR_GAP_RATIO = 1.8;

/* The fraction of rows with similar gaps on both sides: 1 on a dense grid, 0.29 on a continuous
 * column. */
constexpr double DENSE_GRID_FRACTION = 0.6;

/* In 1 of 10,000 continuous columns, two more gaps are within 1% of the minimum. */
constexpr double EQUAL_GAP_RATIO = 1.01;
constexpr size_t MIN_RECURRENCES = 3;

/* In a window of this many gaps, a continuous column has on average 0.1 more within 10% of the
 * minimum. A grid with a tenth of its levels occupied has 0.8. */
constexpr int WINDOW_SIZE = 16;
constexpr double WINDOW_GAP_RATIO = 1.1;
constexpr double RECURRENCES_PER_WINDOW = 0.25;

/* Pairs of rows one step apart, per tied pair. A normal distribution gives 0.78 at a step of one
 * standard deviation, and 0.42 at two. */
constexpr double MIN_ADJACENT_PAIR_RATIO = 1.0 / 3;

constexpr size_t MIN_FREQUENT_COUNT = 10;
constexpr int MEDIAN_RADIUS = 2;

/* With more significant digits, a million normal values hardly ever tie. */
constexpr int MAX_DIGITS = 9;

static size_t merge_equal_values(pp_quantization_level *levels, size_t level_count) {
  pp_sort_by_value(levels, level_count, sizeof *levels);
  size_t retained_count = 1;
  for (size_t i = 1; i < level_count; i++)
    if (levels[i].value - levels[retained_count - 1].value <=
        EQUALITY_TOLERANCE * fabs(levels[i].value))
      levels[retained_count - 1].count += levels[i].count;
    else
      levels[retained_count++] = levels[i];
  return retained_count;
}

/* Removes singleton values between two frequent levels, such as a few values entered with more
 * digits. Returns the new level count. */
static size_t remove_off_grid_values(pp_quantization_level *levels, size_t level_count) {
  size_t retained_count = 0, frequent_end = 0;
  for (size_t i = 0; i < level_count; i++) {
    bool is_frequent = levels[i].count >= MIN_FREQUENT_COUNT;
    if (is_frequent && frequent_end > 0)
      retained_count = frequent_end;
    levels[retained_count++] = levels[i];
    if (levels[i].count > 1)
      frequent_end = is_frequent ? retained_count : 0;
  }
  return retained_count;
}

static double get_next_gap(const pp_quantization_level *level) {
  return level[1].value - level[0].value;
}

/* Whether most rows have the next level of the grid occupied on both sides. */
static bool is_dense_grid(const pp_quantization_level *levels, size_t level_count) {
  double row_count = 0, interior_count = 0, regular_count = 0;
  for (size_t i = 0; i < level_count; i++) {
    row_count += levels[i].count;
    if (i == 0 || i + 1 == level_count)
      continue;
    double lower_gap = get_next_gap(&levels[i - 1]), upper_gap = get_next_gap(&levels[i]);
    interior_count += levels[i].count;
    regular_count += fmax(lower_gap, upper_gap) < SIMILAR_GAP_RATIO * fmin(lower_gap, upper_gap)
                         ? levels[i].count
                         : 0;
  }
  bool has_few_values = (double)level_count <= sqrt(row_count);
  return has_few_values || regular_count >= DENSE_GRID_FRACTION * interior_count;
}

static double find_min_gap(const pp_quantization_level *levels, size_t gap_count) {
  double min_gap = INFINITY;
  for (size_t i = 0; i < gap_count; i++)
    min_gap = fmin(min_gap, get_next_gap(&levels[i]));
  return min_gap;
}

static size_t count_minimal_gaps(const pp_quantization_level *levels, size_t gap_count,
                                 double ratio) {
  double min_gap = find_min_gap(levels, gap_count);
  size_t match_count = 0;
  for (size_t i = 0; i < gap_count; i++)
    match_count += get_next_gap(&levels[i]) <= ratio * min_gap;
  return match_count;
}

/* Returns the minimum gap if it recurs, as on a fine, mostly empty grid, and otherwise 0. */
static double find_min_step(const pp_quantization_level *levels, size_t level_count) {
  bool is_recurring =
      count_minimal_gaps(levels, level_count - 1, EQUAL_GAP_RATIO) >= MIN_RECURRENCES;
  return is_recurring ? find_min_gap(levels, level_count - 1) : 0;
}

/* Returns whether the minimum gap recurs within each window, as on a sparse grid with a varying
 * step. */
static bool is_sparse_grid(const pp_quantization_level *levels, size_t level_count) {
  double excess = 0;
  for (size_t i = 0; i + WINDOW_SIZE < level_count; i += WINDOW_SIZE)
    excess += (double)count_minimal_gaps(levels + i, WINDOW_SIZE, WINDOW_GAP_RATIO) - 1 -
              RECURRENCES_PER_WINDOW;
  return excess >= MIN_RECURRENCES;
}

/* Uses the windows that end and begin with the gap above level `i`, which differ where the step
 * size changes. */
static double estimate_sparse_step(const pp_quantization_level *levels, size_t level_count,
                                   size_t i) {
  return fmax(find_min_gap(levels + i - pp_min(i, WINDOW_SIZE - 1), WINDOW_SIZE),
              find_min_gap(levels + pp_min(i, level_count - 1 - WINDOW_SIZE), WINDOW_SIZE));
}

/* The lower median of the gaps around the one above level i. */
static double estimate_dense_step(const pp_quantization_level *levels, size_t level_count,
                                  size_t i) {
  double gaps[2 * MEDIAN_RADIUS + 1];
  size_t gap_count = 0;
  for (size_t j = i - pp_min(i, MEDIAN_RADIUS); j <= i + MEDIAN_RADIUS && j + 1 < level_count; j++)
    gaps[gap_count++] = get_next_gap(&levels[j]);
  return pp_select_value(gaps, gap_count, (gap_count - 1) / 2);
}

/* Returns the unit of the last significant digit of `value`. A power of ten may have been rounded
 * down in storage. */
static double compute_last_digit_unit(double value, int digit_count) {
  return pow(10, floor(log10(fabs(value) * (1 + FLT_EPSILON))) + 1 - digit_count);
}

static bool is_representable(double value, int digit_count) {
  double unit = compute_last_digit_unit(value, digit_count), rounded = round(value / unit) * unit;
  return value == 0 || fabs(value - rounded) <= EQUALITY_TOLERANCE * fabs(value) ||
         (fabs(rounded) < FLT_MAX && value == (float)rounded);
}

/* Returns the minimum digit count that represents every level, or 0 if it exceeds MAX_DIGITS. */
static int count_significant_digits(const pp_quantization_level *levels, size_t level_count) {
  int digit_count = 1;
  for (size_t i = 0; i < level_count; i++)
    while (!is_representable(levels[i].value, digit_count))
      if (++digit_count > MAX_DIGITS)
        return 0;
  return digit_count;
}

typedef struct grid_pattern {
  bool is_dense, is_sparse;
  double min_step;
  int digit_count;
} grid_pattern;

static double estimate_step(const grid_pattern *pattern, const pp_quantization_level *levels,
                            size_t level_count, size_t i) {
  double step = pattern->is_dense    ? estimate_dense_step(levels, level_count, i)
                : pattern->is_sparse ? estimate_sparse_step(levels, level_count, i)
                                     : pattern->min_step;
  double min_magnitude = fmin(fabs(levels[i].value), fabs(levels[i + 1].value));
  return pattern->digit_count
             ? fmax(step, compute_last_digit_unit(min_magnitude, pattern->digit_count))
             : step;
}

/* Sets the interval of each level, and returns whether the counts are smooth. */
static bool assign_intervals(const grid_pattern *pattern, pp_quantization_level *levels,
                             size_t level_count) {
  double adjacent_pair_count = 0, tied_pair_count = 0;
  for (size_t i = 0; i + 1 < level_count; i++) {
    double gap = get_next_gap(&levels[i]), step = estimate_step(pattern, levels, level_count, i);
    bool is_adjacent = gap < SIMILAR_GAP_RATIO * step;
    double half_width = (is_adjacent ? gap : step) / 2;
    levels[i].interval.upper = levels[i].value + half_width;
    levels[i + 1].interval.lower = levels[i + 1].value - half_width;
    adjacent_pair_count += is_adjacent ? levels[i].count * levels[i + 1].count : 0;
  }
  pp_quantization_level *first = levels, *last = levels + level_count - 1;
  first->interval.lower = first->value - (first->interval.upper - first->value);
  last->interval.upper = last->value + (last->value - last->interval.lower);
  for (size_t i = 0; i < level_count; i++)
    tied_pair_count += levels[i].count * (levels[i].count - 1);
  return level_count > 2 && tied_pair_count > 0 &&
         adjacent_pair_count >= MIN_ADJACENT_PAIR_RATIO * tied_pair_count;
}

pp_status pp_detect_quantization(pp_pool *pool, pp_quantization_level *levels, size_t level_count,
                                 pp_quantization *quantization) {
  *quantization = (pp_quantization){};
  if (level_count > 0)
    level_count = remove_off_grid_values(levels, merge_equal_values(levels, level_count));
  if (level_count < 2)
    return PP_OK;
  grid_pattern pattern = {is_dense_grid(levels, level_count), is_sparse_grid(levels, level_count),
                          find_min_step(levels, level_count),
                          count_significant_digits(levels, level_count)};
  if (!pattern.is_dense && !pattern.is_sparse && pattern.min_step == 0 && pattern.digit_count == 0)
    return PP_OK;
  bool is_smooth = assign_intervals(&pattern, levels, level_count);
  *quantization = (pp_quantization){
      level_count, pp_clone_memory(pool, levels, level_count, sizeof *levels), is_smooth};
  return pp_check_allocations(pool);
}

/* A `value` that is not a level gets the interval of the next lower level, shifted to it. */
pp_interval pp_get_quantization_interval(const pp_quantization *quantization, double value) {
  const pp_quantization_level *level = quantization->levels;
  for (size_t remaining_count = quantization->level_count; remaining_count > 1;
       remaining_count -= remaining_count / 2)
    level += level[remaining_count / 2].value <= value ? remaining_count / 2 : 0;
  double shift = value - level->value;
  return (pp_interval){level->interval.lower + shift, level->interval.upper + shift};
}

void pp_estimate_tie_steps(pp_matrix sorted, double tolerance, double *steps) {
  size_t n = sorted.row_count;
  for (size_t run_start = 0, run_end = 0; run_start < n; run_start = run_end) {
    const double *row = pp_get_row(sorted, run_start);
    do
      run_end++;
    while (run_end < n && fabs(*pp_get_row(sorted, run_end) - *row) <= tolerance);
    double gap = fmin(run_start > 0 ? *row - *pp_get_row(sorted, run_start - 1) : INFINITY,
                      run_end < n ? *pp_get_row(sorted, run_end) - *row : INFINITY);
    bool is_tied = run_end - run_start > 1 || (sorted.column_count > 1 && row[1] > 1);
    for (size_t i = run_start; i < run_end; i++)
      steps[i] = is_tied && isfinite(gap) ? gap : 0;
  }
}
