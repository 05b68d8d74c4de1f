/* The parts of a report that the option `class` adds. */
#include "ext/report/page_internal.h"
#include "ext/text/comparison_text.h"

constexpr size_t MAX_NAMED_CLASSES = 4; /* in the card of a cluster */
constexpr size_t MAX_LISTED_DIFFERENCES = 10;
constexpr size_t MAX_CARD_DIFFERENCES = 3;

static pp_text_run format_class_label(const pp_page *page, size_t class_index) {
  return pp_truncate_value(page, pp_get_value(&page->analysis->comparison.labels, class_index));
}

typedef struct class_range {
  size_t class_index, min_cluster, max_cluster;
  double minimum, maximum;
} class_range;

static class_range compute_class_range(pp_matrix fractions, size_t class_index) {
  class_range range = {class_index, .minimum = 1};
  for (size_t cluster = 0; cluster < fractions.row_count; cluster++) {
    double fraction = pp_get_row(fractions, cluster)[class_index];
    if (isless(fraction, range.minimum))
      range.minimum = fraction, range.min_cluster = cluster;
    if (isgreater(fraction, range.maximum))
      range.maximum = fraction, range.max_cluster = cluster;
  }
  return range;
}

/* Describes the class with the widest range. Two classes have equal ranges, so the smaller is used.
 */
pp_text_run pp_describe_class_range(const pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  size_t class_count = analysis->comparison.labels.count;
  class_range widest = {};
  for (size_t i = 0; i < class_count; i++) {
    class_range range = compute_class_range(analysis->class_fractions, i);
    if (class_count == 2
            ? analysis->comparison.group_sizes[i] <= analysis->comparison.group_sizes[!i]
            : range.maximum - range.minimum > widest.maximum - widest.minimum)
      widest = range;
  }
  if (widest.maximum <= widest.minimum)
    return (pp_text_run){};
  return pp_format_text(
      page->measuring_canvas, INFINITY, "%s = %s runs from %s in cluster %d to %s in cluster %d.",
      pp_truncate_name(page, analysis->class_name).text,
      format_class_label(page, widest.class_index).text,
      pp_format_percentage(page, widest.minimum).text, (int)widest.min_cluster + 1,
      pp_format_percentage(page, widest.maximum).text, (int)widest.max_cluster + 1);
}

/* Returns the rank of values[index], from 0 for the largest. Ties are ranked by index. */
static size_t count_larger_values(const double *values, size_t count, size_t index) {
  size_t larger_count = 0;
  for (size_t i = 0; i < count; i++)
    larger_count += values[i] > values[index] || (values[i] == values[index] && i < index);
  return larger_count;
}

void pp_write_class_fractions(pp_page *page, size_t cluster) {
  const pp_report_analysis *analysis = page->analysis;
  const pp_coloring *coloring = &page->palette.colorings[page->palette.class_coloring];
  const double *fractions = pp_get_row(analysis->class_fractions, cluster);
  size_t class_count = analysis->comparison.labels.count, named_count = 0;
  pp_write_markup(page, "<div class=\"class-bar\">");
  for (size_t i = 0; i < class_count; i++)
    if (fractions[i] > 0)
      pp_write_markup(
          page, "<span style=\"flex:%.1f;background:#%06x\"></span>", 100 * fractions[i],
          pp_find_group_level(coloring, pp_get_value(&analysis->comparison.labels, i))->style.rgb);
  pp_write_markup(page, "</div><p class=\"class-fractions\">");
  pp_write_name(page, analysis->class_name);
  for (size_t i = 0; i < class_count; i++)
    if (fractions[i] > 0 && count_larger_values(fractions, class_count, i) < MAX_NAMED_CLASSES) {
      pp_write_markup(page, named_count++ ? ", " : ": ");
      pp_write_element(page, "span", "%s %s", pp_format_percentage(page, fractions[i]).text,
                       format_class_label(page, i).text);
    }
  pp_write_markup(page, "%s</p>", named_count ? "" : ": missing");
}

/* If the columns were not tested, the largest differences are listed regardless. */
static bool is_listed(const pp_comparison *comparison, const pp_difference *difference) {
  return comparison->has_p_values ? difference->is_different : difference->effect > 0;
}

void pp_mark_class_columns(pp_page *page) {
  const pp_comparison *comparison = &page->analysis->comparison;
  for (size_t i = 0; i < pp_min(comparison->difference_count, MAX_LISTED_DIFFERENCES); i++) {
    size_t column =
        pp_find_schema_column(&page->analysis->dataset->schema, comparison->differences[i].name);
    if (column != PP_NO_COLUMN && is_listed(comparison, &comparison->differences[i]))
      page->is_named[column] = true;
  }
}

