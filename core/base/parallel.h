/* Runs indexed jobs on threads created for one call. Results are committed in job order, so they
 * are bitwise identical for any thread count. */
#ifndef PP_BASE_PARALLEL_H
#define PP_BASE_PARALLEL_H

#include "core/base/pool.h"

typedef struct pp_jobs {
  pp_progress_stage stage;
  size_t job_count;
  double cost;      /* approximate total multiply-adds; a low cost starts no threads */
  size_t slot_size; /* bytes for one job's result; slots are reused without being cleared */
  void *context;

  /* The task passed to `run` has thread_count 1, so nested calls run on the same thread. */
  pp_status (*run)(pp_task *task, void *context, size_t job_index, void *slot);

  /* Optional. Called serially in job order; returning false cancels the remaining jobs. */
  bool (*commit)(void *context, size_t job_index, void *slot);
} pp_jobs;

pp_status pp_run_jobs(pp_task *task, const pp_jobs *jobs);

/* Adds the contribution of `row_count` rows starting at `first_row` to `sum`. */
typedef void pp_row_adder(const void *context, size_t first_row, size_t row_count,
                          double *workspace, double *sum);

constexpr int PP_BLOCK_ROWS = 256;

typedef struct pp_row_sum {
  size_t row_count;
  size_t workspace_per_row; /* doubles of workspace for each row of a block */
  size_t sum_length;        /* doubles in the sum; 0 makes this a plain loop over blocks */
  pp_row_adder *add_rows;
  const void *context;
  size_t row_cost; /* multiply-adds per row in addition to `sum_length`, if significant */
} pp_row_sum;

/* Adds every block of at most PP_BLOCK_ROWS rows to `sum`. */
pp_status pp_sum_rows(pp_task *task, const pp_row_sum *row_sum, double *sum);

#endif
