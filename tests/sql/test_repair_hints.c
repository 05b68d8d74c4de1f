/* Corrupts a clean table, applies the first repair hint of each error, and compares the results. */
#include "tests/support/sql_imports.h"

#include <string.h>

#define SPEC "'{\"class\": \"kind\"}'"

/* `sql` runs on t, with @ for one of its columns. `loss_sql` runs on the clean table, and removes
 * the values that cannot be recovered. The column `is_affected` selects random rows. */
typedef struct corruption {
  const char *sql, *loss_sql;
} corruption;

#define SET(value) "UPDATE t SET @ = " value
#define OVERWRITE(value)                                                                           \
  {SET(value) " WHERE is_affected = 'yes'", "UPDATE clean SET @ = NULL WHERE is_affected = 'yes'"}
#define APPEND(label, f)                                                                           \
  "INSERT INTO t(name, a, b, c) SELECT '" label "', " f("a") ", " f("b") ", " f("c") " FROM "      \
                                                                                     "clean;"
#define TOTAL(x) "round(sum(" x "), 2)"
#define MEAN(x) "round(avg(" x "), 2)"

static const corruption COLUMN_CORRUPTIONS[] = {
    {SET("format('%,d.%02d', CAST(@ AS INTEGER), CAST(round(100 * @) AS INTEGER) % 100)")},
    {SET("replace(@, '.', ',')")},
    {SET("'$' || @") " WHERE is_affected = 'yes'"},
    {SET("@ || ' kg'")},
    {SET("@ || ' kg'") " WHERE is_affected = 'yes'"},
    {SET("@ || '*'") " WHERE is_affected = 'yes'"},
    {SET("@ || '%'") " WHERE is_affected = 'yes'"},
    {SET("round(100 * @) || ' %'") " WHERE is_affected = 'yes'"},
    {SET("iif(rowid % 2, '<', '<=') || @") " WHERE is_affected = 'yes'"},
    {SET("'<' || @") " WHERE is_affected = 'yes'"},
    {SET("format('%,d', round(1000 * @))"), "UPDATE clean SET @ = round(1000 * @)"},
    OVERWRITE("'#N/A'"),
    OVERWRITE("'unknown'"),
    OVERWRITE("'@'"),
    OVERWRITE("'it''s; gone'"),
    OVERWRITE("iif(rowid % 2, 'ND', ' BDL ')"),
    OVERWRITE("'line' || char(10) || 'break'"),
    OVERWRITE("format('%.80c', 'x')"),
    OVERWRITE("x'010203'"),
    OVERWRITE("9e999"),
    OVERWRITE("'-Inf'"),
    OVERWRITE("-999"),
    OVERWRITE("iif(rowid % 2, -9999, '-999.0')"),
    OVERWRITE("999999"),
    {SET("'Indef.'") " WHERE rowid IN (1, 9)", "UPDATE clean SET @ = NULL WHERE rowid IN (1, 9)"},
};

static const corruption ROW_CORRUPTIONS[] = {
    {"SELECT 1"},
    {"UPDATE t SET kind = 'Birch' WHERE rowid = 3"},
    {"UPDATE t SET kind = 'oak.' WHERE rowid = 4"},
    {"UPDATE t SET kind = 'ｏａｋ' WHERE rowid = 4"},
    {"UPDATE t SET kind = 'e' || char(769) || 'rable' WHERE rowid = 5"},
    {"UPDATE t SET kind = 'Érable' WHERE rowid = 5"},
    {"UPDATE t SET kind = 'brich' WHERE rowid = 6"},
    {"INSERT INTO t VALUES ('name', 'a', 'b', 'c', 'kind', 'is_affected')"},
    {APPEND("Total", TOTAL)},
    {APPEND("Mean", MEAN)},
    {APPEND("Average", MEAN) APPEND("Sum", TOTAL)},
    {APPEND("Mean", MEAN) "INSERT INTO t(name) VALUES ('Source: a survey')"},
};

static void create_tables(sqlite3 *db, int seed) {
  const char *type = seed % 2 ? "TEXT" : "REAL";
  execute_sql(
      db,
      "SELECT seed(%d); DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS raw; DROP TABLE IF EXISTS "
      "clean",
      seed);
  generate_table(db, "raw", 45 + seed % 7 * 30, 3, "round(20 * j + 3 * normal() + 2 * (i % 3), 2)");
  execute_sql(
      db,
      "CREATE TABLE clean AS SELECT 'tree ' || rowid AS name, x1 AS a, x2 AS b, x3 AS c,"
      " CASE rowid %% 3 WHEN 0 THEN 'birch' WHEN 1 THEN 'oak' ELSE 'érable' END AS kind,"
      " iif(uniform() < 0.05 OR rowid IN (11, 12, 13, 14), 'yes', 'no') AS is_affected FROM raw;"
      "CREATE TABLE t(name, a %s, b %s, c %s, kind, is_affected); INSERT INTO t SELECT * FROM "
      "clean",
      type, type, type);
}

