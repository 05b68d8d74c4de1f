/* Many numbers in one value: a flat JSON or JSONB array, a BLOB of little-endian float32, or a
 * vector of sqlite-vec. */
#ifndef PP_SQLITE_VECTOR_PARSER_H
#define PP_SQLITE_VECTOR_PARSER_H

#include "ext/sqlite/conversion.h"

static inline bool pp_can_be_vector(pp_value value) {
  return value.type == PP_BYTES || (value.type == PP_TEXT && *pp_trim_value(value).bytes == '[');
}

/* Writes at most `capacity` elements to `numbers`, and sets `*element_count` to the vector's
 * length. A null or NaN element is missing. Returns false if `value` is not a vector or has an
 * infinite element. */
bool pp_read_vector(pp_value value, double *numbers, size_t capacity, size_t *element_count);

/* Sets the error for a `value` that pp_read_vector rejects. */
pp_status pp_set_vector_error(pp_call *call, pp_value value, const char *name);

#endif
