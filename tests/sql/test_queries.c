/* For any query structure, a table-valued function returns the correct rows or a descriptive error.
 */
#include "tests/support/sql.h"

#include <string.h>

/* Asserts that `query` returns the same rows whether each @ is replaced by `function` or by a
 * materialized copy of its rows. */
static void assert_equals_materialized(sqlite3 *db, const char *function, const char *query) {
  execute_sql(db, "DROP TABLE IF EXISTS copy; CREATE TABLE copy AS SELECT * FROM %s", function);
  const char *with_function = "", *with_copy = "";
  for (const char *placeholder; (placeholder = strchr(query, '@')); query = placeholder + 1) {
    with_function =
        format_text("%s%.*s%s", with_function, (int)(placeholder - query), query, function);
    with_copy = format_text("%s%.*scopy", with_copy, (int)(placeholder - query), query);
  }
  assert_queries_equal(db, 0, format_text("%s%s", with_function, query),
                       format_text("%s%s", with_copy, query));
}

static int count_scan(unsigned, void *scan_count, void *statement, void *) {
  *(int *)scan_count += strstr(sqlite3_sql(statement), "NOT INDEXED") != nullptr;
  return 0;
}

/* Executes `sql`, and returns the number of table scans that the extension starts. */
static int count_table_scans(sqlite3 *db, const char *sql) {
  int scan_count = 0;
  sqlite3_trace_v2(db, SQLITE_TRACE_STMT, count_scan, &scan_count);
  execute_sql(db, "%s", sql);
  sqlite3_trace_v2(db, 0, nullptr, nullptr);
  return scan_count;
}

static const char *const QUERY_TEMPLATES[] = {
    "SELECT * FROM @ WHERE k = 2",
    "SELECT * FROM @ WHERE k = '2' OR k = 3.0 ORDER BY k",
    "SELECT * FROM @ WHERE k = 1 OR eigenvalue < 1 ORDER BY k",
    "SELECT * FROM @ WHERE (k = 1 AND eigenvalue > 0) OR (k = 3 AND eigenvalue > 0) ORDER BY k",
    "SELECT * FROM @ WHERE k IN (3, 1, 1.0, '1', 9, NULL) ORDER BY k",
    "SELECT * FROM @ WHERE k IN (SELECT i FROM n) ORDER BY k",
    "SELECT * FROM @ WHERE k NOT IN (1, 2) AND k IS NOT NULL",
    "SELECT * FROM @ WHERE (k, 1) = (2, 1)",
    "SELECT count(*) FROM @ WHERE k = 1 AND k = 2",
    "SELECT count(*) FROM @ WHERE k = NULL",
    "SELECT * FROM @ ORDER BY k DESC LIMIT 2 OFFSET 1",
    "SELECT * FROM n JOIN @ ON k = i ORDER BY i",
    "SELECT * FROM n CROSS JOIN @ ON k = i ORDER BY i",
    "SELECT * FROM @ CROSS JOIN n ON k = i ORDER BY i",
    "SELECT * FROM n LEFT JOIN @ ON k = i ORDER BY i",
    "SELECT * FROM n LEFT JOIN @ ON k = i OR k = i + 1 ORDER BY i, k",
    "SELECT * FROM @ LEFT JOIN n ON k = i ORDER BY k",
    "SELECT * FROM n RIGHT JOIN (SELECT * FROM @) ON k = i ORDER BY k",
    "SELECT * FROM @ RIGHT JOIN n ON k = i ORDER BY i",
    "SELECT * FROM n FULL JOIN @ ON k = i ORDER BY i, k",
    "SELECT i, k, eigenvalue FROM n FULL JOIN @ ON k = i ORDER BY i, k",
    "SELECT * FROM @ a JOIN @ b ON a.k = b.k + 1 ORDER BY a.k",
    "SELECT * FROM @ a FULL JOIN @ b ON a.k = b.k + 1 ORDER BY a.k, b.k",
    "SELECT i, (SELECT eigenvalue FROM @ WHERE k = i) FROM n",
    "SELECT i FROM n WHERE NOT EXISTS (SELECT 1 FROM @ WHERE k = i)",
    "SELECT k FROM @ EXCEPT SELECT k FROM @ WHERE k = 2",
    "WITH RECURSIVE r(j) AS (SELECT 1 UNION SELECT k + 1 FROM r, @ WHERE k = j) SELECT * FROM r",
    "SELECT k, sum(eigenvalue) OVER (ORDER BY k) FROM (SELECT * FROM @) WHERE k > 1",
};

