/* A rule's score is the correlation of matching it with membership of the group (Matthews 1975),
 * less a penalty for its length. Unlike the F1 score, that gives no credit for matching every row.
 * Terms are added greedily and then replaced one at a time. Thresholds are rounded last. */
#include "core/cluster/profile_rules.h"

#include "core/base/random.h"
#include "core/stats/covariance.h"
#include "core/stats/quantile.h"

#include <math.h>
#include <stdlib.h>

/* The search uses a sample of about this size, in which small groups are oversampled. */
constexpr size_t MAX_SAMPLE_ROWS = 20000;
constexpr size_t MAX_SAMPLE_VALUES = 1000000;
constexpr size_t MIN_ROWS_PER_GROUP = 200;

/* In units of correlation. */
constexpr double TERM_PENALTY = 0.015;
constexpr double LEVEL_PENALTY = 0.005; /* for each level after the first */
constexpr double NEGATION_PENALTY = 0.002;
constexpr double MAX_ROUNDING_LOSS = 0.005;
constexpr double TIE_TOLERANCE = 1e-9; /* exceeds the rounding error of sums in any row order */

constexpr int MAX_REPLACEMENT_PASSES = 3;
constexpr int MAX_THRESHOLD_DIGITS = 15;
constexpr double SECONDS_PER_DAY = 86400;
constexpr double MEAN_SECONDS_PER_MONTH = 365.2425 / 12 * SECONDS_PER_DAY;

typedef struct sorted_value {
  double value;
  uint32_t sample_index;
} sorted_value;

typedef struct search_column {
  bool is_disabled;
  size_t value_count;
  sorted_value *values; /* of a number or date: `value_count` ascending, then the missing */
} search_column;

/* The weights of a set of rows inside and outside the group. */
typedef struct group_weights {
  double inside, outside;
} group_weights;

struct pp_rule_search {
  const pp_dataset *dataset;
  search_column *columns;
  size_t sample_count;
  uint32_t *rows, *groups; /* for each sampled row */
  double *weights;

  size_t group;
  group_weights total;
  group_weights *matches;       /* for each sampled row; zero if it fails the current rule */
  group_weights *level_matches; /* workspace, for each level of one column */
};

typedef struct scored_term {
  pp_rule_term term;
  double score;
} scored_term;

