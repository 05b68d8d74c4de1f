/* Applies a robust fit to one row. */
#include "core/linalg/row_product.h"
#include "core/outlier/cell_parts_internal.h"
#include "core/outlier/robust_internal.h"

#include <math.h>
#include <string.h>

double pp_compute_squared_residual(const double *scaled, size_t column_count, const double *reduced,
                                   size_t rank) {
  double squared_norm = pp_compute_dot_product(scaled, scaled, column_count);
  return fmax(squared_norm * (1 - 1e-13) - pp_compute_dot_product(reduced, reduced, rank),
              0); /* the factor discounts rounding error */
}

void pp_scale_robust_row(const pp_robust_parameters *parameters, const double *standardized,
                         double *scaled) {
  for (size_t j = 0; j < parameters->axes.row_count; j++) {
    double value = (standardized[j] - parameters->center.data[j]) * parameters->scales.data[j];
    scaled[j] =
        isgreater(fabs(value), PP_MAX_SCALED_VALUE) ? copysign(PP_MAX_SCALED_VALUE, value) : value;
  }
}

double pp_compute_squared_robust_distance(const pp_robust_parameters *parameters,
                                          const double *standardized, const pp_robust_row *row) {
  size_t column_count = parameters->axes.row_count, rank = parameters->axes.column_count;
  double residual = 0;
  pp_scale_robust_row(parameters, standardized, row->scaled);
  if (rank < column_count) {
    pp_multiply_row(row->scaled, parameters->axes, row->reduced);
    residual = pp_compute_squared_residual(row->scaled, column_count, row->reduced, rank);
  } else {
    memcpy(row->reduced, row->scaled, column_count * sizeof(double));
  }
  pp_multiply_row(row->reduced, parameters->whitener, row->whitened);
  return pp_compute_dot_product(row->whitened, row->whitened, rank) +
         residual * parameters->calibration.residual_precision;
}
