#include "ext/input/validation.h"

#include "ext/input/notation.h"
#include "ext/input/spelling_internal.h"
#include "ext/input/summary_rows_internal.h"
#include "ext/input/type_inference.h"
#include "ext/input/typed_values.h"
#include "ext/sqlite/vector_parser.h"

#include <string.h>

/* Whether a table has one column, a comment as its first name, or mostly columns that the shell or
 * pandas had to name. */
static bool has_title_as_header(const pp_relation *relation) {
  const pp_schema *schema = &relation->header.schema;
  size_t unnamed_count = 0;
  for (size_t j = 1; j < schema->column_count; j++)
    unnamed_count += strchr("?", schema->columns[j].name[0]) ||
                     !strncmp(schema->columns[j].name, "Unnamed: ", 9);
  return relation->is_table &&
         (schema->column_count == 1 || !strncmp(schema->columns[0].name, "# ", 2) ||
          2 * unnamed_count >= schema->column_count);
}

static bool has_carriage_returns(const pp_relation *relation) {
  for (size_t j = 0; j < relation->header.schema.column_count; j++) {
    const char *match = strchr(relation->header.columns[j].sql_name, '\r');
    if (match && match[1] != '\n')
      return true;
  }
  return false;
}

/* Detects a header that is an unsplit line, or Excel's declaration of the separator. */
static pp_diagnostic diagnose_field_separator(const pp_relation *relation) {
  const char *name = relation->header.columns[0].sql_name;
  const char *separator = strchr(name, ';')    ? ";"
                          : strchr(name, '\t') ? "\\t"
                          : strchr(name, '|')  ? "|"
                          : strchr(name, ',')  ? ","
                                               : nullptr;
  if (relation->is_table && !strncmp(name, "sep=", 4) && strlen(name) <= 5)
    return (pp_diagnostic){PP_SEPARATOR_LINE, name, {pp_make_text(separator ? separator : ",")}};
  bool is_unsplit = strncmp(name, "# ", 2) != 0 && separator && relation->is_table &&
                    relation->header.schema.column_count == 1;
  return (pp_diagnostic){
      is_unsplit ? PP_WRONG_SEPARATOR : PP_VALID, name, {pp_make_text(separator)}};
}

pp_status pp_report_import_error(pp_call *call, const pp_relation *relation) {
  PP_TRY(pp_report_diagnostic(call, relation,
                              has_carriage_returns(relation) ? (pp_diagnostic){PP_CARRIAGE_RETURNS}
                                                             : diagnose_field_separator(relation)));
  if (has_title_as_header(relation))
    pp_append_title_hint(call, relation);
  return PP_INVALID;
}

static pp_diagnostic diagnose_nonnumeric_column(const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  pp_diagnostic_code code =
      nonnumeric->number_sized_blob_count == nonnumeric->count ? PP_NUMPY_SCALARS
      : pp_can_be_vector(nonnumeric->first_example.value)      ? PP_VECTOR_VALUES
      : nonnumeric->date_count > 0                             ? PP_DATE_VALUES
      : nonnumeric->first_parse_result == PP_PARSED_INFINITE   ? PP_INFINITE_VALUES
                                                               : PP_TEXT_VALUES;
  return (pp_diagnostic){code, column->descriptor->sql_name, nonnumeric->first_example};
}

/* Whether the first non-numeric value of `column` is in a repeated header or a row of units. Such a
 * row has no number, so omitting it loses no data. */
