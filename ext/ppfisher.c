/* The extension's entry point, and the lists of SQL functions that it registers. */
#include "core/platform/blas.h"
#include "ext/functions/functions.h"
#include "ext/functions/version.h"
#include "ext/plot/plot.h"
#include "ext/report/report.h"
#include "ext/vtab/table_function.h"

#include <pthread.h>
#include <stdatomic.h>

SQLITE_EXTENSION_INIT1

constexpr int MIN_SQLITE_VERSION = 3040000;
constexpr int VARIADIC = -1;

/* SQLITE_DIRECTONLY prevents a view or trigger in an untrusted database from reading other tables
 * by name. SQLITE_DETERMINISTIC makes SQLite run a table reader once per statement, and also reject
 * it in CHECK constraints. */
constexpr int TABLE_READER_FLAGS = SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
constexpr int PURE_FUNCTION_FLAGS = SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;

typedef struct function_definition {
  const char *name;
  int argument_count, flags;
  pp_sql_function *scalar, *step;
  pp_sql_finalizer *final;
} function_definition;

static const function_definition FUNCTIONS[] = {
    {"pp_state", VARIADIC, PURE_FUNCTION_FLAGS, nullptr, pp_step_state, pp_finalize_state},
    {"pp_merge", 1, PURE_FUNCTION_FLAGS, nullptr, pp_step_merge, pp_finalize_merge},
    {"pp_mixture", VARIADIC, PURE_FUNCTION_FLAGS, nullptr, pp_step_mixture, pp_finalize_mixture},
    {"pp_fit", VARIADIC, TABLE_READER_FLAGS, pp_execute_fit},
    {"pp_model", VARIADIC, TABLE_READER_FLAGS, pp_execute_model},
    {"pp_score", VARIADIC, PURE_FUNCTION_FLAGS, pp_execute_score},
    {"pp_distance", VARIADIC, PURE_FUNCTION_FLAGS, pp_execute_distance},
    {"pp_classify", VARIADIC, PURE_FUNCTION_FLAGS, pp_execute_classify},
    {"pp_plot", VARIADIC, TABLE_READER_FLAGS, pp_run_plot_function},
    {"pp_report", VARIADIC, TABLE_READER_FLAGS, pp_execute_report},
    {"pp_version", 0, SQLITE_INNOCUOUS, pp_execute_version},
};

static const pp_table_function *const TABLE_FUNCTIONS[] = {
    &pp_eigen_table,     &pp_vectors_table,   &pp_project_table, &pp_columns_table,
    &pp_sums_table,      &pp_dimension_table, &pp_test_table,    &pp_normality_table,
    &pp_bandwidth_table, &pp_marginals_table, &pp_views_table,   &pp_clusters_table,
    &pp_profiles_table,  &pp_outliers_table,  &pp_compare_table, nullptr,
};

static int register_function(pp_connection *connection, const function_definition *definition) {
  connection->reference_count++;
  return sqlite3_create_function_v2(connection->db, definition->name, definition->argument_count,
                                    SQLITE_UTF8 | SQLITE_SUBTYPE | definition->flags, connection,
                                    definition->scalar, definition->step, definition->final,
                                    pp_release_connection);
}

/* SQLite cannot replace a function while a statement is running, including SELECT
 * load_extension(...). */
static bool is_same_version_loaded(sqlite3 *db) {
  PP_SCOPED_STATEMENT(query);
  return sqlite3_prepare_v2(db, "SELECT 1 WHERE pp_version() GLOB 'ppfisher " PP_VERSION ";*'", -1,
                            &query, nullptr) == SQLITE_OK &&
         sqlite3_step(query) == SQLITE_ROW;
}

static int register_all_functions(sqlite3 *db, char **error) {
  pp_connection *connection = pp_create_connection(db);
  if (!connection)
    return SQLITE_NOMEM;
  int code = SQLITE_OK;
  for (size_t i = 0; i < PP_ARRAY_LENGTH(FUNCTIONS) && code == SQLITE_OK; i++)
    code = register_function(connection, &FUNCTIONS[i]);
  for (size_t i = 0; TABLE_FUNCTIONS[i] && code == SQLITE_OK; i++)
    code = pp_register_table_function(connection, TABLE_FUNCTIONS[i]);
  pp_release_connection(connection);
  if (code == SQLITE_OK || (code == SQLITE_BUSY && is_same_version_loaded(db)))
    return SQLITE_OK;
  *error = sqlite3_mprintf("%s", code == SQLITE_BUSY
                                     ? "this connection has another version of ppfisher, or a "
                                       "function by one of its names; load it into a new one"
                                     : sqlite3_errstr(code));
  return code;
}

#ifdef SQLITE_CORE /* statically linked into the host, so SQLite's routines are called directly */
static bool bind_api_routines(const sqlite3_api_routines *) {
  return true;
}
#else
static _Atomic(const sqlite3_api_routines *) first_api_routines;

static void publish_api_routines() {
  sqlite3_api = first_api_routines;
}

/* Initializes the global sqlite3_api once, and returns whether it equals `api`. Every SQLite call
 * reads sqlite3_api non-atomically, so concurrent loaders compare-and-swap first_api_routines
 * instead. */
static bool bind_api_routines(const sqlite3_api_routines *api) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const sqlite3_api_routines *expected = nullptr;
  atomic_compare_exchange_strong(&first_api_routines, &expected, api);
  pthread_once(&once, publish_api_routines);
  return sqlite3_api == api;
}
#endif

PP_EXPORT int sqlite3_ppfisher_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);

int sqlite3_ppfisher_init(sqlite3 *db, char **error, const sqlite3_api_routines *api) {
  if (!bind_api_routines(api)) {
    *error = api->mprintf("ppfisher is already loaded by another copy of SQLite in this process; "
                          "give this one its own copy of the file");
    return SQLITE_ERROR;
  }
  if (sqlite3_libversion_number() < MIN_SQLITE_VERSION) {
    *error = sqlite3_mprintf("ppfisher needs SQLite 3.40 or later, and this is %s",
                             sqlite3_libversion());
    return SQLITE_ERROR;
  }
  if (!pp_initialize_blas()) {
    *error = sqlite3_mprintf("ppfisher needs " PP_BLAS_REQUIREMENTS);
    return SQLITE_ERROR;
  }
  return register_all_functions(db, error);
}
