/* Random test data. The generator is that of POSIX erand48, which Windows lacks, and is independent
 * of the extension's random streams. */
#include "tests/support/sql.h"

#include <stdlib.h>

typedef struct random_generator {
  uint64_t state; /* 48 bits */
} random_generator;

/* Scrambles `seed_value`, because close seeds give a linear congruential generator correlated
 * sequences. */
static void seed_generator(random_generator *random, uint64_t seed_value) {
  random->state = 0;
  for (int shift = 0; shift < 48; shift += 16) {
    seed_value = (seed_value ^ (seed_value >> 29)) * 0x9e3779b97f4a7c15U + 0x2545f4914f6cdd1dU;
    random->state |= seed_value >> 48 << shift;
  }
}

static double draw_uniform(sqlite3_context *context) {
  random_generator *random = sqlite3_user_data(context);
  random->state = (random->state * 0x5deece66dU + 11) & 0xffffffffffffU;
  return (double)random->state * 0x1p-48;
}

static void set_seed(sqlite3_context *context, int, sqlite3_value **arguments) {
  seed_generator(sqlite3_user_data(context), sqlite3_value_int64(arguments[0]));
}

static void return_uniform(sqlite3_context *context, int, sqlite3_value **) {
  sqlite3_result_double(context, draw_uniform(context));
}

/* Box-Muller transform. */
static void return_normal(sqlite3_context *context, int, sqlite3_value **) {
  double radius = sqrt(-2 * log1p(-draw_uniform(context)));
  sqlite3_result_double(context, radius * cos(2 * M_PI * draw_uniform(context)));
}

void register_random_functions(sqlite3 *db) {
  random_generator *random = malloc(sizeof *random);
  assert_non_null(random);
  seed_generator(random, 0);
  int error_code = sqlite3_create_function(db, "uniform", 0, SQLITE_UTF8, random, return_uniform,
                                           nullptr, nullptr) |
                   sqlite3_create_function(db, "normal", 0, SQLITE_UTF8, random, return_normal,
                                           nullptr, nullptr) |
                   sqlite3_create_function_v2(db, "seed", 1, SQLITE_UTF8, random, set_seed, nullptr,
                                              nullptr, free);
  assert_false(error_code);
}

void generate_table(sqlite3 *db, const char *name, int row_count, int column_count,
                    const char *expression) {
  sqlite3_str *values = sqlite3_str_new(nullptr);
  for (int j = 1; j <= column_count; j++)
    sqlite3_str_appendf(values, "%s(SELECT %s FROM (SELECT %d AS j) WHERE i) AS x%d",
                        j > 1 ? ", " : "", expression, j, j); /* WHERE i: evaluate for each row */
  execute_sql(db,
              "CREATE TABLE %s AS WITH RECURSIVE counter(i) AS"
              " (SELECT 1 UNION ALL SELECT i + 1 FROM counter LIMIT %d) SELECT %s FROM counter",
              name, row_count, sqlite3_str_value(values));
  sqlite3_free(sqlite3_str_finish(values));
}
