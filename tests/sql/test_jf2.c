/* Compares jf2 with the thesis (Hui 2008) and with a direct NumPy implementation of its formulas.
 */
#include "tests/support/sql.h"

static const char EIGENVALUE_QUERY[] = "SELECT eigenvalue FROM pp_eigen('%s', '%s')";

static void create_iris_without_setosa(sqlite3 *db) {
  execute_sql(db, "CREATE VIEW rest AS SELECT * FROM iris WHERE rowid > 50");
}

SQL_TEST(jf2_matches_hui_tables_7_6_7_7_and_7_11) {
  create_iris_without_setosa(db);
  assert_numbers(db, NUMBERS(1.2366, .4766, .4260, .4006), 5e-5, EIGENVALUE_QUERY, "iris", "jf2");
  assert_numbers(db, NUMBERS(.6581, .5007, .4587, .4192), 5e-5, EIGENVALUE_QUERY, "rest", "jf2");
  assert_numbers(db, NUMBERS(1.3433, .5825, .5222, .5008, .4352, .3936), 5e-5, EIGENVALUE_QUERY,
                 "cars", "jf2");
  assert_numbers(db, NUMBERS(.4869, .6745, .8423, 1), 5e-5,
                 "SELECT cumulative FROM pp_eigen('iris')");
  assert_numbers(db, NUMBERS(.3231, .5690, .7942, 1), 5e-5,
                 "SELECT cumulative FROM pp_eigen('rest')");
}

SQL_TEST(first_cars_projection_matches_hui) {
  assert_numbers(db, NUMBERS(.1186, 1.0449, .2076, .2135, .2922, .0107), 5e-5,
                 "SELECT abs(standardized) FROM pp_vectors('cars') WHERE k = 1");
}

SQL_TEST(lowest_scoring_states_match_hui_table_7_8) {
  assert_rows(db,
              "Alabama\nArkansas\nGeorgia\nKentucky\nLouisiana\nMississippi\nNorth Carolina\n"
              "South Carolina\nTennessee\nTexas",
              "SELECT id FROM (SELECT id FROM pp_project('states', '{\"key\": \"state\"}') "
              "ORDER BY p1 LIMIT 10) ORDER BY id");
}

typedef struct reference {
  const char *table;
  double bandwidth;
  number_list v_estimator, u_estimator, unit_bandwidth, standardized, first_scores;
} reference;

