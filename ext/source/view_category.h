/* The categorical column by which a view is colored. */
#ifndef PP_SOURCE_VIEW_CATEGORY_H
#define PP_SOURCE_VIEW_CATEGORY_H

#include "core/views/views.h"
#include "ext/source/source.h"

/* Sets `*color` to the categorical column that best matches the view at `view_index`, or to NULL.
 * `source` must be opened with needs_categories. */
pp_status pp_find_view_category(pp_task *task, const pp_source *source, const pp_views *views,
                                size_t view_index, const pp_category **color);

#endif
