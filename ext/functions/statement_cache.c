#include "ext/functions/statement_cache_internal.h"

#include "ext/sqlite/cache_lifetime.h"

static void free_statement_cache(void *data) {
  pp_statement_cache *cache = data;
  if (--cache->reference_count > 0)
    return;
  sqlite3_finalize(cache->json_each);
  pp_clear_model_cache(&cache->decoded_models);
  pp_pool pool = cache->pool;
  pp_free_pool(&pool);
}

pp_statement_cache *pp_get_statement_cache(pp_call *call, sqlite3_context *context) {
  pp_statement_cache *cache = pp_get_statement_data(call, context);
  if (cache)
    return cache;
  pp_pool pool = {};
  cache = PP_ALLOCATE(&pool, pp_statement_cache, 1);
  if (!cache)
    return nullptr;
  *cache = (pp_statement_cache){.pool = pool, .reference_count = 2};
  pp_set_statement_data(call, context, cache, free_statement_cache);
  return cache;
}
