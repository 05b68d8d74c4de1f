/* Column patterns, weights and vectors have the same semantics for a table, a state and the
 * arguments of pp_state. */
#include "tests/support/sql.h"

#include <string.h>

#define IRIS_VALUES "sepal_length, sepal_width, petal_length, petal_width"
#define VECTOR_SPEC "'{\"index\": \"pca\", \"scale\": true, \"vector\": \"v\"}'"

/* floats(x, ...) is a BLOB of float32, and doubles(x, ...) one of float64. */
static void pack_vector(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  size_t size = *(const size_t *)sqlite3_user_data(context);
  unsigned char bytes[16 * sizeof(double)];
  for (int i = 0; i < argument_count; i++) {
    double double_value = sqlite3_value_double(arguments[i]);
    float float_value = (float)double_value;
    uint64_t double_bits = 0;
    uint32_t float_bits = 0;
    memcpy(&double_bits, &double_value, sizeof double_value);
    memcpy(&float_bits, &float_value, sizeof float_value);
    for (size_t k = 0; k < size; k++)
      bytes[i * size + k] =
          (unsigned char)((size == sizeof float_bits ? float_bits : double_bits) >> 8 * k);
  }
  sqlite3_result_blob(context, bytes, argument_count * (int)size, SQLITE_TRANSIENT);
}

static void create_vector_table(sqlite3 *db, const char *function) {
  static size_t sizes[] = {sizeof(float), sizeof(double)};
  sqlite3_create_function(db, "floats", -1, SQLITE_UTF8, &sizes[0], pack_vector, nullptr, nullptr);
  sqlite3_create_function(db, "doubles", -1, SQLITE_UTF8, &sizes[1], pack_vector, nullptr, nullptr);
  execute_sql(db,
              "DROP TABLE IF EXISTS t; CREATE TABLE t(id, other, v, species);"
              "INSERT INTO t VALUES (0, 1.5, NULL, NULL);"
              "INSERT INTO t SELECT rowid, uniform(), %s(" IRIS_VALUES "), species FROM iris",
              function);
}

static void assert_variables(sqlite3 *db, const char *expected, const char *source,
                             const char *options) {
  assert_rows(db, expected,
              "SELECT group_concat(variable, ' ') FROM pp_columns(%s, '{%s}') WHERE used", source,
              options);
}

SQL_TEST(glob_patterns_select_columns) {
  const char *const sources[] = {"'iris'", "pp_fit('iris')"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
    assert_variables(db, "petal_length petal_width", sources[i], "\"columns\": \"PETAL*\"");
    assert_variables(db, "sepal_length petal_length", sources[i], "\"exclude\": \"*width\"");
    assert_variables(db, "petal_width sepal_length sepal_width petal_length", sources[i],
                     "\"columns\": [\"petal_width\", \"*\"]");
    assert_variables(db, "sepal_width", sources[i],
                     "\"columns\": \"s*\", \"exclude\": \"?????_l*\"");
    assert_error(db, "names no column \"leaf*\"",
                 "SELECT * FROM pp_eigen(%s, '{\"columns\": \"leaf*\"}')", sources[i]);
  }
  assert_variables(db, "x1 x4",
                   "(SELECT pp_state('{\"exclude\": \"x[23]\"}', " IRIS_VALUES ") FROM iris)", "");
  execute_sql(db, "CREATE VIEW v AS SELECT mpg AS \"a*\", weight AS ab FROM cars");
  assert_variables(db, "a*", "'v'", "\"columns\": \"a*\"");
}

SQL_TEST(identifier_columns_are_detected_by_name) {
  const char *const identifiers[] = {"id",        "customer_id", "PassengerId",
                                     "PID",       "custid",      "Order No.",
                                     "ID_client", "index",       "Unnamed: 0"};
  const char *const measurement_names[] = {"acid", "paid", "idle", "price_index",
                                           "number_of_visits"};
  const char *const view =
      "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT mpg, %s AS \"%s\" FROM cars";
  const char *const reason = "SELECT reason FROM pp_columns('v') WHERE variable <> 'mpg'";
  for (size_t i = 0; i < ARRAY_LENGTH(identifiers); i++) {
    execute_sql(db, view, "rowid * 7919 % 10007", identifiers[i]);
    assert_rows(db, "identifier", reason);
    assert_variables(db, identifiers[i], "'v'", format_text("\"columns\": \"%s\"", identifiers[i]));
  }
  for (size_t i = 0; i < ARRAY_LENGTH(measurement_names); i++) {
    execute_sql(db, view, "rowid * 7919 % 10007", measurement_names[i]);
    assert_rows(db, "NULL", reason);
  }
  execute_sql(db, view, "rowid % 40", "store_id");
  assert_rows(db, "categorical", reason);
}

