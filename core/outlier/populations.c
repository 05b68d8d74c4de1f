/* Finds the initial components of a mixture by recursive bisection. */
#include "core/linalg/decomposition.h"
#include "core/outlier/cell_parts_internal.h"

#include <string.h>

constexpr size_t MAX_BISECTIONS = 3 * PP_MAX_COMPONENTS;
constexpr size_t MIN_BISECTED_ROWS = 6;
constexpr size_t POWER_ITERATIONS = 8;
constexpr size_t SKEWNESS_ITERATIONS = 3;
constexpr size_t TWO_MEANS_ITERATIONS = 4;

/* The log likelihood per row that a bisection must gain. Halving a normal distribution gains -0.19
 * and halving a uniform one 0, so equally spaced groups pass. */
constexpr double MIN_GAIN = -0.1;

/* The log likelihood that a small group must gain, beyond half a unit for each feature. */
constexpr double MIN_SMALL_GROUP_GAIN = 3;

typedef struct bisection_state {
  pp_matrix ridge;
  size_t min_population_size;
  pp_matrix centered, whitened; /* the rows of the population being bisected */
  pp_matrix scatter, minority_scatter, within_scatter, factor;
  double *direction, *mean;
  double *projections, *membership; /* for each row; membership is 1 in the smaller part, else 0 */
  double *best_membership;
} bisection_state;

/* Returns half the log determinant of a * first + b * second + ridge, and leaves its Cholesky
 * factor in bisection->factor. NaN if it is not positive definite. */
static double compute_log_volume(const bisection_state *bisection, double a, pp_matrix first,
                                 double b, pp_matrix second) {
  pp_matrix factor = bisection->factor;
  for (size_t i = 0; i < pp_count_elements(factor); i++)
    factor.data[i] = a * first.data[i] + b * second.data[i] + bisection->ridge.data[i];
  return pp_factor_cholesky(factor) ? pp_compute_log_determinant(factor) / 2 : NAN;
}

static void project_rows(const bisection_state *bisection, pp_matrix rows) {
  pp_multiply_matrices(PP_TRANSPOSE_B, (pp_matrix){1, rows.column_count, bisection->direction},
                       rows, (pp_matrix){1, rows.row_count, bisection->projections});
}

/* Sets the direction to the unit vector along the weighted sum of `rows`, and returns the length of
 * that sum. */
static double set_direction(const bisection_state *bisection, pp_matrix rows,
                            const double *weights) {
  size_t d = rows.column_count;
  memset(bisection->direction, 0, d * sizeof(double));
  pp_add_rows(rows, weights, bisection->direction);
  double length = sqrt(pp_compute_dot_product(bisection->direction, bisection->direction, d));
  pp_scale_matrix((pp_matrix){1, d, bisection->direction}, 1 / (length + 1e-100));
  return length;
}

/* Cuts the centered `rows` at `threshold` along the direction, and refines the cut by 2-means.
 * Returns the size of the smaller part. */
static size_t run_two_means(const bisection_state *bisection, pp_matrix rows, double threshold) {
  size_t n = rows.row_count, count = 0;
  for (size_t iteration = 0;; iteration++) {
    size_t changed_count = count = 0;
    for (size_t i = 0; i < n; i++) {
      bool is_above = bisection->projections[i] > threshold;
      changed_count += is_above != (bisection->membership[i] > 0);
      bisection->membership[i] = is_above;
      count += is_above;
    }
    if (iteration == TWO_MEANS_ITERATIONS || count == 0 || count == n ||
        (iteration > 0 && changed_count == 0))
      break;
    double length = set_direction(bisection, rows, bisection->membership);
    threshold = (length / (double)count - length / (double)(n - count)) / 2;
    project_rows(bisection, rows);
  }
  for (size_t i = 0; 2 * count > n && i < n; i++)
    bisection->membership[i] = 1 - bisection->membership[i];
  return pp_min(count, n - count);
}

/* Cuts across the first principal axis, which separates groups of similar size. */
static size_t cut_principal_axis(const bisection_state *bisection) {
  pp_matrix rows = bisection->centered;
  size_t d = rows.column_count;
  double max_length = -1;
  for (size_t i = 0; i < rows.row_count; i++) {
    double length = pp_compute_dot_product(pp_get_row(rows, i), pp_get_row(rows, i), d);
    if (length > max_length) {
      max_length = length;
      memcpy(bisection->direction, pp_get_row(rows, i), d * sizeof(double));
    }
  }
  for (size_t iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
    memcpy(bisection->mean, bisection->direction, d * sizeof(double));
    set_direction(bisection, bisection->scatter, bisection->mean);
  }
  project_rows(bisection, rows);
  return run_two_means(bisection, rows, 0);
}

/* Cuts across the whitened direction of greatest skewness, which separates a minority. The
 * threshold is the midpoint of a two-point distribution with the same moments. */
