/* UTF-8 decoding of user-supplied text, which replaces control characters that a terminal or an XML
 * parser would interpret. The C library's mbrtowc and wcwidth are unsuitable because they depend on
 * the host's locale. */
#ifndef PP_TEXT_UTF8_H
#define PP_TEXT_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Decodes one code point and advances `*text`. An invalid or unprintable character decodes as
 * U+FFFD, or as a space if it is whitespace. */
uint32_t pp_decode_utf8(const char **text, const char *end);

/* Writes `code_point` to `bytes` and returns the byte count, at most 4. */
size_t pp_encode_utf8(uint32_t code_point, char *bytes);

/* Returns the width of `code_point` in terminal columns: 0, 1 or 2. */
double pp_get_display_width(uint32_t code_point);

size_t pp_get_utf8_size(uint32_t code_point); /* in bytes */

/* Copies `text` to `sanitized`, preserving line breaks and tabs, and replacing other characters as
 * pp_decode_utf8 does. One input byte needs up to 3 output bytes. */
void pp_sanitize_message(const char *text, char *sanitized);

#endif
