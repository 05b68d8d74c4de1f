/* Resolves a spec into the options of a fit. */
#include "ext/options/option_table.h"

#include <math.h>
#include <string.h>

const char *pp_get_option_text(const pp_spec *spec, pp_option option) {
  return pp_get_value(&spec->values[option], 0).bytes;
}

static bool is_option_equal(const pp_spec *spec, pp_option option, const char *expected) {
  const char *text = pp_get_option_text(spec, option);
  return text && strcmp(text, expected) == 0;
}

static double get_option_number(const pp_spec *spec, pp_option option, double default_value) {
  double number = pp_get_numeric_value(pp_get_value(&spec->values[option], 0));
  return isnan(number) ? default_value : number;
}

static const pp_estimator *resolve_estimator(const pp_spec *spec) {
  const char *name = pp_get_option_text(spec, PP_OPTION_INDEX);
  return name                            ? pp_find_estimator(name)
         : spec->is_set[PP_OPTION_CLASS] ? &pp_lda_estimator
                                         : pp_get_estimator(0);
}

static pp_status set_unsupported_option_error(pp_call *call, const pp_estimator *estimator,
                                              pp_option option) {
  pp_set_message(&call->task, "%s%s has no option \"%s\", which belongs to",
                 estimator->is_internal ? "" : "index ", pp_get_index_display_name(estimator),
                 pp_get_option_name(option));
  const char *separator = " ";
  const pp_estimator *other;
  for (size_t i = 0; (other = pp_get_estimator(i)); i++)
    if (!other->is_internal && pp_is_option_supported(other, option)) {
      pp_append_message(call, "%s%s", separator, pp_get_estimator_name(other));
      separator = ", ";
    }
  pp_append_message(call, "; change \"index\", or choose from ");
  pp_append_option_names(call, estimator);
  return PP_INVALID;
}

static void resolve_preprocessing_options(const pp_spec *spec, pp_options *options) {
  pp_preparation_options *preprocessing = &options->preparation;
  if (spec->is_set[PP_OPTION_MISSING])
    preprocessing->missing_policy =
        is_option_equal(spec, PP_OPTION_MISSING, "drop") ? PP_DROP : PP_IMPUTE;
  if (is_option_equal(spec, PP_OPTION_CATEGORICAL, "auto"))
    preprocessing->categorical_policy = PP_CATEGORICAL_AUTO;
  else if (spec->is_set[PP_OPTION_CATEGORICAL])
    preprocessing->categorical_policy = get_option_number(spec, PP_OPTION_CATEGORICAL, 0) != 0
                                            ? PP_CATEGORICAL_TRUE
                                            : PP_CATEGORICAL_FALSE;
  if (spec->is_set[PP_OPTION_TRANSFORM])
    preprocessing->uses_transforms = is_option_equal(spec, PP_OPTION_TRANSFORM, "auto");
  if (spec->is_set[PP_OPTION_RANK])
    preprocessing->uses_auto_rank = is_option_equal(spec, PP_OPTION_RANK, "auto");
  preprocessing->rank = (size_t)get_option_number(spec, PP_OPTION_RANK, 0);
  /* "scale": true and "transform": "auto" treat the elements of a vector as separate columns. */
  if (pp_fits_vector(spec) && !spec->is_set[PP_OPTION_TRANSFORM])
    preprocessing->uses_transforms = false;
  preprocessing->has_common_scale = pp_fits_vector(spec) && !preprocessing->uses_transforms &&
                                    !(spec->is_set[PP_OPTION_SCALE] && options->should_scale);
  preprocessing->is_unscaled |= !options->should_scale;
}

pp_options pp_make_estimator_options(const pp_spec *spec, const pp_estimator *estimator) {
  pp_options options = pp_make_default_options(estimator);
  options.bandwidth = get_option_number(spec, PP_OPTION_H, 0);
  options.uses_auto_bandwidth = is_option_equal(spec, PP_OPTION_H, "auto");
  options.uses_u_estimator = is_option_equal(spec, PP_OPTION_ESTIMATOR, "u");
  options.refined_direction_count = (size_t)get_option_number(spec, PP_OPTION_REFINE, 0);
  options.is_exact = get_option_number(spec, PP_OPTION_EXACT, options.is_exact) != 0;
  options.noise_sd = get_option_number(spec, PP_OPTION_NOISE, options.noise_sd);
  options.should_scale = get_option_number(spec, PP_OPTION_SCALE, options.should_scale) != 0;
  if (spec->values[PP_OPTION_PRIOR].count > 1)
    options.priors = spec->values[PP_OPTION_PRIOR];
  else
    options.uses_equal_priors = is_option_equal(spec, PP_OPTION_PRIOR, "equal");
  options.cluster_count = (size_t)get_option_number(spec, PP_OPTION_CLUSTERS, 0);
  options.alpha = get_option_number(spec, PP_OPTION_ALPHA, options.alpha);
  options.replicate_count = (size_t)get_option_number(spec, PP_OPTION_REPLICATES, 0);
  options.seed = (uint64_t)pp_get_value(&spec->values[PP_OPTION_SEED], 0).integer;
  bool should_retain_all_rows = options.is_exact || is_option_equal(spec, PP_OPTION_SAMPLE, "all");
  options.max_sample_rows =
      should_retain_all_rows ? SIZE_MAX : (size_t)get_option_number(spec, PP_OPTION_SAMPLE, 0);
  resolve_preprocessing_options(spec, &options);
  return options;
}

pp_status pp_resolve_options(pp_call *call, pp_spec *spec) {
  const pp_estimator *estimator = resolve_estimator(spec);
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++)
    if (pp_has_unsupported_option(spec, estimator, option))
      return set_unsupported_option_error(call, estimator, option);
  spec->options = pp_make_estimator_options(spec, estimator);
  if (spec->options.uses_auto_bandwidth && !(estimator->option_flags & PP_HAS_AUTO_BANDWIDTH))
    return pp_set_input_error(&call->task,
                              "\"h\": \"auto\" is for jf2 and q0 only; give %s a number",
                              pp_get_estimator_name(estimator));
  call->task.thread_count =
      (int)get_option_number(spec, PP_OPTION_THREADS, call->task.thread_count);
  return PP_OK;
}

pp_reservoir pp_make_spec_reservoir(const pp_spec *spec) {
  return (pp_reservoir){.sample_size = spec->options.max_sample_rows,
                        .seed = spec->options.seed,
                        .has_weights = spec->is_set[PP_OPTION_WEIGHT]};
}
