/* A projection index maps rows to a symmetric matrix, whose eigenvectors are the directions. */
#ifndef PP_PROJECTION_INDEX_H
#define PP_PROJECTION_INDEX_H

#include "core/estimator/fit.h"

/* The prepared rows from which a problem's observations were computed. */
typedef struct pp_problem_source {
  pp_basis basis;
  pp_standardized_rows rows; /* one for each row of `observations` */
} pp_problem_source;

/* Centered rows of full rank, in the coordinate system that the index requires. */
typedef struct pp_problem {
  const pp_index *index;
  const pp_options *options;
  size_t row_count;
  pp_matrix observations;    /* fewer than `row_count` rows if weighted or deduplicated */
  const double *frequencies; /* the frequency weight of each row; nullptr means 1 */
  const double *variances;   /* of the principal coordinates; nullptr if whitened */

  /* Set only if `observations` is a deduplicated sample of the `row_count` rows: the sampling
   * variance of each frequency. frequency^2 minus this variance is the weight of a row's
   * self-pairs. */
  const double *frequency_variances;

  double bandwidth;
  size_t narrow_dimension_count; /* if not 0, later coordinates use a wide bandwidth */
  bool has_auto_bandwidth;       /* "auto" selected `bandwidth` on these same rows */
  bool is_approximate;           /* used only in comparisons, so lower precision suffices */

  const pp_problem_source *source; /* nullptr for simulated rows */
} pp_problem;

typedef enum pp_coordinates {
  PP_WHITENED_COORDINATES,
  PP_PRINCIPAL_COORDINATES, /* the principal axes of the columns, scaled by `get_column_scale` */
} pp_coordinates;

/* The rows that an index requires in pp_problem.observations. */
typedef enum pp_index_input {
  PP_ALL_ROWS,
  PP_DISTINCT_ROWS, /* duplicate rows are collapsed into frequencies */
  PP_NO_ROWS,
} pp_index_input;

struct pp_index {
  pp_coordinates coordinates;
  pp_column_scaler *get_column_scale; /* for PP_PRINCIPAL_COORDINATES */
  pp_index_input input;

  /* Fills the `solution` allocated by pp_solve_problem. May run in a worker thread. */
  pp_status (*solve)(pp_task *task, pp_pool *pool, const pp_problem *problem,
                     pp_solution *solution);
};

/* The estimators of these two indices are in core/refinement. */
extern const pp_index pp_jf2_index, pp_q0_index;

extern const pp_estimator pp_qf_estimator, pp_jf_estimator, pp_af_estimator, pp_fobi_estimator,
    pp_pca_estimator, pp_local_estimator;

/* Builds the problem of options->estimator->index, solves it, and converts the solution. */
pp_fit_function pp_fit_projection;

/* Whether `fit` was estimated from a random sample of the pairs of rows. */
pp_seed_predicate pp_has_sampled_pairs;

/* Builds the input of options->estimator->index from `prepared`. Sets an explicit or default
 * bandwidth, but does not resolve "auto". */
pp_status pp_build_problem(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                           const pp_options *options, pp_problem *problem);

/* The optimal bandwidth is that of Hui (2008). The default is at least that, and large enough that
 * a normal row has an expected neighbor count of 0.5. */
double pp_compute_optimal_bandwidth(size_t n, size_t d);
double pp_compute_default_bandwidth(size_t n, size_t d);

/* Returns options->bandwidth if set, otherwise the estimator's default; NaN if it has no
 * bandwidth. */
double pp_resolve_bandwidth(const pp_options *options, size_t n, size_t d);

/* Whether single-precision weights are accurate enough. */
bool pp_can_use_single_precision(const pp_problem *problem);

/* Allocates `solution` and calls the solver of the problem's index. */
pp_status pp_solve_problem(pp_task *task, pp_pool *pool, const pp_problem *problem,
                           pp_solution *solution);

/* Allocates a zero-initialized theta. Check `pool` for allocation failure before use. */
pp_theta pp_create_theta(pp_pool *pool, size_t d);

/* Fisher information and moments of the squared kernel density (section 4.3), from sums over
 * `pair_count` ordered pairs. */
void pp_compute_theta(const pp_pair_sums *sums, const double *bandwidths, double pair_count,
                      pp_theta *theta);

/* Computes the eigendecomposition of diag(offsets) + factor F, where F is the Fisher information of
 * the unsquared kernel density. Errors are relative to max(eigenvalue, `min_scale`). */
pp_status pp_solve_fisher_information(pp_task *task, pp_pool *pool, const pp_problem *problem,
                                      const double *offsets, double factor, double min_scale,
                                      pp_solution *solution);

/* Computes the eigendecomposition of covariance^(1/2) information covariance^(1/2). */
pp_status pp_solve_theta(pp_task *task, const pp_theta *theta, pp_solution *solution);

#endif
