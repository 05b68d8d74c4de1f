/* Starting from 75% of the rows, each iteration adds the rows within a distance threshold and
 * removes the rest, until convergence. Of several initial subsets, the one with the smallest result
 * is selected.
 *
 * The minimum covariance determinant is not used: it prefers a compact cluster of outliers to the
 * same number of inliers, increasingly so with more columns. */
#include "core/outlier/inlier_subset_internal.h"

#include "core/stats/distributions.h"
#include "core/stats/quantile.h"
#include "core/stats/trimming.h"

#include <math.h>
#include <string.h>

constexpr size_t MAX_STEPS = 30;
constexpr size_t DIRECTION_COUNT = 48;
constexpr size_t ROTATION_COUNT = 4;
constexpr size_t MAX_INITIAL_ROWS = 1500;

/* With more columns, the starts are compared on the initial rows if those can estimate a
 * covariance, and only the best is iterated on all rows. */
constexpr size_t MAX_NARROW_COLUMNS = 64;
constexpr size_t MIN_INITIAL_ROWS_PER_COLUMN = 5;

enum { START_ALL_ROWS, START_MIN_OUTLYINGNESS, START_MIN_PROJECTED_RANGE, START_COUNT };

/* The minimum fraction of the rows in the subset. A larger group than the remainder is not treated
 * as outliers. */
constexpr double MIN_INLIER_FRACTION = 0.75;

/* The threshold is at least this multiple of the squared distance at MIN_INLIER_FRACTION, so that a
 * subset that must include part of a large cluster includes all of it. */
constexpr double THRESHOLD_MARGIN = 1.25;

/* The fraction of normal rows that is trimmed. The conventional 0.025 underestimates the covariance
 * of small data sets, which causes too many false positives. */
constexpr double TRIM_FRACTION = 0.005;

constexpr double EPSILON = 1e-100;

typedef struct subset_search {
  pp_matrix observations, regularizer;
  const double *weights;
  double consistency_factor; /* corrects a normal covariance for trimming */
  pp_matrix whitened;        /* `observations`, whitened by the last subset updated */
  double *distances;         /* squared leave-one-out distances from the subset */
  double *workspace;         /* for a quantile */
  size_t change_count;       /* rows added or removed by the last iteration */
} subset_search;

static pp_inlier_subset create_subset(pp_pool *pool, pp_matrix y) {
  return (pp_inlier_subset){.weights = PP_ALLOCATE(pool, double, y.row_count),
                            .mean = PP_ALLOCATE(pool, double, y.column_count),
                            .cholesky_factor =
                                pp_create_matrix(pool, y.column_count, y.column_count)};
}

static pp_trimming make_trimming(const subset_search *search_state,
                                 const pp_inlier_subset *inliers) {
  return (pp_trimming){.rows = search_state->observations,
                       .weights = inliers->weights,
                       .consistency_factor = search_state->consistency_factor,
                       .regularizer = search_state->regularizer,
                       .mean = inliers->mean,
                       .factor = inliers->cholesky_factor,
                       .whitened = search_state->whitened,
                       .squared_distances = search_state->distances};
}

static double compute_inlier_quantile(const subset_search *search_state, const double *values) {
  return pp_compute_weighted_quantile(values, search_state->weights,
                                      search_state->observations.row_count, MIN_INLIER_FRACTION,
                                      search_state->workspace);
}

/* Selects the rows with `values` <= `threshold`. Returns the number of rows added or removed. */
static size_t select_inliers(const subset_search *search_state, const double *values,
                             double threshold, double *inlier_weights) {
  size_t change_count = 0;
  for (size_t i = 0; i < search_state->observations.row_count; i++) {
    double weight = values[i] <= threshold * (1 + 1e-9) ? search_state->weights[i] : 0;
    change_count += weight != inlier_weights[i];
    inlier_weights[i] = weight;
  }
  return change_count;
}

/* Returns the squared distance that a new normal row exceeds with probability TRIM_FRACTION, by
 * Hotelling's distribution for a covariance whose divisor is `inlier_count`. */
static double compute_critical_distance(double inlier_count, double rank) {
  double df = fmax(inlier_count - rank, 1), low = -40, high = 200; /* logarithms of F */
  for (int i = 0; i < 50; i++) {
    double middle = (low + high) / 2;
    *(pp_compute_f_survival(exp(middle), rank, df) > TRIM_FRACTION ? &low : &high) = middle;
  }
  return exp(high) * rank * (inlier_count + 1) / df;
}

