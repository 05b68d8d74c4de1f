/* Compares two data sets, or the classes of one: each column's distribution, and the dependence
 * between the columns. core/README.md describes the tests. */
#ifndef PP_INFERENCE_TWO_SAMPLE_H
#define PP_INFERENCE_TWO_SAMPLE_H

#include "core/estimator/fit.h"

constexpr size_t PP_MAX_COMPARED_CLASSES = 100;
constexpr size_t PP_MIN_JOINT_ROWS = 10; /* smaller groups are excluded from the joint test */
constexpr size_t PP_MAX_JOINT_COLUMNS = 100;

typedef enum pp_difference_kind : uint8_t {
  PP_DIFFERENCE_LOCATION,
  PP_DIFFERENCE_SPREAD,
  PP_DIFFERENCE_SHAPE,
  PP_DIFFERENCE_LEVELS,
  PP_DIFFERENCE_MISSING,
  PP_DIFFERENCE_ABSENT,
  PP_DIFFERENCE_JOINT,
} pp_difference_kind;

/* One column in one group, against the other groups pooled. Arrays of 2 are in that order. */
typedef struct pp_contrast {
  pp_difference_kind kind;
  double effect, p_value;
  bool is_different;

  /* The fractions of the rows that are missing or have `level`, for those kinds. Otherwise the
   * fractions of the non-missing values that are <= `threshold`. */
  double fractions[2];
  pp_value level; /* NULL for the pooled rare levels */
  double threshold, quartiles[2][3];
  bool is_binary; /* a numeric column with two distinct values */
} pp_contrast;

typedef struct pp_difference {
  const char *name; /* nullptr for PP_DIFFERENCE_JOINT */
  pp_column_type type;
  pp_difference_kind kind;
  double effect, p_value; /* NaN if not computed */
  bool is_different;
  size_t leading_group;   /* the group that differs most, or the one that has an absent column */
  pp_contrast *contrasts; /* one per group; nullptr for an absent column and for the joint row */
  bool has_type_conflict; /* an absent column that both data sets have, with different types */
} pp_difference;

/* The pair of columns whose dependence differs most. */
typedef struct pp_column_pair {
  const char *names[2];
  double correlations[2]; /* Spearman's, ordered as in pp_contrast; NaN for a categorical column */
} pp_column_pair;

typedef struct pp_comparison {
  size_t group_count;
  pp_value_list labels; /* of the classes; the caller appends those of two data sets */
  double *group_sizes;  /* total weights */
  bool has_p_values;    /* false if the weights are fractional, or weighted rows were discarded */

  size_t difference_count;
  pp_difference *differences; /* by descending effect */

  pp_column_pair joint_pair;
  bool is_joint_truncated;              /* more than PP_MAX_JOINT_COLUMNS columns vary */
  struct pp_joint_result *joint_result; /* nullptr if the joint test did not run */
} pp_comparison;

/* Both compare every column of the schema, and read `alpha`, `replicate_count` and `seed` from
 * `options`. `comparison` references the data sets. A group with no rows, or a single class, gives
 * PP_DEGENERATE_DATA. */
pp_status pp_compare_datasets(pp_task *task, pp_pool *pool, const pp_dataset *first,
                              const pp_dataset *second, const pp_options *options,
                              pp_comparison *comparison);
pp_status pp_compare_classes(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                             const pp_options *options, pp_comparison *comparison);

/* Builds the view in which the dependence differs most. Requires comparison->joint_result. */
pp_status pp_fit_difference_view(pp_task *task, pp_pool *pool, const pp_comparison *comparison,
                                 pp_fit *fit);

#endif
