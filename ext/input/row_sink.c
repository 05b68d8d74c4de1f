#include "ext/input/row_sink.h"

#include "ext/input/notation.h"
#include "ext/input/summary_rows_internal.h"
#include "ext/input/type_inference.h"
#include "ext/input/typed_values.h"

constexpr size_t MAX_ROLE_COLLECTORS = 2;
constexpr size_t INITIAL_CAPACITY = 512;
constexpr size_t MIN_FIRST_BLOCK_VALUES = 1 << 20;
constexpr size_t VALUES_PER_BLOCK = 1 << 16; /* later blocks fit in the CPU cache */
constexpr size_t MAX_COUNTED_CLASSES = 1024; /* beyond it, spellings are not compared */

/* An aggregate retains 'NA' while later rows or a merge can still make it a class. */
static bool is_na_retained(const pp_row_sink *sink) {
  return sink->relation ? pp_is_na_level(sink->class_na_flags)
                        : !sink->class_na_flags.has_other_label;
}

pp_status pp_record_block(pp_call *call, pp_row_sink *sink) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    pp_record_boundary_values(&sink->scanner, column);
    if (sink->phase != PP_SAMPLING)
      PP_TRY(pp_profile_first_block(&call->task, sink->header, sink->scanner.buffered_row_count,
                                    column));
  }
  const pp_value_list *classes = &sink->block.classes;
  bool had_na = sink->class_na_flags.has_na, was_na_retained = is_na_retained(sink);
  pp_record_labels(&sink->class_na_flags, classes);
  sink->is_sample_stale |=
      sink->phase == PP_SAMPLING && had_na && was_na_retained != is_na_retained(sink);
  return pp_count_selected_values(&call->task, sink->pool, &sink->class_counts, classes,
                                  (pp_selection){classes->count});
}

/* A fixed type overrides the inference. A named column is numeric, and is validated as such, unless
 * it has levels or dates. Years remain numbers, which is what a coefficient should refer to. */
static pp_inferred_type select_type(const pp_row_sink *sink, pp_parsed_column *column) {
  static const pp_column_status STATUSES[] = {[PP_NUMERIC] = PP_COLUMN_VARIABLE,
                                              [PP_CATEGORICAL] = PP_COLUMN_CATEGORICAL,
                                              [PP_DATE] = PP_COLUMN_DATE,
                                              [PP_IDENTIFIER] = PP_COLUMN_IDENTIFIER,
                                              [PP_FREE_TEXT] = PP_COLUMN_TEXT};
  const pp_input_column *descriptor = column->descriptor;
  if (descriptor->is_type_fixed)
    return (pp_inferred_type){descriptor->type, STATUSES[descriptor->type]};
  if (!sink->relation)
    return pp_infer_argument_type(column);
  pp_inferred_type inferred = pp_infer_column_type(column, sink->phase != PP_SAMPLING);
  bool is_convertible = inferred.type == PP_CATEGORICAL ||
                        (inferred.type == PP_DATE && column->profile.date_encoding != PP_YEAR &&
                         column->statistics.units.count == 0);
  return descriptor->is_named && !is_convertible ? (pp_inferred_type){} : inferred;
}

static void assign_type(const pp_row_sink *sink, pp_parsed_column *column) {
  pp_input_column *descriptor = column->descriptor;
  pp_inferred_type selected = select_type(sink, column);
  descriptor->type = selected.type;
  descriptor->has_type = true;
  descriptor->is_code = selected.is_code;
  descriptor->has_no_text = !column->statistics.has_text && sink->phase != PP_TRUNCATED;
  if (descriptor->status != PP_COLUMN_INVALID && descriptor->status != PP_COLUMN_NOT_VECTOR &&
      descriptor->status != PP_COLUMN_NOT_IN_MODEL)
    descriptor->status =
        descriptor->is_named && selected.type <= PP_DATE ? PP_COLUMN_VARIABLE : selected.status;
}

static bool is_usable_category(const pp_input_column *column) {
  return column->type == PP_CATEGORICAL && !column->is_code &&
         (column->status == PP_COLUMN_TEXT || column->status == PP_COLUMN_CATEGORICAL);
}

