/* Defects of the input, and the error messages that describe them. A message offers an option or a
 * TEMP view, never SQL that modifies the user's data. */
#ifndef PP_INPUT_DIAGNOSTICS_H
#define PP_INPUT_DIAGNOSTICS_H

#include "ext/input/column_statistics.h"
#include "ext/input/relation.h"

typedef enum pp_diagnostic_code : uint8_t {
  PP_VALID,

  /* A required column that is not numeric. */
  PP_NUMPY_SCALARS,
  PP_VECTOR_VALUES,
  PP_DATE_VALUES,
  PP_INFINITE_VALUES,
  PP_TEXT_VALUES,
  PP_NOT_A_DATE,

  /* Invalid values in a numeric column. */
  PP_UNIT_ROW,
  PP_REPEATED_HEADER,
  PP_BOUND_VALUE,
  PP_UNKNOWN_SUFFIX,
  PP_UNKNOWN_MARKER,
  PP_INFINITE_VALUE,
  PP_SENTINEL_VALUE,
  PP_NEGATIVE_WEIGHT,
  PP_MISSPELLED_CLASS,

  /* Notation. */
  PP_AMBIGUOUS_POINT,
  PP_AMBIGUOUS_COMMA,
  PP_MIXED_SEPARATORS,
  PP_COERCED_THOUSANDS,
  PP_LATE_DECIMAL_COMMA,
  PP_LATE_THOUSANDS_SUFFIX,
  PP_LATE_TYPE_CHANGE,
  PP_MIXED_UNITS,
  PP_PARTIAL_UNIT,
  PP_PARTIAL_BOOLEAN,
  PP_PARTIAL_DURATION,
  PP_PERCENT_AMONG_FRACTIONS,
  PP_PERCENT_AMONG_PERCENTAGES,
  PP_UNIT_MISMATCH,
  PP_MISSING_PERCENT_SIGN,
  PP_KELVIN_MISMATCH,
  PP_SEPARATOR_MISMATCH,

  /* The table as a whole. */
  PP_NO_ROWS,
  PP_CARRIAGE_RETURNS,
  PP_WRONG_SEPARATOR,
  PP_SEPARATOR_LINE,
  PP_HEADER_AS_LEVEL,
  PP_NO_VARIABLES,
  PP_ONE_TEXT_COLUMN,
  PP_ONLY_VECTORS,
  PP_ONLY_CATEGORIES,
  PP_TOTALS_ROW,
  PP_MEANS_ROW,

  /* Notes, which are never errors. */
  PP_SENTINEL_NOTE,
  PP_FIRST_NOTE = PP_SENTINEL_NOTE,
  PP_DATE_NOTE,
  PP_SPELLING_NOTE,
} pp_diagnostic_code;

typedef enum pp_row_statistic {
  PP_ROW_SD,
  PP_ROW_MIN,
  PP_ROW_MAX,
  PP_ROW_STATISTIC_COUNT
} pp_row_statistic;

/* The message template of `code` determines which fields are used. */
typedef struct pp_diagnostic {
  pp_diagnostic_code code;
  const char *column_name;
  pp_example_value example, other_example;
  size_t count, other_count;
  pp_value unit;
  double min_value, max_value;
  pp_value_list values;                                 /* the values that the repair replaces */
  bool suggests_title;                                  /* a title may precede the header */
  size_t statistic_row_numbers[PP_ROW_STATISTIC_COUNT]; /* beside a summary row; 0 if absent */
} pp_diagnostic;

/* Returns PP_OK for PP_VALID, and otherwise sets the error. `relation` is NULL unless the input is
 * a table or view. */
pp_status pp_report_diagnostic(pp_call *call, const pp_relation *relation,
                               pp_diagnostic diagnostic);

/* Appends the hint for a title or comment above the header to the error message. */
void pp_append_title_hint(pp_call *call, const pp_relation *relation);

/* Returns the `reason` of pp_columns, or NULL for a variable. */
const char *pp_get_status_name(pp_column_status status);

#endif
