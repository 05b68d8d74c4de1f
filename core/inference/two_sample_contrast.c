/* Tests one group of a frequency table against the other groups pooled. */
#include "core/inference/two_sample_internal.h"
#include "core/stats/distributions.h"

constexpr double MIN_EXPECTED_COUNT = 5; /* of a cell in the chi-square test */
constexpr double MAX_EXACT_VARIANCE =
    1e6; /* of the count in Fisher's test, which bounds its cost */
constexpr double TIE_TOLERANCE = 1e-9;
constexpr size_t SCORE_DEGREE_COUNT = 4;

/* Side 0 is the group, and side 1 is the other groups. */
typedef struct contrast_table {
  const pp_frequency_table *table;
  const double *group_counts;
  double present[2], sizes[2]; /* without and with the missing values */
} contrast_table;

static double get_count(const contrast_table *sides, size_t side, size_t bin) {
  return side == 0 ? sides->group_counts[bin]
                   : fmax(0, sides->table->totals[bin] - sides->group_counts[bin]);
}

static double get_fraction_difference(const contrast_table *sides, size_t bin) {
  return get_count(sides, 0, bin) / sides->sizes[0] - get_count(sides, 1, bin) / sides->sizes[1];
}

/* The count of marked items among `draws` of `population`, drawn without replacement. */
typedef struct hypergeometric {
  double population, marked, draws;
} hypergeometric;

/* Returns P(count + step) / P(count), for a `step` of 1 or -1. */
static double compute_mass_ratio(hypergeometric distribution, double count, int step) {
  double lower = step > 0 ? count : count - 1;
  double numerator = (distribution.marked - lower) * (distribution.draws - lower),
         denominator = (lower + 1) * (distribution.population - distribution.marked -
                                      distribution.draws + lower + 1);
  return step > 0 ? numerator / denominator : denominator / numerator;
}

/* Fisher's two-sided exact test: the probability of the tables that are no more likely than the one
 * in which the group has `count` of the `marked` rows. */
static double compute_fisher_p_value(const double sizes[2], double marked, double count) {
  hypergeometric distribution = {round(sizes[0] + sizes[1]), round(marked), round(sizes[0])};
  double fraction = distribution.marked / distribution.population,
         variance = distribution.draws * fraction * (1 - fraction) *
                    (1 - distribution.draws / distribution.population);
  if (!(variance > 0))
    return 1;
  if (variance > MAX_EXACT_VARIANCE)
    return 2 *
           pp_compute_normal_survival(fabs(count - distribution.draws * fraction) / sqrt(variance));

  /* Masses are relative to the mode's, and are summed until they underflow. */
  constexpr double MIN_MASS = 1e-305;
  double mode = floor((distribution.draws + 1) * (distribution.marked + 1) /
                      (distribution.population + 2)),
         observed = 1;
  int direction = count > mode ? 1 : -1;
  for (int64_t k = (int64_t)mode; direction * (round(count) - (double)k) > 0 && observed > MIN_MASS;
       k += direction)
    observed *= compute_mass_ratio(distribution, (double)k, direction);
  if (observed <= MIN_MASS)
    return 0;
  double limit = observed * (1 + TIE_TOLERANCE), total = 1, tail = limit >= 1;
  for (int step = -1; step <= 1; step += 2) {
    double mass = 1;
    for (int64_t k = (int64_t)mode; mass > fmax(MIN_MASS, observed * 0x1p-60); k += step) {
      mass *= fmax(0, compute_mass_ratio(distribution, (double)k, step));
      total += mass;
      tail += mass <= limit ? mass : 0;
    }
  }
  return tail / total;
}

static double test_bin(const contrast_table *sides, const double sizes[2], size_t bin) {
  return compute_fisher_p_value(sizes, sides->table->totals[bin], sides->group_counts[bin]);
}

static void set_bin_fractions(const contrast_table *sides, size_t bin, pp_contrast *contrast) {
  for (size_t side = 0; side < 2; side++)
    contrast->fractions[side] = get_count(sides, side, bin) / sides->sizes[side];
}

