/* States and models store the number format of each variable. */
#include "tests/support/sql.h"

/* Creates the same six rows as numeric values, as German-formatted text and as English-formatted
 * text. */
static void create_formatted_tables(sqlite3 *db) {
  execute_sql(db, "CREATE TABLE clean(a, b); CREATE TABLE de(a, b); CREATE TABLE en(a, b);"
                  "INSERT INTO clean VALUES (1500, 1.125), (12345.6, 2.5),"
                  " (950, 7), (2250, 3.25), (7000.5, 4), (3100, 0.5);"
                  "INSERT INTO de VALUES ('1.500', '1,125'), ('12.345,6', '2,5'),"
                  " ('950', '7'), ('2.250', '3,25'), ('7.000,5', '4'), ('3.100', '0,5');"
                  "INSERT INTO en VALUES ('1,500', '1.125'), ('12,345.6', '2.5'),"
                  " ('950', '7'), ('2,250', '3.25'), ('7,000.5', '4'), ('3,100', '0.5')");
}

static void assert_scores_match_clean_table(sqlite3 *db, const char *model, const char *table) {
  const char *expected = "SELECT p1, p1, distance FROM pp_project('clean', 'pca')";
  assert_queries_equal(db, 1e-9, expected,
                       format_text("SELECT pp_score(m, 1, a, b), pp_score(m, 1, json_array(a, b)),"
                                   " pp_distance(m, a, b) FROM %s, (SELECT %s AS m)",
                                   table, model));
}

SQL_TEST(scoring_uses_decimal_separator_of_fit) {
  create_formatted_tables(db);
  assert_scores_match_clean_table(db, "pp_model('de', 'pca')", "de");
  assert_scores_match_clean_table(db, "pp_model('en', 'pca')", "en");
  assert_scores_match_clean_table(db, "pp_model('de', 'pca')", "clean");
  assert_scores_match_clean_table(db, "pp_model(pp_fit('de', 'jf2'), 'pca')", "de");
  assert_scores_match_clean_table(
      db, "(SELECT pp_model(pp_state('pca', a, b)) FROM (SELECT * FROM de ORDER BY rowid = 1))",
      "de");
  assert_queries_equal(db, 1e-9,
                       "SELECT p1 FROM pp_project('clean', (SELECT model FROM pp_views('clean')))",
                       "SELECT pp_score((SELECT model FROM pp_views('de')), 1, a, b) FROM de");
  assert_error(db, "'1,500', whose comma may separate",
               "SELECT pp_distance(pp_model('clean'), '1,500', 1)");
}

SQL_TEST(decimal_separator_is_stored_per_variable) {
  create_formatted_tables(db);
  execute_sql(db, "CREATE TABLE mixed AS SELECT de.a, en.b FROM de JOIN en ON de.rowid = en.rowid");
  assert_scores_match_clean_table(
      db,
      "pp_model(pp_fit('mixed', '{\"columns\": [\"b\", \"a\"]}'), '{\"index\": \"pca\", "
      "\"columns\": [\"a\", \"b\"]}')",
      "mixed");
}

SQL_TEST(model_separator_applies_only_to_ambiguous_tables) {
  create_formatted_tables(db);
  execute_sql(db, "CREATE TABLE one(a, b)");
  static const char *const CASES[][3] = {{"de", "'1.500', '7'", "1500, 7"},
                                         {"de", "'1.500', '1,125'", "1500, 1.125"},
                                         {"en", "'1,500', '1.125'", "1500, 1.125"},
                                         {"de", "'1.500', '2.5'", "1.5, 2.5"},
                                         {"en", "'1.500', '2,5'", "1500, 2.5"}};
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
    execute_sql(db, "DELETE FROM one; INSERT INTO one VALUES (%s)", CASES[i][1]);
    assert_queries_equal(
        db, 1e-9,
        format_text("SELECT distance FROM pp_project('one', pp_model('%s', 'pca'))", CASES[i][0]),
        format_text("SELECT pp_distance(pp_model('clean', 'pca'), %s)", CASES[i][2]));
  }
}

SQL_TEST(merge_preserves_decimal_separator) {
  create_formatted_tables(db);
  assert_scores_match_clean_table(
      db,
      "(SELECT pp_model(pp_merge(s)) FROM (SELECT pp_state('pca', a, b) AS s FROM"
      " (SELECT rowid = 3 AS g, * FROM de ORDER BY rowid = 1) GROUP BY NOT g))",
      "de");
  assert_error(db, "\"x1\"...such as '1.500'...decimal comma",
               "SELECT pp_merge(s) FROM (SELECT pp_state('pca', a) AS s FROM de"
               " WHERE rowid < 3 GROUP BY rowid)");
  assert_error(db, "'1.500', whose point may separate",
               "SELECT pp_distance(pp_model(pp_merge(s)), '1.500', 1) FROM"
               " (SELECT pp_fit('de') AS s UNION ALL SELECT pp_fit('en'))");
}

