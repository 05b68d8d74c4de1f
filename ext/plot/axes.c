#include "ext/plot/axes.h"

#include <math.h>

constexpr double TICK_LABEL_WIDTH = 6;

pp_axis pp_make_padded_axis(double minimum, double maximum) {
  double margin = fmax(0.03 * (maximum - minimum), 1e-9 * fabs(maximum));
  if (minimum == maximum || !isnormal(margin))
    margin = fmax(margin, 1);
  return (pp_axis){.minimum = minimum - margin, .maximum = maximum + margin};
}

pp_box pp_get_plot_area(const pp_canvas *canvas, pp_box panel) {
  pp_point margin = canvas->metrics.margin;
  return (pp_box){panel.left + margin.x, panel.top + margin.y, panel.right - 1, panel.bottom - 3};
}

/* The title is horizontal if there is a top margin, and otherwise vertical along the axis. */
double pp_get_max_y_title_width(const pp_canvas *canvas, pp_box area) {
  return canvas->metrics.margin.y > 0 ? area.right - area.left
                                      : (area.bottom - area.top) / canvas->metrics.aspect_ratio;
}

/* Returns 1, 2 or 5 times a power of ten, and at least `min_step`. */
static double round_tick_step(double min_step) {
  double power = pow(10, floor(log10(min_step))), ratio = min_step / power;
  return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

typedef struct tick_sequence {
  double first_multiple, step; /* the first tick is at first_multiple * step */
  int count;
} tick_sequence;

/* Returns approximately `max_count` ticks or fewer, but at least two if possible. */
static tick_sequence compute_ticks(const pp_axis *axis, double max_count) {
  tick_sequence result = {};
  double minimum = axis->minimum + axis->lower_gutter, maximum = axis->maximum - axis->upper_gutter;
  for (int extra_count = 0; result.count < 2 && extra_count < 4; extra_count++) {
    result.step = round_tick_step((axis->maximum - axis->minimum) / (max_count + extra_count));
    result.step = fmax(result.step, axis->has_integer_ticks);
    result.first_multiple = ceil(minimum / result.step);
    result.count = (int)(floor(maximum / result.step) - result.first_multiple) + 1;
  }
  return result;
}

static pp_text_run format_tick_label(const pp_canvas *canvas, double value, double step) {
  int exponent = (int)floor(log10(step) + 0.01);
  const char *sign = pp_get_sign_prefix(value);
  value = fabs(value);
  if (value == 0)
    return pp_format_text(canvas, INFINITY, "0");
  if (exponent < -3 || exponent > 5)
    return pp_format_text(canvas, INFINITY, "%s%.0fe%d", sign, value / pow(10, exponent), exponent);
  if (exponent >= 3)
    return pp_format_text(canvas, INFINITY, "%s%.0fk", sign, value / 1000);
  return pp_format_text(canvas, INFINITY, "%s%.*f", sign, exponent < 0 ? -exponent : 0, value);
}

static void draw_x_axis(pp_canvas *canvas, const pp_plot_frame *frame) {
  const pp_canvas_backend *backend = canvas->backend;
  pp_box area = frame->area;
  double baseline = area.bottom + canvas->metrics.axis_half_width, min_label_x = 0;
  double spacing = frame->x.has_integer_ticks ? 4 : TICK_LABEL_WIDTH + 1;
  tick_sequence ticks = compute_ticks(&frame->x, (area.right - area.left) / spacing);
  for (int i = 0; i < ticks.count; i++) {
    double value = (ticks.first_multiple + i) * ticks.step, x = pp_map_to_canvas(frame, value, 0).x;
    backend->draw_line(canvas, (pp_point){x, area.top}, (pp_point){x, baseline}, PP_LINE_GRID);
    backend->draw_line(canvas, (pp_point){x, baseline}, (pp_point){x, baseline + 0.25},
                       PP_LINE_AXIS);
    pp_text_run label = format_tick_label(canvas, value, ticks.step);
    x = fmin(x, canvas->width - label.width / 2);
    if (frame->x.is_unlabeled || x - label.width / 2 < min_label_x)
      continue;
    backend->draw_text(canvas, (pp_point){x, baseline + 1}, PP_ANCHOR_MIDDLE, PP_FONT_CAPTION,
                       label);
    min_label_x = x + label.width / 2 + 1;
  }
  backend->draw_text(canvas, (pp_point){(area.left + area.right) / 2, baseline + 2.3},
                     PP_ANCHOR_MIDDLE, PP_FONT_BODY, frame->x.title);
}

static void draw_y_axis(pp_canvas *canvas, const pp_plot_frame *frame) {
  const pp_canvas_backend *backend = canvas->backend;
  pp_box area = frame->area;
  double baseline = area.left - canvas->metrics.axis_half_width;
  tick_sequence ticks = compute_ticks(&frame->y, (area.bottom - area.top) / 2.5);
  for (int i = 0; i < ticks.count; i++) {
    double value = (ticks.first_multiple + i) * ticks.step, y = pp_map_to_canvas(frame, 0, value).y;
    backend->draw_line(canvas, (pp_point){baseline, y}, (pp_point){area.right, y}, PP_LINE_GRID);
    if (y >= area.bottom) /* on the x axis line */
      y = area.bottom + canvas->metrics.axis_half_width;
    backend->draw_line(canvas, (pp_point){baseline - 0.5, y}, (pp_point){baseline, y},
                       PP_LINE_AXIS);
    if (!frame->y.is_unlabeled)
      backend->draw_text(canvas, (pp_point){area.left - 1, y}, PP_ANCHOR_END, PP_FONT_CAPTION,
                         format_tick_label(canvas, value, ticks.step));
  }
  backend->draw_y_title(canvas, area, frame->y.title);
}

static void draw_gutters(pp_canvas *canvas, const pp_plot_frame *frame) {
  const pp_axis *x = &frame->x, *y = &frame->y;
  pp_box area = frame->area;
  pp_point gutters[] = {{x->lower_gutter, y->lower_gutter}, {x->upper_gutter, y->upper_gutter}};
  for (size_t end = 0; end < PP_ARRAY_LENGTH(gutters); end++) {
    double inward_offset = end ? -PP_GUTTER_LINE_OFFSET : PP_GUTTER_LINE_OFFSET;
    pp_point position =
        pp_map_to_canvas(frame, (end ? x->maximum : x->minimum) + inward_offset * gutters[end].x,
                         (end ? y->maximum : y->minimum) + inward_offset * gutters[end].y);
    if (gutters[end].x > 0)
      canvas->backend->draw_line(canvas, (pp_point){position.x, area.top},
                                 (pp_point){position.x, area.bottom}, PP_LINE_AXIS_BREAK);
    if (gutters[end].y > 0)
      canvas->backend->draw_line(canvas, (pp_point){area.left, position.y},
                                 (pp_point){area.right, position.y}, PP_LINE_AXIS_BREAK);
  }
}

void pp_draw_axes(pp_canvas *canvas, const pp_plot_frame *frame) {
  pp_box area = frame->area;
  pp_point corner = {area.left - canvas->metrics.axis_half_width,
                     area.bottom + canvas->metrics.axis_half_width};
  draw_x_axis(canvas, frame);
  if (frame->y.has_integer_ticks && frame->y.is_unlabeled) {
    corner.x = area.left; /* an unlabeled count axis is not drawn */
  } else {
    draw_y_axis(canvas, frame);
    canvas->backend->draw_line(canvas, (pp_point){corner.x, area.top}, corner, PP_LINE_AXIS);
  }
  canvas->backend->draw_line(canvas, corner, (pp_point){area.right, corner.y}, PP_LINE_AXIS);
  draw_gutters(canvas, frame);
}
