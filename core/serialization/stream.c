#include "core/serialization/stream_internal.h"

#include <float.h>
#include <math.h>
#include <stdckdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "fields are stored as they lie in memory");

bool pp_update_stream_status(pp_stream *stream, pp_status status) {
  if (stream->status == PP_OK)
    stream->status = status;
  return stream->status == PP_OK;
}

bool pp_require_condition(pp_stream *stream, bool is_valid, pp_error_code defect) {
  if (is_valid || stream->status != PP_OK || stream->mode == PP_MEASURING)
    return stream->status == PP_OK;
  if (stream->mode == PP_WRITING)
    stream->status = pp_raise_input_error(stream->task, PP_ERROR_UNSTORABLE_FIT);
  else
    stream->status = pp_raise_input_error(stream->task, defect);
  return false;
}

static bool check_stream_interrupt(pp_stream *stream) {
  return pp_update_stream_status(
      stream, stream->mode == PP_MEASURING ? PP_OK : pp_check_interrupt(stream->task));
}

static bool has_remaining_bytes(pp_stream *stream, size_t count, size_t size) {
  size_t byte_count = 0;
  bool is_representable = !ckd_mul(&byte_count, count, size);
  return pp_require_condition(stream,
                              is_representable && byte_count <= stream->end_offset - stream->offset,
                              PP_ERROR_BLOB_SECTION_SIZE);
}

void *pp_allocate_stream_array(pp_stream *stream, void *existing, size_t count, size_t size,
                               size_t serialized_size) {
  if (stream->mode != PP_READING)
    return existing;
  void *memory = has_remaining_bytes(stream, count, serialized_size)
                     ? pp_allocate_memory(stream->pool, count, size)
                     : nullptr;
  pp_update_stream_status(stream, pp_check_allocations(stream->pool));
  return memory;
}

void pp_serialize_bytes(pp_stream *stream, void *field, size_t size) {
  if (!has_remaining_bytes(stream, size, 1))
    return;
  if (stream->mode == PP_READING)
    memcpy(field, stream->input + stream->offset, size);
  if (stream->mode == PP_WRITING)
    memcpy(stream->output + stream->offset, field, size);
  stream->offset += size;
}

void pp_serialize_count32(pp_stream *stream, size_t *count, size_t minimum, size_t maximum) {
  uint32_t stored = (uint32_t)*count;
  pp_serialize_bytes(stream, &stored, sizeof stored);
  bool is_valid =
      pp_require_condition(stream, minimum <= stored && stored <= maximum, PP_ERROR_BLOB_COUNT);
  *count = is_valid ? stored : 0;
}

void pp_serialize_count64(pp_stream *stream, size_t *total, size_t minimum) {
  uint64_t stored = *total;
  pp_serialize_bytes(stream, &stored, sizeof stored);
  bool is_valid = pp_require_condition(stream, minimum <= stored && stored <= (uint64_t)1 << 53,
                                       PP_ERROR_BLOB_COUNT);
  *total = is_valid ? stored : 0;
}

bool pp_serialize_flag(pp_stream *stream, bool flag) {
  size_t stored = flag;
  pp_serialize_count32(stream, &stored, 0, 1);
  return stored;
}

/* In read mode, `*bytes` points into the input. */
static void serialize_byte_string(pp_stream *stream, const char **bytes, size_t *size) {
  pp_serialize_count32(stream, size, 0, INT32_MAX);
  if (!has_remaining_bytes(stream, *size, 1))
    return;
  if (stream->mode == PP_READING)
    *bytes = (const char *)stream->input + stream->offset;
  if (stream->mode == PP_WRITING)
    memcpy(stream->output + stream->offset, *bytes, *size);
  stream->offset += *size;
}

