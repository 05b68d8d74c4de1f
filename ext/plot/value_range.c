#include "ext/plot/value_range.h"

#include "core/linalg/matrix.h"
#include "core/stats/quantile.h"

#include <math.h>

/* A sample of this size has 200 values in each tail. */
constexpr size_t MAX_SAMPLE_SIZE = 10000;
constexpr size_t INTERRUPT_CHECK_INTERVAL = 16384;

/* Each tail holds 2% of the values, or in a small table two of them, but never over a tenth. */
static double compute_tail_fraction(size_t count) {
  return fmax(0.02, fmin(0.1, 2.5 / (double)count));
}

pp_status pp_compute_value_range(pp_task *task, const double *values, const double *weights,
                                 size_t count, pp_value_range *range) {
  PP_SCOPED_POOL(scratch);
  pp_matrix sample = pp_create_matrix(&scratch, 3, pp_min(count, MAX_SAMPLE_SIZE));
  PP_TRY(pp_check_allocations(&scratch));
  double *sample_values = pp_get_row(sample, 0), *sample_weights = pp_get_row(sample, 1),
         *workspace = pp_get_row(sample, 2);
  size_t sample_count = 0, skip_count = 0, stride = pp_divide_round_up(count, MAX_SAMPLE_SIZE);
  *range = (pp_value_range){INFINITY, -INFINITY};
  for (size_t row = 0; row < count; row++) {
    if (row % INTERRUPT_CHECK_INTERVAL == 0)
      PP_TRY(pp_check_interrupt(task));
    if (!isfinite(values[row]))
      continue;
    range->minimum = values[row] < range->minimum ? values[row] : range->minimum;
    range->maximum = values[row] > range->maximum ? values[row] : range->maximum;
    if (skip_count--)
      continue;
    skip_count = stride - 1;
    sample_weights[sample_count] = weights ? weights[row] : 1;
    sample_values[sample_count++] = values[row];
  }
  if (sample_count) {
    range->lower_quantile =
        pp_compute_weighted_quantile(sample_values, sample_weights, sample_count,
                                     compute_tail_fraction(sample_count), workspace);
    range->upper_quantile =
        pp_compute_weighted_quantile(sample_values, sample_weights, sample_count,
                                     1 - compute_tail_fraction(sample_count), workspace);
  }
  return PP_OK;
}
