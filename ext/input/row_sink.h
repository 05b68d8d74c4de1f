/* The destination of the rows of a table or of pp_state. It buffers a first block, infers the
 * column types from it, and passes further blocks to a reservoir. */
#ifndef PP_INPUT_ROW_SINK_H
#define PP_INPUT_ROW_SINK_H

#include "ext/input/labels.h"

typedef enum pp_sink_phase : uint8_t {
  PP_BUFFERING, /* the block grows, and contains all rows so far */
  PP_SAMPLING,  /* each full block is added to the reservoir */
  PP_TRUNCATED, /* reading stopped after the first block */
  PP_STREAMING, /* the caller consumes each block */
} pp_sink_phase;

typedef struct pp_row_sink {
  /* Set before pp_open_sink. */
  pp_pool *pool;
  const pp_spec *spec;
  const pp_relation *relation; /* NULL for an aggregate, whose rows cannot be read again */
  pp_header *header;
  pp_header elements;            /* of a table's vector column; empty if there is none */
  const pp_schema *model_schema; /* NULL unless a model is applied */
  const char *key_name;          /* a column or a rowid alias; NULL if keys are not read */
  bool truncates_keys;           /* the keys are only drawn */
  bool tolerates_errors;         /* diagnostics are stored, not returned */
  bool is_exploring;             /* an invalid column is omitted, unless it is named */
  bool stores_descriptive_columns;
  bool needs_first_block_only;

  pp_sink_phase phase;
  bool has_final_types; /* an earlier pass has read every row */
  pp_scanner scanner;
  size_t candidate_count;   /* the leading parsed columns, in the order of the fit */
  pp_parsed_column *weight; /* follows the candidates; NULL if there is none */
  pp_dataset block;         /* the buffered rows; completed by pp_update_block */

  pp_value_counts class_counts;
  pp_na_flags class_na_flags;
  bool
      is_sample_stale; /* the first block was misparsed, or the meaning of the class 'NA' changed */

  pp_reservoir reservoir;
  pp_dataset dataset;
  const char *error; /* the message of the first tolerated table-level diagnostic, or NULL */
} pp_row_sink;

/* Iterates `column` over the candidates of `sink`. */
#define PP_FOR_EACH_CANDIDATE(column, sink)                                                        \
  for (pp_parsed_column *column = (sink)->scanner.parsed_columns;                                  \
       column < (sink)->scanner.parsed_columns + (sink)->candidate_count; column++)

static inline bool pp_is_variable(const pp_parsed_column *column) {
  return column->descriptor->status == PP_COLUMN_VARIABLE;
}

static inline bool pp_is_numeric_variable(const pp_parsed_column *column) {
  return pp_is_variable(column) && column->descriptor->type == PP_NUMERIC;
}

/* Creates the scanner, with capacity for `extra_collector_count` more collectors. They are removed
 * when sampling starts. The address of `sink` must not change afterwards. */
pp_status pp_open_sink(pp_row_sink *sink, size_t extra_collector_count);

/* Updates the state that outlives the block. The caller must call it for the last block. */
pp_status pp_record_block(pp_call *call, pp_row_sink *sink);

/* Updates the status and notation of each column from the rows so far. Returns false if a stored
 * column is misparsed. */
bool pp_resolve_columns(pp_row_sink *sink);

/* Whether the reservoir received columns that later rows showed to be wrong. */
bool pp_has_stale_columns(const pp_row_sink *sink);

/* Discards all rows, and retains the inferred types and notations for another pass. key_name may
 * have changed. */
void pp_restart_sink(pp_row_sink *sink);

/* Completes sink->dataset, including the notations of its schema. */
pp_status pp_finish_sink(pp_call *call, pp_row_sink *sink);

/* Enters PP_STREAMING, with a new scanner for the variables. */
pp_status pp_begin_streaming(pp_row_sink *sink);

/* Converts the buffered rows, and points sink->block at them. Call it once for each block. */
pp_status pp_update_block(pp_row_sink *sink);

void pp_clear_block(pp_row_sink *sink);

#endif
