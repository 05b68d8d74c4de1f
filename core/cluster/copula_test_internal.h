/* A test against one cluster, for groups that overlap or are defined by discrete variables. */
#ifndef PP_CLUSTER_COPULA_TEST_INTERNAL_H
#define PP_CLUSTER_COPULA_TEST_INTERNAL_H

#include "core/graph/neighbor_graph.h"

/* Compares the leading eigenvalue of the neighbor graph with those of tables that have the same
 * marginal distributions, a Gaussian copula, and independent categorical variables. One column's
 * own distribution therefore never counts. Uses a fixed seed. */
pp_status pp_run_copula_test(pp_task *task, const pp_neighbor_graph *graph, bool *is_significant);

#endif
