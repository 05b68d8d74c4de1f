/* Parses rendered plots, and compares marker positions with the axis tick labels. */
#include "tests/support/sql.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef _WIN32
#include <fcntl.h>
#include <unistd.h>
#endif

#define SVG "\"format\": \"svg\""

static const char *const KINDS[] = {"scatter", "histogram", "pairs", "scree", "loadings"};
static const char *const FORMATS[] = {"text", "svg"};

static const char *render_plot(sqlite3 *db, const char *table, const char *options) {
  return query_text(db, "SELECT pp_plot('%s', '{%s}')", table, options);
}

static int count_occurrences(const char *text, const char *substring) {
  int count = 0;
  for (size_t size = strlen(substring); *text; text++)
    count += *text == *substring && strncmp(text, substring, size) == 0;
  return count;
}

static double parse_number_after(const char *text, const char *prefix) {
  text = strstr(text, prefix);
  assert_non_null(text);
  return strtod(text + strlen(prefix), nullptr);
}

typedef struct axis_scale {
  double origin, unit; /* in pixels */
} axis_scale;

/* Derives the scale from the tick labeled 0 and the next tick. The x axis labels are centered. */
static axis_scale read_scale(const char *svg, char axis) {
  const char *zero = strstr(
      svg, format_text("\"%s\" font-size=\"12\" fill=\"#555\">0<", axis == 'x' ? "middle" : "end"));
  assert_non_null(zero);
  while (*zero != '<')
    zero--;
  const char *next = strstr(zero + 1, "<text"), *attribute = format_text(" %c=\"", axis);
  double origin = parse_number_after(zero, attribute), baseline = axis == 'x' ? 0 : 4;
  return (axis_scale){origin - baseline, (parse_number_after(next, attribute) - origin) /
                                             parse_number_after(next, ">")};
}

/* Creates the table marks(x, y) with the center of each circle in axis units. */
static void read_markers(sqlite3 *db, const char *svg) {
  axis_scale x = read_scale(svg, 'x'), y = read_scale(svg, 'y');
  execute_sql(db, "DROP TABLE IF EXISTS marks; CREATE TABLE marks (x, y)");
  for (const char *cursor = svg; (cursor = strstr(cursor + 1, "<circle"));)
    execute_sql(db, "INSERT INTO marks VALUES (%f, %f)",
                (parse_number_after(cursor, "cx=\"") - x.origin) / x.unit,
                (parse_number_after(cursor, "cy=\"") - y.origin) / y.unit);
}

/* Asserts that tags are balanced, and that text and attributes contain no characters that XML
 * forbids. */
static void assert_well_formed(const char *svg) {
  int depth = 0;
  bool is_in_tag = false;
  for (const char *cursor = svg; *cursor; cursor++) {
    assert_true((unsigned char)*cursor >= ' ' || *cursor == '\n');
    assert_true(*cursor != '&' || cursor[1] == '#');
    if (*cursor != '<' && *cursor != '>')
      continue;
    assert_int_equal(is_in_tag, *cursor == '>');
    is_in_tag = !is_in_tag;
    depth += is_in_tag ? (cursor[1] == '/' ? -1 : 1) : -(cursor[-1] == '/');
    assert_true(depth > 0 || strlen(cursor) <= strlen("</svg>\n"));
  }
  assert_int_equal(depth, 0);
}

static int measure_max_line_width(const char *text) {
  int max_width = 0;
  for (int width = 0; *text; text++) {
    width = *text == '\n' ? 0 : width + ((*text & 0xc0) != 0x80);
    max_width = width > max_width ? width : max_width;
  }
  return max_width;
}

SQL_TEST(svg_marker_positions_match_scores) {
  read_markers(db, render_plot(db, "states", SVG));
  assert_queries_equal(db, 0.005, "SELECT * FROM marks", "SELECT p1, p2 FROM pp_project('states')");
  read_markers(db, render_plot(db, "states", SVG ", \"index\": \"pca\", \"directions\": [3, 1]"));
  assert_queries_equal(db, 0.005, "SELECT * FROM marks",
                       "SELECT p3, p1 FROM pp_project('states', 'pca')");
}