SQL_TEST(jf2_matches_numpy_to_nine_decimals) {
  create_iris_without_setosa(db);
  const reference references[] = {
      {"iris", 0.508132748, NUMBERS(1.236568649, 0.476574311, 0.425994334, 0.400638788),
       NUMBERS(1.116883319, 0.334194775, 0.276465336, 0.259106987),
       NUMBERS(0.288595574, 0.271675512, 0.258332458, 0.255647961),
       NUMBERS(-0.107687197, -0.129216571, 0.848881985, 0.172176886),
       NUMBERS(-1.396335436, -0.077803411, -0.199814083, 0.421560308)},
      {"rest", 0.534550318, NUMBERS(0.65805468, 0.500724886, 0.458734311, 0.419179954),
       NUMBERS(0.443967171, 0.317545054, 0.251877831, 0.231031725),
       NUMBERS(0.272130406, 0.270496993, 0.25780689, 0.25545362),
       NUMBERS(-0.08701475, -0.37065183, 0.243520899, 1.053573778),
       NUMBERS(-1.207581833, -0.258876251, 2.071615442, 1.377484738)},
      {"cars", 0.513533044,
       NUMBERS(1.343298792, 0.582512353, 0.522243518, 0.500778449, 0.435237758, 0.393564477),
       NUMBERS(1.243228065, 0.457808601, 0.398741255, 0.373475547, 0.313534124, 0.276278074),
       NUMBERS(0.30821133, 0.274088008, 0.27127743, 0.268077621, 0.260479759, 0.258657006),
       NUMBERS(-0.118622879, 1.044888718, -0.207626165, -0.213519942, 0.292207241, 0.010724911),
       NUMBERS(1.433664865, -1.045391248, -0.643512421, -0.411365121, -1.043472701, -2.090709586)},
      {"states", 0.650925955,
       NUMBERS(0.95936223, 0.760926887, 0.756643683, 0.719535513, 0.690902885, 0.677493633,
               0.613349412),
       NUMBERS(0.561886564, 0.33537022, 0.325359058, 0.275110833, 0.252169274, 0.233146116,
               0.165958734),
       NUMBERS(0.339363809, 0.330341324, 0.321914093, 0.316547512, 0.312375635, 0.299491718,
               0.291048722),
       NUMBERS(0.103310653, -0.134905162, -0.185180394, 0.07068729, -0.413837797, 0.432377322,
               0.111122188),
       NUMBERS(-1.893542949, -0.215568479, -0.647268354, 0.121575142, -0.833954771, -0.783825984,
               1.268038392)},
  };
  const double tolerance = 5.1e-10;
  for (const reference *expected = references; expected < references + ARRAY_LENGTH(references);
       expected++) {
    const char *table = expected->table;
    assert_numbers(db, expected->v_estimator, tolerance, EIGENVALUE_QUERY, table, "{}");
    assert_numbers(db, expected->u_estimator, tolerance, EIGENVALUE_QUERY, table,
                   "{\"estimator\": \"u\"}");
    assert_numbers(db, expected->unit_bandwidth, tolerance, EIGENVALUE_QUERY, table, "{\"h\": 1}");
    assert_numbers(db, NUMBERS(expected->bandwidth), tolerance,
                   "SELECT DISTINCT bandwidth FROM pp_eigen('%s')", table);
    assert_numbers(db, expected->standardized, tolerance,
                   "SELECT standardized FROM pp_vectors('%s') WHERE k = 1", table);
    assert_numbers(db, expected->first_scores, tolerance,
                   "SELECT value FROM pp_project('%s'), json_each(scores) WHERE row_position = 1",
                   table);
  }
}

/* Returns the absolute cosine between the unit vector (x, y) and the first eigenvector of table t.
 */
static double compute_cosine(sqlite3 *db, double x, double y) {
  return query_number(db,
                      "SELECT abs(sum(eigenvector * iif(variable = 'x', %.17g, %.17g))) "
                      "FROM pp_vectors('t') WHERE k = 1",
                      x, y);
}

SQL_TEST(jf2_finds_diagonal_with_normal_marginals_of_hui_section_7_2_1) {
  generate_table(db, "z", 2000, 2, "normal()");
  execute_sql(db, "CREATE TABLE t AS SELECT x1 AS x, iif(x1 * x2 < 0, -x2, x2) AS y FROM z");
  assert_compare(compute_cosine(db, M_SQRT1_2, M_SQRT1_2), >, 0.995);
}

SQL_TEST(jf2_finds_mean_difference_of_hui_table_7_2) {
  const double y_offsets[] = {0, sqrt(3), 3, 3 * sqrt(3), 1000};
  generate_table(db, "z", 1000, 2, "normal()");
  for (size_t i = 0; i < ARRAY_LENGTH(y_offsets); i++) {
    execute_sql(db,
                "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT x1 + 3 * (rowid %% 2) AS x, "
                "x2 + %.17g * (rowid %% 2) AS y FROM z",
                y_offsets[i]);
    /* The vector of covariances between the score and the columns is parallel to the difference of
     * the means. */
    const char *const covariance =
        "SELECT correlation * sd FROM pp_vectors('t') JOIN pp_columns('t') "
        "USING (variable) WHERE k = 1 AND variable = '%c'";
    assert_near(atan2(query_number(db, covariance, 'y'), query_number(db, covariance, 'x')),
                atan2(y_offsets[i], 3), 0.1);
  }
}

SQL_TEST(high_dimensional_bandwidth_gives_half_an_expected_neighbor) {
  generate_table(db, "t", 200, 24, "normal()");
  double h = query_number(db, "SELECT DISTINCT bandwidth FROM pp_eigen('t')");
  assert_close(199 * pow(h * h / (1 + h * h), 12), 0.5, 1e-12);
}

