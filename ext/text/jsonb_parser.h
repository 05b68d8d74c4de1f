/* Flat arrays in SQLite's JSONB format. SQLite before 3.45 has no function that reads it. */
#ifndef PP_TEXT_JSONB_PARSER_H
#define PP_TEXT_JSONB_PARSER_H

#include "ext/text/number_parser.h"

/* Whether the bytes are exactly one well-formed array of scalars. A float32 vector practically
 * never is. */
bool pp_is_jsonb_array(pp_value blob);

/* Reads such an array as pp_read_vector does. False if an element is not a finite number or null.
 */
bool pp_read_jsonb_numbers(pp_value blob, double *numbers, size_t capacity, size_t *count);

#endif
