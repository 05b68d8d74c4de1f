/* The SQL that gives the findings of each section of a report as tables. */
#include "ext/input/row_sink.h"
#include "ext/options/option_table.h"
#include "ext/report/page_internal.h"
#include "ext/text/strings.h"

#include <string.h>

/* A longer argument is written as a parameter, since each section repeats it. */
constexpr size_t MAX_ARGUMENT_BYTES = 4096;

static void append_json_value(sqlite3_str *json, pp_value value) {
  if (value.type == PP_INTEGER) {
    sqlite3_str_appendf(json, "%lld", (long long)value.integer);
  } else if (value.type == PP_REAL) {
    sqlite3_str_appendf(json, "%.15g", value.real);
  } else {
    sqlite3_str_appendchar(json, 1, '"');
    for (size_t i = 0; i < value.size; i++) {
      unsigned char byte = (unsigned char)value.bytes[i];
      sqlite3_str_appendf(json,
                          byte < ' '             ? "\\u%04x"
                          : strchr("\"\\", byte) ? "\\%c"
                                                 : "%c",
                          byte);
    }
    sqlite3_str_appendchar(json, 1, '"');
  }
}

static void append_option(sqlite3_str *json, pp_option option, const pp_value_list *values) {
  const char *brackets = pp_is_object_option(option) ? "{}" : pp_is_list_option(option) ? "[]" : "";
  sqlite3_str_appendf(json, "%s\"%s\": %.1s", sqlite3_str_length(json) ? ", " : "",
                      pp_get_option_name(option), brackets);
  for (size_t i = 0; i < values->count; i++) {
    sqlite3_str_appendall(json, i == 0 ? "" : pp_is_object_option(option) && i % 2 ? ": " : ", ");
    if (pp_is_boolean_option(option) && pp_get_value(values, i).type == PP_INTEGER)
      sqlite3_str_appendall(json, pp_get_value(values, i).integer ? "true" : "false");
    else
      append_json_value(json, pp_get_value(values, i));
  }
  sqlite3_str_appendall(json, *brackets ? brackets + 1 : "");
}

static bool is_section_option(const pp_spec *spec, pp_option option, pp_section section) {
  if (option == PP_OPTION_CLUSTERS || option == PP_OPTION_CLASS)
    return section == (option == PP_OPTION_CLASS ? PP_SECTION_CLASSES : PP_SECTION_CLUSTERS);
  return option != PP_OPTION_INDEX && pp_get_option_stage(option) != PP_CALL_STAGE &&
         !spec->is_inherited[option];
}

/* Returns the members of the report's spec that the functions of `section` take. Those that take
 * no `class` exclude its column instead. */
static const char *format_spec_members(pp_page *page, pp_section section) {
  const pp_source *source = page->analysis->source;
  sqlite3_str *json = sqlite3_str_new(nullptr);
  if (section == PP_SECTION_COLUMNS && source->table_name) /* to select columns as a report does */
    sqlite3_str_appendall(json, "\"index\": \"clusters\"");
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++) {
    pp_value_list values = {};
    pp_append_values(page->pool, &values, &source->spec.values[option]);
    const char *class_name = page->analysis->class_name;
    if (option == PP_OPTION_EXCLUDE && section != PP_SECTION_CLASSES && class_name &&
        !pp_is_named_by_option(&source->spec, option, class_name))
      pp_append_value(page->pool, &values, pp_make_text(class_name));
    if (values.count && is_section_option(&source->spec, option, section))
      append_option(json, option, &values);
  }
  return pp_finish_string(page->pool, json);
}

static const char *format_arguments(pp_page *page, pp_section section) {
  const char *table_name = page->analysis->source->table_name,
             *members = format_spec_members(page, section);
  sqlite3_str *sql = sqlite3_str_new(nullptr);
  sqlite3_str_appendf(
      sql, table_name && strlen(table_name) <= MAX_ARGUMENT_BYTES ? "%Q" : ":source", table_name);
  if (*members)
    sqlite3_str_appendf(sql, strlen(members) <= MAX_ARGUMENT_BYTES ? ", '{%q}'" : ", :spec",
                        members);
  return pp_finish_string(page->pool, sql);
}

/* Appends a query of a function that returns a row per input row, joined to the table by its key.
 */
static void append_row_query(sqlite3_str *sql, const pp_source *source, const char *function_name,
                             const char *arguments) {
  const pp_row_sink *sink = source->sink;
  bool is_joined = sink && sink->key_name &&
                   strlen(sink->key_name) + strlen(source->table_name) <= MAX_ARGUMENT_BYTES;
  sqlite3_str_appendf(sql, "SELECT * FROM %s(%s) AS p", function_name, arguments);
  if (is_joined)
    sqlite3_str_appendf(sql, "\n  JOIN %s AS t ON t.\"%w\" = p.id", sink->relation->quoted_name,
                        sink->key_name);
}

static const char *format_queries(pp_page *page, pp_section section) {
  const pp_source *source = page->analysis->source;
  const char *arguments = format_arguments(page, section);
  sqlite3_str *sql = sqlite3_str_new(nullptr);
  switch (section) {
  case PP_SECTION_CLASSES:
    sqlite3_str_appendf(sql, "SELECT * FROM pp_compare(%s);", arguments);
    break;
  case PP_SECTION_VIEWS:
    sqlite3_str_appendf(sql, "SELECT * FROM pp_views(%s);", arguments);
    break;
  case PP_SECTION_CLUSTERS:
    sqlite3_str_appendf(sql, "SELECT * FROM pp_profiles(%s);\n", arguments);
    append_row_query(sql, source, "pp_clusters", arguments);
    sqlite3_str_appendall(sql, ";");
    break;
  case PP_SECTION_OUTLIERS:
    append_row_query(sql, source, "pp_outliers", arguments);
    sqlite3_str_appendall(sql, "\n  WHERE p.is_outlier ORDER BY p.score DESC;");
    break;
  case PP_SECTION_COLUMNS:
    sqlite3_str_appendf(sql, "SELECT * FROM pp_columns(%s);", arguments);
  }
  return pp_finish_string(page->pool, sql);
}

void pp_end_section(pp_page *page, pp_section section) {
  pp_write_markup(page, "\n<details><summary>SQL</summary><pre class=\"card\"><code>");
  pp_append_xml(page->output, format_queries(page, section));
  pp_write_markup(page, "</code></pre></details></section>\n");
}
