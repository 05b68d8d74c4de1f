#include "core/inference/distance_error_internal.h"

#include "core/base/parallel.h"
#include "core/projection/quadratic_distance.h"

#include <math.h>

constexpr size_t ROWS_PER_JOB = 16;

typedef struct kernel_mean_state {
  pp_matrix whitened_rows;
  double bandwidth;
  double *squared_norms;     /* |y|^2 */
  double *low_order_factors; /* each row's Gaussian factor in the low-order terms */
  size_t row_count;
  double *means;
} kernel_mean_state;

/* The trace of the kernel is that of the two Gaussians minus their terms of order one and two. */
static double compute_row_mean(const kernel_mean_state *state, size_t i, const double *products) {
  double d = (double)state->whitened_rows.column_count, h2 = state->bandwidth * state->bandwidth,
         v = 1 + h2, u = 1 + 2 * h2;
  double log_sparsity =
             pp_compute_log_sparsity(state->whitened_rows.column_count, state->bandwidth),
         total_sum = 0, low_order_sum = 0;
  for (size_t j = 0; j < state->whitened_rows.row_count; j++) {
    if (j == i)
      continue;
    double squared_norm_sum = state->squared_norms[i] + state->squared_norms[j],
           product = products[j];
    double difference_term = (squared_norm_sum - 2 * product) * (0.25 / h2),
           sum_term = (squared_norm_sum + 2 * product) / 4;
    total_sum += exp(log_sparsity - difference_term) *
                 ((d * h2 / 2 + sum_term) * (1 / v) + (d / 2 - difference_term) * (v / h2) - d);
    double linear = product * (2 * v / (u * u));
    low_order_sum += state->low_order_factors[j] *
                     (linear * (1 + linear) + (d - squared_norm_sum * (2 * v / u)) * (1 / (u * u)));
  }
  return (total_sum / 2 - state->low_order_factors[i] * low_order_sum) /
         ((double)state->whitened_rows.row_count - 1);
}

static pp_status compute_row_means(pp_task *task, void *context, size_t job, void *slot) {
  const kernel_mean_state *state = context;
  size_t first_row = job * ROWS_PER_JOB;
  pp_matrix products = {pp_min(ROWS_PER_JOB, state->row_count - first_row),
                        state->whitened_rows.row_count, slot};
  pp_multiply_matrices(PP_TRANSPOSE_B,
                       pp_slice_rows(state->whitened_rows, first_row, products.row_count),
                       state->whitened_rows, products);
  for (size_t i = 0; i < products.row_count; i++) {
    PP_TRY(pp_check_interrupt(task));
    state->means[first_row + i] = compute_row_mean(state, first_row + i, pp_get_row(products, i));
  }
  return PP_OK;
}

pp_status pp_compute_kernel_mean_variance(pp_task *task, pp_matrix y, size_t row_count, double h,
                                          double *variance) {
  double n = (double)row_count, d = (double)y.column_count, u = 1 + 2 * h * h, mean = 0;
  PP_SCOPED_POOL(scratch);
  kernel_mean_state state = {y,
                             h,
                             PP_ALLOCATE(&scratch, double, y.row_count),
                             PP_ALLOCATE(&scratch, double, y.row_count),
                             row_count,
                             PP_ALLOCATE(&scratch, double, row_count)};
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < y.row_count; i++) {
    state.squared_norms[i] =
        pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count);
    state.low_order_factors[i] = exp(d / 2 * log1p(1 / u) - state.squared_norms[i] / (2 * u));
  }
  PP_TRY(pp_run_jobs(task, &(pp_jobs){.stage = PP_STAGE_FITTING,
                                      .job_count = pp_divide_round_up(row_count, ROWS_PER_JOB),
                                      .cost = n * (double)y.row_count * (d + 50),
                                      .slot_size = ROWS_PER_JOB * y.row_count * sizeof(double),
                                      .context = &state,
                                      .run = compute_row_means}));
  for (size_t i = 0; i < row_count; i++)
    mean += state.means[i] / n;
  *variance = 0;
  for (size_t i = 0; i < row_count; i++)
    *variance += (state.means[i] - mean) * (state.means[i] - mean) / n;
  return PP_OK;
}
