#include "ext/text/number_parser.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Exceeds the exponent range of a double, and cannot overflow an int. A longer digit sequence is
 * rejected. */
constexpr int MAX_EXPONENT = 100000;

static inline const char *parse_digits(const char *cursor, const char *end, bool is_fraction,
                                       pp_decimal *decimal) {
  uint64_t significand = decimal->significand;
  const char *start = cursor, *limit = cursor + pp_min((size_t)(end - cursor), MAX_EXPONENT);
  for (; cursor < limit && pp_is_digit(*cursor) && significand < UINT64_MAX / 10 - 1; cursor++)
    significand = 10 * significand + (uint64_t)(*cursor - '0');
  const char *excess_digits = cursor;
  while (cursor < limit && pp_is_digit(*cursor))
    cursor++;
  decimal->significand = significand;
  decimal->exponent += (int)(is_fraction ? start - excess_digits : cursor - excess_digits);
  return cursor;
}

static const char *parse_exponent(const char *cursor, const char *end, pp_decimal *decimal) {
  if (end - cursor < 2 || (*cursor | ' ') != 'e')
    return cursor;
  const char *start = cursor + 1 + (cursor[1] == '+' || cursor[1] == '-'), *digit = start;
  int exponent = 0;
  for (; digit < end && pp_is_digit(*digit); digit++)
    exponent = exponent < MAX_EXPONENT ? 10 * exponent + (*digit - '0') : exponent;
  decimal->exponent += cursor[1] == '-' ? -exponent : exponent;
  return digit > start ? digit : cursor;
}

const char *pp_parse_decimal(const char *text, const char *end, pp_decimal *decimal) {
  if (text == end)
    return nullptr;
  *decimal = (pp_decimal){.is_negative = *text == '-'};
  text += (*text == '-') | (*text == '+');
  const char *cursor = parse_digits(text, end, false, decimal);
  decimal->has_decimal_point = cursor < end && *cursor == '.';
  if (decimal->has_decimal_point)
    cursor = parse_digits(cursor + 1, end, true, decimal);
  return cursor - text > decimal->has_decimal_point ? parse_exponent(cursor, end, decimal)
                                                    : nullptr;
}

double pp_convert_decimal(const pp_decimal *decimal) {
  /* The powers of 10 that a double represents exactly (Clinger 1990). */
  static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                         1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                         1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  static const double SIGNS[] = {1, -1}; /* a branch on the sign would often be mispredicted */
  double value = (double)decimal->significand;
  if (abs(decimal->exponent) >= (int)PP_ARRAY_LENGTH(POWERS_OF_TEN)) {
    char text[48]; /* has no decimal separator, so strtod parses it identically in every locale */
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)decimal->significand,
             decimal->exponent);
    value = strtod(text, nullptr);
  } else {
    value = decimal->exponent > 0 ? value * POWERS_OF_TEN[decimal->exponent]
                                  : value / POWERS_OF_TEN[-decimal->exponent];
  }
  return SIGNS[decimal->is_negative] * value;
}

/* Each token list is NULL-terminated. A token that is a prefix of another must follow it. */
static const char *const PADDING_TOKENS[] = {" ",      "\t", "\u00a0", "\u202f", "\u2009",
                                             "\ufeff", "\"", "=\"",    "'",      nullptr};
static const char *const MINUS_SIGNS[] = {"-", "−", "–", nullptr};
static const char *const BOUND_OPERATORS[] = {"<=", ">=", "<", ">", "≤", "≥", "~", nullptr};
static const char *const SEPARATORS[] = {".",      ",",      " ",      "'",    "’",
                                         "\u00a0", "\u202f", "\u2009", nullptr};

/* After one of these prefixes, a comma is a thousands separator. */
static const char *const DECIMAL_POINT_CURRENCIES[] = {"$",   "£",  "¥",  "₹",
                                                       "US$", "A$", "C$", nullptr};
static const char *const CURRENCIES[] = {"€",   "R$",  "₩",   "₽",   "₺",   "₪",   "USD", "EUR",
                                         "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", nullptr};

/* Units accepted without a preceding space; after a space, any single token is a unit. '12B' and
 * '3rd' are codes, not numbers. */
static const char *const UNITS[] = {
    "°C", "°F", "°",   "mm",  "cm",  "km",   "m",   "µm", "nm", "in", "ft", "mi",  "mg",   "kg",
    "g",  "lb", "lbs", "oz",  "ml",  "mL",   "cc",  "ms", "s",  "h",  "hr", "min", "m²",   "m2",
    "hp", "kW", "kWh", "mph", "mpg", "km/h", "m/s", "KB", "MB", "GB", "TB", "*",   nullptr};

typedef struct parser_state {
  const char *cursor, *end;
  pp_parsed_number *parsed;
  int sign_count, open_parenthesis_count, exponent;
  bool is_negative, uses_comma_grouping;
} parser_state;

