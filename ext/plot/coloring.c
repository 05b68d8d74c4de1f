#include "ext/plot/coloring.h"

#include "core/estimator/predict.h"
#include "ext/input/value_counts.h"
#include "ext/plot/value_range.h"

#include <math.h>
#include <stdlib.h>

/* A colorblind-safe palette: Okabe and Ito's without yellow, which has low contrast on white, then
 * five of Paul Tol's. */
static const uint32_t GROUP_COLORS[PP_GROUP_SHAPE_COUNT] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7,
                                                            0x56b4e9, 0xd55e00, 0x222222, 0x882255,
                                                            0x999933, 0x332288, 0x44aa99, 0xaa4499};

/* Viridis (Smith and van der Walt) from 0.1 to 0.9, so that both ends show on black and white. */
static const uint32_t RAMP_COLORS[] = {0x482475, 0x414487, 0x355f8d, 0x2a788e, 0x21918c,
                                       0x22a884, 0x44bf70, 0x7ad151, 0xbddf26};

static const pp_marker_style OTHER_STYLE = {0xaaaaaa, PP_OTHER_SHAPE},
                             MISSING_STYLE = {0x999999, PP_MISSING_SHAPE};

constexpr size_t INTERRUPT_CHECK_INTERVAL = 4096;

pp_coloring pp_make_uniform_coloring() {
  return (pp_coloring){.level_count = 1,
                       .levels = {{{PP_DEFAULT_RGB, PP_DEFAULT_SHAPE}, .total_weight = 1}}};
}

uint32_t pp_blend_colors(uint32_t a, uint32_t b, double fraction) {
  uint32_t rgb = 0;
  for (int shift = 0; shift < 24; shift += 8)
    rgb |= (uint32_t)lround((1 - fraction) * (a >> shift & 0xff) + fraction * (b >> shift & 0xff))
           << shift;
  return rgb;
}

static uint32_t interpolate_ramp_color(size_t step, size_t step_count) {
  size_t last_index = PP_ARRAY_LENGTH(RAMP_COLORS) - 1;
  double position = (double)(step * last_index) / (double)pp_max(1, step_count - 1);
  size_t lower_index = pp_min((size_t)position, last_index - 1);
  return pp_blend_colors(RAMP_COLORS[lower_index], RAMP_COLORS[lower_index + 1],
                         position - (double)lower_index);
}

static pp_value get_row_value(pp_color_column source, size_t row) {
  return pp_get_value(source.values, pp_get_selected_row(source.rows, row));
}

/* The ramp covers the full range, unless outliers would map all other values to one color. */
static pp_status build_ramp(pp_task *task, pp_color_column source, pp_coloring *coloring) {
  PP_SCOPED_POOL(scratch);
  double *numbers = PP_ALLOCATE(&scratch, double, source.rows.count);
  if (!numbers)
    return PP_NO_MEMORY;
  for (size_t row = 0; row < source.rows.count; row++)
    numbers[row] = pp_get_numeric_value(get_row_value(source, row));
  pp_value_range range;
  PP_TRY(pp_compute_value_range(task, numbers, source.weights, source.rows.count, &range));
  coloring->is_clipped_below = pp_has_low_outliers(range, 1);
  coloring->is_clipped_above = pp_has_high_outliers(range, 1);
  coloring->ramp_minimum = coloring->is_clipped_below ? range.lower_quantile : range.minimum;
  coloring->ramp_maximum = coloring->is_clipped_above ? range.upper_quantile : range.maximum;
  coloring->is_ramp = true;
  coloring->level_count = PP_RAMP_STEPS;
  for (size_t step = 0; step < PP_RAMP_STEPS; step++)
    coloring->levels[step].style =
        (pp_marker_style){interpolate_ramp_color(step, PP_RAMP_STEPS),
                          PP_FIRST_SHADE_SHAPE + (int)(step * PP_SHADE_COUNT / PP_RAMP_STEPS)};
  return PP_OK;
}

static size_t compute_ramp_step(const pp_coloring *coloring, double value) {
  double fraction = (value / 2 - coloring->ramp_minimum / 2) /
                    (coloring->ramp_maximum / 2 - coloring->ramp_minimum / 2);
  return (size_t)fmin(fmax(fraction * PP_RAMP_STEPS, 0), PP_RAMP_STEPS - 1);
}

static int compare_levels(const void *a, const void *b) {
  return pp_compare_values(((const pp_color_level *)a)->value, ((const pp_color_level *)b)->value);
}

