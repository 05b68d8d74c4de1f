#include "ext/input/value_counts.h"

#include <math.h>

constexpr int VALUES_PER_POLL = 1024;

size_t pp_count_existing_value(pp_value_counts *counts, pp_value value) {
  size_t index = pp_find_in_dictionary(&counts->dictionary, value);
  if (index != SIZE_MAX)
    counts->counts[index]++;
  return index;
}

size_t pp_count_value(pp_pool *pool, pp_value_counts *counts, pp_value value) {
  size_t index = pp_count_existing_value(counts, value), count = counts->dictionary.values.count;
  if (index != SIZE_MAX)
    return index;
  counts->has_overflowed |= count == counts->max_distinct_count;
  if (counts->has_overflowed)
    return SIZE_MAX;
  if ((count & (count - 1)) == 0) { /* the capacity doubles at each power of 2 */
    size_t *resized = pp_resize_memory(pool, counts->counts, 2 * count + 1, sizeof *resized);
    counts->counts = resized ? resized : counts->counts;
  }
  index = pp_intern_value(pool, &counts->dictionary, value);
  if (index != SIZE_MAX)
    counts->counts[index] = 1;
  return index;
}

pp_status pp_count_numbers(pp_task *task, pp_pool *pool, pp_value_counts *counts,
                           const double *numbers, size_t count) {
  for (size_t i = 0; i < count && !counts->has_overflowed; i++) {
    if (i % VALUES_PER_POLL == VALUES_PER_POLL - 1)
      PP_TRY(pp_check_interrupt(task));
    if (!isnan(numbers[i]))
      pp_count_value(pool, counts, pp_make_real(numbers[i]));
  }
  return pp_check_allocations(pool);
}

pp_status pp_count_selected_values(pp_task *task, pp_pool *pool, pp_value_counts *counts,
                                   const pp_value_list *values, pp_selection selection) {
  for (size_t i = 0; i < selection.count && !counts->has_overflowed; i++) {
    if (i % VALUES_PER_POLL == VALUES_PER_POLL - 1)
      PP_TRY(pp_check_interrupt(task));
    pp_value value = pp_get_value(values, pp_get_selected_row(selection, i));
    if (value.type != PP_NULL)
      pp_count_value(pool, counts, value);
  }
  return pp_check_allocations(pool);
}

pp_value pp_make_numeric_value(double number) {
  bool is_integer = number == floor(number) && fabs(number) < 0x1p53;
  return is_integer ? pp_make_integer((int64_t)number) : pp_make_real(number);
}
