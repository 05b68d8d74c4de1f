/* A locale-independent parser of formatted numbers: '1,234.5', '1.234,5', '$1.2M', '12%', '(3)',
 * '10 kg', 'True'. */
#ifndef PP_TEXT_NUMBER_PARSER_H
#define PP_TEXT_NUMBER_PARSER_H

#include "core/data/value.h"

#include <math.h>

typedef enum pp_decimal_separator { PP_DECIMAL_POINT, PP_DECIMAL_COMMA } pp_decimal_separator;

typedef enum pp_unit_kind {
  PP_UNIT_NONE,
  PP_UNIT_CURRENCY,
  PP_UNIT_PERCENT,
  PP_UNIT_MEASUREMENT,
  PP_UNIT_BOOLEAN,
  PP_UNIT_DURATION,
} pp_unit_kind;

typedef struct pp_parsed_number {
  double
      values[2]; /* indexed by decimal separator; NaN if the text is invalid with that separator */
  pp_unit_kind unit_kind;
  pp_value unit;           /* as written, without a plural suffix */
  pp_value bound_operator; /* the operator of '<5' or '~3', or NULL */
  char separator;          /* the first point or comma, or 0 */
  bool has_trailing_zero;  /* the last digit is 0 */
  bool has_k_suffix;       /* '282K' without a currency, which `values` take as thousands */
} pp_parsed_number;

/* Reads that suffix as the unit kelvin. */
static inline void pp_convert_to_kelvin(pp_parsed_number *parsed) {
  parsed->values[PP_DECIMAL_POINT] /= 1000;
  parsed->values[PP_DECIMAL_COMMA] /= 1000;
  parsed->unit_kind = PP_UNIT_MEASUREMENT;
  parsed->unit = pp_make_text("K");
}

/* `text` must be trimmed, and lie within a null-terminated buffer. */
bool pp_parse_formatted_number(pp_value text, pp_parsed_number *parsed);

/* Returns the value under `preferred_separator` if that is valid, and otherwise under the other
 * separator. */
static inline double pp_get_parsed_value(const pp_parsed_number *parsed,
                                         pp_decimal_separator preferred_separator) {
  return parsed->values[isnan(parsed->values[preferred_separator]) ? !preferred_separator
                                                                   : preferred_separator];
}

static inline bool pp_is_ambiguous_number(const pp_parsed_number *parsed) {
  return islessgreater(parsed->values[PP_DECIMAL_POINT], parsed->values[PP_DECIMAL_COMMA]);
}

/* A plain decimal, such as '-1.5e3'. */
typedef struct pp_decimal {
  uint64_t significand; /* the first 19 digits */
  int exponent;
  bool is_negative, has_decimal_point;
} pp_decimal;

/* Parses a decimal at the start of `text`. Returns a pointer past its end, or NULL if there is
 * none. */
const char *pp_parse_decimal(const char *text, const char *end, pp_decimal *decimal);

/* The result is correctly rounded for up to 15 digits, and within 1 ulp for more. */
double pp_convert_decimal(const pp_decimal *decimal);

static inline bool pp_is_digit(char character) {
  return character >= '0' && character <= '9';
}

static inline bool pp_is_ascii_alpha(char character) {
  return (character | ' ') >= 'a' && (character | ' ') <= 'z';
}

#endif