SQL_TEST(text_marker_positions_match_scores) {
  execute_sql(db, "CREATE TABLE kite (a, b, corner);"
                  "INSERT INTO kite VALUES (-10, 0, 'w'), (10, 0, 'x'), (0, -4, 'y'), (0, 4, 'z')");
  const char *rendered =
      render_plot(db, "kite", "\"index\": \"pca\", \"scale\": false, \"color\": \"corner\"");
  assert_contains(
      rendered, "corner: ● w  + x  △ y  ■ z\n     p2: b (r = 1.00)\n"
                "    4┤                          ■\n...\n"
                "    0┤ ●                                                 +\n...\n"
                "   −4┤                          △\n"
                "     └─┬────────────┬───────────┬────────────┬───────────┬─\n"
                "      −10          −5           0            5           10\n...p1: a (r = 1.00)");
}

SQL_TEST(every_plot_kind_renders_valid_text_and_svg) {
  for (size_t i = 0; i < ARRAY_LENGTH(KINDS); i++) {
    const char *options =
        format_text("\"kind\": \"%s\", \"color\": \"species\", \"label\": \"species\", "
                    "\"replicates\": 60",
                    KINDS[i]);
    const char *text = render_plot(db, "iris", options);
    assert_contains(text, "jf2 of iris...150 rows");
    assert_int_equal(measure_max_line_width(text), 60);
    assert_well_formed(render_plot(db, "iris", format_text(SVG ", %s", options)));
  }
}

SQL_TEST(axis_titles_list_most_correlated_variables) {
  const char *title = query_text(
      db, "SELECT format('p1: %%s (r = %%.2f), ', variable, correlation) FROM pp_vectors('cars') "
          "WHERE k = 1 ORDER BY abs(correlation) DESC LIMIT 1");
  assert_contains(render_plot(db, "cars", ""),
                  format_text("392 rows, 14 incomplete left out...%s", title));
}

/* x3 separates the two groups, and the nearly collinear x1 and x2 have the largest coefficients. */
SQL_TEST(axis_titles_ignore_nearly_collinear_variables) {
  generate_table(db, "t", 400, 4, "normal() + 6 * (j = 3) * (i % 2)");
  execute_sql(db, "UPDATE t SET x2 = x1 + x2 / 1000");
  assert_rows(db, "x1\nx2",
              "SELECT variable FROM pp_vectors('t') WHERE k = 1 AND abs(standardized) > 3");
  const char *rendered = render_plot(db, "t", "\"directions\": [1]");
  assert_contains(rendered, "p1: x3 (r = ");
  assert_null(strstr(rendered, "Note"));
  assert_contains(render_plot(db, "t", "\"kind\": \"loadings\", \"directions\": [1]"),
                  "coefficient\nx3 ...█...«");
}

/* The columns share a common size factor, and the groups differ only in x1 - x2. */
SQL_TEST(contrast_axis_title_lists_both_variables) {
  generate_table(db, "t", 400, 3, "normal() + (j < 3) * (3 - 2 * j) * 4 * (i % 2)");
  execute_sql(db, "UPDATE t SET x1 = x1 + rowid / 10.0, x2 = x2 + rowid / 10.0");
  const char *rendered = render_plot(db, "t", "\"directions\": [1]");
  assert_true(strstr(rendered, "p1: x1 relative to x2\n") ||
              strstr(rendered, "p1: x2 relative to x1\n"));
}

SQL_TEST(notes_appear_once_and_only_when_relevant) {
  assert_contains(render_plot(db, "cars", ""), "Note on cylinders: only 5");
  assert_null(strstr(render_plot(db, "iris", ""), "Note"));
  assert_null(strstr(render_plot(db, "cars", "\"index\": \"pca\", \"directions\": [2]"), "Note"));

  generate_table(db, "coded", 200, 8, "normal() > 0");
  const char *rendered =
      render_plot(db, "coded", "\"kind\": \"loadings\", \"directions\": [1,2,3,4,5,6,7,8]");
  assert_contains(rendered, "Note on x1, x2, x3, x4 and 4 more: only 2");
  assert_int_equal(count_occurrences(rendered, "Note"), 1);
}

