#include "ext/input/table_layout.h"

#include "ext/input/validation.h"

/* The default key is a single-column primary key, or else a column named rowid, which a join on the
 * rowid compares with. A table's rowid column with fractional values is a measurement instead. */
static pp_status find_default_key(pp_call *call, const pp_relation *relation, size_t *key) {
  const pp_header *header = &relation->header;
  if (relation->primary_key_column_count == 1) {
    for (*key = 0; !header->columns[*key].is_primary_key;)
      ++*key;
    return PP_OK;
  }
  *key = pp_find_schema_column(&header->schema, "rowid");
  if (*key == PP_NO_COLUMN || !relation->rowid_alias)
    return PP_OK;
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query,
                        "SELECT 1 FROM (SELECT t.\"%w\" AS x FROM %s AS t LIMIT 100) "
                        "WHERE CAST(x AS REAL) <> CAST(x AS INTEGER)",
                        header->columns[*key].sql_name, relation->quoted_name));
  int code = sqlite3_step(query);
  *key = code == SQLITE_ROW ? PP_NO_COLUMN : *key;
  return pp_convert_result_code(call, code);
}

/* The rowid replaces a hidden key only where it can neither reveal that key nor match the wrong row
 * in a join on it: no key is a number, or each key is its row's number. */
static pp_status select_key_name(pp_call *call, pp_row_sink *sink) {
  const pp_relation *relation = sink->relation;
  size_t key = sink->header->roles.key;
  sink->key_name =
      key == PP_NO_COLUMN ? relation->rowid_alias : sink->header->columns[key].sql_name;
  if (key == PP_NO_COLUMN || !pp_is_hidden_column(sink->spec, sink->key_name))
    return PP_OK;
  const char *ordinal = relation->rowid_alias ? relation->rowid_alias : sink->key_name;
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query,
                        "SELECT total(k = CAST(k AS NUMERIC)) = 0, "
                        "total(k = r) = count(*) AND min(r) = 1 AND max(r) = count(*) "
                        "FROM (SELECT t.\"%w\" AS k, t.\"%w\" AS r FROM %s AS t)",
                        sink->key_name, ordinal, relation->quoted_name));
  PP_TRY(pp_convert_result_code(call, sqlite3_step(query)));
  bool is_text = sqlite3_column_int(query, 0), is_row_number = sqlite3_column_int(query, 1);
  sink->key_name = is_row_number ? ordinal : is_text ? relation->rowid_alias : nullptr;
  return PP_OK;
}

static pp_status assign_table_roles(pp_call *call, pp_spec *spec, pp_row_sink *sink) {
  pp_header *header = sink->header;
  pp_spec role_spec = *spec;
  bool is_rowid_key = pp_is_named_by_option(spec, PP_OPTION_KEY, sink->relation->rowid_alias);
  if (is_rowid_key)
    role_spec.values[PP_OPTION_KEY].count = 0;
  if (sink->model_schema) /* only a fit uses them */
    role_spec.values[PP_OPTION_CLASS].count = role_spec.values[PP_OPTION_WEIGHT].count = 0;
  PP_TRY(pp_assign_roles(call, &role_spec, header));
  if (!is_rowid_key && header->roles.key == PP_NO_COLUMN) {
    pp_remove_inherited_option(spec, PP_OPTION_KEY);
    PP_TRY(find_default_key(call, sink->relation, &header->roles.key));
  }
  for (size_t j = 0; j < header->schema.column_count; j++) {
    pp_input_column *column = &header->columns[j];
    bool is_key = j == header->roles.key;
    if (column->is_primary_key && (is_key || column->status == PP_COLUMN_VARIABLE))
      column->status = PP_COLUMN_PRIMARY_KEY;
    else if (column->status == PP_COLUMN_VARIABLE && is_key)
      column->status = PP_COLUMN_KEY;
  }
  if (sink->model_schema || header->roles.class != PP_NO_COLUMN ||
      !spec->options.estimator->is_supervised)
    return PP_OK;
  pp_set_message(&call->task, "lda needs the option \"class\", as in '{\"index\": \"lda\", "
                              "\"class\": \"species\"}'; the columns are ");
  return pp_append_column_names(call, header);
}

static pp_status select_model_columns(pp_call *call, pp_pool *pool, const pp_schema *model,
                                      pp_header *header) {
  size_t *indices = header->selected_indices =
      PP_ALLOCATE(pool, size_t, model->column_count + header->schema.column_count);
  PP_TRY(pp_check_allocations(pool));
  size_t unmatched = pp_match_columns(model, &header->schema, indices);
  if (unmatched != PP_NO_COLUMN) {
    pp_set_message(&call->task,
                   "the model needs a column \"%.80s\"; rename one in a view, name the values "
                   "with \"columns\" in pp_state, or give \"vector\". The columns are ",
                   model->columns[unmatched].name);
    return pp_append_column_names(call, header);
  }
  for (size_t j = 0; j < header->schema.column_count; j++)
    if (header->columns[j].status == PP_COLUMN_VARIABLE)
      header->columns[j].status = PP_COLUMN_NOT_IN_MODEL;
  header->selected_count = model->column_count;
  for (size_t j = 0; j < model->column_count; j++) {
    pp_input_column *column = &header->columns[indices[j]];
    column->status = PP_COLUMN_VARIABLE;
    column->type = model->columns[j].type;
    column->is_named = column->is_type_fixed = true;
  }
  return PP_OK;
}

