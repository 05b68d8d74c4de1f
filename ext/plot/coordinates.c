/* The coordinates of rows in a panel. Outliers are drawn in gutters at the edges, so that they do
 * not compress the scale for the other rows. */
#include "core/estimator/predict.h"
#include "ext/plot/figure.h"
#include "ext/plot/value_range.h"
#include "ext/sqlite/call.h"

#include <math.h>

/* In multiples of the interquantile range. An axis is broken only if rows exceed
 * AXIS_BREAK_THRESHOLD, which is 8 standard deviations for normal scores. It then covers the rows
 * within INLIER_MARGIN, which is 4.5. */
constexpr double AXIS_BREAK_THRESHOLD = 1.5;
constexpr double INLIER_MARGIN = 0.6;

/* In columns: a marker, a dashed line and a gap. */
constexpr double GUTTER_WIDTH = 3;

static pp_status set_scores(pp_task *task, const pp_figure *figure, const double *scores,
                            pp_plot_direction *direction) {
  pp_value_range range;
  PP_TRY(pp_compute_value_range(task, scores, figure->weights, figure->rows.count, &range));
  double margin = INLIER_MARGIN * (range.upper_quantile - range.lower_quantile);
  double lower_bound = pp_has_low_outliers(range, AXIS_BREAK_THRESHOLD)
                           ? range.lower_quantile - margin
                           : range.minimum;
  double upper_bound = pp_has_high_outliers(range, AXIS_BREAK_THRESHOLD)
                           ? range.upper_quantile + margin
                           : range.maximum;

  /* Sums are taken in units of the range, where no square overflows. */
  double minimum = upper_bound, maximum = lower_bound,
         unit = upper_bound > lower_bound ? upper_bound - lower_bound : 1, total_weight = 0,
         sum = 0, sum_of_squares = 0;
  for (size_t row = 0; row < figure->rows.count; row++) {
    if (scores[row] < lower_bound || scores[row] > upper_bound)
      continue;
    double value = (scores[row] - lower_bound) / unit, weight = pp_get_plot_weight(figure, row);
    minimum = scores[row] < minimum ? scores[row] : minimum;
    maximum = scores[row] > maximum ? scores[row] : maximum;
    total_weight += weight;
    sum += weight * value;
    sum_of_squares += weight * value * value;
  }
  double mean = sum / total_weight, sd = sqrt(fmax(0, sum_of_squares / total_weight - mean * mean));
  *direction = (pp_plot_direction){
      direction->index, direction->name,           scores,   range.minimum, range.maximum, minimum,
      maximum,          lower_bound + unit * mean, unit * sd};
  return pp_check_interrupt(task);
}

/* Only the directions shown are scored, since a wide fit has hundreds. */
pp_status pp_compute_plot_scores(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                                 pp_figure *figure) {
  PP_SCOPED_POOL(scratch);
  pp_fit reduced_fit = *figure->fit;
  reduced_fit.direction_count = figure->direction_count;
  reduced_fit.standardized_coefficients = pp_create_matrix(
      &scratch, reduced_fit.preparation.encoder.feature_count, reduced_fit.direction_count);
  pp_matrix row_scores,
      direction_scores = pp_create_matrix(pool, reduced_fit.direction_count, figure->rows.count);
  PP_TRY(pp_check_allocations(&scratch));
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < reduced_fit.preparation.encoder.feature_count; j++)
    for (size_t i = 0; i < reduced_fit.direction_count; i++)
      pp_get_row(reduced_fit.standardized_coefficients, j)[i] =
          pp_get_row(figure->fit->standardized_coefficients, j)[figure->directions[i].index];
  PP_TRY(pp_score_rows(task, &scratch, &reduced_fit, dataset, figure->rows, &row_scores));
  for (size_t i = 0; i < reduced_fit.direction_count; i++) {
    double *scores = pp_get_row(direction_scores, i);
    for (size_t row = 0; row < row_scores.row_count; row++) {
      scores[row] = pp_get_row(row_scores, row)[i];
      if (!(fabs(scores[row]) < PP_MAX_PLOT_MAGNITUDE))
        return pp_set_input_error(task,
                                  "row %zu lies too far from the fit to be drawn: leave it out",
                                  pp_get_selected_row(figure->rows, row) + 1);
    }
    PP_TRY(set_scores(task, figure, scores, &figure->directions[i]));
  }
  return PP_OK;
}

/* Each gutter takes `gutter_fraction` of the axis. */
static pp_axis make_score_axis(const pp_plot_direction *direction, double gutter_fraction) {
  pp_axis axis = pp_make_padded_axis(direction->inlier_minimum, direction->inlier_maximum);
  bool has_low_outliers =
      direction
          ->minimum<direction->inlier_minimum, has_high_outliers = direction->maximum>
              direction->inlier_maximum;
  gutter_fraction = fmin(gutter_fraction, 0.25);
  double gutter = (axis.maximum - axis.minimum) * gutter_fraction /
                  (1 - gutter_fraction * (has_low_outliers + has_high_outliers));
  axis.lower_gutter = has_low_outliers * gutter;
  axis.upper_gutter = has_high_outliers * gutter;
  axis.minimum -= axis.lower_gutter;
  axis.maximum += axis.upper_gutter;
  return axis;
}

pp_panel pp_make_panel(const pp_canvas *canvas, pp_box area, const pp_plot_direction *x,
                       const pp_plot_direction *y) {
  pp_panel panel = {
      .frame = {area, make_score_axis(x, GUTTER_WIDTH / (area.right - area.left))}, .x = x, .y = y};
  double gutter_height =
      GUTTER_WIDTH * canvas->metrics.aspect_ratio + canvas->metrics.axis_half_width;
  if (y)
    panel.frame.y = make_score_axis(y, gutter_height / (area.bottom - area.top));
  return panel;
}

static bool is_out_of_range(const pp_figure *figure, size_t row) {
  for (size_t i = 0; i < figure->direction_count; i++) {
    const pp_plot_direction *direction = &figure->directions[i];
    if (direction->scores[row] < direction->inlier_minimum ||
        direction->scores[row] > direction->inlier_maximum)
      return true;
  }
  return false;
}

void pp_add_outlier_note(pp_pool *pool, pp_figure *figure) {
  size_t direction_index = 0;
  double extreme_score = 0, max_relative_excess = 0;
  for (size_t i = 0; i < figure->direction_count; i++) {
    const pp_plot_direction *direction = &figure->directions[i];
    double lower_excess = direction->inlier_minimum - direction->minimum,
           upper_excess = direction->maximum - direction->inlier_maximum;
    if (fmax(lower_excess, upper_excess) >
        max_relative_excess * (direction->inlier_maximum - direction->inlier_minimum)) {
      max_relative_excess = fmax(lower_excess, upper_excess) /
                            (direction->inlier_maximum - direction->inlier_minimum);
      extreme_score = lower_excess > upper_excess ? direction->minimum : direction->maximum;
      direction_index = direction->index;
    }
  }
  long long count = 0;
  for (size_t row = 0; max_relative_excess > 0 && row < figure->rows.count; row++)
    count += is_out_of_range(figure, row);
  if (count == 0)
    return;
  const char *note = pp_format_string(
      pool, "%,lld far %s drawn at the edge, beyond a dashed line. %s at p%d = %s%.3g.", count,
      count == 1 ? "row is" : "rows are", count == 1 ? "It lies" : "The farthest lies",
      (int)direction_index + 1, pp_get_sign_prefix(extreme_score), fabs(extreme_score));
  pp_append_value(pool, &figure->notes, pp_make_text(note));
}
