/* Properties common to qf, fobi, pca and lda: invariance, and equal fits from tables, states and
 * models. */
#include "tests/support/sql.h"

typedef struct method {
  const char *options;
  const char *class_argument; /* the argument that precedes the variables in pp_state */
} method;

static const method METHODS[] = {
    {"\"index\": \"qf\"", ""},
    {"\"index\": \"fobi\"", ""},
    {"\"index\": \"pca\"", ""},
    {"\"index\": \"lda\", \"class\": \"g\"", "g, "},
    {"\"index\": \"lda\", \"class\": \"g\", \"prior\": \"equal\"", "g, "},
    {"\"index\": \"pca\", \"scale\": false",
     ""}, /* must be last: it is the only method that is not scale invariant */
};

#define FOR_EACH_METHOD(m) for (const method *m = METHODS; m < METHODS + ARRAY_LENGTH(METHODS); m++)

/* Generates unequal classes, duplicate rows and a missing value. Multiples of 1/16 stay exact after
 * an offset. */
static void generate_class_table(sqlite3 *db) {
  generate_table(db, "z", 200, 3, "round(32 * uniform() + 16 * (i % 7 % 3 = j % 3)) / 16");
  execute_sql(db, "CREATE TABLE t(id INTEGER PRIMARY KEY, x1, x2, x3, g);"
                  "INSERT INTO t SELECT rowid, x1, x1 + x2, x3, char(97 + rowid %% 7 %% 3) FROM z;"
                  "INSERT INTO t SELECT id + 200, x1, x2, x3, g FROM t WHERE id <= 9;"
                  "UPDATE t SET x2 = NULL WHERE id = 50");
}

/* `arguments` and `other_arguments` are SQL argument lists. */
static void assert_same_fit(sqlite3 *db, const char *arguments, const char *other_arguments) {
  const char *const eigenvalue_query =
      "SELECT k, eigenvalue, score_sd, n, bandwidth FROM pp_eigen(%s)";
  const char *const vector_query =
      "SELECT k, variable, standardized, correlation, eigenvector FROM "
      "pp_vectors(%s) ORDER BY 1, 2";
  assert_queries_equal(db, 1e-10, format_text(eigenvalue_query, arguments),
                       format_text(eigenvalue_query, other_arguments));
  assert_queries_equal(db, 1e-10, format_text(vector_query, arguments),
                       format_text(vector_query, other_arguments));
}

static void assert_same_rows(sqlite3 *db, const char *arguments, const char *other_arguments) {
  const char *const query =
      "SELECT id, p1, p2, p3, distance, predicted, predicted_cv FROM pp_project(%s) ORDER BY id";
  assert_same_fit(db, arguments, other_arguments);
  assert_queries_equal(db, 1e-10, format_text(query, arguments),
                       format_text(query, other_arguments));
}

static const char *format_arguments(const char *table, const method *m) {
  return format_text("'%s', '{%s, \"key\": \"id\"}'", table, m->options);
}

SQL_TEST(fits_are_invariant_to_offsets_order_and_text_storage) {
  generate_class_table(db);
  execute_sql(db, "CREATE VIEW moved AS SELECT id, x1 + 1e9 AS x1, x2 - 1e12 AS x2, x3, g FROM t;"
                  "CREATE TABLE shuffled AS SELECT x3, g, x1, id, x2 FROM t ORDER BY uniform();"
                  "CREATE TABLE imported(id INTEGER, x1 TEXT, x2 TEXT, x3 TEXT, g TEXT);"
                  "INSERT INTO imported SELECT id, x1, ifnull(x2, ''), x3, g FROM t");
  FOR_EACH_METHOD(m) {
    assert_same_rows(db, format_arguments("t", m), format_arguments("moved", m));
    assert_same_rows(db, format_arguments("t", m), format_arguments("shuffled", m));
    assert_same_rows(db, format_arguments("t", m), format_arguments("imported", m));
  }
}

SQL_TEST(fits_are_invariant_to_column_scaling) {
  generate_class_table(db);
  execute_sql(db,
              "CREATE VIEW scaled AS SELECT id, x1 * 1e150 AS x1, x2 * 1e-150 AS x2, x3, g FROM t");
  for (size_t i = 0; i < ARRAY_LENGTH(METHODS) - 1; i++)
    assert_same_rows(db, format_arguments("t", &METHODS[i]),
                     format_arguments("scaled", &METHODS[i]));
}

SQL_TEST(qf_fobi_and_lda_are_affine_invariant) {
  generate_class_table(db);
  execute_sql(db, "CREATE VIEW mixed AS SELECT id, x1 - 2 * x3 AS a, 5 * x2 + x1 AS b, "
                  "x1 + x2 + x3 AS c, g FROM t");
  const char *const query = "SELECT abs(p1), abs(p2), predicted_cv FROM pp_project(%s)";
  const size_t affine_invariant_methods[] = {0, 1, 3};
  for (size_t i = 0; i < ARRAY_LENGTH(affine_invariant_methods); i++)
    assert_queries_equal(
        db, 1e-9, format_text(query, format_arguments("t", &METHODS[affine_invariant_methods[i]])),
        format_text(query, format_arguments("mixed", &METHODS[affine_invariant_methods[i]])));
}

