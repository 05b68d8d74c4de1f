"""Finds discontinuities in CPU time over row counts, column counts and distributions.

A discontinuity is a time over MAX_TIME_RATIO times that across a threshold, or that of normal
columns of the same size. Arguments select among the parts "rows", "columns" and "distributions",
or among the functions.
"""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
from common import Array, Generator, create_table, format_options, open_database
from harness import exit_on_unmet_targets, print_header, print_row

MAX_TIME_RATIO, NEGLIGIBLE_SECONDS, TIMEOUT_SECONDS = 3, 0.25, 15
MAX_QF_ROW_COUNT = 30_000  # qf has no sampled mode

# Sizes at which a function changes algorithm. Each is also timed with one more row or column.
ROW_THRESHOLDS = [1023, 1200, 2000, 3600, 4096, 5000, 6000, 8192, 9999, 20_000, 40_000, 100_000]
COLUMN_THRESHOLDS = [2, 5, 12, 15, 28, 50, 64, 100]


def build_query(function: str, columns: str = "*", **options: object) -> str:
    return f"SELECT {columns} FROM {function}('t', '{format_options(threads=1, **options)}')"


QUERIES = {
    **{
        index: build_query("pp_eigen", index=index)
        for index in ["jf2", "q0", "qf", "jf", "af", "fobi", "local", "pca"]
    },
    "refine": build_query("pp_eigen", refine=2),
    "sampling_error": build_query("pp_eigen", "sampling_error"),
    "pp_project": build_query("pp_project", "sum(p1 + distance)", index="pca"),
    "pp_marginals": build_query("pp_marginals", index="pca"),
    # A fixed replicate count prevents early stopping.
    "pp_test": build_query("pp_test", replicates=99) + " LIMIT 1",
    "pp_compare": "SELECT * FROM pp_compare('t', 't', "
    f"'{format_options(threads=1, replicates=99)}')",
    **{
        name: build_query(name)
        for name in ["pp_columns", "pp_normality", "pp_bandwidth", "pp_views", "pp_profiles"]
    },
    "pp_clusters": build_query("pp_clusters", "max(cluster)"),
    "pp_outliers": build_query("pp_outliers", "sum(is_outlier)"),
    **{
        name: f"SELECT {name}('t', '{format_options(threads=1)}')"
        for name in ["pp_plot", "pp_report"]
    },
}

DISTRIBUTIONS: dict[str, Callable[[Array, Generator], Array]] = {
    "normal": lambda normal, rng: normal,
    "lognormal": lambda normal, rng: np.exp(normal),
    "Cauchy": lambda normal, rng: normal / rng.standard_normal(normal.shape),
    "integers": lambda normal, rng: np.round(2 * normal),
    "binary": lambda normal, rng: 1.0 * (normal > 1),
    "70% zeros": lambda normal, rng: np.where(rng.random(normal.shape) > 0.7, np.exp(normal), 0),
}

DB = open_database()
SELECTED_FUNCTIONS = [name for name in QUERIES if name in sys.argv[1:]] or list(QUERIES)


def measure_cpu_seconds(sql: str) -> float:
    """NaN if `sql` raises an error. The query is interrupted after TIMEOUT_SECONDS."""
    start = time.process_time()
    DB.set_progress_handler(lambda: time.process_time() - start > TIMEOUT_SECONDS, 100_000)
    try:
        DB.execute(sql).fetchall()
    except sqlite3.OperationalError as error:
        if "interrupted" not in str(error):
            return np.nan
    finally:
        DB.set_progress_handler(None, 0)
    return time.process_time() - start


def time_functions(distribution: str, row_count: int, column_count: int) -> Array:
    rng = np.random.default_rng(column_count)
    normal_rows = rng.standard_normal((row_count, column_count))
    create_table(DB, DISTRIBUTIONS[distribution](normal_rows, rng))
    skips_qf = row_count > MAX_QF_ROW_COUNT
    return np.array([np.nan if name == "qf" and skips_qf else measure_cpu_seconds(QUERIES[name])
                     for name in SELECTED_FUNCTIONS])


def report_ratios(labels: list[str], durations: list[Array],
                  reference_durations: list[Array]) -> Iterator[str]:
    """Prints a column of times for each label, with the ratio to the reference in brackets."""
    print_header(["Function", *labels])
    for i, name in enumerate(SELECTED_FUNCTIONS):
        time_pairs = [(case_times[i], reference_times[i])
                      for case_times, reference_times in zip(durations, reference_durations)]
        print_row([
            name, *("" if np.isnan(seconds + reference_seconds) else
                    f"{seconds:.2g} ({seconds / reference_seconds:.1f})"
                    for seconds, reference_seconds in time_pairs)
        ])
        yield from (f"{name}, {label}: {seconds:.2g} s against {reference_seconds:.2g} s"
                    for label, (seconds, reference_seconds) in zip(labels, time_pairs)
                    if seconds > max(MAX_TIME_RATIO * reference_seconds, NEGLIGIBLE_SECONDS))


def compare_adjacent_sizes(sizes: list[tuple[int, int]],
                           increment: tuple[int, int]) -> Iterator[str]:
    duration_pairs = [(time_functions("normal", row_count, column_count),
                       time_functions("normal", row_count + increment[0],
                                      column_count + increment[1]))
                      for row_count, column_count in sizes]
    return report_ratios([f"{row_count:,} × {column_count}" for row_count, column_count in sizes],
                         [np.maximum(*pair) for pair in duration_pairs],
                         [np.minimum(*pair) for pair in duration_pairs])


def sweep_row_counts() -> Iterator[str]:
    return compare_adjacent_sizes([(row_count, 4) for row_count in ROW_THRESHOLDS], (1, 0))


def sweep_column_counts() -> Iterator[str]:
    return compare_adjacent_sizes([(1000, column_count)
                                   for column_count in COLUMN_THRESHOLDS], (0, 1))


def sweep_distributions() -> Iterator[str]:
    for row_count, column_count in [(2000, 8), (150_000, 8)]:
        durations = [
            time_functions(distribution, row_count, column_count) for distribution in DISTRIBUTIONS
        ]
        yield from report_ratios(
            [f"{distribution}, {row_count:,} × {column_count}"
             for distribution in DISTRIBUTIONS], durations, [durations[0]] * len(durations))


if __name__ == "__main__":
    PARTS = {"rows": sweep_row_counts, "columns": sweep_column_counts,
             "distributions": sweep_distributions}
    SELECTED_PARTS = [name for name in PARTS if name in sys.argv[1:]] or list(PARTS)
    exit_on_unmet_targets([target for name in SELECTED_PARTS for target in PARTS[name]()])
