/* Computes the marginal indices of a fit's directions, one direction per job. */
#include "core/base/parallel.h"
#include "core/data/row_sampling.h"
#include "core/inference/marginals.h"

/* Weights are expanded to repeated rows, which are sampled above this row count. */
constexpr size_t MAX_REPEATED_ROWS = 1000000;

typedef struct marginal_context {
  pp_standardized_rows source;
  pp_matrix standardized_loadings;
  pp_marginal_statistics *indices;
} marginal_context;

static pp_status compute_direction_marginals(pp_task *task, void *context, size_t k, void *) {
  const marginal_context *marginals = context;
  PP_SCOPED_POOL(scratch);
  pp_matrix direction = pp_create_matrix(&scratch, marginals->standardized_loadings.row_count, 1),
            scores;
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < direction.row_count; j++)
    direction.data[j] = pp_get_row(marginals->standardized_loadings, j)[k];
  PP_TRY(pp_project_standardized_rows(task, &scratch, &marginals->source, direction, &scores));
  return pp_compute_marginal_indices(task, scores.data, scores.row_count, &marginals->indices[k]);
}

pp_status pp_compute_fit_marginals(pp_task *task, const pp_dataset *dataset, const pp_fit *fit,
                                   pp_marginal_statistics *indices) {
  PP_SCOPED_POOL(scratch);
  pp_prepared_data prepared;
  PP_TRY(pp_apply_preparation(task, &scratch, dataset, &fit->preparation, &prepared));
  marginal_context marginals = {prepared.rows, fit->standardized_coefficients, indices};
  if (pp_is_weighted(dataset))
    PP_TRY(pp_sample_rows(&scratch, marginals.source.dataset, marginals.source.selection,
                          pp_max(dataset->row_count, MAX_REPEATED_ROWS), 0,
                          &marginals.source.selection));
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = PP_STAGE_FITTING,
                                .job_count = fit->direction_count,
                                .cost = (double)(fit->row_count * fit->direction_count *
                                                 (fit->preparation.encoder.feature_count + 200)),
                                .context = &marginals,
                                .run = compute_direction_marginals});
}
