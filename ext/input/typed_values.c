#include "ext/input/typed_values.h"

#include "core/base/array.h"
#include "ext/input/labels.h"

double pp_read_date(sqlite3_value *value) {
  double number;
  pp_value text;
  if (pp_read_number(value, &number) == PP_PARSED_NUMBER)
    return pp_convert_date_number(number);
  return pp_convert_value(value, &text) == PP_OK && text.type == PP_TEXT
             ? pp_parse_date(pp_trim_value(text))
             : NAN;
}

bool pp_has_readable_dates(const pp_parsed_column *column, bool allows_local_dates) {
  const pp_column_statistics *statistics = &column->statistics;
  const pp_local_dates *local = &statistics->local_dates;
  int order_count = local->is_required[PP_DAY_FIRST] + local->is_required[PP_MONTH_FIRST];
  if (local->count > 0 && (!allows_local_dates || (local->has_ambiguous_value && order_count != 1)))
    return false;
  return statistics->units.count == 0 &&
         statistics->number_count + statistics->nonnumeric.iso_date_count + local->count >
             statistics->nonnumeric.count / 2;
}

bool pp_resolve_date_order(pp_local_dates *dates) {
  pp_date_order previous = dates->order;
  dates->order = dates->is_required[PP_MONTH_FIRST] ? PP_MONTH_FIRST : PP_DAY_FIRST;
  return dates->order == previous || !dates->has_ambiguous_value;
}

static void convert_dates(pp_parsed_column *column, double *cells, size_t row_count) {
  for (size_t i = 0; i < row_count; i++)
    if (!column->codes || column->codes[i] != PP_DATE_CODE) /* 0 is a placeholder, not 1970 */
      cells[i] = cells[i] == 0 ? NAN : pp_convert_date_number(cells[i]);
}

/* 'NA' is a level if the applied model or the earlier pass has it, or else among two-letter codes.
 */
static bool is_missing_label(const pp_parsed_column *column, pp_value text) {
  if (!pp_is_na_label(text))
    return pp_is_missing_token(pp_trim_value(text));
  if (column->model_column || column->has_inherited_levels)
    return pp_find_level(column->levels, text) == (double)column->levels->names.count;
  return !pp_has_na_level(&column->statistics.texts.value_counts.dictionary.values);
}

static void convert_levels(pp_pool *pool, pp_parsed_column *column, double *cells,
                           size_t row_count) {
  static const char OVERSIZED_NAME[PP_MAX_LEVEL_SIZE + 1] = {}; /* maps to the overflow level */
  const pp_value_counts *texts = &column->statistics.texts.value_counts;
  pp_status status = PP_RESERVE(pool, column->text_levels, column->text_level_capacity,
                                pp_get_distinct_count(texts));
  if (status != PP_OK)
    return;
  for (size_t *i = &column->text_level_count; *i < pp_get_distinct_count(texts); ++*i) {
    pp_value text = pp_get_distinct_value(texts, *i);
    column->text_levels[*i] =
        is_missing_label(column, text) ? NAN : pp_intern_level(pool, column->levels, text);
  }
  for (size_t i = 0; i < row_count; i++) {
    pp_text_code code = column->codes ? column->codes[i] : PP_NO_CODE;
    if (code != PP_NO_CODE && code < PP_OVERFLOW_CODE)
      cells[i] = column->text_levels[code - 1];
    else
      cells[i] = pp_intern_level(pool, column->levels,
                                 code == PP_NO_CODE ? pp_make_numeric_value(cells[i])
                                                    : (pp_value){PP_BYTES, .bytes = OVERSIZED_NAME,
                                                                 .size = sizeof OVERSIZED_NAME});
  }
}

void pp_convert_block(pp_scanner *scanner, pp_parsed_column *column) {
  double *cells = pp_get_block_values(scanner, column);
  if (column->descriptor->type == PP_CATEGORICAL && !column->levels)
    column->levels = column->model_column
                         ? pp_clone_levels(scanner->pool, column->model_column->levels)
                         : PP_ALLOCATE(scanner->pool, pp_levels, 1);
  if (scanner->pool->has_failed)
    return;
  if (column->descriptor->type == PP_DATE)
    convert_dates(column, cells, scanner->buffered_row_count);
  else if (column->descriptor->type == PP_CATEGORICAL)
    convert_levels(scanner->pool, column, cells, scanner->buffered_row_count);
}