/* In one dimension, the four terms theta0 to theta3 can be computed with a SQL self-join. */
SQL_TEST(pp_sums_matches_squared_density_terms) {
  generate_table(db, "t", 60, 1, "round(normal() + 3 * (i % 3 = 0), 1)");
  execute_sql(db, "CREATE TABLE y AS SELECT (x1 - mean) / sd AS y FROM t, pp_columns('t')");
  const char *const pairs[] = {"1", "a.rowid <> b.rowid"};
  for (int u = 0; u < 2; u++)
    assert_queries_equal(
        db, 1e-12,
        format_text("SELECT value FROM pp_sums('t', '{\"h\": 0.5, \"estimator\": \"%c\"}')",
                    "vu"[u]),
        format_text(
            "WITH p AS (SELECT exp(-pow(a.y - b.y, 2)) / sqrt(pi()) AS w, a.y - b.y AS gap, "
            "(a.y + b.y) / 2 AS middle FROM y a, y b WHERE %s) "
            "SELECT avg(w) FROM p UNION ALL SELECT avg(w * (2 - 4 * gap * gap)) FROM p "
            "UNION ALL SELECT avg(w * (0.125 + middle * middle)) FROM p "
            "UNION ALL SELECT avg(w * middle) FROM p",
            pairs[u]));
  assert_rows(db, "theta0|1\ntheta1|16\ntheta2|16\ntheta3|4",
              "SELECT piece, count(*) FROM pp_sums('iris') GROUP BY piece");
  assert_error(db, "only jf2 and q0", "SELECT * FROM pp_sums('iris', 'pca')");
}

SQL_TEST(result_tables_are_mutually_consistent) {
  execute_sql(db, "CREATE TABLE s AS SELECT i.*, p1, p2, p3, p4, p5, distance "
                  "FROM pp_project('iris') p JOIN iris i ON i.rowid = p.id");
  assert_queries_equal(db, 1e-12, "SELECT score_sd FROM pp_eigen('iris') WHERE k = 4",
                       "SELECT sqrt(sum(p4 * p4) / 149) FROM s");
  assert_queries_equal(
      db, 1e-12,
      "SELECT correlation FROM pp_vectors('iris') WHERE k = 2 AND variable = 'sepal_width'",
      "SELECT sum(p2 * sepal_width) / sqrt(sum(p2 * p2) * (sum(sepal_width * sepal_width) "
      "- 150 * pow(avg(sepal_width), 2))) FROM s");
  assert_queries_equal(
      db, 1e-12, "SELECT p3 FROM s WHERE rowid = 1",
      "SELECT sum(coefficient * (CASE variable WHEN 'sepal_length' THEN 5.1 WHEN "
      "'sepal_width' THEN 3.5 WHEN 'petal_length' THEN 1.4 ELSE 0.2 END - mean)) "
      "FROM pp_vectors('iris') JOIN pp_columns('iris') USING (variable) WHERE k = 3");
  /* Squared Mahalanobis distances sum to d (n - 1). */
  assert_numbers(db, NUMBERS(4 * 149, 0), 1e-9,
                 "SELECT sum(distance * distance), count(p5) FROM s");
  assert_numbers(db, NUMBERS(1, 1, 1, 1), 1e-12,
                 "SELECT sum(eigenvector * eigenvector) FROM pp_vectors('iris') GROUP BY k");
}

SQL_TEST(u_estimator_rejects_bandwidth_without_neighbors) {
  assert_error(db, "no row has a neighbour...larger h",
               "SELECT * FROM pp_eigen('states', '{\"estimator\": \"u\", \"h\": 0.01}')");
}

SQL_TEST(version_reports_kernel_and_blas) {
  assert_contains(query_text(db, "SELECT pp_version()"),
                  "ppfisher " PP_VERSION "; kernel ...OpenBLAS");
}
