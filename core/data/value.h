/* Dynamically typed values, such as keys and class labels, and compact lists of them. */
#ifndef PP_DATA_VALUE_H
#define PP_DATA_VALUE_H

#include "core/base/pool.h"

#include <stdint.h>

/* The enumerator values are part of the serialized format. */
typedef enum pp_value_type : uint8_t {
  PP_NULL,
  PP_INTEGER,
  PP_REAL,
  PP_TEXT,
  PP_BYTES
} pp_value_type;

typedef struct pp_value {
  pp_value_type type;
  uint8_t subtype; /* of bytes from the host: their encoding, or 0 if it is unknown */
  int64_t integer;
  double real;
  const char *bytes; /* NUL-terminated if the text comes from a list */
  size_t size;
} pp_value;

/* A zero-initialized list is empty. Its memory is owned by the pool passed to pp_append_value. */
typedef struct pp_value_list {
  size_t count, capacity;
  uint8_t *types;
  uint64_t *payloads; /* a number, or an offset into the heap */
  char *heap;
  size_t heap_size, heap_capacity;
} pp_value_list;

static inline pp_value pp_make_null() {
  return (pp_value){.type = PP_NULL};
}

static inline pp_value pp_make_integer(int64_t value) {
  return (pp_value){.type = PP_INTEGER, .integer = value};
}

static inline pp_value pp_make_count(size_t value) {
  return pp_make_integer((int64_t)value);
}

/* Returns a NULL value if `value` is NaN. */
pp_value pp_make_real(double value);

/* Returns a NULL value if `text` is a null pointer. */
pp_value pp_make_text(const char *text);

/* Returns an integer or real `value` as a double, and NaN for other types. */
double pp_get_numeric_value(pp_value value);

/* An allocation failure is recorded in `pool`, so a sequence of appends needs one check. */
void pp_append_value(pp_pool *pool, pp_value_list *list, pp_value value);
void pp_append_values(pp_pool *pool, pp_value_list *list, const pp_value_list *source);

/* From `first_index` on, retains only the `count` values at `kept_indices`, which must be
 * ascending. */
void pp_retain_values(pp_value_list *list, size_t first_index, const uint32_t *kept_indices,
                      size_t count);

void pp_free_value_list(pp_pool *pool, pp_value_list *list);

/* Returns a NULL value if `index` is out of range. The bytes stay valid until the next append. */
pp_value pp_get_value(const pp_value_list *list, size_t index);

static inline bool pp_is_space(char character) {
  return character == ' ' || (character >= '\t' && character <= '\r');
}

/* Returns `value` without leading and trailing whitespace, if it is text. */
static inline pp_value pp_trim_value(pp_value value) {
  if (value.type != PP_TEXT)
    return value;
  while (value.size && pp_is_space(value.bytes[0]))
    value.bytes++, value.size--;
  while (value.size && pp_is_space(value.bytes[value.size - 1]))
    value.size--;
  return value;
}

static inline int pp_fold_ascii_case(char character) {
  return character >= 'A' && character <= 'Z' ? character | ' ' : character;
}

/* Trims `label`, and converts integer text to an integer. Text with leading zeros, such as '007',
 * is an identifier and stays text. */
pp_value pp_canonicalize_label(pp_value label);

/* Sort order: numbers ascending, then text, then bytes. */
int pp_compare_values(pp_value a, pp_value b);

/* Returns whether both values are text, and equal except for ASCII case. */
bool pp_is_equal_ignoring_case(pp_value a, pp_value b);

uint64_t pp_hash_value(pp_value value);

#endif
