#include "core/views/ranking_internal.h"

#include "core/views/density_internal.h"

#include <math.h>

/* A view of lower strength is visually indistinguishable from a normal one. */
constexpr double MIN_VISIBLE_STRENGTH = 0.2;

/* A search of a few hundred normal rows rarely exceeds this strength. */
constexpr double MAX_NULL_STRENGTH = 0.3;

/* The overlap of planes that share one axis, and whose other axes have correlation 0.84. */
constexpr double DUPLICATE_VIEW_OVERLAP = 0.85;

/* Views are returned by priority, and then in the order of the search. */
typedef enum view_priority {
  SUPERIOR_REFINEMENT,
  GRAPH_CLUSTERS, /* or a refinement of a graph view that reveals them */
  JOINT_STRUCTURE,
  OUTLIERS,
  SIGNIFICANT_COLUMN,
  COLUMN_WITH_GAP,
  NOT_SIGNIFICANT,
  NOISE_LEVEL, /* after the principal components */
  EXCLUDED,
} view_priority;

/* Returns 1 minus the per-axis ratio of a normal view's information to this view's. */
static double compute_strength(double information) {
  return fmax(0, 1 - exp(-information / 2));
}

/* Returns the fraction of the variance of `feature` that `fit` explains. */
static double compute_explained_fraction(const pp_fit *fit, size_t feature) {
  const double *correlations = pp_get_row(fit->correlation, feature);
  return pp_compute_dot_product(correlations, correlations, fit->direction_count);
}

/* Returns the percentage of the standardized features' variance that `fit` explains. */
static size_t compute_variance_percentage(const pp_fit *fit) {
  double explained_variance = pp_compute_dot_product(fit->correlation.data, fit->correlation.data,
                                                     pp_count_elements(fit->correlation));
  size_t nonconstant_count =
      pp_count_varying_columns(fit->preparation.moments, fit->correlation.row_count);
  return (size_t)fmin(100, round(100 * explained_variance / (double)nonconstant_count));
}

/* Returns the feature that contributes most non-normality to `fit`, or SIZE_MAX. */
static size_t find_explaining_feature(const pp_fit *fit, const pp_copula *copula) {
  size_t feature = SIZE_MAX;
  double max_contribution = 0.03; /* rarely exceeded by a normal column of 100 rows */
  for (size_t j = 0; j < fit->correlation.row_count; j++) {
    double fraction = compute_explained_fraction(fit, j),
           contribution = fraction * fraction * pp_get_feature_marginal(copula, j)->nonnormality;
    if (fraction > 0.7 && contribution > max_contribution)
      max_contribution = contribution, feature = j;
  }
  return feature;
}

static bool is_discrete(const pp_copula *copula, size_t feature) {
  return copula->quantization_steps[feature] > 0.25; /* at most 14 values */
}

static bool is_explained_by_feature(const pp_view_candidate *candidate, const pp_copula *copula,
                                    size_t feature) {
  const pp_view_statistics *statistics = candidate->statistics;
  if (feature == SIZE_MAX || (compute_strength(statistics->information) < MIN_VISIBLE_STRENGTH &&
                              !pp_get_feature_marginal(copula, feature)->has_gap))
    return false;
  bool is_stripe_pattern = is_discrete(copula, feature) &&
                           compute_explained_fraction(&candidate->view.fit, feature) > 0.9 &&
                           statistics->dithered_information < 0.7 * statistics->information;

  /* In a large data set even a small deviation from the copula is significant. */
  return !candidate->is_significant || is_stripe_pattern || statistics->unexplained_ratio < 0.3;
}

/* Sets the view's kind, detail and strength. Quantization counts toward the strength of column
 * views only. */
static view_priority classify_view(const pp_view_sample *sample, pp_view_candidate *candidate) {
  const pp_view_statistics *statistics = candidate->statistics;
  pp_view *view = &candidate->view;
  if (candidate->method == PP_METHOD_OUTLIERS) {
    view->kind = PP_VIEW_OUTLIERS;
    view->detail = sample->scores.row_count / statistics->outlier_count;
    view->strength = 1 - 1 / statistics->variance_inflation;
    return candidate->is_significant ? OUTLIERS : EXCLUDED;
  }

  /* Refinement finds a sharp pattern in any rows. */
  view_priority default_priority =
      candidate->method == PP_METHOD_REFINEMENT ? EXCLUDED : NOT_SIGNIFICANT;
  size_t feature = find_explaining_feature(&view->fit, &sample->copula);
  bool has_gap = feature != SIZE_MAX && pp_get_feature_marginal(&sample->copula, feature)->has_gap;
  if (is_explained_by_feature(candidate, &sample->copula, feature)) {
    view->kind = PP_VIEW_COLUMN;
    view->detail = feature;
    view->strength = compute_strength(statistics->information);
    return candidate->is_significant ? SIGNIFICANT_COLUMN
           : has_gap                 ? COLUMN_WITH_GAP
                                     : default_priority;
  }
  view->strength = compute_strength(statistics->dithered_information);
  if (!candidate->is_significant) {
    view->kind = PP_VIEW_VARIANCE;
    view->detail = compute_variance_percentage(&view->fit);
    return candidate->method == PP_METHOD_GRAPH && view->strength < MAX_NULL_STRENGTH
               ? NOISE_LEVEL
               : default_priority;
  }
  bool is_multimodal = statistics->mode_count > 1 || has_gap;
  view->kind = is_multimodal ? PP_VIEW_CLUSTERS : PP_VIEW_SHAPE;
  view->detail =
      is_multimodal ? pp_max(statistics->mode_count, 2) : pp_classify_shape(statistics->points);
  return is_multimodal && candidate->method == PP_METHOD_GRAPH ? GRAPH_CLUSTERS : JOINT_STRUCTURE;
}