/* Pearson's test, with the bins whose expected count is too small merged into one. That cell is
 * omitted if it is still too small. Returns NaN if fewer than two cells remain. */
static double compute_pearson_p_value(const contrast_table *sides, double min_total) {
  const pp_frequency_table *table = sides->table;
  double sparse_count = 0, sparse_total = 0, count = 0, total = 0, statistic = 0, cell_count = 0;
  for (size_t bin = 0; bin <= table->bin_count; bin++) {
    bool is_sparse = table->totals[bin] < min_total;
    *(is_sparse ? &sparse_count : &count) += sides->group_counts[bin];
    *(is_sparse ? &sparse_total : &total) += table->totals[bin];
  }
  bool has_sparse_cell = sparse_total >= min_total;
  double fraction =
      has_sparse_cell ? (count + sparse_count) / (total + sparse_total) : count / total;
  for (size_t bin = 0; bin <= table->bin_count; bin++)
    if (table->totals[bin] >= min_total) {
      cell_count++;
      statistic +=
          pow(sides->group_counts[bin] - fraction * table->totals[bin], 2) / table->totals[bin];
    }
  if (has_sparse_cell)
    statistic += pow(sparse_count - fraction * sparse_total, 2) / sparse_total;
  return pp_compute_chi_square_survival(statistic / (fraction * (1 - fraction)),
                                        cell_count + has_sparse_cell - 1);
}

static double test_levels(const contrast_table *sides) {
  const pp_frequency_table *table = sides->table;
  double min_total = MIN_EXPECTED_COUNT * (sides->sizes[0] + sides->sizes[1]) /
                     fmin(sides->sizes[0], sides->sizes[1]);
  size_t level_count = 0;
  bool is_sparse = false;
  for (size_t bin = 0; bin <= table->bin_count; bin++) {
    level_count += table->totals[bin] > 0;
    is_sparse |= table->totals[bin] > 0 && table->totals[bin] < min_total;
  }
  double pearson = level_count > 2 ? compute_pearson_p_value(sides, min_total) : NAN, fisher = 1;
  if (!is_sparse && !isnan(pearson))
    return pearson;
  for (size_t bin = 0; bin <= table->bin_count; bin++)
    fisher = fmin(fisher, test_bin(sides, sides->sizes, bin));
  fisher *= level_count > 2 ? (double)level_count : 1;
  return isnan(pearson) ? fisher : 2 * fmin(pearson, fisher);
}

static pp_contrast compare_levels(const contrast_table *sides) {
  const pp_frequency_table *table = sides->table;
  pp_contrast contrast = {.p_value = test_levels(sides)};
  size_t best_bin = 0;
  double best_score = -1;
  for (size_t bin = 0; bin <= table->bin_count; bin++) {
    double difference = get_fraction_difference(sides, bin);
    contrast.effect += fabs(difference) / 2;

    /* Ties go to the missing values, then to a level that the group has more of. */
    double priority = bin == table->bin_count && difference != 0 ? 2 : difference > 0,
           score = fabs(difference) + TIE_TOLERANCE * priority;
    if (table->totals[bin] > 0 && score > best_score) {
      best_score = score;
      best_bin = bin;
    }
  }
  set_bin_fractions(sides, best_bin, &contrast);
  contrast.kind = best_bin == table->bin_count ? PP_DIFFERENCE_MISSING : PP_DIFFERENCE_LEVELS;
  if (best_bin < table->bin_count)
    contrast.level = table->bin_levels[best_bin];
  return contrast;
}

/* The Legendre polynomial of `degree`, up to a constant term and factor. */
static double compute_legendre_score(size_t degree, double x) {
  switch (degree) {
  case 1:
    return x;
  case 2:
    return x * x;
  case 3:
    return x * (x * x - 0.6);
  default:
    return x * x * (x * x - 6.0 / 7);
  }
}

typedef struct rank_statistic {
  double difference;         /* absolute difference of the mean scores, in standard deviations */
  double skewness, kurtosis; /* of the scores */
} rank_statistic;

