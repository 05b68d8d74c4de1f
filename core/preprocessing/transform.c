#include "core/preprocessing/transform.h"

#include "core/base/parallel.h"
#include "core/stats/quantile.h"
#include "core/stats/thresholding.h"

#include <float.h>
#include <math.h>

enum {
  QUANTILE_COUNT = 128, /* summarize a column, excluding the most extreme 0.4% in each tail */
  MAX_DISCRETE_LEVELS =
      10, /* ratings and flags with at most this many values are not transformed */
  WINSORIZED_QUANTILE_COUNT = 3, /* quantiles in each tail: 2.7% */
  BISECTION_COUNT = 24,          /* gives log_scale to five digits */
  MAX_RELATIVE_LOG_SCALE =
      100, /* in multiples of the range; the logarithm is then effectively linear */
};

/* Between the conventional thresholds for moderate (0.5) and high (1) skewness. */
constexpr double SKEWNESS_THRESHOLD = 0.75;

/* In standard deviations. A value of this magnitude leaves ten significant digits for the other
 * values. */
constexpr double MAX_STANDARDIZED_MAGNITUDE = 1e6;

/* The standard deviation of a standard normal, winsorized at WINSORIZED_QUANTILE_COUNT. */
constexpr double WINSORIZED_NORMAL_SD = 0.951;

/* A second estimate of scale winsorizes 10% in each tail. It replaces the first if that is more
 * than MAX_SCALE_INFLATION times as large. */
constexpr size_t CENTRAL_QUANTILE_COUNT = 12;
constexpr double CENTRAL_NORMAL_SD = 0.83;
constexpr double MAX_SCALE_INFLATION = 3;

static double apply_log_transform(const pp_transform *transform, double value) {
  if (transform->log_scale == 0)
    return value;
  double scaled_offset = (value - transform->anchor) / transform->log_scale;
  double result = log(fabs(transform->log_scale)) +
                  (isgreater(scaled_offset, 0) ? log1p(scaled_offset) : scaled_offset);
  return transform->log_scale > 0 ? result : -result;
}

double pp_transform_value(const pp_transform *transform, double value) {
  value = apply_log_transform(transform, value);
  if (transform->clip_softness > 0 &&
      (isless(value, transform->lower_limit) || isgreater(value, transform->upper_limit))) {
    double limit = value < transform->lower_limit ? transform->lower_limit : transform->upper_limit;
    value = limit + transform->clip_softness * tanh((value - limit) / transform->clip_softness);
  }
  return value;
}

double pp_invert_transform(const pp_transform *transform, double value) {
  if (transform->log_scale == 0)
    return value;
  double log_ratio = (transform->log_scale > 0 ? value : -value) - log(fabs(transform->log_scale));
  return transform->anchor +
         transform->log_scale * (isgreater(log_ratio, 0) ? expm1(log_ratio) : log_ratio);
}

typedef struct quantile_sketch {
  double total_weight;
  double quantiles[QUANTILE_COUNT];
} quantile_sketch;

typedef struct weighted_value {
  double value, weight;
} weighted_value;

/* Returns false if column `j` has at most MAX_DISCRETE_LEVELS distinct values. The minimum and
 * maximum are always excluded, even for small samples. */
static bool compute_quantile_sketch(const pp_dataset *sample, size_t j, weighted_value *sorted,
                                    quantile_sketch *sketch) {
  size_t count = 0, distinct_count = 0;
  sketch->total_weight = 0;
  for (size_t i = 0; i < sample->row_count; i++)
    if (!isnan(sample->columns[j][i])) {
      sorted[count++] = (weighted_value){sample->columns[j][i], sample->weights[i]};
      sketch->total_weight += sample->weights[i];
    }
  pp_sort_by_value(sorted, count, sizeof *sorted);
  for (size_t i = 0; i < count; i++)
    distinct_count += i == 0 || sorted[i].value != sorted[i - 1].value;
  if (distinct_count <= MAX_DISCRETE_LEVELS)
    return false;
  double cumulative_weight = 0;
  for (size_t q = 0, next_index = 0; q < QUANTILE_COUNT; q++) {
    double rank = fmin(fmax(((double)q + 0.5) / QUANTILE_COUNT * sketch->total_weight, 1.5),
                       sketch->total_weight - 1.5);
    while (next_index == 0 || (cumulative_weight < rank && next_index < count))
      cumulative_weight += sorted[next_index++].weight;
    sketch->quantiles[q] = sorted[next_index - 1].value;
  }
  return true;
}