static pp_status draw_sample(pp_pool *pool, const uint32_t *groups, size_t group_count,
                             pp_rule_search *search) {
  const pp_dataset *dataset = search->dataset;
  PP_SCOPED_POOL(scratch);
  size_t *row_counts = PP_ALLOCATE(&scratch, size_t, group_count + 1);
  search->rows = PP_ALLOCATE(pool, uint32_t, dataset->row_count);
  search->groups = PP_ALLOCATE(pool, uint32_t, dataset->row_count);
  search->weights = PP_ALLOCATE(pool, double, dataset->row_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  for (size_t i = 0; i < dataset->row_count; i++)
    row_counts[groups[i]]++;
  size_t sample_size =
      pp_min(MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES / pp_max(dataset->schema.column_count, 1));
  for (size_t i = 0; i < dataset->row_count; i++) {
    double weight = pp_get_row_weight(dataset, i),
           probability = fmin(1, fmax((double)sample_size / (double)dataset->row_count,
                                      MIN_ROWS_PER_GROUP / (double)row_counts[groups[i]]));
    if (weight > 0 && 0x1p-53 * (double)(pp_mix_bits(i + 1) >> 11) < probability) {
      search->rows[search->sample_count] = (uint32_t)i;
      search->groups[search->sample_count] = groups[i];
      search->weights[search->sample_count++] = weight / probability;
    }
  }
  double total_weight = pp_sum_weights(search->weights, search->sample_count);
  for (size_t i = 0; i < search->sample_count; i++)
    search->weights[i] /= total_weight; /* products of four sums then stay in range */
  return PP_OK;
}

static pp_status sort_column(pp_pool *pool, pp_rule_search *search, size_t column_index) {
  search_column *column = &search->columns[column_index];
  column->values = PP_ALLOCATE(pool, sorted_value, search->sample_count);
  PP_TRY(pp_check_allocations(pool));
  for (uint32_t i = 0; i < search->sample_count; i++) {
    double value = search->dataset->columns[column_index][search->rows[i]];
    size_t index =
        isnan(value) ? search->sample_count - 1 - (i - column->value_count) : column->value_count++;
    column->values[index] = (sorted_value){value, i};
  }
  pp_sort_by_value(column->values, column->value_count, sizeof *column->values);
  return PP_OK;
}

pp_status pp_create_rule_search(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                const uint32_t *groups, size_t group_count,
                                pp_rule_search **search) {
  const pp_schema *schema = &dataset->schema;
  pp_rule_search created = {dataset, PP_ALLOCATE(pool, search_column, schema->column_count)};
  PP_TRY(draw_sample(pool, groups, group_count, &created));
  size_t max_level_count = 0;
  for (size_t j = 0; j < schema->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    max_level_count = pp_max(max_level_count, pp_count_levels(&schema->columns[j]));
    if (schema->columns[j].type != PP_CATEGORICAL)
      PP_TRY(sort_column(pool, &created, j));
  }
  created.matches = PP_ALLOCATE(pool, group_weights, created.sample_count);
  created.level_matches = PP_ALLOCATE(pool, group_weights, max_level_count + 1);
  *search = pp_clone_memory(pool, &created, 1, sizeof created);
  return pp_check_allocations(pool);
}

void pp_disable_rule_column(pp_rule_search *search, size_t column) {
  search->columns[column].is_disabled = true;
}

bool pp_is_level_listed(const pp_rule_term *term, size_t level) {
  for (size_t i = 0; i < term->level_count; i++)
    if (term->levels[i] == level)
      return true;
  return false;
}

static size_t get_level_index(const pp_dataset *dataset, size_t column, size_t row) {
  double value = dataset->columns[column][row];
  return isnan(value) ? pp_count_levels(&dataset->schema.columns[column]) : (size_t)value;
}

static bool is_term_match(const pp_dataset *dataset, const pp_rule_term *term, size_t row) {
  if (term->comparison == PP_LESS)
    return isless(dataset->columns[term->column][row], term->threshold);
  if (term->comparison == PP_AT_LEAST)
    return isgreaterequal(dataset->columns[term->column][row], term->threshold);
  return pp_is_level_listed(term, get_level_index(dataset, term->column, row)) ==
         (term->comparison == PP_IN);
}

static group_weights add_weights(group_weights a, group_weights b) {
  return (group_weights){a.inside + b.inside, a.outside + b.outside};
}

static group_weights subtract_weights(group_weights a, group_weights b) {
  return (group_weights){a.inside - b.inside, a.outside - b.outside};
}

/* Sets search->matches by the terms of `rule` except `skipped_term`, and returns their sum. */
static group_weights match_rows(pp_rule_search *search, const pp_rule *rule, size_t skipped_term) {
  group_weights sum = {};
  for (size_t i = 0; i < search->sample_count; i++) {
    bool is_match = true;
    for (size_t k = 0; k < rule->term_count && is_match; k++)
      is_match =
          k == skipped_term || is_term_match(search->dataset, &rule->terms[k], search->rows[i]);
    double weight = is_match ? search->weights[i] : 0;
    search->matches[i] = search->groups[i] == search->group ? (group_weights){weight, 0}
                                                            : (group_weights){0, weight};
    sum = add_weights(sum, search->matches[i]);
  }
  return sum;
}

static double compute_correlation(const pp_rule_search *search, group_weights matched) {
  double total_weight = search->total.inside + search->total.outside,
         group_fraction = search->total.inside / total_weight,
         matched_fraction = (matched.inside + matched.outside) / total_weight,
         covariance = matched.inside / total_weight - group_fraction * matched_fraction;
  if (!(matched_fraction > TIE_TOLERANCE && matched_fraction < 1 - TIE_TOLERANCE))
    return 0;
  return covariance /
         sqrt(group_fraction * (1 - group_fraction) * matched_fraction * (1 - matched_fraction));
}

static double compute_penalty(const pp_rule_term *term) {
  return LEVEL_PENALTY * (double)(pp_max(term->level_count, 1) - 1) +
         (term->comparison == PP_NOT_IN ? NEGATION_PENALTY : 0);
}

static double score_rule(pp_rule_search *search, const pp_rule *rule) {
  double score = compute_correlation(search, match_rows(search, rule, SIZE_MAX));
  for (size_t k = 0; k < rule->term_count; k++)
    score -= TERM_PENALTY + compute_penalty(&rule->terms[k]);
  return score;
}

/* Whether the correlation of `matched` may exceed `score`, without a division or a square root. */
static bool may_exceed_score(group_weights total, group_weights matched, double score) {
  double covariance = matched.inside * total.outside - matched.outside * total.inside,
         matched_weight = matched.inside + matched.outside;
  return covariance * fabs(covariance) > score * score * total.inside * total.outside *
                                             matched_weight *
                                             (total.inside + total.outside - matched_weight);
}

/* Considers a threshold between every two adjacent values of the matching rows, whose sum is
 * `matched`. */
static void search_thresholds(const pp_rule_search *search, size_t column_index,
                              group_weights matched, scored_term *best) {
  const search_column *column = &search->columns[column_index];
  for (size_t i = column->value_count; i < search->sample_count; i++)
    matched = subtract_weights(matched, search->matches[column->values[i].sample_index]);
  group_weights below = {};
  size_t previous_index = SIZE_MAX;
  for (size_t i = 0; i < column->value_count; i++) {
    group_weights match = search->matches[column->values[i].sample_index];
    bool is_match = match.inside + match.outside > 0;
    for (pp_term_operator comparison = PP_AT_LEAST; comparison <= PP_LESS; comparison++) {
      group_weights selected = comparison == PP_LESS ? below : subtract_weights(matched, below);
      if (!may_exceed_score(search->total, selected, best->score) || !is_match ||
          previous_index == SIZE_MAX)
        continue;
      double lower = column->values[previous_index].value, upper = column->values[i].value,
             score = compute_correlation(search, selected);
      if (lower < upper && score > best->score + TIE_TOLERANCE)
        *best = (scored_term){{column_index, comparison, lower / 2 + upper / 2}, score};
    }
    below = add_weights(below, match);
    previous_index = is_match ? i : previous_index;
  }
}

/* Level indices depend on the row order, so ties are broken by name. */
static bool is_level_before(const pp_column *column, size_t a, size_t b) {
  const pp_value_list *keys = &column->levels->keys.values;
  return b == keys->count ||
         (a != keys->count && pp_compare_values(pp_get_value(keys, a), pp_get_value(keys, b)) < 0);
}

/* Extends the list of `term` greedily, by any level but the overflow level. `matched` is the sum of
 * search->level_matches. */
static void search_level_lists(const pp_rule_search *search, pp_rule_term term,
                               group_weights matched, scored_term *best) {
  const pp_column *column = &search->dataset->schema.columns[term.column];
  for (group_weights listed = {}; term.level_count < PP_MAX_TERM_LEVELS;) {
    size_t best_level = SIZE_MAX;
    double best_score = -INFINITY;
    for (size_t level = 0; level <= pp_count_levels(column); level++) {
      group_weights added = search->level_matches[level], extended = add_weights(listed, added);
      if (added.inside + added.outside == 0 || pp_is_level_listed(&term, level) ||
          (level < pp_count_levels(column) &&
           pp_get_value(&column->levels->names, level).type == PP_NULL))
        continue;
      double score = compute_correlation(
          search, term.comparison == PP_IN ? extended : subtract_weights(matched, extended));
      if (score > best_score + TIE_TOLERANCE ||
          (score > best_score - TIE_TOLERANCE && is_level_before(column, level, best_level))) {
        best_score = score;
        best_level = level;
      }
    }
    if (best_level == SIZE_MAX)
      return;
    term.levels[term.level_count++] = best_level;
    listed = add_weights(listed, search->level_matches[best_level]);
    if (best_score - compute_penalty(&term) > best->score + TIE_TOLERANCE)
      *best = (scored_term){term, best_score - compute_penalty(&term)};
  }
}

static void search_levels(const pp_rule_search *search, size_t column, group_weights matched,
                          scored_term *best) {
  for (size_t level = 0; level <= pp_count_levels(&search->dataset->schema.columns[column]);
       level++)
    search->level_matches[level] = (group_weights){};
  for (size_t i = 0; i < search->sample_count; i++) {
    group_weights *sum =
        &search->level_matches[get_level_index(search->dataset, column, search->rows[i])];
    *sum = add_weights(*sum, search->matches[i]);
  }
  search_level_lists(search, (pp_rule_term){column, PP_IN}, matched, best);
  search_level_lists(search, (pp_rule_term){column, PP_NOT_IN}, matched, best);
}

/* Sets the term at `term_index`, which may equal rule->term_count, to the best one given the other
 * terms. `rule` is unchanged if no term has a positive score. */
static pp_status optimize_term(pp_task *task, pp_rule_search *search, size_t term_index,
                               pp_rule *rule) {
  const pp_schema *schema = &search->dataset->schema;
  group_weights matched = match_rows(search, rule, term_index);
  scored_term best = {};
  for (size_t j = 0; j < schema->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    if (search->columns[j].is_disabled)
      continue;
    if (schema->columns[j].type == PP_CATEGORICAL)
      search_levels(search, j, matched, &best);
    else
      search_thresholds(search, j, matched, &best);
  }
  if (best.score > 0) {
    rule->terms[term_index] = best.term;
    rule->term_count = pp_max(rule->term_count, term_index + 1);
  }
  return PP_OK;
}

static pp_status add_term(pp_task *task, pp_rule_search *search, pp_rule *rule) {
  PP_TRY(optimize_term(task, search, rule->term_count, rule));
  for (int pass = 0; pass < MAX_REPLACEMENT_PASSES && rule->term_count > 1; pass++) {
    double previous_score = score_rule(search, rule);
    for (size_t k = 0; k < rule->term_count; k++)
      PP_TRY(optimize_term(task, search, k, rule));
    if (score_rule(search, rule) < previous_score + TIE_TOLERANCE)
      break;
  }
  return PP_OK;
}

/* Returns the Unix time at which a month starts, counting from January 1970. */
static double compute_month_start(double month_index) {
  double year = 1970 + floor((month_index - 2) / 12), /* starts in March, so leap days come last */
      month = month_index - 2 - 12 * (year - 1970);
  return SECONDS_PER_DAY * (365 * year + floor(year / 4) - floor(year / 100) + floor(year / 400) +
                            floor((153 * month + 2) / 5) - 719468);
}

/* Returns the grid point that is `offset` steps from about the nearest one to `threshold`. With
 * rising `precision`, the steps of a date are a year, a month and a day. Those of a number are 1
 * and 1/2 times falling powers of 10. */
static double compute_grid_point(pp_column_type type, double threshold, int precision, int offset) {
  if (type == PP_DATE) {
    double month_count = precision == 0 ? 12 : 1,
           step = precision < 2 ? month_count * MEAN_SECONDS_PER_MONTH : SECONDS_PER_DAY,
           index = round(threshold / step) + offset;
    return precision < 2 ? compute_month_start(month_count * index) : step * index;
  }
  int exponent =
      (threshold == 0 ? 0 : (int)floor(log10(fabs(threshold)))) + 1 - (precision + 1) / 2;
  double factor = precision % 2 ? 5 : 1, power = pow(10, abs(exponent));
  if (exponent < 0)
    return factor * (round(threshold * power / factor) + offset) / power;
  return factor * (round(threshold / power / factor) + offset) * power;
}

/* Moves the threshold of `term`, a term of `rule`, to the coarsest grid that costs little. */
static void round_threshold(pp_rule_search *search, const pp_rule *rule, pp_rule_term *term) {
  static const int OFFSETS[] = {0, -1, 1};
  pp_column_type type = search->dataset->schema.columns[term->column].type;
  int max_precision = type == PP_DATE ? 2 : 2 * MAX_THRESHOLD_DIGITS;
  double exact_threshold = term->threshold, best_threshold = exact_threshold,
         min_score = score_rule(search, rule) - MAX_ROUNDING_LOSS, best_score = -INFINITY;
  for (int precision = 0; precision <= max_precision && best_score < min_score; precision++)
    for (size_t i = 0; i < PP_ARRAY_LENGTH(OFFSETS); i++) {
      term->threshold = compute_grid_point(type, exact_threshold, precision, OFFSETS[i]);
      double score = isfinite(term->threshold) ? score_rule(search, rule) : -INFINITY;
      if (score > best_score + TIE_TOLERANCE) {
        best_score = score;
        best_threshold = term->threshold + 0.0; /* turns -0 into 0 */
      }
    }
  term->threshold = best_threshold;
}

static int compare_terms(const void *a, const void *b) {
  const pp_rule_term *first = a, *second = b;
  if (first->column != second->column)
    return first->column < second->column ? -1 : 1;
  if (first->comparison != second->comparison)
    return first->comparison < second->comparison ? -1 : 1;
  return (first->levels[0] > second->levels[0]) - (first->levels[0] < second->levels[0]);
}

pp_status pp_find_rule(pp_task *task, pp_rule_search *search, size_t group, pp_rule *rule) {
  *rule = (pp_rule){};
  search->group = group;
  search->total = match_rows(search, rule, SIZE_MAX);
  if (search->total.inside == 0 || search->total.outside == 0)
    return PP_OK;
  /* A term that does not pay for itself may do so together with the next one. */
  pp_rule extended = {};
  double best_score = -INFINITY;
  for (size_t k = 0; k < PP_MAX_RULE_TERMS && extended.term_count == k; k++) {
    PP_TRY(add_term(task, search, &extended));
    double score = score_rule(search, &extended);
    if (score > best_score + TIE_TOLERANCE) {
      best_score = score;
      *rule = extended;
    }
  }
  for (pp_rule_term *term = rule->terms; term < rule->terms + rule->term_count; term++)
    if (term->level_count == 0)
      round_threshold(search, rule, term);
  qsort(rule->terms, rule->term_count, sizeof *rule->terms, compare_terms);
  return PP_OK;
}
