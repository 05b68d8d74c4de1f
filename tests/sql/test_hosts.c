/* Hosts that restrict their connections, and host process state that the extension must not modify.
 */
#include "tests/support/sql_calls.h"

#define SQLITE_CORE /* only the type declarations are needed */
#include <sqlite3ext.h>

#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void assert_baseline_results(sqlite3 *db, const call_result *baseline) {
  for (size_t i = 0; VALID_CALLS[i]; i++)
    if (!is_same_call_result(execute_call(db, VALID_CALLS[i]), baseline[i]))
      fail_msg("result differs from baseline: %s\n  in: %s", sqlite3_errmsg(db), VALID_CALLS[i]);
}

TEST(calls_succeed_on_read_only_database) {
  char path[] = "/tmp/ppfisher-db-XXXXXX";
  assert_int_equal(close(mkstemp(path)), 0);
  close_database(create_call_tables(open_database(path)));
  sqlite3 *db = open_database(format_text("file:%s?mode=ro", path));
  assert_int_equal(sqlite3_db_readonly(db, "main"), 1);
  execute_sql(db, "CREATE TEMP VIEW scores AS SELECT p1, p2 FROM pp_project('t', 'pca');"
                  "PRAGMA query_only = ON");
  sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  assert_baseline_results(db, get_baseline_results());
  close_database(db);
  assert_int_equal(unlink(path), 0);
}

TEST(results_are_independent_of_pragmas) {
  const char *const pragmas[] = {"encoding = 'UTF-16be'", "short_column_names = OFF",
                                 "case_sensitive_like = ON", "automatic_index = OFF"};
  for (size_t i = 0; i < ARRAY_LENGTH(pragmas); i++) {
    sqlite3 *db = open_database(":memory:");
    execute_sql(db, "PRAGMA %s", pragmas[i]);
    assert_baseline_results(create_call_tables(db), get_baseline_results());
    close_database(db);
  }
}

static const char *const TABLE_READING_CALLS[] = {"pp_fit('priv.cars')", "pp_model('priv.cars')",
                                                  "pp_plot('priv.cars')"};

/* Simulates an untrusted database file, whose `schema` is created without the extension loaded. */
static sqlite3 *open_untrusted_database(const char *schema) {
  sqlite3 *source_db;
  assert_int_equal(sqlite3_open(":memory:", &source_db), SQLITE_OK);
  execute_sql(source_db, "CREATE TABLE loot(x); PRAGMA writable_schema = ON; %s", schema);
  sqlite3_int64 size;
  unsigned char *bytes = sqlite3_serialize(source_db, "main", &size, 0);
  sqlite3_close(source_db);
  sqlite3 *db = open_database(":memory:");
  assert_int_equal(
      sqlite3_deserialize(db, "main", bytes, size, size,
                          SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE),
      SQLITE_OK);
  return db;
}

static void assert_unsafe_use_rejected(const char *schema, const char *triggering_sql) {
  sqlite3 *db = open_untrusted_database(schema);
  assert_error(db, "unsafe use of",
               "ATTACH ':memory:' AS priv; CREATE TABLE priv.cars(a, b);"
               "INSERT INTO cars VALUES (1, 2), (2, 7), (4, 1), (8, 8), (9, 3); %s",
               triggering_sql);
  close_database(db);
}

TEST(stored_schema_cannot_read_tables_by_name) {
  for (size_t i = 0; i < ARRAY_LENGTH(TABLE_READING_CALLS); i++) {
    assert_unsafe_use_rejected(
        format_text("CREATE TABLE t(x); CREATE TRIGGER copy AFTER INSERT ON t BEGIN "
                    "INSERT INTO loot VALUES (%s); END",
                    TABLE_READING_CALLS[i]),
        "INSERT INTO t VALUES (1)");
    assert_unsafe_use_rejected(format_text("CREATE VIEW v AS SELECT %s", TABLE_READING_CALLS[i]),
                               "SELECT * FROM v");
    const char *const columns[] = {"x, y DEFAULT (@)", "x CHECK (length(@) > x)",
                                   "x, y AS (@) STORED"};
    for (size_t j = 0; j < ARRAY_LENGTH(columns); j++)
      assert_unsafe_use_rejected(
          format_text("CREATE TABLE t(x); UPDATE sqlite_schema SET sql = replace("
                      "'CREATE TABLE t(%s)', '@', \"%s\") WHERE name = 't'",
                      columns[j], TABLE_READING_CALLS[i]),
          "INSERT INTO t(x) VALUES (1)");
  }
}

