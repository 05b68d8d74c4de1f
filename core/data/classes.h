/* Class labels for lda. Labels that differ only in surrounding whitespace are one class, as are
 * 7, 7.0, '7' and '7.0', so a table imported as text has the same classes as a typed table. */
#ifndef PP_DATA_CLASSES_H
#define PP_DATA_CLASSES_H

#include "core/data/dataset.h"
#include "core/linalg/matrix.h"

/* Classes are sorted by label. */
typedef struct pp_classes {
  pp_value_list labels;
  double *sizes;
  double *log_priors;
  pp_matrix means; /* a row of mean scores for each class */
} pp_classes;

/* Sets every field of `classes` except `means`, with priors proportional to the class sizes.
 * `class_ids` receives the class of each row in `selection`. */
pp_status pp_find_classes(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                          pp_selection selection, pp_classes *classes, uint32_t *class_ids);

/* Sets equal priors, or those in `specified_priors`, which alternates class labels and
 * probabilities. */
pp_status pp_set_priors(pp_task *task, bool uses_equal_priors,
                        const pp_value_list *specified_priors, pp_classes *classes);

/* Returns the index of `label` in `classes`, or SIZE_MAX if it is absent. */
size_t pp_find_class_index(const pp_classes *classes, pp_value label);

/* Fills `order` with row indices sorted by class, and returns the end offset of each class in
 * `order`. Check `pool` for allocation failure before using either. */
size_t *pp_sort_rows_by_class(pp_pool *pool, const uint32_t *class_ids, size_t row_count,
                              size_t class_count, uint32_t *order);

#endif
