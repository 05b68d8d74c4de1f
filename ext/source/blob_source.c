#include "ext/source/blob_source_internal.h"

#include "ext/input/header.h"
#include "ext/input/labels.h"
#include "ext/input/type_inference.h"
#include "ext/options/option_table.h"
#include "ext/source/categories_internal.h"

#include <string.h>

typedef struct blob_reader {
  pp_call *call;
  pp_pool *pool;
  pp_source *source;
  pp_spec stored_spec;
  pp_header header; /* its selection has the variables, then the descriptive columns */
  size_t variable_count;
} blob_reader;

pp_status pp_apply_required_index(pp_call *call, pp_pool *pool, pp_request request,
                                  const pp_estimator *stored, pp_spec *spec) {
  const char *index_name = pp_get_option_text(spec, PP_OPTION_INDEX);
  const pp_estimator *required = request.estimator,
                     *requested = index_name ? pp_find_estimator(index_name) : stored;
  bool has_groups = spec->is_set[PP_OPTION_CLASS] || (requested && requested->has_groups);
  if (!required || request.index_policy == PP_INDEX_DEFAULT ||
      (request.index_policy == PP_INDEX_FIXED_WITHOUT_CLASSES && has_groups))
    return PP_OK;
  if (index_name && requested != required)
    return pp_set_input_error(
        &call->task, "this function has a fixed index; remove \"%s\" from the spec", index_name);
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++)
    if (pp_has_unsupported_option(spec, required, option))
      return pp_set_input_error(
          &call->task, "this function has no option \"%s\"; %s", pp_get_option_name(option),
          option == PP_OPTION_CLASS ? "to see known classes, give it to pp_report, or name their "
                                      "column in \"color\" of pp_plot"
                                    : "remove it");
  return index_name ? PP_OK
                    : pp_add_option(call, pool, spec, PP_OPTION_INDEX,
                                    pp_make_text(pp_get_estimator_name(required)));
}

/* The option `types` applies when rows are read, so it cannot change a stored column. */
static pp_status check_declared_types(blob_reader *reader) {
  PP_TRY(pp_apply_declared_types(reader->call, &reader->source->spec, &reader->header));
  for (size_t j = 0; j < reader->header.schema.column_count; j++) {
    const pp_column *stored = &reader->header.schema.columns[j];
    if (reader->header.columns[j].is_type_fixed && reader->header.columns[j].type != stored->type)
      return pp_set_input_error(&reader->call->task,
                                "option \"types\" cannot change \"%.80s\", which is stored as %s; "
                                "set it when the table is read",
                                stored->name, pp_get_column_type_name(stored->type));
  }
  return PP_OK;
}

/* Partitions the selected columns into variables and descriptive columns. The stored partition
 * remains unless the spec names a column or changes the policy for categorical columns. */
static pp_status partition_columns(blob_reader *reader, pp_request request) {
  const pp_spec *spec = &reader->source->spec;
  const pp_state *state = &reader->source->state;
  pp_header *header = &reader->header;
  size_t *indices = header->selected_indices, numeric_count = 0, categorical_count = 0;
  for (size_t i = 0; i < header->selected_count; i++) {
    const pp_column *column = &header->schema.columns[indices[i]];
    numeric_count += column->type == PP_NUMERIC;
    categorical_count += column->type == PP_CATEGORICAL && !column->is_code;
  }
  pp_categorical_policy policy = pp_get_categorical_policy(spec, pp_is_exploring(request, spec));
  bool is_policy_changed = policy != reader->stored_spec.options.preparation.categorical_policy &&
                           (state->has_rows || spec->is_set[PP_OPTION_CATEGORICAL]),
       uses_categories = pp_uses_categories(policy, numeric_count, categorical_count);
  size_t *descriptive = PP_ALLOCATE(&reader->call->pool, size_t, header->selected_count),
         descriptive_count = 0;
  PP_TRY(pp_check_allocations(&reader->call->pool));
  for (size_t i = 0; i < header->selected_count; i++) {
    size_t j = indices[i];
    const pp_column *column = &header->schema.columns[j];
    bool is_variable = j < state->fit.preparation.schema.column_count;
    if (header->columns[j].is_named && (is_variable || !spec->is_inherited[PP_OPTION_COLUMNS]))
      is_variable = true;
    else if (column->type == PP_CATEGORICAL && is_policy_changed)
      is_variable = uses_categories && !column->is_code;
    if (is_variable)
      indices[reader->variable_count++] = j;
    else
      descriptive[descriptive_count++] = j;
  }
  memcpy(indices + reader->variable_count, descriptive, descriptive_count * sizeof *indices);
  return PP_OK;
}

