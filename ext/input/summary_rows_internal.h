/* Detection of summary rows, such as totals and means, above or below the data of a spreadsheet. */
#ifndef PP_INPUT_SUMMARY_ROWS_INTERNAL_H
#define PP_INPUT_SUMMARY_ROWS_INTERNAL_H

#include "ext/input/diagnostics.h"
#include "ext/input/scanner.h"

/* Updates column->boundary_values from the current block, before it is cleared. */
void pp_record_boundary_values(const pp_scanner *scanner, pp_parsed_column *column);

/* A row with missing values is examined only if `allows_missing`, since it is otherwise not fitted.
 */
pp_diagnostic pp_diagnose_summary_rows(const pp_scanner *scanner,
                                       const pp_parsed_column *const *variables,
                                       size_t variable_count, bool allows_missing);

#endif
