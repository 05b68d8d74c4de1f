#include "ext/source/state_blob.h"

pp_status pp_check_blob_size(pp_call *call, size_t size) {
  size_t limit = sqlite3_limit(call->db, SQLITE_LIMIT_LENGTH, -1);
  if (size <= limit)
    return PP_OK;
  return pp_set_error(
      &call->task, PP_TOO_BIG,
      "the result needs at least %zu bytes, over this connection's BLOB limit of %zu. "
      "A state holds its rows: lower \"sample\", or pass the name of a table or view to "
      "pp_eigen, pp_project or pp_model instead, or use fewer rows or columns",
      size, limit);
}

pp_status pp_check_dataset_size(pp_call *call, const pp_dataset *dataset) {
  pp_state unfitted_state = {
      .fit.preparation = pp_make_preparation(dataset), .has_rows = true, .dataset = *dataset};
  return pp_check_blob_size(call, pp_compute_state_size(&unfitted_state));
}

pp_status pp_encode_state(pp_call *call, pp_pool *pool, const pp_state *state, pp_value *blob) {
  size_t size = pp_compute_state_size(state);
  PP_TRY(pp_check_blob_size(call, size));
  unsigned char *bytes = PP_ALLOCATE(pool, unsigned char, size);
  *blob = (pp_value){.type = PP_BYTES, .bytes = (const char *)bytes, .size = size};
  return bytes ? pp_write_state(&call->task, state, bytes) : PP_NO_MEMORY;
}

pp_status pp_set_result_state(pp_call *call, sqlite3_context *context, const pp_state *state) {
  size_t size = pp_compute_state_size(state);
  PP_TRY(pp_check_blob_size(call, size));
  unsigned char *bytes = sqlite3_malloc64(size);
  pp_status status = bytes ? pp_write_state(&call->task, state, bytes) : PP_NO_MEMORY;
  if (status == PP_OK)
    sqlite3_result_blob64(context, bytes, size, sqlite3_free);
  else
    sqlite3_free(bytes);
  return status;
}
