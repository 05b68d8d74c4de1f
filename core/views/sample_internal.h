/* The unweighted sample of rows on which views are searched and tested. */
#ifndef PP_VIEWS_SAMPLE_INTERNAL_H
#define PP_VIEWS_SAMPLE_INTERNAL_H

#include "core/estimator/fit.h"
#include "core/simulation/copula.h"

/* The rows are in a random order that is independent of the input order. */
typedef struct pp_view_sample {
  pp_standardized_rows rows;
  pp_matrix scores;   /* the sample's own principal components, centered; at least two */
  double *variances;  /* of the columns of `scores`, positive and descending */
  pp_matrix axes;     /* scores = standardized rows * axes, up to a constant */
  pp_matrix rotation; /* axes = the basis's projection * rotation */
  pp_matrix quantization_covariance; /* the covariance of `scores` that quantization removed */
  pp_copula copula;

  /* The elements of a vector have no meaning of their own, since it may be rotated. The null model
   * is then a normal distribution, and `copula` has only zero marginals and steps. */
  bool is_embedding;
} pp_view_sample;

/* `basis` has at least two principal coordinates. */
pp_status pp_draw_view_sample(pp_task *task, pp_pool *pool, const pp_basis *basis,
                              const pp_options *options, pp_view_sample *sample);

/* Fills `scores` with rows drawn from the null model. */
pp_status pp_draw_null_scores(pp_task *task, const pp_view_sample *sample, pp_random *random,
                              pp_matrix scores);

#endif
