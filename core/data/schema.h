/* The names, types and notations of the user's columns. */
#ifndef PP_DATA_SCHEMA_H
#define PP_DATA_SCHEMA_H

#include "core/data/levels.h"

constexpr size_t PP_NO_COLUMN = SIZE_MAX;

/* The values are part of the serialized format. A data set has only the first three types. */
typedef enum pp_column_type : uint8_t {
  PP_NUMERIC,
  PP_CATEGORICAL, /* cells are level indices */
  PP_DATE,        /* cells are Unix seconds */
  PP_IDENTIFIER,
  PP_FREE_TEXT,
} pp_column_type;

/* The decimal separators in a column's text. The values are part of the serialized format. */
typedef enum pp_separator_flags : unsigned {
  PP_HAS_POINTS = 1,
  PP_HAS_COMMAS = 2,
  PP_BOTH_SEPARATORS = PP_HAS_POINTS | PP_HAS_COMMAS,
  PP_ASSUMED_POINTS = 4, /* ambiguous text such as '1.500' was parsed as 1.5 by default */
} pp_separator_flags;

/* How the numbers of a column were written as text. */
typedef struct pp_notation {
  pp_separator_flags decimal_separators;
  const char *unit; /* empty if there is no unit */
} pp_notation;

typedef struct pp_column {
  const char *name;
  pp_column_type type;
  pp_notation notation;

  /* Of a categorical column. A data set to which a fit is applied must start from a clone of the
   * fit's levels, so that their indices agree. */
  pp_levels *levels;

  bool is_code;      /* a key or code, which is a variable only if the option `columns` names it */
  bool is_indicator; /* in an encoded data set: the 0/1 indicator of a level */
} pp_column;

/* Assignment shares the columns. */
typedef struct pp_schema {
  size_t column_count;
  pp_column *columns;
} pp_schema;

static inline pp_column pp_make_numeric_column(const char *name) {
  return (pp_column){.name = name, .type = PP_NUMERIC, .notation.unit = ""};
}

static inline size_t pp_count_levels(const pp_column *column) {
  return column->type == PP_CATEGORICAL ? column->levels->names.count : 0;
}

/* Returns a deep copy. Check `pool` for allocation failure before use. */
pp_schema pp_clone_schema(pp_pool *pool, const pp_schema *schema);

/* Returns whether any column has a unit or a recorded decimal separator. */
bool pp_has_notations(const pp_schema *schema);

/* Returns the index of the column `name`, or PP_NO_COLUMN. ASCII case is ignored, and so is
 * surrounding whitespace if there is no closer match. A NULL name matches nothing. */
size_t pp_find_schema_column(const pp_schema *schema, const char *name);

/* Sets column_indices[j] to the column of `actual` that has the name of column j of `expected`.
 * Returns the first j that has no column of its own, or PP_NO_COLUMN if all are matched. */
size_t pp_match_columns(const pp_schema *expected, const pp_schema *actual, size_t *column_indices);

#endif
