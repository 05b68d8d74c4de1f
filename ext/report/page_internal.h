/* The state of a report being written. Write errors are deferred: they are recorded in the pool or
 * in `output`, and checked when the page is complete. */
#ifndef PP_REPORT_PAGE_INTERNAL_H
#define PP_REPORT_PAGE_INTERNAL_H

#include "ext/plot/figure.h"
#include "ext/report/analysis_internal.h"

constexpr size_t PP_MAX_COLORINGS = 48;

/* The columns that the page embeds, with their colorings. Index 0 is the uniform coloring, so 0
 * also means that a coloring is absent. */
typedef struct pp_palette {
  size_t count;
  pp_coloring colorings[PP_MAX_COLORINGS];
  pp_value_list values[PP_MAX_COLORINGS]; /* one per displayed row */
  size_t cluster_coloring, outlier_coloring, class_coloring, view_colorings[PP_MAX_VIEWS];
  size_t first_column; /* the preceding colorings are results of the analysis */
  bool is_full;        /* a column was omitted for lack of capacity */
} pp_palette;

typedef struct pp_page {
  pp_task *task;
  pp_pool *pool;
  const pp_report_analysis *analysis;
  sqlite3_str *output;
  pp_canvas *measuring_canvas; /* measures text and panels, and is never drawn on */

  pp_selection displayed_rows; /* the rows embedded in the page, ascending */
  const double *weights;       /* one per displayed row; NULL for unit weights */
  size_t listed_outlier_count; /* the leading ranked outliers, which are all displayed */
  const pp_value_list *labels; /* one per row of the dataset; NULL if only keys name rows */
  bool *is_named;              /* for each column of the schema, whether a finding names it */
  pp_palette palette;

  size_t figure_count; /* the views, then the clusters */
  pp_figure figures[PP_MAX_VIEWS + 1];
} pp_page;

/* Writes unescaped markup with SQLite's printf. The arguments must not contain user-supplied text.
 */
#define pp_write_markup(page, ...) sqlite3_str_appendf((page)->output, __VA_ARGS__)

/* Writes an element with escaped text, which may be user-supplied. `tag` may include attributes. */
void pp_write_element(pp_page *page, const char *tag, const char *format, ...);

/* Writes the user-supplied `name`, escaped, with line break opportunities between its words. */
void pp_write_name(pp_page *page, const char *name);

/* Writes a `th` element with pp_write_name. */
void pp_write_row_header(pp_page *page, const char *name);

/* Truncate user-supplied text to the maximum name width. */
pp_text_run pp_truncate_name(const pp_page *page, const char *name);
pp_text_run pp_truncate_value(const pp_page *page, pp_value value);

/* Formats `value` with enough digits to resolve a difference of `scale` / 10. */
pp_text_run pp_format_report_number(const pp_page *page, double value, double scale);

/* Formats a `cell` of the dataset as a level, a date, or a number as above. */
pp_text_run pp_format_cell(const pp_page *page, const pp_column *column, double cell, double scale);

/* Formats a fraction as a percentage, which is 0% or 100% only if that is exact. */
pp_text_run pp_format_percentage(const pp_page *page, double fraction);

/* Formats the weighted row count of a group, and its fraction of `total_size`. */
pp_text_run pp_format_group_size(const pp_page *page, double size, double total_size);

static inline const char *pp_get_plural_suffix(double count) {
  return count == 1 ? "" : "s";
}

/* rows.c. Each `row_index` is an index in the dataset. */

/* Sets the fields of `page` from displayed_rows to labels, for at most `max_row_count` rows. */
pp_status pp_select_displayed_rows(pp_page *page, size_t max_row_count);

/* Returns the index of a displayed row among page->displayed_rows. */
size_t pp_find_displayed_row(const pp_page *page, size_t row_index);

bool pp_displays_sample(const pp_page *page);
const char *pp_get_key_name(const pp_page *page);
pp_value pp_get_row_key(const pp_page *page, size_t row_index);
pp_text_run pp_format_row_key(const pp_page *page, size_t row_index);

/* Returns an empty text if the row has no label. */
pp_text_run pp_format_row_label(const pp_page *page, size_t row_index);

/* Converts a BLOB to hexadecimal text, and returns any other value unchanged. */
pp_value pp_convert_to_printable(const pp_page *page, pp_value value);

/* figures.c */

/* Appends to page->figures a figure of the displayed rows on the first two directions of `fit`. */
pp_status pp_add_report_figure(pp_page *page, const pp_fit *fit, size_t coloring_index,
                               const char *title);

/* Returns the title of the horizontal (0) or vertical (1) axis. */
pp_text_run pp_format_report_axis_title(const pp_page *page, const pp_figure *figure, size_t axis);

/* Writes the SVG that is shown in print and without JavaScript. */
pp_status pp_write_static_plot(pp_page *page, const pp_figure *figure);

/* Writes a `figure` element in which the script shows page->figures[figure_index]. `labels` has one
 * value per row of the dataset, or is NULL. */
pp_status pp_write_linked_plot(pp_page *page, size_t figure_index, size_t coloring_index,
                               const pp_value_list *labels);

/* palette.c and group_colors.c */

pp_status pp_build_palette(pp_page *page);

/* Returns the index in `palette` of the column `name`, or 0 if it is absent. */
size_t pp_find_coloring(const pp_palette *palette, const char *name);

/* Replaces the default colors of the palette, so that a color denotes one group in all plots. */
void pp_assign_group_colors(pp_page *page);

/* Returns the level of `coloring` for the group `label`, or the level that pools small groups. */
const pp_color_level *pp_find_group_level(const pp_coloring *coloring, pp_value label);

/* Opens the card of a cluster or class, and writes its heading. */
void pp_begin_group_card(pp_page *page, size_t coloring_index, pp_value label, const char *name,
                         pp_text_run size_text);

/* Writes the fraction of each class in `cluster`. */
void pp_write_class_fractions(pp_page *page, size_t cluster);

/* Returns the index of the first clear view of `kind`, or PP_MAX_VIEWS. */
size_t pp_find_clear_view(const pp_report_analysis *analysis, pp_view_kind kind);

/* The sentences that the summary and a section share. Each is empty if it does not apply. */
pp_text_run pp_describe_top_difference(const pp_page *page);
pp_text_run pp_describe_class_range(const pp_page *page);
pp_text_run pp_describe_absent_clusters(const pp_page *page);
pp_text_run pp_describe_absent_outliers(const pp_page *page);

/* Sets is_named for the columns that the sections mention. */
void pp_mark_class_columns(pp_page *page);
void pp_mark_view_columns(pp_page *page);
void pp_mark_cluster_columns(pp_page *page);
void pp_mark_outlier_columns(pp_page *page);

typedef enum pp_section {
  PP_SECTION_CLASSES,
  PP_SECTION_VIEWS,
  PP_SECTION_CLUSTERS,
  PP_SECTION_OUTLIERS,
  PP_SECTION_COLUMNS
} pp_section;

/* Writes the queries that give the findings of `section` as tables, and closes the section. */
void pp_end_section(pp_page *page, pp_section section);

/* The parts of the page, in document order. */
void pp_write_summary(pp_page *page, const char *title);
void pp_write_classes(pp_page *page);
pp_status pp_write_views(pp_page *page);
pp_status pp_write_clusters(pp_page *page);
pp_status pp_write_outliers(pp_page *page);
pp_status pp_write_columns(pp_page *page);
void pp_write_script_data(pp_page *page);

#endif
