/* The SQL that error messages offer. Each function appends to the message of `call`, and records
 * an allocation failure in its pool. */
#ifndef PP_INPUT_REPAIR_HINTS_INTERNAL_H
#define PP_INPUT_REPAIR_HINTS_INTERNAL_H

#include "ext/input/relation.h"

/* Offers a view in which the column `name` is `expression` in the rows that meet `condition`.
 * `relation` may be NULL. */
void pp_offer_replacement(pp_call *call, const pp_relation *relation, const char *name,
                          const char *expression, const char *condition);

/* Offers a view without the row of 0-based index `row`. */
pp_status pp_offer_view_without_row(pp_call *call, const pp_relation *relation, size_t row);

/* Offers a view without the rows that repeat the header, as seen in the column `name`. */
void pp_offer_view_without_headers(pp_call *call, const pp_relation *relation, const char *name);

/* Returns an SQL condition that is true where the column `name` has one of `values`. */
const char *pp_format_match_condition(pp_pool *pool, const char *name, const pp_value_list *values);

#endif
