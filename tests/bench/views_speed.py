"""The time and memory of pp_views, against UMAP and a table scan.

Arguments, if any, choose among the parts "umap", "growth" and "sizes".
"""

import sys
from collections.abc import Iterator

from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import measure_min_time, print_header, print_row
from scipy import stats
from umap import UMAP

VIEWS_QUERY = "SELECT *, length(model) FROM pp_views('t')"
MIN_SPEEDUP, MAX_SCAN_RATIO, TIMING_TOLERANCE = 10, 3, 1.1


def benchmark_umap() -> Iterator[str]:
    """UMAP uses every core, gets standardised rows in memory, and is compiled beforehand."""
    for row_count in (300, 4200):  # UMAP changes its neighbour search at 4,096 rows
        UMAP(n_epochs=11).fit_transform(generate_clustered_rows(row_count, 5))
    print_header(["Table", "`pp_views`", "UMAP", "Ratio"])
    for row_count, column_count in [(1000, 20), (10_000, 50), (100_000, 100)]:
        rows = generate_clustered_rows(row_count, column_count)
        elapsed_seconds = Database(rows).time_query(VIEWS_QUERY)
        peer_seconds = measure_min_time(lambda: UMAP().fit_transform(stats.zscore(rows)), 0.1)
        size = f"{row_count:,} × {column_count}"
        print_row([size, format_duration(elapsed_seconds), format_duration(peer_seconds),
                   f"{peer_seconds / elapsed_seconds:.0f}"])
        if peer_seconds < MIN_SPEEDUP * elapsed_seconds:
            yield f"{MIN_SPEEDUP} times as fast as UMAP at {size}"


def benchmark_growth() -> Iterator[str]:
    print_header(["Table", "`pp_views`"])
    max_seconds = 0.0
    for row_count in (100, 300, 1100, 1500, 5000):
        elapsed_seconds = Database(generate_clustered_rows(row_count, 20)).time_query(VIEWS_QUERY)
        print_row([f"{row_count:,} × 20", format_duration(elapsed_seconds)])
        if max_seconds > TIMING_TOLERANCE * elapsed_seconds:
            yield f"no smaller table is slower than {row_count:,} rows"
        max_seconds = max(max_seconds, elapsed_seconds)


def benchmark_sizes() -> Iterator[str]:
    print_header(["Table", "`pp_views`", "Ratio to scan", "Peak MB", "`local`"])
    for row_count, column_count in [(150, 4), (1100, 30), (300, 1000), (50_000, 50),
                                    (1_000_000, 10)]:
        database = Database(generate_clustered_rows(row_count, column_count))
        elapsed_seconds, scan_seconds = database.time_query(VIEWS_QUERY), database.time_scan()
        local_seconds = database.time_query("SELECT * FROM pp_eigen('t', 'local')",
                                            budget_seconds=0.3)
        print_row([
            f"{row_count:,} × {column_count:,}",
            format_duration(elapsed_seconds), f"{elapsed_seconds / scan_seconds:,.1f}",
            round(database.measure_peak_bytes(VIEWS_QUERY) / 1e6),
            format_duration(local_seconds)
        ])
        if row_count == 1_000_000 and elapsed_seconds > MAX_SCAN_RATIO * scan_seconds:
            yield f"within {MAX_SCAN_RATIO} times the scan time"


if __name__ == "__main__":
    PARTS = {"umap": benchmark_umap, "growth": benchmark_growth, "sizes": benchmark_sizes}
    exit_on_unmet_targets([target for name in sys.argv[1:] or PARTS for target in PARTS[name]()])
