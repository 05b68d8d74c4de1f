"""The speed of pp_outliers, less a scan of its table, against scikit-learn's Isolation Forest."""

import time

from harness import Database, exit_on_unmet_targets, format_duration, generate_clustered_rows
from harness import print_header, print_row
from sklearn.ensemble import IsolationForest

SHAPES = [(300, 8), (1000000, 10), (100000, 100), (5000, 200), (400, 1500)]
MIN_SPEEDUP = 2
QUERY = """SELECT sum(score + distance + p_value + is_outlier + expected)
           FROM pp_outliers('t', '{"threads": 1}')"""


def main() -> None:
    print_header(["Table", "`pp_outliers`", "Isolation Forest", "Speedup"])
    unmet_targets = []
    for row_count, column_count in SHAPES:
        rows = generate_clustered_rows(row_count, column_count)
        name = f"{row_count:,} × {column_count:,}"
        database = Database(rows)
        seconds = database.time_query(QUERY) - database.time_scan()
        start = time.perf_counter()
        IsolationForest(random_state=0).fit(rows).score_samples(rows)
        peer_seconds = time.perf_counter() - start
        print_row([name, format_duration(seconds), format_duration(peer_seconds),
                   f"{peer_seconds / seconds:.1f}"])
        if peer_seconds < MIN_SPEEDUP * seconds:
            unmet_targets.append(name)
    exit_on_unmet_targets(unmet_targets)


if __name__ == "__main__":
    main()
