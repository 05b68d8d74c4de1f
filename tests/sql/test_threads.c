/* Concurrent use of connections from multiple threads. `make sanitize-threads` runs this under
 * ThreadSanitizer. */
#include "tests/support/sql_calls.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

constexpr size_t THREAD_COUNT = 6;

#define THREE_THREADS_OPTION "\"threads\": 3"

/* Calls whose inputs are large enough to start worker threads. */
static const char *const THREADED_CALLS[] = {
    "SELECT * FROM pp_vectors('many', '{" THREE_THREADS_OPTION "}')",
    "SELECT * FROM pp_vectors('many', '{\"index\": \"qf\", " THREE_THREADS_OPTION "}')",
    "SELECT * FROM pp_vectors('many', '{\"index\": \"jf\", \"h\": 1, " THREE_THREADS_OPTION "}')",
    "SELECT * FROM pp_vectors('many', '{\"refine\": 2, " THREE_THREADS_OPTION "}')",
    "SELECT * FROM pp_test('few', '{\"replicates\": 59, " THREE_THREADS_OPTION "}') WHERE k = 1",
    "SELECT sum(p1) FROM pp_project('long', '{\"index\": \"fobi\", " THREE_THREADS_OPTION "}')",
};

typedef struct client {
  sqlite3 *db;
  size_t index;
  call_result results[MAX_CALLS];
} client;

static sqlite3 *open_database_with_tables() {
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  generate_table(db, "many", 1200, 3, "normal() + i % 2");
  generate_table(db, "few", 100, 3, "normal() + i % 2");
  execute_sql(db, "CREATE VIEW long AS SELECT a.x1, b.x2, a.x3 * b.x3 AS x3, a.x1 + b.x2 AS total "
                  "FROM many a, few b WHERE b.rowid < 40");
  return db;
}

static void run_in_threads(void *(*thread_function)(void *), client *clients) {
  pthread_t threads[THREAD_COUNT];
  for (size_t i = 0; i < THREAD_COUNT; i++) {
    clients[i].index = i;
    assert_int_equal(pthread_create(&threads[i], nullptr, thread_function, &clients[i]), 0);
  }
  for (size_t i = 0; i < THREAD_COUNT; i++)
    assert_int_equal(pthread_join(threads[i], nullptr), 0);
}

static void *execute_small_calls(void *data) {
  client *current_client = data;
  sqlite3 *db =
      current_client->db ? current_client->db : create_call_tables(open_database(":memory:"));
  for (size_t i = 0; VALID_CALLS[i]; i++)
    current_client->results[i] = execute_call(db, VALID_CALLS[i]);
  if (!current_client->db)
    close_database(db);
  return nullptr;
}

static void assert_baseline_results(const client *clients) {
  for (size_t i = 0; i < THREAD_COUNT; i++)
    for (size_t call = 0; VALID_CALLS[call]; call++)
      assert_true(is_same_call_result(clients[i].results[call], get_baseline_results()[call]));
}

static atomic_bool is_open;

/* The store is relaxed, so the extension itself must order its constructors before calls from other
 * threads. */
static void *open_library(void *data) {
  sqlite3_vfs *vfs = data;
  void *library = vfs->xDlOpen(vfs, get_extension_path());
  atomic_store_explicit(&is_open, true, memory_order_relaxed);
  return library;
}

/* Must run first, so that the initial loads of the extension are concurrent too. */
TEST(each_thread_loads_and_calls_every_function) {
  static client clients[THREAD_COUNT];
  pthread_t loader_thread;
  assert_int_equal(pthread_create(&loader_thread, nullptr, open_library, sqlite3_vfs_find(nullptr)),
                   0);
  while (!atomic_load_explicit(&is_open, memory_order_relaxed))
    sched_yield();
  run_in_threads(execute_small_calls, clients);
  void *library = nullptr;
  assert_int_equal(pthread_join(loader_thread, &library), 0);
  assert_non_null(library);
  assert_baseline_results(clients);
}

TEST(threads_share_one_connection) {
  static client clients[THREAD_COUNT];
  sqlite3 *db = create_call_tables(open_database(":memory:"));
  for (size_t i = 0; i < THREAD_COUNT; i++)
    clients[i].db = db;
  run_in_threads(execute_small_calls, clients);
  assert_baseline_results(clients);
  close_database(db);
}

static void *execute_threaded_calls(void *data) {
  client *current_client = data;
  for (size_t i = 0; i < ARRAY_LENGTH(THREADED_CALLS); i++) {
    size_t call = (current_client->index + i) % ARRAY_LENGTH(THREADED_CALLS);
    current_client->results[call] = execute_call(current_client->db, THREADED_CALLS[call]);
  }
  return nullptr;
}

TEST(each_connection_has_its_own_workers) {
  static client serial_client, clients[THREAD_COUNT];
  for (size_t i = 0; i < THREAD_COUNT; i++)
    serial_client.db = clients[i].db = open_database_with_tables();
  execute_threaded_calls(&serial_client);
  run_in_threads(execute_threaded_calls, clients);
  for (size_t i = 0; i < THREAD_COUNT; i++) {
    for (size_t call = 0; call < ARRAY_LENGTH(THREADED_CALLS); call++) {
      assert_int_equal(serial_client.results[call].code, SQLITE_DONE);
      assert_true(is_same_call_result(clients[i].results[call], serial_client.results[call]));
    }
    close_database(clients[i].db);
  }
}

TEST(parallel_calls_on_large_tables_are_deterministic) {
  sqlite3 *db = create_large_tables(open_database(":memory:"));
  for (const char *const *call = LARGE_CALLS; *call; call++) {
    call_result first = execute_call(db, *call);
    assert_compare(first.code, ==, SQLITE_DONE);
    assert_true(is_same_call_result(execute_call(db, *call), first));
  }
  close_database(db);
}

TEST(wide_fit_is_independent_of_thread_count) {
  sqlite3 *db = open_database(":memory:");
  generate_table(db, "wide", 1100, 200, "uniform()");
  assert_queries_equal(
      db, 0, "SELECT * FROM pp_vectors('wide', '{\"index\": \"fobi\", \"threads\": 1}')",
      "SELECT * FROM pp_vectors('wide', '{\"index\": \"fobi\", " THREE_THREADS_OPTION "}')");
  close_database(db);
}
