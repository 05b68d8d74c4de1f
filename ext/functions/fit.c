/* pp_fit and pp_model: convert a source to a state or to a model. */
#include "ext/functions/functions.h"
#include "ext/functions/statement_cache_internal.h"
#include "ext/source/source.h"
#include "ext/source/state_blob.h"
#include "ext/sqlite/cache_lifetime.h"
#include "ext/sqlite/conversion.h"

static pp_status return_state(pp_call *call, sqlite3_context *context, int argument_count,
                              sqlite3_value **arguments) {
  const pp_request request = {.fit = PP_OPTIONAL, .rows = PP_REQUIRED, .needs_keys = true};
  pp_source source;
  PP_TRY(pp_open_source(call, &call->pool, argument_count, arguments, request, &source));
  if (source.is_null)
    return PP_OK;
  if (source.table_name) {
    PP_TRY(pp_check_dataset_size(call, &source.state.dataset));
    PP_TRY(pp_fit_state(call, &call->pool, &source.spec, &source.state));
    if (source.state.fit.kind == PP_FIT_FAILED)
      return PP_DEGENERATE_DATA;
  }
  return pp_set_result_state(call, context, &source.state);
}

void pp_execute_fit(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, "pp_fit");
  pp_end_function_call(&call, context, return_state(&call, context, argument_count, arguments));
}

/* Sets `*model` to the serialized model, owned by the pool of `call`. It stays NULL for a NULL
 * source. */
static pp_status build_model(pp_call *call, int argument_count, sqlite3_value **arguments,
                             pp_value *model) {
  const pp_request request = {.fit = PP_REQUIRED};
  pp_source source;
  PP_TRY(pp_open_source(call, &call->pool, argument_count, arguments, request, &source));
  if (source.is_null)
    return PP_OK;
  source.state.has_rows = false;
  return pp_encode_state(call, &call->pool, &source.state, model);
}

/* Fits each (table, spec) pair once per statement. Every row then uses the same model, even if the
 * statement modifies the table. */
static pp_status get_table_model(pp_call *call, pp_statement_cache *cache, int argument_count,
                                 sqlite3_value **arguments, pp_value *model) {
  pp_value table_name, spec = pp_make_null();
  PP_TRY(pp_convert_value(arguments[0], &table_name));
  if (argument_count > 1)
    PP_TRY(pp_convert_value(arguments[1], &spec));
  for (size_t i = 0; i < cache->fitted_models.count; i += 3)
    if (pp_compare_values(table_name, pp_get_value(&cache->fitted_models, i)) == 0 &&
        pp_compare_values(spec, pp_get_value(&cache->fitted_models, i + 1)) == 0) {
      *model = pp_get_value(&cache->fitted_models, i + 2);
      return PP_OK;
    }
  PP_TRY(pp_check_cache_lifetimes(call));
  PP_TRY(build_model(call, argument_count, arguments, model));
  pp_append_value(&cache->pool, &cache->fitted_models, table_name);
  pp_append_value(&cache->pool, &cache->fitted_models, spec);
  pp_append_value(&cache->pool, &cache->fitted_models, *model);
  return pp_check_allocations(&cache->pool);
}

static pp_status return_model(pp_call *call, sqlite3_context *context, int argument_count,
                              sqlite3_value **arguments) {
  pp_statement_cache *cache = pp_get_statement_cache(call, context);
  if (!cache)
    return PP_NO_MEMORY;
  pp_value model = pp_make_null();
  bool is_table = (argument_count == 1 || argument_count == 2) &&
                  sqlite3_value_type(arguments[0]) == SQLITE_TEXT;
  PP_TRY(is_table ? get_table_model(call, cache, argument_count, arguments, &model)
                  : build_model(call, argument_count, arguments, &model));
  pp_set_result_value(context, model);
  return PP_OK;
}

void pp_execute_model(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, "pp_model");
  pp_end_function_call(&call, context, return_model(&call, context, argument_count, arguments));
}