static bool is_in_header_row(const pp_row_sink *sink, const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  pp_example_value example = nonnumeric->first_example;
  bool is_name = pp_compare_values(pp_trim_value(example.value),
                                   pp_trim_value(pp_make_text(column->descriptor->sql_name))) == 0;
  if (!sink->relation || column->is_required || sink->phase == PP_SAMPLING ||
      !(is_name || (nonnumeric->is_before_numbers && nonnumeric->value_counts.counts[0] == 1)))
    return false;
  size_t text_count = 0;
  for (size_t j = 0; j < sink->scanner.parsed_count; j++) {
    const pp_parsed_column *other = &sink->scanner.parsed_columns[j];
    if (other->values && !isnan(other->values[example.row]))
      return false;
    text_count += other->values && other->statistics.nonnumeric.count &&
                  other->statistics.nonnumeric.first_example.row <= example.row;
  }
  return text_count > 1 || sink->header->schema.column_count == 1;
}

/* Text with a digit, such as '1.2G', may be a measurement, and is never offered as missing. */
static bool has_digit(pp_value value) {
  return value.type == PP_TEXT && strpbrk(value.bytes, "0123456789");
}

static pp_diagnostic diagnose_nonnumeric_values(pp_pool *pool, const pp_row_sink *sink,
                                                const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  pp_parse_result parse_result = nonnumeric->first_parse_result;
  if (pp_is_nonnumeric_column(column) ||
      (nonnumeric->number_sized_blob_count > 0 && parse_result == PP_PARSED_BLOB))
    return diagnose_nonnumeric_column(column);
  bool is_header = parse_result != PP_PARSED_INFINITE && is_in_header_row(sink, column);
  pp_diagnostic diagnostic = {
      is_header ? (nonnumeric->value_counts.counts[0] == 1 ? PP_UNIT_ROW : PP_REPEATED_HEADER)
      : parse_result == PP_PARSED_BOUND            ? PP_BOUND_VALUE
      : parse_result == PP_PARSED_INFINITE         ? PP_INFINITE_VALUE
      : has_digit(nonnumeric->first_example.value) ? PP_UNKNOWN_SUFFIX
                                                   : PP_UNKNOWN_MARKER,
      column->descriptor->sql_name, nonnumeric->first_example};
  diagnostic.suggests_title =
      sink->relation && nonnumeric->is_before_numbers &&
      (has_title_as_header(sink->relation) || (is_header && diagnostic.example.row > 0));
  for (size_t i = 0; i < pp_get_distinct_count(&nonnumeric->value_counts); i++) {
    pp_value value = pp_get_distinct_value(&nonnumeric->value_counts, i);
    if (i == 0 || !has_digit(value))
      pp_append_value(pool, &diagnostic.values, value);
  }
  return diagnostic;
}

/* Words among numbers are missing values if the option `types` says that the column is numeric, or
 * if they are rare and an exploring function imputes them. */
static bool can_ignore_words(const pp_row_sink *sink, const pp_parsed_column *column) {
  constexpr size_t MIN_NUMBERS_PER_WORD = 10;
  const pp_column_statistics *statistics = &column->statistics;
  pp_column_type type;
  if (statistics->nonnumeric.digitless_text_count < statistics->nonnumeric.count)
    return false;
  if (pp_find_declared_type(sink->spec, column->descriptor->name, &type))
    return true;
  return sink->is_exploring && sink->relation && column != sink->weight &&
         MIN_NUMBERS_PER_WORD * statistics->nonnumeric.count <= statistics->number_count &&
         !has_title_as_header(sink->relation);
}

/* Below a title, the header of a categorical column is a level that only one row has. */
static pp_diagnostic diagnose_first_level(const pp_row_sink *sink, const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  if (!sink->relation || column->is_required || column->descriptor->is_type_fixed ||
      nonnumeric->count == 0 ||
      pp_get_distinct_count(&column->statistics.texts.value_counts) == 0 ||
      column->statistics.texts.value_counts.counts[0] > 1 || !has_title_as_header(sink->relation))
    return (pp_diagnostic){};
  return (pp_diagnostic){PP_HEADER_AS_LEVEL, column->descriptor->sql_name,
                         nonnumeric->first_example, .suggests_title = true};
}