SQL_TEST(outliers_are_clamped_to_plot_boundary) {
  generate_table(db, "t", 500, 2, "uniform() * j");
  execute_sql(db, "CREATE TABLE fit AS SELECT pp_model('t', 'pca') AS model;"
                  "INSERT INTO t VALUES (900, 0), (0, -700), (0, 5000)");
  const char *svg = query_text(db, "SELECT pp_plot('t', model, '{" SVG "}') FROM fit");
  assert_contains(svg,
                  format_text("3 far rows are drawn at the edge...%s.<",
                              query_text(db, "SELECT format('%%.3g', max(max(abs(p1), abs(p2)))) "
                                             "FROM fit, pp_project('t', model)")));
  read_markers(db, svg);
  assert_queries_equal(db, 0.005, "SELECT * FROM marks WHERE rowid <= 500",
                       "SELECT p1, p2 FROM fit, pp_project('t', model) WHERE id <= 500");
  assert_rows(
      db, "3|1|1",
      "SELECT count(*), min(abs(x) > near), max(abs(x)) < 1.3 * near FROM marks, "
      "(SELECT 0.95 * max(abs(x)) AS near FROM marks WHERE rowid <= 500) WHERE marks.rowid > 500");
  assert_contains(
      query_text(db, "SELECT pp_plot('t', model, '{\"kind\": \"histogram\"}') FROM fit"),
      "╎...3 far rows");

  generate_table(db, "normal", 5000, 2, "normal()");
  assert_null(strstr(render_plot(db, "normal", "\"index\": \"pca\""), "far row"));
}

SQL_TEST(most_extreme_rows_are_labeled) {
  const char *farthest =
      query_text(db, "SELECT state FROM pp_project('states') JOIN states s ON s.rowid = id "
                     "ORDER BY abs(p2) DESC LIMIT 1");
  const char *text = render_plot(db, "states", "\"label\": \"state\"");
  assert_contains(text, format_text("•←%s", farthest));
  assert_in_range(count_occurrences(text, "←") + count_occurrences(text, "→"), 3, 10);
  assert_contains(render_plot(db, "states", SVG ", \"label\": \"state\""),
                  format_text(">%s<", farthest));
}

/* Sums the heights, in rows, of the bars in the path element that starts with `opening_tag`. */
static double sum_bar_counts(const char *svg, const char *opening_tag) {
  double unit = -read_scale(svg, 'y').unit, row_count = 0;
  const char *bars = strstr(strstr(svg, ">rows<"), opening_tag);
  assert_non_null(bars);
  for (const char *cursor = strstr(bars, " d="); *cursor != '>'; cursor++)
    row_count += *cursor == 'v' ? strtod(cursor + 1, nullptr) / unit : 0;
  return row_count;
}

SQL_TEST(histogram_bars_sum_to_row_count) {
  const char *svg = render_plot(db, "iris",
                                SVG ", \"kind\": \"histogram\", \"directions\": [1], "
                                    "\"color\": \"species\"");
  double row_count = sum_bar_counts(svg, "<path fill=\"#0072b2\"");
  assert_near(row_count, 50, 0.1);
}

SQL_TEST(one_direction_gives_a_histogram) {
  execute_sql(db, "CREATE VIEW two AS SELECT * FROM iris WHERE species <> 'setosa'");
  const char *lda = "\"index\": \"lda\", \"class\": \"species\"";
  assert_contains(render_plot(db, "two", lda),
                  "species: ● versicolor  + virginica\n...rows...curve");
  assert_string_equal(render_plot(db, "two", lda),
                      render_plot(db, "two", format_text("%s, \"kind\": \"histogram\"", lda)));
  assert_contains(render_plot(db, "iris", "\"directions\": [2]"), "rows...█...p2: ");
}

