/* The options "missing", "transform" and "rank", and fits with too few rows. */
#include "tests/support/sql.h"

#define IMPUTE "\"missing\": \"impute\""
#define PREPROCESSING_SPEC "'{" IMPUTE ", \"transform\": \"auto\", \"rank\": 3}'"

/* Generates correlated normal columns. In the table `holed`, each value is missing with probability
 * `missing_fraction`. */
static void generate_incomplete_table(sqlite3 *db, int row_count, double missing_fraction) {
  generate_table(db, "z", row_count, 4, "normal()");
  execute_sql(
      db,
      "CREATE TABLE whole AS SELECT x1 a, x1 + 0.4 * x2 b, x2 + 0.5 * x3 c, x1 - x3 + x4 d FROM z;"
      "CREATE TABLE holed AS SELECT iif(uniform() < %g, NULL, a) a, iif(uniform() < %g, NULL, b) b,"
      " iif(uniform() < %g, NULL, c) c, iif(uniform() < %g, NULL, d) d FROM whole",
      missing_fraction, missing_fraction, missing_fraction, missing_fraction);
}

SQL_TEST(dropping_most_rows_requires_explicit_option) {
  generate_incomplete_table(db, 400, 0.3);
  assert_error(db, "rows are complete...impute...drop...exclude",
               "SELECT * FROM pp_eigen('holed')");
  assert_queries_equal(db, 0, "SELECT n FROM pp_eigen('holed', '{\"missing\": \"drop\"}') LIMIT 1",
                       "SELECT count(a + b + c + d) FROM holed");
  assert_queries_equal(db, 0, "SELECT n FROM pp_eigen('holed', '{" IMPUTE "}') LIMIT 1",
                       "SELECT count(coalesce(a, b, c, d)) FROM holed");
  assert_queries_equal(db, 0,
                       "SELECT * FROM pp_eigen((SELECT pp_state(NULL, a, b, c, d) FROM holed),"
                       " '{\"missing\": \"drop\"}')",
                       "SELECT * FROM pp_eigen('holed', '{\"missing\": \"drop\"}')");
}

/* With two columns the conditional mean is the regression line. */
SQL_TEST(missing_value_is_imputed_by_regression) {
  generate_table(db, "z", 500, 2, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT 3 + x1 x, 10 + 2 * x1 + x2 y FROM z;"
                  "CREATE TABLE m AS SELECT pp_model('t', '{" IMPUTE "}') model,"
                  " avg(y) + (5 - avg(x)) * (avg(x * y) - avg(x) * avg(y)) /"
                  " (avg(x * x) - avg(x) * avg(x)) AS predicted FROM t");
  assert_queries_equal(
      db, 1e-9, "SELECT pp_score(model, 1, 5, NULL), pp_score(model, 2, 5, NULL) FROM m",
      "SELECT pp_score(model, 1, 5, predicted), pp_score(model, 2, 5, predicted) FROM m");
  assert_rows(db, "NULL", "SELECT pp_score(model, 1, NULL, NULL) FROM m");
}

SQL_TEST(model_applies_preprocessing_of_fit) {
  generate_incomplete_table(db, 300, 0.15);
  execute_sql(db, "UPDATE holed SET a = exp(a); UPDATE holed SET b = 500 WHERE rowid = 7;"
                  "CREATE TABLE m AS SELECT pp_model('holed', " PREPROCESSING_SPEC ") model");
  const char *projected =
      "SELECT p1, p3, distance FROM pp_project('holed', " PREPROCESSING_SPEC ")";
  assert_queries_equal(db, 1e-12, projected,
                       "SELECT pp_score(model, 1, a, b, c, d), pp_score(model, 3, a, b, c, d),"
                       " pp_distance(model, a, b, c, d) FROM holed, m");
  assert_queries_equal(db, 1e-12, projected,
                       "SELECT p1, p3, distance FROM m, pp_project('holed', model)");
  assert_queries_equal(db, 1e-12, projected,
                       "SELECT p1, p3, distance FROM pp_project(pp_fit('holed', " PREPROCESSING_SPEC
                       "))");
}

static double compute_squared_correlation(sqlite3 *db, const char *score, const char *table,
                                          const char *spec) {
  return query_number(
      db,
      "SELECT pow(avg(x * y) - avg(x) * avg(y), 2) / (avg(x * x) - pow(avg(x), 2)) /"
      " (avg(y * y) - pow(avg(y), 2)) FROM (SELECT p.%s x, q.%s y FROM"
      " pp_project('whole', 'pca') p JOIN pp_project('%s', '{\"index\": \"pca\"%s}') q"
      " USING (id) WHERE q.p1 NOT NULL)",
      score, score, table, spec);
}

