/* Linear discriminant analysis: the eigenvalues (roots) of the between-class scatter relative to
 * the within-class scatter.
 *
 * For whitened rows the two sum to (n - 1) I, so they have the same eigenvectors. Each root is then
 * a ratio of sums of squares along one eigenvector. Computed from the rows, those sums retain their
 * precision even when classes are 1e6 standard deviations apart. */
#include "core/projection/lda.h"

#include "core/base/parallel.h"
#include "core/linalg/decomposition.h"

#include <math.h>
#include <string.h>

/* A direction is degenerate if less than this fraction of its sum of squares is within classes. */
constexpr double MIN_WITHIN_FRACTION = 1e-14;

/* A smaller root is treated as rounding error and set to 0. */
constexpr double MIN_ROOT = 1e-20;

typedef struct projected_rows {
  const pp_grouped_rows *rows;
  pp_matrix directions;
} projected_rows;

static void add_projected_within_squares(const void *context, size_t first_row, size_t row_count,
                                         double *workspace, double *sum) {
  const projected_rows *projection = context;
  pp_matrix residuals =
      pp_compute_class_residuals(projection->rows, first_row, row_count, workspace);
  pp_matrix projected_residuals = {projection->directions.column_count, row_count,
                                   workspace + pp_count_elements(residuals)};
  pp_multiply_matrices(PP_TRANSPOSE_A | PP_TRANSPOSE_B, projection->directions, residuals,
                       projected_residuals);
  for (size_t k = 0; k < projected_residuals.row_count; k++)
    sum[k] += pp_compute_dot_product(pp_get_row(projected_residuals, k),
                                     pp_get_row(projected_residuals, k), row_count);
}

/* Sets `basis` to all directions, in ascending order of within-class variance. `solution` receives
 * the first `direction_count`. */
static pp_status compute_directions(pp_task *task, pp_matrix scatters, pp_matrix basis,
                                    pp_solution *solution) {
  size_t d = basis.row_count;
  PP_SCOPED_POOL(scratch);
  pp_matrix within = pp_create_matrix(&scratch, d, d),
            eigenvectors = pp_create_matrix(&scratch, d, d);
  double *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  PP_TRY(pp_check_allocations(&scratch));
  pp_add_rows(scatters, nullptr, within.data);
  PP_TRY(pp_compute_eigenpairs(task, within, eigenvalues, eigenvectors));
  for (size_t i = 0; i < d; i++) {
    for (size_t k = 0; k < d; k++)
      pp_get_row(basis, i)[k] = pp_get_row(eigenvectors, i)[d - 1 - k];
    memcpy(pp_get_row(solution->eigenvectors, i), pp_get_row(basis, i),
           solution->direction_count * sizeof(double));
  }
  pp_copy_matrix(solution->eigenvectors, solution->directions);
  return PP_OK;
}

static pp_status report_degenerate_column(pp_task *task, const pp_lda_problem *problem,
                                          pp_matrix eigenvectors) {
  size_t column_count = problem->prepared->preparation.whitener.row_count, dominant_column = 0,
         involved_count = 0;
  PP_SCOPED_POOL(scratch);
  double *weights = PP_ALLOCATE(&scratch, double, column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t j = 0; j < column_count; j++) {
    for (size_t i = 0; i < eigenvectors.row_count; i++)
      weights[j] += pp_get_row(problem->prepared->preparation.whitener, j)[i] *
                    pp_get_row(eigenvectors, i)[0];
    if (fabs(weights[j]) > fabs(weights[dominant_column]))
      dominant_column = j;
  }
  for (size_t j = 0; j < column_count; j++)
    involved_count += fabs(weights[j]) > 1e-4 * fabs(weights[dominant_column]);
  return pp_raise_data_error(
      task, involved_count > 1 ? PP_ERROR_SEPARATING_COMBINATION : PP_ERROR_SEPARATING_COLUMN,
      .name = problem->prepared->exact_moment_rows.dataset->schema.columns[dominant_column].name);
}

