/* The option table, and the validation that it defines. */
#include "ext/options/option_table.h"
#include "ext/sqlite/conversion.h"

#include <math.h>
#include <string.h>

typedef enum option_type {
  TYPE_NAME,
  TYPE_CHOICE,
  TYPE_INDEX,
  TYPE_NUMBER,
  TYPE_INTEGER,
  TYPE_BOOLEAN
} option_type;

typedef struct option_definition {
  const char *name;
  pp_stage stage;
  option_type type;
  const char *expected; /* describes valid values in error messages, which append `choices` */
  double min_value, max_value;
  const char *choices[6];
  pp_value default_value; /* required for PP_FIT_STAGE options */
  bool is_list;
  pp_option_flags required_flag; /* of the estimators that support the option */
} option_definition;

constexpr int MAX_LIST_LENGTH =
    PP_MAX_VARIABLES + 3; /* the variables, plus key, class and weight columns */

#define TEXT_VALUE(text) {.type = PP_TEXT, .bytes = (text), .size = sizeof(text) - 1}
#define INTEGER_VALUE(value) {.type = PP_INTEGER, .integer = (value)}

static const option_definition OPTION_DEFINITIONS[PP_OPTION_COUNT] = {
    [PP_OPTION_INDEX] = {"index", PP_FIT_STAGE, TYPE_INDEX},
    [PP_OPTION_COLUMNS] = {"columns", PP_READ_STAGE, TYPE_NAME, "an array of column names",
                           .is_list = true},
    [PP_OPTION_EXCLUDE] = {"exclude", PP_READ_STAGE, TYPE_NAME, "an array of column names",
                           .is_list = true},
    [PP_OPTION_KEY] = {"key", PP_READ_STAGE, TYPE_NAME, "a column name"},
    [PP_OPTION_CLASS] = {"class", PP_READ_STAGE, TYPE_NAME, "a column name",
                         .required_flag = PP_HAS_CLASS},
    [PP_OPTION_WEIGHT] = {"weight", PP_READ_STAGE, TYPE_NAME, "a column name"},
    [PP_OPTION_VECTOR] = {"vector", PP_READ_STAGE, TYPE_NAME, "a column name"},
    [PP_OPTION_SAMPLE] = {"sample", PP_READ_STAGE, TYPE_INTEGER,
                          "a number of rows from 100 to 1,000,000,000, or ", 100, 1e9,
                          .choices = {"all"}},
    [PP_OPTION_CATEGORICAL] = {"categorical", PP_READ_STAGE, TYPE_BOOLEAN, "true, false or ", 0, 1,
                               .choices = {"auto"}},
    /* The choices are in the order of pp_column_type. */
    [PP_OPTION_TYPES] = {"types", PP_READ_STAGE, TYPE_CHOICE,
                         "an object that gives columns the type ",
                         .choices = {"numeric", "categorical", "date", "identifier", "text"}},

    [PP_OPTION_MISSING] = {"missing", PP_FIT_STAGE, TYPE_CHOICE, .choices = {"drop", "impute"}},
    [PP_OPTION_TRANSFORM] = {"transform", PP_FIT_STAGE, TYPE_CHOICE, .choices = {"none", "auto"}},
    [PP_OPTION_RANK] = {"rank", PP_FIT_STAGE, TYPE_INTEGER,
                        "a number of components from 1 to 1000, ", 1, PP_MAX_COLUMNS,
                        .choices = {"auto", "all"}},

    [PP_OPTION_PRIOR] = {"prior", PP_FIT_STAGE, TYPE_CHOICE,
                         "an object of classes and probabilities, ",
                         .choices = {"proportional", "equal"},
                         .default_value = TEXT_VALUE("proportional"),
                         .required_flag = PP_HAS_CLASS},
    [PP_OPTION_H] = {"h", PP_FIT_STAGE, TYPE_NUMBER, "a number from 0.001 to 1000, or ", 1e-3, 1e3,
                     .choices = {"auto"}, .required_flag = PP_HAS_BANDWIDTH},
    [PP_OPTION_ESTIMATOR] = {"estimator", PP_FIT_STAGE, TYPE_CHOICE, .choices = {"v", "u"},
                             .default_value = TEXT_VALUE("v"), .required_flag = PP_HAS_ESTIMATOR},
    [PP_OPTION_REFINE] = {"refine", PP_FIT_STAGE, TYPE_INTEGER,
                          "a number of directions from 0 to 1000", 0, PP_MAX_COLUMNS,
                          .default_value = INTEGER_VALUE(0), .required_flag = PP_HAS_REFINE},
    [PP_OPTION_EXACT] = {"exact", PP_FIT_STAGE, TYPE_BOOLEAN, "true or false", 0, 1,
                         .default_value = INTEGER_VALUE(0)},
    [PP_OPTION_NOISE] = {"noise", PP_FIT_STAGE, TYPE_NUMBER, "a number above 0", 1e-305, 1e305,
                         .default_value = INTEGER_VALUE(1), .required_flag = PP_HAS_NOISE},
    [PP_OPTION_SCALE] = {"scale", PP_FIT_STAGE, TYPE_BOOLEAN, "true or false", 0, 1,
                         .default_value = INTEGER_VALUE(1), .required_flag = PP_HAS_SCALE},
    [PP_OPTION_CLUSTERS] = {"clusters", PP_FIT_STAGE, TYPE_INTEGER,
                            "a number of clusters from 1 to 100", 1, 100,
                            .required_flag = PP_HAS_CLUSTERS},

    [PP_OPTION_ALPHA] = {"alpha", PP_TEST_STAGE, TYPE_NUMBER, "a number above 0 and below 1",
                         1e-300, 1 - 1e-15},
    [PP_OPTION_REPLICATES] = {"replicates", PP_TEST_STAGE, TYPE_INTEGER,
                              "a whole number from 1 to 1,000,000", 1, 1e6},
    [PP_OPTION_SEED] = {"seed", PP_TEST_STAGE, TYPE_INTEGER, "a whole number of up to 64 bits",
                        -0x1p63, 0x1p63},

    [PP_OPTION_THREADS] = {"threads", PP_CALL_STAGE, TYPE_INTEGER, "a whole number from 1 to 1024",
                           1, 1024},
    [PP_OPTION_KIND] = {"kind", PP_CALL_STAGE, TYPE_CHOICE,
                        .choices = {"scatter", "histogram", "pairs", "scree", "loadings"}},
    [PP_OPTION_FORMAT] = {"format", PP_CALL_STAGE, TYPE_CHOICE, .choices = {"text", "svg"}},
    [PP_OPTION_COLOR] = {"color", PP_CALL_STAGE, TYPE_NAME, "a column name, or an array of them",
                         .is_list = true},
    [PP_OPTION_LABEL] = {"label", PP_CALL_STAGE, TYPE_NAME, "a column name"},
    [PP_OPTION_DIRECTIONS] = {"directions", PP_CALL_STAGE, TYPE_INTEGER,
                              "an array of numbers from 1 to 1000", 1, PP_MAX_COLUMNS,
                              .is_list = true},
    [PP_OPTION_TITLE] = {"title", PP_CALL_STAGE, TYPE_NAME, "text"},
};

