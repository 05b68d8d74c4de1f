/* Error messages: the wording of the errors that core/ raises, and the formatting of all others. */
#ifndef PP_TEXT_ERROR_MESSAGES_H
#define PP_TEXT_ERROR_MESSAGES_H

#include "core/base/task.h"

/* Errors of ext/. Each sets the task's message from a format of C's printf, and evaluates to a
 * status. */
#define pp_set_error(task, status, ...) (pp_set_message(task, __VA_ARGS__), (pp_status)(status))
#define pp_set_input_error(task, ...) pp_set_error(task, PP_INVALID, __VA_ARGS__)

/* Numbers are formatted in the C locale. */
[[gnu::format(printf, 2, 3)]] void pp_set_message(pp_task *task, const char *format, ...);

/* Appends to task->message, with SQLite's printf. */
void pp_append_task_message(pp_task *task, const char *format, ...);

/* Sets task->message. Safe in a worker thread. */
void pp_format_error(pp_task *task, const pp_error *error);

#endif
