/* Elements common to all plot kinds: the heading, direction titles and notes. */
#include "ext/plot/figure.h"

#include "ext/text/description.h"

#include <math.h>

void pp_draw_heading(pp_canvas *canvas, const pp_figure *figure, double width) {
  canvas->width = width;
  if (figure->embedded_count)
    return;
  pp_text_run row_count_text = pp_format_text(canvas, width, "%s", figure->row_count_text);
  double title_width =
      pp_format_text(canvas, INFINITY, "%s", figure->title).width * canvas->metrics.title_scale;
  pp_draw_paragraph(canvas, PP_FONT_TITLE, "%s", figure->title);
  double y = title_width + row_count_text.width + 2 > width ? canvas->height : 0;
  canvas->backend->draw_text(canvas, (pp_point){width, y + 0.5}, PP_ANCHOR_END, PP_FONT_CAPTION,
                             row_count_text);
  canvas->height = floor(y) + 2;
}

pp_text_run pp_format_direction_title(const pp_canvas *canvas, const pp_figure *figure,
                                      const pp_plot_direction *direction, double max_width) {
  constexpr size_t TITLE_OVERHEAD_WIDTH = 18;
  constexpr size_t MIN_NAME_WIDTH = 8;
  const pp_axis_name *name = &direction->name;
  int k = (int)direction->index + 1;
  if (name->is_contrast)
    return pp_format_text(canvas, max_width, "p%d: %s", k,
                          pp_format_axis_name(canvas->pool, figure->fit, direction->index));
  pp_text_run title = pp_format_text(canvas, max_width, "p%d", k);
  for (size_t i = 0; i < name->variable_count; i++) {
    pp_text_run variable = pp_format_text(
        canvas, fmax(MIN_NAME_WIDTH, max_width - TITLE_OVERHEAD_WIDTH), "%s",
        pp_format_feature_name(canvas->pool, &figure->fit->preparation, name->variables[i]));
    pp_text_run extended_title = pp_format_text(
        canvas, INFINITY, i ? "%s, %s (%s%.2f)" : "%s: %s (r = %s%.2f)", title.text, variable.text,
        pp_get_sign_prefix(name->correlations[i]), fabs(name->correlations[i]));
    if (i && extended_title.width > max_width)
      break;
    title = extended_title;
  }
  return title;
}

pp_status pp_draw_figure(pp_canvas *canvas, const pp_figure *figure, sqlite3_str *output) {
  figure->draw_layout(canvas, figure);
  for (size_t i = 0; i < figure->notes.count; i++)
    pp_draw_paragraph(canvas, PP_FONT_CAPTION, "%s", pp_get_value(&figure->notes, i).bytes);
  PP_TRY(canvas->backend->write_output(
      canvas, pp_format_text(canvas, INFINITY, "%s", figure->title), output));
  return pp_check_interrupt(canvas->task);
}
