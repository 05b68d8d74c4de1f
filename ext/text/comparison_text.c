#include "ext/text/comparison_text.h"

#include "ext/text/date_format.h"
#include "ext/text/strings.h"

#include <math.h>

constexpr int MAX_PERCENT_DECIMALS = 4;
constexpr int MIN_SIGNIFICANT_DIGITS = 3;
constexpr int MAX_SIGNIFICANT_DIGITS = 15;

/* A smaller difference in correlation does not describe a difference in dependence. */
constexpr double MIN_CORRELATION_DIFFERENCE = 0.05;

/* Side 0 is the described group, and side 1 is the other groups. */
typedef struct sentence {
  pp_pool *pool;
  sqlite3_str *text;
  const char *side_names[2];
} sentence;

const char *pp_get_difference_kind_name(pp_difference_kind kind) {
  static const char *const NAMES[] = {"location", "spread", "shape", "levels",
                                      "missing",  "absent", "joint"};
  return NAMES[kind];
}

static const char *format_label(pp_pool *pool, pp_value label) {
  sqlite3_str *text = sqlite3_str_new(nullptr);
  if (label.type == PP_INTEGER)
    sqlite3_str_appendf(text, "%lld", (long long)label.integer);
  else if (label.type == PP_REAL)
    sqlite3_str_appendf(text, "%.15g", label.real);
  else if (label.type == PP_TEXT)
    sqlite3_str_appendf(text, "%.*s", (int)label.size, label.bytes);
  else
    sqlite3_str_appendall(text, "(a BLOB)");
  return pp_finish_string(pool, text);
}

/* A numeric label alone would read as one of the sentence's figures. */
static const char *format_group_name(pp_pool *pool, const pp_comparison *comparison, size_t group) {
  pp_value label = pp_get_value(&comparison->labels, group);
  sqlite3_str *text = sqlite3_str_new(nullptr);
  sqlite3_str_appendf(text, "%s%s", isnan(pp_get_numeric_value(label)) ? "" : "class ",
                      format_label(pool, label));
  return pp_finish_string(pool, text);
}

/* Rounds to `digit_count` significant digits, but keeps every digit of an integer part. */
static const char *format_figure(pp_pool *pool, pp_column_type type, double value,
                                 int digit_count) {
  sqlite3_str *text = sqlite3_str_new(nullptr);
  if (type == PP_DATE)
    pp_append_date(text, value);
  else if (fabs(value) >= pow(10, digit_count - 1) && fabs(value) < 1e15)
    sqlite3_str_appendf(text, "%.0f", value);
  else
    sqlite3_str_appendf(text, "%.*g", digit_count, value + 0.0);
  return pp_finish_string(pool, text);
}

/* Uses enough decimals to tell the fractions apart, and from 0% and 100%. */
static void append_fractions(const sentence *output, const double fractions[2]) {
  double resolution = fabs(fractions[0] - fractions[1]);
  resolution = resolution > 0 ? resolution : 1;
  for (size_t side = 0; side < 2; side++)
    if (fractions[side] > 0 && fractions[side] < 1)
      resolution = fmin(resolution, fmin(fractions[side], 1 - fractions[side]));
  int decimal_count =
      (int)fmin(fmax(0, ceil(-log10(100 * resolution) - 1e-9)), MAX_PERCENT_DECIMALS);
  for (size_t side = 0; side < 2; side++)
    sqlite3_str_appendf(output->text, "%s%.*f%% of %s", side ? ", " : ": ",
                        fractions[side] > 0 && fractions[side] < 1 ? decimal_count : 0,
                        100 * fractions[side], output->side_names[side]);
}

/* Returns the significant digits that resolve a tenth of `difference` beside the quartiles. */
static int count_digits(const pp_contrast *contrast, double difference) {
  double magnitude = 0;
  for (size_t side = 0; side < 2; side++)
    magnitude = fmax(magnitude, fabs(contrast->quartiles[side][1]));
  return (int)fmin(fmax(MIN_SIGNIFICANT_DIGITS, ceil(log10(magnitude / difference)) + 1),
                   MAX_SIGNIFICANT_DIGITS);
}

