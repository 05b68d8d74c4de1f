#include "core/stats/sampling.h"
#include "tests/support/check.h"

TEST(systematic_sample_is_proportional_to_weight) {
  static const uint32_t EXPECTED[] = {0, 2, 2, 2, 4};
  uint32_t indices[8];
  assert_int_equal(
      pp_draw_systematic_sample(nullptr, (double[]){2, 0, 6, 0.5, 1.5}, 5, 2, indices, 8), 5);
  for (size_t i = 0; i < 5; i++)
    assert_int_equal(indices[i], EXPECTED[i]);
  assert_int_equal(pp_draw_systematic_sample(nullptr, nullptr, 10, 1, indices, 8), 8);
  for (size_t i = 0; i < 8; i++)
    assert_int_equal(indices[i], i);
}

TEST(shuffle_gives_every_permutation_equal_probability) {
  constexpr size_t TRIAL_COUNT = 6000;
  double counts[3][3] = {};
  for (size_t trial = 0; trial < TRIAL_COUNT; trial++) {
    uint16_t values[] = {0, 1, 2};
    assert_int_equal(pp_shuffle_array(&(pp_task){},
                                      pp_make_random_stream(0, PP_ROW_SAMPLE_STREAM, trial), values,
                                      3, sizeof *values),
                     PP_OK);
    counts[values[0]][values[1]]++;
  }
  for (size_t i = 0; i < 3; i++)
    for (size_t j = 0; j < 3; j++)
      assert_near(counts[i][j], i == j ? 0 : TRIAL_COUNT / 6.0, 4 * sqrt(TRIAL_COUNT * 5.0 / 36));
}
