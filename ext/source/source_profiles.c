#include "ext/source/source_profiles.h"

constexpr size_t VALUES_PER_BLOCK = 1 << 18;

static pp_status visit_blocks(pp_call *call, pp_source *source, pp_block_visitor *visit_block,
                              void *context) {
  size_t max_row_count =
      pp_divide_round_up(VALUES_PER_BLOCK, source->state.dataset.schema.column_count);
  for (pp_dataset block;;) {
    PP_TRY(pp_read_block(call, source, max_row_count, &block));
    if (block.row_count == 0)
      return PP_OK;
    PP_TRY(visit_block(&call->task, context, &block));
  }
}

pp_status pp_visit_all_rows(pp_call *call, pp_source *source, pp_block_visitor *visit_block,
                            void *context) {
  pp_status status = source->stream ? visit_blocks(call, source, visit_block, context)
                                    : visit_block(&call->task, context, &source->state.dataset);
  pp_rewind_stream(source);
  return status;
}

static pp_status add_block(pp_task *task, void *profiler, const pp_dataset *block) {
  return pp_add_profile_rows(task, profiler, block);
}

pp_status pp_profile_source(pp_call *call, pp_pool *pool, pp_source *source, const pp_fit *fit,
                            pp_profiles *profiles) {
  pp_profiler *profiler;
  PP_TRY(pp_create_profiler(pool, fit, &source->state.dataset, &profiler));
  PP_TRY(pp_visit_all_rows(call, source, add_block, profiler));
  return pp_finish_profiles(&call->task, profiler, profiles);
}
