/* The scree plot: the eigenvalues in order, with their noise thresholds. */
#include "ext/plot/figure.h"

#include <math.h>

constexpr size_t MAX_LABELED_EIGENVALUES = 6;

static const pp_marker_style STRUCTURE_STYLE = {0x0072b2, PP_DISC_SHAPE},
                             NOISE_STYLE = {0x666666, PP_RING_SHAPE};
static const pp_marker_style OTHER_EVIDENCE_STYLE = {0x0072b2, PP_TRIANGLE_SHAPE},
                             UNTESTED_STYLE = {0x0072b2, PP_DISC_SHAPE};

/* There are no critical values for lda, a sampled table, or a data-selected bandwidth. */
static bool has_critical_values(const pp_scree_data *spectrum) {
  return spectrum->test_results && !isnan(spectrum->test_results[0].lambda.critical_value);
}

/* Returns NaN if eigenvalue `i` has no threshold. */
static double get_threshold(const pp_scree_data *spectrum, size_t i) {
  double value = has_critical_values(spectrum) ? spectrum->test_results[i].lambda.critical_value
                                               : spectrum->noise_level;
  return fabs(value) < PP_MAX_PLOT_MAGNITUDE ? value : NAN;
}

static const pp_marker_style *get_marker_style(const pp_figure *figure, size_t i) {
  const pp_scree_data *spectrum = &figure->spectrum;
  const pp_estimator *estimator = figure->options->estimator;
  if (!spectrum->test_results)
    return &UNTESTED_STYLE;
  if (spectrum->test_results[i].is_noise)
    return &NOISE_STYLE;
  return pp_compute_eigenvalue_statistic(estimator, figure->fit->eigenvalues[i]) <
                 pp_compute_eigenvalue_statistic(estimator, get_threshold(spectrum, i))
             ? &OTHER_EVIDENCE_STYLE
             : &STRUCTURE_STYLE;
}

static pp_axis make_eigenvalue_axis(const pp_scree_data *spectrum, const double *eigenvalues,
                                    size_t eigenvalue_count) {
  double minimum = 0, maximum = 0;
  for (size_t i = 0; i < eigenvalue_count; i++) {
    minimum = fmin(minimum, eigenvalues[i]);
    maximum = fmax(maximum, fmax(eigenvalues[i], get_threshold(spectrum, i)));
  }
  pp_axis axis = pp_make_padded_axis(minimum, maximum);
  axis.minimum = minimum < 0 ? axis.minimum : 0;
  axis.maximum += 0.05 * (axis.maximum - axis.minimum); /* space for the first label */
  return axis;
}

/* Returns the x coordinate of the next entry. */
static double draw_legend_entry(pp_canvas *canvas, double x, const pp_marker_style *style,
                                pp_text_run name) {
  if (x + name.width + 4 > canvas->width) {
    x = 0;
    canvas->height++;
  }
  double y = canvas->height + 0.5;
  if (style)
    canvas->backend->draw_marker(canvas, (pp_point){x + 0.7, y}, *style, 1.15);
  else
    canvas->backend->draw_line(canvas, (pp_point){x, y}, (pp_point){x + 3, y}, PP_LINE_THRESHOLD);
  x += style ? 2 : 4;
  canvas->backend->draw_text(canvas, (pp_point){x, y}, PP_ANCHOR_START, PP_FONT_BODY, name);
  return x + name.width + 2;
}

static bool is_style_used(const pp_figure *figure, const pp_marker_style *style) {
  for (size_t i = 0; i < figure->spectrum.eigenvalue_count; i++)
    if (get_marker_style(figure, i) == style)
      return true;
  return false;
}

static void draw_legend(pp_canvas *canvas, const pp_figure *figure) {
  const pp_scree_data *spectrum = &figure->spectrum;
  double max_width = canvas->width, x = 0;
  if (is_style_used(figure, &STRUCTURE_STYLE))
    x = draw_legend_entry(canvas, x, &STRUCTURE_STYLE,
                          pp_format_text(canvas, max_width, "structure"));
  if (is_style_used(figure, &OTHER_EVIDENCE_STYLE))
    x = draw_legend_entry(canvas, x, &OTHER_EVIDENCE_STYLE,
                          pp_format_text(canvas, max_width, "structure by other evidence"));
  if (is_style_used(figure, &NOISE_STYLE))
    x = draw_legend_entry(canvas, x, &NOISE_STYLE, pp_format_text(canvas, max_width, "noise"));
  if (has_critical_values(spectrum))
    x = draw_legend_entry(
        canvas, x, nullptr,
        pp_format_text(canvas, max_width, "noise threshold (%g%%)", 100 * figure->options->alpha));
  else if (!isnan(spectrum->noise_level))
    x = draw_legend_entry(
        canvas, x, nullptr,
        pp_format_text(canvas, max_width, "large-sample noise (%g)", spectrum->noise_level));
  if (x > 0)
    canvas->height += 1 + 2 * canvas->metrics.line_spacing;
}

/* Draws captions for markers whose test result disagrees with their position relative to the
 * threshold. */
