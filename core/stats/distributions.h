/* Survival functions (upper tail probabilities) with full relative accuracy down to 1e-300. Degrees
 * of freedom may be any positive number; other values, and any NaN argument, give NaN. All
 * functions are thread-safe. */
#ifndef PP_STATS_DISTRIBUTIONS_H
#define PP_STATS_DISTRIBUTIONS_H

double pp_compute_normal_survival(double z);

double pp_compute_chi_square_survival(double x, double degrees_of_freedom);

/* Returns the smallest x with P(X > x) <= `alpha`, for `alpha` in [0, 1]. */
double pp_compute_chi_square_critical_value(double alpha, double degrees_of_freedom);

double pp_compute_f_survival(double f, double df1, double df2);

#endif
