/* The levels of a categorical column, whose cells hold level indices. Values that differ only in
 * letter case or surrounding whitespace are one level, as are 7, 7.0, '7' and '7.0'. */
#ifndef PP_DATA_LEVELS_H
#define PP_DATA_LEVELS_H

#include "core/data/dictionary.h"

#include <math.h>

/* Values beyond either limit share the overflow level, whose name is NULL. */
constexpr size_t PP_MAX_LEVEL_COUNT = 10000;
constexpr size_t PP_MAX_LEVEL_SIZE = 255; /* bytes */

/* The maximum number of levels of one variable that a fit gives their own indicators. */
constexpr size_t PP_MAX_INDICATORS = 50;

/* Zero-initialized levels are empty. */
typedef struct pp_levels {
  pp_value_list names; /* the first spelling of each level, trimmed */
  pp_dictionary keys;  /* the canonical forms; their order does not depend on the spelling */
} pp_levels;

/* Returns the cell for `value`: the index of its level, which is added if it is new, or NaN for
 * NULL and blank text. An allocation failure is recorded in `pool`. */
double pp_intern_level(pp_pool *pool, pp_levels *levels, pp_value value);

/* As pp_intern_level, but returns the level count for a new level, without adding it. */
double pp_find_level(const pp_levels *levels, pp_value value);

/* As pp_intern_level for the name of a stored level, so NULL denotes the overflow level. */
double pp_restore_level(pp_pool *pool, pp_levels *levels, pp_value name);

/* Converts `cells` from indices of `source` to indices of `levels`, to which new levels are added.
 */
pp_status pp_recode_levels(pp_pool *pool, const pp_levels *source, pp_levels *levels, double *cells,
                           size_t cell_count);

/* Returns a copy with the same indices, or NULL on allocation failure. */
pp_levels *pp_clone_levels(pp_pool *pool, const pp_levels *levels);

/* Returns NULL for a missing `cell`, the overflow level, and an unknown level. */
static inline pp_value pp_get_level_name(const pp_levels *levels, double cell) {
  return !isnan(cell) ? pp_get_value(&levels->names, (size_t)cell) : pp_make_null();
}

#endif
