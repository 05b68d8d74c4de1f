/* Declarations shared by the query planner and the cursors of the virtual table module. */
#ifndef PP_VTAB_MODULE_INTERNAL_H
#define PP_VTAB_MODULE_INTERNAL_H

#include "ext/vtab/table_function.h"

/* The argument columns are pp_source, pp_spec, pp_options, and one that detects an excess argument.
 * They are declared between a function's visible and hidden columns. */
constexpr int PP_ARGUMENT_COLUMN_COUNT = 4;

/* idxNum has one bit for each supplied argument, plus these flags. idxStr holds the plan's serial
 * number and the mask of used columns, in hexadecimal. */
constexpr int PP_PLAN_SEEK =
    1 << PP_ARGUMENT_COLUMN_COUNT; /* the last xFilter value is a key for column 0 */
constexpr int PP_PLAN_SECONDARY_KEY =
    PP_PLAN_SEEK << 1; /* with PP_PLAN_SEEK: the key is for the secondary key column */
constexpr int PP_PLAN_KEY_EQUALITY =
    PP_PLAN_SEEK << 2; /* the query has an equality on column 0, usable or not */
constexpr int PP_PLAN_MISSING_ARGUMENT = PP_PLAN_SEEK
                                         << 3; /* a referenced argument has no usable constraint */
constexpr int PP_PLAN_MANY_CONSTRAINTS =
    PP_PLAN_SEEK << 4; /* SQLite may ignore `omit` and recheck an argument */

typedef struct pp_virtual_table {
  sqlite3_vtab base;
  pp_connection *connection;
  const pp_table_function *function;
  int visible_column_count, column_count; /* excluding the argument columns */
} pp_virtual_table;

int pp_open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **base);
int pp_close_cursor(sqlite3_vtab_cursor *base);
int pp_filter_cursor(sqlite3_vtab_cursor *base, int plan_flags, const char *plan_text,
                     int value_count, sqlite3_value **values);
int pp_advance_cursor(sqlite3_vtab_cursor *base);
int pp_is_cursor_at_end(sqlite3_vtab_cursor *base);
int pp_get_cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column);
int pp_get_cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid);

#endif
