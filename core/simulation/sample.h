/* The input rows of a simulation, and their replicates. */
#ifndef PP_SIMULATION_SAMPLE_H
#define PP_SIMULATION_SAMPLE_H

#include "core/base/random.h"
#include "core/simulation/observations.h"

/* A larger table is sampled down to this row count, unless the "exact" option is set. */
constexpr size_t PP_SAMPLE_ROWS = 5000;

typedef struct pp_simulation_sample {
  pp_observations observations;
  size_t row_count; /* duplicates of an observation are consecutive rows */
  pp_matrix scores;
  bool is_dequantized;
} pp_simulation_sample;

/* Selects the rows, and leaves `sample->scores` empty. Selects the whole table with duplicates, as
 * a fit does, if it is within the row limit, and otherwise a random sample of the observations. */
pp_status pp_select_sample(pp_pool *pool, const pp_observations *observations, bool is_exact,
                           uint64_t seed, pp_simulation_sample *sample);

/* Sets `sample->scores` to the standardized rows times `projection`, dequantized if quantization is
 * detectable at bandwidth `h`. h = 0 disables dequantization. */
pp_status pp_project_sample(pp_task *task, pp_pool *pool, pp_matrix projection, double h,
                            uint64_t seed, pp_simulation_sample *sample);

/* Copies the first `signal_count` columns of `sample` to `y`, and fills the others with standard
 * normal values. Duplicates of an observation get equal values. */
pp_status pp_fill_with_noise(pp_task *task, const pp_simulation_sample *sample, size_t signal_count,
                             pp_random *random, pp_matrix y);

#endif
