/* cmocka, with self-registering tests and assertions that print their operands. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Tests run in the order of `source_line`. The variable TEST_FILTER selects them by a glob. */
void register_test(struct CMUnitTest test, int source_line);

/* Returns the number of failures. */
int run_registered_tests();

#define TEST_WITH_FIXTURE(name, setup, teardown)                                                   \
  static void name(void **state);                                                                  \
  [[gnu::constructor]] static void register_##name() {                                             \
    register_test((struct CMUnitTest)cmocka_unit_test_setup_teardown(name, setup, teardown),       \
                  __LINE__);                                                                       \
  }                                                                                                \
  static void name([[maybe_unused]] void **state)
#define TEST(name) TEST_WITH_FIXTURE(name, nullptr, nullptr)

/* Defines a function that main calls instead of run_registered_tests. */
extern int (*test_main)();
#define TEST_MAIN()                                                                                \
  static int run_program();                                                                        \
  [[gnu::constructor]] static void register_main() {                                               \
    test_main = run_program;                                                                       \
  }                                                                                                \
  static int run_program(void)

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

/* assert_near takes an absolute tolerance and assert_close a relative one. Both fail on NaN. */
#define assert_near(actual, expected, tolerance)                                                   \
  check_within_tolerance(actual, expected, tolerance, #actual, __FILE__, __LINE__)
#define assert_close(actual, expected, relative)                                                   \
  check_within_tolerance(actual, expected, fabs((double)(expected)) * (relative), #actual,         \
                         __FILE__, __LINE__)

/* assert_compare(error, <, 1e-9) prints both operands if it fails. */
#define assert_compare(left, operator, right)                                                      \
  do {                                                                                             \
    const double left_value = (double)(left), right_value = (double)(right);                       \
    if (!(left_value operator right_value))                                                        \
      fail_msg("%s %s %s is false: %.15g and %.15g", #left, #operator, #right, left_value,         \
               right_value);                                                                       \
  } while (0)

static inline void check_within_tolerance(double actual, double expected, double tolerance,
                                          const char *expression, const char *file, int line) {
  if (!(fabs(actual - expected) <= tolerance)) {
    print_error("%s is %.15g, not %.15g within %g\n", expression, actual, expected, tolerance);
    _fail(file, line);
  }
}

#endif
