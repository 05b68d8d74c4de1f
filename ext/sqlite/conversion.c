#include "ext/sqlite/conversion.h"

#include "core/serialization/state.h"

#include "ext/text/date_parser.h"

#include <math.h>
#include <string.h>

pp_status pp_convert_value(sqlite3_value *sql_value, pp_value *value) {
  switch (sqlite3_value_type(sql_value)) {
  case SQLITE_INTEGER:
    *value = pp_make_integer(sqlite3_value_int64(sql_value));
    return PP_OK;
  case SQLITE_FLOAT:
    *value = pp_make_real(sqlite3_value_double(sql_value));
    return PP_OK;
  case SQLITE_TEXT:
    *value = (pp_value){.type = PP_TEXT, .bytes = (const char *)sqlite3_value_text(sql_value)};
    break;
  case SQLITE_BLOB:
    *value = (pp_value){.type = PP_BYTES, .size = (size_t)sqlite3_value_bytes(sql_value)};
    value->subtype = (uint8_t)sqlite3_value_subtype(sql_value);
    value->bytes = value->size ? sqlite3_value_blob(sql_value) : "";
    return value->bytes ? PP_OK : PP_NO_MEMORY;
  default:
    *value = pp_make_null();
    return PP_OK;
  }
  value->size = (size_t)sqlite3_value_bytes(sql_value);
  return value->bytes ? PP_OK : PP_NO_MEMORY;
}

bool pp_is_in_token_list(pp_value text, const char *const *tokens) {
  for (; text.type == PP_TEXT && *tokens; tokens++)
    if ((**tokens | ' ') == (*text.bytes | ' ') &&
        pp_is_equal_ignoring_case(text, pp_make_text(*tokens)))
      return true;
  return false;
}

bool pp_is_missing_token(pp_value trimmed) {
  static const char *const TOKENS[] = {"NA",     "N/A",    "NaN",     "NULL",    "?",     ".",
                                       "<NA>",   "\\N",    "#N/A",    "#NA",     "#NUM!", "#REF!",
                                       "#NULL!", "#NAME?", "#VALUE!", "#DIV/0!", nullptr};
  return trimmed.size == 0 ||
         (trimmed.size <= strlen("#VALUE!") && pp_is_in_token_list(trimmed, TOKENS));
}

/* Whether `trimmed` denotes a missing value in a numeric column. These tokens are valid class
 * labels. */
static bool is_numeric_missing_token(pp_value trimmed) {
  static const char *const TOKENS[] = {"-",   "--",   "---",  "–",    "—",       "..",
                                       "...", "n.a.", "-nan", "None", "missing", nullptr};
  return trimmed.size <= strlen("missing") && pp_is_in_token_list(trimmed, TOKENS);
}

pp_status pp_convert_label(sqlite3_value *sql_value, pp_value *value) {
  PP_TRY(pp_convert_value(sql_value, value));
  if (value->type == PP_TEXT && pp_is_missing_token(pp_trim_value(*value)))
    *value = pp_make_null();
  return PP_OK;
}

