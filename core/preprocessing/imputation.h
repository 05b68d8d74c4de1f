/* Imputes missing values from a multivariate normal distribution whose minor components share one
 * variance (probabilistic PCA, Tipping and Bishop 1999).
 *
 * Scoring imputes the conditional mean given the observed values. Fitting imputes a draw from the
 * conditional distribution instead: conditional means would all lie on one hyperplane, which a
 * projection index would detect and a normality test would reject. */
#ifndef PP_PREPROCESSING_IMPUTATION_H
#define PP_PREPROCESSING_IMPUTATION_H

#include "core/data/moments.h"

#include <math.h>

typedef struct pp_imputer {
  pp_moments *moments;      /* NULL if nothing is imputed */
  pp_matrix axes;           /* a row for each column, and the leading principal axes as columns */
  double *variances;        /* of standardized rows along each axis; at least `residual_variance` */
  double residual_variance; /* the variance in every other direction */
} pp_imputer;

/* Lower bound on the residual variance. It limits how exactly imputed values satisfy linear
 * dependencies among columns. */
constexpr double PP_MIN_RESIDUAL_VARIANCE = 1e-8;

/* Doubles of workspace for each variable. */
constexpr int PP_IMPUTATION_WORKSPACE_PER_COLUMN = 7;

/* `sample` must have weights, and may have missing values. */
pp_status pp_fit_imputer(pp_task *task, pp_pool *pool, const pp_dataset *sample,
                         pp_imputer *imputer);

static inline size_t pp_count_missing_in_row(const double *values, size_t column_count) {
  size_t missing_count = 0;
  for (size_t j = 0; j < column_count; j++)
    missing_count += isnan(values[j]) != 0;
  return missing_count;
}

/* Replaces the missing entries of one row's `values` by their conditional means. */
void pp_impute_row(const pp_imputer *imputer, double *values, double *workspace);

/* The class-conditional distribution differs from the overall distribution in that its scores have
 * variance 1. */
typedef struct pp_class_conditional {
  const pp_moments *moments;
  pp_matrix map;          /* scores = (rows standardized by `moments`) * map */
  const double *score_sd; /* over all the rows */
} pp_class_conditional;

/* `scores` must be computed with the missing `values` imputed by conditional means. Returns the
 * amount to subtract from the row's squared distance to the class `means`, so that only observed
 * values contribute. */
double pp_compute_missing_value_correction(const pp_imputer *imputer, const double *values,
                                           const pp_class_conditional *class_conditional,
                                           const double *scores, const double *means,
                                           double *workspace);

/* Writes draws for the missing values of `dataset` to `output_columns`, which may alias its
 * columns. A draw depends only on the row's values and its entry in `stream_indices`, which may be
 * NULL. */
pp_status pp_draw_missing_values(pp_task *task, const pp_imputer *imputer,
                                 const pp_dataset *dataset, const uint32_t *stream_indices,
                                 double **output_columns);

#endif
