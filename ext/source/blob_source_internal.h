/* A source that is a state or a model. */
#ifndef PP_SOURCE_BLOB_SOURCE_INTERNAL_H
#define PP_SOURCE_BLOB_SOURCE_INTERNAL_H

#include "ext/source/source.h"

/* Completes and resolves source->spec, and refits if its options change the fit. */
pp_status pp_open_blob_source(pp_call *call, pp_pool *pool, pp_value blob, pp_request request,
                              pp_source *source);

/* Sets the index of `spec` to the one that the request fixes, if any. `stored` is
 * that of a stored state. */
pp_status pp_apply_required_index(pp_call *call, pp_pool *pool, pp_request request,
                                  const pp_estimator *stored, pp_spec *spec);

#endif
