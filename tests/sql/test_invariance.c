/* Transformations of the input under which a fit is invariant. */
#include "tests/support/sql.h"

static const char VALUE_EXPRESSION[] =
    "normal() + 3 * (j = 1) * (i % 2) + (j = 2) * pow(normal(), 2)";

static void assert_same_eigenvalues(sqlite3 *db, double tolerance, const char *a, const char *b) {
  assert_queries_equal(db, tolerance, format_text("SELECT k, eigenvalue FROM pp_eigen('%s')", a),
                       format_text("SELECT k, eigenvalue FROM pp_eigen('%s')", b));
}

static void assert_same_scores(sqlite3 *db, double tolerance, const char *a, const char *b) {
  assert_same_eigenvalues(db, tolerance, a, b);
  assert_queries_equal(db, tolerance,
                       format_text("SELECT p1, p2, p3, distance FROM pp_project('%s')", a),
                       format_text("SELECT p1, p2, p3, distance FROM pp_project('%s')", b));
}

SQL_TEST(eigenvalues_are_at_least_a_quarter) {
  const char *const distributions[] = {"normal()", "uniform()", "exp(2 * normal())",
                                       "normal() / normal()", "round(normal())"};
  for (int trial = 0; trial < 40; trial++) {
    int column_count = 1 + trial % 9, row_count = column_count + 4 + 7 * trial;
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", row_count, column_count,
                   distributions[trial % ARRAY_LENGTH(distributions)]);
    const char *spec = trial % 3 ? "{}" : trial % 2 ? "{\"h\": 0.05}" : "{\"h\": 20}";
    assert_compare(query_number(db, "SELECT min(eigenvalue) FROM pp_eigen('t', '%s')", spec), >,
                   0.25 - 1e-12);
  }
}

SQL_TEST(eigenvalues_are_affine_invariant) {
  generate_table(db, "t", 257, 3, VALUE_EXPRESSION);
  for (int trial = 0; trial < 10; trial++) {
    const char *columns = "";
    for (int j = 0; j < 3; j++)
      columns =
          format_text("%s%s%s AS y%d", columns, j ? ", " : "",
                      query_text(db, "SELECT format('(%%f) * x1 + (%%f) * x2 + (%%f) * x3 + %%f', "
                                     "normal(), normal(), normal(), 100 * uniform())"),
                      j);
    execute_sql(db, "DROP VIEW IF EXISTS u; CREATE VIEW u AS SELECT %s FROM t", columns);
    assert_same_eigenvalues(db, 1e-9, "t", "u");
  }
}

SQL_TEST(fit_is_invariant_to_row_and_column_order) {
  generate_table(db, "t", 301, 4, VALUE_EXPRESSION);
  const char *const indices[] = {"jf2", "qf", "fobi", "pca"};
  for (int trial = 0; trial < 12; trial++) {
    execute_sql(db, "DROP TABLE IF EXISTS u; CREATE TABLE u AS SELECT x3, x1, x4, x2 FROM t "
                    "ORDER BY uniform()");
    const char *const query = "SELECT k, variable, standardized FROM pp_vectors('%s', '%s') "
                              "WHERE k <= 2 ORDER BY k, variable";
    const char *index = indices[trial % ARRAY_LENGTH(indices)];
    assert_queries_equal(db, 1e-7, format_text(query, "t", index), format_text(query, "u", index));
    assert_same_eigenvalues(db, 1e-12, "t", "u");
  }
}

SQL_TEST(tied_loading_signs_are_invariant_to_row_order) {
  generate_table(db, "t", 50, 2, "normal() + i / 10.0");
  for (int trial = 0; trial < 20; trial++) {
    execute_sql(db, "DROP TABLE IF EXISTS u; CREATE TABLE u AS SELECT * FROM t ORDER BY uniform()");
    assert_numbers(db, NUMBERS(M_SQRT1_2, M_SQRT1_2, M_SQRT1_2, -M_SQRT1_2), 1e-12,
                   "SELECT standardized FROM pp_vectors('u', 'pca')");
  }
}

