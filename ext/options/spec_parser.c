/* Parses the text of a spec into options, with SQLite's JSON parser. */
#include "ext/options/option_table.h"
#include "ext/sqlite/conversion.h"

#include <string.h>

/* The most recently parsed spec. GROUP BY passes the same spec for every group, and parsing it
 * costs as much as a small fit. */
struct pp_spec_cache {
  pp_value text;
  pp_spec spec;
};

/* Rejects an internal estimator, which only a stored spec may name. */
static pp_status add_user_option(pp_call *call, pp_pool *pool, pp_spec *spec, pp_option option,
                                 pp_value value) {
  PP_TRY(pp_add_option(call, pool, spec, option, value));
  if (option != PP_OPTION_INDEX ||
      !pp_find_estimator(pp_get_option_text(spec, option))->is_internal)
    return PP_OK;
  return pp_set_option_value_error(call, option, pp_quote_value(value).text);
}

/* `node`, a row of json_tree, is either an option or an element of the array or object of the
 * preceding `*option`. */
static pp_status parse_json_node(pp_call *call, pp_pool *pool, sqlite3_stmt *node,
                                 pp_option *option, pp_spec *spec) {
  pp_value key, type, atom, path;
  PP_TRY(pp_convert_value(sqlite3_column_value(node, 0), &key));
  PP_TRY(pp_convert_value(sqlite3_column_value(node, 1), &type));
  PP_TRY(pp_convert_value(sqlite3_column_value(node, 2), &atom));
  PP_TRY(pp_convert_value(sqlite3_column_value(node, 3), &path));
  if (type.type != PP_TEXT || path.type != PP_TEXT)
    return pp_set_input_error(&call->task,
                              "the authorizer hides json_tree, which reads the spec; allow it");
  bool is_array = strcmp(type.bytes, "array") == 0;
  if (pp_is_object_option(*option) && strcmp(path.bytes, "$") != 0)
    return pp_add_option_entry(call, pool, spec, *option, key, atom);
  if (key.type != PP_INTEGER) {
    PP_TRY(pp_find_option(call, key, option));
    if (spec->is_set[*option])
      return pp_set_input_error(&call->task, "option \"%s\" is repeated; give it once",
                                pp_get_option_name(*option));
    if (*option == PP_OPTION_COLOR &&
        !strcmp(type.bytes, "null")) /* pp_views may return a NULL color */
      return PP_OK;
    spec->is_set[*option] = true;
    if (is_array ? pp_is_list_option(*option)
                 : pp_is_object_option(*option) && !strcmp(type.bytes, "object"))
      return PP_OK;
  }
  if (is_array || strcmp(type.bytes, "object") == 0)
    return pp_set_option_value_error(call, *option, is_array ? "an array" : "an object");
  if (!pp_is_boolean_option(*option) &&
      (!strcmp(type.bytes, "true") || !strcmp(type.bytes, "false")))
    return pp_set_option_value_error(call, *option, type.bytes);
  return add_user_option(call, pool, spec, *option, atom);
}

static pp_status parse_json_object(pp_call *call, pp_pool *pool, pp_value text, pp_spec *spec) {
  PP_SCOPED_STATEMENT(nodes);
  PP_TRY(pp_prepare_sql(call, &nodes, "SELECT key, type, atom, path FROM json_tree(?1)"));
  int code = sqlite3_bind_text64(nodes, 1, text.bytes, text.size, SQLITE_STATIC, SQLITE_UTF8);
  PP_TRY(pp_convert_result_code(call, code));
  pp_option option = PP_OPTION_INDEX;
  code = pp_step_json_query(nodes); /* skip the root object */
  while (code == SQLITE_ROW && (code = pp_step_json_query(nodes)) == SQLITE_ROW)
    PP_TRY(parse_json_node(call, pool, nodes, &option, spec));
  if (code == SQLITE_ERROR || memchr(text.bytes, 0, text.size))
    return pp_set_input_error(
        &call->task,
        "the spec %s is not valid JSON; write it like '{\"index\": \"jf2\", \"h\": "
        "0.5}', or build it with json_object()",
        pp_quote_value(text).text);
  PP_TRY(pp_convert_result_code(call, code));
  for (option = 0; option < PP_OPTION_COUNT; option++)
    if (spec->is_set[option] && spec->values[option].count == 0 && option != PP_OPTION_EXCLUDE &&
        option != PP_OPTION_TYPES)
      return pp_set_option_value_error(call, option, "empty");
  return PP_OK;
}

static pp_status parse_and_cache_spec(pp_call *call, pp_value text) {
  PP_SCOPED_POOL(pool);
  struct pp_spec_cache *cache = PP_ALLOCATE(&pool, struct pp_spec_cache, 1);
  text.bytes = pp_copy_text(&pool, text.bytes, text.size);
  PP_TRY(pp_check_allocations(&pool));
  PP_TRY(parse_json_object(call, &pool, text, &cache->spec));
  cache->text = text;
  pp_free_pool(&call->connection->spec_pool);
  call->connection->spec_pool = pool;
  pool = (pp_pool){};
  call->connection->spec_cache = cache;
  return PP_OK;
}

pp_status pp_parse_spec(pp_call *call, pp_pool *pool, sqlite3_value *text, pp_spec *spec) {
  *spec = (pp_spec){};
  pp_value spec_text = pp_make_null();
  if (text)
    PP_TRY(pp_convert_value(text, &spec_text));
  if (spec_text.type == PP_NULL)
    return PP_OK;
  if (spec_text.type != PP_TEXT)
    return pp_set_input_error(
        &call->task,
        "the spec is %s, but must be text: an index name such as 'jf2', or a JSON "
        "object of options",
        pp_quote_value(spec_text).text);
  spec_text = pp_trim_value(spec_text);
  if (spec_text.size == 0 || spec_text.bytes[0] != '{')
    return add_user_option(call, pool, spec, PP_OPTION_INDEX, spec_text);

  const struct pp_spec_cache *cache = call->connection->spec_cache;
  if (!cache || pp_compare_values(cache->text, spec_text) != 0) {
    PP_TRY(parse_and_cache_spec(call, spec_text));
    cache = call->connection->spec_cache;
  }
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++) {
    spec->is_set[option] = cache->spec.is_set[option];
    pp_append_values(pool, &spec->values[option], &cache->spec.values[option]);
  }
  return pp_check_allocations(pool);
}
