#include "core/views/tsne_internal.h"

typedef float vector __attribute__((vector_size(PP_VECTOR_BYTES), aligned(4), may_alias));
enum { LANE_COUNT = PP_VECTOR_BYTES / sizeof(float) };

void PP_VARIANT(pp_compute_repulsion)(float x, float y, const float *xs, const float *ys,
                                      size_t padded_count, float *sums) {
  vector repulsion_x = {}, repulsion_y = {}, total = {};
  for (size_t j = 0; j < padded_count; j += LANE_COUNT) {
    vector dx = x - *(const vector *)(xs + j), dy = y - *(const vector *)(ys + j);
    vector q = 1 / (1 + dx * dx + dy * dy), q_squared = q * q;
    total += q;
    repulsion_x += q_squared * dx;
    repulsion_y += q_squared * dy;
  }
  sums[0] = sums[1] = sums[2] = 0;
  for (size_t lane = 0; lane < LANE_COUNT; lane++) {
    sums[0] += repulsion_x[lane];
    sums[1] += repulsion_y[lane];
    sums[2] += total[lane];
  }
}
