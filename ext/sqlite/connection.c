#include "ext/sqlite/connection.h"

pp_connection *pp_create_connection(sqlite3 *db) {
  pp_connection *connection = sqlite3_malloc(sizeof *connection);
  if (connection)
    *connection = (pp_connection){.db = db, .reference_count = 1};
  return connection;
}

void pp_release_connection(void *connection) {
  pp_connection *state = connection;
  if (--state->reference_count == 0) {
    pp_free_pool(&state->spec_pool);
    sqlite3_free(state);
  }
}
