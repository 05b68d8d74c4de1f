/* The loadings plot: for each direction, the leading variables' correlations with it, and their
 * standardized coefficients with sampling errors. */
#include "ext/plot/figure.h"
#include "ext/text/description.h"

#include <math.h>

constexpr int MAX_SHOWN_VARIABLES = 16;
constexpr size_t VALUE_LABEL_WIDTH = 7;
constexpr int ERROR_LABEL_WIDTH = 6;

static const pp_marker_style POSITIVE_STYLE = {0x56a5d8, PP_DEFAULT_SHAPE},
                             NEGATIVE_STYLE = {0xe69f00, PP_DEFAULT_SHAPE};

/* A column of value labels on the left, followed by bars from a common zero. */
typedef struct bar_column {
  double label_right, zero_x, max_bar_length;
  double max_value; /* the value whose bar has max_bar_length */
  int exponent;     /* labels are in units of this power of ten */
} bar_column;

static bar_column make_bar_column(double left, double right, double label_width, double max_value) {
  double max_bar_length = floor((right - left - label_width - 2) / 2);
  int exponent = max_value >= 0.1 && max_value < 10 ? 0 : (int)floor(log10(max_value));
  return (bar_column){left + label_width, left + label_width + 1.5 + max_bar_length, max_bar_length,
                      max_value, exponent};
}

static double map_value_to_x(const pp_canvas *canvas, bar_column column, double value) {
  return column.zero_x + copysign(canvas->metrics.axis_half_width, value) +
         column.max_bar_length * fmax(-1, fmin(1, value / column.max_value));
}

/* A margin of NaN is not drawn. */
static void draw_bar(pp_canvas *canvas, bar_column column, double y, double value, double margin) {
  const pp_canvas_backend *backend = canvas->backend;
  double start_x = map_value_to_x(canvas, column, 0 * value),
         end_x = map_value_to_x(canvas, column, value);
  backend->draw_line(canvas, (pp_point){column.zero_x - column.max_bar_length, y},
                     (pp_point){column.zero_x + column.max_bar_length, y}, PP_LINE_GRID);
  backend->fill_box(canvas, (pp_box){fmin(start_x, end_x), y - 0.5, fmax(start_x, end_x), y + 0.5},
                    value < 0 ? NEGATIVE_STYLE : POSITIVE_STYLE);
  if (fabs(value) > column.max_value)
    backend->draw_text(canvas, (pp_point){end_x - copysign(0.5, value), y}, PP_ANCHOR_MIDDLE,
                       PP_FONT_BODY, pp_format_text(canvas, INFINITY, value < 0 ? "«" : "»"));
  else if (!isnan(margin))
    backend->draw_line(canvas, (pp_point){map_value_to_x(canvas, column, value - margin), y},
                       (pp_point){map_value_to_x(canvas, column, value + margin), y},
                       PP_LINE_CURVE);

  double unit = pow(10, column.exponent), magnitude = fabs(value) / unit;
  pp_text_run label = pp_format_text(canvas, INFINITY, magnitude < 9.995 ? "%s%.2f" : "%s%.3g",
                                     pp_get_sign_prefix(value), magnitude);
  if (!isnan(margin))
    label = pp_format_text(canvas, INFINITY, margin / unit < 9.995 ? "%s ±%.2f" : "%s ±%.3g",
                           label.text, margin / unit);
  backend->draw_text(canvas, (pp_point){column.label_right, y}, PP_ANCHOR_END, PP_FONT_CAPTION,
                     label);
}

/* Returns the change in score for one standard deviation of `feature`, as pp_vectors does. */
static double get_coefficient(const pp_fit *fit, size_t feature, size_t direction) {
  return pp_get_row(fit->standardized_coefficients, feature)[direction] *
         pp_get_feature_scale(&fit->preparation, feature);
}

/* Returns two standard errors, or NaN. */
static double get_error_margin(const pp_figure *figure, size_t variable, size_t direction) {
  pp_matrix errors = figure->loading_errors;
  return errors.row_count ? 2 * pp_get_row(errors, variable)[direction] : NAN;
}

