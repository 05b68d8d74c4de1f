/* Compares the content of pp_report with the functions that compute the same results. tests/report
 * tests the page in a browser. */
#include "tests/support/sql.h"

#include <string.h>

static const char *render_report(sqlite3 *db, const char *table, const char *options) {
  return query_text(db, "SELECT replace(pp_report('%s', '{%s}'), '<wbr>', '')", table, options);
}

/* Creates the table page(html, data), where `data` is the JSON embedded for the script. */
static void store_report(sqlite3 *db, const char *table, const char *options) {
  execute_sql(db,
              "CREATE TABLE page AS SELECT pp_report('%s', '{%s}') AS html, NULL AS data;"
              "UPDATE page SET data = substr(html, instr(html, 'id=\"data\">') + 10);"
              "UPDATE page SET data = substr(data, 1, instr(data, '</script>') - 1)",
              table, options);
}

/* Asserts that `page` contains every text that `query` returns, in order. */
static void assert_page_contains(sqlite3 *db, const char *page, const char *query) {
  assert_contains(page, query_text(db, "SELECT group_concat(text, '...') FROM (%s)", query));
}

SQL_TEST(each_view_has_plot_description_and_significance) {
  assert_page_contains(
      db, render_report(db, "cars", ""),
      "SELECT format('</svg>...View %d <span class=\"tag\">%s<...>%s</p>...%s...%s)', "
      "view, kind, description, iif(p_value <= 0.05, 'Unlikely', 'Could be'), "
      "iif(p_value < 0.001, '0.001', format('%.2g', p_value))) AS text FROM pp_views('cars')");
}

SQL_TEST(report_includes_cluster_profiles) {
  generate_table(db, "t", 120, 4, "normal() + 12 * (j = 1) * (i <= 30) - 9 * (j = 3) * (i <= 30)");
  const char *page = render_report(db, "t", "");
  assert_contains(page, "2 clusters...has 75% of the rows...Cluster 1 <small>90 rows, 75%"
                        "...High x3; low x1...Cluster 2 <small>30 rows, 25%...High x1; low x3.");
  assert_page_contains(db, page,
                       "SELECT format('Cluster 2 ...<th>x1</th>...>%.3g<...>%.3g<', avg(x1), "
                       "(SELECT avg(x1) FROM t)) AS text FROM t WHERE rowid <= 30");
  assert_contains(render_report(db, "t", "\"clusters\": 3"),
                  "3 requested clusters...That number was requested...Cluster 3");
}

SQL_TEST(report_of_noise_has_no_findings) {
  generate_table(db, "t", 200, 3, "normal()");
  assert_contains(
      render_report(db, "t", "\"alpha\": 0.01"),
      "</h1>...Nothing stands out...No clear views...No clusters...No outliers...Could be chance"
      "...do not fall into...No row is too far");
  assert_contains(render_report(db, "t", "\"alpha\": 0.01, \"clusters\": 2"), "Nothing stands out");
  assert_null(strstr(render_report(db, "iris", ""), "Nothing stands out"));
}

SQL_TEST(top_outlier_is_reported_with_attribution) {
  execute_sql(db, "CREATE TABLE t AS SELECT 'flower ' || rowid AS name, * FROM iris;"
                  "UPDATE t SET petal_length = 47 WHERE rowid = 51");
  assert_contains(render_report(db, "t", "\"label\": \"name\""),
                  "The strangest is flower 51...<tbody>\n<tr data-row=\"50\"><th>flower "
                  "51<small>rowid 51</small>...petal_length is "
                  "47, where its other values suggest about ...outlier");
  assert_contains(render_report(db, "t", "\"key\": \"name\""), "The strangest is flower 51.");
  assert_page_contains(
      db, render_report(db, "t", ""),
      "SELECT format('<strong>%d outlier', sum(is_outlier)) AS text FROM pp_outliers('t')");
}

