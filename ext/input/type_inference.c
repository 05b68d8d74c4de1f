#include "ext/input/type_inference.h"

#include "ext/input/column_names.h"

#include <string.h>

constexpr size_t MAX_PROFILED_ROWS = 4096;

bool pp_is_row_counter(const double *values, size_t row_count) {
  double first = NAN, last = NAN;
  for (size_t i = 0; values && i < row_count; i++) {
    if (isnan(values[i]))
      continue;
    if (isnan(last) ? values[i] != floor(values[i]) : values[i] - last != 1)
      return false;
    first = isnan(last) ? values[i] : first;
    last = values[i];
  }
  return last - first >= 2;
}

static bool has_declared_type(const pp_parsed_column *column, const char *pattern) {
  const char *type = column->descriptor->declared_type;
  return type && sqlite3_strlike(pattern, type, 0) == 0;
}

/* Returns the encoding of nearly all nonzero `values`, if the name permits it. */
static pp_date_encoding find_date_encoding(const char *name, const double *values,
                                           size_t row_count) {
  constexpr double MIN_SERIAL_TIME = 30000; /* 1982 */
  constexpr double MAX_SERIAL_TIME = 55000; /* 2050 */
  pp_temporal_name kind = name ? pp_classify_temporal_name(name) : PP_NOT_TEMPORAL;
  size_t counts[PP_DATE_ENCODING_COUNT] = {}, total_count = 0;
  for (size_t i = 0; kind != PP_NOT_TEMPORAL && i < row_count; i++) {
    if (!islessgreater(values[i], 0))
      continue;
    pp_date_encoding encoding = pp_get_date_encoding(values[i]);
    bool is_permitted = encoding == PP_YEAR ? kind != PP_TIME_NAME || !sqlite3_stricmp(name, "time")
                        : encoding == PP_SERIAL_DAY && kind == PP_TIME_NAME
                            ? values[i] >= MIN_SERIAL_TIME && values[i] <= MAX_SERIAL_TIME
                            : kind != PP_YEAR_NAME;
    counts[is_permitted ? encoding : PP_NO_DATE]++;
    total_count++;
  }
  for (pp_date_encoding encoding = PP_YEAR; encoding < PP_DATE_ENCODING_COUNT; encoding++)
    if (50 * counts[encoding] > 49 * total_count)
      return encoding;
  return PP_NO_DATE;
}

pp_status pp_profile_first_block(pp_task *task, const pp_header *header, size_t row_count,
                                 pp_parsed_column *column) {
  const pp_input_column *descriptor = column->descriptor;
  const double *values = column->values;
  pp_block_profile *profile = &column->profile;
  *profile = (pp_block_profile){.distinct_count = SIZE_MAX,
                                .row_count = row_count,
                                .min_plain_value = INFINITY,
                                .has_only_integers = true};
  profile->is_index = descriptor->sql_name && pp_is_exported_index(header, descriptor);
  profile->has_identifier_name =
      descriptor->sql_name &&
      (pp_is_r_index(header, descriptor) || pp_is_identifier_name(descriptor->sql_name));
  if (!values || column->statistics.number_count == 0)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  pp_value_counts counts = {.max_distinct_count = PP_MAX_NUMERIC_LEVELS + 1};
  PP_TRY(pp_count_numbers(task, &scratch, &counts, values, row_count));
  profile->distinct_count = pp_get_distinct_count(&counts);
  profile->is_counter = pp_is_row_counter(values, row_count);
  for (size_t i = 0; i < row_count && profile->has_only_integers; i++)
    profile->has_only_integers = !islessgreater(values[i], floor(values[i]));

  for (size_t i = 0; column->codes && i < row_count; i++)
    if (column->codes[i] == PP_NO_CODE && values[i] < profile->min_plain_value)
      profile->min_plain_value = values[i];

  row_count = pp_min(row_count, MAX_PROFILED_ROWS);
  profile->date_encoding = find_date_encoding(descriptor->sql_name, values, row_count);
  if (!profile->has_only_integers || !profile->has_identifier_name)
    return PP_OK;
  size_t number_count = 0;
  for (size_t i = 0; i < row_count; i++)
    number_count += !isnan(values[i]);
  counts = (pp_value_counts){.max_distinct_count = row_count};
  PP_TRY(pp_count_numbers(task, &scratch, &counts, values, row_count));
  /* A few records may be duplicates. */
  profile->has_distinct_numbers = 10 * pp_get_distinct_count(&counts) >= 9 * number_count;
  return PP_OK;
}

