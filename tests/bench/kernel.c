/* Single-core throughput of the pair kernel, relative to its upper bound: 2d + 9 vector operations
 * per vector of pairs, at the rate of a pure multiply-add loop. PPFISHER_KERNEL selects the
 * instruction set. */
#include "core/base/random.h"
#include "core/kernel/pairs.h"
#include "core/platform/processor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

constexpr size_t ROW_COUNT = 6007;
constexpr int RUN_COUNT = 7;
constexpr int CHAIN_COUNT = 12;
constexpr int STEP_COUNT = 5000000;

static double get_cpu_seconds() {
  return (double)clock() / CLOCKS_PER_SEC;
}

#define FOR_EACH_UNROLLED(i) _Pragma("GCC unroll 16") for (int i = 0; (i) < CHAIN_COUNT; (i)++)

/* The body of a function that returns the multiply-add throughput in bytes per second. */
#define TIME_MULTIPLY_ADDS(bytes)                                                                  \
  typedef double vector __attribute__((vector_size(bytes)));                                       \
  static volatile vector memory[CHAIN_COUNT];                                                      \
  double start = get_cpu_seconds();                                                                \
  vector sums[CHAIN_COUNT], factor = memory[0];                                                    \
  FOR_EACH_UNROLLED (i)                                                                            \
    sums[i] = memory[i];                                                                           \
  for (int step = 0; step < STEP_COUNT; step++)                                                    \
    FOR_EACH_UNROLLED (i)                                                                          \
      sums[i] = sums[i] * factor + factor;                                                         \
  FOR_EACH_UNROLLED (i)                                                                            \
    memory[i] = sums[i];                                                                           \
  return (double)(bytes) * CHAIN_COUNT * STEP_COUNT / (get_cpu_seconds() - start)

#ifdef __x86_64__
__attribute__((target("avx512f"))) static double measure_peak_avx512() {
  TIME_MULTIPLY_ADDS(64);
}

__attribute__((target("avx2,fma"))) static double measure_peak_avx2() {
  TIME_MULTIPLY_ADDS(32);
}
#endif

static double measure_peak_rate() {
#ifdef __x86_64__
  if (strcmp(pp_get_instruction_set_name(), "avx512") == 0)
    return measure_peak_avx512();
  if (strcmp(pp_get_instruction_set_name(), "avx2") == 0)
    return measure_peak_avx2();
#endif
  TIME_MULTIPLY_ADDS(16);
}

/* Uses a bandwidth large enough that no tile is skipped. */
static pp_status print_throughput(size_t d, bool is_single_precision) {
  PP_SCOPED_POOL(pool);
  pp_matrix y = pp_create_matrix(&pool, ROW_COUNT, d);
  double *bandwidths = PP_ALLOCATE(&pool, double, d), rate = 0, peak = 0;
  pp_pair_sums sums = pp_create_pair_sums(&pool, d);
  PP_TRY(pp_check_allocations(&pool));
  pp_random random = pp_make_random_stream(0, PP_ROW_SAMPLE_STREAM, d);
  pp_draw_normals(&random, y.data, pp_count_elements(y));
  for (size_t k = 0; k < d; k++)
    bandwidths[k] = 2;
  for (int run = 0; run < RUN_COUNT; run++) {
    peak = fmax(peak, measure_peak_rate());
    double start = get_cpu_seconds();
    PP_TRY(pp_add_pairs(&(pp_task){.thread_count = 1},
                        &(pp_pairs){y, bandwidths, nullptr, is_single_precision}, &sums));
    rate = fmax(rate, ROW_COUNT * (ROW_COUNT - 1.0) / 2 / (get_cpu_seconds() - start));
  }
  double max_rate = peak / (is_single_precision ? 4 : 8) / (double)(2 * d + 9);
  printf(" %.2f (%.0f%%) |", rate / 1e9, 100 * rate / max_rate);
  return PP_OK;
}

int main() {
  static const size_t column_counts[] = {2, 4, 8, 16, 32, 100};
  for (int is_single_precision = 1; is_single_precision >= 0; is_single_precision--) {
    printf("| %s, %s |", pp_get_instruction_set_name(), is_single_precision ? "single" : "double");
    for (size_t i = 0; i < PP_ARRAY_LENGTH(column_counts); i++)
      if (print_throughput(column_counts[i], is_single_precision) != PP_OK)
        return 1;
    printf("\n");
  }
  return 0;
}
