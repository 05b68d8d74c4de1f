#include "core/stats/sampling.h"

#include "core/base/hash_index.h"
#include "core/base/parallel.h"
#include "core/stats/quantile.h"

#include <string.h>

/* Floyd's algorithm, whose cost is independent of `limit`. */
pp_status pp_draw_subset(pp_random *random, size_t limit, uint64_t *indices, size_t count) {
  PP_SCOPED_POOL(scratch);
  pp_hash_index drawn_index = pp_create_hash_index(&scratch, count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < count; i++) {
    size_t max_value = limit - count + i;
    indices[i] = pp_draw_index(random, max_value + 1);
    for (size_t candidate = pp_get_first_candidate(&drawn_index, pp_mix_bits(indices[i]));
         candidate != SIZE_MAX; candidate = pp_get_next_candidate(&drawn_index, candidate))
      if (indices[candidate] == indices[i])
        indices[i] = max_value;
    pp_insert_hash(&drawn_index, pp_mix_bits(indices[i]), i);
  }
  pp_sort_by_key(indices, count, sizeof *indices);
  return PP_OK;
}

size_t pp_draw_systematic_sample(pp_random *random, const double *weights, size_t row_count,
                                 double interval, uint32_t *indices, size_t max_count) {
  size_t next_row = 0;
  double cumulative_weight = 0;
  for (size_t count = 0; count < max_count; count++) {
    double position = ((double)count + (random ? pp_draw_uniform(random) : 0.5)) * interval;
    for (; next_row == 0 || cumulative_weight < position; next_row++) {
      if (next_row == row_count)
        return count;
      cumulative_weight += weights ? weights[next_row] : 1;
    }
    indices[count] = (uint32_t)(next_row - 1);
  }
  return max_count;
}

/* The Fisher-Yates shuffle. */
pp_status pp_shuffle_array(pp_task *task, pp_random random, void *array, size_t count,
                           size_t element_size) {
  PP_SCOPED_POOL(scratch);
  char *elements = array, *buffer = PP_ALLOCATE(&scratch, char, element_size);
  PP_TRY(pp_check_allocations(&scratch));
  for (; count > 1; count--) {
    if (count % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    char *last = elements + (count - 1) * element_size,
         *selected = elements + pp_draw_index(&random, count) * element_size;
    memcpy(buffer, last, element_size);
    memmove(last, selected, element_size);
    memcpy(selected, buffer, element_size);
  }
  return PP_OK;
}