/* Also scales each direction to unit pooled variance within classes. */
static pp_status compute_roots(pp_task *task, const pp_grouped_rows *rows, pp_matrix basis,
                               pp_solution *solution, pp_matrix class_means) {
  size_t n = rows->problem->prepared->observation_count, class_count = rows->means.row_count,
         direction_count = solution->direction_count;
  PP_SCOPED_POOL(scratch);
  double *within_squares = PP_ALLOCATE(&scratch, double, direction_count);
  PP_TRY(pp_check_allocations(&scratch));
  pp_row_sum sum = {rows->selection.count, rows->means.column_count + direction_count,
                    direction_count, add_projected_within_squares,
                    &(projected_rows){rows, solution->directions}};
  PP_TRY(pp_sum_rows(task, &sum, within_squares));
  pp_multiply_matrices(PP_NO_TRANSPOSE, rows->means, solution->directions, class_means);
  for (size_t k = 0; k < direction_count; k++) {
    if (within_squares[k] < MIN_WITHIN_FRACTION * (double)n)
      return report_degenerate_column(task, rows->problem, solution->eigenvectors);
    double root = 0, scale = sqrt((double)(n - class_count) / within_squares[k]);
    for (size_t group = 0; group < class_count; group++)
      root +=
          rows->class_sizes[group] * pow(pp_get_row(class_means, group)[k], 2) / within_squares[k];
    if (k > 0) /* rounding must not reorder tied roots */
      root = fmin(root, solution->eigenvalues[k - 1]);
    solution->eigenvalues[k] = root < MIN_ROOT ? 0 : root;
    pp_scale_column(solution->directions, k, scale);
    pp_scale_column(class_means, k, scale);
    pp_scale_column(basis, k, scale);
  }
  for (size_t k = direction_count; k < basis.column_count;
       k++) /* all their variance is within classes */
    pp_scale_column(basis, k, sqrt((double)(n - class_count) / (double)(n - 1)));
  return PP_OK;
}

static pp_status check_class_count(pp_task *task, size_t n, size_t d, size_t class_count) {
  if (class_count < 2)
    return pp_raise_data_error(task, PP_ERROR_ONE_CLASS, .counts = {n});
  if (n - class_count < d)
    return pp_raise_data_error(task, PP_ERROR_TOO_FEW_DEGREES_OF_FREEDOM,
                               .counts = {n, class_count, n - class_count, d});
  return PP_OK;
}

/* For a sampled data set only the pooled covariance is exact, so the class covariances are
 * estimated from the retained rows. */
static pp_status compare_class_covariances(pp_task *task, pp_pool *pool,
                                           const pp_grouped_rows *rows, pp_matrix basis,
                                           pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  size_t class_count = rows->means.row_count;
  pp_grouped_rows sampled_rows = *rows;
  double *effective_sizes =
      pp_clone_memory(&scratch, rows->class_sizes, class_count, sizeof(double));
  PP_TRY(pp_check_allocations(&scratch));
  if (rows->problem->prepared->rows.dataset->sampling_weights)
    PP_TRY(pp_group_sampled_rows(task, &scratch, rows->problem, &sampled_rows, effective_sizes));
  for (size_t group = 0; group < class_count; group++)
    pp_scale_matrix(pp_slice_rows(sampled_rows.scatters, group, 1),
                    sampled_rows.class_sizes[group] > 0 ? 1 / sampled_rows.class_sizes[group] : 0);
  return pp_compare_covariances(
      task, pool,
      &(pp_class_covariances){rows->class_sizes, effective_sizes, sampled_rows.scatters}, basis,
      fit);
}

