/* Parses the sections of a serialized state as the manual specifies them, independently of the
 * product's code. */
#ifndef TESTS_SUPPORT_SECTIONS_H
#define TESTS_SUPPORT_SECTIONS_H

#include <stdint.h>
#include <string.h>

constexpr int FORMAT_OFFSET = 8;
constexpr int SECTION_COUNT_OFFSET = 12;
constexpr int FIRST_SECTION_OFFSET = 16;
enum { TAG_OFFSET = 4, LENGTH_OFFSET = 8, CONTENTS_OFFSET = 16 };

static inline uint32_t compute_reference_crc32(const unsigned char *bytes, size_t size) {
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < size; i++) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; bit++)
      crc = crc >> 1 ^ (0xedb88320U & -(crc & 1));
  }
  return ~crc;
}

/* Returns the end offset of the section at offset `start`, or 0 if the section is truncated. */
static inline size_t find_section_end(const unsigned char *bytes, size_t size, size_t start) {
  uint64_t length;
  if (start + CONTENTS_OFFSET > size)
    return 0;
  memcpy(&length, bytes + start + LENGTH_OFFSET, sizeof length);
  return length <= size - start - CONTENTS_OFFSET ? start + CONTENTS_OFFSET + length : 0;
}

/* Recomputes each section's checksum and the header's section count from the current contents. */
static inline void update_section_checksums(unsigned char *bytes, size_t size) {
  uint32_t section_count = 0;
  for (size_t start = FIRST_SECTION_OFFSET, end; (end = find_section_end(bytes, size, start));
       start = end) {
    uint32_t crc = compute_reference_crc32(bytes + start + TAG_OFFSET, end - start - TAG_OFFSET);
    memcpy(bytes + start, &crc, sizeof crc);
    section_count++;
    memcpy(bytes + SECTION_COUNT_OFFSET, &section_count, sizeof section_count);
  }
}

#endif
