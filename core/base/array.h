/* Growable arrays in a pool. */
#ifndef PP_BASE_ARRAY_H
#define PP_BASE_ARRAY_H

#include "core/base/pool.h"

/* Ensures that `array` has at least `required_count` elements, and evaluates to a pp_status.
 * `array` and `capacity` are lvalues, initially nullptr and 0, and are unchanged on failure. New
 * elements are uninitialized. Arguments are evaluated more than once. */
#define PP_RESERVE(pool, array, capacity, required_count)                                          \
  ((array) = (typeof(array))pp_grow_array(pool, array, &(capacity), required_count,                \
                                          sizeof(typeof(*(array)))),                               \
   (pp_status)((capacity) < (required_count) ? PP_NO_MEMORY : PP_OK))

/* Returns the reallocated `array`, or `array` itself if `capacity` suffices or allocation fails.
 * The capacity at least doubles, so appending takes amortized constant time. */
static inline void *pp_grow_array(pp_pool *pool, void *array, size_t *capacity,
                                  size_t required_count, size_t element_size) {
  if (required_count <= *capacity)
    return array;
  size_t new_capacity = pp_max(pp_max(required_count, 16), 2 * *capacity);
  void *resized = pp_resize_memory(pool, array, new_capacity, element_size);
  if (!resized)
    return array;
  *capacity = new_capacity;
  return resized;
}

#endif
