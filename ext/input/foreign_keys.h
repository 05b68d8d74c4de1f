/* The foreign keys of a table, parsed from its CREATE statement. PRAGMA foreign_key_list would make
 * the column types depend on whether the host's authorizer allows pragmas. */
#ifndef PP_INPUT_FOREIGN_KEYS_H
#define PP_INPUT_FOREIGN_KEYS_H

#include "ext/input/header.h"

/* Sets is_foreign_key in the columns of `header`. `database` may be NULL. */
pp_status pp_find_foreign_keys(pp_call *call, const char *database, const char *table,
                               pp_header *header);

#endif
