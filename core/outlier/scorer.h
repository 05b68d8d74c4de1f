/* Outlier tests and scores of rows, and their attribution to a variable, from a fit of the index
 * `robust`. Every result depends only on the row and the fit. */
#ifndef PP_OUTLIER_SCORER_H
#define PP_OUTLIER_SCORER_H

#include "core/estimator/fit.h"

/* The state for scoring rows one at a time. It references its fit, and retains the most recently
 * tested row. */
typedef struct pp_outlier_scorer pp_outlier_scorer;

/* `alpha` bounds the false discovery rate among the outliers of the fitted table. */
pp_status pp_create_outlier_scorer(pp_task *task, pp_pool *pool, const pp_fit *fit, double alpha,
                                   pp_outlier_scorer **result);

typedef struct pp_outlier_test {
  double p_value; /* NaN if the row has no value, or a missing value that the fit does not accept */
  bool is_outlier;
} pp_outlier_test;

/* `variables` has a raw value for each variable of the fit. */
pp_outlier_test pp_test_outlier(pp_outlier_scorer *scorer, const double *variables);
pp_outlier_test pp_test_dataset_outlier(pp_outlier_scorer *scorer, const pp_dataset *dataset,
                                        size_t row_index);

/* The next three functions apply to the most recently tested row, whose p-value must not be NaN. */
double pp_compute_outlier_distance(pp_outlier_scorer *scorer);
double pp_compute_outlier_score(pp_outlier_scorer *scorer);

typedef struct pp_attribution {
  size_t variable_index;
  double value, expected_value; /* as cells of a data set: numbers, level indices or NaN */
} pp_attribution;

pp_attribution pp_compute_attribution(pp_outlier_scorer *scorer);

/* Tests and scores the rows of `selection` in parallel. The results are indexed by the row of
 * `dataset`, and the score is NaN where the p-value is. */
pp_status pp_score_outliers(pp_task *task, const pp_fit *fit, double alpha,
                            const pp_dataset *dataset, pp_selection selection, double *scores,
                            bool *is_outlier);

#endif
