/* Compares pp_mixture with numerical integration and the thesis (Hui 2008). */
#include "tests/support/sql.h"

#define IDENTITY_COVARIANCE "'[[1, 0], [0, 1]]'"

static const char *format_mixture_query(const char *rows) {
  return format_text("(SELECT pp_mixture(column1, column2, column3) FROM (VALUES %s))", rows);
}

typedef struct component {
  double weight, mean_x, mean_y, covariance_xx, covariance_xy, covariance_yy;
} component;

typedef struct density {
  double value, gradient_x, gradient_y;
} density;

static density evaluate_density(const component *components, size_t component_count, double x,
                                double y) {
  density sum = {};
  for (const component *c = components; c < components + component_count; c++) {
    double determinant = c->covariance_xx * c->covariance_yy - c->covariance_xy * c->covariance_xy,
           u = x - c->mean_x, v = y - c->mean_y;
    double gx = (c->covariance_yy * u - c->covariance_xy * v) / determinant,
           gy = (c->covariance_xx * v - c->covariance_xy * u) / determinant;
    double f = c->weight * exp(-(u * gx + v * gy) / 2) / (2 * M_PI * sqrt(determinant));
    sum = (density){sum.value + f, sum.gradient_x - f * gx, sum.gradient_y - f * gy};
  }
  return sum;
}

/* Integrals of the density f^2 / mass. As in the thesis, `information` is a quarter of the Fisher
 * information. */
typedef struct integrals {
  double mass, information[3], covariance[3]; /* xx, xy, yy */
} integrals;

static integrals integrate_squared_density(const component *components, size_t component_count) {
  const double step = 0.1;
  double mass = 0, sums[8] = {};
  for (int i = -150; i <= 150; i++)
    for (int j = -150; j <= 150; j++) {
      double x = i * step, y = j * step;
      density d = evaluate_density(components, component_count, x, y);
      double square = d.value * d.value;
      double terms[] = {d.gradient_x * d.gradient_x,
                        d.gradient_x * d.gradient_y,
                        d.gradient_y * d.gradient_y,
                        square * x * x,
                        square * x * y,
                        square * y * y,
                        square * x,
                        square * y};
      mass += square;
      for (size_t k = 0; k < ARRAY_LENGTH(terms); k++)
        sums[k] += terms[k];
    }
  for (size_t k = 0; k < ARRAY_LENGTH(sums); k++)
    sums[k] /= mass;
  double x = sums[6], y = sums[7];
  return (integrals){mass * step * step,
                     {sums[0], sums[1], sums[2]},
                     {sums[3] - x * x, sums[4] - x * y, sums[5] - y * y}};
}

/* The directions are the eigenvectors of the product of `information` and `covariance`. */
SQL_TEST(bivariate_mixture_matches_numerical_integration) {
  static const component COMPONENTS[] = {
      {0.5, 0, 0, 1, 0.3, 2}, {0.3, 2, 1, 0.5, -0.2, 0.4}, {0.2, -1, 3, 1.5, 0.9, 1}};
  const char *model = format_mixture_query(
      "(5, '[0, 0]', '[[1, 0.3], [0.3, 2]]'), "
      "(3, '[2, 1]', '[0.5, -0.2, -0.2, 0.4]'), (0, '[9, 9]', " IDENTITY_COVARIANCE "), "
      "('2', '[-1, 3]', '[[1.5, 0.9], [0.9, 1]]')");
  integrals reference = integrate_squared_density(COMPONENTS, ARRAY_LENGTH(COMPONENTS));
  const double *f = reference.information, *v = reference.covariance;
  double a = f[0] * v[0] + f[1] * v[1], b = f[0] * v[1] + f[1] * v[2];
  double c = f[1] * v[0] + f[2] * v[1], d = f[1] * v[1] + f[2] * v[2];
  double half_trace = (a + d) / 2, half_gap = sqrt(half_trace * half_trace - (a * d - b * c));
  assert_numbers(db, NUMBERS(half_trace + half_gap, half_trace - half_gap), 1e-10,
                 "SELECT eigenvalue FROM pp_eigen(%s)", model);
  assert_numbers(db, NUMBERS((half_trace + half_gap - a) / b, (half_trace - half_gap - a) / b),
                 1e-9,
                 "SELECT pp_score(m, column1, 0.4, 1.9) / pp_score(m, column1, 1.4, 0.9) "
                 "FROM (SELECT %s AS m), (VALUES (1), (2))",
                 model);

  /* The mixture's moments, derived analytically; theta0 is in whitened coordinates. */
  double xx = 0.95 + 1.4 - 0.16, xy = 0.27 + 0 - 0.36, yy = 1.32 + 2.1 - 0.81;
  double determinant = xx * yy - xy * xy;
  assert_numbers(db, NUMBERS(0.4, sqrt(xx), 0.9, sqrt(yy)), 1e-14,
                 "SELECT mean, sd FROM pp_columns(%s)", model);
  assert_numbers(db, NUMBERS(sqrt(yy / determinant)), 1e-14, "SELECT pp_distance(%s, 1.4, 0.9)",
                 model);
  assert_numbers(db, NUMBERS(reference.mass * sqrt(determinant)), 1e-12,
                 "SELECT value FROM pp_sums(%s) LIMIT 1", model);
}

