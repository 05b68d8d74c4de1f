/* Validates the sample tables and generated data that the other tests use. */
#include "tests/support/sql.h"

SQL_TEST(sample_script_is_idempotent_and_gives_published_sizes) {
  execute_sql(db, "%s", read_text_file("sql/data/samples.sql"));
  assert_rows(db, "406|392", "SELECT count(*), count(mpg + horsepower) FROM cars");
  assert_rows(db, "150\n150\n50",
              "SELECT count(*) FROM iris; SELECT count(*) FROM iris_fisher;"
              "SELECT count(*) FROM states");
}

/* The published means of Iris setosa. */
SQL_TEST(iris_fisher_matches_published_means) {
  assert_numbers(db, NUMBERS(5.006, 3.428, 1.462, 0.246), 1e-12,
                 "SELECT avg(sepal_length), avg(sepal_width), avg(petal_length), avg(petal_width)"
                 " FROM iris_fisher WHERE species = 'setosa'");
}

SQL_TEST(iris_versions_differ_in_two_rows) {
  assert_rows(db, "35\n38",
              "SELECT id FROM (SELECT rowid AS id, * FROM iris"
              " EXCEPT SELECT rowid, * FROM iris_fisher)");
}

SQL_TEST(cars_csv_matches_cars_table) {
  const char *rows = query_text(db, "SELECT printf('%%s,%%s,%%d,%%g,%%s,%%d,%%g,%%s', name,"
                                    " iif(mpg, printf('%%g', mpg), ''), cylinders, displacement,"
                                    " horsepower, weight, acceleration, origin) FROM cars");
  const char *header = query_text(db, "SELECT group_concat(name) FROM pragma_table_info('cars')");
  assert_string_equal(read_text_file("sql/data/cars.csv"), format_text("%s\n%s\n", header, rows));
}

/* 0.1 is more than four standard errors of each moment. */
SQL_TEST(generated_columns_are_independent_normals) {
  generate_table(db, "t", 5000, 2, "normal() + 4 * (j = 2)");
  assert_numbers(db, NUMBERS(5000, 0, 4, 1, 0), 0.1,
                 "SELECT count(*), avg(x1), avg(x2), avg(x1 * x1), avg(x1 * (x2 - 4)) FROM t");
}

SQL_TEST(same_seed_reproduces_random_values) {
  generate_table(db, "a", 10, 2, "uniform()");
  execute_sql(db, "SELECT seed(0)");
  generate_table(db, "b", 10, 2, "uniform()");
  assert_queries_equal(db, 0, "SELECT * FROM a", "SELECT * FROM b");
  execute_sql(db, "SELECT seed(1)");
  assert_true(query_number(db, "SELECT uniform()") != query_number(db, "SELECT x1 FROM a LIMIT 1"));
}
