/* The principal components of standardised rows. */
#ifndef PP_DATA_PRINCIPAL_COMPONENTS_H
#define PP_DATA_PRINCIPAL_COMPONENTS_H

#include "core/data/moments.h"

typedef struct pp_pca_spectrum {
  double *sigma;     /* standard deviations of the components, descending */
  pp_matrix vectors; /* a row for each column of the table, and a column for each component */
} pp_pca_spectrum;

/* Computes the leading `requested_count` components, limited by the row count and the number of
 * varying columns. */
pp_status pp_compute_pca_spectrum(pp_task *task, pp_pool *pool, const pp_standardized_rows *source,
                                  size_t requested_count, pp_pca_spectrum *spectrum);

/* Updates the upper triangular QR factor R with the weighted rows of `source`, so that R'R is the
 * cross-product matrix of all rows so far. Row j of `factor` is column j of R. */
pp_status pp_update_qr_factor(pp_task *task, const pp_standardized_rows *source, pp_matrix factor);

#endif
