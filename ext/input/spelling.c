#include "ext/input/spelling_internal.h"

#include "ext/text/utf8.h"

/* Not a Unicode code point: stands for any letter followed by a combining accent. */
constexpr uint32_t ACCENTED_LETTER = 0x110000;

/* Decodes a character, folding Latin-1 case, full-width forms, and '_' and '-' to a space. */
static uint32_t decode_folded(const char **text, const char *end) {
  uint32_t character = pp_decode_utf8(text, end);
  const char *next = *text;
  if (next < end && pp_decode_utf8(&next, end) - 0x300 < 0x70) {
    *text = next;
    return ACCENTED_LETTER;
  }
  character -= character - 0xff01 < 0x5e ? 0xff01 - '!' : 0;
  if (character == '_' || character == '-')
    return ' ';
  return character - 'A' < 26 || character - 0xc0 < 0x1f ? character | ' ' : character;
}

/* Ignores a trailing period too. */
static bool is_equal_when_folded(pp_value a, pp_value b) {
  const char *a_end = a.bytes + a.size - (a.size > 1 && a.bytes[a.size - 1] == '.');
  const char *b_end = b.bytes + b.size - (b.size > 1 && b.bytes[b.size - 1] == '.');
  while (a.bytes < a_end && b.bytes < b_end) {
    uint32_t x = decode_folded(&a.bytes, a_end), y = decode_folded(&b.bytes, b_end);
    if (x != y && !((x == ACCENTED_LETTER || y == ACCENTED_LETTER) && x >= 0xc0 && y >= 0xc0))
      return false;
  }
  return a.bytes == a_end && b.bytes == b_end;
}

/* Matches one inserted lowercase letter or space, or one transposition. A substitution is no typo,
 * because it often distinguishes classes, as in 'type a' and 'type b'. */
static bool is_typo(pp_value a, pp_value b) {
  while (a.size && b.size && a.bytes[0] == b.bytes[0])
    a.bytes++, a.size--, b.bytes++, b.size--;
  while (a.size && b.size && a.bytes[a.size - 1] == b.bytes[b.size - 1])
    a.size--, b.size--;
  if (a.size == 2 && b.size == 2)
    return pp_is_ascii_alpha(a.bytes[0]) && pp_is_ascii_alpha(a.bytes[1]) &&
           a.bytes[0] == b.bytes[1] && a.bytes[1] == b.bytes[0];
  char inserted = *(a.size ? a.bytes : b.bytes);
  return a.size + b.size == 1 && (inserted == ' ' || (inserted >= 'a' && inserted <= 'z'));
}

/* Short labels, such as the genotypes 'Aa' and 'AA', need stronger evidence. */
static bool is_misspelling(pp_value rare, size_t rare_count, pp_value common, size_t common_count) {
  constexpr size_t MIN_WORD_SIZE = 3;
  constexpr size_t MIN_TYPO_WORD_SIZE = 5;
  constexpr size_t MIN_CASE_RATIO = 4;
  constexpr size_t MIN_TYPO_RATIO = 10;
  constexpr size_t MAX_TYPO_COUNT = 2;
  if (rare.type != PP_TEXT || common.type != PP_TEXT ||
      MIN_CASE_RATIO * rare_count > common_count || pp_compare_values(rare, common) == 0)
    return false;
  bool is_very_rare = rare_count <= MAX_TYPO_COUNT && MIN_TYPO_RATIO * rare_count <= common_count;
  if (is_equal_when_folded(rare, common))
    return common.size >= MIN_WORD_SIZE || is_very_rare;
  return common.size >= MIN_TYPO_WORD_SIZE && is_very_rare && is_typo(rare, common);
}

pp_diagnostic pp_diagnose_spelling(pp_pool *pool, const char *column_name,
                                   const pp_value_counts *labels) {
  for (size_t i = 0; i < pp_get_distinct_count(labels); i++)
    for (size_t j = 0; j < pp_get_distinct_count(labels); j++) {
      if (labels->counts[i] >= labels->counts[j])
        continue;
      pp_value rare = pp_get_distinct_value(labels, i), common = pp_get_distinct_value(labels, j);
      if (!is_misspelling(pp_trim_value(rare), labels->counts[i], pp_trim_value(common),
                          labels->counts[j]))
        continue;
      pp_diagnostic diagnostic = {PP_MISSPELLED_CLASS, column_name,      {rare}, {common},
                                  labels->counts[i],   labels->counts[j]};
      pp_append_value(pool, &diagnostic.values, rare);
      return diagnostic;
    }
  return (pp_diagnostic){};
}

pp_diagnostic pp_diagnose_level_spelling(pp_pool *pool, const pp_value_counts *texts) {
  constexpr size_t MAX_COMPARED_TEXTS = 100;
  size_t text_count = pp_get_distinct_count(texts);
  if (text_count > MAX_COMPARED_TEXTS)
    return (pp_diagnostic){};
  pp_levels levels = {};
  size_t counts[MAX_COMPARED_TEXTS] = {};
  for (size_t i = 0; i < text_count; i++) {
    double level = pp_intern_level(pool, &levels, pp_get_distinct_value(texts, i));
    if (!isnan(level))
      counts[(size_t)level] += texts->counts[i];
  }
  pp_diagnostic diagnostic = pp_diagnose_spelling(
      pool, nullptr, &(pp_value_counts){.dictionary.values = levels.names, .counts = counts});
  diagnostic.code = diagnostic.code == PP_VALID ? PP_VALID : PP_SPELLING_NOTE;
  return diagnostic;
}
