/* A host that links the extension statically and defines BLAS routines that must not be called. It
 * executes each argument as SQL. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

int sqlite3_ppfisher_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);
void cblas_dgemm(void), dsyevd_();

void cblas_dgemm() {
  abort();
}

void dsyevd_() {
  abort();
}

static int print_row(void *, int column_count, char **values, char **) {
  for (int j = 0; j < column_count; j++)
    puts(values[j] ? values[j] : "");
  return SQLITE_OK;
}

int main(int argument_count, char **arguments) {
  sqlite3 *db = nullptr;
  sqlite3_auto_extension((void (*)(void))sqlite3_ppfisher_init);
  int code = sqlite3_open(":memory:", &db);
  for (int i = 1; i < argument_count && code == SQLITE_OK; i++)
    code = sqlite3_exec(db, arguments[i], print_row, nullptr, nullptr);
  if (code != SQLITE_OK)
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
  sqlite3_close(db);
  return code;
}
