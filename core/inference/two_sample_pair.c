/* The effect of the joint row, and the pair of columns that describes it. */
#include "core/inference/two_sample_internal.h"
#include "core/stats/quantile.h"

constexpr size_t QUARTILE_COUNT = 4;
constexpr size_t CELL_COUNT = QUARTILE_COUNT * QUARTILE_COUNT;

/* The even and the odd rows of each group are random halves. */
enum { EVEN_ROWS, ODD_ROWS, ALL_ROWS, SUBSET_COUNT };

typedef struct quartile_grid {
  double counts[SUBSET_COUNT][CELL_COUNT], sizes[SUBSET_COUNT];
} quartile_grid;

typedef struct pair_candidate {
  pp_pair_index pair;
  double statistic;
  double effect; /* of the cells that one half selects, measured in the other half */
} pair_candidate;

static quartile_grid tabulate_pair(const uint8_t *first, const uint8_t *second, size_t first_row,
                                   size_t end_row) {
  quartile_grid grid = {};
  for (size_t i = first_row; i < end_row; i++)
    grid.counts[i % 2][first[i] * QUARTILE_COUNT + second[i]]++;
  for (size_t cell = 0; cell < CELL_COUNT; cell++) {
    grid.counts[ALL_ROWS][cell] = grid.counts[EVEN_ROWS][cell] + grid.counts[ODD_ROWS][cell];
    for (size_t subset = 0; subset < SUBSET_COUNT; subset++)
      grid.sizes[subset] += grid.counts[subset][cell];
  }
  return grid;
}

static void update_candidates(const quartile_grid *group, const quartile_grid *total,
                              pp_pair_index pair, pair_candidate *candidates) {
  double differences[SUBSET_COUNT][CELL_COUNT];
  for (size_t s = 0; s < SUBSET_COUNT; s++)
    for (size_t cell = 0; cell < CELL_COUNT; cell++)
      differences[s][cell] =
          group->counts[s][cell] / group->sizes[s] -
          (total->counts[s][cell] - group->counts[s][cell]) / (total->sizes[s] - group->sizes[s]);
  for (size_t s = 0; s < SUBSET_COUNT; s++) {
    pair_candidate candidate = {
        pair, group->sizes[s] * (total->sizes[s] - group->sizes[s]) *
                  pp_compute_dot_product(differences[s], differences[s], CELL_COUNT)};
    for (size_t cell = 0; s != ALL_ROWS && cell < CELL_COUNT; cell++)
      candidate.effect += differences[s][cell] > 0 ? differences[1 - s][cell] : 0;
    if (candidate.statistic > candidates[s].statistic)
      candidates[s] = candidate;
  }
}

/* Finds, in each subset, the pair and group whose grid of quartiles differs most from the rest. */
static pp_status search_pairs(pp_task *task, const pp_joint_result *result,
                              pair_candidate *candidates) {
  size_t n = result->sample.row_count, d = result->sample.column_count;
  const size_t *offsets = result->scores.group_offsets;
  PP_SCOPED_POOL(scratch);
  uint8_t *quartiles = PP_ALLOCATE(&scratch, uint8_t, d *n);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < d; j++)
    for (size_t i = 0; i < n; i++) {
      double score = pp_get_row(result->scores.scores, i)[j], quartile = sqrt(3) / 2;
      quartiles[j * n + i] = (uint8_t)((score > -quartile) + (score > 0) + (score > quartile));
    }
  for (size_t j = 0; j < d; j++)
    for (size_t k = 0; k < j; k++) {
      PP_TRY(pp_check_interrupt(task));
      quartile_grid total = tabulate_pair(quartiles + k * n, quartiles + j * n, 0, n);
      for (size_t g = 0; g < result->sample.group_count; g++) {
        if (offsets[g] == offsets[g + 1])
          continue;
        quartile_grid group =
            tabulate_pair(quartiles + k * n, quartiles + j * n, offsets[g], offsets[g + 1]);
        update_candidates(&group, &total, (pp_pair_index){{k, j}, g}, candidates);
      }
    }
  return PP_OK;
}

typedef struct value_pair {
  double sort_key, other;
} value_pair;

/* Replaces each sort key by its midrank, scaled to (-1, 1), and exchanges it with `other`. */
static void rank_and_exchange(value_pair *pairs, size_t count) {
  pp_sort_by_value(pairs, count, sizeof *pairs);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && pairs[end].sort_key == pairs[first].sort_key)
      end++;
    for (size_t i = first; i < end; i++)
      pairs[i] = (value_pair){pairs[i].other, (double)(first + end) / (double)count - 1};
  }
}

/* Uses the complete rows of pair.group, or those of the other groups if `is_complement`. Each group
 * is ranked separately, since differences between groups would otherwise add a correlation. Returns
 * NaN if a column is constant within the groups. */
static double compute_spearman_correlation(const pp_rank_sample *sample, pp_pair_index pair,
                                           bool is_complement, value_pair *pairs) {
  const double *x = pp_get_row(sample->values, pair.columns[0]),
               *y = pp_get_row(sample->values, pair.columns[1]);
  double xx = 0, xy = 0, yy = 0;
  for (size_t g = 0; g < sample->group_count; g++) {
    if ((g != pair.group) != is_complement)
      continue;
    size_t count = 0;
    for (size_t i = 0; i < sample->row_count; i++)
      if (sample->group_ids[i] == g && !isnan(x[i]) && !isnan(y[i]))
        pairs[count++] = (value_pair){x[i], y[i]};
    rank_and_exchange(pairs, count);
    rank_and_exchange(pairs, count);
    for (size_t i = 0; i < count; i++) {
      xx += pairs[i].sort_key * pairs[i].sort_key;
      xy += pairs[i].sort_key * pairs[i].other;
      yy += pairs[i].other * pairs[i].other;
    }
  }
  return xx > 0 && yy > 0 ? xy / sqrt(xx * yy) : NAN;
}

pp_status pp_describe_dependence(pp_task *task, pp_joint_result *result, pp_difference *joint,
                                 pp_column_pair *pair) {
  const pp_rank_sample *sample = &result->sample;
  pair_candidate candidates[SUBSET_COUNT] = {
      {.statistic = -1}, {.statistic = -1}, {.statistic = -1}};
  PP_TRY(search_pairs(task, result, candidates));
  joint->effect =
      fmax(joint->effect, (candidates[EVEN_ROWS].effect + candidates[ODD_ROWS].effect) / 2);
  if (!result->is_pair_dominant)
    result->pair = candidates[ALL_ROWS].pair;
  if (sample->group_count == 2)
    result->pair.group = joint->leading_group;
  joint->leading_group = result->pair.group;

  PP_SCOPED_POOL(scratch);
  value_pair *pairs = PP_ALLOCATE(&scratch, value_pair, sample->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  bool is_ordered = true;
  for (size_t k = 0; k < 2; k++) {
    const pp_column *column = &sample->columns[result->pair.columns[k]]->column;
    pair->names[k] = column->name;
    is_ordered &= column->type != PP_CATEGORICAL;
  }
  for (size_t side = 0; side < 2; side++)
    pair->correlations[side] =
        is_ordered ? compute_spearman_correlation(sample, result->pair, side == 1, pairs) : NAN;
  return PP_OK;
}
