/* Detection of class labels and levels that are misspellings of other labels. */
#ifndef PP_INPUT_SPELLING_INTERNAL_H
#define PP_INPUT_SPELLING_INTERNAL_H

#include "ext/input/diagnostics.h"

/* Detects a rare label that differs from a frequent one only by case or by a typo. An allocation
 * failure is recorded in `pool`. */
pp_diagnostic pp_diagnose_spelling(pp_pool *pool, const char *column_name,
                                   const pp_value_counts *labels);

/* As pp_diagnose_spelling, among the levels of `texts`, in which case is already ignored. */
pp_diagnostic pp_diagnose_level_spelling(pp_pool *pool, const pp_value_counts *texts);

#endif
