#include "core/data/dictionary.h"

static size_t find_hashed_value(const pp_dictionary *dictionary, pp_value value, uint64_t hash) {
  const pp_hash_index *hash_index = &dictionary->hash_index;
  size_t index = dictionary->values.count ? pp_get_first_candidate(hash_index, hash) : SIZE_MAX;
  while (index != SIZE_MAX && pp_compare_values(pp_get_value(&dictionary->values, index), value))
    index = pp_get_next_candidate(hash_index, index);
  return index;
}

size_t pp_find_in_dictionary(const pp_dictionary *dictionary, pp_value value) {
  return find_hashed_value(dictionary, value, pp_hash_value(value));
}

/* The capacity of the hash index equals its bucket count. */
static void grow_hash_index(pp_pool *pool, pp_dictionary *dictionary) {
  pp_hash_index grown = pp_create_hash_index(pool, pp_max(16, 2 * dictionary->values.count));
  if (pool->has_failed)
    return;
  pp_free_memory(pool, dictionary->hash_index.bucket_heads);
  pp_free_memory(pool, dictionary->hash_index.next_entries);
  dictionary->hash_index = grown;
  for (size_t i = 0; i < dictionary->values.count; i++)
    pp_insert_hash(&dictionary->hash_index, pp_hash_value(pp_get_value(&dictionary->values, i)), i);
}

size_t pp_intern_value(pp_pool *pool, pp_dictionary *dictionary, pp_value value) {
  uint64_t hash = pp_hash_value(value);
  size_t index = find_hashed_value(dictionary, value, hash);
  if (index != SIZE_MAX)
    return index;
  index = dictionary->values.count;
  if (index == 0 || index > dictionary->hash_index.bucket_mask)
    grow_hash_index(pool, dictionary);
  if (!pool->has_failed)
    pp_append_value(pool, &dictionary->values, value);
  if (pool->has_failed)
    return SIZE_MAX;
  pp_insert_hash(&dictionary->hash_index, hash, index);
  return index;
}
