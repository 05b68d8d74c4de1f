/* Passes arbitrary text as a column value. A decimal literal must parse as with strtod, no other
 * text may parse to a non-finite number, and a table that contains it must give a result or a
 * printable error. */
#include "tests/fuzz/fuzz.h"

#include "ext/sqlite/conversion.h"

#include <float.h>
#include <math.h>

static const char WHITESPACE[] = " \t\n\v\f\r", DIGITS[] = "0123456789";

static bool is_decimal(const char *text, size_t size) {
  const char *cursor = text + strspn(text, WHITESPACE);
  cursor += *cursor == '+' || *cursor == '-';
  size_t integer_length = strspn(cursor, DIGITS), fraction_length = 0;
  cursor += integer_length;
  if (*cursor == '.') {
    fraction_length = strspn(cursor + 1, DIGITS);
    cursor += 1 + fraction_length;
  }
  if (*cursor == 'e' || *cursor == 'E') {
    const char *exponent = cursor + 1 + (cursor[1] == '+' || cursor[1] == '-');
    if (strspn(exponent, DIGITS) > 0)
      cursor = exponent + strspn(exponent, DIGITS);
  }
  return integer_length + fraction_length > 0 && cursor + strspn(cursor, WHITESPACE) == text + size;
}

static void check_parse_result(sqlite3_context *, int, sqlite3_value **arguments) {
  const char *text = (const char *)sqlite3_value_text(arguments[0]);
  bool is_number = is_decimal(text, (size_t)sqlite3_value_bytes(arguments[0]));
  double expected = strtod(text, nullptr), number;
  pp_parse_result parse_result = pp_read_number(arguments[0], &number);
  if (!is_number)
    REQUIRE(parse_result == PP_PARSED_NUMBER ? isfinite(number) : isnan(number));
  else if (fabs(expected) < DBL_MAX / 2)
    REQUIRE(parse_result == PP_PARSED_NUMBER &&
            fabs(number - expected) <= 1e-14 * fabs(expected) + DBL_MIN);
  else
    REQUIRE(parse_result == PP_PARSED_INFINITE ||
            (parse_result == PP_PARSED_NUMBER && fabs(number) > DBL_MAX / 4));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  if (!db) {
    db = open_fuzz_database(
        "CREATE TABLE t(x, y); INSERT INTO t VALUES (1, 2), (4, 3), (2, 9), (0, 1)");
    sqlite3_create_function(db, "check_reading", 1, SQLITE_UTF8, nullptr, check_parse_result,
                            nullptr, nullptr);
  }
  execute_with_text(db, "SELECT check_reading(?1)", data, size);
  execute_with_text(db, "UPDATE t SET x = ?1 WHERE y = 1", data, size);
  execute_with_text(db, "SELECT * FROM pp_columns('t')", data, size);
  execute_with_text(db, "SELECT * FROM pp_eigen('t')", data, size);
  execute_with_text(
      db, "SELECT pp_state('{\"vector\": \"v\"}', column1) FROM (VALUES (?1), (CAST(?1 AS BLOB)))",
      data, size);
  return 0;
}
