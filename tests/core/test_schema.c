#include "core/data/dictionary.h"
#include "core/data/schema.h"
#include "tests/support/schema.h"

TEST(columns_match_by_name_ignoring_case_and_whitespace) {
  PP_SCOPED_POOL(pool);
  pp_schema expected = create_schema(&pool, (const char *[]){"a", "b", "c"}, 3),
            actual = create_schema(&pool, (const char *[]){" b", "C ", nullptr, "A", "B"}, 5);
  size_t column_indices[3];
  assert_compare(pp_match_columns(&expected, &actual, column_indices), ==, PP_NO_COLUMN);
  assert_memory_equal(column_indices, ((size_t[]){3, 4, 1}), sizeof column_indices);
}

TEST(matching_reports_absent_and_doubly_matched_columns) {
  PP_SCOPED_POOL(pool);
  pp_schema expected = create_schema(&pool, (const char *[]){"a ", "a"}, 2),
            single = create_schema(&pool, (const char *[]){"b", "a"}, 2),
            unrelated = create_schema(&pool, (const char *[]){"b"}, 1);
  size_t column_indices[2];
  assert_compare(pp_match_columns(&expected, &single, column_indices), ==, 1);
  assert_compare(pp_match_columns(&expected, &unrelated, column_indices), ==, 0);
}

TEST(dictionary_assigns_indices_in_insertion_order) {
  PP_SCOPED_POOL(pool);
  pp_dictionary dictionary = {};
  assert_compare(pp_find_in_dictionary(&dictionary, pp_make_count(0)), ==, SIZE_MAX);
  for (size_t i = 0; i < 1000; i++)
    assert_compare(pp_intern_value(&pool, &dictionary, pp_make_count(7 * i)), ==, i);
  for (size_t i = 0; i < 1000; i++)
    assert_compare(pp_intern_value(&pool, &dictionary, pp_make_real(7 * (double)i)), ==, i);
  assert_compare(pp_find_in_dictionary(&dictionary, pp_make_text("7")), ==, SIZE_MAX);
}
