/* The columns section of a report: the rows and columns that were used, and those left out. */
#include "ext/plot/value_range.h"
#include "ext/report/page_internal.h"

#include <string.h>

/* With more variables, only those that a finding names are listed. */
constexpr size_t MAX_LISTED_COLUMNS = 50;
constexpr size_t MAX_NAMED_COLUMNS = 150;

constexpr size_t MAX_LISTED_LEVELS = 5;

static void write_row_summary(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  const pp_dataset *dataset = analysis->dataset;
  const pp_fit *fit = &analysis->source->state.fit;
  long long excluded_count = (long long)fit->excluded_row_count, incomplete_count = 0;
  for (size_t i = 0; i < analysis->fitted_rows.count; i++)
    incomplete_count += !pp_is_row_complete(dataset, pp_get_selected_row(analysis->fitted_rows, i));
  if (pp_is_sampled(analysis))
    pp_write_markup(page, "The findings rest on a sample of %,lld rows. ",
                    (long long)dataset->row_count);
  else if (!excluded_count)
    pp_write_markup(page, "Every row was used. ");
  if (excluded_count)
    pp_write_markup(page, "%,lld row%s left out, for lack of values%s%s. ", excluded_count,
                    excluded_count == 1 ? " was" : "s were", dataset->weights ? " or weight" : "",
                    analysis->class_name && pp_is_sampled(analysis) ? " or class" : "");
  if (incomplete_count)
    pp_write_markup(page, "In %,lld row%s, missing values were estimated from the others. ",
                    incomplete_count, pp_get_plural_suffix((double)incomplete_count));
  if (dataset->weights)
    pp_write_markup(page, "Rows count by their weights. ");
}

/* Formats the range of a number or date, or the level count of a categorical variable. */
static pp_status format_variable_range(pp_page *page, size_t variable, pp_text_run *text) {
  const pp_dataset *dataset = page->analysis->dataset;
  const pp_column *column = &dataset->schema.columns[variable];
  if (column->type == PP_CATEGORICAL) {
    size_t level_count = column->levels->names.count;
    *text = pp_format_text(page->measuring_canvas, INFINITY, "%,lld level%s",
                           (long long)level_count, pp_get_plural_suffix((double)level_count));
    for (size_t i = 0; i < level_count && level_count <= MAX_LISTED_LEVELS; i++)
      *text = pp_format_text(page->measuring_canvas, INFINITY, "%s%s %s", text->text, i ? "," : ":",
                             pp_format_cell(page, column, (double)i, 0).text);
    return PP_OK;
  }
  pp_value_range range;
  PP_TRY(pp_compute_value_range(page->task, dataset->columns[variable], nullptr, dataset->row_count,
                                &range));
  double scale = range.maximum - range.minimum;
  *text = pp_format_text(page->measuring_canvas, INFINITY, "%s to %s",
                         pp_format_cell(page, column, range.minimum, scale).text,
                         pp_format_cell(page, column, range.maximum, scale).text);
  return PP_OK;
}

static pp_status write_variable(pp_page *page, size_t variable) {
  const char *note = page->analysis->column_notes[variable];
  const pp_dataset *dataset = page->analysis->dataset;
  const char *transform =
      pp_describe_plot_transform(&page->analysis->source->state.fit.preparation, variable);
  long long missing_count = (long long)pp_count_missing_in_column(dataset, variable);
  pp_text_run range_text,
      missing_text = pp_format_text(page->measuring_canvas, INFINITY,
                                    missing_count ? "; %,lld missing" : "", missing_count);
  PP_TRY(format_variable_range(page, variable, &range_text));
  pp_write_markup(page, "<tr>");
  pp_write_row_header(page, dataset->schema.columns[variable].name);
  pp_write_element(page, "td", "%s%s%s%s%s%s", range_text.text, missing_text.text,
                   transform ? "; " : "", transform, note ? "; " : "", note);
  pp_write_markup(page, "</tr>\n");
  return PP_OK;
}

static void write_reduction_summary(pp_page *page) {
  const pp_preparation *preparation = &page->analysis->source->state.fit.preparation;
  long long column_count = (long long)page->analysis->dataset->column_count;
  if (preparation->is_truncated)
    pp_write_markup(page,
                    "For the views, the %,lld columns were reduced to %,lld principal components. ",
                    column_count, (long long)preparation->whitener.column_count);
  if (page->palette.is_full)
    pp_write_markup(page, "Colours, row lists and CSV files have %d of the columns.",
                    (int)(page->palette.count - page->palette.first_column));
}

static void begin_column_table(pp_page *page, const char *heading, size_t column_count) {
  pp_write_markup(page,
                  "<div class=\"card\"><h3>%s <small>%,lld column%s</small></h3><table><tbody>\n",
                  heading, (long long)column_count, pp_get_plural_suffix((double)column_count));
}

/* `description` completes "The other 5". */
static void end_column_table(pp_page *page, size_t omitted_count, const char *description) {
  pp_write_markup(page, "</tbody></table>");
  if (omitted_count)
    pp_write_element(page, "small", "The other %,lld %s. The SQL below lists them.",
                     (long long)omitted_count, description);
  pp_write_markup(page, "</div>\n");
}

static pp_status write_variables(pp_page *page) {
  size_t column_count = page->analysis->dataset->column_count, listed_count = 0;
  bool is_wide = column_count > MAX_LISTED_COLUMNS;
  begin_column_table(page, "Used", column_count);
  for (size_t j = 0; j < column_count && listed_count < MAX_NAMED_COLUMNS; j++)
    if (!is_wide || page->is_named[j]) {
      PP_TRY(write_variable(page, j));
      listed_count++;
    }
  end_column_table(page, column_count - listed_count,
                   page->analysis->source->state.fit.preparation.is_truncated
                       ? "were reduced to components, together with these, which the findings name"
                       : "were used too, together with these, which the findings name");
  return PP_OK;
}

static void write_unused_column(pp_page *page, const pp_unused_column *column) {
  bool has_coloring = pp_find_coloring(&page->palette, column->name);
  bool is_only_type = column->type_name && strcmp(column->reason, "text") == 0;
  pp_write_markup(page, "<tr>");
  pp_write_row_header(page, column->name);
  pp_write_element(page, "td", "%s%s%s%s", is_only_type ? column->type_name : column->reason,
                   has_coloring ? "; it can colour the views" : "", column->diagnostic ? "; " : "",
                   column->diagnostic);
  pp_write_markup(page, "</tr>\n");
}

static void write_unused_columns(pp_page *page) {
  const pp_source *source = page->analysis->source;
  size_t listed_count = pp_min(source->unused_count, MAX_LISTED_COLUMNS);
  begin_column_table(page, "Left out", source->unused_count);
  for (size_t j = 0; j < listed_count; j++)
    write_unused_column(page, &source->unused_columns[j]);
  end_column_table(page, source->unused_count - listed_count, "were left out too");
}

pp_status pp_write_columns(pp_page *page) {
  pp_write_markup(page, "<section id=\"columns\"><h2>What was used</h2><p>");
  write_row_summary(page);
  write_reduction_summary(page);
  pp_write_markup(page, "</p>\n<div class=\"columns\">");
  PP_TRY(write_variables(page));
  if (page->analysis->source->unused_count)
    write_unused_columns(page);
  pp_write_markup(page, "</div>");
  pp_end_section(page, PP_SECTION_COLUMNS);
  return PP_OK;
}
