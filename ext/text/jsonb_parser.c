#include "ext/text/jsonb_parser.h"

#include <math.h>

/* Element types, from https://sqlite.org/jsonb.html. */
enum { JSONB_NULL = 0, JSONB_FALSE = 2, JSONB_FLOAT5 = 6, JSONB_ARRAY = 11 };

typedef struct element {
  unsigned type;
  const char *start, *end; /* of the payload */
} element;

/* The header's low four bits are the type. The high four are the payload's size up to 11, and
 * otherwise say that 1, 2, 4 or 8 big-endian bytes follow with it. */
static bool parse_element(const char *start, const char *end, element *result) {
  if (start == end)
    return false;
  uint8_t header = (uint8_t)*start++;
  uint64_t size = header >> 4;
  if (size >= 12) {
    ptrdiff_t byte_count = (ptrdiff_t)1 << (size - 12);
    if (end - start < byte_count)
      return false;
    for (size = 0; byte_count > 0; byte_count--)
      size = size << 8 | (uint8_t)*start++;
  }
  if (size > (uint64_t)(end - start))
    return false;
  *result = (element){header & 15, start, start + size};
  return true;
}

static bool parse_number(element scalar, double *number) {
  pp_decimal decimal;
  if (pp_parse_decimal(scalar.start, scalar.end, &decimal) != scalar.end)
    return false;
  *number = pp_convert_decimal(&decimal);
  return true;
}

/* A short float32 vector could pass for an array of arbitrary text. */
static bool is_valid_scalar(element scalar, size_t blob_size) {
  constexpr size_t MIN_SIZE_WITH_TEXT = 13;
  double number;
  if (scalar.type <= JSONB_FALSE)
    return scalar.start == scalar.end;
  if (scalar.type <= JSONB_FLOAT5 || blob_size < MIN_SIZE_WITH_TEXT)
    return scalar.type < JSONB_ARRAY && parse_number(scalar, &number);
  for (const char *byte = scalar.start; byte < scalar.end; byte++)
    if (*byte < ' ' || *byte > '~')
      return false;
  return scalar.type < JSONB_ARRAY;
}

bool pp_is_jsonb_array(pp_value blob) {
  const char *end = blob.bytes + blob.size;
  element array, scalar;
  if (!parse_element(blob.bytes, end, &array) || array.type != JSONB_ARRAY || array.end != end)
    return false;
  for (const char *next = array.start; next < end; next = scalar.end)
    if (!parse_element(next, end, &scalar) || !is_valid_scalar(scalar, blob.size))
      return false;
  return true;
}

bool pp_read_jsonb_numbers(pp_value blob, double *numbers, size_t capacity, size_t *count) {
  element array = {}, scalar;
  parse_element(blob.bytes, blob.bytes + blob.size, &array);
  for (const char *next = array.start; parse_element(next, array.end, &scalar); next = scalar.end) {
    double number = NAN;
    if (scalar.type != JSONB_NULL &&
        (scalar.type > JSONB_FLOAT5 || !parse_number(scalar, &number) || isinf(number)))
      return false;
    if (*count < capacity)
      numbers[*count] = number;
    ++*count;
  }
  return true;
}
