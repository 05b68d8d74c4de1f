/* Decides which columns of a table are read, and in which roles. */
#ifndef PP_INPUT_TABLE_LAYOUT_H
#define PP_INPUT_TABLE_LAYOUT_H

#include "ext/input/row_sink.h"

/* Assigns the roles and selects the candidates in sink->header, and sets sink->elements. Sets
 * sink->key_name if `needs_keys`. May remove inherited options from `spec`. */
pp_status pp_build_table_layout(pp_call *call, pp_spec *spec, bool needs_keys, pp_row_sink *sink);

/* Whether the relation is a view that has no key yet. */
bool pp_needs_inferred_key(const pp_row_sink *sink);

/* Sets sink->key_name to the first identifier column whose values are unique, if there is one. */
pp_status pp_infer_key(pp_call *call, pp_row_sink *sink);

#endif
