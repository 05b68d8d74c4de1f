/* Validation of the rows that a sink has received from a table. */
#ifndef PP_INPUT_VALIDATION_H
#define PP_INPUT_VALIDATION_H

#include "ext/input/diagnostics.h"
#include "ext/input/row_sink.h"

/* Returns `status`. If the sink tolerates errors, stores the first input error in `*error` instead.
 */
pp_status pp_tolerate_error(pp_call *call, const pp_row_sink *sink, pp_status status,
                            const char **error);

/* Validates the values of the variables and of the weight column. */
pp_status pp_validate_values(pp_call *call, pp_row_sink *sink);

/* Runs pp_validate_values and, unless a model is applied, the table-level checks. */
pp_status pp_validate_table(pp_call *call, pp_row_sink *sink);

/* Call after an option has matched no column. Replaces or extends that error if an incorrect import
 * is the likely cause. */
pp_status pp_report_import_error(pp_call *call, const pp_relation *relation);

#endif
