/* File import through the sqlite3 shell, and the repair hints in the resulting error messages. */
#ifndef TESTS_SUPPORT_SQL_IMPORTS_H
#define TESTS_SUPPORT_SQL_IMPORTS_H

#include "tests/support/sql.h"

/* Imports `text` as the table t. `mode` holds the quoted shell commands that precede .import. */
void import_with_shell(sqlite3 *db, const char *text, const char *mode);

/* Creates the view that the connection's error offers, and replaces the table t with its rows. */
void apply_repair_hint(sqlite3 *db);

#endif