/* Matches a few numbers mixed with a few labels, as in '1', '2', '3+' or '1 week', '1 month'. */
static bool has_mixed_levels(const pp_column_statistics *statistics, size_t distinct_count) {
  const pp_nonnumeric_values *nonnumeric = &statistics->nonnumeric;
  const pp_unit_statistics *units = &statistics->units;
  bool has_word_unit = units->kinds[0] == PP_UNIT_MEASUREMENT || units->kinds[0] == PP_UNIT_BOOLEAN;
  if (has_word_unit && 2 * (units->count + statistics->zero_count) > statistics->number_count &&
      (nonnumeric->count > 1 || pp_get_distinct_count(&units->value_counts) > 1))
    return true;
  return nonnumeric->count > 1 &&
         (distinct_count == 1 || (2 * nonnumeric->alphanumeric_code_count > nonnumeric->count &&
                                  nonnumeric->bound_count == 0));
}

bool pp_is_nonnumeric_column(const pp_parsed_column *column) {
  constexpr size_t MIN_ROWS_PER_TYPO = 100;
  constexpr size_t MIN_DISTINCT_CODES = 3;
  constexpr size_t MAX_MISSING_MARKERS = 4;
  const pp_column_statistics *statistics = &column->statistics;
  const pp_nonnumeric_values *nonnumeric = &statistics->nonnumeric;
  const pp_unit_statistics *units = &statistics->units;
  size_t distinct_count = column->profile.distinct_count,
         distinct_text_count = pp_get_distinct_count(&nonnumeric->value_counts),
         mixed_unit_count = pp_get_distinct_count(&units->value_counts) > 1 ? units->count : 0;
  if (statistics->number_count == 0 ||
      (units->value_counts.has_overflowed && 2 * mixed_unit_count > statistics->number_count))
    return true;
  if (MIN_ROWS_PER_TYPO * (nonnumeric->count + mixed_unit_count) < statistics->number_count)
    return false;
  if ((distinct_count <= PP_MAX_NUMERIC_LEVELS && has_mixed_levels(statistics, distinct_count)) ||
      (distinct_text_count >= MIN_DISTINCT_CODES &&
       2 * nonnumeric->alphanumeric_code_count > nonnumeric->count))
    return true;
  return statistics->number_count + 2 * nonnumeric->bound_count < nonnumeric->count &&
         (distinct_text_count > MAX_MISSING_MARKERS || distinct_count <= distinct_text_count);
}

static size_t count_values(const pp_parsed_column *column) {
  return column->statistics.number_count + column->statistics.nonnumeric.count;
}

size_t pp_estimate_distinct_count(const pp_parsed_column *column) {
  const pp_text_values *texts = &column->statistics.texts;
  size_t plain_count = column->statistics.number_count - texts->number_count;
  return pp_get_distinct_count(&texts->value_counts) + texts->overflow_count +
         (column->profile.distinct_count > PP_MAX_NUMERIC_LEVELS
              ? plain_count
              : pp_min(plain_count, column->profile.distinct_count));
}

static bool is_empty(const pp_parsed_column *column) {
  return count_values(column) == 0;
}

static bool has_blobs(const pp_parsed_column *column) {
  return column->statistics.nonnumeric.first_parse_result == PP_PARSED_BLOB &&
         pp_is_nonnumeric_column(column);
}

static bool is_declared_date(const pp_parsed_column *column) {
  return has_declared_type(column, "DATE%") || has_declared_type(column, "TIME%");
}

