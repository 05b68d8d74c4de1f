/* Platform-specific thread count detection and thread creation. */
#ifndef PP_PLATFORM_THREADS_H
#define PP_PLATFORM_THREADS_H

#include <pthread.h>
#include <stddef.h>

/* Returns the number of cores available to the process, limited by a container's CPU quota. At
 * least 1. */
size_t pp_count_usable_cores();

/* Returns the minimum quota, in cores, of the control groups listed in `membership_path` and their
 * ancestors, in the file system at `mount_path`. Returns INFINITY if there is no quota. */
double pp_read_cpu_quota(const char *membership_path, const char *mount_path);

/* Starts up to `requested_count` threads running entry_point(argument), and returns the number
 * started. They block all signals, so the host's signal handlers run only on host threads. */
size_t pp_start_threads(pthread_t *threads, size_t requested_count, void *(*entry_point)(void *),
                        void *argument);

/* pthread_cond_wait with a 5 ms timeout. */
void pp_wait_with_timeout(pthread_cond_t *condition, pthread_mutex_t *lock);

#endif
