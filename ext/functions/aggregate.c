#include "ext/functions/aggregate_internal.h"

#include "ext/source/state_blob.h"
#include "ext/sqlite/conversion.h"

#include <string.h>

/* A fit of at most this many values takes about a millisecond, and runs immediately. A larger fit
 * is deferred until it is needed, because a merge or an aborted statement would discard it. */
constexpr size_t MAX_EAGER_FIT_VALUES = 4096;

void pp_step_aggregate(const pp_aggregate *aggregate, sqlite3_context *context, int argument_count,
                       sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, aggregate->name);
  pp_aggregate_group *group = sqlite3_aggregate_context(context, (int)aggregate->context_size);
  pp_status status =
      group ? aggregate->add_row(&call, context, group, argument_count, arguments) : PP_NO_MEMORY;
  if (group && status != PP_OK)
    group->has_failed = true;
  pp_end_function_call(&call, context, status);
}

void pp_finish_aggregate(const pp_aggregate *aggregate, sqlite3_context *context) {
  pp_aggregate_group *group = sqlite3_aggregate_context(context, 0);
  if (!group)
    return;
  if (!group->has_failed) {
    pp_call call;
    pp_begin_function_call(&call, context, aggregate->name);
    /* SQLite also finishes the open groups of an interrupted statement. */
    pp_end_function_call(&call, context,
                         call.connection->was_last_call_interrupted
                             ? PP_INTERRUPTED
                             : aggregate->finish_group(&call, context, group));
  }
  pp_free_pool(&group->pool);
}

pp_status pp_read_group_spec(pp_call *call, pp_aggregate_group *group, sqlite3_value *value,
                             pp_spec *spec) {
  pp_value text = pp_make_null(), first_text = pp_get_value(&group->spec_text, 0);
  if (value)
    PP_TRY(pp_convert_value(value, &text));
  if (group->spec_text.count > 0 && pp_compare_values(text, first_text) != 0)
    return pp_set_input_error(
        &call->task, "the spec changes from %s to %s within a group; use one spec, or GROUP BY it",
        pp_quote_value(first_text).text, pp_quote_value(text).text);
  if (group->spec_text.count > 0)
    return PP_OK;
  pp_append_value(&group->pool, &group->spec_text, text);
  PP_TRY(pp_check_allocations(&group->pool));
  PP_TRY(pp_parse_spec(call, &group->pool, value, spec));
  return pp_resolve_options(call, spec);
}

pp_status pp_prefix_row_number(pp_call *call, pp_status status, size_t row_number) {
  if (status != PP_INVALID)
    return status;
  char cause[PP_MESSAGE_SIZE];
  memcpy(cause, call->task.message, sizeof cause);
  return pp_set_input_error(&call->task, "row %zu: %.900s", row_number, cause);
}

pp_status pp_check_accumulated_size(pp_call *call, const pp_spec *spec, const pp_dataset *dataset,
                                    size_t additional_row_count) {
  size_t sample_size = spec->options.max_sample_rows;
  if (dataset->summary ||
      dataset->row_count + additional_row_count >
          (sample_size ? sample_size : pp_get_default_sample_size(dataset->column_count)))
    return PP_OK; /* the reservoir will evict rows */
  return pp_check_blob_size(call, (dataset->row_count + additional_row_count) *
                                          dataset->column_count * sizeof(double) +
                                      dataset->keys.heap_size + dataset->classes.heap_size);
}

/* The fit is also deferred while a merge could still make 'NA' a class. */
pp_status pp_return_group_state(pp_call *call, sqlite3_context *context, const pp_spec *spec,
                                const pp_dataset *dataset, pp_na_flags class_na_flags) {
  PP_TRY(pp_check_dataset_size(call, dataset));
  pp_state state = {.has_rows = true, .dataset = *dataset};
  pp_selection usable_rows;
  PP_TRY(pp_select_usable_rows(&call->task, &call->pool, dataset,
                               spec->options.preparation.missing_policy == PP_IMPUTE,
                               &usable_rows));
  if (usable_rows.count == 0 && !dataset->summary)
    return PP_OK;
  if (pp_count_input_rows(dataset) * dataset->column_count <= MAX_EAGER_FIT_VALUES &&
      !spec->options.estimator->is_iterative && !pp_is_na_undecided(class_na_flags)) {
    PP_TRY(pp_fit_state(call, &call->pool, spec, &state));
  } else {
    state.fit =
        (pp_fit){.estimator = spec->options.estimator, .preparation = pp_make_preparation(dataset)};
    PP_TRY(pp_serialize_spec(&call->pool, spec, &state.settings));
  }
  return pp_set_result_state(call, context, &state);
}
