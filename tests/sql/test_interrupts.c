/* Every call can be interrupted at each point where it polls the host. The benchmarks measure the
 * latency. */
#include "tests/faults/faults.h"
#include "tests/support/sql_calls.h"

#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sqlite3 *active_db;
static fault_injector interrupt_fault; /* each request is an interrupt checkpoint */

static void interrupt_when_armed() {
  if (should_fail_request(&interrupt_fault))
    sqlite3_interrupt(active_db);
}

static int handle_progress(void *) {
  return should_fail_request(&interrupt_fault);
}

/* Interrupts `sql` at checkpoints with geometrically increasing spacing. The call must end within
 * `max_delay` further checkpoints. Only sqlite3_interrupt may arrive too late to take effect. */
static long interrupt_at_checkpoints(sqlite3 *db, const char *sql, long max_delay) {
  execute_call(db, sql);
  arm_fault(&interrupt_fault, 0, false);
  call_result baseline = execute_call(db, sql);
  long checkpoint_count = interrupt_fault.request_count, block_count = heap_fault.live_count,
       interrupt_count = 0;
  for (long checkpoint = 1; checkpoint <= checkpoint_count; checkpoint += 1 + checkpoint / 3) {
    arm_fault(&interrupt_fault, checkpoint, false);
    call_result result = execute_call(db, sql);
    bool is_late = !disarm_fault(&interrupt_fault) ||
                   (clock_callback && checkpoint > checkpoint_count - max_delay &&
                    is_same_call_result(result, baseline));
    if (!is_late &&
        (result.code != SQLITE_INTERRUPT || interrupt_fault.request_count > checkpoint + max_delay))
      fail_msg("interrupted at checkpoint %ld of %ld, returned code %d at checkpoint %ld\n  in: %s",
               checkpoint, checkpoint_count, result.code, (long)interrupt_fault.request_count, sql);
    assert_compare(thread_fault.live_count, ==, 0);
    assert_null(sqlite3_next_stmt(db, nullptr));
    interrupt_count += result.code == SQLITE_INTERRUPT;
  }
  /* The connection caches the last parsed spec, so blocks are counted after a complete run. */
  assert_true(is_same_call_result(execute_call(db, sql), baseline));
  assert_int_equal(heap_fault.live_count, block_count);
  return interrupt_count;
}

static void interrupt_every_call(sqlite3 *db, long max_delay) {
  long interrupt_count = 0;
  for (const char *const *call = VALID_CALLS; *call; call++)
    interrupt_count += interrupt_at_checkpoints(db, *call, max_delay);
  print_message("%ld calls were stopped\n", interrupt_count);
  assert_compare(interrupt_count, >, 0);
}

static int set_up_database(void **state) {
  *state = active_db = create_call_tables(open_database(":memory:"));
  is_clock_running = true;
  return 0;
}

static int tear_down_database(void **state) {
  clock_callback = nullptr;
  disarm_fault(&interrupt_fault);
  close_database(*state);
  return 0;
}

#define DATABASE_TEST(name) TEST_WITH_FIXTURE(name, set_up_database, tear_down_database)

/* One poll reads the clock several times, and the first poll of a call only starts the timer. */
constexpr int CLOCK_READS_PER_POLL = 4;

DATABASE_TEST(sqlite3_interrupt_stops_every_call_at_its_next_poll) {
  clock_callback = interrupt_when_armed;
  interrupt_every_call(active_db, CLOCK_READS_PER_POLL);
}

DATABASE_TEST(sqlite3_interrupt_stops_calls_on_large_tables) {
  create_large_tables(active_db);
  clock_callback = interrupt_when_armed;
  for (const char *const *call = LARGE_CALLS; *call; call++)
    assert_compare(interrupt_at_checkpoints(active_db, *call, CLOCK_READS_PER_POLL), >, 0);
}

DATABASE_TEST(nonzero_progress_handler_result_stops_every_call) {
  sqlite3_progress_handler(active_db, 500, handle_progress, nullptr);
  interrupt_every_call(active_db, 2);
}

DATABASE_TEST(progress_handler_stops_nested_statements) {
  is_clock_running = false;
  sqlite3_progress_handler(active_db, 5, handle_progress, nullptr);
  interrupt_every_call(
      active_db,
      20); /* SQLite also invokes the handler for the steps accumulated by the outer statements */
}

static bool has_just_polled;
static int tick_count;

static int trace_statement(unsigned, void *, void *, void *) {
  has_just_polled = true;
  return 0;
}

/* Advances the clock during computation, but not while the host is being polled. */
static void advance_clock_between_polls() {
  is_clock_running = !has_just_polled;
  tick_count += is_clock_running;
  has_just_polled = false;
}

DATABASE_TEST(infrequent_progress_handler_stops_call_promptly) {
  constexpr int TICKS_PER_200_MS = 10;
  sqlite3_trace_v2(active_db, SQLITE_TRACE_STMT, trace_statement, nullptr);
  sqlite3_progress_handler(active_db, 1000000, handle_progress, nullptr);
  clock_callback = advance_clock_between_polls;
  arm_fault(&interrupt_fault, 1, true);
  assert_error(active_db, "interrupted",
               "SELECT * FROM pp_test('t', '{\"replicates\": 9999, \"threads\": 1}')");
  assert_in_range(tick_count, 1, TICKS_PER_200_MS);
}

static int authorize_reads_only(void *, int action, const char *, const char *, const char *,
                                const char *) {
  return action == SQLITE_SELECT || action == SQLITE_READ ? SQLITE_OK : SQLITE_DENY;
}