/* Sets `classes` in `pool`, and `problem` in `scratch`. */
static pp_status build_problem(pp_task *task, pp_pool *pool, pp_pool *scratch,
                               const pp_prepared_data *prepared, pp_classes *classes,
                               pp_lda_problem *problem) {
  const pp_standardized_rows *source = &prepared->exact_moment_rows;
  if (source->dataset->classes.count != source->dataset->row_count)
    return pp_raise_input_error(task, PP_ERROR_NO_CLASSES);
  uint32_t *group_ids = PP_ALLOCATE(scratch, uint32_t, source->selection.count);
  *problem = (pp_lda_problem){
      .prepared = prepared,
      .frequencies = pp_gather_row_weights(scratch, source->dataset, source->selection),
      .group_ids = group_ids};
  PP_TRY(pp_check_allocations(scratch));
  PP_TRY(pp_find_classes(task, pool, source->dataset, source->selection, classes, group_ids));
  problem->group_count = classes->labels.count;
  return pp_project_standardized_rows(task, scratch, source, prepared->preparation.whitener,
                                      &problem->observations);
}

static pp_status fit_lda(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                         const pp_options *options, pp_fit *fit) {
  PP_SCOPED_POOL(scratch);
  pp_lda_problem problem = {};
  PP_TRY(build_problem(task, pool, &scratch, prepared, &fit->classes, &problem));
  PP_TRY(pp_set_priors(task, options->uses_equal_priors, &options->priors, &fit->classes));
  size_t d = problem.observations.column_count, class_count = problem.group_count;
  PP_TRY(check_class_count(task, prepared->observation_count, d, class_count));
  pp_solution solution = pp_create_solution(&scratch, d, pp_min(d, class_count - 1));
  pp_matrix canonical_basis = pp_create_matrix(&scratch, d, d);
  fit->classes.means = pp_create_matrix(pool, class_count, solution.direction_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  pp_lda_parameters *parameters = fit->parameters;
  *parameters = (pp_lda_parameters){
      .box_p_value = NAN, .has_fractional_weights = pp_has_fractional_weights(prepared->source)};
  bool should_compare =
      !parameters->has_fractional_weights && pp_can_compare_covariances(class_count, d);
  pp_grouped_rows rows;
  PP_TRY(pp_group_rows(task, &scratch, &problem, should_compare, &rows));
  PP_TRY(compute_directions(task, rows.scatters, canonical_basis, &solution));
  PP_TRY(compute_roots(task, &rows, canonical_basis, &solution, fit->classes.means));
  if (should_compare)
    PP_TRY(compare_class_covariances(task, pool, &rows, canonical_basis, fit));
  pp_basis basis = pp_get_whitened_basis(prepared);
  return pp_build_fit(pool, &basis, &solution, fit);
}

static bool is_valid_lda(const pp_fit *fit) {
  pp_matrix moments = pp_get_lda_parameters(fit)->null_moments;
  return moments.row_count == 0 ||
         (moments.row_count == fit->direction_count && moments.column_count == 2);
}

/* Format 1 stored no parameters. */
static pp_status migrate_lda_parameters(pp_task *, pp_pool *, pp_fit *fit) {
  *(pp_lda_parameters *)fit->parameters = (pp_lda_parameters){.box_p_value = NAN};
  return PP_OK;
}

static const pp_parameter_field FIELDS[] = {
    {PP_MATRIX_FIELD, offsetof(pp_lda_parameters, null_moments), .first_version = 1},
    {PP_DOUBLES_FIELD, offsetof(pp_lda_parameters, box_p_value), .first_version = 1, .count = 1},
    {PP_BOOL_FIELD, offsetof(pp_lda_parameters, has_fractional_weights), .first_version = 1}};

const pp_estimator pp_lda_estimator = {.option_flags = PP_HAS_CLASS,
                                       .is_supervised = true,
                                       .has_groups = true,
                                       .has_sampling_errors = true,
                                       .test_kind = PP_ROOT_TEST,
                                       .noise_eigenvalue = 0,
                                       .fit = fit_lda,
                                       .parameters = {.version = 1,
                                                      sizeof(pp_lda_parameters),
                                                      PP_ARRAY_LENGTH(FIELDS),
                                                      FIELDS,
                                                      migrate_lda_parameters},
                                       .is_valid = is_valid_lda};
