/* Weighted samples of the rows, and the sums over all the pairs between two of them. */
#ifndef PP_KERNEL_SAMPLE_PAIRS_INTERNAL_H
#define PP_KERNEL_SAMPLE_PAIRS_INTERNAL_H

#include "core/kernel/pairs.h"

#include <stdint.h>

typedef struct pp_sample_member {
  uint32_t row;
  float weight;          /* inverse inclusion probability */
  float thinning_margin; /* >= 1; inclusion is certain until the member is thinned by more than this
                            factor */
} pp_sample_member;

typedef struct pp_member_list {
  size_t count;
  pp_sample_member *items;
} pp_member_list;

typedef struct pp_member_sums {
  double *weight_sums;  /* for each row */
  double *self_weights; /* per row: the correction that removes its self-pairs from the sums */
  pp_matrix half_cross_products; /* sum w_ij t_i t_j' with each pair in one order */

  /* Workspace */
  float *tile_weights;
  double *query_memory;
  pp_matrix product;
} pp_member_sums;

/* Check `pool` for allocation failure before use. */
pp_member_sums pp_create_member_sums(pp_pool *pool, pp_matrix y, double *self_weights);

/* Adds `multiplier` times the terms for i in `a` and j in `b`. */
pp_status pp_add_member_pairs(pp_task *task, const pp_pairs *pairs, pp_member_list a,
                              pp_member_list b, double multiplier, pp_member_sums *sums);

#endif
