/* The pp_plot pipeline: arguments, source, figure, layout, backend. */
#include "ext/plot/plot.h"

#include "ext/plot/figure_builder_internal.h"

#include <stdlib.h>

static bool is_environment_variable_set(const char *variable) {
  const char *value = getenv(variable);
  return value && *value;
}

/* From version 3.50 the sqlite3 shell escapes control characters by default, so color requires
 * PPFISHER_COLOR there. */
static bool is_terminal_color_enabled() {
  return pp_is_terminal(stdout) && !is_environment_variable_set("NO_COLOR") &&
         (sqlite3_libversion_number() < 3050000 || is_environment_variable_set("PPFISHER_COLOR"));
}

static pp_canvas *create_canvas(pp_call *call, const pp_spec *spec, const pp_figure *figure) {
  if (sqlite3_stricmp(pp_get_option_text(spec, PP_OPTION_FORMAT), "svg") == 0)
    return pp_create_svg_canvas(&call->task, &call->pool);
  /* ANSI escape codes break the shell's box mode, so they are used only if rows are colored by a
   * column. */
  bool has_color = figure->colorings && figure->colorings->name && is_terminal_color_enabled();
  return pp_create_terminal_canvas(&call->task, &call->pool, has_color);
}

pp_status pp_return_text(sqlite3_context *context, sqlite3_str *output, pp_status status) {
  if (status == PP_OK && sqlite3_str_errcode(output) != SQLITE_OK)
    status = PP_NO_MEMORY;
  char *text = sqlite3_str_finish(output);
  if (status == PP_OK)
    sqlite3_result_text(context, text, -1, sqlite3_free);
  else
    sqlite3_free(text);
  return status;
}

static pp_status render_plot(pp_call *call, sqlite3_context *context, int argument_count,
                             sqlite3_value **arguments) {
  const pp_request request = {
      .fit = PP_REQUIRED, .rows = PP_OPTIONAL, .needs_plot_columns = true, .accepts_model = true};
  pp_source source;
  PP_TRY(pp_open_source(call, &call->pool, argument_count, arguments, request, &source));
  if (source.is_null || !pp_has_directions(&source.state.fit))
    return PP_OK;

  pp_figure figure;
  PP_TRY(pp_build_figure(call, &source, &figure));
  pp_canvas *canvas = create_canvas(call, &source.spec, &figure);
  if (!canvas)
    return PP_NO_MEMORY;

  sqlite3_str *output = sqlite3_str_new(nullptr);
  return pp_return_text(context, output, pp_draw_figure(canvas, &figure, output));
}

void pp_run_plot_function(sqlite3_context *context, int argument_count, sqlite3_value **arguments) {
  pp_call call;
  pp_begin_function_call(&call, context, "pp_plot");
  pp_end_function_call(&call, context, render_plot(&call, context, argument_count, arguments));
}
