/* Formatting and output functions shared by the sections of a report. */
#include "ext/report/page_internal.h"

#include <string.h>

/* In text columns. */
constexpr double MAX_NAME_WIDTH = 40;

/* The longest names that fit one line on a phone, in a paragraph and in a row header. */
constexpr size_t MAX_PARAGRAPH_NAME_BYTES = 24;
constexpr size_t MAX_HEADER_NAME_BYTES = 12;

/* Returns whether a word starts at name[index], as in snake_case, dotted.names or camelCase. */
static bool is_word_start(const char *name, size_t index) {
  char previous = name[index - 1], current = name[index];
  bool is_upper = current >= 'A' && current <= 'Z';
  return strchr("_./", previous) ? is_upper || (current >= 'a' && current <= 'z')
                                 : is_upper && previous >= 'a' && previous <= 'z';
}

/* Writes `run` escaped, with a line break opportunity between the words of each name that exceeds
 * `max_name_size`. */
static void write_breakable_text(pp_page *page, pp_text_run run, size_t max_name_size) {
  char *text = run.text;
  size_t written_size = 0;
  for (size_t i = 0, name_size = 0; text[i]; i++) {
    if (i == 0 || text[i - 1] == ' ') {
      name_size = strcspn(text + i, " ");
    } else if (name_size > max_name_size && is_word_start(text, i)) {
      char next = text[i];
      text[i] = 0;
      pp_append_xml(page->output, text + written_size);
      pp_write_markup(page, "<wbr>");
      text[i] = next;
      written_size = i;
    }
  }
  pp_append_xml(page->output, text + written_size);
}

void pp_write_element(pp_page *page, const char *tag, const char *format, ...) {
  char text[PP_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  sqlite3_vsnprintf(sizeof text, text, format, arguments);
  va_end(arguments);
  pp_write_markup(page, "<%s>", tag);
  write_breakable_text(page, pp_format_text(page->measuring_canvas, INFINITY, "%s", text),
                       strcmp(tag, "th") == 0 ? MAX_HEADER_NAME_BYTES : MAX_PARAGRAPH_NAME_BYTES);
  pp_write_markup(page, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void pp_write_name(pp_page *page, const char *name) {
  write_breakable_text(page, pp_truncate_name(page, name), MAX_HEADER_NAME_BYTES);
}

void pp_write_row_header(pp_page *page, const char *name) {
  pp_write_markup(page, "<th>");
  pp_write_name(page, name);
  pp_write_markup(page, "</th>");
}

pp_text_run pp_truncate_name(const pp_page *page, const char *name) {
  return pp_format_text(page->measuring_canvas, MAX_NAME_WIDTH, "%s", name);
}

pp_text_run pp_truncate_value(const pp_page *page, pp_value value) {
  return pp_format_value_text(page->measuring_canvas, MAX_NAME_WIDTH, pp_trim_value(value));
}

pp_text_run pp_format_report_number(const pp_page *page, double value, double scale) {
  double magnitude = fabs(value);
  if (!isfinite(value))
    return pp_format_text(page->measuring_canvas, INFINITY, "–");
  if (magnitude >= 999.5 && magnitude < 1e15 && !(scale < 10))
    return pp_format_text(page->measuring_canvas, INFINITY, "%s%,lld", pp_get_sign_prefix(value),
                          llround(magnitude));
  double digit_count = fmin(15, fmax(3, floor(log10(magnitude)) - floor(log10(scale)) + 2));
  return pp_format_text(page->measuring_canvas, INFINITY, "%s%.*g", pp_get_sign_prefix(value),
                        (int)digit_count, magnitude);
}

pp_text_run pp_format_cell(const pp_page *page, const pp_column *column, double cell,
                           double scale) {
  if (column->type == PP_DATE && isfinite(cell))
    return pp_format_date_text(page->measuring_canvas, cell, scale);
  if (column->type != PP_CATEGORICAL)
    return pp_format_report_number(page, cell, scale);
  pp_value level = pp_get_level_name(column->levels, cell);
  return pp_truncate_value(page,
                           level.type ? level : pp_make_text(isnan(cell) ? "missing" : "(other)"));
}

pp_text_run pp_format_percentage(const pp_page *page, double fraction) {
  if (isnan(fraction))
    return pp_format_text(page->measuring_canvas, INFINITY, "–");
  const char *format = fraction > 0 && fraction < 0.005            ? "<1%%"
                       : fraction >= 0.995 && fraction < 1 - 1e-12 ? ">99%%"
                                                                   : "%.0f%%";
  return pp_format_text(page->measuring_canvas, INFINITY, format, 100 * fraction);
}

pp_text_run pp_format_group_size(const pp_page *page, double size, double total_size) {
  const char *unit = page->analysis->dataset->weights ? "by weight" : size == 1 ? "row" : "rows";
  return pp_format_text(page->measuring_canvas, INFINITY, "%s%s %s, %s",
                        pp_is_sampled(page->analysis) ? "about " : "",
                        pp_format_report_number(page, size, size).text, unit,
                        pp_format_percentage(page, size / total_size).text);
}

void pp_begin_group_card(pp_page *page, size_t coloring_index, pp_value label, const char *name,
                         pp_text_run size_text) {
  const pp_coloring *coloring = &page->palette.colorings[coloring_index];
  const pp_color_level *level = pp_find_group_level(coloring, label);
  pp_write_markup(page, "<li class=\"card group\"><h3>");
  if (level->style.shape != PP_OTHER_SHAPE)
    pp_write_markup(page, "<button class=\"script-only\" data-group=\"%d:%d\">Select</button>",
                    (int)coloring_index, (int)(level - coloring->levels));
  pp_write_markup(page, "<span class=\"dot\" style=\"background:#%06x\"></span>", level->style.rgb);
  pp_write_name(page, name);
  pp_write_markup(page, " ");
  pp_write_element(page, "small", "%s", size_text.text);
  pp_write_markup(page, "</h3>");
}
