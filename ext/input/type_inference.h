/* Infers the type of a column from its declaration, its name and its values. */
#ifndef PP_INPUT_TYPE_INFERENCE_H
#define PP_INPUT_TYPE_INFERENCE_H

#include "ext/input/scanner.h"

/* Whether `values`, which may be NULL, are consecutive increasing integers. */
bool pp_is_row_counter(const double *values, size_t row_count);

/* Sets column->profile from the first `row_count` rows. */
pp_status pp_profile_first_block(pp_task *task, const pp_header *header, size_t row_count,
                                 pp_parsed_column *column);

/* Whether the non-numeric values of `column` are its content, not errors among numbers. */
bool pp_is_nonnumeric_column(const pp_parsed_column *column);

/* Estimates the number of distinct values, which may exceed the column's dictionary. */
size_t pp_estimate_distinct_count(const pp_parsed_column *column);

typedef struct pp_inferred_type {
  pp_column_type type;
  pp_column_status status; /* unless the spec makes the column a variable */
  bool is_code;            /* a categorical column that is a variable only if it is named */
} pp_inferred_type;

/* Infers the type of a table's column. `is_fully_profiled` says that the first block contains all
 * rows. */
pp_inferred_type pp_infer_column_type(pp_parsed_column *column, bool is_fully_profiled);

/* Infers the type of an argument of pp_state. It uses no name or frequency, so that the shards of a
 * table agree. */
pp_inferred_type pp_infer_argument_type(const pp_parsed_column *column);

static inline pp_categorical_policy pp_get_categorical_policy(const pp_spec *spec,
                                                              bool is_exploring) {
  return is_exploring && !spec->is_set[PP_OPTION_CATEGORICAL]
             ? PP_CATEGORICAL_AUTO
             : spec->options.preparation.categorical_policy;
}

/* Whether categorical columns are variables, given the counts of usable columns. */
static inline bool pp_uses_categories(pp_categorical_policy policy, size_t numeric_count,
                                      size_t categorical_count) {
  return policy == PP_CATEGORICAL_AUTO ? categorical_count >= numeric_count
                                       : policy == PP_CATEGORICAL_TRUE;
}

#endif
