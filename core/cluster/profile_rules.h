/* The search for a conjunction of a few conditions on columns that selects one group's rows. */
#ifndef PP_CLUSTER_PROFILE_RULES_H
#define PP_CLUSTER_PROFILE_RULES_H

#include "core/data/dataset.h"

constexpr size_t PP_MAX_RULE_TERMS = 3;
constexpr size_t PP_MAX_TERM_LEVELS = 3;

typedef enum pp_term_operator { PP_AT_LEAST, PP_LESS, PP_IN, PP_NOT_IN } pp_term_operator;

/* A missing number or date fails both comparisons. A missing level has the index after the column's
 * last level. */
typedef struct pp_rule_term {
  size_t column;
  pp_term_operator comparison;
  double threshold; /* for a date, a midnight */
  size_t level_count, levels[PP_MAX_TERM_LEVELS];
} pp_rule_term;

typedef struct pp_rule {
  size_t term_count;
  pp_rule_term terms[PP_MAX_RULE_TERMS]; /* ordered by column and operator */
} pp_rule;

typedef struct pp_rule_search pp_rule_search;

/* `groups` is as from pp_assign_groups. `dataset` must outlive the search. */
pp_status pp_create_rule_search(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                const uint32_t *groups, size_t group_count,
                                pp_rule_search **search);

/* Removes `column` from later searches. */
void pp_disable_rule_column(pp_rule_search *search, size_t column);

/* The rule has no terms if no term is positively correlated with membership of `group`. */
pp_status pp_find_rule(pp_task *task, pp_rule_search *search, size_t group, pp_rule *rule);

bool pp_is_level_listed(const pp_rule_term *term, size_t level);

#endif
