/* The SQL queries that supply the rows of a relation to a scanner. */
#ifndef PP_INPUT_QUERY_H
#define PP_INPUT_QUERY_H

#include "ext/input/scanner.h"

/* Sets `*sql` to the query that selects the fields of `scanner`. */
pp_status pp_build_scan_query(pp_call *call, const pp_relation *relation, const pp_scanner *scanner,
                              const char **sql);

/* Steps `query` until it ends, which sets is_finished, or until buffered_row_count reaches
 * `max_row_count`. */
pp_status pp_scan_rows(pp_call *call, pp_scanner *scanner, sqlite3_stmt *query,
                       size_t max_row_count);

/* Scans all rows, by the fastest available method. */
pp_status pp_scan_table(pp_call *call, const pp_relation *relation, pp_scanner *scanner);

/* If pp_scan_table issued this step of pp_state, appends the row to its scanner and returns true.
 */
bool pp_forward_scan_row(sqlite3_context *context, int argument_count, sqlite3_value **arguments);

#endif
