/* Converts rows of SQL values to a column-major block. Some fields are parsed as numbers, one may
 * be parsed as a vector, and any field can be passed to a collector. */
#ifndef PP_INPUT_SCANNER_H
#define PP_INPUT_SCANNER_H

#include "ext/input/column_statistics.h"
#include "ext/input/relation.h"

/* The number of rows at each end of a table that may be summary rows. */
constexpr size_t PP_BOUNDARY_ROW_COUNT = 5;

typedef enum pp_table_end { PP_TOP, PP_BOTTOM } pp_table_end;

/* Properties of a column's numbers in the first block, for type inference. */
typedef struct pp_block_profile {
  size_t distinct_count; /* capped at PP_MAX_NUMERIC_LEVELS + 1; SIZE_MAX if there is no number */
  size_t row_count;
  double min_plain_value; /* of the values without a text code, if any value has one */
  pp_date_encoding date_encoding;
  bool is_counter, has_only_integers;
  bool is_index, has_identifier_name;
  bool has_distinct_numbers; /* computed only for an identifier name */
} pp_block_profile;

typedef struct pp_parsed_column {
  pp_input_column *descriptor;
  size_t field_index;
  double *values;      /* of the block; NULL until the column has a number */
  pp_text_code *codes; /* of the block; NULL until a value has one */
  pp_column_statistics statistics;

  bool is_required;              /* it is a variable whatever its values are */
  bool is_misparsed;             /* some value must be parsed again, with the resolved notation */
  const pp_column *model_column; /* NULL unless it is a variable of the applied model */

  /* How the dataset stores it; set when the first block is moved there. */
  bool is_stored, is_stored_as_variable;
  pp_column_type stored_type;

  pp_levels *levels;
  bool has_inherited_levels; /* from an earlier pass */
  double *text_levels;       /* the level of each text code converted so far */
  size_t text_level_count, text_level_capacity;

  pp_block_profile profile;
  double boundary_values[2][PP_BOUNDARY_ROW_COUNT]; /* by pp_table_end and distance from it */
} pp_parsed_column;

typedef struct pp_vector_column {
  pp_input_column *descriptor; /* NULL if there is no vector */
  size_t field_index, element_count;
  bool tolerates_errors; /* an invalid vector is missing, and sets descriptor->error */
  double **elements;     /* for each element, its values in the block */
  double *pending_rows;  /* row-major; not yet in `elements` */
  size_t pending_count;
} pp_vector_column;

typedef pp_status pp_collect_function(pp_pool *pool, void *target, sqlite3_value *value);

typedef struct pp_collector {
  size_t field_index;
  pp_collect_function *collect_value;
  void *target;
} pp_collector;

typedef struct pp_scanner {
  pp_pool *pool;
  size_t field_count, parsed_count, collector_count;
  const char **fields;
  pp_parsed_column *parsed_columns;
  pp_collector *collectors;
  pp_vector_column vector;

  const size_t *requested_rows; /* ascending indices of the rows to read; NULL for all rows */
  size_t requested_count;

  size_t scanned_row_count;
  size_t buffered_row_count, capacity; /* of the block */
  size_t rows_until_poll;
  bool is_finished;

  /* Called when a row arrives and the block is full. It must grow or clear the block, or set
   * is_finished. If it is NULL, the block grows. */
  pp_status (*handle_full_block)(pp_call *call, void *context);
  void *context;
} pp_scanner;

/* An allocation failure is recorded in `pool`. */
pp_scanner pp_create_scanner(pp_pool *pool, const pp_header *header, size_t max_parsed_count,
                             size_t max_collector_count);

/* `name` must be pointer-equal to the sql_name of a column, or be the relation's rowid_alias. */
void pp_add_collector(pp_scanner *scanner, const char *name, pp_collect_function *collect_value,
                      void *target);
pp_parsed_column *pp_add_parsed_column(pp_scanner *scanner, pp_input_column *descriptor);
pp_status pp_add_vector_column(pp_scanner *scanner, pp_input_column *descriptor,
                               size_t element_count, bool tolerates_errors);

pp_status pp_resize_block(pp_scanner *scanner, size_t capacity);

/* Resets the row counts and the column statistics, except for each column's notation. */
void pp_restart_scanner(pp_scanner *scanner);

/* Returns the values of `column` in the block, allocating them if the column has had no number. An
 * allocation failure is recorded in the scanner's pool. */
double *pp_get_block_values(pp_scanner *scanner, pp_parsed_column *column);

/* A row is appended by pp_begin_row, one pp_store_number or pp_parse_field for each parsed column,
 * and pp_end_row. */
pp_status pp_begin_row(pp_call *call, pp_scanner *scanner);

static inline void pp_store_number(pp_scanner *scanner, pp_parsed_column *column, double number) {
  size_t row = scanner->buffered_row_count;
  if (column->codes)
    column->codes[row] = PP_NO_CODE;
  if (column->values || (!isnan(number) && pp_get_block_values(scanner, column))) {
    column->values[row] = number;
    __builtin_prefetch(&column->values[pp_min(row + 16, scanner->capacity)], 1);
  }
}

void pp_store_text_code(pp_scanner *scanner, pp_parsed_column *column);

static inline double pp_parse_field(pp_scanner *scanner, pp_parsed_column *column,
                                    sqlite3_value *value) {
  double number =
      pp_accumulate_value(scanner->pool, &column->statistics, value, scanner->scanned_row_count);
  pp_store_number(scanner, column, number);
  if (column->statistics.texts.code != PP_NO_CODE)
    pp_store_text_code(scanner, column);
  return number;
}

static inline pp_status pp_end_row(pp_scanner *scanner) {
  scanner->scanned_row_count++;
  scanner->buffered_row_count++;
  return pp_check_allocations(scanner->pool);
}

/* Appends one row with a value for each field. */
pp_status pp_append_fields(pp_call *call, pp_scanner *scanner, sqlite3_value **fields);

/* Writes the pending vectors to the block. Call it after the block's last row. */
void pp_flush_vectors(pp_scanner *scanner);

/* Like pp_read_vector, for a value of the column `name`. A missing vector has 0 elements. */
pp_status pp_read_column_vector(pp_call *call, const char *name, sqlite3_value *value,
                                double *numbers, size_t capacity, size_t *element_count);

#endif