static const char *format_state_call(const method *m) {
  return format_text(
      "pp_state('{%s, \"key\": \"id\", \"columns\": [%s\"id\", \"x1\", \"x2\", \"x3\"]}', "
      "%sid, x1, x2, x3)",
      m->options, *m->class_argument ? "\"g\", " : "", m->class_argument);
}

/* The partitions include single rows and single classes, which cannot be fitted separately. */
SQL_TEST(states_and_merged_states_match_table_fit) {
  generate_class_table(db);
  FOR_EACH_METHOD(m) {
    assert_same_rows(db, format_arguments("t", m),
                     format_text("pp_fit(%s)", format_arguments("t", m)));
    assert_same_rows(db, format_arguments("t", m),
                     format_text("(SELECT %s FROM t)", format_state_call(m)));
    assert_same_rows(db, format_arguments("t", m),
                     format_text("(SELECT pp_merge(part) FROM (SELECT %s AS part FROM t "
                                 "GROUP BY CASE WHEN id < 4 THEN id WHEN id < 90 THEN g END))",
                                 format_state_call(m)));
  }
}

SQL_TEST(state_can_be_refitted_with_another_index) {
  generate_class_table(db);
  execute_sql(db, "CREATE TABLE fits AS SELECT pp_fit(%s) AS state",
              format_arguments("t", &METHODS[3]));
  FOR_EACH_METHOD(m) {
    assert_same_rows(db, format_arguments("t", m),
                     format_text("(SELECT state FROM fits), '{%s}'", m->options));
  }
}

SQL_TEST(model_scores_equal_fit_scores) {
  generate_class_table(db);
  execute_sql(db, "CREATE TABLE models(model); INSERT INTO models VALUES (NULL);"
                  "CREATE VIEW reordered AS SELECT x3, x2, x1 FROM t");
  FOR_EACH_METHOD(m) {
    execute_sql(db, "UPDATE models SET model = pp_model(%s)", format_arguments("t", m));
    assert_same_fit(db, format_arguments("t", m), "(SELECT model FROM models)");
    const char *expected = format_text("SELECT p1, p3, distance, predicted FROM pp_project(%s)",
                                       format_arguments("t", m));
    assert_queries_equal(
        db, 0, expected,
        "SELECT p1, p3, distance, predicted FROM models, pp_project('reordered', model)");
    assert_queries_equal(
        db, 0, expected,
        format_text("SELECT pp_score(model, 1, x1, x2, x3), pp_score(model, 3, x1, x2, x3), "
                    "pp_distance(model, x1, x2, x3), %s FROM models, t",
                    *m->class_argument ? "pp_classify(model, x1, x2, x3)" : "NULL"));
    if (*m->class_argument)
      assert_queries_equal(db, 0,
                           format_text("SELECT * FROM pp_dimension(%s)", format_arguments("t", m)),
                           "SELECT d.* FROM models, pp_dimension(model) d");
  }
}

SQL_TEST(score_equals_coefficients_times_centered_row) {
  generate_class_table(db);
  FOR_EACH_METHOD(m) {
    assert_queries_equal(
        db, 1e-11,
        format_text("SELECT p1, p2 FROM pp_project(%s) WHERE id = 7", format_arguments("t", m)),
        format_text("WITH terms AS (SELECT k, coefficient * (CASE variable WHEN 'x1' THEN x1 "
                    "  WHEN 'x2' THEN x2 ELSE x3 END - mean) AS term "
                    "  FROM t, pp_vectors(%s) JOIN pp_columns(%s) USING (variable) "
                    "  WHERE id = 7) "
                    "SELECT sum(term * (k = 1)), sum(term * (k = 2)) FROM terms",
                    format_arguments("t", m), format_arguments("t", m)));
  }
}

SQL_TEST(integer_weights_equal_repeated_rows) {
  generate_table(db, "draws", 120, 3, "-ln(uniform()) + normal() * j");
  execute_sql(db, "CREATE TABLE weighted AS SELECT *, 1 + rowid %% 4 AS w FROM draws;"
                  "CREATE TABLE repeated AS SELECT x1, x2, x3 FROM weighted, "
                  "(VALUES (1), (2), (3), (4)) WHERE column1 <= w");
  const char *const specs[] = {"\"jf2\"",
                               "\"jf2\", \"estimator\": \"u\"",
                               "\"jf2\", \"refine\": 1",
                               "\"q0\"",
                               "\"qf\"",
                               "\"jf\"",
                               "\"af\"",
                               "\"fobi\""};
  static const char query[] =
      "SELECT k, coefficient, ln(abs(eigenvalue)) FROM pp_vectors('%s', '%s') "
      "JOIN pp_eigen('%s', '%s') USING (k)";
  for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
    const char *unweighted = format_text("{\"index\": %s}", specs[i]);
    const char *weighted = format_text("{\"index\": %s, \"weight\": \"w\"}", specs[i]);
    assert_queries_equal(db, 1e-10,
                         format_text(query, "repeated", unweighted, "repeated", unweighted),
                         format_text(query, "weighted", weighted, "weighted", weighted));
  }
}
