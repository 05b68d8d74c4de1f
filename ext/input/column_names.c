#include "ext/input/column_names.h"

#include "ext/sqlite/conversion.h"

#include <string.h>

static bool is_lowercase(char character) {
  return character >= 'a' && character <= 'z';
}

static bool is_word_start(const char *position) {
  return !pp_is_ascii_alpha(position[-1]) ||
         (is_lowercase(position[-1]) && !is_lowercase(*position));
}

/* 'id', alone or after a known prefix as in 'PID' and 'custid'. Many other words end in it. */
static bool has_id_suffix(pp_value word) {
  static const char *const PREFIXES[] = {
      "account", "acct",   "c",      "case",    "cat",      "client",    "cust",        "customer",
      "device",  "doc",    "e",      "emp",     "employee", "event",     "f",           "g",
      "geo",     "group",  "gu",     "hh",      "invoice",  "item",      "member",      "movie",
      "o",       "obj",    "object", "order",   "p",        "passenger", "pat",         "patient",
      "person",  "player", "pm",     "post",    "prod",     "product",   "rec",         "record",
      "resp",    "row",    "s",      "sample",  "session",  "site",      "station",     "store",
      "student", "sub",    "subj",   "subject", "t",        "trans",     "transaction", "tx",
      "u",       "unique", "user",   "uu",      nullptr};
  if (word.size < 2 || sqlite3_strnicmp(word.bytes + word.size - 2, "id", 2))
    return false;
  word.size -= 2;
  return word.size == 0 || pp_is_in_token_list(word, PREFIXES);
}

/* As in 'No', 'NO.', 'order_no' and 'ORDER_NO'. 'NO', 'no' and 'mean_NO' may be nitric oxide. */
static bool is_number_abbreviation(const char *name, pp_value full_name, pp_value last_word) {
  if (!pp_is_equal_ignoring_case(last_word, pp_make_text("no")))
    return false;
  if (last_word.size == full_name.size)
    return last_word.bytes[2] == '.' || !strncmp(last_word.bytes, "No", 2);
  return is_lowercase(last_word.bytes[1]) || !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

bool pp_is_identifier_name(const char *name) {
  static const char *const NAMES[] = {"index",        "idx",         "row",  "rownames",
                                      "row.names",    "obs",         "#",    "phone_number",
                                      "phone number", "phonenumber", nullptr};
  static const char *const LAST_WORDS[] = {
      "key",   "code",      "nr",  "zip", "zipcode", "postcode", "postalcode", "plz",  "fips",
      "phone", "telephone", "tel", "fax", "ssn",     "isbn",     "sku",        nullptr};
  pp_value full_name = pp_trim_value(pp_make_text(name));
  full_name.size -= full_name.size > 1 && full_name.bytes[full_name.size - 1] == '.';
  if (full_name.size == 0)
    return false;
  const char *end = full_name.bytes + full_name.size, *word = end - 1;
  while (word > full_name.bytes && !is_word_start(word))
    word--;
  pp_value last_word = {.type = PP_TEXT, .bytes = word, .size = (size_t)(end - word)};
  bool starts_with_id = !sqlite3_strnicmp(full_name.bytes, "id_", 3);
  return pp_is_in_token_list(full_name, NAMES) || pp_is_in_token_list(last_word, LAST_WORDS) ||
         has_id_suffix(last_word) || starts_with_id ||
         is_number_abbreviation(name, full_name, last_word);
}

bool pp_is_exported_index(const pp_header *header, const pp_input_column *column) {
  static const char *const NAMES[] = {"?", "?_1", "C0", "...1", "level_0", nullptr};
  pp_value name = pp_trim_value(pp_make_text(column->sql_name));
  return !strncmp(name.bytes, "Unnamed: 0", strlen("Unnamed: 0")) ||
         (column == header->columns && (name.size == 0 || pp_is_in_token_list(name, NAMES)));
}

bool pp_is_r_index(const pp_header *header, const pp_input_column *column) {
  return column == header->columns && !strcmp(column->sql_name, "X") &&
         pp_find_schema_column(&header->schema, "Y") == PP_NO_COLUMN;
}

static bool has_suffix(pp_value word, const char *suffix) {
  size_t size = strlen(suffix);
  return word.size >= size && !sqlite3_strnicmp(word.bytes + word.size - size, suffix, (int)size);
}

pp_temporal_name pp_classify_temporal_name(const char *name) {
  static const char *const DATE_WORDS[] = {"day",    "dob",    "birthday", "datum",   "dt",
                                           "ts",     "epoch",  "created",  "updated", "modified",
                                           "joined", "signup", "hired",    "born",    nullptr};
  static const char *const LAST_DATE_WORDS[] = {"at", "on", nullptr};
  pp_temporal_name result = PP_NOT_TEMPORAL;
  for (const char *start = name, *end; *start; start = end + (end == start)) {
    for (end = start; pp_is_ascii_alpha(*end) && (end == start || !is_word_start(end));)
      end++;
    pp_value word = {PP_TEXT, .bytes = start, .size = (size_t)(end - start)};
    if (pp_is_equal_ignoring_case(word, pp_make_text("per"))) /* 'steps_per_day' is a rate */
      return PP_NOT_TEMPORAL;
    if (has_suffix(word, "date") || has_suffix(word, "datetime") || has_suffix(word, "timestamp") ||
        pp_is_in_token_list(word, DATE_WORDS) ||
        (start > name && !*end && pp_is_in_token_list(word, LAST_DATE_WORDS)))
      result = PP_DATE_NAME;
    else if (has_suffix(word, "time") && result < PP_TIME_NAME)
      result = PP_TIME_NAME;
    else if ((has_suffix(word, "year") || has_suffix(word, "yr")) && result < PP_YEAR_NAME)
      result = PP_YEAR_NAME;
  }
  return result;
}
