/* If SQLite changes an undocumented behavior on which a cache depends, queries must give the same
 * rows or an error. The change is simulated by replacing entries of sqlite3_api_routines. */
#include "tests/support/sql.h"

#define SQLITE_CORE /* only the type declarations are needed */
#include <sqlite3ext.h>

#include <dlfcn.h>

static sqlite3_api_routines routines;
static bool should_drop_auxiliary_data, should_close_cursors_first;

static int copy_routines(sqlite3 *, char **, const sqlite3_api_routines *api) {
  routines = *api;
  return SQLITE_OK;
}

/* SQLite discards auxiliary data after each row if its index is not that of a constant argument. */
constexpr int UNUSED_ARGUMENT_INDEX = 30;

static int map_argument_index(int argument_index) {
  return argument_index < 0 && should_drop_auxiliary_data ? UNUSED_ARGUMENT_INDEX : argument_index;
}

static void set_auxiliary_data(sqlite3_context *context, int argument_index, void *data,
                               void (*destroy)(void *)) {
  sqlite3_set_auxdata(context, map_argument_index(argument_index), data, destroy);
}

static void *get_auxiliary_data(sqlite3_context *context, int argument_index) {
  return sqlite3_get_auxdata(context, map_argument_index(argument_index));
}

static const sqlite3_module *real_module;

/* Opening and closing an intermediate cursor prevents the old cursor from finding its successor. */
static int close_cursor(sqlite3_vtab_cursor *cursor) {
  sqlite3_vtab_cursor *other;
  if (should_close_cursors_first && real_module->xOpen(cursor->pVtab, &other) == SQLITE_OK)
    real_module->xClose(other);
  return real_module->xClose(cursor);
}

static int create_module(sqlite3 *db, const char *name, const sqlite3_module *module, void *data,
                         void (*destroy)(void *)) {
  static sqlite3_module patched_module;
  real_module = module;
  patched_module = *module;
  patched_module.xClose = close_cursor;
  return sqlite3_create_module_v2(db, name, &patched_module, data, destroy);
}

static sqlite3 *open_patched_database() {
  sqlite3 *db;
  sqlite3_auto_extension((void (*)(void))copy_routines);
  assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
  routines.set_auxdata = set_auxiliary_data;
  routines.get_auxdata = get_auxiliary_data;
  routines.create_module_v2 = create_module;
  void *library = dlopen(get_extension_path(), RTLD_NOW);
  assert_non_null(library);
  sqlite3_loadext_entry init = (sqlite3_loadext_entry)dlsym(library, "sqlite3_ppfisher_init");
  assert_int_equal(init(db, &(char *){nullptr}, &routines), SQLITE_OK);
  execute_sql(db, "CREATE TABLE t(name, a, b); INSERT INTO t VALUES ('t', 1, 2), ('t', 2, 7),"
                  "('t', 4, 1), ('t', 8, 8), ('t', 9, 3);"
                  "CREATE TABLE copy AS SELECT * FROM t");
  return db;
}

static const char *const DISTANCES[] = {"(SELECT distance FROM pp_project('t') WHERE id = t.rowid)",
                                        "pp_distance(pp_model(name), a, b)"};

static void assert_same_rows_or_an_error(bool is_patched) {
  for (size_t i = 0; i < ARRAY_LENGTH(DISTANCES); i++) {
    sqlite3 *db = open_patched_database();
    const char *expected = "SELECT distance FROM pp_project('copy')";
    assert_queries_equal(db, 0, format_text("SELECT %s FROM t", DISTANCES[i]), expected);
    int code = sqlite3_exec(db, format_text("UPDATE t SET a = %s", DISTANCES[i]), nullptr, nullptr,
                            nullptr);
    if (code == SQLITE_OK || !is_patched)
      assert_queries_equal(db, 0, "SELECT a FROM t", expected);
    else
      assert_contains(sqlite3_errmsg(db), "while it is being changed...a state or a model");
    close_database(db);
  }
}

TEST(unpatched_sqlite_satisfies_both_cache_assumptions) {
  assert_same_rows_or_an_error(false);
}

TEST(discarded_auxiliary_data_gives_same_rows_or_error) {
  should_drop_auxiliary_data = true;
  assert_same_rows_or_an_error(true);
  should_drop_auxiliary_data = false;
}

TEST(early_cursor_close_gives_same_rows_or_error) {
  should_close_cursors_first = true;
  assert_same_rows_or_an_error(true);
}