static void execute_for_column(sqlite3 *db, const char *sql, char column) {
  char *copy = format_text("%s", sql ? sql : "");
  for (char *position = strchr(copy, '@'); position; position = strchr(position, '@'))
    *position = column;
  execute_sql(db, "%s", copy);
}

static void apply_repair_hints(sqlite3 *db, const char *description) {
  constexpr int MAX_REPAIR_COUNT = 6;
  for (int repair_count = 0;
       sqlite3_exec(db, "SELECT * FROM pp_eigen('t', " SPEC ")", nullptr, nullptr, nullptr);
       repair_count++) {
    if (repair_count == MAX_REPAIR_COUNT)
      fail_msg("after %s: %s", description, sqlite3_errmsg(db));
    apply_repair_hint(db);
    assert_rows(db, "6", "SELECT count(missing) FROM pp_columns('t', " SPEC ")");
  }
}

/* lda ignores a summary row, which has no class, so pca verifies its removal. */
static void assert_matches_clean_table(sqlite3 *db) {
  const char *const lda = "SELECT variable, coefficient FROM pp_vectors('%s', " SPEC ")";
  const char *const pca = "SELECT eigenvalue, n FROM pp_eigen('%s', 'pca')";
  assert_queries_equal(db, 1e-9, format_text(lda, "clean"), format_text(lda, "t"));
  assert_queries_equal(db, 1e-9, format_text(pca, "clean"), format_text(pca, "t"));
  assert_rows(
      db, "0",
      "SELECT count(*) FROM clean LEFT JOIN t USING (name) WHERE t.kind IS NOT clean.kind OR "
      "(t.a ISNULL) > (clean.a ISNULL) OR (t.b ISNULL) > (clean.b ISNULL) OR (t.c ISNULL) > "
      "(clean.c ISNULL)");
}

SQL_TEST(pairs_of_column_corruptions_are_repaired) {
  int seed = 0;
  for (size_t i = 0; i < ARRAY_LENGTH(COLUMN_CORRUPTIONS); i++)
    for (int trial = 0; trial < 6; trial++) {
      create_tables(db, ++seed);
      size_t other = (size_t)query_number(db, "SELECT floor(uniform() * %zu)",
                                          ARRAY_LENGTH(COLUMN_CORRUPTIONS));
      const corruption corruptions[] = {COLUMN_CORRUPTIONS[i], COLUMN_CORRUPTIONS[other]};
      for (int k = 0; k <= (trial > 1); k++) {
        execute_for_column(db, corruptions[k].sql, "abc"[(trial + k) % 3]);
        execute_for_column(db, corruptions[k].loss_sql, "abc"[(trial + k) % 3]);
      }
      apply_repair_hints(db, corruptions[0].sql);
      assert_matches_clean_table(db);
    }
}

SQL_TEST(row_corruptions_are_repaired) {
  int seed = 1000;
  for (size_t i = 0; i < ARRAY_LENGTH(ROW_CORRUPTIONS); i++)
    for (int trial = 0; trial < 7; trial++) {
      create_tables(db, ++seed);
      execute_for_column(db, ROW_CORRUPTIONS[i].sql, 'a');
      apply_repair_hints(db, ROW_CORRUPTIONS[i].sql);
      assert_matches_clean_table(db);
    }
}

SQL_TEST(data_rows_below_totals_row_are_retained) {
  for (int seed = 2000; seed < 2020; seed++) {
    create_tables(db, seed);
    execute_sql(db, "DELETE FROM t WHERE rowid <= 3;" APPEND(
                        "Total", TOTAL) "INSERT INTO t SELECT * FROM clean LIMIT 3");
    apply_repair_hints(db, "a total");
    assert_matches_clean_table(db);
  }
}

SQL_TEST(hints_support_multiline_column_names) {
  const char *const names[] = {"net\nweight", "net\r\nweight", "net\tweight"};
  for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
    create_tables(db, 3000);
    execute_for_column(db, "UPDATE t SET @ = '<' || @ WHERE is_affected = 'yes'", 'a');
    execute_sql(db, "ALTER TABLE t RENAME a TO \"%s\"", names[i]);
    apply_repair_hints(db, names[i]);
    execute_sql(db, "ALTER TABLE t RENAME \"%s\" TO a", names[i]);
    assert_matches_clean_table(db);
  }
  execute_sql(db,
              "UPDATE t SET a = 'ND' WHERE rowid = 9; ALTER TABLE t RENAME a TO \"Gr\xf6\xdf\"");
  assert_error(db, "missing, convert the values in a view", "SELECT pp_fit('t')");
}

/* Rounded, sparse, skewed and collinear columns, also in tables where every row is a boundary row.
 */
SQL_TEST(clean_tables_have_no_diagnostics) {
  const char *const expressions[] = {"round(normal(), 1)",
                                     "round(3 + normal())",
                                     "uniform() < 0.2",
                                     "(uniform() < 0.2) * round(exp(normal()), 2)",
                                     "round(exp(3 * normal()))",
                                     "round(5 * sin(i * i) + 0.02 * normal(), 1)",
                                     "0.25 + 0.1 * (i < 30) * (2 * (i >> (j % 5) & 1) - 1)"};
  for (int seed = 0; seed < 420; seed++) {
    execute_sql(db, "SELECT seed(%d); DROP TABLE IF EXISTS t", seed);
    generate_table(db, "t", 10 + seed % 4 * 40, 2 + seed % 5 * 3,
                   expressions[seed % ARRAY_LENGTH(expressions)]);
    assert_rows(
        db, "",
        "SELECT reason, note FROM pp_columns('t') WHERE NOT used OR note LIKE '%%pp_state%%'");
  }
}

