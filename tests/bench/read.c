/* read DATABASE QUERY: prints the minimum time of three runs, in seconds, to read every value of
 * QUERY as a double. */
#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

static double get_monotonic_seconds() {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argument_count, char **arguments) {
  sqlite3 *db = nullptr;
  sqlite3_stmt *statement = nullptr;
  if (argument_count != 3 || sqlite3_open(arguments[1], &db) != SQLITE_OK ||
      sqlite3_prepare_v2(db, arguments[2], -1, &statement, nullptr) != SQLITE_OK)
    return 1;
  double min_seconds = 1e9;
  int column_count = sqlite3_column_count(statement);
  for (int run = 0; run < 3; run++) {
    double start = get_monotonic_seconds();
    while (sqlite3_step(statement) == SQLITE_ROW)
      for (int j = 0; j < column_count; j++)
        sqlite3_column_double(statement, j);
    if (sqlite3_reset(statement) != SQLITE_OK)
      return 1;
    double seconds = get_monotonic_seconds() - start;
    min_seconds = seconds < min_seconds ? seconds : min_seconds;
  }
  printf("%.9f\n", min_seconds);
  sqlite3_finalize(statement);
  return sqlite3_close(db);
}