static void create_integer_table(sqlite3 *db) {
  execute_sql(db, "CREATE TABLE n(i); INSERT INTO n VALUES (1), (3), (3), (7), (NULL), (1)");
}

SQL_TEST(table_function_matches_materialized_table_in_joins_and_filters) {
  create_integer_table(db);
  for (size_t i = 0; i < ARRAY_LENGTH(QUERY_TEMPLATES); i++)
    assert_equals_materialized(db, "pp_eigen('iris', 'fobi')", QUERY_TEMPLATES[i]);
}

/* With the constraint `k = ?`, pp_test tests only that direction. */
SQL_TEST(lazy_table_function_matches_materialized_table) {
  create_integer_table(db);
  for (size_t i = 0; i < ARRAY_LENGTH(QUERY_TEMPLATES); i++)
    assert_equals_materialized(
        db, "pp_test('iris', '{\"index\": \"fobi\", \"replicates\": 9, \"alpha\": 0.4}')",
        QUERY_TEMPLATES[i]);
}

/* SQLite 3.40 does not pass the arguments of a function on the right side of a RIGHT JOIN. */
SQL_TEST(right_join_succeeds_or_suggests_subquery) {
  create_integer_table(db);
  const char *join = "SELECT k FROM n RIGHT JOIN pp_eigen('iris', 'pca') ON k = i ORDER BY k";
  if (sqlite3_exec(db, join, nullptr, nullptr, nullptr) == SQLITE_OK)
    assert_rows(db, "1\n1\n2\n3\n3\n4", "%s", join);
  else
    assert_contains(sqlite3_errmsg(db), "RIGHT JOIN write (SELECT * FROM pp_eigen(");
}

static const char *format_eigenvalue_query(const char *table, const char *spec, int k) {
  return format_text("SELECT eigenvalue FROM pp_eigen('%s', '%s') WHERE k = %d", table, spec, k);
}