/* Consumes and returns the first of `tokens` that matches at the cursor, or returns NULL. */
static const char *accept_token(parser_state *parser, const char *const *tokens) {
  for (; parser->cursor < parser->end && *tokens; tokens++)
    if (*parser->cursor == **tokens && strncmp(parser->cursor, *tokens, strlen(*tokens)) == 0) {
      parser->cursor += strlen(*tokens);
      return *tokens;
    }
  return nullptr;
}

static bool accept_character(parser_state *parser, char character) {
  bool is_match = parser->cursor < parser->end && *parser->cursor == character;
  parser->cursor += is_match;
  return is_match;
}

static bool set_unit(parser_state *parser, pp_unit_kind kind, const char *unit, size_t size) {
  bool is_first_unit = parser->parsed->unit_kind == PP_UNIT_NONE;
  parser->parsed->unit_kind = kind;
  parser->parsed->unit = (pp_value){.type = PP_TEXT, .bytes = unit, .size = size};
  return is_first_unit;
}

/* Consumes one prefix or suffix: padding, a sign, a parenthesis or a currency symbol. */
static bool accept_affix(parser_state *parser, bool is_prefix) {
  if (accept_token(parser, PADDING_TOKENS))
    return true;
  bool is_open_parenthesis = is_prefix && accept_character(parser, '(');
  if (is_open_parenthesis || accept_token(parser, MINUS_SIGNS)) {
    parser->open_parenthesis_count += is_open_parenthesis;
    parser->is_negative = true;
    return ++parser->sign_count == 1;
  }
  if (is_prefix ? accept_character(parser, '+') : accept_character(parser, ')')) {
    parser->open_parenthesis_count -= !is_prefix;
    return !is_prefix || ++parser->sign_count == 1;
  }
  const char *currency = accept_token(parser, DECIMAL_POINT_CURRENCIES);
  parser->uses_comma_grouping |= currency && is_prefix;
  currency = currency ? currency : accept_token(parser, CURRENCIES);
  return currency && set_unit(parser, PP_UNIT_CURRENCY, currency, strlen(currency));
}

static bool skip_affixes(parser_state *parser, bool is_prefix) {
  const char *previous_cursor;
  do
    previous_cursor = parser->cursor;
  while (parser->cursor < parser->end && !pp_is_digit(*parser->cursor) &&
         accept_affix(parser, is_prefix));
  return parser->cursor == previous_cursor;
}

/* Digit groups have 3 digits, or 2 before the last group as in Indian notation. Returns a pointer
 * past the digits, or NULL if the grouping is invalid. */
static const char *parse_grouped_digits(parser_state parser, pp_decimal_separator decimal_separator,
                                        pp_decimal *decimal) {
  const char *start = parser.cursor, *group_separator = nullptr;
  parser.cursor = parse_digits(parser.cursor, parser.end, false, decimal);
  ptrdiff_t group_size = parser.cursor - start;
  for (parser_state lookahead = parser;; parser = lookahead) {
    const char *separator = accept_token(&lookahead, SEPARATORS), *group_start = lookahead.cursor;
    if (!separator || lookahead.cursor == lookahead.end || !pp_is_digit(*lookahead.cursor))
      return group_separator && group_size != 3 ? nullptr : parser.cursor;
    bool is_decimal_separator = *separator == ".,"[decimal_separator];
    lookahead.cursor = parse_digits(lookahead.cursor, lookahead.end, is_decimal_separator, decimal);
    if (is_decimal_separator)
      return group_separator && group_size != 3 ? nullptr : lookahead.cursor;
    if (group_separator
            ? separator != group_separator || group_size < (*group_separator == ',' ? 2 : 3)
            : !group_size || *start == '0')
      return nullptr;
    if (group_size > 3)
      return nullptr;
    group_separator = separator;
    group_size = lookahead.cursor - group_start;
  }
}

static bool is_token(pp_value text, const char *token) {
  return text.size == strlen(token) && memcmp(text.bytes, token, text.size) == 0;
}

/* Returns the power of 10 that `token` denotes, or 0. Without a currency, 'm' is the unit meter,
 * and 'B' means billion only after a separator. */
static int get_multiplier_exponent(const parser_state *parser, pp_value token, bool is_attached) {
  bool has_currency = parser->parsed->unit_kind == PP_UNIT_CURRENCY,
       can_abbreviate = has_currency || is_attached;
  if (is_token(token, "thousand") ||
      (can_abbreviate && (is_token(token, "k") || is_token(token, "K"))))
    return 3;
  if (is_token(token, "million") || (can_abbreviate && is_token(token, "M")) ||
      (has_currency && is_token(token, "m")))
    return 6;
  bool can_abbreviate_billion = has_currency || (is_attached && parser->parsed->separator);
  return is_token(token, "billion") || is_token(token, "bn") ||
                 (can_abbreviate_billion && is_token(token, "B"))
             ? 9
             : 0;
}

