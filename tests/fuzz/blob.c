/* Passes arbitrary bytes as a state or a model. Each query must succeed or return an error, without
 * crashing. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/sections.h"

#define FAST_OPTIONS "'{\"replicates\": 60, \"alpha\": 0.05}'"
#define ROW_VECTOR "(SELECT json_group_array(1.5) FROM pp_columns(?1))"

static const char *const QUERIES[] = {
    "SELECT *, sampling_error, rows_left_out FROM pp_eigen(?1)",
    "SELECT *, sampling_error, within_standardized, within_correlation FROM pp_vectors(?1)",
    "SELECT *, transform FROM pp_columns(?1)",
    "SELECT * FROM pp_sums(?1)",
    "SELECT *, eigenvalue_low, p_unequal, p_equal_covariance FROM pp_dimension(?1)",
    "SELECT * FROM pp_marginals(?1)",
    "SELECT *, p4, scores, predicted, predicted_cv, probabilities FROM pp_project(?1)",
    "SELECT * FROM pp_project(?1) WHERE id = 2",
    "SELECT *, scores, predicted, predicted_cv, probabilities FROM pp_project('flowers', ?1)",
    ("SELECT *, p_lambda, p_sum FROM pp_test(?1, " FAST_OPTIONS ")"),
    ("SELECT *, p_trace, distance_se, p_bowman_foster FROM pp_normality(?1, " FAST_OPTIONS ")"),
    ("SELECT * FROM pp_bandwidth(?1, " FAST_OPTIONS ")"),
    "SELECT * FROM pp_eigen(?1, 'pca')",
    "SELECT pp_merge(column1) FROM (VALUES (?1), (?1))",
    "SELECT pp_fit(?1)",
    "SELECT pp_fit(?1, '{\"sample\": 100, \"missing\": \"impute\", \"transform\": \"auto\"}')",
    "SELECT *, model FROM pp_views(?1)",
    "SELECT * FROM pp_clusters(?1)",
    "SELECT * FROM pp_clusters('flowers', ?1)",
    "SELECT *, median, stability, rule FROM pp_profiles(?1)",
    ("SELECT *, model FROM pp_compare(?1, ?1, " FAST_OPTIONS ")"),
    ("SELECT * FROM pp_compare('flowers', ?1, " FAST_OPTIONS ")"),
    "SELECT * FROM pp_outliers(?1)",
    "SELECT * FROM pp_outliers('flowers', ?1)",
    "SELECT pp_report(?1)",
    "SELECT pp_score(?1, 1, 5, NULL, 1, NULL), pp_distance(?1, NULL, 3, 1, 1)",
    ("SELECT pp_score(pp_model(?1), 1, " ROW_VECTOR "), pp_distance(pp_model(?1), " ROW_VECTOR ")"),
    ("SELECT pp_classify(?1, " ROW_VECTOR ")"),
    "SELECT pp_plot(?1)",
    "SELECT pp_plot('flowers', ?1)",
    "SELECT pp_plot(?1, '{\"kind\": \"histogram\"}')",
    "SELECT pp_plot(?1, '{\"kind\": \"pairs\", \"format\": \"svg\"}')",
    "SELECT pp_plot(?1, '{\"kind\": \"scree\", \"replicates\": 60, \"alpha\": 0.05}')",
    "SELECT pp_plot(?1, '{\"kind\": \"loadings\", \"format\": \"svg\"}')",
};

static const char SCHEMA_SQL[] =
    "CREATE TABLE flowers (sepal_length, sepal_width, petal_length, petal_width, species, x1, x2);"
    "INSERT INTO flowers VALUES (5, 3, 1, 0.2, 'setosa', 1, 2), "
    "(6, 2, 4, 1.3, 'other', 3, 1), (7, NULL, 6, 2, NULL, 0, 0)";

static void execute_with_blob(sqlite3 *db, const char *query, const unsigned char *bytes,
                              size_t size) {
  sqlite3_stmt *statement;
  if (sqlite3_prepare_v2(db, query, -1, &statement, nullptr))
    abort();
  int remaining_call_count = 20, code;
  sqlite3_progress_handler(db, 1000, is_budget_exhausted, &remaining_call_count);
  sqlite3_bind_blob64(statement, 1, bytes, size, SQLITE_STATIC);
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
  }
  sqlite3_progress_handler(db, 0, nullptr, nullptr);
  sqlite3_finalize(statement);
  bool is_expected = code == SQLITE_DONE || code == SQLITE_ERROR || code == SQLITE_INTERRUPT ||
                     code == SQLITE_TOOBIG;
  if (!is_expected || sqlite3_next_stmt(db, nullptr))
    abort();
}

/* The input's checksum selects the query, so that mutations at any offset reach every query. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static sqlite3 *db;
  db = db ? db : open_fuzz_database(SCHEMA_SQL);
  unsigned char *bytes = malloc(size ? size : 1);
  if (!bytes)
    abort();
  memcpy(bytes, data, size);
  size_t query_hash = compute_reference_crc32(data, size);
  update_section_checksums(bytes, size);
  execute_with_blob(db, QUERIES[query_hash % (sizeof QUERIES / sizeof *QUERIES)], bytes, size);
  free(bytes);
  return 0;
}
