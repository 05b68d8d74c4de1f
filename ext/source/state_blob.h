/* Serialization of states to BLOBs, within the connection's SQLITE_LIMIT_LENGTH. */
#ifndef PP_SOURCE_STATE_BLOB_H
#define PP_SOURCE_STATE_BLOB_H

#include "ext/options/spec.h"

/* Returns PP_TOO_BIG if `size` bytes exceed the BLOB limit. */
pp_status pp_check_blob_size(pp_call *call, size_t size);

/* Checks the minimum size of a state that holds `dataset`, before the fit runs. */
pp_status pp_check_dataset_size(pp_call *call, const pp_dataset *dataset);

/* Serializes `state` to `blob`, whose bytes are owned by `pool`. */
pp_status pp_encode_state(pp_call *call, pp_pool *pool, const pp_state *state, pp_value *blob);

/* Serializes `state` directly into the SQL result of `context`, without a copy. */
pp_status pp_set_result_state(pp_call *call, sqlite3_context *context, const pp_state *state);

#endif
