/* Computes the rank of a data set and the linear map that gives its rows identity covariance. */
#ifndef PP_PREPROCESSING_WHITENING_H
#define PP_PREPROCESSING_WHITENING_H

#include "core/data/moments.h"

#include <float.h>

/* Bound on relative rounding error in double precision, with a margin for a few additions. */
constexpr double PP_DOUBLE_ROUNDING_ERROR = 10 * DBL_EPSILON;

/* Each matrix has a row for every column of the table, and `rank` columns. */
typedef struct pp_whitening {
  size_t rank;
  bool is_truncated; /* as in pp_preparation */
  double precision;  /* as in pp_preparation */
  pp_moments *moments;
  double *scales;     /* as in pp_preparation */
  pp_matrix map;      /* whitened rows = standardized rows * map */
  pp_matrix axes;     /* the whitened coordinates as orthonormal vectors in variable space */
  pp_matrix loadings; /* covariances of the standardized columns with the whitened coordinates */
} pp_whitening;

typedef struct pp_whitening_options {
  size_t max_rank;  /* maximum number of principal components to keep */
  bool is_unscaled; /* use the components of the covariance matrix, not the correlation matrix */
  double min_sd;    /* minimum standard deviation of a retained component, in standardized units */
  const pp_dataset *raw_dataset; /* the untransformed values, used to detect their precision */
  bool has_common_scale;         /* as in pp_preparation_options */
} pp_whitening_options;

/* At full rank the map is the inverse symmetric root of the correlation matrix. */
pp_status pp_fit_whitening(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                           pp_selection selection, const pp_whitening_options *plan,
                           pp_whitening *whitening);

/* Builds `whitening` from the spectrum of a correlation matrix: `vectors` has one row per variable
 * and one column per singular value in `sigma`. whitening->moments must be set. */
pp_status pp_build_whitening(pp_pool *pool, pp_matrix vectors, const double *sigma,
                             pp_whitening *whitening);

#endif
