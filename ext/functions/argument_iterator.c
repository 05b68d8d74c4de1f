#include "ext/functions/argument_iterator_internal.h"

#include "ext/functions/statement_cache_internal.h"

constexpr int JSON_PARAMETER = 2;

void pp_close_argument_iterator(pp_argument_iterator *iterator) {
  if (iterator->json_each) {
    sqlite3_reset(iterator->json_each);
    sqlite3_bind_null(iterator->json_each, JSON_PARAMETER);
  }
  iterator->json_each = nullptr;
}

bool pp_is_json_array(sqlite3_value *value) {
  pp_value text;
  if (sqlite3_value_type(value) != SQLITE_TEXT || pp_convert_value(value, &text) != PP_OK)
    return false;
  text = pp_trim_value(text);
  return text.size > 0 && text.bytes[0] == '[';
}

pp_status pp_open_json_array(pp_call *call, sqlite3_context *context, pp_value json,
                             pp_argument_iterator *iterator) {
  pp_statement_cache *cache = pp_get_statement_cache(call, context);
  if (!cache)
    return PP_NO_MEMORY;
  if (!cache->json_each)
    PP_TRY(pp_prepare_cached_statement(call, &cache->json_each,
                                       "SELECT value, key, type FROM json_each(?2)"));
  iterator->json_each = cache->json_each;
  iterator->json = json;
  return pp_bind_value(call, iterator->json_each, JSON_PARAMETER, json);
}

pp_status pp_open_argument_iterator(pp_call *call, sqlite3_context *context, size_t argument_count,
                                    sqlite3_value **arguments, bool can_end_in_array,
                                    pp_argument_iterator *iterator) {
  iterator->arguments = arguments;
  iterator->remaining_count = argument_count;
  if (!can_end_in_array || !pp_is_json_array(arguments[argument_count - 1]))
    return PP_OK;
  pp_value json;
  PP_TRY(pp_convert_value(arguments[--iterator->remaining_count], &json));
  return pp_open_json_array(call, context, json, iterator);
}

pp_status pp_read_next_element(pp_call *call, pp_argument_iterator *iterator,
                               sqlite3_value **value) {
  int code = pp_step_json_query(iterator->json_each);
  if (code == SQLITE_ERROR)
    return pp_set_input_error(&call->task,
                              pp_trim_value(iterator->json).bytes[0] == '{'
                                  ? "%s is not a JSON object; build one with json_object"
                                  : "%s is not a JSON array; build one with json_array",
                              pp_quote_value(iterator->json).text);
  if (code == SQLITE_ROW)
    *value = sqlite3_column_value(iterator->json_each, PP_JSON_VALUE_COLUMN);
  if (code == SQLITE_DONE)
    pp_close_argument_iterator(iterator);
  return pp_convert_result_code(call, code);
}