static void assert_better_than_mean_imputation(sqlite3 *db, const char *table,
                                               const char *const *columns) {
  const char *complete = "", *incomplete = "", *mean_imputed = "";
  for (const char *const *name = columns; *name; name++) {
    const char *separator = name == columns ? "" : ", ";
    complete = format_text("%s%s%s", complete, separator, *name);
    incomplete =
        format_text("%s%siif(uniform() < 0.15, NULL, %s) %s", incomplete, separator, *name, *name);
    mean_imputed = format_text("%s%sifnull(%s, avg(%s) OVER ()) %s", mean_imputed, separator, *name,
                               *name, *name);
  }
  execute_sql(db, "CREATE TABLE whole AS SELECT %s FROM %s WHERE %s + %s NOT NULL", complete, table,
              columns[0], columns[3]);
  for (int trial = 0; trial < 5; trial++) {
    execute_sql(
        db,
        "CREATE TABLE holed AS SELECT %s FROM whole; CREATE TABLE means AS SELECT %s FROM holed",
        incomplete, mean_imputed);
    for (const char *const *score = (const char *[]){"p1", "p2", nullptr}; *score; score++)
      assert_compare(compute_squared_correlation(db, *score, "holed", ", " IMPUTE), >,
                     compute_squared_correlation(db, *score, "means", ""));
    execute_sql(db, "DROP TABLE holed; DROP TABLE means");
  }
  execute_sql(db, "DROP TABLE whole");
}

SQL_TEST(imputation_recovers_components_better_than_mean_imputation) {
  assert_better_than_mean_imputation(
      db, "iris",
      (const char *[]){"sepal_length", "sepal_width", "petal_length", "petal_width", nullptr});
  assert_better_than_mean_imputation(db, "cars",
                                     (const char *[]){"mpg", "cylinders", "displacement",
                                                      "horsepower", "weight", "acceleration",
                                                      nullptr});
}

SQL_TEST(imputation_does_not_inflate_eigenvalues) {
  generate_incomplete_table(db, 2000, 0.2);
  double complete = query_number(db, "SELECT max(eigenvalue) FROM pp_eigen('whole')");
  assert_numbers(db, NUMBERS(complete), 0.03,
                 "SELECT max(eigenvalue) FROM pp_eigen('holed', '{" IMPUTE "}')");
  assert_queries_equal(db, 0.08, "SELECT eigenvalue FROM pp_eigen('whole', 'pca')",
                       "SELECT eigenvalue FROM pp_eigen('holed', '{\"index\": \"pca\", " IMPUTE
                       "}')");
}

SQL_TEST(imputation_preserves_exact_collinearity) {
  generate_incomplete_table(db, 600, 0.1);
  execute_sql(db, "CREATE TABLE t AS SELECT h.*, iif(uniform() < 0.1, NULL, w.a + w.c) total"
                  " FROM holed h JOIN whole w ON w.rowid = h.rowid");
  assert_rows(db, "4", "SELECT count(*) FROM pp_eigen('t', '{" IMPUTE "}')");
  assert_rows(db, "0", "SELECT count(*) FROM pp_project('t', '{" IMPUTE "}') WHERE distance > 10");
}

SQL_TEST(preprocessing_is_independent_of_row_order) {
  generate_incomplete_table(db, 6000, 0.1);
  execute_sql(db,
              "UPDATE holed SET a = exp(a); CREATE TABLE turned AS SELECT * FROM holed ORDER BY c");
  const char *spec = "'{\"index\": \"fobi\", " IMPUTE ", \"transform\": \"auto\"}'";
  assert_queries_equal(db, 1e-9,
                       format_text("SELECT standardized FROM pp_vectors('holed', %s)", spec),
                       format_text("SELECT standardized FROM pp_vectors('turned', %s)", spec));
}

SQL_TEST(only_lognormal_columns_are_log_transformed) {
  generate_incomplete_table(db, 1000, 0);
  execute_sql(db, "CREATE TABLE skewed AS SELECT exp(a) a, exp(b) b, c, d FROM whole");
  const char *expected = "SELECT eigenvalue FROM pp_eigen('whole')";
  assert_queries_equal(
      db, 0, "SELECT eigenvalue FROM pp_eigen('whole', '{\"transform\": \"auto\"}')", expected);
  assert_queries_equal(
      db, 1e-9, "SELECT eigenvalue FROM pp_eigen('skewed', '{\"transform\": \"auto\"}')", expected);
}

SQL_TEST(extreme_value_is_winsorized) {
  generate_incomplete_table(db, 1000, 0);
  execute_sql(db, "CREATE TABLE t AS SELECT iif(rowid = 9, 1e4, a) a, b, c, d FROM whole");
  assert_queries_equal(
      db, 0.03, "SELECT eigenvalue FROM pp_eigen('whole', 'pca')",
      "SELECT eigenvalue FROM pp_eigen('t', '{\"index\": \"pca\", \"transform\": \"auto\"}')");
}

SQL_TEST(rank_option_fits_leading_principal_components) {
  execute_sql(db, "CREATE TABLE leading AS SELECT p1, p2, p3 FROM pp_project('cars', 'pca')");
  assert_queries_equal(db, 1e-9, "SELECT eigenvalue FROM pp_eigen('cars', '{\"rank\": 3}')",
                       "SELECT eigenvalue FROM pp_eigen('leading')");
  for (int scale = 0; scale < 2; scale++)
    assert_queries_equal(
        db, 1e-7,
        format_text(
            "SELECT eigenvalue, share, cumulative FROM pp_eigen('cars', '{\"index\": \"pca\","
            " \"scale\": %d, \"rank\": 2}')",
            scale),
        format_text(
            "SELECT eigenvalue, share, cumulative FROM pp_eigen('cars', '{\"index\": \"pca\","
            " \"scale\": %d}') LIMIT 2",
            scale));
}

