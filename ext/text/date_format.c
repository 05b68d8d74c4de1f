#include "ext/text/date_format.h"

#include <math.h>

constexpr double SECONDS_PER_DAY = 86400;
constexpr int DAYS_BEFORE_1970 = 719'162; /* from 0001-01-01 */

static int count_days_before_year(int year) {
  return 365 * (year - 1) + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

void pp_append_date(sqlite3_str *text, double unix_seconds) {
  double unix_days = floor(floor(unix_seconds) / SECONDS_PER_DAY);
  if (!(unix_days >= -DAYS_BEFORE_1970 &&
        unix_days < count_days_before_year(10000) - DAYS_BEFORE_1970)) {
    sqlite3_str_appendf(text, "%.15g", unix_seconds);
    return;
  }
  int day = (int)unix_days + DAYS_BEFORE_1970, year = day / 366 + 1, month = 0;
  while (count_days_before_year(year + 1) <= day)
    year++;
  day -= count_days_before_year(year);
  int leap_day_count = count_days_before_year(year + 1) - count_days_before_year(year) - 365;
  const int month_lengths[] = {31, 28 + leap_day_count, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  while (month < 11 && day >= month_lengths[month])
    day -= month_lengths[month++];
  sqlite3_str_appendf(text, "%04d-%02d-%02d", year, month + 1, day + 1);
  int second = (int)(floor(unix_seconds) - unix_days * SECONDS_PER_DAY);
  if (second > 0)
    sqlite3_str_appendf(text, " %02d:%02d:%02d", second / 3600, second / 60 % 60, second % 60);
}
