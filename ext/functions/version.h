#ifndef PP_FUNCTIONS_VERSION_H
#define PP_FUNCTIONS_VERSION_H

#include "ext/sqlite.h"

void pp_execute_version(sqlite3_context *context, int argument_count, sqlite3_value **arguments);

#endif