void pp_serialize_text(pp_stream *stream, const char **text) {
  const char *bytes = stream->mode == PP_READING ? "" : *text;
  size_t size = strlen(bytes);
  serialize_byte_string(stream, &bytes, &size);
  if (stream->mode != PP_READING || stream->status != PP_OK)
    return;
  *text = pp_copy_text(stream->pool, bytes, size);
  if (pp_update_stream_status(stream, pp_check_allocations(stream->pool)))
    pp_require_condition(stream, strlen(*text) == size, PP_ERROR_BLOB_VALUE);
}

void pp_serialize_value(pp_stream *stream, pp_value *value) {
  uint8_t type = (uint8_t)value->type;
  pp_serialize_bytes(stream, &type, sizeof type);
  if (!pp_require_condition(stream, type <= PP_BYTES, PP_ERROR_BLOB_VALUE))
    return;
  value->type = type;
  if (type == PP_INTEGER)
    pp_serialize_bytes(stream, &value->integer, sizeof value->integer);
  if (type == PP_REAL) {
    pp_serialize_bytes(stream, &value->real, sizeof value->real);
    pp_require_condition(stream, !isnan(value->real), PP_ERROR_BLOB_VALUE);
  }
  if (type >= PP_TEXT)
    serialize_byte_string(stream, &value->bytes, &value->size);
}

void pp_serialize_value_list(pp_stream *stream, pp_value_list *list) {
  size_t count = list->count;
  pp_serialize_count32(stream, &count, 0, INT32_MAX);
  for (size_t i = 0; i < count && stream->status == PP_OK; i++) {
    pp_value value = pp_get_value(list, i);
    pp_serialize_value(stream, &value);
    if (stream->mode == PP_READING && stream->status == PP_OK) {
      pp_append_value(stream->pool, list, value);
      pp_update_stream_status(stream, pp_check_allocations(stream->pool));
    }
    if ((i + 1) % PP_STREAM_CHUNK_SIZE == 0)
      check_stream_interrupt(stream);
  }
}

static bool is_all_in_range(const double *numbers, size_t count, pp_range range) {
  double minimum = range == PP_NONNEGATIVE ? 0 : -DBL_MAX, out_of_range_flag = 0, nan_flag = 0;
  for (size_t i = 0; i < count;
       i++) { /* double flags and no early exit, so that the loop vectorizes */
    out_of_range_flag =
        isless(numbers[i], minimum) | isgreater(numbers[i], DBL_MAX) ? 1 : out_of_range_flag;
    nan_flag = isnan(numbers[i]) ? 1 : nan_flag;
  }
  return out_of_range_flag == 0 && (nan_flag == 0 || range == PP_FINITE_OR_NAN);
}

static void serialize_double_block(pp_stream *stream, double *numbers, size_t count,
                                   pp_range range) {
  pp_serialize_bytes(stream, numbers, count * sizeof *numbers);
  if (stream->mode != PP_MEASURING && stream->status == PP_OK)
    pp_require_condition(stream, is_all_in_range(numbers, count, range), PP_ERROR_BLOB_NUMBER);
}

void pp_serialize_double(pp_stream *stream, double *number, pp_range range) {
  serialize_double_block(stream, number, 1, range);
}

void pp_serialize_doubles(pp_stream *stream, double **numbers, size_t count, pp_range range) {
  *numbers = pp_allocate_stream_array(stream, *numbers, count, sizeof **numbers, sizeof **numbers);
  for (size_t first_index = 0; first_index < count && stream->status == PP_OK;
       first_index += PP_STREAM_CHUNK_SIZE) {
    serialize_double_block(stream, *numbers + first_index,
                           pp_min(PP_STREAM_CHUNK_SIZE, count - first_index), range);
    if (count >= PP_STREAM_CHUNK_SIZE)
      check_stream_interrupt(stream);
  }
}

void pp_serialize_matrix(pp_stream *stream, pp_matrix *matrix, size_t row_count,
                         size_t column_count) {
  *matrix = (pp_matrix){row_count, column_count, matrix->data};
  pp_serialize_doubles(stream, &matrix->data, row_count * column_count, PP_FINITE);
}