/* Nearly collinear variables have large coefficients that cancel, so the scale is capped. */
static double compute_coefficient_scale(const pp_figure *figure, const pp_plot_direction *direction,
                                        const size_t *variables, size_t count) {
  double max_title_value = 0, max_value = 1 / PP_MAX_PLOT_MAGNITUDE;
  for (size_t i = 0; i < count; i++) {
    double magnitude = fabs(get_coefficient(figure->fit, variables[i], direction->index));
    max_value = fmax(max_value,
                     magnitude + fmax(0, get_error_margin(figure, variables[i], direction->index)));
    max_title_value = i < direction->name.variable_count ? max_value : max_title_value;
  }
  return fmin(max_value, 3 * fmax(max_title_value, figure->fit->score_sd[direction->index]));
}

/* Returns whether any sampling error was drawn. */
static bool draw_direction(pp_canvas *canvas, const pp_figure *figure,
                           const pp_plot_direction *direction, double left) {
  const pp_fit *fit = figure->fit;
  size_t k = direction->index, variables[MAX_SHOWN_VARIABLES];
  size_t count =
      pp_rank_variables(fit, k, direction->name.is_contrast, MAX_SHOWN_VARIABLES, variables);
  double error_width = figure->loading_errors.row_count ? ERROR_LABEL_WIDTH : 0;
  double middle = left + floor((canvas->width - left - error_width) / 2), top = canvas->height + 1;
  bar_column columns[] = {
      make_bar_column(left, middle, VALUE_LABEL_WIDTH, 1),
      make_bar_column(middle, canvas->width, VALUE_LABEL_WIDTH + error_width,
                      compute_coefficient_scale(figure, direction, variables, count))};
  double row_height = 1 + canvas->metrics.line_spacing, bottom = top + (double)count * row_height;
  bool has_error = false;
  canvas->backend->draw_text(canvas, (pp_point){0, top - 0.5}, PP_ANCHOR_START, PP_FONT_TITLE,
                             pp_format_text(canvas, INFINITY, "p%d", (int)k + 1));
  for (size_t i = 0; i < count; i++) {
    size_t j = variables[i];
    double y = top + ((double)i + 0.5) * row_height, margin = get_error_margin(figure, j, k);
    canvas->backend->draw_text(
        canvas, (pp_point){left, y}, PP_ANCHOR_END, PP_FONT_BODY,
        pp_format_text(canvas, left, "%s",
                       pp_format_feature_name(canvas->pool, &fit->preparation, j)));
    draw_bar(canvas, columns[0], y, pp_get_row(fit->correlation, j)[k], NAN);
    draw_bar(canvas, columns[1], y, get_coefficient(fit, j, k), margin);
    has_error |= !isnan(margin);
  }
  for (size_t i = 0; i < PP_ARRAY_LENGTH(columns); i++) {
    double zero_x = columns[i].zero_x;
    canvas->backend->draw_text(canvas, (pp_point){zero_x, top - 0.5}, PP_ANCHOR_MIDDLE,
                               PP_FONT_BODY,
                               pp_format_text(canvas, INFINITY,
                                              !i                    ? "correlation"
                                              : columns[i].exponent ? "coefficient/1e%d"
                                                                    : "coefficient",
                                              columns[i].exponent));
    canvas->backend->draw_line(canvas, (pp_point){zero_x, top}, (pp_point){zero_x, bottom},
                               PP_LINE_AXIS);
  }
  canvas->height = bottom + 1;
  return has_error;
}

void pp_draw_loadings(pp_canvas *canvas, const pp_figure *figure) {
  const pp_preparation *preparation = &figure->fit->preparation;
  pp_draw_heading(canvas, figure, canvas->metrics.panel_size.x);
  double name_width = 0;
  for (size_t j = 0; j < preparation->encoder.feature_count; j++)
    name_width =
        fmax(name_width, pp_format_text(canvas, canvas->width * 0.3, "%s",
                                        pp_format_feature_name(canvas->pool, preparation, j))
                             .width);
  size_t directions_with_errors = 0;
  for (size_t i = 0; i < figure->direction_count; i++)
    directions_with_errors +=
        draw_direction(canvas, figure, &figure->directions[i], ceil(name_width));

  if (preparation->encoder.feature_count > MAX_SHOWN_VARIABLES)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "The leading %d of %d variables.",
                      MAX_SHOWN_VARIABLES, (int)preparation->encoder.feature_count);
  pp_draw_paragraph(
      canvas, PP_FONT_CAPTION,
      "A coefficient is the change in score for one standard deviation of a variable, with "
      "the others held fixed.%s%s",
      directions_with_errors ? " ± is two sampling errors." : "",
      figure->loading_errors.row_count && directions_with_errors < figure->direction_count
          ? " Some have no sampling errors, as when two eigenvalues are close."
          : "");
}
