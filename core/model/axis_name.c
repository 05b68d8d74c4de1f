#include "core/model/axis_name.h"

#include <math.h>

/* A direction is a contrast if its largest semipartial correlation exceeds this multiple of its
 * largest marginal one. The two are equal for independent variables, and a variable that explains
 * half of a direction's variance always names it. */
constexpr double CONTRAST_RATIO = 1.5;

/* A listed variable has at least this fraction of the largest correlation, so about a third of its
 * variance. The opposite side of a contrast is distributed over collinear variables, and has a
 * lower threshold. */
constexpr double MIN_CORRELATION_FRACTION = 0.6;
constexpr double MIN_CONTRAST_FRACTION = 0.2;

/* Returns the correlation of `direction` with the residual of `variable` given the other variables.
 * The squares of its row of the whitener sum to its variance inflation factor. */
static double compute_semipartial_correlation(const pp_fit *fit, size_t variable,
                                              size_t direction) {
  pp_matrix whitener = fit->preparation.whitener;
  const double *row = pp_get_row(whitener, variable);
  double scale =
      fit->score_sd[direction] * sqrt(pp_compute_dot_product(row, row, whitener.column_count));
  return scale > 0 ? pp_get_row(fit->standardized_coefficients, variable)[direction] / scale : 0;
}

static double get_correlation(const pp_fit *fit, size_t variable, size_t direction,
                              bool is_contrast) {
  return is_contrast ? compute_semipartial_correlation(fit, variable, direction)
                     : pp_get_row(fit->correlation, variable)[direction];
}

/* The two indicators of a binary variable are complements, so the one with a negative correlation
 * adds nothing. */
static bool is_redundant_indicator(const pp_fit *fit, size_t feature, size_t direction) {
  const pp_encoder *encoder = &fit->preparation.encoder;
  pp_feature_range range =
      pp_get_variable_features(encoder, pp_get_feature_variable(encoder, feature));
  return range.count == 2 &&
         feature == range.first + (pp_get_row(fit->correlation, range.first)[direction] >= 0);
}

size_t pp_rank_variables(const pp_fit *fit, size_t direction, bool is_contrast, size_t max_count,
                         size_t *variables) {
  size_t count = 0;
  for (size_t variable = 0; variable < fit->preparation.encoder.feature_count; variable++) {
    if (is_redundant_indicator(fit, variable, direction))
      continue;
    double magnitude = fabs(get_correlation(fit, variable, direction, is_contrast));
    size_t rank = count;
    count += count < max_count;
    for (; rank &&
           magnitude > fabs(get_correlation(fit, variables[rank - 1], direction, is_contrast));
         rank--)
      if (rank < max_count)
        variables[rank] = variables[rank - 1];
    if (rank < max_count)
      variables[rank] = variable;
  }
  return count;
}

static pp_axis_name select_axis_variables(const pp_fit *fit, size_t direction, bool is_contrast) {
  pp_axis_name name = {.is_contrast = is_contrast};
  name.variable_count =
      pp_rank_variables(fit, direction, is_contrast, PP_MAX_AXIS_VARIABLES, name.variables);
  for (size_t i = 0; i < name.variable_count; i++)
    name.correlations[i] = get_correlation(fit, name.variables[i], direction, is_contrast);
  double threshold =
      (is_contrast ? MIN_CONTRAST_FRACTION : MIN_CORRELATION_FRACTION) * fabs(name.correlations[0]);
  while (name.variable_count > 1 && fabs(name.correlations[name.variable_count - 1]) <= threshold)
    name.variable_count--;
  return name;
}

pp_axis_name pp_make_axis_name(const pp_fit *fit, size_t direction) {
  pp_axis_name marginal = select_axis_variables(fit, direction, false),
               contrast = select_axis_variables(fit, direction, true);
  return fabs(contrast.correlations[0]) > CONTRAST_RATIO * fabs(marginal.correlations[0])
             ? contrast
             : marginal;
}