SQL_TEST(legends_show_categories_and_color_scales) {
  assert_contains(render_plot(db, "cars", "\"color\": [\"cylinders\", \"weight\"]"),
                  "cylinders: ● 3  + 4  △ 5  ■ 6  × 8...under 1%...");
  assert_contains(render_plot(db, "cars", "\"color\": \"weight\""),
                  "weight: 1613 ····░░░░▒▒▒▒▓▓▓▓████ 5140\n");
  assert_contains(render_plot(db, "cars", "\"color\": \"name\""), "ford pinto...· 288 more");

  execute_sql(db, "CREATE VIEW v AS SELECT *, CASE rowid WHEN 1 THEN NULL WHEN 2 THEN 9e9 "
                  "WHEN 3 THEN -9e999 ELSE rowid - 100 END AS shade FROM iris");
  const char *options = "\"exclude\": [\"shade\"], \"color\": [\"shade\", \"species\"]";
  assert_contains(render_plot(db, "v", options), "shade: −96 ·...█ ≥49  ? missing...species:");
  assert_well_formed(render_plot(db, "v", format_text(SVG ", %s", options)));
}

SQL_TEST(text_columns_give_same_plot_as_numeric_columns) {
  const char *options = SVG ", \"color\": [\"weight\", \"cylinders\", \"origin\"], "
                            "\"label\": \"name\"";
  const char *numeric_plot = render_plot(db, "cars", options);
  execute_sql(db, "CREATE TEMP TABLE cars (name TEXT, mpg TEXT, cylinders TEXT, displacement TEXT, "
                  "horsepower TEXT, weight TEXT, acceleration TEXT, origin TEXT);"
                  "INSERT INTO temp.cars SELECT * FROM main.cars;"
                  "UPDATE temp.cars SET mpg = ifnull(mpg, 'NA'), weight = ' ' || weight");
  assert_string_equal(render_plot(db, "cars", options), numeric_plot);
}

SQL_TEST(labels_are_escaped_and_sanitized) {
  /* The labels contain an escape sequence, a line feed, an invalid byte, a truncated and an
   * overlong UTF-8 sequence, a surrogate, a bidirectional override, a NUL, a combining accent, a
   * wide character and an emoji. */
  execute_sql(db, "CREATE VIEW \"<i>\" AS SELECT sepal_length AS \"a<b&c\", petal_length, "
                  "CAST(CASE rowid %% 4 WHEN 0 THEN '</text><script>\"' "
                  "WHEN 1 THEN x'411b5b33316d0a42' WHEN 2 THEN x'43ffe28244c0afeda080e280ae0045' "
                  "ELSE 'e' || char(769, 20307, 128512) END AS TEXT) AS tag FROM iris");
  const char *options = "\"color\": \"tag\", \"label\": \"tag\"";
  for (size_t i = 0; i < ARRAY_LENGTH(FORMATS); i++) {
    const char *rendered =
        render_plot(db, "<i>", format_text("%s, \"format\": \"%s\"", options, FORMATS[i]));
    assert_contains(rendered, "A�[31m B...C��D����E...e\u0301体😀");
    assert_null(strchr(rendered, '\033'));
  }
  const char *svg = render_plot(db, "<i>", format_text(SVG ", %s", options));
  assert_well_formed(svg);
  assert_contains(svg, "<title>jf2 of &#60;i&#62;<...&#60;script&#62;&#34;...a&#60;b&#38;c");

  execute_sql(db, "CREATE VIEW long AS SELECT *, format('%%.5000c', 'é') AS tag FROM iris");
  assert_contains(render_plot(db, "long", options), "éé…");
  assert_int_equal(measure_max_line_width(render_plot(db, "long", options)), 60);
}

SQL_TEST(tick_labels_are_compact_at_any_scale) {
  static const char *const CASES[][2] = {{"1e-150", "e-150"}, {"1e4", "0k"}, {"1e150", "e150"}};
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++) {
    execute_sql(db,
                "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT petal_length * %s a, "
                "sepal_width * %s b FROM iris",
                CASES[i][0], CASES[i][0]);
    assert_contains(render_plot(db, "v", "\"index\": \"pca\", \"scale\": false"),
                    format_text("┬─...2%s ", CASES[i][1]));
  }
}

