/* The parts of a cell model. Variables are partitioned into blocks, and each block has its own
 * mixture of multivariate t distributions over the features of its variables. */
#ifndef PP_OUTLIER_CELL_PARTS_INTERNAL_H
#define PP_OUTLIER_CELL_PARTS_INTERNAL_H

#include "core/outlier/cell_model_internal.h"
#include "core/platform/processor.h"

#include <math.h>
#include <stdint.h>

constexpr size_t PP_MAX_BLOCK_VARIABLES = 32;
constexpr size_t PP_MAX_COMPONENTS = 8;
constexpr size_t PP_LANDMARK_COUNT = 256;

/* A row with a larger p-value is never an outlier. Such rows define the landmarks and the range of
 * each variable. */
constexpr double PP_MIN_INLIER_P_VALUE = 0.05;

/* The value of the indicator feature of a row's level. Two levels are then 2 apart. */
constexpr double PP_INDICATOR_VALUE = 1.4142135623730951;

/* The univariate description of a variable. Its members are doubles, as it is a matrix row. */
typedef struct pp_marginal {
  double level_count; /* 0 for a numeric variable */
  double block_index;
  double residual_scale;

  /* Numeric variables only. The feature is linear_range * asinh((x - median) / scale /
   * linear_range). */
  double median, scale, linear_range;
  double max_deviation;        /* from the median, among the values that are not isolated */
  double median_residual;      /* of the feature less its conditional mean */
  double min_value, max_value; /* among the rows that are not outliers */
} pp_marginal;

typedef struct pp_block_calibration {
  double component_count;
  double median_distance; /* squared */
  double residual_df;     /* of the t distribution of residual / residual_scale */

  /* The t distribution of the cube root of the squared distance. */
  double distance_center, distance_scale, distance_df;
} pp_block_calibration;

/* A view of one block of a model. A numeric variable has one feature, and a categorical variable
 * one indicator feature for each level. */
typedef struct pp_block {
  size_t variable_count, numeric_count, feature_count;
  size_t variables[PP_MAX_BLOCK_VARIABLES];          /* the numeric variables come first */
  size_t first_features[PP_MAX_BLOCK_VARIABLES + 1]; /* of each variable, then feature_count */
  bool is_subset;                                    /* whether the model has other blocks */
  pp_block_calibration *calibration;

  /* For each feature, the fraction of its variance that the other variables explain, followed by
   * the components. */
  double *mixture;
} pp_block;

typedef struct pp_component {
  double *log_weight; /* log of its row count, less half the log determinant of its covariance */
  double *mean;
  pp_matrix precision;
} pp_component;

static inline size_t pp_count_mixture_parameters(size_t feature_count, size_t component_count) {
  return feature_count + component_count * (1 + feature_count + feature_count * feature_count);
}

static inline pp_component pp_get_component(const pp_block *block, size_t k) {
  size_t d = block->feature_count;
  double *start = block->mixture + pp_count_mixture_parameters(d, k);
  return (pp_component){start, start + 1, {d, d, start + 1 + d}};
}

static inline pp_marginal *pp_get_marginals(const pp_cell_model *model) {
  return (pp_marginal *)model->marginals.data;
}

/* marginal.c */

/* Sets the univariate members of `marginals`, and `min_gap_ratio`. A gap isolates fewer than
 * `min_population_size` values. `min_variances` receives a variance floor for each variable's
 * features, which is large if its values are mostly tied. */
pp_status pp_fit_marginals(pp_task *task, const pp_cell_sample *sample, size_t min_population_size,
                           pp_marginal *marginals, double *min_gap_ratio, double *min_variances);

/* Returns the deviation of `value` from the median as a multiple of `max_deviation`, or 0 for a
 * missing value or a level. */
double pp_compute_gap_ratio(const pp_marginal *marginal, double value);

/* Writes the features of `value`, and returns their count. They are NaN if `value` is missing or
 * isolated. */
size_t pp_encode_cell(const pp_marginal *marginal, double min_gap_ratio, double value,
                      double *features);

/* Returns the value of a numeric `feature`, limited to [min_value, max_value]. */
double pp_decode_feature(const pp_marginal *marginal, double feature);

/* blocks.c */

/* Sets `block_index` in `marginals`, so that correlated variables share a block. `features` has one
 * row for each feature, in variable order. */
pp_status pp_partition_variables(pp_task *task, pp_matrix features, pp_marginal *marginals,
                                 size_t variable_count, size_t *block_count);

/* Sets the variables and features of `block`. Returns false if it has none or too many. */
bool pp_list_block_variables(const pp_cell_model *model, size_t block_index, pp_block *block);

/* populations.c */

