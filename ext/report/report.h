/* pp_report(source [, spec]): a self-contained HTML page. */
#ifndef PP_REPORT_REPORT_H
#define PP_REPORT_REPORT_H

#include "ext/sqlite.h"

void pp_execute_report(sqlite3_context *context, int argument_count, sqlite3_value **arguments);

#endif
