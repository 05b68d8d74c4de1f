#include "ext/text/strings.h"

#include <stdarg.h>

const char *pp_finish_string(pp_pool *pool, sqlite3_str *builder) {
  const char *text = sqlite3_str_value(builder);
  char *copy = pp_copy_text(pool, text ? text : "", (size_t)sqlite3_str_length(builder));
  pool->has_failed |= sqlite3_str_errcode(builder) != SQLITE_OK;
  sqlite3_free(sqlite3_str_finish(builder));
  return copy ? copy : "";
}

const char *pp_format_string(pp_pool *pool, const char *format, ...) {
  sqlite3_str *builder = sqlite3_str_new(nullptr);
  va_list arguments;
  va_start(arguments, format);
  sqlite3_str_vappendf(builder, format, arguments);
  va_end(arguments);
  const char *text = pp_finish_string(pool, builder);
  return pool->has_failed ? nullptr : text;
}