SQL_TEST(loadings_list_the_leading_variables) {
  const char *row = query_text(
      db, "SELECT format('cylinders   %%.2f ...│███...%%.2f ', correlation, standardized) "
          "FROM pp_vectors('cars') WHERE k = 1 AND variable = 'cylinders'");
  assert_contains(render_plot(db, "cars", "\"kind\": \"loadings\""),
                  format_text("p1...correlation...coefficient\n   %s...\np2", row));
  generate_table(db, "wide", 60, 30, "normal()");
  assert_contains(render_plot(db, "wide", "\"kind\": \"loadings\", \"index\": \"pca\""),
                  "The leading 16 of 30 variables");
  assert_contains(render_plot(db, "wide", "\"kind\": \"scree\", \"index\": \"pca\""),
                  "The first 25 of 30 directions");
}

SQL_TEST(scree_plot_shows_critical_values) {
  const char *options = "\"kind\": \"scree\", \"replicates\": 99, \"alpha\": 0.1";
  const char *svg = render_plot(db, "iris", format_text(SVG ", %s", options));
  axis_scale y = read_scale(svg, 'y');
  execute_sql(db, "CREATE TABLE dashes (y)");
  const char *cursor = strstr(strstr(svg, ">eigenvalue<"), "dasharray");
  for (; *cursor != '>'; cursor++)
    if (*cursor == 'L')
      execute_sql(db, "INSERT INTO dashes VALUES (%f)",
                  (parse_number_after(cursor, " ") - y.origin) / y.unit);
  assert_queries_equal(db, 0.001, "SELECT y FROM dashes",
                       format_text("SELECT critical_lambda FROM pp_test('iris', '{%s}')", options));

  int noise_count =
      (int)query_number(db, "SELECT sum(is_noise) FROM pp_test('iris', '{%s}')", options);
  const char *text = render_plot(db, "iris", options);
  assert_contains(text, "noise threshold (10%)...1.24");
  assert_int_equal(count_occurrences(text, "○"), noise_count + 1);
  int legend_key_count =
      count_occurrences(text, "● structure") + count_occurrences(text, "▲ structure");
  assert_int_equal(count_occurrences(text, "●") + count_occurrences(text, "▲"),
                   4 - noise_count + legend_key_count);

  generate_table(db, "noise", 60, 2, "normal()");
  assert_contains(render_plot(db, "noise", "\"kind\": \"scree\", \"alpha\": 0.01"),
                  "cannot tell any direction");
}

/* Skewed columns are non-normal regardless of their eigenvalues. The test for fobi is two-sided. */
SQL_TEST(significant_direction_below_threshold_is_annotated) {
  generate_table(db, "skewed", 300, 6, "exp(normal() / 2)");
  const char *options = "\"kind\": \"scree\", \"replicates\": 99";
  int below_threshold_count =
      (int)query_number(db,
                        "SELECT sum(NOT is_noise AND eigenvalue < critical_lambda) "
                        "FROM pp_test('skewed', '{%s}')",
                        options);
  assert_compare(below_threshold_count, >, 0);
  const char *rendered = render_plot(db, "skewed", options);
  assert_int_equal(count_occurrences(rendered, "▲"), below_threshold_count + 1);
  assert_int_equal(count_occurrences(rendered, "A triangle is structure"), 1);
  generate_table(db, "groups", 200, 2, "normal() + 6 * (j = 1) * (i % 2)");
  assert_null(strstr(render_plot(db, "groups", options), "triangle"));

  generate_table(db, "flat", 400, 2, "uniform()");
  assert_contains(render_plot(db, "flat", format_text("%s, \"index\": \"fobi\"", options)),
                  "structure can lie far below 1");
}