/* Only functions that read no table may appear in a stored schema. This also covers functions added
 * later. */
SQL_TEST(table_reading_functions_are_direct_only) {
  assert_rows(db, "pp_classify\npp_distance\npp_merge\npp_mixture\npp_score\npp_state\npp_version",
              "SELECT DISTINCT name FROM pragma_function_list WHERE name GLOB 'pp_*' "
              "AND NOT flags & %d ORDER BY 1",
              SQLITE_DIRECTONLY);
  char *names = format_text("%s", query_text(db, "SELECT name FROM pragma_module_list "
                                                 "WHERE name GLOB 'pp_*'"));
  assert_contains(names, "pp_project");
  for (char *name = strtok(names, "\n"); name; name = strtok(nullptr, "\n"))
    assert_error(db, "unsafe use of virtual table",
                 "CREATE VIEW v_%s AS SELECT * FROM %s('cars'); SELECT * FROM v_%s", name, name,
                 name);
}

SQL_TEST(attached_view_cannot_fit_main_table) {
  assert_error(db, "unsafe use of virtual table \"pp_eigen\"",
               "ATTACH ':memory:' AS aux; CREATE TABLE aux.cars AS SELECT * FROM iris;"
               "CREATE VIEW aux.v AS SELECT * FROM pp_eigen('cars'); SELECT * FROM aux.v");
}

SQL_TEST(temp_views_and_triggers_can_read_tables) {
  execute_sql(db, "PRAGMA trusted_schema = OFF; CREATE TABLE models(model);"
                  "CREATE TEMP VIEW v AS SELECT * FROM pp_eigen('cars');"
                  "CREATE TEMP TRIGGER refit AFTER DELETE ON iris BEGIN "
                  "INSERT INTO models VALUES (pp_model('iris')); END;"
                  "DELETE FROM iris WHERE rowid < 3");
  assert_numbers(db, NUMBERS(1.3433), 5e-5, "SELECT eigenvalue FROM v LIMIT 1");
  assert_rows(db, "149\n148", "SELECT n FROM models CROSS JOIN pp_eigen(model) WHERE k = 1");
}

/* Some hosts finalize all statements before they close a connection. */
SQL_TEST(host_can_finalize_all_statements) {
  const char *const queries[] = {
      "SELECT pp_score(pp_model('iris'), 1, json_array(rowid, 'NA', 3, 4)) FROM iris",
      "SELECT pp_state('lda', json_array(species, petal_width)) FROM iris GROUP BY rowid % 3",
      "SELECT pp_mixture(1, json_array(rowid), '[[1]]') FROM iris GROUP BY rowid",
      "SELECT * FROM pp_project('iris', pp_model('iris'))"};
  for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
    sqlite3_stmt *query = prepare_statement(db, "%s", queries[i]), *other;
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    while ((other = sqlite3_next_stmt(db, nullptr)) != query)
      sqlite3_finalize(other);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    while ((other = sqlite3_next_stmt(db, nullptr)))
      sqlite3_finalize(other);
  }
}

static void return_old_version(sqlite3_context *context, int, sqlite3_value **) {
  sqlite3_result_text(context, "ppfisher 0.0.1; kernel none", -1, SQLITE_STATIC);
}

SQL_TEST(loading_extension_is_idempotent) {
  sqlite3_enable_load_extension(db, 1);
  assert_int_equal(sqlite3_load_extension(db, get_extension_path(), nullptr, nullptr), SQLITE_OK);
  execute_sql(db, "SELECT load_extension('%s')", get_extension_path());
  assert_rows(db, "4", "SELECT count(*) FROM pp_eigen('iris')");
  sqlite3_create_function(db, "pp_version", 0, SQLITE_UTF8, nullptr, return_old_version, nullptr,
                          nullptr);
  assert_error(db, "another version of ppfisher...a new one", "SELECT load_extension('%s')",
               get_extension_path());
}

