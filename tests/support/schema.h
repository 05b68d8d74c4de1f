#ifndef PP_TESTS_SUPPORT_SCHEMA_H
#define PP_TESTS_SUPPORT_SCHEMA_H

#include "core/data/schema.h"
#include "tests/support/check.h"

/* Returns numeric columns that reference `names`. */
static inline pp_schema create_schema(pp_pool *pool, const char *const *names,
                                      size_t column_count) {
  pp_schema schema = {column_count, PP_ALLOCATE(pool, pp_column, column_count)};
  assert_non_null(schema.columns);
  for (size_t j = 0; j < column_count; j++)
    schema.columns[j] = pp_make_numeric_column(names[j]);
  return schema;
}

#endif
