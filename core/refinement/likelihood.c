/* Maximum likelihood by Fisher scoring, for rows that are normal outside the candidate subspace.
 * The curvature is the scores' information in excess of the normal's, so one step rule suits both
 * strong and weak structure. */
#include "core/refinement/likelihood_internal.h"

#include "core/base/parallel.h"
#include "core/linalg/decomposition.h"

#include <math.h>

/* Tuned on the recovery study. */
constexpr double MAX_STEP_SIZE = 0.6;         /* the tangent of an angle */
constexpr double CONVERGENCE_TOLERANCE = 0.5; /* log likelihood */
constexpr double LARGE_GAIN_FRACTION = 0.3;   /* relative to the negentropy */
constexpr double INFORMATION_RIDGE = 1e-4;    /* for nearly normal scores */

/* Smaller gains are treated as 0. Otherwise rounding error would make weights and repeated rows
 * give different results. */
constexpr double ROUNDING_TOLERANCE = 1e-10;

typedef struct ascent_state {
  const pp_search_rows *rows;
  pp_matrix scores;
  pp_density_estimate density; /* of the basis last evaluated */
  double negentropy;           /* of the best basis so far */
  pp_matrix step;              /* from that basis */
  double predicted_gain;       /* expected increase in negentropy from `step` */
  pp_matrix trial_basis;
} ascent_state;

static void add_moments(const void *context, size_t first_row, size_t row_count, double *workspace,
                        double *sum) {
  const ascent_state *ascent = context;
  size_t d = ascent->rows->whitened.column_count, m = ascent->scores.column_count;
  pp_matrix gradients = pp_slice_rows(ascent->density.gradients, first_row, row_count);
  pp_matrix weighted = {row_count, m, workspace};
  for (size_t i = 0; i < row_count; i++)
    for (size_t k = 0; k < m; k++)
      pp_get_row(weighted, i)[k] =
          ascent->rows->weights[first_row + i] * pp_get_row(gradients, i)[k];
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE,
                       pp_slice_rows(ascent->rows->whitened, first_row, row_count), weighted,
                       (pp_matrix){d, m, sum});
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_ACCUMULATE, gradients, weighted,
                       (pp_matrix){m, m, sum + d * m});
}

static pp_status evaluate_basis(pp_task *task, ascent_state *ascent, pp_matrix basis,
                                int resolution) {
  pp_density_fitter *fit_density =
      basis.column_count == 1 ? pp_fit_series_density : pp_fit_kernel_density;
  ascent->density.resolution = resolution < PP_FULL_RESOLUTION ? resolution : PP_FULL_RESOLUTION;
  PP_TRY(pp_multiply_rows(task, ascent->rows->whitened, basis, ascent->scores));
  return fit_density(task, ascent->rows, ascent->scores, &ascent->density);
}

/* The Occam factor, by Laplace's method. Higher `information` means more distinguishable
 * candidates, and so a higher maximum under normality. The divisor 6 was tuned on the recovery
 * study. */
static double compute_search_penalty(const pp_search_rows *rows, pp_matrix information) {
  double n = (double)rows->whitened.row_count, d = (double)rows->whitened.column_count,
         m = (double)information.row_count;
  double scaled_information = n / d * pp_compute_trace(information) / m;
  return m * (d - m) / (2 * n) * log1p(scaled_information / 6);
}

/* Half a unit of log likelihood per free parameter, plus an empirical margin. */
double pp_compute_null_evidence(const pp_search_rows *rows) {
  return (double)(rows->whitened.column_count + 5) / (double)(2 * rows->whitened.row_count);
}

