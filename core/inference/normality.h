/* The quadratic-distance test of multivariate normality (Hui 2008, chapter 6). */
#ifndef PP_INFERENCE_NORMALITY_H
#define PP_INFERENCE_NORMALITY_H

#include "core/data/dataset.h"
#include "core/projection/index.h"

/* Flags that request the outputs that are more expensive than the statistic. */
typedef enum pp_normality_outputs : unsigned {
  PP_REQUEST_P_VALUE = 1,
  PP_REQUEST_DISTANCE_ERROR = 2,
  PP_REQUEST_BOWMAN_FOSTER = 4,
  PP_REQUEST_P_BOWMAN_FOSTER = 8,
} pp_normality_outputs;

/* An output that was not requested is NaN. */
typedef struct pp_normality_result {
  size_t observation_count;
  double statistic; /* the U form (6.10), whose mean is 0 for normal rows */
  double degrees_of_freedom,
      scale; /* statistic / scale + degrees_of_freedom is approximately chi-square */
  double p_value;
  double trace, critical_trace, p_trace; /* Hui's trace test (6.18) */
  double distance, distance_error;       /* statistic / n, and its standard error (6.13) */
  double bowman_foster, p_bowman_foster;
} pp_normality_result;

pp_status pp_test_normality(pp_task *task, const pp_dataset *dataset, const pp_options *options,
                            pp_normality_outputs request_flags, pp_normality_result *result);

#endif
