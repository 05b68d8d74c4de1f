/* Strings in a pool. They are all built by SQLite's sqlite3_str, whose printf ignores the locale. A
 * failure is recorded in `pool`. */
#ifndef PP_TEXT_STRINGS_H
#define PP_TEXT_STRINGS_H

#include "core/base/pool.h"
#include "ext/sqlite.h"

/* Returns the contents of `builder`, or "" on failure, and frees `builder`. */
const char *pp_finish_string(pp_pool *pool, sqlite3_str *builder);

/* Returns null if `pool` has failed. */
const char *pp_format_string(pp_pool *pool, const char *format, ...);

#endif
