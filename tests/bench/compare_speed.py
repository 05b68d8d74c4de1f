"""The time of pp_compare on two tables of 1,000,000 rows by 10, against a scan and SciPy."""

from collections.abc import Iterator

import numpy as np
from common import Array, format_options
from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import measure_min_time, print_header, print_row
from scipy import stats

ROW_COUNT, COLUMN_COUNT, MAX_SCAN_RATIO, MAX_SCIPY_RATIO = 1_000_000, 10, 3, 0.5


def run_scipy_tests(first: Array, second: Array) -> None:
    """Two of pp_compare's three tests for each column. Each row of an argument is a column."""
    for first_values, second_values in zip(first, second):
        stats.mannwhitneyu(first_values, second_values, method="asymptotic")
        stats.ks_2samp(first_values, second_values, method="asymp")


def benchmark_comparison() -> Iterator[str]:
    first, second = np.split(generate_clustered_rows(2 * ROW_COUNT, COLUMN_COUNT), 2)
    database, other = Database(first), Database(second)
    database.db.execute("ATTACH ? AS other", [other.path])
    scan_seconds = database.time_scan() + other.time_scan()
    columns = first.T.copy(), second.T.copy()
    scipy_seconds = measure_min_time(lambda: run_scipy_tests(*columns), 0.1)
    print_header(["Change", "Threads", "`pp_compare`", "Scan", "Ratio to scan", "SciPy",
                  "Ratio to SciPy, less the scan"])
    for change in ["none", "x1 shifted and reversed"]:
        if change != "none":
            other.db.execute("UPDATE t SET x1 = 1 - x1")
        for thread_count, spec in [("1", format_options(threads=1)), ("all", format_options())]:
            seconds = database.time_query("SELECT * FROM pp_compare('t', 'other.t', ?)", spec)
            scipy_ratio = (seconds - scan_seconds) / scipy_seconds
            print_row([change, thread_count, format_duration(seconds),
                       format_duration(scan_seconds), f"{seconds / scan_seconds:.1f}",
                       format_duration(scipy_seconds),
                       f"{scipy_ratio:.2f}"])
            if thread_count == "all" and seconds > MAX_SCAN_RATIO * scan_seconds:
                yield f"within 3 times the scan time (change: {change})"
            if thread_count == "all" and scipy_ratio > MAX_SCIPY_RATIO:
                yield f"half of SciPy's time (change: {change})"


if __name__ == "__main__":
    exit_on_unmet_targets(list(benchmark_comparison()))
