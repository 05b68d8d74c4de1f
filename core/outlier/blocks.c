/* Partitions the variables into blocks, so that the cost and size of a model are linear in their
 * count, and each covariance has enough rows. */
#include "core/outlier/cell_parts_internal.h"

constexpr size_t MIN_BLOCK_VARIABLES = 4;
constexpr size_t MIN_ROWS_PER_VARIABLE = 3;

/* A block stops growing at this many features for each variable that it may have. */
constexpr size_t MAX_FEATURES_PER_VARIABLE = 3;

constexpr double MAX_FEATURE_MAGNITUDE = 3;

static size_t count_features(const pp_marginal *marginal) {
  return pp_max((size_t)marginal->level_count, 1);
}

/* Winsorizes and centers each row of `features`, and scales it to unit length. */
static void normalize_features(pp_matrix features) {
  size_t n = features.column_count;
  for (size_t f = 0; f < features.row_count; f++) {
    double *values = pp_get_row(features, f), sum = 0;
    for (size_t i = 0; i < n; i++) {
      if (!islessequal(fabs(values[i]), MAX_FEATURE_MAGNITUDE))
        values[i] = isnan(values[i]) ? 0 : copysign(MAX_FEATURE_MAGNITUDE, values[i]);
      sum += values[i];
    }
    for (size_t i = 0; i < n; i++)
      values[i] -= sum / (double)n;
    pp_scale_matrix(pp_slice_rows(features, f, 1),
                    1 / (sqrt(pp_compute_dot_product(values, values, n)) + 1e-9));
  }
}

/* Sets `associations`, variable_count squared, to the largest absolute correlation between the
 * features of two different variables. */
static pp_status compute_associations(pp_task *task, pp_matrix features,
                                      const pp_marginal *marginals, size_t variable_count,
                                      float *associations) {
  constexpr size_t BATCH_SIZE = 128;
  PP_SCOPED_POOL(scratch);
  size_t d = features.row_count;
  pp_matrix normalized = pp_clone_matrix(&scratch, features);
  double *products = PP_ALLOCATE(&scratch, double, BATCH_SIZE *d);
  size_t *variables = PP_ALLOCATE(&scratch, size_t, d);
  PP_TRY(pp_check_allocations(&scratch));
  normalize_features(normalized);
  for (size_t j = 0, f = 0; j < variable_count; j++)
    for (size_t k = 0; k < count_features(&marginals[j]); k++)
      variables[f++] = j;
  for (size_t first = 0; first < d; first += BATCH_SIZE) {
    PP_TRY(pp_check_interrupt(task));
    size_t end = pp_min(first + BATCH_SIZE, d);
    pp_matrix correlations = {end, end - first, products};
    pp_multiply_matrices(PP_TRANSPOSE_B, pp_slice_rows(normalized, 0, end),
                         pp_slice_rows(normalized, first, end - first), correlations);
    for (size_t a = 0; a < end; a++)
      for (size_t b = pp_max(first, a); b < end; b++) {
        float *association = &associations[variables[a] * variable_count + variables[b]];
        float magnitude = (float)fabs(pp_get_row(correlations, a)[b - first]);
        if (variables[a] != variables[b] && magnitude > *association)
          *association = associations[variables[b] * variable_count + variables[a]] = magnitude;
      }
  }
  return PP_OK;
}

/* Returns the unassigned variable with the largest of `values`. Ties, as between indicators of the
 * same rows, go to the largest of `strengths`. */
static size_t find_best_variable(const pp_marginal *marginals, const double *values,
                                 const double *strengths, size_t variable_count) {
  size_t best = SIZE_MAX;
  for (size_t j = 0; j < variable_count; j++)
    if (marginals[j].block_index < 0 &&
        (best == SIZE_MAX || values[j] > values[best] ||
         (values[j] == values[best] && strengths[j] > strengths[best])))
      best = j;
  return best;
}

/* Each block starts from the most correlated variable that remains, and grows by single linkage. */
pp_status pp_partition_variables(pp_task *task, pp_matrix features, pp_marginal *marginals,
                                 size_t variable_count, size_t *block_count) {
  size_t max_size =
      pp_min(pp_max(features.column_count / MIN_ROWS_PER_VARIABLE, MIN_BLOCK_VARIABLES),
             PP_MAX_BLOCK_VARIABLES);
  size_t max_feature_count = MAX_FEATURES_PER_VARIABLE * max_size;
  *block_count = 1;
  if (variable_count <= max_size && features.row_count <= max_feature_count)
    return PP_OK;
  PP_SCOPED_POOL(scratch);
  float *associations = PP_ALLOCATE(&scratch, float, variable_count *variable_count);
  double *strengths = PP_ALLOCATE(&scratch, double, variable_count);
  double *links = PP_ALLOCATE(&scratch, double, variable_count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(compute_associations(task, features, marginals, variable_count, associations));
  for (size_t j = 0; j < variable_count; j++) {
    marginals[j].block_index = -1;
    for (size_t k = 0; k < variable_count; k++)
      strengths[k] +=
          (double)associations[j * variable_count + k] * associations[j * variable_count + k];
  }
  size_t even_size =
      pp_divide_round_up(variable_count, pp_max(pp_divide_round_up(variable_count, max_size), 1));
  for (size_t assigned_count = 0, size = 0, feature_count = 0; assigned_count < variable_count;
       assigned_count++) {
    PP_TRY(pp_check_interrupt(task));
    if (size == even_size || feature_count >= max_feature_count) {
      ++*block_count;
      size = feature_count = 0;
    }
    size_t j =
        find_best_variable(marginals, size == 0 ? strengths : links, strengths, variable_count);
    marginals[j].block_index = (double)(*block_count - 1);
    for (size_t k = 0; k < variable_count; k++) {
      double association = associations[j * variable_count + k];
      links[k] = size == 0 || association > links[k] ? association : links[k];
    }
    size++;
    feature_count += count_features(&marginals[j]);
  }
  return PP_OK;
}

bool pp_list_block_variables(const pp_cell_model *model, size_t block_index, pp_block *block) {
  const pp_marginal *marginals = pp_get_marginals(model);
  *block =
      (pp_block){.is_subset = model->blocks.row_count > 1,
                 .calibration = (pp_block_calibration *)pp_get_row(model->blocks, block_index)};
  for (int is_categorical = 0; is_categorical <= 1; is_categorical++)
    for (size_t j = 0; j < model->marginals.row_count; j++) {
      if (marginals[j].block_index != (double)block_index ||
          (marginals[j].level_count > 0) != is_categorical)
        continue;
      if (block->variable_count == PP_MAX_BLOCK_VARIABLES)
        return false;
      block->numeric_count += !is_categorical;
      block->feature_count += count_features(&marginals[j]);
      block->variables[block->variable_count++] = j;
      block->first_features[block->variable_count] = block->feature_count;
    }
  return block->variable_count > 0;
}
