#include "ext/vtab/result_cache_internal.h"

#include "ext/sqlite/cache_lifetime.h"
#include "ext/sqlite/conversion.h"

#include <math.h>
#include <string.h>

/* Comparing this many bytes takes as long as joining a row. The rest of a state is compared by its
 * checksums. */
constexpr size_t MAX_COMPARED_BYTES = 4096;
constexpr size_t ROWS_PER_POLL = 1024;

/* A block of this many values stays in the CPU cache until it is scored. */
constexpr size_t VALUES_PER_BLOCK = 32768;

static const char NUMERIC_CHARACTERS[] = "0123456789+-.eE \t\n\v\f\r";

void pp_append_result_row(pp_result *result, const pp_value *values, size_t value_count) {
  for (size_t i = 0; i < value_count; i++)
    pp_append_value(&result->pool, &result->values, values[i]);
  result->row_count++;
}

static uint64_t hash_argument(pp_value value) {
  if (value.type == PP_BYTES)
    return pp_compute_state_fingerprint((const unsigned char *)value.bytes, value.size);
  return pp_hash_value(value);
}

static bool is_same_argument(pp_value a, pp_value b) {
  if (a.type != b.type || a.size != b.size)
    return false;
  if (a.type == PP_BYTES && a.size > MAX_COMPARED_BYTES)
    return memcmp(a.bytes, b.bytes, MAX_COMPARED_BYTES) == 0 &&
           hash_argument(a) == hash_argument(b);
  return pp_compare_values(a, b) == 0;
}

bool pp_is_cache_hit(const pp_cached_result *cached, const pp_filter_request *request) {
  if (!cached || (request->used_columns & ~cached->result.used_columns) ||
      request->argument_count != cached->argument_count)
    return false;
  for (int i = 0; i < request->argument_count; i++)
    if (!is_same_argument(cached->arguments[i], request->arguments[i]))
      return false;
  return true;
}

static pp_status compute_result(pp_call *call, const pp_table_function *function,
                                const pp_filter_request *request, pp_result *result) {
  if (request->arguments[0].type == PP_TEXT ||
      (function->open_sources && request->arguments[1].type == PP_TEXT))
    PP_TRY(pp_check_cache_lifetimes(call));
  pp_request source_request = function->request;
  if (function->is_keyed) {
    source_request.stream = PP_REQUIRED;
    source_request.needs_keys = pp_is_column_used(result, 0);
  }
  if (result->used_columns & function->lazy_columns && source_request.rows == PP_UNUSED)
    source_request.rows = PP_OPTIONAL;
  PP_TRY(function->open_sources
             ? function->open_sources(call, request->argument_count, request->sql_values,
                                      source_request, result)
             : pp_open_source(call, &result->pool, request->argument_count, request->sql_values,
                              source_request, &result->source));
  const pp_state *state = &result->source.state;
  if (result->source.is_null ||
      (source_request.fit == PP_REQUIRED && !pp_has_directions(&state->fit) && !function->is_keyed))
    return PP_OK;
  if (function->is_keyed && request->plan_flags & PP_PLAN_KEY_EQUALITY &&
      state->dataset.keys.count < state->dataset.row_count)
    return pp_set_input_error(&call->task,
                              "these rows have no key, so id is NULL and would match nothing; "
                              "name a column with the option \"key\"");
  PP_TRY(function->fill_result(call, result));
  return pp_check_allocations(&result->pool);
}

pp_status pp_create_cached_result(pp_call *call, const pp_virtual_table *vtab,
                                  const pp_filter_request *request, pp_cached_result **cached) {
  pp_cached_result *entry = *cached = sqlite3_malloc(sizeof *entry);
  if (!entry)
    return PP_NO_MEMORY;
  call->connection->created_cache_count++;
  *entry = (pp_cached_result){.vtab = vtab,
                              .result.used_columns = request->used_columns,
                              .argument_count = request->argument_count,
                              .loaded_row = SIZE_MAX};
  /* A large state is copied last, when the memory of its fit is free. */
  PP_TRY(compute_result(call, vtab->function, request, &entry->result));
  for (int i = 0; i < request->argument_count; i++) {
    pp_value *argument = &entry->arguments[i];
    *argument = request->arguments[i];
    entry->argument_hash = pp_mix_bits(entry->argument_hash + hash_argument(*argument) + 1);
    if (argument->type >= PP_TEXT)
      argument->bytes = pp_copy_text(&entry->result.pool, argument->bytes, argument->size);
  }
  PP_TRY(pp_check_allocations(&entry->result.pool));
  entry->is_streaming = vtab->function->is_keyed && entry->result.source.stream;
  return PP_OK;
}

