/* Scales, ticks and axis titles. */
#ifndef PP_PLOT_AXES_H
#define PP_PLOT_AXES_H

#include "ext/plot/canvas.h"

typedef struct pp_axis {
  double minimum, maximum;
  double lower_gutter, upper_gutter; /* lengths reserved at each end for out-of-range rows */
  bool has_integer_ticks;
  bool is_unlabeled; /* no tick labels, as inside a grid of panels */
  pp_text_run title;
} pp_axis;

/* Offsets of markers and of the axis break line from the outer edge of a gutter, as fractions of
 * its length. */
#define PP_GUTTER_MARKER_OFFSET 0.35
#define PP_GUTTER_LINE_OFFSET 0.75

typedef struct pp_plot_frame {
  pp_box area;
  pp_axis x, y;
} pp_plot_frame;

/* Returns a nonempty axis that covers minimum..maximum with a small margin. */
pp_axis pp_make_padded_axis(double minimum, double maximum);

/* Returns the area of `panel` inside its axes. */
pp_box pp_get_plot_area(const pp_canvas *canvas, pp_box panel);

double pp_get_max_y_title_width(const pp_canvas *canvas, pp_box area);

void pp_draw_axes(pp_canvas *canvas, const pp_plot_frame *frame);

static inline pp_point pp_map_to_canvas(const pp_plot_frame *frame, double x, double y) {
  pp_box area = frame->area;
  return (pp_point){area.left + (x - frame->x.minimum) / (frame->x.maximum - frame->x.minimum) *
                                    (area.right - area.left),
                    area.bottom - (y - frame->y.minimum) / (frame->y.maximum - frame->y.minimum) *
                                      (area.bottom - area.top)};
}

#endif
