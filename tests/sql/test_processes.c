/* Process-level guarantees of the private OpenBLAS: it leaves no threads in the host, which may
 * fork or exit during a fit. */
#include "tests/support/sql_calls.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int FORK_COUNT = 40;
constexpr int CHILD_TIMEOUT_SECONDS = 120;

#ifdef __SANITIZE_ADDRESS__
constexpr bool CAN_CHILD_ALLOCATE =
    false; /* another thread may hold the sanitizer's lock at the fork */
#else
constexpr bool CAN_CHILD_ALLOCATE = true;
#endif

static atomic_bool should_stop;
static atomic_int fit_count;

static void *run_fit_loop(void *db) {
  const char *fit = "SELECT * FROM pp_eigen('wide', '{\"index\": \"fobi\", \"threads\": 2}')";
  while (!should_stop) {
    if (execute_call(db, fit).code != SQLITE_DONE)
      abort();
    fit_count++;
  }
  close_database(db);
  return nullptr;
}

static pthread_t start_fit_thread() {
  sqlite3 *db = open_database(":memory:");
  generate_table(db, "wide", 1100, 200, "uniform()");
  pthread_t thread;
  should_stop = false;
  fit_count = 0;
  assert_int_equal(pthread_create(&thread, nullptr, run_fit_loop, db), 0);
  while (fit_count == 0)
    usleep(1000);
  return thread;
}

static void assert_child_succeeds(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

/* A process-wide SQLite mutex stays locked in the child if another thread held it at the fork,
 * which the host must prevent. `locks` is in SQLite's lock order. */
static pid_t fork_with_sqlite_mutexes_held() {
  static const int locks[] = {SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_PRNG,
                              SQLITE_MUTEX_STATIC_LRU, SQLITE_MUTEX_STATIC_PMEM,
                              SQLITE_MUTEX_STATIC_MEM};
  for (size_t i = 0; i < ARRAY_LENGTH(locks); i++)
    sqlite3_mutex_enter(sqlite3_mutex_alloc(locks[i]));
  pid_t child = fork();
  for (size_t i = 0; i < ARRAY_LENGTH(locks); i++)
    sqlite3_mutex_leave(sqlite3_mutex_alloc(locks[i]));
  return child;
}

static void fork_during_wide_fit(sqlite3 *db) {
  const char *query = "SELECT * FROM pp_vectors('cars', 'fobi')";
  call_result expected = execute_call(db, query);
  assert_int_equal(expected.code, SQLITE_DONE);
  pthread_t thread = start_fit_thread();
  for (int fork_count = 0; fork_count < FORK_COUNT || fit_count < 3; fork_count++) {
    pid_t child = fork_with_sqlite_mutexes_held();
    if (child == 0) {
      alarm(CHILD_TIMEOUT_SECONDS);
      _exit(CAN_CHILD_ALLOCATE && !is_same_call_result(execute_call(db, query), expected));
    }
    assert_child_succeeds(child);
  }
  should_stop = true;
  assert_int_equal(pthread_join(thread, nullptr), 0);
}

/* Must run first, while there is only one OpenBLAS buffer: the child inherits it as acquired by a
 * thread that does not exist in the child. */
SQL_TEST(forked_child_can_fit_under_memory_limit) {
  struct rlimit original_limit;
  assert_int_equal(getrlimit(RLIMIT_DATA, &original_limit), 0);
  struct rlimit finite_limit = {original_limit.rlim_cur - 1, original_limit.rlim_max};
  assert_int_equal(setrlimit(RLIMIT_DATA, &finite_limit), 0);
  fork_during_wide_fit(db);
  assert_int_equal(setrlimit(RLIMIT_DATA, &original_limit), 0);
}

SQL_TEST(host_can_fork_during_wide_fit) {
  fork_during_wide_fit(db);
}

static ssize_t write_with_delay(void *, const char *, size_t size) {
  usleep(300000);
  return (ssize_t)size;
}

/* Simulates Python exiting with a daemon thread. Streams are flushed after all library destructors
 * have run. */
TEST(host_can_exit_during_wide_fit) {
  fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(CHILD_TIMEOUT_SECONDS);
    pthread_detach(start_fit_thread());
    fputc('.', fopencookie(nullptr, "w", (cookie_io_functions_t){.write = write_with_delay}));
    exit(0);
  }
  assert_child_succeeds(child);
}

/* Runs in the shell, which loads no other library. A joined thread may remain listed in /proc
 * briefly. */
TEST(no_thread_outlives_a_call_and_no_other_blas_is_loaded) {
  const char *output = capture_command_output(format_text(
      "OPENBLAS_NUM_THREADS=4 %s -bail :memory: '.load %s' '.read sql/data/samples.sql' "
      "\"SELECT count(*) FROM pp_test('cars', json_object('threads', 2))\" "
      "'.shell sleep 0.2; grep Threads /proc/$PPID/status; "
      "grep -c -e blas -e lapack -e gfortran /proc/$PPID/maps' 2>&1",
      get_shell_command(), get_extension_path()));
  assert_contains(output, "Threads:\t1\n0\n");
}
