/* The definition of a table-valued function: its name, its columns, and the callbacks that compute
 * them. */
#ifndef PP_VTAB_TABLE_FUNCTION_H
#define PP_VTAB_TABLE_FUNCTION_H

#include "ext/source/source.h"

typedef struct pp_result {
  pp_pool pool;
  pp_source source;
  uint64_t used_columns; /* bit mask of the function's columns that the query uses */

  pp_value_list values; /* row-major */
  size_t row_count;     /* incremented by PP_ADD_ROW; a function that defines `get_value` sets it */
  size_t first_row;     /* index of the current block's first row, if the source is streamed */
  void *user_data;
} pp_result;

typedef struct pp_table_function {
  const char *name;
  const char *visible_columns; /* as in CREATE TABLE, with no comma inside a column definition */
  const char *hidden_columns;  /* declared HIDDEN and numbered after the visible columns; or NULL */
  pp_request request;          /* passed to pp_open_source */

  /* Optional: replaces pp_open_source for other argument lists, and sets result->source. */
  pp_status (*open_sources)(pp_call *call, int argument_count, sqlite3_value **arguments,
                            pp_request request, pp_result *result);

  /* Not called for a NULL source, or if a required fit has no directions. */
  pp_status (*fill_result)(pp_call *call, pp_result *result);

  /* Optional: computes a value on access, instead of reading it from `values`. */
  pp_value (*get_value)(pp_result *result, size_t row, int column);

  /* Optional: computes the state shared by the values of `row`. Called before `get_value` for any
   * non-key column. */
  void (*load_row)(pp_result *result, size_t row);

  /* Optional: computes the columns in the mask `lazy_columns`, which may be slow or may fail. It
   * runs only for values that the query reads, but may run twice for one value, so cache results in
   * `user_data`. If the query uses a lazy column, the source's rows are loaded when available. */
  uint64_t lazy_columns;
  pp_status (*compute_lazy_value)(pp_call *call, pp_result *result, size_t row, int column,
                                  pp_value *value);

  uint64_t json_columns; /* a bit for each column whose text has the JSON subtype */

  /* The result has one row per source row, and column 0 is the row's key, which is read only if the
   * query uses it. After `fill_result`, the source's dataset may hold one block of rows at a time.
   */
  bool is_keyed;

  /* A join can look up rows by column 0 or by this column, without a full scan. */
  int secondary_key_column;
} pp_table_function;

#define PP_COLUMN_BIT(column) ((uint64_t)1 << (column))
#define PP_COLUMN_MASK_FROM(column) (~(PP_COLUMN_BIT(column) - 1))

static inline bool pp_is_column_used(const pp_result *result, int column) {
  return result->used_columns >> column & 1;
}

/* For a function that needs no fit: a stored group with too few rows yields an empty result, not an
 * error. */
static inline pp_status pp_ignore_small_group_error(const pp_source *source, pp_status status) {
  return status == PP_DEGENERATE_DATA && !source->table_name ? PP_OK : status;
}

/* Appends a row of values, including hidden columns. An allocation failure is recorded in the
 * result's pool. */
#define PP_ADD_ROW(result, ...)                                                                    \
  pp_append_result_row(result, (pp_value[]){__VA_ARGS__},                                          \
                       PP_ARRAY_LENGTH(((pp_value[]){__VA_ARGS__})))
void pp_append_result_row(pp_result *result, const pp_value *values, size_t value_count);

extern const pp_table_function pp_eigen_table, pp_vectors_table, pp_project_table, pp_columns_table,
    pp_sums_table, pp_dimension_table, pp_test_table, pp_normality_table, pp_bandwidth_table,
    pp_marginals_table, pp_views_table, pp_clusters_table, pp_profiles_table, pp_outliers_table,
    pp_compare_table;

int pp_register_table_function(pp_connection *connection, const pp_table_function *function);

#endif
