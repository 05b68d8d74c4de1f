/* A pool owns allocations and frees them together. Its failure flag is sticky, so a sequence of
 * allocations needs one check. A zero-initialized pool is empty. A pool may be moved by assignment.
 */
#ifndef PP_BASE_POOL_H
#define PP_BASE_POOL_H

#include "core/base/task.h"

#include <stddef.h>

typedef struct pp_pool {
  struct pp_pool_block *newest_block;
  bool has_failed;
} pp_pool;

/* Declares a pool that is freed on every exit from its scope. */
#define PP_SCOPED_POOL(name) [[gnu::cleanup(pp_free_pool)]] pp_pool name = {}

#define PP_ALLOCATE(pool, type, count) ((type *)pp_allocate_memory(pool, count, sizeof(type)))
#define PP_ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

/* Returns zeroed memory for `count` elements of `size` bytes, or NULL on failure. */
[[gnu::malloc]] void *pp_allocate_memory(pp_pool *pool, size_t count, size_t size);

/* Like realloc: `memory` may be NULL, and stays valid when NULL is returned. */
void *pp_resize_memory(pp_pool *pool, void *memory, size_t count, size_t size);

/* Frees one allocation early. `memory` may be NULL. */
void pp_free_memory(pp_pool *pool, void *memory);

/* Returns a copy of `memory`, or NULL on failure. If `memory` is NULL, returns NULL without setting
 * the failure flag. */
void *pp_clone_memory(pp_pool *pool, const void *memory, size_t count, size_t size);

/* Returns a NUL-terminated copy of `size` bytes of `text`, or NULL on failure. */
char *pp_copy_text(pp_pool *pool, const char *text, size_t size);

void pp_free_pool(pp_pool *pool);

static inline pp_status pp_check_allocations(const pp_pool *pool) {
  return pool->has_failed ? PP_NO_MEMORY : PP_OK;
}

static inline size_t pp_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t pp_max(size_t a, size_t b) {
  return a > b ? a : b;
}

/* Returns ceil(dividend / divisor). */
static inline size_t pp_divide_round_up(size_t dividend, size_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

#endif
