#include "core/refinement/ecf_internal.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/refinement/ecf_simd_internal.h"

#include <math.h>
#include <string.h>

typedef struct step_rule {
  int step_count;
  float max_step_size; /* relative to the norm of the frequency */
  float relaxation;    /* a multiple of Newton's step */
  float momentum;
  bool can_increase_frequency; /* the norm may exceed its initial value */
} step_rule;

/* These rules, and the range and number of the starts below, were tuned on the recovery study.
 * Large steps with momentum skip local maxima caused by noise, and small steps then converge. */
static const step_rule EXPLORATION_RULE = {28, 0.8F, 2.2F, 0.33F, false},
                       CONVERGENCE_RULE = {6, 0.55F, 0.9F, 0, true};

/* Below this frequency, a sinusoid of whitened rows depends almost only on their first two moments.
 */
constexpr double MIN_FREQUENCY = 1.5;

/* A cosine: directions within 45 degrees lead to the same maximum of the likelihood. */
constexpr double DUPLICATE_COSINE = 0.7;

static const float TWO_PI = (float)(2 * M_PI);

/* In cycles. An odd sinusoid needs only one sign, since its frequency can be negated. */
static const float PHASES[] = {0, 0.25F, 0, -0.25F};

#define FOR_EACH_LANE(w) for (size_t w = 0; w < PP_ECF_LANES; w++)

typedef struct ecf_search {
  pp_ecf_rows rows;
  uint64_t seed;
  pp_matrix final_directions; /* one row per ascent */
  double *peak_heights;
} ecf_search;

/* The ascents of one job, one per SIMD lane. */
typedef struct ascent_batch {
  pp_sinusoids sinusoids;
  pp_lane_values initial_norms, norms; /* initial and current |t| */
  pp_lane_values *velocities;
  pp_lane_values storage[];
} ascent_batch;

static void compute_norms(pp_lane_values *vectors, size_t column_count, float *restrict norms) {
  FOR_EACH_LANE(w) norms[w] = 1e-30F;
  for (size_t k = 0; k < column_count; k++)
    FOR_EACH_LANE(w) norms[w] += vectors[k][w] * vectors[k][w];
  FOR_EACH_LANE(w) norms[w] = sqrtf(norms[w]);
}

static void rescale_frequencies(ascent_batch *ascents, size_t column_count,
                                bool can_increase_frequency) {
  pp_lane_values factors;
  compute_norms(ascents->sinusoids.frequencies, column_count, factors);
  FOR_EACH_LANE(w) {
    float norm = TWO_PI * factors[w], initial_norm = ascents->initial_norms[w];
    ascents->norms[w] = can_increase_frequency && norm > initial_norm ? norm : initial_norm;
    factors[w] = ascents->norms[w] / norm;
  }
  for (size_t k = 0; k < column_count; k++)
    FOR_EACH_LANE(w) ascents->sinusoids.frequencies[k][w] *= factors[w];
}

/* In fewer dimensions `d` the search space is smaller, so higher frequencies can be searched. */
static double compute_max_frequency(size_t d) {
  return 2.9 * exp(6 / (double)d);
}

static void draw_starts(const ecf_search *search, size_t job, ascent_batch *ascents) {
  size_t column_count = search->rows.column_count;
  double frequency_range =
      compute_max_frequency(search->final_directions.column_count) - MIN_FREQUENCY;
  pp_random random = pp_make_random_stream(search->seed, PP_ECF_STREAM, job);
  ascents->sinusoids.frequencies =
      memset(ascents->storage, 0, 3 * column_count * sizeof(pp_lane_values));
  ascents->sinusoids.gradients = ascents->storage + column_count;
  ascents->velocities = ascents->storage + 2 * column_count;
  FOR_EACH_LANE(w) {
    double quantile = ((double)w + pp_draw_uniform(&random)) / PP_ECF_LANES;
    ascents->initial_norms[w] = (float)(MIN_FREQUENCY + frequency_range * pow(quantile, 0.7));
    ascents->sinusoids.phases[w] = PHASES[w % PP_ARRAY_LENGTH(PHASES)];
  }
  for (size_t k = 0; k < search->final_directions.column_count; k++) {
    double normals[PP_ECF_LANES];
    pp_draw_normals(&random, normals, PP_ECF_LANES);
    FOR_EACH_LANE(w) ascents->sinusoids.frequencies[k][w] = (float)normals[w];
  }
  rescale_frequencies(ascents, column_count, false);
}

