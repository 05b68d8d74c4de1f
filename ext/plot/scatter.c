/* The scatter plot of two directions, and the grid of every pair of several. */
#include "ext/plot/figure.h"

#include <math.h>

static void draw_captions(pp_canvas *canvas, pp_render_summary summary) {
  if (summary.has_weighted_markers)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "A larger mark stands for more rows.");
  if (summary.max_cell_weight > 0)
    pp_draw_paragraph(
        canvas, PP_FONT_CAPTION,
        "Shading counts the rows in a cell, on a log scale up to %,lld. Lone rows are points.",
        llround(fmin(ceil(summary.max_cell_weight), 1e18)));
  if (summary.has_aggregated_colors)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "A cell has the colour of its typical row.");
  if (summary.has_rare_group_overlay)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION,
                      "Groups under 1%% of the rows are drawn over the rest.");
}

void pp_draw_scatter(pp_canvas *canvas, const pp_figure *figure) {
  const pp_plot_direction *x = &figure->directions[0], *y = &figure->directions[1];
  const pp_canvas_metrics *metrics = &canvas->metrics;
  size_t panel_count = figure->coloring_count,
         panels_per_row = pp_min(panel_count, metrics->panels_per_row);
  pp_render_summary summary = {};
  pp_point size = metrics->panel_size;
  if (panels_per_row > 1)
    size = (pp_point){round(0.8 * size.x), round(0.85 * size.y)};
  double panel_stride = size.x + 2;
  pp_draw_heading(canvas, figure, size.x + panel_stride * (double)(panels_per_row - 1));

  for (size_t first_index = 0; first_index < panel_count; first_index += panels_per_row) {
    size_t count = pp_min(panels_per_row, panel_count - first_index);
    double top = canvas->height;
    for (size_t i = 0; i < count; i++) {
      pp_box bounds = {panel_stride * (double)i, canvas->height, panel_stride * (double)i + size.x};
      top = fmax(top, pp_draw_legend(canvas, &figure->colorings[first_index + i], PP_MARKER_SWATCH,
                                     bounds));
    }
    for (size_t i = 0; i < count; i++) {
      pp_box area =
          pp_get_plot_area(canvas, (pp_box){panel_stride * (double)i, top,
                                            panel_stride * (double)i + size.x, top + size.y});
      pp_panel panel = pp_make_panel(canvas, area, x, y);
      panel.coloring = &figure->colorings[first_index + i];
      panel.panel_count = pp_max(panel_count, figure->embedded_count);
      if (!figure->embedded_count) {
        panel.frame.x.title = pp_format_direction_title(canvas, figure, x, area.right - area.left);
        panel.frame.y.title =
            pp_format_direction_title(canvas, figure, y, pp_get_max_y_title_width(canvas, area));
      }
      pp_draw_points(canvas, figure, &panel, &summary);
      pp_label_outlying_rows(canvas, figure, &panel);
    }
    canvas->height = top + size.y + (first_index + count < panel_count ? 1 : metrics->line_spacing);
  }
  draw_captions(canvas, summary);
}

/* Histograms on the diagonal and scatter plots below it. */
static void draw_grid(pp_canvas *canvas, const pp_figure *figure, const pp_coloring *coloring,
                      pp_box first_area, pp_point step, pp_render_summary *summary) {
  size_t count = figure->direction_count;
  for (size_t grid_row = 0; grid_row < count; grid_row++)
    for (size_t grid_column = 0; grid_column <= grid_row; grid_column++) {
      pp_point offset = {step.x * (double)grid_column, step.y * (double)grid_row};
      pp_box area = {first_area.left + offset.x, first_area.top + offset.y,
                     first_area.right + offset.x, first_area.bottom + offset.y};
      pp_panel panel =
          pp_make_panel(canvas, area, &figure->directions[grid_column],
                        grid_column == grid_row ? nullptr : &figure->directions[grid_row]);
      panel.coloring = coloring;
      panel.panel_count = figure->coloring_count * count * (count + 1) / 2;
      panel.frame.x.is_unlabeled = grid_row + 1 < count;
      panel.frame.y.is_unlabeled = grid_column > 0 || grid_row == 0;
      if (!panel.frame.x.is_unlabeled)
        panel.frame.x.title = pp_format_text(canvas, step.x, "p%d", (int)panel.x->index + 1);
      if (!panel.frame.y.is_unlabeled)
        panel.frame.y.title =
            pp_format_text(canvas, step.x, "p%d", (int)figure->directions[grid_row].index + 1);
      if (grid_column == grid_row) {
        pp_draw_bars(canvas, figure, &panel);
        continue;
      }
      pp_draw_points(canvas, figure, &panel, summary);
      pp_label_outlying_rows(canvas, figure, &panel);
    }
}

void pp_draw_pairs(pp_canvas *canvas, const pp_figure *figure) {
  const pp_canvas_metrics *metrics = &canvas->metrics;
  double count = (double)figure->direction_count;
  double margin = metrics->margin.x;
  pp_point step = {fmax(metrics->min_panel_width, floor((metrics->panel_size.x - margin) / count))};
  step.y = round(step.x * metrics->aspect_ratio + metrics->margin.y);
  pp_draw_heading(canvas, figure, margin + count * step.x);
  pp_render_summary summary = {};
  for (size_t i = 0; i < figure->coloring_count; i++) {
    const pp_coloring *coloring = &figure->colorings[i];
    double top = pp_draw_legend(canvas, coloring, PP_MARKER_SWATCH,
                                (pp_box){0, canvas->height, canvas->width});
    pp_box first_area = {margin, top, margin + step.x - 2, top + step.y - 1 - metrics->margin.y};
    draw_grid(canvas, figure, coloring, first_area, step, &summary);
    canvas->height = top + count * step.y + 3 - metrics->margin.y;
  }
  for (size_t i = 0; i < figure->direction_count; i++)
    pp_draw_paragraph(
        canvas, PP_FONT_BODY, "%s",
        pp_format_direction_title(canvas, figure, &figure->directions[i], canvas->width).text);
  draw_captions(canvas, summary);
}