static bool is_unit(pp_value token, bool is_attached) {
  for (const char *const *unit = UNITS; *unit; unit++)
    if (is_token(token, *unit))
      return true;
  bool is_time = token.size == 2 && strchr("AaPp", token.bytes[0]) && (token.bytes[1] | ' ') == 'm';
  return !is_attached && !is_time && (pp_is_ascii_alpha(*token.bytes) || *token.bytes & 0x80);
}

/* Consumes a multiplier, a percent sign or a unit. Other input is not consumed. */
static bool parse_suffix(parser_state *parser) {
  parser_state lookahead = *parser;
  while (accept_token(&lookahead, PADDING_TOKENS)) {
  }
  bool is_attached = lookahead.cursor == parser->cursor;
  if (accept_character(&lookahead, '%')) {
    *parser = lookahead;
    parser->exponent = -2;
    return set_unit(parser, PP_UNIT_PERCENT, "%", 1);
  }
  pp_value token = {
      .type = PP_TEXT, .bytes = lookahead.cursor, .size = strcspn(lookahead.cursor, " \t\r\n)\"")};
  if (!token.size || accept_token(&lookahead, MINUS_SIGNS) ||
      accept_token(&lookahead, DECIMAL_POINT_CURRENCIES) || accept_token(&lookahead, CURRENCIES))
    return true;
  parser->cursor = token.bytes + token.size;
  parser->exponent = get_multiplier_exponent(parser, token, is_attached);
  parser->parsed->has_k_suffix = is_attached && is_token(token, "K") && !parser->parsed->unit_kind;
  bool is_plural =
      token.size > 2 && token.bytes[token.size - 1] == 's' && !memchr(token.bytes, '/', token.size);
  return parser->exponent ||
         (is_unit(token, is_attached) &&
          set_unit(parser, PP_UNIT_MEASUREMENT, token.bytes, token.size - is_plural));
}

/* Parses from the first digit, assuming `decimal_separator`. Returns NaN if the text is invalid. */
static double parse_with_separator(parser_state parser, pp_decimal_separator decimal_separator,
                                   pp_parsed_number *parsed) {
  pp_parsed_number candidate = *parser.parsed;
  pp_decimal decimal = {};
  const char *start = parser.cursor,
             *digits_end = parse_grouped_digits(parser, decimal_separator, &decimal);
  if (!digits_end || digits_end == start)
    return NAN;
  for (const char *cursor = start; cursor < digits_end && !candidate.separator; cursor++)
    candidate.separator = (char)(*cursor == '.' || *cursor == ',' ? *cursor : 0);
  candidate.has_trailing_zero = digits_end[-1] == '0';
  parser.parsed = &candidate;
  parser.cursor = parse_exponent(digits_end, parser.end, &decimal);
  if (parser.cursor > digits_end && candidate.separator &&
      candidate.separator != ".,"[decimal_separator])
    return NAN; /* digit grouping is invalid before an exponent */
  if (!parse_suffix(&parser) || !skip_affixes(&parser, false) || parser.cursor != parser.end ||
      parser.open_parenthesis_count)
    return NAN;
  *parsed = candidate;
  decimal.exponent += parser.exponent;
  decimal.is_negative = parser.is_negative;
  return pp_convert_decimal(&decimal);
}

bool pp_parse_formatted_number(pp_value text, pp_parsed_number *parsed) {
  if (text.size > 1 && pp_is_ascii_alpha(text.bytes[0]) && text.bytes[1] >= 'a' &&
      text.bytes[1] <= 'z')
    return false; /* fast rejection of most text: no currency starts with a letter and a lowercase
                     letter */
  pp_parsed_number prefix = {};
  parser_state parser = {.cursor = text.bytes, .end = text.bytes + text.size, .parsed = &prefix};
  prefix.bound_operator = pp_make_text(accept_token(&parser, BOUND_OPERATORS));
  if (!skip_affixes(&parser, true))
    return false;
  *parsed = prefix;
  if (parser.cursor == parser.end) /* accounting notation for zero is '$ -' */
    return prefix.unit_kind == PP_UNIT_CURRENCY && parser.is_negative;
  double point_value = parse_with_separator(parser, PP_DECIMAL_POINT, parsed),
         comma_value = point_value;
  if (isnan(point_value) || parsed->separator)
    comma_value = parse_with_separator(parser, PP_DECIMAL_COMMA, parsed);
  if (parser.uses_comma_grouping && parsed->separator == ',' && !isnan(point_value))
    comma_value = NAN;
  parsed->values[PP_DECIMAL_POINT] = point_value;
  parsed->values[PP_DECIMAL_COMMA] = comma_value;
  return !isnan(point_value) || !isnan(comma_value);
}
