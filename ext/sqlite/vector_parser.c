#include "ext/sqlite/vector_parser.h"

#include "ext/text/jsonb_parser.h"

#include <math.h>
#include <string.h>

/* The subtypes that sqlite-vec gives its vectors. An ordinary table does not store them. */
enum { FLOAT32_SUBTYPE = 223, BIT_SUBTYPE = 224, INT8_SUBTYPE = 225 };

static inline float get_float_element(pp_value blob, size_t i) {
  const unsigned char *bytes = (const unsigned char *)blob.bytes + i * sizeof(float);
  uint32_t bits = (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
                  (uint32_t)bytes[3] << 24;
  float element;
  memcpy(&element, &bits, sizeof element);
  return element;
}

/* Interpreted as float32, the high half of a float64 between 1e-12 and 1e12 lies between 1/16 and
 * 64, whereas the low half has an arbitrary exponent. */
static bool is_float64_blob(pp_value blob) {
  bool has_extreme_exponent = false;
  for (size_t i = 0; i < blob.size / sizeof(double); i++) {
    float low_half = fabsf(get_float_element(blob, 2 * i)),
          high_half = fabsf(get_float_element(blob, 2 * i + 1));
    if (high_half != 0 && (high_half < 0.0625F || high_half > 64))
      return false;
    has_extreme_exponent |= low_half > 1e15F;
  }
  return has_extreme_exponent && blob.size % sizeof(double) == 0;
}

/* Read as float32, packed bits or int8 values have arbitrary exponents, and small int8 values have
 * extremely low ones. */
static bool has_implausible_exponents(pp_value blob) {
  float smallest = INFINITY, largest = 0;
  for (size_t i = 0; i < blob.size / sizeof(float); i++) {
    float magnitude = fabsf(get_float_element(blob, i));
    smallest = magnitude > 0 && magnitude < smallest ? magnitude : smallest;
    largest = magnitude > largest ? magnitude : largest;
  }
  return blob.size >= 2 * sizeof(float) && smallest < 1e-15F &&
         (largest > 1e15F || largest < 1e-30F);
}

/* Returns why a BLOB is not a float32 vector, or null if its size and exponents allow that. */
static const char *find_encoding_error(pp_value blob) {
  if (blob.size % sizeof(float))
    return "does not hold finite float32 numbers";
  if (blob.subtype == FLOAT32_SUBTYPE)
    return nullptr;
  if (is_float64_blob(blob))
    return "holds float64, not float32";
  return has_implausible_exponents(blob) ? "seems to hold int8 values or bits, not float32"
                                         : nullptr;
}

static bool read_integers(pp_value blob, double *numbers, size_t capacity, size_t *element_count) {
  bool is_packed = blob.subtype == BIT_SUBTYPE;
  *element_count = is_packed ? 8 * blob.size : blob.size;
  for (size_t i = 0; i < pp_min(*element_count, capacity); i++)
    numbers[i] = is_packed ? (uint8_t)blob.bytes[i / 8] >> i % 8 & 1 : (int8_t)blob.bytes[i];
  return true;
}

static bool read_float_blob(pp_value blob, double *numbers, size_t capacity,
                            size_t *element_count) {
  *element_count = blob.size / sizeof(float);
  if (find_encoding_error(blob))
    return false;
  int infinite_count = 0;
  for (size_t i = 0, end = pp_min(*element_count, capacity); i < end; i++) {
    float element = get_float_element(blob, i);
    infinite_count += fabsf(element) == INFINITY;
    numbers[i] = element;
  }
  return infinite_count == 0;
}

static const char *skip_whitespace(const char *cursor) {
  while (pp_is_space(*cursor))
    cursor++;
  return cursor;
}

/* Also accepts NaN, which Python's json module writes for a missing value. */
static const char *parse_element(const char *cursor, const char *end, double *number) {
  pp_decimal decimal;
  const char *number_end = pp_parse_decimal(cursor, end, &decimal);
  *number = number_end ? pp_convert_decimal(&decimal) : NAN;
  if (number_end)
    return isinf(*number) ? nullptr : number_end;
  if (strncmp(cursor, "null", 4) == 0)
    return cursor + 4;
  return strncmp(cursor, "NaN", 3) == 0 ? cursor + 3 : nullptr;
}

static bool parse_json_array(pp_value text, double *numbers, size_t capacity,
                             size_t *element_count) {
  const char *cursor = skip_whitespace(text.bytes), *end = text.bytes + text.size;
  for (char delimiter = '['; *cursor == delimiter; delimiter = ',', ++*element_count) {
    double number;
    cursor = parse_element(skip_whitespace(cursor + 1), end, &number);
    if (!cursor)
      return false;
    if (*element_count < capacity)
      numbers[*element_count] = number;
    cursor = skip_whitespace(cursor);
  }
  return *cursor == ']' && skip_whitespace(cursor + 1) == end;
}

bool pp_read_vector(pp_value value, double *numbers, size_t capacity, size_t *element_count) {
  *element_count = 0;
  bool is_valid;
  if (value.type != PP_BYTES)
    is_valid = value.type == PP_TEXT && parse_json_array(value, numbers, capacity, element_count);
  else if (value.subtype == BIT_SUBTYPE || value.subtype == INT8_SUBTYPE)
    is_valid = read_integers(value, numbers, capacity, element_count);
  else if (value.subtype != FLOAT32_SUBTYPE && pp_is_jsonb_array(value))
    is_valid = pp_read_jsonb_numbers(value, numbers, capacity, element_count);
  else
    is_valid = read_float_blob(value, numbers, capacity, element_count);
  return is_valid && *element_count > 0;
}

pp_status pp_set_vector_error(pp_call *call, pp_value value, const char *name) {
  if (value.type == PP_BYTES && pp_is_jsonb_array(value))
    return pp_set_input_error(
        &call->task,
        "\"%.80s\" is a JSONB array with elements other than finite numbers and nulls; "
        "convert it with json()",
        name);
  if (value.type == PP_BYTES) {
    const char *error = find_encoding_error(value);
    return pp_set_input_error(
        &call->task,
        "\"%.80s\" is a BLOB of %zu bytes that %s; store each vector as in NumPy's "
        "v.astype('<f4').tobytes(), or convert it with sqlite-vec's vec_to_json(vec_int8(v))",
        name, value.size, error ? error : "does not hold finite float32 numbers");
  }
  return pp_set_input_error(
      &call->task,
      "\"%.80s\" is %s, which is not a vector; give a flat JSON array of finite "
      "numbers and nulls, or a BLOB of float32",
      name, pp_quote_value(value).text);
}
