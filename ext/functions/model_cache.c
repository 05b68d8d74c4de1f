#include "ext/functions/model_cache_internal.h"

#include <string.h>

/* The cache is cleared when total_bytes exceeds this limit. */
constexpr size_t MAX_CACHE_BYTES = 64 << 20;

pp_model *pp_retain_model(pp_model *model) {
  model->reference_count++;
  return model;
}

void pp_release_model(void *model) {
  pp_model *decoded_model = model;
  if (--decoded_model->reference_count == 0) {
    pp_pool pool = decoded_model->pool;
    pp_free_pool(&pool);
  }
}

void pp_clear_model_cache(pp_model_cache *cache) {
  for (size_t i = 0; i < cache->fingerprints.values.count; i++)
    pp_release_model(cache->models[i]);
  pp_free_pool(&cache->pool);
  *cache = (pp_model_cache){};
}

static pp_status decode_model(pp_call *call, pp_value blob, pp_model **decoded) {
  PP_SCOPED_POOL(pool);
  pp_state state;
  pp_spec spec;
  PP_TRY(pp_read_state(&call->task, &pool, (const unsigned char *)blob.bytes, blob.size, false,
                       &state));
  if (state.has_rows)
    return pp_set_input_error(&call->task,
                              "this is a state, whose rows SQLite would copy for every call; "
                              "store pp_model(state), and pass that instead");
  PP_TRY(pp_deserialize_spec(call, &call->pool, &state.settings, &spec));
  pp_model *model = *decoded = pp_allocate_memory(&pool, 1, sizeof *model + blob.size);
  PP_TRY(pp_check_allocations(&pool));
  *model = (pp_model){.reference_count = 1,
                      .fit = state.fit,
                      .has_notations = pp_has_notations(&state.fit.preparation.schema),
                      .prepared_row = pp_create_prepared_row(&pool, &state.fit.preparation),
                      .scores = PP_ALLOCATE(&pool, double, state.fit.direction_count),
                      .alpha = spec.options.alpha,
                      .size = blob.size};
  PP_TRY(pp_check_allocations(&pool));
  model->is_numeric = true;
  for (size_t j = 0; j < state.fit.preparation.schema.column_count; j++)
    model->is_numeric &= state.fit.preparation.schema.columns[j].type == PP_NUMERIC;
  memcpy(model->bytes, blob.bytes, blob.size);
  model->pool = pool;
  pool = (pp_pool){};
  return PP_OK;
}

/* Takes over the reference to `model`, unless the result is an error. */
static pp_status insert_model(pp_model_cache *cache, pp_value fingerprint, pp_model *model) {
  if (cache->total_bytes > MAX_CACHE_BYTES)
    pp_clear_model_cache(cache);
  size_t count = cache->fingerprints.values.count;
  if (count == cache->capacity) {
    pp_model **models =
        pp_resize_memory(&cache->pool, cache->models, 4 * count + 4, sizeof(pp_model *));
    PP_TRY(pp_check_allocations(&cache->pool));
    cache->models = models;
    cache->capacity = 4 * count + 4;
  }
  size_t index = pp_intern_value(&cache->pool, &cache->fingerprints, fingerprint);
  if (index == SIZE_MAX)
    return PP_NO_MEMORY;
  if (index < count) /* a fingerprint collision evicts the earlier model */
    pp_release_model(cache->models[index]);
  cache->models[index] = model;
  cache->total_bytes += model->size;
  return PP_OK;
}

static bool has_equal_bytes(const pp_model *model, pp_value blob) {
  return model->size == blob.size && memcmp(model->bytes, blob.bytes, blob.size) == 0;
}

pp_status pp_get_decoded_model(pp_call *call, pp_model_cache *cache, pp_value blob,
                               pp_model **model) {
  *model = cache->fingerprints.values.count == 1 ? cache->models[0] : nullptr;
  if (*model && has_equal_bytes(*model, blob))
    return PP_OK;
  pp_value fingerprint = pp_make_integer(
      (int64_t)pp_compute_state_fingerprint((const unsigned char *)blob.bytes, blob.size));
  size_t index = pp_find_in_dictionary(&cache->fingerprints, fingerprint);
  *model = index == SIZE_MAX ? nullptr : cache->models[index];
  if (*model && has_equal_bytes(*model, blob))
    return PP_OK;
  PP_TRY(decode_model(call, blob, model));
  pp_status status = insert_model(cache, fingerprint, *model);
  if (status != PP_OK)
    pp_release_model(*model);
  return status;
}
