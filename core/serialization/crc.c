#include "core/serialization/crc_internal.h"

#include <pthread.h>

constexpr uint32_t POLYNOMIAL = 0xedb88320U;

constexpr int SLICE_BYTES = 32;

/* remainders[k][b] is the CRC remainder of byte b followed by k zero bytes. */
static uint32_t remainders[SLICE_BYTES][256];

static uint32_t add_byte(uint32_t crc, unsigned char byte) {
  return crc >> 8 ^ remainders[0][(crc ^ byte) & 0xff];
}

static void initialize_remainders() {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++)
      crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
    remainders[0][byte] = crc;
  }
  for (size_t k = 1; k < SLICE_BYTES; k++)
    for (size_t byte = 0; byte < 256; byte++)
      remainders[k][byte] = add_byte(remainders[k - 1][byte], 0);
}

/* Only four table lookups per slice depend on the previous slice. */
static uint32_t add_slice(uint32_t crc, const unsigned char *bytes) {
  uint32_t sum = 0;
#pragma GCC unroll 32
  for (size_t i = SLICE_BYTES; i-- > 0;)
    sum ^= remainders[SLICE_BYTES - 1 - i][i < 4 ? (bytes[i] ^ crc >> 8 * i) & 0xff : bytes[i]];
  return sum;
}

uint32_t pp_update_crc32(uint32_t crc, const unsigned char *bytes, size_t size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize_remainders);
  crc = ~crc;
  for (; size >= SLICE_BYTES; size -= SLICE_BYTES, bytes += SLICE_BYTES)
    crc = add_slice(crc, bytes);
  for (; size > 0; size--)
    crc = add_byte(crc, *bytes++);
  return ~crc;
}
