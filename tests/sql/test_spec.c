/* Spec parsing: accepted input, and the error messages for invalid input. */
#include "tests/support/sql.h"

static void assert_spec_rejected(sqlite3 *db, const char *spec, const char *error_pattern) {
  assert_error(db, error_pattern, "SELECT * FROM pp_eigen('iris', '%s')", spec);
}

SQL_TEST(equivalent_default_specs_give_equal_fits) {
  const char *const specs[] = {"'jf2'",
                               "' JF2 '",
                               "NULL",
                               "' {} '",
                               "'{\"Index\": \"Jf2\", \"ESTIMATOR\": \"V\", \"refine\": 0}'",
                               "'{\"exclude\": []}'",
                               "'{\"exclude\": \"SPECIES\", \"threads\": 2.0, \"seed\": -1}'",
                               "json_object('exact', true)",
                               "'{\"exact\": false}'"};
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++)
    assert_queries_equal(db, 0, "SELECT * FROM pp_eigen('iris')",
                         format_text("SELECT * FROM pp_eigen('iris', %s)", specs[i]));
}

SQL_TEST(options_for_other_functions_are_ignored) {
  assert_queries_equal(db, 0, "SELECT * FROM pp_eigen('iris')",
                       "SELECT * FROM pp_eigen('iris', '{\"kind\": \"pairs\", \"format\": \"svg\", "
                       "\"color\": [\"species\"], \"label\": \"species\", \"directions\": [2, 1], "
                       "\"alpha\": 0.01, \"replicates\": 5}')");
}

SQL_TEST(unknown_name_errors_list_valid_choices) {
  assert_spec_rejected(db, "jf3", "cannot be 'jf3'...\"jf2\"...\"qf\"...\"lda\"...or \"robust\"");
  assert_spec_rejected(db, "", "cannot be ''...\"jf2\"");
  assert_spec_rejected(db, "[\"jf2\"]", "\"index\" cannot be");
  assert_spec_rejected(db, "{\"bandwidth\": 1}",
                       "no option is called 'bandwidth'...columns...h, estim");
  assert_spec_rejected(db, "{\"estimator\": \"w\"}", "\"v\" or \"u\"");
  assert_spec_rejected(db, "{\"kind\": \"pie\"}", "\"scatter\", \"histogram\"");
}

SQL_TEST(mistyped_option_suggests_the_nearest_name) {
  static const char *const CASES[][2] = {{"exlude", "exclude"},   {"Colour", "color"},
                                         {"cluster", "clusters"}, {"calss", "class"},
                                         {"weights", "weight"},   {"kez", "key"}};
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++)
    assert_spec_rejected(
        db, format_text("{\"%s\": 1}", CASES[i][0]),
        format_text("no option is called '%s'; did you mean \"%s\"?", CASES[i][0], CASES[i][1]));
  assert_spec_rejected(db, "{\"x\": 1}", "the options are ");
  assert_spec_rejected(db, format_text("{\"%0100d\": 1}", 0), "the options are ");
}

SQL_TEST(duplicate_options_and_values_are_rejected) {
  assert_spec_rejected(db, "{\"h\": 1, \"H\": 2}", "\"h\" is repeated");
  assert_spec_rejected(db, "{\"exclude\": [], \"exclude\": []}", "\"exclude\" is repeated");
  assert_spec_rejected(db, "{\"columns\": [\"a\", \"A\"]}", "repeats 'A'");
  assert_spec_rejected(db, "{\"directions\": [1, 1]}", "repeats 1");
}

