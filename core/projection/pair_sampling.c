#include "core/projection/pair_sampling_internal.h"

#include "core/kernel/sampler.h"

#include <math.h>

constexpr double TOLERANCE = 0.01;
constexpr double APPROXIMATE_TOLERANCE = 0.03;

/* The jf2 eigenvalue of a normal direction. Near this value, the q0 eigenvalue equals the jf2
 * eigenvalue minus this value. */
constexpr double MIN_EIGENVALUE_SCALE = 0.25;

/* Initially the minimum number of draws includes each row once on average, so that no small cluster
 * with a dominant weight is missed. A spatially stratified sample preserves clusters and can start
 * at a lower rate. */
constexpr double INITIAL_RATE = 0.5 / PP_MIN_DRAWS;
constexpr double INITIAL_ORDERED_RATE = 0.125 / PP_MIN_DRAWS;
constexpr double MIN_ROWS_PER_DRAW = 4096;

/* A higher rate samples closer pairs. That reduces the error more than further draws do, but
 * discards the previous draws. */
constexpr double MAX_DRAWS = 4 * PP_MIN_DRAWS;
constexpr double MAX_RATE_GROWTH = 8;

/* A draw subtracts the self-pairs, which leaves a rounding error of up to 1e-4 of their weight. */
constexpr double MIN_MEAN_NEIGHBOR_COUNT = 0.01;

/* Draws from skewed rows have heavy tails, so a few draws usually underestimate their variance. On
 * lognormal columns with 70% zeros, errors are up to this many times their estimate. With row
 * groups, the error from row sampling is overestimated by more. */
constexpr double STD_ERROR_INFLATION = 1.2;

typedef struct sampling_context {
  const pp_sampled_index *index;
  const pp_pair_sums *known_sums;
  pp_pair_sampler sampler;
  double rate;
} sampling_context;

/* Returns pair sums that point into `values`, in the order: total weight, first moment, and the two
 * d by d matrices. */
static pp_pair_sums unpack_pair_sums(double *values, size_t d) {
  return (pp_pair_sums){
      values[0], values + 1, {d, d, values + 1 + d}, {d, d, values + 1 + d + d * d}};
}

static void add_pair_sums(pp_pair_sums source, pp_pair_sums *destination) {
  size_t d = source.second_moments.row_count;
  destination->total_weight += source.total_weight;
  pp_add_scaled_matrix((pp_matrix){1, d, source.first_moments}, 1,
                       (pp_matrix){1, d, destination->first_moments});
  pp_add_scaled_matrix(source.second_moments, 1, destination->second_moments);
  pp_add_scaled_matrix(source.cross_moments, 1, destination->cross_moments);
}

static pp_status draw_pairs(pp_task *task, const void *context, size_t draw_index,
                            pp_random *random, double *values) {
  const sampling_context *sampling_state = context;
  pp_pair_sums sums =
      unpack_pair_sums(values, sampling_state->known_sums->second_moments.row_count);
  PP_TRY(pp_add_sampled_pairs(task, &sampling_state->sampler, sampling_state->rate,
                              draw_index % PP_ROW_GROUP_COUNT, random, &sums));
  values[0] = sums.total_weight;
  return PP_OK;
}

static pp_status compute_mean_eigenvalues(pp_task *task, const void *context, double *mean,
                                          double *eigenvalues) {
  const sampling_context *sampling_state = context;
  pp_pair_sums sums = unpack_pair_sums(mean, sampling_state->known_sums->second_moments.row_count);
  add_pair_sums(*sampling_state->known_sums, &sums);
  if (sums.total_weight <
      MIN_MEAN_NEIGHBOR_COUNT * (double)sampling_state->index->problem->row_count)
    return PP_DEGENERATE_DATA;
  return sampling_state->index->solve(task, sampling_state->index->context, &sums, eigenvalues);
}

pp_status pp_sample_pairs(pp_task *task, pp_pool *pool, const pp_sampled_index *index,
                          pp_pair_sums *sums, pp_estimate *estimate) {
  const pp_problem *problem = index->problem;
  size_t d = problem->observations.column_count;
  double row_count = (double)problem->observations.row_count;
  PP_SCOPED_POOL(scratch);
  sampling_context sampling_state = {
      index,
      sums,
      {index->pairs, problem->frequencies, problem->frequency_variances},
  };
  PP_TRY(pp_initialize_pair_sampler(task, &scratch, &sampling_state.sampler));
  sampling_state.rate =
      fmax(sampling_state.sampler.is_ordered ? INITIAL_ORDERED_RATE : INITIAL_RATE,
           MIN_ROWS_PER_DRAW / row_count);
  pp_estimand estimand = {.stage = PP_STAGE_FITTING,
                          .stream = PP_PAIR_SAMPLING_STREAM,
                          .seed = problem->options->seed,
                          .value_count = 1 + d + 2 * d * d,
                          .eigenvalue_count = d,
                          .max_draw_count =
                              problem->frequency_variances ? 2 * MAX_DRAWS : MAX_DRAWS,
                          .tolerance = problem->is_approximate ? APPROXIMATE_TOLERANCE : TOLERANCE,
                          .min_scale = MIN_EIGENVALUE_SCALE,
                          .min_eigenvalue_fraction = index->min_eigenvalue_fraction,
                          .has_row_groups = problem->frequency_variances != nullptr,
                          .add_draw = draw_pairs,
                          .compute_eigenvalues = compute_mean_eigenvalues,
                          .context = &sampling_state};
  /* Only draws can estimate the error from row sampling, so for a row sample they continue until
   * nearly exact. */
  double max_pair_count = row_count * row_count * (estimand.has_row_groups ? 1000 : 0.5);
  do {
    estimand.cost =
        pp_count_pairs_per_draw(&sampling_state.sampler, sampling_state.rate) * (double)(d + 6);
    PP_TRY(pp_estimate_eigenvalues(task, pool, &estimand, estimate));
    sampling_state.rate *= fmin(fmax(estimate->error_ratio, 2), MAX_RATE_GROWTH);
  } while (!estimate->is_precise &&
           PP_MIN_DRAWS * pp_count_pairs_per_draw(&sampling_state.sampler, sampling_state.rate) <
               max_pair_count);
  if (!estimand.has_row_groups)
    pp_scale_matrix((pp_matrix){1, d, estimate->std_errors}, STD_ERROR_INFLATION);
  if (estimate->is_precise)
    add_pair_sums(unpack_pair_sums(estimate->mean, d), sums);
  else if (estimand.has_row_groups)
    return pp_raise_data_error(task, PP_ERROR_TOO_FEW_SAMPLED_PAIRS);
  return PP_OK;
}
