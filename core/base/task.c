#include "core/base/task.h"

constexpr double POLL_INTERVAL_SECONDS = 0.01;

void pp_record_error(pp_task *task, const pp_error *error) {
  const pp_task *root = task->root ? task->root : task;
  task->error_code = error->code;
  if (root->format_error)
    root->format_error(task, error);
}

pp_status pp_check_interrupt(pp_task *task) {
  pp_task *root = task->root ? task->root : task;
  if (root->should_stop && !task->is_worker_thread && !root->is_interrupted) {
    double now = pp_get_monotonic_time();
    if (now >= root->next_poll_time) {
      /* The first call only starts the timer, so short tasks never invoke the host callback. */
      if (root->next_poll_time > 0 && root->should_stop(root->host, root->stage, root->progress))
        root->is_interrupted = true;
      root->next_poll_time = now + POLL_INTERVAL_SECONDS;
    }
  }
  return root->is_interrupted ? PP_INTERRUPTED : PP_OK;
}
