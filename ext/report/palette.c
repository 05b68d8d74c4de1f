/* The columns that a report embeds, and the initial coloring of each view. */
#include "ext/report/page_internal.h"
#include "ext/source/view_category.h"

constexpr double SECONDS_PER_YEAR = 365.2425 * 86400;

size_t pp_find_coloring(const pp_palette *palette, const char *name) {
  for (size_t i = palette->first_column; i < palette->count; i++)
    if (sqlite3_stricmp(palette->colorings[i].name, name) == 0)
      return i;
  return 0;
}

/* Exactly one of `values`, `category`, `cells` and `flags` is set. */
typedef struct column_source {
  const char *name;
  const pp_value_list *values;
  const uint32_t *value_indices; /* for each row, an index into `values`; NULL for the row's own */
  const pp_category *category;
  const double *cells;
  const pp_column *column; /* describes `cells` */
  const bool *flags;
} column_source;

static pp_value get_source_value(const column_source *source, size_t row) {
  if (source->cells && source->column->type == PP_CATEGORICAL)
    return pp_get_level_name(source->column->levels, source->cells[row]);
  if (source->cells)
    return pp_make_numeric_value(source->cells[row]);
  if (source->flags)
    return pp_make_text(source->flags[row] ? "yes" : "no");
  if (source->category)
    return pp_get_value(&source->category->levels, source->category->codes[row]);
  return pp_get_value(source->values, source->value_indices ? source->value_indices[row] : row);
}

/* Replaces the dates in `values` with their years if each is the start of a year, as in a column of
 * years. Returns whether it did. */
static bool convert_to_years(pp_page *page, pp_value_list *values) {
  pp_value_list years = {};
  for (size_t i = 0; i < values->count; i++) {
    double seconds = pp_get_numeric_value(pp_get_value(values, i));
    if (!isnan(seconds) &&
        sqlite3_strglob("*-01-01", pp_format_date_text(page->measuring_canvas, seconds, 0).text))
      return false;
    pp_append_value(page->pool, &years,
                    pp_make_numeric_value(1970 + round(seconds / SECONDS_PER_YEAR)));
  }
  *values = years;
  return true;
}

static pp_status append_coloring(pp_page *page, column_source source) {
  pp_palette *palette = &page->palette;
  pp_value_list *values = &palette->values[palette->count];
  for (size_t i = 0; i < page->displayed_rows.count; i++)
    pp_append_value(page->pool, values,
                    get_source_value(&source, pp_get_selected_row(page->displayed_rows, i)));
  bool is_date = source.column && source.column->type == PP_DATE && !convert_to_years(page, values);
  PP_TRY(pp_check_allocations(page->pool));
  pp_color_column column = {source.name,
                            values,
                            {values->count},
                            page->weights,
                            .is_categorical =
                                source.value_indices || (source.column && source.column->levels),
                            .is_date = is_date};
  return pp_build_coloring(page->task, page->pool, column, &palette->colorings[palette->count++]);
}

/* Does nothing if the palette already contains the column, or is full. */
static pp_status add_column(pp_page *page, column_source source) {
  if (pp_find_coloring(&page->palette, source.name))
    return PP_OK;
  page->palette.is_full = page->palette.count >= PP_MAX_COLORINGS;
  return page->palette.is_full ? PP_OK : append_coloring(page, source);
}

static pp_status add_analysis_colorings(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  pp_palette *palette = &page->palette;
  palette->colorings[0] = pp_make_uniform_coloring();
  palette->count = 1;
  if (pp_count_clusters(analysis) > 1) {
    palette->cluster_coloring = palette->count;
    PP_TRY(append_coloring(page, (column_source){"cluster", &analysis->clusters.classes.labels,
                                                 analysis->cluster_indices}));
  }
  if (analysis->outlier_count > 0) {
    palette->outlier_coloring = palette->count;
    PP_TRY(append_coloring(page, (column_source){"outlier", .flags = analysis->is_outlier}));
  }
  palette->first_column = palette->count;
  if (!analysis->class_name)
    return PP_OK;
  palette->class_coloring = palette->count;
  return append_coloring(page, (column_source){analysis->class_name, &analysis->comparison.labels,
                                               analysis->class_indices});
}

/* Selects the column named by `color` or `class`, else the category that best matches the view,
 * else the outlier or cluster coloring. */
static pp_status select_view_coloring(pp_page *page, size_t view) {
  const pp_report_analysis *analysis = page->analysis;
  pp_palette *palette = &page->palette;
  const char *name = pp_get_option_text(&analysis->source->spec, PP_OPTION_COLOR);
  const pp_category *match = nullptr;
  name = name ? name : analysis->class_name;
  if (!name)
    PP_TRY(pp_find_view_category(page->task, analysis->source, &analysis->views, view, &match));
  if (match)
    PP_TRY(add_column(page, (column_source){name = match->name, .category = match}));
  bool shows_outliers =
      analysis->views.items[view].kind == PP_VIEW_OUTLIERS && palette->outlier_coloring;
  palette->view_colorings[view] = name             ? pp_find_coloring(palette, name)
                                  : shows_outliers ? palette->outlier_coloring
                                                   : palette->cluster_coloring;
  return PP_OK;
}

static pp_status add_schema_columns(pp_page *page, bool is_named_only) {
  const pp_dataset *dataset = page->analysis->dataset;
  for (size_t j = 0; j < dataset->schema.column_count && !page->palette.is_full; j++)
    if (page->is_named[j] || !is_named_only)
      PP_TRY(add_column(page, (column_source){dataset->schema.columns[j].name,
                                              .cells = dataset->columns[j],
                                              .column = &dataset->schema.columns[j]}));
  return PP_OK;
}

pp_status pp_build_palette(pp_page *page) {
  const pp_source *source = page->analysis->source;
  const pp_value_list *names = &source->spec.values[PP_OPTION_COLOR];
  PP_TRY(add_analysis_colorings(page));
  for (size_t i = 0; i < names->count; i++)
    PP_TRY(
        add_column(page, (column_source){pp_get_value(names, i).bytes, &source->plot_columns[i]}));
  if (page->palette.count + page->analysis->dataset->schema.column_count <= PP_MAX_COLORINGS)
    PP_TRY(add_schema_columns(page, false)); /* in their own order, since all of them fit */
  for (size_t view = 0; view < page->analysis->views.count; view++)
    PP_TRY(select_view_coloring(page, view));
  PP_TRY(add_schema_columns(page, true));
  PP_TRY(add_schema_columns(page, false));
  pp_assign_group_colors(page);
  return PP_OK;
}