pp_stage pp_get_option_stage(pp_option option) {
  return OPTION_DEFINITIONS[option].stage;
}

pp_value pp_get_option_value(const pp_spec *spec, const pp_estimator *estimator, pp_option option) {
  if (spec->values[option].count > 0)
    return pp_get_value(&spec->values[option], 0);
  switch (option) {
  case PP_OPTION_INDEX:
    return pp_make_text(pp_get_estimator_name(estimator));
  case PP_OPTION_MISSING:
    return pp_make_text(estimator->preparation.missing_policy == PP_IMPUTE ? "impute" : "drop");
  case PP_OPTION_TRANSFORM:
    return pp_make_text(estimator->preparation.uses_transforms && !pp_fits_vector(spec) ? "auto"
                                                                                        : "none");
  case PP_OPTION_SCALE: /* a vector's common scale is neither true nor false */
    return pp_fits_vector(spec) ? pp_make_null() : OPTION_DEFINITIONS[option].default_value;
  case PP_OPTION_RANK:
    return pp_make_text(estimator->preparation.uses_auto_rank ? "auto" : "all");
  default:
    return OPTION_DEFINITIONS[option].default_value;
  }
}

const char *pp_get_option_name(pp_option option) {
  return OPTION_DEFINITIONS[option].name;
}

bool pp_is_list_option(pp_option option) {
  return OPTION_DEFINITIONS[option].is_list;
}

bool pp_is_option_supported(const pp_estimator *estimator, pp_option option) {
  return (OPTION_DEFINITIONS[option].required_flag & ~estimator->option_flags) == 0;
}

/* Returns the name of choice `i`, or NULL past the last choice. */
static const char *get_choice(const option_definition *definition, size_t i) {
  if (definition->type != TYPE_INDEX)
    return definition->choices[i];
  const pp_estimator *estimator = pp_get_estimator(i);
  return estimator && !estimator->is_internal ? pp_get_estimator_name(estimator) : nullptr;
}

