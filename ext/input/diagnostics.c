#include "ext/input/diagnostics.h"

#include "ext/input/repair_hints_internal.h"

#include <string.h>

typedef enum repair_kind { NO_SQL, REPLACE_VALUES, OMIT_ROW, OMIT_HEADERS } repair_kind;

/* All strings are templates: format_field replaces each {field}. */
typedef struct repair_hint {
  const char *text;
  repair_kind kind;
  const char *expression, *condition; /* for REPLACE_VALUES */
} repair_hint;

typedef struct message_template {
  const char *cause;
  repair_hint hints[3];
} message_template;

// clang-format off
#define AT_VALUE "column {name}, row {row}, contains {value}"
#define NOT_A_NUMBER AT_VALUE ", which is not a number"
#define NOT_NUMERIC AT_VALUE ", and is not a numeric column"
#define AMBIGUOUS AT_VALUE ", which is ambiguous"
#define PARTIAL_UNIT AT_VALUE ", but other values have no unit"
#define SUMMARY_ROW(statistic) "row {row} contains the " statistic " of the other rows in {count} columns{statistic_rows}"
#define NO_VARIABLES "{table} has no numeric column to use: {statuses}"

#define EXCLUDE {"or omit the column with \"exclude\""}
#define REPLACE(text, expression, condition) {text ",", REPLACE_VALUES, expression, condition}
#define REMOVE(text, sign) REPLACE(text, "replace({column}, '" sign "', '')", "instr({column}, '" sign "')")
#define NULLIFY(text) REPLACE(text, "NULL", "{matches}")
#define DECIMAL_COMMA REPLACE("for a decimal comma", "replace({column}, ',', '.')", "instr({column}, ',') AND NOT instr({column}, '.')")
#define FRACTION REPLACE("if 50% is 0.5 here", "replace(replace({column}, ' ', ''), '%', 'e-2')", "instr({column}, '%')")
#define PERCENTAGE REMOVE("if 50% is 50 here", "%")
#define SUMMARY_HINTS {{"", OMIT_ROW}, {"omit any other summary rows too. If the row is data, pass the columns to pp_state"}}
#define POINT_NOTATION "replace(replace(x, '.', ''), ',', '.')"

