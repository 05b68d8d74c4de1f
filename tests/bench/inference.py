"""The single-thread time of the hypothesis tests: worst cases, and both sides of each threshold.

An argument selects the part "worst-cases" or "thresholds".
"""

import sys

import numpy as np
from common import Array, format_options
from harness import Database, exit_on_unmet_targets, format_duration, print_header, print_row

TEST_QUERY = "SELECT p_value FROM pp_test('t', ?)"
FIRST_TEST_QUERY = TEST_QUERY + " LIMIT 1"
NORMALITY_QUERY = "SELECT p_value FROM pp_normality('t', ?)"
BOWMAN_FOSTER_QUERY = "SELECT p_bowman_foster FROM pp_normality('t', ?)"
BANDWIDTH_QUERY = "SELECT z FROM pp_bandwidth('t', ?)"

# One more row is a discontinuity if it changes the time by more than both of these limits.
MAX_STEP_RATIO, MAX_STEP_SECONDS = 2.5, 0.5

QUERY_LABELS = {
    TEST_QUERY: "`pp_test`",
    FIRST_TEST_QUERY: "`pp_test`, `LIMIT 1`",
    NORMALITY_QUERY: "`pp_normality`",
    BOWMAN_FOSTER_QUERY: "`p_bowman_foster`",
    BANDWIDTH_QUERY: "`pp_bandwidth`"
}

WORST_CASES = [(TEST_QUERY, "lognormal", 2000, 20), (FIRST_TEST_QUERY, "lognormal", 2000, 20),
               (NORMALITY_QUERY, "lognormal", 9999, 100), (NORMALITY_QUERY, "normal", 100000, 8),
               (NORMALITY_QUERY, "rounded", 100000, 8),
               (NORMALITY_QUERY, "zero-inflated", 100000, 8),
               (NORMALITY_QUERY, "lognormal", 1199, 300), (NORMALITY_QUERY, "lognormal", 1200, 300)]

# The largest row count before each change of algorithm.
THRESHOLD_CASES = [(FIRST_TEST_QUERY, 2000, 4), (FIRST_TEST_QUERY, 5000, 4),
                   (BANDWIDTH_QUERY, 2000, 2), (NORMALITY_QUERY, 1000, 40),
                   (NORMALITY_QUERY, 9999, 4), (NORMALITY_QUERY, 9999, 100),
                   (BOWMAN_FOSTER_QUERY, 1000, 20)]


def generate_table(distribution: str, row_count: int, column_count: int) -> Array:
    rng = np.random.default_rng([row_count, column_count])
    rows = rng.standard_normal((row_count, column_count))
    if distribution == "rounded":
        return np.asarray(np.round(rows + rng.standard_normal((row_count, 1))))
    if distribution == "zero-inflated":
        return np.asarray(np.exp(rows) * (rng.random((row_count, column_count)) < 0.3))
    return np.exp(rows) if distribution == "lognormal" else rows


def time_case(query: str, distribution: str, row_count: int, column_count: int) -> float:
    return Database(generate_table(distribution, row_count, column_count)).time_query(
        query, format_options(threads=1), budget_seconds=0.05)


def main() -> None:
    unmet_targets = []
    if "thresholds" not in sys.argv:
        print_header(["Query", "Table", "Time"])
        for query, distribution, row_count, column_count in WORST_CASES:
            print_row([
                QUERY_LABELS[query], f"{distribution}, {row_count:,} × {column_count}",
                format_duration(time_case(query, distribution, row_count, column_count))
            ])
    if "worst-cases" not in sys.argv:
        print_header(["Query", "Lognormal table", "Time", "With one more row"])
        for query, row_count, column_count in THRESHOLD_CASES:
            durations = [
                time_case(query, "lognormal", rows, column_count)
                for rows in (row_count, row_count + 1)
            ]
            print_row([
                QUERY_LABELS[query], f"{row_count:,} × {column_count}",
                *map(format_duration, durations)
            ])
            if max(durations) > max(MAX_STEP_RATIO * min(durations),
                                    min(durations) + MAX_STEP_SECONDS):
                unmet_targets.append(f"{QUERY_LABELS[query]} at {row_count} x {column_count}")
    exit_on_unmet_targets(unmet_targets)


if __name__ == "__main__":
    main()
