#include "ext/source/source_rules.h"

#include "ext/source/rule_terms_internal.h"
#include "ext/source/source_profiles.h"

#include <math.h>

struct pp_rule_builder {
  pp_pool *pool;
  const pp_source *source;
  const pp_fit *fit;
  const pp_profiles *profiles;
  pp_rule_search *search;    /* null for a state */
  pp_column_syntax **syntax; /* for each column; null until a rule uses it */
  pp_sql_rule *rules;        /* for each group; zero until it is built */
};

pp_status pp_create_rule_builder(pp_call *call, pp_pool *pool, const pp_source *source,
                                 const pp_fit *fit, const pp_profiles *profiles,
                                 const uint32_t *groups, pp_rule_builder **builder) {
  const pp_dataset *dataset = &source->state.dataset;
  pp_rule_builder created = {
      pool,
      source,
      fit,
      profiles,
      .syntax = PP_ALLOCATE(pool, pp_column_syntax *, dataset->schema.column_count),
      .rules = PP_ALLOCATE(pool, pp_sql_rule, profiles->labels.count)};
  if (source->table_name)
    PP_TRY(pp_create_rule_search(&call->task, pool, dataset, groups, profiles->labels.count,
                                 &created.search));
  *builder = pp_clone_memory(pool, &created, 1, sizeof created);
  return pp_check_allocations(pool);
}

/* Repeats the search until the rule uses only columns that SQL can parse. */
static pp_status find_expressible_rule(pp_call *call, pp_rule_builder *builder, size_t group,
                                       pp_rule *rule) {
  for (bool is_expressible = false; !is_expressible;) {
    PP_TRY(pp_find_rule(&call->task, builder->search, group, rule));
    is_expressible = true;
    for (size_t k = 0; k < pp_min(rule->term_count, PP_MAX_RULE_TERMS) && is_expressible; k++) {
      size_t column = rule->terms[k].column;
      if (!builder->syntax[column])
        PP_TRY(pp_infer_column_syntax(call, builder->pool, builder->source, column,
                                      &builder->syntax[column]));
      is_expressible = builder->syntax[column];
      if (!is_expressible)
        pp_disable_rule_column(builder->search, column);
    }
  }
  return PP_OK;
}

/* Sets `*text` to null if there is no rule. */
static pp_status format_rule(pp_call *call, pp_rule_builder *builder, size_t group,
                             const char **text) {
  *text = builder->profiles->labels.count == 1 ? "1" : nullptr;
  pp_rule rule;
  PP_TRY(find_expressible_rule(call, builder, group, &rule));
  for (size_t k = 0; k < rule.term_count; k++) {
    const char *term =
        pp_format_term(builder->pool, builder->syntax[rule.terms[k].column], &rule.terms[k]);
    *text = k ? pp_format_string(builder->pool, "%s AND %s", *text, term) : term;
    PP_TRY(pp_check_allocations(builder->pool));
  }
  return PP_OK;
}

typedef struct match_counter {
  const pp_rule_builder *builder;
  size_t group;
  double matched_weight, member_weight;
} match_counter;

static pp_status count_matches(pp_task *task, void *context, const pp_dataset *block) {
  match_counter *counter = context;
  PP_SCOPED_POOL(scratch);
  uint32_t *groups;
  PP_TRY(pp_assign_groups(task, &scratch, counter->builder->fit,
                          &counter->builder->profiles->labels, block, &groups));
  for (size_t i = 0; i < block->row_count; i++) {
    double weight = fmax(pp_get_row_weight(block, i), 0); /* 0 for a missing weight */
    counter->matched_weight += weight;
    counter->member_weight += groups[i] == counter->group ? weight : 0;
  }
  return PP_OK;
}

/* SQLite evaluates the rule's own text, so the figures hold for any affinity and collation. */
static pp_status measure_rule(pp_call *call, const pp_rule_builder *builder, size_t group,
                              pp_sql_rule *rule) {
  PP_SCOPED_POOL(scratch);
  pp_source filtered;
  match_counter counter = {builder, group};
  PP_TRY(pp_filter_source(&scratch, builder->source, rule->text, &filtered));
  PP_TRY(pp_visit_all_rows(call, &filtered, count_matches, &counter));
  rule->precision = counter.member_weight / counter.matched_weight;
  rule->recall = counter.member_weight / builder->profiles->sizes[group];
  return PP_OK;
}

pp_status pp_build_rule(pp_call *call, pp_rule_builder *builder, size_t group, pp_sql_rule *rule) {
  *rule = builder->rules[group];
  if (rule->text || isnan(rule->recall))
    return PP_OK;
  *rule = (pp_sql_rule){nullptr, NAN, NAN};
  if (builder->search)
    PP_TRY(format_rule(call, builder, group, &rule->text));
  if (rule->text)
    PP_TRY(measure_rule(call, builder, group, rule));
  builder->rules[group] = *rule;
  return PP_OK;
}
