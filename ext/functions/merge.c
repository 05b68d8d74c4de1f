/* pp_merge(state): merges the rows of many states into one state. */
#include "ext/functions/aggregate_internal.h"
#include "ext/functions/functions.h"
#include "ext/input/notation.h"

typedef enum column_role { VARIABLE, DESCRIPTIVE, DROPPED } column_role;

typedef struct merge_group {
  pp_aggregate_group base;
  pp_spec spec;
  pp_dataset dataset;
  pp_na_flags class_na_flags;
  pp_reservoir reservoir;
  column_role *roles; /* for each stored column of `dataset`; applied when the merge ends */
} merge_group;

/* Copies the options and the column order of `first_state` to `merged`. */
static pp_status initialize_from_state(pp_call *call, merge_group *merged,
                                       const pp_state *first_state) {
  pp_pool *pool = &merged->base.pool;
  PP_TRY(pp_deserialize_spec(call, pool, &first_state->settings, &merged->spec));
  merged->reservoir = pp_make_spec_reservoir(&merged->spec);
  pp_dataset *dataset = &merged->dataset;
  *dataset = (pp_dataset){.column_count = first_state->dataset.column_count,
                          .schema = pp_clone_schema(pool, &first_state->dataset.schema)};
  merged->roles = PP_ALLOCATE(pool, column_role, dataset->schema.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < dataset->schema.column_count; j++) {
    dataset->schema.columns[j].notation =
        (pp_notation){.unit = ""}; /* pp_merge_notations sets it */
    merged->roles[j] = j < dataset->column_count ? VARIABLE : DESCRIPTIVE;
  }
  return PP_OK;
}

/* Finds the variables of `expected` among all columns of `actual`. */
static pp_status match_variables(pp_call *call, const pp_dataset *expected,
                                 const pp_dataset *actual, size_t *column_indices) {
  pp_schema variables = pp_get_variables(expected).schema;
  size_t unmatched = pp_match_columns(&variables, &actual->schema, column_indices);
  if (unmatched == PP_NO_COLUMN)
    return PP_OK;
  return pp_set_input_error(&call->task,
                            "the states have different columns: only some have %s; make them all "
                            "with the same \"columns\"%s",
                            pp_quote_value(pp_make_text(variables.columns[unmatched].name)).text,
                            variables.columns[unmatched].type == PP_NUMERIC ? ""
                                                                            : " and \"types\"");
}

/* The inferred type of a column with no value is arbitrary. */
static bool has_unknown_type(const pp_dataset *dataset, size_t column) {
  return !dataset->summary && pp_count_missing_in_column(dataset, column) == dataset->row_count;
}

/* Gives column `j` of `merged` and column `input_column` of `input` the same type, if one of them
 * has no value. */
static void unify_types(pp_call *call, merge_group *merged, size_t j, pp_dataset *input,
                        size_t input_column) {
  pp_column *column = &merged->dataset.schema.columns[j],
            *other = &input->schema.columns[input_column];
  if (column->type == other->type)
    return;
  if (has_unknown_type(input, input_column)) {
    other->type = column->type;
    other->levels = PP_ALLOCATE(&call->pool, pp_levels, 1);
    other->is_code = column->is_code;
  } else if (has_unknown_type(&merged->dataset, j)) {
    column->type = other->type;
    column->levels = other->levels ? PP_ALLOCATE(&merged->base.pool, pp_levels, 1) : nullptr;
    column->is_code = other->is_code;
    if (input_column >= input->column_count)
      merged->roles[j] = DESCRIPTIVE;
    else if (other->type == PP_NUMERIC)
      merged->roles[j] = VARIABLE;
  }
}

