/* pp_plot(source [, spec]) and pp_plot(table, model [, spec]). */
#ifndef PP_PLOT_PLOT_H
#define PP_PLOT_PLOT_H

#include "ext/sqlite/call.h"

void pp_run_plot_function(sqlite3_context *context, int argument_count, sqlite3_value **arguments);

/* Sets `output` as the SQL function's result if `status` is PP_OK, and frees it in either case. */
pp_status pp_return_text(sqlite3_context *context, sqlite3_str *output, pp_status status);

#endif