void pp_append_option_names(pp_call *call, const pp_estimator *estimator) {
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++)
    if (!estimator || pp_is_option_supported(estimator, option))
      pp_append_message(call, "%s%s", option ? ", " : "", OPTION_DEFINITIONS[option].name);
}

constexpr size_t MAX_NAME_SIZE = 32;

/* Counts insertions, deletions, substitutions and transpositions, ignoring case. `option_name` is
 * in lower case, and neither text may exceed MAX_NAME_SIZE bytes. */
static size_t compute_edit_distance(pp_value name, const char *option_name) {
  size_t distances[MAX_NAME_SIZE + 1][MAX_NAME_SIZE + 1], size = strlen(option_name);
  for (size_t i = 0; i <= name.size; i++)
    for (size_t j = 0; j <= size; j++) {
      distances[i][j] = i + j;
      if (i == 0 || j == 0)
        continue;
      bool is_equal = pp_fold_ascii_case(name.bytes[i - 1]) == option_name[j - 1];
      distances[i][j] = pp_min(distances[i - 1][j - 1] + !is_equal,
                               pp_min(distances[i - 1][j], distances[i][j - 1]) + 1);
      if (i > 1 && j > 1 && pp_fold_ascii_case(name.bytes[i - 1]) == option_name[j - 2] &&
          pp_fold_ascii_case(name.bytes[i - 2]) == option_name[j - 1])
        distances[i][j] = pp_min(distances[i][j], distances[i - 2][j - 2] + 1);
    }
  return distances[name.size][size];
}

/* Returns null unless an option's name is within one edit for every three characters. */
static const char *find_nearest_option_name(pp_value name) {
  if (name.type != PP_TEXT || name.size > MAX_NAME_SIZE)
    return nullptr;
  const char *nearest_name = nullptr;
  size_t min_distance = SIZE_MAX;
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++) {
    const char *option_name = OPTION_DEFINITIONS[option].name;
    size_t distance = compute_edit_distance(name, option_name);
    if (distance < min_distance && 3 * distance <= pp_max(name.size, strlen(option_name))) {
      min_distance = distance;
      nearest_name = option_name;
    }
  }
  return nearest_name;
}

pp_status pp_find_option(pp_call *call, pp_value name, pp_option *option) {
  for (*option = 0; *option < PP_OPTION_COUNT; ++*option)
    if (pp_is_equal_ignoring_case(name, pp_make_text(OPTION_DEFINITIONS[*option].name)))
      return PP_OK;
  const char *nearest_name = find_nearest_option_name(name);
  if (nearest_name)
    return pp_set_input_error(&call->task, "no option is called %s; did you mean \"%s\"?",
                              pp_quote_value(name).text, nearest_name);
  pp_set_message(&call->task, "no option is called %s; the options are ",
                 pp_quote_value(name).text);
  pp_append_option_names(call, nullptr);
  return PP_INVALID;
}

pp_status pp_set_option_value_error(pp_call *call, pp_option option, const char *value) {
  const option_definition *definition = &OPTION_DEFINITIONS[option];
  pp_set_message(&call->task, "option \"%s\" cannot be %s; it takes %s", definition->name, value,
                 definition->expected ? definition->expected : "");
  for (size_t i = 0; get_choice(definition, i); i++)
    pp_append_message(call, "%s\"%s\"",
                      i == 0                          ? ""
                      : get_choice(definition, i + 1) ? ", "
                                                      : " or ",
                      get_choice(definition, i));
  return PP_INVALID;
}

bool pp_is_boolean_option(pp_option option) {
  return OPTION_DEFINITIONS[option].type == TYPE_BOOLEAN;
}

/* Returns `value` in the form that a spec stores, or NULL if `definition` does not allow it. */
static pp_value normalize_option_value(const option_definition *definition, pp_value value) {
  for (size_t i = 0; get_choice(definition, i); i++)
    if (pp_is_equal_ignoring_case(pp_trim_value(value), pp_make_text(get_choice(definition, i))))
      return pp_make_text(get_choice(definition, i));
  if (definition->type == TYPE_INDEX && value.type == PP_TEXT &&
      strlen(value.bytes) == value.size && pp_find_estimator(value.bytes))
    return value;
  if (definition->type == TYPE_NAME)
    return value.type == PP_TEXT && !memchr(value.bytes, 0, value.size) ? value : pp_make_null();
  double number = pp_get_numeric_value(value);
  if (definition->type < TYPE_NUMBER ||
      !(number >= definition->min_value && number <= definition->max_value))
    return pp_make_null();
  if (definition->type == TYPE_NUMBER)
    return pp_make_real(number);
  if (value.type == PP_INTEGER)
    return value;
  return number == floor(number) && fabs(number) < 0x1p53 ? pp_make_integer((int64_t)number)
                                                          : pp_make_null();
}

