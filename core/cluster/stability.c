#include "core/base/parallel.h"
#include "core/cluster/clusters.h"
#include "core/cluster/partition_search_internal.h"
#include "core/linalg/decomposition.h"
#include "core/stats/sampling.h"

#include <math.h>

constexpr size_t REPLICATE_COUNT = 20;

/* A subsample has 2/3 of the distinct rows, about as many as a bootstrap sample, up to this. */
constexpr size_t MAX_SUBSAMPLE_ROWS = 600;

typedef struct stability_context {
  pp_feature_sample sample;
  size_t cluster_count, subsample_size, rank;
  uint8_t *labels; /* of the sample, by the fit */
  double sums[PP_MAX_CLUSTERS], counts[PP_MAX_CLUSTERS];
} stability_context;

/* Sets a Jaccard index for each cluster in `slot`; NaN if the subsample has none of its rows. */
static pp_status match_clusters(pp_task *task, void *context, size_t replicate, void *slot) {
  PP_SCOPED_POOL(scratch);
  const stability_context *job = context;
  size_t n = job->sample.features.row_count, count = job->cluster_count;
  pp_selection rows = {job->subsample_size, PP_ALLOCATE(&scratch, uint32_t, n)};
  pp_matrix overlaps = pp_create_matrix(&scratch, count, count);
  PP_TRY(pp_check_allocations(&scratch));
  for (uint32_t i = 0; i < n; i++)
    rows.indices[i] = i;
  PP_TRY(pp_shuffle_array(task, pp_make_random_stream(0, PP_CLUSTER_STREAM, replicate),
                          rows.indices, n, sizeof *rows.indices));
  pp_feature_sample subsample = pp_create_subsample(&scratch, &job->sample, rows);
  PP_TRY(pp_check_allocations(&scratch));
  pp_graph_options options = PP_DEFAULT_GRAPH_OPTIONS;
  options.max_rank = job->rank;
  pp_neighbor_graph graph;
  pp_clustering mixture;
  PP_TRY(pp_learn_neighbor_graph(task, &scratch, &subsample, options, &graph));
  PP_TRY(pp_search_clusters(task, &scratch, &graph, count, &mixture));

  double fractions[PP_MAX_CLUSTERS] = {}, *jaccard_indices = slot;
  for (size_t i = 0; i < rows.count; i++) {
    size_t cluster = job->labels[rows.indices[i]];
    fractions[cluster] += graph.weights[i] / (double)rows.count;
    pp_get_row(overlaps, cluster)[mixture.labels[i]] += graph.weights[i] / (double)rows.count;
  }
  for (size_t a = 0; a < count; a++) {
    jaccard_indices[a] = NAN;
    for (size_t b = 0; b < count && fractions[a] > 0; b++) {
      double overlap = pp_get_row(overlaps, a)[b];
      jaccard_indices[a] = fmax(jaccard_indices[a],
                                overlap / (fractions[a] + mixture.assigned_fractions[b] - overlap));
    }
  }
  return PP_OK;
}

static bool add_jaccard_indices(void *context, size_t, void *slot) {
  stability_context *job = context;
  const double *jaccard_indices = slot;
  for (size_t c = 0; c < job->cluster_count; c++)
    if (!isnan(jaccard_indices[c])) {
      job->sums[c] += jaccard_indices[c];
      job->counts[c]++;
    }
  return true;
}

/* Sets the sample and its labels. */
static pp_status classify_sample(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                 const pp_prepared_data *prepared, stability_context *job) {
  PP_TRY(pp_sample_features(task, pool, prepared, &job->sample));
  pp_matrix features = job->sample.features,
            scores = pp_create_matrix(pool, features.row_count, fit->direction_count);
  job->labels = PP_ALLOCATE(pool, uint8_t, features.row_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_multiply_rows(task, features, fit->standardized_coefficients, scores));
  for (size_t i = 0; i < features.row_count; i++) {
    double max_log_odds = -INFINITY;
    for (size_t c = 0; c < job->cluster_count; c++) {
      double log_odds = fit->classes.log_priors[c];
      for (size_t k = 0; k < fit->direction_count; k++)
        log_odds -= pow(pp_get_row(scores, i)[k] - pp_get_row(fit->classes.means, c)[k], 2) / 2;
      if (log_odds > max_log_odds)
        max_log_odds = log_odds, job->labels[i] = (uint8_t)c;
    }
  }

  /* The fit's whitener spans the subspace that it searched. */
  job->sample.axes = pp_clone_matrix(pool, fit->preparation.whitener);
  PP_TRY(pp_check_allocations(pool));
  pp_orthonormalize_columns(job->sample.axes);
  return PP_OK;
}

pp_status pp_compute_cluster_stability(pp_task *task, const pp_fit *fit, const pp_dataset *dataset,
                                       double *stabilities) {
  PP_SCOPED_POOL(scratch);
  stability_context job = {.cluster_count = fit->classes.means.row_count};
  pp_prepared_data prepared;
  PP_TRY(pp_apply_preparation(task, &scratch, dataset, &fit->preparation, &prepared));
  if (job.cluster_count > 1 && prepared.rows.selection.count > job.cluster_count)
    PP_TRY(classify_sample(task, &scratch, fit, &prepared, &job));
  size_t size = job.subsample_size =
      pp_min(2 * job.sample.features.row_count / 3, MAX_SUBSAMPLE_ROWS);
  job.rank = pp_max(2, size / 4);
  PP_TRY(pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_REFITTING,
                                      .job_count = size > job.cluster_count ? REPLICATE_COUNT : 0,
                                      .cost = 100 * (double)(REPLICATE_COUNT * size * size),
                                      .slot_size = job.cluster_count * sizeof(double),
                                      .context = &job,
                                      .run = match_clusters,
                                      .commit = add_jaccard_indices}));
  for (size_t c = 0; c < job.cluster_count; c++)
    stabilities[c] = job.counts[c] > 0        ? fmin(job.sums[c] / job.counts[c], 1)
                     : job.cluster_count == 1 ? 1
                                              : NAN;
  return PP_OK;
}
