/* Compares covariance, whitening and trimming with independent formulas. */
#include "core/stats/covariance.h"
#include "core/stats/trimming.h"
#include "tests/support/check.h"

static pp_matrix create_test_rows(pp_pool *pool, size_t row_count, size_t column_count) {
  pp_matrix y = pp_create_matrix(pool, row_count, column_count);
  for (size_t i = 0; i < pp_count_elements(y); i++)
    y.data[i] = 2 + sin((double)((i + 1) * (i + 1))) + (i > 0 ? y.data[i - 1] / 2 : 0);
  return y;
}

/* Uses differences between pairs of rows, and so no mean. */
static double compute_pairwise_covariance(pp_matrix y, const double *weights, size_t k, size_t l,
                                          double divisor_offset) {
  double sum = 0, total_weight = 0;
  for (size_t i = 0; i < y.row_count; i++) {
    total_weight += weights ? weights[i] : 1;
    for (size_t j = 0; j < i; j++)
      sum += (weights ? weights[i] * weights[j] : 1) * (pp_get_row(y, i)[k] - pp_get_row(y, j)[k]) *
             (pp_get_row(y, i)[l] - pp_get_row(y, j)[l]);
  }
  return sum / (total_weight * (total_weight - divisor_offset));
}

TEST(covariance_matches_pairwise_formula) {
  PP_SCOPED_POOL(pool);
  constexpr size_t ROW_COUNT = 301;
  constexpr size_t COLUMN_COUNT = 3;
  double weights[ROW_COUNT];
  for (size_t i = 0; i < ROW_COUNT; i++)
    weights[i] = (double)(i % 4);
  pp_matrix y = create_test_rows(&pool, ROW_COUNT, COLUMN_COUNT),
            covariance = pp_create_matrix(&pool, COLUMN_COUNT, COLUMN_COUNT);
  for (int variant = 0; variant < 8; variant++) {
    bool is_weighted = variant & 1, is_unbiased = variant & 2, is_centered = variant & 4;
    const double *row_weights = is_weighted ? weights : nullptr;
    pp_matrix copy = pp_clone_matrix(&pool, y);
    assert_int_equal(pp_compute_covariance(&(pp_task){}, copy, row_weights,
                                           is_unbiased ? PP_UNBIASED : PP_MAXIMUM_LIKELIHOOD,
                                           nullptr, is_centered ? copy : (pp_matrix){}, covariance),
                     PP_OK);
    for (size_t k = 0; k < COLUMN_COUNT; k++)
      for (size_t l = 0; l < COLUMN_COUNT; l++)
        assert_near(pp_get_row(covariance, k)[l],
                    compute_pairwise_covariance(y, row_weights, k, l, is_unbiased), 1e-12);
  }
}

TEST(centered_covariance_is_accurate_with_a_large_mean) {
  pp_matrix y = {3, 1, (double[]){1e9, 1e9 + 2, 1e9 + 3}};
  double mean = NAN, variance = NAN;
  assert_int_equal(pp_compute_covariance(&(pp_task){}, y, (double[]){1, 1, 2}, PP_UNBIASED, &mean,
                                         y, (pp_matrix){1, 1, &variance}),
                   PP_OK);
  assert_near(mean, 1e9 + 2, 1e-6);
  assert_near(variance, (4.0 + 0 + 2) / 3, 1e-12);
  assert_near(y.data[0], -2, 1e-6);
}

/* The eigenvalues are 9 along (1, 1), and 1 along (1, -1), which is raised to 4. */
TEST(symmetric_whitener_applies_the_minimum_variance) {
  double whitener[4], inverse[4];
  assert_int_equal(
      pp_compute_symmetric_whitener(&(pp_task){}, (pp_matrix){2, 2, (double[]){5, 4, 4, 5}}, 4,
                                    (pp_matrix){2, 2, whitener}, (pp_matrix){2, 2, inverse}),
      PP_OK);
  for (size_t i = 0; i < 4; i++) {
    double sign = i % 3 == 0 ? 1 : -1;
    assert_near(whitener[i], (1.0 / 3 + sign / 2) / 2, 1e-14);
    assert_near(inverse[i], (3 + sign * 2) / 2, 1e-14);
  }
}

TEST(triangular_whitening_zeroes_a_dependent_column) {
  PP_SCOPED_POOL(pool);
  pp_matrix y = create_test_rows(&pool, 50, 4);
  for (size_t i = 0; i < y.row_count; i++)
    pp_get_row(y, i)[2] = pp_get_row(y, i)[0] - pp_get_row(y, i)[1];
  assert_int_equal(pp_whiten_triangular(&(pp_task){}, y), PP_OK);
  for (size_t k = 0; k < 4; k++)
    for (size_t l = 0; l < 4; l++)
      assert_near(compute_pairwise_covariance(y, nullptr, k, l, 1), k == l && k != 2, 1e-12);
}

static pp_status trim_above_threshold(pp_task *, void *context, size_t iteration,
                                      pp_trimming *trimming, bool *is_done) {
  *(size_t *)context = iteration + 1;
  *is_done = true;
  for (size_t i = 0; i < trimming->rows.row_count; i++) {
    double weight = trimming->squared_distances[i] < 9;
    *is_done &= weight == trimming->weights[i];
    trimming->weights[i] = weight;
  }
  return PP_OK;
}

/* The inliers are a regular polygon on the unit circle, with covariance I / 2. The last row masks
 * the one before it. A shear, which preserves Mahalanobis distances, makes the columns correlated.
 */
TEST(trimming_removes_a_masked_outlier) {
  constexpr size_t INLIER_COUNT = 40;
  constexpr size_t ROW_COUNT = INLIER_COUNT + 2;
  for (int is_symmetric = 0; is_symmetric <= 1; is_symmetric++) {
    PP_SCOPED_POOL(pool);
    double weights[ROW_COUNT], radii[ROW_COUNT], distances[ROW_COUNT], mean[2];
    pp_matrix y = pp_create_matrix(&pool, ROW_COUNT, 2);
    for (size_t i = 0; i < ROW_COUNT; i++) {
      double angle = i < INLIER_COUNT ? 2 * M_PI * (double)i / INLIER_COUNT : 0;
      radii[i] = i < INLIER_COUNT ? 1 : i == INLIER_COUNT ? 20 : 1000;
      weights[i] = 1;
      pp_get_row(y, i)[0] = 5 + radii[i] * cos(angle);
      pp_get_row(y, i)[1] = -7 + radii[i] * (sin(angle) + 3 * cos(angle));
    }
    pp_trimming trimming = {
        .rows = y,
        .weights = weights,
        .consistency_factor = 2,
        .regularizer = {2, 2, (double[]){1, 3, 3, 10}}, /* the sheared identity */
        .min_variance = is_symmetric ? 1e-6 : 0,
        .mean = mean,
        .factor = pp_create_matrix(&pool, 2, 2),
        .whitened = pp_create_matrix(&pool, ROW_COUNT, 2),
        .squared_distances = distances};
    size_t iteration_count = 0;
    assert_int_equal(
        pp_iterate_trimming(&(pp_task){}, &trimming, trim_above_threshold, &iteration_count),
        PP_OK);
    assert_int_equal(iteration_count, 3);
    assert_near(trimming.total_weight, INLIER_COUNT, 0);
    assert_near(mean[0], 5, 1e-13);
    assert_near(mean[1], -7, 1e-13);
    for (size_t i = 0; i < ROW_COUNT; i++)
      assert_close(distances[i], radii[i] * radii[i] / (2 * 0.5 + 1), 1e-9);
  }
}
