#include "ext/source/rule_terms_internal.h"

#include "core/base/array.h"
#include "core/data/dictionary.h"
#include "ext/input/row_sink.h"
#include "ext/input/typed_values.h"
#include "ext/text/date_format.h"
#include "ext/text/date_parser.h"

#include <string.h>

constexpr size_t ROWS_PER_POLL = 1024;
constexpr size_t MAX_REPLACED_CHARACTERS = 8;
constexpr double MAX_SPURIOUS_FRACTION =
    0.01; /* of text such as '<5', which CAST takes for a number */
constexpr double RELATIVE_TOLERANCE = 1e-9;
constexpr double SECONDS_PER_DAY = 86400;

/* One distinct non-null value of a categorical column, as SQL literals. */
typedef struct level_spelling {
  size_t level;
  const char *literal, *normalized_literal; /* of x, and of lower(trim(x)) */
} level_spelling;

struct pp_column_syntax {
  const pp_column *column;
  const char *table, *name; /* as SQL identifiers */
  bool has_no_text;

  const char *expression;         /* of a number or date */
  pp_date_encoding date_encoding; /* of a date's `expression`; PP_NO_DATE for ISO text */
  bool is_boolean;                /* the numbers are written as 'true' and 'false' */

  size_t spelling_count;
  level_spelling *spellings;
  bool has_nulls;
};

static const char *format_identifier(pp_pool *pool, const char *name) {
  static const char *const BOOLEAN_LITERALS[] = {"true", "false", nullptr};
  bool needs_quotes = !*name || pp_is_digit(*name) ||
                      sqlite3_keyword_check(name, (int)strlen(name)) ||
                      pp_is_in_token_list(pp_make_text(name), BOOLEAN_LITERALS);
  for (const char *character = name; *character; character++)
    needs_quotes |= !pp_is_ascii_alpha(*character) && !pp_is_digit(*character) && *character != '_';
  return pp_format_string(pool, needs_quotes ? "\"%w\"" : "%s", name);
}

static pp_status step_query(pp_call *call, sqlite3_stmt *query, size_t row, bool *has_row) {
  if (row % ROWS_PER_POLL == 0)
    PP_TRY(pp_check_interrupt(&call->task));
  int code = sqlite3_step(query);
  *has_row = code == SQLITE_ROW;
  return pp_convert_result_code(call, code);
}

/* Sets `*number` to the scanner's value for the first result column, or NaN. */
static pp_status parse_number(const pp_column *column, sqlite3_stmt *query, double *number) {
  return pp_read_with_separators(sqlite3_column_value(query, 0),
                                 column->notation.decimal_separators, number,
                                 nullptr) == PP_PARSE_NO_MEMORY
             ? PP_NO_MEMORY
             : PP_OK;
}

static pp_status copy_column_text(pp_pool *pool, sqlite3_stmt *query, int column,
                                  const char **text) {
  pp_value value;
  PP_TRY(pp_convert_value(sqlite3_column_value(query, column), &value));
  *text = pp_copy_text(pool, value.type == PP_TEXT ? value.bytes : "", value.size);
  return pp_check_allocations(pool);
}

static pp_status collect_spellings(pp_call *call, pp_pool *pool, pp_column_syntax *syntax) {
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query,
                        "SELECT x, quote(x), quote(lower(trim(x))) FROM (SELECT DISTINCT %s "
                        "COLLATE BINARY AS x FROM %s) ORDER BY 3, 2",
                        syntax->name, syntax->table));
  for (size_t row = 0, capacity = 0;; row++) {
    bool has_row;
    pp_value label;
    PP_TRY(step_query(call, query, row, &has_row));
    if (!has_row)
      return PP_OK;
    PP_TRY(pp_convert_raw_label(sqlite3_column_value(query, 0), &label));
    const pp_levels *levels = syntax->column->levels;
    double level = pp_find_level(levels, label);
    if (pp_is_na_label(label) && level == (double)levels->names.count)
      level = NAN;
    level_spelling spelling = {isnan(level) ? levels->names.count : (size_t)level};
    if (sqlite3_column_type(query, 0) == SQLITE_NULL) {
      syntax->has_nulls = true;
    } else if (isnan(level) || pp_get_level_name(levels, level).type != PP_NULL) {
      PP_TRY(copy_column_text(pool, query, 1, &spelling.literal));
      PP_TRY(copy_column_text(pool, query, 2, &spelling.normalized_literal));
      PP_TRY(PP_RESERVE(pool, syntax->spellings, capacity, syntax->spelling_count + 1));
      syntax->spellings[syntax->spelling_count++] = spelling;
    }
  }
}