/* The zeros equal the rounded means of most columns, and five more columns match by chance.
 */
SQL_TEST(sparse_row_is_not_reported_as_means) {
  generate_table(db, "t", 400, 60,
                 "iif(i = 400, 0.1 * (j <= 10), (i % 50 = j % 50) * round(iif(j <= 5, 4.5, 20) + "
                 "uniform(), 2))");
  assert_rows(db, "400", "SELECT DISTINCT n FROM pp_eigen('t', 'pca')");
}

SQL_TEST(repair_sql_is_never_truncated) {
  for (int size = 100; size < 900; size += 20) {
    execute_sql(
        db,
        "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT mpg, iif(rowid = 9, 'odd', weight) "
        "AS w%0*d FROM cars",
        size, 0);
    assert_error(db, "'odd'", "SELECT * FROM pp_eigen('t')");
    if (strstr(sqlite3_errmsg(db), "make the view select"))
      assert_contains(sqlite3_errmsg(db), "0\"; or omit");
    else
      assert_contains(sqlite3_errmsg(db),
                      strstr(sqlite3_errmsg(db), "CREATE") ? "FROM \"t\";" : "in a view;");
  }
}

SQL_TEST(the_view_without_a_totals_row_keeps_every_data_row) {
  const char *const schemas[] = {"t(shop, a, b)", "t(shop PRIMARY KEY, a, b) WITHOUT ROWID"};
  for (int seed = 0; seed < 200; seed++) {
    execute_sql(db, "SELECT seed(%d); DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS raw", seed);
    generate_table(db, "raw", 8 + seed % 9, 2, "round(10 + 70 * uniform())");
    execute_sql(db,
                "CREATE TABLE %s; INSERT INTO t SELECT char(64 + rowid), * FROM raw;"
                "INSERT INTO t SELECT 'Total', sum(a), sum(b) FROM t",
                schemas[seed % 2]);
    assert_error(db, format_text("row %d contains the totals", 9 + seed % 9), "SELECT pp_fit('t')");
    apply_repair_hint(db);
    assert_queries_equal(db, 0, "SELECT * FROM raw", "SELECT a, b FROM t");
  }
}

SQL_TEST(a_number_with_an_unknown_suffix_is_not_offered_as_missing) {
  execute_sql(db, "CREATE TABLE t AS SELECT mpg, iif(rowid %% 9, weight || 'M', '1.2G') AS size "
                  "FROM cars");
  assert_error(db, "row 9, contains '1.2G'...one unit", "SELECT pp_fit('t')");
  assert_null(strstr(sqlite3_errmsg(db), "NULL"));
}

SQL_TEST(the_offered_view_quotes_names_and_shadows_no_table) {
  execute_sql(db, "CREATE TABLE cleaned(x); CREATE TABLE \"a\"\"b\" AS SELECT mpg AS \"c\"\"d\","
                  " iif(rowid = 9, 'it''s', weight) AS \"order\" FROM cars");
  assert_error(db, "VIEW cleaned2 AS", "SELECT pp_fit('a\"b')");
  char *sql = format_text("%s", strstr(sqlite3_errmsg(db), "CREATE"));
  *strchr(sql, ';') = 0;
  execute_sql(db, "%s", sql);
  assert_rows(db, "406|397", "SELECT count(id), count(p1) FROM pp_project('cleaned2')");
}

SQL_TEST(summary_row_error_names_adjacent_statistic_rows) {
  generate_table(db, "raw", 60, 4, "round(20 * j + 3 * normal(), 2)");
  const char *const statistics[] = {"avg(@)", "sqrt(avg(@ * @) - avg(@) * avg(@))", "min(@)",
                                    "max(@)"};
  execute_sql(db, "CREATE TABLE t AS SELECT x1 AS a, x2 AS b, x3 AS c, x4 AS d FROM raw");
  for (size_t i = 0; i < ARRAY_LENGTH(statistics); i++) {
    execute_sql(db, "INSERT INTO t DEFAULT VALUES");
    for (const char *column = "abcd"; *column; column++)
      execute_for_column(
          db,
          format_text(
              "UPDATE t SET @ = (SELECT round(%s, 3) FROM t WHERE rowid <= 60) WHERE rowid = %zu",
              statistics[i], 61 + i),
          *column);
    assert_error(db,
                 i == 0 ? "row 61 contains the means of the other rows in 4 columns; "
                        : "row 61 contains the means...row 62 the standard deviations",
                 "SELECT pp_fit('t')");
  }
  assert_contains(sqlite3_errmsg(db), "row 63 the minima, row 64 the maxima; ");
}