static pp_diagnostic diagnose_values(pp_pool *pool, const pp_row_sink *sink,
                                     const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  pp_column_type type = column == sink->weight ? PP_NUMERIC : column->descriptor->type;
  if (type == PP_DATE && nonnumeric->count > nonnumeric->iso_date_count)
    return (pp_diagnostic){PP_NOT_A_DATE, column->descriptor->sql_name, nonnumeric->first_non_date};
  if (type != PP_NUMERIC)
    return diagnose_first_level(sink, column);
  if (nonnumeric->count > 0 && !can_ignore_words(sink, column))
    return diagnose_nonnumeric_values(pool, sink, column);
  return pp_diagnose_notation(column);
}

static pp_diagnostic diagnose_weights(const pp_parsed_column *column) {
  const pp_sentinel_values *sentinels = &column->statistics.sentinels;
  double min_weight = column->statistics.min_value;
  for (size_t i = 0; i < pp_get_distinct_count(&sentinels->value_counts); i++)
    min_weight = fmin(min_weight, sentinels->numbers[i]);
  return (pp_diagnostic){min_weight < 0 ? PP_NEGATIVE_WEIGHT : PP_VALID,
                         column->descriptor->sql_name,
                         {pp_make_numeric_value(min_weight)}};
}

/* A positive sentinel must repeat and be more distant, because real data have long upper tails. */
static bool is_distant_sentinel(const pp_column_statistics *statistics, double sentinel,
                                size_t count) {
  double range = statistics->max_value - statistics->min_value;
  if (sentinel > 0)
    return count > 1 && sentinel - statistics->max_value > 3 * range;
  return (count > 1 || sentinel <= -999) &&
         (statistics->min_value >= 0 || statistics->min_value - sentinel > 2 * range);
}

/* Detects missing-value codes such as -999, if they are in more than `max_ignored_count` rows. */
static pp_diagnostic diagnose_sentinels(pp_pool *pool, const pp_parsed_column *column,
                                        size_t max_ignored_count) {
  constexpr size_t MIN_OTHER_ROWS = 5;
  const pp_column_statistics *statistics = &column->statistics;
  const pp_value_counts *counts = &statistics->sentinels.value_counts;
  pp_diagnostic diagnostic = {.column_name = column->descriptor->sql_name,
                              .min_value = statistics->min_value,
                              .max_value = statistics->max_value};
  for (size_t i = 0; i < pp_get_distinct_count(counts); i++) {
    if (!is_distant_sentinel(statistics, statistics->sentinels.numbers[i], counts->counts[i]))
      continue;
    if (diagnostic.count == 0)
      diagnostic.example = (pp_example_value){pp_get_distinct_value(counts, i),
                                              statistics->sentinels.row_indices[i]};
    diagnostic.count += counts->counts[i];
    pp_append_value(pool, &diagnostic.values, pp_get_distinct_value(counts, i));
  }
  if (statistics->min_value < statistics->max_value && diagnostic.count > max_ignored_count &&
      statistics->number_count >= diagnostic.count + MIN_OTHER_ROWS)
    diagnostic.code = PP_SENTINEL_VALUE;
  return diagnostic;
}

static bool is_declared_numeric(const pp_input_column *column) {
  static const char *const PATTERNS[] = {"%INT%", "%REAL%", "%FLOA%", "%DOUB%", "%NUM%"};
  for (size_t i = 0; column->declared_type && i < PP_ARRAY_LENGTH(PATTERNS); i++)
    if (sqlite3_strlike(PATTERNS[i], column->declared_type, 0) == 0)
      return true;
  return false;
}

/* BLOBs of 4 or 8 bytes may be hashes, unless numbers are expected or the table has no variable. */
static bool has_numpy_scalars(const pp_parsed_column *column, size_t variable_count) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  return nonnumeric->count > 0 && nonnumeric->number_sized_blob_count == nonnumeric->count &&
         (variable_count == 0 || column->statistics.number_count > 0 ||
          is_declared_numeric(column->descriptor));
}

