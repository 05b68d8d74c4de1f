/* The figures of a report, and their static form. */
#include "ext/report/page_internal.h"

/* 382 pixels wide, so that the text is legible on a phone. */
static const pp_point PANEL_SIZE = {50, 21};

/* In text columns. A title wraps, so this only limits the number of variables in it. */
constexpr double AXIS_TITLE_WIDTH = 76;

/* A page has at most 8 static plots, which then take about half of the SVG size limit. */
constexpr size_t EMBEDDED_COUNT = 16;

pp_status pp_add_report_figure(pp_page *page, const pp_fit *fit, size_t coloring_index,
                               const char *title) {
  size_t direction_count = pp_min(2, fit->direction_count);
  pp_figure *figure = &page->figures[page->figure_count++];
  *figure = (pp_figure){.draw_layout = direction_count == 2 ? pp_draw_scatter : pp_draw_histogram,
                        .title = title,
                        .embedded_count = EMBEDDED_COUNT,
                        .fit = fit,
                        .direction_count = direction_count,
                        .directions = PP_ALLOCATE(page->pool, pp_plot_direction, direction_count),
                        .rows = page->displayed_rows,
                        .weights = page->weights,
                        .coloring_count = 1,
                        .colorings = &page->palette.colorings[coloring_index]};
  PP_TRY(pp_check_allocations(page->pool));
  for (size_t k = 0; k < direction_count; k++)
    figure->directions[k] = (pp_plot_direction){k, pp_make_axis_name(fit, k)};
  PP_TRY(pp_compute_plot_scores(page->task, page->pool, page->analysis->dataset, figure));
  pp_add_outlier_note(page->pool, figure);
  return pp_check_allocations(page->pool);
}

pp_text_run pp_format_report_axis_title(const pp_page *page, const pp_figure *figure, size_t axis) {
  const pp_plot_direction *direction = &figure->directions[axis];
  return pp_format_direction_title(page->measuring_canvas, figure, direction,
                                   direction->name.is_contrast ? INFINITY : AXIS_TITLE_WIDTH);
}

pp_status pp_write_static_plot(pp_page *page, const pp_figure *figure) {
  pp_canvas *canvas = pp_create_svg_canvas(page->task, page->pool);
  if (!canvas)
    return PP_NO_MEMORY;
  canvas->metrics.panel_size = PANEL_SIZE;
  pp_figure plot = *figure;
  plot.notes = (pp_value_list){};
  pp_write_markup(page, "<div class=\"static\">");
  if (figure->direction_count == 2)
    pp_write_element(page, "p class=\"y-title\"", "%s",
                     pp_format_report_axis_title(page, figure, 1).text);
  PP_TRY(pp_draw_figure(canvas, &plot, page->output));
  pp_write_element(page, "p class=\"x-title\"", "%s",
                   pp_format_report_axis_title(page, figure, 0).text);
  if (figure->notes.count)
    pp_write_element(page, "small", "%s", pp_get_value(&figure->notes, 0).bytes);
  pp_write_markup(page, "</div>");
  return PP_OK;
}

pp_status pp_write_linked_plot(pp_page *page, size_t figure_index, size_t coloring_index,
                               const pp_value_list *labels) {
  pp_figure figure = page->figures[figure_index];
  figure.colorings = &page->palette.colorings[coloring_index];
  figure.labels = labels;
  pp_write_markup(page, "<figure class=\"card\" data-projection=\"%d\" data-coloring=\"%d\">",
                  (int)figure_index, (int)coloring_index);
  PP_TRY(pp_write_static_plot(page, &figure));
  pp_write_markup(page, "</figure>\n");
  return PP_OK;
}
