/* A table or view, looked up by name. */
#ifndef PP_INPUT_RELATION_H
#define PP_INPUT_RELATION_H

#include "ext/input/header.h"

typedef struct pp_relation {
  const char *name;        /* as the user wrote it */
  const char *quoted_name; /* quoted as an SQL identifier */
  bool is_table;
  const char *rowid_alias; /* an alias that no column shadows, or NULL */
  size_t primary_key_column_count;
  pp_header header;
} pp_relation;

pp_status pp_find_relation(pp_call *call, pp_pool *pool, const char *name, pp_relation *relation);

#endif