/* An independent normal second coordinate does not affect the integrals along the first. */
SQL_TEST(univariate_mixture_matches_numerical_integration) {
  static const component COMPONENTS[] = {{0.7, -1, 0, 1, 0, 1}, {0.3, 2.5, 0, 0.4, 0, 1}};
  const char *model = format_mixture_query("(0.7, -1, 1), (0.3, '[2.5]', '[[0.4]]')");
  integrals reference = integrate_squared_density(COMPONENTS, ARRAY_LENGTH(COMPONENTS));
  assert_numbers(db, NUMBERS(reference.information[0] * reference.covariance[0]), 1e-10,
                 "SELECT eigenvalue FROM pp_eigen(%s)", model);
  assert_numbers(db, NUMBERS(reference.covariance[0] / (0.82 + 0.21 * 3.5 * 3.5)), 1e-10,
                 "SELECT c.value / a.value - d.value * d.value / (a.value * a.value) "
                 "FROM (SELECT %s AS m), pp_sums(m) a, pp_sums(m) c, pp_sums(m) d "
                 "WHERE a.piece LIKE '%%0' AND c.piece LIKE '%%2' AND d.piece LIKE '%%3'",
                 model);
}

SQL_TEST(normal_density_has_eigenvalues_of_one_quarter) {
  assert_numbers(db, NUMBERS(0.25, 0.25, 0.25), 1e-14, "SELECT eigenvalue FROM pp_eigen(%s)",
                 format_mixture_query("(1, '[1, 2, 3]', '[[2, 1, 0], [1, 3, 1], [0, 1, 4]]')"));
}

static const char UNIT_DIRECTION[] =
    "SELECT abs(coefficient) / sqrt(sum(coefficient * coefficient) OVER ()) FROM pp_vectors";

/* Tables 7.2 and 7.3: the direction is parallel to the difference of the two means. */
SQL_TEST(two_components_give_mean_difference_direction) {
  const double y_offsets[] = {0, sqrt(3), 3, 3 * sqrt(3), 1000};
  for (size_t i = 0; i < ARRAY_LENGTH(y_offsets); i++) {
    double angle = atan(y_offsets[i] / 3);
    const char *rows = format_text("(1, '[0, 0]', " IDENTITY_COVARIANCE
                                   "), (1, '[3, %.17g]', " IDENTITY_COVARIANCE ")",
                                   y_offsets[i]);
    assert_numbers(db, NUMBERS(cos(angle), sin(angle)), 1e-9, "%s(%s) WHERE k = 1", UNIT_DIRECTION,
                   format_mixture_query(rows));
  }
}

/* Section 7.2.2. The components barely overlap, so along each axis the eigenvalue is
 * (1/2 + the variance of the means) / 2. */
SQL_TEST(three_components_give_diagonal_directions) {
  const char *model = format_mixture_query("(1, '[5, 5]', " IDENTITY_COVARIANCE
                                           "), (1, '[-5, -5]', " IDENTITY_COVARIANCE
                                           "), (1, '[5, -5]', " IDENTITY_COVARIANCE ")");
  assert_numbers(db, NUMBERS(0.25 + 100.0 / 6, 0.25 + 100.0 / 18), 1e-7,
                 "SELECT eigenvalue FROM pp_eigen(%s)", model);
  assert_numbers(db, NUMBERS(1, -1), 1e-9,
                 "SELECT a.coefficient / b.coefficient FROM pp_vectors(%s) a JOIN pp_vectors(%s) b "
                 "USING (k) WHERE a.variable = 'x1' AND b.variable = 'x2' ORDER BY k",
                 model, model);
}

