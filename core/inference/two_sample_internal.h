/* The stages of a comparison. */
#ifndef PP_INFERENCE_TWO_SAMPLE_INTERNAL_H
#define PP_INFERENCE_TWO_SAMPLE_INTERNAL_H

#include "core/inference/two_sample.h"

#include <math.h>

typedef struct pp_compared_group {
  size_t source_index; /* 0, or 1 for the second data set */
  pp_selection rows;   /* a uniform sample of the group's input rows */
  double *weights;     /* by data set row; nullptr means 1 */
  double weight_scale; /* 1 for frequency weights; otherwise scales their mean to 1 */
} pp_compared_group;

/* A column that every group has. Arrays of 2 are indexed by source_index. */
typedef struct pp_compared_column {
  pp_column column; /* with the merged levels */
  const double *values[2];
  double *level_maps[2]; /* from a source's levels to the merged levels; nullptr is the identity */
  pp_difference *difference; /* valid until the differences are sorted */
} pp_compared_column;

typedef struct pp_compared_data {
  size_t group_count, column_count;
  pp_compared_group *groups;
  pp_compared_column *columns;
} pp_compared_data;

static inline double pp_get_compared_value(const pp_compared_column *column, size_t source_index,
                                           size_t row) {
  double value = column->values[source_index][row];
  const double *level_map = column->level_maps[source_index];
  return level_map && !isnan(value) ? level_map[(size_t)value] : value;
}

/* Fills data->columns, and appends a difference to `comparison` for every column of either data
 * set. Reserves one more difference, for the joint row. */
pp_status pp_match_compared_columns(pp_task *task, pp_pool *pool,
                                    const pp_dataset *const datasets[2], pp_compared_data *data,
                                    pp_comparison *comparison);

/* The weight of each group in each bin of a column. A bin is a level, or an interval of values. */
typedef struct pp_frequency_table {
  size_t bin_count;
  pp_matrix counts;     /* a row per group: `bin_count` bins, then the missing values */
  double *totals;       /* the column sums of `counts` */
  double *bin_maxima;   /* the largest value in each bin, ascending; nullptr for levels */
  pp_value *bin_levels; /* NULL for the pooled rare levels; nullptr for numbers */
} pp_frequency_table;

pp_status pp_tabulate_column(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                             const pp_compared_column *column, pp_frequency_table *table);

/* Sets every field but `is_different`. */
pp_contrast pp_test_contrast(const pp_frequency_table *table, size_t group);

/* A bounded sample of each group, in random order, reduced to each column's ranks. */
typedef struct pp_rank_sample {
  size_t row_count, column_count, group_count;
  const pp_compared_column **columns;
  pp_matrix values;    /* a row per column */
  uint32_t *orders;    /* for each column, the rows by ascending rank */
  uint32_t *group_ids; /* of each row */
  size_t *group_sizes; /* 0 for an excluded group */
  bool is_truncated;
} pp_rank_sample;

/* A column whose p-value is at most `alignment_p_value` is ranked within each group. Leaves
 * sample->column_count 0 if fewer than two groups have PP_MIN_JOINT_ROWS rows. */
pp_status pp_draw_rank_sample(pp_task *task, pp_pool *pool, const pp_compared_data *data,
                              double alignment_p_value, uint64_t seed, pp_rank_sample *sample);

/* Uniform scores with mean 0 and variance 1 in each group and column. Rows are sorted by group. */
typedef struct pp_rank_scores {
  pp_matrix scores;
  size_t *group_offsets; /* group_count + 1 row indices */
  uint32_t *score_rows;  /* the row in `scores` of each sample row, or UINT32_MAX */
} pp_rank_scores;

/* Scores the first `max_group_size` rows of each group, for the assignment `group_ids`. */
pp_status pp_compute_rank_scores(pp_pool *pool, const pp_rank_sample *sample,
                                 const uint32_t *group_ids, size_t max_group_size,
                                 pp_rank_scores *result);

static inline pp_matrix pp_get_group_scores(const pp_rank_scores *scores, size_t group) {
  return pp_slice_rows(scores->scores, scores->group_offsets[group],
                       scores->group_offsets[group + 1] - scores->group_offsets[group]);
}

/* Two columns of a rank sample, and the group in which their dependence differs most. */
typedef struct pp_pair_index {
  size_t columns[2], group;
} pp_pair_index;

typedef struct pp_joint_result {
  pp_rank_sample sample;
  pp_rank_scores scores; /* of all rows of `sample` */
  pp_matrix distance;    /* the two-sample quadratic distance matrix */
  pp_pair_index pair;
  bool is_pair_dominant; /* the correlation of `pair` is stronger evidence than `distance` */
} pp_joint_result;

/* Sets the p-value of `joint`, and its effect as correlations measure it. `options.alpha` is the
 * level at which it must be resolved. */
pp_status pp_test_dependence(pp_task *task, pp_pool *pool, pp_test_options options,
                             pp_joint_result *result, pp_difference *joint);

/* Raises the effect of `joint` to that of any nonlinear difference. Sets its leading group, `pair`,
 * and result->pair unless that is dominant. */
pp_status pp_describe_dependence(pp_task *task, pp_joint_result *result, pp_difference *joint,
                                 pp_column_pair *pair);

#endif
