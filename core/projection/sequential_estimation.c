/* Draws are assigned to groups in rotation, and errors are estimated from balanced half-samples of
 * the groups (McCarthy 1969). This propagates the sampling error through the eigendecomposition. */
#include "core/projection/sequential_estimation_internal.h"

#include "core/base/parallel.h"
#include "core/linalg/matrix.h"

#include <math.h>

#include <string.h>

constexpr int GROUP_COUNT = 2 * PP_MIN_DRAWS;
constexpr int MIN_BATCH_DRAWS = 4;

/* The estimate of the required draw count is uncertain by a factor of about DRAW_COUNT_UNCERTAINTY.
 */
constexpr double DRAW_COUNT_UNCERTAINTY = 1.4;
constexpr double MAX_DRAW_GROWTH = 4;

/* Sampling error biases close eigenvalues away from each other. A half-sample has twice the
 * variance, which adds a shift: equal to the bias if they are well separated, and sqrt(2) - 1 times
 * the bias if they are equal. So the bias is 1 to 2.4 times that shift. BIAS_FACTOR is the midpoint
 * of this range, which is subtracted, and RESIDUAL_BIAS_FACTOR is its half-width. */
constexpr double BIAS_FACTOR = 1.7;
constexpr double RESIDUAL_BIAS_FACTOR = 0.7;

/* The standard deviation is itself estimated, and sequential stopping biases it downward, so it is
 * multiplied by 1 + SD_INFLATION / degrees of freedom. An error bound is BOUND_SD_MULTIPLIER
 * standard deviations. Both were tuned on the accuracy study. */
constexpr double SD_INFLATION = 2.5;
constexpr double BOUND_SD_MULTIPLIER = 3.7;

constexpr double MAX_STD_ERROR = 0.01;

typedef struct draw_accumulator {
  const pp_estimand *estimand;
  size_t draw_count;
  pp_matrix totals; /* a row for each group */
} draw_accumulator;

typedef struct draw_batch {
  draw_accumulator *accumulator;
  size_t first_draw;
} draw_batch;

static pp_status run_draw(pp_task *task, void *context, size_t job_index, void *slot) {
  const draw_batch *current_batch = context;
  const pp_estimand *estimand = current_batch->accumulator->estimand;
  pp_random random = pp_make_random_stream(estimand->seed, estimand->stream,
                                           current_batch->first_draw + job_index);
  memset(slot, 0, estimand->value_count * sizeof(double));
  return estimand->add_draw(task, estimand->context, current_batch->first_draw + job_index, &random,
                            slot);
}

static bool commit_draw(void *context, size_t, void *slot) {
  draw_accumulator *accumulator = ((draw_batch *)context)->accumulator;
  pp_add_scaled_matrix(
      (pp_matrix){1, accumulator->totals.column_count, slot}, 1,
      pp_slice_rows(accumulator->totals, accumulator->draw_count++ % GROUP_COUNT, 1));
  return true;
}

static pp_status run_draw_batch(pp_task *task, draw_accumulator *accumulator, size_t draw_count) {
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = accumulator->estimand->stage,
                                .job_count = draw_count,
                                .cost = accumulator->estimand->cost * (double)draw_count,
                                .slot_size = accumulator->estimand->value_count * sizeof(double),
                                .context = &(draw_batch){accumulator, accumulator->draw_count},
                                .run = run_draw,
                                .commit = commit_draw});
}

/* Row `half_index` of a Hadamard matrix selects the groups. Row 0 selects all; `side` = 1 selects
 * the complement. */
static void compute_half_sample_mean(const draw_accumulator *accumulator, unsigned half_index,
                                     int side, double *mean) {
  double group_mask[GROUP_COUNT], draw_count = 0;
  for (unsigned group = 0; group < GROUP_COUNT; group++) {
    group_mask[group] = __builtin_parity(half_index & group) == side;
    size_t group_draw_count = (accumulator->draw_count + GROUP_COUNT - 1 - group) / GROUP_COUNT;
    draw_count += group_mask[group] * (double)group_draw_count;
  }
  pp_matrix result = {1, accumulator->totals.column_count, nullptr};
  result.data = mean;
  pp_multiply_matrices(PP_NO_TRANSPOSE, (pp_matrix){1, GROUP_COUNT, group_mask},
                       accumulator->totals, result);
  pp_scale_matrix(result, 1 / draw_count);
}

typedef struct eigenvalue_error {
  double shift, sd;
} eigenvalue_error;

/* Estimates the error of eigenvalue `k` from splits `first_split` to `end_split` - 1. Split i is in
 * rows 2i - 1 and 2i of `values`, and the full sample is in row 0. */
static eigenvalue_error estimate_split_error(pp_matrix values, size_t k, size_t first_split,
                                             size_t end_split) {
  double split_count = (double)(end_split - first_split), shift = 0, mean_square = 0;
  for (size_t half_index = 2 * first_split - 1; half_index < 2 * end_split - 1; half_index++) {
    double deviation = pp_get_row(values, half_index)[k] - values.data[k];
    shift += deviation / (2 * split_count);
    mean_square += deviation * deviation / (2 * split_count);
  }
  return (eigenvalue_error){shift, sqrt(fmax(0, mean_square - shift * shift)) *
                                       (1 + SD_INFLATION / split_count)};
}

