#include "ext/plot/figure_builder_internal.h"

#include "core/estimator/predict.h"
#include "core/inference/dimension.h"
#include "core/inference/sampling_error.h"
#include "ext/text/date_parser.h"

#include <math.h>

constexpr size_t MAX_EIGENVALUES = 25;

typedef struct plot_kind {
  const char *name;
  pp_layout_function *draw_layout;
  size_t default_direction_count, max_direction_count;
  bool uses_rows;
} plot_kind;

static const plot_kind SCATTER = {"scatter", pp_draw_scatter, 2, 2, true};
static const plot_kind HISTOGRAM = {"histogram", pp_draw_histogram, 2, PP_MAX_PANELS, true};
static const plot_kind PAIRS = {"pairs", pp_draw_pairs, 3, 8, true};
static const plot_kind SCREE = {"scree", pp_draw_scree};
static const plot_kind LOADINGS = {"loadings", pp_draw_loadings, 2, PP_MAX_PANELS};

static const plot_kind *get_plot_kind(const pp_spec *spec) {
  static const plot_kind *const NONDEFAULT_KINDS[] = {&HISTOGRAM, &PAIRS, &SCREE, &LOADINGS,
                                                      nullptr};
  for (size_t i = 0; NONDEFAULT_KINDS[i]; i++)
    if (sqlite3_stricmp(pp_get_option_text(spec, PP_OPTION_KIND), NONDEFAULT_KINDS[i]->name) == 0)
      return NONDEFAULT_KINDS[i];
  return &SCATTER;
}