SQL_TEST(mixture_is_invariant_to_scale_and_offset) {
  const char *original = format_mixture_query("(1, '[0, 0]', " IDENTITY_COVARIANCE
                                              "), (2, '[3, 3]', " IDENTITY_COVARIANCE ")");
  const char *rescaled =
      format_mixture_query("(0.6e308, '[1e9, 0]', '[1, 0, 0, 1e-300]'), "
                           "(1.2e308, '[1000000003, 3e-150]', '[1, 0, 0, 1e-300]')");
  assert_queries_equal(db, 1e-12, format_text("SELECT eigenvalue FROM pp_eigen(%s)", original),
                       format_text("SELECT eigenvalue FROM pp_eigen(%s)", rescaled));
}

/* For well-separated components, the squared densities have masses proportional to 1 / sd, and
 * variances of sd^2 / 2. */
SQL_TEST(tiny_variance_component_retains_precision) {
  double fraction = 1e-14, information = 1 / 2e-28, variance = fraction * (0.5 + 100 * 100);
  assert_numbers(db, NUMBERS(information * variance), 1e-10 * information * variance,
                 "SELECT eigenvalue FROM pp_eigen(%s)",
                 format_mixture_query("(1, 100, 1), (1, 0, 1e-28)"));
}

SQL_TEST(invalid_components_are_reported_with_row_number) {
  static const char *const CASES[][2] = {
      {"-1, '[0, 0]', " IDENTITY_COVARIANCE, "weight is negative"},
      {"NULL, '[0, 0]', " IDENTITY_COVARIANCE, "weight holds NULL"},
      {"9e999, '[0, 0]', " IDENTITY_COVARIANCE, "weight holds 9e999"},
      {"1, '[0, \"a\"]', " IDENTITY_COVARIANCE, "mean holds 'a'"},
      {"1, '[0, 0', " IDENTITY_COVARIANCE, "not a JSON array"},
      {"1, '[]', " IDENTITY_COVARIANCE, "mean has 0 values"},
      {"1, '[0, 0, 0]', " IDENTITY_COVARIANCE, "3 values, but that of row 1 has 2"},
      {"1, '[0, 0]', '[1, 1, 1]'", "2 arrays of 2 numbers"},
      {"1, '[0, 0]', '[[1, 0], [1]]'", "2 arrays of 2 numbers"},
      {"1, '[0, 0]', '[[1, 0], [null, 1]]'", "covariance holds NULL"},
      {"1, '[0, 0]', '[[1, 0.5], [0.4, 1]]'", "not symmetric...(1, 2) and (2, 1)"},
      {"1, '[0, 0]', '[[1, 0], [0, 0]]'", "(2, 2)...positive"},
      {"1, '[0, 0]', '[[1, 2], [2, 4]]'", "not positive definite"},
  };
  for (size_t i = 0; i < ARRAY_LENGTH(CASES); i++)
    assert_error(db, format_text("pp_mixture: row 2: ...%s", CASES[i][1]), "SELECT %s",
                 format_mixture_query(
                     format_text("(1, '[1, 1]', " IDENTITY_COVARIANCE "), (%s)", CASES[i][0])));
  assert_error(db, "row 1: ...not positive definite",
               "SELECT pp_mixture(1, '[0, 0, 0]', '[1, 0.9, 0.9, 0.9, 1, -0.9, 0.9, -0.9, 1]')");
}

SQL_TEST(degenerate_mixtures_report_cause) {
  assert_error(db, "every weight is 0", "SELECT pp_mixture(0, 1, 1)");
  assert_error(db, "covariance is singular", "SELECT %s",
               format_mixture_query("(1, '[0, 0]', " IDENTITY_COVARIANCE
                                    "), (1, '[1e9, 1e9]', " IDENTITY_COVARIANCE ")"));
  assert_error(db, "too narrow", "SELECT %s",
               format_mixture_query("(1, 0, 1e-300), (1, 1e100, 1)"));
  assert_error(db, "a model has none", "SELECT * FROM pp_project(%s)",
               format_mixture_query("(1, 0, 1)"));
  assert_rows(db, "NULL", "SELECT pp_mixture(1, 0, 1) WHERE 0");
}

static const char *format_qf_mixture_query(const char *rows) {
  return format_text("(SELECT pp_mixture(column1, column2, column3, 'qf') FROM (VALUES %s))", rows);
}

