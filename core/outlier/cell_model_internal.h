/* A model of each cell of a row given its other cells. It holds no input row. */
#ifndef PP_OUTLIER_CELL_MODEL_INTERNAL_H
#define PP_OUTLIER_CELL_MODEL_INTERNAL_H

#include "core/linalg/matrix.h"

typedef struct pp_cell_thresholds {
  double sample_row_count, table_row_count;
  double min_gap_ratio;    /* a value beyond this multiple of `max_deviation` is isolated */
  double median_isolation; /* over the sample */
} pp_cell_thresholds;

/* The serialized form. cell_parts_internal.h describes the rows of these matrices. */
typedef struct pp_cell_model {
  pp_matrix marginals; /* one pp_marginal for each variable */
  pp_matrix blocks;    /* one pp_block_calibration for each block */
  pp_matrix mixtures;  /* one row: the parameters of each block's mixture, in block order */
  pp_matrix landmarks; /* feature count by PP_LANDMARK_COUNT */
  pp_matrix p_values;  /* one row: the sample's smallest p-values, ascending */
  pp_matrix relations; /* one pp_relation for each variable, or empty if there is no relation */
  pp_cell_thresholds thresholds;
} pp_cell_model;

/* An unweighted sample in which a row may repeat. */
typedef struct pp_cell_sample {
  pp_matrix values;           /* variable count by row count; NaN is missing */
  const size_t *level_counts; /* 0 for a numeric variable; else its values are level indices */
  double table_row_count;     /* that the sample represents */
} pp_cell_sample;

pp_status pp_fit_cell_model(pp_task *task, pp_pool *pool, const pp_cell_sample *sample,
                            pp_cell_model *model);

/* Whether a deserialized `model` is safe to use on `variable_count` variables. */
bool pp_is_cell_model_valid(const pp_cell_model *model, size_t variable_count);

size_t pp_get_level_count(const pp_cell_model *model, size_t variable);

/* Returns the largest p-value of an outlier, at which the false discovery rate over the fitted
 * table is at most `alpha`. */
double pp_compute_max_p_value(const pp_cell_model *model, double alpha);

/* The workspace for scoring rows one at a time. It references its model. */
typedef struct pp_cell_scorer pp_cell_scorer;

pp_status pp_create_cell_scorer(pp_pool *pool, const pp_cell_model *model, pp_cell_scorer **result);

/* Returns the p-value of the row `values`, which has one value for each variable, or NaN if all
 * are missing. */
double pp_test_row(pp_cell_scorer *scorer, const double *values);

/* The next two functions apply to the most recent row of pp_test_row, whose p-value is not NaN and
 * whose `values` must still be valid. */

/* `relative_distance` is the row's robust distance over a typical one. */
double pp_compute_row_score(pp_cell_scorer *scorer, double relative_distance);

typedef struct pp_cell_prediction {
  size_t variable;
  double expected_value; /* in the variable's units, or a level index */
} pp_cell_prediction;

pp_cell_prediction pp_find_worst_cell(pp_cell_scorer *scorer);

#endif
