/* Categorical variables and vector scaling in fits, states and models. The reference values are
 * from R 4: MASS::lda with factors, and prcomp of the coding in the manual. */
#include "tests/support/sql.h"

#define LDA "'{\"class\": \"origin\", \"categorical\": true}'"
#define PCA "'{\"index\": \"pca\", \"categorical\": true, \"exclude\": \"origin\"}'"
#define STATE(options)                                                                             \
  "pp_state('{\"index\": \"pca\", \"categorical\": true, \"columns\": [\"mpg\", \"weight\", "      \
  "\"engine\", \"era\"]" options "}', mpg, weight, engine, era)"
#define VECTORS "SELECT k, variable, lower(level), coefficient, correlation FROM pp_vectors"

static void create_mixed_table(sqlite3 *db) {
  execute_sql(
      db,
      "CREATE TABLE t AS SELECT origin, mpg, weight, char(96 + cylinders) || '-type' AS engine, "
      "iif(rowid <= 150, 'early', iif(rowid <= 300, 'middle', 'late')) AS era FROM cars");
}

SQL_TEST(lda_with_factors_matches_mass) {
  create_mixed_table(db);
  assert_numbers(db, NUMBERS(0.846524436074, 0.108694598188), 1e-11,
                 "SELECT eigenvalue FROM pp_eigen('t', " LDA ")");
  assert_numbers(db, NUMBERS(1.00865791893, 0.800707117578, 1.36990969485, 0.467761102412), 1e-10,
                 "SELECT abs(p1), abs(p2) FROM pp_project('t', " LDA ") WHERE id <= 2");
  assert_numbers(
      db, NUMBERS(0.4357420305225, 0.380488100557), 1e-10,
      "SELECT probabilities ->> 'Europe', probabilities ->> 'Japan' FROM pp_project('t', " LDA
      ") WHERE id = 26");
  assert_rows(db, "285|281",
              "SELECT sum(predicted = origin), sum(predicted_cv = origin) "
              "FROM pp_project('t', " LDA ") JOIN t ON t.rowid = id");
  /* R's treatment contrasts are differences from the first level. */
  assert_numbers(
      db, NUMBERS(1.120878071669017), 1e-10,
      "SELECT abs(sum(iif(level = 'late', coefficient, -coefficient))) FROM pp_vectors('t', " LDA
      ") WHERE k = 1 AND level IN ('late', 'early')");
}

SQL_TEST(pca_matches_documented_coding) {
  create_mixed_table(db);
  assert_numbers(db,
                 NUMBERS(2.62493516694, 0.755385842049, 0.502865014706, 0.458956756006,
                         0.121341641985, 0.0698699620485, 0.0268467047957, 0.0160048783291),
                 1e-10, "SELECT eigenvalue FROM pp_eigen('t', " PCA ")");
  assert_numbers(db, NUMBERS(-1.568883683721), 1e-10,
                 "SELECT p1 FROM pp_project('t', " PCA ") WHERE id = 1");
  assert_numbers(db, NUMBERS(-0.439467768424356, 0.572325247936167, -0.085370432498050), 1e-10,
                 "SELECT correlation FROM pp_vectors('t', " PCA
                 ") WHERE k = 1 AND variable = 'era'");
  assert_numbers(db, NUMBERS(2.62493516694 / 4.5762059669), 1e-9,
                 "SELECT share FROM pp_eigen('t', json_set(" PCA ", '$.rank', 2)) WHERE k = 1");
  /* The delete-one jackknife in R. The grouped one has a relative error of about 10%. */
  assert_numbers(db, NUMBERS(1, 1), 0.25,
                 "SELECT sampling_error / iif(k = 1, 0.04502, 0.009451) FROM pp_eigen('t', " PCA
                 ") WHERE k IN (1, 5)");
}

