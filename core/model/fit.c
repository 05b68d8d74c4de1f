#include "core/model/fit.h"

#include "core/projection/index.h"

#include <math.h>
#include <string.h>

pp_status pp_fit_prepared(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                          const pp_options *options, pp_fit *fit) {
  if (options->estimator->is_internal)
    return pp_raise_input_error(task, PP_ERROR_NOT_FITTABLE,
                                .name = pp_get_estimator_name(options->estimator));
  const pp_parameter_layout *layout = &options->estimator->parameters;
  *fit = (pp_fit){.estimator = options->estimator,
                  .parameters =
                      layout->version ? PP_ALLOCATE(pool, char, layout->struct_size) : nullptr,
                  .parameter_version = layout->version};
  PP_TRY(pp_check_allocations(pool));
  return options->estimator->fit(task, pool, prepared, options, fit);
}

pp_status pp_fit_dataset(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                         const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_prepared_data prepared;
  PP_TRY(pp_prepare_dataset(task, &scratch, dataset, &options->preparation, &prepared));
  pp_status status = pp_check_prepared_data(task, &prepared, &options->preparation,
                                            options->estimator->can_fit_wide_data);
  if (status == PP_OK)
    status = pp_fit_prepared(task, pool, &prepared, options, fit);
  if (status != PP_DEGENERATE_DATA)
    return status;
  *fit = (pp_fit){
      .kind = PP_FIT_FAILED,
      .failure_reason = pp_copy_text(pool, task->message, strlen(task->message)),
      .estimator = options->estimator,
      .preparation = pp_clone_preparation(
          pool, &(pp_preparation){prepared.preparation.schema, prepared.preparation.encoder,
                                  .moments = prepared.preparation.moments,
                                  .scales = prepared.preparation.scales}),
      .row_count = prepared.observation_count,
      .excluded_row_count = prepared.excluded_row_count,
      .bandwidth = NAN};
  return pool->has_failed ? PP_NO_MEMORY : PP_DEGENERATE_DATA;
}

double pp_sum_eigenvalues(const pp_fit *fit, const pp_options *options) {
  double total = 0;
  if (fit->estimator->has_variance_eigenvalues && fit->preparation.is_truncated) {
    for (size_t j = 0; j < fit->preparation.encoder.feature_count; j++)
      if (fit->preparation.moments[j].sd > 0)
        total +=
            pow(fit->estimator->index->get_column_scale(options, fit->preparation.moments[j].sd) *
                    pp_get_feature_scale(&fit->preparation, j),
                2);
    return total;
  }
  for (size_t k = 0; k < fit->direction_count; k++)
    total += fit->eigenvalues[k];
  return total;
}
