/* SQL conditions that select the rows of a cluster or class from a table. */
#ifndef PP_SOURCE_SOURCE_RULES_H
#define PP_SOURCE_SOURCE_RULES_H

#include "core/cluster/profiles.h"
#include "ext/source/source.h"

/* `precision` is the fraction of the rows that satisfy `text` that are in the group, and `recall`
 * the fraction of the group that satisfies it. Rows count by their weights. */
typedef struct pp_sql_rule {
  const char *text; /* null if there is no rule; precision and recall are then NaN */
  double precision, recall;
} pp_sql_rule;

typedef struct pp_rule_builder pp_rule_builder;

/* `fit` and `profiles` are as for pp_profile_source, and `groups` is from pp_assign_groups. All
 * arguments but `call` and `groups` must outlive the builder. */
pp_status pp_create_rule_builder(pp_call *call, pp_pool *pool, const pp_source *source,
                                 const pp_fit *fit, const pp_profiles *profiles,
                                 const uint32_t *groups, pp_rule_builder **builder);

/* The first call for `group` scans the table. A state has no rules, because it does not record how
 * its table's values were written. */
pp_status pp_build_rule(pp_call *call, pp_rule_builder *builder, size_t group, pp_sql_rule *rule);

#endif
