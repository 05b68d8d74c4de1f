/* An estimator is a method that fits a model to rows: a projection, clustering or outlier
 * detection. core/model/registry.h lists them by name. */
#ifndef PP_ESTIMATOR_ESTIMATOR_H
#define PP_ESTIMATOR_ESTIMATOR_H

#include "core/preprocessing/prepared_data.h"
#include "core/stats/monte_carlo.h"

typedef struct pp_estimator pp_estimator;
typedef struct pp_fit pp_fit;
typedef struct pp_index pp_index;

typedef struct pp_options {
  const pp_estimator *estimator;
  size_t max_sample_rows; /* 0 derives the limit from the column count */
  pp_preparation_options preparation;
  double bandwidth; /* 0 selects the estimator's default */
  bool uses_auto_bandwidth;
  bool uses_u_estimator;
  size_t refined_direction_count;
  bool is_exact;
  double noise_sd;
  bool should_scale;
  bool uses_equal_priors;
  pp_value_list priors; /* alternating class labels and probabilities; or empty */
  size_t cluster_count; /* 0 selects the count automatically */
  double alpha;
  size_t replicate_count; /* 0 selects the test's default, with early stopping */
  uint64_t seed;
} pp_options;

static inline pp_test_options pp_get_test_options(const pp_options *options) {
  return (pp_test_options){options->alpha, options->replicate_count, options->seed};
}

/* The options that only some estimators support. */
typedef enum pp_option_flags : unsigned {
  PP_HAS_BANDWIDTH = 1,
  PP_HAS_ESTIMATOR = 2,
  PP_HAS_REFINE = 4,
  PP_HAS_NOISE = 8,
  PP_HAS_SCALE = 16,
  PP_HAS_CLASS = 32,
  PP_HAS_AUTO_BANDWIDTH = 64,
  PP_HAS_CLUSTERS = 128,
} pp_option_flags;

typedef enum pp_test_kind {
  PP_NO_TEST,
  PP_NOISE_TEST, /* the SQL function pp_test */
  PP_ROOT_TEST,  /* the SQL function pp_dimension */
} pp_test_kind;

typedef enum pp_field_type {
  PP_MATRIX_FIELD,  /* a pp_matrix */
  PP_DOUBLES_FIELD, /* `count` consecutive doubles, all NaN if unknown */
  PP_BOOL_FIELD,
} pp_field_type;

/* A member of an estimator's parameter struct. */
typedef struct pp_parameter_field {
  pp_field_type type;
  size_t offset;
  size_t first_version; /* the first parameter version that stores it */
  size_t count;
} pp_parameter_field;

/* Describes an estimator's parameter struct for serialization. To add a member, append a field with
 * a new version and compute it in `migrate`. Parameters must not depend on the signs of the
 * directions, which pp_build_fit chooses later. */
typedef struct pp_parameter_layout {
  size_t version; /* of new fits; 0 if the estimator has no parameters */
  size_t struct_size, field_count;
  const pp_parameter_field *fields;

  /* Optional. Runs after a fit with an older parameter version is read and validated, and sets the
   * zero-initialized members that it did not store. They are not serialized again. */
  pp_status (*migrate)(pp_task *task, pp_pool *pool, pp_fit *fit);
} pp_parameter_layout;

/* `prepared` has passed pp_check_prepared_data, and prepared->source is the raw data set. `fit` has
 * only its estimator and its zero-initialized parameters. May run in a worker thread. */
typedef pp_status pp_fit_function(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                                  const pp_options *options, pp_fit *fit);

/* Whether `fit`, made with `options`, depends on options->seed. */
typedef bool pp_seed_predicate(const pp_fit *fit, const pp_options *options);

struct pp_estimator {
  pp_option_flags option_flags;
  pp_preparation_options preparation; /* defaults, which the user's options override */
  double (*compute_default_bandwidth)(size_t n, size_t d); /* with PP_HAS_BANDWIDTH */

  bool is_internal;       /* only another analysis produces its fits, so it has no `fit` */
  bool is_supervised;     /* requires a class for each row */
  bool has_groups;        /* classes or clusters, to which pp_classify_row assigns rows */
  bool can_fit_wide_data; /* accepts more columns than rows */
  bool sums_over_pairs;   /* its cost is quadratic in the row count */
  bool is_iterative;      /* a search, which takes many milliseconds even on few rows */
  bool has_variance_eigenvalues;
  bool has_sampling_errors; /* its eigenvalues are smooth enough for the jackknife */

  pp_test_kind test_kind;
  double noise_eigenvalue;    /* the asymptotic eigenvalue of a normal direction, or NaN */
  bool is_two_sided;          /* eigenvalues below `noise_eigenvalue` also indicate structure */
  bool has_fixed_noise_scale; /* noise has a specified variance, so rows are not whitened */

  pp_fit_function *fit;
  const pp_index *index; /* that `fit` solves, if the estimator is a projection index */
  pp_parameter_layout parameters;

  /* Optional methods. Call them through pp_uses_seed, pp_is_fit_valid and pp_compute_row_distance,
   * which supply the defaults. */
  pp_seed_predicate *uses_seed;
  bool (*is_valid)(const pp_fit *fit);
  double (*predict_distance)(const pp_fit *fit, const pp_prepared_row *row);
};

pp_options pp_make_default_options(const pp_estimator *estimator);

/* False by default. */
pp_seed_predicate pp_uses_seed;
pp_seed_predicate pp_always_uses_seed;

/* Checks the estimator's invariants on a deserialized `fit`, whose numbers are known to be finite.
 * By default, that it has as many directions as its rank. */
bool pp_is_fit_valid(const pp_fit *fit);

#endif