/* Applies the option `categorical`, and selects the descriptive columns. */
static void assign_uses(pp_row_sink *sink) {
  size_t numeric_count = 0, categorical_count = 0;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    const pp_column_statistics *statistics = &column->statistics;
    numeric_count +=
        pp_is_numeric_variable(column) && statistics->min_value != statistics->max_value;
    categorical_count += is_usable_category(column->descriptor) ||
                         (pp_is_variable(column) && column->descriptor->type == PP_CATEGORICAL);
  }
  bool uses_categories = pp_uses_categories(
      pp_get_categorical_policy(sink->spec, sink->is_exploring), numeric_count, categorical_count);
  PP_FOR_EACH_CANDIDATE (column, sink) {
    pp_input_column *descriptor = column->descriptor;
    if (uses_categories && is_usable_category(descriptor))
      descriptor->status = PP_COLUMN_VARIABLE;
    descriptor->is_descriptive =
        sink->stores_descriptive_columns && !pp_is_variable(column) &&
        descriptor->status != PP_COLUMN_INVALID &&
        (descriptor->type == PP_CATEGORICAL ||
         (descriptor->type == PP_DATE && pp_has_readable_dates(column, sink->relation)));
  }
}

static bool is_stored(const pp_parsed_column *column) {
  return pp_is_variable(column) || column->descriptor->is_descriptive;
}

/* Whether the levels need text that was not stored, such as '1.10' or a date. */
static bool lacks_level_text(const pp_parsed_column *column) {
  const pp_column_statistics *statistics = &column->statistics;
  return !statistics->texts.stores_all &&
         (!column->profile.has_only_integers ||
          statistics->nonnumeric.iso_date_count + statistics->local_dates.count > 0);
}

bool pp_resolve_columns(pp_row_sink *sink) {
  pp_resolve_notations(&sink->scanner);
  if (sink->phase != PP_STREAMING) {
    PP_FOR_EACH_CANDIDATE (column, sink) {
      assign_type(sink, column);
    }
    assign_uses(sink);
  }
  bool is_valid = !sink->weight || !sink->weight->is_misparsed;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor->type == PP_CATEGORICAL)
      column->is_misparsed = sink->relation && lacks_level_text(column);
    else if (column->descriptor->type == PP_DATE && sink->phase != PP_STREAMING)
      column->is_misparsed = !pp_resolve_date_order(&column->statistics.local_dates);
    is_valid &= !column->is_misparsed || !is_stored(column);
  }
  return is_valid;
}

static void append_block_column(pp_dataset *block, pp_column column, double *values) {
  block->schema.columns[block->schema.column_count] = column;
  block->columns[block->schema.column_count++] = values;
}

static void append_candidate(pp_row_sink *sink, pp_parsed_column *column) {
  const pp_input_column *descriptor = column->descriptor;
  pp_convert_block(&sink->scanner, column);
  pp_column stored = pp_make_numeric_column(descriptor->name);
  stored.type = descriptor->type;
  stored.levels = descriptor->type == PP_CATEGORICAL ? column->levels : nullptr;
  stored.is_code = descriptor->is_code;
  append_block_column(&sink->block, stored, column->values);
}

pp_status pp_update_block(pp_row_sink *sink) {
  pp_dataset *block = &sink->block;
  block->row_count = sink->scanner.buffered_row_count;
  block->schema.column_count = 0;
  for (size_t j = 0; j < sink->elements.selected_count; j++) {
    size_t element = sink->elements.selected_indices[j];
    append_block_column(block, pp_make_numeric_column(sink->elements.columns[element].name),
                        sink->scanner.vector.elements[element]);
  }
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (pp_is_variable(column))
      append_candidate(sink, column);
  }
  block->column_count = block->schema.column_count;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor->is_descriptive)
      append_candidate(sink, column);
  }
  if (sink->weight)
    block->weights = pp_get_block_values(&sink->scanner, sink->weight);
  for (size_t i = 0; block->weights && i < block->row_count; i++)
    if (block->weights[i] < 0) /* reported by validation */
      block->weights[i] = NAN;
  if (!is_na_retained(sink))
    pp_nullify_na_labels(&block->classes);
  return pp_check_allocations(sink->pool);
}

void pp_clear_block(pp_row_sink *sink) {
  pp_dataset *block = &sink->block;
  sink->scanner.buffered_row_count = block->row_count = 0;
  block->keys.count = block->keys.heap_size = 0;
  block->classes.count = block->classes.heap_size = 0;
}

/* The dataset takes ownership of the first block, so a table that fits in it is never copied. */
static pp_status move_first_block(pp_row_sink *sink) {
  pp_dataset *dataset = &sink->dataset;
  PP_TRY(pp_update_block(sink));
  *dataset = sink->block;
  size_t column_count = dataset->schema.column_count;
  dataset->columns = pp_clone_memory(sink->pool, dataset->columns, column_count, sizeof(double *));
  dataset->schema.columns =
      pp_clone_memory(sink->pool, dataset->schema.columns, column_count, sizeof(pp_column));
  sink->reservoir = pp_make_spec_reservoir(sink->spec);
  sink->reservoir.has_weights = dataset->weights;
  sink->reservoir.capacity = sink->scanner.capacity;

  sink->block.keys = sink->block.classes = (pp_value_list){};
  PP_FOR_EACH_CANDIDATE (column, sink) {
    column->is_stored = is_stored(column);
    column->is_stored_as_variable = pp_is_variable(column);
    column->stored_type = column->descriptor->type;
    if (!column->is_stored)
      pp_free_memory(sink->pool, column->values);
    column->values = nullptr;
  }
  for (size_t j = 0; j < sink->elements.selected_count; j++)
    sink->scanner.vector.elements[sink->elements.selected_indices[j]] = nullptr;
  if (sink->weight)
    sink->weight->values = nullptr;
  return pp_check_allocations(sink->pool);
}