SQL_TEST(rare_levels_are_pooled_and_missing_is_a_level) {
  execute_sql(db, "CREATE TABLE t AS SELECT mpg, CASE WHEN rowid <= 4 THEN 'rare' || rowid "
                  "WHEN rowid %% 10 = 0 THEN NULL WHEN rowid %% 4 = 0 THEN ' ÉTÉ ' WHEN rowid %% 2 "
                  "THEN 'autumn' "
                  "ELSE 'été' END AS season FROM cars;"
                  "CREATE TABLE m AS SELECT pp_model('t', '{\"index\": \"pca\", \"categorical\": "
                  "true}') AS model");
  assert_rows(db, "NULL\nautumn\nété\n(missing)\n(other)",
              "SELECT level FROM m, pp_vectors(model) WHERE k = 1");
  assert_rows(db, "398", "SELECT n FROM m, pp_eigen(model) WHERE k = 1");
  assert_queries_equal(db, 1e-12,
                       "SELECT p2 FROM pp_project('t', (SELECT model FROM m)) WHERE id = 1",
                       "SELECT pp_score(model, 2, 18, 'unseen') FROM m");
  assert_rows(db, "0", "SELECT instr(model, CAST('rare' AS BLOB)) FROM m");
}

SQL_TEST(unseen_level_without_pooled_level_has_finite_distance) {
  create_mixed_table(db);
  assert_rows(db, "1",
              "SELECT pp_distance(pp_model('t', " PCA "), 18, 3504, 'z-type', 'late') < 10");
}

SQL_TEST(shards_with_different_levels_merge_by_name) {
  create_mixed_table(db);
  execute_sql(db, "CREATE TABLE shards AS SELECT " STATE(
                      "") " AS state FROM "
                          "(SELECT mpg, weight, iif(era = 'late', upper(engine), engine) AS "
                          "engine, era, origin FROM t) GROUP BY era, origin");
  assert_queries_equal(db, 1e-10, VECTORS "('t', " PCA ")",
                       VECTORS "((SELECT pp_merge(state) FROM shards))");
}

SQL_TEST(column_without_values_takes_the_type_of_other_shards) {
  create_mixed_table(db);
  execute_sql(db, "UPDATE t SET engine = NULL WHERE era = 'early';"
                  "CREATE TABLE shards AS SELECT era, " STATE(
                      ", \"missing\": \"impute\"") " AS state FROM t GROUP BY era");
  for (int is_descending = 0; is_descending < 2; is_descending++)
    assert_rows(db, "(missing)",
                "SELECT level FROM pp_vectors((SELECT pp_merge(state) FROM (SELECT * FROM shards "
                "ORDER BY era %s))) "
                "WHERE k = 1 AND level LIKE '(m%%'",
                is_descending ? "DESC" : "");
  assert_error(
      db, "engine...categorical in one state and numeric in another...\"types\"",
      "SELECT pp_merge(state) FROM (SELECT state FROM shards WHERE era = 'late' UNION ALL "
      "SELECT " STATE(
          ", \"missing\": \"impute\"") " FROM (SELECT mpg, weight, mpg AS engine, era FROM t))");
}

SQL_TEST(integer_weights_equal_repeated_rows) {
  create_mixed_table(db);
  execute_sql(db,
              "CREATE TABLE repeated AS SELECT origin, round(mpg / 9) AS mpg, engine, era FROM t;"
              "CREATE TABLE counted AS SELECT *, count(*) AS n FROM repeated GROUP BY 1, 2, 3, 4");
  assert_queries_equal(db, 1e-10, VECTORS "('repeated', " LDA ")",
                       VECTORS "('counted', json_set(" LDA ", '$.weight', 'n'))");
}

SQL_TEST(bounded_state_keeps_a_level_that_appears_late) {
  execute_sql(db, "CREATE TABLE t AS WITH RECURSIVE r(i) AS (VALUES (1) UNION ALL SELECT i + 1 "
                  "FROM r WHERE i < 100000) "
                  "SELECT normal() + 3 * (i > 80000) AS x, iif(i > 80000, 'new', iif(i %% 2, 'a', "
                  "'b')) AS kind FROM r");
  const char *const query =
      "SELECT level, correlation FROM pp_vectors(pp_fit('t', '{\"index\": \"pca\", "
      "\"categorical\": true, \"sample\": %s}')) WHERE k = 1";
  assert_queries_equal(db, 0.1, format_text(query, "\"all\""), format_text(query, "4000"));
}

