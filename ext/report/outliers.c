/* The outliers section of a report: a table of rows with their reasons, and a linked plot. */
#include "ext/report/page_internal.h"

/* The highest-ranked outliers that the static plot names. */
constexpr size_t MAX_PLOT_LABELS = 8;

void pp_mark_outlier_columns(pp_page *page) {
  for (size_t i = 0; i < page->listed_outlier_count; i++)
    page->is_named[page->analysis->ranked_outliers[i].attribution.variable_index] = true;
}

pp_text_run pp_describe_absent_outliers(const pp_page *page) {
  size_t view = pp_find_clear_view(page->analysis, PP_VIEW_OUTLIERS);
  return pp_format_text(page->measuring_canvas, INFINITY,
                        view < PP_MAX_VIEWS
                            ? "View %d has far rows, but none is too far out for chance by itself."
                            : "No row is too far out for chance.",
                        (int)view + 1);
}

static void write_reason(pp_page *page, pp_attribution attribution) {
  const pp_column *column = &page->analysis->dataset->schema.columns[attribution.variable_index];
  double deviation = fabs(attribution.value - attribution.expected_value);
  pp_write_element(page, "td class=\"reason\"", "%s is %s, where its other values suggest %s%s.",
                   pp_truncate_name(page, column->name).text,
                   pp_format_cell(page, column, attribution.value, deviation / 10).text,
                   column->type == PP_CATEGORICAL ? "" : "about ",
                   pp_format_cell(page, column, attribution.expected_value, deviation).text);
}

static void write_outlier_row(pp_page *page, const pp_ranked_outlier *row) {
  pp_text_run label = pp_format_row_label(page, row->row_index),
              key = pp_format_row_key(page, row->row_index);
  pp_write_markup(page, "<tr data-row=\"%d\"><th>",
                  (int)pp_find_displayed_row(page, row->row_index));
  pp_write_name(page, *label.text ? label.text : key.text);
  if (*label.text)
    pp_write_element(page, "small", "%s", key.text);
  pp_write_markup(page, "</th>");
  write_reason(page, row->attribution);
  pp_write_markup(page, "<td class=\"number\">%s</td></tr>\n",
                  row->is_outlier ? "<span class=\"tag alert\">outlier</span>" : "");
}

/* Returns a name for each of the top outliers, at its index in the dataset, and NULL elsewhere. */
static pp_value_list build_plot_labels(pp_page *page) {
  const pp_ranked_outlier *outliers = page->analysis->ranked_outliers;
  size_t count = pp_min(MAX_PLOT_LABELS, page->listed_outlier_count), end_row = 0;
  while (count && !outliers[count - 1].is_outlier)
    count--;
  for (size_t i = 0; i < count; i++)
    end_row = pp_max(end_row, outliers[i].row_index + 1);
  pp_value_list labels = {};
  for (size_t row = 0; row < end_row && !page->pool->has_failed; row++) {
    size_t rank = 0;
    while (rank < count && outliers[rank].row_index != row)
      rank++;
    if (rank == count) {
      pp_append_value(page->pool, &labels, pp_make_null());
      continue;
    }
    pp_text_run label = pp_format_row_label(page, row), key = pp_format_row_key(page, row);
    pp_append_value(page->pool, &labels, pp_make_text(*label.text ? label.text : key.text));
  }
  return labels;
}

static void write_introduction(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  double count = round(analysis->outlier_count);
  int listed_count = (int)page->listed_outlier_count;
  pp_write_markup(page, "<p>");
  if (count > 0)
    pp_write_markup(page,
                    "%s%,lld row%s too far from the rest for chance, with false alarms held to "
                    "%g%%.",
                    pp_is_sampled(analysis) ? "About " : "", llround(count),
                    count == 1 ? " lies" : "s lie", 100 * analysis->source->spec.options.alpha);
  else
    pp_write_markup(page, "%s", pp_describe_absent_outliers(page).text);
  pp_write_markup(page,
                  count == listed_count  ? " All %d are listed, strangest first"
                  : count > listed_count ? " The list stops at the %d strangest"
                                         : " The %d strangest rows are listed",
                  listed_count);
  pp_write_markup(page,
                  ", each with the value that is most unexpected.%s<span class=\"script-only\"> "
                  "Choose a row in the list or in the plot to mark it in both.</span></p>\n",
                  count > listed_count ? " The SQL below gives the rest." : "");
}

pp_status pp_write_outliers(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  pp_write_markup(page, "<section id=\"outliers\"><h2>Who does not belong</h2>");
  write_introduction(page);
  pp_write_markup(page, "<div class=\"split\">");
  size_t view = pp_find_clear_view(analysis, PP_VIEW_OUTLIERS);
  pp_value_list labels = build_plot_labels(page);
  PP_TRY(pp_write_linked_plot(page, view < PP_MAX_VIEWS ? view : 0, page->palette.outlier_coloring,
                              &labels));
  pp_write_markup(page, "<div class=\"card\" id=\"outlier-table\"><table><tbody>\n");
  for (size_t i = 0; i < page->listed_outlier_count; i++)
    write_outlier_row(page, &analysis->ranked_outliers[i]);
  pp_write_markup(page, "</tbody></table></div></div>");
  pp_end_section(page, PP_SECTION_OUTLIERS);
  return PP_OK;
}
