#include "ext/sqlite/call.h"

#include "ext/text/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

constexpr double SECONDS_TO_FIRST_POLL = 0.01;
constexpr double SECONDS_BEFORE_PROGRESS = 1;

/* SQLite 3.40 reports an interrupt, and calls the progress handler, only while it steps a
 * statement. POLL_QUERY executes about 1,200 cheap VM instructions, and performs no action that an
 * authorizer could deny. */
#define REPEAT_4(text) text text text text
static const char POLL_QUERY[] = "SELECT 'ppfisher polls' FROM (VALUES (0)" REPEAT_4(REPEAT_4(
    ", (0)")) ") WHERE CASE" REPEAT_4(REPEAT_4(REPEAT_4(" WHEN 0 THEN 0"))) " ELSE column1 END";

/* Some hosts run their progress handler only every million VM instructions. A long poll executes
 * that many, which costs 3 ms, often enough to stop within 0.2 s. It ends after
 * SECONDS_IN_LONG_POLL if the handler is slow. */
constexpr int QUERIES_IN_LONG_POLL = 900;
constexpr double SECONDS_BETWEEN_LONG_POLLS = 0.11;
constexpr double SECONDS_IN_LONG_POLL = 0.02;

static const char *const STAGE_LABELS[] = {
    [PP_STAGE_UNSPECIFIED] = "working",   [PP_STAGE_READING] = "reading",
    [PP_STAGE_PREPARING] = "preparing",   [PP_STAGE_FITTING] = "fitting",
    [PP_STAGE_REFINING] = "refining",     [PP_STAGE_REFITTING] = "refitting",
    [PP_STAGE_CLUSTERING] = "clustering", [PP_STAGE_FINDING_NEIGHBORS] = "finding neighbors",
    [PP_STAGE_TESTING] = "testing",
};

static void show_progress(pp_call *call, pp_progress_stage stage, double completed_fraction) {
  static const char BAR[] = "########################";
  int bar_width = (int)sizeof BAR - 1;
  call->is_progress_visible = true;
  (void)fprintf(stderr, "\r%s: %s [%-*.*s] %3d%%\033[K", call->function_name, STAGE_LABELS[stage],
                bar_width, (int)(completed_fraction * bar_width), BAR,
                (int)(100 * completed_fraction));
}

static int run_poll_query(pp_call *call) {
  int code = sqlite3_step(call->poll_statement);
  sqlite3_reset(call->poll_statement);
  return code;
}

static int poll_host(pp_call *call, double now) {
  /* Accumulated across calls, because a statement may make many short calls. */
  double *elapsed_seconds = &call->connection->seconds_since_long_poll;
  *elapsed_seconds += call->last_poll_time > 0 ? now - call->last_poll_time : SECONDS_TO_FIRST_POLL;
  call->last_poll_time = now;
  int code = run_poll_query(call);
  if (*elapsed_seconds < SECONDS_BETWEEN_LONG_POLLS)
    return code;
  *elapsed_seconds = 0;
  for (int i = 1; i < QUERIES_IN_LONG_POLL && code == SQLITE_DONE &&
                  pp_get_monotonic_time() - now < SECONDS_IN_LONG_POLL;
       i++)
    code = run_poll_query(call);
  return code;
}

static bool is_stop_requested(void *host, pp_progress_stage stage, double completed_fraction) {
  pp_call *call = host;
  double now = pp_get_monotonic_time();
  if (call->start_time == 0)
    call->start_time = now;
  if (now - call->start_time > SECONDS_BEFORE_PROGRESS && pp_is_terminal(stderr))
    show_progress(call, stage, completed_fraction);

  int code = SQLITE_OK;
  if (!call->poll_statement && !call->is_polling_disabled)
    code = sqlite3_prepare_v2(call->db, POLL_QUERY, -1, &call->poll_statement, nullptr);
  call->is_polling_disabled = !call->poll_statement; /* an authorizer may deny POLL_QUERY */
  if (call->poll_statement)
    code = poll_host(call, now);
  if (code != SQLITE_INTERRUPT && code != SQLITE_NOMEM)
    return false;
  call->sqlite_code = code;
  return true;
}

void pp_begin_call(pp_call *call, pp_connection *connection, const char *function_name) {
  /* Zero everything except the message buffer: clearing it would cost as much as scoring a row. */
  size_t message_start = offsetof(pp_call, task.message),
         message_end = message_start + PP_MESSAGE_SIZE;
  memset(call, 0, message_start);
  memset((char *)call + message_end, 0, sizeof *call - message_end);
  call->task.message[0] = 0;
  call->task.should_stop = is_stop_requested;
  call->task.format_error = pp_format_error;
  call->task.host = call;
  call->connection = connection;
  call->db = connection->db;
  call->function_name = function_name;
}

static int get_result_code(const pp_call *call, pp_status status) {
  switch (status) {
  case PP_OK:
    return SQLITE_OK;
  case PP_NO_MEMORY:
    return SQLITE_NOMEM;
  case PP_TOO_BIG:
    return SQLITE_TOOBIG;
  case PP_INTERRUPTED:
    return call->sqlite_code == SQLITE_NOMEM ? SQLITE_NOMEM : SQLITE_INTERRUPT;
  default:
    return call->sqlite_code ? call->sqlite_code : SQLITE_ERROR;
  }
}

