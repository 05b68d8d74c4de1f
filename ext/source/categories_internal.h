#ifndef PP_SOURCE_CATEGORIES_INTERNAL_H
#define PP_SOURCE_CATEGORIES_INTERNAL_H

#include "ext/source/source.h"

/* Returns the value of a cell: a level's name, or else a number. */
static inline pp_value pp_get_cell_value(const pp_dataset *dataset, size_t column, size_t row) {
  double cell = dataset->columns[column][row];
  return pp_is_categorical(dataset, column)
             ? pp_get_level_name(dataset->schema.columns[column].levels, cell)
             : pp_make_numeric_value(cell);
}

/* Sets source->categories from the columns and classes of its dataset. */
pp_status pp_find_categories(pp_task *task, pp_pool *pool, pp_source *source);

#endif