SQL_TEST(report_lists_used_and_excluded_data) {
  assert_contains(render_report(db, "cars", "\"title\": \"Motor cars\""),
                  "<title>Motor cars<...<h1>Motor cars<...406 rows, analysed by 6 columns"
                  "...holds rows of the data: all 406...In 14 rows, missing values...Used"
                  "...<th>mpg</th><td>9 to 46.6; 8 missing...Left out...<th>name<...<th>origin<");
  assert_contains(render_report(db, "cars", "\"missing\": \"drop\""),
                  "all 392...14 rows were left out");
}

SQL_TEST(report_omits_excluded_column_values) {
  assert_contains(render_report(db, "iris", ""), "setosa");
  assert_null(strstr(render_report(db, "iris", "\"exclude\": [\"SPECIES\"]"), "setosa"));
  assert_null(strstr(render_report(db, "iris", "\"exclude\": [\"spe*\"]"), "setosa"));
  assert_null(strstr(render_report(db, "states", "\"exclude\": [\"state\"]"), "Alaska"));
  assert_contains(render_report(db, "iris", "\"exclude\": [\"species\"], \"color\": \"species\""),
                  "setosa");
}

SQL_TEST(script_data_matches_row_order_and_scores) {
  store_report(db, "states", "\"label\": \"state\"");
  assert_queries_equal(db, 0, "SELECT value FROM page, json_each(data, '$.label.values')",
                       "SELECT state FROM states");
  execute_sql(db, "CREATE TABLE positions AS SELECT value AS position, p1 AS score FROM page, "
                  "json_each(data, '$.projections[0].x.coordinates') JOIN pp_project('states', "
                  "(SELECT model FROM pp_views('states') WHERE view = 1)) p ON p.id = key + 1");
  assert_rows(db, "50|0",
              "SELECT (SELECT count(*) FROM positions), count(*) FROM positions a, positions b "
              "WHERE a.score < b.score AND a.position > b.position");
}

/* Only the rule of a cluster needs another scan, and one cluster has no rule. */
SQL_TEST(analysis_reads_source_once) {
  execute_sql(db, "CREATE TEMP VIEW v AS SELECT *, normal() AS noise FROM iris; SELECT seed(1)");
  render_report(db, "v", "\"clusters\": 1");
  double next_random_value = query_number(db, "SELECT normal()");
  execute_sql(db, "SELECT seed(1); SELECT * FROM pp_eigen('v', 'pca')");
  assert_near(query_number(db, "SELECT normal()"), next_random_value, 0);
}

/* The worst case for output size: long numbers, long names, many columns, and groups with the
 * longest marker definitions. */
SQL_TEST(large_table_report_is_sampled_below_two_megabytes) {
  generate_table(db, "t", 6000, 14, "-1e-5 * (normal() + 9 * (j % 7 = i % 7))");
  execute_sql(db,
              "CREATE TABLE big AS SELECT *, format('%%d %%.60c', rowid, 'é') AS name, "
              "char(65 + rowid %% 12) AS kind FROM t; UPDATE big SET x1 = 1 WHERE rowid = 2999");
  store_report(db, "big", "\"label\": \"name\", \"color\": \"kind\", \"replicates\": 19");
  assert_rows(db, "1|1|1",
              "SELECT length(CAST(html AS BLOB)) < 2e6, html LIKE '%%a sample of %%', "
              "data LIKE '%%\"2999 é%%' FROM page");
}

/* An escaped quote takes six bytes, and a combining character has zero display width. */
SQL_TEST(report_with_worst_case_labels_is_below_two_megabytes) {
  generate_table(db, "t", 2400, 14, "-1e-5 * (normal() + 9 * (j % 7 = i % 7))");
  execute_sql(db,
              "CREATE TABLE big AS SELECT *, format('%%.39c%%.220c', '\"', char(769)) || rowid AS "
              "name, format('%%c%%.220c', char(65 + rowid %% 12), char(769)) AS kind FROM t");
  store_report(db, "big", "\"label\": \"name\", \"color\": \"kind\", \"replicates\": 19");
  assert_rows(db, "1|1", "SELECT length(CAST(html AS BLOB)) < 2e6, json_valid(data) FROM page");
}

