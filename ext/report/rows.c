/* The rows that a report embeds, and their keys and labels. */
#include "core/data/dictionary.h"
#include "core/data/row_sampling.h"
#include "ext/input/row_sink.h"
#include "ext/report/page_internal.h"
#include "ext/text/strings.h"

#include <stdlib.h>

constexpr size_t MIN_LISTED_OUTLIERS = 5;

/* In a sample, at most one row in this many is a listed outlier. */
constexpr size_t ROWS_PER_LISTED_OUTLIER = 4;

static int compare_indices(const void *a, const void *b) {
  return (*(const uint32_t *)a > *(const uint32_t *)b) -
         (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* A random sample would omit most of the listed outliers, so they are added to it. */
static pp_status sample_displayed_rows(pp_page *page, size_t max_row_count) {
  const pp_report_analysis *analysis = page->analysis;
  page->listed_outlier_count =
      pp_min(page->listed_outlier_count, max_row_count / ROWS_PER_LISTED_OUTLIER);
  pp_selection sample;
  PP_TRY(pp_sample_rows(page->pool, analysis->dataset, analysis->fitted_rows,
                        max_row_count - page->listed_outlier_count,
                        analysis->source->spec.options.seed, &sample));
  size_t index_count = sample.count + page->listed_outlier_count, unique_count = 0;
  uint32_t *indices = PP_ALLOCATE(page->pool, uint32_t, index_count);
  if (!indices)
    return PP_NO_MEMORY;
  for (size_t i = 0; i < index_count; i++)
    indices[i] =
        (uint32_t)(i < sample.count ? pp_get_selected_row(sample, i)
                                    : analysis->ranked_outliers[i - sample.count].row_index);
  qsort(indices, index_count, sizeof *indices, compare_indices);
  for (size_t i = 0; i < index_count; i++)
    if (!unique_count || indices[i] != indices[unique_count - 1])
      indices[unique_count++] = indices[i];
  page->displayed_rows = (pp_selection){unique_count, indices};
  return PP_OK;
}

/* The default label is used only if it has a distinct value for at least half of the rows. */
static pp_status select_labels(pp_page *page) {
  const pp_source *source = page->analysis->source;
  const pp_value_list *labels = &source->plot_columns[source->spec.values[PP_OPTION_COLOR].count];
  PP_SCOPED_POOL(scratch);
  pp_dictionary distinct = {};
  for (size_t i = 0; i < page->displayed_rows.count; i++) {
    pp_value label = pp_get_value(labels, pp_get_selected_row(page->displayed_rows, i));
    if (label.type != PP_NULL)
      pp_intern_value(&scratch, &distinct, label);
  }
  if (source->spec.is_set[PP_OPTION_LABEL] ||
      2 * distinct.values.count >= page->displayed_rows.count)
    page->labels = labels;
  return pp_check_allocations(&scratch);
}

pp_status pp_select_displayed_rows(pp_page *page, size_t max_row_count) {
  const pp_report_analysis *analysis = page->analysis;
  size_t flagged_count = 0;
  while (flagged_count < analysis->ranked_count &&
         analysis->ranked_outliers[flagged_count].is_outlier)
    flagged_count++;
  page->listed_outlier_count =
      pp_min(analysis->ranked_count, pp_max(MIN_LISTED_OUTLIERS, flagged_count));
  page->displayed_rows = analysis->fitted_rows;
  if (analysis->fitted_rows.count > max_row_count)
    PP_TRY(sample_displayed_rows(page, max_row_count));
  else
    page->weights = pp_gather_row_weights(page->pool, analysis->dataset, analysis->fitted_rows);
  PP_TRY(pp_check_allocations(page->pool));
  return select_labels(page);
}

size_t pp_find_displayed_row(const pp_page *page, size_t row_index) {
  pp_selection rows = page->displayed_rows;
  if (!rows.indices)
    return row_index;
  const uint32_t *match = bsearch(&(uint32_t){(uint32_t)row_index}, rows.indices, rows.count,
                                  sizeof *match, compare_indices);
  return (size_t)(match - rows.indices);
}

bool pp_displays_sample(const pp_page *page) {
  return page->displayed_rows.count < page->analysis->fitted_rows.count ||
         pp_is_sampled(page->analysis);
}

const char *pp_get_key_name(const pp_page *page) {
  const pp_source *source = page->analysis->source;
  const char *name =
      source->sink ? source->sink->key_name : pp_get_option_text(&source->spec, PP_OPTION_KEY);
  return name ? name : source->sink ? "row" : "id";
}

pp_value pp_get_row_key(const pp_page *page, size_t row_index) {
  const pp_value_list *keys = &page->analysis->dataset->keys;
  return keys->count ? pp_get_value(keys, row_index) : pp_make_count(row_index + 1);
}

pp_text_run pp_format_row_key(const pp_page *page, size_t row_index) {
  pp_value key = pp_get_row_key(page, row_index);
  if (key.type == PP_TEXT && !page->labels)
    return pp_truncate_value(page, key);
  return pp_format_text(
      page->measuring_canvas, INFINITY, "%s %s", pp_truncate_name(page, pp_get_key_name(page)).text,
      key.type ? pp_truncate_value(page, pp_convert_to_printable(page, key)).text : "NULL");
}

pp_text_run pp_format_row_label(const pp_page *page, size_t row_index) {
  return page->labels ? pp_truncate_value(page, pp_get_value(page->labels, row_index))
                      : (pp_text_run){};
}

pp_value pp_convert_to_printable(const pp_page *page, pp_value value) {
  if (value.type != PP_BYTES)
    return value;
  sqlite3_str *digits = sqlite3_str_new(nullptr);
  for (size_t i = 0; i < value.size; i++)
    sqlite3_str_appendf(digits, "%02X", (unsigned char)value.bytes[i]);
  return pp_make_text(pp_finish_string(page->pool, digits));
}
