/* Passes arbitrary text as a spec. It must give a printable error, or a fit that is unchanged by
 * serialization. */
#include "tests/fuzz/fuzz.h"

static const char SCHEMA_SQL[] =
    "CREATE TABLE t(name, kind, a, b, c);"
    "INSERT INTO t VALUES ('ant', 'x', 3, 0.5, 9), ('bee', 'x', 1, 2.25, 4), ('cat', 'x', 4, 1.5, "
    "7),"
    " ('dog', 'x', 1.5, 7, 1), ('eel', 'y', 5, 3.5, 8), ('fox', 'y', 9, 2, 2),"
    " ('gnu', 'y', 2, 8.5, 6), ('hen', 'y', 6, 6, 0), ('jay', NULL, 8, NULL, 3),"
    " ('kea', 'x', 7, 4, 5), ('lark', 'y', 0, 1, 90)";

/* On a mismatch, abs(INT64_MIN) raises an error that is not the extension's, so the target aborts.
 */
static const char ROUND_TRIP_SQL[] =
    "SELECT abs(-9223372036854775807 - 1 + (a.eigenvalue IS b.eigenvalue))"
    " FROM pp_eigen('t', ?1) a LEFT JOIN pp_eigen(pp_fit('t', ?1), ?1) b USING (k)";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  db = db ? db : open_fuzz_database(SCHEMA_SQL);
  if (execute_with_text(db, "SELECT * FROM pp_columns('t', ?1)", data, size)) {
    execute_with_text(db, ROUND_TRIP_SQL, data, size);
    execute_with_text(db, "SELECT pp_plot('t', ?1)", data, size);
    execute_with_text(db, "SELECT pp_state(?1, a, b) FROM t", data, size);
    execute_with_text(db, "SELECT * FROM pp_views('t', ?1)", data, size);
    execute_with_text(db, "SELECT * FROM pp_clusters('t', ?1), pp_profiles('t', ?1)", data, size);
    execute_with_text(db, "SELECT * FROM pp_outliers('t', ?1)", data, size);
    execute_with_text(db, "SELECT pp_report('t', ?1)", data, size);
  }
  return 0;
}
