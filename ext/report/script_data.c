/* Writes the rows as JSON, with the coordinates and colors of the static plots. script/data.js
 * documents the types. */
#include "core/data/dictionary.h"
#include "ext/report/page_internal.h"
#include "ext/text/number_parser.h"

#include <string.h>

constexpr size_t COORDINATE_RANGE = 1000;
constexpr int64_t MAX_EXACT_INTEGER = 1LL << 53; /* in JavaScript */

/* The approximate size of an interactive plot, in text columns and lines. It determines the gutter
 * width. */
static const pp_box PLOT_AREA = {0, 0, 72, 44};

static const char *get_separator(size_t i) {
  return i ? "," : "";
}

static void write_json_string(pp_page *page, const char *prefix, pp_text_run text) {
  pp_write_markup(page, "%s", prefix);
  pp_append_json(page->output, text.text);
}

static int compute_coordinate(const pp_axis *axis, double score, bool is_vertical) {
  double fraction = (score - axis->minimum) / (axis->maximum - axis->minimum);
  return (int)lround(COORDINATE_RANGE * (is_vertical ? 1 - fraction : fraction));
}

static void write_axis(pp_page *page, const pp_figure *figure, size_t axis_index,
                       const pp_axis *axis) {
  bool is_vertical = axis_index == 1;
  write_json_string(page, "{\"title\":", pp_format_report_axis_title(page, figure, axis_index));
  pp_write_markup(page, ",\"coordinates\":[");
  for (size_t row = 0; row < figure->rows.count; row++) {
    double score = pp_get_clipped_score(&figure->directions[axis_index], axis, row);
    pp_write_markup(page, "%s%d", get_separator(row), compute_coordinate(axis, score, is_vertical));
  }
  pp_write_markup(page, "],\"clipBounds\":[");
  if (axis->lower_gutter > 0)
    pp_write_markup(page, "%d",
                    compute_coordinate(axis,
                                       axis->minimum + PP_GUTTER_LINE_OFFSET * axis->lower_gutter,
                                       is_vertical));
  if (axis->upper_gutter > 0)
    pp_write_markup(page, "%s%d", get_separator(axis->lower_gutter > 0),
                    compute_coordinate(axis,
                                       axis->maximum - PP_GUTTER_LINE_OFFSET * axis->upper_gutter,
                                       is_vertical));
  pp_write_markup(page, "]}");
}

/* Spreads the rows of a one-dimensional figure vertically. */
static void write_jitter_axis(pp_page *page) {
  pp_write_markup(page, "{\"title\":\"rows, spread out at random\",\"coordinates\":[");
  for (size_t row = 0; row < page->displayed_rows.count; row++)
    pp_write_markup(
        page, "%s%d", get_separator(row),
        (int)(COORDINATE_RANGE / 4 + pp_hash_value(pp_make_count(row)) % (COORDINATE_RANGE / 2)));
  pp_write_markup(page, "],\"clipBounds\":[]}");
}

static void write_projection(pp_page *page, const pp_figure *figure) {
  pp_panel panel = pp_make_panel(page->measuring_canvas, PLOT_AREA, &figure->directions[0],
                                 figure->direction_count == 2 ? &figure->directions[1] : nullptr);
  pp_write_markup(page, "\n{\"coloring\":%d", (int)(figure->colorings - page->palette.colorings));
  write_json_string(
      page, ",\"note\":",
      pp_format_value_text(page->measuring_canvas, INFINITY, pp_get_value(&figure->notes, 0)));
  pp_write_markup(page, ",\"x\":");
  write_axis(page, figure, 0, &panel.frame.x);
  pp_write_markup(page, ",\"y\":");
  if (panel.y)
    write_axis(page, figure, 1, &panel.frame.y);
  else
    write_jitter_axis(page);
  pp_write_markup(page, "}");
}

static void write_color_levels(pp_page *page, const pp_coloring *coloring) {
  pp_write_markup(page, ",\"levels\":[");
  for (size_t i = 0; i < coloring->level_count; i++) {
    const pp_color_level *level = &coloring->levels[i];
    pp_write_markup(page, "%s{\"color\":\"#%06x\"", get_separator(i), level->style.rgb);
    if (coloring->name && !(coloring->is_ramp && i < PP_RAMP_STEPS))
      write_json_string(
          page, ",\"label\":", pp_format_color_level(page->measuring_canvas, coloring, level));
    pp_write_markup(page, "}");
  }
  size_t order[PP_MAX_COLOR_LEVELS] = {}, written_count = 0;
  pp_order_color_levels(coloring, order);
  pp_write_markup(page, "],\"order\":[");
  for (size_t i = 0; i < coloring->level_count; i++)
    if (coloring->levels[order[i]].total_weight > 0)
      pp_write_markup(page, "%s%d", get_separator(written_count++), (int)order[i]);
  pp_write_markup(page, "],\"rowLevels\":\"");
  for (size_t row = 0; row < page->displayed_rows.count; row++)
    pp_write_markup(page, "%c", 'A' + (int)pp_get_color_index(coloring, row));
  pp_write_markup(page, "\"");
}

/* Writes 15 significant digits if they identify `number`, and otherwise 17. */
static void write_real(pp_page *page, double number) {
  char text[32];
  pp_decimal decimal;
  sqlite3_snprintf(sizeof text, text, "%.15g", number);
  if (pp_parse_decimal(text, text + strlen(text), &decimal) &&
      pp_convert_decimal(&decimal) == number)
    pp_write_markup(page, "%s", text);
  else
    pp_write_markup(page, "%!.17g", number);
}

