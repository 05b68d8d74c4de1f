/* An unbiased estimate of the sums between two sets of rows, which samples nearby pairs
 * preferentially.
 *
 * This is Bentley's (1980) divide and conquer for near neighbors. A split divides the pairs into
 * those on each side and those across it. Only rows near the split contribute to the latter, so the
 * others are thinned by Russian roulette sampling: a row is retained with a probability that
 * decreases with its distance, and its weight is divided by that probability. */
#ifndef PP_KERNEL_THINNING_INTERNAL_H
#define PP_KERNEL_THINNING_INTERNAL_H

#include "core/base/random.h"
#include "core/kernel/sample_pairs_internal.h"

/* Systematic sampling: inclusion probabilities accumulate modulo PP_SAMPLER_PERIOD, and a row is
 * selected at each wraparound. A random start gives each row its exact inclusion probability, and
 * the sample is stratified along the row order. */
typedef uint32_t pp_systematic_sampler;
constexpr int PP_SAMPLER_PERIOD = 1 << 30;

static inline pp_systematic_sampler pp_make_systematic_sampler(pp_random *random) {
  return (pp_systematic_sampler)pp_draw_index(random, PP_SAMPLER_PERIOD);
}

static inline bool pp_advance_systematic_sampler(pp_systematic_sampler *sampler,
                                                 float probability) {
  pp_systematic_sampler advanced =
      *sampler + (pp_systematic_sampler)(int32_t)(probability * PP_SAMPLER_PERIOD);
  *sampler = advanced % PP_SAMPLER_PERIOD;
  return advanced / PP_SAMPLER_PERIOD;
}

/* Two sets are summed exactly once they have at most this many pairs per row. Empirically, further
 * splitting then costs more than it saves. */
constexpr size_t PP_LEAF_PAIRS_PER_ROW = 192;

/* Adds the terms for i in `a` and j in `b`, half of each in either order. These include the
 * self-pairs of rows in both sets, whose weights are subtracted from `self_weights`. */
pp_status pp_add_thinned_pairs(pp_task *task, const pp_pairs *pairs, pp_member_list a,
                               pp_member_list b, pp_random *random, double *self_weights,
                               pp_pair_sums *sums);

#endif
