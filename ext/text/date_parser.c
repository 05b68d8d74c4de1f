#include "ext/text/date_parser.h"

#include "ext/text/number_parser.h"

#include <string.h>

constexpr double SECONDS_PER_DAY = 86400;

/* Consumes at most `max_count` digits. Returns -1 if there are fewer than `min_count`. */
static int parse_integer(const char **cursor, int min_count, int max_count) {
  int value = 0, count = 0;
  for (; count < max_count && pp_is_digit(**cursor); count++)
    value = 10 * value + (*(*cursor)++ - '0');
  return count < min_count ? -1 : value;
}

static bool accept_any(const char **cursor, const char *characters) {
  bool is_match = **cursor && strchr(characters, **cursor);
  *cursor += is_match;
  return is_match;
}

/* Returns the Unix time of a Gregorian date, or NaN if it does not exist. */
static double convert_civil_date(int year, int month, int day) {
  static const int DAYS_BEFORE_MONTH[] = {0,   31,  59,  90,  120, 151, 181,
                                          212, 243, 273, 304, 334, 365};
  constexpr int DAYS_BEFORE_1970 = 719162;
  bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  if (year < 1 || month < 1 || month > 12 || day < 1 ||
      day > DAYS_BEFORE_MONTH[month] - DAYS_BEFORE_MONTH[month - 1] + (is_leap_year && month == 2))
    return NAN;
  int past_years = year - 1;
  int day_count = 365 * past_years + past_years / 4 - past_years / 100 + past_years / 400 +
                  DAYS_BEFORE_MONTH[month - 1] + (is_leap_year && month > 2) + day - 1 -
                  DAYS_BEFORE_1970;
  return SECONDS_PER_DAY * day_count;
}

/* Consumes ':' and two digits up to `max_value`. Returns NaN if they are invalid. */
static double parse_time_field(const char **cursor, int max_value) {
  int value = accept_any(cursor, ":") ? parse_integer(cursor, 2, 2) : -1;
  return value < 0 || value > max_value ? (double)NAN : value;
}

/* Consumes an optional decimal fraction. */
static double parse_fraction(const char **cursor) {
  double digits = 0, scale = 1;
  if (**cursor && pp_is_digit((*cursor)[1]) && accept_any(cursor, ".,"))
    for (; pp_is_digit(**cursor); ++*cursor)
      if (scale < 1e9)
        digits = 10 * digits + (**cursor - '0'), scale *= 10;
  return digits / scale;
}

/* Consumes a time of day and an optional zone. Returns the seconds since midnight UTC, or NaN. */
static double parse_time(const char **cursor) {
  int hour = parse_integer(cursor, 1, 2);
  double seconds = hour < 0 || hour > 24 ? NAN : 3600 * hour + 60 * parse_time_field(cursor, 59);
  if (**cursor == ':') {
    seconds += parse_time_field(cursor, 60);
    seconds += parse_fraction(cursor);
  }
  const char *suffix = *cursor + (**cursor == ' ');
  if (hour >= 1 && hour <= 12 && accept_any(&suffix, "AaPp") && accept_any(&suffix, "Mm")) {
    *cursor = suffix;
    return seconds + 12 * 3600 * (((suffix[-2] | ' ') == 'p') - (hour == 12));
  }
  if (strncmp(*cursor, " UTC", 4) == 0) {
    *cursor += 4;
    return seconds;
  }
  *cursor += **cursor == ' ' && ((*cursor)[1] == '+' || (*cursor)[1] == '-');
  int sign = **cursor == '-' ? -1 : 1;
  if (accept_any(cursor, "Zz") || !accept_any(cursor, "+-"))
    return seconds;
  int zone_hour = parse_integer(cursor, 2, 2);
  int zone_minute =
      accept_any(cursor, ":") || pp_is_digit(**cursor) ? parse_integer(cursor, 2, 2) : 0;
  if (zone_hour < 0 || zone_hour > 14 || zone_minute < 0 || zone_minute > 59)
    return NAN;
  return seconds - sign * (3600 * zone_hour + 60 * zone_minute);
}

double pp_parse_date(pp_value text) {
  const char *cursor = text.bytes, *end = text.bytes + text.size;
  int year = parse_integer(&cursor, 4, 4);
  char separator[] = {*cursor, 0};
  if (year < 0 || !accept_any(&cursor, "-/."))
    return NAN;
  int month = parse_integer(&cursor, 1, 2);
  if (cursor == end) /* '2024-03'; the range excludes most codes of that shape */
    return text.size == 7 && *separator == '-' && year >= 1800 && year <= 2200
               ? convert_civil_date(year, month, 1)
               : NAN;
  double seconds = accept_any(&cursor, separator)
                       ? convert_civil_date(year, month, parse_integer(&cursor, 1, 2))
                       : NAN;
  if (cursor < end && accept_any(&cursor, "Tt "))
    seconds += parse_time(&cursor);
  return cursor == end ? seconds : NAN;
}

/* Consumes an English month name or its abbreviation. Returns its number, or -1. */
static int parse_month_name(const char **cursor) {
  static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                       "may",       "june",     "july",     "august",
                                       "september", "october",  "november", "december"};
  pp_value word = {PP_TEXT, .bytes = *cursor};
  while (pp_is_ascii_alpha(word.bytes[word.size]))
    word.size++;
  for (size_t k = 0; word.size >= 3 && k < PP_ARRAY_LENGTH(MONTHS); k++) {
    pp_value month = pp_make_text(MONTHS[k]);
    month.size = pp_min(month.size, word.size);
    if (pp_is_equal_ignoring_case(month, word)) {
      *cursor += word.size;
      return (int)k + 1;
    }
  }
  return -1;
}