typedef struct authorizer_rule {
  int action, result_code;
  const char *name; /* table or column name; null matches all */
} authorizer_rule;

static int authorize_action(void *data, int action, const char *table, const char *column,
                            const char *, const char *) {
  const authorizer_rule *restriction = data;
  bool is_named = !restriction->name || (table && !strcmp(table, restriction->name)) ||
                  (column && !strcmp(column, restriction->name));
  return action == restriction->action && is_named ? restriction->result_code : SQLITE_OK;
}

TEST(calls_succeed_when_authorizer_denies_non_read_actions) {
  const int actions[] = {SQLITE_PRAGMA,      SQLITE_RECURSIVE,         SQLITE_ATTACH,
                         SQLITE_TRANSACTION, SQLITE_CREATE_TEMP_TABLE, SQLITE_SAVEPOINT};
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  for (size_t i = 0; i < ARRAY_LENGTH(actions); i++) {
    sqlite3_set_authorizer(db, authorize_action, &(authorizer_rule){actions[i], SQLITE_DENY});
    assert_baseline_results(db, get_baseline_results());
    sqlite3_set_authorizer(db, nullptr, nullptr);
  }
  close_database(db);
}

SQL_TEST(authorizer_column_restrictions_are_enforced) {
  authorizer_rule restriction = {SQLITE_READ, SQLITE_DENY, "weight"};
  sqlite3_set_authorizer(db, authorize_action, &restriction);
  assert_int_equal(assert_error(db, "cars.weight is prohibited", "SELECT pp_fit('cars')"),
                   SQLITE_AUTH);
  restriction.result_code = SQLITE_IGNORE;
  assert_rows(db, "weight|no values",
              "SELECT variable, reason FROM pp_columns('cars') WHERE variable = 'weight'");
}

SQL_TEST(denied_json_tree_gives_spec_error) {
  const authorizer_rule restrictions[] = {{SQLITE_READ, SQLITE_DENY, "json_tree"},
                                          {SQLITE_READ, SQLITE_IGNORE, "json_tree"},

                                          {SQLITE_READ, SQLITE_IGNORE, "type"}};
  for (size_t i = 0; i < ARRAY_LENGTH(restrictions); i++) {
    authorizer_rule restriction = restrictions[i];
    sqlite3_set_authorizer(db, authorize_action, &restriction);
    assert_error(db, "json_tree", "SELECT * FROM pp_eigen('cars', '{\"h\": 2}')");
    sqlite3_set_authorizer(db, nullptr, nullptr);
  }
}

SQL_TEST(shadowed_json_tree_gives_spec_error) {
  execute_sql(db, "CREATE TABLE json_tree(key, type, atom, parent)");
  assert_error(db, "json_tree", "SELECT * FROM pp_eigen('cars', '{\"h\": 2}')");
}