/* Scores the midranks. Degree 1 gives Wilcoxon's statistic, and degree 2 gives Mood's. */
static rank_statistic compute_rank_statistic(const contrast_table *sides, size_t degree) {
  const pp_frequency_table *table = sides->table;
  double total = sides->present[0] + sides->present[1], mean = 0, moments[3] = {}, difference = 0;
  for (int pass = 0; pass < 2; pass++) {
    double cumulative = 0;
    for (size_t bin = 0; bin < table->bin_count; bin++) {
      double count = table->totals[bin], fraction = count / total;
      double score = compute_legendre_score(degree, (2 * cumulative + count - total) / total);
      cumulative += count;
      if (pass == 0) {
        mean += fraction * score;
        continue;
      }
      score -= mean;
      moments[0] += fraction * score * score;
      moments[1] += fraction * score * score * score;
      moments[2] += fraction * score * score * score * score;
      difference += score * (get_count(sides, 0, bin) / sides->present[0] -
                             get_count(sides, 1, bin) / sides->present[1]);
    }
  }
  if (!(moments[0] > 1e-24)) /* the scores differ only by rounding error */
    return (rank_statistic){};
  return (rank_statistic){fabs(difference) / sqrt(moments[0]), moments[1] / pow(moments[0], 1.5),
                          moments[2] / (moments[0] * moments[0])};
}

/* The normal approximation is too small in the tail if a few rows hold most of the score variance.
 * A gamma tail with the sum's skewness, or with the skewness that its excess kurtosis implies for a
 * Poisson count, is used where it is larger. */
static double compute_rank_p_value(const contrast_table *sides, rank_statistic statistic) {
  double n = sides->present[0] + sides->present[1], p = sides->present[0] / n, pq = p * (1 - p);
  double z = statistic.difference * sqrt(fmax(0, n - 1) * pq), imbalance = 1 - 4 * pq;
  double squared_skewness = fmax(imbalance * statistic.skewness * statistic.skewness,
                                 (1 - 6 * pq) * statistic.kurtosis - 3 * imbalance) /
                            (n * pq);
  double tail = pp_compute_normal_survival(z);
  if (squared_skewness > 1e-6) {
    double degrees_of_freedom = 8 / squared_skewness;
    tail =
        fmax(tail, pp_compute_chi_square_survival(
                       degrees_of_freedom + z * sqrt(2 * degrees_of_freedom), degrees_of_freedom));
  }
  return 2 * tail;
}

/* Type 2 quantiles, as in pp_compute_quantile. */
static void find_quartiles(const contrast_table *sides, size_t side, double quartiles[3]) {
  size_t lower_count = 0, upper_count = 0;
  double cumulative = 0;
  for (size_t bin = 0; bin < sides->table->bin_count; bin++) {
    if (get_count(sides, side, bin) == 0)
      continue;
    cumulative += get_count(sides, side, bin);
    double half_value = sides->table->bin_maxima[bin] / 2,
           quarters = 4 * cumulative / sides->present[side];
    while (lower_count < 3 && quarters >= (double)lower_count + 1)
      quartiles[lower_count++] += half_value;
    while (upper_count < 3 && quarters > (double)upper_count + 1)
      quartiles[upper_count++] += half_value;
  }
}

/* Compares the non-missing values, which both sides must have. Sets contrast->p_value to the least
 * p-value of its tests and contrast->effect to their Kolmogorov distance. Returns the test count.
 */
