/* Code shared by the aggregate functions: the step and final callbacks, and the resulting state. */
#ifndef PP_FUNCTIONS_AGGREGATE_INTERNAL_H
#define PP_FUNCTIONS_AGGREGATE_INTERNAL_H

#include "ext/input/labels.h"
#include "ext/options/spec.h"

/* The first member of each aggregate's context, which is zero-initialized. */
typedef struct pp_aggregate_group {
  pp_pool pool;
  bool has_failed;
  pp_value_list spec_text; /* of the first row; set by pp_read_group_spec */
} pp_aggregate_group;

typedef struct pp_aggregate {
  const char *name;
  size_t context_size; /* in bytes */
  pp_status (*add_row)(pp_call *call, sqlite3_context *context, void *group, size_t argument_count,
                       sqlite3_value **arguments);

  /* Not called for an empty group, or after `add_row` has failed. */
  pp_status (*finish_group)(pp_call *call, sqlite3_context *context, void *group);
} pp_aggregate;

void pp_step_aggregate(const pp_aggregate *aggregate, sqlite3_context *context, int argument_count,
                       sqlite3_value **arguments);
void pp_finish_aggregate(const pp_aggregate *aggregate, sqlite3_context *context);

/* Parses and resolves the spec of the first row. Returns an error if a later row has a different
 * spec. */
pp_status pp_read_group_spec(pp_call *call, pp_aggregate_group *group, sqlite3_value *value,
                             pp_spec *spec);

/* Returns `status`. If it is an input error, prefixes the message with `row_number`, the row's
 * number in its group. */
pp_status pp_prefix_row_number(pp_call *call, pp_status status, size_t row_number);

/* Applies the option `threads` of a spec that an earlier step resolved. */
static inline void pp_set_group_thread_count(pp_call *call, const pp_spec *spec) {
  call->task.thread_count = (int)pp_get_value(&spec->values[PP_OPTION_THREADS], 0).integer;
}

/* Returns PP_TOO_BIG if `dataset` with `additional_row_count` more rows would be stored whole, and
 * exceed the BLOB limit. */
pp_status pp_check_accumulated_size(pp_call *call, const pp_spec *spec, const pp_dataset *dataset,
                                    size_t additional_row_count);

/* Sets the SQL result to a state of `dataset`, or to NULL if it has no usable row. */
pp_status pp_return_group_state(pp_call *call, sqlite3_context *context, const pp_spec *spec,
                                const pp_dataset *dataset, pp_na_flags class_na_flags);

#endif
