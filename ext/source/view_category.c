#include "ext/source/view_category.h"

pp_status pp_find_view_category(pp_task *task, const pp_source *source, const pp_views *views,
                                size_t view_index, const pp_category **color) {
  size_t category_count = source->category_count, best_index = category_count;
  PP_SCOPED_POOL(scratch);
  pp_view_color *colors = PP_ALLOCATE(&scratch, pp_view_color, category_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t c = 0; c < category_count; c++)
    colors[c] = (pp_view_color){source->categories[c].codes, source->categories[c].is_variable};
  PP_TRY(pp_choose_view_color(task, views, view_index, colors, category_count, &best_index));
  *color = best_index < category_count ? &source->categories[best_index] : nullptr;
  return PP_OK;
}
