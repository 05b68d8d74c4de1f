#include "ext/source/plot_columns_internal.h"

#include "ext/input/notation.h"
#include "ext/input/type_inference.h"

pp_status pp_open_plot_reader(pp_call *call, pp_request request, pp_source *source,
                              pp_plot_reader *reader) {
  pp_pool *pool = source->sink->pool;
  const pp_header *header = source->sink->header;
  const pp_value_list *colors = &source->spec.values[PP_OPTION_COLOR];
  size_t *indices = PP_ALLOCATE(pool, size_t, colors->count + 1);
  *reader = (pp_plot_reader){source, .column_indices = indices};
  source->plot_columns = PP_ALLOCATE(pool, pp_value_list, colors->count + 1);
  PP_TRY(pp_check_allocations(pool));
  if (!request.needs_plot_columns)
    return PP_OK;
  for (size_t i = 0; i < colors->count; i++) /* may remove an inherited option */
    PP_TRY(pp_find_column(call, &source->spec, header, PP_OPTION_COLOR, i, &indices[i]));
  PP_TRY(pp_find_column(call, &source->spec, header, PP_OPTION_LABEL, 0, &indices[colors->count]));
  reader->named_count = colors->count;
  reader->max_collector_count = colors->count + 1;
  if (indices[colors->count] != PP_NO_COLUMN)
    source->label_name = header->columns[indices[reader->named_count++]].name;
  reader->needs_default_label = request.needs_categories && !source->label_name;
  return PP_OK;
}

bool pp_select_default_label(pp_plot_reader *reader) {
  const pp_row_sink *sink = reader->source->sink;
  size_t max_distinct_count = 0;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    const pp_input_column *descriptor = column->descriptor;
    size_t distinct_count = pp_estimate_distinct_count(column);
    if (reader->needs_default_label && descriptor->type >= PP_IDENTIFIER &&
        descriptor->status != PP_COLUMN_ROW_COUNTER && descriptor->sql_name != sink->key_name &&
        distinct_count > max_distinct_count) {
      max_distinct_count = distinct_count;
      reader->column_indices[reader->named_count] = (size_t)(descriptor - sink->header->columns);
      reader->source->label_name = descriptor->name;
    }
  }
  reader->needs_default_label = false;
  reader->named_count += max_distinct_count > 0;
  return max_distinct_count > 0;
}

pp_status pp_add_plot_collectors(pp_plot_reader *reader, pp_scanner *scanner) {
  pp_source *source = reader->source;
  const pp_header *header = source->sink->header;
  size_t color_count = source->spec.values[PP_OPTION_COLOR].count;
  for (size_t i = 0; i <= color_count; i++)
    pp_free_value_list(scanner->pool, &source->plot_columns[i]);
  for (size_t i = 0; i < reader->named_count; i++)
    pp_add_collector(scanner, header->columns[reader->column_indices[i]].sql_name,
                     i < color_count ? pp_collect_color : pp_collect_display_label,
                     &source->plot_columns[i]);
  return pp_check_allocations(scanner->pool);
}

static pp_decimal_separator get_separator(const pp_row_sink *sink, size_t j) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor == &sink->header->columns[j])
      return column->statistics.separators.selected;
  }
  return pp_infer_default_separator(&sink->scanner);
}

pp_status pp_finish_plot_columns(pp_plot_reader *reader) {
  pp_source *source = reader->source;
  const pp_row_sink *sink = source->sink;
  size_t color_count = source->spec.values[PP_OPTION_COLOR].count;
  for (size_t i = 0; i <= color_count; i++) {
    if (i < pp_min(color_count, reader->named_count))
      pp_resolve_color_values(sink->pool, get_separator(sink, reader->column_indices[i]),
                              &source->plot_columns[i]);
    if (!pp_has_na_level(&source->plot_columns[i]))
      pp_nullify_na_labels(&source->plot_columns[i]);
  }
  return pp_check_allocations(sink->pool);
}