/* What prevents CAST from parsing a column's text. */
typedef struct text_features {
  bool has_text;
  pp_dictionary missing_tokens; /* the first two */
  pp_dictionary characters;     /* to be replaced */
} text_features;

static bool has_decimal_comma(const pp_column *column) {
  return (column->notation.decimal_separators & PP_BOTH_SEPARATORS) == PP_HAS_COMMAS;
}

/* Returns the text that CAST needs in place of one UTF-8 character of a number. */
static const char *get_replacement(const pp_column *column, pp_value character) {
  static const char *const MINUS_SIGNS[] = {"(", "−", "–", nullptr};
  if (pp_is_in_token_list(character, MINUS_SIGNS))
    return "-";
  if (*character.bytes == ',' && has_decimal_comma(column))
    return ".";
  if (strchr("kKmMB", *character.bytes))
    return *character.bytes == 'B' ? "e9" : (*character.bytes | ' ') == 'm' ? "e6" : "e3";
  return "";
}

/* CAST ignores a suffix, so only a multiplier matters after the last digit. */
static void collect_characters(pp_pool *pool, const pp_column *column, pp_value text,
                               pp_dictionary *characters) {
  size_t end = text.size;
  while (end > 0 && !pp_is_digit(text.bytes[end - 1]))
    end--;
  end += end + 1 == text.size && strchr("kKmMB", text.bytes[end]) &&
         *column->notation.unit != text.bytes[end];
  for (size_t i = 0, size; i < end && characters->values.count < MAX_REPLACED_CHARACTERS;
       i += size) {
    for (size = 1; i + size < end && (text.bytes[i + size] & 0xc0) == 0x80;)
      size++;
    if (!strchr(has_decimal_comma(column) ? "0123456789+-e" : "0123456789+-e.", text.bytes[i]) &&
        !(i > 0 && text.bytes[i] == 'E' && pp_is_digit(text.bytes[i - 1])))
      pp_intern_value(pool, characters,
                      (pp_value){.type = PP_TEXT, .bytes = text.bytes + i, .size = size});
  }
}

static pp_status collect_text_features(pp_call *call, pp_pool *pool, const pp_column_syntax *syntax,
                                       text_features *features) {
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query, "SELECT %s FROM %s WHERE typeof(%s) = 'text'", syntax->name,
                        syntax->table, syntax->name));
  for (size_t row = 0;; row++) {
    bool has_row;
    double number;
    pp_value text;
    PP_TRY(step_query(call, query, row, &has_row));
    if (!has_row)
      return pp_check_allocations(pool);
    PP_TRY(parse_number(syntax->column, query, &number));
    PP_TRY(pp_convert_value(sqlite3_column_value(query, 0), &text));
    features->has_text = true;
    if (!isnan(number))
      collect_characters(pool, syntax->column, pp_trim_value(text), &features->characters);
    else if (features->missing_tokens.values.count < 2)
      pp_intern_value(pool, &features->missing_tokens, text);
  }
}

/* Returns an expression for the column that is NULL where its text denotes a missing value. */
static const char *format_non_missing(pp_pool *pool, const char *name,
                                      const pp_value_list *missing_tokens) {
  if (missing_tokens->count == 0)
    return name;
  return missing_tokens->count == 1
             ? pp_format_string(pool, "nullif(%s, %Q)", name, pp_get_value(missing_tokens, 0).bytes)
             : pp_format_string(pool, "iif(%s GLOB '*[0-9]*', %s, NULL)", name, name);
}