SQL_TEST(weight_column_equals_repeated_rows_for_every_source) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT " IRIS_VALUES ", CAST(rowid %% 4 AS TEXT) AS w FROM iris;"
              "CREATE VIEW repeated AS SELECT " IRIS_VALUES
              " FROM t, (VALUES (1), (2), (3)) WHERE column1 <= 0 + w");
  const char *const sources[] = {"'t', '{\"weight\": \"w\"}'", "pp_fit('t'), '{\"weight\": \"w\"}'",
                                 "pp_fit('t', '{\"weight\": \"w\"}')",
                                 "(SELECT pp_state('{\"weight\": \"x1\"}', w, " IRIS_VALUES
                                 ") FROM t)"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_queries_equal(db, 1e-10, "SELECT eigenvalue, n FROM pp_eigen('repeated')",
                         format_text("SELECT eigenvalue, n FROM pp_eigen(%s)", sources[i]));
  assert_rows(db, "150",
              "SELECT count(p1) FROM pp_project('iris', pp_model('t', '{\"weight\": \"w\"}'))");
  execute_sql(db, "UPDATE t SET w = -1 WHERE rowid = 7");
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_error(db, "negative", "SELECT * FROM pp_eigen(%s)", sources[i]);
  assert_contains(query_text(db, "SELECT note FROM pp_columns(%s)", sources[0]), "negative");
}

SQL_TEST(vector_elements_become_variables) {
  const char *const functions[] = {"json_array", "floats"};
  const char *const sources[] = {
      "'t', " VECTOR_SPEC, "pp_fit('t', " VECTOR_SPEC "), " VECTOR_SPEC,
      "(SELECT pp_state('pca', v) FROM t)", "(SELECT pp_state(" VECTOR_SPEC ", v) FROM t)",
      "(SELECT pp_state('{\"index\": \"pca\", \"columns\": [\"id\", "
      "\"v\"], \"key\": \"id\", \"vector\": \"v\", \"scale\": true}', id, v) FROM t)"};
  for (size_t f = 0; f < ARRAY_LENGTH(functions); f++) {
    create_vector_table(db, functions[f]);
    for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
      assert_queries_equal(
          db, f ? 1e-5 : 1e-12, "SELECT p1, p3 FROM pp_project('iris', 'pca')",
          format_text("SELECT p1, p3 FROM pp_project(%s) WHERE row_position > 1", sources[i]));
    assert_queries_equal(db, 1e-12, "SELECT pp_score(pp_model('t', " VECTOR_SPEC "), 2, v) FROM t",
                         "SELECT p2 FROM pp_project('t', pp_model('t', " VECTOR_SPEC "))");
    assert_queries_equal(
        db, 1e-12, "SELECT p2 FROM pp_project('t', " VECTOR_SPEC ")",
        "SELECT p2 FROM pp_project('t', (SELECT pp_state('pca', v) FROM t), '{\"vector\": "
        "\"v\"}')");
    assert_queries_equal(
        db, 1e-4, "SELECT eigenvalue FROM pp_eigen('iris', '{\"class\": \"species\"}')",
        "SELECT eigenvalue FROM pp_eigen('t', '{\"class\": \"species\", \"vector\": \"v\"}')");
    assert_variables(db, "x1 x4", "'t'", "\"vector\": \"v\", \"exclude\": [\"x[23]\", \"other\"]");
  }
}

SQL_TEST(invalid_vector_is_reported_without_repair_hint) {
  create_vector_table(db, "doubles");
  assert_error(db, "float64...astype", "SELECT * FROM pp_eigen('t', " VECTOR_SPEC ")");
  create_vector_table(db, "floats");
  assert_error(db, "\"v\"...option \"vector\"",
               "SELECT * FROM pp_eigen('t', '{\"columns\": \"v\"}')");
  assert_null(strstr(sqlite3_errmsg(db), "UPDATE"));
  assert_error(db, "\"v\" contains vectors",
               "SELECT * FROM pp_eigen('t', '{\"exclude\": \"other\"}')");
  const char *const cases[][2] = {{"floats(1, 2, 3)", "row 9, contains a vector of 3 numbers...4"},
                                  {"floats(1, 2, 3, 9e999)", "finite...row 9"},
                                  {"x'0102030405'", "5 bytes...row 9"},
                                  {"'[1, 2, 3, 4'", "not a vector...row 9"},
                                  {"'[[1, 2, 3, 4]]'", "flat...row 9"},
                                  {"7", "not a vector...row 9"}};
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
    execute_sql(db, "UPDATE t SET v = %s WHERE rowid = 9", cases[i][0]);
    assert_error(db, cases[i][1], "SELECT * FROM pp_eigen('t', " VECTOR_SPEC ")");
    assert_error(db, "row 9", "SELECT pp_state(" VECTOR_SPEC ", v) FROM t");
    assert_contains(query_text(db, "SELECT note FROM pp_columns('t', " VECTOR_SPEC ")"),
                    cases[i][1]);
  }
  execute_sql(db, "UPDATE t SET v = ' [1, null, 3e0, NaN] ' WHERE rowid = 9");
  assert_rows(db, "1\n2\n1\n2", "SELECT missing FROM pp_columns('t', " VECTOR_SPEC ") WHERE used");
}