static bool has_text_dates(const pp_parsed_column *column) {
  return 2 * column->statistics.nonnumeric.date_count > count_values(column);
}

/* Values such as '14:05:00' parse as durations, but span the afternoon and end at midnight. */
static bool has_times_of_day(const pp_parsed_column *column) {
  constexpr double HOUR = 3600;
  const pp_column_statistics *statistics = &column->statistics;
  return statistics->units.kinds[0] == PP_UNIT_DURATION && statistics->min_value >= 0 &&
         statistics->max_value > 12 * HOUR && statistics->max_value < 24 * HOUR &&
         pp_classify_temporal_name(column->descriptor->sql_name) != PP_NOT_TEMPORAL;
}

/* A column of years with a value such as 199500 stays numeric, so that the value can be reported as
 * an outlier. */
static bool has_numeric_dates(const pp_parsed_column *column) {
  pp_date_encoding encoding = column->profile.date_encoding;
  return encoding != PP_NO_DATE && column->statistics.units.count == 0 &&
         (encoding != PP_YEAR || pp_get_date_encoding(column->statistics.max_value) == PP_YEAR) &&
         !pp_is_nonnumeric_column(column);
}

static bool has_addresses(const pp_parsed_column *column) {
  return 2 * column->statistics.texts.address_count > count_values(column);
}

static bool is_foreign_key(const pp_parsed_column *column) {
  return column->descriptor->is_foreign_key;
}

static bool has_integers(const pp_parsed_column *column) {
  return column->profile.has_only_integers && column->statistics.units.count == 0 &&
         column->statistics.number_count > 2 && !pp_is_nonnumeric_column(column);
}

static bool is_counter(const pp_parsed_column *column) {
  return column->profile.is_counter && !pp_is_nonnumeric_column(column);
}

/* The index of concatenated data frames repeats any number. From 2^53, a double cannot represent a
 * level. */
static bool has_integer_keys(const pp_parsed_column *column) {
  const pp_block_profile *profile = &column->profile;
  return has_integers(column) && (profile->is_index || (profile->has_identifier_name &&
                                                        (profile->has_distinct_numbers ||
                                                         column->statistics.max_value >= 0x1p53)));
}

static bool has_text_keys(const pp_parsed_column *column) {
  return column->profile.has_identifier_name && pp_is_nonnumeric_column(column) &&
         10 * pp_estimate_distinct_count(column) >= 9 * count_values(column);
}

/* A single padded value among counts is a typo, unless every value has its width. */
static bool has_padded_digits(const pp_parsed_column *column) {
  const pp_column_statistics *statistics = &column->statistics;
  const pp_text_values *texts = &statistics->texts;
  return texts->padded_count > 0 && has_integers(column) && statistics->min_value >= 0 &&
         (10 * texts->padded_count >= statistics->number_count ||
          (texts->padded_width > 2 &&
           column->profile.min_plain_value >= pow(10, (double)texts->padded_width - 1) &&
           statistics->max_value < pow(10, (double)texts->padded_width)));
}

static bool has_integer_codes(const pp_parsed_column *column) {
  return column->profile.has_identifier_name && has_integers(column);
}

/* As in 1, 2, 3 and 'Crew'. A rare word is a missing-value marker instead. */
static bool has_numbers_and_words(const pp_parsed_column *column) {
  const pp_column_statistics *statistics = &column->statistics;
  return column->profile.distinct_count <= PP_MAX_NUMERIC_LEVELS &&
         column->profile.has_only_integers && statistics->nonnumeric.digitless_text_count > 1 &&
         10 * statistics->nonnumeric.digitless_text_count > statistics->number_count &&
         2 * pp_estimate_distinct_count(column) <= count_values(column);
}

static bool has_repeated_text(const pp_parsed_column *column) {
  return pp_is_nonnumeric_column(column) &&
         2 * pp_estimate_distinct_count(column) <=
             count_values(column) + column->statistics.texts.missing_count;
}

/* Whether levels that the encoder would pool as rare cover most rows, or there is only one level.
 */