static double compute_overlap(const pp_view *a, const pp_view *b) {
  return pp_compute_plane_overlap(a->scores, b->scores);
}

/* On real data sets, refinement and the column plane often show a significant but minor detail,
 * such as the difference between two sensors. They are therefore compared with `leader`, the best
 * graph view. A view that has a fraction of another's pattern has at most about its square as a
 * fraction of the information. */
static view_priority compare_with_leader(const pp_copula *copula,
                                         const pp_view_candidate *candidate,
                                         const pp_view_candidate *leader) {
  bool has_stripes =
      leader->view.kind == PP_VIEW_COLUMN && is_discrete(copula, leader->view.detail);
  double information = candidate->statistics->dithered_information,
         leader_information = has_stripes ? 0 : leader->statistics->dithered_information;
  if (candidate->view.strength < MIN_VISIBLE_STRENGTH ||
      (!leader->is_significant && information < 1.5 * leader_information))
    return EXCLUDED;
  if (candidate->method != PP_METHOD_REFINEMENT)
    return JOINT_STRUCTURE;
  double overlap = compute_overlap(&candidate->view, &leader->view);
  if (fmax(overlap * overlap, 0.4) * information > leader_information)
    return SUPERIOR_REFINEMENT;
  bool has_common_axis = overlap > 0.45;
  return candidate->view.kind == PP_VIEW_CLUSTERS && has_common_axis &&
                 information > 1.3 * leader_information
             ? GRAPH_CLUSTERS
             : JOINT_STRUCTURE;
}

static bool is_duplicate_view(const pp_views *views, const pp_view *view) {
  for (const pp_view *other = views->items; other < views->items + views->count; other++) {
    bool is_same_column = view->kind == PP_VIEW_COLUMN && other->kind == PP_VIEW_COLUMN &&
                          view->detail == other->detail;
    if (is_same_column || compute_overlap(view, other) > DUPLICATE_VIEW_OVERLAP)
      return true;
  }
  return false;
}

static size_t find_added_feature(const pp_views *views, const pp_fit *fit) {
  size_t feature = SIZE_MAX;
  double max_gain = -INFINITY;
  for (size_t j = 0; views->count > 0 && j < fit->correlation.row_count; j++) {
    double earlier_fraction = 0;
    for (size_t i = 0; i < views->count; i++)
      earlier_fraction =
          fmax(earlier_fraction, compute_explained_fraction(&views->items[i].fit, j));
    double gain = compute_explained_fraction(fit, j) - earlier_fraction;
    if (gain > max_gain)
      max_gain = gain, feature = j;
  }
  return feature;
}

void pp_rank_views(const pp_view_sample *sample, pp_view_candidate *candidates,
                   size_t candidate_count, pp_views *views) {
  view_priority priorities[PP_MAX_VIEWS] = {};
  size_t leader_index = 0;
  for (size_t i = 0; i < candidate_count; i++) {
    pp_view_method method = candidates[i].method;
    priorities[i] = classify_view(sample, &candidates[i]);
    if (method == PP_METHOD_GRAPH && priorities[i] < priorities[leader_index])
      leader_index = i;
    if ((method == PP_METHOD_REFINEMENT || method == PP_METHOD_COLUMN) &&
        priorities[i] == JOINT_STRUCTURE)
      priorities[i] =
          compare_with_leader(&sample->copula, &candidates[i], &candidates[leader_index]);
  }
  for (view_priority priority = 0; priority < EXCLUDED; priority++)
    for (size_t i = 0; i < candidate_count; i++) {
      pp_view *view = &candidates[i].view;
      if (priorities[i] != priority || is_duplicate_view(views, view))
        continue;
      view->added_feature = find_added_feature(views, &view->fit);
      views->items[views->count++] = *view;
    }
}
