/* Resolves a function's arguments, `source [, spec]` or `table, model [, spec]`, to a dataset and a
 * fit. */
#ifndef PP_SOURCE_SOURCE_H
#define PP_SOURCE_SOURCE_H

#include "ext/input/request.h"
#include "ext/input/value_counts.h"

constexpr size_t PP_MAX_CATEGORY_LEVELS = 24;
constexpr int PP_NO_LEVEL = 255;

/* A column with few distinct values, which can color a plot. */
typedef struct pp_category {
  const char *name;
  bool is_variable;
  pp_value_list levels; /* at least two, in order of first appearance */
  uint8_t *codes;       /* for each retained row, an index into `levels`, or PP_NO_LEVEL */
} pp_category;

/* A column that is not a variable. */
typedef struct pp_unused_column {
  const char *name, *reason;
  const char *type_name;           /* NULL if the column was not read */
  const char *diagnostic;          /* the error that it would cause, or NULL */
  size_t preceding_variable_count; /* determines its order among the variables */
} pp_unused_column;

typedef struct pp_source {
  bool is_null;           /* a NULL source or model; nothing else is set */
  const char *table_name; /* NULL for a state or a model */
  bool is_applied;        /* the dataset is from the table, and the fit is from a model */
  pp_spec spec;           /* resolved */
  pp_state state;         /* only a stored fit can have no directions */

  size_t unused_count;
  pp_unused_column *unused_columns;
  const char *diagnostic; /* the error that the table as a whole would cause, or NULL */

  /* One list for each `color` column, then one for `label`; missing values are NULL. With
   * needs_categories, the default label is the identifier or text column with the most distinct
   * values. */
  pp_value_list *plot_columns;
  const char *label_name; /* NULL if there is no label */
  size_t category_count;
  pp_category *categories;

  struct pp_row_sink *sink;     /* of a table */
  struct pp_row_stream *stream; /* if requested, and if the state retains only a sample */
} pp_source;

/* `pool` owns all memory that `source` points to. The addresses of both must not change afterwards.
 */
pp_status pp_open_source(pp_call *call, pp_pool *pool, int argument_count,
                         sqlite3_value **arguments, pp_request request, pp_source *source);

/* Reads the next rows of the stream, at most `max_row_count`, into `block`, which is empty at the
 * end. The block has the fit's variables, with keys and classes as in the state, and is valid until
 * the next call. */
pp_status pp_read_block(pp_call *call, pp_source *source, size_t max_row_count, pp_dataset *block);

/* Sets `filtered` to a copy of `source`, a table, with a stream of the rows that satisfy the SQL
 * `condition`. */
pp_status pp_filter_source(pp_pool *pool, const pp_source *source, const char *condition,
                           pp_source *filtered);

/* Restarts the stream at its first block. It must also be called before the pool is freed. */
void pp_rewind_stream(pp_source *source);

/* Sets, for each variable, a note on why it may dominate the fit, or NULL. `distinct_counts` may be
 * NULL; a count is SIZE_MAX if the rows were sampled. */
pp_status pp_build_column_notes(pp_call *call, pp_pool *pool, const pp_source *source,
                                const char ***notes, size_t **distinct_counts);

/* Returns the feature of a numeric or date variable, or PP_NO_COLUMN for a categorical one. */
size_t pp_find_numeric_feature(const pp_preparation *preparation, size_t variable);

/* Whether `note` reports collinearity, which affects only directions that contrast its variable
 * with others. */
bool pp_is_collinearity_note(const char *note);

#endif