pp_text_run pp_describe_top_difference(const pp_page *page) {
  const pp_comparison *comparison = &page->analysis->comparison;
  const pp_difference *difference = comparison->differences,
                      *end = difference + comparison->difference_count;
  while (difference < end && !is_listed(comparison, difference))
    difference++;
  return pp_format_text(page->measuring_canvas, INFINITY, "%s.",
                        difference < end ? pp_format_difference(page->pool, comparison, difference,
                                                                difference->leading_group)
                                         : "The classes differ no more than chance explains");
}

static void write_difference_row(pp_page *page, const pp_difference *difference) {
  const pp_comparison *comparison = &page->analysis->comparison;
  pp_write_markup(page, "<tr>");
  pp_write_element(
      page, "td", "%s",
      pp_format_difference(page->pool, comparison, difference, difference->leading_group));
  pp_write_markup(
      page,
      "<td class=\"bar\" title=\"effect %.2f\"><span style=\"width:%.0f%%\"></span></td>"
      "</tr>\n",
      difference->effect, 100 * difference->effect);
}

static void write_differences(pp_page *page) {
  const pp_comparison *comparison = &page->analysis->comparison;
  size_t count = pp_count_class_differences(page->analysis);
  if (!count && comparison->has_p_values) {
    pp_write_element(page, "p", "%s", pp_describe_top_difference(page).text);
    return;
  }
  pp_write_markup(page,
                  "<p>%s, largest first. A bar runs from no difference to classes that do not "
                  "overlap.%s</p>\n<div class=\"card\" id=\"differences\"><table><tbody>\n",
                  comparison->has_p_values ? "These differences are unlikely to be chance"
                                           : "The weights allow no test of these differences",
                  count > MAX_LISTED_DIFFERENCES ? " The SQL below gives the smaller ones." : "");
  for (size_t i = 0, listed_count = 0; i < comparison->difference_count; i++)
    if (is_listed(comparison, &comparison->differences[i]) &&
        listed_count++ < MAX_LISTED_DIFFERENCES)
      write_difference_row(page, &comparison->differences[i]);
  pp_write_markup(page, "</tbody></table></div>\n");
}

/* Writes the columns in which the class differs most from the other classes. */
static void write_class_contrasts(pp_page *page, size_t class_index) {
  const pp_comparison *comparison = &page->analysis->comparison;
  const pp_difference *largest[MAX_CARD_DIFFERENCES + 1];
  size_t count = 0;
  for (size_t i = 0; i < comparison->difference_count; i++) {
    const pp_difference *difference = &comparison->differences[i];
    if (!difference->contrasts || !difference->contrasts[class_index].is_different)
      continue;
    size_t rank = count;
    for (; rank && difference->contrasts[class_index].effect >
                       largest[rank - 1]->contrasts[class_index].effect;
         rank--)
      largest[rank] = largest[rank - 1];
    largest[rank] = difference;
    count += count < MAX_CARD_DIFFERENCES;
  }
  for (size_t i = 0; i < count; i++)
    pp_write_element(page, "p", "%s",
                     pp_format_difference(page->pool, comparison, largest[i], class_index));
}

void pp_write_classes(pp_page *page) {
  const pp_comparison *comparison = &page->analysis->comparison;
  size_t class_count = comparison->group_count;
  double total_size = 0;
  for (size_t i = 0; i < class_count; i++)
    total_size += comparison->group_sizes[i];
  pp_write_markup(page, "<section id=\"classes\">");
  pp_write_element(page, "h2", "What marks each class of %s",
                   pp_truncate_name(page, page->analysis->class_name).text);
  write_differences(page);
  pp_write_markup(page, "<ul class=\"cards\">");
  for (size_t i = 0; i < class_count; i++)
    if (count_larger_values(comparison->group_sizes, class_count, i) < PP_MAX_GROUP_CARDS) {
      pp_begin_group_card(page, page->palette.class_coloring, pp_get_value(&comparison->labels, i),
                          format_class_label(page, i).text,
                          pp_format_group_size(page, comparison->group_sizes[i], total_size));
      if (class_count > 2) /* two classes have only the differences above */
        write_class_contrasts(page, i);
      pp_write_markup(page, "</li>\n");
    }
  pp_write_markup(page, "</ul>");
  pp_end_section(page, PP_SECTION_CLASSES);
}