SQL_TEST(only_pca_accepts_more_columns_than_rows) {
  generate_table(db, "wide", 12, 40, "normal()");
  assert_numbers(db, NUMBERS(11, 40), 1e-10,
                 "SELECT count(*), sum(eigenvalue) FROM pp_eigen('wide', 'pca')");
  assert_error(db, "too few rows: 12...\"rank\": 3", "SELECT * FROM pp_eigen('wide')");
  assert_rows(db, "3", "SELECT count(*) FROM pp_eigen('wide', '{\"rank\": \"auto\"}')");
}

SQL_TEST(duplicate_rows_do_not_satisfy_minimum_row_count) {
  generate_table(db, "wide", 20, 60, "normal()");
  execute_sql(db, "CREATE TABLE twice AS SELECT * FROM wide UNION ALL SELECT * FROM wide;"
                  "INSERT INTO wide SELECT * FROM wide LIMIT 1");
  for (const char *const *table = (const char *[]){"wide", "twice", nullptr}; *table; table++)
    for (const char *const *function =
             (const char *[]){"eigen", "test", "normality", "bandwidth", nullptr};
         *function; function++)
      assert_error(db, "too few distinct rows: 20...rank", "SELECT * FROM pp_%s('%s')", *function,
                   *table);
  generate_table(db, "flags", 300, 3, "i % 3 = j - 1");
  assert_rows(db, "2", "SELECT count(*) FROM pp_eigen('flags')");
}

SQL_TEST(row_outside_span_has_infinite_distance) {
  generate_table(db, "z", 50, 2, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT x1, x2, x1 + x2 total, 5 five FROM z;"
                  "CREATE TABLE m AS SELECT pp_model('t') model, pp_model('z') free");
  assert_queries_equal(db, 1e-9, "SELECT pp_distance(model, 0.1, 0.2, 0.3, 5) FROM m",
                       "SELECT pp_distance(free, 0.1, 0.2) FROM m");
  assert_rows(db, "1|1|NULL",
              "SELECT pp_distance(model, 0.1, 0.2, 0.3, 5000) = 9e999,"
              " pp_distance(model, 0.1, 0.2, 0.3001, 5) = 9e999,"
              " pp_distance(model, NULL, 0.2, 0.3, 5000) FROM m");
  assert_rows(db, "0", "SELECT count(*) FROM pp_project('t') WHERE distance > 10");
}

static void round_to_float(sqlite3_context *context, int, sqlite3_value **arguments) {
  sqlite3_result_double(context, (float)sqlite3_value_double(arguments[0]));
}

SQL_TEST(a_column_constant_up_to_rounding_equals_an_exact_constant) {
  sqlite3_create_function(db, "single", 1, SQLITE_UTF8, nullptr, round_to_float, nullptr, nullptr);
  const char *const totals[] = {"single(1 + 4e-8 * x3)",    "single(1 + 3e-7 * x3)",
                                "single(-100 + 1e-5 * x3)", "single(1 - 6e-8 * (rowid = 9))",
                                "single(0.1 + 2e-8 * x1)",  "1 + 1e-15 * x3"};
  const char *const queries[] = {"eigenvalue FROM pp_eigen", "distance FROM pp_project"};
  generate_table(db, "z", 200, 3, "normal()");
  execute_sql(db, "CREATE TABLE exact AS SELECT x1, x2, 1 AS total FROM z");
  for (size_t i = 0; i < ARRAY_LENGTH(totals); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT x1, x2, %s AS total FROM z",
                totals[i]);
    for (size_t q = 0; q < ARRAY_LENGTH(queries); q++)
      assert_queries_equal(db, 1e-9, format_text("SELECT %s('t', 'jf2')", queries[q]),
                           format_text("SELECT %s('exact', 'jf2')", queries[q]));
    assert_rows(db, "1", "SELECT pp_distance(pp_model('t', 'pca'), 0, 0, 1.001) > 1e308");
  }
}

SQL_TEST(single_precision_rounding_adds_no_direction) {
  sqlite3_create_function(db, "single", 1, SQLITE_UTF8, nullptr, round_to_float, nullptr, nullptr);
  generate_table(db, "z", 200, 2, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT single(x1) a, single(x2) b, single(x1 + x2) c FROM z;"
                  "CREATE TABLE counts AS SELECT a, b, a + b + (uniform() < 0.5) c FROM"
                  " (SELECT round(2e6 * x1) a, round(2e6 * x2) b FROM z)");
  assert_rows(db, "2", "SELECT count(*) FROM pp_eigen('t', 'pca')");
  assert_rows(db, "0", "SELECT count(*) FROM pp_project('t') WHERE distance > 10");
  assert_rows(db, "3", "SELECT count(*) FROM pp_eigen('counts', 'pca')");
}
