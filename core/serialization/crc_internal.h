/* The CRC-32 of zlib and PNG. */
#ifndef PP_SERIALIZATION_CRC_INTERNAL_H
#define PP_SERIALIZATION_CRC_INTERNAL_H

#include <stddef.h>
#include <stdint.h>

/* Returns `crc` updated with `size` bytes. The initial `crc` is 0. */
uint32_t pp_update_crc32(uint32_t crc, const unsigned char *bytes, size_t size);

#endif
