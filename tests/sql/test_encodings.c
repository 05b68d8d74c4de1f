/* JSONB and sqlite-vec encodings of a row, JSON results, and calls from the query planner. */
#include "tests/support/sql.h"

/* jsonb_array(5.1, 3.5, 10), by https://sqlite.org/jsonb.html: 12 bytes, as three float32 would be.
 */
#define JSONB_ROW "x'BB35352E3135332E35233130'"

static void create_model(sqlite3 *db) {
  execute_sql(db, "CREATE TABLE m AS SELECT pp_model('iris', '{\"index\": \"pca\", \"exclude\": "
                  "\"petal_width\"}') AS model");
}

/* with_subtype(blob, subtype) stands for sqlite-vec's constructors. */
static void set_subtype(sqlite3_context *context, int, sqlite3_value **arguments) {
  sqlite3_result_value(context, arguments[0]);
  sqlite3_result_subtype(context, (unsigned)sqlite3_value_int(arguments[1]));
}

SQL_TEST(jsonb_array_scores_as_its_elements) {
  create_model(db);
  assert_queries_equal(db, 0, "SELECT pp_score(model, 1, 5.1, 3.5, 10) FROM m",
                       "SELECT pp_score(model, 1, " JSONB_ROW ") FROM m");
  assert_rows(db, "NULL",
              "SELECT pp_score(model, 1, x'7B35352E31001331') FROM m"); /* [5.1, null, 1] */
  assert_error(db, "JSONB array...json()",
               "SELECT pp_score(model, 1, x'BB37352E3137332E35273130') FROM m");
}

SQL_TEST(int8_and_bit_vectors_are_read_by_subtype) {
  constexpr int RESULT_SUBTYPE = 0x1000000; /* declared from SQLite 3.45 */
  sqlite3_create_function(db, "with_subtype", 2, SQLITE_UTF8 | RESULT_SUBTYPE, nullptr, set_subtype,
                          nullptr, nullptr);
  create_model(db);
  assert_queries_equal(db, 0, "SELECT pp_score(model, 1, 5, -3, 10) FROM m",
                       "SELECT pp_score(model, 1, with_subtype(x'05FD0A', 225)) FROM m");
  assert_rows(db, "x1|0.75\nx2|0.5\nx8|0.25",
              "SELECT variable, mean FROM pp_columns((SELECT pp_state('{\"vector\": \"v\"}', "
              "with_subtype(column1, 224)) "
              "FROM (VALUES (x'01'), (x'03'), (x'82'), (x'01')))) WHERE mean > 0");
}

SQL_TEST(int8_vectors_without_a_subtype_are_refused) {
  for (int range = 20; range <= 200; range += 90) {
    execute_sql(db, "DROP TABLE IF EXISTS t; CREATE TABLE t(v)");
    sqlite3_stmt *insert = prepare_statement(db, "INSERT INTO t VALUES (?)");
    for (int i = 0; i < 50; i++) {
      int8_t elements[16];
      for (size_t j = 0; j < ARRAY_LENGTH(elements); j++)
        elements[j] = (int8_t)query_number(db, "SELECT (uniform() - 0.5) * %d", range);
      sqlite3_bind_blob(insert, 1, elements, sizeof elements, SQLITE_TRANSIENT);
      assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
      sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    assert_error(db, "BLOB of 16 bytes...vec_int8",
                 "SELECT * FROM pp_eigen('t', '{\"vector\": \"v\"}')");
  }
}

SQL_TEST(json_results_nest_as_json) {
  assert_rows(
      db, "array|object",
      "SELECT json_type(json_array(scores), '$[0]'), json_type(json_array(probabilities), '$[0]') "
      "FROM pp_project('iris', '{\"class\": \"species\"}') LIMIT 1");
}

/* A build with SQLITE_ENABLE_STAT4, as `make test-sqlite` uses, evaluates these while it plans. */
SQL_TEST(scoring_works_in_a_range_condition_on_an_analyzed_index) {
  create_model(db);
  execute_sql(db, "CREATE INDEX by_length ON iris(sepal_length); ANALYZE");
  const char *model = query_text(db, "SELECT quote(model) FROM m");
  const char *expected = query_text(
      db, "SELECT count(*) FROM iris, m WHERE +sepal_length > pp_distance(model, 5, 3, 6)");
  assert_rows(db, expected,
              "SELECT count(*) FROM iris WHERE sepal_length > pp_distance(%s, 5, 3, 6)", model);
  assert_rows(db, expected,
              "SELECT count(*) FROM iris WHERE sepal_length > pp_distance(%s, '[5, \"3\", 6]')",
              model);
  assert_rows(db, expected,
              "SELECT count(*) FROM iris WHERE sepal_length > pp_distance(pp_model('iris', "
              "'{\"index\": \"pca\", \"exclude\": \"petal_width\"}'), 5, 3, 6)");
}
