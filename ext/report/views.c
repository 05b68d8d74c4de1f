/* The views section of a report. */
#include "ext/report/page_internal.h"
#include "ext/text/description.h"

static const char SECTION_START_HTML[] =
    "<section id=\"look\"><h2>What is worth a look</h2><p>Each view shows the rows from another "
    "side, the most telling first. An axis mixes several columns, and is named by those that it "
    "goes with; r is their correlation with it. Chance here means a table with the same columns "
    "and "
    "correlations, and no other pattern.</p>\n<div id=\"views\">"
    "<figure class=\"card script-only\" id=\"explorer\"><div class=\"controls\"><div id=\"steps\">"
    "</div><label>Colour by <select id=\"coloring\"></select></label></div>"
    "<figcaption id=\"plot-help\"><small>Point at a mark to name its row, and click to keep it "
    "marked. Drag, or "
    "press a name in the legend, to select rows. Arrow keys and Enter work too.%s</small>"
    "</figcaption></figure>\n<ol class=\"cards\">\n";

size_t pp_find_clear_view(const pp_report_analysis *analysis, pp_view_kind kind) {
  const pp_views *views = &analysis->views;
  for (size_t i = 0; i < views->count; i++)
    if (views->items[i].kind == kind && pp_is_clear_view(analysis, i))
      return i;
  return PP_MAX_VIEWS;
}

void pp_mark_view_columns(pp_page *page) {
  const pp_views *views = &page->analysis->views;
  for (const pp_view *view = views->items; view < views->items + views->count; view++)
    for (size_t k = 0; k < view->fit.direction_count; k++) {
      pp_axis_name name = pp_make_axis_name(&view->fit, k);
      for (size_t i = 0; i < name.variable_count; i++)
        page->is_named[pp_get_feature_variable(&view->fit.preparation.encoder, name.variables[i])] =
            true;
    }
}

static bool has_imputed_rows(const pp_page *page) {
  for (size_t i = 0; i < page->displayed_rows.count; i++)
    if (!pp_is_row_complete(page->analysis->dataset, pp_get_selected_row(page->displayed_rows, i)))
      return true;
  return false;
}

static void write_significance(pp_page *page, const pp_view *view) {
  static const char SIGNIFICANCE_TAG[] = "p class=\"test-result\"";
  const char *significance_text =
      view->p_value <= page->analysis->source->spec.options.alpha ? "Unlikely to be" : "Could be";
  if (isnan(view->p_value))
    pp_write_element(page, SIGNIFICANCE_TAG, "Not tested, since the weights have fractions.");
  else if (view->p_value < 0.001)
    pp_write_element(page, SIGNIFICANCE_TAG, "%s chance (p\u00a0<\u00a00.001).", significance_text);
  else
    pp_write_element(page, SIGNIFICANCE_TAG, "%s chance (p\u00a0=\u00a0%.2g).", significance_text,
                     view->p_value);
}

pp_status pp_write_views(pp_page *page) {
  const pp_views *views = &page->analysis->views;
  pp_write_markup(page, SECTION_START_HTML,
                  has_imputed_rows(page) ? " A hollow mark is a row with estimated values." : "");
  for (size_t i = 0; i < views->count; i++) {
    const pp_view *view = &views->items[i];
    const char *description = pp_format_view_description(page->pool, view);
    PP_TRY(pp_add_report_figure(page, &view->fit, page->palette.view_colorings[i], description));
    pp_write_markup(page, "<li class=\"card\">");
    PP_TRY(pp_write_static_plot(page, &page->figures[i]));
    pp_write_markup(page, "<div><h3>View %d <span class=\"tag\">%s</span></h3>", (int)i + 1,
                    pp_get_view_kind_name(view->kind));
    pp_write_element(page, "p class=\"description\"", "%s", description);
    write_significance(page, view);
    pp_write_markup(page, "</div></li>\n");
  }
  pp_write_markup(page, "</ol></div>");
  pp_end_section(page, PP_SECTION_VIEWS);
  return PP_OK;
}
