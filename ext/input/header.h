/* Descriptors of the columns of a table, a state or pp_state's arguments, and the assignment of
 * their roles from a spec. */
#ifndef PP_INPUT_HEADER_H
#define PP_INPUT_HEADER_H

#include "ext/options/spec.h"

typedef enum pp_column_status : uint8_t {
  PP_COLUMN_VARIABLE,

  /* Roles. */
  PP_COLUMN_KEY,
  PP_COLUMN_CLASS,
  PP_COLUMN_WEIGHT,
  PP_COLUMN_VECTOR,
  PP_COLUMN_PRIMARY_KEY,

  /* Omitted by an option or by the applied model. */
  PP_COLUMN_EXCLUDED,
  PP_COLUMN_NOT_LISTED,
  PP_COLUMN_NOT_VECTOR,
  PP_COLUMN_NOT_IN_MODEL,

  /* Omitted by type inference or validation. */
  PP_COLUMN_EMPTY,
  PP_COLUMN_TEXT,
  PP_COLUMN_BLOB,
  PP_COLUMN_CATEGORICAL,
  PP_COLUMN_DATE,
  PP_COLUMN_ROW_COUNTER,
  PP_COLUMN_IDENTIFIER,
  PP_COLUMN_INVALID,
} pp_column_status;

typedef struct pp_input_column {
  const char *sql_name;      /* NULL for the unnamed class argument of pp_state */
  const char *name;          /* in results */
  const char *declared_type; /* NULL if there is none */
  bool is_primary_key, is_foreign_key;

  pp_column_status status;
  pp_column_type type;
  bool has_type;       /* false until the type is inferred, and for columns that are not parsed */
  bool is_type_fixed;  /* by the option `types` or by the applied model */
  bool is_code;        /* categorical, and a variable only if it is named */
  bool is_descriptive; /* not a variable, but stored in the dataset */
  bool is_named;       /* `columns` or the applied model names it literally */
  bool has_no_text;    /* every row was read, and none has the storage class TEXT */
  const char *error;   /* the message of its first tolerated diagnostic, or NULL */
} pp_input_column;

/* Each field is a column index, or PP_NO_COLUMN. */
typedef struct pp_roles {
  size_t key, class, weight, vector;
} pp_roles;

typedef struct pp_header {
  pp_schema schema; /* of the SQL names, for lookups */
  pp_input_column *columns;
  pp_roles roles;

  /* The candidate variables, in the order of the fit. */
  size_t selected_count, *selected_indices;

  const char *error_hint; /* appended to the error for an unknown name; may be NULL */

  /* The spec that created a state. The user may pass it again, with names that are no longer
   * variables. */
  const pp_spec *stored_spec;

  /* For the elements of a vector, the header that contains the vector. Excluding one of its columns
   * has no effect. */
  const struct pp_header *parent;
} pp_header;

/* Initializes `header` with no roles and no selection. `schema` may be from a failed allocation. */
pp_status pp_create_header(pp_pool *pool, pp_schema schema, pp_header *header);

/* Returns the columns x1, x2, ... An allocation failure is recorded in `pool`. */
pp_schema pp_create_element_schema(pp_pool *pool, size_t column_count);

/* Whether `name` is one of the values of `option`, ignoring case and surrounding whitespace. */
bool pp_is_named_by_option(const pp_spec *spec, pp_option option, const char *name);

/* Whether `name` equals a value of `option`, or matches one as a GLOB pattern. */
bool pp_is_matched_by_option(const pp_spec *spec, pp_option option, const char *name);

/* Whether a column's values must stay out of every result, state and message: `exclude` matches
 * it, or `columns` omits it, and neither `key`, `label` nor `color` names it. */
bool pp_is_hidden_column(const pp_spec *spec, const char *name);

/* Appends the column names to the error message, up to half its capacity. Returns PP_INVALID. */
pp_status pp_append_column_names(pp_call *call, const pp_header *header);

/* Sets `*column` to the column that value `value_index` of `option` names. An inherited option that
 * matches no column is removed. */
pp_status pp_find_column(pp_call *call, pp_spec *spec, const pp_header *header, pp_option option,
                         size_t value_index, size_t *column);

/* Sets header->roles, and the status of their columns. A role that stored_spec assigned to the same
 * name is already applied, and gets PP_NO_COLUMN. */
pp_status pp_assign_roles(pp_call *call, pp_spec *spec, pp_header *header);

/* Selects the candidate variables by `exclude` and, if `uses_columns_option`, by `columns`. A
 * literal name overrides every status except PP_COLUMN_EXCLUDED; a pattern overrides none. */
pp_status pp_select_columns(pp_call *call, const pp_spec *spec, bool uses_columns_option,
                            pp_header *header);

/* Applies the option `types`. A name that matches no column is an error, unless it is inherited. */
pp_status pp_apply_declared_types(pp_call *call, const pp_spec *spec, pp_header *header);

/* Returns an error if `variable_count` exceeds the limit of the index. */
pp_status pp_check_variable_count(pp_call *call, const pp_options *options, size_t variable_count);

#endif
