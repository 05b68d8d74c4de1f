#include "ext/input/repair_hints_internal.h"

#include "ext/sqlite/conversion.h"
#include "ext/text/utf8.h"

#include <string.h>

constexpr size_t MAX_LITERAL_SIZE = 30;

/* Whether sanitizing leaves `text` unchanged. It must be shorter than PP_MESSAGE_SIZE. */
static bool is_printable(const char *text) {
  char sanitized[3 * PP_MESSAGE_SIZE];
  pp_sanitize_message(text, sanitized);
  return strcmp(text, sanitized) == 0;
}

/* Appends `sql` only if it fits untruncated, with space left for the rest of the message. */
static bool append_sql(pp_call *call, const char *sql) {
  constexpr size_t RESERVED_BYTES = 160;
  bool fits = sql && strlen(call->task.message) + strlen(sql) + RESERVED_BYTES < PP_MESSAGE_SIZE &&
              is_printable(sql);
  if (fits)
    pp_append_message(call, "%s", sql);
  return fits;
}

/* Returns a name that no table or view has, because a TEMP view would shadow it. */
static const char *find_view_name(pp_call *call) {
  for (int suffix = 1;; suffix++) {
    const char *name = pp_format_string(&call->pool, suffix > 1 ? "cleaned%d" : "cleaned", suffix);
    const char *sql = pp_format_string(&call->pool, "SELECT 1 FROM %s", name);
    PP_SCOPED_STATEMENT(probe);
    int code = sql ? sqlite3_prepare_v2(call->db, sql, -1, &probe, nullptr) : SQLITE_NOMEM;
    call->pool.has_failed |= code == SQLITE_NOMEM;
    if (code != SQLITE_OK)
      return name;
  }
}

/* Whether a view can select the rowid as its key. A primary key may be an alias of the rowid, and
 * may be excluded. */
static bool can_select_rowid(pp_call *call, const pp_relation *relation) {
  return relation->rowid_alias && strcmp(relation->rowid_alias, "rowid") == 0 &&
         relation->primary_key_column_count == 0 &&
         (int)relation->header.schema.column_count <
             sqlite3_limit(call->db, SQLITE_LIMIT_COLUMN, -1);
}

static bool offer_view(pp_call *call, const pp_relation *relation, const char *select_list,
                       const char *from_clause) {
  const char *key_hint =
      relation->primary_key_column_count ? ", with the primary key in \"key\" or \"exclude\"" : "";
  return append_sql(call,
                    pp_format_string(&call->pool,
                                     "fit this view%s: CREATE TEMP VIEW %s AS SELECT %s%s FROM %s;",
                                     key_hint, find_view_name(call),
                                     can_select_rowid(call, relation) ? "rowid AS rowid, " : "",
                                     select_list, from_clause));
}

static void offer_filtered_view(pp_call *call, const pp_relation *relation,
                                const char *from_clause) {
  if (!offer_view(call, relation, "*", from_clause))
    pp_append_message(call, "fit a view that omits it;");
}

pp_status pp_offer_view_without_row(pp_call *call, const pp_relation *relation, size_t row) {
  const char *table = relation->quoted_name, *from_clause;
  if (can_select_rowid(call, relation)) {
    PP_SCOPED_STATEMENT(query);
    PP_TRY(pp_prepare_sql(call, &query, "SELECT rowid FROM %s ORDER BY 1 LIMIT 1 OFFSET %lld",
                          table, (long long)row));
    PP_TRY(pp_convert_result_code(call, sqlite3_step(query)));
    from_clause = pp_format_string(&call->pool, "%s WHERE rowid <> %lld", table,
                                   sqlite3_column_int64(query, 0));
  } else {
    from_clause = pp_format_string(&call->pool,
                                   "(SELECT * FROM %s LIMIT %lld) UNION ALL SELECT * FROM (SELECT "
                                   "* FROM %s LIMIT -1 OFFSET %lld)",
                                   table, (long long)row, table, (long long)row + 1);
  }
  offer_filtered_view(call, relation, from_clause);
  return PP_OK;
}

/* The condition tests two columns, so that no data row matches. */
void pp_offer_view_without_headers(pp_call *call, const pp_relation *relation, const char *name) {
  const pp_schema *schema = &relation->header.schema;
  const char *next_name =
      schema->columns[(pp_find_schema_column(schema, name) + 1) % schema->column_count].name;
  offer_filtered_view(
      call, relation,
      pp_format_string(&call->pool,
                       "%s WHERE (trim(\"%w\"), trim(\"%w\")) IS NOT (trim(%Q), trim(%Q))",
                       relation->quoted_name, name, next_name, name, next_name));
}

/* Returns the columns of `schema`, with `replacement` for `name`; NULL if no message holds them. */
static const char *format_select_list(pp_pool *pool, const pp_schema *schema, const char *name,
                                      const char *replacement) {
  const char *list = nullptr;
  for (size_t j = 0; j < schema->column_count; j++) {
    bool is_replaced = strcmp(schema->columns[j].name, name) == 0;
    list = pp_format_string(pool, is_replaced ? "%s%s%s" : "%s%s\"%w\"", list, j ? ", " : "",
                            is_replaced ? replacement : schema->columns[j].name);
    if (!list || strlen(list) >= PP_MESSAGE_SIZE)
      return nullptr;
  }
  return list;
}

void pp_offer_replacement(pp_call *call, const pp_relation *relation, const char *name,
                          const char *expression, const char *condition) {
  pp_pool *pool = &call->pool;
  const char *replacement =
      pp_format_string(pool, "iif(%s, %s, \"%w\") AS \"%w\"", condition, expression, name, name);
  const char *select_list =
      relation && !strstr(call->task.message, "CREATE TEMP VIEW")
          ? format_select_list(pool, &relation->header.schema, name, replacement)
          : nullptr;
  if (select_list && offer_view(call, relation, select_list, relation->quoted_name))
    return;
  if (!append_sql(call, pp_format_string(pool, "%sselect %s;", relation ? "make the view " : "",
                                         replacement)))
    pp_append_message(call, "convert the values in a view;");
}

static bool has_short_literal(pp_value value) {
  return value.type < PP_TEXT ||
         (value.type == PP_TEXT && value.size <= MAX_LITERAL_SIZE &&
          strcspn(value.bytes, "\t\n") == value.size && is_printable(value.bytes));
}

const char *pp_format_match_condition(pp_pool *pool, const char *name,
                                      const pp_value_list *values) {
  const char *list = nullptr;
  for (size_t i = 0; i < values->count; i++)
    if (has_short_literal(pp_get_value(values, i)))
      list = pp_format_string(pool, "%s%s%s", list, list ? ", " : "",
                              pp_quote_value(pp_get_value(values, i)).text);
  if (list)
    return pp_format_string(pool, "\"%w\" IN (%s)", name, list);
  pp_value first = pp_get_value(values, 0);
  for (size_t i = 0; i < pp_min(first.size, MAX_LITERAL_SIZE); i++)
    list = pp_format_string(pool, "%s%02X", list, (unsigned char)first.bytes[i]);
  return pp_format_string(pool, "substr(hex(\"%w\"), 1, %d) = '%s' AND typeof(\"%w\") = '%s'", name,
                          2 * (int)MAX_LITERAL_SIZE, list, name,
                          first.type == PP_TEXT ? "text" : "blob");
}
