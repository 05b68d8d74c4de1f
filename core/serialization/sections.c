#include "core/serialization/sections_internal.h"

#include "core/estimator/predict.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool is_lower_case(pp_value name) {
  return name.type == PP_TEXT && strspn(name.bytes, "abcdefghijklmnopqrstuvwxyz_") == name.size;
}

/* Returns the index named in `settings`, or NULL if the name is unknown. */
static const pp_estimator *find_stored_estimator(const pp_settings *settings) {
  pp_value name = pp_make_text(pp_get_estimator_name(pp_get_estimator(0)));
  for (size_t i = 0; i < settings->names.count; i++)
    if (pp_compare_values(pp_get_value(&settings->names, i), pp_make_text("index")) == 0)
      name = pp_get_value(&settings->values, i);
  return name.type == PP_TEXT && strlen(name.bytes) == name.size ? pp_find_estimator(name.bytes)
                                                                 : nullptr;
}

static void serialize_options(pp_stream *stream, pp_state *state) {
  pp_settings *settings = &state->settings;
  pp_serialize_value_list(stream, &settings->names);
  pp_serialize_value_list(stream, &settings->values);
  pp_require_condition(stream, settings->names.count == settings->values.count,
                       PP_ERROR_BLOB_OPTIONS);
  for (size_t i = 0; i < settings->names.count; i++)
    pp_require_condition(stream, is_lower_case(pp_get_value(&settings->names, i)),
                         PP_ERROR_BLOB_OPTIONS);
  if (stream->mode == PP_READING)
    state->fit.estimator = find_stored_estimator(settings);
}

static void serialize_variables(pp_stream *stream, pp_state *state) {
  pp_fit *fit = &state->fit;
  size_t n = pp_min(fit->row_count, PP_MAX_ROWS);
  pp_serialize_count32(stream, &n, 0, PP_MAX_ROWS);
  fit->row_count = pp_max(fit->row_count, n);
  pp_schema *schema = &fit->preparation.schema;
  pp_serialize_count32(stream, &schema->column_count, 1,
                       stream->format_version > 1 ? PP_MAX_VARIABLES : PP_MAX_COLUMNS);
  if (stream->mode == PP_READING)
    fit->preparation.encoder.feature_count = schema->column_count;
  schema->columns =
      pp_allocate_stream_array(stream, schema->columns, schema->column_count, sizeof(pp_column), 1);
  for (size_t j = 0; j < schema->column_count && stream->status == PP_OK; j++) {
    if (stream->mode == PP_READING)
      schema->columns[j] = pp_make_numeric_column(nullptr);
    pp_serialize_text(stream, &schema->columns[j].name);
  }
}

static void serialize_totals(pp_stream *stream, pp_state *state) {
  pp_fit *fit = &state->fit;
  pp_serialize_count64(stream, &fit->row_count, 0);
  pp_serialize_count64(stream, &fit->excluded_row_count, 0);
  /* The format represents a truncated rank by a precision of at least 1. */
  double precision = fit->preparation.is_truncated ? DBL_MAX : fit->preparation.precision;
  pp_serialize_double(stream, &precision, PP_NONNEGATIVE);
  fit->preparation.is_truncated = precision >= 1;
  if (precision < 1)
    fit->preparation.precision = precision;
}

static void serialize_notations(pp_stream *stream, pp_state *state) {
  const pp_schema *schema = &state->fit.preparation.schema;
  for (size_t j = 0; j < schema->column_count && stream->status == PP_OK; j++) {
    pp_notation *notation = &schema->columns[j].notation;
    size_t flags = notation->decimal_separators;
    pp_serialize_count32(stream, &flags, 0, PP_BOTH_SEPARATORS | PP_ASSUMED_POINTS);
    notation->decimal_separators = (pp_separator_flags)flags;
    pp_serialize_text(stream, &notation->unit);
  }
}

static void serialize_moment_array(pp_stream *stream, pp_moments **column_moments,
                                   size_t column_count) {
  *column_moments =
      pp_allocate_stream_array(stream, *column_moments, column_count, sizeof **column_moments, 1);
  for (size_t j = 0; j < column_count && stream->status == PP_OK; j++) {
    pp_moments *column = &(*column_moments)[j];
    pp_serialize_double(stream, &column->mean, PP_FINITE);
    pp_serialize_double(stream, &column->mean_correction, PP_FINITE);
    pp_serialize_double(stream, &column->sd, PP_NONNEGATIVE);
    pp_require_condition(stream, column->sd == 0 || column->sd >= DBL_MIN, PP_ERROR_BLOB_NUMBER);
  }
}

