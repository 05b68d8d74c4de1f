/* The statistics of each column in each cluster or class. Rows are added in blocks, so that counts
 * and means are exact for a table that does not fit in memory. */
#ifndef PP_CLUSTER_PROFILES_H
#define PP_CLUSTER_PROFILES_H

#include "core/estimator/fit.h"

/* In the column's original units, over its non-missing values. For a level, they describe its
 * indicator, so the means are fractions. An undefined statistic is NaN. */
typedef struct pp_profile {
  size_t group_index;    /* in pp_profiles.labels */
  size_t variable_index; /* in the schema, including its descriptive columns */
  pp_value level;        /* NULL for a number or a date */
  double row_count;      /* the weighted row count of the group */
  double mean, sd, overall_mean;
  double standardized_difference; /* (mean - overall_mean) / the sd over all groups */
} pp_profile;

typedef struct pp_profiles {
  pp_value_list labels; /* of the groups */
  double *sizes;        /* their weighted row counts */
  size_t count;

  /* For each group, one for each numeric or date column and one for each named level, by descending
   * absolute difference. */
  pp_profile *items;
} pp_profiles;

typedef struct pp_profiler pp_profiler;

/* Rows are grouped by their cluster in `fit`, or by their class if `fit` is null. `sample` gives
 * the levels and the magnitude of each column. */
pp_status pp_create_profiler(pp_pool *pool, const pp_fit *fit, const pp_dataset *sample,
                             pp_profiler **profiler);

/* Rows with missing values count too. */
pp_status pp_add_profile_rows(pp_task *task, pp_profiler *profiler, const pp_dataset *dataset);

/* `profiler` cannot be used afterwards. */
pp_status pp_finish_profiles(pp_task *task, pp_profiler *profiler, pp_profiles *profiles);

/* Sets `*groups` to the index in `labels` of each row's cluster in `fit`, or of its class if `fit`
 * is null. A row in no group gets labels->count. */
pp_status pp_assign_groups(pp_task *task, pp_pool *pool, const pp_fit *fit,
                           const pp_value_list *labels, const pp_dataset *dataset,
                           uint32_t **groups);

/* Sets `medians` to a row for each group of pp_assign_groups and a column for each column of the
 * schema. Those of a categorical column are NaN. */
pp_status pp_compute_group_medians(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                   const pp_value_list *labels, const pp_dataset *dataset,
                                   pp_matrix *medians);

#endif