static pp_status trim_by_critical_distance(pp_task *, void *context, size_t iteration,
                                           pp_trimming *trimming, bool *is_done) {
  subset_search *search_state = context;
  size_t n = trimming->rows.row_count;
  *is_done = iteration == MAX_STEPS || (iteration > 0 && search_state->change_count <= n / 2000);
  if (*is_done)
    return PP_OK;
  double *distances = trimming->squared_distances;
  for (size_t i = 0; i < n; i++) { /* convert to leave-one-out distances */
    double inverse_size = trimming->weights[i] > 0 ? 1 / trimming->total_weight : 0;
    distances[i] /=
        fmax(1 - inverse_size * (1 + trimming->consistency_factor * distances[i]), 1e-9);
  }
  double threshold =
      fmax(compute_critical_distance(trimming->total_weight, (double)trimming->rows.column_count),
           THRESHOLD_MARGIN * compute_inlier_quantile(search_state, distances));
  search_state->change_count =
      select_inliers(search_state, distances, threshold, trimming->weights);
  *is_done = search_state->change_count == 0;
  return PP_OK;
}

/* A cluster of outliers lies along its own rows and along the direction of skewness. Half of
 * `directions` are the rows of largest norm, and half are the first rows in input order. */
static pp_status choose_directions(pp_task *task, const subset_search *search_state,
                                   pp_matrix directions) {
  PP_SCOPED_POOL(scratch);
  size_t n = search_state->observations.row_count, d = search_state->observations.column_count,
         unranked_count = directions.row_count / 2;
  pp_row_key *keys = PP_ALLOCATE(&scratch, pp_row_key, n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < n; i++) {
    double squared_norm = pp_compute_dot_product(pp_get_row(search_state->whitened, i),
                                                 pp_get_row(search_state->whitened, i), d);
    pp_add_scaled_matrix(pp_slice_rows(search_state->whitened, i, 1),
                         search_state->weights[i] * squared_norm, pp_slice_rows(directions, 0, 1));
    keys[i] = pp_make_row_key(i < unranked_count ? -INFINITY : -squared_norm, (uint32_t)i);
  }
  PP_TRY(pp_select_smallest_keys(task, keys, n, directions.row_count - 1));
  for (size_t k = 1; k < directions.row_count; k++)
    pp_copy_matrix(pp_slice_rows(search_state->whitened, pp_get_key_row(keys[k - 1]), 1),
                   pp_slice_rows(directions, k, 1));
  return PP_OK;
}

/* Sets `direction` to the weighted sum of the rows in the top 15% of `values`, which aligns it with
 * an outlier cluster. */
static void rotate_toward_extreme_rows(const subset_search *search_state, const double *values,
                                       pp_matrix direction) {
  double threshold = pp_compute_weighted_quantile(values, search_state->weights,
                                                  search_state->observations.row_count, 0.85,
                                                  search_state->workspace);
  pp_scale_matrix(direction, 0);
  for (size_t i = 0; i < search_state->observations.row_count; i++)
    if (values[i] >= threshold)
      pp_add_scaled_matrix(pp_slice_rows(search_state->whitened, i, 1), search_state->weights[i],
                           direction);
}

/* Normalizes `directions`, and sets each row of `projections` to the whitened rows along one. */
static void project_rows(const subset_search *search_state, pp_matrix directions,
                         pp_matrix projections) {
  for (size_t k = 0; k < directions.row_count; k++) {
    const double *direction = pp_get_row(directions, k);
    double norm = sqrt(pp_compute_dot_product(direction, direction, directions.column_count));
    pp_scale_matrix(pp_slice_rows(directions, k, 1), 1 / (norm + EPSILON));
  }
  pp_multiply_matrices(PP_TRANSPOSE_B, directions, search_state->whitened, projections);
}

/* One initial subset has the smallest Stahel-Donoho outlyingness. The other has the smallest range
 * along a projection of the whitened rows, which excludes a large outlier cluster. Requires
 * pp_whiten_by_retained_rows on all rows first. */