/* Computes the means and gradients, minus their expectations under normality. */
static void evaluate_sinusoids(const ecf_search *search, ascent_batch *ascents) {
  pp_sinusoids *sinusoids = &ascents->sinusoids;
  PP_BEST_VARIANT(pp_sum_sinusoids)(&search->rows, sinusoids);
  pp_lane_values null_means;
  FOR_EACH_LANE(w) {
    null_means[w] = 4 * sinusoids->phases[w] * expf(-ascents->norms[w] * ascents->norms[w] / 2);
    sinusoids->means[w] -= null_means[w];
  }
  for (size_t k = 0; k < search->rows.column_count; k++)
    FOR_EACH_LANE(w)
  sinusoids->gradients[k][w] += null_means[w] * TWO_PI * sinusoids->frequencies[k][w];
}

/* The curvature at a peak equals its height, so Newton's step is gradient / mean. */
static void take_step(const ecf_search *search, ascent_batch *ascents, const step_rule *rule) {
  pp_sinusoids *sinusoids = &ascents->sinusoids;
  size_t column_count = search->rows.column_count;
  pp_lane_values rates;
  compute_norms(sinusoids->gradients, column_count, rates);
  FOR_EACH_LANE(w) {
    float step_size_bound = rates[w] / (rule->max_step_size * ascents->initial_norms[w]);
    float curvature_bound = sinusoids->means[w] / rule->relaxation;
    rates[w] =
        1 / (TWO_PI * (step_size_bound > curvature_bound ? step_size_bound : curvature_bound));
  }
  for (size_t k = 0; k < column_count; k++) {
    float *restrict velocity = ascents->velocities[k], *restrict frequency =
                                                           sinusoids->frequencies[k];
    FOR_EACH_LANE(w) {
      velocity[w] = rule->momentum * velocity[w] + rates[w] * sinusoids->gradients[k][w];
      frequency[w] += velocity[w];
    }
  }
  rescale_frequencies(ascents, column_count, rule->can_increase_frequency);
}

/* Returns the variance of a sinusoid of normal rows whose first two moments are fixed by whitening.
 */
static double compute_null_variance(double norm, bool is_odd) {
  double squared_norm = norm * norm, damping = exp(-squared_norm);
  return is_odd ? (1 - damping * damping) / 2 - damping * squared_norm
                : (1 + damping * damping) / 2 - damping * (1 + squared_norm * squared_norm / 2);
}

static pp_status run_ascent_batch(pp_task *task, void *context, size_t job, void *slot) {
  const ecf_search *search = context;
  ascent_batch *ascents = slot;
  draw_starts(search, job, ascents);
  evaluate_sinusoids(search, ascents);
  for (int step = 0; step < EXPLORATION_RULE.step_count + CONVERGENCE_RULE.step_count; step++) {
    PP_TRY(pp_check_interrupt(task));
    take_step(search, ascents,
              step < EXPLORATION_RULE.step_count ? &EXPLORATION_RULE : &CONVERGENCE_RULE);
    evaluate_sinusoids(search, ascents);
  }
  const pp_sinusoids *sinusoids = &ascents->sinusoids;
  FOR_EACH_LANE(w) {
    size_t start = job * PP_ECF_LANES + w;
    search->peak_heights[start] =
        fabsf(sinusoids->means[w]) /
        sqrt(compute_null_variance(ascents->norms[w], sinusoids->phases[w] == 0));
    for (size_t k = 0; k < search->final_directions.column_count; k++)
      pp_get_row(search->final_directions, start)[k] =
          TWO_PI * sinusoids->frequencies[k][w] / ascents->norms[w];
  }
  return PP_OK;
}

