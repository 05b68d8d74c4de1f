#include "ext/input/notation.h"

#include <string.h>

void pp_set_model_column(pp_parsed_column *column, const pp_column *model_column) {
  column->model_column = model_column;
  column->statistics.units.k_suffix =
      strcmp(model_column->notation.unit, "K") ? PP_K_THOUSANDS : PP_K_KELVIN;
}

/* Any program may write a decimal point, but a decimal comma shows the locale of the whole file. */
pp_decimal_separator pp_infer_default_separator(const pp_scanner *scanner) {
  bool needs_point = false, needs_comma = false;
  for (size_t j = 0; j < scanner->parsed_count; j++) {
    const pp_column_statistics *statistics = &scanner->parsed_columns[j].statistics;
    if (statistics->number_count > statistics->nonnumeric.count) {
      needs_point |= statistics->separators.is_required[PP_DECIMAL_POINT];
      needs_comma |= statistics->separators.is_required[PP_DECIMAL_COMMA];
    }
  }
  return needs_comma && !needs_point ? PP_DECIMAL_COMMA : PP_DECIMAL_POINT;
}

static unsigned get_required_separators(const pp_separator_statistics *separators) {
  return (separators->is_required[PP_DECIMAL_POINT] ? PP_HAS_POINTS : 0U) |
         (separators->is_required[PP_DECIMAL_COMMA] ? PP_HAS_COMMAS : 0U);
}

/* One column that contradicts the model's separator shows that the table has another locale. */
static bool has_model_separators(const pp_scanner *scanner) {
  for (size_t j = 0; j < scanner->parsed_count; j++) {
    const pp_parsed_column *column = &scanner->parsed_columns[j];
    if (column->model_column && column->model_column->type == PP_NUMERIC &&
        get_required_separators(&column->statistics.separators) &
            ~column->model_column->notation.decimal_separators)
      return false;
  }
  return true;
}

bool pp_resolve_k_suffix(pp_column_statistics *statistics) {
  pp_unit_statistics *units = &statistics->units;
  if (units->k_suffix == PP_K_UNDECIDED && units->kelvin_count > 0 &&
      (units->count + statistics->zero_count < statistics->number_count ||
       pp_get_distinct_count(&units->value_counts) > 1))
    units->k_suffix = PP_K_THOUSANDS;
  return units->k_suffix != PP_K_THOUSANDS || units->kelvin_count == 0;
}

void pp_resolve_notations(pp_scanner *scanner) {
  pp_decimal_separator default_separator = pp_infer_default_separator(scanner);
  bool uses_model = has_model_separators(scanner);
  for (size_t j = 0; j < scanner->parsed_count; j++) {
    pp_parsed_column *column = &scanner->parsed_columns[j];
    pp_separator_statistics *separators = &column->statistics.separators;
    unsigned flags = get_required_separators(separators),
             model_flags =
                 uses_model && column->model_column
                     ? column->model_column->notation.decimal_separators & PP_BOTH_SEPARATORS
                     : 0;
    separators->is_known = model_flags == PP_HAS_POINTS || model_flags == PP_HAS_COMMAS;
    if (!flags && separators->is_known)
      flags = model_flags;
    separators->selected = !flags                  ? default_separator
                           : flags & PP_HAS_POINTS ? PP_DECIMAL_POINT
                                                   : PP_DECIMAL_COMMA;
    column->is_misparsed =
        !pp_resolve_k_suffix(&column->statistics) || separators->is_used[!separators->selected];
  }
}

/* Decimals are written with a fixed number of digits, or without trailing zeros. '950' and '1,200'
 * together are neither. Zeros and sentinels may have their own format. */
static bool has_thousands_evidence(const pp_column_statistics *statistics) {
  const pp_separator_statistics *separators = &statistics->separators;
  size_t inconclusive_count = separators->ambiguous_counts[PP_DECIMAL_POINT] +
                              separators->ambiguous_counts[PP_DECIMAL_COMMA] +
                              statistics->zero_count;
  for (size_t i = 0; i < pp_get_distinct_count(&statistics->sentinels.value_counts); i++)
    inconclusive_count += statistics->sentinels.value_counts.counts[i];
  return separators->has_trailing_zero && statistics->number_count > inconclusive_count;
}