typedef struct shape_statistics {
  double mean, sd, skewness;
} shape_statistics;

static shape_statistics compute_transformed_shape(const pp_transform *transform,
                                                  const quantile_sketch *sketch,
                                                  size_t winsorized_count) {
  double values[QUANTILE_COUNT], mean = 0, second_moment = 0, third_moment = 0;
  for (size_t q = 0; q < QUANTILE_COUNT; q++) {
    size_t clamped_index =
        pp_min(pp_max(q, winsorized_count), QUANTILE_COUNT - 1 - winsorized_count);
    values[q] = apply_log_transform(transform, sketch->quantiles[clamped_index]);
    mean += values[q] / QUANTILE_COUNT;
  }
  double range = values[QUANTILE_COUNT - 1] - values[0];
  if (!isnormal(range))
    return (shape_statistics){mean, 0, 0};
  for (size_t q = 0; q < QUANTILE_COUNT; q++) {
    double deviation = (values[q] - mean) / range;
    second_moment += deviation * deviation / QUANTILE_COUNT;
    third_moment += deviation * deviation * deviation / QUANTILE_COUNT;
  }
  return (shape_statistics){mean, range * sqrt(second_moment),
                            third_moment / (second_moment * sqrt(second_moment))};
}

/* Values tied at the anchor, such as zeros, must not be separated from the rest. The minimum
 * log_scale therefore extends to a higher quantile as the tied fraction grows. */
static double compute_min_log_scale(const quantile_sketch *sketch, bool is_right_skewed) {
  const double *extreme_quantile =
      is_right_skewed ? sketch->quantiles : sketch->quantiles + QUANTILE_COUNT - 1;
  ptrdiff_t step = is_right_skewed ? 1 : -1, tie_count = 1;
  while (extreme_quantile[step * tie_count] == *extreme_quantile)
    tie_count++;
  ptrdiff_t quantile_offset = (QUANTILE_COUNT - tie_count) *
                              (tie_count < QUANTILE_COUNT / 2 ? tie_count : QUANTILE_COUNT / 2) /
                              QUANTILE_COUNT;
  return fabs(extreme_quantile[step * (tie_count + quantile_offset)] - *extreme_quantile);
}

/* Returns the unshifted logarithm if it is sufficient, and otherwise the shifted logarithm with
 * zero skewness. */
