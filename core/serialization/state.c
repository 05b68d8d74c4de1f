/* The framing of the serialized format: a header, then checksummed sections. */
#include "core/serialization/state.h"

#include "core/base/random.h"
#include "core/serialization/crc_internal.h"
#include "core/serialization/sections_internal.h"

#include "core/preprocessing/whitening.h"

#include <math.h>
#include <string.h>

constexpr int LATEST_FORMAT_VERSION = 3;
constexpr int MAX_SECTION_COUNT = 1000;

/* The first byte is of a type that JSONB reserves, and cannot start UTF-8 text. */
static const char MAGIC[8] = {'\x8f', 'p', 'p', 'f', 'i', 's', 'h', '\n'};

typedef struct blob_header {
  char magic[sizeof MAGIC];
  uint32_t format_version, section_count;
} blob_header;

typedef struct section_header {
  uint32_t crc; /* covers the rest of the section */
  char tag[4];
  uint64_t size;
} section_header;

/* Returns the CRC of the section at `start`, whose contents have `size` bytes. */
static uint32_t compute_checksum(pp_stream *stream, const unsigned char *start, size_t size) {
  size_t end = sizeof(section_header) + size;
  uint32_t crc = 0;
  for (size_t offset = sizeof crc; offset < end; offset += PP_STREAM_CHUNK_SIZE) {
    if (size >= PP_STREAM_CHUNK_SIZE &&
        !pp_update_stream_status(stream, pp_check_interrupt(stream->task)))
      break;
    crc = pp_update_crc32(crc, start + offset, pp_min(PP_STREAM_CHUNK_SIZE, end - offset));
  }
  return crc;
}

static void write_section(pp_stream *stream, const pp_section *section, pp_state *state) {
  size_t start = stream->offset;
  stream->offset += sizeof(section_header);
  section->serialize(stream, state);
  if (stream->mode == PP_MEASURING || stream->status != PP_OK)
    return;
  section_header header = {.size = stream->offset - start - sizeof header};
  memcpy(header.tag, section->tag, sizeof header.tag);
  memcpy(stream->output + start, &header, sizeof header);
  header.crc = compute_checksum(stream, stream->output + start, header.size);
  memcpy(stream->output + start, &header, sizeof header);
}

static void write_sections(pp_stream *stream, pp_state state) {
  unsigned section_mask = pp_get_section_mask(&state);
  stream->format_version = pp_get_format_version(section_mask);
  blob_header header = {.format_version = stream->format_version,
                        .section_count = __builtin_popcount(section_mask)};
  memcpy(header.magic, MAGIC, sizeof MAGIC);
  pp_serialize_bytes(stream, &header, sizeof header);
  for (size_t section_id = 0; section_id < PP_SECTION_COUNT; section_id++)
    if (section_mask >> section_id & 1)
      write_section(stream, &pp_sections[section_id], &state);
}

size_t pp_compute_state_size(const pp_state *state) {
  pp_stream stream = {.mode = PP_MEASURING, .end_offset = SIZE_MAX};
  write_sections(&stream, *state);
  return stream.offset;
}

pp_status pp_write_state(pp_task *task, const pp_state *state, unsigned char *bytes) {
  pp_stream stream = {.mode = PP_WRITING, .task = task, .end_offset = SIZE_MAX};
  stream.output = bytes;
  write_sections(&stream, *state);
  return stream.status;
}

/* Reads the header at `*offset` and advances `*offset` past the section. Returns false if the
 * section is truncated. */
static bool read_section_header(const unsigned char *bytes, size_t size, size_t *offset,
                                section_header *header) {
  if (size < *offset + sizeof *header)
    return false;
  memcpy(header, bytes + *offset, sizeof *header);
  if (header->size > size - *offset - sizeof *header)
    return false;
  *offset += sizeof *header + header->size;
  return true;
}

uint64_t pp_compute_state_fingerprint(const unsigned char *bytes, size_t size) {
  uint64_t digest = size;
  section_header header;
  size_t offset = sizeof(blob_header);
  for (int i = 0; i < MAX_SECTION_COUNT && read_section_header(bytes, size, &offset, &header); i++)
    digest = digest * 0x9e3779b97f4a7c15U + (header.size << 32 ^ header.crc);
  return pp_mix_bits(digest);
}

