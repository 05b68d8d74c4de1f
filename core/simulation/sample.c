#include "core/simulation/sample.h"

#include "core/base/parallel.h"
#include "core/data/row_sampling.h"

#include <string.h>

static size_t get_duplicate_count(const pp_simulation_sample *sample, size_t observation) {
  return sample->observations.duplicate_counts
             ? (size_t)sample->observations.duplicate_counts[observation]
             : 1;
}

pp_status pp_select_sample(pp_pool *pool, const pp_observations *observations, bool is_exact,
                           uint64_t seed, pp_simulation_sample *sample) {
  *sample = (pp_simulation_sample){*observations};
  size_t max_row_count =
      is_exact ? pp_max(observations->rows.count, PP_MAX_EXPANDED_ROWS) : PP_SAMPLE_ROWS;
  for (size_t i = 0; i < observations->rows.count; i++)
    sample->row_count += get_duplicate_count(sample, i);
  if (sample->row_count <= max_row_count)
    return PP_OK;
  sample->row_count = pp_min(observations->rows.count, max_row_count);
  sample->observations.duplicate_counts = nullptr;
  sample->observations.is_whole_table = false;
  return pp_sample_rows(pool, &(pp_dataset){}, observations->rows, max_row_count, seed,
                        &sample->observations.rows);
}

pp_status pp_project_sample(pp_task *task, pp_pool *pool, pp_matrix projection, double h,
                            uint64_t seed, pp_simulation_sample *sample) {
  const pp_observations *observations = &sample->observations;
  PP_SCOPED_POOL(scratch);
  pp_matrix distinct_scores;
  PP_TRY(pp_project_observations(task, observations->duplicate_counts ? &scratch : pool,
                                 observations, projection, &distinct_scores));
  sample->is_dequantized = false;
  if (h > 0)
    PP_TRY(pp_dequantize_observations(task, observations, projection, h, seed, distinct_scores,
                                      &sample->is_dequantized));
  sample->scores = distinct_scores;
  if (!observations->duplicate_counts)
    return PP_OK;
  sample->scores = pp_create_matrix(pool, sample->row_count, distinct_scores.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0, row = 0; i < distinct_scores.row_count; i++)
    for (size_t remaining_count = get_duplicate_count(sample, i); remaining_count > 0;
         remaining_count--)
      pp_copy_matrix(pp_slice_rows(distinct_scores, i, 1), pp_slice_rows(sample->scores, row++, 1));
  return PP_OK;
}

pp_status pp_fill_with_noise(pp_task *task, const pp_simulation_sample *sample, size_t signal_count,
                             pp_random *random, pp_matrix y) {
  for (size_t i = 0, observation = 0; i < y.row_count; observation++) {
    if (observation % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    double *row = pp_get_row(y, i);
    for (size_t k = 0; k < signal_count; k++)
      row[k] = pp_get_row(sample->scores, i)[k];
    pp_draw_normals(random, row + signal_count, y.column_count - signal_count);
    size_t end = i + get_duplicate_count(sample, observation);
    while (++i < end)
      memcpy(pp_get_row(y, i), row, y.column_count * sizeof(double));
  }
  return PP_OK;
}