SQL_TEST(json_object_is_a_row) {
  create_mixed_table(db);
  execute_sql(db, "CREATE TABLE m AS SELECT pp_model('t', " LDA ") AS model");
  const char *expected = "SELECT p2, distance, predicted FROM pp_project('t', " LDA ")";
  const char *const rows[] = {"mpg, weight, engine, era", "json_array(mpg, weight, engine, era)",
                              ("json_object('ERA', upper(era), 'unused', json('[1]'), 'mpg', mpg, "
                               "'weight', weight, 'engine', engine)")};
  for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
    assert_queries_equal(db, 1e-10, expected,
                         format_text("SELECT pp_score(model, 2, %s), pp_distance(model, %s), "
                                     "pp_classify(model, %s) FROM t, m",
                                     rows[i], rows[i], rows[i]));
  assert_error(db, "lacks \"weight\"", "SELECT pp_classify(model, '{\"mpg\": 1}') FROM m");
  assert_error(db, "repeats \"mpg\"",
               "SELECT pp_classify(model, '{\"mpg\": 1, \"MPG\": 2}') FROM m");
  assert_error(db, "not a JSON object", "SELECT pp_classify(model, '{\"mpg\"') FROM m");
}

SQL_TEST(json_booleans_match_text_levels) {
  execute_sql(
      db,
      "CREATE TABLE t AS SELECT mpg, iif(origin = 'USA', 'TRUE', 'FALSE') AS is_local FROM cars;"
      "CREATE TABLE m AS SELECT pp_model('t', '{\"index\": \"pca\", \"categorical\": true}') AS "
      "model");
  assert_queries_equal(db, 0, "SELECT pp_score(model, 1, 20, 'TRUE') FROM m",
                       "SELECT pp_score(model, 1, '{\"mpg\": 20, \"is_local\": true}') FROM m");
}

SQL_TEST(trigger_classifies_a_row_with_levels) {
  create_mixed_table(db);
  execute_sql(db, "CREATE TABLE m AS SELECT pp_model('t', " LDA
                  ") AS model; PRAGMA trusted_schema = OFF;"
                  "CREATE TRIGGER classify AFTER INSERT ON t BEGIN UPDATE t SET origin = (SELECT "
                  "pp_classify(model, new.mpg, new.weight, new.engine, new.era) FROM m) WHERE "
                  "rowid = new.rowid; END;"
                  "INSERT INTO t VALUES (NULL, 18, 3504, 'H-Type', 'early')");
  assert_rows(db, "USA", "SELECT origin FROM t ORDER BY rowid DESC LIMIT 1");
}

SQL_TEST(axis_names_give_levels) {
  execute_sql(db, "CREATE TABLE t AS SELECT iif(rowid %% 2, 'monthly', 'yearly') AS contract, "
                  "rowid %% 2 + normal() AS x, normal() AS y FROM cars");
  const char *plot =
      query_text(db, "SELECT pp_plot('t', '{\"index\": \"pca\", \"categorical\": true}')");
  assert_contains(plot, "contract = monthly");
}

SQL_TEST(rotating_a_vector_changes_no_score) {
  execute_sql(db, "CREATE TABLE p AS SELECT exp(normal()) AS a, normal() / 5 + rowid %% 2 AS b, "
                  "normal() / 50 AS c FROM cars;"
                  "CREATE TABLE t AS SELECT json_array(a, b, c) AS v, json_array(0.6 * a + 0.8 * "
                  "c, b, 0.6 * c - 0.8 * a) AS rotated FROM p");
  const char *const projection = "SELECT abs(p1), distance FROM pp_project('t', '{\"index\": "
                                 "\"pca\", \"rank\": 2, \"vector\": \"%s\"}')";
  const char *const clusters = "SELECT cluster FROM pp_clusters('t', '{\"vector\": \"%s\"}')";
  assert_queries_equal(db, 1e-6, format_text(projection, "v"), format_text(projection, "rotated"));
  assert_queries_equal(db, 1e-6, format_text(clusters, "v"), format_text(clusters, "rotated"));
}