SQL_TEST(plot_accepts_states_and_models) {
  const char *options = "{\"key\": \"name\", \"color\": \"cylinders\", \"label\": \"name\"}";
  const char *table_plot = query_text(db, "SELECT pp_plot('cars', '%s')", options);
  const char *state_plot =
      query_text(db, "SELECT pp_plot(pp_fit('cars', '%s'), '%s')", options, options);
  const char *model_plot =
      query_text(db, "SELECT pp_plot('cars', pp_model('cars'), '%s')", options);
  assert_string_equal(strchr(state_plot, '\n'), strchr(table_plot, '\n'));
  assert_contains(model_plot, "jf2 applied to cars");
  assert_contains(query_text(db, "SELECT pp_plot('states', model, json_object('color', color)) "
                                 "FROM pp_views('states') WHERE color ISNULL LIMIT 1"),
                  "A view of states");
  assert_memory_equal(strchr(model_plot, '\n'), strchr(table_plot, '\n'),
                      strlen(strchr(model_plot, '\n')));

  assert_contains(
      query_text(db,
                 "SELECT pp_plot(pp_state('lda', species, petal_length, sepal_width)) FROM iris"),
      "class: ● setosa");
  assert_rows(db, "NULL", "SELECT pp_plot(pp_state('jf2', mpg, weight)) FROM cars WHERE rowid < 3");
  assert_contains(query_text(db, "SELECT pp_plot(pp_model('cars'), '{\"kind\": \"scree\"}')"),
                  "large-sample noise (0.25)...1.34...plot the fitted table");
  assert_contains(query_text(db, "SELECT pp_plot(pp_model('cars'), '{\"kind\": \"loadings\"}')"),
                  "392 rows...cylinders");
  assert_error(db, "scatter plot needs rows...pp_plot(table, model)",
               "SELECT pp_plot(pp_model('cars'))");
}

SQL_TEST(model_plots_new_rows) {
  execute_sql(db, "CREATE TABLE fit AS SELECT pp_model('iris') AS model;"
                  "CREATE TABLE fresh AS SELECT * FROM iris LIMIT 1");
  for (size_t i = 0; i < ARRAY_LENGTH(KINDS); i++) {
    const char *svg = query_text(db,
                                 "SELECT pp_plot('fresh', model, '{" SVG
                                 ", \"label\": \"species\", \"kind\": \"%s\"}') FROM fit",
                                 KINDS[i]);
    assert_well_formed(svg);
    assert_null(strstr(svg, "NaN"));
  }
  execute_sql(db, "UPDATE fresh SET petal_length = 1e308");
  assert_error(db, "row 1 lies too far", "SELECT pp_plot('fresh', model) FROM fit");
  execute_sql(db, "UPDATE fresh SET petal_length = NULL");
  assert_error(db, "no row to draw", "SELECT pp_plot('fresh', model) FROM fit");
}

SQL_TEST(lda_scree_plot_uses_wilks_test) {
  generate_table(db, "t", 90, 3, "normal() + 3 * (j = 1) * (i % 3)");
  execute_sql(db, "CREATE VIEW v AS SELECT *, rowid %% 3 AS g FROM t");
  const char *options = "\"index\": \"lda\", \"class\": \"g\", \"kind\": \"scree\"";
  assert_rows(db, "0\n1", "SELECT is_noise FROM pp_dimension('v', '{%s}')", options);
  const char *rendered = render_plot(db, "v", options);
  assert_contains(rendered, "● structure  ○ noise\n...●...○...From direction 2 on");
}

/* For the second eigenvalue of cars, Rao's F gives p = 0.0044 and p_unequal is 0.0101. */
SQL_TEST(lda_scree_plot_requires_both_tests) {
  assert_contains(
      render_plot(db, "cars", "\"class\": \"origin\", \"alpha\": 0.009, \"kind\": \"scree\""),
      "From direction 2 on");
  assert_contains(query_text(db, "SELECT pp_plot(pp_model('cars', '{\"class\": \"origin\", "
                                 "\"weight\": \"mpg\"}'), '{\"kind\": \"scree\"}')"),
                  "No test was run");
}