static pp_status select_candidates(pp_call *call, const pp_row_sink *sink, pp_header *header) {
  return sink->model_schema ? select_model_columns(call, sink->pool, sink->model_schema, header)
                            : pp_select_columns(call, sink->spec, true, header);
}

/* Gets the length of the first vector. A model can be applied to a column that has none yet. */
static pp_status find_vector_length(pp_call *call, const pp_row_sink *sink, const char *name,
                                    size_t *length) {
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query, "SELECT t.\"%w\" FROM %s AS t NOT INDEXED", name,
                        sink->relation->quoted_name));
  int code = SQLITE_OK;
  for (*length = 0; *length == 0 && (code = sqlite3_step(query)) == SQLITE_ROW;)
    PP_TRY(pp_read_column_vector(call, name, sqlite3_column_value(query, 0), nullptr, 0, length));
  PP_TRY(pp_convert_result_code(call, code));
  if (*length == 0) {
    *length = PP_MAX_VARIABLES;
    return sink->model_schema
               ? PP_OK
               : pp_set_input_error(&call->task,
                                    "\"%.80s\" contains no vector; load its data first", name);
  }
  if (*length > PP_MAX_VARIABLES)
    return pp_set_input_error(&call->task,
                              "the vectors in \"%.80s\" have %zu elements, and the limit is 4,096; "
                              "fit a view that shortens them",
                              name, *length);
  if (sink->model_schema && *length != sink->model_schema->column_count &&
      !sink->spec->is_set[PP_OPTION_COLUMNS] && !sink->spec->is_set[PP_OPTION_EXCLUDE])
    return pp_set_input_error(&call->task,
                              "the vectors in \"%.80s\" have %zu elements, and the model's had "
                              "%zu; apply it to vectors of that length",
                              name, *length, sink->model_schema->column_count);
  return PP_OK;
}

static pp_status select_elements(pp_call *call, pp_row_sink *sink) {
  pp_header *header = sink->header;
  for (size_t j = 0; j < header->schema.column_count; j++) {
    pp_input_column *column = &header->columns[j];
    if (column->status == PP_COLUMN_VARIABLE)
      column->status = pp_is_matched_by_option(sink->spec, PP_OPTION_EXCLUDE, column->sql_name)
                           ? PP_COLUMN_EXCLUDED
                           : PP_COLUMN_NOT_VECTOR;
  }
  pp_input_column *vector = &header->columns[header->roles.vector];
  size_t length = 0;
  pp_status status = find_vector_length(call, sink, vector->sql_name, &length);
  if (status != PP_OK)
    return pp_tolerate_error(call, sink, status, &vector->error);
  PP_TRY(
      pp_create_header(sink->pool, pp_create_element_schema(sink->pool, length), &sink->elements));
  sink->elements.error_hint = ", since the vector's elements are the variables";
  sink->elements.parent = header;
  PP_TRY(select_candidates(call, sink, &sink->elements));
  return sink->model_schema || sink->tolerates_errors
             ? PP_OK
             : pp_check_variable_count(call, &sink->spec->options, sink->elements.selected_count);
}

bool pp_needs_inferred_key(const pp_row_sink *sink) {
  return !sink->relation->is_table && sink->header->roles.key == PP_NO_COLUMN && !sink->key_name;
}

/* Selects the visible columns with `status`, which can then be descriptive columns or the key. */
static void select_remaining_columns(pp_row_sink *sink, pp_column_status status) {
  pp_header *header = sink->header;
  for (size_t j = 0; j < header->schema.column_count; j++)
    if (header->columns[j].status == status &&
        !pp_is_hidden_column(sink->spec, header->columns[j].sql_name))
      header->selected_indices[header->selected_count++] = j;
}

pp_status pp_build_table_layout(pp_call *call, pp_spec *spec, bool needs_keys, pp_row_sink *sink) {
  PP_TRY(assign_table_roles(call, spec, sink));
  PP_TRY(pp_apply_declared_types(call, spec, sink->header));
  if (needs_keys)
    PP_TRY(select_key_name(call, sink));
  bool has_vector = sink->header->roles.vector != PP_NO_COLUMN;
  PP_TRY(has_vector ? select_elements(call, sink) : select_candidates(call, sink, sink->header));
  if (sink->stores_descriptive_columns || (needs_keys && pp_needs_inferred_key(sink)))
    select_remaining_columns(sink, has_vector ? PP_COLUMN_NOT_VECTOR : PP_COLUMN_NOT_IN_MODEL);
  return PP_OK;
}

pp_status pp_infer_key(pp_call *call, pp_row_sink *sink) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    const char *name = column->descriptor->sql_name;
    if (column->descriptor->type != PP_IDENTIFIER)
      continue;
    PP_SCOPED_STATEMENT(query);
    PP_TRY(pp_prepare_sql(call, &query, "SELECT count(DISTINCT t.\"%w\") = count(*) FROM %s AS t",
                          name, sink->relation->quoted_name));
    PP_TRY(pp_convert_result_code(call, sqlite3_step(query)));
    if (sqlite3_column_int(query, 0)) {
      sink->key_name = name;
      break;
    }
  }
  return PP_OK;
}