SQL_TEST(arguments_can_come_from_in_lists_disjunctions_and_joins) {
  const char *expected =
      format_text("%s UNION ALL %s ORDER BY 1", format_eigenvalue_query("iris", "pca", 1),
                  format_eigenvalue_query("iris", "fobi", 1));
  execute_sql(db, "CREATE TABLE s(spec); INSERT INTO s VALUES ('pca'), ('fobi')");
  const char *const sources[] = {
      "pp_eigen('iris') WHERE pp_spec IN ('pca', 'fobi')",
      "pp_eigen('iris') WHERE (pp_spec = 'pca' OR pp_spec = 'fobi')",
      ("pp_eigen WHERE ((pp_source = 'iris' AND pp_spec = 'pca') OR"
       " (pp_source = 'iris' AND pp_spec = 'fobi'))"),
      "s, pp_eigen('iris', spec) WHERE 1",
      "pp_eigen('iris', spec), s WHERE 1",
      "s CROSS JOIN pp_eigen('iris', spec) WHERE 1",
      "s LEFT JOIN pp_eigen('iris', spec) WHERE 1",
      "s JOIN pp_eigen('iris') ON pp_spec = spec WHERE 1",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_queries_equal(
        db, 0, format_text("SELECT eigenvalue FROM %s AND k = 1 ORDER BY 1", sources[i]), expected);
  assert_queries_equal(db, 0,
                       "SELECT (SELECT eigenvalue FROM pp_eigen('iris', spec) WHERE k = 1) FROM s"
                       " ORDER BY 1",
                       expected);
  assert_rows(db, "iris|pca", "SELECT DISTINCT pp_source, pp_spec FROM pp_eigen('iris', 'pca')");
}

SQL_TEST(cache_distinguishes_large_states_with_common_prefix) {
  generate_table(db, "t", 10000, 1, "normal()");
  execute_sql(db, "CREATE TABLE s AS SELECT pp_state('{\"index\": \"pca\", \"columns\": [\"k\", "
                  "\"x\"], \"key\": \"k\"}', iif(t.rowid < 10000, 0, column2), x1) AS state "
                  "FROM (VALUES (1, 7), (2, 7), (3, 8)) CROSS JOIN t GROUP BY column1");
  assert_rows(db, "7\n7\n8", "SELECT id FROM s, pp_project(state) WHERE id > 0");
}

SQL_TEST(unusable_argument_constraint_is_rejected) {
  execute_sql(db, "CREATE TABLE s(spec); INSERT INTO s VALUES ('pca')");
  const char *const sources[] = {
      "pp_eigen('iris', spec) CROSS JOIN s",
      "pp_eigen('iris', spec) LEFT JOIN s",
      "pp_eigen('iris') WHERE pp_spec = 'pca' OR k = 1",
      "pp_eigen('iris') WHERE pp_spec LIKE 'pca'",
      "pp_eigen('iris') WHERE pp_spec IS 'pca'",
      "pp_eigen('iris', b.k) a, pp_eigen('iris', a.k) b",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(sources); i++)
    assert_error(db, "pp_eigen: an argument has no value...before the function", "SELECT 1 FROM %s",
                 sources[i]);
}

SQL_TEST(wrong_argument_count_or_order_is_rejected) {
  assert_error(db, "takes a source", "SELECT * FROM pp_eigen");
  assert_error(db, "takes a source", "SELECT * FROM pp_eigen()");
  assert_error(db, "one JSON spec", "SELECT * FROM pp_eigen('iris', 'jf2', 0.5)");
  assert_error(db, "one JSON spec", "SELECT * FROM pp_project('iris', 'jf2', '{}')");
  assert_error(db, "one JSON spec", "SELECT * FROM pp_project('iris', NULL, '{}', 1)");
  assert_error(db, "one JSON spec", "SELECT * FROM pp_project('iris', 'jf2', '{}', 1, 2, 3)");
  assert_error(db, "too many arguments", "SELECT * FROM pp_eigen('iris', 1, 2, 3, 4, 5, 6)");
  assert_error(db, "in order", "SELECT * FROM pp_eigen WHERE pp_spec = 'pca'");
  assert_error(db, "in order", "SELECT * FROM pp_eigen('iris') WHERE pp_options = 'pca'");
  assert_error(db, "\"index\" cannot be 'iris'", "SELECT * FROM pp_eigen('pca', 'iris')");
  assert_error(db, "no such module", "CREATE VIRTUAL TABLE v USING pp_eigen('iris')");
  assert_error(db, "may not be modified", "DELETE FROM pp_eigen");
}

static const char *format_conditions(const char *column, int condition_count) {
  const char *conjunction = "1";
  for (int i = 0; i < condition_count; i++)
    conjunction = format_text("%s AND %s > -%d", conjunction, column, 100 + i);
  return conjunction;
}

/* From the 17th constraint on, counting arguments, SQLite ignores the omit flag and evaluates each
 * constraint itself. */
SQL_TEST(arguments_are_applied_with_any_constraint_count) {
  create_integer_table(db);
  for (int condition_count = 12; condition_count < 80;
       condition_count += condition_count < 18 ? 1 : 20) {
    const char *conditions = format_conditions("eigenvalue", condition_count);
    assert_equals_materialized(db, "pp_eigen('iris', '{}')",
                               format_text("SELECT * FROM @ WHERE %s", conditions));
    assert_equals_materialized(
        db, "pp_eigen(pp_fit('iris', 'pca'), '{}')",
        format_text("SELECT * FROM n LEFT JOIN @ ON %s AND k = i ORDER BY i", conditions));
    assert_equals_materialized(db, "pp_project('iris', pp_model('iris', 'pca'), '{}')",
                               format_text("SELECT * FROM @ WHERE %s AND id IN (7, 9) ORDER BY id",
                                           format_conditions("p1", condition_count)));
  }
  assert_error(db, "cannot read a NULL argument...'{}'",
               "SELECT * FROM pp_eigen('iris', NULL) WHERE %s", format_conditions("k", 15));
  assert_equals_materialized(db, "pp_eigen('iris', NULL)",
                             format_text("SELECT * FROM @ WHERE %s", format_conditions("k", 14)));
}

SQL_TEST(a_join_reads_the_table_once) {
  const char *const joins[] = {
      "iris c JOIN pp_project('iris') p ON c.rowid = p.id",
      "iris c CROSS JOIN pp_project('iris') p ON c.rowid = p.id",
      "iris c LEFT JOIN pp_project('iris') p ON c.rowid = p.id",
      "iris c CROSS JOIN pp_eigen('iris')",
      "iris c, pp_test('iris', '{\"replicates\": 59}') WHERE k IN (1, 2)",
      "pp_project('iris') WHERE id IN (1, 2, 3)",
      "iris c WHERE (SELECT p1 FROM pp_project('iris') WHERE id = c.rowid) > 0",
      "iris c WHERE EXISTS (SELECT 1 FROM pp_project('iris') WHERE id = c.rowid AND p1 > 0)",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(joins); i++)
    assert_int_equal(count_table_scans(db, format_text("SELECT count(*) FROM %s", joins[i])), 1);
}

SQL_TEST(an_update_fits_once_on_the_unchanged_table) {
  const char *const updates[] = {
      "UPDATE t SET sepal_length = (SELECT p1 FROM pp_project('t') WHERE id = t.rowid)",
      "UPDATE t SET sepal_length = p1 FROM pp_project('t') WHERE id = t.rowid",
      "UPDATE t SET (sepal_length, sepal_width) ="
      " (SELECT p1, p2 FROM pp_project('t') WHERE id = t.rowid)",
      "UPDATE t SET sepal_length ="
      " (SELECT p1 FROM iris i CROSS JOIN pp_project('t') WHERE i.rowid = t.rowid AND id = "
      "t.rowid)",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(updates); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT * FROM iris");
    assert_int_equal(count_table_scans(db, updates[i]), 1);
    assert_queries_equal(db, 0, "SELECT sepal_length FROM t", "SELECT p1 FROM pp_project('iris')");
  }
}

SQL_TEST(statement_can_insert_into_or_delete_from_its_source) {
  execute_sql(db, "CREATE TABLE t AS SELECT sepal_length a, petal_length b FROM iris;"
                  "CREATE TABLE scores AS SELECT * FROM pp_project('t');"
                  "INSERT INTO t SELECT p1, p2 FROM (VALUES (1), (2)) CROSS JOIN pp_project('t')");
  assert_queries_equal(db, 0, "SELECT * FROM t WHERE rowid > 300", "SELECT p1, p2 FROM scores");
  execute_sql(db,
              "DELETE FROM t WHERE rowid > 150;"
              "DELETE FROM t WHERE (SELECT distance FROM pp_project('t') WHERE id = t.rowid) > 2");
  assert_queries_equal(db, 0, "SELECT rowid FROM t", "SELECT id FROM scores WHERE distance <= 2");
}

SQL_TEST(cached_results_expire_with_statement) {
  sqlite3_stmt *query = prepare_statement(db, "SELECT n FROM pp_eigen('iris')");
  for (int row_count = 150; row_count > 147; row_count--) {
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(query, 0), row_count);
    execute_sql(db, "DELETE FROM iris WHERE rowid = %d", row_count);
    assert_rows(db, format_text("%d", row_count - 1), "SELECT DISTINCT n FROM pp_eigen('iris')");
    sqlite3_reset(query);
  }

  /* The older statement is finalized while a newer one has an open, unused cursor. */
  assert_int_equal(sqlite3_step(query), SQLITE_ROW);
  execute_sql(db, "DELETE FROM iris WHERE rowid = 1");
  sqlite3_stmt *newer =
      prepare_statement(db, "SELECT (SELECT n FROM iris CROSS JOIN pp_eigen('iris')"
                            " WHERE iris.rowid = column1) FROM (VALUES (1), (2))");
  assert_int_equal(sqlite3_step(newer), SQLITE_ROW);
  sqlite3_finalize(query);
  assert_int_equal(sqlite3_step(newer), SQLITE_ROW);
  assert_int_equal(sqlite3_column_int(newer, 0), 146);
  sqlite3_finalize(newer);
}