/* As in a truncated SVD, the elements are uncorrelated, and the topics differ in the largest. */
SQL_TEST(topics_of_an_embedding_are_clusters) {
  execute_sql(db, "CREATE TABLE t AS WITH RECURSIVE e(j) AS (VALUES (1) UNION ALL SELECT j + 1 "
                  "FROM e WHERE j < 128) "
                  "SELECT cars.rowid %% 2 AS topic, json_group_array(normal() + 7 * (j = 1) * "
                  "(cars.rowid %% 2)) AS v "
                  "FROM cars, e GROUP BY cars.rowid");
  assert_numbers(db, NUMBERS(2, 1), 0.03,
                 "SELECT max(cluster), abs(2 * avg(cluster - 1 = topic) - 1) FROM pp_clusters('t', "
                 "'{\"vector\": \"v\"}') JOIN t ON t.rowid = id");
}

SQL_TEST(row_functions_read_levels_and_dates_as_a_table_does) {
  execute_sql(
      db, "CREATE TABLE t AS SELECT date('2020-01-01', weight || ' days') AS day, "
          "CASE rowid %% 7 WHEN 0 THEN 'NA' WHEN 1 THEN '' WHEN 2 THEN '1.50' WHEN 3 THEN '007' "
          "WHEN 4 THEN '7' WHEN 5 THEN 'Crew' ELSE 'n/a' END AS deck, origin FROM cars;"
          "INSERT INTO t VALUES (NULL, NULL, NULL), (NULL, '7', 'USA');"
          "CREATE TABLE m AS SELECT pp_model('t', '{\"index\": \"pca\", \"missing\": \"impute\", "
          "\"columns\": [\"day\", \"deck\", \"origin\"], \"types\": {\"deck\": \"categorical\"}}') "
          "AS model");
  assert_queries_equal(db, 1e-10, "SELECT p2, distance FROM m, pp_project('t', model)",
                       "SELECT pp_score(model, 2, day, deck, origin), pp_distance(model, day, "
                       "deck, origin) FROM m, t");
  assert_error(db, "\"day\" is 'soon', which is not a date",
               "SELECT pp_score(model, 1, 'soon', 7, 'USA') FROM m");
}

SQL_TEST(merge_keeps_the_descriptive_columns_of_all_states) {
  create_mixed_table(db);
  execute_sql(db, "CREATE VIEW a AS SELECT mpg, weight, engine, origin FROM t WHERE era = 'early';"
                  "CREATE VIEW b AS SELECT origin, weight, mpg, era FROM t WHERE era <> 'early';"
                  "CREATE VIEW joined AS SELECT mpg, weight, origin FROM t");
  assert_queries_equal(db, 0,
                       "SELECT variable, type, missing FROM pp_columns(pp_fit('joined', 'pca'))",
                       "SELECT variable, type, missing FROM pp_columns((SELECT "
                       "pp_merge(pp_fit(column1, 'pca')) FROM (VALUES ('a'), ('b'))))");
  assert_rows(db, "1|0",
              "SELECT instr(s, CAST('Japan' AS BLOB)) > 0, instr(s, CAST('-type' AS BLOB)) FROM "
              "(SELECT pp_merge(pp_fit(column1, 'pca')) AS s FROM (VALUES ('a'), ('b')))");
  assert_rows(db, "0", "SELECT instr(pp_model(pp_fit('a', 'pca')), CAST('Japan' AS BLOB))");
}

/* Each pair of levels determines one of five rows, which have more indicators than that. */
SQL_TEST(few_combinations_of_levels_are_enough_rows) {
  execute_sql(db, "CREATE TABLE pairs AS SELECT 'city ' || (rowid %% 5) AS city, "
                  "'region ' || (rowid %% 5 / 2) AS region FROM iris");
  assert_rows(db, "150|0", "SELECT count(*), sum(is_outlier) FROM pp_outliers('pairs')");
  assert_rows(db, "150", "SELECT count(cluster) FROM pp_clusters('pairs')");
  assert_rows(db, "1", "SELECT count(*) > 0 FROM pp_views('pairs')");
}
