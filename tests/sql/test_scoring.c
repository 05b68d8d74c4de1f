/* pp_model and the per-row functions. */
#include "tests/support/sql.h"

#define CAR_VALUES "mpg, cylinders, displacement, horsepower, weight, acceleration"
#define IRIS_VALUES "sepal_length, sepal_width, petal_length, petal_width"
#define LDA_MODEL "pp_model('iris_fisher', '{\"index\": \"lda\", \"class\": \"species\"}')"

static void store_models(sqlite3 *db) {
  execute_sql(db,
              "CREATE TABLE fits AS SELECT origin, pp_state('{\"key\": \"x1\"}', rowid, " CAR_VALUES
              ") AS state FROM cars GROUP BY origin;"
              "CREATE TABLE models AS SELECT origin, pp_model(state) AS model FROM fits;"
              "CREATE TABLE whole AS SELECT pp_model('cars') AS model");
}

SQL_TEST(scores_equal_projections_for_every_model_source) {
  static const char *const MODELS[] = {"pp_model('cars')", "(SELECT model FROM whole)", "model",
                                       "pp_model(model)"};
  static const char *const VALUES[] = {CAR_VALUES, "json_array(" CAR_VALUES ")"};
  store_models(db);
  for (size_t i = 0; i < ARRAY_LENGTH(MODELS) * ARRAY_LENGTH(VALUES); i++) {
    const char *model = MODELS[i / 2], *values = VALUES[i % 2];
    assert_queries_equal(
        db, 0,
        format_text("SELECT pp_score(%s, 1, %s), pp_score(%s, 6, %s), pp_distance(%s, %s) "
                    "FROM cars, whole",
                    model, values, model, values, model, values),
        "SELECT p1, p6, distance FROM pp_project('cars')");
  }
}

SQL_TEST(each_row_is_scored_by_its_group_model) {
  store_models(db);
  const char *expected = "SELECT p1 FROM fits, pp_project(state) ORDER BY id";
  assert_queries_equal(
      db, 0, "SELECT pp_score(model, 1, " CAR_VALUES ") FROM cars CROSS JOIN models USING (origin)",
      expected);
  assert_queries_equal(db, 0,
                       "SELECT pp_score(pp_model(state), 1, " CAR_VALUES ") "
                       "FROM cars CROSS JOIN fits USING (origin)",
                       expected);
}

/* A long column name makes each model 2 MB, and substr copies the BLOB, as reading a stored model
 * does. */
SQL_TEST(scoring_is_correct_when_models_exceed_cache_capacity) {
  assert_queries_equal(
      db, 1e-12,
      "SELECT pp_score(substr(pp_model(pp_state(json_object('index', 'pca', 'columns', "
      "json_array(hex(zeroblob(500000)))), cars.rowid + column1)), 1), 1, 0) "
      "FROM cars, (VALUES (-1), (0), (1)) WHERE cars.rowid <= 36 GROUP BY cars.rowid",
      "SELECT -rowid FROM cars WHERE rowid <= 36");
}

SQL_TEST(a_bound_model_can_change_between_runs) {
  sqlite3_stmt *models = prepare_statement(db, "SELECT pp_model(pp_state('pca', weight + column1)) "
                                               "FROM cars, (VALUES (0), (1000)) GROUP BY column1");
  sqlite3_stmt *query = prepare_statement(db, "SELECT avg(pp_score(pp_model(?1), 1, weight)), "
                                              "avg(pp_score(?1, 1, weight)) FROM cars");
  double sd = query_number(db, "SELECT sd FROM pp_columns('cars', '{\"columns\": [\"weight\"]}') "
                               "WHERE used");
  for (int shift = 0; shift <= 1000; shift += 1000) {
    assert_int_equal(sqlite3_step(models), SQLITE_ROW);
    sqlite3_bind_value(query, 1, sqlite3_column_value(models, 0));
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    assert_near(sqlite3_column_double(query, 0), -shift / sd, 1e-12);
    assert_near(sqlite3_column_double(query, 1), -shift / sd, 1e-12);
    sqlite3_reset(query);
  }
  sqlite3_finalize(query);
  sqlite3_finalize(models);
}

static void count_call(sqlite3_context *context, int, sqlite3_value **) {
  sqlite3_result_int(context, ++*(int *)sqlite3_user_data(context));
}

