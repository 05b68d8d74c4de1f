#include "core/data/value.h"

#include "core/base/array.h"
#include "core/base/random.h"

#include <math.h>
#include <string.h>

pp_value pp_make_real(double value) {
  return isnan(value) ? pp_make_null() : (pp_value){.type = PP_REAL, .real = value};
}

pp_value pp_make_text(const char *text) {
  return text ? (pp_value){.type = PP_TEXT, .bytes = text, .size = strlen(text)} : pp_make_null();
}

double pp_get_numeric_value(pp_value value) {
  if (value.type == PP_INTEGER)
    return (double)value.integer;
  return value.type == PP_REAL ? value.real : NAN;
}

static pp_status reserve_next_value(pp_pool *pool, pp_value_list *list) {
  size_t type_capacity = list->capacity;
  PP_TRY(PP_RESERVE(pool, list->types, type_capacity, list->count + 1));
  return PP_RESERVE(pool, list->payloads, list->capacity, list->count + 1);
}

/* A heap entry is a 32-bit size, the bytes and a NUL terminator. */
static bool store_bytes(pp_pool *pool, pp_value_list *list, pp_value value) {
  uint32_t size = (uint32_t)value.size;
  size_t new_heap_size = list->heap_size + sizeof size + size + 1;
  pp_status status = PP_RESERVE(pool, list->heap, list->heap_capacity, new_heap_size);
  if (status != PP_OK)
    return false;
  memcpy(list->heap + list->heap_size, &size, sizeof size);
  if (size)
    memcpy(list->heap + list->heap_size + sizeof size, value.bytes, size);
  list->heap[new_heap_size - 1] = 0;
  list->heap_size = new_heap_size;
  return true;
}

void pp_append_value(pp_pool *pool, pp_value_list *list, pp_value value) {
  if (reserve_next_value(pool, list) != PP_OK)
    return;
  uint64_t payload = (uint64_t)value.integer;
  if (value.type == PP_REAL)
    memcpy(&payload, &value.real, sizeof payload);
  if (value.type >= PP_TEXT) {
    payload = list->heap_size;
    if (!store_bytes(pool, list, value))
      return;
  }
  list->types[list->count] = (uint8_t)value.type;
  list->payloads[list->count++] = payload;
}

void pp_append_values(pp_pool *pool, pp_value_list *list, const pp_value_list *source) {
  for (size_t i = 0; i < source->count && !pool->has_failed; i++)
    pp_append_value(pool, list, pp_get_value(source, i));
}

void pp_retain_values(pp_value_list *list, size_t first_index, const uint32_t *kept_indices,
                      size_t count) {
  if (list->count == 0)
    return;
  for (size_t i = first_index; list->heap_size > 0 && i < list->count; i++)
    if (list->types[i] >= PP_TEXT) { /* heap entries are in list order */
      list->heap_size = list->payloads[i];
      break;
    }
  for (size_t i = 0; i < count; i++) {
    uint64_t payload = list->payloads[kept_indices[i]];
    if (list->types[kept_indices[i]] >= PP_TEXT) {
      size_t size = sizeof(uint32_t) + pp_get_value(list, kept_indices[i]).size + 1;
      memmove(list->heap + list->heap_size, list->heap + payload, size);
      payload = list->heap_size;
      list->heap_size += size;
    }
    list->types[first_index + i] = list->types[kept_indices[i]];
    list->payloads[first_index + i] = payload;
  }
  list->count = first_index + count;
}

void pp_free_value_list(pp_pool *pool, pp_value_list *list) {
  pp_free_memory(pool, list->types);
  pp_free_memory(pool, list->payloads);
  pp_free_memory(pool, list->heap);
  *list = (pp_value_list){};
}

pp_value pp_get_value(const pp_value_list *list, size_t index) {
  if (index >= list->count)
    return pp_make_null();
  pp_value value = {.type = list->types[index]};
  uint64_t payload = list->payloads[index];
  if (value.type == PP_INTEGER)
    value.integer = (int64_t)payload;
  if (value.type == PP_REAL)
    memcpy(&value.real, &payload, sizeof payload);
  if (value.type >= PP_TEXT) {
    uint32_t size;
    memcpy(&size, list->heap + payload, sizeof size);
    value.size = size;
    value.bytes = list->heap + payload + sizeof size;
  }
  return value;
}

#define COMPARE_SCALARS(a, b) (((a) > (b)) - ((a) < (b)))

int pp_compare_values(pp_value a, pp_value b) {
  if (a.type == PP_INTEGER && b.type == PP_INTEGER)
    return COMPARE_SCALARS(a.integer, b.integer);
  double x = pp_get_numeric_value(a), y = pp_get_numeric_value(b);
  if (!isnan(x) && !isnan(y))
    return COMPARE_SCALARS(x, y);
  if (a.type != b.type)
    return COMPARE_SCALARS(a.type, b.type);
  size_t common_size = pp_min(a.size, b.size);
  int order = common_size ? memcmp(a.bytes, b.bytes, common_size) : 0;
  return order ? order : COMPARE_SCALARS(a.size, b.size);
}

pp_value pp_canonicalize_label(pp_value label) {
  constexpr int MAX_DIGITS = 18;
  label = pp_trim_value(label);
  if (label.type != PP_TEXT || label.size == 0)
    return label;
  const char *digit = label.bytes + (label.bytes[0] == '-'), *end = label.bytes + label.size;
  if (label.size > 2 && end[-2] == '.' && end[-1] == '0')
    end -= 2;
  if (end <= digit || end - digit > MAX_DIGITS || (*digit == '0' && end - digit > 1))
    return label;
  int64_t value = 0;
  for (; digit < end; digit++) {
    if (*digit < '0' || *digit > '9')
      return label;
    value = 10 * value + (*digit - '0');
  }
  return pp_make_integer(label.bytes[0] == '-' ? -value : value);
}

bool pp_is_equal_ignoring_case(pp_value a, pp_value b) {
  if (a.type != PP_TEXT || b.type != PP_TEXT || a.size != b.size)
    return false;
  for (size_t i = 0; i < a.size; i++)
    if (pp_fold_ascii_case(a.bytes[i]) != pp_fold_ascii_case(b.bytes[i]))
      return false;
  return true;
}

uint64_t pp_hash_value(pp_value value) {
  uint64_t hash = 0;
  if (value.type < PP_TEXT) {
    double number = pp_get_numeric_value(value) + 0.0; /* -0 and 0 are equal */
    memcpy(&hash, &number, sizeof hash);
  }
  for (size_t i = 0; i < value.size; i++)
    hash = (hash ^ (unsigned char)value.bytes[i]) * 0x100000001b3U + 1;
  return pp_mix_bits(hash);
}
