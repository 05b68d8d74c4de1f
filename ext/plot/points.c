/* Draws the rows of a scatter panel: one marker per row or, for many rows, a density grid. */
#include "ext/plot/figure.h"

#include <math.h>

/* Limits for a whole SVG. A marker takes up to 56 bytes and a cell 19, so the output is under 1 MB.
 */
constexpr size_t MAX_MARKERS = 12000;
constexpr size_t MAX_CELLS = 36000;
constexpr int MAX_OVERLAY_MARKERS = 3000;

constexpr int DENSITY_LEVEL_COUNT = 10;

static double compute_marker_size(const pp_panel *panel, size_t row_count) {
  double relative_width = (panel->frame.area.right - panel->frame.area.left) / 50;
  return fmin(
      1, fmax(0.4, pow(100 * fmin(1, relative_width * relative_width) / (double)row_count, 0.2)));
}

/* If `mean_weight` is 0, all markers have the same size. */
static void draw_level_markers(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel,
                               size_t color_index, double size, double mean_weight) {
  for (size_t row = 0; pp_can_draw_row(canvas, figure, row); row++) {
    if (pp_get_color_index(panel->coloring, row) != color_index)
      continue;
    double scale =
        mean_weight > 0 ? pp_compute_marker_scale(pp_get_plot_weight(figure, row), mean_weight) : 1;
    canvas->backend->draw_marker(canvas, pp_get_row_point(panel, row),
                                 panel->coloring->levels[color_index].style, size * scale);
  }
}

/* The minimum, mean and maximum of the row weights. */
typedef struct weight_summary {
  double minimum, mean, maximum;
} weight_summary;

static weight_summary summarize_weights(const pp_figure *figure) {
  weight_summary weights = {pp_get_plot_weight(figure, 0), figure->weights ? 0 : 1,
                            pp_get_plot_weight(figure, 0)};
  for (size_t row = 0; figure->weights && row < figure->rows.count; row++) {
    weights.minimum = fmin(weights.minimum, figure->weights[row]);
    weights.maximum = fmax(weights.maximum, figure->weights[row]);
    weights.mean += figure->weights[row] / (double)figure->rows.count;
  }
  return weights;
}

typedef struct density_cell {
  double total_weight;
  uint32_t last_row;
  uint8_t color_index, density_level;
  bool is_isolated; /* drawn as a marker at the position of last_row */
} density_cell;

typedef struct density_grid {
  const pp_panel *panel;
  size_t column_count, row_count;
  double max_cell_weight, mean_weight;
  pp_point cell_size;
  density_cell *cells;
  double *color_weights; /* for each cell and color level */
} density_grid;

static bool bin_rows(pp_canvas *canvas, const pp_figure *figure, density_grid *grid) {
  const pp_panel *panel = grid->panel;
  pp_box area = panel->frame.area;
  pp_point pixel_size = canvas->metrics.pixel_size;
  double pixel_width = (area.right - area.left) / pixel_size.x,
         pixel_height = (area.bottom - area.top) / pixel_size.y;
  double character_count = (area.right - area.left) * (area.bottom - area.top);
  double cell_count = fmin(fmax((double)figure->rows.count / 4, character_count),
                           MAX_CELLS / (double)panel->panel_count);
  double cell_side = ceil(sqrt(pixel_width * pixel_height / cell_count));
  grid->cell_size = (pp_point){cell_side * pixel_size.x, cell_side * pixel_size.y};
  grid->column_count = (size_t)ceil(pixel_width / cell_side);
  grid->row_count = (size_t)ceil(pixel_height / cell_side);
  grid->cells = PP_ALLOCATE(canvas->pool, density_cell, grid->column_count * grid->row_count);
  grid->color_weights = PP_ALLOCATE(
      canvas->pool, double, grid->column_count * grid->row_count * panel->coloring->level_count);
  if (!grid->cells || !grid->color_weights)
    return false;
  for (size_t row = 0; pp_can_draw_row(canvas, figure, row); row++) {
    pp_point position = pp_get_row_point(panel, row);
    size_t i = (size_t)((position.y - area.top) / grid->cell_size.y) * grid->column_count +
               (size_t)((position.x - area.left) / grid->cell_size.x);
    grid->cells[i].last_row = (uint32_t)row;
    grid->cells[i].total_weight += pp_get_plot_weight(figure, row);
    grid->color_weights[i * panel->coloring->level_count +
                        pp_get_color_index(panel->coloring, row)] +=
        pp_get_plot_weight(figure, row);
    grid->max_cell_weight = grid->cells[i].total_weight > grid->max_cell_weight
                                ? grid->cells[i].total_weight
                                : grid->max_cell_weight;
  }
  return true;
}

