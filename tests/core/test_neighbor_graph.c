/* Tests the feature sample and the learned neighbor graph. */
#include "core/base/random.h"
#include "core/graph/neighbor_graph.h"
#include "tests/support/schema.h"

constexpr size_t ROW_COUNT = 400;
constexpr size_t COLUMN_COUNT = 8;

/* Returns a sample of normal columns, after `modify_row` has changed each row. */
static pp_feature_sample create_sample(pp_pool *pool, void (*modify_row)(size_t i, double *row)) {
  static const char *const NAMES[COLUMN_COUNT] = {"a", "b", "c", "d", "e", "f", "g", "h"};
  static double values[COLUMN_COUNT][ROW_COUNT], *columns[COLUMN_COUNT];
  pp_task task = {.thread_count = 1};
  pp_random random = pp_make_random_stream(1, PP_ROW_SAMPLE_STREAM, 0);
  for (size_t i = 0; i < ROW_COUNT; i++) {
    double row[COLUMN_COUNT];
    pp_draw_normals(&random, row, COLUMN_COUNT);
    modify_row(i, row);
    for (size_t j = 0; j < COLUMN_COUNT; j++)
      (columns[j] = values[j])[i] = row[j];
  }
  pp_dataset dataset = {ROW_COUNT, COLUMN_COUNT, create_schema(pool, NAMES, COLUMN_COUNT), columns};
  pp_prepared_data prepared;
  pp_feature_sample sample;
  assert_int_equal(
      pp_prepare_dataset(&task, pool, &dataset, &(pp_preparation_options){}, &prepared), PP_OK);
  assert_int_equal(pp_sample_features(&task, pool, &prepared, &sample), PP_OK);
  return sample;
}

static void add_flags_and_modes(size_t i, double *row) {
  row[0] = (double)(i % 2);
  row[1] = i % 10 == 0;
  row[2] += 8 * (double)(i / 2 % 2);
}

/* A standardized flag of probability p has a squared gap of 1 / (p (1 - p)). */
TEST(summaries_distinguish_ties_from_modes) {
  PP_SCOPED_POOL(pool);
  const pp_feature_summary *summaries = create_sample(&pool, add_flags_and_modes).summaries;
  assert_close(summaries[0].tie_variance, 1 / (8 * 0.5 * 0.5), 0.01);
  assert_close(summaries[1].tie_variance, 1 / (8 * 0.1 * 0.9), 0.01);
  assert_near(summaries[2].tie_variance, 0, 0);
  assert_near(summaries[0].initial_scale, 1, 0);
  assert_compare(summaries[2].initial_scale, >, 3);
  assert_near(summaries[3].initial_scale, 1, 0);
}

/* The groups differ only in column 0 minus column 1, and a common factor dominates every column. */
static void add_hidden_groups(size_t i, double *row) {
  double size = 10 * row[COLUMN_COUNT - 1];
  for (size_t j = 0; j < COLUMN_COUNT; j++)
    row[j] += size;
  row[0] += 6 * (double)(i % 2);
  row[1] -= 6 * (double)(i % 2);
}

TEST(learned_edges_stay_within_groups) {
  PP_SCOPED_POOL(pool);
  pp_task task = {.thread_count = 2};
  pp_feature_sample sample = create_sample(&pool, add_hidden_groups);
  pp_neighbor_graph graph;
  assert_int_equal(pp_learn_neighbor_graph(&task, &pool, &sample, PP_DEFAULT_GRAPH_OPTIONS, &graph),
                   PP_OK);
  double total_weight = 0, cut_weight = 0;
  for (size_t edge = 0; edge < ROW_COUNT * graph.neighbors.neighbor_count; edge++) {
    const double *a = pp_get_row(sample.features, edge / graph.neighbors.neighbor_count),
                 *b = pp_get_row(sample.features, graph.neighbors.indices[edge]);
    total_weight += graph.neighbors.edge_weights[edge];
    cut_weight += (a[0] > a[1]) != (b[0] > b[1]) ? graph.neighbors.edge_weights[edge] : 0;
  }
  assert_close(total_weight, ROW_COUNT, 1e-12);
  assert_compare(cut_weight, <, 0.002 * ROW_COUNT);

  pp_matrix directions = pp_create_matrix(&pool, COLUMN_COUNT, COLUMN_COUNT);
  pp_multiply_matrices(PP_NO_TRANSPOSE, graph.axes, graph.metric, directions);
  double norm = 0, contrast = pp_get_row(directions, 0)[0] - pp_get_row(directions, 1)[0];
  for (size_t j = 0; j < COLUMN_COUNT; j++)
    norm = hypot(norm, pp_get_row(directions, j)[0]);
  assert_compare(fabs(contrast) / (sqrt(2) * norm), >, 0.95);
}
