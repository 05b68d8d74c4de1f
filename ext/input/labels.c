#include "ext/input/labels.h"

#include <string.h>

bool pp_is_na_label(pp_value label) {
  label = pp_trim_value(label);
  return label.type == PP_TEXT && label.size == 2 && memcmp(label.bytes, "NA", 2) == 0;
}

pp_status pp_convert_raw_label(sqlite3_value *value, pp_value *converted) {
  PP_TRY(pp_convert_label(value, converted));
  pp_value raw;
  if (converted->type != PP_NULL)
    return PP_OK;
  PP_TRY(pp_convert_value(value, &raw));
  *converted = pp_is_na_label(raw) ? pp_make_text("NA") : *converted;
  return PP_OK;
}

static pp_status convert_color(sqlite3_value *value, pp_value *converted) {
  PP_TRY(pp_convert_raw_label(value, converted));
  pp_value text = pp_trim_value(*converted);
  double number;
  if (text.type == PP_TEXT && !pp_is_ascii_alpha(text.bytes[0]) &&
      pp_read_with_separators(value, PP_BOTH_SEPARATORS, &number, nullptr) == PP_PARSED_NUMBER)
    *converted = pp_make_numeric_value(number);
  return PP_OK;
}

static pp_status append_converted(pp_pool *pool, pp_value_list *list, sqlite3_value *value,
                                  pp_status (*convert)(sqlite3_value *, pp_value *)) {
  pp_value converted;
  PP_TRY(convert(value, &converted));
  pp_append_value(pool, list, converted);
  return PP_OK;
}

pp_status pp_collect_key(pp_pool *pool, void *target, sqlite3_value *value) {
  return append_converted(pool, target, value, pp_convert_value);
}

pp_status pp_collect_label(pp_pool *pool, void *target, sqlite3_value *value) {
  return append_converted(pool, target, value, pp_convert_raw_label);
}

/* Longer than any label that a plot or a report draws. */
constexpr int MAX_DISPLAY_BYTES = 192;

void pp_append_display_value(pp_pool *pool, pp_value_list *list, pp_value value) {
  char truncated[MAX_DISPLAY_BYTES + sizeof "0123456789abcdef"];
  if (value.type >= PP_TEXT && value.size > MAX_DISPLAY_BYTES)
    value = pp_trim_value(value);
  if (value.type >= PP_TEXT && value.size > MAX_DISPLAY_BYTES) {
    memcpy(truncated, value.bytes, MAX_DISPLAY_BYTES);
    sqlite3_snprintf(sizeof truncated - MAX_DISPLAY_BYTES, truncated + MAX_DISPLAY_BYTES, "%016llx",
                     (unsigned long long)pp_hash_value(value));
    value.bytes = truncated;
    value.size = sizeof truncated - 1;
  }
  pp_append_value(pool, list, value);
}

pp_status pp_collect_display_key(pp_pool *pool, void *target, sqlite3_value *value) {
  pp_value converted;
  PP_TRY(pp_convert_value(value, &converted));
  pp_append_display_value(pool, target, converted);
  return PP_OK;
}

pp_status pp_collect_display_label(pp_pool *pool, void *target, sqlite3_value *value) {
  pp_value converted;
  PP_TRY(pp_convert_raw_label(value, &converted));
  pp_append_display_value(pool, target, converted);
  return PP_OK;
}

pp_status pp_collect_color(pp_pool *pool, void *target, sqlite3_value *value) {
  pp_value converted;
  PP_TRY(convert_color(value, &converted));
  pp_append_display_value(pool, target, converted);
  return PP_OK;
}

void pp_resolve_color_values(pp_pool *pool, pp_decimal_separator separator, pp_value_list *colors) {
  pp_value_list raw = *colors;
  if (raw.heap_size == 0)
    return;
  *colors = (pp_value_list){};
  for (size_t i = 0; i < raw.count; i++) {
    pp_value converted = pp_get_value(&raw, i);
    pp_parsed_number parsed;
    bool is_number = converted.type == PP_TEXT && !pp_is_ascii_alpha(*converted.bytes) &&
                     pp_parse_formatted_number(pp_trim_value(converted), &parsed) &&
                     !parsed.bound_operator.type && pp_is_ambiguous_number(&parsed);
    pp_append_value(pool, colors,
                    is_number ? pp_make_numeric_value(parsed.values[separator]) : converted);
  }
  pp_free_value_list(pool, &raw);
}

static bool is_uppercase(char character) {
  return character >= 'A' && character <= 'Z';
}

/* 'NO' and 'OK' are words, not codes, so they do not make 'NA' a level. */
void pp_record_label(pp_na_flags *flags, pp_value label) {
  static const char *const WORDS[] = {"NO", "OK", nullptr};
  label = pp_trim_value(label);
  if (pp_is_na_label(label))
    flags->has_na = true;
  else if (label.type == PP_TEXT && label.size == 2 && is_uppercase(label.bytes[0]) &&
           is_uppercase(label.bytes[1]))
    flags->has_two_letter_code = flags->has_two_letter_code || !pp_is_in_token_list(label, WORDS);
  else
    flags->has_other_label |=
        label.type != PP_NULL && !(label.type == PP_TEXT && pp_is_missing_token(label));
}

void pp_record_labels(pp_na_flags *flags, const pp_value_list *labels) {
  for (size_t i = 0; i < labels->count && !flags->has_other_label; i++)
    pp_record_label(flags, pp_get_value(labels, i));
}

bool pp_has_na_level(const pp_value_list *labels) {
  pp_na_flags flags = {};
  pp_record_labels(&flags, labels);
  return pp_is_na_level(flags);
}

void pp_nullify_na_labels(pp_value_list *labels) {
  for (size_t i = 0; i < labels->count; i++)
    if (labels->types[i] == PP_TEXT && pp_is_na_label(pp_get_value(labels, i)))
      labels->types[i] = PP_NULL;
}

pp_status pp_nullify_na_class(pp_call *call, pp_dataset *dataset) {
  for (size_t i = 0; dataset->summary && i < dataset->classes.count; i++)
    if (pp_is_na_label(pp_get_value(&dataset->classes, i)))
      return pp_set_input_error(&call->task,
                                "'NA' was counted as a class before later rows showed that it "
                                "is a missing value; pass nullif(class, 'NA') to pp_state");
  pp_nullify_na_labels(&dataset->classes);
  return PP_OK;
}