static void serialize_moments(pp_stream *stream, pp_state *state) {
  serialize_moment_array(stream, &state->fit.preparation.moments,
                         state->fit.preparation.encoder.feature_count);
}

static void serialize_scales(pp_stream *stream, pp_state *state) {
  pp_preparation *preparation = &state->fit.preparation;
  pp_serialize_doubles(stream, &preparation->scales, preparation->encoder.feature_count,
                       PP_NONNEGATIVE);
}

static void serialize_transforms(pp_stream *stream, pp_state *state) {
  pp_preparation *preparation = &state->fit.preparation;
  preparation->transforms = pp_allocate_stream_array(
      stream, preparation->transforms, preparation->encoder.feature_count, sizeof(pp_transform), 1);
  for (size_t j = 0; j < preparation->encoder.feature_count && stream->status == PP_OK; j++) {
    pp_transform *transform = &preparation->transforms[j];
    pp_serialize_double(stream, &transform->anchor, PP_FINITE);
    pp_serialize_double(stream, &transform->log_scale, PP_FINITE);
    pp_serialize_double(stream, &transform->lower_limit, PP_FINITE);
    pp_serialize_double(stream, &transform->upper_limit, PP_FINITE);
    pp_serialize_double(stream, &transform->clip_softness, PP_NONNEGATIVE);
  }
}

static void serialize_imputer(pp_stream *stream, pp_state *state) {
  pp_imputer *imputer_model = &state->fit.preparation.imputer;
  size_t column_count = state->fit.preparation.encoder.feature_count,
         axis_count = imputer_model->axes.column_count;
  serialize_moment_array(stream, &imputer_model->moments, column_count);
  pp_serialize_count32(stream, &axis_count, 0, column_count);
  pp_serialize_double(stream, &imputer_model->residual_variance, PP_FINITE);
  pp_serialize_doubles(stream, &imputer_model->variances, axis_count, PP_FINITE);
  pp_serialize_matrix(stream, &imputer_model->axes, column_count, axis_count);
  pp_require_condition(stream, imputer_model->residual_variance >= PP_MIN_RESIDUAL_VARIANCE,
                       PP_ERROR_BLOB_NUMBER);
  for (size_t k = 0; k < axis_count && stream->status == PP_OK; k++)
    pp_require_condition(stream, imputer_model->variances[k] >= imputer_model->residual_variance,
                         PP_ERROR_BLOB_NUMBER);
}

static void serialize_directions(pp_stream *stream, pp_state *state) {
  pp_fit *fit = &state->fit;
  size_t rank = fit->preparation.whitener.column_count;
  pp_serialize_count32(stream, &rank, 1,
                       fit->preparation.moments
                           ? pp_count_varying_columns(fit->preparation.moments,
                                                      fit->preparation.encoder.feature_count)
                           : 0);
  pp_require_condition(stream, rank <= PP_MAX_COLUMNS, PP_ERROR_BLOB_COUNT);
  pp_serialize_count32(stream, &fit->direction_count, 1, rank);
  pp_require_condition(stream, fit->row_count > rank || (fit->row_count == 0 && !state->has_rows),
                       PP_ERROR_BLOB_COUNT);
  pp_serialize_double(stream, &fit->bandwidth, PP_FINITE_OR_NAN);
  pp_require_condition(stream, !islessequal(fit->bandwidth, 0), PP_ERROR_BLOB_NUMBER);
  pp_serialize_doubles(stream, &fit->eigenvalues, fit->direction_count, PP_FINITE);
  pp_serialize_doubles(stream, &fit->score_sd, fit->direction_count, PP_NONNEGATIVE);
  pp_serialize_matrix(stream, &fit->preparation.whitener, fit->preparation.encoder.feature_count,
                      rank);
  pp_serialize_matrix(stream, &fit->standardized_coefficients,
                      fit->preparation.encoder.feature_count, fit->direction_count);
  pp_serialize_matrix(stream, &fit->correlation, fit->preparation.encoder.feature_count,
                      fit->direction_count);
  pp_serialize_matrix(stream, &fit->eigenvectors, fit->preparation.encoder.feature_count,
                      fit->direction_count);
}

static void serialize_standard_errors(pp_stream *stream, pp_state *state) {
  pp_serialize_doubles(stream, &state->fit.std_errors, state->fit.direction_count, PP_NONNEGATIVE);
}

