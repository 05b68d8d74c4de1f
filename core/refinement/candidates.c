#include "core/refinement/candidates_internal.h"

#include "core/base/array.h"
#include "core/linalg/decomposition.h"
#include "core/refinement/anisotropic_internal.h"
#include "core/refinement/ecf_internal.h"

#include <math.h>

/* These constants and the two tolerances were tuned on the recovery study. */
constexpr int SCORING_STEPS = 8;
constexpr size_t EXTRA_START_COUNT =
    4; /* starting points of each kind, in addition to requested_count */
constexpr size_t EXTRA_LINE_COUNT = 6; /* optimized lines, in addition to requested_count */
constexpr size_t MAX_SUBSPACE_DIMENSION =
    6; /* a kernel estimate has little power in more dimensions */

/* Sums of squared sines below which a candidate equals another, or is contained in it. */
constexpr double DUPLICATE_TOLERANCE = 0.2;
constexpr double CONTAINMENT_TOLERANCE = 0.1;

typedef struct candidate_generator {
  pp_task *task;
  pp_pool *pool;
  const pp_search_rows *rows;
  pp_search_sample sample;
  size_t requested_count;
  pp_candidate_list lines;     /* evaluated on all rows */
  pp_candidate_list subspaces; /* evaluated on the sample, in its coordinates */
} candidate_generator;

static double compute_evidence_per_direction(const pp_subspace_candidate *candidate) {
  return candidate->evidence / (double)candidate->basis.column_count;
}

/* Stable insertion sort, by descending evidence per direction. */
static void sort_candidates(pp_candidate_list *candidates) {
  for (size_t i = 1; i < candidates->count; i++) {
    pp_subspace_candidate candidate = candidates->items[i];
    size_t insert_index = i;
    for (;
         insert_index > 0 && compute_evidence_per_direction(&candidates->items[insert_index - 1]) <
                                 compute_evidence_per_direction(&candidate);
         insert_index--)
      candidates->items[insert_index] = candidates->items[insert_index - 1];
    candidates->items[insert_index] = candidate;
  }
}

static pp_status append_candidate(pp_pool *pool, pp_candidate_list *candidates,
                                  pp_subspace_candidate candidate) {
  PP_TRY(PP_RESERVE(pool, candidates->items, candidates->capacity, candidates->count + 1));
  candidates->items[candidates->count++] = candidate;
  return PP_OK;
}

/* Returns an orthonormal basis for the span of the first `count` columns of transform * basis.
 * Check `pool` for allocation failure before using it. */
static pp_matrix transform_basis(pp_pool *pool, pp_matrix transform, pp_matrix basis,
                                 size_t count) {
  pp_matrix leading = pp_clone_columns(pool, basis, 0, count);
  pp_matrix result = pp_create_matrix(pool, basis.row_count, count);
  if (!pool->has_failed) {
    pp_multiply_matrices(PP_NO_TRANSPOSE, transform, leading, result);
    pp_orthonormalize_columns(result);
  }
  return result;
}

static bool is_duplicate_candidate(const pp_candidate_list *candidates, size_t candidate_count,
                                   pp_matrix basis) {
  for (size_t i = 0; i < candidate_count; i++)
    if (candidates->items[i].basis.column_count == basis.column_count &&
        pp_compute_subspace_overlap(candidates->items[i].basis, basis) >
            (double)basis.column_count - DUPLICATE_TOLERANCE)
      return true;
  return false;
}

/* Optimizes the distinct lines with the highest evidence, and discards the others. */
static pp_status optimize_lines(candidate_generator *generator) {
  pp_candidate_list *lines = &generator->lines;
  sort_candidates(lines);
  size_t retained_count = 0;
  for (size_t i = 0;
       i < lines->count && retained_count < generator->requested_count + EXTRA_LINE_COUNT; i++)
    if (!is_duplicate_candidate(lines, retained_count, lines->items[i].basis)) {
      PP_TRY(pp_maximize_likelihood(generator->task, generator->rows, SCORING_STEPS,
                                    &lines->items[i]));
      if (!is_duplicate_candidate(lines, retained_count, lines->items[i].basis))
        lines->items[retained_count++] = lines->items[i];
    }
  lines->count = retained_count;
  sort_candidates(lines);
  return PP_OK;
}

