/* Compares the moments of dequantized rows with those of the generating normal distribution. */
#include "core/base/random.h"
#include "core/simulation/dequantization_internal.h"
#include "tests/support/check.h"

constexpr size_t ROW_COUNT = 20000;

/* Generates two standard normal columns whose difference has the standard deviation
 * `difference_sd`, rounded to integers. The second column is missing once every `missing_interval`
 * rows. */
static void assert_moments_restored(double difference_sd, double coarseness,
                                    size_t missing_interval) {
  PP_SCOPED_POOL(pool);
  pp_quantized_rows rows = {pp_create_matrix(&pool, ROW_COUNT, 2),
                            {2, 2, (double[]){1, 0, 0, 1}},
                            PP_ALLOCATE(&pool, pp_offset_bounds, (size_t)2 * ROW_COUNT),
                            coarseness};
  assert_int_equal(pp_check_allocations(&pool), PP_OK);
  pp_random random = pp_make_random_stream(0, PP_ROW_SAMPLE_STREAM, 0);
  double correlation = 1 - difference_sd * difference_sd / 2;
  for (size_t i = 0; i < ROW_COUNT; i++) {
    double *y = pp_get_row(rows.scores, i);
    pp_draw_normals(&random, y, 2);
    y[1] = round(correlation * y[0] + sqrt(1 - correlation * correlation) * y[1] + 0.3);
    y[0] = round(y[0]);
    rows.offset_bounds[2 * i] = rows.offset_bounds[2 * i + 1] = (pp_offset_bounds){-0.5F, 0.5F};
    if (i % missing_interval == 0) {
      y[1] = 0;
      rows.offset_bounds[2 * i + 1] = (pp_offset_bounds){-INFINITY, INFINITY};
    }
  }
  pp_matrix rounded = pp_clone_matrix(&pool, rows.scores);
  assert_int_equal(pp_check_allocations(&pool), PP_OK);
  assert_int_equal(pp_dequantize_rows(&(pp_task){.thread_count = 1}, &rows, 0), PP_OK);

  double second_moment = 0, fourth_moment = 0;
  for (size_t i = 0; i < ROW_COUNT; i++) {
    const double *y = pp_get_row(rows.scores, i), *rounded_row = pp_get_row(rounded, i);
    assert_compare(fabs(y[0] - rounded_row[0]), <, 0.50001);
    assert_true(i % missing_interval == 0 || fabs(y[1] - rounded_row[1]) < 0.50001);
    second_moment += pow(y[1] - y[0] - 0.3, 2) / ROW_COUNT;
    fourth_moment += pow(y[1] - y[0] - 0.3, 4) / ROW_COUNT;
  }
  /* Uniform jitter would add 1/3 to the variance. The standard error of the kurtosis is 0.035. */
  assert_compare(fabs(sqrt(second_moment) / difference_sd - 1), <, 0.06);
  assert_compare(fabs(fourth_moment / (second_moment * second_moment) - 3), <, 0.14);
}

TEST(dequantization_restores_weakly_correlated_columns) {
  assert_moments_restored(1, 1.1, ROW_COUNT);
}

TEST(dequantization_restores_differences_below_step_size) {
  assert_moments_restored(0.25, 2.1, ROW_COUNT);
}

TEST(dequantization_treats_missing_values_as_unbounded) {
  assert_moments_restored(0.45, 1.8, 10);
}