static pp_transform fit_logarithm(const quantile_sketch *sketch, double minimum) {
  double skewness = compute_transformed_shape(&(pp_transform){}, sketch, 0).skewness;
  double skewness_noise_bound =
      3 * sqrt(6 / sketch->total_weight); /* three standard errors of skewness under normality */
  pp_transform unshifted = {.anchor = minimum, .log_scale = minimum};
  bool is_unshifted_sufficient = skewness > 0 && minimum > 0 &&
                                 fabs(compute_transformed_shape(&unshifted, sketch, 0).skewness) <
                                     fmax(SKEWNESS_THRESHOLD / 3, fmin(skewness_noise_bound, 0.5));
  /* A shift can remove any skewness due to sampling noise, but the unshifted logarithm rarely does.
   * Its threshold allows for the skewness that a small sample loses with its extremes: a third at
   * 50 rows. */
  double skewness_threshold =
      is_unshifted_sufficient
          ? fmax(SKEWNESS_THRESHOLD * sketch->total_weight / (sketch->total_weight + 25),
                 skewness_noise_bound / 2)
          : fmax(SKEWNESS_THRESHOLD, skewness_noise_bound);
  /* A few extreme values also cause skewness, but not after winsorizing. They are clipped instead.
   */
  double winsorized_skewness =
      compute_transformed_shape(&(pp_transform){}, sketch, WINSORIZED_QUANTILE_COUNT).skewness;
  if (fabs(skewness) <= skewness_threshold ||
      copysign(1, skewness) * winsorized_skewness <= skewness_threshold / 2)
    return (pp_transform){};
  if (is_unshifted_sufficient)
    return unshifted;

  pp_transform shifted = {.anchor = sketch->quantiles[skewness > 0 ? 0 : QUANTILE_COUNT - 1]};
  double log_scale_low = log(compute_min_log_scale(sketch, skewness > 0));
  double log_scale_high = log(MAX_RELATIVE_LOG_SCALE) +
                          log(sketch->quantiles[QUANTILE_COUNT - 1] - sketch->quantiles[0]);
  for (int i = 0; i < BISECTION_COUNT; i++) {
    double middle = (log_scale_low + log_scale_high) / 2;
    shifted.log_scale = copysign(exp(middle), skewness);
    *(compute_transformed_shape(&shifted, sketch, 0).skewness * skewness > 0 ? &log_scale_high
                                                                             : &log_scale_low) =
        middle;
  }
  return shifted;
}

/* Returns the log likelihood per value, up to a constant, of a normal distribution after
 * `transform`. */
static double compute_lognormal_likelihood(const pp_transform *transform,
                                           const quantile_sketch *sketch) {
  double likelihood =
      -log(compute_transformed_shape(transform, sketch, 0).sd) - log(fabs(transform->log_scale));
  for (size_t q = 0; q < QUANTILE_COUNT; q++)
    likelihood -=
        log1p(fmax((sketch->quantiles[q] - transform->anchor) / transform->log_scale, 0)) /
        QUANTILE_COUNT;
  return likelihood;
}

/* Returns the log likelihood per value of the best two or three normal distributions with equal
 * variance, minus Schwarz's penalty for two parameters per additional group. */
static double compute_group_likelihood(const quantile_sketch *sketch) {
  double gains[2], penalty = log(sketch->total_weight) / sketch->total_weight;
  pp_compute_split_gains(sketch->quantiles, QUANTILE_COUNT, 1, gains);

  /* Three groups also fit a repeated extreme value, such as 0, and the skewed values beside it. */
  const double *first = sketch->quantiles, *last = first + QUANTILE_COUNT - 1;
  bool has_point_mass =
      *first == first[QUANTILE_COUNT / 8] || *last == *(last - QUANTILE_COUNT / 8);
  return fmax(gains[0] - penalty, has_point_mass ? -INFINITY : gains[1] - 2 * penalty) -
         log(compute_transformed_shape(&(pp_transform){}, sketch, 0).sd);
}

/* A small, distant cluster also causes skewness. A logarithm would mask that cluster and create
 * outliers in the opposite tail. */
static pp_transform select_log_transform(const quantile_sketch *sketch, double minimum) {
  pp_transform logarithm = fit_logarithm(sketch, minimum);
  bool is_better = logarithm.log_scale != 0 && compute_lognormal_likelihood(&logarithm, sketch) >
                                                   compute_group_likelihood(sketch);
  return is_better ? logarithm : (pp_transform){};
}

/* A value is extreme if it lies 0.5 standard deviations beyond sqrt(2 log n), which the maximum of
 * n normal values rarely reaches. A tail without extreme values is not clipped. */