static size_t find_section_id(const section_header *header) {
  size_t section_id = 0;
  while (section_id < PP_SECTION_COUNT &&
         memcmp(header->tag, pp_sections[section_id].tag, sizeof header->tag) != 0)
    section_id++;
  return section_id;
}

/* Detects truncation and sets `has_rows`, without reading any section contents. */
static pp_status validate_framing(pp_stream *stream, size_t size, bool *has_rows) {
  blob_header blob = {};
  if (size)
    memcpy(&blob, stream->input, pp_min(size, sizeof blob));
  if (memcmp(blob.magic, MAGIC, sizeof MAGIC) != 0)
    return pp_raise_input_error(stream->task, PP_ERROR_NOT_A_STATE);
  if (blob.format_version > LATEST_FORMAT_VERSION)
    return pp_raise_input_error(stream->task, PP_ERROR_NEWER_FORMAT,
                                .counts = {blob.format_version, LATEST_FORMAT_VERSION});
  size_t offset = sizeof blob, section_count = 0;
  for (section_header header; section_count < MAX_SECTION_COUNT &&
                              read_section_header(stream->input, size, &offset, &header);
       section_count++)
    *has_rows = find_section_id(&header) == PP_SECTION_ROWS;
  pp_require_condition(stream, section_count >= blob.section_count && offset <= size,
                       PP_ERROR_BLOB_TRUNCATED);
  pp_require_condition(stream, section_count == blob.section_count && offset == size,
                       PP_ERROR_BLOB_TRAILING_BYTES);
  stream->format_version = blob.format_version;
  pp_require_condition(stream, blob.format_version > 0, PP_ERROR_BLOB_COUNT);
  return stream->status;
}

/* Reads the section that ends at stream->end_offset. `section_mask` has a bit for each known
 * section already read. */
static void read_section(pp_stream *stream, const section_header *header, bool should_read_rows,
                         unsigned *section_mask, pp_state *state) {
  size_t section_id = find_section_id(header);
  bool is_known = section_id < PP_SECTION_COUNT,
       is_optional = header->tag[0] & 0x20; /* lower case */
  if (is_known) {
    pp_require_condition(stream, *section_mask >> section_id == 0, PP_ERROR_BLOB_SECTION_ORDER);
    *section_mask |= 1U << section_id;
  }
  if (section_id == PP_SECTION_ROWS && !should_read_rows)
    return;
  stream->offset = stream->end_offset - header->size;
  uint32_t crc =
      compute_checksum(stream, stream->input + stream->offset - sizeof *header, header->size);
  pp_require_condition(stream, crc == header->crc, PP_ERROR_BLOB_CHECKSUM);
  if (stream->status == PP_OK && !is_known && !is_optional)
    stream->status = pp_raise_input_error(stream->task, PP_ERROR_NEWER_SECTION);
  if (stream->status != PP_OK || !is_known)
    return;
  pp_sections[section_id].serialize(stream, state);
  pp_require_condition(stream, stream->offset == stream->end_offset, PP_ERROR_BLOB_SECTION_SIZE);
}

pp_status pp_read_state(pp_task *task, pp_pool *pool, const unsigned char *bytes, size_t size,
                        bool should_read_rows, pp_state *state) {
  *state = (pp_state){.fit = {.preparation.precision = PP_DOUBLE_ROUNDING_ERROR,
                              .excluded_row_count = SIZE_MAX,
                              .bandwidth = NAN}};
  pp_stream stream = {.mode = PP_READING, .task = task, .input = bytes, .pool = pool};
  PP_TRY(validate_framing(&stream, size, &state->has_rows));
  unsigned section_mask = 0;
  stream.end_offset = sizeof(blob_header);
  for (section_header header;
       stream.status == PP_OK && read_section_header(bytes, size, &stream.end_offset, &header);)
    read_section(&stream, &header, should_read_rows, &section_mask, state);
  stream.offset = stream.end_offset;
  pp_finish_sections(&stream, section_mask, state);
  return stream.status;
}