/* Detects a value that is still ambiguous after the separator is resolved. */
static pp_diagnostic diagnose_separators(const char *name, const pp_column_statistics *statistics) {
  const pp_separator_statistics *separators = &statistics->separators;
  bool has_points = separators->ambiguous_counts[PP_DECIMAL_POINT],
       has_commas = separators->ambiguous_counts[PP_DECIMAL_COMMA],
       uses_point = separators->selected == PP_DECIMAL_POINT,
       has_thousands = has_thousands_evidence(statistics);
  unsigned required = get_required_separators(separators);
  if (required == PP_BOTH_SEPARATORS && (has_points || has_commas))
    return (pp_diagnostic){PP_MIXED_SEPARATORS, name, separators->examples[has_commas]};
  bool is_undetermined = !separators->is_known && (has_points || (uses_point && !has_thousands));
  if (!required && has_commas && (is_undetermined || (!uses_point && has_thousands)))
    return (pp_diagnostic){has_points ? PP_MIXED_SEPARATORS : PP_AMBIGUOUS_COMMA, name,
                           separators->examples[PP_DECIMAL_COMMA]};
  if (!required && has_points && uses_point && has_thousands && separators->has_three_digit_integer)
    return (pp_diagnostic){has_commas ? PP_MIXED_SEPARATORS : PP_AMBIGUOUS_POINT, name,
                           separators->examples[PP_DECIMAL_POINT]};
  bool is_coerced = statistics->has_reals && separators->grouped_example.value.type != PP_NULL;
  return (pp_diagnostic){is_coerced ? PP_COERCED_THOUSANDS : PP_VALID, name,
                         separators->grouped_example};
}

/* Whether the `unitless_count` numbers are closer to 100 times the percentages than to their
 * fractional values. */
static bool has_percentage_scale(const pp_column_statistics *statistics, size_t unitless_count) {
  const pp_unit_statistics *units = &statistics->units;
  double unitless_mean =
      statistics->min_value < 0
          ? fmax(-statistics->min_value, statistics->max_value) / 3
          : fmax(fabs(statistics->sum) - units->absolute_sum, 0) / (double)unitless_count;
  return unitless_mean > 10 * (units->absolute_sum / (double)units->count);
}

static pp_diagnostic diagnose_units(const char *name, const pp_column_statistics *statistics) {
  const pp_unit_statistics *units = &statistics->units;
  if (pp_get_distinct_count(&units->value_counts) > 1)
    return (pp_diagnostic){PP_MIXED_UNITS, name, units->examples[1], units->examples[0]};
  size_t unitless_count = statistics->number_count - statistics->zero_count - units->count;
  pp_unit_kind kind = units->kinds[0];
  bool is_binary =
      kind == PP_UNIT_BOOLEAN && statistics->sum == (double)(unitless_count + units->count);
  if (units->count == 0 || unitless_count == 0 || kind == PP_UNIT_CURRENCY || is_binary)
    return (pp_diagnostic){};
  pp_diagnostic_code code = kind == PP_UNIT_DURATION  ? PP_PARTIAL_DURATION
                            : kind == PP_UNIT_BOOLEAN ? PP_PARTIAL_BOOLEAN
                            : kind != PP_UNIT_PERCENT ? PP_PARTIAL_UNIT
                            : has_percentage_scale(statistics, unitless_count)
                                ? PP_PERCENT_AMONG_PERCENTAGES
                                : PP_PERCENT_AMONG_FRACTIONS;
  return (pp_diagnostic){code, name, units->examples[0],
                         .unit = pp_get_distinct_value(&units->value_counts, 0)};
}

/* A number without a unit is taken to be in the fitted unit, unless that is a percentage. */
static pp_diagnostic_code compare_units(pp_value unit, const char *fitted_unit) {
  if (unit.size == 0)
    return *fitted_unit == '%' ? PP_MISSING_PERCENT_SIGN : PP_VALID;
  return *fitted_unit && pp_compare_values(unit, pp_make_text(fitted_unit)) != 0 ? PP_UNIT_MISMATCH
                                                                                 : PP_VALID;
}

pp_status pp_check_unit(pp_call *call, const char *name, pp_value unit, const char *fitted_unit) {
  pp_diagnostic_code code = compare_units(unit, fitted_unit);
  if (code == PP_VALID)
    return PP_OK;
  return pp_report_diagnostic(
      call, nullptr, (pp_diagnostic){code, name, {unit}, .unit = pp_make_text(fitted_unit)});
}

