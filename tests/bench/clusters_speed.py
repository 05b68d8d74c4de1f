"""The speed of pp_clusters against k-means, and of pp_clusters and pp_outliers on 10^6 rows.

Arguments, if any, choose among the parts "kmeans" and "million".
"""

import sys
import time

from common import Array
from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import print_header, print_row
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

THREAD_OPTIONS = "'{\"threads\": 1}'"
CLUSTERS_QUERY = f"SELECT sum(cluster), sum(probability) FROM pp_clusters('t', {THREAD_OPTIONS})"


def time_kmeans_search(rows: Array) -> float:
    """One start for each of 2 to 10 clusters, and their silhouettes on at most 2,000 rows."""
    start = time.perf_counter()
    with threadpool_limits(1):
        for cluster_count in range(2, 11):
            labels = KMeans(cluster_count, n_init=1, random_state=0).fit_predict(rows)
            silhouette_score(rows, labels, sample_size=2000, random_state=0)
    return time.perf_counter() - start


def benchmark_kmeans() -> list[str]:
    print_header(["Table", "`pp_clusters`", "k-means", "Ratio"])
    unmet_targets = []
    for row_count, column_count in [(1000, 20), (10000, 50), (100000, 100)]:
        rows = generate_clustered_rows(row_count, column_count)
        elapsed_seconds = Database(rows).time_query(CLUSTERS_QUERY, budget_seconds=0.2)
        peer_seconds = time_kmeans_search(rows)
        print_row([
            f"{row_count} × {column_count}",
            format_duration(elapsed_seconds),
            format_duration(peer_seconds), f"{peer_seconds / elapsed_seconds:.1f}"
        ])
        if peer_seconds < 2 * elapsed_seconds:
            unmet_targets.append(f"k-means at {row_count} × {column_count}")
    return unmet_targets


def benchmark_million_rows() -> list[str]:
    """Isolation Forest gets its rows in memory; the extension reads them from the database."""
    rows = generate_clustered_rows(1000000, 10)
    database = Database(rows)
    start = time.perf_counter()
    IsolationForest(random_state=0).fit(rows).score_samples(rows)
    forest_seconds, scan_seconds = time.perf_counter() - start, database.time_scan()
    durations = {"`pp_clusters`": database.time_query(CLUSTERS_QUERY)}
    for name, aggregate in [("`score`", "sum(score)"),
                            ("every column", "sum(score + p_value + is_outlier + expected)")]:
        durations[f"`pp_outliers`, {name}"] = database.time_query(
            f"SELECT {aggregate} FROM pp_outliers('t', {THREAD_OPTIONS})")
    print_header(["1,000,000 × 10", "Time", "Ratio to scan", "Speedup over Isolation Forest"])
    for name, seconds in {
            "Scan": scan_seconds,
            **durations, "Isolation Forest": forest_seconds
    }.items():
        ratio = f"{forest_seconds / seconds:.1f}" if "outliers" in name else ""
        print_row([name, format_duration(seconds), f"{seconds / scan_seconds:.1f}", ratio])
    targets = {"pp_clusters": durations["`pp_clusters`"] <= 3 * scan_seconds,
               "pp_outliers": 5 * durations["`pp_outliers`, `score`"] <= forest_seconds}
    return [name for name, is_met in targets.items() if not is_met]


def main() -> None:
    parts = {"kmeans": benchmark_kmeans, "million": benchmark_million_rows}
    exit_on_unmet_targets([target for name in sys.argv[1:] or parts for target in parts[name]()])


if __name__ == "__main__":
    main()