static const char *format_cast(pp_pool *pool, const pp_column *column, const char *expression,
                               const pp_value_list *characters) {
  /* Points are removed before decimal commas become points. */
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < characters->count; i++) {
      pp_value character = pp_get_value(characters, i);
      const char *replacement = get_replacement(column, character);
      if ((*replacement != 0) == pass)
        expression =
            pp_format_string(pool, "replace(%s, %Q, %Q)", expression, character.bytes, replacement);
    }
  return pp_format_string(pool, "CAST(%s AS REAL)%s", expression,
                          *column->notation.unit == '%' ? " / 100" : "");
}

/* Sets `*expression` to syntax->name if the column has no text. */
static pp_status format_decimal_expression(pp_call *call, pp_pool *pool,
                                           const pp_column_syntax *syntax,
                                           const char **expression) {
  PP_SCOPED_POOL(scratch);
  text_features features = {};
  if (!syntax->has_no_text)
    PP_TRY(collect_text_features(call, &scratch, syntax, &features));
  const char *operand = format_non_missing(pool, syntax->name, &features.missing_tokens.values);
  *expression = features.has_text
                    ? format_cast(pool, syntax->column, operand, &features.characters.values)
                    : syntax->name;
  return pp_check_allocations(pool);
}

/* Returns the Unix day of a result column, or NaN. As in the scanner, 0 is a missing date. */
static double read_unix_day(sqlite3_stmt *query, int column) {
  double seconds = pp_read_date(sqlite3_column_value(query, column));
  bool is_zero = sqlite3_column_double(query, column) == 0;
  return seconds == 0 && is_zero ? NAN : floor(seconds / SECONDS_PER_DAY);
}

/* Sets `*is_accurate` to whether syntax->expression has the scanner's value in every row that has
 * one, and is NULL in all but `max_spurious_count` of the others. */
static pp_status check_expression(pp_call *call, const pp_column_syntax *syntax,
                                  size_t max_spurious_count, bool *is_accurate) {
  PP_SCOPED_STATEMENT(query);
  PP_TRY(pp_prepare_sql(call, &query, "SELECT %s, %s FROM %s", syntax->name, syntax->expression,
                        syntax->table));
  *is_accurate = true;
  for (size_t row = 0, spurious_count = 0; *is_accurate; row++) {
    bool has_row;
    PP_TRY(step_query(call, query, row, &has_row));
    if (!has_row)
      break;
    bool is_null = sqlite3_column_type(query, 1) == SQLITE_NULL;
    double expected, actual = sqlite3_column_double(query, 1);
    if (syntax->column->type == PP_DATE) {
      bool has_encoding = syntax->date_encoding == PP_NO_DATE ||
                          syntax->date_encoding == pp_get_date_encoding(actual);
      expected = read_unix_day(query, 0);
      actual = has_encoding ? read_unix_day(query, 1) : NAN;
    } else {
      PP_TRY(parse_number(syntax->column, query, &expected));
    }
    spurious_count += isnan(expected) && !is_null;
    *is_accurate = isnan(expected)
                       ? spurious_count <= max_spurious_count
                       : !is_null && fabs(actual - expected) <= RELATIVE_TOLERANCE * fabs(expected);
  }
  return PP_OK;
}

static const char BOOLEAN_FORMAT[] =
    "CASE lower(trim(%s)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END";

typedef enum operand_kind : uint8_t { RAW_VALUE, NUMBER, NONZERO_NUMBER } operand_kind;

/* The SQL that parses each notation of the scanner, in order of preference. Each %s is the operand.
 */