pp_diagnostic pp_diagnose_notation(const pp_parsed_column *column) {
  const char *name = column->descriptor->sql_name;
  const pp_column_statistics *statistics = &column->statistics;
  pp_diagnostic diagnostic = diagnose_separators(name, statistics);
  if (diagnostic.code == PP_VALID)
    diagnostic = diagnose_units(name, statistics);
  if (diagnostic.code != PP_VALID || !column->model_column ||
      statistics->number_count == statistics->zero_count)
    return diagnostic;
  pp_value unit = pp_get_distinct_value(&statistics->units.value_counts, 0);
  const char *fitted_unit = column->model_column->notation.unit;
  return (pp_diagnostic){
      compare_units(unit, fitted_unit), name, {unit}, .unit = pp_make_text(fitted_unit)};
}

/* A decimal point is recorded only if the table also has commas. */
static pp_separator_flags get_separator_flags(const pp_separator_statistics *separators,
                                              bool table_has_points, bool table_has_commas) {
  if (get_required_separators(separators) == PP_BOTH_SEPARATORS)
    return PP_BOTH_SEPARATORS;
  if (table_has_commas)
    return separators->selected == PP_DECIMAL_COMMA ? PP_HAS_COMMAS : PP_HAS_POINTS;
  return separators->ambiguous_counts[PP_DECIMAL_POINT] && !table_has_points ? PP_ASSUMED_POINTS
                                                                             : 0;
}

pp_status pp_record_notations(pp_pool *pool, const pp_parsed_column *candidates,
                              size_t candidate_count, pp_schema *schema) {
  bool has_points = false, has_commas = false;
  for (size_t j = 0; j < candidate_count; j++) {
    const pp_column_statistics *statistics = &candidates[j].statistics;
    if (!candidates[j].is_stored || candidates[j].stored_type != PP_NUMERIC)
      continue;
    has_points |= statistics->separators.is_required[PP_DECIMAL_POINT] || statistics->has_reals;
    has_commas |=
        statistics->separators.has_comma || statistics->separators.selected == PP_DECIMAL_COMMA;
  }
  for (size_t j = 0, index = 0; j < candidate_count;
       index += candidates[j++].is_stored_as_variable) {
    const pp_column_statistics *statistics = &candidates[j].statistics;
    pp_value unit = pp_get_distinct_value(&statistics->units.value_counts, 0);
    if (candidates[j].is_stored && candidates[j].stored_type == PP_NUMERIC)
      schema->columns[index].notation =
          (pp_notation){get_separator_flags(&statistics->separators, has_points, has_commas),
                        unit.size ? pp_copy_text(pool, unit.bytes, unit.size) : ""};
  }
  return pp_check_allocations(pool);
}

/* Zeros and missing values are valid in any unit. */
static bool has_nonzero_value(const pp_dataset *dataset, size_t column) {
  for (size_t i = 0; i < dataset->row_count; i++)
    if (islessgreater(dataset->columns[column][i], 0))
      return true;
  return false;
}

static pp_status check_merged_units(pp_call *call, const char *name, const char *a, const char *b) {
  if (!strcmp(a, "K") || !strcmp(b, "K"))
    return pp_report_diagnostic(call, nullptr, (pp_diagnostic){PP_KELVIN_MISMATCH, name});
  PP_TRY(pp_check_unit(call, name, pp_make_text(b), a));
  return pp_check_unit(call, name, pp_make_text(a), b);
}

pp_status pp_merge_notations(pp_call *call, pp_pool *pool, pp_dataset *merged,
                             const pp_dataset *source, const size_t *column_indices) {
  for (size_t j = 0; j < merged->column_count && !pool->has_failed; j++) {
    const char *name = merged->schema.columns[j].name;
    pp_notation *notation = &merged->schema.columns[j].notation,
                added = source->schema.columns[column_indices[j]].notation;
    if (strcmp(notation->unit, added.unit) != 0 && has_nonzero_value(source, column_indices[j])) {
      if (has_nonzero_value(merged, j))
        PP_TRY(check_merged_units(call, name, notation->unit, added.unit));
      if (*added.unit)
        notation->unit = pp_copy_text(pool, added.unit, strlen(added.unit));
    }
    notation->decimal_separators |= added.decimal_separators;
    if (notation->decimal_separators & PP_ASSUMED_POINTS &&
        notation->decimal_separators & PP_HAS_COMMAS)
      return pp_report_diagnostic(call, nullptr, (pp_diagnostic){PP_SEPARATOR_MISMATCH, name});
  }
  return pp_check_allocations(pool);
}
