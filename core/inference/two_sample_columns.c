/* Matches the columns of two data sets, and their levels, by name. */
#include "core/inference/two_sample_internal.h"

#include <stdlib.h>
#include <string.h>

/* Whether level `level` of `source` may be one of those that overflowed in `other`. */
static bool may_have_overflowed(const pp_levels *source, size_t level, const pp_levels *other) {
  return other->names.count > PP_MAX_LEVEL_COUNT &&
         pp_find_level(other, pp_get_level_name(source, (double)level)) ==
             (double)other->names.count;
}

static pp_status merge_levels(pp_task *task, pp_pool *pool, const pp_levels *const sources[2],
                              pp_compared_column *column) {
  pp_levels *merged = column->column.levels = PP_ALLOCATE(pool, pp_levels, 1);
  for (size_t s = 0; s < 2; s++)
    column->level_maps[s] = PP_ALLOCATE(pool, double, sources[s]->names.count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t s = 0; s < 2; s++) {
    PP_TRY(pp_check_interrupt(task));
    for (size_t level = 0; level < sources[s]->names.count && !pool->has_failed; level++)
      column->level_maps[s][level] =
          may_have_overflowed(sources[s], level, sources[1 - s])
              ? pp_restore_level(pool, merged, pp_make_null())
              : pp_restore_level(pool, merged, pp_get_value(&sources[s]->names, level));
  }
  return pp_check_allocations(pool);
}

static pp_difference make_absent_difference(const pp_column *column, size_t source_index,
                                            bool has_type_conflict) {
  return (pp_difference){.name = column->name,
                         .type = column->type,
                         .kind = PP_DIFFERENCE_ABSENT,
                         .effect = NAN,
                         .p_value = NAN,
                         .is_different = !has_type_conflict,
                         .leading_group = source_index,
                         .has_type_conflict = has_type_conflict};
}

static int compare_column_names(const void *a, const void *b) {
  return strcmp(((const pp_compared_column *)a)->column.name,
                ((const pp_compared_column *)b)->column.name);
}

pp_status pp_match_compared_columns(pp_task *task, pp_pool *pool,
                                    const pp_dataset *const datasets[2], pp_compared_data *data,
                                    pp_comparison *comparison) {
  const pp_schema *first = &datasets[0]->schema, *second = &datasets[1]->schema;
  bool is_one_dataset = datasets[0] == datasets[1];
  data->columns = PP_ALLOCATE(pool, pp_compared_column, first->column_count);
  comparison->differences =
      PP_ALLOCATE(pool, pp_difference, first->column_count + second->column_count + 1);
  bool *is_matched = PP_ALLOCATE(pool, bool, second->column_count);
  PP_TRY(pp_check_allocations(pool));
  for (size_t j = 0; j < first->column_count; j++) {
    PP_TRY(pp_check_interrupt(task));
    const pp_column *column = &first->columns[j];
    pp_difference *difference = &comparison->differences[comparison->difference_count++];
    size_t k = is_one_dataset ? j : pp_find_schema_column(second, column->name);
    bool has_match = k != PP_NO_COLUMN && !is_matched[k];
    if (has_match)
      is_matched[k] = true;
    if (!has_match || second->columns[k].type != column->type) {
      *difference = make_absent_difference(column, 0, has_match);
      continue;
    }
    *difference = (pp_difference){.name = column->name,
                                  .type = column->type,
                                  .contrasts = PP_ALLOCATE(pool, pp_contrast, data->group_count)};
    pp_compared_column *compared = &data->columns[data->column_count++];
    *compared = (pp_compared_column){
        *column, {datasets[0]->columns[j], datasets[1]->columns[k]}, .difference = difference};
    if (column->type == PP_CATEGORICAL && !is_one_dataset)
      PP_TRY(merge_levels(
          task, pool, (const pp_levels *[]){column->levels, second->columns[k].levels}, compared));
  }

  /* The order of a schema depends on which columns are variables, and the result must not. */
  qsort(data->columns, data->column_count, sizeof *data->columns, compare_column_names);
  for (size_t k = 0; k < second->column_count; k++)
    if (!is_matched[k])
      comparison->differences[comparison->difference_count++] =
          make_absent_difference(&second->columns[k], 1, false);
  return pp_check_allocations(pool);
}
