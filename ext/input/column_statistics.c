#include "ext/input/column_statistics.h"

#include "core/base/array.h"

#include <string.h>

typedef struct pp_text_properties {
  bool is_cached; /* the value is non-numeric, and has been seen since the last reset */
  bool is_bound, is_number_sized_blob, is_digitless_text, is_alphanumeric_code, is_mean_label;
  bool is_date, is_iso_date, is_address;
  uint8_t nonnumeric_index; /* in nonnumeric.value_counts, or UINT8_MAX */
} pp_text_properties;

void pp_reset_statistics(pp_column_statistics *statistics) {
  pp_text_values texts = statistics->texts;
  texts.value_counts.max_distinct_count = PP_MAX_LEVEL_COUNT;
  for (size_t i = 0; i < pp_get_distinct_count(&texts.value_counts); i++) {
    texts.value_counts.counts[i] = 0;
    texts.properties[i].is_cached = false;
  }
  *statistics = (pp_column_statistics){
      .texts = {texts.value_counts, texts.properties, texts.capacity, texts.short_texts,
                texts.stores_all},
      .min_value = INFINITY,
      .max_value = -INFINITY,
      .local_dates.order = statistics->local_dates.order,
      .separators.selected = statistics->separators.selected,
      .units = {.k_suffix = statistics->units.k_suffix,
                .value_counts.max_distinct_count = PP_MAX_UNITS},
      .sentinels.value_counts.max_distinct_count = PP_MAX_SENTINELS,
      .nonnumeric.value_counts.max_distinct_count = PP_MAX_NONNUMERIC_VALUES};
}

static pp_value convert_value(pp_pool *pool, sqlite3_value *sql_value) {
  pp_value value;
  pool->has_failed |= pp_convert_value(sql_value, &value) != PP_OK;
  return pool->has_failed ? pp_make_null() : value;
}

static pp_example_value copy_example(pp_pool *pool, sqlite3_value *sql_value, size_t row) {
  pp_value value = convert_value(pool, sql_value);
  if (value.type >= PP_TEXT)
    value.bytes = pp_copy_text(pool, value.bytes, value.size);
  return (pp_example_value){value, row};
}

static bool is_ipv4_address(const char *text) {
  for (int part = 0; part < 4; part++) {
    size_t size = strspn(text, "0123456789");
    if (size == 0 || size > 3 || (size > 1 && *text == '0') ||
        (size == 3 && strncmp(text, "255", 3) > 0) || (part < 3 && text[size] != '.'))
      return false;
    text += size + (part < 3);
  }
  return *text == 0;
}

/* Matches '+12025550108', '(202) 555-0108' and '202-555-0108'. */
static bool is_phone_number(const char *text) {
  size_t digit_count = 0;
  for (const char *cursor = text; *cursor; cursor++)
    digit_count += pp_is_digit(*cursor);
  return digit_count >= 10 && digit_count <= 15 && !text[strspn(text, "0123456789+-() ")] &&
         (*text == '+' || strchr(text + 1, '-'));
}

static bool is_address(const char *text) {
  return is_ipv4_address(text) || is_phone_number(text);
}

static pp_text_properties classify_nonnumeric(pp_value value, pp_parse_result parse_result) {
  static const char *const MEAN_LABELS[] = {"mean", "means", "average", "avg", nullptr};
  bool is_text = value.type == PP_TEXT && parse_result != PP_PARSED_BOUND &&
                 parse_result != PP_PARSED_INFINITE;
  bool is_date = parse_result == PP_PARSED_DATE || parse_result == PP_PARSED_ISO_DATE;
  bool has_digits = is_date || (is_text && strpbrk(value.bytes, "0123456789"));
  return (pp_text_properties){
      .is_cached = true,
      .is_bound = parse_result == PP_PARSED_BOUND,
      .is_number_sized_blob =
          value.type == PP_BYTES && (value.size == sizeof(float) || value.size == sizeof(double)),
      .is_digitless_text = is_text && !has_digits,
      /* 'Z4', '12B' and '3+', but not '12.3a', which is a number with a footnote. */
      .is_alphanumeric_code =
          has_digits && (pp_is_ascii_alpha(*value.bytes) || !strchr(value.bytes, '.')),
      .is_mean_label =
          is_text && !has_digits && pp_is_in_token_list(pp_trim_value(value), MEAN_LABELS),
      .is_date = is_date,
      .is_iso_date = parse_result == PP_PARSED_ISO_DATE,
      .is_address = has_digits && !is_date && is_address(value.bytes)};
}