pp_status pp_add_option(pp_call *call, pp_pool *pool, pp_spec *spec, pp_option option,
                        pp_value value) {
  const option_definition *definition = &OPTION_DEFINITIONS[option];
  pp_value_list *values = &spec->values[option];
  pp_value normalized = normalize_option_value(definition, value);
  if (normalized.type == PP_NULL || option == PP_OPTION_TYPES)
    return pp_set_option_value_error(call, option, pp_quote_value(value).text);
  if (values->count == (definition->is_list ? MAX_LIST_LENGTH : 1))
    return pp_set_input_error(&call->task, "option \"%s\" has too many values; the limit is %zu",
                              definition->name,
                              option == PP_OPTION_COLUMNS ? PP_MAX_VARIABLES : values->count);
  for (size_t i = 0; i < values->count; i++) {
    pp_value existing = pp_get_value(values, i);
    if (normalized.type == PP_TEXT ? pp_is_equal_ignoring_case(normalized, existing)
                                   : normalized.integer == existing.integer)
      return pp_set_input_error(&call->task, "option \"%s\" repeats %s; give each once",
                                definition->name, pp_quote_value(normalized).text);
  }
  spec->is_set[option] = true;
  pp_append_value(pool, values, normalized);
  return pp_check_allocations(pool);
}

static pp_status add_prior(pp_call *call, pp_pool *pool, pp_spec *spec, pp_value label,
                           pp_value value) {
  pp_value_list *values = &spec->values[PP_OPTION_PRIOR];
  double probability = pp_get_numeric_value(value);
  if (label.type != PP_TEXT || !(probability > 0 && probability <= 1e300) || values->count % 2)
    return pp_set_input_error(&call->task,
                              "option \"prior\" gives the class %s %s; give it a number above 0",
                              pp_quote_value(label).text, pp_quote_value(value).text);
  spec->is_set[PP_OPTION_PRIOR] = true;
  pp_append_value(pool, values, label);
  pp_append_value(pool, values, pp_make_real(probability));
  return pp_check_allocations(pool);
}

const char *pp_get_column_type_name(pp_column_type type) {
  return OPTION_DEFINITIONS[PP_OPTION_TYPES].choices[type];
}

bool pp_find_declared_type(const pp_spec *spec, const char *name, pp_column_type *type) {
  const pp_value_list *entries = &spec->values[PP_OPTION_TYPES];
  for (size_t i = 0; i < entries->count; i += 2)
    if (pp_is_equal_ignoring_case(pp_trim_value(pp_get_value(entries, i)),
                                  pp_trim_value(pp_make_text(name)))) {
      *type = PP_NUMERIC;
      while (strcmp(pp_get_column_type_name(*type), pp_get_value(entries, i + 1).bytes) != 0)
        ++*type;
      return true;
    }
  return false;
}

static pp_status add_declared_type(pp_call *call, pp_pool *pool, pp_spec *spec, pp_value name,
                                   pp_value value) {
  pp_value_list *entries = &spec->values[PP_OPTION_TYPES];
  pp_value type_name = normalize_option_value(&OPTION_DEFINITIONS[PP_OPTION_TYPES], value);
  pp_column_type type;
  if (name.type != PP_TEXT || memchr(name.bytes, 0, name.size) || type_name.type == PP_NULL)
    return pp_set_option_value_error(call, PP_OPTION_TYPES, pp_quote_value(value).text);
  if (entries->count == 2 * (size_t)MAX_LIST_LENGTH)
    return pp_set_input_error(&call->task, "option \"types\" has too many values; the limit is %d",
                              MAX_LIST_LENGTH);
  if (pp_find_declared_type(spec, name.bytes, &type))
    return pp_set_input_error(&call->task, "option \"types\" repeats %s; give each once",
                              pp_quote_value(name).text);
  spec->is_set[PP_OPTION_TYPES] = true;
  pp_append_value(pool, entries, name);
  pp_append_value(pool, entries, type_name);
  return pp_check_allocations(pool);
}

pp_status pp_add_option_entry(pp_call *call, pp_pool *pool, pp_spec *spec, pp_option option,
                              pp_value key, pp_value value) {
  return (option == PP_OPTION_PRIOR ? add_prior : add_declared_type)(call, pool, spec, key, value);
}