/* Adds a line candidate for each of `count` columns of `starts`, from `first_column`. */
static pp_status add_lines(candidate_generator *generator, pp_matrix starts, size_t first_column,
                           size_t count) {
  for (size_t k = first_column; k < first_column + count; k++) {
    pp_subspace_candidate line = {pp_clone_columns(generator->pool, starts, k, 1),
                                  .resolution = PP_FULL_RESOLUTION};
    PP_TRY(pp_check_allocations(generator->pool));
    pp_orthonormalize_columns(line.basis);
    PP_TRY(pp_maximize_likelihood(generator->task, generator->rows, 0, &line));
    PP_TRY(append_candidate(generator->pool, &generator->lines, line));
  }
  return PP_OK;
}

/* Adds starts for heavy tails, outliers and skewness: the extreme eigenvectors of E |y|^2 y y', and
 * E |y|^2 y. With signs set by the skewness, `axes` is equivariant under mixing of the columns, so
 * ascents from it are reproducible and a test finds the same optima as the fit. */
static pp_status add_moment_starts(candidate_generator *generator, pp_matrix axes) {
  pp_matrix y = generator->rows->whitened;
  size_t d = y.column_count;
  PP_SCOPED_POOL(scratch);
  double *weights = PP_ALLOCATE(&scratch, double, y.row_count),
         *eigenvalues = PP_ALLOCATE(&scratch, double, d);
  pp_matrix fourth_moments = pp_create_matrix(&scratch, d, d),
            third_moments = pp_create_matrix(&scratch, d, 1);
  pp_matrix skewness = pp_create_matrix(&scratch, d, 1);
  PP_TRY(pp_check_allocations(&scratch));
  for (size_t i = 0; i < y.row_count; i++) {
    if (i % 1024 == 0)
      PP_TRY(pp_check_interrupt(generator->task));
    weights[i] =
        generator->rows->weights[i] * pp_compute_dot_product(pp_get_row(y, i), pp_get_row(y, i), d);
  }
  pp_add_rows(y, weights, third_moments.data);
  PP_TRY(pp_add_outer_products(generator->task, y, weights, fourth_moments));
  PP_TRY(pp_compute_eigenpairs(generator->task, fourth_moments, eigenvalues, axes));
  pp_multiply_matrices(PP_TRANSPOSE_A, axes, third_moments, skewness);
  for (size_t k = 0; k < d; k++)
    pp_scale_column(axes, k, copysign(1, skewness.data[k]));

  size_t heavy_tail_count = pp_min(generator->requested_count + EXTRA_START_COUNT, d),
         light_tail_count = pp_min(generator->requested_count, d - heavy_tail_count);
  PP_TRY(add_lines(generator, axes, 0, heavy_tail_count));
  PP_TRY(add_lines(generator, axes, d - light_tail_count, light_tail_count));
  return add_lines(generator, third_moments, 0,
                   pp_compute_dot_product(third_moments.data, third_moments.data, d) > 0);
}

static bool is_in_candidate_subspace(const candidate_generator *generator, pp_matrix direction) {
  for (size_t i = 0; i < generator->subspaces.count; i++)
    if (pp_compute_subspace_overlap(generator->subspaces.items[i].basis, direction) >
        1 - CONTAINMENT_TOLERANCE)
      return true;
  return false;
}

/* Optimizes `basis`, given in the sample's coordinates, and appends it unless it is a duplicate. */
static pp_status add_subspace(candidate_generator *generator, pp_matrix basis) {
  pp_subspace_candidate subspace = {basis};
  if (is_duplicate_candidate(&generator->subspaces, generator->subspaces.count, basis))
    return PP_OK;
  PP_TRY(
      pp_maximize_likelihood(generator->task, &generator->sample.rows, SCORING_STEPS, &subspace));
  return append_candidate(generator->pool, &generator->subspaces, subspace);
}

/* Extends the first column of `starts` to subspaces, one direction at a time. */
static pp_status extend_subspaces(candidate_generator *generator, pp_matrix starts) {
  pp_matrix known_basis =
      transform_basis(generator->pool, generator->sample.inverse_whitener, starts, 1);
  PP_TRY(pp_check_allocations(generator->pool));
  if (is_in_candidate_subspace(generator, known_basis))
    return PP_OK;
  while (known_basis.column_count < pp_min(generator->requested_count, MAX_SUBSPACE_DIMENSION)) {
    pp_matrix extended_basis =
        pp_create_matrix(generator->pool, known_basis.row_count, known_basis.column_count + 1);
    PP_TRY(pp_check_allocations(generator->pool));
    PP_TRY(
        pp_extend_subspace(generator->task, &generator->sample.rows, known_basis, extended_basis));
    PP_TRY(add_subspace(generator, extended_basis));
    known_basis = extended_basis;
  }
  return PP_OK;
}