static pp_status select_directions(pp_call *call, const pp_source *source, const plot_kind *kind,
                                   pp_figure *figure) {
  const pp_fit *fit = &source->state.fit;
  const pp_value_list *requested_directions = &source->spec.values[PP_OPTION_DIRECTIONS];
  size_t count = requested_directions->count
                     ? requested_directions->count
                     : pp_min(kind->default_direction_count, fit->direction_count);
  if (count > kind->max_direction_count)
    return pp_set_input_error(
        &call->task, "a %s plot shows at most %zu directions, not %zu: name fewer%s", kind->name,
        kind->max_direction_count, count, kind == &SCATTER ? ", or use \"kind\": \"pairs\"" : "");
  figure->direction_count = count;
  figure->directions = PP_ALLOCATE(&call->pool, pp_plot_direction, count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (size_t i = 0; i < count; i++) {
    size_t k = requested_directions->count
                   ? (size_t)pp_get_numeric_value(pp_get_value(requested_directions, i))
                   : i + 1;
    if (k < 1 || k > fit->direction_count)
      return pp_set_input_error(&call->task,
                                "the fit has no direction %zu: \"directions\" may name 1 to %zu", k,
                                fit->direction_count);
    figure->directions[i] = (pp_plot_direction){k - 1, pp_make_axis_name(fit, k - 1)};
  }
  return PP_OK;
}

/* Sets `dates` to the Unix times of `values`, and returns whether each is NULL or an ISO date. */
static bool parse_dates(pp_pool *pool, const pp_value_list *values, pp_value_list *dates) {
  *dates = (pp_value_list){};
  for (size_t i = 0; i < values->count; i++) {
    pp_value value = pp_trim_value(pp_get_value(values, i));
    double seconds = value.type == PP_TEXT ? pp_parse_date(value) : NAN;
    if (value.type != PP_NULL && isnan(seconds))
      return false;
    pp_append_value(pool, dates, pp_make_real(seconds));
  }
  return true;
}

static pp_status add_colorings(pp_call *call, const pp_source *source, pp_figure *figure) {
  const pp_value_list *names = &source->spec.values[PP_OPTION_COLOR];
  const pp_dataset *dataset = &source->state.dataset;
  pp_coloring *colorings = PP_ALLOCATE(&call->pool, pp_coloring, figure->coloring_count);
  if (!colorings)
    return PP_NO_MEMORY;
  figure->colorings = colorings;
  pp_value_list dates;
  pp_color_column column = {.rows = figure->rows, .weights = figure->weights};
  for (size_t i = 0; i < names->count; i++) {
    column.name = pp_get_value(names, i).bytes;
    column.is_date = parse_dates(&call->pool, &source->plot_columns[i], &dates);
    column.values = column.is_date ? &dates : &source->plot_columns[i];
    PP_TRY(pp_check_allocations(&call->pool));
    PP_TRY(pp_build_coloring(&call->task, &call->pool, column, &colorings[i]));
  }
  if (names->count)
    return PP_OK;
  if (dataset->classes.count) {
    const char *name = pp_get_option_text(&source->spec, PP_OPTION_CLASS);
    column = (pp_color_column){name ? name : "class", &dataset->classes, column.rows,
                               column.weights, true};
    return pp_build_coloring(&call->task, &call->pool, column, colorings);
  }
  *colorings = pp_make_uniform_coloring();
  column.name = figure->fit->estimator->is_supervised ? "predicted" : "cluster";
  return figure->fit->classes.labels.count > 1
             ? pp_build_class_coloring(&call->task, &call->pool, figure->fit, dataset, column,
                                       colorings)
             : PP_OK;
}

static pp_status add_rows(pp_call *call, const pp_source *source, const plot_kind *kind,
                          pp_figure *figure) {
  const pp_state *state = &source->state;
  if (!state->has_rows)
    return pp_set_input_error(
        &call->task,
        "a %s plot needs rows, and a model has none: use pp_plot(table, model), or "
        "the kind \"scree\" or \"loadings\"",
        kind->name);
  size_t color_column_count = source->spec.values[PP_OPTION_COLOR].count,
         count = figure->direction_count;
  figure->coloring_count = pp_max(1, color_column_count);
  size_t panel_count = figure->coloring_count * (kind == &SCATTER ? 1
                                                 : kind == &PAIRS ? count * (count + 1) / 2
                                                                  : count);
  if (panel_count > PP_MAX_PANELS)
    return pp_set_input_error(&call->task,
                              "a plot has at most %d panels, not %zu: name fewer in \"color\" or "
                              "\"directions\"",
                              PP_MAX_PANELS, panel_count);

  PP_TRY(pp_select_scorable_rows(&call->task, &call->pool, figure->fit, &state->dataset,
                                 &figure->rows));
  if (figure->rows.count == 0)
    return pp_set_input_error(&call->task,
                              "there is no row to draw: each lacks a value or a weight");
  figure->weights = pp_gather_row_weights(&call->pool, &state->dataset, figure->rows);
  PP_TRY(pp_compute_plot_scores(&call->task, &call->pool, &state->dataset, figure));
  if (pp_get_option_text(&source->spec, PP_OPTION_LABEL))
    figure->labels = &source->plot_columns[color_column_count];
  return add_colorings(call, source, figure);
}

/* Wilks's test evaluates the trailing roots jointly, so no root has an individual threshold. */
static pp_status test_roots(pp_pool *pool, const pp_fit *fit, double alpha,
                            pp_scree_data *spectrum) {
  spectrum->noise_level = NAN; /* the level is zero, which coincides with the axis */
  spectrum->test_results = PP_ALLOCATE(pool, pp_test_result, fit->direction_count);
  PP_TRY(pp_check_allocations(pool));
  bool is_noise = false;
  for (size_t i = 0; i < fit->direction_count; i++) {
    is_noise = is_noise || pp_is_noise_root(pp_test_dimension(fit, i), alpha);
    spectrum->test_results[i] =
        (pp_test_result){.is_noise = is_noise, .lambda.critical_value = NAN};
  }
  return PP_OK;
}

static pp_status run_noise_tests(pp_call *call, const pp_source *source, pp_scree_data *spectrum) {
  pp_noise_test *test = nullptr;
  PP_TRY(pp_create_noise_test(&call->task, &call->pool, &source->state.dataset,
                              &source->spec.options, &source->state.fit, &test));
  pp_test_result *test_results =
      PP_ALLOCATE(&call->pool, pp_test_result, spectrum->eigenvalue_count);
  PP_TRY(pp_check_allocations(&call->pool));
  for (size_t i = 0; i < spectrum->eigenvalue_count; i++)
    PP_TRY(pp_get_test_result(&call->task, test, i, false, &test_results[i]));
  spectrum->test_results = test_results;
  return PP_OK;
}

static pp_status add_spectrum(pp_call *call, const pp_source *source, pp_scree_data *spectrum) {
  const pp_fit *fit = &source->state.fit;
  const pp_options *options = &source->spec.options;
  *spectrum = (pp_scree_data){pp_min(fit->direction_count, MAX_EIGENVALUES),
                              .noise_level = options->estimator->noise_eigenvalue};
  for (size_t i = 0; i < fit->direction_count; i++)
    if (!(fabs(fit->eigenvalues[i]) < PP_MAX_PLOT_MAGNITUDE))
      return pp_set_input_error(&call->task,
                                "eigenvalue %zu is too large to be drawn: see pp_eigen", i + 1);
  if (options->estimator->test_kind == PP_NO_TEST)
    return PP_OK;
  if ((pp_has_training_rows(source) && pp_has_fractional_weights(&source->state.dataset)) ||
      (options->estimator->test_kind == PP_ROOT_TEST &&
       pp_check_roots_testable(&call->task, fit) != PP_OK)) {
    spectrum->skip_reason = "No test was run, since the weights have fractions.";
    return PP_OK;
  }
  if (options->estimator->test_kind == PP_ROOT_TEST)
    return test_roots(&call->pool, fit, options->alpha, spectrum);
  if (!pp_has_training_rows(source)) {
    spectrum->skip_reason = "For the test's threshold, plot the fitted table or its state.";
    return PP_OK;
  }
  pp_status status = run_noise_tests(call, source, spectrum);
  if (status == PP_DEGENERATE_DATA)
    spectrum->skip_reason = "These rows cannot be tested: pp_test says why.";
  return status == PP_DEGENERATE_DATA ? PP_OK : status;
}

static pp_status add_loading_errors(pp_call *call, const pp_source *source, pp_figure *figure) {
  pp_sampling_errors errors;
  PP_TRY(pp_estimate_sampling_errors(&call->task, &call->pool, &source->state.dataset,
                                     figure->options, figure->fit, &errors));
  figure->loading_errors = errors.standardized_loadings;
  return PP_OK;
}

pp_status pp_build_figure(pp_call *call, const pp_source *source, pp_figure *figure) {
  const plot_kind *kind = get_plot_kind(&source->spec);
  *figure = (pp_figure){.draw_layout = kind->draw_layout,
                        .options = &source->spec.options,
                        .fit = &source->state.fit};
  PP_TRY(kind == &SCREE ? add_spectrum(call, source, &figure->spectrum)
                        : select_directions(call, source, kind, figure));
  if (kind == &LOADINGS && pp_has_training_rows(source) &&
      figure->fit->estimator->has_sampling_errors)
    PP_TRY(add_loading_errors(call, source, figure));
  if (kind->uses_rows) {
    if (figure->direction_count == 1)
      figure->draw_layout = pp_draw_histogram;
    PP_TRY(add_rows(call, source, kind, figure));
  }
  return pp_add_annotations(call, source, figure);
}
