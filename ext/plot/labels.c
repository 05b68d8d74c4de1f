/* Labels for the most outlying rows of a panel, positioned to minimize overlap. */
#include "ext/plot/figure.h"

#include <math.h>

/* The MIN_LABEL_COUNT most outlying rows are labeled even if the labels overlap markers. In a small
 * table every row is labeled. */
constexpr size_t MIN_LABEL_COUNT = 3;
constexpr size_t DEFAULT_LABEL_COUNT = 10;

constexpr double MAX_LABEL_WIDTH = 26;
static const float OCCUPIED = 1e30F;

typedef struct outlying_row {
  size_t row_index;
  double squared_distance;
} outlying_row;

/* The row count in each column and half line of a panel, or OCCUPIED under a label. */
typedef struct occupancy_grid {
  pp_box area;
  size_t column_count;
  float *counts;
} occupancy_grid;

static float *get_grid_cell(const occupancy_grid *grid, pp_point position) {
  return &grid->counts[(size_t)(2 * (position.y - grid->area.top)) * grid->column_count +
                       (size_t)(position.x - grid->area.left)];
}

/* Adds `amount` to each cell under `box`, and returns their previous sum. */
static double add_occupancy(const occupancy_grid *grid, pp_box box, float amount) {
  double previous_sum = 0;
  for (int y = (int)(2 * box.top); y < 2 * box.bottom; y++)
    for (int x = (int)box.left; x < box.right; x++) {
      if (x < grid->area.left || x >= grid->area.right || y < 2 * grid->area.top ||
          y >= 2 * grid->area.bottom)
        return OCCUPIED;
      float *cell = get_grid_cell(grid, (pp_point){x, y / 2.0});
      previous_sum += *cell;
      *cell += amount;
    }
  return previous_sum;
}

/* Returns the bounding box of a label and its leader line on the given `side` of `position`. */
static pp_box compute_label_box(pp_point position, pp_point side, double width) {
  double inner_x = position.x + 0.5 * side.x, outer_x = inner_x + (width + 1) * side.x,
         y = position.y + side.y;
  return (pp_box){fmin(inner_x, outer_x), y - 0.45, fmax(inner_x, outer_x), y + 0.45};
}

static void draw_row_label(pp_canvas *canvas, const occupancy_grid *grid, pp_point position,
                           pp_text_run label_text, bool can_overlap) {
  static const pp_point SIDES[] = {{1, 0}, {-1, 0}, {1, -1}, {-1, -1}, {1, 1}, {-1, 1}};
  pp_point pixel_size = canvas->metrics.pixel_size;
  position = (pp_point){(floor(position.x / pixel_size.x) + 0.5) * pixel_size.x,
                        (floor(position.y / pixel_size.y) + 0.5) * pixel_size.y};
  pp_point side = {};
  double min_overlap = can_overlap ? OCCUPIED : 1;
  for (size_t i = 0; i < PP_ARRAY_LENGTH(SIDES); i++) {
    pp_point start = {position.x + (0.5 - canvas->metrics.axis_half_width) * SIDES[i].x,
                      position.y};
    double overlap = add_occupancy(grid, compute_label_box(start, SIDES[i], label_text.width), 0);
    if (overlap < min_overlap) {
      min_overlap = overlap;
      side = SIDES[i];
    }
  }
  if (side.x == 0)
    return;
  add_occupancy(grid, compute_label_box(position, side, label_text.width), OCCUPIED);
  *get_grid_cell(grid, position) = OCCUPIED;
  canvas->backend->draw_line(canvas, position,
                             (pp_point){position.x + 1.3 * side.x, position.y + 0.6 * side.y},
                             PP_LINE_LEADER);
  canvas->backend->draw_text(
      canvas, (pp_point){position.x + 1.5 * side.x, position.y + 0.9 * side.y},
      side.x > 0 ? PP_ANCHOR_START : PP_ANCHOR_END, PP_FONT_LABEL, label_text);
}

static double compute_squared_z_score(const pp_plot_direction *direction, size_t row) {
  double z = direction->sd > 0 ? (direction->scores[row] - direction->mean) / direction->sd : 0;
  return z * z;
}

void pp_label_outlying_rows(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel) {
  if (!figure->labels)
    return;
  pp_box area = panel->frame.area;
  occupancy_grid grid = {area, (size_t)(area.right - area.left)};
  grid.counts =
      PP_ALLOCATE(canvas->pool, float, grid.column_count *(size_t)(2 * (area.bottom - area.top)));
  if (!grid.counts)
    return;

  bool is_wide = area.right - area.left > 1.5 * MAX_LABEL_WIDTH;
  size_t row_count = figure->rows.count, label_count = row_count <= canvas->metrics.max_label_count
                                                           ? row_count
                                                           : DEFAULT_LABEL_COUNT;
  label_count = is_wide ? label_count : MIN_LABEL_COUNT;
  outlying_row farthest[PP_MAX_ROW_LABELS + 1];
  size_t found_count = 0;
  for (size_t row = 0; pp_can_draw_row(canvas, figure, row); row++) {
    ++*get_grid_cell(&grid, pp_get_row_point(panel, row));
    if (pp_get_value(figure->labels, pp_get_selected_row(figure->rows, row)).type == PP_NULL)
      continue;
    outlying_row candidate = {row, compute_squared_z_score(panel->x, row) +
                                       compute_squared_z_score(panel->y, row)};
    size_t rank = found_count;
    for (; rank && candidate.squared_distance > farthest[rank - 1].squared_distance; rank--)
      farthest[rank] = farthest[rank - 1];
    farthest[rank] = candidate;
    found_count += found_count < label_count;
  }
  double max_width = fmin(MAX_LABEL_WIDTH, floor((area.right - area.left) * 0.6));
  for (size_t rank = 0; rank < found_count; rank++) {
    size_t row = farthest[rank].row_index;
    pp_value label = pp_get_value(figure->labels, pp_get_selected_row(figure->rows, row));
    pp_text_run label_text = pp_format_value_text(canvas, max_width, pp_trim_value(label));
    if (label_text.width > 0)
      draw_row_label(canvas, &grid, pp_get_row_point(panel, row), label_text,
                     is_wide && rank < MIN_LABEL_COUNT);
  }
  pp_free_memory(canvas->pool, grid.counts);
}
