/* An increasing transform that removes a column's skewness and soft-clips its extreme values. */
#ifndef PP_PREPROCESSING_TRANSFORM_H
#define PP_PREPROCESSING_TRANSFORM_H

#include "core/data/dataset.h"

/* A zero-initialized transform is the identity. */
typedef struct pp_transform {
  /* With a = anchor - log_scale, a positive log_scale gives log(x - a), and a negative one -log(a -
   * x). On the bounded side of the anchor the function is extended linearly, so it is defined for
   * every value. */
  double anchor, log_scale;

  /* If clip_softness > 0, a result is at most clip_softness below `lower_limit` or above
   * `upper_limit`. */
  double lower_limit, upper_limit, clip_softness;
} pp_transform;

static inline bool pp_is_transform_active(const pp_transform *transform) {
  return transform->log_scale != 0 || transform->clip_softness > 0;
}

double pp_transform_value(const pp_transform *transform, double value);

/* Inverts the logarithm, but not the clipping. */
double pp_invert_transform(const pp_transform *transform, double value);

/* Fits one transform per column. `sample` is a weighted sample of the rows of `dataset` in
 * `selection`. */
pp_status pp_fit_transforms(pp_task *task, const pp_dataset *dataset, pp_selection selection,
                            const pp_dataset *sample, pp_transform *transforms);

/* Disables clipping, unless the column has a value such as 1e36, which would leave the other values
 * no significant digits after standardization. Such a value is clipped to about 1e6 standard
 * deviations. */
void pp_relax_clipping(const pp_dataset *dataset, size_t column_index, pp_transform *transform);

#endif