/* Appends to `input` a column like `column` that has no value. */
static pp_status add_missing_column(pp_pool *pool, pp_column column, pp_dataset *input) {
  size_t count = input->schema.column_count++;
  input->schema.columns = pp_resize_memory(pool, input->schema.columns, count + 1, sizeof column);
  input->columns = pp_resize_memory(pool, input->columns, count + 1, sizeof(double *));
  if (input->summary)
    input->summary->missing_counts =
        pp_resize_memory(pool, input->summary->missing_counts, count + 1, sizeof(size_t));
  double *cells = PP_ALLOCATE(pool, double, input->row_count);
  column.levels = PP_ALLOCATE(pool, pp_levels, 1);
  PP_TRY(pp_check_allocations(pool));
  input->schema.columns[count] = column;
  input->columns[count] = cells;
  for (size_t i = 0; i < input->row_count; i++)
    cells[i] = NAN;
  if (input->summary)
    input->summary->missing_counts[count] = input->summary->input_row_count;
  return PP_OK;
}

/* Completes `column_indices`, which has the column of `input` for each variable. A descriptive
 * column is dropped unless every state has it, with one type. */
static pp_status match_types(pp_call *call, merge_group *merged, pp_dataset *input,
                             size_t *column_indices) {
  const pp_dataset *dataset = &merged->dataset;
  bool *is_matched =
      PP_ALLOCATE(&call->pool, bool, input->schema.column_count + dataset->schema.column_count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (size_t j = 0; j < dataset->schema.column_count; j++) {
    const pp_column *column = &dataset->schema.columns[j];
    if (j >= dataset->column_count)
      column_indices[j] = pp_find_schema_column(&input->schema, column->name);
    size_t index = column_indices[j];
    if (index != PP_NO_COLUMN && !is_matched[index]) {
      is_matched[index] = true;
      unify_types(call, merged, j, input, index);
      PP_TRY(pp_check_allocations(&call->pool));
      PP_TRY(pp_check_allocations(&merged->base.pool));
      pp_column_type type = input->schema.columns[index].type;
      if (type == column->type)
        continue;
      if (j < dataset->column_count || index < input->column_count)
        return pp_set_input_error(
            &call->task,
            "%s is %s in one state and %s in another; make them all with its type in \"types\"",
            pp_quote_value(pp_make_text(column->name)).text, pp_get_column_type_name(column->type),
            pp_get_column_type_name(type));
    }
    merged->roles[j] = DROPPED;
    column_indices[j] = input->schema.column_count;
    is_matched[column_indices[j]] = true;
    PP_TRY(add_missing_column(&call->pool, *column, input));
  }
  return PP_OK;
}

static pp_status check_options(pp_call *call, const pp_spec *merged, const pp_state *input_state) {
  pp_spec spec;
  PP_TRY(pp_deserialize_spec(call, &call->pool, &input_state->settings, &spec));
  const char *option_name = pp_find_differing_fit_option(merged, &spec);
  if (option_name)
    return pp_set_input_error(
        &call->task,
        "the states differ in the option \"%s\"; give them one spec first, as in "
        "pp_merge(pp_fit(state, spec))",
        option_name);
  return PP_OK;
}

/* Whether 'NA' is a class depends on the labels of all merged states. */
static pp_status resolve_na_class(pp_call *call, merge_group *merged, pp_dataset *input_dataset) {
  bool had_na = merged->class_na_flags.has_na && !merged->class_na_flags.has_other_label;
  pp_record_labels(&merged->class_na_flags, &input_dataset->classes);
  if (!merged->class_na_flags.has_other_label)
    return PP_OK;
  if (had_na)
    PP_TRY(pp_nullify_na_class(call, &merged->dataset));
  return pp_nullify_na_class(call, input_dataset);
}

static pp_status append_rows(pp_call *call, merge_group *merged, pp_state *input_state) {
  pp_dataset *dataset = &merged->dataset, *input_dataset = &input_state->dataset;
  size_t column_count = dataset->schema.column_count,
         *column_indices =
             PP_ALLOCATE(&call->pool, size_t, pp_max(column_count, input_dataset->column_count));
  PP_TRY(pp_check_allocations(&call->pool));
  PP_TRY(match_variables(call, input_dataset, dataset, column_indices));
  PP_TRY(match_variables(call, dataset, input_dataset, column_indices));
  if (input_dataset->row_count == 0)
    return PP_OK;
  PP_TRY(match_types(call, merged, input_dataset, column_indices));
  PP_TRY(pp_merge_notations(call, &merged->base.pool, dataset, input_dataset, column_indices));
  PP_TRY(resolve_na_class(call, merged, input_dataset));
  PP_TRY(pp_retain_columns(&call->task, &call->pool, column_indices, column_count,
                           dataset->column_count, true, input_dataset));
  for (size_t j = 0; j < column_count; j++)
    if (pp_is_categorical(dataset, j))
      PP_TRY(pp_recode_levels(&merged->base.pool, input_dataset->schema.columns[j].levels,
                              dataset->schema.columns[j].levels, input_dataset->columns[j],
                              input_dataset->row_count));
  PP_TRY(pp_check_accumulated_size(call, &merged->spec, dataset, input_dataset->row_count));
  pp_set_group_thread_count(call, &merged->spec);
  return pp_merge_dataset(&call->task, &merged->base.pool, &merged->reservoir, dataset,
                          input_dataset);
}

static pp_status add_state(pp_call *call, sqlite3_context *, void *group, size_t,
                           sqlite3_value **arguments) {
  merge_group *merged = group;
  pp_value blob;
  PP_TRY(pp_convert_value(arguments[0], &blob));
  if (blob.type == PP_NULL)
    return PP_OK;
  if (blob.type != PP_BYTES)
    return pp_set_input_error(&call->task, "%s is not a state; make one with pp_state or pp_fit",
                              pp_quote_value(blob).text);
  pp_state input_state;
  PP_TRY(pp_read_state(&call->task, &call->pool, (const unsigned char *)blob.bytes, blob.size, true,
                       &input_state));
  if (!input_state.has_rows)
    return pp_set_input_error(&call->task,
                              "a model has no rows to merge; keep and merge the states from "
                              "pp_state or pp_fit");
  PP_TRY(merged->dataset.schema.columns ? check_options(call, &merged->spec, &input_state)
                                        : initialize_from_state(call, merged, &input_state));
  return append_rows(call, merged, &input_state);
}

static pp_status apply_roles(pp_call *call, merge_group *merged) {
  size_t stored_count = merged->dataset.schema.column_count, count = 0, variable_count = 0,
         *column_indices = PP_ALLOCATE(&call->pool, size_t, stored_count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (column_role role = VARIABLE; role < DROPPED; role++)
    for (size_t j = 0; j < stored_count; j++)
      if (merged->roles[j] == role) {
        column_indices[count++] = j;
        variable_count += role == VARIABLE;
      }
  if (variable_count == 0)
    return pp_set_input_error(
        &call->task, "the states have no numeric column; make them with \"categorical\": true");
  return pp_retain_columns(&call->task, &call->pool, column_indices, count, variable_count, true,
                           &merged->dataset);
}

static pp_status finish_merge(pp_call *call, sqlite3_context *context, void *group) {
  merge_group *merged = group;
  if (merged->dataset.row_count == 0)
    return PP_OK;
  PP_TRY(pp_resolve_options(call, &merged->spec));
  PP_TRY(
      pp_finish_reservoir(&call->task, &merged->base.pool, &merged->reservoir, &merged->dataset));
  PP_TRY(apply_roles(call, merged));
  return pp_return_group_state(call, context, &merged->spec, &merged->dataset,
                               merged->class_na_flags);
}

static const pp_aggregate aggregate = {"pp_merge", sizeof(merge_group), add_state, finish_merge};

void pp_step_merge(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_step_aggregate(&aggregate, context, argument_count, arguments);
}

void pp_finalize_merge(sqlite3_context *context) {
  pp_finish_aggregate(&aggregate, context);
}