SQL_TEST(key_lookup_follows_sqlite_affinity_and_collation) {
  execute_sql(db,
              "CREATE TABLE keys(value); INSERT INTO keys VALUES (7), ('7'), ('7.0'), (' 7 '),"
              " (7.5), ('7.5'), ('75e-1'), (0), (-0.0), ('-0'), ('abc'), ('ABC'), ('abc  '), (''),"
              " (x'616263'), (x''), (NULL), (9007199254740993), ('9007199254740993'), (1e23),"
              " ('1e23'), (8.5e-300), ('8.5e-300'), ('1.797e308'), (1.797e308), ('0x7'), ('é');"
              "CREATE TABLE t AS SELECT value, normal() a, normal() b FROM keys");
  const char *const types[] = {
      "", "TEXT", "INTEGER", "REAL", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"};
  const char *const matches[] = {"id = v", "v = id", "id = +v", "id = v COLLATE NOCASE",
                                 "id IN (v, 'abc', 7)"};
  for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
    execute_sql(db,
                "DROP TABLE IF EXISTS o; CREATE TABLE o(v %s); INSERT INTO o SELECT * FROM keys",
                types[i]);
    for (size_t j = 0; j < ARRAY_LENGTH(matches); j++)
      assert_equals_materialized(
          db, "pp_project('t', '{\"key\": \"value\"}')",
          format_text("SELECT o.rowid, p1 FROM o LEFT JOIN @ ON %s ORDER BY 1, 2", matches[j]));
  }
}

