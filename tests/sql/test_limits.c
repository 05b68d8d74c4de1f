/* Tests each documented limit in the sqlite3 shell under an address space limit. */
#include "tests/support/sql.h"

#include <stdio.h>
#include <stdlib.h>

/* OpenBLAS uses 128 MB of this, and the shared libraries about 60 MB. */
constexpr int ADDRESS_SPACE_LIMIT_MB = 400;

/* Returns the shell's output. A hang gives empty output when the CPU time limit expires. */
static const char *run_with_memory_limit(int megabytes, const char *sql) {
#ifdef __SANITIZE_ADDRESS__
  skip(); /* AddressSanitizer reserves terabytes of address space */
#endif
  setenv("PPFISHER_SQL", sql, 1);
  return capture_command_output(
      format_text("ulimit -v %d; ulimit -t 120; printf '%%s\\n' \"$PPFISHER_SQL\" | "
                  "%s -cmd '.load %s' 2>&1",
                  1024 * megabytes, get_shell_command(), get_extension_path()));
}

/* Returns SQL that creates the view t with `row_count` rows (-1 for unbounded) and `column_count`
 * linearly independent columns. */
static const char *format_view_sql(int row_count, int column_count) {
  const char *select_list = "sin(i * i)";
  for (int j = 2; j <= column_count; j++)
    select_list = format_text("%s, sin(i * i * %d) x%d", select_list, j, j);
  return format_text(
      "CREATE VIEW t AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r "
      "LIMIT %d) SELECT %s FROM r;\n",
      row_count, select_list);
}

static void assert_shell_output(int row_count, int column_count, const char *sql,
                                const char *pattern) {
  assert_contains(
      run_with_memory_limit(ADDRESS_SPACE_LIMIT_MB,
                            format_text("%s%s", format_view_sql(row_count, column_count), sql)),
      pattern);
}

TEST(fit_of_1000_columns_completes) {
  assert_shell_output(1100, 1000, "SELECT count(*), min(eigenvalue) > 0.2499 FROM pp_eigen('t');",
                      "1000|1");
}

TEST(exploration_of_1000_columns_completes) {
  assert_shell_output(300, 1000,
                      "SELECT 'page ' || (length(pp_report('t')) BETWEEN 10000 AND 2000000);"
                      "SELECT 'differences ' || sum(is_different) FROM pp_compare('t', 't');",
                      "page 1\ndifferences 0");
}

TEST(exploring_functions_enforce_the_variable_limit_before_reading_all_rows) {
  const char *const calls[] = {"* FROM pp_views(",        "* FROM pp_clusters(",
                               "* FROM pp_profiles(",     "* FROM pp_outliers(",
                               "* FROM pp_compare('v', ", "pp_report("};
  for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
    assert_shell_output(-1, 1,
                        format_text("CREATE VIEW v AS SELECT '[' || replace(format('%%.4096c', "
                                    "'x'), 'x', '1,') || '1]' x FROM t;\n"
                                    "SELECT %s'v', '{\"vector\": \"x\"}');",
                                    calls[i]),
                        "limit is 4,096");
}

TEST(column_limit_is_enforced_before_reading_all_rows) {
  assert_shell_output(-1, 1001, "SELECT * FROM pp_eigen('t');",
                      "1001 numeric columns...limit is 1,000");
  assert_shell_output(
      -1, 1,
      "SELECT pp_state('pca', '[' || replace(format('%.4096c', 'x'), 'x', '1,') || '1]') "
      "FROM t;",
      "limit is 4,096");
}

TEST(replicate_limit_is_enforced_before_reading) {
  assert_shell_output(-1, 2, "SELECT * FROM pp_test('t', '{\"replicates\": 1000001}');",
                      "from 1 to 1,000,000");
}

TEST(blob_limit_is_enforced_before_reading_all_rows) {
  assert_shell_output(-1, 2, ".limit length 100000\nSELECT pp_state('jf2', x2) FROM t;", "limit");
}

TEST(shell_recovers_from_out_of_memory) {
  const char *sql = format_text("%sSELECT * FROM pp_eigen('t', '{\"sample\": \"all\"}');\n"
                                "SELECT pp_score(pp_model(pp_state('pca', column1)), 1, 5) "
                                "FROM (VALUES (1), (2), (3));",
                                format_view_sql(-1, 20));
  assert_contains(run_with_memory_limit(220, sql), "out of memory...\n3.0\n");
}

TEST(workers_share_one_openblas_buffer) {
  const char *sql = format_text("%sSELECT count(*) || ' directions' FROM pp_eigen('t', "
                                "'{\"index\": \"fobi\", \"threads\": 4}');",
                                format_view_sql(20000, 40));
  assert_contains(run_with_memory_limit(280, sql), "40 directions");
}

TEST(insufficient_address_space_is_reported_at_load_time) {
  assert_contains(run_with_memory_limit(130, ""), "128 MB of address space...ulimit -v");
}