SQL_TEST(large_table_renders_density_and_outliers) {
  /* The worst case for output size: no grid cell is empty, and adjacent cells differ in color. */
  generate_table(db, "t", 60000, 2, "uniform() * j");
  execute_sql(db, "CREATE TABLE big AS SELECT *, uniform() AS shade, "
                  "iif(rowid <= 30, 'rare', char(65 + rowid %% 11)) AS g FROM t");
  const char *pca = "\"index\": \"pca\", \"scale\": false, \"columns\": [\"x1\", \"x2\"]";
  const char *svg = render_plot(db, "big", format_text(SVG ", %s, \"color\": \"g\"", pca));
  assert_in_range(strlen(svg), 100000, 1000000);
  assert_contains(svg, "60,000 rows...log scale...typical row...under 1%");
  svg = render_plot(db, "big",
                    format_text(SVG ", %s, \"color\": \"shade\", \"kind\": \"pairs\"", pca));
  assert_in_range(strlen(svg), 100000, 1000000);

  execute_sql(db, "INSERT INTO big (x1, x2) VALUES (6, 1), (0, -9), (-4, 12)");
  svg = render_plot(db, "big", format_text(SVG ", %s", pca));
  assert_int_equal(count_occurrences(svg, "<circle"), 3);
  assert_contains(svg, "3 far rows");
  const char *text = render_plot(db, "big", pca);
  assert_int_equal(count_occurrences(text, "•"), 3);
  assert_contains(text, "█...log scale");
}

SQL_TEST(title_option_overrides_default) {
  assert_contains(render_plot(db, "iris", SVG ", \"title\": \"Sepals & petals\""),
                  "<title>Sepals &#38; petals</title>...bold\">Sepals &#38; petals<...150 rows");
  const char *text =
      render_plot(db, "iris",
                  "\"title\": \"Edgar Anderson measured irises in the Gaspe peninsula, as Fisher "
                  "published them\"");
  assert_contains(text, "as\nFisher published them\n...150 rows\n");
  assert_int_equal(measure_max_line_width(text), 60);
}

SQL_TEST(preprocessing_is_applied_and_annotated) {
  const char *options = "\"index\": \"pca\", \"missing\": \"impute\", \"transform\": \"auto\"";
  generate_table(db, "t", 200, 2, "iif(j = 1, exp(2 * normal()), normal())");
  execute_sql(db, "UPDATE t SET x2 = NULL WHERE rowid <= 7");
  const char *svg = render_plot(db, "t", format_text(SVG ", %s", options));
  assert_contains(svg, ">200 rows<...7 rows are placed with missing...Note on x1: ...log scale");
  read_markers(db, svg);
  assert_queries_equal(db, 0.005, "SELECT * FROM marks",
                       format_text("SELECT p1, p2 FROM pp_project('t', '{%s}')", options));
}

SQL_TEST(loadings_show_two_standard_errors) {
  const char *options = "\"kind\": \"loadings\", \"index\": \"pca\", \"directions\": [1]";
  assert_contains(render_plot(db, "cars", options),
                  query_text(db, "SELECT format('weight ...%%.2f ±%%.2f ...two sampling errors', "
                                 "standardized, 2 * sampling_error) FROM pp_vectors('cars', 'pca') "
                                 "WHERE k = 1 AND variable = 'weight'"));
  assert_null(
      strstr(query_text(db, "SELECT pp_plot(pp_model('cars', 'pca'), '{%s}')", options), "±"));
}

SQL_TEST(histogram_counts_integer_weights_as_rows) {
  execute_sql(
      db, "CREATE TABLE counted AS SELECT sepal_length, petal_width, 1 + 9 * (rowid <= 50) AS w "
          "FROM iris");
  const char *options = SVG ", \"index\": \"pca\", \"weight\": \"w\"";
  assert_contains(render_plot(db, "counted", options), "150 weighted rows...A larger mark");
  const char *svg = render_plot(
      db, "counted", format_text("%s, \"kind\": \"histogram\", \"directions\": [1]", options));
  assert_near(sum_bar_counts(svg, "<path fill=\"#6d9ac0\""), 50 * 10 + 100, 3);

  execute_sql(db, "UPDATE counted SET w = w / 4.0");
  assert_contains(render_plot(db, "counted", "\"kind\": \"scree\", \"weight\": \"w\""),
                  "No test was run");
}

