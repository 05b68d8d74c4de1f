/* Conversion of SQL values to the cells of categorical and date columns. */
#ifndef PP_INPUT_TYPED_VALUES_H
#define PP_INPUT_TYPED_VALUES_H

#include "ext/input/scanner.h"

/* Returns the Unix time of ISO text or of a number in any pp_date_encoding; otherwise NaN. */
double pp_read_date(sqlite3_value *value);

/* Whether most values of a date column can be converted, without guessing a pp_date_order. */
bool pp_has_readable_dates(const pp_parsed_column *column, bool allows_local_dates);

/* Selects the order that the values require. Returns false if some were parsed with the other. */
bool pp_resolve_date_order(pp_local_dates *dates);

/* Converts the block of a categorical or date column, in place, to level indices or Unix times.
 * Call it once for each block. An allocation failure is recorded in the scanner's pool. */
void pp_convert_block(pp_scanner *scanner, pp_parsed_column *column);

#endif