static pp_diagnostic diagnose_no_variables(const pp_row_sink *sink) {
  pp_diagnostic diagnostic = {sink->header->schema.column_count == 1 ? PP_ONE_TEXT_COLUMN
                                                                     : PP_NO_VARIABLES,
                              .suggests_title = has_title_as_header(sink->relation)};
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (pp_can_be_vector(column->statistics.nonnumeric.first_example.value))
      return (pp_diagnostic){PP_ONLY_VECTORS, column->descriptor->sql_name};
    if (column->descriptor->type == PP_CATEGORICAL && !column->descriptor->is_code)
      diagnostic.code = PP_ONLY_CATEGORIES;
  }
  return diagnostic;
}

static pp_status store_error(pp_call *call, const pp_row_sink *sink, pp_status status,
                             const char **error) {
  if (status != PP_INVALID || call->sqlite_code)
    return status;
  if (!*error)
    *error = pp_format_string(sink->pool, "%s", call->task.message);
  return pp_check_allocations(sink->pool);
}

pp_status pp_tolerate_error(pp_call *call, const pp_row_sink *sink, pp_status status,
                            const char **error) {
  return sink->tolerates_errors ? store_error(call, sink, status, error) : status;
}

/* A defect of a whole row or of the import affects every column, so omitting one is no remedy. */
static bool can_omit_column(const pp_row_sink *sink, const pp_input_column *column,
                            pp_diagnostic diagnostic) {
  return sink->is_exploring && sink->relation &&
         (column->status == PP_COLUMN_VARIABLE || column->status == PP_COLUMN_BLOB ||
          column->status == PP_COLUMN_INVALID) &&
         !column->is_named && !diagnostic.suggests_title && diagnostic.code != PP_UNIT_ROW &&
         diagnostic.code != PP_REPEATED_HEADER;
}

static pp_status report_column(pp_call *call, const pp_row_sink *sink, pp_input_column *column,
                               pp_diagnostic diagnostic) {
  bool is_note = diagnostic.code >= PP_FIRST_NOTE;
  bool is_tolerated =
      sink->tolerates_errors || is_note || can_omit_column(sink, column, diagnostic);
  if (diagnostic.code != PP_VALID && !is_note && column->status == PP_COLUMN_VARIABLE)
    column->status = PP_COLUMN_INVALID;
  pp_status status = pp_report_diagnostic(call, sink->relation, diagnostic);
  return is_tolerated ? store_error(call, sink, status, &column->error) : status;
}

static pp_status report_table(pp_call *call, pp_row_sink *sink, pp_diagnostic diagnostic) {
  return pp_tolerate_error(call, sink, pp_report_diagnostic(call, sink->relation, diagnostic),
                           &sink->error);
}

pp_status pp_validate_values(pp_call *call, pp_row_sink *sink) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (pp_is_variable(column))
      PP_TRY(report_column(call, sink, column->descriptor,
                           diagnose_values(&call->pool, sink, column)));
  }
  if (!sink->weight)
    return PP_OK;
  pp_diagnostic diagnostic = diagnose_values(&call->pool, sink, sink->weight);
  return report_column(call, sink, sink->weight->descriptor,
                       diagnostic.code != PP_VALID ? diagnostic : diagnose_weights(sink->weight));
}

static pp_status report_sentinels(pp_call *call, const pp_row_sink *sink,
                                  const pp_parsed_column *column) {
  /* A transform winsorizes a single extreme value. */
  bool ignores_one = sink->spec->options.preparation.uses_transforms && !sink->is_exploring;
  pp_diagnostic diagnostic = diagnose_sentinels(&call->pool, column, ignores_one);
  if (diagnostic.code != PP_VALID && sink->is_exploring)
    diagnostic.code = PP_SENTINEL_NOTE;
  return report_column(call, sink, column->descriptor, diagnostic);
}