/* The test compiles its locale, because a machine may have only the C locale. */
TEST(results_and_messages_are_locale_independent) {
  char directory[] = "/tmp/ppfisher-locale-XXXXXX";
  assert_non_null(mkdtemp(directory));
  capture_command_output(
      format_text("printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \".\"\\n"
                  "grouping 3\\nEND LC_NUMERIC\\n' | localedef --quiet -c -f /dev/null %s/comma",
                  directory));
  const call_result *baseline = get_baseline_results();
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  for (const char *const *call = INVALID_CALLS; *call; call++) {
    call_result error = execute_call(db, *call);
    setenv("LOCPATH", directory, 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_true(is_same_call_result(execute_call(db, *call), error));
    assert_non_null(setlocale(LC_NUMERIC, "C"));
  }
  assert_non_null(setlocale(LC_NUMERIC, "comma"));
  assert_baseline_results(db, baseline);
  assert_string_equal(format_text("%.1f", 1.5), "1,5");
  assert_non_null(setlocale(LC_NUMERIC, "C"));
  close_database(db);
  capture_command_output(format_text("rm -r %s", directory));
}

/* Formats the floating-point mode, the signal mask and the signal handlers. */
static const char *format_process_state() {
  volatile double min_normal = DBL_MIN;
  volatile double subnormal = min_normal / 4;
  const char *state =
      format_text("%d %d %a %a", fegetround(), fegetexcept(), subnormal, subnormal * 8);
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  for (int signal_number = 1; signal_number < NSIG; signal_number++) {
    struct sigaction action = {};
    sigaction(signal_number, nullptr, &action);
    state = format_text("%s %d:%jx", state, sigismember(&blocked, signal_number),
                        (uintmax_t)(uintptr_t)action.sa_handler);
  }
  return state;
}

static int interrupt_after_calls(void *remaining_call_count) {
  return --*(int *)remaining_call_count < 0;
}

TEST(signal_handlers_and_floating_point_mode_are_preserved) {
  sigset_t signal_set;
  sigemptyset(&signal_set);
  sigaddset(&signal_set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signal_set, nullptr);
  fesetround(FE_UPWARD);
  const char *before = format_process_state();
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  for (const char *const *call = VALID_CALLS; *call; call++)
    assert_int_equal(execute_call(db, *call).code, SQLITE_DONE);
  generate_table(db, "many", 6000, 3, "normal()");
  execute_sql(db, "SELECT * FROM pp_eigen('many', '{\"threads\": 3}')");
  sqlite3_progress_handler(db, 1000, interrupt_after_calls, &(int){3});
  assert_error(db, "interrupted", "SELECT * FROM pp_test('t', '{\"replicates\": 1000000}')");
  close_database(db);
  const char *after = format_process_state();
  fesetround(FE_TONEAREST);
  assert_string_equal(after, before);
}

/* The SQLite API table is stored in one global pointer, which a second SQLite instance must not
 * overwrite. */
SQL_TEST(second_sqlite_instance_is_rejected) {
  void *library = dlopen(get_extension_path(), RTLD_NOW | RTLD_NOLOAD);
  assert_non_null(library);
  sqlite3_loadext_entry init = (sqlite3_loadext_entry)dlsym(library, "sqlite3_ppfisher_init");
  static const sqlite3_api_routines other = {.mprintf = sqlite3_mprintf};
  char *error = nullptr;
  assert_int_equal(init(db, &error, &other), SQLITE_ERROR);
  assert_contains(error, "another copy of SQLite");
  sqlite3_free(error);
  dlclose(library);
  assert_rows(db, "4", "SELECT count(*) FROM pp_eigen('iris')");
}

static size_t count_directory_entries(const char *path) {
  DIR *directory = opendir(path);
  assert_non_null(directory);
  size_t entry_count = 0;
  while (readdir(directory))
    entry_count++;
  closedir(directory);
  return entry_count;
}

static void run_load_cycles(int cycle_count) {
  for (int i = 0; i < cycle_count; i++) {
    sqlite3 *db = open_database(":memory:");
    const char *call = "SELECT * FROM pp_eigen((SELECT pp_state('{\"h\": 1}', column1) "
                       "FROM (VALUES (1), (2), (4), (8))))";
    assert_int_equal(execute_call(db, call).code, SQLITE_DONE);
    close_database(db);
  }
}

TEST(repeated_loading_leaks_no_resources) {
  run_load_cycles(100); /* fills the allocator's caches */
  size_t file_count = count_directory_entries("/proc/self/fd"),
         thread_count = count_directory_entries("/proc/self/task");
  sqlite3_int64 sqlite_bytes = sqlite3_memory_used();
  size_t heap_bytes = mallinfo2().uordblks;
  run_load_cycles(1000);
  assert_in_range(mallinfo2().uordblks, 0,
                  heap_bytes + 16000); /* the smallest possible leak is 32 bytes per load */
  assert_int_equal(sqlite3_memory_used(), sqlite_bytes);
  assert_int_equal(count_directory_entries("/proc/self/fd"), file_count);
  assert_int_equal(count_directory_entries("/proc/self/task"), thread_count);
}
