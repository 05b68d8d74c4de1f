"""Reference implementations for timing: jf2 and a basic refinement, in optimized NumPy.

Usage: numpy_fit.py ROW_COUNT COLUMN_COUNT single|double. Prints the minimum time of a fit to normal
rows, and the eigenvalues. Its only dependency is NumPy.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

TILE_ROW_COUNT, TILE_COLUMN_COUNT = 256, 1024


def compute_matrix_power(symmetric: Array, exponent: float) -> Array:
    eigenvalues, eigenvectors = np.linalg.eigh(symmetric)
    return np.asarray(eigenvectors * eigenvalues ** exponent @ eigenvectors.T)


def whiten_rows(rows: Array) -> Array:
    centred = rows - rows.mean(axis=0)
    return centred @ compute_matrix_power(centred.T @ centred / (len(rows) - 1), -0.5)


def compute_thesis_bandwidth(row_count: int, column_count: int) -> float:
    return float((4 / (column_count + 2) / row_count) ** (1 / (column_count + 4)))


def compute_pair_sums(z: Array, is_single_precision: bool) -> tuple[Array, Array]:
    """Row sums of w = exp(-|z_i - z_j|^2 / 2), and z' w z: upper triangle, one thread per core."""
    row_count, column_count = z.shape
    half_squares = np.einsum("ij,ij->i", z, z) / -2
    precision = np.float32 if is_single_precision else np.float64
    augmented_rows = np.column_stack([z, np.ones(row_count)]).astype(precision)
    left_factor = np.column_stack([augmented_rows, half_squares]).astype(precision)
    right_factor = np.column_stack([z, half_squares, np.ones(row_count)]).astype(precision)

    def sum_row_block(row_start: int) -> tuple[Array, Array]:
        row_block = left_factor[row_start:row_start + TILE_ROW_COUNT]
        row_sums, moments = np.zeros(row_count), np.zeros((len(row_block), column_count + 1),
                                                          precision)
        ones = np.ones(len(row_block), precision)
        for column_start in range(row_start, row_count, TILE_COLUMN_COUNT):
            weights = row_block @ right_factor[column_start:column_start + TILE_COLUMN_COUNT].T
            if is_single_precision:
                np.maximum(weights, -60, out=weights)  # denormals are slow
            np.exp(weights, out=weights)
            if column_start == row_start:  # the diagonal tile holds each pair twice
                weights[:, :TILE_ROW_COUNT] *= 0.5
            moments += weights @ augmented_rows[column_start:column_start + TILE_COLUMN_COUNT]
            row_sums[column_start:column_start + TILE_COLUMN_COUNT] += ones @ weights
        row_sums[row_start:row_start + TILE_ROW_COUNT] += moments[:, column_count]
        return row_sums, row_block[:, :column_count].T @ moments[:, :column_count]

    row_starts = range(0, row_count, TILE_ROW_COUNT)
    if row_count <= TILE_COLUMN_COUNT:
        partial_sums = [sum_row_block(row_start) for row_start in row_starts]
    else:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            partial_sums = list(pool.map(sum_row_block, row_starts))
    upper_sum = np.sum([partial_sum[1] for partial_sum in partial_sums], axis=0)
    return np.sum([partial_sum[0] for partial_sum in partial_sums], axis=0), upper_sum + upper_sum.T


def solve_eigenproblem(whitened_rows: Array, bandwidths: Array, includes_self_pairs: bool = True,
                       is_single_precision: bool = False) -> tuple[Array, Array]:
    """Descending eigenvalues, and their directions."""
    z = whitened_rows / (np.sqrt(2) * bandwidths)
    row_sums, cross_moments = compute_pair_sums(z, is_single_precision)
    if not includes_self_pairs:
        row_sums, cross_moments = row_sums - 1, cross_moments - z.T @ z
    mass, identity = row_sums.sum(), np.eye(whitened_rows.shape[1])
    self_moments, mean = z.T * row_sums @ z, row_sums @ z / mass
    information = identity - 2 * (self_moments - cross_moments) / mass
    covariance = identity / 4 + (self_moments + cross_moments) / (2 * mass) - np.outer(mean, mean)
    covariance_root = compute_matrix_power(covariance, 0.5)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance_root @ information @ covariance_root)
    return eigenvalues[::-1], np.linalg.solve(covariance_root,
                                              eigenvectors[:, ::-1]) / bandwidths[:, None]


def fit_jf2(rows: Array, is_single_precision: bool = False) -> Array:
    row_count, column_count = rows.shape
    kernel_ratio = (0.5 / (row_count - 1)) ** (2 / column_count)
    bandwidth = max(compute_thesis_bandwidth(row_count, column_count),
                    np.sqrt(kernel_ratio / (1 - kernel_ratio)))
    return solve_eigenproblem(whiten_rows(rows), np.full(column_count, bandwidth),
                              is_single_precision=is_single_precision)[0]


def fit_refined(rows: Array, iteration_count: int = 40) -> Array:
    """Reduces the bandwidth along a decreasing number of leading directions, down to two."""
    whitened_rows = whiten_rows(rows)
    row_count, column_count = whitened_rows.shape
    bandwidths = np.ones(column_count)
    for iteration in range(iteration_count):
        whitened_rows = whitened_rows @ np.linalg.qr(
            solve_eigenproblem(whitened_rows, bandwidths, includes_self_pairs=False,
                               is_single_precision=True)[1])[0]
        active_count = max(
            2, round(column_count * (2 / column_count)**((iteration + 1) /
                                                         (0.8 * iteration_count))))
        bandwidths = np.where(
            np.arange(column_count) < active_count, compute_thesis_bandwidth(
                row_count, active_count), 3.0)
    return solve_eigenproblem(whitened_rows, bandwidths)[0]


def generate_normal_rows(row_count: int, column_count: int) -> Array:
    return np.random.default_rng(column_count).standard_normal((row_count, column_count))


def main() -> None:
    rows, durations = generate_normal_rows(int(sys.argv[1]), int(sys.argv[2])), []
    for _ in range(3):
        start = time.perf_counter()
        eigenvalues = fit_jf2(rows, sys.argv[3] == "single")
        durations.append(time.perf_counter() - start)
    print(min(durations), *eigenvalues)


if __name__ == "__main__":
    main()