SQL_TEST(weights_determine_marker_sizes) {
  execute_sql(db, "CREATE TABLE t AS SELECT *, 1 + 3 * (rowid <= 50) AS w FROM iris");
  store_report(db, "t", "\"weight\": \"w\"");
  assert_rows(db, "1.4|0.71", "SELECT data ->> '$.sizes[0]', data ->> '$.sizes[149]' FROM page");
}

SQL_TEST(report_handles_null_state_model_and_rank_one_sources) {
  assert_rows(db, "NULL", "SELECT pp_report(NULL)");
  assert_contains(query_text(db, "SELECT pp_report(pp_fit('iris'))"), "<h1>Report<...150 rows");
  assert_error(db, "pp_report...rows", "SELECT pp_report(pp_model('iris'))");

  execute_sql(db, "CREATE TABLE line AS SELECT petal_length AS a, 2 * petal_length AS b FROM iris");
  const char *page = render_report(db, "line", "");
  assert_contains(page, "<svg...only one direction");
}

SQL_TEST(long_labels_are_not_held_in_memory) {
  execute_sql(db,
              "CREATE VIEW t AS SELECT a.rowid || '-' || b.rowid || format('%%.100000c', 'x') AS "
              "body, a.petal_length + b.rowid / 7.0 AS x, a.sepal_width AS y FROM iris a, iris b "
              "WHERE b.rowid <= 2");
  const char *const calls[] = {"pp_report('t')", "pp_report('t', '{\"key\": \"body\"}')",
                               "pp_plot('t', '{\"label\": \"body\", \"color\": \"body\"}')"};
  for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
    sqlite3_memory_highwater(1);
    assert_contains(query_text(db, "SELECT %s", calls[i]), "xxx");
    assert_compare(sqlite3_memory_highwater(0), <, 15'000'000); /* the text has 30 MB */
  }
}

/* Each value takes 1,200 bytes once it is escaped. */
SQL_TEST(report_with_worst_case_values_is_below_two_megabytes) {
  generate_table(db, "t", 700, 2, "normal()");
  execute_sql(db,
              "CREATE TABLE big AS SELECT *, rowid || format('%%.300c', '<') AS a, "
              "rowid || format('%%.300c', '>') AS b, rowid || format('%%.300c', '&') AS c FROM t");
  store_report(db, "big", "\"key\": \"a\", \"label\": \"b\", \"color\": \"c\", \"replicates\": 19");
  assert_rows(db, "1|1", "SELECT length(CAST(html AS BLOB)) < 2e6, json_valid(data) FROM page");
}

SQL_TEST(every_outlier_is_listed) {
  generate_table(db, "t", 2000, 3, "normal() + (i % 50 = 0) * (i % 3 + 1 = j) * (20 + i / 10)");
  store_report(db, "t", "\"replicates\": 19");
  assert_rows(db, "1|0|1",
              "SELECT count(*) > 30, sum(NOT instr(html, format('<tr data-row=\"%%d\"><th>rowid "
              "%%d<', id - 1, id))), html LIKE format('%%%%All %%d are listed%%%%', count(*)) "
              "FROM pp_outliers('t'), page WHERE is_outlier");
}

SQL_TEST(default_label_must_distinguish_rows) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT iif(rowid %% 4, 'not applicable', 'agent ' || rowid) AS "
              "agent, * FROM iris; UPDATE t SET petal_length = 470 WHERE rowid = 51");
  assert_contains(render_report(db, "t", ""), "The strangest is rowid 51.");
}

SQL_TEST(row_without_values_is_not_embedded) {
  execute_sql(db, "CREATE TABLE t AS SELECT * FROM iris; INSERT INTO t(species) VALUES ('setosa');"
                  "UPDATE t SET sepal_width = NULL WHERE rowid = 3");
  store_report(db, "t", "");
  assert_rows(db, "150|[2]",
              "SELECT json_array_length(data, '$.key.values'), data -> '$.imputedRows' FROM page");
}

