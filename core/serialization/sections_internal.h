/* The sections of the serialized format: their contents and validation. */
#ifndef PP_SERIALIZATION_SECTIONS_INTERNAL_H
#define PP_SERIALIZATION_SECTIONS_INTERNAL_H

#include "core/serialization/state.h"
#include "core/serialization/stream_internal.h"

/* In serialization order. */
typedef enum pp_section_id {
  PP_SECTION_OPTIONS,
  PP_SECTION_VARIABLES,
  PP_SECTION_TOTALS,
  PP_SECTION_NOTATIONS,
  PP_SECTION_TYPES,
  PP_SECTION_ROW_SCHEMA,
  PP_SECTION_ENCODER,
  PP_SECTION_MOMENTS,
  PP_SECTION_SCALES,
  PP_SECTION_TRANSFORMS,
  PP_SECTION_IMPUTER,
  PP_SECTION_DIRECTIONS,
  PP_SECTION_ERRORS,
  PP_SECTION_SUMS,
  PP_SECTION_CLASSES,
  PP_SECTION_PARAMETERS,
  PP_SECTION_REASON,
  PP_SECTION_ROWS,
  PP_SECTION_COUNT
} pp_section_id;

typedef struct pp_section {
  const char *tag;
  void (*serialize)(pp_stream *stream, pp_state *state);
} pp_section;

extern const pp_section pp_sections[PP_SECTION_COUNT];

/* Returns a bit mask of the sections with which `state` is serialized. */
unsigned pp_get_section_mask(const pp_state *state);

/* Returns the lowest format version that has all sections in `section_mask`. A fit read in format 1
 * is written in format 1. */
static inline uint32_t pp_get_format_version(unsigned section_mask) {
  if (section_mask &
      (1U << PP_SECTION_TYPES | 1U << PP_SECTION_ROW_SCHEMA | 1U << PP_SECTION_SCALES))
    return 3;
  return section_mask >> PP_SECTION_TOTALS & 1 ? 2 : 1;
}

/* The sections TYPE, LEVL and CODE. */
void pp_serialize_types(pp_stream *stream, pp_state *state);
void pp_serialize_row_schema(pp_stream *stream, pp_state *state);
void pp_serialize_encoder(pp_stream *stream, pp_state *state);

/* Serializes the contents of the ROWS section. The column_count and schema of `dataset` must
 * be set. */
void pp_serialize_dataset(pp_stream *stream, pp_dataset *dataset);

/* Validates the consistency of the sections in `section_mask`, and sets the derived fields of
 * `state`. */
void pp_finish_sections(pp_stream *stream, unsigned section_mask, pp_state *state);

#endif
