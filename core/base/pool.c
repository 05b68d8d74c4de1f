#include "core/base/pool.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct pp_pool_block {
  _Alignas(max_align_t) struct pp_pool_block *older;
  struct pp_pool_block *newer;
} pp_pool_block;

constexpr size_t MAX_CACHED_BYTES = 1024;

static bool compute_block_size(size_t count, size_t size, size_t *byte_count) {
  return !ckd_mul(byte_count, count, size) &&
         !ckd_add(byte_count, *byte_count, sizeof(pp_pool_block)) && *byte_count <= PTRDIFF_MAX;
}

static void *attach_block(pp_pool *pool, pp_pool_block *block) {
  *block = (pp_pool_block){.older = pool->newest_block};
  if (pool->newest_block)
    pool->newest_block->newer = block;
  pool->newest_block = block;
  return block + 1;
}

static pp_pool_block *detach_block(pp_pool *pool, void *memory) {
  if (!memory)
    return nullptr;
  pp_pool_block *block = (pp_pool_block *)memory - 1;
  if (block->older)
    block->older->newer = block->newer;
  *(block->newer ? &block->newer->older : &pool->newest_block) = block->older;
  return block;
}

/* Small blocks use malloc, because glibc's calloc bypasses the per-thread cache. */
static pp_pool_block *allocate_block(size_t byte_count) {
  if (byte_count > MAX_CACHED_BYTES)
    return calloc(1, byte_count);
  pp_pool_block *block = malloc(byte_count);
  if (block)
    memset(block + 1, 0, byte_count - sizeof *block);
  return block;
}

void *pp_allocate_memory(pp_pool *pool, size_t count, size_t size) {
  size_t byte_count = 0;
  pp_pool_block *block =
      compute_block_size(count, size, &byte_count) ? allocate_block(byte_count) : nullptr;
  if (!block) {
    pool->has_failed = true;
    return nullptr;
  }
  pp_advise_huge_pages(block, byte_count);
  return attach_block(pool, block);
}

void *pp_resize_memory(pp_pool *pool, void *memory, size_t count, size_t size) {
  size_t byte_count = 0;
  pp_pool_block *old_block = detach_block(pool, memory);
  pp_pool_block *block =
      compute_block_size(count, size, &byte_count) ? realloc(old_block, byte_count) : nullptr;
  if (block)
    return attach_block(pool, block);
  if (old_block)
    attach_block(pool, old_block);
  pool->has_failed = true;
  return nullptr;
}

void pp_free_memory(pp_pool *pool, void *memory) {
  free(detach_block(pool, memory));
}

void *pp_clone_memory(pp_pool *pool, const void *memory, size_t count, size_t size) {
  void *copy = memory ? pp_allocate_memory(pool, count, size) : nullptr;
  return copy ? memcpy(copy, memory, count * size) : nullptr;
}

char *pp_copy_text(pp_pool *pool, const char *text, size_t size) {
  char *copy = PP_ALLOCATE(pool, char, size + 1);
  if (copy && size)
    memcpy(copy, text, size);
  return copy;
}

void pp_free_pool(pp_pool *pool) {
  for (pp_pool_block *block = pool->newest_block, *older; block; block = older) {
    older = block->older;
    free(block);
  }
  *pool = (pp_pool){};
}