void pp_set_result_value(sqlite3_context *context, pp_value value) {
  switch (value.type) {
  case PP_INTEGER:
    sqlite3_result_int64(context, value.integer);
    break;
  case PP_REAL:
    sqlite3_result_double(context, value.real);
    break;
  case PP_TEXT:
    sqlite3_result_text64(context, value.bytes, value.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    break;
  case PP_BYTES:
    sqlite3_result_blob64(context, value.bytes, value.size, SQLITE_TRANSIENT);
    break;
  default:
    sqlite3_result_null(context);
  }
}

static pp_parse_result parse_text(pp_value text, pp_parsed_number *parsed) {
  static const char *const BOOLEAN_TOKENS[] = {"true", "false", nullptr};
  static const char *const INFINITY_TOKENS[] = {"inf",       "+inf",      "-inf", "infinity",
                                                "+infinity", "-infinity", nullptr};
  parsed->values[PP_DECIMAL_POINT] = pp_parse_date(text);
  if (!isnan(parsed->values[PP_DECIMAL_POINT]))
    return PP_PARSED_ISO_DATE;
  double seconds = pp_parse_duration(text);
  if (!isnan(seconds)) {
    *parsed = (pp_parsed_number){{seconds, seconds}, PP_UNIT_DURATION, pp_make_text("s")};
    return PP_PARSED_NUMBER;
  }
  if (pp_is_missing_token(text) || is_numeric_missing_token(text))
    return PP_PARSED_MISSING;
  if (pp_is_in_token_list(text, BOOLEAN_TOKENS)) {
    double boolean_value = (*text.bytes | ' ') == 't';
    *parsed =
        (pp_parsed_number){{boolean_value, boolean_value}, PP_UNIT_BOOLEAN, pp_make_text("true")};
    return PP_PARSED_NUMBER;
  }
  if (pp_is_in_token_list(text, INFINITY_TOKENS))
    return PP_PARSED_INFINITE;
  if (!strpbrk(text.bytes, "0123456789-") || !pp_parse_formatted_number(text, parsed))
    return pp_is_date_like(text) ? PP_PARSED_DATE : PP_PARSED_TEXT;
  return parsed->bound_operator.type == PP_NULL ? PP_PARSED_NUMBER : PP_PARSED_BOUND;
}

/* Fast path for plain decimals. SQLite converts significands of 2^53 or more, so that they round as
 * in a REAL column. */
static bool parse_plain_decimal(sqlite3_value *sql_value, const char *text, const char *end,
                                pp_parsed_number *parsed) {
  pp_decimal decimal;
  if (pp_parse_decimal(text, end, &decimal) != end)
    return false;
  double number = decimal.significand < 1ULL << 53 ? pp_convert_decimal(&decimal)
                                                   : sqlite3_value_double(sql_value);
  parsed->values[PP_DECIMAL_POINT] = parsed->values[PP_DECIMAL_COMMA] = number;
  parsed->unit_kind = PP_UNIT_NONE;
  parsed->has_k_suffix = false;
  parsed->separator = decimal.has_decimal_point ? '.' : 0;
  parsed->has_trailing_zero = end[-1] == '0';
  if (decimal.has_decimal_point) {
    bool can_be_thousands = decimal.exponent == -3 && decimal.significand >= 1000 &&
                            decimal.significand < 1000000 && end[-4] == '.';
    parsed->values[PP_DECIMAL_COMMA] =
        can_be_thousands ? copysign((double)decimal.significand, number) : NAN;
  }
  return true;
}

pp_parse_result pp_read_formatted_number(sqlite3_value *sql_value, pp_parsed_number *parsed) {
  const char *bytes = (const char *)sqlite3_value_text(sql_value);
  if (!bytes)
    return PP_PARSE_NO_MEMORY;
  return pp_parse_sql_text(sql_value, bytes, (size_t)sqlite3_value_bytes(sql_value), parsed);
}

pp_parse_result pp_parse_sql_text(sqlite3_value *sql_value, const char *bytes, size_t size,
                                  pp_parsed_number *parsed) {
  pp_parse_result parse_result = PP_PARSED_NUMBER;
  if (!parse_plain_decimal(sql_value, bytes, bytes + size, parsed)) {
    pp_value text = pp_trim_value((pp_value){.type = PP_TEXT, .bytes = bytes, .size = size});
    if (text.size == size ||
        !parse_plain_decimal(sql_value, text.bytes, text.bytes + text.size, parsed))
      parse_result = parse_text(text, parsed);
  }
  bool has_overflowed =
      parse_result == PP_PARSED_NUMBER && isinf(pp_get_parsed_value(parsed, PP_DECIMAL_POINT));
  return has_overflowed ? PP_PARSED_INFINITE : parse_result;
}

pp_parse_result pp_read_text_number(sqlite3_value *sql_value, size_t separator_flags,
                                    double *number, pp_value *unit) {
  pp_parsed_number parsed;
  pp_parse_result parse_result = pp_read_formatted_number(sql_value, &parsed);
  if (parse_result != PP_PARSED_NUMBER)
    return parse_result;
  separator_flags &= PP_BOTH_SEPARATORS;
  if (pp_is_ambiguous_number(&parsed) &&
      (separator_flags ? separator_flags == PP_BOTH_SEPARATORS : parsed.separator == ','))
    return PP_PARSED_AMBIGUOUS;
  *number = pp_get_parsed_value(&parsed, separator_flags == PP_HAS_COMMAS ? PP_DECIMAL_COMMA
                                                                          : PP_DECIMAL_POINT);
  if (unit && parsed.unit_kind != PP_UNIT_NONE)
    *unit = parsed.unit;
  return PP_PARSED_NUMBER;
}

pp_status pp_set_number_error(pp_call *call, sqlite3_value *sql_value, pp_parse_result parse_result,
                              const char *variable_name) {
  pp_value value;
  if (parse_result == PP_PARSE_NO_MEMORY || pp_convert_value(sql_value, &value) != PP_OK)
    return PP_NO_MEMORY;
  bool has_comma = value.type == PP_TEXT && strchr(value.bytes, ',');
  if (parse_result == PP_PARSED_AMBIGUOUS)
    return pp_set_input_error(
        &call->task,
        "the value of \"%.80s\" is %s, whose %s may separate thousands or decimals; "
        "pass %s",
        variable_name, pp_quote_value(value).text, has_comma ? "comma" : "point",
        has_comma ? "replace(x, ',', '') or replace(x, ',', '.')"
                  : "replace(x, '.', '') or CAST(x AS REAL)");
  return pp_set_input_error(
      &call->task, "the value of \"%.80s\" is %s, which is not a %snumber; %s", variable_name,
      pp_quote_value(value).text, parse_result == PP_PARSED_INFINITE ? "finite " : "",
      parse_result == PP_PARSED_BOUND ? "take the sign out with replace()"
                                      : "make it missing with nullif(), or leave it out");
}

pp_sql_literal pp_quote_value(pp_value value) {
  constexpr size_t MAX_BYTES = 60;
  pp_sql_literal literal;
  int size = (int)sizeof literal.text;
  if (value.type == PP_INTEGER)
    sqlite3_snprintf(size, literal.text, "%lld", (long long)value.integer);
  else if (value.type == PP_REAL && isinf(value.real))
    sqlite3_snprintf(size, literal.text, "%s9e999", value.real < 0 ? "-" : "");
  else if (value.type == PP_REAL)
    sqlite3_snprintf(size, literal.text, "%!.15g", value.real);
  else if (value.type == PP_TEXT)
    sqlite3_snprintf(size, literal.text, "'%.*q%s'", (int)pp_min(value.size, MAX_BYTES),
                     value.bytes, value.size > MAX_BYTES ? "..." : "");
  else
    sqlite3_snprintf(size, literal.text, value.type == PP_NULL ? "NULL" : "a BLOB");
  return literal;
}
