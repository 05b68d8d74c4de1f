/* Tables with more rows than a fit retains: they are sampled during reading, and streamed for
 * scoring. */
#include "tests/support/sql.h"

#define SAMPLED_SPEC "'{\"index\": \"pca\", \"sample\": 2000}'"
#define UNSAMPLED_SPEC "'{\"index\": \"pca\", \"sample\": \"all\"}'"

/* With the 60 constant padding columns, the first block ends at row 16,384. */
constexpr int ROW_COUNT = 20000;

static void create_padded_view(sqlite3 *db, const char *columns) {
  if (query_number(db, "SELECT count(*) FROM sqlite_schema WHERE name = 'raw'") == 0)
    generate_table(db, "raw", ROW_COUNT, 3, "round(normal() + j * sin(i), 4)");
  const char *padding = "";
  for (int j = 0; j < 60; j++)
    padding = format_text("%s, 1 AS k%d", padding, j);
  execute_sql(db, "DROP VIEW IF EXISTS t; CREATE VIEW t AS SELECT rowid, x1, x2, x3, %s%s FROM raw",
              columns, padding);
}

static void assert_sampled_fit_equals_full_fit(sqlite3 *db) {
  const char *const query = "SELECT variable, coefficient FROM pp_vectors('t', %s) WHERE k = 1";
  assert_queries_equal(db, 1e-9, format_text(query, UNSAMPLED_SPEC),
                       format_text(query, SAMPLED_SPEC));
}

SQL_TEST(sampled_fit_scores_every_row) {
  create_padded_view(db, "iif(rowid % 1000, x1 * x2, NULL) AS incomplete");
  const char *const query = "SELECT count(id), count(p1), sum(id <> row_position), sum(p1 * "
                            "sin(id)) FROM pp_project('t', %s)";
  assert_queries_equal(db, 1e-6, format_text(query, UNSAMPLED_SPEC),
                       format_text(query, SAMPLED_SPEC));
  assert_queries_equal(db, 1e-6, format_text(query, UNSAMPLED_SPEC),
                       format_text(query, "pp_model('t', " SAMPLED_SPEC ")"));
  assert_rows(db, "20000|19980",
              "SELECT count(*), count(p1) FROM pp_project('t', " SAMPLED_SPEC ")");
  assert_rows(db, "20|NULL",
              "SELECT missing, distinct_values FROM pp_columns('t', " SAMPLED_SPEC
              ") WHERE variable = 'incomplete'");
  assert_error(db, "discarded rows...2000 of 20000...table's name",
               "SELECT * FROM pp_project(pp_fit('t', " SAMPLED_SPEC "))");
}

SQL_TEST(later_rows_can_change_inferred_column_types) {
  const char *const columns[] = {
      "iif(rowid < 19000, NULL, x1 * x2) + 0 AS late, 1 AS one",
      "rowid + 5 * (rowid > 19000) AS gap",
      "iif(rowid < 17000, rowid * rowid, 'Z' || rowid) AS later_codes",
      "iif(rowid = 19999, '1.234,5', (1 + rowid % 9) || '.' || (101 + rowid % 800)) AS german",
  };
  for (size_t i = 1; i < ARRAY_LENGTH(columns); i++) {
    create_padded_view(db, columns[i]);
    assert_sampled_fit_equals_full_fit(db);
  }
  assert_rows(db, "1",
              "SELECT mean > 1000 FROM pp_columns('t', " SAMPLED_SPEC
              ") WHERE variable = 'german'");
  create_padded_view(db, columns[0]);
  assert_error(db, "only 1001 of 20000 rows", "SELECT * FROM pp_eigen('t', " SAMPLED_SPEC ")");
}

SQL_TEST(invalid_value_after_first_block_is_reported) {
  create_padded_view(db, "x1 * x2 AS y");
  execute_sql(db, "CREATE TABLE m AS SELECT pp_model('t', " SAMPLED_SPEC ") AS model");
  create_padded_view(db, "iif(rowid = 19999, 'oops', x1 * x2) AS y");
  assert_error(db, "\"y\", row 19999, contains 'oops'",
               "SELECT * FROM pp_eigen('t', " SAMPLED_SPEC ")");
  assert_error(db, "\"y\", row 19999, contains 'oops'",
               "SELECT sum(p1) FROM pp_project('t', (SELECT model FROM m))");
  assert_rows(db, "y|fault",
              "SELECT variable, reason FROM pp_columns('t', " SAMPLED_SPEC
              ") WHERE note LIKE '%%oops%%'");
  create_padded_view(db, "iif(rowid > 19990, -999, x1 * x2) AS y");
  assert_error(db, "\"y\", row 19991, contains -999",
               "SELECT * FROM pp_eigen('t', " SAMPLED_SPEC ")");
}

/* Labels must stay aligned with the retained rows: the single outlier is drawn with its label. */
SQL_TEST(labels_match_retained_rows) {
  generate_table(db, "t", 5000, 2, "normal() + 40 * (i = 4321)");
  execute_sql(db, "ALTER TABLE t ADD name; UPDATE t SET name = 'row ' || rowid");
  assert_contains(query_text(db, "SELECT pp_plot('t', '{\"index\": \"pca\", \"sample\": 500, "
                                 "\"label\": \"name\", \"format\": \"svg\"}')"),
                  "row 4321");
}

SQL_TEST(scoring_terminates_when_source_table_grows) {
  generate_table(db, "t", 3000, 2, "normal()");
  execute_sql(db, "INSERT INTO t SELECT p1, p2 FROM pp_project('t', " SAMPLED_SPEC ")");
  assert_rows(db, "6000", "SELECT count(*) FROM t");
}

SQL_TEST(state_sample_can_shrink_but_not_grow) {
  generate_table(db, "t", 5000, 3, "normal() + (j = 3) * (i % 2)");
  execute_sql(db, "CREATE TABLE s AS SELECT pp_fit(pp_fit('t', 'pca'), " SAMPLED_SPEC ") AS state");
  assert_queries_equal(db, 1e-10, "SELECT eigenvalue, n FROM pp_eigen('t', 'pca')",
                       "SELECT eigenvalue, n FROM s, pp_eigen(state)");
  const char *const requested_options[] = {"\"sample\": 4000", "\"sample\": \"all\"",
                                           "\"exact\": true", "\"weight\": \"x3\""};
  for (size_t i = 0; i < ARRAY_LENGTH(requested_options); i++)
    assert_error(db, "discarded rows...2000 of 5000", "SELECT pp_model(state, '{%s}') FROM s",
                 requested_options[i]);
}
