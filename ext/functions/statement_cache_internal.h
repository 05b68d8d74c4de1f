/* A cache shared by the function calls of one statement, until it is finalized or reset. */
#ifndef PP_FUNCTIONS_STATEMENT_CACHE_INTERNAL_H
#define PP_FUNCTIONS_STATEMENT_CACHE_INTERNAL_H

#include "ext/functions/model_cache_internal.h"

typedef struct pp_statement_cache {
  pp_pool pool;
  size_t reference_count; /* the statement, and the call that created it */
  sqlite3_stmt *json_each;
  pp_model_cache decoded_models;
  pp_value_list fitted_models; /* (table name, spec, model) triples, one for each fit by pp_model */
} pp_statement_cache;

/* NULL when memory runs out. While the query planner evaluates a function there is no statement,
 * and the result lasts only until `call` ends. Not for an aggregate's final call. */
pp_statement_cache *pp_get_statement_cache(pp_call *call, sqlite3_context *context);

#endif
