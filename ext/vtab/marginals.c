/* pp_marginals: the classical projection indices of each direction's scores. */
#include "core/inference/marginals.h"
#include "ext/vtab/table_function.h"

static pp_status fill_marginals(pp_call *call, pp_result *result) {
  const pp_state *state = &result->source.state;
  pp_marginal_statistics *marginals =
      PP_ALLOCATE(&call->pool, pp_marginal_statistics, state->fit.direction_count);
  PP_TRY(pp_check_allocations(&call->pool));
  PP_TRY(pp_compute_fit_marginals(&call->task, &state->dataset, &state->fit, marginals));
  for (size_t k = 0; k < state->fit.direction_count; k++) {
    const pp_marginal_statistics *marginal = &marginals[k];
    PP_ADD_ROW(result, pp_make_count(k + 1), pp_make_real(marginal->skewness),
               pp_make_real(marginal->kurtosis), pp_make_real(marginal->fisher),
               pp_make_real(marginal->entropy), pp_make_real(marginal->legendre),
               pp_make_real(marginal->friedman_tukey));
  }
  return PP_OK;
}

const pp_table_function pp_marginals_table = {
    .name = "pp_marginals",
    .visible_columns = "k INTEGER, skewness REAL, kurtosis REAL, fisher REAL, entropy REAL, "
                       "legendre REAL, friedman_tukey REAL",
    .request = {.fit = PP_REQUIRED, .rows = PP_REQUIRED},
    .fill_result = fill_marginals};
