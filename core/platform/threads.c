#include "core/platform/threads.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* The default is as little as 128 kB with musl, and 512 kB on macOS. */
enum { STACK_BYTES = 2 << 20 };

enum { TIMEOUT_NANOSECONDS = 5000000, NANOSECONDS_PER_SECOND = 1000000000 };

#ifdef __linux__
static double cpu_quota;

static void read_quota(void) {
  cpu_quota = pp_read_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

size_t pp_count_usable_cores(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_quota);
  cpu_set_t cores;
  double core_count = sched_getaffinity(0, sizeof cores, &cores) == 0
                          ? CPU_COUNT(&cores)
                          : (double)sysconf(_SC_NPROCESSORS_ONLN);
  return (size_t)fmax(1, fmin(core_count, ceil(cpu_quota)));
}
#elifdef _WIN32
size_t pp_count_usable_cores(void) {
  return (size_t)pthread_num_processors_np();
}
#else
size_t pp_count_usable_cores(void) {
  return (size_t)fmax(1, (double)sysconf(_SC_NPROCESSORS_ONLN));
}
#endif

static size_t create_threads(pthread_t *threads, size_t requested_count,
                             void *(*entry_point)(void *), void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return 0;
  size_t stack_size = 0, started_count = 0;
  if (pthread_attr_getstacksize(&attributes, &stack_size) == 0 && stack_size < STACK_BYTES)
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
  while (started_count < requested_count &&
         pthread_create(&threads[started_count], &attributes, entry_point, argument) == 0)
    started_count++;
  pthread_attr_destroy(&attributes);
  return started_count;
}

size_t pp_start_threads(pthread_t *threads, size_t requested_count, void *(*entry_point)(void *),
                        void *argument) {
  if (requested_count == 0)
    return 0;
#ifdef _WIN32
  return create_threads(threads, requested_count, entry_point, argument);
#else
  sigset_t all_signals, previous_mask;
  sigfillset(&all_signals);
  if (pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask) != 0)
    return 0;
  size_t started_count = create_threads(threads, requested_count, entry_point, argument);
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  return started_count;
#endif
}

void pp_wait_with_timeout(pthread_cond_t *condition, pthread_mutex_t *lock) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec += TIMEOUT_NANOSECONDS;
  deadline.tv_sec += deadline.tv_nsec / NANOSECONDS_PER_SECOND;
  deadline.tv_nsec %= NANOSECONDS_PER_SECOND;
  pthread_cond_timedwait(condition, lock, &deadline);
}