static pp_status sample_block(pp_call *call, pp_row_sink *sink) {
  PP_TRY(pp_update_block(sink));
  if (sink->dataset.column_count > 0)
    PP_TRY(
        pp_merge_dataset(&call->task, sink->pool, &sink->reservoir, &sink->dataset, &sink->block));
  pp_clear_block(sink);
  return PP_OK;
}

static size_t count_role_collectors(const pp_row_sink *sink) {
  return (sink->key_name != nullptr) + (sink->header->roles.class != PP_NO_COLUMN);
}

static pp_status begin_sampling(pp_call *call, pp_row_sink *sink, size_t column_count) {
  PP_TRY(pp_record_block(call, sink));
  if (!sink->has_final_types)
    sink->is_sample_stale = !pp_resolve_columns(sink) && sink->relation;
  PP_TRY(move_first_block(sink));
  sink->phase = PP_SAMPLING;
  sink->scanner.collector_count = count_role_collectors(sink);
  pp_clear_block(sink);
  return pp_resize_block(&sink->scanner, pp_max(INITIAL_CAPACITY, VALUES_PER_BLOCK / column_count));
}

static size_t estimate_numeric_count(const pp_row_sink *sink) {
  size_t count = sink->elements.selected_count;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    count += column->statistics.number_count > column->statistics.nonnumeric.count &&
             !pp_is_row_counter(column->values, sink->scanner.buffered_row_count);
  }
  return count;
}

static size_t estimate_other_stored_count(const pp_row_sink *sink) {
  size_t count = 0;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    count +=
        column->statistics.number_count <= column->statistics.nonnumeric.count &&
        (column->is_required || (column->codes && column->statistics.texts.overflow_count == 0));
  }
  return count;
}

static pp_status handle_full_block(pp_call *call, void *context) {
  pp_row_sink *sink = context;
  pp_scanner *scanner = &sink->scanner;
  if (sink->phase == PP_SAMPLING) {
    PP_TRY(pp_record_block(call, sink));
    return sample_block(call, sink);
  }
  size_t numeric_count = estimate_numeric_count(sink),
         column_count = pp_max(numeric_count + estimate_other_stored_count(sink), 1),
         sample_size = sink->spec->options.max_sample_rows;
  if (!sink->model_schema && !sink->tolerates_errors)
    PP_TRY(pp_check_variable_count(call, &sink->spec->options, numeric_count));
  size_t max_row_count = sink->needs_first_block_only ? 0
                         : sample_size                ? sample_size
                                                      : pp_get_default_sample_size(column_count);
  max_row_count = pp_max(max_row_count, MIN_FIRST_BLOCK_VALUES / column_count);
  if (scanner->buffered_row_count < max_row_count)
    return pp_resize_block(scanner,
                           pp_min(max_row_count, pp_max(INITIAL_CAPACITY, 2 * scanner->capacity)));
  if (!sink->needs_first_block_only)
    return begin_sampling(call, sink, column_count);
  sink->phase = PP_TRUNCATED;
  scanner->is_finished = true;
  return PP_OK;
}

static void add_role_collectors(pp_row_sink *sink) {
  if (sink->key_name)
    pp_add_collector(&sink->scanner, sink->key_name,
                     sink->truncates_keys ? pp_collect_display_key : pp_collect_key,
                     &sink->block.keys);
  if (sink->header->roles.class != PP_NO_COLUMN)
    pp_add_collector(&sink->scanner, sink->header->columns[sink->header->roles.class].sql_name,
                     pp_collect_label, &sink->block.classes);
}

/* Adds the weight, the key, the class and the vector to a scanner that has its candidates. */
static pp_status add_role_fields(pp_row_sink *sink) {
  pp_scanner *scanner = &sink->scanner;
  pp_input_column *columns = sink->header->columns;
  pp_roles roles = sink->header->roles;
  sink->candidate_count = scanner->parsed_count;
  if (roles.weight != PP_NO_COLUMN) {
    sink->weight = pp_add_parsed_column(scanner, &columns[roles.weight]);
    sink->weight->is_required = true;
  }
  add_role_collectors(sink);
  if (sink->elements.schema.column_count == 0)
    return PP_OK;
  return pp_add_vector_column(scanner, &columns[roles.vector], sink->elements.schema.column_count,
                              sink->tolerates_errors);
}