static const struct {
  pp_column_type type;
  operand_kind operand;
  pp_date_encoding date_encoding; /* of the result */
  const char *format;
} NOTATIONS[] = {
    {PP_NUMERIC, NUMBER, .format = "%s"},
    {PP_NUMERIC, RAW_VALUE,
     .format = "unixepoch(substr('00:00:00', 1, 8 - length(%s)) || %s) %% 86400"},
    {PP_NUMERIC, RAW_VALUE, .format = BOOLEAN_FORMAT},
    {PP_DATE, RAW_VALUE, .format = "date(%s)"},
    {PP_DATE, RAW_VALUE, .format = "date(%s || '-01')"},
    {PP_DATE, RAW_VALUE, .format = "date(replace(trim(%s), '/', '-'))"},
    {PP_DATE, NUMBER, .format = "date(%s, 'unixepoch')"},
    {PP_DATE, NONZERO_NUMBER, .format = "date(%s, 'unixepoch')"},
    {PP_DATE, NONZERO_NUMBER, .format = "date(%s / 1000, 'unixepoch')"},
    {PP_DATE, NONZERO_NUMBER, .format = "date(%s + 2415018.5)"}, /* a spreadsheet's serial days */
    {PP_DATE, NUMBER, PP_YEAR, .format = "%s"},
    {PP_DATE, NONZERO_NUMBER, PP_YEAR, .format = "%s"},
    {PP_DATE, NUMBER, PP_YYYYMMDD, .format = "%s"},
    {PP_DATE, NONZERO_NUMBER, PP_YYYYMMDD, .format = "%s"}};

static pp_status infer_expression(pp_call *call, pp_pool *pool, size_t value_count,
                                  pp_column_syntax *syntax, bool *is_accurate) {
  const char *operands[] = {
      [RAW_VALUE] = syntax->name, [NUMBER] = nullptr, [NONZERO_NUMBER] = nullptr};
  PP_TRY(format_decimal_expression(call, pool, syntax, &operands[NUMBER]));
  operands[NONZERO_NUMBER] = pp_format_string(pool, "nullif(%s, 0)", operands[NUMBER]);
  syntax->expression = syntax->name;
  *is_accurate = syntax->column->type == PP_NUMERIC && operands[NUMBER] == syntax->name;
  for (size_t i = 0; i < PP_ARRAY_LENGTH(NOTATIONS) && !*is_accurate; i++) {
    if (NOTATIONS[i].type != syntax->column->type)
      continue;
    const char *operand = operands[NOTATIONS[i].operand];
    syntax->expression = pp_format_string(pool, NOTATIONS[i].format, operand, operand);
    syntax->date_encoding = NOTATIONS[i].date_encoding;
    syntax->is_boolean = NOTATIONS[i].format == BOOLEAN_FORMAT;
    PP_TRY(pp_check_allocations(pool));
    PP_TRY(check_expression(call, syntax, (size_t)(MAX_SPURIOUS_FRACTION * (double)value_count),
                            is_accurate));
  }
  return PP_OK;
}

/* Returns null for an element of a vector. */
static const pp_input_column *find_input_column(const pp_source *source, size_t column_index) {
  const pp_header *header = source->sink->header;
  if (column_index < source->sink->elements.selected_count)
    return nullptr;
  const char *name = source->state.dataset.schema.columns[column_index].name;
  for (size_t j = 0; j < header->schema.column_count; j++)
    if (strcmp(header->columns[j].name, name) == 0)
      return &header->columns[j];
  return nullptr;
}

pp_status pp_infer_column_syntax(pp_call *call, pp_pool *pool, const pp_source *source,
                                 size_t column_index, pp_column_syntax **syntax) {
  const pp_dataset *dataset = &source->state.dataset;
  const pp_column *column = &dataset->schema.columns[column_index];
  const pp_input_column *input_column = find_input_column(source, column_index);
  *syntax = nullptr;
  if (!input_column)
    return PP_OK;
  pp_column_syntax inferred = {column, source->sink->relation->quoted_name,
                               format_identifier(pool, input_column->sql_name),
                               input_column->has_no_text};
  PP_TRY(pp_check_allocations(pool));
  bool is_accurate = true;
  if (column->type == PP_CATEGORICAL)
    PP_TRY(collect_spellings(call, pool, &inferred));
  else
    PP_TRY(infer_expression(call, pool,
                            pp_count_input_rows(dataset) -
                                pp_count_missing_in_column(dataset, column_index),
                            &inferred, &is_accurate));
  if (is_accurate)
    *syntax = pp_clone_memory(pool, &inferred, 1, sizeof inferred);
  return pp_check_allocations(pool);
}

