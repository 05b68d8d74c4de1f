/* A per-statement cache of decoded models, which avoids decoding a model for every row. */
#ifndef PP_FUNCTIONS_MODEL_CACHE_INTERNAL_H
#define PP_FUNCTIONS_MODEL_CACHE_INTERNAL_H

#include "core/data/dictionary.h"
#include "ext/options/spec.h"

/* A reference-counted decoded model. */
typedef struct pp_model {
  pp_pool pool; /* owns this struct too */
  size_t reference_count, lookup_count;

  pp_fit fit;
  bool has_notations;
  bool is_numeric; /* whether every variable is, so that a row may be a vector */
  pp_prepared_row prepared_row;
  double *scores;

  /* For pp_classify with the index robust, which creates the scorer on first use. */
  double alpha;
  struct pp_outlier_scorer *outlier_scorer;

  size_t size;
  unsigned char bytes[];
} pp_model;

/* Increment and decrement reference_count. pp_release_model is also an auxdata destructor. */
pp_model *pp_retain_model(pp_model *model);
void pp_release_model(void *model);

/* A zero-initialized cache is empty. */
typedef struct pp_model_cache {
  pp_pool pool;
  size_t capacity, total_bytes;
  pp_dictionary fingerprints;
  pp_model **models; /* for each fingerprint */
} pp_model_cache;

/* `*model` is valid until the next lookup, unless the caller retains it. */
pp_status pp_get_decoded_model(pp_call *call, pp_model_cache *cache, pp_value blob,
                               pp_model **model);

void pp_clear_model_cache(pp_model_cache *cache);

#endif