/* The first splits separate the row groups; the later ones separate only the draws within each
 * group. A group determines one row of a pair, so it accounts for a quarter of the variance from
 * both rows. */
static double estimate_row_sampling_variance(pp_matrix values, size_t k, eigenvalue_error within) {
  eigenvalue_error between = estimate_split_error(values, k, 1, PP_MIN_DRAWS);
  return 4 * fmax(0, pow(between.sd, 2) - pow(within.sd, 2)) +
         4 * pow(BIAS_FACTOR, 2) * fmax(0, pow(between.shift, 2) - pow(within.shift, 2));
}

/* Restores descending order where the bias correction swapped adjacent eigenvalues. */
static void restore_order(const double *uncorrected, double *corrected, size_t count) {
  for (size_t k = 1; k < count; k++)
    for (size_t l = k;
         l > 0 && uncorrected[l] <= uncorrected[l - 1] && corrected[l] > corrected[l - 1]; l--) {
      double larger = corrected[l];
      corrected[l] = corrected[l - 1];
      corrected[l - 1] = larger;
    }
}

static pp_status estimate_errors(pp_task *task, const draw_accumulator *accumulator,
                                 pp_estimate *estimate) {
  const pp_estimand *estimand = accumulator->estimand;
  unsigned split_count = accumulator->draw_count < GROUP_COUNT ? PP_MIN_DRAWS : GROUP_COUNT;
  PP_SCOPED_POOL(scratch);
  pp_matrix values = pp_create_matrix(&scratch, 2 * split_count - 1, estimand->eigenvalue_count);
  PP_TRY(pp_check_allocations(&scratch));
  estimate->error_ratio = INFINITY;
  for (unsigned half_index = 0; half_index < values.row_count; half_index++) {
    compute_half_sample_mean(accumulator, (half_index + 1) / 2, (int)(half_index % 2),
                             estimate->mean);
    pp_status status = estimand->compute_eigenvalues(task, estimand->context, estimate->mean,
                                                     pp_get_row(values, half_index));
    if (status != PP_OK)
      return status == PP_DEGENERATE_DATA ? PP_OK : status;
  }
  estimate->error_ratio = 0;
  double min_scale = fmax(estimand->min_scale, estimand->min_eigenvalue_fraction * values.data[0]);
  for (size_t k = 0; k < estimand->eigenvalue_count; k++) {
    eigenvalue_error draw_error =
        estimate_split_error(values, k, estimand->has_row_groups ? PP_MIN_DRAWS : 1, split_count);
    double std_error = hypot(draw_error.sd, RESIDUAL_BIAS_FACTOR * draw_error.shift);
    double row_sampling_error =
        estimand->has_row_groups ? sqrt(estimate_row_sampling_variance(values, k, draw_error)) : 0;
    double scale = fmax(fabs(values.data[k]), min_scale);
    double bound =
        hypot(BOUND_SD_MULTIPLIER * draw_error.sd, RESIDUAL_BIAS_FACTOR * draw_error.shift);
    estimate->eigenvalues[k] = values.data[k] - BIAS_FACTOR * draw_error.shift;
    estimate->std_errors[k] = hypot(std_error, row_sampling_error);
    estimate->error_ratio =
        fmax(estimate->error_ratio,
             fmin(fmax(bound / estimand->tolerance, std_error / MAX_STD_ERROR) / scale,
                  bound / row_sampling_error));
  }
  restore_order(values.data, estimate->eigenvalues, estimand->eigenvalue_count);
  return PP_OK;
}

pp_status pp_estimate_eigenvalues(pp_task *task, pp_pool *pool, const pp_estimand *estimand,
                                  pp_estimate *estimate) {
  *estimate = (pp_estimate){.mean = PP_ALLOCATE(pool, double, estimand->value_count),
                            .eigenvalues = PP_ALLOCATE(pool, double, estimand->eigenvalue_count),
                            .std_errors = PP_ALLOCATE(pool, double, estimand->eigenvalue_count)};
  PP_TRY(pp_check_allocations(pool));
  PP_SCOPED_POOL(scratch);
  draw_accumulator accumulator = {estimand, 0,
                                  pp_create_matrix(&scratch, GROUP_COUNT, estimand->value_count)};
  PP_TRY(pp_check_allocations(&scratch));
  size_t batch_size = estimand->has_row_groups ? GROUP_COUNT : MIN_BATCH_DRAWS;
  for (double required_count = PP_MIN_DRAWS;
       !estimate->is_precise && required_count <= fmax(estimand->max_draw_count, PP_MIN_DRAWS);) {
    double completed_count = (double)accumulator.draw_count;
    double additional_count = fmin(fmax(required_count / DRAW_COUNT_UNCERTAINTY - completed_count,
                                        (required_count - completed_count) / 2),
                                   MAX_DRAW_GROWTH * completed_count);
    additional_count = completed_count > 0 ? additional_count : PP_MIN_DRAWS;
    PP_TRY(run_draw_batch(task, &accumulator,
                          batch_size * (size_t)ceil(additional_count / (double)batch_size)));
    if (isfinite(estimand->tolerance))
      PP_TRY(estimate_errors(task, &accumulator, estimate));
    estimate->is_precise = estimate->error_ratio <= 1;
    required_count = (double)accumulator.draw_count * estimate->error_ratio * estimate->error_ratio;
  }
  compute_half_sample_mean(&accumulator, 0, 0, estimate->mean);
  return PP_OK;
}
