#include "core/data/levels.h"

/* Lowercases the capitals of Latin-1, Latin Extended-A, Greek and Cyrillic, all of which have two
 * bytes in UTF-8 in both cases. */
static unsigned fold_code_point(unsigned code) {
  if ((code >= 0xc0 && code <= 0xde && code != 0xd7) || (code >= 0x391 && code <= 0x3ab) ||
      (code >= 0x410 && code <= 0x42f))
    return code + 0x20;
  if (code >= 0x400 && code <= 0x40f)
    return code + 0x50;
  if ((code >= 0x100 && code <= 0x137 && code != 0x130) || (code >= 0x14a && code <= 0x177))
    return code | 1;
  if ((code >= 0x139 && code <= 0x148) || (code >= 0x179 && code <= 0x17e))
    return code + code % 2;
  return code;
}

/* Returns the canonical form of a trimmed `name`, whose text is written to `buffer`. */
static pp_value make_key(pp_value name, char buffer[PP_MAX_LEVEL_SIZE]) {
  if (name.size > PP_MAX_LEVEL_SIZE)
    return pp_make_null();
  pp_value key = pp_canonicalize_label(name);
  if (key.type != PP_TEXT)
    return key;
  const unsigned char *bytes = (const unsigned char *)key.bytes;
  for (size_t i = 0; i < key.size; i++)
    if ((bytes[i] & 0xe0) == 0xc0 && i + 1 < key.size && (bytes[i + 1] & 0xc0) == 0x80) {
      unsigned code = fold_code_point((bytes[i] & 0x1fU) << 6 | (bytes[i + 1] & 0x3fU));
      buffer[i++] = (char)(0xc0 | code >> 6);
      buffer[i] = (char)(0x80 | (code & 0x3f));
    } else {
      buffer[i] = (char)pp_fold_ascii_case(key.bytes[i]);
    }
  key.bytes = buffer;
  return key;
}

static bool is_missing(pp_value name) {
  return name.type == PP_NULL || (name.type == PP_TEXT && name.size == 0);
}

double pp_restore_level(pp_pool *pool, pp_levels *levels, pp_value name) {
  char buffer[PP_MAX_LEVEL_SIZE];
  pp_value key = make_key(name, buffer);
  size_t level = pp_find_in_dictionary(&levels->keys, key);
  if (level != SIZE_MAX)
    return (double)level;
  if (levels->names.count >= PP_MAX_LEVEL_COUNT || key.type == PP_NULL)
    key = name = pp_make_null();
  level = pp_intern_value(pool, &levels->keys, key);
  if (level == levels->names.count)
    pp_append_value(pool, &levels->names, name);
  return level < levels->names.count ? (double)level : NAN;
}

double pp_intern_level(pp_pool *pool, pp_levels *levels, pp_value value) {
  pp_value name = pp_trim_value(value);
  return is_missing(name) ? NAN : pp_restore_level(pool, levels, name);
}

double pp_find_level(const pp_levels *levels, pp_value value) {
  char buffer[PP_MAX_LEVEL_SIZE];
  pp_value name = pp_trim_value(value);
  if (is_missing(name))
    return NAN;
  return (double)pp_min(pp_find_in_dictionary(&levels->keys, make_key(name, buffer)),
                        levels->names.count);
}

pp_status pp_recode_levels(pp_pool *pool, const pp_levels *source, pp_levels *levels, double *cells,
                           size_t cell_count) {
  PP_SCOPED_POOL(scratch);
  double *new_indices = PP_ALLOCATE(&scratch, double, source->names.count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t level = 0; level < source->names.count && !pool->has_failed; level++)
    new_indices[level] = pp_restore_level(pool, levels, pp_get_value(&source->names, level));
  for (size_t i = 0; i < cell_count; i++)
    cells[i] = isnan(cells[i]) ? cells[i] : new_indices[(size_t)cells[i]];
  return pp_check_allocations(pool);
}

pp_levels *pp_clone_levels(pp_pool *pool, const pp_levels *levels) {
  pp_levels *copy = PP_ALLOCATE(pool, pp_levels, 1);
  for (size_t level = 0; level < levels->names.count && !pool->has_failed; level++)
    pp_restore_level(pool, copy, pp_get_value(&levels->names, level));
  return pool->has_failed ? nullptr : copy;
}
