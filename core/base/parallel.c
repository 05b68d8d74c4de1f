#include "core/base/parallel.h"

#include "core/platform/threads.h"

#include <string.h>

/* About 100 microseconds of arithmetic: twice the cost of starting and joining a thread. */
constexpr double COST_PER_THREAD = 2e6;

/* Extra slots let threads continue past a slow job. If slots are very large, the byte limit reduces
 * the thread count instead. */
constexpr size_t SLOTS_PER_THREAD = 4;
constexpr size_t MAX_TOTAL_SLOT_BYTES = 256 << 20;
constexpr size_t CACHE_LINE_BYTES = 64;

typedef struct slot_state {
  bool is_finished;
  pp_status status;
} slot_state;

typedef struct job_queue {
  const pp_jobs *jobs;
  pp_task *task;
  pthread_mutex_t lock;
  pthread_cond_t change_condition;
  size_t started_count, committed_count, end_job;
  size_t slot_count, slot_size;
  char *slots;
  slot_state *slot_states;
  size_t
      first_failed_job; /* the lowest failing job index is reported, independent of thread timing */
  pp_status status;
} job_queue;

static size_t get_max_slot_count(const pp_jobs *jobs) {
  return pp_min(jobs->job_count, pp_max(2, MAX_TOTAL_SLOT_BYTES / pp_max(1, jobs->slot_size)));
}

static size_t choose_thread_count(const pp_task *task, const pp_jobs *jobs) {
  double useful_thread_count = jobs->cost / COST_PER_THREAD;
  if (task->thread_count == 1 || useful_thread_count < 2 || jobs->job_count < 2)
    return 1;
  size_t thread_count = task->thread_count ? (size_t)task->thread_count : pp_count_usable_cores();
  return pp_min(useful_thread_count < (double)thread_count ? (size_t)useful_thread_count
                                                           : thread_count,
                get_max_slot_count(jobs));
}

static void *get_job_slot(const job_queue *queue, size_t job_index) {
  return queue->slots + job_index % queue->slot_count * queue->slot_size;
}

static void commit_finished_jobs(job_queue *queue) {
  const pp_jobs *jobs = queue->jobs;
  while (queue->committed_count < queue->end_job) {
    size_t job_index = queue->committed_count;
    slot_state *state = &queue->slot_states[job_index % queue->slot_count];
    if (!state->is_finished)
      break;
    state->is_finished = false;
    queue->committed_count++;
    queue->status = state->status;
    if (state->status != PP_OK ||
        (jobs->commit && !jobs->commit(jobs->context, job_index, get_job_slot(queue, job_index))))
      queue->end_job = queue->committed_count;
  }
  pthread_cond_broadcast(&queue->change_condition);
}

/* The wait has a timeout so that the host thread keeps checking for interrupts. */
static void wait_for_queue_change(job_queue *queue, pp_task *worker_task) {
  pp_wait_with_timeout(&queue->change_condition, &queue->lock);
  pthread_mutex_unlock(&queue->lock);
  (void)pp_check_interrupt(
      worker_task); /* running jobs observe an interrupt through the root task */
  pthread_mutex_lock(&queue->lock);
}

static void process_jobs(job_queue *queue, bool is_worker_thread) {
  const pp_jobs *jobs = queue->jobs;
  pp_task *parent = queue->task;
  pp_task worker_task = {.thread_count = 1,
                         .root = parent->root ? parent->root : parent,
                         .is_worker_thread = is_worker_thread};
  pthread_mutex_lock(&queue->lock);
  while (queue->committed_count < queue->end_job) {
    if (!parent->root && !is_worker_thread && jobs->stage) {
      parent->stage = jobs->stage;
      parent->progress = (double)queue->committed_count / (double)jobs->job_count;
    }
    if (queue->started_count >=
        pp_min(queue->end_job, queue->committed_count + queue->slot_count)) {
      wait_for_queue_change(queue, &worker_task);
      continue;
    }
    size_t job_index = queue->started_count++;
    pthread_mutex_unlock(&queue->lock);
    pp_status status = pp_check_interrupt(&worker_task);
    if (status == PP_OK)
      status = jobs->run(&worker_task, jobs->context, job_index, get_job_slot(queue, job_index));
    pthread_mutex_lock(&queue->lock);
    if (status != PP_OK && job_index < queue->first_failed_job) {
      queue->first_failed_job = job_index;
      parent->error_code = worker_task.error_code;
      memcpy(parent->message, worker_task.message, sizeof worker_task.message);
    }
    queue->slot_states[job_index % queue->slot_count] = (slot_state){true, status};
    commit_finished_jobs(queue);
  }
  pthread_mutex_unlock(&queue->lock);
}

