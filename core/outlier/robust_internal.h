/* A robust center and covariance, and the distances of a row under them. */
#ifndef PP_OUTLIER_ROBUST_INTERNAL_H
#define PP_OUTLIER_ROBUST_INTERNAL_H

#include "core/estimator/fit.h"
#include "core/outlier/cell_model_internal.h"
#include "core/outlier/inlier_subset_internal.h"

typedef struct pp_robust_calibration {
  double version1_tail_df, version1_distance_scale; /* of a multivariate t distribution */
  double residual_df;        /* degrees of freedom of the residual orthogonal to the axes */
  double residual_precision; /* the squared residual times this is chi-square distributed */
  double version1_median_score;
} pp_robust_calibration;

/* For a standardized row x: scaled = (x - center) * scales, reduced = scaled * axes, and whitened =
 * reduced * whitener. */
typedef struct pp_robust_parameters {
  pp_matrix center, scales; /* 1 by column_count */
  pp_matrix axes;           /* column_count by rank, orthonormal; the identity at full rank */
  pp_matrix whitener;       /* rank by rank */
  pp_matrix version1_landmarks, version1_moments; /* unused, and empty from version 2 */
  pp_robust_calibration calibration;
  pp_cell_model cells; /* from version 2 */

  /* Empty unless the variables are the elements of a vector. */
  pp_matrix vector_axes;    /* column_count by axis count, orthonormal; the axes of `cells` */
  pp_matrix element_ranges; /* 2 by column_count: standardized minima and maxima of the inliers */
} pp_robust_parameters;

/* Scaled values are clamped to this magnitude, so that their squares are finite. */
#define PP_MAX_SCALED_VALUE 1e100

typedef struct pp_robust_row {
  double *scaled, *reduced, *whitened;
} pp_robust_row;

/* Partitions `workspace`, which holds 3 * `column_count` doubles. */
static inline pp_robust_row pp_make_robust_row(double *workspace, size_t column_count) {
  return (pp_robust_row){workspace, workspace + column_count, workspace + 2 * column_count};
}

/* Sets the covariance in `parameters` from `standardized` rows in the span of `loadings`. `weights`
 * are frequencies. With `is_vector`, they must be 1, and distances are rotation invariant. */
pp_status pp_fit_robust_covariance(pp_task *task, pp_pool *pool, pp_matrix standardized,
                                   const double *weights, pp_matrix loadings, bool is_vector,
                                   pp_robust_parameters *parameters);

/* Returns the squared norm of the component of `scaled` that is orthogonal to the axes. */
double pp_compute_squared_residual(const double *scaled, size_t column_count, const double *reduced,
                                   size_t rank);

void pp_scale_robust_row(const pp_robust_parameters *parameters, const double *standardized,
                         double *scaled);

/* Fills `row` from `standardized` and returns its squared robust distance. */
double pp_compute_squared_robust_distance(const pp_robust_parameters *parameters,
                                          const double *standardized, const pp_robust_row *row);

/* Returns the number of levels that the cell model distinguishes in `variable`, or 0 if it is
 * numeric. */
size_t pp_count_cell_levels(const pp_preparation *preparation, size_t variable);

/* Returns a number unchanged, and maps a level to the index of its indicator, or to NaN. */
double pp_convert_to_cell_value(const pp_preparation *preparation, size_t variable, double value);

/* The inverse. The missing level and the pooled rare levels give NaN. */
double pp_convert_from_cell_value(const pp_preparation *preparation, size_t variable, double value);

/* Fits `model` to a sample of the rows of prepared->source. */
pp_status pp_fit_cells_to_sample(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                 pp_cell_model *model);

/* Fits `model` to rows simulated from `fit`, whose parameters have version 1. */
pp_status pp_migrate_cell_model(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                pp_cell_model *model);

/* Draws at most `max_row_count` unweighted rows of prepared->rows in a pseudorandom order. The
 * sample depends on neither the row order nor a rotation of the rows. */
pp_status pp_sample_vectors(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                            size_t max_row_count, uint64_t seed, pp_matrix *standardized);

static inline bool pp_has_vector_cells(const pp_robust_parameters *parameters) {
  return parameters->vector_axes.column_count > 0;
}

/* Sets `cells`, `vector_axes` and `element_ranges`. The covariance must have been fitted. */
pp_status pp_fit_vector_cells(pp_task *task, pp_pool *pool, pp_matrix standardized,
                              size_t table_row_count, pp_robust_parameters *parameters);

size_t pp_count_vector_cells(const pp_robust_parameters *parameters);

/* Writes the variables of the cell model. `scaled` is workspace for one double for each element. */
void pp_compute_vector_cells(const pp_robust_parameters *parameters, const double *standardized,
                             double *scaled, double *cell_values);

/* Writes the diagonal of the inverse robust covariance. `workspace` holds one double for each axis.
 */
void pp_compute_element_precisions(const pp_robust_parameters *parameters, double *workspace,
                                   double *precisions);

/* Returns the element of the prepared `row` that has the largest standardized residual given the
 * others, under the robust covariance. */
pp_cell_prediction pp_find_worst_element(const pp_fit *fit, const pp_prepared_row *row,
                                         const double *precisions);

#endif
