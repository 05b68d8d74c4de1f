/* A task is the context of one call from the host: error message, thread count and interrupt
 * callback. */
#ifndef PP_BASE_TASK_H
#define PP_BASE_TASK_H

#include "core/base/status.h"
#include "core/platform/system.h"

#include <stdatomic.h>

constexpr int PP_MESSAGE_SIZE = 1024;

/* What a task is doing, for its progress bar. */
typedef enum pp_progress_stage {
  PP_STAGE_UNSPECIFIED,
  PP_STAGE_READING,
  PP_STAGE_PREPARING,
  PP_STAGE_FITTING,
  PP_STAGE_REFINING,
  PP_STAGE_REFITTING,
  PP_STAGE_CLUSTERING,
  PP_STAGE_FINDING_NEIGHBORS,
  PP_STAGE_TESTING,
} pp_progress_stage;

typedef struct pp_task {
  int thread_count; /* 0 means all cores available to the process */

  /* Called every 10 ms, on the host thread only. `progress` is in [0, 1]. */
  bool (*should_stop)(void *host, pp_progress_stage stage, double progress);
  void *host;

  /* Optional. Sets task->message when an error is raised, on any thread. */
  void (*format_error)(struct pp_task *task, const pp_error *error);

  struct pp_task *root; /* set in a worker's task */
  bool is_worker_thread;
  atomic_bool is_interrupted;
  double next_poll_time;
  pp_progress_stage stage;
  double progress;
  pp_error_code error_code; /* of the last error raised */
  char message[PP_MESSAGE_SIZE];
} pp_task;

/* Each evaluates to a status. The variable arguments initialize a pp_error. They are macros, so
 * that static analyzers see the status. */
#define pp_raise_error(task, status, ...)                                                          \
  (pp_record_error(task, &(pp_error){__VA_ARGS__}), (pp_status)(status))
#define pp_raise_input_error(task, ...) pp_raise_error(task, PP_INVALID, __VA_ARGS__)
#define pp_raise_data_error(task, ...) pp_raise_error(task, PP_DEGENERATE_DATA, __VA_ARGS__)

void pp_record_error(pp_task *task, const pp_error *error);

/* Returns PP_INTERRUPTED if the host requested an interrupt. Cheap enough to call every few
 * microseconds. */
pp_status pp_check_interrupt(pp_task *task);

#endif