static inline void count_nonnumeric(pp_column_statistics *statistics,
                                    const pp_text_properties *properties, size_t row) {
  pp_nonnumeric_values *nonnumeric = &statistics->nonnumeric;
  nonnumeric->count++;
  nonnumeric->bound_count += properties->is_bound;
  nonnumeric->number_sized_blob_count += properties->is_number_sized_blob;
  nonnumeric->digitless_text_count += properties->is_digitless_text;
  nonnumeric->alphanumeric_code_count += properties->is_alphanumeric_code;
  nonnumeric->date_count += properties->is_date;
  nonnumeric->iso_date_count += properties->is_iso_date;
  statistics->texts.address_count += properties->is_address;
  if (properties->is_mean_label)
    nonnumeric->mean_label_count++, nonnumeric->last_mean_label_row = row;
}

static pp_text_properties record_nonnumeric(pp_pool *pool, pp_column_statistics *statistics,
                                            sqlite3_value *sql_value, size_t row,
                                            pp_parse_result parse_result) {
  pp_nonnumeric_values *nonnumeric = &statistics->nonnumeric;
  pp_value value = convert_value(pool, sql_value);
  if (nonnumeric->count == 0) {
    nonnumeric->first_example = copy_example(pool, sql_value, row);
    nonnumeric->first_parse_result = parse_result;
    nonnumeric->is_before_numbers = statistics->number_count == 0;
  }
  if (parse_result != PP_PARSED_ISO_DATE && nonnumeric->count == nonnumeric->iso_date_count)
    nonnumeric->first_non_date = copy_example(pool, sql_value, row);
  if (pool->has_failed)
    return (pp_text_properties){};
  pp_text_properties properties = classify_nonnumeric(value, parse_result);
  properties.nonnumeric_index =
      nonnumeric->value_counts.has_overflowed
          ? UINT8_MAX
          : (uint8_t)pp_count_value(pool, &nonnumeric->value_counts, value);
  count_nonnumeric(statistics, &properties, row);
  return properties;
}

/* Counts `text` in the dictionary, and sets texts->code. */
static void store_text(pp_pool *pool, pp_text_values *texts, pp_value text,
                       pp_text_properties properties) {
  size_t entry_count = pp_get_distinct_count(&texts->value_counts);
  size_t index =
      text.size <= PP_MAX_LEVEL_SIZE &&
              PP_RESERVE(pool, texts->properties, texts->capacity, entry_count + 1) == PP_OK
          ? pp_count_value(pool, &texts->value_counts, text)
          : SIZE_MAX;
  texts->code = index == SIZE_MAX ? PP_OVERFLOW_CODE : (pp_text_code)(index + 1);
  texts->overflow_count += index == SIZE_MAX;
  if (index != SIZE_MAX)
    texts->properties[index] = properties;
}

/* A text of at most 16 bytes, which two overlapping words and the size identify. */
typedef struct pp_short_text {
  uint64_t head, tail;
  uint32_t size, index;
} pp_short_text;

static inline pp_short_text pack_short_text(const char *bytes, size_t size) {
  pp_short_text packed = {.size = (uint32_t)size};
  if (size >= 8) {
    memcpy(&packed.head, bytes, 8);
    memcpy(&packed.tail, bytes + size - 8, 8);
  } else if (size >= 4) {
    uint32_t head, tail;
    memcpy(&head, bytes, 4);
    memcpy(&tail, bytes + size - 4, 4);
    packed.head = head, packed.tail = tail;
  } else {
    packed.head = (uint8_t)bytes[0] | (uint64_t)(uint8_t)bytes[size / 2] << 8;
    packed.tail = (uint8_t)bytes[size - 1];
  }
  return packed;
}

/* Returns the dictionary index of `text`, or SIZE_MAX. Hashing each byte of each value would take a
 * third of the time of a scan. */
static inline size_t find_text(pp_pool *pool, pp_text_values *texts, pp_value text) {
  constexpr int SLOT_BITS = 9;
  constexpr uint64_t MULTIPLIER = 0x9e3779b97f4a7c15;
  if (!texts->short_texts)
    texts->short_texts = PP_ALLOCATE(pool, pp_short_text, 1 << SLOT_BITS);
  if (!texts->short_texts || text.size == 0 || text.size > 16)
    return pp_find_in_dictionary(&texts->value_counts.dictionary, text);
  pp_short_text key = pack_short_text(text.bytes, text.size);
  uint64_t hash = (key.head * MULTIPLIER ^ key.tail) * MULTIPLIER;
  pp_short_text *slot = &texts->short_texts[hash >> (64 - SLOT_BITS)];
  if (slot->head == key.head && slot->tail == key.tail && slot->size == key.size)
    return slot->index;
  size_t index = pp_find_in_dictionary(&texts->value_counts.dictionary, text);
  key.index = (uint32_t)index;
  if (index != SIZE_MAX)
    *slot = key;
  return index;
}