/* The mixture is already whitened. Q is the integral of g g' / phi, with g = grad f + x f. */
SQL_TEST(mixture_qf_matches_numerical_integration) {
  static const component COMPONENTS[] = {{0.2, 1.2, 0.8, 0.4, 0.16, 1.08},
                                         {0.8, -0.3, -0.2, 0.7, -0.34, 0.78}};
  const double step = 0.1;
  double xx = 0, xy = 0, yy = 0;
  for (int i = -150; i <= 150; i++)
    for (int j = -150; j <= 150; j++) {
      double x = i * step, y = j * step;
      density d = evaluate_density(COMPONENTS, ARRAY_LENGTH(COMPONENTS), x, y);
      double weight = step * step * 2 * M_PI * exp((x * x + y * y) / 2);
      double gx = d.gradient_x + x * d.value, gy = d.gradient_y + y * d.value;
      xx += weight * gx * gx, xy += weight * gx * gy, yy += weight * gy * gy;
    }
  double half_trace = (xx + yy) / 2, half_gap = hypot((xx - yy) / 2, xy);
  const char *model =
      format_qf_mixture_query("(1, '[1.2, 0.8]', '[0.4, 0.16, 0.16, 1.08]'), (4, '[-0.3, -0.2]', "
                              "'[0.7, -0.34, -0.34, 0.78]')");
  assert_numbers(db, NUMBERS(half_trace + half_gap, half_trace - half_gap), 1e-10,
                 "SELECT eigenvalue FROM pp_eigen(%s)", model);
  assert_numbers(db, NUMBERS((half_trace + half_gap - xx) / xy), 1e-9,
                 "SELECT pp_score(m, 1, 0, 1) / pp_score(m, 1, 1, 0) FROM (SELECT %s AS m)", model);
}

SQL_TEST(mixture_qf_matches_hui_examples) {
  assert_numbers(db, NUMBERS(2.880, 0), 5e-4, "SELECT eigenvalue FROM pp_eigen(%s)",
                 format_qf_mixture_query("(1, '[0, 0]', " IDENTITY_COVARIANCE
                                         "), (1, '[3, 3]', " IDENTITY_COVARIANCE ")"));
  assert_numbers(db, NUMBERS(153.952, 51.380), 5e-4, "SELECT eigenvalue FROM pp_eigen(%s, 'qf')",
                 format_qf_mixture_query("(1, '[5, 5]', " IDENTITY_COVARIANCE
                                         "), (1, '[-5, -5]', " IDENTITY_COVARIANCE
                                         "), (1, '[5, -5]', " IDENTITY_COVARIANCE ")"));
  assert_numbers(db, NUMBERS(0), 1e-14, "SELECT eigenvalue FROM pp_eigen(%s)",
                 format_qf_mixture_query("(1, 7, 3)"));
}

/* With weights 3 and 1 and variances 1 and v, v equals twice the total variance at v = 3. */
SQL_TEST(divergent_qf_reports_component) {
  assert_compare(query_number(db, "SELECT eigenvalue FROM pp_eigen(%s)",
                              format_qf_mixture_query("(3, 0, 1), (1, 0, 2.99)")),
                 >, 100);
  assert_error(db, "qf is infinite...row 3 has at least twice the variance...jf2", "SELECT %s",
               format_qf_mixture_query("(0, 0, 9), (3, 0, 1), (1, 0, 3)"));
  assert_error(db, "exceeds a double", "SELECT %s",
               format_qf_mixture_query("(1, 0, 1), (1e-9, 1e3, 1)"));
}

SQL_TEST(mixture_spec_sets_index_and_variable_names) {
  assert_rows(db, "u\nv",
              "SELECT variable FROM pp_columns((SELECT pp_mixture(1, '[0, 0]', " IDENTITY_COVARIANCE
              ", '{\"columns\": [\"u\", \"v\"]}')))");
  assert_rows(db, "1", "SELECT (SELECT pp_mixture(1, 0, 1, NULL)) = (SELECT pp_mixture(1, 0, 1))");
  assert_error(db, "2 names for 1", "SELECT pp_mixture(1, 0, 1, '{\"columns\": [\"u\", \"v\"]}')");
  assert_error(db, "no formula for pca...jf2 or qf", "SELECT pp_mixture(1, 0, 1, 'pca')");
  assert_error(db, "\"h\" is for rows", "SELECT pp_mixture(1, 0, 1, '{\"h\": 1}')");
  assert_error(db, "spec changes",
               "SELECT pp_mixture(1, 0, 1, column1) FROM (VALUES ('qf'), ('jf2'))");
  assert_error(db, "takes (weight, mean, covariance)", "SELECT pp_mixture(1, 0)");
}
