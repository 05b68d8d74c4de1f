/* The header of a report, with one card for each section. */
#include "ext/report/page_internal.h"

static const char *const VIEW_FINDINGS[] = {[PP_VIEW_CLUSTERS] = "groups of rows",
                                            [PP_VIEW_SHAPE] =
                                                "a shape that correlations do not explain",
                                            [PP_VIEW_OUTLIERS] = "a few far rows",
                                            [PP_VIEW_COLUMN] = "a pattern that one column explains",
                                            [PP_VIEW_VARIANCE] = "a faint pattern"};

static void write_card(pp_page *page, const char *section_id, const char *qualifier, double count,
                       const char *noun, pp_text_run sentence) {
  pp_write_markup(page, "<a class=\"card\" href=\"#%s\">", section_id);
  if (count > 0)
    pp_write_element(page, "strong", "%s%,lld %s%s", qualifier, llround(count), noun,
                     pp_get_plural_suffix(count));
  else
    pp_write_element(page, "strong", "No %ss", noun);
  pp_write_element(page, "span", "%s", sentence.text);
  pp_write_markup(page, "</a>\n");
}

static size_t count_clear_views(const pp_report_analysis *analysis) {
  size_t count = 0;
  for (size_t i = 0; i < analysis->views.count; i++)
    count += pp_is_clear_view(analysis, i);
  return count;
}

static void write_views_card(pp_page *page) {
  const pp_views *views = &page->analysis->views;
  size_t first = 0;
  while (first < views->count && !pp_is_clear_view(page->analysis, first))
    first++;
  write_card(page, "look", "", (double)count_clear_views(page->analysis), "clear view",
             first < views->count
                 ? pp_format_text(page->measuring_canvas, INFINITY, "View %d shows %s.",
                                  (int)first + 1, VIEW_FINDINGS[views->items[first].kind])
                 : pp_format_text(page->measuring_canvas, INFINITY,
                                  "The plots show no more than the columns and their "
                                  "correlations explain."));
}

static void write_clusters_card(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  size_t count = pp_count_clusters(analysis);
  double total_size = 0, max_size = 0;
  for (size_t i = 0; i < count; i++) {
    total_size += analysis->profiles.sizes[i];
    max_size = fmax(max_size, analysis->profiles.sizes[i]);
  }
  pp_text_run sentence =
      count < 2 ? pp_describe_absent_clusters(page) : pp_describe_class_range(page);
  if (!*sentence.text)
    sentence = pp_format_text(page->measuring_canvas, INFINITY, "The largest has %s of the rows.",
                              pp_format_percentage(page, max_size / total_size).text);
  bool is_requested = analysis->source->spec.is_set[PP_OPTION_CLUSTERS];
  write_card(page, "clusters", "", count > 1 ? (double)count : 0,
             is_requested && count > 1 ? "requested cluster" : "cluster", sentence);
}

static void write_outliers_card(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  size_t row = analysis->ranked_outliers[0].row_index;
  pp_text_run label = pp_format_row_label(page, row), key = pp_format_row_key(page, row);
  write_card(page, "outliers", pp_is_sampled(analysis) ? "About " : "",
             round(analysis->outlier_count), "outlier",
             analysis->outlier_count > 0
                 ? pp_format_text(page->measuring_canvas, INFINITY, "The strangest is %s.",
                                  *label.text ? label.text : key.text)
                 : pp_describe_absent_outliers(page));
}

static void write_classes_card(pp_page *page) {
  size_t count = pp_count_class_differences(page->analysis);
  bool is_tested = page->analysis->comparison.has_p_values;
  write_card(page, "classes", "",
             (double)(is_tested ? count : page->analysis->comparison.group_count),
             is_tested ? "class difference" : "compared group", pp_describe_top_difference(page));
}

/* A requested number of clusters is not a finding. */
static bool has_findings(const pp_report_analysis *analysis) {
  return pp_count_class_differences(analysis) || count_clear_views(analysis) ||
         analysis->outlier_count > 0 ||
         (pp_count_clusters(analysis) > 1 && !analysis->source->spec.is_set[PP_OPTION_CLUSTERS]);
}

void pp_write_summary(pp_page *page, const char *title) {
  const pp_report_analysis *analysis = page->analysis;
  const pp_dataset *dataset = analysis->dataset;
  pp_write_markup(page, "<header><button id=\"theme\" class=\"script-only\" "
                        "aria-label=\"Switch between the light and the dark theme\">◐</button>");
  pp_write_element(page, "h1", "%s", title);
  pp_write_element(page, "p", "%,lld rows, analysed by %,lld column%s",
                   (long long)pp_count_input_rows(dataset), (long long)dataset->column_count,
                   pp_get_plural_suffix((double)dataset->column_count));
  if (!has_findings(analysis))
    pp_write_markup(page, "<p class=\"verdict\">Nothing stands out from chance in this table.</p>");
  pp_write_markup(page, "<nav class=\"cards findings\">\n");
  if (analysis->class_name)
    write_classes_card(page);
  write_views_card(page);
  write_clusters_card(page);
  write_outliers_card(page);
  pp_write_markup(page, "</nav>\n");
  pp_write_element(page, "p class=\"notice\"",
                   pp_displays_sample(page)
                       ? "This page holds rows of the data: a sample of %,lld, with the strangest "
                         "among them. Share it only with those who may see the table."
                       : "This page holds rows of the data: all %,lld that were used. Share it "
                         "only with those who may see the table.",
                   (long long)page->displayed_rows.count);
  pp_write_markup(page, "</header>\n");
}
