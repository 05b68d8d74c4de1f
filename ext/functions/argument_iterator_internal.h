/* An iterator over a function's arguments, which expands a JSON array in the last argument into its
 * elements. */
#ifndef PP_FUNCTIONS_ARGUMENT_ITERATOR_INTERNAL_H
#define PP_FUNCTIONS_ARGUMENT_ITERATOR_INTERNAL_H

#include "ext/sqlite/conversion.h"

/* The columns of `json_each`. */
enum { PP_JSON_VALUE_COLUMN, PP_JSON_KEY_COLUMN, PP_JSON_TYPE_COLUMN };

typedef struct pp_argument_iterator {
  sqlite3_value **arguments;
  size_t remaining_count;
  sqlite3_stmt
      *json_each; /* shared by the whole statement, so only one array can be open at a time */
  pp_value json;
} pp_argument_iterator;

/* Declares an iterator that is closed at the end of its scope. */
#define PP_SCOPED_ARGUMENT_ITERATOR(name)                                                          \
  [[gnu::cleanup(pp_close_argument_iterator)]] pp_argument_iterator name = {}
void pp_close_argument_iterator(pp_argument_iterator *iterator);

/* Whether `value` is text that starts with '[', ignoring whitespace. */
bool pp_is_json_array(sqlite3_value *value);

/* `iterator` returns the elements of `json` after any remaining arguments. A nested array is
 * returned as text. */
pp_status pp_open_json_array(pp_call *call, sqlite3_context *context, pp_value json,
                             pp_argument_iterator *iterator);

/* `argument_count` must be at least 1. */
pp_status pp_open_argument_iterator(pp_call *call, sqlite3_context *context, size_t argument_count,
                                    sqlite3_value **arguments, bool can_end_in_array,
                                    pp_argument_iterator *iterator);

pp_status pp_read_next_element(pp_call *call, pp_argument_iterator *iterator,
                               sqlite3_value **value);

/* Sets `*value` to the next value, which is valid until the next call, or to NULL at the end. */
static inline pp_status pp_read_next_argument(pp_call *call, pp_argument_iterator *iterator,
                                              sqlite3_value **value) {
  *value = nullptr;
  if (iterator->remaining_count == 0)
    return iterator->json_each ? pp_read_next_element(call, iterator, value) : PP_OK;
  iterator->remaining_count--;
  *value = *iterator->arguments++;
  return PP_OK;
}

#endif