static void serialize_sums(pp_stream *stream, pp_state *state) {
  pp_theta *theta = &state->fit.theta;
  size_t rank = state->fit.preparation.whitener.column_count;
  pp_serialize_double(stream, &theta->log_mass, PP_FINITE);
  pp_serialize_matrix(stream, &theta->information, rank, rank);
  pp_serialize_matrix(stream, &theta->second_moment, rank, rank);
  pp_serialize_doubles(stream, &theta->first_moment, rank, PP_FINITE);
}

static void check_classes(pp_stream *stream, const pp_fit *fit) {
  const pp_classes *fit_classes = &fit->classes;
  double total_size = 0;
  for (size_t g = 0; g < fit_classes->labels.count && stream->status == PP_OK; g++) {
    pp_value label = pp_get_value(&fit_classes->labels, g);
    pp_require_condition(stream,
                         label.type != PP_NULL && pp_find_class_index(fit_classes, label) == g,
                         PP_ERROR_BLOB_CLASSES);
    pp_require_condition(stream, fit_classes->sizes[g] > 0, PP_ERROR_BLOB_CLASSES);
    total_size += fit_classes->sizes[g];
    if ((g + 1) % PP_STREAM_CHUNK_SIZE == 0)
      pp_update_stream_status(stream, pp_check_interrupt(stream->task));
  }
  pp_require_condition(stream,
                       fabs(total_size - (double)fit->row_count) <= 1e-9 * (double)fit->row_count,
                       PP_ERROR_BLOB_CLASSES);
}

static void serialize_classes(pp_stream *stream, pp_state *state) {
  pp_fit *fit = &state->fit;
  pp_serialize_value_list(stream, &fit->classes.labels);
  size_t class_count = fit->classes.labels.count;
  size_t rank = fit->preparation.whitener.column_count;
  bool is_valid_for_lda = class_count > 1 &&
                          fit->direction_count == pp_min(rank, class_count - 1) &&
                          class_count + rank <= fit->row_count;
  pp_require_condition(
      stream, fit->estimator && fit->estimator->is_supervised ? is_valid_for_lda : class_count > 0,
      PP_ERROR_BLOB_CLASSES);
  pp_serialize_doubles(stream, &fit->classes.sizes, class_count, PP_FINITE);
  pp_serialize_doubles(stream, &fit->classes.log_priors, class_count, PP_FINITE);
  pp_serialize_matrix(stream, &fit->classes.means, class_count, fit->direction_count);
  if (stream->mode == PP_READING)
    check_classes(stream, fit);
}

static void serialize_shaped_matrix(pp_stream *stream, pp_matrix *matrix) {
  pp_serialize_count32(stream, &matrix->row_count, 0, INT32_MAX);
  pp_serialize_count32(stream, &matrix->column_count, 0, INT32_MAX);
  pp_serialize_matrix(stream, matrix, matrix->row_count, matrix->column_count);
}

/* Stores `count` doubles as a matrix of one row, or of no rows if they are NaN. */
static void serialize_optional_row(pp_stream *stream, double *numbers, size_t count) {
  bool is_known = pp_serialize_flag(stream, !isnan(numbers[0]));
  size_t column_count = is_known ? count : 0;
  pp_serialize_count32(stream, &column_count, column_count, column_count);
  for (size_t i = 0; i < count; i++)
    if (is_known)
      pp_serialize_double(stream, &numbers[i], PP_FINITE);
    else
      numbers[i] = NAN;
}

static void serialize_field(pp_stream *stream, const pp_parameter_field *field, void *member) {
  if (field->type == PP_MATRIX_FIELD) {
    serialize_shaped_matrix(stream, member);
  } else if (field->type == PP_DOUBLES_FIELD) {
    serialize_optional_row(stream, member, field->count);
  } else {
    double number = *(bool *)member;
    serialize_optional_row(stream, &number, 1);
    pp_require_condition(stream, number == 0 || number == 1, PP_ERROR_BLOB_NUMBER);
    *(bool *)member = number == 1;
  }
}

static bool allocate_parameters(pp_stream *stream, pp_fit *fit) {
  if (!fit->parameters && fit->estimator->parameters.version > 0)
    fit->parameters =
        pp_allocate_stream_array(stream, nullptr, 1, fit->estimator->parameters.struct_size, 0);
  return stream->status == PP_OK;
}