SQL_TEST(named_table_is_fitted_once_per_statement) {
  int read_count = 0;
  sqlite3_create_function(db, "count_row", 0, SQLITE_UTF8, &read_count, count_call, nullptr,
                          nullptr);
  execute_sql(db, "CREATE VIEW v AS SELECT mpg, weight FROM cars WHERE count_row();"
                  "SELECT pp_model('v')");
  int reads_per_fit = read_count;
  assert_compare(reads_per_fit, >=, 406);
  execute_sql(db, "SELECT pp_score(pp_model('v'), 1, mpg, weight), "
                  "pp_distance(pp_model(iif(rowid, 'v', '')), mpg, weight) FROM cars");
  assert_int_equal(read_count, 2 * reads_per_fit);
  assert_rows(db, "2",
              "SELECT count(DISTINCT pp_model('v', iif(rowid %% 2, 'pca', 'fobi'))) FROM cars");
  assert_int_equal(read_count, 4 * reads_per_fit);
}

SQL_TEST(update_scores_with_fit_of_unmodified_table) {
  execute_sql(db, "CREATE TABLE before AS SELECT p1 FROM pp_project('cars');"
                  "UPDATE cars SET weight = pp_score(pp_model('cars'), 1, " CAR_VALUES ")");
  assert_queries_equal(db, 0, "SELECT weight FROM cars", "SELECT p1 FROM before");
}

SQL_TEST(prepared_statement_refits_on_each_execution) {
  sqlite3_stmt *query = prepare_statement(db, "SELECT n FROM pp_eigen(pp_model('iris'))");
  for (int n = 150; n > 148; n--) {
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(query, 0), n);
    sqlite3_reset(query);
    execute_sql(db, "DELETE FROM iris WHERE rowid = %d", n);
  }
  sqlite3_finalize(query);
}

SQL_TEST(missing_inputs_give_null) {
  execute_sql(db,
              "CREATE TABLE m AS SELECT pp_model(pp_state('jf2', weight, acceleration)) AS model, "
              "(SELECT pp_model(pp_state('lda', 'a', 1, 2))) AS unfit FROM cars");
  static const char *const CALLS[] = {
      "pp_score(model, 1, NULL, 15)", "pp_score(model, 1, 3000, 'NA')",
      "pp_score(model, 1, NULL)",     "pp_score(model, 1, '[3000, null]')",
      "pp_score(model, 3, 3000, 15)", "pp_score(model, 0, 3000, 15)",
      "pp_score(model, NULL, 3, 15)", "pp_score(NULL, 1, 3000, 15)",
      "pp_distance(model, '', 15)",   "pp_score(unfit, 1, 1, 2)",
      "pp_distance(unfit, 1, 2)",     "pp_classify(unfit, 1, 2)"};
  for (size_t i = 0; i < ARRAY_LENGTH(CALLS); i++)
    assert_rows(db, "NULL", "SELECT %s FROM m", CALLS[i]);
  assert_rows(db, "NULL", "SELECT pp_classify(" LDA_MODEL ", 5, 3, NULL, 1)");
  assert_rows(db, "1",
              "SELECT pp_score(model, '2', ' 3000 ', '15') = pp_score(model, 2.0, 3e3, 15) FROM m");
}

SQL_TEST(scoring_accepts_float32_blob) {
  assert_queries_equal(db, 0,
                       "SELECT pp_distance(pp_model('iris'), x'0000a040000040400000c03f0000803e')",
                       "SELECT pp_distance(pp_model('iris'), 5, 3, 1.5, 0.25)");
  assert_error(db, "4 variables...2 values",
               "SELECT pp_distance(pp_model('iris'), x'0000a04000004040')");
  assert_error(db, "float32", "SELECT pp_distance(pp_model('iris'), x'0000a0')");
}

SQL_TEST(invalid_scoring_calls_report_correct_usage) {
  assert_error(db, "this is a state...pp_model", "SELECT pp_score(pp_fit('iris'), 1, 1, 2, 3, 4)");
  assert_error(db, "'iris', not a model...pp_model", "SELECT pp_distance('iris', 1, 2, 3, 4)");
  assert_error(db, "4 variables...\"sepal_length\"...3 values",
               "SELECT pp_score(pp_model('iris'), 1, 2, 3, 4)");
  assert_error(db, "4 variables...0 values", "SELECT pp_distance(pp_model('iris'), '[]')");
  assert_error(db, "4 variables...20300 values",
               "SELECT pp_distance(pp_model('iris'), json_group_array(1)) FROM cars, states");
  assert_error(db, "\"petal_length\" is '3,500'",
               "SELECT pp_distance(pp_model('iris'), 1, 2, '3,500', 4)");
  assert_error(db, "k...whole number", "SELECT pp_score(pp_model('iris'), 1.5, 1, 2, 3, 4)");
  assert_error(db, "too few arguments...(model, k", "SELECT pp_score(pp_model('iris'), 1)");
  assert_error(db, "no classes...lda", "SELECT pp_classify(pp_model('iris'), 1, 2, 3, 4)");
  assert_error(db, "pp_model: takes a source", "SELECT pp_model()");
  assert_error(db, "pp_model: takes a source", "SELECT pp_model('iris', 'pca', 'pca')");
  assert_error(db, "pp_model...irises", "SELECT pp_model('irises')");
}