static size_t cut_skewed_direction(const bisection_state *bisection) {
  pp_matrix rows = bisection->whitened;
  double *projections = bisection->projections, second_moment = 1e-100, third_moment = 0;
  for (size_t iteration = 0; iteration < SKEWNESS_ITERATIONS; iteration++) {
    for (size_t i = 0; i < rows.row_count; i++)
      projections[i] =
          iteration > 0
              ? projections[i] * projections[i]
              : pp_compute_dot_product(pp_get_row(rows, i), pp_get_row(rows, i), rows.column_count);
    set_direction(bisection, rows, projections);
    project_rows(bisection, rows);
  }
  for (size_t i = 0; i < rows.row_count; i++) {
    second_moment += projections[i] * projections[i];
    third_moment += projections[i] * projections[i] * projections[i];
  }
  return run_two_means(bisection, rows, third_moment / second_moment / 2);
}

/* Returns the log likelihood per row of the two parts, less a penalty, in the terms of
 * -compute_log_volume. Each part's covariance is shrunk to the pooled one by d rows. */
static pp_status compute_cut_likelihood(pp_task *task, const bisection_state *bisection,
                                        size_t count, double *likelihood) {
  pp_matrix rows = bisection->centered, within = bisection->within_scatter;
  pp_matrix minority = bisection->minority_scatter, sum = {1, rows.column_count, bisection->mean};
  double n = (double)rows.row_count, d = (double)rows.column_count, k = (double)count, f = k / n;
  pp_scale_matrix(sum, 0);
  pp_add_rows(rows, bisection->membership, sum.data);
  pp_compute_gram_matrix(PP_TRANSPOSE_A, sum, minority);
  pp_copy_matrix(bisection->scatter, within);
  pp_add_scaled_matrix(minority, -1 / k - 1 / (n - k), within);
  *likelihood = f * log(f) + (1 - f) * log(1 - f);
  if (count < bisection->min_population_size) {
    *likelihood -= compute_log_volume(bisection, 1 / n, within, 0, within) +
                   (d / 2 + MIN_SMALL_GROUP_GAIN) / n + (f > 0.25 ? INFINITY : 0);
    return PP_OK;
  }
  pp_scale_matrix(minority, -1 / k);
  PP_TRY(pp_add_outer_products(task, rows, bisection->membership, minority));
  *likelihood -= f * compute_log_volume(bisection, 1 / (k + d), minority, d / n / (k + d), within) +
                 (1 - f) * compute_log_volume(bisection, -1 / (n - k + d), minority,
                                              (1 + d / n) / (n - k + d), within) +
                 MIN_GAIN + d * (d + 3) / 4 / n;
  return PP_OK;
}

/* Sets `best_membership` and `best_count` to the smaller part of the better cut of the centered
 * rows. `best_count` is 0 if one normal distribution fits them better. */
static pp_status bisect_rows(pp_task *task, bisection_state *bisection, size_t *best_count) {
  size_t n = bisection->whitened.row_count = bisection->centered.row_count;
  pp_compute_gram_matrix(PP_TRANSPOSE_A, bisection->centered, bisection->scatter);
  double best_likelihood =
      -compute_log_volume(bisection, 1 / (double)n, bisection->scatter, 0, bisection->scatter);
  *best_count = 0;
  if (isnan(best_likelihood))
    return PP_OK;
  pp_copy_matrix(bisection->centered, bisection->whitened);
  pp_solve_lower_triangular(bisection->factor, bisection->whitened);
  for (int is_skewed = 0; is_skewed <= 1; is_skewed++) {
    size_t count = is_skewed ? cut_skewed_direction(bisection) : cut_principal_axis(bisection);
    double likelihood = NAN;
    if (count > 0)
      PP_TRY(compute_cut_likelihood(task, bisection, count, &likelihood));
    if (isgreater(likelihood, best_likelihood + 1e-9)) {
      best_likelihood = likelihood;
      *best_count = count;
      memcpy(bisection->best_membership, bisection->membership, n * sizeof(double));
    }
  }
  return PP_OK;
}

typedef struct row_partition {
  pp_matrix rows;
  uint8_t *labels;
  bool *is_inlier;
  size_t population_count;
  pp_matrix means;                  /* of the inliers of each label */
  size_t counts[PP_MAX_COMPONENTS]; /* of those inliers */
  double sums_of_squares[PP_MAX_COMPONENTS];
} row_partition;

static double compute_squared_distance(const row_partition *partition, size_t row, size_t label) {
  double sum = 0;
  for (size_t j = 0; j < partition->rows.column_count; j++) {
    double difference =
        pp_get_row(partition->rows, row)[j] - pp_get_row(partition->means, label)[j];
    sum += difference * difference;
  }
  return sum;
}

static void update_moments(row_partition *partition) {
  pp_scale_matrix(partition->means, 0);
  memset(partition->counts, 0, sizeof partition->counts);
  memset(partition->sums_of_squares, 0, sizeof partition->sums_of_squares);
  for (size_t i = 0; i < partition->rows.row_count; i++)
    if (partition->is_inlier[i]) {
      partition->counts[partition->labels[i]]++;
      pp_add_rows(pp_slice_rows(partition->rows, i, 1), nullptr,
                  pp_get_row(partition->means, partition->labels[i]));
    }
  for (size_t k = 0; k < PP_MAX_COMPONENTS; k++)
    pp_scale_matrix(pp_slice_rows(partition->means, k, 1),
                    1 / (double)pp_max(partition->counts[k], 1));
  for (size_t i = 0; i < partition->rows.row_count; i++)
    if (partition->is_inlier[i])
      partition->sums_of_squares[partition->labels[i]] +=
          compute_squared_distance(partition, i, partition->labels[i]);
}

