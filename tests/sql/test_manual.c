/* Executes the SQL of every manual page and example in the sqlite3 shell ($SQLITE_SHELL). A plain
 * or `text` block directly after an `sql` block is expected output, and must occur in the shell's
 * output. Table borders and whitespace are ignored, numbers may be rounded, and "..." is a
 * wildcard. */
#include "tests/support/sql.h"

#include <glob.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_END "(end of block)"
#define ERROR_TOKEN "(error)"

constexpr int MAX_BLOCKS = 100;

typedef struct code_block {
  const char *sql;
  const char *output; /* null if no output is documented */
} code_block;

static bool has_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns the text before `delimiter`, and advances `*text` past the delimiter. */
static char *consume_until(const char **text, const char *delimiter) {
  const char *start = *text, *end = strstr(start, delimiter);
  assert_contains(start, delimiter);
  *text = end + strlen(delimiter);
  return format_text("%.*s", (int)(end - start), start);
}

static size_t read_blocks(const char *page, code_block *blocks) {
  size_t block_count = 0;
  for (; strstr(page, "```sql\n"); block_count++) {
    assert_compare(block_count, <, MAX_BLOCKS);
    consume_until(&page, "```sql\n");
    blocks[block_count] = (code_block){.sql = consume_until(&page, "```")};
    page += strspn(page, " \n");
    if (has_prefix(page, "```\n") || has_prefix(page, "```text\n")) {
      consume_until(&page, "\n");
      blocks[block_count].output = consume_until(&page, "```");
    }
  }
  return block_count;
}

static char *replace_regex(const char *text, const char *pattern, const char *replacement) {
  regex_t regex;
  assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE), 0);
  sqlite3_str *builder = sqlite3_str_new(nullptr);
  regmatch_t match;
  for (int flags = 0; regexec(&regex, text, 1, &match, flags) == 0; flags = REG_NOTBOL) {
    sqlite3_str_appendf(builder, "%.*s%s", (int)match.rm_so, text, replacement);
    text += match.rm_eo;
  }
  regfree(&regex);
  char *result =
      format_text("%s%s", sqlite3_str_length(builder) ? sqlite3_str_value(builder) : "", text);
  sqlite3_free(sqlite3_str_finish(builder));
  return result;
}

/* Returns the tokens of `output`, each followed by one space, without the formatting that varies
 * between shell modes and versions. */
static const char *normalize_output(const char *output) {
  output = replace_regex(output, "^(Parse e|Runtime e|E)rror[^:]*:", ERROR_TOKEN);
  const char *separator_pattern = "([[:space:]|]|[-+]{2,}|\xe2[\x94\x95][\x80-\xbf])+";
  output = replace_regex(format_text("%s ", output), separator_pattern, " ");
  return output + strspn(output, " ");
}

static const char *skip_token(const char *tokens) {
  return strchr(tokens, ' ') + 1;
}

/* Returns the positional value of the last digit of `number`, such as 0.01 for "1.25". */
static double compute_last_digit_unit(const char *number) {
  const char *point = number + strcspn(number, ".e ");
  size_t decimal_count = *point == '.' ? strspn(point + 1, "0123456789") : 0;
  const char *exponent = point + strcspn(point, "e ");
  return pow(10, (*exponent == 'e' ? strtod(exponent + 1, nullptr) : 0) - (double)decimal_count);
}

static bool is_matching_token(const char *expected, const char *actual) {
  char *expected_end, *actual_end;
  double rounded = strtod(expected, &expected_end), value = strtod(actual, &actual_end);
  bool is_numeric = *expected_end == ' ' && *actual_end == ' ';
  return strncmp(expected, actual, skip_token(expected) - expected) == 0 ||
         (is_numeric &&
          fabs(value - rounded) <= compute_last_digit_unit(expected) / 2 + 1e-9 * fabs(value));
}

static bool has_token_sequence(const char *expected, const char *actual) {
  const char *expected_start = expected, *actual_start = actual;
  while (*expected) {
    if (has_prefix(expected, "... ")) {
      expected = expected_start = skip_token(expected);
      actual_start = actual;
    } else if (!*actual) {
      return false;
    } else if (is_matching_token(expected, actual)) {
      expected = skip_token(expected);
      actual = skip_token(actual);
    } else {
      expected = expected_start;
      actual = actual_start = skip_token(actual_start);
    }
  }
  return true;
}

