/* The clusters section of a report: a plot, and the profile of each cluster. */
#include "ext/report/page_internal.h"

#include <string.h>

constexpr double MIN_HIGH_STABILITY = 0.85;
constexpr double MIN_FAIR_STABILITY = 0.6;

constexpr size_t MAX_RULE_BYTES = 2000;
constexpr size_t MAX_TABLE_VARIABLES = 6;
constexpr size_t MAX_SENTENCE_VARIABLES = 3;

/* In standard deviations. MIN_EFFECT_SIZE is the smallest difference that a description mentions,
 * between the conventional small (0.2) and medium (0.5) effect sizes. FULL_BAR_EFFECT_SIZE is drawn
 * as a full-length bar. */
constexpr double MIN_EFFECT_SIZE = 0.35;
constexpr double FULL_BAR_EFFECT_SIZE = 2;

/* The columns of a cluster with the largest effect sizes, each at most once. */
typedef struct cluster_profile {
  size_t count;
  const pp_profile *variables[MAX_TABLE_VARIABLES];
} cluster_profile;

/* A level that is frequent in the cluster replaces one of its column that is rare there, unless its
 * effect is under half as large. */
static cluster_profile get_cluster_profile(const pp_profiles *profiles, size_t cluster) {
  cluster_profile profile = {};
  for (const pp_profile *item = profiles->items; item < profiles->items + profiles->count; item++) {
    if (item->group_index != cluster)
      continue;
    size_t i = 0;
    while (i < profile.count && profile.variables[i]->variable_index != item->variable_index)
      i++;
    if (i == profile.count && i < MAX_TABLE_VARIABLES)
      profile.variables[profile.count++] = item;
    else if (i < profile.count && profile.variables[i]->standardized_difference < 0 &&
             2 * item->standardized_difference > -profile.variables[i]->standardized_difference)
      profile.variables[i] = item;
  }
  return profile;
}

static const pp_column *get_profile_column(const pp_page *page, const pp_profile *profile) {
  return &page->analysis->dataset->schema.columns[profile->variable_index];
}

/* Formats as "tenure" or "contract = monthly". */
static pp_text_run format_profile_name(const pp_page *page, const pp_profile *profile) {
  return pp_format_text(page->measuring_canvas, INFINITY, profile->level.type ? "%s = %s" : "%s",
                        pp_truncate_name(page, get_profile_column(page, profile)->name).text,
                        pp_truncate_value(page, profile->level).text);
}

typedef struct profile_phrase {
  pp_column_type type;
  double sign;
  const char *adjective;
} profile_phrase;

static const profile_phrase PHRASES[] = {
    {PP_NUMERIC, 1, "high"}, {PP_NUMERIC, -1, "low"},      {PP_DATE, 1, "late"},
    {PP_DATE, -1, "early"},  {PP_CATEGORICAL, 1, "often"}, {PP_CATEGORICAL, -1, "less often"}};

/* Formats as "a, b and c" the leading variables to which `phrase` applies. */
static pp_text_run format_variable_list(const pp_page *page, const cluster_profile *profile,
                                        profile_phrase phrase) {
  pp_text_run list = {};
  for (size_t i = pp_min(profile->count, MAX_SENTENCE_VARIABLES), listed_count = 0; i--;) {
    const pp_profile *variable = profile->variables[i];
    if (get_profile_column(page, variable)->type == phrase.type &&
        phrase.sign * variable->standardized_difference >= MIN_EFFECT_SIZE) {
      const char *separator = listed_count > 1 ? ", " : listed_count ? " and " : "";
      list = pp_format_text(page->measuring_canvas, INFINITY, "%s%s%s",
                            format_profile_name(page, variable).text, separator, list.text);
      listed_count++;
    }
  }
  return list;
}

static void write_cluster_description(pp_page *page, const cluster_profile *profile) {
  pp_text_run sentence = {};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(PHRASES); i++) {
    pp_text_run list = format_variable_list(page, profile, PHRASES[i]);
    if (*list.text)
      sentence = pp_format_text(page->measuring_canvas, INFINITY, "%s%s%s %s", sentence.text,
                                *sentence.text ? "; " : "", PHRASES[i].adjective, list.text);
  }
  if (*sentence.text)
    pp_write_element(page, "p", "%c%s.", *sentence.text - 'a' + 'A', sentence.text + 1);
  else
    pp_write_element(page, "p", "Near the average in every column.");
}

static void write_profile_mean(pp_page *page, const pp_profile *profile, double mean) {
  double sd = (profile->mean - profile->overall_mean) / profile->standardized_difference;
  pp_write_element(page, "td class=\"number\"", "%s",
                   profile->level.type
                       ? pp_format_percentage(page, mean).text
                       : pp_format_cell(page, get_profile_column(page, profile), mean, sd).text);
}

static void write_profile_row(pp_page *page, const pp_profile *profile, uint32_t rgb) {
  double difference = profile->standardized_difference;
  double bar_percent =
      isnan(difference) ? 0 : round(50 * fmin(1, fabs(difference) / FULL_BAR_EFFECT_SIZE));
  pp_write_markup(page, "<tr>");
  pp_write_element(page, "th", "%s", format_profile_name(page, profile).text);
  pp_write_markup(page,
                  "<td class=\"bar\"><span style=\"margin-left:%.0f%%;width:%.0f%%;"
                  "background:#%06x\"></span></td>",
                  difference < 0 ? 50 - bar_percent : 50, bar_percent, rgb);
  write_profile_mean(page, profile, profile->mean);
  write_profile_mean(page, profile, profile->overall_mean);
  pp_write_markup(page, "</tr>\n");
}

