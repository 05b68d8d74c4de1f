/* Formats the terms of a rule as SQL that parses a table's values as the scanner does. */
#ifndef PP_SOURCE_RULE_TERMS_INTERNAL_H
#define PP_SOURCE_RULE_TERMS_INTERNAL_H

#include "core/cluster/profile_rules.h"
#include "ext/source/source.h"

typedef struct pp_column_syntax pp_column_syntax;

/* Scans the table's column for the data set's column `column_index`. Sets `*syntax` to null if no
 * SQL expression reproduces its values. */
pp_status pp_infer_column_syntax(pp_call *call, pp_pool *pool, const pp_source *source,
                                 size_t column_index, pp_column_syntax **syntax);

/* The text uses neither AND nor OR. An allocation failure is recorded in `pool`. */
const char *pp_format_term(pp_pool *pool, const pp_column_syntax *syntax, const pp_rule_term *term);

#endif