/* Assigns each of the complete `rows` to one of at most PP_MAX_COMPONENTS populations, and clears
 * `is_inlier` for smaller groups. `ridge` is added to each covariance. */
pp_status pp_find_populations(pp_task *task, pp_matrix rows, pp_matrix ridge,
                              size_t min_population_size, uint8_t *labels, bool *is_inlier);

/* residuals_simd.c */

typedef struct pp_block_residuals {
  size_t component;      /* the most probable */
  size_t observed_count; /* features that are not NaN */
  double distance;       /* squared, from that component over the observed features */

  /* For each variable of the block. All are 0 for a missing value. */
  double squared_residuals[PP_MAX_BLOCK_VARIABLES];
  double other_distances[PP_MAX_BLOCK_VARIABLES]; /* `distance` without the variable */
  double expected[PP_MAX_BLOCK_VARIABLES];        /* a feature value, or a level index */
} pp_block_residuals;

static inline size_t pp_count_residual_workspace(size_t feature_count) {
  return (PP_MAX_COMPONENTS * (feature_count + 3) + 2) * feature_count;
}

/* Compares each variable of the row `features` with its distribution given the others. Unless
 * `missing_covariances` is nullptr, also replaces each NaN of `features` by its conditional mean,
 * and adds their conditional covariance to the component's matrix in `missing_covariances`. */
typedef void pp_residual_function(const pp_block *block, double *features, double *workspace,
                                  pp_block_residuals *residuals, double *missing_covariances);
PP_DECLARE_VARIANTS(pp_residual_function, pp_compute_block_residuals);

/* Returns the mean, over small sets of landmarks, of the L1 distance to the nearest in each
 * (Sugiyama and Borgwardt 2013). `landmarks` is `feature_count` by PP_LANDMARK_COUNT. */
typedef double pp_isolation_function(const float *landmarks, const double *row,
                                     size_t feature_count);
PP_DECLARE_VARIANTS(pp_isolation_function, pp_compute_isolation);

/* mixture.c */

/* Fits block->mixture, which has capacity for PP_MAX_COMPONENTS components, block->calibration and
 * the `residual_scale` and `median_residual` of the block's `marginals`. `rows` holds the block's
 * features. */
pp_status pp_fit_block(pp_task *task, pp_matrix rows, const double *min_variances,
                       size_t min_population_size, const pp_block *block, pp_marginal *marginals);

/* calibration.c */

/* Writes the absolute residual of each variable, studentized by the row's other variables, followed
 * by the cube root of its squared distance. `fitted_weight` is the row's share of its component's
 * covariance, which is removed; 0 for a new row. */
void pp_compute_block_statistics(const pp_block *block, const pp_block_residuals *residuals,
                                 double fitted_weight, double *statistics);

/* Fits the t distributions of `statistics`, which has the output of pp_compute_block_statistics in
 * each row, with NaN for a missing value. */
pp_status pp_calibrate_block(pp_matrix statistics, const pp_block *block, pp_marginal *marginals);

/* Returns the quantile of the values that are not NaN in `column` of `matrix`, or 0 if there are
 * none. `workspace` holds one double for each row. */
double pp_compute_column_quantile(pp_matrix matrix, size_t column, double probability,
                                  double *workspace);

/* Returns the standard normal deviate with the same tail probability as `t` (Wallace 1959). */
static inline double pp_convert_t_to_normal(double t, double df) {
  return copysign(sqrt((df - 0.5) * log1p(t * t / df)), t);
}

/* relations.c */

/* A variable's part in the exact linear relations of its block, on values (x - median) / scale. */
typedef struct pp_relation {
  double center;
  double max_deviation; /* of the block's rows that satisfy the relations; 0 if it has none */
  double projection[PP_MAX_BLOCK_VARIABLES]; /* its row of the projection onto the relations */
} pp_relation;

constexpr size_t PP_RELATION_LENGTH = sizeof(pp_relation) / sizeof(double);

/* Sets the rows of model->relations for `block` if it has a relation. */
pp_status pp_fit_relations(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                           const pp_block *block, pp_cell_model *model);

typedef struct pp_violation {
  double ratio; /* of the deviation to `max_deviation`; 0 if no relation is violated */
  size_t index; /* in the block, of the variable that best explains it */
  double expected_value;
} pp_violation;

/* `features` and `statistics` are those of `block` for the row `values`. */
pp_violation pp_test_relations(const pp_cell_model *model, const pp_block *block,
                               const double *values, const double *features,
                               const double *statistics);

/* cell_scorer.c */

/* Sets the members of `model` that depend on its results for `sample`: the landmarks, the ranges of
 * the variables, the small p-values and the median isolation. */
pp_status pp_summarize_sample(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                              pp_cell_model *model);

#endif
