/* A stream measures, writes or reads fields, so one description of the format serves all three
 * modes. Its first error is sticky, and later operations have no effect. */
#ifndef PP_SERIALIZATION_STREAM_INTERNAL_H
#define PP_SERIALIZATION_STREAM_INTERNAL_H

#include "core/data/value.h"
#include "core/linalg/matrix.h"

typedef enum pp_stream_mode { PP_MEASURING, PP_WRITING, PP_READING } pp_stream_mode;

typedef struct pp_stream {
  pp_stream_mode mode;
  uint32_t format_version;
  pp_task *task; /* unused in PP_MEASURING mode */
  unsigned char *output;
  const unsigned char *input;
  pp_pool *pool; /* owns the deserialized data */
  size_t offset, end_offset;
  pp_status status;
} pp_stream;

/* Raises the error `defect` unless `is_valid`. Returns whether the stream's status is
 * PP_OK. */
bool pp_require_condition(pp_stream *stream, bool is_valid, pp_error_code defect);

/* Records `status` unless the stream already has an error. Returns whether the stream's status is
 * PP_OK. */
bool pp_update_stream_status(pp_stream *stream, pp_status status);

/* In read mode, allocates `count` elements after checking that count * `serialized_size` input
 * bytes remain, so a corrupt count cannot cause a large allocation. In other modes, returns
 * `existing`. */
void *pp_allocate_stream_array(pp_stream *stream, void *existing, size_t count, size_t size,
                               size_t serialized_size);

void pp_serialize_bytes(pp_stream *stream, void *field, size_t size);
void pp_serialize_count32(pp_stream *stream, size_t *count, size_t minimum, size_t maximum);
void pp_serialize_count64(pp_stream *stream, size_t *total, size_t minimum);

/* Returns `flag` when writing, or the deserialized flag when reading. */
bool pp_serialize_flag(pp_stream *stream, bool flag);

/* When reading, the bytes of `value` point into the input. */
void pp_serialize_value(pp_stream *stream, pp_value *value);
void pp_serialize_value_list(pp_stream *stream, pp_value_list *list);
void pp_serialize_text(pp_stream *stream, const char **text);

typedef enum pp_range { PP_FINITE, PP_NONNEGATIVE, PP_FINITE_OR_NAN } pp_range;

void pp_serialize_double(pp_stream *stream, double *number, pp_range range);
void pp_serialize_doubles(pp_stream *stream, double **numbers, size_t count, pp_range range);
void pp_serialize_matrix(pp_stream *stream, pp_matrix *matrix, size_t row_count,
                         size_t column_count);

/* Number of bytes or elements processed between interrupt checks. */
constexpr size_t PP_STREAM_CHUNK_SIZE = 1 << 15;

#endif