/* A key lookup examines few candidates, even if keys differ only in their last digits. */
SQL_TEST(join_on_key_avoids_full_scan) {
  const char *const keys[] = {"i", "2460000 + i / 1e6", "'row ' || i", "(1 << 60) + i",
                              "'0.' || i"};
  for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
    execute_sql(db, "DROP TABLE IF EXISTS t");
    generate_table(db, "t", 1000, 2, format_text("iif(j = 1, %s, normal())", keys[i]));
    sqlite3_stmt *join = prepare_statement(
        db, "SELECT count(p1) FROM t LEFT JOIN"
            " pp_project('t', '{\"index\": \"pca\", \"key\": \"x1\"}') ON id = x1");
    assert_int_equal(sqlite3_step(join), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(join, 0), 1000);
    assert_in_range(sqlite3_stmt_status(join, SQLITE_STMTSTATUS_VM_STEP, 0), 1000, 50000);
    sqlite3_finalize(join);
  }
}

SQL_TEST(join_on_row_position_avoids_full_scan) {
  generate_table(db, "t", 1000, 2, "normal()");
  execute_sql(db, "CREATE VIEW v AS SELECT * FROM t");
  const char *const queries[] = {
      "SELECT p1 FROM t LEFT JOIN pp_project('v', 'pca') ON row_position = t.rowid",
      "SELECT (SELECT p1 FROM pp_project('v', 'pca') WHERE row_position = t.rowid) FROM t",
      "SELECT (SELECT p1 FROM pp_project(pp_fit('t', 'pca')) WHERE id = t.rowid) FROM t"};
  for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
    assert_queries_equal(db, 0, queries[i], "SELECT p1 FROM pp_project('t', 'pca')");
    sqlite3_stmt *query = prepare_statement(db, "%s", queries[i]);
    while (sqlite3_step(query) == SQLITE_ROW) {
    }
    assert_in_range(sqlite3_stmt_status(query, SQLITE_STMTSTATUS_VM_STEP, 0), 1000, 50000);
    sqlite3_finalize(query);
    assert_int_equal(count_table_scans(db, queries[i]), 1);
  }
}

#define STREAMED_ARGUMENTS "('t', '{\"index\": \"pca\", \"sample\": 1000}')"

/* A block holds about 1,000 of these rows. pca is exact despite sampling, so an unsampled fit
 * serves as the reference. */
static void generate_long_table(sqlite3 *db) {
  generate_table(db, "t", 3100, 32, "normal() * j");
  execute_sql(db,
              "CREATE TABLE held AS SELECT id, row_position, distance FROM pp_project('t', 'pca');"
              "CREATE TABLE n(i); INSERT INTO n VALUES (3100), (6), (1030), (9999), (6)");
}

SQL_TEST(streamed_results_match_materialized_table) {
  generate_long_table(db);
  const char *const templates[][2] = {
      {"SELECT id, row_position, distance FROM ", ""},
      {"SELECT id, distance FROM ", " WHERE id % 1024 = 6"},
      {"SELECT distance FROM ", " WHERE id = 2500"},
      {"SELECT distance FROM ", " WHERE id = 2500 OR row_position = 7 OR id = 7 ORDER BY 1"},
      {"SELECT i, distance FROM n LEFT JOIN ", " ON id = i"},
      {"SELECT i, distance FROM n LEFT JOIN ", " ON row_position = i"},
      {"SELECT i, count(*), max(distance) FROM n CROSS JOIN ", " WHERE id < i GROUP BY n.rowid"},
      {"SELECT (SELECT distance FROM ", " WHERE id >= i LIMIT 1) FROM n"},
      {"SELECT count(*), count(i) FROM n FULL JOIN (SELECT * FROM ", ") ON id = i"}};
  for (size_t i = 0; i < ARRAY_LENGTH(templates); i++)
    assert_queries_equal(
        db, 1e-9,
        format_text("%spp_project" STREAMED_ARGUMENTS "%s", templates[i][0], templates[i][1]),
        format_text("%sheld%s", templates[i][0], templates[i][1]));
}