static void *run_worker_thread(void *queue) {
  process_jobs(queue, true);
  return nullptr;
}

pp_status pp_run_jobs(pp_task *task, const pp_jobs *jobs) {
  size_t thread_count = choose_thread_count(task, jobs);
  job_queue queue = {
      .jobs = jobs,
      .task = task,
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .change_condition = PTHREAD_COND_INITIALIZER,
      .end_job = jobs->job_count,
      .slot_count =
          thread_count == 1 ? 1 : pp_min(thread_count * SLOTS_PER_THREAD, get_max_slot_count(jobs)),
      .slot_size = pp_divide_round_up(jobs->slot_size, CACHE_LINE_BYTES) * CACHE_LINE_BYTES,
      .first_failed_job = jobs->job_count};
  PP_SCOPED_POOL(scratch);
  queue.slots = pp_allocate_memory(&scratch, queue.slot_count, queue.slot_size);
  queue.slot_states = PP_ALLOCATE(&scratch, slot_state, queue.slot_count);
  pthread_t *workers = PP_ALLOCATE(&scratch, pthread_t, thread_count);
  PP_TRY(pp_check_allocations(&scratch));

  size_t started_count = pp_start_threads(workers, thread_count - 1, run_worker_thread, &queue);
  process_jobs(&queue, task->is_worker_thread);
  for (size_t i = 0; i < started_count; i++)
    pthread_join(workers[i], nullptr);
  pthread_cond_destroy(&queue.change_condition);
  pthread_mutex_destroy(&queue.lock);
  return queue.status;
}

/* A job has enough blocks to amortize its commit. High-cost rows use fewer blocks per job, so that
 * even 1,000 rows are parallelized. Job boundaries, and therefore rounding, do not depend on the
 * thread count. */
constexpr int BLOCKS_PER_JOB = 16;
constexpr int BLOCKS_PER_HIGH_COST_JOB = 2;
constexpr size_t HIGH_ROW_COST = 10000;

typedef struct row_sum_context {
  const pp_row_sum *specification;
  size_t rows_per_job;
  double *sum;
} row_sum_context;

static pp_status add_blocks(pp_task *task, void *context, size_t job_index, void *slot) {
  const row_sum_context *sum_context = context;
  const pp_row_sum *row_sum = sum_context->specification;
  double *sum = memset(slot, 0, row_sum->sum_length * sizeof(double));
  size_t end_row = pp_min(row_sum->row_count, (job_index + 1) * sum_context->rows_per_job);
  for (size_t first_row = job_index * sum_context->rows_per_job; first_row < end_row;
       first_row += PP_BLOCK_ROWS) {
    PP_TRY(pp_check_interrupt(task));
    row_sum->add_rows(row_sum->context, first_row, pp_min(PP_BLOCK_ROWS, end_row - first_row),
                      sum + row_sum->sum_length, sum);
  }
  return PP_OK;
}

static bool commit_blocks(void *context, size_t, void *slot) {
  const row_sum_context *sum_context = context;
  for (size_t i = 0; i < sum_context->specification->sum_length; i++)
    sum_context->sum[i] += ((const double *)slot)[i];
  return true;
}

pp_status pp_sum_rows(pp_task *task, const pp_row_sum *row_sum, double *sum) {
  size_t row_cost = row_sum->sum_length + row_sum->row_cost +
                    20 * row_sum->workspace_per_row; /* a copy costs about 20 multiply-adds */
  size_t blocks_per_job = row_cost < HIGH_ROW_COST ? BLOCKS_PER_JOB : BLOCKS_PER_HIGH_COST_JOB;
  row_sum_context sum_context = {row_sum, blocks_per_job * PP_BLOCK_ROWS};
  sum_context.sum = sum;
  size_t workspace_size = row_sum->workspace_per_row * pp_min(row_sum->row_count, PP_BLOCK_ROWS);
  return pp_run_jobs(
      task,
      &(pp_jobs){.job_count = pp_divide_round_up(row_sum->row_count, sum_context.rows_per_job),
                 .cost = (double)row_sum->row_count * (double)row_cost,
                 .slot_size = (row_sum->sum_length + workspace_size) * sizeof(double),
                 .context = &sum_context,
                 .run = add_blocks,
                 .commit = commit_blocks});
}