/* Linear discriminant analysis is known to misclassify rows 71, 84 and 134. */
SQL_TEST(pp_classify_matches_predicted_column) {
  assert_rows(db, "71|virginica\n84|virginica\n134|versicolor",
              "SELECT rowid, pp_classify(" LDA_MODEL ", " IRIS_VALUES ") AS class "
              "FROM iris_fisher WHERE class <> species");
  assert_queries_equal(db, 0,
                       "SELECT pp_classify(" LDA_MODEL ", json_array(" IRIS_VALUES ")) FROM iris",
                       "SELECT predicted FROM pp_project('iris', " LDA_MODEL ")");
}

SQL_TEST(pp_classify_preserves_label_type) {
  static const char *const LABELS[][2] = {
      {"2", "10"}, {"'2'", "'10'"}, {"0.5", "'b'"}, {"x'01'", "x'0002'"}};
  for (size_t i = 0; i < ARRAY_LENGTH(LABELS); i++)
    assert_rows(db, "1|1",
                "SELECT pp_classify(m, 1) IS %s, pp_classify(m, 6) IS %s FROM (SELECT pp_model("
                "pp_state('lda', iif(rowid <= 50, %s, %s), petal_length)) AS m FROM iris)",
                LABELS[i][0], LABELS[i][1], LABELS[i][0], LABELS[i][1]);
}

SQL_TEST(an_untrusted_schema_may_score_but_not_read_tables) {
  execute_sql(db, "CREATE TABLE m AS SELECT " LDA_MODEL " AS model;"
                  "CREATE VIEW scored AS SELECT pp_score(model, 1, " IRIS_VALUES ") AS p1, "
                  "pp_distance(model, " IRIS_VALUES ") AS d, "
                  "pp_classify(model, " IRIS_VALUES ") AS class FROM iris, m;"
                  "CREATE VIEW reads AS SELECT pp_model('iris');"
                  "CREATE TABLE kept (model, x, d AS (pp_distance(model, x)) STORED);"
                  "PRAGMA trusted_schema = OFF");
  execute_sql(db, "INSERT INTO kept SELECT model, '[5.1, 3.5, 1.4, 0.2]' FROM m");
  assert_queries_equal(db, 0, "SELECT d FROM kept",
                       "SELECT distance FROM pp_project('iris_fisher') WHERE id = 1");
  assert_rows(db, "150|150", "SELECT count(p1), count(class) FROM scored");
  assert_error(db, "unsafe use of pp_model", "SELECT * FROM reads");
}

SQL_TEST(example_trigger_flags_only_the_outlier) {
  execute_sql(db, "PRAGMA trusted_schema = OFF");
  assert_contains(query_text(db, "%s", read_text_file("sql/examples/flag_new_rows.sql")),
                  "heavy miser");
  assert_rows(db, "408", "SELECT car FROM flagged");
  assert_rows(db, "1",
              "SELECT is_outlier FROM baseline, pp_outliers('cars', model) WHERE id = 408");
}

/* 1234.5678 as a little-endian double. */
#define MARKER_VALUE "x'adfa5c6d454a9340'"

SQL_TEST(model_contains_no_rows_or_keys) {
  execute_sql(db, "CREATE TABLE s AS SELECT pp_state('{\"key\": \"x1\"}', name, "
                  "iif(rowid = 1, 1234.5678, weight), mpg) AS state FROM cars GROUP BY rowid < 1 "
                  "UNION ALL SELECT pp_state('{\"key\": \"x1\"}', 'malibu', 1234.5678, 1)");
  assert_rows(
      db, "1|1|0|0\n1|1|0|0",
      "SELECT instr(state, " MARKER_VALUE ") > 0, instr(state, CAST('malibu' AS BLOB)) > 0, "
      "instr(pp_model(state), " MARKER_VALUE "), instr(pp_model(state), CAST('malibu' AS BLOB)) "
      "FROM s");
  assert_rows(db, "NULL\nNULL",
              "SELECT mean FROM s, pp_columns(pp_model(state)) WHERE s.rowid = 2");
  assert_rows(db, "1",
              "SELECT length(pp_model(pp_state('jf2', weight, mpg))) = (SELECT length(pp_model("
              "pp_state('jf2', sepal_length, sepal_width))) FROM iris) FROM cars");
}
