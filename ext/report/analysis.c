#include "ext/report/analysis_internal.h"

#include "core/cluster/clusters.h"
#include "core/estimator/predict.h"
#include "ext/source/source_profiles.h"

#include <math.h>

static pp_status analyze_classes(pp_call *call, pp_report_analysis *analysis) {
  analysis->labeled_dataset = *analysis->dataset;
  PP_TRY(pp_compare_classes(&call->task, &call->pool, &analysis->labeled_dataset,
                            &analysis->source->spec.options, &analysis->comparison));
  return pp_assign_groups(&call->task, &call->pool, nullptr, &analysis->comparison.labels,
                          &analysis->labeled_dataset, &analysis->class_indices);
}

/* pp_views and pp_clusters have the same default preparation, so they share it and its graph. */
static pp_status find_views_and_clusters(pp_call *call, pp_report_analysis *analysis) {
  pp_task *task = &call->task;
  const pp_options *options = &analysis->source->spec.options;
  PP_SCOPED_POOL(scratch);
  pp_prepared_data prepared;
  pp_neighbor_graph graph;
  PP_TRY(pp_prepare_and_check_dataset(task, &call->pool, analysis->dataset, &options->preparation,
                                      &prepared));
  PP_TRY(pp_learn_default_graph(task, &scratch, &prepared, &graph));
  PP_TRY(pp_find_views(task, &call->pool, &prepared, &graph, options, &analysis->views));
  analysis->clusters = (pp_fit){.estimator = &pp_clusters_estimator};
  return pp_fit_graph_clusters(task, &call->pool, &prepared, &graph, options->cluster_count,
                               &analysis->clusters);
}

static pp_status build_cluster_rules(pp_call *call, pp_report_analysis *analysis) {
  pp_rule_builder *builder;
  PP_TRY(pp_create_rule_builder(call, &call->pool, analysis->source, &analysis->clusters,
                                &analysis->profiles, analysis->cluster_indices, &builder));
  for (size_t i = 0; i < pp_min(pp_count_clusters(analysis), PP_MAX_GROUP_CARDS); i++)
    PP_TRY(pp_build_rule(call, builder, i, &analysis->cluster_rules[i]));
  return PP_OK;
}

static pp_status describe_clusters(pp_call *call, pp_report_analysis *analysis) {
  const pp_dataset *dataset = analysis->dataset;
  PP_TRY(pp_profile_source(call, &call->pool, analysis->source, &analysis->clusters,
                           &analysis->profiles));
  PP_TRY(pp_assign_groups(&call->task, &call->pool, &analysis->clusters, &analysis->profiles.labels,
                          dataset, &analysis->cluster_indices));
  if (pp_count_clusters(analysis) < 2)
    return PP_OK;
  analysis->stabilities = PP_ALLOCATE(&call->pool, double, pp_count_clusters(analysis));
  PP_TRY(pp_check_allocations(&call->pool));
  PP_TRY(pp_compute_cluster_stability(&call->task, &analysis->clusters, dataset,
                                      analysis->stabilities));
  return build_cluster_rules(call, analysis);
}

static pp_status compute_class_fractions(pp_pool *pool, pp_report_analysis *analysis) {
  size_t cluster_count = pp_count_clusters(analysis),
         class_count = analysis->comparison.labels.count;
  pp_matrix fractions = analysis->class_fractions =
      pp_create_matrix(pool, cluster_count, class_count);
  double *total_weights = PP_ALLOCATE(pool, double, cluster_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t row = 0; row < analysis->dataset->row_count; row++) {
    size_t cluster = analysis->cluster_indices[row], class_index = analysis->class_indices[row];
    if (cluster < cluster_count && class_index < class_count) {
      double weight = pp_get_row_weight(analysis->dataset, row);
      pp_get_row(fractions, cluster)[class_index] += weight;
      total_weights[cluster] += weight;
    }
  }
  for (size_t cluster = 0; cluster < cluster_count; cluster++)
    for (size_t class_index = 0; class_index < class_count; class_index++)
      pp_get_row(fractions, cluster)[class_index] /=
          total_weights[cluster] > 0 ? total_weights[cluster] : NAN;
  return PP_OK;
}

static bool has_higher_rank(pp_ranked_outlier a, pp_ranked_outlier b) {
  return a.is_outlier != b.is_outlier ? a.is_outlier : a.score > b.score;
}

static void insert_ranked_outlier(pp_report_analysis *analysis, pp_ranked_outlier row) {
  size_t rank = analysis->ranked_count;
  for (; rank && has_higher_rank(row, analysis->ranked_outliers[rank - 1]); rank--)
    analysis->ranked_outliers[rank] = analysis->ranked_outliers[rank - 1];
  analysis->ranked_outliers[rank] = row;
  analysis->ranked_count += analysis->ranked_count < PP_MAX_RANKED_OUTLIERS;
}

static pp_status find_outliers(pp_call *call, pp_report_analysis *analysis) {
  const pp_dataset *dataset = analysis->dataset;
  pp_options options = pp_make_estimator_options(&analysis->source->spec, &pp_robust_estimator);
  pp_fit *fit = PP_ALLOCATE(&call->pool, pp_fit, 1);
  analysis->is_outlier = PP_ALLOCATE(&call->pool, bool, dataset->row_count);
  double *scores = PP_ALLOCATE(&call->pool, double, dataset->row_count);
  PP_TRY(pp_check_allocations(&call->pool));
  pp_outlier_scorer *scorer;
  PP_TRY(pp_fit_dataset(&call->task, &call->pool, dataset, &options, fit));
  PP_TRY(pp_create_outlier_scorer(&call->task, &call->pool, fit, options.alpha, &scorer));
  PP_TRY(pp_score_outliers(&call->task, fit, options.alpha, dataset, analysis->fitted_rows, scores,
                           analysis->is_outlier));
  for (size_t i = 0; i < analysis->fitted_rows.count; i++) {
    size_t row = pp_get_selected_row(analysis->fitted_rows, i);
    analysis->outlier_count += analysis->is_outlier[row] * pp_get_sampling_weight(dataset, row);
    if (!isnan(scores[row]))
      insert_ranked_outlier(analysis,
                            (pp_ranked_outlier){row, analysis->is_outlier[row], scores[row]});
  }
  for (size_t i = 0; i < analysis->ranked_count; i++) {
    PP_TRY(pp_check_interrupt(&call->task));
    pp_test_dataset_outlier(scorer, dataset, analysis->ranked_outliers[i].row_index);
    analysis->ranked_outliers[i].attribution = pp_compute_attribution(scorer);
  }
  return PP_OK;
}

pp_status pp_run_report_analysis(pp_call *call, pp_source *source, pp_report_analysis *analysis) {
  *analysis =
      (pp_report_analysis){.source = source,
                           .dataset = &source->state.dataset,
                           .class_name = pp_get_option_text(&source->spec, PP_OPTION_CLASS)};
  if (analysis->class_name)
    PP_TRY(analyze_classes(call, analysis));
  source->state.dataset.classes = (pp_value_list){};
  PP_TRY(find_views_and_clusters(call, analysis));
  source->state.fit = analysis->views.items[0].fit;
  PP_TRY(pp_select_scorable_rows(&call->task, &call->pool, &source->state.fit, analysis->dataset,
                                 &analysis->fitted_rows));
  PP_TRY(describe_clusters(call, analysis));
  if (analysis->class_name)
    PP_TRY(compute_class_fractions(&call->pool, analysis));
  PP_TRY(find_outliers(call, analysis));
  return pp_build_column_notes(call, &call->pool, source, &analysis->column_notes, nullptr);
}