static void fit_clip_limits(const quantile_sketch *sketch, double minimum, double maximum,
                            pp_transform *transform) {
  if (sketch->quantiles[QUANTILE_COUNT / 4] == sketch->quantiles[3 * QUANTILE_COUNT / 4])
    return;
  shape_statistics winsorized_shape =
      compute_transformed_shape(transform, sketch, WINSORIZED_QUANTILE_COUNT);
  double sd = winsorized_shape.sd / WINSORIZED_NORMAL_SD;

  /* More extreme values than were winsorized would set the scale, and compress all the others. */
  shape_statistics central_shape =
      compute_transformed_shape(transform, sketch, CENTRAL_QUANTILE_COUNT);
  if (sd > MAX_SCALE_INFLATION * central_shape.sd) {
    winsorized_shape = central_shape;
    sd = central_shape.sd / CENTRAL_NORMAL_SD;
  }
  double clip_radius = sd * (0.5 + fmax(3, sqrt(2 * log(sketch->total_weight))));
  bool has_low_outlier =
      apply_log_transform(transform, minimum) < winsorized_shape.mean - clip_radius;
  bool has_high_outlier =
      apply_log_transform(transform, maximum) > winsorized_shape.mean + clip_radius;
  if (has_low_outlier || has_high_outlier) {
    transform->lower_limit = has_low_outlier ? winsorized_shape.mean - clip_radius : -DBL_MAX;
    transform->upper_limit = has_high_outlier ? winsorized_shape.mean + clip_radius : DBL_MAX;
    transform->clip_softness = sd;
  }
}

void pp_relax_clipping(const pp_dataset *dataset, size_t column_index, pp_transform *transform) {
  double clip_softness = MAX_STANDARDIZED_MAGNITUDE * transform->clip_softness, minimum = DBL_MAX,
         maximum = -DBL_MAX;
  for (size_t i = 0; clip_softness > 0 && i < dataset->row_count; i++) {
    double value = dataset->columns[column_index][i];
    minimum = isless(value, minimum) ? value : minimum;
    maximum = isgreater(value, maximum) ? value : maximum;
  }
  if (clip_softness > 0 && isfinite(clip_softness) &&
      (apply_log_transform(transform, minimum) < transform->lower_limit - clip_softness ||
       apply_log_transform(transform, maximum) > transform->upper_limit + clip_softness))
    transform->clip_softness = clip_softness;
  else
    transform->lower_limit = transform->upper_limit = transform->clip_softness = 0;
}

typedef struct transform_fit_context {
  const pp_dataset *dataset, *sample;
  pp_selection selection;
  pp_transform *transforms;
} transform_fit_context;

static pp_status fit_column_transform(pp_task *, void *context, size_t j, void *slot) {
  const transform_fit_context *job = context;
  quantile_sketch sketch;
  if (!compute_quantile_sketch(job->sample, j, slot, &sketch))
    return PP_OK;
  double minimum = DBL_MAX, maximum = -DBL_MAX;
  for (size_t i = 0; i < job->selection.count; i++) {
    double value = job->dataset->columns[j][pp_get_selected_row(job->selection, i)];
    minimum = isless(value, minimum) ? value : minimum;
    maximum = isgreater(value, maximum) ? value : maximum;
  }
  job->transforms[j] = select_log_transform(&sketch, minimum);
  fit_clip_limits(&sketch, minimum, maximum, &job->transforms[j]);
  return PP_OK;
}

pp_status pp_fit_transforms(pp_task *task, const pp_dataset *dataset, pp_selection selection,
                            const pp_dataset *sample, pp_transform *transforms) {
  transform_fit_context job = {dataset, sample, selection, nullptr};
  job.transforms = transforms;
  return pp_run_jobs(task,
                     &(pp_jobs){.stage = PP_STAGE_PREPARING,
                                .job_count = dataset->column_count,
                                .cost = (double)(dataset->column_count *
                                                 (20 * selection.count + 999 * sample->row_count)),
                                .slot_size = sample->row_count * sizeof(weighted_value),
                                .context = &job,
                                .run = fit_column_transform});
}