/* The last label is a group that is too small. An earlier cut may have divided it, so it takes all
 * rows that are nearer to it than to their own population, if every label is then a population. */
static bool enlarge_last_group(row_partition *partition, size_t min_population_size,
                               bool *is_nearer) {
  size_t label = partition->population_count, counts[PP_MAX_COMPONENTS] = {};
  for (size_t i = 0; i < partition->rows.row_count; i++) {
    is_nearer[i] = compute_squared_distance(partition, i, label) <=
                   compute_squared_distance(partition, i, partition->labels[i]);
    counts[is_nearer[i] ? label : partition->labels[i]]++;
  }
  for (size_t k = 0; k <= label; k++)
    if (counts[k] < min_population_size)
      return false;
  for (size_t i = 0; i < partition->rows.row_count; i++)
    if (is_nearer[i]) {
      partition->labels[i] = (uint8_t)label;
      partition->is_inlier[i] = true;
    }
  return true;
}

/* Returns the population with the largest sum of squares that may be bisected, or SIZE_MAX. */
static size_t select_parent(const row_partition *partition, const bool *is_final) {
  size_t parent = SIZE_MAX;
  for (size_t k = 0; k < partition->population_count; k++)
    if (!is_final[k] && partition->counts[k] >= MIN_BISECTED_ROWS &&
        (parent == SIZE_MAX || partition->sums_of_squares[k] > partition->sums_of_squares[parent]))
      parent = k;
  return parent;
}

/* Lists the inliers with `label` in `members`, writes them to `centered`, and returns their count.
 */
static size_t center_members(const row_partition *partition, size_t label, size_t *members,
                             pp_matrix centered) {
  size_t count = 0;
  for (size_t i = 0; i < partition->rows.row_count; i++)
    if (partition->is_inlier[i] && partition->labels[i] == label) {
      for (size_t j = 0; j < centered.column_count; j++)
        pp_get_row(centered, count)[j] =
            pp_get_row(partition->rows, i)[j] - pp_get_row(partition->means, label)[j];
      members[count++] = i;
    }
  return count;
}

pp_status pp_find_populations(pp_task *task, pp_matrix rows, pp_matrix ridge,
                              size_t min_population_size, uint8_t *labels, bool *is_inlier) {
  PP_SCOPED_POOL(scratch);
  size_t n = rows.row_count, d = rows.column_count, excluded_count = 0;
  bisection_state bisection = {ridge,
                               min_population_size,
                               pp_create_matrix(&scratch, n, d),
                               pp_create_matrix(&scratch, n, d),
                               pp_create_matrix(&scratch, d, d),
                               pp_create_matrix(&scratch, d, d),
                               pp_create_matrix(&scratch, d, d),
                               pp_create_matrix(&scratch, d, d),
                               PP_ALLOCATE(&scratch, double, d),
                               PP_ALLOCATE(&scratch, double, d),
                               PP_ALLOCATE(&scratch, double, n),
                               PP_ALLOCATE(&scratch, double, n),
                               PP_ALLOCATE(&scratch, double, n)};
  row_partition partition = {rows, labels, is_inlier, 1,
                             pp_create_matrix(&scratch, PP_MAX_COMPONENTS, d)};
  size_t *members = PP_ALLOCATE(&scratch, size_t, n);
  bool *is_nearer = PP_ALLOCATE(&scratch, bool, n), is_final[PP_MAX_COMPONENTS] = {};
  PP_TRY(pp_check_allocations(&scratch));
  memset(labels, 0, n);
  memset(is_inlier, true, n);
  update_moments(&partition);
  for (size_t step = 0; step < MAX_BISECTIONS && partition.population_count < PP_MAX_COMPONENTS;
       step++) {
    PP_TRY(pp_check_interrupt(task));
    size_t parent = select_parent(&partition, is_final), count;
    if (parent == SIZE_MAX)
      break;
    size_t member_count = bisection.centered.row_count =
        center_members(&partition, parent, members, bisection.centered);
    PP_TRY(bisect_rows(task, &bisection, &count));
    is_final[parent] = count == 0;
    if (count == 0)
      continue;
    for (size_t i = 0; i < member_count; i++)
      if (bisection.best_membership[i] > 0)
        labels[members[i]] = (uint8_t)partition.population_count;
    update_moments(&partition);
    if (count >= min_population_size ||
        enlarge_last_group(&partition, min_population_size, is_nearer)) {
      partition.population_count++;
    } else {
      is_final[parent] = excluded_count + count > n / 4;
      excluded_count += is_final[parent] ? 0 : count;
      for (size_t i = 0; i < member_count; i++) {
        is_inlier[members[i]] = is_final[parent] || labels[members[i]] == parent;
        labels[members[i]] = (uint8_t)parent;
      }
    }
    update_moments(&partition);
  }
  return PP_OK;
}
