/* Locale-independent parsers of dates and durations. Each `text` must be trimmed, and lie within a
 * null-terminated buffer. */
#ifndef PP_TEXT_DATE_PARSER_H
#define PP_TEXT_DATE_PARSER_H

#include "core/data/value.h"

/* Returns the Unix time of an ISO 8601 date, such as '2024-03', '2024/3/9' or
 * '2024-03-09T14:05:00.5+01:00', or NaN. A time without a zone is UTC. */
double pp_parse_date(pp_value text);

typedef enum pp_date_order : uint8_t { PP_DAY_FIRST, PP_MONTH_FIRST } pp_date_order;

/* Parses a date that ends in its year, such as '9/3/24', '9.3.2024 14:05' or 'Mar 9, 2024'. Sets
 * the Unix time under each pp_date_order, or NaN if that order is impossible. */
void pp_parse_local_date(pp_value text, double unix_times[static 2]);

/* Whether `text` is a date or a time of day in any common format, such as '9/3/24' or '9 Mar 2024'.
 */
bool pp_is_date_like(pp_value text);

/* Returns the seconds of a duration, such as '1:01:05' or '1:23.45', or NaN. '12:30' is not a
 * duration, because it may be in hours or in minutes. */
double pp_parse_duration(pp_value text);

/* The ways to write a date as a number. Their ranges are disjoint. */
typedef enum pp_date_encoding : uint8_t {
  PP_NO_DATE,
  PP_YEAR,
  PP_SERIAL_DAY, /* of a spreadsheet */
  PP_JULIAN_DAY,
  PP_YYYYMMDD,
  PP_UNIX_SECONDS,
  PP_UNIX_MILLISECONDS,
  PP_DATE_ENCODING_COUNT
} pp_date_encoding;

pp_date_encoding pp_get_date_encoding(double number);

/* Returns the Unix time of `number`, or `number` itself if it is in the range of no encoding. */
double pp_convert_date_number(double number);

#endif
