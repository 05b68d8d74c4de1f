#include "ext/input/relation.h"

#include "ext/input/foreign_keys.h"
#include "ext/sqlite/conversion.h"

#include <string.h>

/* Under PRAGMA full_column_names, this alias prefixes each column name. */
#define TABLE_ALIAS "pp source"

typedef struct qualified_name {
  const char *database, *table; /* `database` may be NULL */
} qualified_name;

/* Leaves `*query` NULL if there is no such table. */
static pp_status prepare_select(pp_call *call, pp_pool *pool, qualified_name name,
                                pp_relation *relation, sqlite3_stmt **query) {
  relation->quoted_name = name.database
                              ? pp_format_string(pool, "\"%w\".\"%w\"", name.database, name.table)
                              : pp_format_string(pool, "\"%w\"", name.table);
  const char *not_found_message = pp_format_string(pool, "no such table: %s", relation->name);
  PP_TRY(pp_check_allocations(pool));
  pp_status status =
      pp_prepare_sql(call, query, "SELECT * FROM %s AS \"" TABLE_ALIAS "\"", relation->quoted_name);
  if (status != PP_INVALID || strcmp(sqlite3_errmsg(call->db), not_found_message) != 0)
    return status;
  call->sqlite_code = SQLITE_OK;
  return PP_OK;
}

/* A dot may be part of the table name, or follow a database name. */
static pp_status resolve_name(pp_call *call, pp_pool *pool, pp_relation *relation,
                              qualified_name *resolved, sqlite3_stmt **query) {
  const char *name = relation->name;
  *resolved = (qualified_name){nullptr, name};
  PP_TRY(prepare_select(call, pool, *resolved, relation, query));
  for (const char *dot = strchr(name, '.'); dot && !*query; dot = strchr(dot + 1, '.')) {
    *resolved = (qualified_name){pp_copy_text(pool, name, (size_t)(dot - name)), dot + 1};
    PP_TRY(pp_check_allocations(pool));
    if (sqlite3_txn_state(call->db, resolved->database) >= 0) /* the database exists */
      PP_TRY(prepare_select(call, pool, *resolved, relation, query));
  }
  if (*query)
    return PP_OK;
  return pp_set_input_error(&call->task,
                            "no such table or view: %s; give a name such as 'cars' or 'aux.cars', "
                            "and pass a query or a CTE to pp_state",
                            pp_quote_value(pp_make_text(name)).text);
}

/* Unlike a pragma, this is not subject to the authorizer. It finds no column of a view. */
static pp_status get_column_metadata(pp_call *call, qualified_name name, const char *column,
                                     bool *exists, bool *is_primary_key) {
  int primary_key_flag = 0;
  int code = sqlite3_table_column_metadata(call->db, name.database, name.table, column, nullptr,
                                           nullptr, nullptr, &primary_key_flag, nullptr);
  *exists = code == SQLITE_OK;
  *is_primary_key = primary_key_flag;
  return code == SQLITE_ERROR ? PP_OK : pp_convert_result_code(call, code);
}

static pp_status find_rowid_alias(pp_call *call, qualified_name name, pp_relation *relation) {
  static const char *const ALIASES[] = {"rowid", "_rowid_", "oid"};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(ALIASES); i++)
    if (pp_find_schema_column(&relation->header.schema, ALIASES[i]) == PP_NO_COLUMN) {
      bool exists, is_primary_key;
      PP_TRY(get_column_metadata(call, name, ALIASES[i], &exists, &is_primary_key));
      relation->rowid_alias = exists ? ALIASES[i] : nullptr;
      break;
    }
  return PP_OK;
}

static pp_status read_header(pp_pool *pool, sqlite3_stmt *query, pp_header *header) {
  pp_schema schema = {(size_t)sqlite3_column_count(query)};
  schema.columns = PP_ALLOCATE(pool, pp_column, schema.column_count);
  for (size_t j = 0; j < schema.column_count && !pool->has_failed; j++) {
    const char *name = sqlite3_column_name(query, (int)j);
    if (!name)
      return PP_NO_MEMORY;
    name += strncmp(name, TABLE_ALIAS ".", sizeof TABLE_ALIAS) == 0 ? sizeof TABLE_ALIAS : 0;
    schema.columns[j] = pp_make_numeric_column(pp_copy_text(pool, name, strlen(name)));
  }
  return pp_create_header(pool, schema, header);
}

/* Removes the whitespace around the name of column `j`, unless another column then has its name. */
static void trim_column_name(pp_pool *pool, pp_header *header, size_t j) {
  pp_input_column *column = &header->columns[j];
  pp_value name = pp_trim_value(pp_make_text(column->sql_name));
  if (name.size == strlen(column->sql_name))
    return;
  const char *trimmed_name = pp_copy_text(pool, name.bytes, name.size);
  if (pp_find_schema_column(&header->schema, trimmed_name) == j)
    column->name = trimmed_name;
}

pp_status pp_find_relation(pp_call *call, pp_pool *pool, const char *name, pp_relation *relation) {
  *relation = (pp_relation){.name = name, .is_table = true};
  PP_SCOPED_STATEMENT(query);
  qualified_name resolved;
  PP_TRY(resolve_name(call, pool, relation, &resolved, &query));
  PP_TRY(read_header(pool, query, &relation->header));
  for (size_t j = 0; j < relation->header.schema.column_count; j++) {
    pp_input_column *column = &relation->header.columns[j];
    const char *type = sqlite3_column_decltype(query, (int)j);
    column->declared_type = type ? pp_copy_text(pool, type, strlen(type)) : nullptr;
    trim_column_name(pool, &relation->header, j);
    PP_TRY(pp_check_allocations(pool));
    if (relation->is_table)
      PP_TRY(get_column_metadata(call, resolved, column->sql_name, &relation->is_table,
                                 &column->is_primary_key));
    relation->primary_key_column_count += column->is_primary_key;
  }
  if (!relation->is_table)
    return PP_OK;
  PP_TRY(pp_find_foreign_keys(call, resolved.database, resolved.table, &relation->header));
  return find_rowid_alias(call, resolved, relation);
}
