/* Serialization of a data set. */
#include "core/serialization/sections_internal.h"

#include <float.h>
#include <math.h>

static void serialize_labels(pp_stream *stream, pp_value_list *labels, size_t row_count) {
  pp_serialize_value_list(stream, labels);
  pp_require_condition(stream, labels->count == 0 || labels->count == row_count,
                       PP_ERROR_BLOB_CLASSES);
}

static bool has_valid_levels(const pp_dataset *dataset, size_t column) {
  double level_count = (double)dataset->schema.columns[column].levels->names.count;
  for (size_t i = 0; i < dataset->row_count; i++) {
    double cell = dataset->columns[column][i];
    if (!isnan(cell) && !(cell >= 0 && cell < level_count && cell == floor(cell)))
      return false;
  }
  return true;
}

static void serialize_columns(pp_stream *stream, pp_dataset *dataset, pp_range range) {
  pp_serialize_count32(stream, &dataset->row_count, 0, PP_MAX_ROWS);
  serialize_labels(stream, &dataset->keys, dataset->row_count);
  serialize_labels(stream, &dataset->classes, dataset->row_count);
  dataset->columns = pp_allocate_stream_array(
      stream, dataset->columns, pp_count_stored_columns(dataset), sizeof(double *), 0);
  for (size_t j = 0; j < pp_count_stored_columns(dataset) && stream->status == PP_OK; j++) {
    pp_serialize_doubles(stream, &dataset->columns[j], dataset->row_count, range);
    if (stream->mode == PP_READING && stream->status == PP_OK && pp_is_categorical(dataset, j))
      pp_require_condition(stream, has_valid_levels(dataset, j), PP_ERROR_BLOB_LEVELS);
  }
}

/* NaN is valid only in user weights. */
static void serialize_weights(pp_stream *stream, double **weights, size_t count, pp_range range,
                              double minimum, double maximum) {
  pp_serialize_doubles(stream, weights, count, range);
  for (size_t i = 0; stream->mode == PP_READING && stream->status == PP_OK && i < count; i++)
    if (isless((*weights)[i], minimum) || isgreater((*weights)[i], maximum))
      pp_require_condition(stream, false, PP_ERROR_BLOB_NUMBER);
}

static void serialize_weighted_count(pp_stream *stream, pp_weighted_count *totals,
                                     size_t max_row_count) {
  pp_serialize_count64(stream, &totals->row_count, 0);
  pp_serialize_double(stream, &totals->weight, PP_NONNEGATIVE);
  pp_require_condition(
      stream, totals->row_count <= max_row_count && (totals->row_count > 0) == (totals->weight > 0),
      PP_ERROR_BLOB_COUNT);
}

static void serialize_summary(pp_stream *stream, const pp_dataset *dataset, pp_summary *summary) {
  pp_serialize_count64(stream, &summary->input_row_count, dataset->row_count);
  serialize_weighted_count(stream, &summary->imputable, summary->input_row_count);
  serialize_weighted_count(stream, &summary->complete, summary->imputable.row_count);
  summary->has_fractional_weights = pp_serialize_flag(stream, summary->has_fractional_weights);
  summary->missing_counts = pp_allocate_stream_array(
      stream, summary->missing_counts, pp_count_stored_columns(dataset), sizeof(size_t), 8);
  for (size_t j = 0; j < pp_count_stored_columns(dataset) && stream->status == PP_OK; j++)
    pp_serialize_count64(stream, &summary->missing_counts[j], 0);

  pp_dataset *moments = &summary->moment_rows;
  moments->column_count = dataset->column_count;
  moments->schema = pp_get_variables(dataset).schema;
  if (!pp_serialize_flag(stream, moments->row_count > 0))
    return;
  serialize_columns(stream, moments, PP_FINITE);
  serialize_weights(stream, &moments->weights, moments->row_count, PP_FINITE, DBL_MIN, DBL_MAX);
  if (stream->status == PP_OK && stream->mode == PP_READING) {
    double weight = pp_sum_row_weights(moments, (pp_selection){moments->row_count, nullptr});
    pp_require_condition(stream,
                         fabs(weight - summary->complete.weight) < 1e-6 * weight &&
                             (moments->classes.count > 0) == (dataset->classes.count > 0),
                         PP_ERROR_BLOB_ROWS);
  }
}

void pp_serialize_dataset(pp_stream *stream, pp_dataset *dataset) {
  serialize_columns(stream, dataset, PP_FINITE_OR_NAN);
  if (stream->format_version == 1)
    return;
  if (pp_serialize_flag(stream, dataset->weights))
    serialize_weights(stream, &dataset->weights, dataset->row_count, PP_FINITE_OR_NAN, 0, DBL_MAX);
  if (!pp_serialize_flag(stream, dataset->summary))
    return;
  serialize_weights(stream, &dataset->sampling_weights, dataset->row_count, PP_FINITE, 1, 0x1p53);
  dataset->summary =
      pp_allocate_stream_array(stream, dataset->summary, 1, sizeof *dataset->summary, 0);
  if (stream->status == PP_OK)
    serialize_summary(stream, dataset, dataset->summary);
}
