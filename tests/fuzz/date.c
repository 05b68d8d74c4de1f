/* Passes arbitrary text to the date parsers. A date that SQLite writes must parse to its own time,
 * and a table that contains the text must give a result or a printable error. */
#include "tests/fuzz/fuzz.h"

#include "ext/sqlite/conversion.h"
#include "ext/text/date_parser.h"

#include <math.h>

/* The arguments are the text, its SQLite datetime() and its unixepoch(). */
static void check_date(sqlite3_context *, int, sqlite3_value **arguments) {
  pp_value text, canonical;
  REQUIRE(pp_convert_value(arguments[0], &text) == PP_OK);
  REQUIRE(pp_convert_value(arguments[1], &canonical) == PP_OK);
  text = pp_trim_value(text);
  double local_times[2];
  pp_parse_local_date(text, local_times);
  REQUIRE(!isinf(pp_parse_date(text)) && !isinf(pp_parse_duration(text)));
  REQUIRE(isnan(fmax(local_times[0], local_times[1])) || pp_is_date_like(text));
  REQUIRE(!isinf(pp_convert_date_number((double)sqlite3_value_int64(arguments[0]))));
  if (canonical.type == PP_TEXT && pp_is_digit(*canonical.bytes) &&
      strncmp(canonical.bytes, "0000", 4) != 0)
    REQUIRE(pp_parse_date(canonical) == sqlite3_value_double(arguments[2]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db) {
    db = open_fuzz_database("CREATE TABLE t(day, x, y); INSERT INTO t VALUES ('2024-01-31', 1, 2), "
                            "('2024-02-29', 4, 3), (NULL, 2, 9), (NULL, 0, 1), (NULL, 5, 5)");
    sqlite3_create_function(db, "check_date", 3, SQLITE_UTF8, nullptr, check_date, nullptr,
                            nullptr);
  }
  execute_with_text(
      db, "SELECT check_date(?1, datetime(s, 'unixepoch'), s) FROM (SELECT unixepoch(?1) AS s)",
      data, size);
  execute_with_text(db, "UPDATE t SET day = ?1 WHERE rowid > 2", data, size);
  execute_with_text(db, "SELECT * FROM pp_columns('t', 'robust')", data, size);
  execute_with_text(db, "SELECT pp_fit('t', '{\"index\": \"pca\", \"columns\": [\"day\", \"x\"]}')",
                    data, size);
  return 0;
}