/* Uses the medians or the quartiles if they show the difference, and otherwise a threshold. */
static void append_numeric_contrast(const sentence *output, pp_column_type type,
                                    const pp_contrast *contrast) {
  const double (*quartiles)[3] = contrast->quartiles;
  double shift = quartiles[0][1] - quartiles[1][1],
         range_difference =
             fabs((quartiles[0][2] - quartiles[0][0]) - (quartiles[1][2] - quartiles[1][0]));
  if (contrast->kind == PP_DIFFERENCE_LOCATION && shift != 0 &&
      (shift < 0) == (contrast->fractions[0] > contrast->fractions[1]) && !contrast->is_binary) {
    int digit_count = count_digits(contrast, fabs(shift));
    for (size_t side = 0; side < 2; side++)
      sqlite3_str_appendf(output->text, "%s%s in %s", side ? ", " : ": median ",
                          format_figure(output->pool, type, quartiles[side][1], digit_count),
                          output->side_names[side]);
  } else if (contrast->kind == PP_DIFFERENCE_SPREAD && range_difference > 0) {
    int digit_count = count_digits(contrast, range_difference);
    for (size_t side = 0; side < 2; side++)
      sqlite3_str_appendf(output->text, "%s%s to %s in %s", side ? ", " : ": middle half ",
                          format_figure(output->pool, type, quartiles[side][0], digit_count),
                          format_figure(output->pool, type, quartiles[side][2], digit_count),
                          output->side_names[side]);
  } else {
    double range = fmax(quartiles[0][2], quartiles[1][2]) - fmin(quartiles[0][0], quartiles[1][0]);
    int digit_count = range > 0 ? count_digits(contrast, range / 100) : MAX_SIGNIFICANT_DIGITS;
    sqlite3_str_appendf(output->text, " > %s",
                        format_figure(output->pool, type, contrast->threshold, digit_count));
    append_fractions(output, (double[]){1 - contrast->fractions[0], 1 - contrast->fractions[1]});
  }
}

static void append_contrast(const sentence *output, const pp_difference *difference,
                            const pp_contrast *contrast) {
  sqlite3_str_appendall(output->text, difference->name);
  if (contrast->effect < 1e-12) {
    sqlite3_str_appendf(output->text, ": no difference between %s and %s", output->side_names[0],
                        output->side_names[1]);
    return;
  }
  if (contrast->kind < PP_DIFFERENCE_LEVELS) {
    append_numeric_contrast(output, difference->type, contrast);
    return;
  }
  if (contrast->kind == PP_DIFFERENCE_MISSING)
    sqlite3_str_appendall(output->text, " is missing");
  else if (contrast->level.type == PP_NULL)
    sqlite3_str_appendall(output->text, " has a rare level");
  else
    sqlite3_str_appendf(output->text, " = %s", format_label(output->pool, contrast->level));
  append_fractions(output, contrast->fractions);
}

static void append_joint_difference(const sentence *output, const pp_comparison *comparison,
                                    const pp_difference *joint) {
  const pp_column_pair *pair = &comparison->joint_pair;
  if (!comparison->has_p_values)
    sqlite3_str_appendall(output->text,
                          "Nothing is tested: a test needs weights that count rows, and every row "
                          "of a weighted source (\"sample\": \"all\")");
  else if (!comparison->joint_result)
    sqlite3_str_appendf(output->text,
                        "The relations between columns are not tested: that needs two columns that "
                        "vary, and two groups of %d rows",
                        (int)PP_MIN_JOINT_ROWS);
  else if (!joint->is_different)
    sqlite3_str_appendall(output->text, "No clear difference in the relations between columns");
  else if (fabs(pair->correlations[0] - pair->correlations[1]) >= MIN_CORRELATION_DIFFERENCE)
    sqlite3_str_appendf(output->text, "%s and %s: rank correlation %.2f in %s, %.2f in %s",
                        pair->names[0], pair->names[1], pair->correlations[0],
                        output->side_names[0], pair->correlations[1], output->side_names[1]);
  else
    sqlite3_str_appendf(output->text, "%s and %s: their relation differs between %s and %s",
                        pair->names[0], pair->names[1], output->side_names[0],
                        output->side_names[1]);
  if (comparison->is_joint_truncated)
    sqlite3_str_appendf(output->text, " (among the first %d columns by name)",
                        (int)PP_MAX_JOINT_COLUMNS);
}

const char *pp_format_difference(pp_pool *pool, const pp_comparison *comparison,
                                 const pp_difference *difference, size_t group) {
  group = difference->contrasts ? group : difference->leading_group;
  sentence output = {
      pool,
      sqlite3_str_new(nullptr),
      {format_group_name(pool, comparison, group),
       comparison->group_count == 2 ? format_group_name(pool, comparison, 1 - group) : "the rest"}};
  if (difference->contrasts)
    append_contrast(&output, difference, &difference->contrasts[group]);
  else if (difference->kind == PP_DIFFERENCE_JOINT)
    append_joint_difference(&output, comparison, difference);
  else if (difference->has_type_conflict)
    sqlite3_str_appendf(output.text,
                        "%s is not compared: its types in %s and %s differ; give it one with the "
                        "option \"types\"",
                        difference->name, output.side_names[0], output.side_names[1]);
  else
    sqlite3_str_appendf(output.text, "%s is in %s, but not in %s", difference->name,
                        output.side_names[0], output.side_names[1]);
  return pp_finish_string(pool, output.text);
}
