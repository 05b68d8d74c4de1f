/* A spec passed with a state or a model: which options are inherited, and which trigger a refit. */
#include "tests/support/sql.h"

static void assert_refit_equals_table_fit(sqlite3 *db, const char *stored_spec, const char *spec,
                                          const char *combined_spec) {
  assert_queries_equal(
      db, 1e-12,
      format_text("SELECT * FROM pp_vectors(pp_fit('cars', '%s'), '%s')", stored_spec, spec),
      format_text("SELECT * FROM pp_vectors('cars', '%s')", combined_spec));
}

#define LDA "{\"index\": \"lda\", \"class\": \"origin\"}"

SQL_TEST(omitted_options_are_inherited_from_state) {
  assert_refit_equals_table_fit(db, "{\"h\": 0.7}", "{\"estimator\": \"u\"}",
                                "{\"h\": 0.7, \"estimator\": \"u\"}");
  assert_refit_equals_table_fit(db, "{\"h\": 0.7}", "{\"h\": 0.9}", "{\"h\": 0.9}");
  assert_refit_equals_table_fit(db, "{\"h\": 0.7, \"estimator\": \"u\"}", "qf", "qf");
  assert_refit_equals_table_fit(db, LDA, "jf2", "jf2");
}

SQL_TEST(column_selection_restores_incomplete_rows) {
  const char *const specs[] = {
      "{\"exclude\": [\"MPG\", \"horsepower\"]}", "{\"exclude\": \"acceleration\"}",
      "{\"columns\": [\"weight\", \"cylinders\"]}", "{\"key\": \"weight\"}",
      "{\"index\": \"lda\", \"class\": \"cylinders\"}"};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_refit_equals_table_fit(db, "jf2", specs[i], specs[i]);
  assert_rows(db, "3504",
              "SELECT id FROM pp_project(pp_fit('cars'), '{\"key\": \"weight\"}') LIMIT 1");
}

SQL_TEST(model_accepts_its_original_spec) {
  const char *const specs[] = {LDA, "{\"exclude\": [\"cylinders\"], \"key\": \"name\", \"h\": 1}",
                               "{\"columns\": [\"weight\", \"mpg\"], \"seed\": 4}"};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_queries_equal(
        db, 0,
        format_text("SELECT * FROM pp_vectors(pp_model('cars', '%s'), '%s')", specs[i], specs[i]),
        format_text("SELECT * FROM pp_vectors('cars', '%s')", specs[i]));
}

SQL_TEST(model_cannot_be_refitted) {
  const char *const query = "SELECT * FROM pp_eigen(pp_model('cars'), '%s')";
  assert_error(db, "\"h\" changes the fit...no rows", query, "{\"h\": 1}");
  assert_error(db, "\"index\" changes the fit", query, "pca");
  assert_error(db, "\"exclude\" changes the fit", query, "{\"exclude\": \"mpg\"}");
  assert_error(db, "\"columns\" changes the fit", query, "{\"columns\": \"mpg\"}");
  assert_error(db, "needs rows...a table and then the model",
               "SELECT * FROM pp_project(pp_model('cars'))");
}

SQL_TEST(refit_rejects_columns_absent_from_state) {
  const char *const query = "SELECT * FROM pp_eigen(pp_fit('cars'), '%s')";
  assert_error(db, "names no column \"name\"...stores only", query, "{\"columns\": \"name\"}");
  assert_error(db, "names no column \"name\"", query, "{\"index\": \"lda\", \"class\": \"name\"}");
  assert_error(db, "no classes", query, "lda");
  assert_error(db, "leaves no variable", query, "{\"columns\": \"mpg\", \"exclude\": \"mpg\"}");
}

SQL_TEST(a_model_is_applied_by_column_name) {
  execute_sql(db,
              "CREATE TABLE m AS SELECT pp_model('states', '{\"key\": \"state\"}') AS model;"
              "CREATE TABLE other AS SELECT FROST, 'x' AS extra, Graduation, homicide, "
              "life_expectancy, illiteracy, CAST(income AS TEXT) AS income, population FROM states;"
              "CREATE VIEW none AS SELECT * FROM states LIMIT 0");
  assert_queries_equal(db, 0, "SELECT * FROM pp_project('states')",
                       "SELECT p.* FROM m, pp_project('other', model) p");
  assert_rows(db, "Alabama", "SELECT id FROM m, pp_project('states', model) LIMIT 1");
  assert_rows(db, "x",
              "SELECT id FROM m, pp_project('other', model, '{\"key\": \"extra\"}') LIMIT 1");
  assert_rows(db, "0", "SELECT count(*) FROM m, pp_project('none', model)");
  assert_rows(db, "0", "SELECT count(*) FROM pp_project('states', NULL)");
  assert_error(db, "needs a column \"population\"...\"mpg\"",
               "SELECT * FROM m, pp_project('cars', model)");
  assert_error(db, "name of a table...applied", "SELECT * FROM m, pp_project(model, model)");
}

SQL_TEST(pp_columns_of_state_and_model_match_table) {
  assert_queries_equal(db, 0, "SELECT * FROM pp_columns('cars') WHERE used",
                       "SELECT * FROM pp_columns(pp_fit('cars')) WHERE used");
  assert_queries_equal(db, 0,
                       "SELECT variable, NULL, NULL, mean, sd FROM pp_columns('cars') WHERE used",
                       "SELECT variable, missing, distinct_values, mean, sd "
                       "FROM pp_columns(pp_model('cars'))");
}

SQL_TEST(a_new_seed_refits_an_index_that_uses_it) {
  const char *const indices[] = {"local", "robust"};
  for (size_t i = 0; i < ARRAY_LENGTH(indices); i++) {
    assert_error(db, "\"seed\" changes the fit",
                 "SELECT * FROM pp_eigen(pp_model('iris', '%s'), '{\"seed\": 5}')", indices[i]);
    assert_queries_equal(
        db, 0,
        format_text("SELECT * FROM pp_eigen(pp_fit('cars', '%s'), '{\"seed\": 5}')", indices[i]),
        format_text("SELECT * FROM pp_eigen('cars', '{\"index\": \"%s\", \"seed\": 5}')",
                    indices[i]));
  }
}
