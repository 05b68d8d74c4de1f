/* Distinct two-dimensional projections (views) of a data set, with the significant ones first.
 *
 * A sample of the rows is searched for a few planes. Each is compared with the same plane in
 * simulated data that have only the marginal distributions and the correlations of the variables.
 */
#ifndef PP_VIEWS_VIEWS_H
#define PP_VIEWS_VIEWS_H

#include "core/graph/neighbor_graph.h"
#include "core/model/fit.h"

constexpr size_t PP_MAX_VIEWS = 6;

typedef enum pp_view_kind {
  PP_VIEW_CLUSTERS,
  PP_VIEW_SHAPE,
  PP_VIEW_OUTLIERS,
  PP_VIEW_COLUMN,   /* structure explained by one marginal distribution */
  PP_VIEW_VARIANCE, /* only variance */
} pp_view_kind;

typedef enum pp_view_shape {
  PP_SHAPE_OTHER,
  PP_SHAPE_RING,
  PP_SHAPE_CURVE,
  PP_SHAPE_FAN,
  PP_SHAPE_DENSE_CENTER,
} pp_view_shape;

typedef struct pp_view {
  pp_view_kind kind;
  /* By kind: the number of modes, the pp_view_shape, the rows for each outlier, the explaining
   * feature, or the percentage of the variance that is explained. */
  size_t detail;
  size_t added_feature; /* explained best relative to the earlier views; SIZE_MAX in the first */
  double strength;
  double p_value; /* NaN if any weight is not an integer */
  pp_fit fit;     /* two directions, or one if the rank is 1 */

  pp_matrix scores; /* of the rows in pp_views.sample_rows */
} pp_view;

typedef struct pp_views {
  size_t count; /* at least 1 */
  pp_view items[PP_MAX_VIEWS];
  pp_selection sample_rows; /* indices into the data set */
} pp_views;

/* `prepared` must have passed pp_check_prepared_data. Reads `seed`, `alpha` and `replicate_count`
 * from `options`. `graph` is the default neighbor graph of `prepared`, or nullptr to learn it if
 * needed. The fits use pp_view_estimator, whose default preparation suits most data sets.
 */
pp_status pp_find_views(pp_task *task, pp_pool *pool, const pp_prepared_data *prepared,
                        const pp_neighbor_graph *graph, const pp_options *options, pp_views *views);

/* A candidate column for coloring a view. */
typedef struct pp_view_color {
  const uint8_t *level_codes; /* the level of each row of the data set, or UINT8_MAX if missing */
  bool is_variable;
} pp_view_color;

/* Sets `best_index` to the column whose levels are best separated in view `view_index`, or to
 * `color_count` if none are separated. */
pp_status pp_choose_view_color(pp_task *task, const pp_views *views, size_t view_index,
                               const pp_view_color *colors, size_t color_count, size_t *best_index);

#endif
