/* Maps distinct values to dense indices, in order of insertion. */
#ifndef PP_DATA_DICTIONARY_H
#define PP_DATA_DICTIONARY_H

#include "core/base/hash_index.h"
#include "core/data/value.h"

/* A zero-initialized dictionary is empty. Values are equal as in pp_compare_values. */
typedef struct pp_dictionary {
  pp_value_list values;
  pp_hash_index hash_index;
} pp_dictionary;

/* Returns the index of `value`, or SIZE_MAX if it is absent. */
size_t pp_find_in_dictionary(const pp_dictionary *dictionary, pp_value value);

/* Returns the index of `value`, after appending a copy if it is absent. On allocation failure,
 * which is recorded in `pool`, returns SIZE_MAX and leaves the entries unchanged. */
size_t pp_intern_value(pp_pool *pool, pp_dictionary *dictionary, pp_value value);

#endif
