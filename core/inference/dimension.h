/* Tests of the dimension of the subspace spanned by the class means (Hwang). */
#ifndef PP_INFERENCE_DIMENSION_H
#define PP_INFERENCE_DIMENSION_H

#include "core/model/fit.h"

typedef struct pp_dimension_test {
  double wilks_lambda;
  double f_statistic, df1, df2, p_value; /* Rao's approximation */
  double likelihood_ratio, p_likelihood_ratio;
  double bartlett_statistic, p_bartlett;
  double p_unequal_covariance; /* p-value of Bartlett's statistic under per-class covariances, or
                                  NaN */
} pp_dimension_test;

/* Tests the null hypothesis that every root of an lda fit after the first `signal_count` is zero.
 */
pp_dimension_test pp_test_dimension(const pp_fit *fit, size_t signal_count);

/* A root is significant only if both tests reject at level `alpha`. */
static inline bool pp_is_noise_root(pp_dimension_test test, double alpha) {
  return test.p_value > alpha || test.p_unequal_covariance > alpha;
}

/* Returns an input error if `fit` was computed with non-integer weights. */
pp_status pp_check_roots_testable(pp_task *task, const pp_fit *fit);

/* Returns the p-value of Box's test of equal class covariance matrices, or NaN if any of them is
 * singular. */
double pp_test_equal_covariance(const pp_fit *fit);

typedef struct pp_root_interval {
  double lower, upper;
} pp_root_interval;

/* Computes a 1 - `alpha` confidence interval for each root from the training `dataset`. The
 * intervals are valid for distinct nonzero roots under any error distribution. */
pp_status pp_find_root_intervals(pp_task *task, const pp_dataset *dataset, const pp_fit *fit,
                                 double alpha, pp_root_interval *intervals);

#endif
