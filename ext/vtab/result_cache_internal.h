/* The cached result of a function for one argument list. A cursor retains its latest result,
 * because a join calls xFilter again for every outer row. */
#ifndef PP_VTAB_RESULT_CACHE_INTERNAL_H
#define PP_VTAB_RESULT_CACHE_INTERNAL_H

#include "ext/vtab/module_internal.h"

typedef struct pp_filter_request {
  int plan_flags, argument_count;
  uint64_t used_columns;
  sqlite3_value **sql_values;
  pp_value arguments[PP_ARGUMENT_COLUMN_COUNT];
} pp_filter_request;

typedef struct pp_cached_result {
  const pp_virtual_table *vtab;
  pp_result result;
  pp_value arguments[PP_ARGUMENT_COLUMN_COUNT];
  int argument_count;
  uint64_t argument_hash; /* makes rowids distinct across argument lists */
  uint64_t plan_id;       /* identifies one call site in one statement */

  size_t loaded_row;
  bool is_streaming, has_previous_seek;
  pp_hash_index hash_indexes[2]; /* on column 0 and on the secondary key; built on first use */
} pp_cached_result;

/* The caller frees `*cached` regardless of the status. pp_free_cached_result and pp_is_cache_hit
 * accept NULL. */
pp_status pp_create_cached_result(pp_call *call, const pp_virtual_table *vtab,
                                  const pp_filter_request *request, pp_cached_result **cached);
void pp_free_cached_result(pp_cached_result *cached);

bool pp_is_cache_hit(const pp_cached_result *cached, const pp_filter_request *request);

/* For a streaming result. pp_load_first_block loads the first block, or with `should_load_all`
 * loads every row and ends streaming. pp_load_next_block loads an empty block at the end of the
 * stream. */
pp_status pp_load_first_block(pp_call *call, pp_cached_result *cached, bool should_load_all);
pp_status pp_load_next_block(pp_call *call, pp_cached_result *cached);

/* `column` must not be a lazy column. */
static inline pp_value pp_get_cached_value(pp_cached_result *cached, size_t row, int column) {
  const pp_virtual_table *vtab = cached->vtab;
  if (vtab->function->load_row && cached->loaded_row != row && column > 0 &&
      column != vtab->function->secondary_key_column)
    vtab->function->load_row(&cached->result, cached->loaded_row = row);
  if (vtab->function->get_value)
    return vtab->function->get_value(&cached->result, row, column);
  return pp_get_value(&cached->result.values, row * (size_t)vtab->column_count + (size_t)column);
}

/* Sets `*row` to the first row whose key column may equal `key`, and `*hash_index` to the index
 * that chains the other candidates. */
pp_status pp_seek_row(pp_call *call, pp_cached_result *cached, int plan_flags, pp_value key,
                      size_t *row, const pp_hash_index **hash_index);

#endif