SQL_TEST(statement_can_modify_streamed_table) {
  generate_long_table(db);
  execute_sql(db, "BEGIN; UPDATE t SET x1 = (SELECT distance FROM pp_project" STREAMED_ARGUMENTS
                  " WHERE id = max(1, t.rowid - 1))");
  assert_queries_equal(db, 1e-9, "SELECT x1 FROM t WHERE rowid > 1",
                       "SELECT distance FROM held WHERE id < 3100");
  execute_sql(db, "ROLLBACK; INSERT INTO t(x1) SELECT distance FROM pp_project" STREAMED_ARGUMENTS);
  assert_queries_equal(db, 1e-9, "SELECT x1 FROM t WHERE rowid > 3100",
                       "SELECT distance FROM held");
}

SQL_TEST(finalizing_stream_statement_raises_error) {
  generate_long_table(db);
  sqlite3_stmt *query = prepare_statement(db, "SELECT p1 FROM pp_project" STREAMED_ARGUMENTS);
  assert_int_equal(sqlite3_step(query), SQLITE_ROW);
  assert_ptr_not_equal(sqlite3_next_stmt(db, nullptr), query);
  sqlite3_finalize(sqlite3_next_stmt(db, nullptr));
  while (sqlite3_step(query) == SQLITE_ROW) {
  }
  assert_contains(sqlite3_errmsg(db), "its query was reset");
  sqlite3_finalize(query);
}

SQL_TEST(join_on_id_requires_key) {
  execute_sql(db, "CREATE VIEW v AS SELECT * FROM iris WHERE species <> 'setosa'");
  const char *const joins[] = {
      "pp_project('v') JOIN iris ON iris.rowid = id",
      "iris JOIN pp_project('v') ON iris.rowid = id",
      "iris LEFT JOIN pp_project('v') ON iris.rowid = id",
      "pp_project('v') WHERE id IN (51, 52)",
      "iris WHERE (SELECT p1 FROM pp_project('v') WHERE id = iris.rowid)",
  };
  for (size_t i = 0; i < ARRAY_LENGTH(joins); i++)
    assert_error(db, "no key...\"key\"", "SELECT * FROM %s", joins[i]);
  assert_rows(db, "0|100", "SELECT count(id), count(p1) FROM pp_project('v')");
}

SQL_TEST(nested_views_succeed_and_recursive_views_are_rejected) {
  execute_sql(db, "CREATE TEMP VIEW v0 AS SELECT * FROM iris");
  for (int i = 1; i <= 12; i++)
    execute_sql(db, "CREATE TEMP VIEW v%d AS SELECT p1, p2 FROM pp_project('v%d', 'pca')", i,
                i - 1);
  assert_error(db, "more than 12 views", "SELECT * FROM pp_eigen('v12')");
  execute_sql(db, "CREATE TEMP VIEW me AS SELECT p1, p2 FROM pp_project('me');"
                  "CREATE TEMP VIEW ping AS SELECT length(pp_plot('pong')) x;"
                  "CREATE TEMP VIEW pong AS SELECT * FROM pp_eigen('ping') a, pp_eigen('ping') b");
  assert_error(db, "'me' is read by a view that it defines", "SELECT * FROM me");
  assert_error(db, "is read by a view that it defines", "SELECT * FROM ping");
  assert_error(db, "takes a source", "SELECT * FROM pp_eigen('pp_eigen')");
  assert_rows(db, "150", "SELECT DISTINCT n FROM pp_eigen('v11')");
}

SQL_TEST(source_error_is_propagated) {
  execute_sql(db, "CREATE VIEW v AS SELECT sepal_length, abs(-9223372036854775807 - (rowid > 99))"
                  " FROM iris");
  assert_error(db, "pp_eigen: integer overflow", "SELECT * FROM pp_eigen('v')");
}
