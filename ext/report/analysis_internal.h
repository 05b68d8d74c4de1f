/* The analysis results that a report presents. */
#ifndef PP_REPORT_ANALYSIS_INTERNAL_H
#define PP_REPORT_ANALYSIS_INTERNAL_H

#include "core/cluster/profiles.h"
#include "core/inference/two_sample.h"
#include "core/outlier/scorer.h"
#include "core/views/views.h"
#include "ext/source/source_rules.h"

constexpr size_t PP_MAX_RANKED_OUTLIERS = 500;
constexpr size_t PP_MAX_GROUP_CARDS = 12;

typedef struct pp_ranked_outlier {
  size_t row_index; /* in the dataset */
  bool is_outlier;
  double score;
  pp_attribution attribution;
} pp_ranked_outlier;

typedef struct pp_report_analysis {
  pp_source *source;
  const pp_dataset *dataset; /* without classes, so that a row with no class is analyzed too */
  pp_selection fitted_rows;  /* the retained rows that the fits use */
  const char **column_notes; /* for each variable, or NULL */

  pp_views views;

  pp_fit clusters;
  pp_profiles profiles;
  double *stabilities; /* one per cluster, if there are several */
  pp_sql_rule cluster_rules[PP_MAX_GROUP_CARDS];
  uint32_t *cluster_indices; /* for each row of the dataset; the cluster count if it has none */

  bool *is_outlier;     /* for each row of the dataset */
  double outlier_count; /* estimated for all input rows */
  size_t ranked_count;
  pp_ranked_outlier
      ranked_outliers[PP_MAX_RANKED_OUTLIERS + 1]; /* outliers first, then by descending score */

  /* The remaining fields are set only with the option `class`. */
  const char *class_name;
  pp_dataset labeled_dataset; /* `dataset` with its classes, which `comparison` references */
  pp_comparison comparison;
  uint32_t *class_indices;   /* for each row of the dataset; the class count if it has none */
  pp_matrix class_fractions; /* cluster count x class count; a row sums to 1, or is NaN */
} pp_report_analysis;

/* Also sets the fit of `source` to that of the first view, and removes its classes. */
pp_status pp_run_report_analysis(pp_call *call, pp_source *source, pp_report_analysis *analysis);

static inline bool pp_is_sampled(const pp_report_analysis *analysis) {
  return pp_count_input_rows(analysis->dataset) > analysis->dataset->row_count;
}

/* A view that was not tested, because of fractional weights, is judged by its kind. */
static inline bool pp_is_clear_view(const pp_report_analysis *analysis, size_t view_index) {
  const pp_view *view = &analysis->views.items[view_index];
  return isnan(view->p_value) ? view->kind < PP_VIEW_COLUMN
                              : view->p_value <= analysis->source->spec.options.alpha;
}

static inline size_t pp_count_class_differences(const pp_report_analysis *analysis) {
  size_t count = 0;
  for (size_t i = 0; i < analysis->comparison.difference_count; i++)
    count += analysis->comparison.differences[i].is_different;
  return count;
}

static inline size_t pp_count_clusters(const pp_report_analysis *analysis) {
  return analysis->clusters.classes.labels.count;
}

#endif