/* Avoids parsing the repeated values of a categorical column again. */
static bool count_cached_text(pp_pool *pool, pp_column_statistics *statistics, pp_value text,
                              size_t row) {
  pp_text_values *texts = &statistics->texts;
  size_t index = find_text(pool, texts, text);
  if (index == SIZE_MAX || !texts->properties[index].is_cached)
    return false;
  const pp_text_properties *properties = &texts->properties[index];
  texts->value_counts.counts[index]++;
  texts->code = (pp_text_code)(index + 1);
  if (properties->nonnumeric_index != UINT8_MAX)
    statistics->nonnumeric.value_counts.counts[properties->nonnumeric_index]++;
  count_nonnumeric(statistics, properties, row);
  return true;
}

/* Returns the Unix time of `text` under the column's date order, or NaN. */
static double record_local_date(pp_local_dates *dates, pp_value text) {
  double times[2];
  pp_parse_local_date(pp_trim_value(text), times);
  if (!isnan(times[PP_DAY_FIRST]) != !isnan(times[PP_MONTH_FIRST]))
    dates->is_required[isnan(times[PP_DAY_FIRST]) ? PP_MONTH_FIRST : PP_DAY_FIRST] = true;
  dates->has_ambiguous_value |= islessgreater(times[PP_DAY_FIRST], times[PP_MONTH_FIRST]);
  double time = times[isnan(times[dates->order]) ? !dates->order : dates->order];
  dates->count += !isnan(time);
  return time;
}

static void record_other_text(pp_pool *pool, pp_column_statistics *statistics,
                              sqlite3_value *sql_value, pp_value text, size_t row,
                              pp_parse_result parse_result) {
  pp_text_values *texts = &statistics->texts;
  pp_text_properties properties = {};
  if (parse_result == PP_PARSED_MISSING)
    texts->missing_count += !pp_is_missing_token(pp_trim_value(text));
  else
    properties = record_nonnumeric(pool, statistics, sql_value, row, parse_result);
  if (parse_result == PP_PARSED_DATE)
    texts->unix_time = record_local_date(&statistics->local_dates, text);
  if (properties.is_date && !isnan(texts->unix_time) && !texts->stores_all)
    texts->code = PP_DATE_CODE;
  else if (text.size > 0)
    store_text(pool, texts, text, properties);
}

/* Stores a number's text if the number does not reproduce it. */
static void record_numeric_text(pp_pool *pool, pp_text_values *texts, pp_value text,
                                const pp_parsed_number *parsed) {
  bool is_padded = text.bytes[0] == '0' && pp_is_digit(text.bytes[1]) &&
                   strspn(text.bytes, "0123456789") == text.size;
  bool is_numeric_address =
      (text.bytes[0] == '+' || isnan(parsed->values[PP_DECIMAL_POINT])) && is_address(text.bytes);
  if (!is_padded && !is_numeric_address && parsed->unit_kind == PP_UNIT_NONE && !texts->stores_all)
    return;
  texts->number_count++;
  texts->address_count += is_numeric_address;
  texts->padded_count += is_padded;
  texts->padded_width = is_padded ? text.size : texts->padded_width;
  store_text(pool, texts, text, (pp_text_properties){});
}

static void record_separator(pp_pool *pool, pp_separator_statistics *separators,
                             sqlite3_value *sql_value, size_t row, const pp_parsed_number *parsed) {
  separators->has_comma |= parsed->separator == ',';
  if (pp_is_ambiguous_number(parsed)) {
    pp_decimal_separator separator = parsed->separator == ',' ? PP_DECIMAL_COMMA : PP_DECIMAL_POINT;
    if (separators->ambiguous_counts[separator]++ == 0)
      separators->examples[separator] = copy_example(pool, sql_value, row);
    separators->is_used[separators->selected] = true;
    separators->has_trailing_zero |= parsed->has_trailing_zero;
  } else if (isnan(parsed->values[PP_DECIMAL_COMMA])) {
    separators->is_required[PP_DECIMAL_POINT] = true;
  } else if (isnan(parsed->values[PP_DECIMAL_POINT])) {
    separators->is_required[PP_DECIMAL_COMMA] = true;
    separators->selected =
        separators->is_required[PP_DECIMAL_POINT] ? separators->selected : PP_DECIMAL_COMMA;
    if (parsed->separator == '.' && separators->grouped_example.value.type == PP_NULL)
      separators->grouped_example = copy_example(pool, sql_value, row);
  } else {
    double magnitude = fabs(parsed->values[PP_DECIMAL_POINT]);
    separators->has_three_digit_integer |= magnitude >= 100 && magnitude < 999;
  }
}

