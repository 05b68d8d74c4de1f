/* Plot annotations: the title, the row count, and notes about the variables on the axes. */
#include "ext/plot/figure_builder_internal.h"

#include <string.h>

constexpr int MAX_NOTES = 3;
constexpr int MAX_LISTED_VARIABLES = 4;

static const char *format_default_title(pp_pool *pool, const pp_source *source) {
  const pp_options *options = &source->spec.options;
  const char *separator = !source->table_name ? "" : source->is_applied ? " applied to " : " of ";
  if (source->table_name && options->estimator->is_internal)
    return pp_format_string(pool, "A view of %!.60s", source->table_name);
  return pp_format_string(pool, "%s%s%s%!.60s", options->refined_direction_count ? "refined " : "",
                          pp_get_estimator_name(options->estimator), separator, source->table_name);
}

static const char *format_row_count(pp_pool *pool, const pp_source *source,
                                    const pp_figure *figure) {
  const pp_dataset *dataset = &source->state.dataset;
  long long count = (long long)(figure->rows.count ? figure->rows.count : figure->fit->row_count);
  long long excluded_count = figure->rows.count ? (long long)dataset->row_count - count : 0;
  if (figure->rows.count && pp_count_input_rows(dataset) > dataset->row_count)
    return pp_format_string(pool, "a sample of %,lld of %,lld rows", count,
                            (long long)pp_count_input_rows(dataset));
  const char *count_text = pp_format_string(
      pool, "%,lld %srow%s", count, figure->weights ? "weighted " : "", count == 1 ? "" : "s");
  if (excluded_count)
    return pp_format_string(pool, "%s, %,lld %sleft out", count_text, excluded_count,
                            figure->weights ? "" : "incomplete ");
  return count ? count_text : ""; /* a mixture model has no rows */
}

static void add_imputation_note(pp_pool *pool, const pp_dataset *dataset, pp_figure *figure) {
  long long count = 0;
  for (size_t j = 0; figure->fit->preparation.imputer.moments && j < figure->rows.count; j++)
    count += !pp_is_row_complete(dataset, pp_get_selected_row(figure->rows, j));
  if (count)
    pp_append_value(
        pool, &figure->notes,
        pp_make_text(pp_format_string(pool, "%,lld %s placed with missing values imputed.", count,
                                      count == 1 ? "row is" : "rows are")));
}

const char *pp_describe_plot_transform(const pp_preparation *preparation, size_t variable) {
  size_t feature = pp_find_numeric_feature(preparation, variable);
  pp_transform transform = preparation->transforms && feature != PP_NO_COLUMN
                               ? preparation->transforms[feature]
                               : (pp_transform){};
  return transform.log_scale != 0      ? "skewed, so put on a log scale"
         : transform.clip_softness > 0 ? "extreme values were winsorised"
                                       : nullptr;
}

/* Sets `selected_notes` to the highest-priority note of each variable in an axis title. `notes` may
 * be nullptr. */
static void select_notes(const pp_figure *figure, const char **notes, const char **selected_notes) {
  for (size_t i = 0; i < figure->direction_count; i++) {
    const pp_axis_name *name = &figure->directions[i].name;
    for (size_t rank = 0; rank < name->variable_count; rank++) {
      size_t j = pp_get_feature_variable(&figure->fit->preparation.encoder, name->variables[rank]);
      const char *note = pp_describe_plot_transform(&figure->fit->preparation, j);
      if (!note && notes && notes[j] && (name->is_contrast || !pp_is_collinearity_note(notes[j])))
        note = notes[j];
      selected_notes[j] = note ? note : selected_notes[j];
    }
  }
}

/* Lists the variables that have the same note as `first_variable`, and clears their entries in
 * `notes`. */
static const char *format_grouped_note(pp_pool *pool, const pp_preparation *preparation,
                                       const char **notes, size_t first_variable) {
  const char *note = notes[first_variable], *list = "";
  int count = 0;
  for (size_t j = first_variable; j < preparation->schema.column_count; j++)
    if (notes[j] && strcmp(notes[j], note) == 0) {
      notes[j] = nullptr;
      if (count++ < MAX_LISTED_VARIABLES)
        list = pp_format_string(pool, "%s%s%!.40s", list, count > 1 ? ", " : "",
                                preparation->schema.columns[j].name);
    }
  if (count > MAX_LISTED_VARIABLES)
    list = pp_format_string(pool, "%s and %d more", list, count - MAX_LISTED_VARIABLES);
  return pp_format_string(pool, "Note on %s: %s.", list, note);
}

static pp_status add_column_notes(pp_call *call, const pp_source *source, pp_figure *figure) {
  pp_pool *pool = &call->pool;
  const pp_preparation *preparation = &figure->fit->preparation;
  const char **notes = nullptr,
             **selected_notes = PP_ALLOCATE(pool, const char *, preparation->schema.column_count);
  if (pp_has_training_rows(source))
    PP_TRY(pp_build_column_notes(call, pool, source, &notes, nullptr));
  PP_TRY(pp_check_allocations(pool));
  select_notes(figure, notes, selected_notes);
  int count = 0;
  for (size_t j = 0; j < preparation->schema.column_count && count <= MAX_NOTES; j++)
    if (selected_notes[j])
      pp_append_value(pool, &figure->notes,
                      pp_make_text(count++ < MAX_NOTES
                                       ? format_grouped_note(pool, preparation, selected_notes, j)
                                       : "pp_columns has more notes on these variables."));
  return pp_check_allocations(pool);
}

pp_status pp_add_annotations(pp_call *call, const pp_source *source, pp_figure *figure) {
  const char *title = pp_get_option_text(&source->spec, PP_OPTION_TITLE);
  figure->title = title ? title : format_default_title(&call->pool, source);
  figure->row_count_text = format_row_count(&call->pool, source, figure);
  pp_add_outlier_note(&call->pool, figure);
  add_imputation_note(&call->pool, &source->state.dataset, figure);
  if (figure->direction_count)
    PP_TRY(add_column_notes(call, source, figure));
  return pp_check_allocations(&call->pool);
}
