/* The layout of pp_state's values: its arguments, and the elements of an array argument. */
#ifndef PP_INPUT_ARGUMENT_LAYOUT_H
#define PP_INPUT_ARGUMENT_LAYOUT_H

#include "ext/input/header.h"

/* Creates a header with one column for each of the `value_count` values. `columns` makes categories
 * and dates variables, unless `categorical` is set. May add the option `class` to `spec`. */
pp_status pp_build_argument_layout(pp_call *call, pp_pool *pool, pp_spec *spec,
                                   size_t argument_count, size_t value_count, pp_header *header);

#endif
