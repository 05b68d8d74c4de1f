/* The contents of a plot, independent of its data source and output format. */
#ifndef PP_PLOT_FIGURE_H
#define PP_PLOT_FIGURE_H

#include "core/inference/noise_test.h"
#include "core/model/axis_name.h"
#include "ext/plot/axes.h"
#include "ext/plot/coloring.h"

#include <math.h>

/* The SVG size limit of 1 MB is divided among the panels. */
constexpr int PP_MAX_PANELS = 36;

/* Above this magnitude, the range of an axis could overflow. */
#define PP_MAX_PLOT_MAGNITUDE 1e300

/* A direction of the fit. The fields after `name` are set only if rows are drawn. */
typedef struct pp_plot_direction {
  size_t index; /* from 0 */
  pp_axis_name name;
  const double *scores;    /* finite, one for each row */
  double minimum, maximum; /* over all rows */
  double inlier_minimum, inlier_maximum, mean,
      sd; /* over in-range rows; outliers are drawn in the gutters */
} pp_plot_direction;

typedef struct pp_scree_data {
  size_t eigenvalue_count;      /* eigenvalues to draw */
  pp_test_result *test_results; /* NULL without a test */
  double noise_level;           /* the eigenvalue of pure noise in a large table, or NaN */
  const char *skip_reason;      /* why the index's test was not run, or NULL */
} pp_scree_data;

typedef struct pp_figure pp_figure;
typedef void pp_layout_function(pp_canvas *canvas, const pp_figure *figure);
pp_layout_function pp_draw_scatter, pp_draw_histogram, pp_draw_pairs, pp_draw_scree,
    pp_draw_loadings;

struct pp_figure {
  pp_layout_function *draw_layout;
  const char *title;
  const char *row_count_text;

  /* The number of figures that share the SVG size limit in a report, or 0. A report writes the
   * heading and the axis titles as HTML, which wraps. */
  size_t embedded_count;

  pp_value_list notes; /* sentences drawn below the plot */

  const pp_options *options;
  const pp_fit *fit;
  size_t direction_count;
  pp_plot_direction *directions;

  pp_selection rows;           /* indices of the plotted rows in the data set and in `labels` */
  const double *weights;       /* one per plotted row; nullptr means 1 */
  const pp_value_list *labels; /* may be NULL */
  size_t coloring_count;       /* at least 1 */
  const pp_coloring *colorings;

  pp_scree_data spectrum;
  pp_matrix
      loading_errors; /* standard errors of the standardized loadings; NaN or empty if unknown */
};

/* Computes the scores of the figure's rows on its directions, and their ranges. */
pp_status pp_compute_plot_scores(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                 pp_figure *figure);

/* Adds a note about the rows that are drawn in the gutters, if there are any. */
void pp_add_outlier_note(pp_pool *pool, pp_figure *figure);

/* Returns a description of the transform applied to `variable`, or nullptr. */
const char *pp_describe_plot_transform(const pp_preparation *preparation, size_t variable);

/* Formats a title such as "p1: weight (r = 0.95), mpg (−0.81)", with as many variables as fit in
 * `max_width`. */
pp_text_run pp_format_direction_title(const pp_canvas *canvas, const pp_figure *figure,
                                      const pp_plot_direction *direction, double max_width);

/* Draws the figure, with its heading and notes, and finishes the canvas. */
pp_status pp_draw_figure(pp_canvas *canvas, const pp_figure *figure, sqlite3_str *output);

/* Helpers for layout functions. */

/* Sets the canvas width to `width`, and draws the title and row count. */
void pp_draw_heading(pp_canvas *canvas, const pp_figure *figure, double width);

/* Returns whether `row` is in range and no interrupt is pending. pp_draw_figure reports the
 * interrupt. */
static inline bool pp_can_draw_row(pp_canvas *canvas, const pp_figure *figure, size_t row) {
  return row < figure->rows.count && (row % 16384 || pp_check_interrupt(canvas->task) == PP_OK);
}

static inline double pp_get_plot_weight(const pp_figure *figure, size_t row) {
  return figure->weights ? figure->weights[row] : 1;
}

/* Returns the radius factor that makes a marker's area proportional to `weight`, clamped to
 * 0.6..2.5. */
static inline double pp_compute_marker_scale(double weight, double mean_weight) {
  return fmax(0.6, fmin(2.5, sqrt(weight / mean_weight)));
}

/* One panel of rows. `y` is NULL in a histogram. */
typedef struct pp_panel {
  pp_plot_frame frame;
  const pp_plot_direction *x, *y;
  const pp_coloring *coloring;
  size_t panel_count; /* panels in the whole plot */
} pp_panel;

/* Returns a panel with axes for the scores, and a gutter at each end that has outliers. */
pp_panel pp_make_panel(const pp_canvas *canvas, pp_box area, const pp_plot_direction *x,
                       const pp_plot_direction *y);

/* Returns the score of `row`, or its coordinate in the gutter if it is out of range. */
static inline double pp_get_clipped_score(const pp_plot_direction *direction, const pp_axis *axis,
                                          size_t row) {
  double score = direction->scores[row];
  return score < direction->inlier_minimum
             ? axis->minimum + PP_GUTTER_MARKER_OFFSET * axis->lower_gutter
         : score > direction->inlier_maximum
             ? axis->maximum - PP_GUTTER_MARKER_OFFSET * axis->upper_gutter
             : score;
}

static inline pp_point pp_get_row_point(const pp_panel *panel, size_t row) {
  return pp_map_to_canvas(&panel->frame, pp_get_clipped_score(panel->x, &panel->frame.x, row),
                          pp_get_clipped_score(panel->y, &panel->frame.y, row));
}

/* The rendering features used by the panels, which the captions explain. */
typedef struct pp_render_summary {
  double max_cell_weight; /* 0 if no cell is shaded */
  bool has_aggregated_colors, has_rare_group_overlay, has_weighted_markers;
} pp_render_summary;

/* Draws the axes and rows, and updates `summary`. */
void pp_draw_points(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel,
                    pp_render_summary *summary);

/* Draws the axes and bars, and sets the range of the y axis. Returns whether a normal curve was
 * drawn. */
bool pp_draw_bars(pp_canvas *canvas, const pp_figure *figure, pp_panel *panel);

void pp_label_outlying_rows(pp_canvas *canvas, const pp_figure *figure, const pp_panel *panel);

#endif
