/* Selects the color column of a view: the one whose levels agree most between nearest neighbors. */
#include "core/stats/neighbors.h"
#include "core/views/views.h"

#include <math.h>

constexpr size_t NEIGHBOR_COUNT = 10;

/* Below this kappa, agreement is called slight (Landis and Koch 1977). */
constexpr double MIN_KAPPA = 0.2;

/* Returns Cohen's kappa between the levels of neighbors, minus three standard errors. */
static double compute_kappa_lower_bound(pp_selection rows, pp_neighbors neighbors,
                                        const uint8_t *level_codes) {
  double level_counts[UINT8_MAX] = {}, labeled_count = 0, pair_count = 0, agreement_count = 0;
  for (size_t i = 0; i < rows.count; i++) {
    uint8_t row_level = level_codes[pp_get_selected_row(rows, i)];
    if (row_level == UINT8_MAX)
      continue;
    level_counts[row_level]++, labeled_count++;
    for (size_t c = 0; c < neighbors.neighbor_count; c++) {
      uint8_t neighbor_level = level_codes[pp_get_selected_row(
          rows, neighbors.indices[i * neighbors.neighbor_count + c])];
      pair_count += neighbor_level != UINT8_MAX;
      agreement_count += neighbor_level == row_level;
    }
  }
  double expected_agreement =
      (pp_compute_dot_product(level_counts, level_counts, UINT8_MAX) - labeled_count) /
      (labeled_count * (labeled_count - 1));
  if (pair_count == 0 || expected_agreement >= 1)
    return 0;
  double kappa = (agreement_count / pair_count - expected_agreement) / (1 - expected_agreement);
  return kappa - 3 * sqrt(expected_agreement / ((1 - expected_agreement) * pair_count));
}

pp_status pp_choose_view_color(pp_task *task, const pp_views *views, size_t view_index,
                               const pp_view_color *colors, size_t color_count,
                               size_t *best_index) {
  *best_index = color_count;
  size_t n = views->sample_rows.count;
  if (color_count == 0 || n < 2)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_neighbors neighbors = pp_create_neighbors(&scratch, n, pp_min(NEIGHBOR_COUNT, 1 + n / 10));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_find_neighbors(task, views->items[view_index].scores, neighbors));
  double max_score = 0;
  for (size_t c = 0; c < color_count; c++) {
    PP_TRY(pp_check_interrupt(task));
    double kappa = compute_kappa_lower_bound(views->sample_rows, neighbors, colors[c].level_codes);

    /* A variable is an input to the projection, so its agreement is discounted by half. */
    double score = colors[c].is_variable ? kappa / 2 : kappa;
    if (kappa >= MIN_KAPPA && score > max_score)
      max_score = score, *best_index = c;
  }
  return PP_OK;
}
