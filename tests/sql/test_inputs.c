/* One small fixture file for each kind of input defect. The expected eigenvalues are from NumPy. */
#include "tests/support/sql_imports.h"

#define PCA "pca"
#define LDA "{\"class\": \"g\"}"

constexpr double CLEAN_EIGENVALUE = 1.697475;

static void import_fixture(sqlite3 *db, const char *name) {
  import_with_shell(db, read_text_file(format_text("tests/fixtures/inputs/%s.csv", name)),
                    "'.mode csv'");
}

static void assert_first_eigenvalue(sqlite3 *db, const char *spec, double eigenvalue,
                                    double row_count) {
  assert_numbers(db, NUMBERS(eigenvalue, row_count), 1e-6,
                 "SELECT eigenvalue, n FROM pp_eigen('t', '%s') WHERE k = 1", spec);
}

static void assert_reason(sqlite3 *db, const char *reason) {
  assert_rows(db, reason, "SELECT reason FROM pp_columns('t') WHERE NOT used");
}

/* Asserts that the note of pp_columns and the error both match `error_pattern`, and applies the
 * repair hint. */
static void import_and_repair(sqlite3 *db, const char *name, const char *spec,
                              const char *error_pattern) {
  import_fixture(db, name);
  assert_contains(query_text(db, "SELECT note FROM pp_columns('t', '%s')", spec), error_pattern);
  assert_error(db, error_pattern, "SELECT * FROM pp_eigen('t', '%s')", spec);
  apply_repair_hint(db);
}

SQL_TEST(identifier_columns_are_excluded) {
  import_fixture(db, "idx_filtered");
  assert_first_eigenvalue(db, PCA, 1.401324, 28);
  assert_reason(db, "identifier");
  import_fixture(db, "idx_shuffled");
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  import_fixture(db, "mixed_code");
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  assert_reason(db, "text");
  execute_sql(db, "DROP TABLE t; %s", read_text_file("tests/fixtures/inputs/date_declared.sql"));
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  assert_reason(db, "date");
  assert_rows(db, "day\na",
              "SELECT variable FROM pp_columns('t', '{\"columns\": [\"day\", \"a\"]}') WHERE used");
}

SQL_TEST(column_named_rowid_is_used_as_key) {
  import_fixture(db, "rowid_column");
  assert_rows(db, "28|28",
              "SELECT count(*), sum(abs(p1 - pp_score(pp_model('t'), 1, a, b, c)) < 1e-12) "
              "FROM pp_project('t') p JOIN t ON t.rowid = p.id");
}

SQL_TEST(units_suffixes_and_booleans_are_parsed) {
  import_fixture(db, "units");
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  import_fixture(db, "suffix");
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  import_fixture(db, "bool");
  assert_first_eigenvalue(db, "{\"index\": \"pca\", \"columns\": [\"a\", \"f\"]}", 1.385023, 40);
}

SQL_TEST(na_among_two_letter_codes_is_a_class_label) {
  import_fixture(db, "class_NA");
  const char *const sources[] = {"'t', '" LDA "'", "(SELECT pp_state('lda', g, a, b, c) FROM t)"};
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_numbers(db, NUMBERS(2.602862, 40, 0.00402, 40), 5e-6,
                   "SELECT eigenvalue, n FROM pp_eigen(%s)", sources[i]);
  assert_rows(db, "0|3",
              "SELECT missing, distinct_values FROM pp_columns('t') WHERE variable = 'g'");
  execute_sql(db, "UPDATE t SET g = 'Asia' WHERE g = 'AS'");
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_rows(db, "27", "SELECT n FROM pp_eigen(%s)", sources[i]);
}

SQL_TEST(first_repair_hint_gives_clean_result) {
  import_and_repair(db, "class_case", LDA, "'Oak' in 1 row...'oak' in 13");
  assert_first_eigenvalue(db, LDA, 2.602862, 40);
  import_and_repair(db, "pct", PCA, "'911%'...no unit");
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  import_and_repair(db, "marker_row1", PCA, "row 1, contains 'Indef.'");
  assert_first_eigenvalue(db, PCA, 1.695062, 37);
  assert_rows(db, "40", "SELECT count(b) FROM t");
  import_and_repair(db, "sentinel", PCA, "'-999.0'...code for a missing value");
  assert_first_eigenvalue(db, PCA, 1.72645, 37);
  import_and_repair(db, "meansd", PCA,
                    "row 41 contains the means...row 42 the standard deviations");
  assert_rows(db, "41", "SELECT count(*) FROM t");
  execute_sql(db, "DELETE FROM t WHERE rowid = 41"); /* the standard deviations */
  assert_first_eigenvalue(db, PCA, CLEAN_EIGENVALUE, 40);
  import_and_repair(db, "detect", PCA, "'ND', 'BDL'");
  assert_rows(db, "16|40", "SELECT count(a), count(b) FROM t");
}

SQL_TEST(import_errors_report_their_cause) {
  import_fixture(db, "class_semicolons");
  assert_error(db, ".separator \";\"", "SELECT * FROM pp_eigen('t', '{\"class\": \"kind\"}')");
  assert_error(db, ".separator \";\"", "SELECT * FROM pp_eigen('t', '{\"columns\": [\"mass\"]}')");
  assert_contains(query_text(db, "SELECT note FROM pp_columns('t')"), ".separator");
  execute_sql(db, "DROP TABLE t; %s", read_text_file("tests/fixtures/inputs/numpy_blob.sql"));
  assert_error(db, "NumPy scalars...item()", "SELECT * FROM pp_eigen('t')");
  assert_rows(db, "3", "SELECT count(*) FROM pp_columns('t') WHERE note LIKE '%%NumPy%%'");
}