static bool is_expected_output(const char *expected, const char *actual) {
  expected = normalize_output(expected ? expected : "");
  actual = normalize_output(actual);
  return has_token_sequence(expected, actual) &&
         (strstr(expected, ERROR_TOKEN) || !strstr(actual, ERROR_TOKEN));
}

/* Examples write files, so they run in a temporary copy of sql/. Returns the shell's output. */
static const char *run_in_shell(const code_block *blocks, size_t block_count, int *status) {
  char *directory = mkdtemp(format_text("%s/ppfisher-XXXXXX", P_tmpdir));
  assert_non_null(directory);
  const char *command =
      format_text("cp -R sql %s && cp '%s' %s/ppfisher.so && cd %s && LD_LIBRARY_PATH=. "
                  "%s -init /dev/null -header >output 2>&1",
                  directory, get_extension_path(), directory, directory, get_shell_command());
  FILE *input = popen(command, "w");
  assert_non_null(input);
  fputs(".load ./ppfisher\n.read sql/data/samples.sql\n", input);
  for (size_t i = 0; i < block_count; i++)
    fprintf(input, "%s\n.print " BLOCK_END "\n", blocks[i].sql);
  *status = pclose(input);
  const char *actual = read_text_file(format_text("%s/output", directory));
  assert_int_equal(system(format_text("rm -r %s", directory)), 0);
  return actual;
}

static void check_documented_output(void **state) {
  const char *path = *state, *text = read_text_file(path);
  code_block blocks[MAX_BLOCKS] = {{.sql = format_text(".read %s", path)}};
  size_t block_count = strstr(path, ".md") ? read_blocks(text, blocks) : 1;
  int status, mismatch_count = 0;
  bool has_error = false;
  const char *remaining_output = run_in_shell(blocks, block_count, &status);
  for (const code_block *example = blocks; example < blocks + block_count; example++) {
    const char *actual = consume_until(&remaining_output, BLOCK_END "\n");
    has_error |= strstr(normalize_output(actual), ERROR_TOKEN) != nullptr;
    if (!is_expected_output(example->output, actual)) {
      fprintf(stderr, "%s has\n%s\n%s\nbut the shell printed\n%s\n", path, example->sql,
              example->output ? example->output : "", actual);
      mismatch_count++;
    }
  }
  assert_int_equal(mismatch_count, 0);
  assert_string_equal(remaining_output, "");
  assert_true(status == 0 || has_error);
}

TEST(output_comparison_rejects_only_mismatches) {
  const char *actual = "k|value\n1|1.34329\n2|0.58251\n3|2.61e-16\n";
  assert_true(is_expected_output("│ k │ value │\n├───┼───┤\n│ 1 │ 1.3433 │", actual));
  assert_true(is_expected_output("k  value\n--  -----\n...\n3  2.6e-16", actual));
  assert_false(is_expected_output("1 1.3432", actual));
  assert_false(is_expected_output("3 2.7e-16", actual));
  assert_false(is_expected_output("k eigenvalue", actual));
  assert_false(is_expected_output("1 1.3433 3", actual));
  assert_false(is_expected_output("2 0.58 ... 1 1.34", actual));

  const char *error = "1\nRuntime error near line 7: no such table\n";
  assert_true(is_expected_output("Error: no such table", error));
  assert_false(is_expected_output("1", error));
  assert_false(is_expected_output(nullptr, error));
}

TEST_MAIN() {
  glob_t files;
  const char *pattern = "{README.md,core/*.md,sql/manual/*.md,sql/*.sql,sql/examples/*.sql}";
  if (glob(pattern, GLOB_BRACE, nullptr, &files) != 0)
    return EXIT_FAILURE;
  for (char **path = files.gl_pathv; *path; path++)
    if (!strstr(*path, ".md") || strstr(read_text_file(*path), "```sql\n"))
      register_test((struct CMUnitTest){*path, check_documented_output, .initial_state = *path},
                    __LINE__);
  int failure_count = run_registered_tests();
  globfree(&files);
  return failure_count;
}
