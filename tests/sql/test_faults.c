/* Fails each allocation in sequence, both transiently and persistently. The result must be the
 * baseline or SQLITE_NOMEM, nothing may leak, and the connection must remain usable. */
#include "tests/faults/faults.h"
#include "tests/support/sql_calls.h"

#include <execinfo.h>
#include <pthread.h>

/* Also evicts the connection's cached spec, so that each trial parses its spec. */
static const char HEALTH_CHECK_SQL[] = "SELECT pp_state('{}', NULL, NULL)";

/* Replicates repeat the same allocations thousands of times, so after EXHAUSTIVE_REQUEST_COUNT
 * requests, one is failed only if its call stack is new. Slow calls are failed only at call sites
 * (the innermost SITE_DEPTH frames) that no earlier call reached. */
constexpr int EXHAUSTIVE_REQUEST_COUNT = 1000;
constexpr int MAX_TRIALS = 8000;
constexpr int MAX_STACK_DEPTH = 24;
constexpr int SITE_DEPTH = 5;

typedef struct integer_set {
  size_t count;
  uint64_t members[MAX_TRIALS];
} integer_set;

static integer_set trials, stacks, sites;
static bool is_slow;

/* Inserts `member`, and returns whether it was absent. */
static bool insert_member(integer_set *destination, uint64_t member) {
  for (size_t i = destination->count; i-- > 0;)
    if (destination->members[i] == member)
      return false;
  assert_compare(destination->count, <, MAX_TRIALS);
  destination->members[destination->count++] = member;
  return true;
}

static uint64_t hash_stack(void *const *frames, int depth) {
  uint64_t digest = 0;
  while (depth-- > 0)
    digest = digest * 1000003 + (uintptr_t)frames[depth];
  return digest;
}

static void plan_trial(long request) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  void *frames[MAX_STACK_DEPTH] = {};
  int depth = backtrace(frames, MAX_STACK_DEPTH);
  pthread_mutex_lock(&lock);
  bool is_new_stack = insert_member(&stacks, hash_stack(frames, depth));
  bool is_new_site = is_new_stack && insert_member(&sites, hash_stack(frames, SITE_DEPTH));
  if (is_slow ? is_new_site : is_new_stack || request <= EXHAUSTIVE_REQUEST_COUNT)
    insert_member(&trials, (uint64_t)request);
  pthread_mutex_unlock(&lock);
}

/* Returns how many trials ended in SQLITE_NOMEM. */
static long fail_each_allocation(sqlite3 *db, fault_injector *injector, const char *sql) {
  execute_sql(db, HEALTH_CHECK_SQL);
  trials.count = stacks.count = 0;
  arm_fault(injector, 0, false);
  injector->request_callback = plan_trial;
  call_result baseline = execute_call(db, sql);
  injector->request_callback = nullptr;
  execute_sql(db, HEALTH_CHECK_SQL);
  long block_count = heap_fault.live_count, nomem_count = 0;
  for (size_t i = 0; i < 2 * trials.count; i += 1 + is_slow) {
    long request = (long)trials.members[i / 2];
    arm_fault(injector, request, i % 2);
    call_result result = execute_call(db, sql);
    bool is_nomem = disarm_fault(injector) && result.code == SQLITE_NOMEM;
    if (!is_nomem && !is_same_call_result(result, baseline))
      fail_msg("request %ld: code %d, %s\n  in: %s", request, result.code, sqlite3_errmsg(db), sql);
    assert_int_equal(execute_call(db, HEALTH_CHECK_SQL).code, SQLITE_DONE);
    if (heap_fault.live_count != block_count || thread_fault.live_count != 0 ||
        sqlite3_next_stmt(db, nullptr))
      fail_msg("request %ld: leaked a block, a thread or a statement\n  in: %s", request, sql);
    nomem_count += is_nomem;
  }
  assert_true(is_same_call_result(execute_call(db, sql), baseline));
  return nomem_count;
}

