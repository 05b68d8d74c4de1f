/* Queries of the option table, internal to ext/options. */
#ifndef PP_OPTIONS_OPTION_TABLE_H
#define PP_OPTIONS_OPTION_TABLE_H

#include "ext/options/spec.h"

/* The stage that an option affects. It determines whether a state stores the option, and whether a
 * change requires a refit. */
typedef enum pp_stage {
  PP_READ_STAGE, /* selects the columns and rows of a dataset; stored */
  PP_FIT_STAGE,  /* preprocessing and index; stored, and a change requires a refit */
  PP_TEST_STAGE, /* stored, as the defaults of later analyses */
  PP_CALL_STAGE, /* plots and threads; not stored */
} pp_stage;

pp_stage pp_get_option_stage(pp_option option);

/* Returns the first value of `option`, or its default for `estimator`; NULL if the default depends
 * on the data. */
pp_value pp_get_option_value(const pp_spec *spec, const pp_estimator *estimator, pp_option option);

static inline bool pp_is_object_option(pp_option option) {
  return option == PP_OPTION_PRIOR || option == PP_OPTION_TYPES;
}

/* Validates one entry of an object option, and adds it to `spec`. */
pp_status pp_add_option_entry(pp_call *call, pp_pool *pool, pp_spec *spec, pp_option option,
                              pp_value key, pp_value value);

bool pp_is_list_option(pp_option option);
bool pp_is_boolean_option(pp_option option);
bool pp_is_option_supported(const pp_estimator *estimator, pp_option option);

/* Returns whether `spec` sets `option` although neither `estimator` nor the function supports it.
 */
static inline bool pp_has_unsupported_option(const pp_spec *spec, const pp_estimator *estimator,
                                             pp_option option) {
  return spec->is_set[option] && !pp_is_option_supported(estimator, option) &&
         !(option == PP_OPTION_CLASS && spec->accepts_class);
}

pp_status pp_find_option(pp_call *call, pp_value name, pp_option *option);

/* Sets the error for a `value` of the wrong type or out of range. The message lists the valid
 * values of `option`. */
pp_status pp_set_option_value_error(pp_call *call, pp_option option, const char *value);

/* Appends the option names of `estimator` to the error message, or all option names if `estimator`
 * is NULL.
 */
void pp_append_option_names(pp_call *call, const pp_estimator *estimator);

#endif
