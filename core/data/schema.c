#include "core/data/schema.h"

#include <string.h>

pp_schema pp_clone_schema(pp_pool *pool, const pp_schema *schema) {
  pp_schema copy = *schema;
  copy.columns = pp_clone_memory(pool, copy.columns, copy.column_count, sizeof *copy.columns);
  for (size_t j = 0; j < copy.column_count && !pool->has_failed; j++) {
    pp_column *column = &copy.columns[j];
    column->levels = column->levels ? pp_clone_levels(pool, column->levels) : nullptr;
    column->name = pp_copy_text(pool, column->name, strlen(column->name));
    if (*column->notation.unit)
      column->notation.unit =
          pp_copy_text(pool, column->notation.unit, strlen(column->notation.unit));
    else
      column->notation.unit = "";
  }
  return copy;
}

bool pp_has_notations(const pp_schema *schema) {
  for (size_t j = 0; j < schema->column_count; j++)
    if (schema->columns[j].notation.decimal_separators || *schema->columns[j].notation.unit)
      return true;
  return false;
}

size_t pp_find_schema_column(const pp_schema *schema, const char *name) {
  size_t trimmed_match = PP_NO_COLUMN;
  pp_value key = pp_make_text(name), trimmed_key = pp_trim_value(key);
  for (size_t j = 0; name && j < schema->column_count; j++) {
    pp_value candidate = pp_make_text(schema->columns[j].name);
    if (candidate.type == PP_NULL ||
        !pp_is_equal_ignoring_case(pp_trim_value(candidate), trimmed_key))
      continue;
    if (pp_is_equal_ignoring_case(candidate, key))
      return j;
    trimmed_match = pp_min(trimmed_match, j);
  }
  return trimmed_match;
}

size_t pp_match_columns(const pp_schema *expected, const pp_schema *actual,
                        size_t *column_indices) {
  bool is_same_order = true; /* the usual case, which takes linear time */
  for (size_t j = 0; j < expected->column_count; j++) {
    const char *name = expected->columns[j].name,
               *actual_name = j < actual->column_count ? actual->columns[j].name : nullptr;
    column_indices[j] =
        actual_name && strcmp(actual_name, name) == 0 ? j : pp_find_schema_column(actual, name);
    if (column_indices[j] == PP_NO_COLUMN)
      return j;
    is_same_order &= column_indices[j] == j;
    for (size_t previous = 0; !is_same_order && previous < j; previous++)
      if (column_indices[previous] == column_indices[j])
        return j;
  }
  return PP_NO_COLUMN;
}
