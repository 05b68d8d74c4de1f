/* Compares the nearest neighbors and their scatter matrix with a brute-force search. */
#include "core/base/random.h"
#include "core/stats/neighbors.h"
#include "tests/support/check.h"

#include <math.h>

static double compute_squared_distance(pp_matrix y, size_t i, size_t j) {
  double sum = 0;
  for (size_t k = 0; k < y.column_count; k++)
    sum += pow(pp_get_row(y, i)[k] - pp_get_row(y, j)[k], 2);
  return sum;
}

static void check_row_neighbors(pp_matrix y, pp_neighbors neighbors, size_t i) {
  PP_SCOPED_POOL(scratch);
  bool *is_neighbor = PP_ALLOCATE(&scratch, bool, y.row_count);
  double max_distance = 0;
  for (size_t c = 0; c < neighbors.neighbor_count; c++) {
    size_t j = neighbors.indices[i * neighbors.neighbor_count + c];
    assert_compare(j, <, y.row_count);
    assert_true(j != i);
    assert_true(!is_neighbor[j]);
    is_neighbor[j] = true;
    assert_compare(compute_squared_distance(y, i, j), >=, max_distance * (1 - 1e-6) - 1e-12);
    max_distance = fmax(max_distance, compute_squared_distance(y, i, j));
  }
  for (size_t j = 0; j < y.row_count; j++)
    assert_true(j == i || is_neighbor[j] ||
                compute_squared_distance(y, i, j) >= max_distance * (1 - 1e-6));
}

static void check_neighbors_and_scatter(size_t n, size_t d, size_t neighbor_count,
                                        bool is_rounded) {
  PP_SCOPED_POOL(scratch);
  pp_task task = {.thread_count = 2};
  pp_random random = pp_make_random_stream(n, PP_ROW_SAMPLE_STREAM, d);
  pp_matrix y = pp_create_matrix(&scratch, n, d), scatter = pp_create_matrix(&scratch, d, d);
  pp_neighbors neighbors = pp_create_neighbors(&scratch, n, neighbor_count);
  pp_draw_normals(&random, y.data, n * d);
  for (size_t i = 0; is_rounded && i < n * d; i++)
    y.data[i] = round(y.data[i]);
  assert_int_equal(pp_compute_neighbor_scatter(&task, y, y, neighbors, scatter), PP_OK);
  double expected_entry = 0;
  for (size_t i = 0; i < n; i++) {
    check_row_neighbors(y, neighbors, i);
    for (size_t c = 0; c < neighbor_count; c++) {
      const double *row = pp_get_row(y, i),
                   *neighbor_row = pp_get_row(y, neighbors.indices[i * neighbor_count + c]);
      expected_entry += (row[0] - neighbor_row[0]) * (row[d - 1] - neighbor_row[d - 1]) /
                        (double)(2 * n * neighbor_count);
    }
  }
  assert_compare(fabs(pp_get_row(scatter, 0)[d - 1] - expected_entry), <, 1e-12);
}

TEST(neighbors_match_brute_force_search) {
  check_neighbors_and_scatter(2, 1, 1, false);
  check_neighbors_and_scatter(33, 3, 32, false);
  check_neighbors_and_scatter(97, 40, 5, false);
  check_neighbors_and_scatter(700, 4, 30, false);
}

TEST(ties_and_duplicates_preserve_neighbor_count) {
  check_neighbors_and_scatter(500, 1, 20, true);
  check_neighbors_and_scatter(500, 3, 20, true);
}