SQL_TEST(type_and_range_errors_report_valid_values) {
  const char *const cases[][2] = {
      {"\"h\": 0", "0.001 to 1000, or \"auto\""},
      {"\"h\": -1.5", "cannot be -1.5"},
      {"\"h\": 1e999", "cannot be 9e999"},
      {"\"h\": \"0.5\"", "cannot be '0.5'"},
      {"\"h\": true", "cannot be true"},
      {"\"h\": null", "cannot be NULL"},
      {"\"h\": [1]", "cannot be an array"},
      {"\"h\": {\"h\": 1}", "cannot be an object"},
      {"\"exact\": 2", "true or false"},
      {"\"exact\": \"yes\"", "true or false"},
      {"\"refine\": 1.5", "number of directions"},
      {"\"alpha\": 1", "above 0 and below 1"},
      {"\"alpha\": 0", "above 0 and below 1"},
      {"\"replicates\": 1000001", "1 to 1,000,000"},
      {"\"threads\": 0", "1 to 1024"},
      {"\"seed\": 1e30", "64 bits"},
      {"\"key\": 3", "a column name"},
      {"\"columns\": []", "cannot be empty"},
      {"\"columns\": [1]", "array of column names"},
      {"\"columns\": [[\"a\"]]", "cannot be an array"},
      {"\"directions\": [0]", "from 1 to 1000"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
    assert_spec_rejected(db, format_text("{%s}", cases[i][0]), cases[i][1]);
}

SQL_TEST(inapplicable_option_error_lists_supporting_indices) {
  assert_spec_rejected(db, "{\"index\": \"jf2\", \"class\": \"species\"}",
                       "jf2 has no option \"class\"...belongs to lda");
  assert_spec_rejected(db, "{\"scale\": false}", "belongs to pca");
  assert_spec_rejected(db, "{\"index\": \"pca\", \"h\": 1}",
                       "belongs to jf2...qf...choose from...scale");
  assert_spec_rejected(db, "{\"index\": \"qf\", \"h\": \"auto\"}", "for jf2 and q0 only");
}

SQL_TEST(spec_must_be_valid_json_text) {
  assert_spec_rejected(db, "{\"h\": }", "not valid JSON...json_object");
  assert_error(db, "not valid JSON", "SELECT * FROM pp_eigen('iris', '{}' || char(0) || 'x')");
  assert_error(db, "the spec is 2, but must be text", "SELECT * FROM pp_eigen('iris', 2)");
  assert_error(db, "the spec is a BLOB", "SELECT * FROM pp_eigen('iris', x'00')");
}

SQL_TEST(option_list_length_is_limited) {
  const char *const query =
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "
      "SELECT * FROM pp_eigen('iris', json_object('columns', "
      "json((SELECT json_group_array('c' || i) FROM n))))";
  assert_error(db, "too many values...limit is 4096", query, 5000);
}

SQL_TEST(spec_can_vary_per_join_row) {
  assert_numbers(db, NUMBERS(0.5, 2, 0.5), 0,
                 "SELECT bandwidth FROM json_each('[0.5, 2, 0.5]') j, "
                 "pp_eigen('iris', json_object('h', j.value)) WHERE k = 1");
}

SQL_TEST(exploration_errors_omit_internal_index_names) {
  constexpr size_t CLASSLESS_CALL_COUNT = 3; /* the other calls accept "class", the last case */
  const char *const calls[] = {"* FROM pp_views", "* FROM pp_clusters", "* FROM pp_outliers",
                               "* FROM pp_profiles", "pp_report"};
  const char *const cases[][2] = {
      {"'iris', '{\"h\": 1}'", "this function has no option \"h\"; remove it"},
      {"'iris', 'pca'", "has a fixed index; remove \"pca\" from the spec"},
      {"'iris', 'view'", "\"index\" cannot be 'view'"},
      {"pp_model('iris', 'pca')", "needs rows, and a model has none"},
      {"'iris', '{\"class\": \"species\"}'", "no option \"class\"...\"color\""}};
  for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
    for (size_t j = 0; j < ARRAY_LENGTH(cases) - (i >= CLASSLESS_CALL_COUNT); j++)
      assert_error(db, cases[j][1], "SELECT %s(%s)", calls[i], cases[j][0]);
}

SQL_TEST(view_model_errors_refer_to_pp_views) {
  execute_sql(db, "CREATE TABLE v AS SELECT model FROM pp_views('iris') LIMIT 1");
  const char *const calls[] = {"pp_clusters('iris', model)", "pp_outliers('iris', model)",
                               "pp_sums(model)", "pp_dimension(model)",
                               "pp_eigen(model, '{\"h\": 1}')"};
  for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
    assert_error(db, "a model from pp_views", "SELECT * FROM v, %s", calls[i]);
  assert_error(db, "cannot be 'view'",
               "SELECT * FROM pp_eigen(pp_fit('iris'), '{\"index\": \"view\"}')");
}
