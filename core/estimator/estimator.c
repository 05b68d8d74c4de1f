#include "core/estimator/fit.h"

pp_options pp_make_default_options(const pp_estimator *estimator) {
  return (pp_options){.estimator = estimator,
                      .preparation = estimator->preparation,
                      .noise_sd = 1,
                      .should_scale = true,
                      .alpha = 0.05};
}

bool pp_uses_seed(const pp_fit *fit, const pp_options *options) {
  return options->estimator->uses_seed && options->estimator->uses_seed(fit, options);
}

bool pp_always_uses_seed(const pp_fit *, const pp_options *) {
  return true;
}

bool pp_is_fit_valid(const pp_fit *fit) {
  return fit->estimator->is_valid ? fit->estimator->is_valid(fit)
                                  : fit->direction_count == fit->preparation.whitener.column_count;
}
