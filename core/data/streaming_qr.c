/* Streaming QR factorization in two levels, which limits rounding error. */
#include "core/data/principal_components.h"

#include "core/base/parallel.h"
#include "core/linalg/decomposition.h"

#include <lapacke.h>
#include <string.h>

constexpr size_t BLOCKS_PER_JOB = 64;
constexpr size_t PANEL_WIDTH = 16; /* the block size of dtpqrt */

/* Updates the triangular `factor` with `rows`, which is overwritten. Both are column-major. The
 * last `triangular_row_count` rows are upper trapezoidal. `workspace` has 2 * PANEL_WIDTH * `order`
 * doubles. */
static int add_rows(size_t order, double *factor, size_t row_count, size_t triangular_row_count,
                    double *rows, double *workspace) {
  int panel_width = (int)pp_min(PANEL_WIDTH, order);
  return LAPACKE_dtpqrt_work(
      LAPACK_COL_MAJOR, (int)row_count, (int)order, (int)triangular_row_count, panel_width, factor,
      (int)order, rows, (int)row_count, workspace, panel_width, workspace + PANEL_WIDTH * order);
}

typedef struct qr_context {
  const pp_standardized_rows *source;
  size_t order, block_row_count;
  double *factor;
  int info;
} qr_context;

/* A slot holds the job's factor, LAPACK's workspace and a block of rows. */
static pp_status factor_rows(pp_task *task, void *context, size_t job_index, void *slot) {
  const qr_context *qr = context;
  size_t m = qr->order, rows_per_job = qr->block_row_count * BLOCKS_PER_JOB;
  double *factor = memset(slot, 0, m * m * sizeof(double)), *workspace = factor + m * m,
         *block = workspace + 2 * PANEL_WIDTH * m;
  size_t end_row = pp_min(qr->source->selection.count, (job_index + 1) * rows_per_job);
  for (size_t first_row = job_index * rows_per_job; first_row < end_row;
       first_row += qr->block_row_count) {
    PP_TRY(pp_check_interrupt(task));
    size_t row_count = pp_min(qr->block_row_count, end_row - first_row);
    pp_standardize_weighted_block(qr->source, first_row, row_count, block, row_count);
    PP_TRY(
        pp_check_lapack_info(task, "dtpqrt", add_rows(m, factor, row_count, 0, block, workspace)));
  }
  return PP_OK;
}

static bool merge_factor(void *context, size_t, void *slot) {
  qr_context *qr = context;
  size_t m = qr->order;
  qr->info = add_rows(m, qr->factor, m, m, slot, (double *)slot + m * m);
  return qr->info == 0;
}

pp_status pp_update_qr_factor(pp_task *task, const pp_standardized_rows *source, pp_matrix factor) {
  size_t m = source->dataset->column_count, n = source->selection.count;
  qr_context qr = {source, m, pp_max(PP_BLOCK_ROWS, m), factor.data};
  PP_TRY(pp_run_jobs(
      task, &(pp_jobs){.stage = PP_STAGE_PREPARING,
                       .job_count = pp_divide_round_up(n, qr.block_row_count * BLOCKS_PER_JOB),
                       .cost = (double)(8 * n * m * m),
                       .slot_size = m * (m + 2 * PANEL_WIDTH + qr.block_row_count) * sizeof(double),
                       .context = &qr,
                       .run = factor_rows,
                       .commit = merge_factor}));
  return pp_check_lapack_info(task, "dtpqrt", qr.info);
}