/* Falls back to the leading `unrefined_directions` if the first subspace is not significant. */
static pp_status add_subspace_starts(candidate_generator *generator, pp_matrix unrefined_directions,
                                     pp_matrix peaks) {
  PP_TRY(extend_subspaces(generator, generator->lines.items[0].basis));
  PP_TRY(extend_subspaces(generator, peaks));
  if (generator->subspaces.count > 0 && generator->subspaces.items[0].is_significant)
    return PP_OK;
  for (size_t count = 2; count <= pp_min(generator->requested_count, MAX_SUBSPACE_DIMENSION);
       count++) {
    pp_matrix basis = transform_basis(generator->pool, generator->sample.inverse_whitener,
                                      unrefined_directions, count);
    PP_TRY(pp_check_allocations(generator->pool));
    PP_TRY(add_subspace(generator, basis));
  }
  return PP_OK;
}

static pp_status add_ecf_starts(candidate_generator *generator, pp_matrix axes, uint64_t seed,
                                pp_matrix *peaks) {
  pp_matrix sample_peaks;
  PP_TRY(pp_find_ecf_peaks(generator->task, generator->pool, &generator->sample.rows, axes, seed,
                           generator->requested_count + EXTRA_START_COUNT, &sample_peaks));
  *peaks = pp_create_matrix(generator->pool, sample_peaks.row_count, sample_peaks.column_count);
  PP_TRY(pp_check_allocations(generator->pool));
  pp_multiply_matrices(PP_NO_TRANSPOSE, generator->sample.whitener, sample_peaks, *peaks);
  return add_lines(generator, *peaks, 0, peaks->column_count);
}

/* The unrefined fit used every row, and may have detected structure that is too weak in the sample.
 * Its directions are added with the null evidence, so only better candidates replace them. */
static pp_status add_unrefined_candidates(candidate_generator *generator,
                                          pp_matrix unrefined_directions,
                                          pp_candidate_list *candidates) {
  for (size_t k = 0; k < generator->requested_count; k++) {
    pp_subspace_candidate line = {pp_clone_columns(generator->pool, unrefined_directions, k, 1),
                                  pp_compute_null_evidence(generator->rows)};
    PP_TRY(append_candidate(generator->pool, candidates, line));
  }
  return PP_OK;
}

pp_status pp_generate_candidates(pp_task *task, pp_pool *pool, const pp_subspace_search *search,
                                 pp_candidate_list *candidates) {
  size_t d = search->rows.whitened.column_count;
  candidate_generator generator = {task, pool, &search->rows,
                                   .requested_count = search->requested_count};
  pp_matrix axes = pp_create_matrix(pool, d, d),
            unrefined_directions = pp_create_matrix(pool, d, d), peaks;
  double *eigenvalues = PP_ALLOCATE(pool, double, d);
  PP_TRY(pp_check_allocations(pool));
  PP_TRY(pp_draw_search_sample(task, pool, generator.rows, search->seed, &generator.sample));
  PP_TRY(pp_compute_eigenpairs(task, search->fisher_matrix, eigenvalues, unrefined_directions));
  PP_TRY(add_lines(&generator, unrefined_directions, 0, generator.requested_count));
  PP_TRY(add_moment_starts(&generator, axes));
  PP_TRY(add_ecf_starts(&generator, axes, search->seed, &peaks));
  PP_TRY(optimize_lines(&generator));
  PP_TRY(add_subspace_starts(&generator, unrefined_directions, peaks));

  *candidates = generator.lines;
  if (generator.sample.rows.whitened.row_count < generator.rows->whitened.row_count)
    PP_TRY(add_unrefined_candidates(&generator, unrefined_directions, candidates));
  for (size_t i = 0; i < generator.subspaces.count; i++) {
    pp_subspace_candidate subspace = generator.subspaces.items[i];
    subspace.basis = transform_basis(pool, generator.sample.whitener, subspace.basis,
                                     subspace.basis.column_count);
    PP_TRY(append_candidate(pool, candidates, subspace));
  }
  sort_candidates(candidates);
  return PP_OK;
}
