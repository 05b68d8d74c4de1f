/* A fitted model, without the rows, and its construction from an estimator's solution. */
#ifndef PP_ESTIMATOR_FIT_H
#define PP_ESTIMATOR_FIT_H

#include "core/data/classes.h"
#include "core/estimator/estimator.h"
#include "core/kernel/pairs.h"

/* The integrals of the squared density (Hui 2008, section 4.4), in whitened coordinates. */
typedef struct pp_theta {
  double log_mass;         /* log theta0 */
  pp_matrix information;   /* theta1 / theta0; has 0 rows if the index does not compute theta */
  pp_matrix second_moment; /* theta2 / theta0 */
  double *first_moment;    /* theta3 / theta0 */
} pp_theta;

typedef enum pp_fit_kind {
  PP_FIT_DEFERRED, /* not yet fitted: only the estimator and the schema are set */
  PP_FIT_FAILED,   /* the data are degenerate: also the moments, row counts and `failure_reason` */
  PP_FIT_FITTED,   /* to rows */
  PP_FIT_MIXTURE,  /* fitted to a specified distribution, so there are no row counts */
} pp_fit_kind;

struct pp_fit {
  pp_fit_kind kind;
  const char *failure_reason; /* an error message, for PP_FIT_FAILED */
  const pp_estimator *estimator;
  pp_preparation preparation;
  size_t row_count;          /* as in pp_prepared_data */
  size_t excluded_row_count; /* as in pp_prepared_data; SIZE_MAX if not recorded */
  size_t direction_count;    /* 0, with every matrix empty, unless pp_has_directions */

  pp_matrix standardized_coefficients; /* column_count by direction_count: maps standardized rows to
                                          scores */
  pp_matrix correlation, eigenvectors; /* column_count by direction_count */
  double *eigenvalues, *score_sd;
  double *std_errors; /* may be NULL */
  double bandwidth;   /* NaN if the estimator has none */
  pp_theta theta;     /* of order rank, or 0 */
  pp_classes classes; /* or clusters, labeled from 1 */

  void *parameters;         /* the struct that estimator->parameters describes */
  size_t parameter_version; /* as stored; 0 if none are stored */
};

static inline bool pp_has_directions(const pp_fit *fit) {
  return fit->kind == PP_FIT_FITTED || fit->kind == PP_FIT_MIXTURE;
}

/* The coordinate system in which an estimator computes its directions. */
typedef struct pp_basis {
  const pp_prepared_data *prepared;
  pp_matrix projection;    /* coordinates = standardized rows * projection */
  pp_matrix axes;          /* the coordinate axes, as orthonormal vectors in variable space */
  const double *variances; /* of principal coordinates; nullptr if whitened */
} pp_basis;

static inline pp_basis pp_get_whitened_basis(const pp_prepared_data *prepared) {
  return (pp_basis){prepared, prepared->preparation.whitener, prepared->axes};
}

/* Returns the standard deviation, in principal coordinates, of a column whose own is `sd`. */
typedef double pp_column_scaler(const pp_options *options, double sd);

/* Computes the principal axes of the columns, scaled by `get_column_scale`, or to unit variance if
 * that is nullptr. */
pp_status pp_find_principal_basis(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                  pp_column_scaler *get_column_scale, const pp_options *options,
                                  pp_basis *basis);

/* Directions in a basis of dimension d. */
typedef struct pp_solution {
  size_t direction_count;
  double *eigenvalues;
  double *std_errors;     /* nullptr unless the solver used sampling */
  pp_matrix directions;   /* d by direction_count: scores = coordinates * directions */
  pp_matrix eigenvectors; /* d by direction_count, with unit-length columns */
  double bandwidth;       /* NaN if the estimator has none */
  pp_theta theta;
  pp_pair_sums pair_sums; /* jf2 and q0, unrefined: at `bandwidth`, over the estimator's pairs */
} pp_solution;

/* Check `pool` for allocation failure before use. */
pp_solution pp_create_solution(pp_pool *pool, size_t d, size_t direction_count);

/* Sets the directions of `solution` to the eigenvectors of `symmetric`. */
pp_status pp_solve_symmetric_matrix(pp_task *task, pp_matrix symmetric, pp_solution *solution);

/* Converts `solution` to variable space and normalizes the signs, also those of any class means in
 * `fit`. Preserves its estimator, classes and parameters. */
pp_status pp_build_fit(pp_pool *pool, const pp_basis *basis, const pp_solution *solution,
                       pp_fit *fit);

#endif