static void draw_marker_captions(pp_canvas *canvas, const pp_figure *figure,
                                 size_t eigenvalue_count) {
  const pp_estimator *estimator = figure->options->estimator;
  bool has_structure_below = false, has_noise_above = false;
  for (size_t i = 0; i < eigenvalue_count; i++) {
    double excess = figure->fit->eigenvalues[i] - get_threshold(&figure->spectrum, i);
    has_structure_below |= get_marker_style(figure, i) == &STRUCTURE_STYLE && excess < 0;
    has_noise_above |= get_marker_style(figure, i) == &NOISE_STYLE && excess > 0;
  }
  if (has_noise_above && !has_critical_values(&figure->spectrum))
    pp_draw_paragraph(
        canvas, PP_FONT_CAPTION,
        "A ring above the line owes its height to chance, or to the rounding of values.");
  if (has_structure_below)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION,
                      "For %s, structure can lie far below %g as well as above it.",
                      pp_get_estimator_name(estimator), estimator->noise_eigenvalue);
  if (is_style_used(figure, &OTHER_EVIDENCE_STYLE))
    pp_draw_paragraph(
        canvas, PP_FONT_CAPTION,
        "A triangle is structure although its eigenvalue falls short of the line: the test "
        "found other evidence, such as skew or heavy tails, in that direction or a later "
        "one. pp_test names it.");
}

static void draw_test_summary(pp_canvas *canvas, const pp_figure *figure) {
  size_t signal_count = 0, count = figure->spectrum.eigenvalue_count;
  while (signal_count < count && !figure->spectrum.test_results[signal_count].is_noise)
    signal_count++;
  if (signal_count == count)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "The test calls none of these directions noise.");
  else if (signal_count == 0)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "The test cannot tell any direction from noise.");
  else
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "From direction %d on, the test finds only noise.",
                      (int)signal_count + 1);
}

static void draw_eigenvalues(pp_canvas *canvas, const pp_figure *figure, const pp_plot_frame *frame,
                             size_t eigenvalue_count) {
  const pp_canvas_backend *backend = canvas->backend;
  const pp_scree_data *spectrum = &figure->spectrum;
  const double *eigenvalues = figure->fit->eigenvalues;
  for (size_t i = 1; i < eigenvalue_count; i++)
    backend->draw_line(canvas, pp_map_to_canvas(frame, (double)i, eigenvalues[i - 1]),
                       pp_map_to_canvas(frame, (double)i + 1, eigenvalues[i]), PP_LINE_CURVE);
  for (size_t i = 0; i < eigenvalue_count; i++) {
    double k = (double)i + 1, threshold = get_threshold(spectrum, i);
    if (!isnan(threshold))
      backend->draw_line(canvas, pp_map_to_canvas(frame, k - 0.5, threshold),
                         pp_map_to_canvas(frame, k + 0.5, threshold), PP_LINE_THRESHOLD);
  }
  for (size_t i = 0; i < eigenvalue_count; i++) {
    double value = eigenvalues[i];
    pp_point position = pp_map_to_canvas(frame, (double)i + 1, value);
    backend->draw_marker(canvas, position, (pp_marker_style){0xffffff, PP_DISC_SHAPE},
                         1.3); /* masks the line inside a hollow marker */
    backend->draw_marker(canvas, position, *get_marker_style(figure, i), 1.2);
    if (eigenvalue_count > MAX_LABELED_EIGENVALUES)
      continue;
    pp_text_run label = pp_format_text(canvas, INFINITY, "%.3g", value);
    if (value < get_threshold(spectrum, i) && position.y + 2 < frame->area.bottom)
      backend->draw_text(canvas, (pp_point){position.x + 0.5, position.y + 1}, PP_ANCHOR_END,
                         PP_FONT_LABEL, label);
    else
      backend->draw_text(canvas, (pp_point){position.x - 0.5, position.y - 1}, PP_ANCHOR_START,
                         PP_FONT_LABEL, label);
  }
}

void pp_draw_scree(pp_canvas *canvas, const pp_figure *figure) {
  const pp_scree_data *spectrum = &figure->spectrum;
  size_t eigenvalue_count = figure->spectrum.eigenvalue_count;
  double width = canvas->metrics.panel_size.x, height = round(0.85 * canvas->metrics.panel_size.y);
  pp_draw_heading(canvas, figure, width);
  draw_legend(canvas, figure);

  pp_plot_frame frame = {
      pp_get_plot_area(canvas, (pp_box){0, canvas->height, width, canvas->height + height}),
      {0.5, (double)eigenvalue_count + 0.5, .has_integer_ticks = true,
       .title = pp_format_text(canvas, width, "direction")},
      make_eigenvalue_axis(spectrum, figure->fit->eigenvalues, eigenvalue_count)};
  frame.y.title = pp_format_text(canvas, width, "eigenvalue");
  pp_draw_axes(canvas, &frame);
  draw_eigenvalues(canvas, figure, &frame, eigenvalue_count);
  canvas->height += height + 1;

  if (eigenvalue_count < figure->fit->direction_count)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "The first %d of %d directions.",
                      (int)eigenvalue_count, (int)figure->fit->direction_count);
  if (spectrum->test_results)
    draw_test_summary(canvas, figure);
  draw_marker_captions(canvas, figure, eigenvalue_count);
  if (spectrum->skip_reason)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "%s", spectrum->skip_reason);
}
