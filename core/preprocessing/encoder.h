/* Maps the user's variables to features: the numeric columns that every later step works on. A
 * number or date is one feature. A categorical variable has a 0/1 indicator for each frequent
 * level, sorted by name, then one for missing values if they are frequent, then one for any others.
 */
#ifndef PP_PREPROCESSING_ENCODER_H
#define PP_PREPROCESSING_ENCODER_H

#include "core/data/moments.h"

typedef enum pp_feature_kind {
  PP_VALUE_FEATURE, /* the variable itself */
  PP_LEVEL_FEATURE,
  PP_MISSING_FEATURE,
  PP_RARE_FEATURE, /* indicates every cell that has no other indicator */
} pp_feature_kind;

typedef struct pp_feature {
  size_t variable; /* index in the schema */
  pp_feature_kind kind;
  size_t level; /* for PP_LEVEL_FEATURE */
} pp_feature;

/* The features of a variable are adjacent, and in the order of the variables. */
typedef struct pp_encoder {
  size_t feature_count;
  pp_feature *features; /* NULL means that feature j is variable j */
} pp_encoder;

static inline pp_feature pp_get_feature(const pp_encoder *encoder, size_t feature) {
  return encoder->features ? encoder->features[feature] : (pp_feature){feature};
}

static inline size_t pp_get_feature_variable(const pp_encoder *encoder, size_t feature) {
  return pp_get_feature(encoder, feature).variable;
}

typedef struct pp_feature_range {
  size_t first, count;
} pp_feature_range;

pp_feature_range pp_get_variable_features(const pp_encoder *encoder, size_t variable);

/* Returns the indicator in `range` that is 1 for `cell`, or SIZE_MAX if the cell is rare and no
 * fitted row was. */
size_t pp_find_indicator(const pp_encoder *encoder, pp_feature_range range, double cell);

/* Chooses the indicators from the weighted rows in `selection`. */
pp_status pp_fit_encoder(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                         pp_selection selection, pp_encoder *encoder);

/* A cell with no indicator sets its variable's indicators to their means in `moments`, or to 0 if
 * that is NULL. */
void pp_encode_row(const pp_encoder *encoder, const pp_moments *moments, const double *variables,
                   double *features);

/* Replaces the variables of `dataset` by their features, as pp_encode_row does, and drops its
 * summary. The numeric columns are shared. */
pp_status pp_encode_dataset(pp_task *task, pp_pool *pool, const pp_encoder *encoder,
                            const pp_moments *moments, pp_dataset *dataset);

#endif
