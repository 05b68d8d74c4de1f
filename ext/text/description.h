/* Descriptions of directions and views. An allocation failure is recorded in `pool`, and gives "".
 */
#ifndef PP_TEXT_DESCRIPTION_H
#define PP_TEXT_DESCRIPTION_H

#include "core/views/views.h"

/* Returns a phrase such as "weight and displacement against mpg", or for a contrast "width relative
 * to length". */
const char *pp_format_axis_name(pp_pool *pool, const pp_fit *fit, size_t direction);

/* Returns the value of pp_views.kind. */
const char *pp_get_view_kind_name(pp_view_kind kind);

/* Returns one sentence. */
const char *pp_format_view_description(pp_pool *pool, const pp_view *view);

/* Returns the level that `feature` indicates, "(missing)" or "(other)"; NULL for a number. */
pp_value pp_get_feature_level(const pp_preparation *preparation, size_t feature);

/* Returns a name such as "tenure" or "contract = monthly", or NULL on allocation failure. */
const char *pp_format_feature_name(pp_pool *pool, const pp_preparation *preparation,
                                   size_t feature);

#endif
