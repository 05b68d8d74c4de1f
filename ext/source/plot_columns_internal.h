/* The columns of a table that only plots use: colors and labels. */
#ifndef PP_SOURCE_PLOT_COLUMNS_INTERNAL_H
#define PP_SOURCE_PLOT_COLUMNS_INTERNAL_H

#include "ext/input/row_sink.h"
#include "ext/source/source.h"

typedef struct pp_plot_reader {
  pp_source *source;
  size_t named_count, *column_indices; /* parallel to source->plot_columns */
  bool needs_default_label;
  size_t max_collector_count;
} pp_plot_reader;

/* Finds the columns that `color` and `label` name. */
pp_status pp_open_plot_reader(pp_call *call, pp_request request, pp_source *source,
                              pp_plot_reader *reader);

/* Selects the default label, if one is still needed and a column qualifies. Returns whether it did.
 */
bool pp_select_default_label(pp_plot_reader *reader);

/* Discards the values of an earlier pass, and adds collectors to `scanner`. */
pp_status pp_add_plot_collectors(pp_plot_reader *reader, pp_scanner *scanner);

/* Completes source->plot_columns. */
pp_status pp_finish_plot_columns(pp_plot_reader *reader);

#endif
