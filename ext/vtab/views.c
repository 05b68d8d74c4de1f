/* pp_views: the most informative projections of a table. */
#include "ext/source/state_blob.h"
#include "ext/source/view_category.h"
#include "ext/text/description.h"
#include "ext/vtab/table_function.h"

enum { COLOR_COLUMN = 5, MODEL_COLUMN };

static pp_status append_view_row(pp_call *call, pp_result *result, const pp_views *views,
                                 size_t i) {
  const pp_view *view = &views->items[i];
  const pp_category *color = nullptr;
  pp_value model = pp_make_null();
  if (pp_is_column_used(result, COLOR_COLUMN))
    PP_TRY(pp_find_view_category(&call->task, &result->source, views, i, &color));
  if (pp_is_column_used(result, MODEL_COLUMN)) {
    pp_state state = {.fit = view->fit};
    PP_TRY(pp_serialize_spec(&call->pool, &result->source.spec, &state.settings));
    PP_TRY(pp_encode_state(call, &result->pool, &state, &model));
  }
  PP_ADD_ROW(result, pp_make_count(i + 1), pp_make_text(pp_get_view_kind_name(view->kind)),
             pp_make_text(pp_format_view_description(&call->pool, view)),
             pp_make_real(view->strength), pp_make_real(view->p_value),
             color ? pp_make_text(color->name) : pp_make_null(), model);
  return pp_check_allocations(&call->pool);
}

static pp_status fill_views(pp_call *call, pp_result *result) {
  const pp_source *source = &result->source;
  const pp_options *options = &source->spec.options;
  pp_prepared_data prepared;
  pp_status status = pp_prepare_and_check_dataset(&call->task, &call->pool, &source->state.dataset,
                                                  &options->preparation, &prepared);
  if (status != PP_OK)
    return pp_ignore_small_group_error(source, status);
  pp_views views;
  PP_TRY(pp_find_views(&call->task, &result->pool, &prepared, nullptr, options, &views));
  for (size_t i = 0; i < views.count; i++)
    PP_TRY(append_view_row(call, result, &views, i));
  return PP_OK;
}

const pp_table_function pp_views_table = {
    .name = "pp_views",
    .visible_columns =
        "view INTEGER, kind TEXT, description TEXT, strength REAL, p_value REAL, color TEXT",
    .hidden_columns = "model BLOB HIDDEN",
    .request = {.estimator = &pp_view_estimator, .rows = PP_REQUIRED, .needs_categories = true},
    .fill_result = fill_views};