static bool skip_separators(const char **cursor) {
  size_t size = strspn(*cursor, " ,./-");
  *cursor += size;
  return size > 0 && size <= 2;
}

/* Consumes two or four digits. Two digits are a year from 1969 to 2068, as in POSIX. */
static int parse_year(const char **cursor, bool allows_two_digits) {
  size_t digit_count = strspn(*cursor, "0123456789");
  int year = parse_integer(cursor, 2, 4);
  if (digit_count == 2 && allows_two_digits)
    return year + (year < 69 ? 2000 : 1900);
  return digit_count == 4 ? year : -1;
}

void pp_parse_local_date(pp_value text, double unix_times[static 2]) {
  const char *cursor = text.bytes, *end = text.bytes + text.size;
  unix_times[PP_DAY_FIRST] = unix_times[PP_MONTH_FIRST] = NAN;
  int fields[2];
  bool is_name[2];
  char separator = 0;
  for (int k = 0; k < 2; k++) {
    is_name[k] = pp_is_ascii_alpha(*cursor);
    fields[k] = is_name[k] ? parse_month_name(&cursor) : parse_integer(&cursor, 1, 2);
    if (k == 1 && !is_name[0] && !is_name[1] && (*cursor != separator || !strchr("./-", separator)))
      return;
    separator = *cursor;
    if (fields[k] < 0 || !skip_separators(&cursor))
      return;
  }
  bool is_dotted = separator == '.' && !is_name[0]; /* '1.2.10' is a version */
  int year = parse_year(&cursor, !is_dotted || text.size >= strlen("01.02.10"));
  double seconds = cursor < end && skip_separators(&cursor) ? parse_time(&cursor) : 0;
  if (cursor == end && !is_name[0])
    unix_times[PP_DAY_FIRST] = convert_civil_date(year, fields[1], fields[0]) + seconds;
  if (cursor == end && !is_name[1] && !is_dotted)
    unix_times[PP_MONTH_FIRST] = convert_civil_date(year, fields[0], fields[1]) + seconds;
  if (is_name[0] != is_name[1] || is_dotted) /* the order is explicit */
    unix_times[!is_name[0]] = unix_times[is_name[0]];
}

bool pp_is_date_like(pp_value text) {
  double unix_times[2];
  pp_parse_local_date(text, unix_times);
  const char *cursor = text.bytes, *end = text.bytes + text.size;
  if (!isnan(fmax(unix_times[0], unix_times[1])) || (!isnan(parse_time(&cursor)) && cursor == end))
    return true;
  cursor = text.bytes;
  if (parse_month_name(&cursor) > 0) /* 'March 2024' */
    return skip_separators(&cursor) && parse_year(&cursor, true) > 0 && cursor == end;
  /* An invalid ISO date, such as '0000-00-00' */
  return parse_integer(&cursor, 4, 4) >= 0 && accept_any(&cursor, "-") &&
         parse_integer(&cursor, 2, 2) >= 0 && accept_any(&cursor, "-") &&
         parse_integer(&cursor, 2, 2) >= 0 && !pp_is_digit(*cursor);
}

double pp_parse_duration(pp_value text) {
  const char *cursor = text.bytes;
  int sign = accept_any(&cursor, "-") ? -1 : 1, leading = parse_integer(&cursor, 1, 6);
  double seconds = leading < 0 ? NAN : 60 * leading + parse_time_field(&cursor, 59);
  bool has_hours = *cursor == ':';
  if (has_hours)
    seconds = 60 * seconds + parse_time_field(&cursor, 59);
  const char *integer_end = cursor;
  seconds += parse_fraction(&cursor);
  return cursor == text.bytes + text.size && (has_hours || cursor > integer_end) ? sign * seconds
                                                                                 : NAN;
}

static double convert_yyyymmdd(double number) {
  int digits = (int)number;
  return convert_civil_date(digits / 10000, digits / 100 % 100, digits % 100);
}

pp_date_encoding pp_get_date_encoding(double number) {
  bool is_integer = number == floor(number);
  if (number >= 1500 && number <= 2200)
    return is_integer ? PP_YEAR : PP_NO_DATE;
  if (number >= 15000101 && number <= 22001231)
    return is_integer && !isnan(convert_yyyymmdd(number)) ? PP_YYYYMMDD : PP_NO_DATE;
  return number > 2200 && number < 73051      ? PP_SERIAL_DAY /* 1906 to 2099 */
         : number > 2.37e6 && number < 2.49e6 ? PP_JULIAN_DAY
         : number >= 1e8 && number < 4.2e9    ? PP_UNIX_SECONDS /* 1973 to 2103 */
         : number >= 1e11 && number < 4.2e12  ? PP_UNIX_MILLISECONDS
                                              : PP_NO_DATE;
}

double pp_convert_date_number(double number) {
  switch (pp_get_date_encoding(number)) {
  case PP_YEAR:
    return convert_civil_date((int)number, 1, 1);
  case PP_SERIAL_DAY:
    return SECONDS_PER_DAY * (number - 25569);
  case PP_JULIAN_DAY:
    return SECONDS_PER_DAY * (number - 2440587.5);
  case PP_YYYYMMDD:
    return convert_yyyymmdd(number);
  case PP_UNIX_MILLISECONDS:
    return number / 1000;
  default:
    return number;
  }
}
