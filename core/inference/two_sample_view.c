/* The view of the joint row: the leading eigenvectors of the quadratic distance matrix. */
#include "core/inference/two_sample_internal.h"
#include "core/linalg/decomposition.h"
#include "core/model/registry.h"

constexpr size_t VIEW_DIMENSION = 2;

static size_t get_view_column(const pp_joint_result *joint, size_t j) {
  return joint->is_pair_dominant ? joint->pair.columns[j] : j;
}

/* The eigenvectors combine rank scores, which a model cannot compute. Sets `directions` to an
 * orthonormal basis of the regressions of those combinations on the whitened rows. */
static pp_status regress_scores(pp_task *task, const pp_joint_result *joint,
                                const pp_prepared_data *prepared, pp_matrix eigenvectors,
                                pp_matrix directions) {
  PP_SCOPED_POOL(scratch);
  pp_matrix whitened;
  PP_TRY(pp_project_standardized_rows(task, &scratch, &prepared->rows,
                                      prepared->preparation.whitener, &whitened));
  pp_matrix responses = pp_create_matrix(&scratch, whitened.row_count, directions.column_count);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < whitened.row_count; i++) {
    size_t row = pp_get_source_row(prepared, pp_get_selected_row(prepared->rows.selection, i));
    const double *scores = pp_get_row(joint->scores.scores, joint->scores.score_rows[row]);
    for (size_t j = 0; j < eigenvectors.row_count; j++)
      for (size_t k = 0; k < responses.column_count; k++)
        pp_get_row(responses, i)[k] +=
            scores[get_view_column(joint, j)] * pp_get_row(eigenvectors, j)[k];
  }
  pp_multiply_matrices(PP_TRANSPOSE_A, whitened, responses, directions);
  pp_orthonormalize_columns(directions);
  return PP_OK;
}

pp_status pp_fit_difference_view(pp_task *task, pp_pool *pool, const pp_comparison *comparison,
                                 pp_fit *fit) {
  const pp_joint_result *joint = comparison->joint_result;
  size_t d = joint->is_pair_dominant ? VIEW_DIMENSION : joint->sample.column_count;
  PP_SCOPED_POOL(scratch);
  pp_dataset dataset = pp_make_empty_dataset((pp_schema){d, PP_ALLOCATE(pool, pp_column, d)});
  dataset.row_count = joint->sample.row_count;
  dataset.columns = PP_ALLOCATE(&scratch, double *, d);
  pp_matrix distance = pp_create_matrix(&scratch, d, d),
            eigenvectors = pp_create_matrix(&scratch, d, d);
  double *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < d; j++) {
    size_t column = get_view_column(joint, j);
    dataset.schema.columns[j] = joint->sample.columns[column]->column;
    dataset.columns[j] = pp_get_row(joint->sample.values, column);
    for (size_t k = 0; k < d; k++)
      pp_get_row(distance, j)[k] = pp_get_row(joint->distance, column)[get_view_column(joint, k)];
  }
  PP_TRY(pp_compute_eigenpairs(task, distance, eigenvalues, eigenvectors));

  pp_prepared_data prepared;
  PP_TRY(pp_prepare_and_check_dataset(task, &scratch, &dataset, &pp_view_estimator.preparation,
                                      &prepared));
  size_t rank = prepared.preparation.whitener.column_count;
  pp_solution solution = pp_create_solution(&scratch, rank, pp_min(rank, VIEW_DIMENSION));
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(regress_scores(task, joint, &prepared, eigenvectors, solution.directions));
  solution.eigenvectors = solution.directions;
  solution.eigenvalues = eigenvalues;
  pp_basis basis = pp_get_whitened_basis(&prepared);
  *fit = (pp_fit){.estimator = &pp_view_estimator};
  return pp_build_fit(pool, &basis, &solution, fit);
}
