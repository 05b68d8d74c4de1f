/* Histograms of scores, stacked by color level, with a normal density curve for reference. */
#include "ext/plot/figure.h"

#include <math.h>

/* A bar segment takes up to 36 bytes of SVG. */
constexpr size_t DEFAULT_BIN_COUNT = 100;
constexpr size_t MAX_BIN_COUNT = 150;
constexpr size_t MAX_BAR_SEGMENTS = 16000;
constexpr int CURVE_STEPS = 120;

typedef struct histogram_bins {
  size_t count;
  double width; /* in units of the score */
  double weights[MAX_BIN_COUNT];
  double level_weights[MAX_BIN_COUNT][PP_MAX_COLOR_LEVELS];
} histogram_bins;

/* Uses twice the Rice rule, since multimodal data needs more bins than normal data. The bin width
 * is a whole number of pixels. */
static void compute_bin_layout(const pp_canvas *canvas, const pp_panel *panel, size_t row_count,
                               histogram_bins *bins) {
  const pp_plot_frame *frame = &panel->frame;
  double area_width = frame->area.right - frame->area.left,
         pixel_count = area_width / canvas->metrics.pixel_size.x;
  double target_count =
      fmin(fmin(4 * cbrt((double)row_count), fmin(DEFAULT_BIN_COUNT, 1.5 * area_width)),
           MAX_BAR_SEGMENTS / (double)(panel->panel_count * panel->coloring->level_count));
  double count = ceil(pixel_count / fmax(1, round(pixel_count / target_count)));
  bins->count = (size_t)count;
  bins->width = (frame->x.maximum - frame->x.minimum) / pixel_count * ceil(pixel_count / count);
}

static double compute_normal_height(const pp_plot_direction *direction, double area, double score) {
  double z = (score - direction->mean) / direction->sd;
  return area / direction->sd * exp(-z * z / 2) / sqrt(2 * M_PI);
}

static void draw_normal_curve(pp_canvas *canvas, const pp_panel *panel, double area) {
  const pp_plot_frame *frame = &panel->frame;
  const pp_plot_direction *direction = panel->x;
  double minimum =
      fmax(frame->x.minimum + frame->x.lower_gutter, direction->mean - 3.5 * direction->sd);
  double maximum =
      fmin(frame->x.maximum - frame->x.upper_gutter, direction->mean + 3.5 * direction->sd);
  pp_point previous = {};
  for (int i = 0; i <= CURVE_STEPS; i++) {
    double score = minimum + (maximum - minimum) * i / CURVE_STEPS;
    pp_point position = pp_map_to_canvas(
        frame, score, fmin(compute_normal_height(direction, area, score), frame->y.maximum));
    if (i)
      canvas->backend->draw_line(canvas, previous, position, PP_LINE_CURVE);
    previous = position;
  }
}

/* Bars have a minimum height, so that a single outlier is visible. */
static void draw_level_bars(pp_canvas *canvas, const pp_panel *panel, const histogram_bins *bins,
                            size_t level_index) {
  const pp_plot_frame *frame = &panel->frame;
  double min_height = fmax(0.125, panel->coloring->name ? 0.51 * canvas->metrics.pixel_size.y : 0);
  for (size_t bin = 0; bin < bins->count; bin++) {
    double bin_weight = bins->weights[bin], stacked_weight = 0,
           level_weight = bins->level_weights[bin][level_index];
    if (level_weight == 0)
      continue;
    for (size_t lower_index = 0; lower_index < level_index; lower_index++)
      stacked_weight += bins->level_weights[bin][lower_index];
    pp_point bottom_left = pp_map_to_canvas(frame, frame->x.minimum + bins->width * (double)bin, 0);
    pp_point top_right =
        pp_map_to_canvas(frame, frame->x.minimum + bins->width * (double)(bin + 1), bin_weight);
    double height = fmax(min_height, bottom_left.y - top_right.y),
           gap = top_right.x - bottom_left.x > 1 ? 0.07 : 0;
    pp_marker_style style = panel->coloring->levels[level_index].style;
    if (style.shape == PP_DEFAULT_SHAPE)
      style.rgb = pp_blend_colors(style.rgb, 0xffffff, 0.3);
    canvas->backend->fill_box(
        canvas,
        (pp_box){bottom_left.x + gap,
                 bottom_left.y - height * (stacked_weight + level_weight) / bin_weight,
                 fmin(top_right.x, frame->area.right) - gap,
                 bottom_left.y - height * stacked_weight / bin_weight},
        style);
  }
}

bool pp_draw_bars(pp_canvas *canvas, const pp_figure *figure, pp_panel *panel) {
  pp_plot_frame *frame = &panel->frame;
  histogram_bins bins = {};
  compute_bin_layout(canvas, panel, figure->rows.count, &bins);
  double max_bin_weight = 0, total_weight = 0;
  for (size_t row = 0; pp_can_draw_row(canvas, figure, row); row++) {
    size_t bin =
        (size_t)((pp_get_clipped_score(panel->x, &frame->x, row) - frame->x.minimum) / bins.width);
    double weight = pp_get_plot_weight(figure, row);
    bins.level_weights[bin][pp_get_color_index(panel->coloring, row)] += weight;
    bins.weights[bin] += weight;
    total_weight += weight;
  }
  for (size_t bin = 0; bin < bins.count; bin++)
    max_bin_weight = fmax(max_bin_weight, bins.weights[bin]);

  /* Omit a curve narrower than a bin, since its peak would dominate the y axis. */
  bool has_curve = !frame->y.is_unlabeled && panel->x->sd > bins.width / 2;
  double area = bins.width * total_weight;
  double curve_maximum = has_curve ? compute_normal_height(panel->x, area, panel->x->mean) : 0;
  frame->y.minimum = 0;
  frame->y.maximum = 1.02 * fmax(fmax(1, max_bin_weight), curve_maximum);
  frame->y.has_integer_ticks = true;
  pp_draw_axes(canvas, frame);
  for (size_t level_index = 0; level_index < panel->coloring->level_count; level_index++)
    draw_level_bars(canvas, panel, &bins, level_index);
  if (has_curve)
    draw_normal_curve(canvas, panel, area);
  return has_curve;
}

void pp_draw_histogram(pp_canvas *canvas, const pp_figure *figure) {
  pp_point size = canvas->metrics.panel_size;
  size.y = round(size.y * (figure->direction_count > 1 ? 0.55 : 0.7));
  pp_draw_heading(canvas, figure, size.x);
  bool has_curve = false;
  for (size_t i = 0; i < figure->coloring_count; i++) {
    const pp_coloring *coloring = &figure->colorings[i];
    canvas->height =
        pp_draw_legend(canvas, coloring, PP_BAR_SWATCH, (pp_box){0, canvas->height, size.x});
    for (size_t j = 0; j < figure->direction_count; j++) {
      const pp_plot_direction *x = &figure->directions[j];
      pp_box area =
          pp_get_plot_area(canvas, (pp_box){0, canvas->height, size.x, canvas->height + size.y});
      pp_panel panel = pp_make_panel(canvas, area, x, nullptr);
      panel.coloring = coloring;
      panel.panel_count = figure->coloring_count * figure->direction_count;
      if (!figure->embedded_count)
        panel.frame.x.title = pp_format_direction_title(canvas, figure, x, area.right - area.left);
      panel.frame.y.title = pp_format_text(canvas, size.x, "rows");
      has_curve |= pp_draw_bars(canvas, figure, &panel);
      canvas->height += size.y + 1;
    }
  }
  if (has_curve)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION,
                      "The curve is the normal of the same mean and variance.");
}