static pp_status select_variables(blob_reader *reader, pp_request request) {
  pp_spec *spec = &reader->source->spec, requested = *spec;
  const pp_state *state = &reader->source->state;
  PP_TRY(pp_create_header(reader->pool,
                          state->has_rows ? state->dataset.schema : state->fit.preparation.schema,
                          &reader->header));
  reader->header.error_hint =
      ", since a state stores only its variables, categories, dates, key and class";
  reader->header.stored_spec = &reader->stored_spec;
  requested.values[PP_OPTION_VECTOR].count = 0; /* only a table can have one */
  if (reader->source->is_applied)
    requested.values[PP_OPTION_KEY].count = 0;
  else
    PP_TRY(check_declared_types(reader));
  PP_TRY(pp_assign_roles(reader->call, &requested, &reader->header));
  PP_TRY(pp_select_columns(reader->call, spec, true, &reader->header));
  PP_TRY(partition_columns(reader, request));
  return reader->variable_count ? PP_OK
                                : pp_set_input_error(&reader->call->task,
                                                     "the spec leaves no variable; exclude fewer");
}

/* Returns the name of an option that changes the variables, or NULL. */
static const char *find_selection_option(const blob_reader *reader) {
  const pp_spec *spec = &reader->source->spec;
  size_t stored_count = reader->source->state.fit.preparation.schema.column_count, j = 0;
  while (j < pp_min(stored_count, reader->variable_count) &&
         reader->header.selected_indices[j] == j)
    j++;
  if (j == stored_count && j == reader->variable_count)
    return nullptr;
  if (spec->is_set[PP_OPTION_COLUMNS])
    return "columns";
  if (reader->header.roles.key == j)
    return "key";
  return spec->is_set[PP_OPTION_EXCLUDE] ? "exclude" : "categorical";
}

/* Returns the name of an option that requires a new fit, or NULL. */
static const char *find_refit_option(const blob_reader *reader) {
  const pp_spec *spec = &reader->source->spec;
  const pp_fit *fit = &reader->source->state.fit;
  const char *difference = pp_find_differing_fit_option(&reader->stored_spec, spec);
  if (difference)
    return difference;
  if (reader->source->state.fit.kind == PP_FIT_FAILED &&
      spec->options.preparation.missing_policy !=
          reader->stored_spec.options.preparation.missing_policy)
    return "missing";
  if (reader->source->state.has_rows &&
      spec->options.max_sample_rows != reader->stored_spec.options.max_sample_rows)
    return "sample";
  if (reader->header.roles.class != PP_NO_COLUMN)
    return "class";
  if (reader->header.roles.weight != PP_NO_COLUMN)
    return "weight";
  if (find_selection_option(reader))
    return find_selection_option(reader);
  bool is_random = pp_uses_seed(fit, &spec->options);
  return is_random && spec->options.seed != reader->stored_spec.options.seed ? "seed" : nullptr;
}

static pp_value_list convert_column(pp_pool *pool, const pp_dataset *dataset, size_t variable) {
  pp_value_list values = {};
  for (size_t i = 0; i < dataset->row_count && !pool->has_failed; i++)
    pp_append_value(pool, &values, pp_get_cell_value(dataset, variable, i));
  return values;
}

static pp_status find_plot_column(blob_reader *reader, pp_option option, size_t i,
                                  pp_value_list *values) {
  pp_spec *spec = &reader->source->spec;
  const pp_dataset *dataset = &reader->source->state.dataset;
  const char *name = pp_get_value(&spec->values[option], i).bytes;
  size_t variable = PP_NO_COLUMN;
  if (dataset->classes.count && pp_is_named_by_option(&reader->stored_spec, PP_OPTION_CLASS, name))
    *values = dataset->classes;
  else if (dataset->keys.count && pp_is_named_by_option(&reader->stored_spec, PP_OPTION_KEY, name))
    *values = dataset->keys;
  else
    PP_TRY(pp_find_column(reader->call, spec, &reader->header, option, i, &variable));
  if (variable != PP_NO_COLUMN)
    *values = convert_column(reader->pool, dataset, variable);
  return pp_check_allocations(reader->pool);
}

static pp_status find_plot_columns(blob_reader *reader) {
  pp_source *source = reader->source;
  const pp_value_list *colors = &source->spec.values[PP_OPTION_COLOR];
  source->plot_columns = PP_ALLOCATE(reader->pool, pp_value_list, colors->count + 1);
  PP_TRY(pp_check_allocations(reader->pool));
  for (size_t i = 0; i < colors->count; i++)
    PP_TRY(find_plot_column(reader, PP_OPTION_COLOR, i, &source->plot_columns[i]));
  if (!source->spec.is_set[PP_OPTION_LABEL])
    return PP_OK;
  source->label_name = pp_get_option_text(&source->spec, PP_OPTION_LABEL);
  return find_plot_column(reader, PP_OPTION_LABEL, 0, &source->plot_columns[colors->count]);
}

