/* Optimizes a plane so that neighbors stay close and other rows are separated.
 *
 * Two eigenvectors represent only two contrasts, and superimpose any further clusters. A plane
 * oblique to all eigenvectors can separate a dozen. This one minimizes the t-SNE cost (van der
 * Maaten and Hinton 2008) over linear projections only, so that its axes remain interpretable. */
#ifndef PP_VIEWS_TSNE_INTERNAL_H
#define PP_VIEWS_TSNE_INTERNAL_H

#include "core/platform/processor.h"
#include "core/stats/neighbors.h"

/* The rows of `y` differ from their neighbors by about 1 in every direction. `neighbors` holds
 * `graph_count` consecutive graphs of those rows. `plane` has one direction in each of its two
 * rows, and holds the initial value on entry. */
pp_status pp_minimize_tsne_cost(pp_task *task, pp_matrix y, pp_neighbors neighbors,
                                size_t graph_count, pp_matrix plane);

/* Point arrays are padded with distant points to a multiple of this length. */
constexpr size_t PP_POINT_PADDING = 16;

/* With q = 1 / (1 + squared distance) from the point (x, y) to each point (xs, ys), sets sums[0]
 * and sums[1] to the sums of q^2 (x - xs) and q^2 (y - ys), and sums[2] to the sum of q. */
typedef void pp_repulsion_function(float x, float y, const float *xs, const float *ys,
                                   size_t padded_count, float *sums);
PP_DECLARE_VARIANTS(pp_repulsion_function, pp_compute_repulsion);

#endif
