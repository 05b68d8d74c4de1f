/* Measurement, truncation, wrapping and escaping of user-supplied text. */
#include "ext/plot/canvas.h"
#include "ext/text/date_format.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

constexpr int ELLIPSIS = 0x2026;
constexpr size_t MAX_CHARACTER_BYTES = 4;
constexpr int MAX_ESCAPE_BYTES = 6;

static const char ESCAPED_CHARACTERS[] = "<>&\"'\\"; /* in XML or JSON */

/* Consumes the characters of `text` that fit in `max_width`, and reserves buffer space for an
 * ellipsis. No script needs more than three bytes per column, and that limit bounds the output size
 * for labels of only quotes or combining marks. */
static pp_text_run consume_text(const pp_canvas *canvas, double max_width, const char **text,
                                const char *end) {
  pp_text_run text_run = {};
  double remaining_bytes = 3 * max_width + 2 * MAX_ESCAPE_BYTES;
  for (size_t size = 0;
       *text < end && size + (size_t)2 * MAX_CHARACTER_BYTES < sizeof text_run.text;) {
    const char *next = *text;
    uint32_t code_point = pp_decode_utf8(&next, end);
    double width = text_run.width + canvas->backend->measure_character(code_point);
    remaining_bytes -= strchr(ESCAPED_CHARACTERS, **text) ? MAX_ESCAPE_BYTES
                                                          : (double)pp_get_utf8_size(code_point);
    if (width > max_width || remaining_bytes < 0)
      break;
    size += pp_encode_utf8(code_point, text_run.text + size);
    text_run.width = width;
    *text = next;
  }
  return text_run;
}

static pp_text_run truncate_text(const pp_canvas *canvas, double max_width, const char *text,
                                 size_t size) {
  const char *remainder = text, *end = text + size;
  pp_text_run text_run = consume_text(canvas, max_width, &remainder, end);
  if (remainder == end)
    return text_run;
  double ellipsis_width = canvas->backend->measure_character(ELLIPSIS);
  text_run = consume_text(canvas, max_width - ellipsis_width, &text, end);
  pp_encode_utf8(ELLIPSIS, text_run.text + strlen(text_run.text));
  text_run.width += ellipsis_width;
  return text_run;
}

pp_text_run pp_format_text(const pp_canvas *canvas, double max_width, const char *format, ...) {
  char text[sizeof(pp_text_run)];
  va_list arguments;
  va_start(arguments, format);
  sqlite3_vsnprintf(sizeof text, text, format, arguments);
  va_end(arguments);
  return truncate_text(canvas, max_width, text, strlen(text));
}

pp_text_run pp_format_value_text(const pp_canvas *canvas, double max_width, pp_value value) {
  if (value.type == PP_INTEGER)
    return pp_format_text(canvas, max_width, "%lld", (long long)value.integer);
  if (value.type == PP_REAL)
    return pp_format_text(canvas, max_width, "%.15g", value.real);
  return value.size ? truncate_text(canvas, max_width, value.bytes, value.size) : (pp_text_run){};
}

pp_text_run pp_format_date_text(const pp_canvas *canvas, double unix_seconds, double scale) {
  constexpr double SECONDS_PER_DAY = 86400;
  sqlite3_str *date = sqlite3_str_new(nullptr);
  pp_append_date(date, scale < 2 * SECONDS_PER_DAY
                           ? unix_seconds
                           : floor(unix_seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY);
  pp_text_run text = pp_format_text(canvas, INFINITY, "%s", sqlite3_str_value(date));
  canvas->pool->has_failed |= sqlite3_str_errcode(date) != SQLITE_OK;
  sqlite3_free(sqlite3_str_finish(date));
  return text;
}

static void append_escaped(sqlite3_str *output, const char *text, const char *code_format) {
  for (const char *end = text + strlen(text); text < end;) {
    char bytes[MAX_CHARACTER_BYTES];
    if ((unsigned char)*text < ' ' || strchr(ESCAPED_CHARACTERS, *text))
      sqlite3_str_appendf(output, code_format, *text++);
    else
      sqlite3_str_append(output, bytes, (int)pp_encode_utf8(pp_decode_utf8(&text, end), bytes));
  }
}

void pp_append_xml(sqlite3_str *output, const char *text) {
  append_escaped(output, text, "&#%d;");
}

void pp_append_json(sqlite3_str *output, const char *text) {
  sqlite3_str_appendchar(output, 1, '"');
  append_escaped(output, text, "\\u%04x");
  sqlite3_str_appendchar(output, 1, '"');
}

void pp_draw_paragraph(pp_canvas *canvas, pp_font font, const char *format, ...) {
  char buffer[PP_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  const char *text = sqlite3_vsnprintf(sizeof buffer, buffer, format, arguments);
  va_end(arguments);
  double scale = font == PP_FONT_TITLE ? canvas->metrics.title_scale : 1;
  for (const char *end = text + strlen(text); text < end; text += *text == ' ') {
    const char *line_end = text;
    consume_text(canvas, canvas->width / scale, &line_end, end);
    const char *space = line_end;
    while (line_end < end && space > text && *space != ' ')
      space--;
    pp_text_run line = consume_text(canvas, INFINITY, &text, space > text ? space : line_end);
    canvas->backend->draw_text(canvas, (pp_point){0, canvas->height + 0.5}, PP_ANCHOR_START, font,
                               line);
    canvas->height += sqrt(scale);
  }
}