/* Assigns levels to the largest groups, sorted by value. Numeric groups use the ramp's colors. */
static void build_group_levels(const pp_value_counts *groups, bool is_numeric,
                               pp_coloring *coloring) {
  size_t largest_groups[PP_GROUP_SHAPE_COUNT + 1], count = 0;
  for (size_t i = 0; i < groups->dictionary.values.count;
       i++, count += count < PP_GROUP_SHAPE_COUNT) {
    size_t rank = count;
    for (; rank && groups->counts[i] > groups->counts[largest_groups[rank - 1]]; rank--)
      largest_groups[rank] = largest_groups[rank - 1];
    largest_groups[rank] = i;
  }
  for (size_t i = 0; i < count; i++)
    coloring->levels[i].value = pp_get_value(&groups->dictionary.values, largest_groups[i]);
  qsort(coloring->levels, count, sizeof(pp_color_level), compare_levels);
  for (size_t i = 0; i < count; i++)
    coloring->levels[i].style =
        (pp_marker_style){is_numeric ? interpolate_ramp_color(i, count) : GROUP_COLORS[i],
                          PP_FIRST_GROUP_SHAPE + (int)i};
  coloring->other_group_count = groups->dictionary.values.count - count;
  coloring->levels[count].style = OTHER_STYLE;
  coloring->level_count = count + 1;
}

static size_t find_level_index(const pp_coloring *coloring, pp_value value) {
  size_t missing_index = coloring->level_count - 1, other_index = missing_index - 1;
  if (value.type == PP_NULL)
    return missing_index;
  if (coloring->is_ramp)
    return compute_ramp_step(coloring, pp_get_numeric_value(value));
  pp_color_level key = {.value = value};
  const pp_color_level *match =
      bsearch(&key, coloring->levels, other_index, sizeof key, compare_levels);
  return match ? (size_t)(match - coloring->levels) : other_index;
}

pp_status pp_build_coloring(pp_task *task, pp_pool *pool, pp_color_column source,
                            pp_coloring *coloring) {
  pp_selection rows = source.rows;
  bool is_numeric = !source.is_categorical;
  for (size_t row = 0; row < rows.count && is_numeric; row++)
    is_numeric = get_row_value(source, row).type < PP_TEXT;

  pp_value_counts groups = {.max_distinct_count = is_numeric ? PP_GROUP_SHAPE_COUNT : rows.count};
  *coloring = (pp_coloring){.name = source.name,
                            .is_ordered = is_numeric,
                            .is_date = source.is_date,
                            .level_indices = PP_ALLOCATE(pool, uint8_t, rows.count)};
  if (!coloring->level_indices)
    return PP_NO_MEMORY;
  PP_TRY(pp_count_selected_values(task, pool, &groups, source.values, rows));
  if (groups.has_overflowed)
    PP_TRY(build_ramp(task, source, coloring));
  else
    build_group_levels(&groups, is_numeric, coloring);
  coloring->levels[coloring->level_count++].style = MISSING_STYLE;

  double total_weight = 0;
  for (size_t row = 0; row < rows.count; row++) {
    if (row % INTERRUPT_CHECK_INTERVAL == 0)
      PP_TRY(pp_check_interrupt(task));
    double weight = source.weights ? source.weights[row] : 1;
    size_t level_index = find_level_index(coloring, get_row_value(source, row));
    coloring->level_indices[row] = (uint8_t)level_index;
    coloring->levels[level_index].total_weight += weight;
    total_weight += weight;
  }
  for (size_t i = 0;
       !coloring->is_ramp && i < pp_min(groups.dictionary.values.count, PP_GROUP_SHAPE_COUNT); i++)
    coloring->levels[i].is_rare = 100 * coloring->levels[i].total_weight < total_weight;
  return PP_OK;
}

pp_status pp_build_class_coloring(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                  const pp_dataset *dataset, pp_color_column source,
                                  pp_coloring *coloring) {
  pp_prepared_row row = pp_create_prepared_row(pool, &fit->preparation);
  double *scores = PP_ALLOCATE(pool, double, fit->direction_count);
  pp_value_list groups = {};
  for (size_t i = 0; i < source.rows.count && !pool->has_failed; i++) {
    if (i % 64 == 0)
      PP_TRY(pp_check_interrupt(task));
    pp_prepare_dataset_row(&fit->preparation, dataset, pp_get_selected_row(source.rows, i), &row);
    pp_append_value(
        pool, &groups,
        pp_get_value(&fit->classes.labels, pp_classify_row(fit, &row, scores, nullptr)));
  }
  PP_TRY(pp_check_allocations(pool));
  return pp_build_coloring(
      task, pool, (pp_color_column){source.name, &groups, {groups.count}, source.weights, true},
      coloring);
}

static double get_draw_priority(const pp_color_level *level) {
  return level->style.shape == PP_OTHER_SHAPE ? INFINITY : level->total_weight;
}

void pp_order_color_levels(const pp_coloring *coloring, size_t *order) {
  const pp_color_level *levels = coloring->levels;
  for (size_t level_index = 0; level_index < coloring->level_count; level_index++) {
    size_t rank = level_index;
    for (; rank &&
           get_draw_priority(&levels[level_index]) > get_draw_priority(&levels[order[rank - 1]]);
         rank--)
      order[rank] = order[rank - 1];
    order[rank] = level_index;
  }
}
