/* A copy of the extension whose allocations, threads and clock a test controls. It is linked from
 * the product's object files with the linker option --wrap. */
#ifndef TESTS_FAULTS_FAULTS_H
#define TESTS_FAULTS_FAULTS_H

#include <stdatomic.h>

#pragma GCC visibility push(default)

typedef struct fault_injector {
  atomic_long request_count, live_count;
  long first_failure; /* 1-based index of the first request to fail; 0 disables failures */
  bool is_persistent;
  void (*request_callback)(long request); /* optional */
} fault_injector;

/* Injectors for the extension's calls of the C allocator, for SQLite's allocator, and for
 * pthread_create. */
extern fault_injector heap_fault, sqlite_fault, thread_fault;

/* If true, each read of the extension's clock advances it by more than the polling interval. If
 * false, the clock is constant and the host is never polled. */
extern bool is_clock_running;

/* If set, called on each read of the clock. */
extern void (*clock_callback)();

/* Makes open_database load this copy. Must be called before any SQLite function. */
void enable_fault_injection();

#pragma GCC visibility pop

static inline void arm_fault(fault_injector *injector, long first_failure, bool is_persistent) {
  injector->request_count = 0;
  injector->first_failure = first_failure;
  injector->is_persistent = is_persistent;
}

/* Increments `request_count`, and returns whether this request must fail. */
static inline bool should_fail_request(fault_injector *injector) {
  long request = ++injector->request_count;
  if (injector->request_callback)
    injector->request_callback(request);
  return injector->first_failure && (injector->is_persistent ? request >= injector->first_failure
                                                             : request == injector->first_failure);
}

/* Disables failures, and returns whether any request failed. */
static inline bool disarm_fault(fault_injector *injector) {
  bool has_failed = injector->first_failure && injector->request_count >= injector->first_failure;
  injector->first_failure = 0;
  return has_failed;
}

#endif
