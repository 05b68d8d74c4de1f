/* Mergeable means and covariances. They are represented as a few synthetic rows with those moments,
 * so every operation on rows, including merging, applies to them. */
#ifndef PP_DATA_SUMMARY_INTERNAL_H
#define PP_DATA_SUMMARY_INTERNAL_H

#include "core/data/classes.h"

/* `summary_rows` receives weighted rows with the same classes, class weights, class means and
 * pooled covariance as the union of `previous_summary` and the complete rows in `selection`: one
 * row per class and two per variable. `classes` receives the labels and sizes. */
pp_status pp_summarize_moments(pp_task *task, pp_pool *pool, const pp_dataset *previous_summary,
                               const pp_dataset *dataset, pp_selection selection,
                               pp_dataset *summary_rows, pp_classes *classes);

#endif