/* Returns the median step of a ramp, or else the most frequent group. A rare group takes
 * precedence, since it would never be the most frequent. */
static size_t find_representative_color(const pp_coloring *coloring, const size_t *order,
                                        const double *counts, double total_weight) {
  if (coloring->is_ramp) {
    double nonmissing_weight = total_weight - counts[PP_RAMP_STEPS], cumulative_weight = 0;
    size_t step = 0;
    while (step < PP_RAMP_STEPS && 2 * (cumulative_weight += counts[step]) <= nonmissing_weight)
      step++;
    return step;
  }
  size_t best_index = order[0];
  for (size_t i = 1; i < coloring->level_count; i++)
    if (counts[order[i]] >= counts[best_index] ||
        (counts[order[i]] > 0 && coloring->levels[order[i]].is_rare))
      best_index = order[i];
  return best_index;
}

static size_t count_occupied_neighbors(const density_grid *grid, size_t i) {
  size_t x = i % grid->column_count, y = i / grid->column_count, occupied_count = 0;
  for (size_t neighbor_y = y ? y - 1 : 0; neighbor_y < pp_min(y + 2, grid->row_count); neighbor_y++)
    for (size_t neighbor_x = x ? x - 1 : 0; neighbor_x < pp_min(x + 2, grid->column_count);
         neighbor_x++)
      occupied_count += grid->cells[neighbor_y * grid->column_count + neighbor_x].total_weight > 0;
  return occupied_count;
}

static pp_marker_style compute_cell_style(const density_grid *grid, size_t color_index,
                                          size_t density_level) {
  pp_marker_style style = grid->panel->coloring->levels[color_index].style;
  double intensity = (double)density_level / (DENSITY_LEVEL_COUNT - 1);
  if (style.shape == PP_DEFAULT_SHAPE)
    return (pp_marker_style){
        intensity < 0.6 ? pp_blend_colors(0xb5d0e8, style.rgb, intensity / 0.6)
                        : pp_blend_colors(style.rgb, 0x08204a, (intensity - 0.6) / 0.4),
        PP_FIRST_SHADE_SHAPE + (int)(density_level * PP_SHADE_COUNT / DENSITY_LEVEL_COUNT)};
  style.rgb = pp_blend_colors(0xffffff, style.rgb, 0.4 + 0.6 * intensity);
  return style;
}

/* Fills the cells of one style, merging horizontal runs into one box to minimize the SVG size. */
static void fill_cells(pp_canvas *canvas, const density_grid *grid, size_t color_index,
                       size_t density_level) {
  pp_box area = grid->panel->frame.area;
  for (size_t y = 0; y < grid->row_count; y++) {
    const density_cell *cells = grid->cells + y * grid->column_count;
    for (size_t x = 0, start = 0; x <= grid->column_count; x++) {
      if (x < grid->column_count && cells[x].total_weight > 0 && !cells[x].is_isolated &&
          cells[x].color_index == color_index && cells[x].density_level == density_level)
        continue;
      double top = area.top + (double)y * grid->cell_size.y;
      if (x > start)
        canvas->backend->fill_box(canvas,
                                  (pp_box){area.left + (double)start * grid->cell_size.x, top,
                                           area.left + (double)x * grid->cell_size.x,
                                           top + grid->cell_size.y},
                                  compute_cell_style(grid, color_index, density_level));
      start = x + 1;
    }
  }
}

static bool has_density_shading(const pp_canvas *canvas, const pp_coloring *coloring) {
  return canvas->metrics.has_transparency || !coloring->name;
}

