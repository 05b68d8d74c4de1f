#include "ext/source/column_counts.h"

#include "ext/input/query.h"
#include "ext/input/row_sink.h"

/* These limits bound a counter to about 60 MB. A longer value is replaced by its hash. */
constexpr size_t MAX_DISTINCT_COUNT = 1000000;
constexpr size_t MAX_VALUE_SIZE = 24;

typedef struct value_counter {
  size_t missing_count, na_count;
  pp_value_counts value_counts;
} value_counter;

static pp_status count_value(pp_pool *pool, void *target, sqlite3_value *sql_value) {
  value_counter *counter = target;
  pp_value value;
  PP_TRY(pp_convert_raw_label(sql_value, &value));
  value = pp_trim_value(value);
  counter->missing_count += value.type == PP_NULL;
  counter->na_count += pp_is_na_label(value);
  if (value.type != PP_NULL && !pp_is_na_label(value) && !counter->value_counts.has_overflowed)
    pp_count_value(pool, &counter->value_counts,
                   value.size > MAX_VALUE_SIZE ? pp_make_integer((int64_t)pp_hash_value(value))
                                               : value);
  return PP_OK;
}

static pp_column_counts get_column_counts(const value_counter *counter) {
  bool has_na = counter->na_count > 0 && pp_has_na_level(&counter->value_counts.dictionary.values);
  return (pp_column_counts){counter->missing_count + (has_na ? 0 : counter->na_count),
                            counter->value_counts.has_overflowed
                                ? SIZE_MAX
                                : counter->value_counts.dictionary.values.count + has_na};
}

pp_status pp_count_unused_column_values(pp_call *call, pp_pool *pool, const pp_source *source,
                                        pp_column_counts **counts) {
  const pp_header *header = source->sink->header;
  PP_SCOPED_POOL(scratch);
  pp_scanner scanner = pp_create_scanner(&scratch, header, 0, source->unused_count);
  value_counter *counters = PP_ALLOCATE(&scratch, value_counter, source->unused_count);
  *counts = PP_ALLOCATE(pool, pp_column_counts, source->unused_count);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < header->schema.column_count; j++)
    if (header->columns[j].status != PP_COLUMN_VARIABLE) {
      value_counter *counter = &counters[scanner.collector_count];
      counter->value_counts.max_distinct_count = MAX_DISTINCT_COUNT;
      pp_add_collector(&scanner, header->columns[j].sql_name, count_value, counter);
    }
  PP_TRY(pp_scan_table(call, source->sink->relation, &scanner));
  for (size_t i = 0; i < source->unused_count; i++)
    (*counts)[i] = get_column_counts(&counters[i]);
  return PP_OK;
}
