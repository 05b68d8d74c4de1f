#include "core/platform/system.h"

#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>

double pp_get_monotonic_time() {
  return 1e-3 * (double)GetTickCount64();
}

/* isatty would also accept NUL, and consoles that do not interpret escape sequences. */
bool pp_is_terminal(FILE *stream) {
  DWORD mode = 0;
  return GetConsoleMode((HANDLE)_get_osfhandle(_fileno(stream)), &mode) &&
         mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

bool pp_run_in_c_locale(void (*action)(void *), void *argument) {
  if (*localeconv()->decimal_point == '.') {
    action(argument);
    return true;
  }
  int previous_mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  char *host_locale = _strdup(setlocale(LC_NUMERIC, nullptr));
  bool is_allocated = host_locale != nullptr;
  if (is_allocated) {
    setlocale(LC_NUMERIC, "C");
    action(argument);
    setlocale(LC_NUMERIC, host_locale);
  }
  free(host_locale);
  _configthreadlocale(previous_mode);
  return is_allocated;
}

/* Windows has no lgamma_r. Its lgamma sets a global sign variable, which is never read. */
double pp_compute_log_gamma(double x) {
  return lgamma(x);
}

#else
#include <langinfo.h>
#include <sys/mman.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

double pp_get_monotonic_time() {
  struct timespec now;
#ifdef CLOCK_MONOTONIC_COARSE
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool pp_is_terminal(FILE *stream) {
  return isatty(fileno(stream));
}

bool pp_run_in_c_locale(void (*action)(void *), void *argument) {
  if (*nl_langinfo(RADIXCHAR) == '.') {
    action(argument);
    return true;
  }
  locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  if (!c_locale)
    return false;
  locale_t host_locale = uselocale(c_locale);
  action(argument);
  uselocale(host_locale);
  freelocale(c_locale);
  return true;
}

double pp_compute_log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

#endif

void pp_advise_huge_pages(void *memory, size_t byte_count) {
#ifdef MADV_HUGEPAGE
  constexpr int HUGE_PAGE_BYTES = 2 << 20;
  if (byte_count >= (size_t)2 * HUGE_PAGE_BYTES) {
    size_t alignment_offset = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    madvise((char *)memory + alignment_offset,
            (byte_count - alignment_offset) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  }
#else
  (void)memory, (void)byte_count;
#endif
}
