#include "core/preprocessing/encoder.h"

#include <stdlib.h>

/* A level is frequent if it has at least this many rows, and this fraction of all rows. */
constexpr double MIN_LEVEL_WEIGHT = 3;
constexpr double MIN_LEVEL_FRACTION = 0.005;

constexpr size_t ROWS_PER_INTERRUPT_CHECK = 16384;

pp_feature_range pp_get_variable_features(const pp_encoder *encoder, size_t variable) {
  size_t first = 0;
  for (size_t end = encoder->feature_count; first < end;) {
    size_t middle = (first + end) / 2;
    if (pp_get_feature_variable(encoder, middle) < variable)
      first = middle + 1;
    else
      end = middle;
  }
  pp_feature_range range = {first, 0};
  while (first + range.count < encoder->feature_count &&
         pp_get_feature_variable(encoder, first + range.count) == variable)
    range.count++;
  return range;
}

size_t pp_find_indicator(const pp_encoder *encoder, pp_feature_range range, double cell) {
  for (size_t j = range.first; j < range.first + range.count; j++) {
    pp_feature feature = encoder->features[j];
    if (feature.kind == PP_LEVEL_FEATURE ? (double)feature.level == cell
                                         : feature.kind == PP_RARE_FEATURE || isnan(cell))
      return j;
  }
  return SIZE_MAX;
}

typedef struct weighted_level {
  size_t level;
  pp_value key;
  double weight;
} weighted_level;

static int compare_keys(const void *a, const void *b) {
  return pp_compare_values(((const weighted_level *)a)->key, ((const weighted_level *)b)->key);
}

static int compare_descending_weights(const void *a, const void *b) {
  double first = ((const weighted_level *)a)->weight, second = ((const weighted_level *)b)->weight;
  return first == second ? compare_keys(a, b) : first > second ? -1 : 1;
}

/* Appends at most `max_level_count` + 2 features to `encoder`. */
static pp_status add_indicators(pp_task *task, const pp_dataset *dataset, pp_selection selection,
                                size_t variable, size_t max_level_count, pp_encoder *encoder) {
  const pp_value_list *keys = &dataset->schema.columns[variable].levels->keys.values;
  PP_SCOPED_POOL(scratch);
  weighted_level *levels = PP_ALLOCATE(&scratch, weighted_level, keys->count + 1);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < selection.count; i++) {
    if (i % ROWS_PER_INTERRUPT_CHECK == 0)
      PP_TRY(pp_check_interrupt(task));
    size_t row = pp_get_selected_row(selection, i);
    double cell = dataset->columns[variable][row];
    levels[isnan(cell) ? keys->count : (size_t)cell].weight += pp_get_row_weight(dataset, row);
  }
  double min_weight =
             fmax(MIN_LEVEL_WEIGHT, MIN_LEVEL_FRACTION * pp_sum_row_weights(dataset, selection)),
         missing_weight = levels[keys->count].weight;
  bool has_rare = missing_weight > 0 && missing_weight < min_weight;
  size_t frequent_count = 0;
  for (size_t level = 0; level < keys->count; level++) {
    weighted_level candidate = {level, pp_get_value(keys, level), levels[level].weight};
    if (candidate.weight >= min_weight && candidate.key.type != PP_NULL)
      levels[frequent_count++] = candidate;
    else
      has_rare |= candidate.weight > 0;
  }
  qsort(levels, frequent_count, sizeof *levels, compare_descending_weights);
  has_rare |= frequent_count > max_level_count;
  frequent_count = pp_min(frequent_count, max_level_count);
  qsort(levels, frequent_count, sizeof *levels, compare_keys);
  for (size_t i = 0; i < frequent_count; i++)
    encoder->features[encoder->feature_count++] =
        (pp_feature){variable, PP_LEVEL_FEATURE, levels[i].level};
  if (missing_weight >= min_weight)
    encoder->features[encoder->feature_count++] = (pp_feature){variable, PP_MISSING_FEATURE};
  if (has_rare || (frequent_count == 0 && missing_weight < min_weight))
    encoder->features[encoder->feature_count++] = (pp_feature){variable, PP_RARE_FEATURE};
  return PP_OK;
}

