/* Callbacks of the scalar and aggregate SQL functions. */
#ifndef PP_FUNCTIONS_FUNCTIONS_H
#define PP_FUNCTIONS_FUNCTIONS_H

#include "ext/sqlite.h"

typedef void pp_sql_function(sqlite3_context *context, int argument_count,
                             sqlite3_value **arguments);
typedef void pp_sql_finalizer(sqlite3_context *context);

pp_sql_function pp_execute_fit, pp_execute_model, pp_execute_score, pp_execute_distance,
    pp_execute_classify;
pp_sql_function pp_step_state, pp_step_merge, pp_step_mixture;
pp_sql_finalizer pp_finalize_state, pp_finalize_merge, pp_finalize_mixture;

#endif
