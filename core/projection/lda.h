/* Declarations shared by the lda files, and the parameters that a fit stores for hypothesis tests.
 */
#ifndef PP_PROJECTION_LDA_H
#define PP_PROJECTION_LDA_H

#include "core/estimator/fit.h"

typedef struct pp_lda_parameters {
  /* For each root, the mean and half the variance of Bartlett's statistic; 0 rows if unknown. */
  pp_matrix null_moments;
  double box_p_value; /* of Box's test; NaN if unknown */
  bool has_fractional_weights;
} pp_lda_parameters;

/* `fit` must be an lda fit with directions. */
static inline const pp_lda_parameters *pp_get_lda_parameters(const pp_fit *fit) {
  return fit->parameters;
}

/* Whitened rows with their classes. */
typedef struct pp_lda_problem {
  const pp_prepared_data *prepared;
  pp_matrix observations;
  const double *frequencies; /* nullptr means 1 */
  const uint32_t *group_ids; /* each row's zero-based class index */
  size_t group_count;
} pp_lda_problem;

typedef struct pp_grouped_rows {
  const pp_lda_problem *problem;
  pp_selection selection; /* rows of problem->observations */
  double *class_sizes;
  pp_matrix means;
  pp_matrix scatters; /* sums of squares and products: a row for each class, or one for all */
} pp_grouped_rows;

pp_status pp_group_rows(pp_task *task, pp_pool *pool, const pp_lda_problem *problem,
                        bool is_by_class, pp_grouped_rows *rows);

/* Computes per-class statistics from the retained rows of a sampled data set. `effective_sizes`
 * receives, for each class, the size of an equally informative simple random sample. */
pp_status pp_group_sampled_rows(pp_task *task, pp_pool *pool, const pp_lda_problem *problem,
                                pp_grouped_rows *rows, double *effective_sizes);

/* Returns `row_count` selected rows from `first_row`, minus their class means, each multiplied by
 * the square root of its frequency. */
pp_matrix pp_compute_class_residuals(const pp_grouped_rows *rows, size_t first_row,
                                     size_t row_count, double *workspace);

/* Returns whether `class_count` covariances of dimension `d` are within the memory and time limits.
 */
bool pp_can_compare_covariances(size_t class_count, size_t d);

/* Each field has one element or row per class. */
typedef struct pp_class_covariances {
  const double *sizes;
  const double *effective_sizes; /* of the rows used for each covariance, if they are a sample */
  pp_matrix covariances;         /* with the divisor n, not n - 1 */
} pp_class_covariances;

/* Sets `null_moments` and `box_p_value` in the parameters of `fit` from its class means, and
 * overwrites classes->covariances. `basis` has all d canonical directions, those with roots first,
 * at unit pooled variance. */
pp_status pp_compare_covariances(pp_task *task, pp_pool *pool, const pp_class_covariances *classes,
                                 pp_matrix basis, pp_fit *fit);

#endif
