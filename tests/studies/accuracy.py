"""The error of the eigenvalues of jf2 and q0, relative to exact values.

Arguments select among the parts "pairs", "large", "bounded" and "coverage". --quick omits "large",
and runs a subset of the others that includes the case that misses its target.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from baseline import Metric, Study, compute_rate_tolerance
from common import Array, Generator, create_table, format_options, generate_mixed_table
from common import open_database

MAX_DOUBLE_ERROR, MAX_SINGLE_ERROR, MAX_SAMPLED_ERROR, MIN_COVERAGE = 1e-10, 1e-5, 0.01, 0.85

# The maximum error over a few seeds varies by about a third of its target.
RELATIVE_ERROR_TOLERANCE, STD_ERROR_TOLERANCE = 1 / 3, 0.005
PROJECTION_INDICES = ("jf2", "q0")
DB = open_database()


def generate_normal(row_count: int, column_count: int, rng: Generator) -> Array:
    return rng.standard_normal((row_count, column_count))


def generate_clustered(row_count: int, column_count: int, rng: Generator) -> Array:
    return generate_mixed_table("clusters", row_count, column_count, rng)[1]


def generate_lognormal(row_count: int, column_count: int, rng: Generator) -> Array:
    return np.exp(generate_normal(row_count, column_count, rng))


def generate_cauchy(row_count: int, column_count: int, rng: Generator) -> Array:
    return rng.standard_cauchy((row_count, column_count))


def generate_duplicated(row_count: int, column_count: int, rng: Generator) -> Array:
    return np.tile(generate_clustered(row_count, column_count, rng), (2, 1))


def generate_with_outlier(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = generate_normal(row_count, column_count, rng)
    rows[row_count // 3] *= 1e4
    return rows


def generate_with_outlier_pair(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = generate_normal(row_count, column_count, rng)
    rows[[5, row_count // 2]] = 0.01 * rows[[5, row_count // 2]] + 100
    return rows


def generate_with_frequent_row(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = generate_clustered(row_count, column_count, rng)
    return rng.permutation(np.vstack([rows, np.tile(rows[0], (row_count * 3 // 7, 1))]))


def generate_zero_inflated(row_count: int, column_count: int, rng: Generator) -> Array:
    """Lognormal columns with 70% zeros, truncated after `row_count` nonzero rows."""
    rows = np.exp(generate_normal(3 * row_count, column_count, rng))
    rows[rng.random(rows.shape) <= 0.7] = 0
    return np.asarray(rows[:int(np.searchsorted(np.cumsum(rows.any(axis=1)), row_count)) + 1])


def generate_near_duplicates(row_count: int, column_count: int, rng: Generator) -> Array:
    """One row in twenty is followed by a near duplicate."""
    rows = generate_clustered(row_count, column_count, rng)
    rows[1::20] = rows[:-1:20] + 1e-3 * generate_normal(len(rows[1::20]), column_count, rng)
    return rows


def generate_sorted(row_count: int, column_count: int, rng: Generator) -> Array:
    rows = generate_clustered(row_count, column_count, rng)
    return np.asarray(rows[np.argsort(rows[:, 0])])


# Maps a name to a generator of `row_count` distinct rows, and the minimum fraction of the generated
# rows that are distinct.
TABLE_GENERATORS: dict[str, tuple[Callable[[int, int, Generator], Array], float]] = {
    "normal": (generate_normal, 1),
    "clustered": (generate_clustered, 1),
    "lognormal": (generate_lognormal, 1),
    "Cauchy": (generate_cauchy, 1),
    "one extreme outlier": (generate_with_outlier, 1),
    "two adjacent outliers": (generate_with_outlier_pair, 1),
    "every row twice": (generate_duplicated, 0.5),
    "30% one row": (generate_with_frequent_row, 0.7),
    "70% zeros": (generate_zero_inflated, 0.5),
    "near duplicates": (generate_near_duplicates, 1),
    "sorted": (generate_sorted, 1),
}


def query_eigenvalues(source: str | bytes = "t", **options: Any) -> Array:
    """A row of eigenvalues, and one of their standard errors."""
    query = "SELECT eigenvalue, std_error FROM pp_eigen(?, ?)"
    return np.array(DB.execute(query, [source, format_options(**options)]).fetchall(), float).T


def compute_default_bandwidth(row_count: int, column_count: int) -> float:
    kernel_ratio = (0.5 / (row_count - 1)) ** (2 / column_count)
    return float(
        max((4 / (column_count + 2) / row_count)**(1 / (column_count + 4)),
            np.sqrt(kernel_ratio / (1 - kernel_ratio))))


def compute_squared_density_moments(whitened_rows: Array,
                                    squared_bandwidth: float) -> tuple[float, Array, Array, Array]:
    """The mass of the squared density relative to a normal one, and its mean, covariance and
    information. Sums over explicit pairwise differences, which avoids cancellation."""
    row_count, column_count = whitened_rows.shape
    identity = np.eye(column_count)
    mass, mean = 0.0, np.zeros(column_count)
    difference_scatter, midpoint_scatter = np.zeros_like(identity), np.zeros_like(identity)
    for row in whitened_rows:
        differences, midpoints = whitened_rows - row, (whitened_rows + row) / 2
        weights = np.exp(-np.einsum("ij,ij->i", differences, differences) / (4 * squared_bandwidth))
        mass += weights.sum()
        mean += weights @ midpoints
        difference_scatter += differences.T * weights @ differences
        midpoint_scatter += midpoints.T * weights @ midpoints
    relative_mass = mass / row_count**2 * (1 + 1 / squared_bandwidth) ** (column_count / 2)
    covariance = (squared_bandwidth / 2 * identity + midpoint_scatter / mass
                  - np.outer(mean, mean) / mass**2)
    information = (identity / (2 * squared_bandwidth)
                   - difference_scatter / (4 * squared_bandwidth**2 * mass))
    return relative_mass, mean / mass, covariance, information


def compute_exact_eigenvalues(*factors: Array) -> dict[str, Array]:
    """Each index's eigenvalues for the cross join of `factors`. Its density is a product, so only
    the pairs within each factor are needed."""
    row_count = int(np.prod([len(rows) for rows in factors]))
    column_count = sum(rows.shape[1] for rows in factors)
    squared_bandwidth = compute_default_bandwidth(row_count, column_count) ** 2
    whitened_factors = [
        np.linalg.qr(rows - rows.mean(axis=0))[0] * np.sqrt(len(rows) * (1 - 1 / row_count))
        for rows in factors
    ]
    masses, means, covariances, information_matrices = zip(
        *(compute_squared_density_moments(whitened_rows, squared_bandwidth)
          for whitened_rows in whitened_factors))
    mean, covariance, information = np.hstack(means), block_diag(*covariances), block_diag(
        *information_matrices)
    cholesky_factor = np.linalg.cholesky(covariance)
    q0_matrix = (covariance + np.outer(mean, mean)) / (1 + squared_bandwidth) + (
        1 + squared_bandwidth) * information - np.eye(column_count)
    return {"jf2": np.linalg.eigvalsh(cholesky_factor.T @ information @ cholesky_factor)[::-1],
            "q0": np.prod(masses) / 2 * np.linalg.eigvalsh(q0_matrix)[::-1]}


def compute_errors(exact_values: Array, fits: list[Array], index: str = "jf2") -> Array:
    """For each fit and eigenvalue, the relative error and the relative standard error.
    q0 tends to 0 in noise, so its denominator is at least 1/4, and 1/6 of its first eigenvalue."""
    estimates = np.array(fits)
    scale = np.maximum(exact_values, max(0.25, exact_values[0] / 6) * (index == "q0"))
    return np.array([(abs(estimates[:, 0] - exact_values) / scale).ravel(),
                     (estimates[:, 1] / scale).ravel()])


def create_error_metric(errors: Array, max_error: float, format_spec: str = ".2%") -> Metric:
    return Metric(errors[0].max(), 0, RELATIVE_ERROR_TOLERANCE * max_error, maximum=max_error,
                  format_spec=format_spec)


def summarize_coverage(errors: Array, min_coverage: float = 0) -> tuple[int, Metric]:
    """The count of positive standard errors, and the fraction of errors within two of them."""
    relative_errors, std_errors = errors[:, errors[1] > 0]
    coverage = float(np.mean(relative_errors <= 2 * std_errors)) if len(std_errors) else 1
    tolerance = compute_rate_tolerance(0.95, max(1, len(std_errors)))
    return len(std_errors), Metric(coverage, 1, tolerance, min_coverage, format_spec=".1%")


SAMPLED_COLUMN_NAMES = ["Maximum error", "Eigenvalues", "Within 2 `std_error`"]


def measure_errors(rows: Array, seed_count: int) -> Array:
    create_table(DB, rows)
    exact_values = (compute_exact_eigenvalues(rows)["jf2"] if len(rows) <= 5000
                    else query_eigenvalues(exact=True)[0])
    fits = [query_eigenvalues(seed=seed) for seed in range(seed_count)]
    return compute_errors(exact_values, fits)


def measure_pair_sums(study: Study) -> None:
    """jf2 at row counts that select double precision, single precision and sampled pairs."""
    study.start_table("Pair sums",
                      ["Table", "Double", "Single", "Sampled", *SAMPLED_COLUMN_NAMES[1:]])
    all_sampled_errors = []
    for name in ["70% zeros"] if study.is_quick else TABLE_GENERATORS:
        generate_rows, distinct_fraction = TABLE_GENERATORS[name]
        rng = np.random.default_rng(list(TABLE_GENERATORS).index(name))
        sizes = [(int(2000 * distinct_fraction), 1), (20_001, 1), (100_003, 4)]
        double_errors, single_errors, sampled_errors = (
            np.hstack([measure_errors(generate_rows(row_count, column_count, rng), seed_count)
                       for column_count in ([3] if study.is_quick else [3, 9])])
            for row_count, seed_count in sizes)
        study.add_row(name, create_error_metric(double_errors, MAX_DOUBLE_ERROR, ".0e"),
                      create_error_metric(single_errors, MAX_SINGLE_ERROR, ".0e"),
                      create_error_metric(sampled_errors, MAX_SAMPLED_ERROR),
                      *summarize_coverage(sampled_errors))
        all_sampled_errors.append(sampled_errors)
    errors = np.hstack(all_sampled_errors)
    study.add_row("all", "", "", create_error_metric(errors, MAX_SAMPLED_ERROR),
                  *summarize_coverage(errors))


def create_cross_join(row_count: int, generator_name: str,
                      column_counts: tuple[int, int]) -> dict[str, Array]:
    """Creates t as the cross join of two tables of `row_count` rows. Returns its eigenvalues."""
    rng = np.random.default_rng([row_count, *column_counts])
    factors = (TABLE_GENERATORS[generator_name][0](row_count, column_counts[0], rng),
               generate_normal(row_count, column_counts[1], rng))
    create_table(DB, factors[0], "a")
    create_table(DB, factors[1], "b")
    columns = [f"{table}.x{j + 1} AS {table}{j}"
               for table, column_count in zip("ab", column_counts) for j in range(column_count)]
    DB.execute("DROP TABLE IF EXISTS t")
    DB.execute(f"CREATE TABLE t AS SELECT {', '.join(columns)} FROM a CROSS JOIN b")
    return compute_exact_eigenvalues(*factors)


def measure_cross_joins(study: Study, title: str,
                        cases: list[tuple[int, str, tuple[int, int]]]) -> None:
    study.start_table(title, ["Case", *SAMPLED_COLUMN_NAMES])
    for row_count, generator_name, column_counts in cases:
        exact_values = create_cross_join(row_count, generator_name, column_counts)
        joined_row_count = DB.execute("SELECT count(*) FROM t").fetchone()[0]
        for index, seeds in zip(PROJECTION_INDICES, [(0, 1), (2, 3)]):
            fits = [query_eigenvalues(index=index, seed=seed) for seed in seeds]
            errors = compute_errors(exact_values[index], fits, index)
            label = f"{generator_name}, {joined_row_count:,} × {sum(column_counts)}, `{index}`"
            study.add_row(label, create_error_metric(errors, MAX_SAMPLED_ERROR),
                          *summarize_coverage(errors))


def measure_sampled_pairs(study: Study) -> None:
    """Row counts up to the default `sample`, so that only pairs are sampled."""
    measure_cross_joins(study, "Sampled pairs", [
        (1000, "clustered", (2, 1)), (1000, "clustered", (5, 5)), (700, "lognormal", (4, 3)),
        (400, "clustered", (20, 20))])


def measure_sampled_rows(study: Study) -> None:
    """Row counts above the default `sample`. A join is sorted by its first factor."""
    cases = [(2000, "clustered", (2, 2)), (2000, "clustered", (5, 5)),
             (1500, "30% one row", (3, 3))]
    measure_cross_joins(study, "Sampled rows", cases[:1] if study.is_quick else cases)


def fit_merged_shards(index: str, seed: int, sample_size: int) -> Array:
    """Shards with about 1%, 9% and 90% of the rows, which all have the same seed."""
    columns = ", ".join(row[1] for row in DB.execute("PRAGMA table_info(t)"))
    query = f"""SELECT pp_merge(state) FROM (SELECT pp_state(?, {columns}) AS state FROM t
                GROUP BY (rowid > 400) + (rowid > 4000))"""
    state = DB.execute(query,
                       [format_options(index=index, seed=seed, sample=sample_size)]).fetchone()[0]
    return query_eigenvalues(state)


def measure_coverage(study: Study) -> None:
    """The sample is small enough that row sampling dominates std_error. Seeds differ by fit."""
    row_count, sample_size, seed_count = ((20_000, 2000, 20) if study.is_quick
                                          else (40_000, 4000, 30))
    study.start_table("Coverage with a small sample",
                      ["Case", *SAMPLED_COLUMN_NAMES, "Median `std_error`", "Without `std_error`"])
    cases = [("shuffled", "clustered", False), ("sorted", "sorted", False),
             ("sorted, in unequal shards", "sorted", True), ("30% one row", "30% one row", False),
             ("70% zeros", "70% zeros", False)]
    for label, generator_name, is_sharded in cases[2:] if study.is_quick else cases:
        generate_rows, distinct_fraction = TABLE_GENERATORS[generator_name]
        errors_by_index: dict[str, list[Array]] = {index: [] for index in PROJECTION_INDICES}
        for column_count in [3] if study.is_quick else [3, 6]:
            rng = np.random.default_rng([column_count, len(label)])
            create_table(DB, generate_rows(int(row_count * distinct_fraction), column_count, rng))
            for index in PROJECTION_INDICES:
                fits = [fit_merged_shards(index, seed, sample_size) if is_sharded
                        else query_eigenvalues(index=index, seed=seed, sample=sample_size)
                        for seed in range(seed_count)]
                exact_values = query_eigenvalues(index=index, exact=True)[0]
                errors_by_index[index].append(compute_errors(exact_values, fits, index))
        for index in PROJECTION_INDICES:
            errors = np.hstack(errors_by_index[index])
            missing_count = int(np.sum(~(errors[1] > 0)))
            study.add_row(f"{label}, `{index}`", f"{errors[0].max():.2%}",
                          *summarize_coverage(errors, MIN_COVERAGE),
                          Metric(np.median(errors[1]), 0, STD_ERROR_TOLERANCE, format_spec=".2%"),
                          Metric(missing_count, 0, 0, maximum=0, format_spec="d"))


def main() -> None:
    study = Study("accuracy")
    quick_parts = {"pairs": measure_pair_sums, "bounded": measure_sampled_rows,
                   "coverage": measure_coverage}
    study.run_parts(quick_parts if study.is_quick
                    else {**quick_parts, "large": measure_sampled_pairs})


if __name__ == "__main__":
    main()