pp_status pp_open_sink(pp_row_sink *sink, size_t extra_collector_count) {
  pp_header *header = sink->header;
  size_t max_column_count = header->selected_count + sink->elements.selected_count;
  sink->scanner = pp_create_scanner(sink->pool, header, header->selected_count + 1,
                                    MAX_ROLE_COLLECTORS + extra_collector_count);
  sink->scanner.handle_full_block = handle_full_block;
  sink->scanner.context = sink;
  sink->class_counts.max_distinct_count = MAX_COUNTED_CLASSES;
  sink->block.schema.columns = PP_ALLOCATE(sink->pool, pp_column, max_column_count);
  sink->block.columns = PP_ALLOCATE(sink->pool, double *, max_column_count);
  PP_TRY(pp_check_allocations(sink->pool));
  for (size_t j = 0; j < header->selected_count; j++) {
    pp_parsed_column *column =
        pp_add_parsed_column(&sink->scanner, &header->columns[header->selected_indices[j]]);
    if (sink->model_schema && column->is_required)
      pp_set_model_column(column, &sink->model_schema->columns[j]);
  }
  return add_role_fields(sink);
}

bool pp_has_stale_columns(const pp_row_sink *sink) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (sink->phase == PP_SAMPLING &&
        (column->is_stored != is_stored(column) ||
         column->is_stored_as_variable != pp_is_variable(column) ||
         (column->is_stored && column->stored_type != column->descriptor->type)))
      return true;
  }
  return false;
}

void pp_restart_sink(pp_row_sink *sink) {
  if (sink->phase == PP_SAMPLING)
    pp_free_dataset(sink->pool, &sink->dataset);
  sink->phase = PP_BUFFERING;
  sink->has_final_types = true;
  sink->is_sample_stale = false;
  sink->class_counts = (pp_value_counts){.max_distinct_count = MAX_COUNTED_CLASSES};
  sink->scanner.collector_count = 0;
  add_role_collectors(sink);
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor->type == PP_CATEGORICAL)
      column->statistics.texts.stores_all |= column->is_misparsed;
    column->levels = nullptr;
    column->text_level_count = 0;
  }
  pp_clear_block(sink);
  pp_restart_scanner(&sink->scanner);
}

pp_status pp_finish_sink(pp_call *call, pp_row_sink *sink) {
  if (sink->phase == PP_SAMPLING) {
    PP_TRY(sample_block(call, sink));
  } else {
    PP_TRY(pp_resize_block(&sink->scanner, sink->scanner.buffered_row_count));
    PP_TRY(move_first_block(sink));
  }
  PP_TRY(pp_record_notations(sink->pool, sink->scanner.parsed_columns, sink->candidate_count,
                             &sink->dataset.schema));
  if (sink->dataset.column_count == 0 || sink->needs_first_block_only)
    return PP_OK;
  return pp_finish_reservoir(&call->task, sink->pool, &sink->reservoir, &sink->dataset);
}

/* Copies the notation and the levels of an earlier pass, whose pool may be another. */
static void inherit_column(pp_pool *pool, const pp_parsed_column *previous,
                           pp_parsed_column *column) {
  column->statistics.separators.selected = previous->statistics.separators.selected;
  column->statistics.units.k_suffix = previous->statistics.units.k_suffix;
  column->statistics.texts.stores_all = previous->statistics.texts.stores_all;
  column->statistics.local_dates.order = previous->statistics.local_dates.order;
  column->profile = previous->profile;
  column->model_column = previous->model_column;
  column->is_required = true;
  column->has_inherited_levels = previous->levels;
  column->levels = previous->levels ? pp_clone_levels(pool, previous->levels) : nullptr;
}

pp_status pp_begin_streaming(pp_row_sink *sink) {
  const pp_row_sink previous = *sink;
  sink->phase = PP_STREAMING;
  sink->scanner = pp_create_scanner(sink->pool, sink->header, sink->candidate_count + 1,
                                    count_role_collectors(sink));
  PP_TRY(pp_check_allocations(sink->pool));
  PP_FOR_EACH_CANDIDATE (column, &previous) {
    if (is_stored(column))
      inherit_column(sink->pool, column, pp_add_parsed_column(&sink->scanner, column->descriptor));
  }
  PP_TRY(add_role_fields(sink));
  if (previous.weight)
    inherit_column(sink->pool, previous.weight, sink->weight);
  return pp_check_allocations(sink->pool);
}