static void record_unit(pp_pool *pool, pp_unit_statistics *units, sqlite3_value *sql_value,
                        size_t row, const pp_parsed_number *parsed, double number) {
  size_t unit = pp_count_value(pool, &units->value_counts, parsed->unit);
  units->count += number != 0;
  units->absolute_sum += fabs(number);
  if (unit != SIZE_MAX && units->value_counts.counts[unit] == 1) {
    units->kinds[unit] = parsed->unit_kind;
    units->examples[unit] = copy_example(pool, sql_value, row);
  }
}

double pp_accumulate_untyped_value(pp_pool *pool, pp_column_statistics *statistics,
                                   sqlite3_value *sql_value, int type, size_t row) {
  if (type == SQLITE_BLOB)
    record_nonnumeric(pool, statistics, sql_value, row, PP_PARSED_BLOB);
  if (type != SQLITE_TEXT)
    return NAN;
  statistics->has_text = true;
  pp_value text = {.type = PP_TEXT, .bytes = (const char *)sqlite3_value_text(sql_value)};
  text.size = (size_t)sqlite3_value_bytes(sql_value);
  pool->has_failed |= !text.bytes;
  if (pool->has_failed || (8 * statistics->nonnumeric.count > statistics->number_count &&
                           count_cached_text(pool, statistics, text, row)))
    return NAN;
  pp_parsed_number parsed;
  pp_parse_result parse_result = pp_parse_sql_text(sql_value, text.bytes, text.size, &parsed);
  if (parse_result != PP_PARSED_NUMBER) {
    if (parse_result == PP_PARSED_ISO_DATE)
      statistics->texts.unix_time = parsed.values[PP_DECIMAL_POINT];
    record_other_text(pool, statistics, sql_value, text, row, parse_result);
    return NAN;
  }
  record_numeric_text(pool, &statistics->texts, text, &parsed);
  record_separator(pool, &statistics->separators, sql_value, row, &parsed);
  if (parsed.has_k_suffix && statistics->units.k_suffix == PP_K_UNDECIDED &&
      statistics->units.count + statistics->zero_count < statistics->number_count)
    statistics->units.k_suffix = PP_K_THOUSANDS;
  if (parsed.has_k_suffix && statistics->units.k_suffix != PP_K_THOUSANDS) {
    pp_convert_to_kelvin(&parsed);
    statistics->units.kelvin_count += pp_get_parsed_value(&parsed, PP_DECIMAL_POINT) != 0;
  }
  double number = pp_get_parsed_value(&parsed, statistics->separators.selected);
  if (parsed.unit_kind != PP_UNIT_NONE)
    record_unit(pool, &statistics->units, sql_value, row, &parsed, number);
  return number;
}

/* Missing-value codes of surveys, weather stations and well logs, with either sign. */
static bool is_sentinel(double number) {
  static const double SENTINELS[] = {99,     99.9,    99.99,    999,      999.25, 999.9,
                                     999.99, 9999,    9999.9,   9999.99,  99999,  99999.9,
                                     999999, 9999999, 99999999, 999999999};
  for (size_t i = 0; i < PP_ARRAY_LENGTH(SENTINELS) && SENTINELS[i] <= fabs(number); i++)
    if (SENTINELS[i] == fabs(number))
      return true;
  return false;
}

double pp_accumulate_extreme_value(pp_pool *pool, pp_column_statistics *statistics,
                                   sqlite3_value *sql_value, size_t row, double number) {
  if (isinf(number)) {
    record_nonnumeric(pool, statistics, sql_value, row, PP_PARSED_INFINITE);
    return NAN;
  }
  pp_sentinel_values *sentinels = &statistics->sentinels;
  size_t index = is_sentinel(number) ? pp_count_value(pool, &sentinels->value_counts,
                                                      convert_value(pool, sql_value))
                                     : SIZE_MAX;
  if (index == SIZE_MAX) {
    statistics->min_value = number < statistics->min_value ? number : statistics->min_value;
    statistics->max_value = number > statistics->max_value ? number : statistics->max_value;
  } else if (sentinels->value_counts.counts[index] == 1) {
    sentinels->numbers[index] = number;
    sentinels->row_indices[index] = row;
  }
  return number;
}
