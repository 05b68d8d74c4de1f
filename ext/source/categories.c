#include "ext/source/categories_internal.h"

#include "ext/input/header.h"

/* `column` is PP_NO_COLUMN for the classes. */
static pp_status add_category(pp_task *task, pp_pool *pool, pp_source *source, const char *name,
                              size_t column) {
  const pp_dataset *dataset = &source->state.dataset;
  pp_value_counts levels = {.max_distinct_count = PP_MAX_CATEGORY_LEVELS};
  uint8_t *codes = PP_ALLOCATE(pool, uint8_t, dataset->row_count);
  PP_TRY(pp_check_interrupt(task));
  for (size_t i = 0; i < dataset->row_count && !levels.has_overflowed && !pool->has_failed; i++) {
    pp_value value = column == PP_NO_COLUMN
                         ? pp_canonicalize_label(pp_get_value(&dataset->classes, i))
                         : pp_get_cell_value(dataset, column, i);
    codes[i] =
        (uint8_t)(value.type == PP_NULL ? PP_NO_LEVEL : pp_count_value(pool, &levels, value));
  }
  if (levels.has_overflowed || pp_get_distinct_count(&levels) < 2)
    pp_free_memory(pool, codes);
  else
    source->categories[source->category_count++] =
        (pp_category){name, column < dataset->column_count, levels.dictionary.values, codes};
  return pp_check_allocations(pool);
}

pp_status pp_find_categories(pp_task *task, pp_pool *pool, pp_source *source) {
  const pp_dataset *dataset = &source->state.dataset;
  source->categories = PP_ALLOCATE(pool, pp_category, dataset->schema.column_count + 1);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < dataset->schema.column_count; j++)
    if (dataset->schema.columns[j].type != PP_DATE)
      PP_TRY(add_category(task, pool, source, dataset->schema.columns[j].name, j));
  const char *class_name = pp_get_option_text(&source->spec, PP_OPTION_CLASS);
  if (dataset->classes.count == 0 ||
      (class_name && pp_is_matched_by_option(&source->spec, PP_OPTION_EXCLUDE, class_name)))
    return PP_OK;
  return add_category(task, pool, source, class_name ? class_name : "class", PP_NO_COLUMN);
}