/* The largest group has the last name, so the two default orders of colors disagree. */
SQL_TEST(matching_groups_share_a_color_and_others_do_not) {
  generate_table(db, "t", 180, 3, "normal() + 14 * (j = 1 + (i > 30) + (i > 90))");
  execute_sql(db, "CREATE TABLE u AS SELECT *, char(97 + (rowid > 30) + (rowid > 90)) AS kind, "
                  "char(120 + rowid %% 2) AS parity FROM t");
  store_report(db, "u", "");
  execute_sql(db, "CREATE TABLE colors AS SELECT l.value ->> 'label' AS label, l.value ->> 'color' "
                  "AS color FROM page, json_each(data, '$.colorings') c, json_each(c.value, "
                  "'$.levels') l WHERE c.value ->> 'name' IN ('cluster', 'kind', 'parity') AND "
                  "length(label) = 1");
  assert_rows(db, "8|1c 2b 3a",
              "SELECT (SELECT count(*) FROM colors), group_concat(pair, ' ') FROM (SELECT a.label "
              "|| b.label AS pair FROM colors a JOIN colors b USING (color) WHERE a.label < "
              "b.label ORDER BY 1)");
}

SQL_TEST(class_leads_the_page_and_divides_each_cluster) {
  generate_table(db, "t", 300, 3, "normal() + 12 * (j < 3) * (i <= 100)");
  execute_sql(db, "CREATE TABLE u AS SELECT *, iif(rowid <= 60 OR rowid > 290, 'Yes', 'No') AS "
                  "churn FROM t");
  assert_contains(render_report(db, "u", "\"class\": \"churn\""),
                  "churn = Yes runs from 5% in cluster 1 to 60% in cluster 2"
                  "...<main>\n<section id=\"classes\">...Yes <small>70 rows, 23%"
                  "...Cluster 1 ...95% No...5% Yes...Cluster 2 ...40% No...60% Yes");
  execute_sql(db, "UPDATE u SET churn = NULL WHERE rowid <= 50");
  assert_contains(render_report(db, "u", "\"class\": \"churn\""),
                  "to 20% in cluster 2...all 300 that were used");
  assert_contains(query_text(db, "SELECT pp_report(pp_fit('u', '{\"class\": \"churn\"}'), "
                                 "'{\"class\": \"churn\"}')"),
                  "to 20% in cluster 2");
  assert_error(db, "no option \"class\"", "SELECT * FROM pp_views('u', '{\"class\": \"churn\"}')");
}

SQL_TEST(section_sql_repeats_the_options) {
  execute_sql(db, "CREATE TABLE \"it's\" AS SELECT *, 1 AS \"a\"\"b\" FROM iris");
  assert_contains(
      query_text(
          db, "SELECT replace(replace(replace(pp_report('it''s', json_object('class', 'species', "
              "'exclude', json_array('a\"b'), 'clusters', 3, 'seed', 7, 'title', 'x')), "
              "'&#39;', ''''), '&#34;', '\"'), '&#92;', '\\')"),
      "pp_compare('it''s', '{\"exclude\": [\"a\\\"b\"], \"class\": \"species\", \"seed\": 7}');"
      "...pp_views('it''s', '{\"exclude\": [\"a\\\"b\", \"species\"], \"seed\": 7}');"
      "...pp_clusters('it''s', '{...\"clusters\": 3}') AS p");
}

SQL_TEST(wide_table_lists_the_columns_of_its_findings) {
  generate_table(db, "t", 100, 130, "normal() + 9 * (j > 125) * (i <= 40)");
  const char *page = render_report(db, "t", "\"replicates\": 19");
  assert_contains(page, "What was used...130 columns were reduced to...<th>x126<...<th>x130<"
                        "...were reduced to components");
  assert_contains(page, "id=\"data\"...{\"name\":\"x130\"");
}

