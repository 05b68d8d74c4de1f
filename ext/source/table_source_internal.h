/* The rows of a source that is a table or view. */
#ifndef PP_SOURCE_TABLE_SOURCE_INTERNAL_H
#define PP_SOURCE_TABLE_SOURCE_INTERNAL_H

#include "ext/source/source.h"

/* Reads source->table_name according to source->spec. If source->is_applied, reads the variables of
 * the fit. */
pp_status pp_read_table(pp_call *call, pp_pool *pool, pp_request request, pp_source *source);

#endif