pp_status pp_fit_encoder(pp_task *task, pp_pool *pool, const pp_dataset *dataset,
                         pp_selection selection, pp_encoder *encoder) {
  size_t categorical_count = 0;
  for (size_t j = 0; j < dataset->column_count; j++)
    categorical_count += pp_is_categorical(dataset, j);
  *encoder = (pp_encoder){dataset->column_count};
  if (categorical_count == 0)
    return PP_OK;
  size_t max_level_count =
      pp_min(PP_MAX_INDICATORS, pp_max(2, PP_MAX_VARIABLES / categorical_count));
  *encoder = (pp_encoder){
      0, PP_ALLOCATE(pool, pp_feature,
                     dataset->column_count + categorical_count * (max_level_count + 1))};
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < dataset->column_count; j++)
    if (pp_is_categorical(dataset, j))
      PP_TRY(add_indicators(task, dataset, selection, j, max_level_count, encoder));
    else
      encoder->features[encoder->feature_count++] = (pp_feature){j};
  return PP_OK;
}

static double get_default_indicator(const pp_moments *moments, size_t feature) {
  return moments ? moments[feature].mean : 0;
}

void pp_encode_row(const pp_encoder *encoder, const pp_moments *moments, const double *variables,
                   double *features) {
  for (size_t j = 0; j < encoder->feature_count;) {
    pp_feature feature = pp_get_feature(encoder, j);
    if (feature.kind == PP_VALUE_FEATURE) {
      features[j++] = variables[feature.variable];
      continue;
    }
    pp_feature_range range = pp_get_variable_features(encoder, feature.variable);
    size_t indicator = pp_find_indicator(encoder, range, variables[feature.variable]);
    for (; j < range.first + range.count; j++)
      features[j] = indicator == SIZE_MAX ? get_default_indicator(moments, j) : j == indicator;
  }
}

/* The columns in `range` must be zeroed. */
static pp_status fill_indicators(pp_task *task, const pp_encoder *encoder,
                                 const pp_moments *moments, pp_feature_range range,
                                 const double *cells, pp_dataset *encoded) {
  for (size_t i = 0; i < encoded->row_count; i++) {
    if (i % ROWS_PER_INTERRUPT_CHECK == 0)
      PP_TRY(pp_check_interrupt(task));
    size_t indicator = pp_find_indicator(encoder, range, cells[i]);
    if (indicator != SIZE_MAX)
      encoded->columns[indicator][i] = 1;
    for (size_t j = range.first; indicator == SIZE_MAX && j < range.first + range.count; j++)
      encoded->columns[j][i] = get_default_indicator(moments, j);
  }
  return PP_OK;
}

pp_status pp_encode_dataset(pp_task *task, pp_pool *pool, const pp_encoder *encoder,
                            const pp_moments *moments, pp_dataset *dataset) {
  if (!encoder->features)
    return PP_OK;
  pp_dataset source = *dataset;
  size_t feature_count = dataset->column_count = encoder->feature_count;
  dataset->schema = (pp_schema){feature_count, PP_ALLOCATE(pool, pp_column, feature_count)};
  dataset->columns = PP_ALLOCATE(pool, double *, feature_count);
  dataset->summary = nullptr;
  for (size_t j = 0; j < feature_count && !pool->has_failed; j++) {
    pp_feature feature = encoder->features[j];
    bool is_indicator = feature.kind != PP_VALUE_FEATURE;
    dataset->schema.columns[j] =
        pp_make_numeric_column(source.schema.columns[feature.variable].name);
    dataset->schema.columns[j].is_indicator = is_indicator;
    dataset->columns[j] = is_indicator ? PP_ALLOCATE(pool, double, source.row_count)
                                       : source.columns[feature.variable];
  }
  PP_TRY(pp_check_allocations(pool));
  for (size_t variable = 0; variable < source.column_count; variable++)
    if (pp_is_categorical(&source, variable))
      PP_TRY(fill_indicators(task, encoder, moments, pp_get_variable_features(encoder, variable),
                             source.columns[variable], dataset));
  return PP_OK;
}
