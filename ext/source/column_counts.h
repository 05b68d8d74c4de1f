/* Counts of missing and distinct values in the columns that a fit excludes. */
#ifndef PP_SOURCE_COLUMN_COUNTS_H
#define PP_SOURCE_COLUMN_COUNTS_H

#include "ext/source/source.h"

typedef struct pp_column_counts {
  size_t missing_count;
  size_t distinct_count; /* SIZE_MAX if the counting limit is exceeded */
} pp_column_counts;

/* Rescans the table, and returns one pp_column_counts for each unused column of `source`. */
pp_status pp_count_unused_column_values(pp_call *call, pp_pool *pool, const pp_source *source,
                                        pp_column_counts **counts);

#endif
