#include "ext/input/foreign_keys.h"

#include "ext/text/number_parser.h"

#include <string.h>

static const char *skip_whitespace_and_comments(const char *sql) {
  for (;;) {
    sql += strspn(sql, " \t\n\f\r");
    const char *terminator = !strncmp(sql, "--", 2)   ? "\n"
                             : !strncmp(sql, "/*", 2) ? "*/"
                                                      : nullptr;
    if (!terminator)
      return sql;
    const char *end = strstr(sql + 2, terminator);
    sql = end ? end + strlen(terminator) : sql + strlen(sql);
  }
}

static bool is_word_character(char character) {
  return pp_is_ascii_alpha(character) || pp_is_digit(character) || character == '_' ||
         character == '$' || character & 0x80;
}

/* Consumes a word, a quoted name or one other character. The token is empty at the end. */
static pp_value read_token(const char **sql) {
  const char *start = skip_whitespace_and_comments(*sql), *end = start + (*start != 0);
  if (*start && strchr("\"'`[", *start)) {
    char quote = (char)(*start == '[' ? ']' : *start);
    while (*end && (*end != quote || (quote != ']' && end[1] == quote)))
      end += 1 + (*end == quote);
    end += *end != 0;
  } else {
    while (is_word_character(*start) && is_word_character(*end))
      end++;
  }
  *sql = end;
  return (pp_value){.type = PP_TEXT, .bytes = start, .size = (size_t)(end - start)};
}

static void mark_column(pp_pool *pool, pp_value token, pp_header *header) {
  size_t quote_size = token.size > 1 && !is_word_character(*token.bytes), size = 0;
  char *name = pp_allocate_memory(pool, token.size + 1, 1);
  for (size_t i = quote_size; name && i + quote_size < token.size; i++) {
    name[size++] = token.bytes[i];
    i += quote_size && *token.bytes != '[' && token.bytes[i] == *token.bytes; /* doubled */
  }
  size_t j = pp_find_schema_column(&header->schema, name);
  if (j != PP_NO_COLUMN)
    header->columns[j].is_foreign_key = true;
}

/* A definition is `name ... REFERENCES ...` or `... FOREIGN KEY (names) REFERENCES ...`. */
static void parse_definitions(pp_pool *pool, const char *sql, pp_header *header) {
  pp_value first_token = {};
  bool is_key_list = false, is_constraint = false;
  int depth = 0;
  for (pp_value token = read_token(&sql); token.size > 0; token = read_token(&sql)) {
    char symbol = *token.bytes;
    depth += (symbol == '(') - (symbol == ')');
    if ((depth == 1 && symbol == ',') || depth == 0) {
      first_token.size = 0;
      is_constraint = false;
    } else if (pp_is_equal_ignoring_case(token, pp_make_text("FOREIGN"))) {
      is_key_list = is_constraint = true;
    } else if (pp_is_equal_ignoring_case(token, pp_make_text("REFERENCES"))) {
      is_key_list = false;
      if (!is_constraint)
        mark_column(pool, first_token, header);
    } else if (is_key_list && depth == 2 && symbol != '(' && symbol != ',') {
      mark_column(pool, token, header);
    } else if (first_token.size == 0 && symbol != '(') {
      first_token = token;
    }
  }
}

/* Searches the databases in SQLite's order: temp, main, then the attached ones. */
static pp_status find_database(pp_call *call, const char *table, const char **database) {
  for (int i = 0; (*database = sqlite3_db_name(call->db, i < 2 ? 1 - i : i)); i++) {
    int code = sqlite3_table_column_metadata(call->db, *database, table, nullptr, nullptr, nullptr,
                                             nullptr, nullptr, nullptr);
    if (code != SQLITE_ERROR)
      return pp_convert_result_code(call, code);
  }
  return PP_OK;
}

pp_status pp_find_foreign_keys(pp_call *call, const char *database, const char *table,
                               pp_header *header) {
  if (!database)
    PP_TRY(find_database(call, table, &database));
  if (!database) /* an eponymous virtual table */
    return PP_OK;
  const char *sql =
      pp_format_string(&call->pool,
                       "SELECT sql FROM \"%w\".sqlite_master WHERE type = 'table' AND "
                       "name = %Q COLLATE NOCASE AND sql NOT NULL",
                       database, table);
  PP_TRY(pp_check_allocations(&call->pool));
  PP_SCOPED_STATEMENT(query);
  int code = sqlite3_prepare_v2(call->db, sql, -1, &query, nullptr);
  if (code == SQLITE_OK)
    code = sqlite3_step(query);
  if (code != SQLITE_ROW) /* an authorizer may hide the schema */
    return code == SQLITE_AUTH ? PP_OK : pp_convert_result_code(call, code);
  const char *definition = (const char *)sqlite3_column_text(query, 0);
  if (!definition)
    return PP_NO_MEMORY;
  parse_definitions(&call->pool, definition, header);
  return pp_check_allocations(&call->pool);
}