static const message_template TEMPLATES[] = {
    [PP_NUMPY_SCALARS] = {NOT_NUMERIC,
        {{"Python's sqlite3 stores NumPy scalars as BLOBs of 4 or 8 bytes, so insert the rows "
          "again with x.item() or array.tolist();"}, EXCLUDE}},
    [PP_VECTOR_VALUES] = {NOT_NUMERIC, {{"if it contains vectors, name it in the option \"vector\";"}, EXCLUDE}},
    [PP_DATE_VALUES] = {NOT_NUMERIC, {{"to use dates, convert them to the form '2024-12-31' in a view,"}, EXCLUDE}},
    [PP_INFINITE_VALUES] = {NOT_NUMERIC, {{"compute it so that it is finite,"}, EXCLUDE}},
    [PP_TEXT_VALUES] = {NOT_NUMERIC, {{"to use its values as levels, make it \"categorical\" in the option \"types\";"}, EXCLUDE}},
    [PP_DATE_NOTE] = {"values such as {value} are not read, since they have no date, or do not show whether the day or the month is first",
        {{"to describe rows by them, convert them to the form '2024-12-31' in a view"}}},
    [PP_SPELLING_NOTE] = {"{value} in {count_rows} may be a misspelling of {other_value}", {{"it is a separate level"}}},
    [PP_NOT_A_DATE] = {AT_VALUE ", which is not an ISO date", {{"convert the dates to the form '2024-12-31' in a view,"}, EXCLUDE}},

    [PP_UNIT_ROW] = {NOT_A_NUMBER, {{"if it is a row of units or a second header, and not data,", OMIT_ROW}, EXCLUDE}},
    [PP_REPEATED_HEADER] = {NOT_A_NUMBER, {{"if the row is not data,", OMIT_HEADERS}, EXCLUDE}},
    [PP_BOUND_VALUE] = {NOT_A_NUMBER,
        {REPLACE("to take each bound as the value", "ltrim({column}, ' <>=≤≥~')", "ltrim({column}) GLOB '[<>≤≥~]*'"),
         EXCLUDE}},
    [PP_UNKNOWN_SUFFIX] = {NOT_A_NUMBER, {{"convert such values to numbers in one unit, in a view,"}, EXCLUDE}},
    [PP_UNKNOWN_MARKER] = {NOT_A_NUMBER, {NULLIFY("to read such values as missing"), EXCLUDE}},
    [PP_INFINITE_VALUE] = {AT_VALUE ", which is not a finite number", {NULLIFY("to read such values as missing"), EXCLUDE}},
    [PP_SENTINEL_VALUE] = {AT_VALUE ", which is probably a code for a missing value, since the other values range from {min} to {max}",
        {NULLIFY("to read it as missing in {count_rows}"), {"if it is a true value, make the column \"numeric\" in the option \"types\","}, EXCLUDE}},
    [PP_SENTINEL_NOTE] = {"{value} in {count_rows} may be a code for a missing value, since the other values range from {min} to {max}",
        {{"it is used as a number"}}},
    [PP_NEGATIVE_WEIGHT] = {"the weight {name} has the negative value {value}",
        {{"fit a view that makes such weights NULL, which omits their rows"}}},
    [PP_MISSPELLED_CLASS] = {"the class {name} is {value} in {count_rows}, and {other_value} in {other_count}",
        {REPLACE("if they are one class", "{other_literal}", "{matches}"), {"if they are two, give them names that differ more"}}},

    [PP_AMBIGUOUS_POINT] = {AMBIGUOUS,
        {REMOVE("for thousands separators", "."),
         REPLACE("for a decimal point", "CAST({column} AS REAL)", "{column} = CAST({column} AS NUMERIC)"), EXCLUDE}},
    [PP_AMBIGUOUS_COMMA] = {AMBIGUOUS, {REMOVE("for thousands separators", ","), DECIMAL_COMMA, EXCLUDE}},
    [PP_MIXED_SEPARATORS] = {AMBIGUOUS, {DECIMAL_COMMA, EXCLUDE}},
    [PP_COERCED_THOUSANDS] = {AT_VALUE ", but the column's type has converted values such as 1.500 into 1.5",
        {{"import the file again into a TEXT column,"}, EXCLUDE}},
    [PP_LATE_DECIMAL_COMMA] = {"{name} has values such as {value}, which were parsed before later rows showed that the decimal separator is a comma",
        {{"pass " POINT_NOTATION ", or give pp_fit the name of a view"}}},
    [PP_LATE_THOUSANDS_SUFFIX] = {"the suffix K in {name} was parsed as kelvin before this row showed that it means thousands",
        {{"pass replace(x, 'K', 'k')"}}},
    [PP_LATE_TYPE_CHANGE] = {"later rows changed the inferred type of the values",
        {{"declare it in the option \"types\", or give pp_fit the name of a view"}}},
    [PP_PARTIAL_DURATION] = {AT_VALUE ", but other values are plain numbers", {{"convert them to one unit,"}, EXCLUDE}},
    [PP_MIXED_UNITS] = {AT_VALUE ", but row {other_row} contains {other_value}", {{"convert them to one unit,"}, EXCLUDE}},
    [PP_PARTIAL_UNIT] = {PARTIAL_UNIT,
        {REPLACE("if they are in the same unit", "substr({column}, 1, instr({column}, {unit}) - 1)", "instr({column}, {unit})"),
         EXCLUDE}},
    [PP_PARTIAL_BOOLEAN] = {AT_VALUE ", but other values are numbers",
        {REPLACE("to read true and false as 1 and 0", "lower(trim({column})) = 'true'", "lower(trim({column})) IN ('true', 'false')"),
         EXCLUDE}},
    [PP_PERCENT_AMONG_FRACTIONS] = {PARTIAL_UNIT, {FRACTION, PERCENTAGE, EXCLUDE}},
    [PP_PERCENT_AMONG_PERCENTAGES] = {PARTIAL_UNIT, {PERCENTAGE, FRACTION, EXCLUDE}},
    [PP_UNIT_MISMATCH] = {"{name} is in {value} here, but was fitted in {unit}", {{"convert it to that unit"}}},
    [PP_MISSING_PERCENT_SIGN] = {"{name} was fitted with a percent sign, and without one 12% may be written as 12 or 0.12",
        {{"pass x || '%' or (100 * x) || '%'"}}},
    [PP_KELVIN_MISMATCH] = {"in {name}, only one state has K on every value, and parsed it as kelvin",
        {{"make the states from replace(x, 'K', 'k') for thousands, or from replace(x, 'K', '') for kelvin"}}},
    [PP_SEPARATOR_MISMATCH] = {"in {name}, one state parsed values such as '1.500' as 1.5, but another has a decimal comma",
        {{"make the states from " POINT_NOTATION}}},

    [PP_NO_ROWS] = {"{table} has no rows", {{"load its data first"}}},
    [PP_CARRIAGE_RETURNS] = {"{table} has no rows",
        {{"its file seems to end lines with a bare carriage return; convert it with tr '\\r' '\\n', and import it again"}}},
    [PP_WRONG_SEPARATOR] = {"the only column is {name}, so the file was probably imported with the wrong separator",
        {{"import it again after .mode csv and .separator \"{separator}\", or, if the column is correct, name it in \"columns\""}}},
    [PP_SEPARATOR_LINE] = {"the first column is {name}, so the file starts with Excel's sep= line",
        {{"import it again with .import --skip 1, after .mode csv and .separator \"{separator}\""}}},
    [PP_HEADER_AS_LEVEL] = {AT_VALUE ", which no other row does, so it is probably the header",
        {{"if it is data, name the variables in \"columns\""}}},
    [PP_NO_VARIABLES] = {NO_VARIABLES, {{"name the variables in \"columns\", or set their \"types\""}}},
    [PP_ONE_TEXT_COLUMN] = {NO_VARIABLES, {{"if the table was imported, the separator may be wrong (set .separator)"}}},
    [PP_ONLY_VECTORS] = {NO_VARIABLES, {{"if {name} contains vectors, name it in the option \"vector\""}}},
    [PP_ONLY_CATEGORIES] = {NO_VARIABLES, {{"to use the categorical columns, set \"categorical\": true"}}},
    [PP_TOTALS_ROW] = {SUMMARY_ROW("totals"), SUMMARY_HINTS},
    [PP_MEANS_ROW] = {SUMMARY_ROW("means"), SUMMARY_HINTS},
};
// clang-format on

