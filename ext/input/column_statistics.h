/* Statistics that determine whether a column is numeric, and its notation. They are accumulated
 * value by value, in constant memory. */
#ifndef PP_INPUT_COLUMN_STATISTICS_H
#define PP_INPUT_COLUMN_STATISTICS_H

#include "ext/input/value_counts.h"
#include "ext/sqlite/conversion.h"
#include "ext/text/date_parser.h"

constexpr size_t PP_MAX_NONNUMERIC_VALUES = 8;
constexpr size_t PP_MAX_UNITS = 3;
constexpr size_t PP_MAX_SENTINELS = 12;

typedef struct pp_example_value {
  pp_value value;
  size_t row;
} pp_example_value;

/* Identifies a text value that its number does not reproduce: 1 + its index in pp_text_values. */
typedef uint16_t pp_text_code;
constexpr pp_text_code PP_NO_CODE = 0;
constexpr pp_text_code PP_OVERFLOW_CODE = UINT16_MAX - 1; /* the dictionary cannot hold it */
constexpr pp_text_code PP_DATE_CODE = UINT16_MAX;         /* a date, which is not stored */

/* The text values that may become levels: all but plain numbers and dates. */
typedef struct pp_text_values {
  pp_value_counts value_counts;
  struct pp_text_properties *properties; /* for each entry of value_counts */
  size_t capacity;
  struct pp_short_text *short_texts; /* a direct-mapped cache of dictionary lookups */
  bool stores_all;                   /* plain numbers and dates too */

  size_t overflow_count, number_count;
  size_t missing_count; /* tokens such as 'None', which are missing only among numbers */
  size_t address_count; /* phone numbers and IP addresses */
  size_t padded_count, padded_width; /* digits with leading zeros */

  /* Set for the latest value if it has a code. The caller resets `code`. */
  pp_text_code code;
  double unix_time;
} pp_text_values;

/* The values that are neither numeric nor missing. */
typedef struct pp_nonnumeric_values {
  size_t count, digitless_text_count, bound_count, alphanumeric_code_count, number_sized_blob_count;
  pp_value_counts value_counts;
  size_t date_count, iso_date_count;
  pp_example_value first_example;
  pp_example_value first_non_date; /* the first that is not an ISO date */
  pp_parse_result first_parse_result;
  bool is_before_numbers;  /* the first one precedes every number */
  size_t mean_label_count; /* labels such as 'Average' */
  size_t last_mean_label_row;
} pp_nonnumeric_values;

typedef struct pp_separator_statistics {
  pp_decimal_separator selected; /* the separator applied to ambiguous values */
  bool is_used[2];               /* per separator: applied to an ambiguous value */
  bool is_required[2];           /* per separator: some value is valid only with it */
  size_t ambiguous_counts[2];    /* values such as '1.500' and '1,500' */
  pp_example_value examples[2];  /* the first ambiguous value with each separator */
  bool has_trailing_zero;        /* in an ambiguous value */
  bool has_comma;                /* in any value */
  bool is_known;                 /* the separator comes from a model */
  bool has_three_digit_integer;
  pp_example_value grouped_example; /* the first value whose points must be thousands separators */
} pp_separator_statistics;

/* The K of '282K' is kelvin if every number but zeros has it, and otherwise thousands. */
typedef enum pp_k_suffix { PP_K_UNDECIDED, PP_K_KELVIN, PP_K_THOUSANDS } pp_k_suffix;

typedef struct pp_unit_statistics {
  pp_k_suffix k_suffix;
  size_t kelvin_count; /* nonzero values whose suffix was read as kelvin */
  size_t count;        /* nonzero values that have a unit */
  double absolute_sum; /* of those values */
  pp_value_counts value_counts;
  pp_unit_kind kinds[PP_MAX_UNITS];
  pp_example_value examples[PP_MAX_UNITS];
} pp_unit_statistics;

/* Candidate missing-value sentinels such as -999, while they lie outside the range of the other
 * values. */
typedef struct pp_sentinel_values {
  pp_value_counts value_counts; /* as written */
  double numbers[PP_MAX_SENTINELS];
  size_t row_indices[PP_MAX_SENTINELS];
} pp_sentinel_values;

/* The dates that are not in ISO format. */
typedef struct pp_local_dates {
  pp_date_order order; /* applied to ambiguous values */
  size_t count;
  bool is_required[2]; /* per order: some value is valid only with it */
  bool has_ambiguous_value;
} pp_local_dates;

typedef struct pp_column_statistics {
  double min_value, max_value; /* excluding sentinels */
  double sum;
  size_t number_count, zero_count;
  bool has_reals, has_text; /* some value has the storage class REAL, or TEXT */
  pp_separator_statistics separators;
  pp_unit_statistics units;
  pp_sentinel_values sentinels;
  pp_nonnumeric_values nonnumeric;
  pp_text_values texts;
  pp_local_dates local_dates;
} pp_column_statistics;

/* Initializes `statistics`, but retains the selected decimal separator and date order, the meaning
 * of K and the text codes. */
void pp_reset_statistics(pp_column_statistics *statistics);

/* The out-of-line paths of pp_accumulate_value. */
double pp_accumulate_untyped_value(pp_pool *pool, pp_column_statistics *statistics,
                                   sqlite3_value *sql_value, int type, size_t row);
double pp_accumulate_extreme_value(pp_pool *pool, pp_column_statistics *statistics,
                                   sqlite3_value *sql_value, size_t row, double number);

/* Updates `statistics` with `value`, and returns it as a number, or NaN. An allocation failure is
 * recorded in `pool`. */
static inline double pp_accumulate_value(pp_pool *pool, pp_column_statistics *statistics,
                                         sqlite3_value *value, size_t row) {
  int type = sqlite3_value_type(value);
  statistics->has_reals |= type == SQLITE_FLOAT;
  double number = type <= SQLITE_FLOAT
                      ? sqlite3_value_double(value)
                      : pp_accumulate_untyped_value(pool, statistics, value, type, row);
  if (!(number >= statistics->min_value && number <= statistics->max_value) &&
      (isnan(number) || isnan(pp_accumulate_extreme_value(pool, statistics, value, row, number))))
    return NAN;
  statistics->number_count++;
  statistics->zero_count += number == 0;
  statistics->sum += number;
  return number;
}

/* A column with more distinct numbers than this is not categorical. */
constexpr size_t PP_MAX_NUMERIC_LEVELS = 12;

#endif
