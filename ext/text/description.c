#include "ext/text/description.h"

#include "core/model/axis_name.h"
#include "ext/text/strings.h"

pp_value pp_get_feature_level(const pp_preparation *preparation, size_t feature) {
  pp_feature description = pp_get_feature(&preparation->encoder, feature);
  if (description.kind == PP_LEVEL_FEATURE)
    return pp_get_value(&pp_get_feature_column(preparation, feature)->levels->names,
                        description.level);
  return pp_make_text(description.kind == PP_MISSING_FEATURE ? "(missing)"
                      : description.kind == PP_RARE_FEATURE  ? "(other)"
                                                             : nullptr);
}

static void append_feature_name(sqlite3_str *text, const pp_preparation *preparation,
                                size_t feature) {
  pp_value level = pp_get_feature_level(preparation, feature);
  sqlite3_str_appendall(text, pp_get_feature_column(preparation, feature)->name);
  if (level.type == PP_INTEGER)
    sqlite3_str_appendf(text, " = %lld", (long long)level.integer);
  else if (level.type == PP_REAL)
    sqlite3_str_appendf(text, " = %.15g", level.real);
  else if (level.type != PP_NULL)
    sqlite3_str_appendf(text, " = %s", level.type == PP_TEXT ? level.bytes : "(BLOB)");
}

const char *pp_format_feature_name(pp_pool *pool, const pp_preparation *preparation,
                                   size_t feature) {
  sqlite3_str *text = sqlite3_str_new(nullptr);
  append_feature_name(text, preparation, feature);
  return pp_finish_string(pool, text);
}

/* Appends the variables whose correlation has the given sign, as "a, b and c". */
static void append_variables(sqlite3_str *text, const pp_fit *fit, const pp_axis_name *name,
                             bool is_negative, size_t count) {
  if (count == 0 && name->is_contrast)
    sqlite3_str_appendall(text, "the other columns");
  for (size_t i = 0; i < name->variable_count; i++)
    if ((name->correlations[i] < 0) == is_negative) {
      count--;
      append_feature_name(text, &fit->preparation, name->variables[i]);
      sqlite3_str_appendall(text, count > 1 ? ", " : count == 1 ? " and " : "");
    }
}

static void append_axis_name(sqlite3_str *text, const pp_fit *fit, size_t direction) {
  pp_axis_name name = pp_make_axis_name(fit, direction);
  size_t negative_count = 0;
  for (size_t i = 0; i < name.variable_count; i++)
    negative_count += name.correlations[i] < 0;
  size_t positive_count = name.variable_count - negative_count;
  append_variables(text, fit, &name, false, positive_count);
  if (name.is_contrast || (positive_count && negative_count))
    sqlite3_str_appendall(text, name.is_contrast ? " relative to " : " against ");
  append_variables(text, fit, &name, true, negative_count);
}

const char *pp_format_axis_name(pp_pool *pool, const pp_fit *fit, size_t direction) {
  sqlite3_str *text = sqlite3_str_new(nullptr);
  append_axis_name(text, fit, direction);
  return pp_finish_string(pool, text);
}

const char *pp_get_view_kind_name(pp_view_kind kind) {
  static const char *const NAMES[] = {"clusters", "shape", "outliers", "column", "spread"};
  return NAMES[kind];
}

static void append_view_subject(sqlite3_str *text, const pp_view *view) {
  if (view->added_feature == SIZE_MAX)
    sqlite3_str_appendall(text, "The rows");
  else
    sqlite3_str_appendf(text, "With more of %s in view, the rows",
                        pp_get_feature_column(&view->fit.preparation, view->added_feature)->name);
}

static void append_view_summary(sqlite3_str *text, const pp_view *view) {
  static const char *const SHAPES[] = {[PP_SHAPE_OTHER] =
                                           "a shape that correlations do not explain",
                                       [PP_SHAPE_RING] = "a ring",
                                       [PP_SHAPE_CURVE] = "a curve",
                                       [PP_SHAPE_FAN] = "a fan",
                                       [PP_SHAPE_DENSE_CENTER] = "a dense centre with sparse arms"};
  int detail = (int)view->detail;
  switch (view->kind) {
  case PP_VIEW_CLUSTERS:
    append_view_subject(text, view);
    sqlite3_str_appendf(text, " fall into at least %d groups", detail);
    break;
  case PP_VIEW_SHAPE:
    append_view_subject(text, view);
    sqlite3_str_appendf(text, " form %s", SHAPES[detail]);
    break;
  case PP_VIEW_OUTLIERS:
    sqlite3_str_appendf(text, "About 1 row in %d lies far from the rest", detail);
    break;
  case PP_VIEW_COLUMN:
    sqlite3_str_appendf(text, "The values of %s explain most of the pattern",
                        pp_get_feature_column(&view->fit.preparation, view->detail)->name);
    break;
  case PP_VIEW_VARIANCE:
    sqlite3_str_appendf(text, "No clear pattern shows in %d%% of the variance", detail);
  }
}

const char *pp_format_view_description(pp_pool *pool, const pp_view *view) {
  sqlite3_str *text = sqlite3_str_new(nullptr);
  if (view->fit.direction_count == 1) {
    sqlite3_str_appendall(text, "The rows vary in only one direction, which is ");
  } else {
    append_view_summary(text, view);
    sqlite3_str_appendall(text, "; across is ");
    append_axis_name(text, &view->fit, 0);
    sqlite3_str_appendall(text, ", and up is ");
  }
  append_axis_name(text, &view->fit, view->fit.direction_count - 1);
  sqlite3_str_appendchar(text, 1, '.');
  return pp_finish_string(pool, text);
}
