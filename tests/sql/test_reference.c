/* Every function, column and option has an entry in the manual's reference, and every function and
 * index has a call in the list used by the fault, interrupt and thread tests. The names are queried
 * from the extension. */
#include "tests/support/sql_calls.h"

#include <string.h>

#define FUNCTION_NAMES_QUERY "SELECT DISTINCT name FROM pragma_function_list WHERE name GLOB 'pp_*'"
#define MODULE_NAMES_QUERY "SELECT name FROM pragma_module_list WHERE name GLOB 'pp_*'"

static const char *read_reference() {
  return read_text_file("sql/manual/reference.md");
}

/* Returns the text from `heading` to the next heading. */
static const char *extract_section(const char *heading) {
  const char *start = strstr(read_reference(), format_text("# %s\n", heading));
  if (!start) {
    fail_msg("the reference has no section %s", heading);
    return "";
  }
  const char *end = strstr(start, "\n#");
  return format_text("%.*s", (int)(end ? (size_t)(end - start) : strlen(start)), start);
}

/* Asserts that `text` contains each token of `names`, enclosed by `prefix` and `suffix`. */
static void assert_contains_names(const char *text, const char *names, const char *prefix,
                                  const char *suffix) {
  char *remaining = format_text("%s", names);
  size_t name_count = 0;
  for (const char *name; (name = strtok_r(remaining, "\n, \"", &remaining));) {
    if (strcmp(name, "or") != 0 && !strstr(text, format_text("%s%s%s", prefix, name, suffix)))
      fail_msg("%s is missing from: %.60s", name, text);
    name_count++;
  }
  assert_compare(name_count, >, 0);
}

/* Returns the valid choices that follow `message_prefix` in the error message for the invalid
 * `spec`. */
static const char *extract_choices(sqlite3 *db, const char *spec, const char *message_prefix) {
  assert_error(db, message_prefix, "SELECT * FROM pp_eigen('iris', '%s')", spec);
  return format_text("%s", strstr(sqlite3_errmsg(db), message_prefix) + strlen(message_prefix));
}

SQL_TEST(reference_documents_every_scalar_and_aggregate) {
  assert_contains_names(extract_section("Aggregates and scalars"),
                        query_text(db, FUNCTION_NAMES_QUERY), "| `", "(");
}

SQL_TEST(reference_documents_every_table_function_and_column) {
  char *remaining = format_text("%s", query_text(db, MODULE_NAMES_QUERY));
  assert_contains(remaining, "pp_eigen");
  for (const char *table; (table = strtok_r(remaining, "\n", &remaining));)
    assert_contains_names(
        extract_section(format_text("`%s`", table)),
        query_text(db,
                   "SELECT name FROM pragma_table_xinfo('%s') WHERE name NOT GLOB 'pp_*' "
                   "AND NOT (name GLOB 'p[1-9]*' AND substr(name, 2) + 0 BETWEEN 5 AND 31)",
                   table),
        "`", "`");
}

SQL_TEST(reference_documents_every_option_and_choice) {
  const char *options = extract_section("Options");
  assert_contains_names(options, extract_choices(db, "{\"?\": 1}", "the options are "), "\n| `",
                        "` |");
  const char *const enumerated_options[] = {"index",  "estimator", "kind",
                                            "format", "missing",   "transform"};
  assert_contains_names(options, extract_choices(db, "{\"prior\": \"?\"}", "probabilities, "), "`",
                        "`");
  for (size_t i = 0; i < ARRAY_LENGTH(enumerated_options); i++)
    assert_contains_names(
        options,
        extract_choices(db, format_text("{\"%s\": \"?\"}", enumerated_options[i]), "it takes "),
        "`", "`");
}

SQL_TEST(call_list_covers_every_function_and_index) {
  const char *calls = "";
  for (const char *const *call = VALID_CALLS; *call; call++)
    calls = format_text("%s %s", calls, *call);
  assert_contains_names(calls, query_text(db, FUNCTION_NAMES_QUERY " UNION " MODULE_NAMES_QUERY),
                        "", "(");
  assert_contains_names(calls, extract_choices(db, "?", "it takes "), "", "");
}
