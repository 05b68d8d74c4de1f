/* Conversions between sqlite3_value, pp_value and double. */
#ifndef PP_SQLITE_CONVERSION_H
#define PP_SQLITE_CONVERSION_H

#include "ext/sqlite/call.h"
#include "ext/text/number_parser.h"

/* Converts `sql_value`. `value` borrows its bytes. */
pp_status pp_convert_value(sqlite3_value *sql_value, pp_value *value);

/* Whether `trimmed` denotes a missing value in a column of any type. */
bool pp_is_missing_token(pp_value trimmed);

/* Converts a class label. Text that denotes a missing value converts to NULL. */
pp_status pp_convert_label(sqlite3_value *sql_value, pp_value *value);

/* Both comparisons are case-insensitive. `tokens` is NULL-terminated. */

bool pp_is_in_token_list(pp_value text, const char *const *tokens);

void pp_set_result_value(sqlite3_context *context, pp_value value);

typedef enum pp_parse_result {
  PP_PARSED_NUMBER,
  PP_PARSED_MISSING, /* the number is NaN */
  PP_PARSED_INFINITE,
  PP_PARSED_AMBIGUOUS, /* '1,500' */
  PP_PARSED_BOUND,     /* '<5' */
  PP_PARSED_ISO_DATE,  /* the first parsed value is its Unix time */
  PP_PARSED_DATE,      /* in another format */
  PP_PARSED_TEXT,
  PP_PARSED_BLOB,
  PP_PARSE_NO_MEMORY, /* out of memory */
} pp_parse_result;

/* The out-of-line path of pp_read_with_separators, for text values. */
pp_parse_result pp_read_text_number(sqlite3_value *sql_value, size_t separator_flags,
                                    double *number, pp_value *unit);

/* Parses `value` by the input rules in the manual. `separator_flags`, from a pp_notation, gives the
 * decimal separators seen in the column. `unit` may be NULL, and is set only if the value has a
 * unit. */
static inline pp_parse_result pp_read_with_separators(sqlite3_value *value, size_t separator_flags,
                                                      double *number, pp_value *unit) {
  int type = sqlite3_value_type(value);
  *number = type <= SQLITE_FLOAT ? sqlite3_value_double(value) : NAN;
  if (type <= SQLITE_FLOAT)
    return isinf(*number) ? PP_PARSED_INFINITE : PP_PARSED_NUMBER;
  if (type == SQLITE_TEXT)
    return pp_read_text_number(value, separator_flags, number, unit);
  return type == SQLITE_NULL ? PP_PARSED_MISSING : PP_PARSED_BLOB;
}

static inline pp_parse_result pp_read_number(sqlite3_value *value, double *number) {
  return pp_read_with_separators(value, 0, number, nullptr);
}

/* Parses text under both decimal separators, so it never returns PP_PARSED_AMBIGUOUS. */
pp_parse_result pp_read_formatted_number(sqlite3_value *sql_value, pp_parsed_number *parsed);

/* As pp_read_formatted_number, given the text of `sql_value`. */
pp_parse_result pp_parse_sql_text(sqlite3_value *sql_value, const char *bytes, size_t size,
                                  pp_parsed_number *parsed);

/* Sets the error for an argument whose `parse_result` is neither PP_PARSED_NUMBER nor
 * PP_PARSED_MISSING. */
pp_status pp_set_number_error(pp_call *call, sqlite3_value *sql_value, pp_parse_result parse_result,
                              const char *variable_name);

/* Parses `value` of the variable `name` by the input rules. Sets `*number` to NaN for a missing
 * value. */
static inline pp_status pp_read_variable(pp_call *call, sqlite3_value *value, const char *name,
                                         double *number) {
  pp_parse_result parse_result = pp_read_number(value, number);
  return parse_result <= PP_PARSED_MISSING ? PP_OK
                                           : pp_set_number_error(call, value, parse_result, name);
}

/* A truncated SQL literal for an error message. */
typedef struct pp_sql_literal {
  char text[168];
} pp_sql_literal;

pp_sql_literal pp_quote_value(pp_value value);

#endif