DATABASE_TEST(interrupt_works_with_read_only_authorizer) {
  const char *call = "SELECT * FROM pp_eigen('t')";
  execute_sql(active_db, "%s", call);
  sqlite3_set_authorizer(active_db, authorize_reads_only, nullptr);
  clock_callback = interrupt_when_armed;
  assert_compare(interrupt_at_checkpoints(active_db, call, CLOCK_READS_PER_POLL), >, 0);
}

DATABASE_TEST(interrupted_aggregate_skips_fit) {
  generate_table(active_db, "many", 5000, 2, "normal()");
  const char *call = "SELECT pp_state('{\"threads\": 2}', x1, x2) FROM many";
  sqlite3_progress_handler(active_db, 1000, handle_progress, nullptr);
  arm_fault(&thread_fault, 0, false);
  arm_fault(&interrupt_fault, 20, true); /* about two thirds through the rows */
  assert_int_equal(execute_call(active_db, call).code, SQLITE_INTERRUPT);
  assert_int_equal(thread_fault.request_count, 0);
}

static bool has_workers;

static void interrupt_workers() {
  has_workers |= thread_fault.live_count > 0;
  if (has_workers)
    sqlite3_interrupt(active_db);
}

DATABASE_TEST(interrupt_stops_worker_threads) {
  generate_table(active_db, "many", 3000, 3, "normal()");
  const char *const calls[] = {
      "SELECT * FROM pp_test('many', '{\"threads\": 3}')",
      "SELECT * FROM pp_test('t', '{\"threads\": 3, \"replicates\": 1000000}')",
  };
  clock_callback = interrupt_workers;
  for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
    has_workers = false;
    assert_int_equal(execute_call(active_db, calls[i]).code, SQLITE_INTERRUPT);
    assert_int_equal(thread_fault.live_count, 0);
  }
}

/* Reads from `descriptor` until end of file, TIMEOUT_MS without data, or the output contains
 * `expected`. */
static const char *read_output_until(int descriptor, const char *expected) {
  constexpr int TIMEOUT_MS = 120000;
  const char *output = "";
  char buffer[4096];
  ssize_t size;
  while (!(expected && strstr(output, expected)) &&
         poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, TIMEOUT_MS) == 1 &&
         (size = read(descriptor, buffer, sizeof buffer)) > 0)
    output = format_text("%s%.*s", output, (int)size, buffer);
  return output;
}

/* Executes `call` in a child process with stdout and stderr redirected to `child_fd`, and returns
 * its output. */
static const char *capture_call_output(const char *call, int parent_fd, int child_fd) {
  pid_t child = fork();
  if (child == 0)
    _exit(dup2(child_fd, STDOUT_FILENO) < 0 || dup2(child_fd, STDERR_FILENO) < 0 ||
          execute_call(active_db, call).code != SQLITE_DONE);
  close(child_fd);
  const char *output = read_output_until(parent_fd, nullptr);
  close(parent_fd);
  int status = -1;
  waitpid(child, &status, 0);
  assert_int_equal(status, 0);
  return output;
}

static const char *capture_terminal_output(const char *call) {
  int parent_fd, child_fd;
  assert_int_equal(openpty(&parent_fd, &child_fd, nullptr, nullptr, nullptr), 0);
  return capture_call_output(call, parent_fd, child_fd);
}

static const char LONG_CALL[] =
    "SELECT * FROM pp_test('t', '{\"replicates\": 59, \"threads\": 1}') WHERE k = 1";

DATABASE_TEST(long_call_draws_and_erases_progress_bar) {
  const char *output = capture_terminal_output(LONG_CALL), *erase_sequence = "\r\033[K";
  assert_contains(output,
                  "\rpp_test: testing [###   ...%...\rpp_test: testing [##################");
  assert_string_equal(output + strlen(output) - strlen(erase_sequence), erase_sequence);
  assert_null(strchr(output, '\n'));
}

DATABASE_TEST(short_calls_and_pipes_have_no_progress_bar) {
  int pipe_fds[2];
  assert_int_equal(pipe(pipe_fds), 0);
  assert_string_equal(capture_call_output(LONG_CALL, pipe_fds[0], pipe_fds[1]), "");
  is_clock_running = false;
  assert_string_equal(capture_terminal_output(LONG_CALL), "");
}

static void write_to_terminal(int terminal, const char *text) {
  assert_int_equal(write(terminal, text, strlen(text)), strlen(text));
}

/* The extension without fault injection, for a test with the real clock and a query that would run
 * for hours. */
static const char *release_extension_path;

TEST(control_c_interrupts_query_and_shell_remains_usable) {
  const char *command =
      format_text("SQLITE_HISTORY=/dev/null exec %s -init sql/data/samples.sql -cmd '.load %s'",
                  get_shell_command(), release_extension_path);
  int terminal;
  pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
  assert_compare(child, >=, 0);
  if (child == 0)
    _exit(execl("/bin/sh", "sh", "-c", command, (char *)nullptr));
  assert_contains(read_output_until(terminal, "sqlite> "), "sqlite> ");
  write_to_terminal(
      terminal, "SELECT * FROM pp_test('cars', '{\"replicates\": 1000000, \"threads\": 2}');\n");
  assert_contains(read_output_until(terminal, "%"), "pp_test: testing [");
  write_to_terminal(terminal, "\003");
  assert_contains(read_output_until(terminal, "sqlite> "), "interrupted");
  write_to_terminal(terminal, "SELECT max(n) || ' rows' FROM pp_eigen('iris');\n");
  assert_contains(read_output_until(terminal, "150 rows"), "150 rows");
  close(terminal);
  waitpid(child, nullptr, 0);
}

TEST_MAIN() {
  release_extension_path = format_text("%s", get_extension_path());
  enable_fault_injection();
  return run_registered_tests();
}
