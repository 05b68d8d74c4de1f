/* Scalar projection indices of one direction's scores (Hui, chapter 2).
 *
 * Let z be the n scores less their mean, over their standard deviation (divisor n). Let f be the
 * Gaussian kernel estimate of their density with bandwidth h = (4 / 3n)^(1/5), so that its variance
 * is 1 + h^2.
 *
 *   skewness        mean(z^3)
 *   kurtosis        mean(z^4) - 3
 *   fisher          (1 + h^2) integral(f'^2 / f) - 1, which lies between 0 and 1 / h^2
 *   entropy         integral(f log f) + log(2 pi e (1 + h^2)) / 2, in nats, at least 0
 *   legendre        the sum over j = 1..6 of (j + 1/2) mean(P_j(2 Phi(z) - 1))^2, where P_j are the
 *                   Legendre polynomials and Phi is the normal distribution function
 *                   (Friedman, 1987)
 *   friedman_tukey  s integral(g^2), in Huber's (1985) form. s is the standard deviation of the
 *                   scores left after dropping the floor(n / 20) lowest and as many highest, with
 *                   their number as divisor; if those left are all equal, none is dropped. g is the
 *                   Gaussian kernel estimate from all n scores, with bandwidth h s.
 *
 * Shifting or rescaling the scores changes nothing, except that a negative factor turns the sign of
 * the skewness. For normal scores the first five tend to 0 as n grows, and friedman_tukey to 0.223.
 * The last four are computed on a grid of step h / 4, to about three digits. */
#ifndef PP_INFERENCE_MARGINALS_H
#define PP_INFERENCE_MARGINALS_H

#include "core/model/fit.h"

typedef struct pp_marginal_statistics {
  double skewness, kurtosis, fisher, entropy, legendre, friedman_tukey;
} pp_marginal_statistics;

/* Requires at least 3 finite `scores`, not all equal. Starts no thread, and may run in a worker. */
pp_status pp_compute_marginal_indices(pp_task *task, const double *scores, size_t count,
                                      pp_marginal_statistics *indices);

/* Computes the indices of each direction of `fit` over its training `dataset`. */
pp_status pp_compute_fit_marginals(pp_task *task, const pp_dataset *dataset, const pp_fit *fit,
                                   pp_marginal_statistics *indices);

#endif