static void write_stability(pp_page *page, double stability) {
  if (isnan(stability))
    return;
  stability = round(100 * stability) / 100; /* so that the verdict agrees with the figure shown */
  pp_write_element(page, "p class=\"rule\"", "Stability %.2f: %s.", stability,
                   stability >= MIN_HIGH_STABILITY ? "it recurs when the rows are resampled"
                   : stability >= MIN_FAIR_STABILITY
                       ? "its members vary when the rows are resampled"
                       : "it dissolves when the rows are resampled");
}

static void write_rule(pp_page *page, pp_sql_rule rule) {
  if (!rule.text || strlen(rule.text) > MAX_RULE_BYTES)
    return;
  pp_write_markup(page, "<p class=\"rule\"><code>");
  pp_append_xml(page->output, rule.text);
  pp_write_markup(page, "</code><br>");
  pp_write_element(page, "span", "This finds %s of the cluster, and %s of what it finds is in it.",
                   pp_format_percentage(page, rule.recall).text,
                   pp_format_percentage(page, rule.precision).text);
  pp_write_markup(page, "</p>");
}

static void write_cluster(pp_page *page, size_t cluster, double total_size) {
  const pp_report_analysis *analysis = page->analysis;
  cluster_profile profile = get_cluster_profile(&analysis->profiles, cluster);
  if (profile.count == 0)
    return;
  size_t coloring_index = page->palette.cluster_coloring;
  pp_value label = pp_get_value(&analysis->clusters.classes.labels, cluster);
  pp_begin_group_card(
      page, coloring_index, label,
      pp_format_text(page->measuring_canvas, INFINITY, "Cluster %d", (int)cluster + 1).text,
      pp_format_group_size(page, analysis->profiles.sizes[cluster], total_size));
  write_cluster_description(page, &profile);
  if (analysis->class_name)
    pp_write_class_fractions(page, cluster);
  pp_write_markup(page, "<table class=\"profile\"><thead><tr><th><th><th class=\"number\">Cluster"
                        "<th class=\"number\">All rows</thead><tbody>\n");
  uint32_t rgb = pp_find_group_level(&page->palette.colorings[coloring_index], label)->style.rgb;
  for (size_t i = 0; i < profile.count; i++)
    write_profile_row(page, profile.variables[i], rgb);
  pp_write_markup(page, "</tbody></table>");
  write_rule(page, analysis->cluster_rules[cluster]);
  write_stability(page, analysis->stabilities[cluster]);
  pp_write_markup(page, "</li>\n");
}

void pp_mark_cluster_columns(pp_page *page) {
  size_t cluster_count = pp_count_clusters(page->analysis);
  for (size_t cluster = 0; cluster_count > 1 && cluster < pp_min(cluster_count, PP_MAX_GROUP_CARDS);
       cluster++) {
    cluster_profile profile = get_cluster_profile(&page->analysis->profiles, cluster);
    for (size_t i = 0; i < profile.count; i++)
      page->is_named[profile.variables[i]->variable_index] = true;
  }
}

pp_text_run pp_describe_absent_clusters(const pp_page *page) {
  if (page->analysis->source->spec.options.cluster_count == 1)
    return pp_format_text(page->measuring_canvas, INFINITY, "One cluster was requested.");
  size_t view = pp_find_clear_view(page->analysis, PP_VIEW_CLUSTERS);
  return pp_format_text(page->measuring_canvas, INFINITY,
                        view < PP_MAX_VIEWS
                            ? "View %d shows groups, but they are too weak to divide the table by."
                            : "The rows do not fall into separate clusters.",
                        (int)view + 1);
}

static pp_status write_cluster_cards(pp_page *page) {
  const pp_report_analysis *analysis = page->analysis;
  size_t cluster_count = pp_count_clusters(analysis);
  pp_write_element(page, "p",
                   "%s %d clusters%s%s. %s%sA bar shows how far a cluster's mean or fraction lies "
                   "from that of all rows, up "
                   "to two standard deviations.",
                   analysis->source->spec.is_set[PP_OPTION_CLUSTERS] ? "The rows were divided into"
                                                                     : "The rows fall into",
                   (int)cluster_count,
                   cluster_count > PP_MAX_GROUP_CARDS ? ", of which the largest follow" : "",
                   analysis->source->spec.is_set[PP_OPTION_CLUSTERS]
                       ? ". That number was requested, so the clusters need not be separate groups"
                       : "",
                   pp_describe_class_range(page).text, analysis->class_name ? " " : "");
  pp_write_markup(page, "\n<div class=\"split\">");
  size_t coloring_index = page->palette.cluster_coloring;
  PP_TRY(pp_add_report_figure(page, &analysis->clusters, coloring_index, "The clusters"));
  PP_TRY(pp_write_linked_plot(page, page->figure_count - 1, coloring_index, nullptr));
  double total_size = 0;
  for (size_t cluster = 0; cluster < cluster_count; cluster++)
    total_size += analysis->profiles.sizes[cluster];
  pp_write_markup(page, "<ul class=\"cards\">");
  for (size_t cluster = 0; cluster < pp_min(cluster_count, PP_MAX_GROUP_CARDS); cluster++)
    write_cluster(page, cluster, total_size);
  pp_write_markup(page, "</ul></div>");
  return PP_OK;
}

pp_status pp_write_clusters(pp_page *page) {
  pp_write_markup(page, "<section id=\"clusters\"><h2>Who belongs together</h2>");
  if (pp_count_clusters(page->analysis) < 2)
    pp_write_element(page, "p", "%s", pp_describe_absent_clusters(page).text);
  else
    PP_TRY(write_cluster_cards(page));
  pp_end_section(page, PP_SECTION_CLUSTERS);
  return PP_OK;
}