const char *pp_get_status_name(pp_column_status status) {
  static const char *const NAMES[] = {
      [PP_COLUMN_KEY] = "key",
      [PP_COLUMN_CLASS] = "class",
      [PP_COLUMN_WEIGHT] = "weight",
      [PP_COLUMN_VECTOR] = "vector",
      [PP_COLUMN_PRIMARY_KEY] = "primary key",
      [PP_COLUMN_EXCLUDED] = "excluded",
      [PP_COLUMN_NOT_LISTED] = "not in columns",
      [PP_COLUMN_NOT_VECTOR] = "not the vector",
      [PP_COLUMN_NOT_IN_MODEL] = "not in the model",
      [PP_COLUMN_EMPTY] = "no values",
      [PP_COLUMN_TEXT] = "text",
      [PP_COLUMN_BLOB] = "blob",
      [PP_COLUMN_CATEGORICAL] = "categorical",
      [PP_COLUMN_DATE] = "date",
      [PP_COLUMN_ROW_COUNTER] = "row counter",
      [PP_COLUMN_IDENTIFIER] = "identifier",
      [PP_COLUMN_INVALID] = "fault",
  };
  return NAMES[status];
}

static const char *format_statuses(pp_pool *pool, const pp_header *header) {
  constexpr size_t MAX_LISTED_COLUMNS = 4;
  const char *list = nullptr;
  for (size_t j = 0; j < pp_min(header->schema.column_count, MAX_LISTED_COLUMNS); j++)
    list = pp_format_string(pool, "%s%s\"%.80s\" (%s)", list, j ? ", " : "",
                            header->columns[j].sql_name,
                            pp_get_status_name(header->columns[j].status));
  return header->schema.column_count > MAX_LISTED_COLUMNS ? pp_format_string(pool, "%s, ...", list)
                                                          : list;
}

static const char *format_statistic_rows(pp_pool *pool, const size_t *row_numbers) {
  static const char *const NAMES[] = {"standard deviations", "minima", "maxima"};
  const char *list = "";
  for (size_t i = 0; i < PP_ROW_STATISTIC_COUNT; i++)
    if (row_numbers[i])
      list =
          pp_format_string(pool, "%s, row %lld the %s", list, (long long)row_numbers[i], NAMES[i]);
  return list;
}