SQL_TEST(vector_length_is_limited_to_4096) {
  generate_table(db, "long", 4097, 1, "i");
  execute_sql(db,
              "CREATE VIEW t AS SELECT (SELECT json_group_array(round(sin(x1 * x1 * s.rowid), 3)) "
              "FROM long) AS v FROM states s LIMIT 12");
  assert_error(db, "4097 elements...limit is 4,096",
               "SELECT * FROM pp_eigen('t', " VECTOR_SPEC ")");
  execute_sql(db, "DELETE FROM long WHERE x1 = 1");
  assert_rows(db, "11", "SELECT count(*) FROM pp_eigen('t', " VECTOR_SPEC ")");
  assert_error(db, "4096...\"rank\"", "SELECT * FROM pp_eigen('t', '{\"vector\": \"v\"}')");
}

static void ignore_call(sqlite3_context *, int, sqlite3_value **) {}

SQL_TEST(input_is_independent_of_connection_settings) {
  const char *const query =
      "SELECT variable, coefficient FROM pp_vectors('cars', '{\"exclude\": \"mpg\"}')";
  const char *expected = query_text(db, query);
  execute_sql(db, "PRAGMA full_column_names = ON; PRAGMA short_column_names = OFF");
  assert_rows(db, expected, query);
  sqlite3_create_function(db, "pp_state", -1, SQLITE_UTF8, nullptr, ignore_call, nullptr, nullptr);
  assert_rows(db, expected, query);
  sqlite3_limit(db, SQLITE_LIMIT_FUNCTION_ARG, 4);
  assert_rows(db, expected, query);
}

SQL_TEST(hidden_columns_appear_in_no_output) {
  const char *const schemas[] = {"(ssn TEXT PRIMARY KEY, kind, a, b)",
                                 "(ssn INTEGER PRIMARY KEY, kind, a, b)",
                                 "(ssn PRIMARY KEY, kind, a, b) WITHOUT ROWID"};
  const char *const specs[] = {"{\"exclude\": [\"ssn\", \"k*\"]}", "{\"columns\": [\"a\", \"b\"]}"};
  for (size_t i = 0; i < ARRAY_LENGTH(schemas); i++) {
    execute_sql(
        db,
        "DROP TABLE IF EXISTS t; CREATE TABLE t%s; INSERT INTO t SELECT %s(987654000 + rowid),"
        " 'secret' || species, petal_length, petal_width FROM iris",
        schemas[i], i == 1 ? "" : "'S' || ");
    for (size_t j = 0; j < ARRAY_LENGTH(specs); j++) {
      const char *output = query_text(
          db,
          "SELECT pp_report('t', '%s'); SELECT * FROM pp_views('t', '%s');"
          "SELECT id FROM pp_project('t', '%s'); SELECT id FROM pp_project(pp_fit('t', '%s'));"
          "SELECT pp_report(pp_fit('t'), '%s')",
          specs[j], specs[j], specs[j], specs[j], specs[1]);
      assert_null(strstr(output, "987654"));
      assert_null(strstr(output, "secret"));
    }
    assert_rows(db, "150",
                "SELECT count(*) FROM pp_project('t', '{\"columns\": [\"a\", \"b\"], \"key\": "
                "\"ssn\"}') JOIN t ON ssn = id");
  }
}

SQL_TEST(a_join_on_a_hidden_integer_key_is_correct_or_an_error) {
  execute_sql(db, "CREATE TABLE t(k INTEGER PRIMARY KEY, a, b);"
                  "INSERT INTO t SELECT rowid, petal_length, petal_width FROM iris");
  const char *const join =
      "SELECT count(*) FROM pp_project('t', '{\"columns\": [\"a\", \"b\"]}') JOIN t ON k = id";
  assert_rows(db, "150", "%s", join);
  execute_sql(db, "DELETE FROM t WHERE k = 3");
  assert_error(db, "key", "%s", join);
}

SQL_TEST(a_measurement_is_not_an_identifier_by_its_name) {
  const char *const names[] = {"covid", "COVID", "thyroid", "NO", "mean_NO", "custid", "OrderNo"};
  for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
    execute_sql(db,
                "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT rowid * rowid AS \"%s\" FROM iris",
                names[i]);
    assert_rows(db, i < 5 ? "NULL" : "identifier", "SELECT reason FROM pp_columns('v')");
  }
}

SQL_TEST(a_table_at_the_column_limit_is_refused_by_name) {
  generate_table(db, "t", 12, 2000, "normal()");
  assert_rows(db, "12", "SELECT DISTINCT n FROM pp_eigen('t', 'pca')");
  assert_error(db, "'t' has 2000 columns...exclude", "SELECT pp_fit('t', 'pca')");
  assert_rows(db, "12",
              "SELECT count(id) FROM pp_project('t', '{\"index\": \"pca\", \"exclude\": \"x1\"}')");
}