static size_t compare_present_values(const contrast_table *sides, pp_contrast *contrast) {
  const pp_frequency_table *table = sides->table;
  double cumulative[2] = {}, extremes[2] = {}, distance = -1;
  size_t distinct_count = 0, last_bin = 0;
  for (size_t bin = 0; bin < table->bin_count; bin++) {
    if (table->totals[bin] == 0)
      continue;
    distinct_count++;
    last_bin = bin;
    double fractions[2];
    for (size_t side = 0; side < 2; side++)
      fractions[side] = (cumulative[side] += get_count(sides, side, bin)) / sides->present[side];
    double difference = fractions[0] - fractions[1];
    extremes[difference < 0] = fmax(extremes[difference < 0], fabs(difference));
    if (fabs(difference) > distance + TIE_TOLERANCE) {
      distance = fabs(difference);
      contrast->threshold = table->bin_maxima[bin];
      contrast->fractions[0] = fractions[0];
      contrast->fractions[1] = fractions[1];
    }
  }
  contrast->effect = distance;
  for (size_t side = 0; side < 2; side++)
    find_quartiles(sides, side, contrast->quartiles[side]);
  if (distinct_count <= 2) {
    contrast->is_binary = distinct_count == 2;
    contrast->p_value = test_bin(sides, sides->present, last_bin);
    return distinct_count - 1;
  }

  rank_statistic statistics[SCORE_DEGREE_COUNT];
  for (size_t k = 0; k < SCORE_DEGREE_COUNT; k++)
    statistics[k] = compute_rank_statistic(sides, k + 1);
  double effective_count = 1 / (1 / sides->present[0] + 1 / sides->present[1]);
  contrast->p_value = fmin(
      2 * exp(-2 * effective_count * distance * distance),
      fmin(compute_rank_p_value(sides, statistics[0]), compute_rank_p_value(sides, statistics[1])));

  /* In a shift, the distribution functions do not cross, apart from sampling error. */
  bool is_shift =
      fmin(extremes[0], extremes[1]) < distance / 3 && statistics[0].difference > distance;
  bool is_scaling =
      statistics[1].difference >= hypot(statistics[2].difference, statistics[3].difference);
  contrast->kind = is_shift     ? PP_DIFFERENCE_LOCATION
                   : is_scaling ? PP_DIFFERENCE_SPREAD
                                : PP_DIFFERENCE_SHAPE;
  return 3;
}

static pp_contrast compare_numbers(const contrast_table *sides) {
  size_t missing_bin = sides->table->bin_count, test_count = 0;
  pp_contrast contrast = {.kind = PP_DIFFERENCE_LOCATION, .p_value = 1};
  bool has_values = sides->present[0] > 0 && sides->present[1] > 0;
  if (has_values)
    test_count = compare_present_values(sides, &contrast);
  double missing_difference = get_fraction_difference(sides, missing_bin);
  if (sides->table->totals[missing_bin] > 0) {
    double p_value = test_bin(sides, sides->sizes, missing_bin);
    if (!has_values || p_value < contrast.p_value ||
        (p_value == contrast.p_value && fabs(missing_difference) > contrast.effect)) {
      contrast.kind = PP_DIFFERENCE_MISSING;
      contrast.p_value = p_value;
      set_bin_fractions(sides, missing_bin, &contrast);
    }
    test_count++;
  }
  contrast.p_value *= (double)pp_max(test_count, 1);

  /* The conditions are x <= t, with and without the missing values, and their complements. */
  double cumulative[2] = {};
  contrast.effect = fabs(missing_difference);
  for (size_t bin = 0; bin < missing_bin; bin++) {
    for (size_t side = 0; side < 2; side++)
      cumulative[side] += get_count(sides, side, bin);
    double difference = cumulative[0] / sides->sizes[0] - cumulative[1] / sides->sizes[1];
    contrast.effect =
        fmax(contrast.effect, fmax(fabs(difference), fabs(difference + missing_difference)));
  }
  return contrast;
}

pp_contrast pp_test_contrast(const pp_frequency_table *table, size_t group) {
  contrast_table sides = {table, pp_get_row(table->counts, group)};
  for (size_t side = 0; side < 2; side++) {
    for (size_t bin = 0; bin < table->bin_count; bin++)
      sides.present[side] += get_count(&sides, side, bin);
    sides.sizes[side] = sides.present[side] + get_count(&sides, side, table->bin_count);
  }
  pp_contrast contrast = table->bin_levels ? compare_levels(&sides) : compare_numbers(&sides);
  contrast.effect = fmin(contrast.effect, 1);
  contrast.p_value = fmin(contrast.p_value, 1);
  return contrast;
}
