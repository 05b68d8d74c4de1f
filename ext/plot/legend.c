/* The legend of a coloring, in a left-to-right flow layout with wrapping. */
#include "ext/plot/coloring.h"

#include <math.h>

constexpr double MAX_LABEL_WIDTH = 24;
constexpr double ENTRY_SPACING = 2;

typedef struct legend_layout {
  pp_canvas *canvas;
  pp_swatch swatch;
  pp_box bounds;
  pp_point cursor;
} legend_layout;

/* Advances the cursor, and returns the start position of an entry of `width`. */
static pp_point reserve_entry(legend_layout *legend, double width) {
  if (legend->cursor.x + width > legend->bounds.right)
    legend->cursor = (pp_point){legend->bounds.left,
                                legend->cursor.y + 1 + legend->canvas->metrics.line_spacing / 5};
  pp_point start = legend->cursor;
  legend->cursor.x += width + ENTRY_SPACING;
  return start;
}

/* Formats with three significant digits of the ramp's range, and all digits of the integer part. */
pp_text_run pp_format_ramp_limit(const pp_canvas *canvas, const pp_coloring *coloring,
                                 bool is_maximum) {
  double value = is_maximum ? coloring->ramp_maximum : coloring->ramp_minimum,
         range = coloring->ramp_maximum - coloring->ramp_minimum;
  const char *inequality_prefix = is_maximum ? (coloring->is_clipped_above ? "≥" : "")
                                  : coloring->is_clipped_below ? "≤"
                                                               : "";
  if (coloring->is_date)
    return pp_format_text(canvas, MAX_LABEL_WIDTH, "%s%s", inequality_prefix,
                          pp_format_date_text(canvas, value, range).text);
  double log_magnitude = log10(fabs(value)),
         digit_count = fmax(ceil(log_magnitude - log10(range)) + 3,
                            log_magnitude < 15 ? log_magnitude + 1 : 0);
  return pp_format_text(canvas, MAX_LABEL_WIDTH, "%s%s%.*g", inequality_prefix,
                        pp_get_sign_prefix(value), (int)fmin(fmax(digit_count, 2), 15),
                        fabs(value));
}

static void add_ramp(legend_layout *legend, const pp_coloring *coloring) {
  pp_canvas *canvas = legend->canvas;
  pp_text_run minimum_label = pp_format_ramp_limit(canvas, coloring, false);
  pp_text_run maximum_label = pp_format_ramp_limit(canvas, coloring, true);
  pp_point position =
      reserve_entry(legend, minimum_label.width + PP_RAMP_STEPS + maximum_label.width + 2);
  position.x += minimum_label.width + 1;
  canvas->backend->draw_text(canvas, (pp_point){position.x - 1, position.y}, PP_ANCHOR_END,
                             PP_FONT_BODY, minimum_label);
  for (size_t step = 0; step < PP_RAMP_STEPS; step++) {
    canvas->backend->fill_box(
        canvas, (pp_box){position.x, position.y - 0.35, position.x + 1, position.y + 0.35},
        coloring->levels[step].style);
    position.x++;
  }
  canvas->backend->draw_text(canvas, (pp_point){position.x + 1, position.y}, PP_ANCHOR_START,
                             PP_FONT_BODY, maximum_label);
}

pp_text_run pp_format_color_level(const pp_canvas *canvas, const pp_coloring *coloring,
                                  const pp_color_level *level) {
  if (level->style.shape == PP_OTHER_SHAPE)
    return pp_format_text(canvas, MAX_LABEL_WIDTH, "%,lld more",
                          (long long)coloring->other_group_count);
  if (level->style.shape == PP_MISSING_SHAPE)
    return pp_format_text(canvas, MAX_LABEL_WIDTH, "missing");
  if (coloring->is_date)
    return pp_format_date_text(canvas, pp_get_numeric_value(level->value), 0);
  return pp_format_value_text(canvas, MAX_LABEL_WIDTH, level->value);
}

static void add_group(legend_layout *legend, const pp_coloring *coloring,
                      const pp_color_level *level) {
  pp_canvas *canvas = legend->canvas;
  pp_text_run name = pp_format_color_level(canvas, coloring, level);
  pp_point position = reserve_entry(legend, name.width + 2);
  if (legend->swatch == PP_BAR_SWATCH)
    canvas->backend->fill_box(
        canvas, (pp_box){position.x, position.y - 0.28, position.x + 1.25, position.y + 0.28},
        level->style);
  else
    canvas->backend->draw_marker(canvas, (pp_point){position.x + 0.7, position.y}, level->style,
                                 1.15);
  canvas->backend->draw_text(canvas, (pp_point){position.x + 2, position.y}, PP_ANCHOR_START,
                             PP_FONT_BODY, name);
}

double pp_draw_legend(pp_canvas *canvas, const pp_coloring *coloring, pp_swatch swatch,
                      pp_box bounds) {
  if (!coloring->name)
    return bounds.top;
  legend_layout legend = {canvas, swatch, bounds, {bounds.left, bounds.top + 0.5}};
  pp_text_run name = pp_format_text(canvas, MAX_LABEL_WIDTH, "%s", coloring->name);
  name = pp_format_text(canvas, INFINITY, "%s:", name.text);
  canvas->backend->draw_text(canvas, reserve_entry(&legend, name.width - 1), PP_ANCHOR_START,
                             PP_FONT_BODY, name);
  if (coloring->is_ramp)
    add_ramp(&legend, coloring);
  for (size_t i = coloring->is_ramp ? PP_RAMP_STEPS : 0;
       i < pp_min(coloring->level_count, PP_MAX_COLOR_LEVELS); i++)
    if (coloring->levels[i].total_weight > 0)
      add_group(&legend, coloring, &coloring->levels[i]);
  return ceil(legend.cursor.y + 0.5 + canvas->metrics.line_spacing);
}
