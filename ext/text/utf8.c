#include "ext/text/utf8.h"

#include "core/base/pool.h"

#include <string.h>

constexpr int REPLACEMENT_CHARACTER = 0xfffd;

typedef uint32_t code_point_range[2];

/* Control characters, line separators, bidirectional overrides, and code points that are invalid in
 * XML. */
static const code_point_range UNPRINTABLE_RANGES[] = {{0, 0x1f},        {0x7f, 0x9f},
                                                      {0x2028, 0x202e}, {0x2066, 0x2069},
                                                      {0xd800, 0xdfff}, {0xfffe, 0xffff}};
static const code_point_range COMBINING_RANGES[] = {
    {0x300, 0x36f},   {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x200f},
    {0x20d0, 0x20ff}, {0x3099, 0x309a}, {0xfe00, 0xfe0f}, {0xfeff, 0xfeff}};
static const code_point_range WIDE_RANGES[] = {
    {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},  {0xfe30, 0xfe6f},
    {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};

static bool is_in_ranges(uint32_t code_point, const code_point_range *ranges, size_t range_count) {
  for (size_t i = 0; i < range_count; i++)
    if (code_point >= ranges[i][0] && code_point <= ranges[i][1])
      return true;
  return false;
}

double pp_get_display_width(uint32_t code_point) {
  if (is_in_ranges(code_point, COMBINING_RANGES, PP_ARRAY_LENGTH(COMBINING_RANGES)))
    return 0;
  return is_in_ranges(code_point, WIDE_RANGES, PP_ARRAY_LENGTH(WIDE_RANGES)) ? 2 : 1;
}

size_t pp_get_utf8_size(uint32_t code_point) {
  return 1U + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

uint32_t pp_decode_utf8(const char **text, const char *end) {
  uint32_t code_point = (unsigned char)*(*text)++;
  if (code_point >= '\t' && code_point <= '\r')
    return ' ';
  if (code_point >= 0x80) {
    if (code_point < 0xc0 || code_point > 0xf4)
      return REPLACEMENT_CHARACTER;
    size_t size = 2U + (code_point >= 0xe0) + (code_point >= 0xf0);
    code_point &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
      if (*text == end || (**text & 0xc0) != 0x80)
        return REPLACEMENT_CHARACTER;
      code_point = code_point << 6 | (*(*text)++ & 0x3f);
    }
    if (pp_get_utf8_size(code_point) != size || code_point > 0x10ffff)
      return REPLACEMENT_CHARACTER;
  }
  return is_in_ranges(code_point, UNPRINTABLE_RANGES, PP_ARRAY_LENGTH(UNPRINTABLE_RANGES))
             ? REPLACEMENT_CHARACTER
             : code_point;
}

size_t pp_encode_utf8(uint32_t code_point, char *bytes) {
  size_t size = pp_get_utf8_size(code_point);
  for (size_t i = size - 1; i > 0; i--, code_point >>= 6)
    bytes[i] = (char)(0x80 | (code_point & 0x3f));
  bytes[0] = (char)(size == 1 ? code_point : 0xff00U >> size | code_point);
  return size;
}

/* Line breaks are preserved because a column name may contain them, and SQL in a message must spell
 * it exactly. */
void pp_sanitize_message(const char *text, char *sanitized) {
  size_t size = 0;
  for (const char *end = text + strlen(text); text < end;)
    if (*text == '\n' || *text == '\t' || (*text == '\r' && text[1] == '\n'))
      sanitized[size++] = *text++;
    else
      size += pp_encode_utf8(pp_decode_utf8(&text, end), sanitized + size);
  sanitized[size] = 0;
}
