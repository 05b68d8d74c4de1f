#include "core/base/random.h"
#include "core/stats/quantile.h"
#include "tests/support/check.h"

#include <stdlib.h>

constexpr size_t MAX_VALUE_COUNT = 600;

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Generates `count` values of both signs, of which at most `level_count` are distinct. */
static void generate_values(pp_random *random, size_t level_count, double *values, size_t count) {
  for (size_t i = 0; i < count; i++)
    values[i] = ((double)pp_draw_index(random, level_count) - (double)level_count / 2) * 1e-3;
}

TEST(selection_matches_sorting) {
  pp_random random = pp_make_random_stream(1, PP_ROW_SAMPLE_STREAM, 0);
  for (int trial = 0; trial < 2000; trial++) {
    double values[MAX_VALUE_COUNT], sorted[MAX_VALUE_COUNT];
    size_t count = 1 + pp_draw_index(&random, MAX_VALUE_COUNT),
           rank = pp_draw_index(&random, count);
    generate_values(&random, (size_t)1 << trial % 20, values, count);
    qsort(memcpy(sorted, values, count * sizeof *values), count, sizeof *sorted, compare_doubles);
    assert_near(pp_select_value(values, count, rank), sorted[rank], 0);
    qsort(values, rank, sizeof *values, compare_doubles);
    qsort(values + rank, count - rank, sizeof *values, compare_doubles);
    assert_memory_equal(values, sorted, count * sizeof *values);
  }
}

TEST(sorting_matches_qsort_and_keeps_items_whole) {
  pp_random random = pp_make_random_stream(3, PP_ROW_SAMPLE_STREAM, 0);
  for (int trial = 0; trial < 600; trial++) {
    double items[3 * MAX_VALUE_COUNT], expected[MAX_VALUE_COUNT];
    size_t count = pp_draw_index(&random, MAX_VALUE_COUNT), width = 1 + trial % 3;
    generate_values(&random, (size_t)1 << trial % 20, expected, count);
    for (size_t i = 0; i < count * width; i++)
      items[i] = expected[i / width] + (double)(i % width);
    qsort(expected, count, sizeof *expected, compare_doubles);
    pp_sort_by_value(items, count, width * sizeof *items);
    for (size_t i = 0; i < count * width; i++)
      assert_near(items[i], expected[i / width] + (double)(i % width), 0);
  }
}

TEST(sorting_accepts_tied_extreme_keys) {
  uint64_t keys[99];
  for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
    keys[i] = (uint64_t[]){UINT64_MAX, 0, 7}[i % 3];
  pp_sort_by_key(keys, ARRAY_LENGTH(keys), sizeof *keys);
  for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
    assert_true(keys[i] == (i < 33 ? 0 : i < 66 ? 7 : UINT64_MAX));
}

/* Quadratic time would take minutes. */
TEST(quantile_of_million_ties_is_subquadratic) {
  constexpr size_t VALUE_COUNT = 1000000;
  double *values = calloc(VALUE_COUNT, sizeof *values);
  assert_non_null(values);
  assert_near(pp_compute_quantile(values, VALUE_COUNT, 0.9), 0, 0);
  pp_sort_by_value(values, VALUE_COUNT, sizeof *values);
  free(values);
}

/* The expected values follow from the definition of type 2 quantiles. */
TEST(quantiles_are_of_type_2) {
  static const double fractions[] = {0, 0.25, 0.5, 0.6, 1}, expected[] = {-1, 0.5, 2.5, 3, 7};
  for (size_t i = 0; i < ARRAY_LENGTH(fractions); i++)
    assert_near(pp_compute_quantile((double[]){7, -1, 3, 2}, 4, fractions[i]), expected[i], 0);
}

TEST(integer_weights_equal_repeated_values) {
  pp_random random = pp_make_random_stream(2, PP_ROW_SAMPLE_STREAM, 0);
  for (int trial = 0; trial < 2000; trial++) {
    double values[40], weights[40], workspace[40], repeated[160], fraction = trial % 9 / 8.0;
    size_t count = 1 + pp_draw_index(&random, ARRAY_LENGTH(values)), total_count = 0;
    generate_values(&random, 30, values, count);
    for (size_t i = 0; i < count; i++) {
      size_t copy_count = 1 + pp_draw_index(&random, 4);
      weights[i] = (double)copy_count;
      while (copy_count-- > 0)
        repeated[total_count++] = values[i];
    }
    assert_near(pp_compute_weighted_quantile(values, weights, count, fraction, workspace),
                pp_compute_quantile(repeated, total_count, fraction), 0);
  }
}
