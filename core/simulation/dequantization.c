/* A Gibbs sampler draws each value from its conditional normal distribution, truncated to its
 * interval. The mean and covariance are re-estimated before every sweep (stochastic EM, Celeux and
 * Diebolt 1985), which removes the quantization variance from them. */
#include "core/simulation/dequantization_internal.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/linalg/decomposition.h"
#include "core/stats/covariance.h"

#include <math.h>

constexpr size_t ROWS_PER_JOB = 2048;

/* The methods below are Robert's (1995). Each accepts a third of its proposals or more. */
static double draw_normal_by_rejection(pp_random *random, double lower, double upper) {
  double z;
  do
    pp_draw_normals(random, &z, 1);
  while (z < lower || z > upper);
  return z;
}

static bool is_proposal_accepted(pp_random *random, double negative_log_ratio) {
  double uniform = pp_draw_uniform(random);
  return uniform <= 1 - negative_log_ratio || uniform <= exp(-negative_log_ratio);
}

static double draw_normal_in_narrow_interval(pp_random *random, double lower, double upper) {
  double mode = fmax(lower, 0), z;
  do
    z = lower + (upper - lower) * pp_draw_uniform(random);
  while (!is_proposal_accepted(random, (z - mode) * (z + mode) / 2));
  return z;
}

static double draw_normal_in_tail(pp_random *random, double lower, double upper) {
  double rate = (lower + sqrt(lower * lower + 4)) / 2, z;
  do
    z = lower - log(pp_draw_uniform(random)) / rate;
  while (z > upper || !is_proposal_accepted(random, (z - rate) * (z - rate) / 2));
  return z;
}

static double draw_truncated_normal(pp_random *random, double lower, double upper) {
  double sign = -lower > upper ? -1 : 1, inner_bound = sign < 0 ? -upper : lower,
         outer_bound = sign < 0 ? -lower : upper;
  if ((outer_bound - inner_bound) * fmax(outer_bound, 1) <= 3)
    return sign * draw_normal_in_narrow_interval(random, inner_bound, outer_bound);
  return sign * (inner_bound < 0 ? draw_normal_by_rejection
                                 : draw_normal_in_tail)(random, inner_bound, outer_bound);
}

typedef struct gibbs_sampler {
  const pp_quantized_rows *rows;
  uint64_t seed, sweep_index;

  /* For each variable: its standard deviation given the others, and the coefficients and mean that
   * give a row's residual in that unit. */
  double *conditional_sds, *centers;
  pp_matrix residual_coefficients;
} gibbs_sampler;

static void redraw_row(const gibbs_sampler *sampler, pp_random *random, double *y,
                       pp_offset_bounds *offset_bounds) {
  pp_matrix displacements = sampler->rows->displacements;
  for (size_t j = 0; j < displacements.row_count; j++) {
    pp_offset_bounds *bounds = &offset_bounds[j];
    if (!(bounds->lower < bounds->upper))
      continue;
    double sd = sampler->conditional_sds[j];
    double z = pp_compute_dot_product(y, pp_get_row(sampler->residual_coefficients, j),
                                      displacements.column_count) -
               sampler->centers[j];
    double offset =
        sd * (draw_truncated_normal(random, z + bounds->lower / sd, z + bounds->upper / sd) - z);
    for (size_t k = 0; k < displacements.column_count; k++)
      y[k] += offset * pp_get_row(displacements, j)[k];
    *bounds = (pp_offset_bounds){(float)(bounds->lower - offset), (float)(bounds->upper - offset)};
  }
}

static pp_status redraw_rows(pp_task *task, void *context, size_t job, void *) {
  const gibbs_sampler *sampler = context;
  const pp_quantized_rows *rows = sampler->rows;
  pp_random random = pp_make_random_stream(sampler->seed, PP_DEQUANTIZATION_STREAM,
                                           sampler->sweep_index << 32 | job);
  for (size_t i = job * ROWS_PER_JOB; i < pp_min((job + 1) * ROWS_PER_JOB, rows->scores.row_count);
       i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    redraw_row(sampler, &random, pp_get_row(rows->scores, i),
               rows->offset_bounds + i * rows->displacements.row_count);
  }
  return PP_OK;
}

/* Sets `is_nonsingular` to false if the rows have zero variance in some direction. */
static pp_status fit_normal_distribution(pp_task *task, gibbs_sampler *sampler,
                                         bool *is_nonsingular) {
  pp_matrix y = sampler->rows->scores, displacements = sampler->rows->displacements;
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix mean = pp_create_matrix(&scratch, 1, d), covariance = pp_create_matrix(&scratch, d, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(
      pp_compute_covariance(task, y, nullptr, PP_UNBIASED, mean.data, (pp_matrix){}, covariance));
  *is_nonsingular = pp_factor_cholesky(covariance);
  if (!*is_nonsingular)
    return PP_OK;
  pp_copy_matrix(displacements, sampler->residual_coefficients);
  pp_solve_cholesky(covariance, sampler->residual_coefficients);
  for (size_t j = 0; j < displacements.row_count; j++) {
    pp_matrix residual = pp_slice_rows(sampler->residual_coefficients, j, 1);
    sampler->conditional_sds[j] =
        1 / sqrt(pp_compute_dot_product(residual.data, pp_get_row(displacements, j), d));
    pp_scale_matrix(residual, sampler->conditional_sds[j]);
    sampler->centers[j] = pp_compute_dot_product(residual.data, mean.data, d);
    *is_nonsingular &= isnormal(sampler->conditional_sds[j]) && isfinite(sampler->centers[j]);
  }
  return PP_OK;
}

/* A larger `max_step` slows the mixing. On 50,000 rows the residuals' kurtosis converged after 2,
 * 8, 16 and 64 sweeps at a max_step of 1, 1.7, 2 and 2.4. */
static size_t compute_sweep_count(double max_step) {
  return (size_t)fmin(3 + 1.5 * pow(max_step, 4), 64);
}

pp_status pp_dequantize_rows(pp_task *task, const pp_quantized_rows *rows, uint64_t seed) {
  pp_matrix y = rows->scores, displacements = rows->displacements;
  PP_SCOPED_POOL(scratch);
  gibbs_sampler sampler = {
      .rows = rows,
      .seed = seed,
      .conditional_sds = PP_ALLOCATE(&scratch, double, displacements.row_count),
      .centers = PP_ALLOCATE(&scratch, double, displacements.row_count),
      .residual_coefficients =
          pp_create_matrix(&scratch, displacements.row_count, displacements.column_count)};
  PP_TRY(pp_check_allocations(&scratch));
  pp_jobs jobs = {.stage = PP_STAGE_PREPARING,
                  .job_count = pp_divide_round_up(y.row_count, ROWS_PER_JOB),
                  .cost = (double)y.row_count * (double)displacements.row_count *
                          (double)(2 * y.column_count + 200),
                  .context = &sampler,
                  .run = redraw_rows};
  for (; sampler.sweep_index < compute_sweep_count(rows->max_step); sampler.sweep_index++) {
    bool is_nonsingular;
    PP_TRY(fit_normal_distribution(task, &sampler, &is_nonsingular));
    if (!is_nonsingular)
      break;
    PP_TRY(pp_run_jobs(task, &jobs));
  }
  return PP_OK;
}