/* Sanitizes the message, which contains user-supplied names and values and may be printed on a
 * terminal. */
static char *format_error_message(const pp_call *call) {
  bool is_nested = call->sqlite_code && strncmp(call->task.message, "pp_", 3) == 0;
  char sanitized[3 * PP_MESSAGE_SIZE];
  pp_sanitize_message(call->task.message, sanitized);
  return is_nested ? sqlite3_mprintf("%s", sanitized)
                   : sqlite3_mprintf("%s: %s", call->function_name, sanitized);
}

int pp_end_call(pp_call *call, pp_status status, char **message) {
  sqlite3_finalize(call->poll_statement);
  if (call->cleanup)
    call->cleanup(call->cleanup_data);
  pp_free_pool(&call->pool);
  if (call->is_progress_visible)
    (void)fputs("\r\033[K", stderr);
  int code = get_result_code(call, status);
  call->connection->was_last_call_interrupted = code == SQLITE_INTERRUPT;
  *message = nullptr;
  if (code == SQLITE_OK || code == SQLITE_NOMEM || code == SQLITE_INTERRUPT)
    return code;
  *message = format_error_message(call);
  return *message ? code : SQLITE_NOMEM;
}

void pp_begin_function_call(pp_call *call, sqlite3_context *context, const char *function_name) {
  pp_begin_call(call, sqlite3_user_data(context), function_name);
}

void pp_end_function_call(pp_call *call, sqlite3_context *context, pp_status status) {
  char *message;
  int code = pp_end_call(call, status, &message);
  if (code == SQLITE_NOMEM) {
    sqlite3_result_error_nomem(context);
  } else if (code != SQLITE_OK) {
    sqlite3_result_error(context, message ? message : sqlite3_errstr(code), -1);
    sqlite3_result_error_code(context, code);
  }
  sqlite3_free(message);
}

pp_status pp_convert_result_code(pp_call *call, int code) {
  switch (code & 0xff) {
  case SQLITE_OK:
  case SQLITE_ROW:
  case SQLITE_DONE:
    return PP_OK;
  case SQLITE_NOMEM:
    return PP_NO_MEMORY;
  case SQLITE_INTERRUPT:
    return PP_INTERRUPTED;
  default:
    /* SQLITE_SCHEMA would make the host re-execute its own statement. */
    call->sqlite_code = code == SQLITE_SCHEMA ? SQLITE_ERROR : code;
    return pp_set_input_error(&call->task, "%s", sqlite3_errmsg(call->db));
  }
}

void pp_finalize_statement(sqlite3_stmt **statement) {
  sqlite3_finalize(*statement);
  *statement = nullptr;
}

pp_status pp_prepare_sql(pp_call *call, sqlite3_stmt **statement, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *sql = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  if (!sql)
    return PP_NO_MEMORY;
  int code = sqlite3_prepare_v2(call->db, sql, -1, statement, nullptr);
  sqlite3_free(sql);
  return pp_convert_result_code(call, code);
}

static int bind_value(sqlite3_stmt *statement, int parameter_index, pp_value value) {
  switch (value.type) {
  case PP_INTEGER:
    return sqlite3_bind_int64(statement, parameter_index, value.integer);
  case PP_REAL:
    return sqlite3_bind_double(statement, parameter_index, value.real);
  case PP_TEXT:
    return sqlite3_bind_text64(statement, parameter_index, value.bytes, value.size, SQLITE_STATIC,
                               SQLITE_UTF8);
  case PP_BYTES:
    return sqlite3_bind_blob64(statement, parameter_index, value.bytes, value.size, SQLITE_STATIC);
  default:
    return sqlite3_bind_null(statement, parameter_index);
  }
}

pp_status pp_bind_value(pp_call *call, sqlite3_stmt *statement, int parameter_index,
                        pp_value value) {
  return pp_convert_result_code(call, bind_value(statement, parameter_index, value));
}

static void clear_statement_pointer(void *cached_statement) {
  *(sqlite3_stmt **)cached_statement = nullptr;
}

/* SQLite runs the destructors of bound parameters even if the host finalizes the statement. */
pp_status pp_prepare_cached_statement(pp_call *call, sqlite3_stmt **cached_statement,
                                      const char *sql) {
  PP_TRY(pp_prepare_sql(call, cached_statement, "WITH \"ppfisher keeps\" AS (SELECT ?1) %s", sql));
  sqlite3_bind_pointer(*cached_statement, 1, (void *)cached_statement, "pp_kept_statement",
                       clear_statement_pointer);
  return PP_OK;
}

typedef struct step_context {
  sqlite3_stmt *query;
  int code;
} step_context;

static void execute_step(void *data) {
  step_context *context = data;
  context->code = sqlite3_step(context->query);
}

int pp_step_json_query(sqlite3_stmt *query) {
  step_context context = {query};
  return pp_run_in_c_locale(execute_step, &context) ? context.code : SQLITE_NOMEM;
}
