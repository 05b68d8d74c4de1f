/* The range and outer quantiles of a column, for scales that are robust to outliers. */
#ifndef PP_PLOT_VALUE_RANGE_H
#define PP_PLOT_VALUE_RANGE_H

#include "core/base/task.h"

typedef struct pp_value_range {
  double minimum, maximum;               /* of all the finite values; infinite if there is none */
  double lower_quantile, upper_quantile; /* approximately the 2nd and 98th percentiles */
} pp_value_range;

/* If `weights` is nullptr, every weight is 1. */
pp_status pp_compute_value_range(pp_task *task, const double *values, const double *weights,
                                 size_t count, pp_value_range *range);

/* Return whether a value lies outside the quantiles by more than `threshold` times the
 * interquantile range. */
static inline bool pp_has_low_outliers(pp_value_range range, double threshold) {
  return range.lower_quantile < range.upper_quantile &&
         range.lower_quantile - range.minimum >
             threshold * (range.upper_quantile - range.lower_quantile);
}

static inline bool pp_has_high_outliers(pp_value_range range, double threshold) {
  return range.lower_quantile < range.upper_quantile &&
         range.maximum - range.upper_quantile >
             threshold * (range.upper_quantile - range.lower_quantile);
}

#endif
