/* Serialization of column types, levels and the encoder, which format 3 introduced. */
#include "core/serialization/sections_internal.h"

#include <string.h>

static void serialize_type(pp_stream *stream, pp_column *column, pp_column_type min_type) {
  size_t type = column->type;
  pp_serialize_count32(stream, &type, min_type, PP_DATE);
  bool is_code = pp_serialize_flag(stream, column->is_code);
  if (stream->mode != PP_READING || stream->status != PP_OK)
    return;
  column->type = (pp_column_type)type;
  column->is_code = is_code;
  if (type == PP_CATEGORICAL)
    column->levels = pp_allocate_stream_array(stream, nullptr, 1, sizeof(pp_levels), 0);
}

void pp_serialize_types(pp_stream *stream, pp_state *state) {
  const pp_schema *schema = &state->fit.preparation.schema;
  for (size_t j = 0; j < schema->column_count && stream->status == PP_OK; j++)
    serialize_type(stream, &schema->columns[j], PP_NUMERIC);
}

/* Returns the index of the level `name`, which is added to `levels` when reading. */
static size_t serialize_level(pp_stream *stream, pp_levels *levels, size_t level) {
  pp_value name = stream->mode == PP_READING ? pp_make_null() : pp_get_value(&levels->names, level);
  pp_serialize_value(stream, &name);
  if (stream->mode != PP_READING || stream->status != PP_OK)
    return level;
  double cell = pp_restore_level(stream->pool, levels, name);
  return pp_update_stream_status(stream, pp_check_allocations(stream->pool)) ? (size_t)cell : 0;
}

static void serialize_levels(pp_stream *stream, pp_levels *levels) {
  size_t level_count = levels->names.count;
  pp_serialize_count32(stream, &level_count, 0, PP_MAX_LEVEL_COUNT + 1);
  for (size_t level = 0; level < level_count && stream->status == PP_OK; level++)
    pp_require_condition(stream, serialize_level(stream, levels, level) == level,
                         PP_ERROR_BLOB_LEVELS);
  if (stream->mode != PP_MEASURING)
    pp_update_stream_status(stream, pp_check_interrupt(stream->task));
}

/* The descriptive columns, and the levels of all stored columns. */
void pp_serialize_row_schema(pp_stream *stream, pp_state *state) {
  pp_schema *variables = &state->fit.preparation.schema, *schema = &state->dataset.schema;
  size_t variable_count = variables->column_count;
  pp_serialize_count32(stream, &schema->column_count, variable_count,
                       variable_count + PP_MAX_VARIABLES);
  schema->columns =
      pp_allocate_stream_array(stream, schema->columns, schema->column_count, sizeof(pp_column), 0);
  if (!pp_require_condition(stream, variables->columns, PP_ERROR_BLOB_SECTION_ORDER))
    return;
  if (stream->mode == PP_READING)
    variables->columns =
        memcpy(schema->columns, variables->columns, variable_count * sizeof(pp_column));
  for (size_t j = variable_count; j < schema->column_count && stream->status == PP_OK; j++) {
    if (stream->mode == PP_READING)
      schema->columns[j] = pp_make_numeric_column(nullptr);
    pp_serialize_text(stream, &schema->columns[j].name);
    serialize_type(stream, &schema->columns[j], PP_CATEGORICAL);
  }
  for (size_t j = 0; j < schema->column_count && stream->status == PP_OK; j++)
    if (schema->columns[j].type == PP_CATEGORICAL)
      serialize_levels(stream, schema->columns[j].levels);
}

/* Returns whether `feature` may follow `previous`, which is NULL for the first. */
static bool is_feature_in_order(const pp_schema *schema, const pp_feature *previous,
                                pp_feature feature) {
  const pp_column *column = &schema->columns[feature.variable];
  if ((column->type == PP_CATEGORICAL) == (feature.kind == PP_VALUE_FEATURE))
    return false;
  if (!previous || previous->variable != feature.variable)
    return feature.variable == (previous ? previous->variable + 1 : 0);
  return previous->kind < feature.kind ||
         (previous->kind == PP_LEVEL_FEATURE && feature.kind == PP_LEVEL_FEATURE);
}

/* Levels are stored by name, so a model discloses only the frequent ones. */
void pp_serialize_encoder(pp_stream *stream, pp_state *state) {
  const pp_schema *schema = &state->fit.preparation.schema;
  pp_encoder *encoder = &state->fit.preparation.encoder;
  if (!pp_require_condition(stream, schema->columns, PP_ERROR_BLOB_SECTION_ORDER))
    return;
  pp_serialize_count32(stream, &encoder->feature_count, schema->column_count,
                       4 * (size_t)PP_MAX_VARIABLES);
  encoder->features = pp_allocate_stream_array(stream, encoder->features, encoder->feature_count,
                                               sizeof(pp_feature), 8);
  for (size_t j = 0; j < encoder->feature_count && stream->status == PP_OK; j++) {
    pp_feature feature = encoder->features[j];
    size_t kind = feature.kind;
    pp_serialize_count32(stream, &feature.variable,
                         j + 1 < encoder->feature_count ? 0 : schema->column_count - 1,
                         schema->column_count - 1);
    pp_serialize_count32(stream, &kind, 0, PP_RARE_FEATURE);
    feature.kind = (pp_feature_kind)kind;
    if (stream->status != PP_OK ||
        !pp_require_condition(
            stream, is_feature_in_order(schema, j ? &encoder->features[j - 1] : nullptr, feature),
            PP_ERROR_BLOB_LEVELS))
      return;
    if (feature.kind == PP_LEVEL_FEATURE)
      feature.level =
          serialize_level(stream, schema->columns[feature.variable].levels, feature.level);
    if (stream->mode == PP_READING)
      encoder->features[j] = feature;
  }
}
