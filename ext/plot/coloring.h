/* Maps a column's values to color levels: categorical groups, or the steps of a color ramp. */
#ifndef PP_PLOT_COLORING_H
#define PP_PLOT_COLORING_H

#include "core/model/fit.h"
#include "ext/plot/canvas.h"

constexpr int PP_RAMP_STEPS = 20;
constexpr size_t PP_MAX_COLOR_LEVELS = PP_RAMP_STEPS + 1;
constexpr int PP_DEFAULT_RGB = 0x2f6ea5;

typedef struct pp_color_level {
  pp_marker_style style;
  pp_value value;      /* of a group */
  double total_weight; /* of the rows at this level */
  bool is_rare;        /* a group of under 1% of the rows */
} pp_color_level;

typedef struct pp_coloring {
  const char *name;       /* nullptr for a uniform coloring */
  uint8_t *level_indices; /* one per row; nullptr for a uniform coloring */
  size_t level_count;
  pp_color_level levels[PP_MAX_COLOR_LEVELS];
  size_t other_group_count; /* groups beyond the palette size, which share one level */

  bool is_ordered; /* the levels have the colors of a ramp */
  bool is_date;    /* numbers are Unix seconds */
  bool is_ramp;
  double ramp_minimum, ramp_maximum;
  bool is_clipped_below, is_clipped_above; /* some values are outside the ramp's range */
} pp_coloring;

static inline size_t pp_get_color_index(const pp_coloring *coloring, size_t row) {
  return coloring->level_indices ? coloring->level_indices[row] : 0;
}

pp_coloring pp_make_uniform_coloring();

typedef struct pp_color_column {
  const char *name;
  const pp_value_list *values; /* a SQL NULL is a missing value */
  pp_selection rows;           /* the rows to color */
  const double *weights;       /* one per selected row; nullptr means 1 */
  bool is_categorical;         /* numeric values are class labels, so no ramp is used */
  bool is_date;                /* numeric values are Unix seconds */
} pp_color_column;

pp_status pp_build_coloring(pp_task *task, pp_pool *pool, pp_color_column source,
                            pp_coloring *coloring);

/* Colors each row by the class or cluster that `fit` predicts. `source.values` is ignored. */
pp_status pp_build_class_coloring(pp_task *task, pp_pool *pool, const pp_fit *fit,
                                  const pp_dataset *dataset, pp_color_column source,
                                  pp_coloring *coloring);

/* Sets `order` to the level indices by descending weight, so that small groups are drawn last and
 * stay visible. */
void pp_order_color_levels(const pp_coloring *coloring, size_t *order);

/* Interpolates linearly from `a` at fraction 0 to `b` at fraction 1. */
uint32_t pp_blend_colors(uint32_t a, uint32_t b, double fraction);

/* Format the legend labels of a categorical level and of a ramp limit. */
pp_text_run pp_format_color_level(const pp_canvas *canvas, const pp_coloring *coloring,
                                  const pp_color_level *level);
pp_text_run pp_format_ramp_limit(const pp_canvas *canvas, const pp_coloring *coloring,
                                 bool is_maximum);

typedef enum pp_swatch { PP_MARKER_SWATCH, PP_BAR_SWATCH } pp_swatch;

/* Draws the legend from the top left of `bounds`, and returns its bottom y coordinate. */
double pp_draw_legend(pp_canvas *canvas, const pp_coloring *coloring, pp_swatch swatch,
                      pp_box bounds);

#endif