static void write_value(pp_page *page, pp_value value) {
  value = pp_convert_to_printable(page, value);
  if (value.type == PP_TEXT)
    pp_append_json(page->output, value.bytes);
  else if (value.type == PP_INTEGER)
    pp_write_markup(page,
                    value.integer > MAX_EXACT_INTEGER || value.integer < -MAX_EXACT_INTEGER
                        ? "\"%lld\""
                        : "%lld",
                    (long long)value.integer);
  else if (value.type == PP_REAL && isfinite(value.real))
    write_real(page, value.real);
  else
    pp_write_markup(page, "null");
}

static void write_value_array(pp_page *page, const char *property, const pp_value_list *values) {
  pp_write_markup(page, ",\"%s\":[", property);
  for (size_t i = 0; i < values->count; i++) {
    pp_write_markup(page, "%s", get_separator(i));
    write_value(page, pp_get_value(values, i));
  }
  pp_write_markup(page, "]");
}

/* `values` has one value per displayed row. A column with text is dictionary-encoded. */
static void write_column(pp_page *page, const char *name, const pp_value_list *values,
                         bool is_derived) {
  pp_write_markup(page, "{\"name\":");
  pp_append_json(page->output, pp_format_text(page->measuring_canvas, INFINITY, "%s", name).text);
  pp_dictionary dictionary = {};
  pp_value_list indices = {};
  for (size_t row = 0; values->heap_size && row < values->count; row++)
    pp_append_value(
        page->pool, &indices,
        pp_make_count(pp_intern_value(page->pool, &dictionary, pp_get_value(values, row))));
  bool is_encoded = indices.count && 2 * dictionary.values.count <= indices.count;
  if (is_encoded)
    write_value_array(page, "dictionary", &dictionary.values);
  write_value_array(page, "values", is_encoded ? &indices : values);
  pp_write_markup(page, "%s}", is_derived ? ",\"isDerived\":true" : "");
}

static pp_value_list format_dates(pp_page *page, const pp_value_list *dates) {
  pp_value_list texts = {};
  for (size_t i = 0; i < dates->count; i++) {
    double seconds = pp_get_numeric_value(pp_get_value(dates, i));
    pp_text_run text = pp_format_date_text(page->measuring_canvas, seconds, 0);
    pp_append_value(page->pool, &texts, pp_make_text(isnan(seconds) ? nullptr : text.text));
  }
  return texts;
}

static void write_coloring(pp_page *page, size_t index) {
  const pp_coloring *coloring = &page->palette.colorings[index];
  write_json_string(
      page, "\n{\"name\":", pp_truncate_name(page, coloring->name ? coloring->name : "nothing"));
  write_color_levels(page, coloring);
  if (coloring->is_ramp) {
    write_json_string(page, ",\"ramp\":[",
                      pp_format_ramp_limit(page->measuring_canvas, coloring, false));
    write_json_string(page, ",", pp_format_ramp_limit(page->measuring_canvas, coloring, true));
    pp_write_markup(page, "]");
  }
  if (coloring->name) {
    pp_write_markup(page, ",\"column\":");
    pp_value_list values = coloring->is_date ? format_dates(page, &page->palette.values[index])
                                             : page->palette.values[index];
    write_column(page, coloring->name, &values, index < page->palette.first_column);
  }
  pp_write_markup(page, "}");
}

static void write_keys_and_labels(pp_page *page) {
  pp_value_list keys = {}, labels = {};
  for (size_t i = 0; i < page->displayed_rows.count; i++) {
    size_t row = pp_get_selected_row(page->displayed_rows, i);
    pp_append_value(page->pool, &keys, pp_get_row_key(page, row));
    if (page->labels)
      pp_append_value(page->pool, &labels, pp_get_value(page->labels, row));
  }
  pp_write_markup(page, ",\n\"key\":");
  write_column(page, pp_get_key_name(page), &keys, false);
  if (!page->labels)
    return;
  const pp_source *source = page->analysis->source;
  const char *label_name =
      source->label_name ? source->label_name : pp_get_option_text(&source->spec, PP_OPTION_LABEL);
  pp_write_markup(page, ",\n\"label\":");
  write_column(page, label_name, &labels, false);
}

static void write_marker_styles(pp_page *page) {
  const pp_dataset *dataset = page->analysis->dataset;
  pp_selection rows = page->displayed_rows;
  double mean_weight = pp_sum_row_weights(dataset, rows) / (double)rows.count;
  pp_write_markup(page, ",\n\"sizes\":[");
  for (size_t i = 0; page->weights && i < rows.count; i++)
    pp_write_markup(page, "%s%.2g", get_separator(i),
                    pp_compute_marker_scale(page->weights[i], mean_weight));
  pp_write_markup(page, "],\n\"imputedRows\":[");
  for (size_t i = 0, written_count = 0; i < rows.count; i++)
    if (!pp_is_row_complete(dataset, pp_get_selected_row(rows, i)))
      pp_write_markup(page, "%s%d", get_separator(written_count++), (int)i);
  pp_write_markup(page, "]");
}

void pp_write_script_data(pp_page *page) {
  pp_write_markup(page, "<script type=\"application/json\" id=\"data\">{\"isSample\":%s",
                  pp_displays_sample(page) ? "true" : "false");
  write_keys_and_labels(page);
  write_marker_styles(page);
  pp_write_markup(page, ",\n\"projections\":[");
  for (size_t i = 0; i < page->figure_count; i++) {
    pp_write_markup(page, "%s", get_separator(i));
    write_projection(page, &page->figures[i]);
  }
  pp_write_markup(page, "],\n\"colorings\":[");
  for (size_t i = 0; i < page->palette.count && pp_check_interrupt(page->task) == PP_OK; i++) {
    pp_write_markup(page, "%s", get_separator(i));
    write_coloring(page, i);
  }
  pp_write_markup(page, "]}</script>\n");
}