/* The non-null values that a term lists. */
typedef struct literal_list {
  size_t count;
  const char *first_literal, *text;
} literal_list;

static literal_list list_literals(pp_pool *pool, const pp_column_syntax *syntax,
                                  const pp_rule_term *term, bool is_normalized) {
  literal_list list = {};
  sqlite3_str *text = sqlite3_str_new(nullptr);
  const char *previous_literal = "";
  for (const level_spelling *spelling = syntax->spellings;
       spelling && spelling < syntax->spellings + syntax->spelling_count; spelling++) {
    const char *literal = is_normalized ? spelling->normalized_literal : spelling->literal;
    if (pp_is_level_listed(term, spelling->level) && strcmp(literal, previous_literal) != 0) {
      sqlite3_str_appendf(text, "%s%s", list.count ? ", " : "", literal);
      list.first_literal = list.count++ ? list.first_literal : literal;
      previous_literal = literal;
    }
  }
  list.text = pp_finish_string(pool, text);
  return list;
}

static const char *format_level_term(pp_pool *pool, const pp_column_syntax *syntax,
                                     const pp_rule_term *term) {
  bool is_negated = term->comparison == PP_NOT_IN,
       is_null_listed = pp_is_level_listed(term, pp_count_levels(syntax->column)),
       should_match_null = syntax->has_nulls && is_null_listed != is_negated;
  literal_list list = list_literals(pool, syntax, term, false),
               normalized_list = list_literals(pool, syntax, term, true);
  const char *operand = syntax->name;
  if (normalized_list.count < list.count) {
    list = normalized_list;
    operand = pp_format_string(pool, "lower(trim(%s))", operand);
  }
  if (list.count == 0)
    return pp_format_string(pool, "%s IS %sNULL", operand, is_negated ? "NOT " : "");
  if (should_match_null && is_negated)
    return pp_format_string(pool, list.count == 1 ? "%s IS NOT %s" : "(%s IN (%s)) IS NOT 1",
                            operand, list.text);
  if (should_match_null)
    operand = pp_format_string(pool, "coalesce(%s, %s)", operand, list.first_literal);
  if (list.count == 1)
    return pp_format_string(pool, "%s %s %s", operand, is_negated ? "<>" : "=", list.text);
  return pp_format_string(pool, "%s %sIN (%s)", operand, is_negated ? "NOT " : "", list.text);
}

static const char *format_threshold(pp_pool *pool, const pp_column_syntax *syntax,
                                    double threshold) {
  if (syntax->column->type != PP_DATE)
    return pp_format_string(pool, "%.15g", threshold);
  sqlite3_str *builder = sqlite3_str_new(nullptr);
  pp_append_date(builder, threshold);
  const char *date = pp_finish_string(pool, builder);
  if (syntax->date_encoding == PP_NO_DATE || strlen(date) != strlen("YYYY-MM-DD"))
    return pp_format_string(pool, "%Q", date);
  return pp_format_string(pool, syntax->date_encoding == PP_YEAR ? "%.4s" : "%.4s%.2s%.2s", date,
                          date + strlen("YYYY-"), date + strlen("YYYY-MM-"));
}

const char *pp_format_term(pp_pool *pool, const pp_column_syntax *syntax,
                           const pp_rule_term *term) {
  if (syntax->column->type == PP_CATEGORICAL)
    return format_level_term(pool, syntax, term);
  if (syntax->is_boolean)
    return pp_format_string(pool, "lower(trim(%s)) = '%s'", syntax->name,
                            term->comparison == PP_LESS ? "false" : "true");
  return pp_format_string(
      pool, "%s %s %s", syntax->expression,
      term->comparison == PP_LESS ? "<" : ">=", format_threshold(pool, syntax, term->threshold));
}
