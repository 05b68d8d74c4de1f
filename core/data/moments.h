/* Means and standard deviations, and rows standardised by them. */
#ifndef PP_DATA_MOMENTS_H
#define PP_DATA_MOMENTS_H

#include "core/data/dataset.h"
#include "core/linalg/matrix.h"

typedef struct pp_moments {
  double mean;
  double mean_correction; /* rounding error of `mean`; needed for columns with a large offset */
  double sd;              /* 0 for a constant column */
} pp_moments;

static inline double pp_standardize_value(const pp_moments *moments, double value) {
  double centered = value - moments->mean - moments->mean_correction;
  return moments->sd > 0 ? centered / moments->sd : 0 * centered;
}

size_t pp_count_varying_columns(const pp_moments *moments, size_t column_count);

/* Computes the weighted moments of `selection`, which must not be empty. Unless NULL,
 * `max_magnitudes` receives each column's maximum absolute value. */
pp_status pp_compute_column_moments(pp_task *task, const pp_dataset *dataset,
                                    pp_selection selection, pp_moments *moments,
                                    double *max_magnitudes);

typedef struct pp_standardized_rows {
  const pp_dataset *dataset;
  pp_selection selection;
  const pp_moments *moments;
} pp_standardized_rows;

/* Writes `row_count` standardized rows starting at `first_row` to `block`, column-major with
 * leading dimension `stride`. */
void pp_standardize_block(const pp_standardized_rows *source, size_t first_row, size_t row_count,
                          double *block, size_t stride);

/* pp_standardize_block with each row multiplied by the square root of its weight, for cross
 * products. */
void pp_standardize_weighted_block(const pp_standardized_rows *source, size_t first_row,
                                   size_t row_count, double *block, size_t stride);

/* result = the standardised rows times `map`, which has a row for each column. */
pp_status pp_project_standardized_rows(pp_task *task, pp_pool *pool,
                                       const pp_standardized_rows *source, pp_matrix map,
                                       pp_matrix *result);

#endif
