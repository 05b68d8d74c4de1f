#include "core/data/classes.h"

#include "core/base/array.h"
#include "core/base/parallel.h"
#include "core/data/dictionary.h"

#include <math.h>
#include <stdlib.h>

typedef struct class_entry {
  pp_value label, canonical_label;
  size_t class_id;
} class_entry;

static int compare_class_labels(const void *a, const void *b) {
  return pp_compare_values(((const class_entry *)a)->canonical_label,
                           ((const class_entry *)b)->canonical_label);
}

/* Assigns class IDs in order of first occurrence. */
static pp_status assign_class_ids(pp_task *task, pp_pool *pool, const pp_value_list *labels,
                                  pp_selection selection, uint32_t *class_ids,
                                  class_entry **entries, size_t *class_count) {
  pp_dictionary dictionary = {};
  for (size_t i = 0, capacity = 0; i < selection.count; i++) {
    if (i % PP_BLOCK_ROWS == 0)
      PP_TRY(pp_check_interrupt(task));
    pp_value label = pp_get_value(labels, pp_get_selected_row(selection, i)),
             key = pp_canonicalize_label(label);
    size_t class_id = pp_intern_value(pool, &dictionary, key);
    PP_TRY(PP_RESERVE(pool, *entries, capacity, dictionary.values.count));
    PP_TRY(pp_check_allocations(pool));
    if (class_id == *class_count)
      (*entries)[(*class_count)++] = (class_entry){label, key, class_id};
    if (label.size < (*entries)[class_id].label.size) /* keep the shortest representation */
      (*entries)[class_id].label = label;
    class_ids[i] = (uint32_t)class_id;
  }
  return PP_OK;
}

pp_status pp_find_classes(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                          pp_selection selection, pp_classes *classes, uint32_t *class_ids) {
  PP_SCOPED_POOL(scratch);
  class_entry *entries = nullptr;
  size_t class_count = 0;
  PP_TRY(assign_class_ids(task, &scratch, &dataset->classes, selection, class_ids, &entries,
                          &class_count));
  uint32_t *sorted_indices = PP_ALLOCATE(&scratch, uint32_t, class_count);
  PP_TRY(pp_check_allocations(&scratch));
  *classes = (pp_classes){.sizes = PP_ALLOCATE(pool, double, class_count),
                          .log_priors = PP_ALLOCATE(pool, double, class_count)};
  PP_TRY(pp_check_allocations(pool));
  if (class_count > 0)
    qsort(entries, class_count, sizeof *entries, compare_class_labels);
  for (size_t sorted_index = 0; sorted_index < class_count; sorted_index++) {
    sorted_indices[entries[sorted_index].class_id] = (uint32_t)sorted_index;
    pp_append_value(pool, &classes->labels, entries[sorted_index].label);
  }
  for (size_t i = 0; i < selection.count; i++) {
    class_ids[i] = sorted_indices[class_ids[i]];
    classes->sizes[class_ids[i]] += pp_get_row_weight(dataset, pp_get_selected_row(selection, i));
  }
  double total_weight = pp_sum_row_weights(dataset, selection);
  for (size_t sorted_index = 0; sorted_index < class_count; sorted_index++) {
    double *size =
        &classes->sizes[sorted_index]; /* a summary's synthetic rows have fractional weights */
    *size = fabs(*size - round(*size)) < 1e-12 * *size ? round(*size) : *size;
    classes->log_priors[sorted_index] = log(*size / total_weight);
  }
  return pp_check_allocations(pool);
}

size_t pp_find_class_index(const pp_classes *classes, pp_value label) {
  pp_value key = pp_canonicalize_label(label);
  for (size_t low = 0, high = classes->labels.count; low < high;) {
    size_t middle = (low + high) / 2;
    int order =
        pp_compare_values(key, pp_canonicalize_label(pp_get_value(&classes->labels, middle)));
    if (order == 0)
      return middle;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return SIZE_MAX;
}

size_t *pp_sort_rows_by_class(pp_pool *pool, const uint32_t *class_ids, size_t row_count,
                              size_t class_count, uint32_t *order) {
  size_t *end_offsets = PP_ALLOCATE(pool, size_t, class_count + 1);
  if (!end_offsets)
    return nullptr;
  for (size_t i = 0; i < row_count; i++)
    end_offsets[class_ids[i] + 1]++;
  for (size_t class_index = 1; class_index < class_count; class_index++)
    end_offsets[class_index] += end_offsets[class_index - 1];
  for (size_t i = 0; i < row_count; i++)
    order[end_offsets[class_ids[i]]++] = (uint32_t)i;
  return end_offsets;
}

/* A group of rows may lack some classes, so the priors of the classes present are renormalized. */
pp_status pp_set_priors(pp_task *task, bool uses_equal_priors,
                        const pp_value_list *specified_priors, pp_classes *classes) {
  size_t class_count = classes->labels.count;
  double *priors = classes->log_priors, total = 0;
  if (!uses_equal_priors && specified_priors->count == 0)
    return PP_OK;
  for (size_t class_index = 0; class_index < class_count; class_index++)
    priors[class_index] = uses_equal_priors;
  for (size_t i = 0; i < specified_priors->count; i += 2) {
    size_t class_index = pp_find_class_index(classes, pp_get_value(specified_priors, i));
    if (class_index != SIZE_MAX)
      priors[class_index] += pp_get_numeric_value(pp_get_value(specified_priors, i + 1));
  }
  for (size_t class_index = 0; class_index < class_count; class_index++) {
    pp_value label = pp_get_value(&classes->labels, class_index);
    if (!(priors[class_index] > 0) && label.type >= PP_TEXT)
      return pp_raise_input_error(task, PP_ERROR_PRIOR_LACKS_TEXT_CLASS, .name = label.bytes);
    if (!(priors[class_index] > 0))
      return pp_raise_input_error(task, PP_ERROR_PRIOR_LACKS_NUMERIC_CLASS,
                                  .value = pp_get_numeric_value(label));
    total += priors[class_index];
  }
  for (size_t class_index = 0; class_index < class_count; class_index++)
    priors[class_index] = log(priors[class_index] / total);
  return PP_OK;
}
