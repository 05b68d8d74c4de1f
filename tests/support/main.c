/* The entry point of every test program, and the list of its registered tests. */
#include "tests/support/check.h"

#include <stdlib.h>

constexpr size_t MAX_TESTS = 128;
static struct CMUnitTest tests[MAX_TESTS];
static int source_lines[MAX_TESTS];
static size_t test_count;

int (*test_main)(void) = run_registered_tests;

void register_test(struct CMUnitTest test, int source_line) {
  if (test_count == MAX_TESTS)
    abort();
  size_t index = test_count++; /* the order of constructors differs between systems */
  for (; index > 0 && source_lines[index - 1] > source_line; index--) {
    tests[index] = tests[index - 1];
    source_lines[index] = source_lines[index - 1];
  }
  tests[index] = test;
  source_lines[index] = source_line;
}

int run_registered_tests() {
  return _cmocka_run_group_tests("tests", tests, test_count, nullptr, nullptr);
}

int main() {
  cmocka_set_test_filter(getenv("TEST_FILTER"));
  return test_main() != 0;
}
