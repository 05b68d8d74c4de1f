#include "tests/faults/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <time.h>

fault_injector heap_fault, sqlite_fault, thread_fault;
bool is_clock_running;
void (*clock_callback)();

/* The linker redirects calls of `name` to wrap_name, and calls of real_name to the C library. */
#define DECLARE_WRAPPER(name)                                                                      \
  __typeof__(name) wrap_##name __asm__("__wrap_" #name), real_##name __asm__("__real_" #name)

DECLARE_WRAPPER(malloc);
DECLARE_WRAPPER(calloc);
DECLARE_WRAPPER(realloc);
DECLARE_WRAPPER(free);
DECLARE_WRAPPER(pthread_create);
DECLARE_WRAPPER(pthread_join);
DECLARE_WRAPPER(clock_gettime);

static void *track_allocation(fault_injector *injector, void *memory) {
  injector->live_count += memory != nullptr;
  return memory;
}

void *wrap_malloc(size_t size) {
  return should_fail_request(&heap_fault) ? nullptr
                                          : track_allocation(&heap_fault, real_malloc(size));
}

void *wrap_calloc(size_t count, size_t size) {
  return should_fail_request(&heap_fault) ? nullptr
                                          : track_allocation(&heap_fault, real_calloc(count, size));
}

void *wrap_realloc(void *memory, size_t size) {
  if (!memory)
    return wrap_malloc(size);
  return should_fail_request(&heap_fault) ? nullptr : real_realloc(memory, size);
}

void wrap_free(void *memory) {
  heap_fault.live_count -= memory != nullptr;
  real_free(memory);
}

int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                        void *argument) {
  int code = should_fail_request(&thread_fault)
                 ? EAGAIN
                 : real_pthread_create(thread, attributes, start, argument);
  thread_fault.live_count += code == 0;
  return code;
}

int wrap_pthread_join(pthread_t thread, void **result) {
  thread_fault.live_count--;
  return real_pthread_join(thread, result);
}

int wrap_clock_gettime(clockid_t clock, struct timespec *now) {
  constexpr int TICKS_PER_SECOND = 50;
  static atomic_long ticks = TICKS_PER_SECOND;
  if (clock != CLOCK_MONOTONIC_COARSE)
    return real_clock_gettime(clock, now);
  if (clock_callback)
    clock_callback();
  long tick = atomic_fetch_add(&ticks, is_clock_running) + is_clock_running;
  *now = (struct timespec){tick / TICKS_PER_SECOND,
                           tick % TICKS_PER_SECOND * (1000000000 / TICKS_PER_SECOND)};
  return 0;
}

static sqlite3_mem_methods default_methods;

static void *allocate_sqlite_memory(int size) {
  return should_fail_request(&sqlite_fault)
             ? nullptr
             : track_allocation(&sqlite_fault, default_methods.xMalloc(size));
}

static void *reallocate_sqlite_memory(void *memory, int size) {
  return should_fail_request(&sqlite_fault) ? nullptr : default_methods.xRealloc(memory, size);
}

static void free_sqlite_memory(void *memory) {
  sqlite_fault.live_count--;
  default_methods.xFree(memory);
}

void enable_fault_injection() {
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &default_methods);
  sqlite3_mem_methods failing_methods = default_methods;
  failing_methods.xMalloc = allocate_sqlite_memory;
  failing_methods.xRealloc = reallocate_sqlite_memory;
  failing_methods.xFree = free_sqlite_memory;
  Dl_info library_info;
  if (sqlite3_config(SQLITE_CONFIG_MALLOC, &failing_methods) != SQLITE_OK ||
      sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0) != SQLITE_OK ||
      !dladdr(&default_methods, &library_info) ||
      setenv("PPFISHER_EXTENSION", library_info.dli_fname, 1) != 0)
    abort();
}
