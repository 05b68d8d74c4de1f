#include "core/refinement/subsample_internal.h"

#include "core/stats/covariance.h"
#include "core/stats/sampling.h"
#include "core/stats/trimming.h"

#include <math.h>
#include <string.h>

/* A sample can omit every row that varies in some direction. This bound limits the scaling to a
 * factor of 10. */
constexpr double MIN_VARIANCE = 0.01;

/* A row is an outlier if its squared norm exceeds OUTLIER_FACTOR times the maximum expected of
 * normal rows. More than MAX_TRIMMED_FRACTION of such rows are treated as structure. Outliers mask
 * each other, so trimming is iterated. */
constexpr double OUTLIER_FACTOR = 2;
constexpr double MAX_TRIMMED_FRACTION = 0.05;
constexpr size_t MAX_TRIMMING_ROUNDS = 8;

/* Draws one row from each of PP_MAX_SEARCH_ROWS strata of equal weight, and merges duplicates. */
static void draw_rows(const pp_search_rows *rows, uint64_t seed, uint32_t *indices,
                      pp_matrix *sampled_rows, double *weights) {
  pp_random random = pp_make_random_stream(seed, PP_REFINEMENT_SAMPLE_STREAM, 0);
  size_t count = pp_draw_systematic_sample(&random, rows->weights, rows->whitened.row_count,
                                           1.0 / PP_MAX_SEARCH_ROWS, indices, PP_MAX_SEARCH_ROWS);
  sampled_rows->row_count = 0;
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || indices[i] != indices[i - 1])
      pp_copy_matrix(pp_slice_rows(rows->whitened, indices[i], 1),
                     pp_slice_rows(*sampled_rows, sampled_rows->row_count++, 1));
    weights[sampled_rows->row_count - 1] += 1 / (double)count;
  }
}

/* Returns OUTLIER_FACTOR times the approximate maximum squared norm of n normal rows (Laurent and
 * Massart 2000). */
static double compute_outlier_threshold(pp_matrix y) {
  double d = (double)y.column_count, log_n = log((double)y.row_count);
  return OUTLIER_FACTOR * (d + 2 * sqrt(d * log_n) + 2 * log_n);
}

/* Returns the weight fraction of outliers, and copies the other rows to `inliers` unless it is
 * nullptr. */
static double remove_outliers(const pp_search_rows *rows, pp_matrix *inliers, double *weights) {
  pp_matrix y = rows->whitened;
  double threshold = compute_outlier_threshold(y), outlier_fraction = 0;
  size_t count = 0;
  for (size_t i = 0; i < y.row_count; i++)
    if (pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), y.column_count) > threshold) {
      outlier_fraction += rows->weights[i];
    } else if (inliers) {
      memmove(pp_get_row(*inliers, count), pp_get_row(y, i), y.column_count * sizeof(double));
      weights[count++] = rows->weights[i];
    }
  if (inliers) {
    inliers->row_count = count;
    pp_scale_matrix((pp_matrix){1, count, weights}, 1 / (1 - outlier_fraction));
  }
  return outlier_fraction;
}

typedef struct trimming_totals {
  pp_matrix whitener; /* the product of every iteration's whitener */
  double outlier_fraction;
} trimming_totals;

/* Rows are whitened in place, so MIN_VARIANCE limits the scaling of one iteration only. */
static pp_status trim_extreme_rows(pp_task *task, void *context, size_t iteration,
                                   pp_trimming *trimming, bool *is_done) {
  trimming_totals *totals = context;
  pp_search_rows rows = {trimming->whitened, trimming->weights};
  double outlier_fraction = remove_outliers(&rows, nullptr, nullptr);
  totals->outlier_fraction += outlier_fraction;
  *is_done = iteration + 1 == MAX_TRIMMING_ROUNDS ||
             totals->outlier_fraction > MAX_TRIMMED_FRACTION ||
             (outlier_fraction == 0 &&
              pp_compute_trace(trimming->factor) < (double)trimming->factor.row_count + 1);
  if (!*is_done)
    remove_outliers(&rows, &trimming->whitened, trimming->weights);
  trimming->rows = trimming->whitened;
  return pp_multiply_rows(task, totals->whitener, trimming->factor, totals->whitener);
}

pp_status pp_trim_rows(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                       pp_search_rows *trimmed, pp_matrix whitener) {
  size_t n = rows->whitened.row_count, d = rows->whitened.column_count;
  *trimmed = *rows;
  trimming_totals totals = {whitener, remove_outliers(rows, nullptr, nullptr)};
  if (totals.outlier_fraction == 0 || totals.outlier_fraction > MAX_TRIMMED_FRACTION)
    return PP_OK;
  pp_trimming trimming = {.weights = PP_ALLOCATE(pool, double, n),
                          .consistency_factor = 1,
                          .min_variance = MIN_VARIANCE,
                          .factor = pp_create_matrix(pool, d, d),
                          .whitened = pp_create_matrix(pool, n, d),
                          .squared_distances = PP_ALLOCATE(pool, double, n)};
  PP_TRY(pp_check_allocations(pool));
  pp_add_to_diagonal(whitener, 1);
  remove_outliers(rows, &trimming.whitened, trimming.weights);
  trimming.rows = trimming.whitened;
  PP_TRY(pp_iterate_trimming(task, &trimming, trim_extreme_rows, &totals));
  *trimmed = (pp_search_rows){trimming.whitened, trimming.weights};
  return PP_OK;
}

pp_status pp_draw_search_sample(pp_task *task, pp_pool *pool, const pp_search_rows *rows,
                                uint64_t seed, pp_search_sample *sample) {
  size_t d = rows->whitened.column_count;
  *sample = (pp_search_sample){*rows, pp_create_matrix(pool, d, d), pp_create_matrix(pool, d, d)};
  PP_TRY(pp_check_allocations(pool));
  if (rows->whitened.row_count <= PP_MAX_SEARCH_ROWS) {
    pp_add_to_diagonal(sample->whitener, 1);
    pp_add_to_diagonal(sample->inverse_whitener, 1);
    return PP_OK;
  }
  pp_matrix y = pp_create_matrix(pool, PP_MAX_SEARCH_ROWS, d),
            covariance = pp_create_matrix(pool, d, d);
  double *weights = PP_ALLOCATE(pool, double, PP_MAX_SEARCH_ROWS);
  uint32_t *indices = PP_ALLOCATE(pool, uint32_t, PP_MAX_SEARCH_ROWS);
  PP_TRY(pp_check_allocations(pool));
  draw_rows(rows, seed, indices, &y, weights);
  sample->rows = (pp_search_rows){y, weights};
  PP_TRY(pp_compute_covariance(task, y, weights, PP_MAXIMUM_LIKELIHOOD, nullptr, y, covariance));
  PP_TRY(pp_compute_symmetric_whitener(task, covariance, MIN_VARIANCE, sample->whitener,
                                       sample->inverse_whitener));
  return pp_multiply_rows(task, y, sample->whitener, y);
}
