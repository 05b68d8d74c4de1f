/* The findings of a comparison, as plain text. */
#ifndef PP_TEXT_COMPARISON_TEXT_H
#define PP_TEXT_COMPARISON_TEXT_H

#include "core/inference/two_sample.h"

const char *pp_get_difference_kind_name(pp_difference_kind kind);

/* Describes a column in `group` against the other groups. An absent column and the joint row ignore
 * `group`. An allocation failure is recorded in `pool`. */
const char *pp_format_difference(pp_pool *pool, const pp_comparison *comparison,
                                 const pp_difference *difference, size_t group);

#endif