static pp_status pack_rows(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                           pp_matrix basis, ecf_search *search) {
  size_t n = rows->whitened.row_count, d = rows->whitened.column_count;
  size_t row_count = pp_divide_round_up(n, PP_ECF_PADDING) * PP_ECF_PADDING;
  size_t column_count = pp_divide_round_up(d, PP_ECF_PADDING) * PP_ECF_PADDING;
  pp_matrix rotated = pp_create_matrix(pool, n, d);
  float *y = PP_ALLOCATE(pool, float, row_count *column_count),
        *weights = PP_ALLOCATE(pool, float, row_count);
  search->rows = (pp_ecf_rows){row_count, column_count, y, weights};
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_multiply_rows(task, rows->whitened, basis, rotated));
  for (size_t i = 0; i < n; i++) {
    weights[i] = (float)rows->weights[i];
    for (size_t k = 0; k < d; k++)
      y[i * column_count + k] = (float)pp_get_row(rotated, i)[k];
  }
  return PP_OK;
}

/* Copies the final directions with the highest peaks to `best`, skipping near-duplicates. Returns
 * their count. */
static size_t select_best_directions(ecf_search *search, pp_matrix best) {
  pp_matrix final_directions = search->final_directions;
  for (size_t selected_count = 0; selected_count < best.row_count; selected_count++) {
    size_t best_index = 0;
    for (size_t i = 1; i < final_directions.row_count; i++)
      best_index = search->peak_heights[i] > search->peak_heights[best_index] ? i : best_index;
    if (!(search->peak_heights[best_index] >= 0))
      return selected_count;
    pp_copy_matrix(pp_slice_rows(final_directions, best_index, 1),
                   pp_slice_rows(best, selected_count, 1));
    for (size_t i = 0; i < final_directions.row_count; i++)
      if (fabs(pp_compute_dot_product(pp_get_row(final_directions, i),
                                      pp_get_row(final_directions, best_index),
                                      final_directions.column_count)) > DUPLICATE_COSINE)
        search->peak_heights[i] = -1;
  }
  return best.row_count;
}

/* The number of starts needed grows quickly with the dimension `d`, and is capped to bound the
 * cost. */
static size_t count_batches(size_t d) {
  return (size_t)fmin(48, 3 + pow((double)d, 4) / 13000);
}

pp_status pp_find_ecf_peaks(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                            pp_matrix basis, uint64_t seed, size_t max_count, pp_matrix *peaks) {
  size_t d = rows->whitened.column_count;
  size_t batch_count = count_batches(d);
  PP_SCOPED_POOL(scratch);
  ecf_search search = {.seed = seed,
                       .final_directions =
                           pp_create_matrix(&scratch, batch_count * PP_ECF_LANES, d),
                       .peak_heights = PP_ALLOCATE(&scratch, double, batch_count *PP_ECF_LANES)};
  pp_matrix best = pp_create_matrix(&scratch, max_count, d);
  PP_TRY(pack_rows(task, &scratch, rows, basis, &search));
  size_t step_count =
      batch_count * PP_ECF_LANES * (EXPLORATION_RULE.step_count + CONVERGENCE_RULE.step_count);
  PP_TRY(pp_run_jobs(
      task, &(pp_jobs){.stage = PP_STAGE_REFINING,
                       .job_count = batch_count,
                       .cost = (double)step_count * (double)pp_count_elements(rows->whitened),
                       .slot_size = sizeof(ascent_batch) +
                                    3 * search.rows.column_count * sizeof(pp_lane_values),
                       .context = &search,
                       .run = run_ascent_batch}));
  best.row_count = select_best_directions(&search, best);
  *peaks = pp_create_matrix(pool, d, best.row_count);
  PP_TRY(pp_check_allocations(pool));
  pp_multiply_matrices(PP_TRANSPOSE_B, basis, best, *peaks);
  return PP_OK;
}
