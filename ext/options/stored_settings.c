/* Conversion between a spec and the settings stored in a state, and inheritance of stored options.
 */
#include "ext/options/option_table.h"

#include <string.h>

static void add_setting(pp_pool *pool, pp_option option, pp_value value, pp_settings *settings) {
  pp_append_value(pool, &settings->names, pp_make_text(pp_get_option_name(option)));
  pp_append_value(pool, &settings->values, value);
}

pp_status pp_serialize_spec(pp_pool *pool, const pp_spec *spec, pp_settings *settings) {
  *settings = (pp_settings){};
  if (!spec->is_set[PP_OPTION_INDEX] && spec->options.estimator != pp_get_estimator(0))
    add_setting(pool, PP_OPTION_INDEX, pp_make_text(pp_get_estimator_name(spec->options.estimator)),
                settings);
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++)
    for (size_t i = 0;
         pp_get_option_stage(option) != PP_CALL_STAGE && i < spec->values[option].count; i++)
      add_setting(pool, option, pp_get_value(&spec->values[option], i), settings);
  return pp_check_allocations(pool);
}

pp_status pp_deserialize_spec(pp_call *call, pp_pool *pool, const pp_settings *settings,
                              pp_spec *spec) {
  *spec = (pp_spec){};
  for (size_t i = 0; i < settings->names.count; i++) {
    pp_option option;
    pp_value name = pp_get_value(&settings->names, i), value = pp_get_value(&settings->values, i);
    PP_TRY(pp_find_option(call, name, &option));
    if (pp_is_object_option(option) &&
        !pp_compare_values(name, pp_get_value(&settings->names, i + 1)))
      PP_TRY(pp_add_option_entry(call, pool, spec, option, value,
                                 pp_get_value(&settings->values, ++i)));
    else
      PP_TRY(pp_add_option(call, pool, spec, option, value));
  }
  return pp_resolve_options(call, spec);
}

void pp_inherit_options(const pp_spec *stored, pp_spec *spec) {
  const char *index_name = pp_get_option_text(spec, PP_OPTION_INDEX);
  const pp_estimator *estimator = index_name                      ? pp_find_estimator(index_name)
                                  : spec->is_set[PP_OPTION_CLASS] ? &pp_lda_estimator
                                                                  : stored->options.estimator;
  spec->has_stored_columns = !stored->is_set[PP_OPTION_VECTOR];
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++) {
    /* The stored columns are already selected, and a bandwidth does not apply to another index. */
    bool is_inapplicable = option == PP_OPTION_COLUMNS || option == PP_OPTION_EXCLUDE ||
                           ((option == PP_OPTION_H || option == PP_OPTION_INDEX) &&
                            estimator != stored->options.estimator);
    if (!spec->is_set[option] && stored->is_set[option] && !is_inapplicable &&
        pp_is_option_supported(estimator, option)) {
      spec->is_set[option] = spec->is_inherited[option] = true;
      spec->values[option] = stored->values[option];
    }
  }
}

bool pp_remove_inherited_option(pp_spec *spec, pp_option option) {
  if (spec->is_inherited[option]) {
    spec->is_set[option] = false;
    spec->values[option] = (pp_value_list){};
  }
  return spec->is_inherited[option];
}

static bool has_equal_option(const pp_spec *a, const pp_spec *b, pp_option option) {
  const pp_value_list *values_a = &a->values[option], *values_b = &b->values[option];
  bool is_equal = pp_compare_values(pp_get_option_value(a, a->options.estimator, option),
                                    pp_get_option_value(b, b->options.estimator, option)) == 0;
  for (size_t i = 1; i < pp_max(values_a->count, values_b->count); i++)
    is_equal &= pp_compare_values(pp_get_value(values_a, i), pp_get_value(values_b, i)) == 0;
  return is_equal;
}

const char *pp_find_differing_fit_option(const pp_spec *a, const pp_spec *b) {
  for (pp_option option = 0; option < PP_OPTION_COUNT; option++)
    if (pp_get_option_stage(option) == PP_FIT_STAGE && !has_equal_option(a, b, option))
      return pp_get_option_name(option);
  return nullptr;
}

pp_status pp_fit_state(pp_call *call, pp_pool *pool, const pp_spec *spec, pp_state *state) {
  state->has_rows = true;
  PP_TRY(pp_serialize_spec(pool, spec, &state->settings));
  pp_status status =
      pp_fit_dataset(&call->task, pool, &state->dataset, &spec->options, &state->fit);
  return status == PP_DEGENERATE_DATA ? PP_OK : status;
}