void pp_free_cached_result(pp_cached_result *cached) {
  if (!cached)
    return;
  pp_rewind_stream(&cached->result.source);
  pp_free_pool(&cached->result.pool);
  sqlite3_free(cached);
}

static pp_status read_block(pp_call *call, pp_cached_result *cached, size_t max_row_count) {
  pp_result *result = &cached->result;
  pp_dataset block;
  PP_TRY(pp_read_block(call, &result->source, max_row_count, &block));
  result->source.state.dataset = block;
  result->row_count = block.row_count;
  cached->loaded_row = SIZE_MAX;
  return PP_OK;
}

pp_status pp_load_first_block(pp_call *call, pp_cached_result *cached, bool should_load_all) {
  pp_rewind_stream(&cached->result.source);
  cached->result.first_row = cached->result.row_count = 0;
  cached->is_streaming = !should_load_all;
  return should_load_all ? read_block(call, cached, SIZE_MAX) : pp_load_next_block(call, cached);
}

pp_status pp_load_next_block(pp_call *call, pp_cached_result *cached) {
  pp_result *result = &cached->result;
  result->first_row += result->row_count;
  return read_block(call, cached,
                    pp_divide_round_up(VALUES_PER_BLOCK,
                                       result->source.state.fit.preparation.encoder.feature_count));
}

/* Computes a hash that is equal for any two values that SQLite may compare as equal, such as 7.5
 * and '75e-1'. Numeric-looking text is converted through `echo_statement`, so that it rounds
 * exactly as in an SQL comparison. */
static pp_status hash_with_affinity(pp_call *call, sqlite3_stmt **echo_statement, pp_value value,
                                    uint64_t *hash) {
  if (value.type == PP_TEXT && value.size > 0 &&
      !value.bytes[strspn(value.bytes, NUMERIC_CHARACTERS)]) {
    if (!*echo_statement)
      PP_TRY(pp_prepare_sql(call, echo_statement, "SELECT ?"));
    sqlite3_reset(*echo_statement);
    PP_TRY(pp_bind_value(call, *echo_statement, 1, value));
    PP_TRY(pp_convert_result_code(call, sqlite3_step(*echo_statement)));
    sqlite3_value *sql_value = sqlite3_column_value(*echo_statement, 0);
    sqlite3_value_numeric_type(sql_value);
    PP_TRY(pp_convert_value(sql_value, &value));
  }
  if (value.type == PP_REAL && value.real == floor(value.real) && value.real >= -0x1p63 &&
      value.real < 0x1p63)
    value = pp_make_integer((int64_t)value.real);
  *hash = value.type == PP_INTEGER ? pp_mix_bits((uint64_t)value.integer) : pp_hash_value(value);
  return PP_OK;
}

pp_status pp_seek_row(pp_call *call, pp_cached_result *cached, int plan_flags, pp_value key,
                      size_t *row, const pp_hash_index **hash_index) {
  bool is_secondary_key = plan_flags & PP_PLAN_SECONDARY_KEY;
  int column = is_secondary_key ? cached->vtab->function->secondary_key_column : 0;
  pp_result *result = &cached->result;
  pp_hash_index *row_index = &cached->hash_indexes[is_secondary_key];
  PP_SCOPED_STATEMENT(echo_statement);
  uint64_t hash;
  if (!row_index->bucket_heads) {
    *row_index = pp_create_hash_index(&result->pool, result->row_count);
    PP_TRY(pp_check_allocations(&result->pool));
    for (size_t i = result->row_count; i-- > 0;) {
      if (i % ROWS_PER_POLL == 0)
        PP_TRY(pp_check_interrupt(&call->task));
      PP_TRY(
          hash_with_affinity(call, &echo_statement, pp_get_cached_value(cached, i, column), &hash));
      pp_insert_hash(row_index, hash, i);
    }
  }
  PP_TRY(hash_with_affinity(call, &echo_statement, key, &hash));
  *row = key.type == PP_NULL ? SIZE_MAX : pp_get_first_candidate(row_index, hash);
  *hash_index = row_index;
  return PP_OK;
}
