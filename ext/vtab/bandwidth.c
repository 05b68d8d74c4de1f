/* pp_bandwidth: the leading eigenvalue and its z-score against noise, at each bandwidth. */
#include "core/projection/bandwidth.h"
#include "ext/vtab/table_function.h"

static pp_status fill_bandwidth(pp_call *call, pp_result *result) {
  const pp_source *source = &result->source;
  const pp_options *options = &source->spec.options;
  if (!(options->estimator->option_flags & PP_HAS_AUTO_BANDWIDTH))
    return pp_set_input_error(&call->task,
                              "chooses the bandwidth of jf2 or q0, not of %s; use the spec 'jf2'",
                              pp_get_estimator_name(options->estimator));
  pp_bandwidth_grid grid;
  pp_bandwidth_scan scan;
  pp_prepared_data prepared;
  pp_status status = pp_prepare_and_check_dataset(&call->task, &call->pool, &source->state.dataset,
                                                  &options->preparation, &prepared);
  if (status == PP_OK)
    status = pp_scan_bandwidths(&call->task, &prepared, options, &grid, &scan);
  if (status != PP_OK)
    return pp_ignore_small_group_error(source, status);
  for (size_t i = 0; i < grid.count; i++)
    PP_ADD_ROW(result, pp_make_real(grid.bandwidths[i]), pp_make_real(scan.eigenvalues[i]),
               pp_make_real(scan.z_scores[i]), pp_make_integer(i == scan.best_index));
  return PP_OK;
}

const pp_table_function pp_bandwidth_table = {
    .name = "pp_bandwidth",
    .visible_columns = "bandwidth REAL, eigenvalue REAL, z REAL, is_best INTEGER",
    .request = {.rows = PP_REQUIRED},
    .fill_result = fill_bandwidth};
