/* The SQLite API, called through the sqlite3_api_routines table that the host passes in. */
#ifndef PP_SQLITE_H
#define PP_SQLITE_H

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

#endif
