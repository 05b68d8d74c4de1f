/* The notation (decimal separator and unit) of numeric columns, and its compatibility with a model
 * and with other states. */
#ifndef PP_INPUT_NOTATION_H
#define PP_INPUT_NOTATION_H

#include "ext/input/diagnostics.h"
#include "ext/input/scanner.h"

void pp_set_model_column(pp_parsed_column *column, const pp_column *model_column);

/* Returns the decimal separator for a column whose own values do not determine it. */
pp_decimal_separator pp_infer_default_separator(const pp_scanner *scanner);

/* Decides what the suffix K means. Returns false if it was parsed as kelvin and means thousands. */
bool pp_resolve_k_suffix(pp_column_statistics *statistics);

/* Resolves the decimal separator and the suffix K of each parsed column, and sets is_misparsed. */
void pp_resolve_notations(pp_scanner *scanner);

/* Detects ambiguous numbers, mixed units, and a unit that differs from the model's. */
pp_diagnostic pp_diagnose_notation(const pp_parsed_column *column);

/* Returns an error if `unit` is incompatible with `fitted_unit`. An empty unit denotes none. */
pp_status pp_check_unit(pp_call *call, const char *name, pp_value unit, const char *fitted_unit);

/* Sets the notations in `schema`, whose variables are the `candidates` with is_stored_as_variable.
 */
pp_status pp_record_notations(pp_pool *pool, const pp_parsed_column *candidates,
                              size_t candidate_count, pp_schema *schema);

/* Merges the notation of column column_indices[j] of `source` into column j of `merged`. */
pp_status pp_merge_notations(pp_call *call, pp_pool *pool, pp_dataset *merged,
                             const pp_dataset *source, const size_t *column_indices);

#endif
