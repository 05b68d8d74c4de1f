/* The jf2 eigenanalysis with a kernel whose bandwidth is small along a few directions. */
#ifndef PP_REFINEMENT_ANISOTROPIC_INTERNAL_H
#define PP_REFINEMENT_ANISOTROPIC_INTERNAL_H

#include "core/projection/index.h"
#include "core/refinement/subsample_internal.h"

/* A small bandwidth along one direction of a structure makes its other directions detectable. Fills
 * `extended_basis` with the orthonormal columns of `known_basis`, followed by the most informative
 * remaining direction. */
pp_status pp_extend_subspace(pp_task *task, const pp_search_rows *rows, pp_matrix known_basis,
                             pp_matrix extended_basis);

/* Corrects a `solution` whose bandwidth `h` is far below the default, where few close pairs make
 * the first direction imprecise. If the rows lie on parallel hyperplanes normal to it, a kernel
 * that is wide within the hyperplanes uses many more pairs, and all directions are rotated slightly
 * to match its estimate. */
pp_status pp_align_with_hyperplanes(pp_task *task, const pp_search_rows *rows, double h,
                                    pp_solution *solution);

#endif