SQL_TEST(weight_and_color_columns_use_table_decimal_separator) {
  create_formatted_tables(db);
  const char *spec = "'{\"index\": \"pca\", \"columns\": [\"a\", \"b\"], \"weight\": \"a\"}'";
  assert_queries_equal(
      db, 1e-9,
      "SELECT sum(mean) FROM pp_columns('clean', '{\"index\": \"pca\", \"weight\": \"a\"}')",
      format_text("SELECT sum(mean) FROM pp_columns((SELECT pp_state(%s, a, b) FROM"
                  " (SELECT * FROM de ORDER BY rowid = 1)))",
                  spec));
  const char *const specs[] = {"\"color\": \"a\"", "\"color\": \"a\", \"exclude\": \"a\""};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_rows(db, "1",
                "SELECT count(DISTINCT pp_plot(column1, '{\"title\": \"t\", %s}')) FROM"
                " (VALUES ('clean'), ('de'), ('en'))",
                specs[i]);
}

SQL_TEST(mismatched_unit_is_rejected) {
  create_formatted_tables(db);
  execute_sql(db, "CREATE VIEW kg AS SELECT a || ' kg' AS a, b || '%%' AS b FROM clean;"
                  "CREATE VIEW lb AS SELECT a || ' lb' AS a, b || '%%' AS b FROM clean;"
                  "CREATE TABLE m AS SELECT pp_model('kg', 'pca') AS m");
  assert_queries_equal(db, 1e-12, "SELECT distance, distance FROM pp_project('kg', 'pca')",
                       "SELECT pp_distance(m, a, b), pp_distance(m, a + 0, b) FROM kg, m");
  assert_rows(db, "1", "SELECT pp_distance(m, 9, 0) = pp_distance(m, '9kg', '0%%') FROM m");
  assert_error(db, "\"a\" is in 'lb' here...in 'kg'", "SELECT pp_distance(m, a, b) FROM lb, m");
  assert_error(db, "\"a\" is in 'lb' here...in 'kg'", "SELECT * FROM m, pp_project('lb', m)");
  assert_error(db, "\"a\" is in 'lb' here...in 'kg'",
               "SELECT pp_merge(s) FROM (SELECT pp_fit('kg') AS s UNION ALL SELECT pp_fit('lb'))");
  static const char *const AMBIGUOUS_QUERIES[] = {
      "SELECT pp_distance(m, 10, '12') FROM m",
      "SELECT pp_distance(m, 10, 12) FROM m",
      "SELECT pp_distance(m, '[10, 12]') FROM m",
      "SELECT * FROM m, pp_project('clean', m)",
      "SELECT pp_merge(s) FROM (SELECT pp_fit('clean') AS s UNION ALL SELECT pp_fit('kg'))",
      "SELECT pp_merge(s) FROM (SELECT pp_fit('kg') AS s UNION ALL SELECT pp_fit('clean'))"};
  for (size_t i = 0; i < ARRAY_LENGTH(AMBIGUOUS_QUERIES); i++)
    assert_error(db, "\"b\"...percent sign...12 or 0.12", "%s", AMBIGUOUS_QUERIES[i]);
  assert_rows(db, "3",
              "SELECT n FROM pp_eigen((SELECT pp_merge(s) FROM (SELECT pp_state('pca',"
              " column1) AS s FROM (VALUES (0), ('5%%'), ('7%%')) GROUP BY column1)))");
}

SQL_TEST(na_label_is_resolved_across_all_shards) {
  static const char *const LABELS[] = {"'EU', 'AS', 'NA'", "'oak', 'elm', 'NA'", "'NO', 'OK', 'NA'",
                                       "'EU', 'elm', 'NA'", "'NO', 'SE', 'NA'"};
  static const char *const SHARDS[] = {"c", "c = 'NA'", "c <> 'NA'", "c IN ('elm', 'SE')", "0 + 0"};
  for (size_t i = 0; i < ARRAY_LENGTH(LABELS); i++) {
    execute_sql(
        db,
        "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT json_array(%s) ->> (rowid %% 3) AS c,"
        " sepal_length AS x, petal_width AS y FROM iris",
        LABELS[i]);
    for (size_t j = 0; j < ARRAY_LENGTH(SHARDS); j++)
      assert_queries_equal(
          db, 1e-12, "SELECT n, eigenvalue FROM pp_eigen('t', '{\"class\": \"c\"}')",
          format_text("SELECT n, eigenvalue FROM pp_eigen((SELECT pp_merge(s) FROM"
                      " (SELECT pp_state('lda', c, x, y) AS s FROM t GROUP BY %s)))",
                      SHARDS[j]));
  }
}

SQL_TEST(the_suffix_k_is_kelvin_only_if_every_value_has_it) {
  execute_sql(db,
              "CREATE TABLE t(kelvin, k_first, k_last); INSERT INTO t VALUES ('282K', '9K', 500),"
              " ('290K', '3K', '6K'), ('271K', '1.2M', '2K'), ('277K', 400, '7K')");
  const char *const sources[] = {"'t'", "(SELECT pp_state('pca', kelvin, k_first, k_last) FROM t)"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_numbers(db, NUMBERS(280, 303100, 3875), 1e-9, "SELECT mean FROM pp_columns(%s)",
                   sources[i]);
  const char *const expected = "SELECT p1 FROM pp_project('t', 'pca')";
  assert_queries_equal(db, 1e-9, expected, "SELECT p1 FROM pp_project('t', pp_model('t', 'pca'))");
  assert_queries_equal(db, 1e-9, expected,
                       "SELECT pp_score(pp_model('t', 'pca'), 1, kelvin, k_first, k_last) FROM t");
  assert_error(db, "only one state has K",
               "SELECT pp_merge(s) FROM (SELECT pp_state('pca', k_first) AS s FROM t "
               "GROUP BY rowid > 2)");
}