static size_t count_stored_fields(const pp_parameter_layout *layout, size_t version) {
  size_t count = 0;
  while (count < layout->field_count && layout->fields[count].first_version <= version)
    count++;
  return count;
}

/* The first word has the field count in its low 16 bits, and the version minus 1 in the others. */
static void serialize_parameters(pp_stream *stream, pp_state *state) {
  pp_fit *fit = &state->fit;
  if (!pp_require_condition(stream, fit->estimator, PP_ERROR_BLOB_INDEX))
    return;
  const pp_parameter_layout *layout = &fit->estimator->parameters;
  size_t header = count_stored_fields(layout, fit->parameter_version) | (fit->parameter_version - 1)
                                                                            << 16;
  pp_serialize_count32(stream, &header, 1, UINT32_MAX);
  fit->parameter_version = (header >> 16) + 1;
  size_t field_count = count_stored_fields(layout, fit->parameter_version);
  pp_require_condition(
      stream, fit->parameter_version <= layout->version && field_count == (header & 0xffff),
      PP_ERROR_BLOB_PARAMETERS);
  if (!allocate_parameters(stream, fit))
    return;
  for (size_t i = 0; i < field_count; i++)
    serialize_field(stream, &layout->fields[i], (char *)fit->parameters + layout->fields[i].offset);
}

static void serialize_failure_reason(pp_stream *stream, pp_state *state) {
  pp_serialize_text(stream, &state->fit.failure_reason);
}

/* Without a LEVL section, a data set has only its variables. */
static void set_dataset_schema(pp_state *state) {
  state->dataset.column_count = state->fit.preparation.schema.column_count;
  if (!state->dataset.schema.columns)
    state->dataset.schema = state->fit.preparation.schema;
}

static void serialize_rows(pp_stream *stream, pp_state *state) {
  set_dataset_schema(state);
  pp_serialize_dataset(stream, &state->dataset);
}

const pp_section pp_sections[PP_SECTION_COUNT] = {
    {"OPTS", serialize_options},         {"VARS", serialize_variables},
    {"SEEN", serialize_totals},          {"TEXT", serialize_notations},
    {"TYPE", pp_serialize_types},        {"LEVL", pp_serialize_row_schema},
    {"CODE", pp_serialize_encoder},      {"MEAN", serialize_moments},
    {"SCAL", serialize_scales},          {"TRAN", serialize_transforms},
    {"FILL", serialize_imputer},         {"DIRS", serialize_directions},
    {"SERR", serialize_standard_errors}, {"SUMS", serialize_sums},
    {"CLAS", serialize_classes},         {"PARS", serialize_parameters},
    {"NONE", serialize_failure_reason},  {"ROWS", serialize_rows},
};

static bool has_column_type(const pp_schema *schema, pp_column_type type) {
  for (size_t j = 0; j < schema->column_count; j++)
    if (schema->columns[j].type == type)
      return true;
  return false;
}

unsigned pp_get_section_mask(const pp_state *state) {
  const pp_fit *fit = &state->fit;
  const pp_schema *schema = &fit->preparation.schema;
  bool is_fitted = pp_has_directions(fit), has_levels = has_column_type(schema, PP_CATEGORICAL),
       has_types = has_levels || has_column_type(schema, PP_DATE);
  /* The mean of a group too small to fit may equal its only row, which a model must not disclose.
   */
  bool has_moments =
      is_fitted || (state->has_rows && fit->kind == PP_FIT_FAILED && fit->preparation.moments);
  const bool is_present[PP_SECTION_COUNT] = {
      [PP_SECTION_OPTIONS] = true,
      [PP_SECTION_VARIABLES] = true,
      [PP_SECTION_TOTALS] = fit->excluded_row_count != SIZE_MAX,
      [PP_SECTION_NOTATIONS] = pp_has_notations(&fit->preparation.schema),
      [PP_SECTION_TYPES] = has_types,
      [PP_SECTION_ROW_SCHEMA] =
          state->has_rows &&
          (has_types || state->dataset.schema.column_count > schema->column_count),
      [PP_SECTION_ENCODER] = has_moments && has_levels,
      [PP_SECTION_MOMENTS] = has_moments,
      [PP_SECTION_SCALES] = has_moments && fit->preparation.scales,
      [PP_SECTION_TRANSFORMS] = is_fitted && fit->preparation.transforms,
      [PP_SECTION_IMPUTER] = is_fitted && fit->preparation.imputer.moments,
      [PP_SECTION_DIRECTIONS] = is_fitted,
      [PP_SECTION_ERRORS] = is_fitted && fit->std_errors,
      [PP_SECTION_SUMS] = is_fitted && fit->theta.information.row_count,
      [PP_SECTION_CLASSES] = is_fitted && fit->classes.labels.count,
      [PP_SECTION_PARAMETERS] = is_fitted && fit->parameter_version > 0,
      [PP_SECTION_REASON] = state->fit.kind == PP_FIT_FAILED,
      [PP_SECTION_ROWS] = state->has_rows,
  };
  unsigned section_mask = 0;
  for (unsigned id = 0; id < PP_SECTION_COUNT; id++)
    section_mask |= (unsigned)is_present[id] << id;
  return section_mask;
}