static void draw_density(pp_canvas *canvas, const density_grid *grid, const size_t *order) {
  const pp_panel *panel = grid->panel;
  const pp_coloring *coloring = panel->coloring;
  bool is_shaded = has_density_shading(canvas, coloring);
  size_t cell_count = grid->column_count * grid->row_count,
         marker_budget = MAX_OVERLAY_MARKERS / 2 / panel->panel_count;
  for (size_t i = 0, isolated_count = 0; i < cell_count; i++) {
    density_cell *cell = &grid->cells[i];
    if (cell->total_weight == 0)
      continue;
    cell->color_index = (uint8_t)find_representative_color(
        coloring, order, grid->color_weights + i * coloring->level_count, cell->total_weight);
    double intensity = log(fmax(1, cell->total_weight / grid->mean_weight)) /
                       log1p(grid->max_cell_weight / grid->mean_weight);
    cell->density_level =
        (uint8_t)(is_shaded ? fmin(DENSITY_LEVEL_COUNT * intensity, DENSITY_LEVEL_COUNT - 1)
                            : DENSITY_LEVEL_COUNT - 1);
    cell->is_isolated = cell->density_level < DENSITY_LEVEL_COUNT / 2 &&
                        count_occupied_neighbors(grid, i) <= 2 && isolated_count++ < marker_budget;
  }
  for (size_t color_index = 0; color_index < coloring->level_count; color_index++) {
    for (size_t density_level = 0; density_level < DENSITY_LEVEL_COUNT; density_level++)
      fill_cells(canvas, grid, color_index, density_level);
    for (size_t i = 0; i < cell_count; i++)
      if (grid->cells[i].is_isolated && grid->cells[i].color_index == color_index)
        canvas->backend->draw_marker(canvas, pp_get_row_point(panel, grid->cells[i].last_row),
                                     coloring->levels[color_index].style,
                                     canvas->metrics.has_transparency ? 0.65 : 1);
  }
}

static void draw_rare_groups(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel,
                             const size_t *order) {
  const pp_coloring *coloring = panel->coloring;
  size_t marker_budget = MAX_OVERLAY_MARKERS / 2 / panel->panel_count;
  for (size_t i = 0; i < coloring->level_count; i++) {
    if (!coloring->levels[order[i]].is_rare)
      continue;
    size_t row_count = 0;
    for (size_t row = 0; pp_can_draw_row(canvas, figure, row); row++)
      row_count += coloring->level_indices[row] == order[i];
    if (row_count <= marker_budget) {
      draw_level_markers(canvas, figure, panel, order[i], 0.7, 0);
      marker_budget -= row_count;
    }
  }
}

void pp_draw_points(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel,
                    pp_render_summary *summary) {
  const pp_coloring *coloring = panel->coloring;
  size_t row_count = figure->rows.count, order[PP_MAX_COLOR_LEVELS] = {};
  pp_box area = panel->frame.area;
  pp_order_color_levels(coloring, order);
  pp_draw_axes(canvas, &panel->frame);

  /* One character can show several uncolored rows as Braille dots, but only one group. */
  double dot_budget = coloring->name ? 0 : (area.right - area.left) * (area.bottom - area.top) * 2;
  weight_summary weights = summarize_weights(figure);
  bool has_varying_weights =
      weights.minimum < weights.maximum; /* varying sizes can triple the bytes per marker */
  double marker_budget = MAX_MARKERS / (double)(panel->panel_count * (has_varying_weights ? 3 : 1));
  if ((double)row_count <= (canvas->metrics.has_transparency ? marker_budget
                            : has_varying_weights            ? 0
                                                             : dot_budget)) {
    for (size_t i = 0; i < coloring->level_count; i++)
      draw_level_markers(canvas, figure, panel, order[i], compute_marker_size(panel, row_count),
                         weights.mean);
    summary->has_weighted_markers |= has_varying_weights;
    return;
  }
  density_grid grid = {.panel = panel, .mean_weight = weights.mean};
  if (bin_rows(canvas, figure, &grid))
    draw_density(canvas, &grid, order);
  draw_rare_groups(canvas, figure, panel, order);
  pp_free_memory(canvas->pool, grid.cells);
  pp_free_memory(canvas->pool, grid.color_weights);
  summary->max_cell_weight = fmax(summary->max_cell_weight,
                                  has_density_shading(canvas, coloring) ? grid.max_cell_weight : 0);
  summary->has_aggregated_colors |= coloring->name && canvas->metrics.has_transparency;
  for (size_t color_index = 0; color_index < coloring->level_count; color_index++)
    summary->has_rare_group_overlay |= coloring->levels[color_index].is_rare;
}
