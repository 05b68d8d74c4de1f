/* Builds a figure from a source and its options. */
#ifndef PP_PLOT_FIGURE_BUILDER_INTERNAL_H
#define PP_PLOT_FIGURE_BUILDER_INTERNAL_H

#include "ext/plot/figure.h"
#include "ext/source/source.h"

/* The fit must have directions. The figure points into the source and the call's pool. */
pp_status pp_build_figure(pp_call *call, const pp_source *source, pp_figure *figure);

/* Sets the title, row count text and notes of an otherwise complete `figure`. */
pp_status pp_add_annotations(pp_call *call, const pp_source *source, pp_figure *figure);

/* Returns whether `source` holds the rows from which its fit was computed. */
static inline bool pp_has_training_rows(const pp_source *source) {
  return source->state.has_rows && !source->is_applied;
}

#endif
