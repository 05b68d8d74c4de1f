/* The virtual table module of all table-valued functions: schema declaration and query planning. */
#include "ext/vtab/module_internal.h"

/* High, and equal with or without `id = ?`, so that the planner makes the function the outer loop
 * where possible, instead of running it for each row of another table. */
constexpr double CALL_COST = 1e7;

/* A plan with a missing argument must not run with default values. With this cost it is chosen only
 * if no other plan exists, and xFilter then reports the cause; SQLITE_CONSTRAINT would report only
 * "no query solution". */
constexpr double INVALID_PLAN_COST = 1e90;

/* SQLite honors `omit` only for this many constraints, and lists the arguments last. */
constexpr int MAX_OMITTED_CONSTRAINTS = 16;

typedef struct module_registration {
  pp_connection *connection;
  const pp_table_function *function;
} module_registration;

static int count_columns(const char *column_list) {
  int column_count = column_list != nullptr;
  for (; column_list && *column_list; column_list++)
    column_count += *column_list == ',';
  return column_count;
}

static int connect_table(sqlite3 *db, void *data, int, const char *const *, sqlite3_vtab **result,
                         char **) {
  const module_registration *registration = data;
  const pp_table_function *function = registration->function;
  char *schema = sqlite3_mprintf("CREATE TABLE x(%s, pp_source HIDDEN, pp_spec HIDDEN, pp_options "
                                 "HIDDEN, pp_too_many HIDDEN%s%s)",
                                 function->visible_columns, function->hidden_columns ? ", " : "",
                                 function->hidden_columns);
  int code = schema ? sqlite3_declare_vtab(db, schema) : SQLITE_NOMEM;
  sqlite3_free(schema);
  if (code == SQLITE_OK)
    code = sqlite3_vtab_config(db,
                               SQLITE_VTAB_DIRECTONLY); /* each function can read a table by name */
  if (code != SQLITE_OK)
    return code;
  pp_virtual_table *vtab = sqlite3_malloc(sizeof *vtab);
  if (!vtab)
    return SQLITE_NOMEM;
  int visible_column_count = count_columns(function->visible_columns);
  *vtab = (pp_virtual_table){.connection = registration->connection,
                             .function = function,
                             .visible_column_count = visible_column_count,
                             .column_count =
                                 visible_column_count + count_columns(function->hidden_columns)};
  *result = &vtab->base;
  return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
  sqlite3_free(table);
  return SQLITE_OK;
}

/* Returns the index of an equality constraint on `column`, or -1. */
static int find_equality_constraint(const sqlite3_index_info *index_info, int column,
                                    bool should_require_usable) {
  for (int i = 0; i < index_info->nConstraint; i++)
    if (index_info->aConstraint[i].iColumn == column &&
        index_info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ &&
        (index_info->aConstraint[i].usable || !should_require_usable))
      return i;
  return -1;
}

/* Does not set `omit`: the cursor returns candidate rows, and SQLite rechecks the constraint. */
static bool plan_seek(sqlite3_index_info *index_info, int column, int argv_index) {
  int constraint_index = find_equality_constraint(index_info, column, true);
  if (constraint_index < 0 ||
      sqlite3_stricmp(sqlite3_vtab_collation(index_info, constraint_index), "BINARY") != 0)
    return false;
  index_info->aConstraintUsage[constraint_index].argvIndex = argv_index;
  return true;
}

static int plan_query(sqlite3_vtab *base, sqlite3_index_info *index_info) {
  const pp_virtual_table *vtab = (const pp_virtual_table *)base;
  int plan_flags = index_info->nConstraint > MAX_OMITTED_CONSTRAINTS ? PP_PLAN_MANY_CONSTRAINTS : 0,
      value_count = 0;
  for (int argument = 0; argument < PP_ARGUMENT_COLUMN_COUNT; argument++) {
    int column = vtab->visible_column_count + argument,
        constraint_index = find_equality_constraint(index_info, column, true);
    if (constraint_index < 0 && index_info->colUsed >> column & 1)
      plan_flags |= PP_PLAN_MISSING_ARGUMENT;
    if (constraint_index >= 0) {
      plan_flags |= 1 << argument;
      index_info->aConstraintUsage[constraint_index].argvIndex = ++value_count;
      index_info->aConstraintUsage[constraint_index].omit = true;
    }
  }
  int secondary_key_column = vtab->function->secondary_key_column;
  if (plan_seek(index_info, 0, value_count + 1))
    plan_flags |= PP_PLAN_SEEK;
  else if (plan_seek(index_info,
                     secondary_key_column < vtab->visible_column_count
                         ? secondary_key_column
                         : secondary_key_column + PP_ARGUMENT_COLUMN_COUNT,
                     value_count + 1))
    plan_flags |= PP_PLAN_SEEK | PP_PLAN_SECONDARY_KEY;

  index_info->estimatedRows = plan_flags & PP_PLAN_SEEK ? 1 : vtab->function->is_keyed ? 10000 : 10;
  index_info->estimatedCost = plan_flags & PP_PLAN_MISSING_ARGUMENT
                                  ? INVALID_PLAN_COST
                                  : CALL_COST + (double)index_info->estimatedRows;
  index_info->idxNum =
      plan_flags | (find_equality_constraint(index_info, 0, false) >= 0 ? PP_PLAN_KEY_EQUALITY : 0);
  index_info->idxStr =
      sqlite3_mprintf("%llx %llx", (unsigned long long)++vtab->connection->plan_count,
                      (unsigned long long)index_info->colUsed);
  index_info->needToFreeIdxStr = true;
  return index_info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static const sqlite3_module MODULE = {.xConnect = connect_table,
                                      .xBestIndex = plan_query,
                                      .xDisconnect = disconnect_table,
                                      .xOpen = pp_open_cursor,
                                      .xClose = pp_close_cursor,
                                      .xFilter = pp_filter_cursor,
                                      .xNext = pp_advance_cursor,
                                      .xEof = pp_is_cursor_at_end,
                                      .xColumn = pp_get_cursor_column,
                                      .xRowid = pp_get_cursor_rowid};

static void free_registration(void *data) {
  pp_release_connection(((module_registration *)data)->connection);
  sqlite3_free(data);
}

int pp_register_table_function(pp_connection *connection, const pp_table_function *function) {
  module_registration *registration = sqlite3_malloc(sizeof *registration);
  if (!registration)
    return SQLITE_NOMEM;
  *registration = (module_registration){connection, function};
  connection->reference_count++;
  return sqlite3_create_module_v2(connection->db, function->name, &MODULE, registration,
                                  free_registration);
}
