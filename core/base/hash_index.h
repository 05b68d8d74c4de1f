/* A chained hash index from hashes to entry indices. The caller stores the keys and compares them
 * to resolve collisions. */
#ifndef PP_BASE_HASH_INDEX_H
#define PP_BASE_HASH_INDEX_H

#include "core/base/pool.h"

#include <stdint.h>

typedef struct pp_hash_index {
  size_t bucket_mask;
  uint32_t *bucket_heads, *next_entries; /* 1-based entry indices; 0 terminates a chain */
} pp_hash_index;

/* Supports entry indices below `capacity`. Check `pool` for allocation failure before use. */
static inline pp_hash_index pp_create_hash_index(pp_pool *pool, size_t capacity) {
  size_t bucket_count = 16;
  while (bucket_count < capacity)
    bucket_count *= 2;
  return (pp_hash_index){bucket_count - 1, PP_ALLOCATE(pool, uint32_t, bucket_count),
                         PP_ALLOCATE(pool, uint32_t, capacity)};
}

static inline void pp_insert_hash(pp_hash_index *hash_index, uint64_t hash, size_t entry_index) {
  uint32_t *head = &hash_index->bucket_heads[hash & hash_index->bucket_mask];
  hash_index->next_entries[entry_index] = *head;
  *head = (uint32_t)entry_index + 1;
}

/* Candidates are returned in reverse insertion order. SIZE_MAX marks the end of the chain. */
static inline size_t pp_get_first_candidate(const pp_hash_index *hash_index, uint64_t hash) {
  return (size_t)hash_index->bucket_heads[hash & hash_index->bucket_mask] - 1;
}

static inline size_t pp_get_next_candidate(const pp_hash_index *hash_index, size_t entry_index) {
  return (size_t)hash_index->next_entries[entry_index] - 1;
}

#endif