SQL_TEST(sampled_plot_reports_sample_size) {
  generate_table(db, "t", 5000, 2, "normal()");
  assert_contains(render_plot(db, "t", "\"index\": \"pca\", \"sample\": 1000"),
                  "a sample of ... of 5,000 rows");
}

SQL_TEST(cluster_model_colors_by_cluster) {
  generate_table(db, "t", 90, 3, "normal() + 12 * (j = 1) * (i <= 30)");
  const char *svg = query_text(db, "SELECT pp_plot('t', pp_model('t', 'clusters'), '{" SVG "}')");
  assert_contains(svg, ">cluster:<...>1<...>2<");
  assert_int_equal(count_occurrences(svg, "<circle"),
                   60 + 1); /* the larger cluster, and its legend marker */
}

SQL_TEST(invalid_plot_options_are_rejected) {
  assert_rows(db, "NULL", "SELECT pp_plot(NULL)");
  assert_error(db, "no direction 5...1 to 4", "SELECT pp_plot('iris', '{\"directions\": [1, 5]}')");
  assert_error(db, "at most 2 directions...\"pairs\"",
               "SELECT pp_plot('iris', '{\"directions\": [1, 2, 3]}')");
  assert_error(db, "at most 36 panels, not 42",
               "SELECT pp_plot('cars', '{\"kind\": \"pairs\", \"directions\": [1, 2, 3, 4, 5, 6], "
               "\"color\": [\"origin\", \"mpg\"]}')");
  assert_error(db, "colour...origin", "SELECT pp_plot('cars', '{\"color\": \"colour\"}')");
}

#ifndef _WIN32
/* Renders the plot with stdout redirected to a pseudoterminal. */
static const char *render_plot_on_terminal(sqlite3 *db, const char *options) {
  int terminal = posix_openpt(O_RDWR | O_NOCTTY), output = dup(STDOUT_FILENO);
  assert_compare(terminal, >=, 0);
  assert_compare(output, >=, 0);
  fflush(stdout);
  dup2(terminal, STDOUT_FILENO);
  const char *rendered = render_plot(db, "iris", options);
  dup2(output, STDOUT_FILENO);
  close(output);
  close(terminal);
  return rendered;
}

SQL_TEST(ansi_colors_are_emitted_only_on_terminals) {
  const char *options = "\"color\": \"species\"", *uncolored = render_plot(db, "iris", options);
  unsetenv("NO_COLOR");
  assert_int_equal(strcmp(render_plot_on_terminal(db, options), uncolored) != 0,
                   sqlite3_libversion_number() < 3050000);
  setenv("PPFISHER_COLOR", "1", 1);
  assert_contains(render_plot_on_terminal(db, options), "species: \033[38;5;25m● \033[0msetosa");
  assert_null(strchr(render_plot_on_terminal(db, ""), '\033'));
  if (!isatty(STDOUT_FILENO))
    assert_string_equal(render_plot(db, "iris", options), uncolored);
  setenv("NO_COLOR", "1", 1);
  assert_string_equal(render_plot_on_terminal(db, options), uncolored);
}

#endif

SQL_TEST(readme_plot_is_up_to_date) {
  const char *svg = query_text(db, "%s", read_text_file("sql/examples/spiral_plot.sql"));
  assert_well_formed(svg);
  if (strcmp(format_text("%s\n", svg), read_text_file("sql/manual/spiral.svg")) != 0)
    fail_msg("sql/manual/spiral.svg is stale: see sql/examples/spiral_plot.sql");
}

TEST_MAIN() {
#ifndef _WIN32
  setenv("NO_COLOR", "1", 1);
  unsetenv("PPFISHER_COLOR");
#endif
  return run_registered_tests();
}
