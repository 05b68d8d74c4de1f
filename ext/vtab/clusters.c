/* pp_clusters: the cluster of each row, computed on access. */
#include "core/estimator/predict.h"
#include "ext/vtab/table_function.h"

enum { ID, CLUSTER, PROBABILITY, IS_COUNT_REQUESTED };

typedef struct cluster_assignment {
  pp_prepared_row prepared_row;
  size_t cluster; /* of the loaded row; SIZE_MAX if the row cannot be scored */
  double *scores, *probabilities;
} cluster_assignment;

static pp_status fill_clusters(pp_call *, pp_result *result) {
  const pp_state *state = &result->source.state;
  cluster_assignment *assignment = result->user_data =
      PP_ALLOCATE(&result->pool, cluster_assignment, 1);
  PP_TRY(pp_check_allocations(&result->pool));
  assignment->prepared_row = pp_create_prepared_row(&result->pool, &state->fit.preparation);
  assignment->scores = PP_ALLOCATE(&result->pool, double, state->fit.direction_count);
  if (pp_is_column_used(result, PROBABILITY))
    assignment->probabilities =
        PP_ALLOCATE(&result->pool, double, state->fit.classes.means.row_count);
  result->row_count = state->dataset.row_count;
  return PP_OK;
}

static void assign_row_cluster(pp_result *result, size_t row) {
  const pp_state *state = &result->source.state;
  cluster_assignment *assignment = result->user_data;
  assignment->cluster = SIZE_MAX;
  if (pp_has_directions(&state->fit) &&
      pp_prepare_dataset_row(&state->fit.preparation, &state->dataset, row,
                             &assignment->prepared_row))
    assignment->cluster = pp_classify_row(&state->fit, &assignment->prepared_row,
                                          assignment->scores, assignment->probabilities);
}

static pp_value get_cluster_value(pp_result *result, size_t row, int column) {
  if (column == ID)
    return pp_get_value(&result->source.state.dataset.keys, row);
  if (column == IS_COUNT_REQUESTED)
    return pp_make_count(result->source.spec.options.cluster_count > 0);
  const cluster_assignment *assignment = result->user_data;
  if (assignment->cluster == SIZE_MAX)
    return pp_make_null();
  return column == CLUSTER ? pp_make_count(assignment->cluster + 1)
                           : pp_make_real(assignment->probabilities[assignment->cluster]);
}

const pp_table_function pp_clusters_table = {.name = "pp_clusters",
                                             .visible_columns =
                                                 "id, cluster INTEGER, probability REAL",
                                             .hidden_columns = "is_count_requested INTEGER HIDDEN",
                                             .request = {.fit = PP_REQUIRED,
                                                         .rows = PP_REQUIRED,
                                                         .accepts_model = true,
                                                         .estimator = &pp_clusters_estimator},
                                             .fill_result = fill_clusters,
                                             .load_row = assign_row_cluster,
                                             .get_value = get_cluster_value,
                                             .is_keyed = true};
