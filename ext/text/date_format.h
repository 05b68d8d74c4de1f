/* Dates as ISO 8601 text. */
#ifndef PP_TEXT_DATE_FORMAT_H
#define PP_TEXT_DATE_FORMAT_H

#include "ext/sqlite.h"

/* Appends `unix_seconds`, rounded down, as YYYY-MM-DD HH:MM:SS in UTC, without the time at
 * midnight. A value outside the years 1 to 9999 is appended as a number. */
void pp_append_date(sqlite3_str *text, double unix_seconds);

#endif
