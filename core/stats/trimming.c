#include "core/stats/trimming.h"

#include "core/linalg/decomposition.h"
#include "core/stats/covariance.h"

/* Relative to the trace. Keeps the covariance positive definite if an extreme row dominates the
 * regularizer. */
constexpr double CHOLESKY_RIDGE = 1e-13;

/* Replaces the covariance in `factor` by its factor, and whitens the centered rows in place. */
static pp_status whiten_centered_rows(pp_task *task, const pp_trimming *trimming) {
  pp_matrix factor = trimming->factor;
  if (trimming->min_variance > 0) {
    PP_TRY(
        pp_compute_symmetric_whitener(task, factor, trimming->min_variance, factor, (pp_matrix){}));
    return pp_multiply_rows(task, trimming->whitened, factor, trimming->whitened);
  }
  pp_add_to_diagonal(factor, CHOLESKY_RIDGE * pp_compute_trace(factor));
  if (!pp_factor_cholesky(factor))
    return pp_raise_data_error(task, PP_ERROR_SINGULAR_ROBUST_COVARIANCE);
  PP_TRY(pp_check_interrupt(task));
  pp_solve_lower_triangular(factor, trimming->whitened);
  return PP_OK;
}

pp_status pp_whiten_by_retained_rows(pp_task *task, pp_trimming *trimming) {
  pp_matrix whitened = trimming->whitened;
  trimming->total_weight = pp_sum_weights(trimming->weights, whitened.row_count);
  PP_TRY(pp_compute_covariance(task, trimming->rows, trimming->weights, PP_MAXIMUM_LIKELIHOOD,
                               trimming->mean, whitened, trimming->factor));
  pp_scale_matrix(trimming->factor, trimming->consistency_factor);
  if (trimming->regularizer.data)
    pp_add_scaled_matrix(trimming->regularizer, 1, trimming->factor);
  PP_TRY(whiten_centered_rows(task, trimming));
  for (size_t i = 0; i < whitened.row_count; i++)
    trimming->squared_distances[i] = pp_compute_dot_product(
        pp_get_row(whitened, i), pp_get_row(whitened, i), whitened.column_count);
  return PP_OK;
}

pp_status pp_iterate_trimming(pp_task *task, pp_trimming *trimming, pp_trimming_rule *apply_rule,
                              void *context) {
  bool is_done = false;
  for (size_t iteration = 0; !is_done; iteration++) {
    PP_TRY(pp_whiten_by_retained_rows(task, trimming));
    PP_TRY(apply_rule(task, context, iteration, trimming, &is_done));
  }
  return PP_OK;
}