static void fail_every_call(fault_injector *injector, const char *const *calls, int expected_code) {
  long sqlite_block_count = sqlite_fault.live_count, heap_block_count = heap_fault.live_count,
       nomem_count = 0;
  for (; *calls; calls++) {
    sqlite3 *db = create_call_tables(open_database(":memory:"));
    if (execute_call(db, *calls).code != expected_code)
      fail_msg("%s\n  in: %s", sqlite3_errmsg(db), *calls);
    nomem_count += fail_each_allocation(db, injector, *calls);
    close_database(db);
    if (sqlite_fault.live_count != sqlite_block_count || heap_fault.live_count != heap_block_count)
      fail_msg("memory leaked after closing the connection\n  in: %s", *calls);
  }
  print_message("%ld failures ended in SQLITE_NOMEM\n", nomem_count);
  assert_compare(nomem_count, >, 0);
}

TEST(malloc_failures_are_handled) {
  fail_every_call(&heap_fault, VALID_CALLS, SQLITE_DONE);
}

TEST(malloc_failures_are_handled_on_large_tables) {
  sqlite3 *db = create_large_tables(open_database(":memory:"));
  is_slow = true;
  long nomem_count = 0;
  for (const char *const *call = LARGE_CALLS; *call; call++) {
    assert_int_equal(execute_call(db, *call).code, SQLITE_DONE);
    nomem_count += fail_each_allocation(db, &heap_fault, *call);
  }
  is_slow = false;
  print_message("%ld failures ended in SQLITE_NOMEM\n", nomem_count);
  assert_compare(nomem_count, >, 0);
  close_database(db);
}

TEST(sqlite_allocation_failures_are_handled) {
  fail_every_call(&sqlite_fault, VALID_CALLS, SQLITE_DONE);
}

TEST(allocation_failures_are_handled_on_error_paths) {
  fail_every_call(&heap_fault, INVALID_CALLS, SQLITE_ERROR);
  fail_every_call(&sqlite_fault, INVALID_CALLS, SQLITE_ERROR);
}

TEST(sqlite_allocation_failures_are_handled_during_polling) {
  is_clock_running = true;
  fail_every_call(&sqlite_fault, (const char *[]){"SELECT * FROM pp_eigen('t', 'pca')", nullptr},
                  SQLITE_DONE);
  is_clock_running = false;
}

TEST(sqlite_allocation_failures_are_handled_during_loading) {
  long block_count = sqlite_fault.live_count;
  bool has_failed = true;
  for (long failure_index = 1; has_failed; failure_index++) {
    sqlite3 *db = nullptr;
    assert_int_equal(sqlite3_open(":memory:", &db), SQLITE_OK);
    sqlite3_enable_load_extension(db, 1);
    arm_fault(&sqlite_fault, failure_index, false);
    int code = sqlite3_load_extension(db, get_extension_path(), nullptr, nullptr);
    if (code == SQLITE_OK)
      code = execute_call(db, "SELECT * FROM pp_eigen(NULL)").code;
    has_failed = disarm_fault(&sqlite_fault);
    assert_true(has_failed || code == SQLITE_DONE);
    assert_int_equal(sqlite3_load_extension(db, get_extension_path(), nullptr, nullptr), SQLITE_OK);
    assert_rows(db, "0", "SELECT count(*) FROM pp_eigen(NULL)");
    close_database(db);
    assert_int_equal(sqlite_fault.live_count, block_count);
  }
}

TEST(thread_creation_failure_does_not_change_result) {
  sqlite3 *db = open_database(":memory:");
  generate_table(db, "many", 2000, 3, "normal()");
  const char *call = "SELECT * FROM pp_vectors('many', '{\"threads\": 4}')";
  arm_fault(&thread_fault, 0, false);
  call_result baseline = execute_call(db, call);
  long thread_start_count = thread_fault.request_count;
  assert_compare(baseline.code, ==, SQLITE_DONE);
  assert_compare(thread_start_count, >=, 3);
  for (long trial = 0; trial < 2 * thread_start_count; trial++) {
    arm_fault(&thread_fault, 1 + trial / 2, trial % 2);
    assert_true(is_same_call_result(execute_call(db, call), baseline));
    assert_true(disarm_fault(&thread_fault));
    assert_compare(thread_fault.live_count, ==, 0);
  }
  assert_compare(fail_each_allocation(db, &heap_fault, call), >,
                 0); /* with worker threads running */
  close_database(db);
}

TEST_MAIN() {
  enable_fault_injection();
  close_database(open_database(":memory:")); /* SQLite retains a few blocks after its first use */
  return run_registered_tests();
}
