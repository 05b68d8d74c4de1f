"""The time of pp_report: on a long table, with missing values, and on small tables."""

import numpy as np
from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import print_header, print_row

REPORT_QUERY = "SELECT length(CAST(pp_report('t') AS BLOB))"
PLOT_QUERY = """SELECT length(CAST(pp_plot('t', '{"index": "pca", "format": "svg"}') AS BLOB))"""
PCA_QUERY = """SELECT * FROM pp_eigen('t', '{"index": "pca", "missing": "impute"}')"""


def benchmark_long_table() -> None:
    database = Database(generate_clustered_rows(1_000_000, 10))
    scan_seconds = database.time_scan()
    print_header(["1,000,000 × 10", "Time", "Ratio to scan", "Output, MB"])
    for name, query in [("`pp_plot`, `pca` as SVG", PLOT_QUERY), ("`pp_report`", REPORT_QUERY)]:
        byte_count = database.fetch_rows(query)[0][0]
        seconds = database.time_query(query, budget_seconds=0.1)
        print_row([name, format_duration(seconds), f"{seconds / scan_seconds:.1f}",
                   f"{byte_count / 1e6:.2f}"])


def benchmark_missing_values() -> list[str]:
    rows = generate_clustered_rows(5000, 200)
    is_missing = np.random.default_rng(0).random(rows.shape) < 0.1
    databases, unmet_targets = [Database(rows), Database(np.where(is_missing, np.nan, rows))], []
    print_header(["5,000 × 200", "Complete", "10% missing", "Ratio"])
    for name, query, max_ratio in [("`pp_report`", REPORT_QUERY, 1.5), ("`pca`", PCA_QUERY, 3)]:
        durations = [database.time_query(query, budget_seconds=4) for database in databases]
        print_row([name, *map(format_duration, durations), f"{durations[1] / durations[0]:.2f}"])
        if durations[1] > max_ratio * durations[0]:
            unmet_targets.append(f"{name} with missing values")
    return unmet_targets


def benchmark_small_tables() -> list[str]:
    shapes = [(100, 30), (500, 30), (1100, 20), (1500, 10), (1500, 30), (5000, 30)]
    durations = [Database(generate_clustered_rows(*shape)).time_query(REPORT_QUERY)
                 for shape in shapes]
    print_header(["Table", *(f"{rows:,} × {columns}" for rows, columns in shapes)])
    print_row(["`pp_report`", *map(format_duration, durations)])
    return ["a smaller table is slower"] if max(durations) > durations[-1] else []


if __name__ == "__main__":
    benchmark_long_table()
    exit_on_unmet_targets(benchmark_missing_values() + benchmark_small_tables())
