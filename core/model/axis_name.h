/* Names a direction by the variables most correlated with it. Coefficients are unsuitable: two
 * nearly collinear variables get large coefficients that cancel. */
#ifndef PP_MODEL_AXIS_NAME_H
#define PP_MODEL_AXIS_NAME_H

#include "core/model/fit.h"

constexpr size_t PP_MAX_AXIS_VARIABLES = 3;

typedef struct pp_axis_name {
  /* True if variables correlate with the direction only after controlling for the others, such as a
   * shape factor when all columns correlate with size. `correlations` are then semipartial. */
  bool is_contrast;
  size_t variable_count;                   /* at least 1 */
  size_t variables[PP_MAX_AXIS_VARIABLES]; /* by descending absolute correlation */
  double correlations[PP_MAX_AXIS_VARIABLES];
} pp_axis_name;

/* `direction` is zero-based. */
pp_axis_name pp_make_axis_name(const pp_fit *fit, size_t direction);

/* Sets `variables` to at most `max_count` variables, by descending absolute correlation with
 * `direction`. Returns their count. */
size_t pp_rank_variables(const pp_fit *fit, size_t direction, bool is_contrast, size_t max_count,
                         size_t *variables);

#endif