static pp_status assign_weights(blob_reader *reader, pp_dataset *dataset) {
  const pp_column *column = &dataset->schema.columns[reader->header.roles.weight];
  if (column->type != PP_NUMERIC)
    return pp_set_input_error(&reader->call->task,
                              "the weight \"%.80s\" is not numeric; name another column",
                              column->name);
  dataset->weights = dataset->columns[reader->header.roles.weight];
  for (size_t i = 0; i < dataset->row_count; i++)
    if (dataset->weights[i] < 0)
      return pp_set_input_error(&reader->call->task,
                                "row %zu has a negative weight; name another column", i + 1);
  return PP_OK;
}

/* Applies the new roles and selection to the dataset. */
static pp_status apply_selection(blob_reader *reader) {
  pp_source *source = reader->source;
  pp_dataset *dataset = &source->state.dataset;
  if (reader->header.roles.class != PP_NO_COLUMN)
    dataset->classes = convert_column(reader->pool, dataset, reader->header.roles.class);
  if (reader->header.roles.weight != PP_NO_COLUMN)
    PP_TRY(assign_weights(reader, dataset));
  PP_TRY(pp_retain_columns(&reader->call->task, reader->pool, reader->header.selected_indices,
                           reader->header.selected_count, reader->variable_count,
                           source->spec.options.estimator->is_supervised ||
                               source->spec.is_set[PP_OPTION_CLASS],
                           dataset));
  return pp_check_allocations(reader->pool);
}

static pp_status list_descriptive_columns(pp_pool *pool, pp_source *source) {
  const pp_dataset *dataset = &source->state.dataset;
  source->unused_columns = PP_ALLOCATE(pool, pp_unused_column, dataset->schema.column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = dataset->column_count; j < dataset->schema.column_count; j++) {
    const pp_column *column = &dataset->schema.columns[j];
    const char *type_name = pp_get_column_type_name(column->type);
    source->unused_columns[source->unused_count++] =
        (pp_unused_column){column->name, type_name, type_name, nullptr, dataset->column_count};
  }
  return PP_OK;
}

/* Applies a smaller `sample`. Returns an error if the request needs discarded rows. */
static pp_status apply_sample_size(blob_reader *reader, pp_request request) {
  const pp_spec *spec = &reader->source->spec;
  pp_dataset *dataset = &reader->source->state.dataset, original = *dataset;
  pp_task *task = &reader->call->task;
  bool is_changed = spec->options.max_sample_rows != reader->stored_spec.options.max_sample_rows;
  if (is_changed && spec->options.max_sample_rows < original.row_count) {
    pp_reservoir reservoir = pp_make_spec_reservoir(&reader->stored_spec);
    reservoir.sample_size = spec->options.max_sample_rows;
    *dataset = (pp_dataset){.column_count = original.column_count, .schema = original.schema};
    PP_TRY(pp_merge_dataset(task, reader->pool, &reservoir, dataset, &original));
    PP_TRY(pp_finish_reservoir(task, reader->pool, &reservoir, dataset));
  }
  const char *requirement = nullptr;
  if (request.stream == PP_REQUIRED)
    requirement = "this function returns a result for each row";
  else if (reader->header.roles.class != PP_NO_COLUMN ||
           reader->header.roles.weight != PP_NO_COLUMN)
    requirement = "another class or weight needs all rows";
  else if (is_changed && spec->options.max_sample_rows > original.row_count)
    requirement = spec->options.is_exact ? "\"exact\" needs all rows" : "\"sample\" requests more";
  if (!dataset->summary || !requirement)
    return PP_OK;
  return pp_set_input_error(
      task,
      "this state has discarded rows, and retains %zu of %zu, but %s; give the table's "
      "name%s, or make the state with \"sample\": \"all\"",
      dataset->row_count, pp_count_input_rows(dataset), requirement,
      request.accepts_model ? " and then the state" : "");
}

/* A state does not record the name of its default key, so a new `columns` cannot list it. Row
 * numbers reveal nothing. */