static void check_rows(pp_stream *stream, const pp_state *state, bool has_classes) {
  const pp_dataset *dataset = &state->dataset;
  const pp_fit *fit = &state->fit;
  PP_SCOPED_POOL(scratch);
  pp_selection selection;
  if (!pp_require_condition(stream,
                            dataset->classes.count == (has_classes ? dataset->row_count : 0),
                            PP_ERROR_BLOB_CLASSES) ||
      (!pp_has_directions(fit) && stream->format_version > 1) ||
      !pp_update_stream_status(
          stream, pp_select_scorable_rows(stream->task, &scratch, fit, dataset, &selection)))
    return;
  pp_require_condition(
      stream, pp_is_weighted(dataset) ? selection.count > 0 : selection.count == fit->row_count,
      PP_ERROR_BLOB_ROWS);
}

/* Validates the fit, and migrates parameters of an older version. */
static void finish_directions(pp_stream *stream, pp_fit *fit) {
  const pp_parameter_layout *layout = &fit->estimator->parameters;
  pp_require_condition(stream, fit->estimator->has_groups == (fit->classes.labels.count > 0),
                       PP_ERROR_BLOB_CLASSES);
  if (allocate_parameters(stream, fit) &&
      pp_require_condition(stream, pp_is_fit_valid(fit), PP_ERROR_BLOB_PARAMETERS) &&
      fit->parameter_version < layout->version && layout->migrate)
    pp_update_stream_status(stream, layout->migrate(stream->task, stream->pool, fit));
}

/* Moments omitted from a model are set to NaN. */
static void set_unknown_moments(pp_stream *stream, pp_fit *fit) {
  fit->preparation.moments = pp_allocate_stream_array(
      stream, nullptr, fit->preparation.encoder.feature_count, sizeof *fit->preparation.moments, 0);
  for (size_t j = 0; fit->preparation.moments && j < fit->preparation.encoder.feature_count; j++)
    fit->preparation.moments[j] = (pp_moments){NAN, NAN, NAN};
}

void pp_finish_sections(pp_stream *stream, unsigned section_mask, pp_state *state) {
  if (stream->status != PP_OK)
    return;
  pp_fit *fit = &state->fit;
  if (fit->direction_count > 0)
    fit->kind = fit->row_count > 0 ? PP_FIT_FITTED : PP_FIT_MIXTURE;
  else
    fit->kind = fit->failure_reason ? PP_FIT_FAILED : PP_FIT_DEFERRED;
  bool can_defer_fit = state->has_rows && stream->format_version > 1;
  /* The notations may be stored even if all are plain. */
  unsigned notations_bit = section_mask & 1U << PP_SECTION_NOTATIONS;
  pp_require_condition(stream,
                       section_mask == (pp_get_section_mask(state) | notations_bit) &&
                           pp_get_format_version(section_mask) == stream->format_version &&
                           (fit->kind != PP_FIT_DEFERRED || can_defer_fit),
                       PP_ERROR_BLOB_SECTION_ORDER);
  pp_require_condition(
      stream,
      stream->format_version > 1 ||
          !(notations_bit || fit->preparation.transforms || fit->preparation.imputer.moments),
      PP_ERROR_BLOB_SECTION_ORDER);
  if (!pp_require_condition(stream, fit->estimator, PP_ERROR_BLOB_INDEX))
    return;
  if (state->has_rows) /* also if the rows were skipped */
    set_dataset_schema(state);
  if (pp_has_directions(fit))
    finish_directions(stream, fit);
  if (state->dataset.columns)
    check_rows(stream, state, fit->estimator->is_supervised);
  if (!fit->preparation.moments)
    set_unknown_moments(stream, fit);
}
