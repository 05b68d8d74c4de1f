/* Profiles of every row of a source. */
#ifndef PP_SOURCE_SOURCE_PROFILES_H
#define PP_SOURCE_SOURCE_PROFILES_H

#include "core/cluster/profiles.h"
#include "ext/source/source.h"

typedef pp_status pp_block_visitor(pp_task *task, void *context, const pp_dataset *block);

/* Visits each block of the source's stream, or its data set if it has no stream. */
pp_status pp_visit_all_rows(pp_call *call, pp_source *source, pp_block_visitor *visit_block,
                            void *context);

/* Groups the rows by their cluster in `fit`, or by their class if `fit` is null. A table of more
 * than `sample` rows is read again, which needs a requested stream. */
pp_status pp_profile_source(pp_call *call, pp_pool *pool, pp_source *source, const pp_fit *fit,
                            pp_profiles *profiles);

/* False for a state that has dropped rows, whose profiles are estimates from its sample. */
static inline bool pp_has_exact_profiles(const pp_source *source) {
  return source->table_name || !source->state.dataset.summary;
}

#endif