/* Returns the text of the template field that starts at `field`. */
static const char *format_field(pp_pool *pool, const pp_relation *relation,
                                const pp_diagnostic *diagnostic, const char *field) {
#define FIELD(name, ...)                                                                           \
  if (strncmp(field, "{" name "}", sizeof name + 1) == 0)                                          \
  return pp_format_string(pool, __VA_ARGS__)
  const char *name = diagnostic->column_name;
  pp_example_value example = diagnostic->example, other = diagnostic->other_example;
  FIELD("name", "\"%.80s\"", name);
  FIELD("column", "\"%w\"", name);
  FIELD("row", "%lld", (long long)example.row + 1);
  FIELD("value", "%s", pp_quote_value(example.value).text);
  FIELD("separator", "%s", example.value.bytes);
  FIELD("other_row", "%lld", (long long)other.row + 1);
  FIELD("other_value", "%s", pp_quote_value(other.value).text);
  FIELD("other_literal", "%Q", other.value.bytes);
  FIELD("count", "%lld", (long long)diagnostic->count);
  FIELD("count_rows", "%lld row%s", (long long)diagnostic->count, diagnostic->count > 1 ? "s" : "");
  FIELD("other_count", "%lld", (long long)diagnostic->other_count);
  FIELD("unit", "%s", pp_quote_value(diagnostic->unit).text);
  FIELD("min", "%.6g", diagnostic->min_value);
  FIELD("max", "%.6g", diagnostic->max_value);
  FIELD("matches", "%s", pp_format_match_condition(pool, name, &diagnostic->values));
  FIELD("statistic_rows", "%s", format_statistic_rows(pool, diagnostic->statistic_row_numbers));
  FIELD("table", "%s", pp_quote_value(pp_make_text(relation->name)).text);
  FIELD("statuses", "%s", format_statuses(pool, &relation->header));
  return nullptr;
#undef FIELD
}

static const char *expand_template(pp_pool *pool, const pp_relation *relation,
                                   const pp_diagnostic *diagnostic, const char *template) {
  const char *text = nullptr;
  for (const char *field; (field = strchr(template, '{')); template = strchr(field, '}') + 1)
    text = pp_format_string(pool, "%s%.*s%s", text, (int)(field - template), template,
                            format_field(pool, relation, diagnostic, field));
  return pp_format_string(pool, "%s%s", text, template);
}

void pp_append_title_hint(pp_call *call, const pp_relation *relation) {
  pp_append_message(call,
                    "; if %s the header, import the file again with .import --skip and the number "
                    "of lines above the header",
                    *relation->header.columns[0].name == '#'
                        ? "comment lines that start with # precede"
                        : "a title precedes");
}

pp_status pp_report_diagnostic(pp_call *call, const pp_relation *relation,
                               pp_diagnostic diagnostic) {
  pp_pool *pool = &call->pool;
  if (diagnostic.code == PP_VALID)
    return pp_check_allocations(pool);
  const message_template *template = &TEMPLATES[diagnostic.code];
  call->task.message[0] = 0;
  pp_append_message(call, "%s", expand_template(pool, relation, &diagnostic, template->cause));
  if (diagnostic.suggests_title)
    pp_append_title_hint(call, relation);
  pp_append_message(call, ";");
  for (size_t i = 0; i < PP_ARRAY_LENGTH(template->hints) && template->hints[i].text; i++) {
    const repair_hint *hint = &template->hints[i];
    pp_append_message(call, " %s%s", expand_template(pool, relation, &diagnostic, hint->text),
                      *hint->text && hint->kind != NO_SQL ? " " : "");
    if (hint->kind == REPLACE_VALUES)
      pp_offer_replacement(call, relation, diagnostic.column_name,
                           expand_template(pool, relation, &diagnostic, hint->expression),
                           expand_template(pool, relation, &diagnostic, hint->condition));
    else if (hint->kind == OMIT_ROW)
      PP_TRY(pp_offer_view_without_row(call, relation, diagnostic.example.row));
    else if (hint->kind == OMIT_HEADERS)
      pp_offer_view_without_headers(call, relation, diagnostic.column_name);
  }
  PP_TRY(pp_check_allocations(pool));
  return PP_INVALID;
}
