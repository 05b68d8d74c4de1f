/* Portable wrappers for operating system functions. */
#ifndef PP_PLATFORM_SYSTEM_H
#define PP_PLATFORM_SYSTEM_H

#include <stdio.h>

/* Marks the library's only exported function. */
#ifdef _WIN32
#define PP_EXPORT __declspec(dllexport)
#else
#define PP_EXPORT __attribute__((visibility("default")))
#endif

/* Returns seconds on a low-overhead monotonic clock with a resolution of a few milliseconds. */
double pp_get_monotonic_time();

/* Page faults cost more than the arithmetic on a large array. The advice may be ignored. */
void pp_advise_huge_pages(void *memory, size_t byte_count);

bool pp_is_terminal(FILE *stream);

/* Calls action(argument) with '.' as this thread's decimal separator, regardless of the host's
 * locale. Returns false, without calling `action`, if allocation fails. */
bool pp_run_in_c_locale(void (*action)(void *), void *argument);

/* A thread-safe lgamma, for x > 0. */
double pp_compute_log_gamma(double x);

#endif
