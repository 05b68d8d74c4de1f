/* Key, class and color columns, whose values are not converted to variables. */
#ifndef PP_INPUT_LABELS_H
#define PP_INPUT_LABELS_H

#include "ext/input/scanner.h"

/* Like pp_convert_label, but preserves 'NA', whose meaning depends on the whole column. */
pp_status pp_convert_raw_label(sqlite3_value *value, pp_value *converted);

/* Collectors whose target is a pp_value_list. */
pp_collect_function pp_collect_key, pp_collect_label, pp_collect_color;

/* Parses the ambiguous values in `colors`, such as '1.500', which were collected as text. An
 * allocation failure is recorded in `pool`. */
void pp_resolve_color_values(pp_pool *pool, pp_decimal_separator separator, pp_value_list *colors);

bool pp_is_na_label(pp_value label);

/* Flags that determine whether 'NA' is a level or a missing value. They must be zero-initialized.
 */
typedef struct pp_na_flags {
  bool has_na, has_two_letter_code, has_other_label;
} pp_na_flags;

void pp_record_label(pp_na_flags *flags, pp_value label);
void pp_record_labels(pp_na_flags *flags, const pp_value_list *labels);

/* Whether further rows could still make 'NA' a level. */
static inline bool pp_is_na_undecided(pp_na_flags flags) {
  return flags.has_na && !flags.has_two_letter_code && !flags.has_other_label;
}

/* 'NA' is a level if all other labels are codes of two uppercase letters, as in 'EU', 'AS', 'NA'.
 */
static inline bool pp_is_na_level(pp_na_flags flags) {
  return flags.has_two_letter_code && !flags.has_other_label;
}

/* Applies pp_is_na_level to all of `labels`. */
bool pp_has_na_level(const pp_value_list *labels);

/* Replaces each 'NA' in `labels` with NULL. */
void pp_nullify_na_labels(pp_value_list *labels);

/* Replaces each 'NA' class label of the dataset with NULL, unless its summary has already counted
 * that class. */
pp_status pp_nullify_na_class(pp_call *call, pp_dataset *dataset);

/* Appends a value that is only drawn. Long text is truncated, and ends in a hash of the whole so
 * that distinct values stay distinct. */
void pp_append_display_value(pp_pool *pool, pp_value_list *list, pp_value value);
pp_collect_function pp_collect_display_key, pp_collect_display_label;

#endif
