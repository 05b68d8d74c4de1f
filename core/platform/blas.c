/* With an ELF linker, OpenBLAS is linked statically with hidden symbols, and the calls listed in
 * BLAS_WRAPPED (system.mk) are redirected to this file. Windows uses blas_windows.c. On macOS,
 * OpenBLAS is only configured to use one thread. */
#include "core/platform/blas.h"

#include <cblas.h>

const char *pp_get_blas_description(void) {
  return openblas_get_config();
}

#ifdef __ELF__
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

/* The linker redirects calls of `name` to wrap_name, and calls of real_name to the original. */
#define WRAPPED(type, name, ...)                                                                   \
  type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                          \
  type real_##name(__VA_ARGS__) __asm__("__real_" #name)

WRAPPED(char *, getenv, const char *name);
WRAPPED(void *, blas_memory_alloc, int position);
WRAPPED(void, blas_memory_free, void *memory);
WRAPPED(int, munmap, void *memory, size_t size);
WRAPPED(void, gotoblas_dynamic_quit, void);
WRAPPED(int, blas_thread_init, void);

/* OpenBLAS reads this variable and starts its threads at load time, before any API call. */
char *wrap_getenv(const char *name) {
  return strcmp(name, "OPENBLAS_NUM_THREADS") == 0 ? "1" : real_getenv(name);
}

/* From OpenBLAS 0.3.28, this acquires a buffer at load time and never releases it. Under RLIMIT_AS
 * that is the only buffer, so every later call would block. With one thread it has no other use. */
int wrap_blas_thread_init(void) {
  return 0;
}

/* At exit, OpenBLAS would free its buffers and kernels while another thread may still be using
 * them. */
int wrap_munmap(void *memory, size_t size) {
  (void)memory, (void)size;
  return 0;
}

void wrap_gotoblas_dynamic_quit(void) {}

typedef struct interruptible_call {
  bool (*should_stop)(void *);
  void *argument;
  jmp_buf jump_buffer;
} interruptible_call;

static pthread_key_t current_call_key;

void pp_run_interruptible_call(void (*action)(void *), bool (*should_stop)(void *),
                               void *argument) {
  interruptible_call call = {should_stop, argument};
  if (setjmp(call.jump_buffer) == 0) {
    pthread_setspecific(current_call_key, &call);
    action(argument);
  }
  pthread_setspecific(current_call_key, nullptr);
}

static void abort_call_if_interrupted(void) {
  interruptible_call *call = pthread_getspecific(current_call_key);
  if (!call)
    return;
  pthread_setspecific(current_call_key, nullptr); /* the host's callback may re-enter BLAS */
  if (call->should_stop(call->argument))
    longjmp(call->jump_buffer, 1);
  pthread_setspecific(current_call_key, call);
}

/* Each OpenBLAS call acquires a buffer. Its allocator takes a lock that a fork can leave locked,
 * has no lock in a serial build, and retries indefinitely when out of memory. This file therefore
 * pools the buffers that OpenBLAS has mapped. */
static constexpr size_t BUFFER_BYTES = 130 << 20;
static constexpr size_t MAX_BUFFER_COUNT = 50; /* the smallest buffer table of any OpenBLAS build */
static constexpr long RETRY_DELAY_NANOSECONDS = 50'000;

static struct buffer {
  alignas(64) atomic_bool is_in_use;
  alignas(64) void *memory;
} buffers[MAX_BUFFER_COUNT];

static atomic_size_t buffer_count;
static atomic_bool is_adding_buffer;

static bool has_resource_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Under an address space limit, threads share one buffer, which leaves the remaining memory for
 * data. */
static bool can_add_buffer(size_t count) {
  if (count == MAX_BUFFER_COUNT ||
      (count > 0 && (has_resource_limit(RLIMIT_AS) || has_resource_limit(RLIMIT_DATA))))
    return false;
  void *mapping =
      mmap(nullptr, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapping != MAP_FAILED && real_munmap(mapping, BUFFER_BYTES) == 0;
}

static void sleep_before_retry(void) {
  nanosleep(&(struct timespec){.tv_nsec = RETRY_DELAY_NANOSECONDS}, nullptr);
}

/* Returns false if no buffer can be added. Returns true without adding one if another thread is
 * adding one. */
static bool try_add_buffer(void) {
  if (atomic_exchange(&is_adding_buffer, true)) {
    sleep_before_retry();
    return true;
  }
  size_t count = buffer_count;
  bool has_capacity = can_add_buffer(count);
  if (has_capacity) {
    buffers[count].memory = real_blas_memory_alloc(0);
    buffer_count = count + 1;
  }
  is_adding_buffer = false;
  return has_capacity;
}

void *wrap_blas_memory_alloc(int position) {
  (void)position;
  abort_call_if_interrupted();
  for (;;) {
    for (size_t i = 0; i < buffer_count; i++)
      if (!buffers[i].is_in_use && !atomic_exchange(&buffers[i].is_in_use, true))
        return buffers[i].memory;
    if (!try_add_buffer())
      sleep_before_retry();
  }
}

void wrap_blas_memory_free(void *memory) {
  struct buffer *buffer = buffers;
  while (buffer->memory != memory)
    buffer++;
  atomic_store_explicit(&buffer->is_in_use, false, memory_order_release);
}

/* After a fork, the threads that acquired the buffers do not exist in the child. */
static void release_all_buffers(void) {
  for (size_t i = 0; i < buffer_count; i++)
    buffers[i].is_in_use = false;
}

static atomic_bool is_initialized; /* atomic, since another thread may read it first */

/* Runs at load time, so that programs that link the core need not call pp_initialize_blas. */
__attribute__((constructor)) static void initialize_blas_hooks(void) {
  is_initialized = pthread_key_create(&current_call_key, nullptr) == 0 &&
                   pthread_atfork(nullptr, nullptr, release_all_buffers) == 0;
}

bool pp_initialize_blas(void) {
  bool can_start = is_initialized;
  while (can_start && buffer_count == 0)
    can_start = try_add_buffer();
  return buffer_count > 0;
}

/* The only Fortran runtime function that LAPACK needs: joined = first // second, padded with
 * blanks. */
void concatenate_strings(size_t size, char *joined, size_t first_size, const char *first,
                         size_t second_size, const char *second) __asm__("_gfortran_concat_string");

void concatenate_strings(size_t size, char *joined, size_t first_size, const char *first,
                         size_t second_size, const char *second) {
  memset(joined, ' ', size);
  for (size_t i = 0; i < size && i < first_size + second_size; i++)
    joined[i] = *(i < first_size ? first + i : second + (i - first_size));
}

#else

#ifndef _WIN32
bool pp_initialize_blas(void) {
  openblas_set_num_threads(1);
  return true;
}
#endif

void pp_run_interruptible_call(void (*action)(void *), bool (*should_stop)(void *),
                               void *argument) {
  (void)should_stop;
  action(argument);
}

#endif
