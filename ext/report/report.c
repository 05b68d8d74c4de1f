/* Generates a report: opens the source, runs the analysis, and writes the page with as many rows as
 * fit its size limit. */
#include "ext/report/report.h"

#include "ext/plot/plot.h"
#include "ext/report/page_internal.h"

constexpr int MAX_PAGE_BYTES = 1'999'999;
constexpr size_t MIN_DISPLAYED_ROWS = 20;
constexpr size_t MAX_DISPLAYED_ROWS = 10'000;

/* Low estimates, for the first attempt. */
constexpr size_t BYTES_PER_ROW = 50;
constexpr size_t BYTES_PER_VALUE = 4;

static const unsigned char PAGE_CSS[] = {
#embed "page.css" suffix(, '\0')
};

static const unsigned char CONTROLS_HTML[] = {
#embed "controls.html" suffix(, '\0')
};

/* In order of dependency. */
static const unsigned char PAGE_JS[] = {
#embed "script/dom.js" suffix(, )
#embed "script/data.js" suffix(, )
#embed "script/selection.js" suffix(, )
#embed "script/transition.js" suffix(, )
#embed "script/render.js" suffix(, )
#embed "script/plot.js" suffix(, )
#embed "script/explorer.js" suffix(, )
#embed "script/row_table.js" suffix(, )
#embed "script/csv.js" suffix(, )
#embed "script/row_list.js" suffix(, )
#embed "script/main.js" suffix(, '\0')
};

/* The Content-Security-Policy blocks every network request from the page. */
static const char HTML_HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n";

static pp_status prepare_page(pp_page *page, size_t max_row_count) {
  page->measuring_canvas = pp_create_terminal_canvas(page->task, page->pool, false);
  page->is_named = PP_ALLOCATE(page->pool, bool, page->analysis->dataset->schema.column_count);
  PP_TRY(pp_check_allocations(page->pool));
  PP_TRY(pp_select_displayed_rows(page, max_row_count));
  pp_mark_class_columns(page);
  pp_mark_view_columns(page);
  pp_mark_cluster_columns(page);
  pp_mark_outlier_columns(page);
  return pp_build_palette(page);
}

static pp_status write_page(pp_call *call, const pp_report_analysis *analysis, size_t max_row_count,
                            sqlite3_str *output) {
  PP_SCOPED_POOL(pool);
  pp_page *page = PP_ALLOCATE(&pool, pp_page, 1);
  if (!page)
    return PP_NO_MEMORY;
  page->task = &call->task;
  page->pool = &pool;
  page->analysis = analysis;
  page->output = output;
  PP_TRY(prepare_page(page, max_row_count));
  const char *title = pp_get_option_text(&analysis->source->spec, PP_OPTION_TITLE);
  title = title ? title : analysis->source->table_name ? analysis->source->table_name : "Report";
  pp_write_markup(page, "%s<title>", HTML_HEAD);
  pp_append_xml(output, pp_format_text(page->measuring_canvas, INFINITY, "%s", title).text);
  pp_write_markup(page, "</title>\n<style>\n%s</style></head>\n<body>\n", PAGE_CSS);
  pp_write_summary(page, title);
  pp_write_markup(page, "<main>\n");
  if (analysis->class_name)
    pp_write_classes(page);
  PP_TRY(pp_write_views(page));
  PP_TRY(pp_write_clusters(page));
  PP_TRY(pp_write_outliers(page));
  PP_TRY(pp_write_columns(page));
  pp_write_markup(page, "</main>\n<footer>Made by ppfisher " PP_VERSION ".</footer>\n%s",
                  CONTROLS_HTML);
  pp_write_script_data(page);
  pp_write_markup(page, "<script>\n%s</script>\n</body></html>\n", PAGE_JS);
  PP_TRY(pp_check_interrupt(&call->task));
  return pp_check_allocations(&pool);
}

/* The bytes per row depend on the values, so a page that is too large is rewritten with fewer rows.
 */
static pp_status write_bounded_page(pp_call *call, const pp_report_analysis *analysis,
                                    sqlite3_str *output) {
  size_t value_count = pp_min(analysis->dataset->schema.column_count, PP_MAX_COLORINGS);
  size_t row_count = pp_min(pp_min(analysis->fitted_rows.count, MAX_DISPLAYED_ROWS),
                            MAX_PAGE_BYTES / (BYTES_PER_ROW + BYTES_PER_VALUE * value_count));
  for (;; sqlite3_str_reset(output)) {
    PP_TRY(write_page(call, analysis, row_count, output));
    double size_ratio = (double)MAX_PAGE_BYTES / fmax(1, sqlite3_str_length(output));
    if (size_ratio >= 1 || row_count <= MIN_DISPLAYED_ROWS)
      return PP_OK;
    row_count = pp_max(MIN_DISPLAYED_ROWS, (size_t)(0.85 * size_ratio * (double)row_count));
  }
}

static pp_status generate_report(pp_call *call, sqlite3_context *context, int argument_count,
                                 sqlite3_value **arguments) {
  const pp_request request = {.rows = PP_REQUIRED,
                              .needs_keys = true,
                              .needs_plot_columns = true,
                              .needs_categories = true,
                              .accepts_class = true,
                              .estimator = &pp_view_estimator,
                              .stream = PP_OPTIONAL};
  pp_source source;
  PP_TRY(pp_open_source(call, &call->pool, argument_count, arguments, request, &source));
  if (source.is_null)
    return PP_OK;
  pp_report_analysis *analysis = PP_ALLOCATE(&call->pool, pp_report_analysis, 1);
  if (!analysis)
    return PP_NO_MEMORY;
  PP_TRY(pp_run_report_analysis(call, &source, analysis));
  sqlite3_str *output = sqlite3_str_new(nullptr);
  return pp_return_text(context, output, write_bounded_page(call, analysis, output));
}

void pp_execute_report(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, "pp_report");
  pp_end_function_call(&call, context, generate_report(&call, context, argument_count, arguments));
}