/* Updates `candidate` from the basis last evaluated, and computes the next step. */
static pp_status accept_step(pp_task *task, ascent_state *ascent,
                             pp_subspace_candidate *candidate) {
  pp_matrix basis = candidate->basis, step = ascent->step;
  size_t d = basis.row_count, m = basis.column_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix sums = pp_create_matrix(&scratch, d + m, m),
            subspace_gradient = pp_create_matrix(&scratch, m, m);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_sum_rows(task,
                     &(pp_row_sum){ascent->scores.row_count, m, (d + m) * m, add_moments, ascent},
                     sums.data));
  pp_matrix gradient = pp_slice_rows(sums, 0, d), information = pp_slice_rows(sums, d, m);
  ascent->negentropy = ascent->density.negentropy;
  candidate->evidence = ascent->negentropy - compute_search_penalty(ascent->rows, information);
  candidate->resolution = ascent->density.resolution;
  candidate->is_significant =
      candidate->evidence > 2 * (double)m * pp_compute_null_evidence(ascent->rows);

  pp_multiply_matrices(PP_TRANSPOSE_A, basis, gradient, subspace_gradient);
  pp_scale_matrix(gradient, -1);
  pp_multiply_matrices(PP_ACCUMULATE, basis, subspace_gradient, gradient);
  pp_copy_matrix(gradient, step);
  pp_add_to_diagonal(information, INFORMATION_RIDGE);
  if (pp_factor_cholesky(information))
    pp_solve_cholesky(information, step);
  ascent->predicted_gain = pp_compute_dot_product(gradient.data, step.data, d * m) / 2;
  pp_scale_matrix(step,
                  MAX_STEP_SIZE / fmax(sqrt(pp_compute_dot_product(step.data, step.data, d * m)),
                                       MAX_STEP_SIZE));
  return PP_OK;
}

/* Evaluates `step_size` times the step at `resolution`, and sets `gain` to the change in
 * negentropy. Updates `candidate` if the gain is positive. */
static pp_status try_step(pp_task *task, ascent_state *ascent, double step_size, int resolution,
                          pp_subspace_candidate *candidate, double *gain) {
  pp_copy_matrix(candidate->basis, ascent->trial_basis);
  pp_add_scaled_matrix(ascent->step, step_size, ascent->trial_basis);
  pp_orthonormalize_columns(ascent->trial_basis);
  PP_TRY(evaluate_basis(task, ascent, ascent->trial_basis, resolution));
  *gain = ascent->density.negentropy - ascent->negentropy;
  if (fabs(*gain) < ROUNDING_TOLERANCE)
    *gain = 0;
  if (!(*gain > 0))
    return PP_OK;
  pp_copy_matrix(ascent->trial_basis, candidate->basis);
  return accept_step(task, ascent, candidate);
}

/* An oversmoothed density underestimates the curvature, so full steps overshoot. Returns the
 * maximizer of the parabola through the observed `gain` with the predicted slope. */
static double compute_next_step_size(double step_size, double predicted_gain, double gain) {
  double gain_deficit = 2 * predicted_gain * step_size - gain;
  return gain_deficit > 0
             ? fmin(1, fmax(predicted_gain * step_size * step_size / gain_deficit, step_size / 4))
             : 1;
}

/* The resolution increases only when the ascent slows, since a smoother density has a wider basin
 * of attraction. */
pp_status pp_maximize_likelihood(pp_task *task, const pp_search_rows *rows, int max_steps,
                                 pp_subspace_candidate *candidate) {
  size_t n = rows->whitened.row_count, m = candidate->basis.column_count;
  PP_SCOPED_POOL(scratch);
  ascent_state ascent = {rows, pp_create_matrix(&scratch, n, m),
                         .density.gradients = pp_create_matrix(&scratch, n, m),
                         .step = pp_clone_matrix(&scratch, candidate->basis),
                         .trial_basis = pp_clone_matrix(&scratch, candidate->basis)};
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(evaluate_basis(task, &ascent, candidate->basis, candidate->resolution));
  PP_TRY(accept_step(task, &ascent, candidate));

  double tolerance = CONVERGENCE_TOLERANCE / (double)n, step_size = 1;
  for (int step = 0; step < max_steps; step++) {
    double predicted_gain = ascent.predicted_gain, gain = 0, resolution_gain = 0;
    PP_TRY(try_step(task, &ascent, step_size, candidate->resolution, candidate, &gain));
    step_size = compute_next_step_size(step_size, predicted_gain, gain);
    if (gain > fmax(LARGE_GAIN_FRACTION * ascent.negentropy, tolerance))
      continue;
    if (gain > 0 || step_size * predicted_gain < tolerance)
      PP_TRY(try_step(task, &ascent, 0, candidate->resolution + 1, candidate, &resolution_gain));
    if (resolution_gain > 0)
      step_size = fmin(1, 2 * step_size);
    else if (fmax(gain, step_size * ascent.predicted_gain) < tolerance)
      break;
  }
  return PP_OK;
}
