/* States and models, and their serialization. sql/manual/format.md specifies the byte layout. */
#ifndef PP_SERIALIZATION_STATE_H
#define PP_SERIALIZATION_STATE_H

#include "core/model/fit.h"

/* The specified options, by name. A list option repeats its name for each element. */
typedef struct pp_settings {
  pp_value_list names, values;
} pp_settings;

/* A model is a state without rows. */
typedef struct pp_state {
  pp_settings settings;
  pp_fit fit;
  bool has_rows;
  pp_dataset dataset; /* includes rows with missing values */
} pp_state;

/* Returns whether `state` has rows that are not yet fitted. An aggregate defers the fit until it is
 * needed. */
static inline bool pp_is_fit_deferred(const pp_state *state) {
  return state->has_rows && state->fit.kind == PP_FIT_DEFERRED;
}

/* Returns the serialized size in bytes, which includes the rows only if state->has_rows. */
size_t pp_compute_state_size(const pp_state *state);

pp_status pp_write_state(pp_task *task, const pp_state *state, unsigned char *bytes);

/* `bytes` is untrusted, and `state` keeps no pointers into it. Without `should_read_rows` the rows
 * are skipped, but has_rows and the schema of the data set are still set. The moments of a model
 * with no directions are NaN. */
pp_status pp_read_state(pp_task *task, pp_pool *pool, const unsigned char *bytes, size_t size,
                        bool should_read_rows, pp_state *state);

/* Returns a digest of the section headers and their checksums, without reading the contents. */
uint64_t pp_compute_state_fingerprint(const unsigned char *bytes, size_t size);

#endif