static bool has_few_common_levels(const pp_parsed_column *column) {
  const pp_text_values *texts = &column->statistics.texts;
  size_t value_count = count_values(column) + texts->missing_count,
         min_count = pp_max(value_count < 30 ? 2 : 3, value_count / 200),
         common_count = column->profile.distinct_count > PP_MAX_NUMERIC_LEVELS
                            ? 0
                            : column->statistics.number_count - texts->number_count;
  for (size_t i = 0; i < pp_get_distinct_count(&texts->value_counts); i++)
    common_count += texts->value_counts.counts[i] >= min_count ? texts->value_counts.counts[i] : 0;
  return 2 * common_count < value_count ||
         (pp_estimate_distinct_count(column) < 2 && value_count >= column->profile.row_count);
}

static bool has_text_codes(const pp_parsed_column *column) {
  return has_repeated_text(column) &&
         (column->profile.has_identifier_name || has_few_common_levels(column));
}

/* The first rule that matches gives the type. A column that matches none is numeric. */
static const struct {
  bool (*is_match)(const pp_parsed_column *column);
  pp_inferred_type result;
} RULES[] = {
    {is_empty, {PP_FREE_TEXT, PP_COLUMN_EMPTY}},
    {has_blobs, {PP_FREE_TEXT, PP_COLUMN_BLOB}},
    {is_declared_date, {PP_DATE, PP_COLUMN_DATE}},
    {has_text_dates, {PP_DATE, PP_COLUMN_DATE}},
    {has_times_of_day, {PP_DATE, PP_COLUMN_DATE}},
    {is_foreign_key, {PP_CATEGORICAL, PP_COLUMN_CATEGORICAL, .is_code = true}},
    {has_numeric_dates, {PP_DATE, PP_COLUMN_DATE}},
    {has_addresses, {PP_IDENTIFIER, PP_COLUMN_IDENTIFIER}},
    {is_counter, {PP_IDENTIFIER, PP_COLUMN_ROW_COUNTER}},
    {has_padded_digits, {PP_CATEGORICAL, PP_COLUMN_CATEGORICAL, .is_code = true}},
    {has_integer_keys, {PP_IDENTIFIER, PP_COLUMN_IDENTIFIER}},
    {has_integer_codes, {PP_CATEGORICAL, PP_COLUMN_CATEGORICAL, .is_code = true}},
    {has_text_keys, {PP_IDENTIFIER, PP_COLUMN_TEXT}},
    {has_numbers_and_words, {PP_CATEGORICAL, PP_COLUMN_TEXT}},
    {has_text_codes, {PP_CATEGORICAL, PP_COLUMN_TEXT, .is_code = true}},
    {has_repeated_text, {PP_CATEGORICAL, PP_COLUMN_TEXT}},
    {pp_is_nonnumeric_column, {PP_FREE_TEXT, PP_COLUMN_TEXT}},
};

pp_inferred_type pp_infer_column_type(pp_parsed_column *column, bool is_fully_profiled) {
  const pp_column_statistics *statistics = &column->statistics;
  /* Later blocks must leave no gap. The range excludes an end that equals a sentinel. */
  column->profile.is_counter &=
      is_fully_profiled || fabs(statistics->max_value - statistics->min_value + 2 -
                                (double)statistics->number_count) <= 1;
  for (size_t i = 0; i < PP_ARRAY_LENGTH(RULES); i++)
    if (RULES[i].is_match(column))
      return RULES[i].result;
  return (pp_inferred_type){};
}

pp_inferred_type pp_infer_argument_type(const pp_parsed_column *column) {
  if (has_text_dates(column))
    return (pp_inferred_type){PP_DATE, PP_COLUMN_DATE};
  bool is_categorical = !is_empty(column) && !has_blobs(column) &&
                        column->profile.has_only_integers &&
                        (pp_is_nonnumeric_column(column) || has_numbers_and_words(column));
  return is_categorical ? (pp_inferred_type){PP_CATEGORICAL, PP_COLUMN_TEXT} : (pp_inferred_type){};
}