/* Creates two groups that differ in two categorical columns and in a date. */
static void create_customers(sqlite3 *db) {
  generate_table(db, "t", 300, 1, "normal() + 9 * (i <= 100)");
  execute_sql(
      db, "CREATE TABLE customers AS SELECT x1 AS tenure, "
          "iif(rowid <= 100, 'it''s yearly', 'monthly') AS contract, "
          "iif(rowid <= 100, 'card', 'cash') AS payment, "
          "date('2020-01-01', format('+%%d days', rowid)) AS joined, 2001 + rowid %% 3 AS year, "
          "iif(rowid > 200, 'Yes', 'No') AS churn FROM t");
}

SQL_TEST(cluster_cards_name_levels_and_give_rules) {
  create_customers(db);
  const char *page = render_report(db, "customers", "\"exclude\": [\"churn\"]");
  assert_contains(page,
                  "Cluster 2 ...often ...<th>contract = it&#39;s yearly</th>...>100%<...>33%<");
  assert_contains(page, "<th>contract</th><td>2 levels: it&#39;s yearly, monthly");
  assert_page_contains(db, page,
                       "SELECT DISTINCT format('Cluster %d ...<code>%s</code>...finds "
                       "%.0f%%...Stability ...it recurs', cluster, "
                       "replace(replace(replace(replace(rule, '''', '&#39;'), '\"', '&#34;'), '<', "
                       "'&#60;'), '>', '&#62;'), 100 * rule_recall) AS text FROM "
                       "pp_profiles('customers', '{\"exclude\": [\"churn\"]}') ORDER BY cluster");
}

SQL_TEST(class_section_lists_the_findings_of_pp_compare) {
  create_customers(db);
  assert_page_contains(db, render_report(db, "customers", "\"class\": \"churn\""),
                       "SELECT format('<tr><td>%s<', replace(description, '''', "
                       "'&#39;')) AS text FROM pp_compare('customers', '{\"class\": \"churn\"}') "
                       "WHERE is_different AND variable NOT NULL");
  generate_table(db, "noise", 200, 3, "iif(j = 3, i % 2, normal())");
  assert_contains(render_report(db, "noise", "\"class\": \"x3\", \"alpha\": 0.01"),
                  "Nothing stands out...No class differences...no more than chance");
}

SQL_TEST(dates_are_embedded_as_dates_and_years_as_years) {
  create_customers(db);
  store_report(db, "customers", "");
  assert_rows(
      db, "joined|[\"2020-01-02\",\"2020-10-27\"]|2020-01-02\nyear|NULL|2002",
      "SELECT value ->> 'name', value ->> 'ramp', value ->> '$.column.values[0]' FROM page, "
      "json_each(data, '$.colorings') WHERE value ->> 'name' IN ('joined', 'year') ORDER BY 1");
}

SQL_TEST(plot_names_levels_and_colors_by_dates) {
  create_customers(db);
  assert_contains(query_text(db, "SELECT pp_plot('customers', '{\"index\": \"pca\", \"color\": "
                                 "\"joined\", \"columns\": [\"contract\", \"churn\"]}')"),
                  "joined: 2020-01-02 ... 2020-10-27...p1: ... = ");
  assert_contains(query_text(db, "SELECT pp_plot('customers', '{\"index\": \"pca\", \"kind\": "
                                 "\"loadings\", \"categorical\": true}')"),
                  "contract = monthly");
}

SQL_TEST(unreadable_column_is_listed_with_its_reason) {
  execute_sql(db,
              "CREATE TABLE t AS SELECT *, (rowid * 1.5) || iif(rowid %% 2, ' kg', ' lb') AS mass "
              "FROM iris");
  assert_page_contains(
      db, render_report(db, "t", "\"types\": {\"species\": \"categorical\"}"),
      "SELECT format('Left out...<th>mass</th><td>%s...pp_columns(...&#34;types&#34;: "
      "{&#34;species&#34;: &#34;categorical&#34;}}', reason) AS text FROM "
      "pp_columns('t', 'clusters') WHERE variable = 'mass'");
}

SQL_TEST(outlier_reason_names_levels) {
  create_customers(db);
  execute_sql(db, "UPDATE customers SET payment = 'cash' WHERE rowid = 7");
  assert_contains(render_report(db, "customers", ""),
                  "<th>rowid 7<...payment is cash, where its other values suggest card.");
}