static pp_status find_initial_subsets(pp_task *task, const subset_search *search_state,
                                      pp_inlier_subset *subsets) {
  PP_SCOPED_POOL(scratch);
  size_t n = search_state->observations.row_count, d = search_state->observations.column_count;
  pp_matrix directions = pp_create_matrix(&scratch, pp_min(n, DIRECTION_COUNT), d);
  pp_matrix projections = pp_create_matrix(&scratch, directions.row_count, n);
  double *outlyingness = PP_ALLOCATE(&scratch, double, n);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(choose_directions(task, search_state, directions));
  double min_half_range = INFINITY;
  for (size_t k = 0; k < ROTATION_COUNT * directions.row_count; k++) {
    PP_TRY(pp_check_interrupt(task));
    size_t index = k % directions.row_count;
    if (index == 0)
      project_rows(search_state, directions, projections);
    pp_matrix direction = pp_slice_rows(directions, index, 1);
    double *values = pp_get_row(projections, index);
    rotate_toward_extreme_rows(search_state, values, direction);
    double median = pp_compute_weighted_quantile(values, search_state->weights, n, 0.5,
                                                 search_state->workspace);
    for (size_t i = 0; i < n; i++)
      values[i] = fabs(values[i] - median);
    double half_range = compute_inlier_quantile(search_state, values);
    if (half_range < EPSILON)
      continue;
    for (size_t i = 0; i < n && k < directions.row_count; i++)
      outlyingness[i] = fmax(outlyingness[i], values[i] / half_range);
    if (half_range < min_half_range * (1 - 1e-9)) {
      min_half_range = half_range;
      select_inliers(search_state, values, half_range, subsets[START_MIN_PROJECTED_RANGE].weights);
    }
  }
  select_inliers(search_state, outlyingness, compute_inlier_quantile(search_state, outlyingness),
                 subsets[START_MIN_OUTLYINGNESS].weights);
  return PP_OK;
}

static pp_status trim_subset(pp_task *task, subset_search *search_state, pp_inlier_subset *subset) {
  pp_trimming trimming = make_trimming(search_state, subset);
  PP_TRY(pp_iterate_trimming(task, &trimming, trim_by_critical_distance, search_state));
  subset->total_weight = trimming.total_weight;
  return PP_OK;
}

pp_status pp_find_inlier_subset(pp_task *task, pp_pool *pool, pp_matrix y, const double *weights,
                                pp_matrix regularizer, pp_inlier_subset *inliers) {
  PP_SCOPED_POOL(scratch);
  double d = (double)y.column_count,
         critical_value = pp_compute_chi_square_critical_value(TRIM_FRACTION, d);
  subset_search search_state = {.observations = y,
                                .regularizer = regularizer,
                                .weights = weights,
                                .consistency_factor =
                                    (1 - TRIM_FRACTION) /
                                    (1 - pp_compute_chi_square_survival(critical_value, d + 2)),
                                .whitened = pp_create_matrix(&scratch, y.row_count, y.column_count),
                                .distances = PP_ALLOCATE(&scratch, double, y.row_count),
                                .workspace = PP_ALLOCATE(&scratch, double, y.row_count)};
  pp_inlier_subset subsets[START_COUNT];
  for (size_t start = 0; start < START_COUNT; start++)
    subsets[start] = create_subset(pool, y);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  subset_search initial_search = search_state;
  initial_search.observations.row_count = initial_search.whitened.row_count =
      pp_min(y.row_count, MAX_INITIAL_ROWS);
  for (size_t start = 0; start < START_COUNT; start++)
    memcpy(subsets[start].weights, weights, initial_search.observations.row_count * sizeof(double));
  pp_trimming trimming = make_trimming(&initial_search, &subsets[START_ALL_ROWS]);
  PP_TRY(pp_whiten_by_retained_rows(task, &trimming));
  PP_TRY(find_initial_subsets(task, &initial_search, subsets));
  bool is_screened = y.row_count > 2 * MAX_INITIAL_ROWS && y.column_count > MAX_NARROW_COLUMNS &&
                     MIN_INITIAL_ROWS_PER_COLUMN * y.column_count <= MAX_INITIAL_ROWS;
  for (size_t start = 0; start < START_COUNT; start++) {
    PP_TRY(trim_subset(task, is_screened ? &initial_search : &search_state, &subsets[start]));
    if (start == 0 || subsets[start].total_weight < inliers->total_weight * (1 - 1e-9))
      *inliers = subsets[start];
  }
  return is_screened ? trim_subset(task, &search_state, inliers) : PP_OK;
}