static void drop_unlisted_keys(blob_reader *reader) {
  const pp_spec *spec = &reader->source->spec;
  pp_value_list *keys = &reader->source->state.dataset.keys;
  if (!spec->values[PP_OPTION_COLUMNS].count ||
      reader->stored_spec.values[PP_OPTION_COLUMNS].count || spec->values[PP_OPTION_KEY].count)
    return;
  for (size_t i = 0; i < keys->count; i++)
    if (pp_compare_values(pp_get_value(keys, i), pp_make_count(i + 1)) != 0)
      *keys = (pp_value_list){};
}

static pp_status read_state(pp_call *call, pp_pool *pool, pp_value blob, bool should_read_rows,
                            pp_state *state) {
  PP_TRY(pp_read_state(&call->task, pool, (const unsigned char *)blob.bytes, blob.size,
                       should_read_rows, state));
  pp_na_flags classes = {};
  if (pp_is_fit_deferred(state))
    pp_record_labels(&classes, &state->dataset.classes);
  return pp_is_na_undecided(classes) ? pp_nullify_na_class(call, &state->dataset) : PP_OK;
}

/* Reads the rows of `blob` into `dataset`, which retains its schema. */
static pp_status read_dataset(pp_call *call, pp_pool *pool, pp_value blob, pp_dataset *dataset) {
  pp_state state;
  PP_TRY(read_state(call, pool, blob, true, &state));
  state.dataset.schema = dataset->schema;
  *dataset = state.dataset;
  return PP_OK;
}

/* `refit_option` is as from find_refit_option. */
static pp_status check_model_request(pp_call *call, pp_request request, const char *refit_option) {
  if (request.rows == PP_REQUIRED)
    return pp_set_input_error(
        &call->task, "this function needs rows, and a model has none; give a state or a table%s",
        request.accepts_model ? ", or a table and then the model" : "");
  if (refit_option)
    return pp_set_input_error(
        &call->task,
        "option \"%s\" changes the fit, and a model has no rows to fit again; give a "
        "state or a table",
        refit_option);
  return PP_OK;
}

static bool has_any_option(const pp_spec *spec) {
  return memchr(spec->is_set, true, sizeof spec->is_set);
}

pp_status pp_open_blob_source(pp_call *call, pp_pool *pool, pp_value blob, pp_request request,
                              pp_source *source) {
  blob_reader reader = {.call = call, .pool = pool, .source = source};
  pp_state *state = &source->state;
  bool should_read_rows = request.rows != PP_UNUSED, has_options = has_any_option(&source->spec);
  PP_TRY(read_state(call, pool, blob, should_read_rows, state));
  PP_TRY(pp_deserialize_spec(call, pool, &state->settings, &reader.stored_spec));
  PP_TRY(pp_apply_required_index(call, pool, request, reader.stored_spec.options.estimator,
                                 &source->spec));
  pp_inherit_options(&reader.stored_spec, &source->spec);
  PP_TRY(pp_resolve_options(call, &source->spec));
  PP_TRY(select_variables(&reader, request));

  const char *refit_option = find_refit_option(&reader);
  if (!state->has_rows)
    PP_TRY(check_model_request(call, request, refit_option));
  bool should_fit = !source->spec.options.estimator->is_internal &&
                    (refit_option || (request.fit != PP_UNUSED && pp_is_fit_deferred(state)));
  PP_SCOPED_POOL(row_pool); /* for rows that only the fit needs */
  if ((refit_option || should_fit) && !should_read_rows)
    PP_TRY(read_dataset(call, &row_pool, blob, &state->dataset));
  drop_unlisted_keys(&reader);
  if (state->has_rows && (should_read_rows || refit_option))
    PP_TRY(apply_sample_size(&reader, request));
  if (state->has_rows && request.needs_plot_columns)
    PP_TRY(find_plot_columns(&reader));
  if (reader.header.roles.key != PP_NO_COLUMN)
    state->dataset.keys = convert_column(pool, &state->dataset, reader.header.roles.key);
  if (refit_option ||
      (should_read_rows && reader.header.selected_count < reader.header.schema.column_count))
    PP_TRY(apply_selection(&reader));
  if (refit_option)
    state->fit = (pp_fit){.estimator = source->spec.options.estimator,
                          .preparation = pp_make_preparation(&state->dataset)};
  if (request.rows != PP_UNUSED)
    PP_TRY(list_descriptive_columns(pool, source));
  if (state->has_rows && request.needs_categories)
    PP_TRY(pp_find_categories(&call->task, pool, source));
  if (should_fit)
    PP_TRY(pp_fit_state(call, pool, &source->spec, state));
  else if (has_options)
    PP_TRY(pp_serialize_spec(pool, &source->spec, &state->settings));
  if (!should_read_rows)
    state->dataset =
        (pp_dataset){.column_count = state->dataset.column_count, .schema = state->dataset.schema};
  return PP_OK;
}
