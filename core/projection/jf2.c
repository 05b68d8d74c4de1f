/* Fisher information of the squared kernel density (Hui 2008, chapter 4). */
#include "core/projection/squared_density.h"

static pp_status solve_theta(pp_task *task, const pp_theta *theta, double, pp_solution *solution) {
  return pp_solve_theta(task, theta, solution);
}

static pp_status solve_jf2(pp_task *task, pp_pool *pool, const pp_problem *problem,
                           pp_solution *solution) {
  return pp_solve_squared_density(task, pool, problem, &(pp_squared_index){solve_theta}, solution);
}

const pp_index pp_jf2_index = {.input = PP_DISTINCT_ROWS, .solve = solve_jf2};