/* Returns a note on the levels or dates of `column`. */
static pp_diagnostic diagnose_text(pp_pool *pool, const pp_parsed_column *column) {
  const pp_nonnumeric_values *nonnumeric = &column->statistics.nonnumeric;
  if (column->descriptor->type == PP_CATEGORICAL)
    return pp_diagnose_level_spelling(pool, &column->statistics.texts.value_counts);
  bool is_unread = column->descriptor->status == PP_COLUMN_DATE &&
                   nonnumeric->date_count > nonnumeric->iso_date_count &&
                   !pp_has_readable_dates(column, true);
  return (pp_diagnostic){is_unread ? PP_DATE_NOTE : PP_VALID,
                         .example = nonnumeric->first_non_date};
}

/* Reports why the first omitted column is invalid, if there is one. */
static pp_status report_no_variables(pp_call *call, pp_row_sink *sink) {
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor->error && !sink->tolerates_errors &&
        (column->descriptor->status == PP_COLUMN_INVALID ||
         column->descriptor->status == PP_COLUMN_BLOB))
      return pp_set_input_error(&call->task, "%s", column->descriptor->error);
  }
  return report_table(call, sink, diagnose_no_variables(sink));
}

static pp_status validate_variables(pp_call *call, pp_row_sink *sink) {
  const pp_options *options = &sink->spec->options;
  const pp_parsed_column **numeric_variables =
      PP_ALLOCATE(&call->pool, const pp_parsed_column *, sink->candidate_count);
  PP_TRY(pp_check_allocations(&call->pool));
  size_t numeric_count = 0, variable_count = 0;
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (pp_is_numeric_variable(column) && !column->descriptor->is_type_fixed)
      PP_TRY(report_sentinels(call, sink, column));
    if (pp_is_numeric_variable(column))
      numeric_variables[numeric_count++] = column;
    if (sink->stores_descriptive_columns)
      PP_TRY(report_column(call, sink, column->descriptor, diagnose_text(&call->pool, column)));
  }
  PP_FOR_EACH_CANDIDATE (column, sink) {
    if (column->descriptor->status != PP_COLUMN_NOT_VECTOR &&
        has_numpy_scalars(column, numeric_count))
      PP_TRY(report_column(call, sink, column->descriptor, diagnose_nonnumeric_column(column)));
  }
  pp_resolve_columns(sink); /* the rule "auto" counts only the valid columns */
  PP_FOR_EACH_CANDIDATE (column, sink) {
    variable_count += pp_is_variable(column);
  }
  if (variable_count == 0 && sink->header->roles.vector == PP_NO_COLUMN)
    return report_no_variables(call, sink);
  if (!sink->tolerates_errors)
    PP_TRY(pp_check_variable_count(call, options, variable_count));
  return report_table(call, sink,
                      pp_diagnose_summary_rows(&sink->scanner, numeric_variables, numeric_count,
                                               options->preparation.missing_policy == PP_IMPUTE));
}

pp_status pp_validate_table(pp_call *call, pp_row_sink *sink) {
  pp_roles roles = sink->header->roles;
  if (sink->model_schema)
    return pp_validate_values(call, sink);
  if (!sink->spec->is_set[PP_OPTION_COLUMNS] && roles.vector == PP_NO_COLUMN)
    PP_TRY(report_table(call, sink, diagnose_field_separator(sink->relation)));
  if (sink->scanner.scanned_row_count == 0)
    PP_TRY(report_table(
        call, sink,
        (pp_diagnostic){has_carriage_returns(sink->relation) ? PP_CARRIAGE_RETURNS : PP_NO_ROWS}));
  PP_TRY(pp_validate_values(call, sink));
  if (roles.class != PP_NO_COLUMN && !sink->class_counts.has_overflowed) {
    pp_input_column *column = &sink->header->columns[roles.class];
    PP_TRY(report_column(call, sink, column,
                         pp_diagnose_spelling(&call->pool, column->sql_name, &sink->class_counts)));
  }
  return validate_variables(call, sink);
}