SQL_TEST(fit_is_independent_of_thread_count) {
  const int sizes[][2] = {{1500, 3}, {6001, 5}, {900, 70}};
  for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", sizes[i][0], sizes[i][1], VALUE_EXPRESSION);
    const char *const query = "SELECT * FROM pp_vectors('t', '{\"threads\": %d}')";
    for (int thread_count = 2; thread_count < 10; thread_count += 5)
      assert_queries_equal(db, 0, format_text(query, 1), format_text(query, thread_count));
  }
}

static void transform_iris(sqlite3 *db, const char *operation, const char *extra_columns) {
  execute_sql(
      db,
      "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT sepal_length %s AS a, sepal_width %s "
      "AS b, petal_length %s AS c, petal_width %s AS d %s FROM iris",
      operation, operation, operation, operation, extra_columns);
}

SQL_TEST(fit_is_invariant_to_offsets_and_scales) {
  transform_iris(db, "+ 1e9", ""); /* the offset introduces a rounding error of 6e-8 */
  assert_same_scores(db, 2e-5, "iris", "t");
  assert_same_eigenvalues(db, 1e-6, "iris", "t");
  const char *const scalings[] = {"* 1e-5", "* 1e150", "* 1e-150", "* 1e300", "* 1e-300"};
  for (size_t i = 0; i < ARRAY_LENGTH(scalings); i++) {
    transform_iris(db, scalings[i], "");
    assert_same_scores(db, 1e-10, "iris", "t");
  }
  transform_iris(db, "* 1e307", "");
  assert_error(db, "\"a\" is too near the limits of a double", "SELECT * FROM pp_eigen('t')");
}

SQL_TEST(constant_column_does_not_change_fit) {
  const char *const constants[] = {", 7 AS e", ", 0 AS e", ", iif(rowid % 2, 0.3, 0.1 + 0.2) AS e"};
  for (size_t i = 0; i < ARRAY_LENGTH(constants); i++) {
    transform_iris(db, "", constants[i]);
    assert_same_scores(db, 1e-11, "iris", "t");
    assert_rows(db, "0.0|0.0|NULL",
                "SELECT DISTINCT coefficient, standardized, correlation "
                "FROM pp_vectors('t') WHERE variable = 'e'");
    assert_rows(db, "e|constant", "SELECT variable, note FROM pp_columns('t') WHERE note NOTNULL");
  }
}

SQL_TEST(collinear_columns_add_no_direction) {
  const char *const extras[] = {
      ", sepal_length + sepal_width + petal_length + petal_width AS total",
      ", 2.5 * sepal_length + 7.5 AS y", ", -sepal_length - sepal_width AS rest_of_zero",
      ", petal_width AS twin, petal_width + 1e6 AS shifted"};
  for (size_t i = 0; i < ARRAY_LENGTH(extras); i++) {
    transform_iris(db, "", extras[i]);
    assert_same_eigenvalues(db, 1e-9, "iris", "t");
    assert_queries_equal(db, 1e-8, "SELECT abs(p1), abs(p4), distance FROM pp_project('iris')",
                         "SELECT abs(p1), abs(p4), distance FROM pp_project('t')");
  }
}

SQL_TEST(notes_identify_collinear_columns) {
  transform_iris(db, "", ", -sepal_length - sepal_width AS e");
  assert_rows(db, "a\nb\ne", "SELECT variable FROM pp_columns('t') WHERE note LIKE 'exactly%%'");
  transform_iris(db, "", ", round(sepal_length / 3 + sepal_width / 7, 2) AS e");
  assert_rows(db, "a\nb\ne", "SELECT variable FROM pp_columns('t') WHERE note LIKE 'nearly%%'");
  assert_rows(db, "5", "SELECT count(*) FROM pp_eigen('t')");
}

/* With a rounded total column, the correlation matrix alone has insufficient precision. */
SQL_TEST(ill_conditioned_table_matches_well_conditioned_equivalent) {
  generate_table(db, "t", 20011, 3, VALUE_EXPRESSION);
  execute_sql(db, "CREATE VIEW u AS SELECT x1, x2, x1 + x2 + 1e-8 * x3 AS total FROM t");
  assert_queries_equal(db, 1e-6, "SELECT eigenvalue FROM pp_eigen('t', 'fobi')",
                       "SELECT eigenvalue FROM pp_eigen('u', 'fobi')");
}
